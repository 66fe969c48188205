"""Input that a function holds in memory all at once."""

import math
from typing import Any

MAX_VALUES = 8192 * 8192


def check_total_size(array: Any, name: str) -> None:
    """Refuse an array past the limit, before a lazy one is read."""
    if (size := math.prod(array.shape)) > MAX_VALUES:
        raise ValueError(
            f"{name} has {size:,} values, past the limit of {MAX_VALUES:,} (8192 x 8192); "
            f"pass one plane or a smaller part."
        )
