"""The Gibbs sampler's kernels.

A move shifts a square block of pixels, most often of one pixel, by a whole number of levels, drawn
from its exact conditional distribution. Each response that the block touches, a tap, adds one
contiguous run of 32 tabulated log-probabilities. `tables` explains the layout.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ...core.jit import helper, kernel
from ...core.simd import LANES, at, exp2, load, maximum, store
from ...core.types import Array
from ...core.units import N_LEVELS

# Responses are fixed-point numbers, whose whole part counts the points of a grid.
FRACTION_BITS = 18
# The 32 entries from `spread` on rule out the shifts that would push a block past the top level.
_LIMITS = np.repeat(np.array([0, -1e30], np.float32), N_LEVELS)


def _shuffled(builder: Any, vector: Any, lanes: Any) -> Any:
    """The chosen lanes of `vector`, where a lane past its end reads as 0."""
    lanes = list(lanes)
    indices = ir.VectorType(ir.IntType(32), len(lanes))(lanes)
    return builder.shuffle_vector(vector, vector.type(None), indices)


def _halves(builder: Any, vector: Any) -> list[Any]:
    return [_shuffled(builder, vector, range(start, start + 8)) for start in (0, 8)]


@intrinsic
def _largest(_: Any, vector: Any) -> Any:
    """The largest lane, in every lane."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def larger(a: Any, b: Any) -> Any:
            return builder.select(builder.fcmp_ordered(">", a, b), a, b)

        top = larger(*_halves(builder, arguments[0]))
        for step in (4, 2, 1):
            top = larger(top, _shuffled(builder, top, (lane ^ step for lane in range(8))))
        return _shuffled(builder, top, (lane % 8 for lane in range(LANES)))

    return vector(vector), lower


@intrinsic
def _draw(_: Any, low: Any, high: Any, uniform: Any) -> Any:
    """An index into the 32 weights of `low` and `high`, by inverting their running total.

    The total runs down four rows of eight before it runs across, which takes few shuffles.
    """

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = _halves(builder, arguments[0]) + _halves(builder, arguments[1])
        for row in range(1, 4):
            rows[row] = builder.fadd(rows[row], rows[row - 1])

        def moved_right(vector: Any, step: int) -> Any:
            return _shuffled(builder, vector, (i - step if i >= step else 8 for i in range(8)))

        totals = rows[3]
        for step in (1, 2, 4):
            totals = builder.fadd(totals, moved_right(totals, step))
        whole = ir.IntType(32)
        mark = builder.fmul(builder.extract_element(totals, whole(7)), arguments[2])
        marks = _shuffled(builder, builder.insert_element(totals, mark, whole(0)), [0] * 8)
        marks = builder.fsub(marks, moved_right(totals, 1))
        passed = whole(0)
        for row in rows:
            below = builder.bitcast(builder.fcmp_ordered("<", row, marks), ir.IntType(8))
            passed = builder.add(passed, builder.ctpop(builder.zext(below, whole)))
        row_start = builder.shl(builder.and_(passed, whole(3)), whole(3))
        return builder.add(row_start, builder.lshr(passed, whole(2)))

    return types.int32(low, high, types.float32), lower


@helper
def _block_range(image: Array, corner: int, stride: int, size: int) -> tuple[int, int]:
    lowest = highest = np.int64(at(image, corner))
    for y in range(size):
        for x in range(size):
            level = np.int64(at(image, corner + y * stride + x))
            lowest, highest = min(lowest, level), max(highest, level)
    return lowest, highest - lowest


@helper
def _shift_block(image: Array, corner: int, stride: int, size: int, shift: int) -> None:
    if size == 1:  # the loops cost far more than one addition
        image[np.uint64(corner)] += shift
    else:
        for y in range(size):
            for x in range(size):
                image[np.uint64(corner + y * stride + x)] += shift


