"""The layers that one job shows: added at the first preview, updated until its end."""

from contextlib import nullcontext
from itertools import dropwhile
from typing import Any

import numpy as np
from napari.layers import Image

from . import workarounds
from .lazy import Levels, is_computed_on_demand, slice_in_background
from .views import METADATA_KEY, PREVIEW, View


class ResultLayers:
    """Image layers by key, each lined up with its source and carrying the call that made it."""

    def __init__(self, viewer: Any) -> None:
        self._viewer = viewer
        workarounds.guard_layer_removal(viewer)
        self.layers: dict[str, Image] = {}
        self._forms: dict[str, tuple[Any, ...]] = {}

    def show(
        self, key: str, image: Any, view: View | None, code: str | None, settings: dict[str, Any]
    ) -> Image:
        """Add or update a layer. With no `code` it is a preview, which no panel offers as input."""
        rgb = view.is_colour(image) if view else image.ndim > 2 and image.shape[-1] in (3, 4)
        rgb = settings.pop("rgb", rgb)
        image = view.shaped(image) if view else image
        multiscale = isinstance(image, Levels)
        placement = view.placement(image.ndim - rgb) if view else {}
        record = dict(PREVIEW) if code is None else {"call": code}
        if is_computed_on_demand(image):
            slice_in_background()
        form = (image.ndim, rgb, multiscale, view and id(view.layer))
        if self._forms.get(key) != form:
            self._remove(key)
        if key not in self.layers:
            fixed = {"rgb": rgb, "multiscale": multiscale, "metadata": {METADATA_KEY: record}}
            self._forms[key] = form
            self.layers[key] = self._add(image, placement | settings | fixed)
            return self.layers[key]
        layer = self.layers[key]
        layer.metadata[METADATA_KEY] = record
        if not np.array_equal(
            moved := placement.get("translate", layer.translate), layer.translate
        ):
            layer.translate = moved
        layer.data = image
        if "contrast_limits" not in settings and isinstance(image, np.ndarray):
            layer.reset_contrast_limits_range()
            layer.reset_contrast_limits()
        return layer

    def _add(self, image: Any, settings: dict[str, Any]) -> Image:
        slider_range = settings.pop("contrast_limits_range", None)
        visible = settings.pop("visible", True)
        # The menus act on the selection, so it must not pass to what is unseen or soon gone.
        is_result = visible and settings["metadata"][METADATA_KEY] != PREVIEW
        with nullcontext() if is_result else workarounds.keeping_selection(self._viewer):
            # In 3-D, napari fails to add a flat colour image that is hidden.
            at_first = visible or self._viewer.dims.ndisplay == 3
            layer = self._viewer.add_image(image, visible=at_first, **settings)
        if at_first != visible:
            layer.visible = visible
        if layer.rgb and layer.dtype != np.uint8:
            workarounds.scale_thumbnail(layer)
        if slider_range:
            layer.contrast_limits_range = slider_range
        return layer

    def join_composite(self, key: str, source: Image) -> None:
        """If the source is a channel of a composite, hide it and let this layer take its place."""
        # napari leaves the lowest channel opaque, and adds the others to it.
        upward = dropwhile(lambda each: each is not source, self._viewer.layers)
        above = [each for each in upward if isinstance(each, Image)]
        if any(each.visible and each.blending == "additive" for each in above):
            self.layers[key].blending, source.visible = "additive", False

    def remove(self) -> None:
        """Take the layers out of the viewer."""
        for key in list(self.layers):
            self._remove(key)

    def _remove(self, key: str) -> None:
        layer = self.layers.pop(key, None)
        if layer is not None and layer in self._viewer.layers:
            self._viewer.layers.remove(layer)
