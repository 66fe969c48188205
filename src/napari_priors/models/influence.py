"""Influence functions, the derivatives of potentials, as the force kernel evaluates them.

Each is a kind and a row of float32 parameters:

``RATIONAL`` (c, a0, a1, a2, a3)
    ``r (a0 + a1 w + a2 w^2 + a3 w^3)`` with ``w = 1 / (1 + c r^2 / variance)``. Alone, a0 is the
    quadratic potential, a1 Perona and Malik's, and a2 the T-function.
``FAMILY`` (shift, 1 / b, gamma, rounding, a below the shift, a above it)
    The derivative of ``a (1 - 1 / (1 + (m / b)^gamma))``, with
    ``m = sqrt((r - shift)^2 + rounding^2)``.
``TRUNCATED`` (slope, threshold)
    ``slope r`` where ``|r| < threshold``, and 0 elsewhere: the line process.
``TABLE`` (first, 1 / step, n, n values)
    Linear interpolation in evenly spaced values, constant past the ends.
"""

import numpy as np

from ..core.jit import kernel
from ..core.simd import LANES, absolute, exp2, load, log2, splat, store, where_less
from ..core.types import Array

RATIONAL, FAMILY, TRUNCATED, TABLE = range(4)


@kernel
def apply_influence(
    kind: int,
    p: Array,
    responses: Array,
    start: int,
    length: int,
    inside: Array,
    precision: Array,
    position: int,
) -> None:
    """Replace `length` responses from `start` by their influence, and by 0 outside the image.

    `inside` (0 or 1) and `precision` (1 / variance) are read from `position` on.
    """
    if kind == RATIONAL:
        c, a0, a1, a2, a3 = splat(p[0]), splat(p[1]), splat(p[2]), splat(p[3]), splat(p[4])
        for x in range(0, length, LANES):
            r = load(responses, start + x) * load(inside, position + x)
            w = 1.0 / (1.0 + c * r * r * load(precision, position + x))
            store(responses, start + x, r * (a0 + w * (a1 + w * (a2 + w * a3))))
    elif kind == FAMILY:
        shift, gamma, floor = p[0], p[2], p[3] * p[3] + np.float32(1e-20)
        log_scale = gamma * np.log2(p[1])
        below, above = gamma * p[4], gamma * p[5]
        for x in range(0, length, LANES):
            r = load(responses, start + x) - shift
            squared = r * r + floor
            power = exp2(log2(squared) * (np.float32(0.5) * gamma) + log_scale)
            slope = where_less(r, 0.0, below, above) * r * power
            slope /= squared * (1.0 + power) * (1.0 + power)
            store(responses, start + x, slope * load(inside, position + x))
    elif kind == TRUNCATED:
        for x in range(0, length, LANES):
            r = load(responses, start + x) * load(inside, position + x)
            store(responses, start + x, where_less(absolute(r), p[1], r * p[0], 0.0))
    else:
        last = p[2] - np.float32(1)
        for x in range(length):
            place = min(max((responses[start + x] - p[0]) * p[1], np.float32(0)), last)
            cell = min(np.int32(place), np.int32(last) - 1)
            low = p[3 + cell]
            value = low + (place - np.float32(cell)) * (p[4 + cell] - low)
            responses[start + x] = value * inside[position + x]
