"""Cutting a large plane into overlapping tiles."""

import itertools
from typing import NamedTuple

import numpy as np

from .types import Shape, Window


class Tile(NamedTuple):
    """Read `outer` of the plane, and write the `keep` part of the result to `inner`."""

    outer: Window
    inner: Window
    keep: Window


def tile_edges(length: int, size: int, align: int = 1) -> list[int]:
    """The ends of nearly equal pieces of at most about `size`, on multiples of `align`."""
    count = -(-length // size)
    return [round(length * i / count / align) * align for i in range(count)] + [length]


def tiles(shape: Shape, size: int, halo: int, align: int = 1) -> list[Tile]:
    """Tiles that cover the plane, each with `halo` more pixels wherever the plane has them."""

    def spans(length: int) -> list[tuple[slice, slice, slice]]:
        result = []
        for start, stop in itertools.pairwise(tile_edges(length, size, align)):
            low, high = max(start - halo, 0), min(stop + halo, length)
            result.append((slice(low, high), slice(start, stop), slice(start - low, stop - low)))
        return result

    return [
        Tile(*zip(rows, columns, strict=True))
        for rows, columns in itertools.product(spans(shape[0]), spans(shape[1]))
    ]


def sample_windows(shape: Shape, size: int, per_side: int) -> list[Window]:
    """Up to `per_side` squared windows of `size`, spread evenly, for fitting what is global."""

    def spans(length: int) -> list[slice]:
        count = min(per_side, -(-length // size))
        side = min(size, length // count)
        starts = ((np.arange(count) + 0.5) * length / count - side / 2).astype(int)
        return [slice(start, start + side) for start in starts.tolist()]

    return list(itertools.product(spans(shape[0]), spans(shape[1])))
