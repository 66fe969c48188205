"""The pyramid of 2 x 2 block means (Zhu & Mumford, section 3.1), over the last two axes."""

from ..core.types import Array

MAX_LEVEL = 6


def block_mean(image: Array) -> Array:
    """The next level of a floating-point image. An odd last row or column is left out."""
    rows, columns = (side - side % 2 for side in image.shape[-2:])
    pairs = image[..., 0:rows:2, :columns] + image[..., 1:rows:2, :columns]
    return (pairs[..., 0::2] + pairs[..., 1::2]) / 4


def block_pyramid(image: Array, n_levels: int) -> list[Array]:
    """Levels 0 to `n_levels` - 1, of which the first is `image` itself."""
    levels = [image]
    while len(levels) < n_levels:
        levels.append(block_mean(levels[-1]))
    return levels
