"""Save result: streaming a layer, lazy or not, to OME-Zarr or OME-TIFF."""

from pathlib import Path
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image
from napari.utils.notifications import show_error, show_info

from ..core.monitor import Monitor
from ..files.image import Axis, ImageFile, axis_kind, unit_name, with_plane
from .calls import Call
from .dialogs import ask_save_path
from .jobs import Job
from .progress import start_in_status_bar
from .views import View, unwrapped, world_matrix

_KINDS = {"OME-Zarr (*.ome.zarr)": ".ome.zarr", "OME-TIFF (*.ome.tif)": ".ome.tif"}


def layer_axes(layer: Image) -> tuple[Axis, ...]:
    """The names, pixel sizes, positions and units of a layer's axes."""
    matrix = world_matrix(layer)
    steps = np.linalg.norm(matrix[:-1, :-1], axis=0)
    axes = [
        Axis(axis_kind(name), name, float(step), float(origin), unit_name(str(unit)))
        for label, step, origin, unit in zip(
            layer.axis_labels, steps, matrix[:-1, -1], layer.units, strict=True
        )
        for name in ["" if label.lstrip("-").isdigit() else label]
    ]
    return with_plane([*axes, Axis("S")] if layer.rgb else axes)


def save_call(viewer: Any, layer: Any, path: Path) -> Call:
    """The job that writes a layer to `path`."""
    view = View(viewer, layer)
    axes = layer_axes(view.layer)

    def save(data: Any, monitor: Monitor) -> Path:
        from ..files.writing import write_image

        write_image(path, ImageFile(data, axes), monitor)
        return path

    return Call(save, view)


def save_selected(viewer: Viewer) -> None:
    """Ask where to save the selected layer, and write it with progress in the status bar."""
    viewer = unwrapped(viewer)
    save_layer(viewer, viewer.layers.selection.active)


def save_layer(viewer: Any, layer: Any) -> None:
    if not isinstance(layer, Image):
        return show_error("Select the image layer to save.")
    if path := ask_save_path(viewer.window._qt_window, "Save result", layer.name, _KINDS):
        call = save_call(viewer, layer, path)
        job = Job(viewer, call, "saving", on_result=lambda *_: show_info(f"Saved {path.name}."))
        start_in_status_bar(job)
    return None
