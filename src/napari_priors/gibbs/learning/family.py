"""The paper's family of potentials, fitted to a learned curve (Fig. 7)."""

import numpy as np
import scipy  # optimize loads on first use, and most learning never needs it

from ...core.types import Array
from ...models.potentials import Potential, ZhuMumford


def fit_family(potential: Potential, responses: Array, frequencies: Array) -> ZhuMumford:
    """The closest ``a * (1 - 1 / (1 + (|r - shift| / b)**gamma))``, up to a constant.

    Errors count by the square root of the `frequencies` of the `responses`: the common ones matter
    most, and yet the tails give the curve its character.
    """
    weights, energies = frequencies**0.25, potential.energy(responses)
    commonest = float(responses[frequencies.argmax()])

    def member(x: Array) -> ZhuMumford:
        a, b, gamma, shift = (round(float(value), 8) for value in x[:4])
        return ZhuMumford(a=a, b=b, gamma=gamma, shift=shift)

    def misfit(x: Array) -> Array:
        return weights * (member(x).energy(responses) + x[4] - energies)

    bounds = [-100, 0.1, 0.3, -1e4, -np.inf], [100, 100, 4, 1e4, np.inf]
    starts = ([a, 4, 1.5, np.clip(commonest, -1e3, 1e3), 0] for a in (2, -2))
    fits = (scipy.optimize.least_squares(misfit, x, bounds=bounds, diff_step=1e-4) for x in starts)
    return member(min(fits, key=lambda fit: fit.cost).x)
