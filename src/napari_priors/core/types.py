"""Names for the array types that recur."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, int]
Window: TypeAlias = tuple[slice, slice]
Seed: TypeAlias = int | np.random.Generator | None
# NumPy, dask or zarr arrays, or nested lists.
ImageLike: TypeAlias = Any
