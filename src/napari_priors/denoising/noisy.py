"""What every denoiser is given."""

from typing import NamedTuple

from ..core.types import Array


class NoisyPlane(NamedTuple):
    """A finite float32 plane, scaled so that its typical noise variance is about 1.

    The noise is stationary noise of unit variance with `spectrum` (see `models.spectrum`), times
    the square root of `variance`, a smooth positive float32 map. None stands for 1 everywhere.
    """

    values: Array
    spectrum: Array
    variance: Array | None = None
