"""Markov chains on periodic lattices of the 32 levels, under potentials that may change."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.monitor import Monitor
from ...core.threads import parallel_map, thread_count
from ...core.types import Array, Shape
from ...core.units import N_LEVELS
from ...linear.histograms import Feature
from .heat_bath import FRACTION_BITS, count_responses, gather, move_blocks
from .tables import FixedFeature, Taps, check_size

BLOCK_SIZES = (1, 2, 4, 8, 16)
_STRIP_ROWS = 32
_GATHER_SIZE = 1 << 18


def has_small_filters(features: Sequence[Feature]) -> bool:
    """Whether sweeps are cheap, as they are for gradients and Laplacians."""
    return sum(feature.n_weights for feature in features) <= 64


def lattice_shape(shape: Shape, features: Sequence[Feature]) -> Shape:
    """The smallest lattice of whole blocks that holds `shape`, and every filter with room."""
    unit = max(BLOCK_SIZES[-1], *(1 << feature.level for feature in features))
    least = 1.2 * max(feature.extent for feature in features)
    rows, columns = (unit * math.ceil(max(side, least) / unit) for side in shape)
    return rows, columns


class _Move(NamedTuple):
    size: int
    period: int
    row_places: Array
    column_places: Array
    biases: Array


class Chains:
    """Images that take heat-bath sweeps under a Gibbs model.

    Attributes
    ----------
    images : (chain, row, column) uint8 levels.
    grids : for each feature, the responses at which `set_potentials` takes its potential.
    sizes : for each feature, the number of responses in one image.
    """

    def __init__(
        self,
        features: Sequence[Feature],
        images: Array,
        rng: np.random.Generator,
        monitor: Monitor,
        block_sizes: Sequence[int] = BLOCK_SIZES,
    ) -> None:
        check_size(features)
        self._features = [FixedFeature.of(feature) for feature in features]
        self._shape = (images.shape[1], images.shape[2])
        self._rng, self._monitor = rng, monitor
        self.grids = [feature.grid for feature in self._features]
        self.sizes = np.array([images[0].size >> 2 * feature.level for feature in features])
        self._ends = np.cumsum(self.sizes)
        self._grid_starts = np.cumsum([0] + [grid.size for grid in self.grids])
        if not has_small_filters(features):
            # Large filters make blocks dear, so only the cells of their own levels move as one.
            cells = {1, *(1 << feature.level for feature in features)}
            block_sizes = [size for size in block_sizes if size in cells]
        self._plan([size for size in block_sizes if math.gcd(*self._shape) % size == 0])
        self.restart(images)

    def _plan(self, block_sizes: Sequence[int]) -> None:
        taps = {size: [f.taps(size, self._shape) for f in self._features] for size in block_sizes}
        sources, runs, first_run = [], [], {}
        n_entries = n_runs = 0
        for index, feature in enumerate(self._features):
            self._monitor.check()
            for weight in np.unique(np.concatenate([t[index].weights for t in taps.values()])):
                source, run = feature.layout(int(weight))
                sources.append(source + np.int32(self._grid_starts[index]))
                runs.append(run + np.int32(n_entries))
                first_run[index, weight] = n_runs
                n_entries, n_runs = n_entries + source.size, n_runs + run.size
        self._sources, self._runs = np.concatenate(sources), np.concatenate(runs)
        self._tables = np.zeros(n_entries, np.float32)
        self._moves = [self._move(size, taps[size], first_run) for size in block_sizes]
        unit = max(*block_sizes, *(1 << f.level for f in self._features))
        reach = max(_STRIP_ROWS, unit, *(len(f.weights) << f.level for f in self._features))
        # Strips of one parity share no response, and so can move at the same time.
        n_strips = max(self._shape[0] // unit // math.ceil(reach / unit) // 2 * 2, 1)
        edges = [self._shape[0] // unit * i // n_strips * unit for i in range(n_strips + 1)]
        self._strips = list(itertools.pairwise(edges))

    def _move(self, size: int, taps: list[Taps], first_run: dict[tuple[int, int], int]) -> _Move:
        rows, columns, biases = [], [], []
        ys, xs = (np.arange(0, side, size)[:, None] for side in self._shape)
        for index, (feature, tap) in enumerate(zip(self._features, taps, strict=True)):
            height, width = (side >> feature.level for side in self._shape)
            start = self._ends[index] - self.sizes[index]
            rows.append(start + ((ys >> feature.level) + tap.rows) % height * width)
            columns.append(((xs >> feature.level) + tap.columns) % width)
            firsts = np.array([first_run[index, weight] for weight in tap.weights], np.int64)
            # Adding a bias takes the block's own level out of a response, and finds its table.
            biases.append((firsts << FRACTION_BITS) - np.outer(np.arange(N_LEVELS), tap.weights))
        row_places, column_places = (np.hstack(part).astype(np.uint32) for part in (rows, columns))
        reach = max(
            max(size, 1 << f.level) + (f.weights.shape[1] - 1 << f.level) for f in self._features
        )
        periods = (n for n in range(1, len(xs)) if n * size >= reach and len(xs) % n == 0)
        return _Move(size, next(periods, len(xs)), row_places, column_places, np.hstack(biases))

    def restart(self, images: Array) -> None:
        """Go on from other images of the same shape."""
        self.images = np.array(images, np.uint8, order="C")
        self._responses = np.hstack([feature.responses(self.images) for feature in self._features])

    def set_potentials(self, energies: Array) -> None:
        """Take the potentials at all `grids`, end to end."""
        values = (energies * -math.log2(math.e)).astype(np.float32)
        parts = [slice(i, i + _GATHER_SIZE) for i in range(0, self._tables.size, _GATHER_SIZE)]
        parallel_map(lambda part: gather(values, self._sources[part], self._tables[part]), parts)

    def _advance(self, chains: slice, span: tuple[int, int], seeds: Array, n_sweeps: int) -> None:
        state = self.images[chains], self._responses[chains], seeds
        for _ in range(n_sweeps):
            for move in self._moves:
                self._monitor.check()
                move_blocks(*state, span, self._tables, self._runs, *move)

    def _seeds(self, *shape: int) -> Array:
        return self._rng.integers(1 << 64, size=shape, dtype=np.uint64)

    def _groups(self) -> list[slice]:
        count = min(thread_count(), len(self.images))
        edges = [len(self.images) * i // count for i in range(count + 1)]
        return [slice(*pair) for pair in itertools.pairwise(edges)]

    def sweep(self, n_sweeps: int = 1) -> None:
        """Draw every pixel, and then the shift of every block, `n_sweeps` times."""
        if len(self.images) > 1:
            seeds, span = self._seeds(len(self.images)), (0, self._shape[0])
            parallel_map(lambda g: self._advance(g, span, seeds[g], n_sweeps), self._groups())
            return
        for _, parity in itertools.product(range(n_sweeps), (0, 1)):
            strips = self._strips[parity::2]
            tasks = zip(strips, self._seeds(len(strips), 1), strict=True)
            parallel_map(lambda task: self._advance(slice(1), *task, 1), tasks)

    def counts(self) -> Array:
        """(chain, point) numbers of responses at all `grids`, end to end."""
        counts = np.zeros((len(self.images), self._grid_starts[-1]), np.int32)
        parallel_map(
            lambda g: count_responses(self._responses[g], self._ends, self._grid_starts, counts[g]),
            self._groups(),
        )
        return counts
