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
P = dict(s0=4.5, s1=0.4, s1b=0.6, lam=0.2, mom=0.5)


def run_plug_in(
    denoiser: Denoiser, observation: Observation, n_iter: int, weight: float, monitor: Monitor
) -> Estimate:
    """Half-quadratic splitting with momentum (Zhang et al. 2021), for holes and blur."""
    likelihood = likelihood_of(observation)
    last = float(np.hypot(observation.sigma, P["s1"] if observation.psf is None else P["s1b"]))
    fitted = smooth = before = likelihood.start()
    for step, sigma in enumerate(np.geomspace(max(P["s0"], 2 * last), last, n_iter).tolist()):
        anchor = smooth + np.float32(P["mom"]) * (smooth - before)
        fitted = likelihood.pull(fitted, anchor, sigma**2 / (P["lam"] * weight))
        # Each flip gives the denoiser's own errors another direction, so they do not add up.
        flip = np.s_[:: 1 - 2 * (step & 1), :: 1 - (step & 2)]
        flipped = Observation(np.ascontiguousarray(fitted[flip]), sigma)
        before, smooth = smooth, np.ascontiguousarray(denoiser(flipped, monitor.quiet())[flip])
        monitor.report((step + 1) / n_iter, lambda: Estimate(likelihood.crop(smooth).copy()))  # noqa: B023
    return Estimate(likelihood.crop(smooth))
