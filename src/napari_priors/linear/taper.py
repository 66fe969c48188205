"""Tukey's window. SciPy has one, but importing `scipy.signal` takes most of a second."""

import numpy as np

from ..core.types import Array


def tukey(positions: Array, share: float) -> Array:
    """At `positions` from 0 to 1: a flat top, and cosine flanks that together take `share`."""
    rise = np.minimum(np.minimum(positions, 1 - positions) * 2 / share, 1)
    return np.sin(np.pi / 2 * rise) ** 2
