"""Writing an image of any size, so that it appears whole or not at all, and can be resumed."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.monitor import Monitor
from .image import Format, ImageFile
from .reading import is_small, is_zarr

SUFFIXES: dict[str, Format] = {
    ".ome.zarr": "zarr",
    ".zarr": "zarr",
    ".ome.tif": "ome-tiff",
    ".ome.tiff": "ome-tiff",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".png": "png",
}


def format_of(path: Path) -> Format | None:
    """The format that a file name asks for."""
    return next((kind for end, kind in SUFFIXES.items() if path.name.lower().endswith(end)), None)


def write_image(
    path: Path, image: ImageFile, monitor: Monitor, *, recipe: str | None = None, client: Any = None
) -> None:
    """Write an image in the format that `path` names; a large or lazy one block by block.

    The work goes to a hidden folder beside `path`, and replaces `path` only when complete.

    Parameters
    ----------
    recipe : str, optional
        Says what the image is made from. With it, interrupted work is kept, and a later call with
        the same recipe goes on from there.
    client : distributed.Client, optional
        Computes the blocks, which this process writes.
    """
    kind = format_of(path)
    if kind is None:
        raise ValueError(f"{path.name} must end in .ome.zarr, .ome.tif, .tif or .png.")
    if path.is_dir() and not is_zarr(path):
        raise ValueError(f"{path} is a folder of other things; choose another name.")
    data = image.data
    # Importing dask takes longer than denoising and writing a small image.
    if not (at_once := isinstance(data, np.ndarray) and is_small(data)):
        from .blocks import in_blocks, write_blocks

        data = in_blocks(image)
    stored = {"?": np.uint8, "e": np.float32}.get(data.dtype.char, data.dtype.newbyteorder("="))
    image = replace(image, data=data.astype(stored, copy=False))
    with _workspace(path, keep=recipe is not None) as folder:
        draft = folder / "draft"
        if kind == "png":
            from .pictures import encode_png

            draft.write_bytes(encode_png(image))
        else:
            writer = _writer(image, kind)
            if at_once:
                _write_at_once(writer, draft)
            else:
                write_blocks(writer, draft, recipe, monitor, client)
            writer.finish(monitor)
        monitor.report(1.0)
        if path.is_dir() or (draft.is_dir() and path.exists()):
            shutil.rmtree(folder / "replaced", ignore_errors=True)
            path.rename(folder / "replaced")
        draft.replace(path)


def _writer(image: ImageFile, kind: Format) -> Any:
    if kind == "zarr":
        from .ngff import ZarrWriter

        return ZarrWriter(image)
    from .tiff_writer import TiffWriter

    return TiffWriter(image, ome=kind == "ome-tiff" or image.format != "tiff")


def _write_at_once(writer: Any, draft: Path) -> None:
    draft.with_name("journal").unlink(missing_ok=True)  # of other work, which this replaces
    data = writer.image.data
    writer.create(draft)
    writer.open(draft)
    writer.write(tuple(slice(0, size) for size in data.shape), data)


@contextmanager
def _workspace(path: Path, keep: bool) -> Iterator[Path]:
    folder = path.with_name(f".{path.name}.partial")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield folder
        keep = False
    finally:
        if not (keep and (folder / "journal").exists()):
            shutil.rmtree(folder)
