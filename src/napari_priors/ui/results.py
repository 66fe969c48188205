"""The layers that one job shows: added at the first preview, updated until its end."""

from typing import Any

import numpy as np
from napari.layers import Image

from .lazy import Levels, is_computed_on_demand, slice_in_background
from .views import METADATA_KEY, View


class ResultLayers:
    """Image layers by key, each lined up with its source and carrying the call that made it."""

    def __init__(self, viewer: Any) -> None:
        self._viewer = viewer
        self.layers: dict[str, Image] = {}

    def show(
        self, key: str, image: Any, view: View | None, code: str, settings: dict[str, Any]
    ) -> Image:
        rgb = view.is_colour(image) if view else image.ndim > 2 and image.shape[-1] in (3, 4)
        rgb = settings.pop("rgb", rgb)
        image = view.shaped(image) if view else image
        form = (image.ndim - rgb, rgb, isinstance(image, Levels))
        layer = self.layers.pop(key, None)
        if layer is not None and (layer.ndim, layer.rgb, layer.multiscale) != form:
            self._viewer.layers.remove(layer)
            layer = None
        if is_computed_on_demand(image):
            slice_in_background()
        if layer is None:
            placement = view.placement(image.ndim - rgb) if view else {}
            settings = placement | settings | {"metadata": {METADATA_KEY: {}}}
            layer = self._viewer.add_image(image, rgb=rgb, multiscale=form[2], **settings)
        else:
            layer.data = image
            if "contrast_limits" not in settings and isinstance(image, np.ndarray):
                layer.reset_contrast_limits_range()
                layer.reset_contrast_limits()
        layer.metadata[METADATA_KEY] = {"call": code}
        self.layers[key] = layer
        return layer

    def remove(self) -> None:
        """Take the layers out of the viewer."""
        while self.layers:
            layer = self.layers.popitem()[1]
            if layer in self._viewer.layers:
                self._viewer.layers.remove(layer)
