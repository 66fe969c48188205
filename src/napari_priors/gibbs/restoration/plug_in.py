"""A denoiser as the prior: it takes turns with the data while its noise level falls."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ...core.monitor import Monitor
from ...core.types import Array
from .langevin import Estimate
from .likelihood import Observation, likelihood_of

# Removes the noise of an observation that has neither holes nor blur.
Denoiser: TypeAlias = Callable[[Observation, Monitor], Array]

N_ITER = 20
# The denoiser's noise level, in levels, falls from the first to that of the data plus the last.
_FIRST, _LAST, _LAST_WITH_BLUR = 4.5, 0.3, 0.7
_PRIOR_WEIGHT, _MOMENTUM = 0.17, 0.6


def run_plug_in(
    denoiser: Denoiser, observation: Observation, n_iter: int, weight: float, monitor: Monitor
) -> Estimate:
    """Half-quadratic splitting with momentum, for holes and blur."""
    likelihood = likelihood_of(observation)
    excess = _LAST if observation.psf is None else _LAST_WITH_BLUR
    last = float(np.hypot(observation.sigma, excess))
    fitted = smooth = before = likelihood.start()
    for step, sigma in enumerate(np.geomspace(max(_FIRST, 2 * last), last, n_iter).tolist()):
        anchor = smooth + np.float32(_MOMENTUM) * (smooth - before)
        fitted = likelihood.pull(fitted, anchor, sigma**2 / (_PRIOR_WEIGHT * weight))
        # Each flip gives the denoiser's own errors another direction, so they do not add up.
        flip = np.s_[:: 1 - 2 * (step & 1), :: 1 - (step & 2)]
        flipped = Observation(np.ascontiguousarray(fitted[flip]), sigma)
        before, smooth = smooth, np.ascontiguousarray(denoiser(flipped, monitor.quiet())[flip])
        monitor.report((step + 1) / n_iter, lambda: Estimate(likelihood.crop(smooth).copy()))  # noqa: B023
    if observation.psf is None:  # give the known pixels back what the excess smoothed away
        smooth = likelihood.pull(smooth, smooth, excess**2)
    return Estimate(likelihood.crop(smooth))
