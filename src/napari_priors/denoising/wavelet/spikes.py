"""Hot and dead pixels, which would ring through every band and shelter the noise around them."""

from ...core.jit import kernel
from ...core.types import Array

# In units of the noise.
_HEIGHT = 15.0


@kernel
def flatten_spikes(padded: Array) -> None:
    """Replace each lone pixel that stands far outside its neighbours' range by their mean."""
    for y in range(1, padded.shape[0] - 1):
        row = padded[y]
        for x in range(1, padded.shape[1] - 1):
            if abs(row[x] - row[x + 1]) < _HEIGHT:
                continue
            low = high = row[x + 1]
            mean = 0.0
            for i in range(9):
                if i != 4:
                    value = padded[y - 1 + i // 3, x - 1 + i % 3]
                    low, high, mean = min(low, value), max(high, value), mean + value / 8
            if abs(row[x] - mean) > _HEIGHT + 3 * (high - low):
                row[x] = mean