@kernel
def move_blocks(
    images: Array,
    responses: Array,
    seeds: Array,
    span: tuple[int, int],
    tables: Array,
    runs: Array,
    size: int,
    period: int,
    row_places: Array,
    column_places: Array,
    biases: Array,
) -> None:
    """Move each block of `size` in the rows of `span`, in every chain, keeping `responses` true.

    Blocks `period` columns apart share no response. They go through each stage together, so that
    the processor overlaps their long chains of dependent instructions.
    """
    n_columns, n_taps = column_places.shape
    stride, batch = images.shape[2], n_columns // period
    places = np.empty(n_columns * n_taps, np.uint32)
    odds = np.empty(batch * N_LEVELS, np.float32)
    olds, news, spreads = (
        np.zeros(batch, np.int64),
        np.zeros(batch, np.int64),
        np.zeros(batch, np.int64),
    )
    for chain in range(len(images)):
        image, response, state = images[chain].reshape(-1), responses[chain], seeds[chain]
        for row in range(span[0] // size, span[1] // size):
            for column in range(n_columns):
                for tap in range(n_taps):
                    place = row_places[row, tap] + column_places[column, tap]
                    places[np.uint64(column * n_taps + tap)] = place
            for phase in range(period):
                corner = (row * stride + phase) * size
                for k in range(batch):
                    old = np.int64(at(image, corner + k * period * size))
                    if size > 1:
                        old, spreads[k] = _block_range(
                            image, corner + k * period * size, stride, size
                        )
                    olds[k], first = old, (phase + k * period) * n_taps
                    low, high = load(_LIMITS, spreads[k]), load(_LIMITS, spreads[k] + LANES)
                    for tap in range(n_taps):
                        rest = response[at(places, first + tap)] + at(biases, old * n_taps + tap)
                        run = at(runs, rest >> FRACTION_BITS)
                        low += load(tables, run)
                        high += load(tables, run + LANES)
                    store(odds, k * N_LEVELS, low)
                    store(odds, k * N_LEVELS + LANES, high)
                for first in range(0, batch * N_LEVELS, N_LEVELS):
                    low, high = load(odds, first), load(odds, first + LANES)
                    top = _largest(maximum(low, high))
                    store(odds, first, low - top)
                    store(odds, first + LANES, high - top)
                for first in range(0, batch * N_LEVELS, LANES):
                    store(odds, first, exp2(load(odds, first)))
                for k in range(batch):
                    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                    uniform = np.float32(np.int32(state >> np.uint64(40)) | 1) * np.float32(
                        2.0**-24
                    )
                    low, high = load(odds, k * N_LEVELS), load(odds, k * N_LEVELS + LANES)
                    new = np.int64(_draw(low, high, uniform))
                    # Rounding can pick a level that was ruled out.
                    news[k] = new if new + spreads[k] < N_LEVELS else olds[k]
                for k in range(batch):
                    old, new, first = olds[k], news[k], (phase + k * period) * n_taps
                    if new == old:
                        continue
                    for tap in range(n_taps):
                        change = at(biases, old * n_taps + tap) - at(biases, new * n_taps + tap)
                        response[at(places, first + tap)] += change
                    _shift_block(image, corner + k * period * size, stride, size, new - old)
        seeds[chain] = state


@kernel
def count_responses(responses: Array, ends: Array, grid_starts: Array, counts: Array) -> None:
    """Add each chain's responses to its counts on the grids of all features, end to end."""
    for chain in range(len(responses)):
        values, tally, start = responses[chain], counts[chain], 0
        for feature, end in enumerate(ends):
            grid_start = grid_starts[feature]
            for place in range(start, end):
                tally[np.uint64(grid_start + (at(values, place) >> FRACTION_BITS))] += 1
            start = end


@kernel
def gather(values: Array, indices: Array, out: Array) -> None:
    """``values[indices]``, without NumPy's copy of the indices and its hold on the GIL."""
    for place in range(len(indices)):
        out[place] = at(values, at(indices, place))
