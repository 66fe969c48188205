"""Finding image files, and opening them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from .image import ImageFile

# Imported on demand, since each format's library takes a while to load.
_READERS = {
    **dict.fromkeys((".tif", ".tiff", ".btf"), ".tiff"),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".bmp"), ".pictures"),
}
_MOST_PIXELS_IN_MEMORY = 2**24
KINDS_OF_FILE = "TIFF, PNG, JPEG, BMP or OME-Zarr"


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


def is_image(path: Path) -> bool:
    return is_zarr(path) if path.is_dir() else path.suffix.lower() in _READERS


def walk(folder: Path, but: Path | None = None) -> Iterator[Path]:
    """The files and zarr stores in a folder and its subfolders, without hidden ones or `but`."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or (but and path.resolve() == but.resolve()):
            continue
        if not path.is_dir() or is_zarr(path):
            yield path
        elif not folder.resolve().is_relative_to(path.resolve()):  # a link that loops back
            yield from walk(path, but)


def is_small(data: Any) -> bool:
    """Whether the pixels are few enough to be read, or written, at once."""
    return math.prod(data.shape) <= _MOST_PIXELS_IN_MEMORY


def in_memory_if_small(data: Any) -> Any:
    """The pixels, read at once where that is cheap; a large image stays lazy."""
    with _decoding():
        return data[...] if is_small(data) else data


def read_images(path: Path) -> list[ImageFile]:
    """The images in a file, as a rule one. Those of TIFF and zarr are lazy."""
    if not path.exists():
        raise FileNotFoundError("There is no such file or folder.")
    if not is_image(path):
        raise ValueError(f"It is not a {KINDS_OF_FILE} image.")
    reader = import_module(".ngff" if path.is_dir() else _READERS[path.suffix.lower()], __package__)
    with _decoding():
        images = reader.read(path)
    if not images:
        raise ValueError("It holds no image.")
    return images


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each decoder has its own exceptions for a damaged file
        raise ValueError(f"It cannot be read as an image: {error}") from error
