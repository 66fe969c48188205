"""How much an error in each statistic counts.

Any metric has the same solutions, but descent is far quicker under one that makes every statistic
equally easy to change. That is measured by nudging the example with noise.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ..core.types import Array
from .table import Table

N_NUDGES = 32
# Full equalisation would neglect the statistics that sparse textures need most.
_EQUALISATION = 0.6


def metric(table: Table, responses: Array, counts: Array) -> Callable[[Array], Array]:
    """Multiplies by a positive matrix, given each nudge's effects and which statistics count."""
    spreads = np.sqrt(np.mean(responses**2, axis=0))
    typical = np.median(spreads) + 1e-12
    weights = np.maximum(spreads / typical, 1 / 30) ** -_EQUALISATION / typical * counts
    matrix = np.diag(weights**2)
    # Neighbouring lags of an autocorrelation nearly repeat each other, and are decorrelated.
    for group in (
        table.groups["lowpass_autocorrelation"],
        table.groups["magnitude_autocorrelation"],
    ):
        for square in group.reshape(-1, group.shape[-1] ** 2):
            lags = square[: square.size // 2]
            scaled = responses[:, lags] * weights[lags]
            covariance = scaled.T @ scaled / len(responses) + 0.1 * np.eye(lags.size)
            matrix[np.ix_(lags, lags)] = np.linalg.inv(covariance) * np.outer(*[weights[lags]] * 2)
    return sparse.csr_array(matrix).dot
