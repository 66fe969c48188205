"""Computing and writing a large or lazy image block by block, with a journal to resume from."""

import itertools
import shutil
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import dask.threaded

from ..core.monitor import Monitor
from ..core.threads import thread_count
from ..core.types import Array
from .image import ImageFile

_BLOCK_SIDE = 2048


class _Uncopied:
    """Hides an array's `copy` method, which dask would call on all of it."""

    def __init__(self, array: Any) -> None:
        self._array = array
        self.shape, self.dtype, self.ndim = array.shape, array.dtype, array.ndim

    def __getitem__(self, key: Any) -> Array:
        return self._array[key]


def in_blocks(image: ImageFile) -> da.Array:
    """The pixels as a dask array."""
    data = image.data
    if isinstance(data, da.Array):
        return data
    sides = [_BLOCK_SIDE if kind in "YXS" else "auto" for kind in image.kinds]
    chunks = da.core.normalize_chunks(sides, data.shape, limit="16MiB", dtype=data.dtype)
    return da.from_array(_Uncopied(data), chunks, name=False)


def write_blocks(
    writer: Any, draft: Path, recipe: str | None, monitor: Monitor, client: Any
) -> None:
    """Fill `draft` with the writer's image, leaving out what the same recipe has written."""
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
