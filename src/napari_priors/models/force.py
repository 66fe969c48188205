"""The force kernel: the gradient of a sum of potentials of filter responses (eq. 14).

It drives Grade, Langevin restoration and the trained denoiser.
"""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from ..core.threads import parallel_map, thread_count
from ..core.types import Array, Shape
from ..linear.halving import add_halve_adjoint, halve
from .strips import Taps, add_spill, add_strip_forces, geometry, taps

_STRIP_ROWS = 32
_TASK_WORK = 2_000_000  # multiplications that are worth a hand-over to another thread
UNIT_VARIANCE = np.empty((0, 0), np.float32)

cached_geometry = lru_cache(256)(geometry)


class Bank:
    """Filters of one size on one pyramid level, each with its influence function.

    `kernels` is (filter, row, column); `kinds` and the rows of `parameters` are as
    `models.influence` describes them.
    """

    def __init__(self, level: int, kernels: Array, kinds: Array, parameters: Array) -> None:
        self.level = level
        self.kernels = np.asarray(kernels, np.float32)
        self.kinds = np.asarray(kinds, np.int64)
        self.parameters = np.ascontiguousarray(parameters, np.float32)
        self._taps: dict[int, Taps] = {}

    def taps(self, stride: int) -> Taps:
        if stride not in self._taps:
            self._taps[stride] = taps(self.kernels, stride)
        return self._taps[stride]


class Grid(NamedTuple):
    """How an image is bordered, and how far the pyramid's blocks are shifted, in pixels."""

    periodic: bool = False
    shift: Shape = (0, 0)

    def _step(self, level: int) -> tuple[int, int, bool]:
        return self.shift[0] >> level & 1, self.shift[1] >> level & 1, self.periodic

    def pyramid(self, image: Array, n_levels: int) -> list[Array]:
        """The image and its coarser levels."""
        levels = [image]
        for level in range(n_levels - 1):
            levels.append(halve(levels[-1], *self._step(level)) if image.size else image)
        return levels

    def collapse(self, levels: Sequence[Array]) -> Array:
        """The adjoint of `pyramid`, in place."""
        for level in reversed(range(len(levels) - 1)):
            add_halve_adjoint(levels[level + 1], *self._step(level), levels[level])
        return levels[0]


def force(
    image: Array, banks: Sequence[Bank], grid: Grid, variance: Array = UNIT_VARIANCE
) -> Array:
    """The gradient of the energy at a C-contiguous float32 `image`; Grade moves against it.

    `variance` is a float32 map of the noise variance, for rational influence functions.
    """
    n_levels = 1 + max((bank.level for bank in banks), default=0)
    images, variances = grid.pyramid(image, n_levels), grid.pyramid(variance, n_levels)
    sums = [np.zeros_like(level) for level in images]
    # Banks on one level write the same rows, so they take turns.
    turns: list[list[partial[None]]] = []
    taken = [0] * n_levels
    spills = []
    work = 0
    for bank in banks:
        source, out = images[bank.level], sums[bank.level]
        height, width = source.shape
        layout = cached_geometry(source.shape, bank.kernels.shape[1:], grid.periodic)
        edges = np.append(np.arange(0, height, _STRIP_ROWS), height)
        n_strips = len(edges) - 1
        spill = np.zeros((n_strips, bank.kernels.shape[1] - 1, width), np.float32)
        spills.append((spill, layout, edges, out))
        cost = source.size * (2 * bank.kernels.size + 40 * len(bank.kinds))
        work += cost
        n_tasks = max(1, min(n_strips, cost // _TASK_WORK, thread_count()))
        if taken[bank.level] == len(turns):
            turns.append([])
        arguments = (source, variances[bank.level], layout, bank.taps(layout.stride))
        run = partial(add_strip_forces, *arguments, bank.kinds, bank.parameters)
        for task in range(n_tasks):
            first, last = task * n_strips // n_tasks, (task + 1) * n_strips // n_tasks
            turns[taken[bank.level]].append(
                partial(run, edges[first : last + 1], out, spill[first:last])
            )
        taken[bank.level] += 1
    for tasks in turns:
        if work > 2 * _TASK_WORK:
            parallel_map(lambda task: task(), tasks)
        else:
            for call in tasks:
                call()
    for spilled in spills:
        add_spill(*spilled)
    return grid.collapse(sums)
