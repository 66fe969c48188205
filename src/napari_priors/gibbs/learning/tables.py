"""How features become the integer tables that the sampler reads.

A feature's weights are whole multiples of one unit, so responses can be updated for ever without
drift. Its potential is tabulated on a grid over all possible responses. For each weight that a move
can have, the tables hold that potential again, ordered so that its values for the 32 outcomes of
the move are contiguous, and `runs` says where they start for each point of the grid.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage, signal

from ...core.types import Array, Shape
from ...core.units import N_LEVELS
from ...linear.histograms import Feature
from .heat_bath import FRACTION_BITS

MAX_EXTENT = 512
MAX_WEIGHTS = 10_000
_ONE = 1 << FRACTION_BITS
_MAX_WEIGHT = 64
_MAX_EXACT_POINTS = 8000
# Features with more responses than that get a grid of this many points, of which four share a run.
_COARSE_POINTS, _SHARED = 2048, 4


def check_extent(feature: Feature) -> None:
    """Refuse a feature that reaches too far for its responses to fit in 32 bits."""
    if feature.extent > MAX_EXTENT:
        raise ValueError(
            f"{feature.label} spans more than the sampler's limit of {MAX_EXTENT} pixels; "
            f"use a smaller filter or a lower level."
        )


def check_size(features: Sequence[Feature]) -> None:
    """Refuse features whose tables would take gigabytes, and whose sweeps hours."""
    n_weights = sum(feature.n_weights for feature in features)
    if n_weights > MAX_WEIGHTS:
        raise ValueError(
            f"The filters have {n_weights:,} weights, past the sampler's limit of {MAX_WEIGHTS:,}; "
            f"use fewer or smaller filters."
        )


def _whole_weights(kernel: Array) -> tuple[Array, float]:
    """Whole weights and their unit: exact if small ones exist, else to 1/64 of the largest."""
    for largest in range(1, _MAX_WEIGHT + 1):
        unit = np.abs(kernel).max() / largest
        weights = np.rint(kernel / unit)
        if np.allclose(weights, kernel / unit, rtol=0, atol=1e-6):
            break
    # The sum must survive rounding, or a band-pass filter would respond to brightness.
    missing = round(kernel.sum() / unit - weights.sum())
    nearest = np.argsort((np.sign(missing) * (weights - kernel / unit)).ravel(), kind="stable")
    weights.flat[nearest[: abs(missing)]] += np.sign(missing)
    return weights.astype(np.int64), float(unit)


class Taps(NamedTuple):
    """The responses that one block touches, relative to its cell, and its weight in each."""

    rows: Array
    columns: Array
    weights: Array


@dataclass(frozen=True)
class FixedFeature:
    """A feature in fixed point: a response is ``origin + sum(weights * block sums)``.

    Attributes
    ----------
    grid : the true response at each point of the grid.
    exact : whether every possible response is a point of the grid.
    """

    level: int
    weights: Array
    origin: int
    grid: Array
    exact: bool

    @classmethod
    def of(cls, feature: Feature) -> "FixedFeature":
        """Round a feature's weights."""
        check_extent(feature)
        weights, unit = _whole_weights(feature.filter.kernel)
        area = 4**feature.level
        extent = int(np.abs(weights).sum()) * area * (N_LEVELS - 1)
        lowest = int(weights.clip(max=0).sum()) * area * (N_LEVELS - 1)
        exact = extent < _MAX_EXACT_POINTS
        step = _ONE if exact else max(_COARSE_POINTS * _ONE // extent, 1)
        points = np.arange((extent * step + _ONE // 2 >> FRACTION_BITS) + 1)
        grid = (points * (_ONE / step) + lowest) * (unit / area)
        return cls(feature.level, weights * step, _ONE // 2 - lowest * step, grid, exact)

    def responses(self, images: Array) -> Array:
        """(chain, place) responses of a stack of periodic images."""
        n, rows, columns = images.shape
        cell = 1 << self.level
        sums = images.reshape(n, rows // cell, cell, -1, cell).sum((2, 4), dtype=np.float64)
        height, width = self.weights.shape
        wrapped = np.pad(sums, [(0, 0), (0, height - 1), (0, width - 1)], "wrap")
        full = ndimage.correlate(wrapped, self.weights[None].astype(np.float64))
        valid = full[:, height // 2 :, width // 2 :][:, : rows // cell, : columns // cell]
        return (valid + self.origin).astype(np.int32).reshape(n, -1)

    def taps(self, size: int, shape: Shape) -> Taps:
        """The taps of an aligned block of `size` pixels a side, on a periodic lattice."""
        cell = 1 << self.level
        box = np.full((max(size // cell, 1),) * 2, min(size, cell) ** 2)
        effect = signal.convolve2d(self.weights[::-1, ::-1], box)
        # A lattice smaller than the filter meets a response twice.
        rows, columns = (
            (index - side + 1) % (length // cell)
            for index, side, length in zip(
                np.indices(effect.shape), self.weights.shape, shape, strict=True
            )
        )
        places, which = np.unique((rows * shape[1] + columns).ravel(), return_inverse=True)
        weights = np.bincount(which, effect.ravel()).astype(np.int64)
        places, weights = places[weights != 0], weights[weights != 0]
        return Taps(places // shape[1], places % shape[1], weights)

    def layout(self, weight: int) -> tuple[Array, Array]:
        """The grid point behind each entry of one weight's table, and each point's run in it."""
        points = np.arange(self.grid.size)
        if self.exact:
            # The outcomes lie `stride` points apart, so runs with one remainder overlap.
            stride = abs(weight) // _ONE
            length = points.size // stride + N_LEVELS
            sources = np.add.outer(np.arange(stride), stride * np.arange(length))
            runs = points % stride * length + points // stride
            if weight < 0:
                sources, runs = points[-1] - sources, runs[::-1]
        else:
            middles = points[::_SHARED] + (_SHARED - 1) / 2
            sources = np.rint(np.add.outer(middles, weight / _ONE * np.arange(N_LEVELS)))
            runs = points // _SHARED * N_LEVELS
        return sources.clip(0, points[-1]).astype(np.int32).ravel(), runs.astype(np.int32)
