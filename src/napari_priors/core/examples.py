"""Example images as the statistics see them: grey planes, read a piece at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from .tiles import sample_windows
from .types import Array, Shape, Window
from .units import Units, result_dtype, to_levels


@dataclass(frozen=True)
class Example:
    """One grey plane, which is read only where it is asked for.

    Attributes
    ----------
    shape : (rows, columns)
    value_range : the intensities that the 32 levels divide.
    read : gives a window in the input's units, with NaN outside the region of interest.
    """

    shape: Shape
    value_range: tuple[float, float]
    read: Callable[[Window], Array]

    def levels(self, window: Window) -> Array:
        """A window in the paper's whole levels, 0 to 31."""
        return to_levels(self.read(window), self.value_range)

    def windows(self, size: int, per_side: int) -> Iterator[Array]:
        """Float32 windows of at most `size`, spread evenly, with `value_range` as 0 to 1."""
        units = Units.spanning(self.value_range)
        for window in sample_windows(self.shape, size, per_side):
            yield units.encode(self.read(window))


def grey_reader(
    frame: Callable[[Window], Array], channel: int | None, mask: Callable[[Window], Array] | None
) -> Callable[[Window], Array]:
    """An `Example.read` for one channel of a frame, or with None for the mean of its colours."""
    return partial(_read, frame, channel, mask)


def _read(
    frame: Callable[[Window], Array],
    channel: int | None,
    mask: Callable[[Window], Array] | None,
    window: Window,
) -> Array:
    inside = None if mask is None else mask(window)[0] != 0
    if inside is not None and not inside.any():
        return np.full(inside.shape, np.nan, np.float32)
    pixels = frame(window)
    plane = pixels.mean(0, dtype=np.float64) if channel is None else pixels[channel]
    if inside is None:
        return plane
    return np.where(inside, plane.astype(result_dtype(plane.dtype)), np.nan)
