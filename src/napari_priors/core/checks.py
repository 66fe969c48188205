"""Argument checks whose messages name the argument and what would work."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from .types import Seed, Shape

MAX_GENERATED_PIXELS = 8192 * 8192


def _span(low: float, high: float, strict: bool) -> str:
    lower = f" above {low:g}" if strict else f" of at least {low:g}"
    upper = f" {'and' if low > -math.inf else 'of'} at most {high:g}"
    return (lower if low > -math.inf else "") + (upper if high < math.inf else "")


def number(
    name: str, value: Any, low: float = -math.inf, high: float = math.inf, *, strict: bool = False
) -> float:
    """Return a finite number in [low, high], or in (low, high] if `strict`."""
    wanted = f"{name} must be a finite number{_span(low, high, strict)}, not {value!r}."
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(wanted)
    result = float(value)
    if not (math.isfinite(result) and low <= result <= high) or (strict and result == low):
        raise ValueError(wanted)
    return result


def integer(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> int:
    """Return a whole number in [low, high]."""
    wanted = f"{name} must be a whole number{_span(low, high, False)}, not {value!r}."
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(wanted)
    if not low <= int(value) <= high:
        raise ValueError(wanted)
    return int(value)


def choice(name: str, value: Any, options: Collection[str]) -> str:
    """Return one of the named options."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}.")
    return value


def output_shape(shape: Any, *, name: str = "shape", limit: int = MAX_GENERATED_PIXELS) -> Shape:
    """Return the (rows, columns) of an image to generate, refusing one past `limit` pixels."""
    if np.shape(shape) != (2,):
        raise ValueError(f"{name} must be (rows, columns), such as (256, 256), not {shape!r}.")
    rows, columns = (integer(f"each side of {name}", side, 1) for side in shape)
    if rows * columns > limit:
        side = math.isqrt(limit)
        raise ValueError(
            f"{name} {rows} x {columns} is past the limit of {limit:,} pixels ({side} x {side})."
        )
    return rows, columns


def generator(rng: Seed) -> np.random.Generator:
    """Return the random generator for an `rng` argument."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"rng must be a whole number of at least 0, a NumPy Generator or None, not {rng!r}."
        ) from None
