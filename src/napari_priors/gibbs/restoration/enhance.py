"""Sharpening with no known blur, by the inverted potentials of p_s (section 3.2.2, Remark 1)."""

from functools import lru_cache

from ...core.monitor import Monitor
from ...core.types import Array
from ...models.energy import Energy
from ...models.files import as_model
from ...models.gibbs import GibbsModel
from .langevin import Settings, run_langevin
from .likelihood import Observation

# By level of the pyramid. The cusp on level 0 keeps flat regions flat and stops halos; the
# inverted potentials above it steepen edges.
_GAINS = (0.7, 45.0, 8.0, 4.0)
_N_ITER = 160


@lru_cache(8)
def _sharpening(strength: float) -> Energy:
    terms = as_model("zhu-mumford-ps", GibbsModel).terms
    return Energy(
        [t.replace(potential=t.potential.scaled(strength * _GAINS[t.level])) for t in terms]
    )


def enhanced(levels: Array, strength: float, monitor: Monitor) -> Array:
    """The plane near `levels`, as under noise of one level, that the boosted p_s likes best."""
    settings = Settings("map", _N_ITER, 0.1 / max(strength, 1), 1.0, 0.0, 0)
    return run_langevin(_sharpening(strength), Observation(levels, 1.0), settings, monitor).image
