"""One level of the 2x2 mean pyramid on a grid that may be shifted, and its adjoint."""

import numpy as np

from ..core.jit import helper, kernel
from ..core.types import Array


@helper
def _member(index: int, length: int, periodic: bool) -> int:
    return index % length if periodic else min(max(index, 0), length - 1)


@helper
def _halved_length(length: int, shift: int, periodic: bool) -> int:
    return (length + 1 + (0 if periodic else shift)) // 2


@kernel
def halve(image: Array, shift_y: int, shift_x: int, periodic: bool) -> Array:
    """The means of 2x2 blocks, the first of which starts at (-shift_y, -shift_x).

    Blocks that reach past a border wrap around if `periodic`, and otherwise repeat the edge.
    """
    height, width = image.shape
    n_columns = _halved_length(width, shift_x, periodic)
    coarse = np.empty((_halved_length(height, shift_y, periodic), n_columns), np.float32)
    line = np.empty(2 * n_columns + 2, np.float32)
    middle = line[shift_x:]
    for y in range(coarse.shape[0]):
        upper = image[_member(2 * y - shift_y, height, periodic)]
        lower = image[_member(2 * y + 1 - shift_y, height, periodic)]
        for x in range(width):
            middle[x] = upper[x] + lower[x]
        line[0] = middle[_member(-shift_x, width, periodic)]
        middle[width] = middle[_member(width, width, periodic)]
        row = coarse[y]
        for x in range(n_columns):
            row[x] = np.float32(0.25) * (line[2 * x] + line[2 * x + 1])
    return coarse


@kernel
def add_halve_adjoint(
    coarse: Array, shift_y: int, shift_x: int, periodic: bool, image: Array
) -> None:
    """Add the adjoint of `halve` to `image`: a quarter of each value to each pixel of its block."""
    height, width = image.shape
    n_columns = coarse.shape[1]
    line = np.empty(2 * n_columns + 2, np.float32)
    middle = line[shift_x:]
    for y in range(coarse.shape[0]):
        row = coarse[y]
        line[-2:] = 0
        for x in range(n_columns):
            line[2 * x] = line[2 * x + 1] = np.float32(0.25) * row[x]
        if shift_x:
            middle[_member(-1, width, periodic)] += line[0]
        middle[_member(width, width, periodic)] += middle[width]
        for member in range(2 * y - shift_y, 2 * y + 2 - shift_y):
            target = image[_member(member, height, periodic)]
            for x in range(width):
                target[x] += middle[x]
