"""Folders of example images."""

from pathlib import Path

import imageio.v3 as iio

from .planes import as_array
from .types import Array

_PLUGINS = {
    ".png": "pillow",
    ".jpg": "pillow",
    ".jpeg": "pillow",
    ".bmp": "pillow",
    ".tif": "tifffile",
    ".tiff": "tifffile",
}


def list_folder(folder: Path) -> tuple[list[Path], list[Path]]:
    """The folder's image files in order of name, and its other entries. Hidden ones are neither."""
    images: list[Path] = []
    others: list[Path] = []
    for path in sorted(folder.iterdir()):
        if not path.name.startswith("."):
            (images if path.suffix.lower() in _PLUGINS and path.is_file() else others).append(path)
    return images, others


def read_pixels(path: Path) -> Array:
    """The pixels of a PNG, JPEG, BMP or TIFF file, with any colour on the last axis."""
    try:
        plugin = _PLUGINS[path.suffix.lower()]
        pixels = as_array(iio.imread(path, plugin=plugin))  # type: ignore[call-overload]
    except Exception as error:  # each decoder has its own exceptions for a damaged file
        raise ValueError(f"{path.name} is not a readable PNG, JPEG, BMP or TIFF image.") from error
    has_alpha = pixels.ndim == 3 and pixels.shape[-1] == 2
    return pixels[..., 0] if has_alpha else pixels
