"""Writing an image of any size, so that it appears whole or not at all, and can be resumed."""

import itertools
import shutil
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import dask.threaded
import numpy as np

from ..core.monitor import Monitor
from ..core.threads import thread_count
from ..core.types import Array
from .image import Format, ImageFile
from .ngff import ZarrWriter
from .pictures import encode_png
from .reading import is_zarr
from .tiff import TiffWriter

SUFFIXES: dict[str, Format] = {
    ".ome.zarr": "zarr",
    ".zarr": "zarr",
    ".ome.tif": "ome-tiff",
    ".ome.tiff": "ome-tiff",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".png": "png",
}
_BLOCK_SIDE = 2048


def format_of(path: Path) -> Format | None:
    """The format that a file name asks for."""
    return next((kind for end, kind in SUFFIXES.items() if path.name.lower().endswith(end)), None)


def write_image(
    path: Path, image: ImageFile, monitor: Monitor, *, recipe: str | None = None, client: Any = None
) -> None:
    """Compute and write an image block by block, in the format that `path` names.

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
    image = replace(image, data=_in_blocks(image))
    with _workspace(path, keep=recipe is not None) as folder:
        draft = folder / "draft"
        if kind == "png":
            draft.write_bytes(encode_png(image))
        else:
            ome = kind == "ome-tiff" or image.format != "tiff"
            writer = ZarrWriter(image) if kind == "zarr" else TiffWriter(image, ome)
            _write_blocks(writer, draft, recipe, monitor, client)
        monitor.report(1.0)
        if path.is_dir() or (draft.is_dir() and path.exists()):
            shutil.rmtree(folder / "replaced", ignore_errors=True)
            path.rename(folder / "replaced")
        draft.replace(path)


class _Uncopied:
    """Hides an array's `copy` method, which dask would call on all of it."""

    def __init__(self, array: Any) -> None:
        self._array = array
        self.shape, self.dtype, self.ndim = array.shape, array.dtype, array.ndim

    def __getitem__(self, key: Any) -> Array:
        return self._array[key]


def _in_blocks(image: ImageFile) -> da.Array:
    data = image.data
    if not isinstance(data, da.Array):
        sides = [_BLOCK_SIDE if kind in "YXS" else "auto" for kind in image.kinds]
        chunks = da.core.normalize_chunks(sides, data.shape, limit="16MiB", dtype=data.dtype)
        data = da.from_array(_Uncopied(data), chunks, name=False)
    stored = {"?": np.uint8, "e": np.float32}.get(data.dtype.char, data.dtype.newbyteorder("="))
    return data.astype(stored)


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


def _write_blocks(
    writer: Any, draft: Path, recipe: str | None, monitor: Monitor, client: Any
) -> None:
    data = writer.image.data
    # The journal is a line that identifies the work, then the number of each block written.
    journal = draft.with_name("journal")
    identity = dask.base.tokenize(recipe, data.chunks, data.dtype)
    lines = journal.read_text().split("\n") if recipe and journal.exists() else []
    if lines[:1] != [identity] or not draft.exists():
        shutil.rmtree(draft.parent)
        draft.parent.mkdir()
        writer.create(draft)
        lines = [identity, ""]
    journal.write_text("\n".join([*lines[:-1], ""]))  # the last line may have been cut short
    done = set(map(int, lines[1:-1]))
    regions = da.core.slices_from_chunks(data.chunks)
    writer.open(draft)
    lock = threading.Lock()

    with journal.open("a", buffering=1) as log:

        def store(index: int, block: Array) -> None:
            with lock:
                monitor.check()
                writer.write(regions[index], block)
                log.write(f"{index}\n")
                done.add(index)
                monitor.report(0.98 * len(done) / len(regions))

        blocks = {i: block for i, block in enumerate(data.to_delayed().flat) if i not in done}
        if client is None:
            _compute_here(blocks, store)
        else:
            _compute_on(client, blocks, store)
    writer.finish(monitor)


def _compute_here(blocks: dict[int, Any], store: Callable[[int, Array], None]) -> None:
    if not blocks:
        return
    # The blocks share one graph, and merging it once for each would take quadratic time.
    graph = dict(next(iter(blocks.values())).dask)
    stores = {("store", index): (store, index, block.key) for index, block in blocks.items()}
    # Leaving the pool waits for running blocks, so none is written after the clean-up.
    with ThreadPoolExecutor(thread_count()) as pool:
        dask.threaded.get(graph | stores, list(stores), pool=pool)


def _compute_on(client: Any, blocks: dict[int, Any], store: Callable[[int, Array], None]) -> None:
    """A few blocks for each thread at a time, so that results never pile up on the cluster."""
    from distributed import as_completed

    waiting = iter(blocks.items())
    indices: dict[Any, int] = {}
    flying = as_completed(loop=client.loop)

    def top_up() -> None:
        room = 2 * max(sum(client.nthreads().values()), 1) - len(indices)
        for index, block in itertools.islice(waiting, max(room, 0)):
            future = client.get(block.dask.cull({block.key}), block.key, sync=False)
            indices[future.key] = index
            flying.add(future)

    top_up()
    for future in flying:
        store(indices.pop(future.key), future.result())
        top_up()
