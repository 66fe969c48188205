"""A noise model's variance against brightness, and its spectrum."""

from typing import Any

import numpy as np
from qtpy.QtWidgets import QTabWidget

from ...plot import COLOURS, Plot


class NoisePlots(QTabWidget):
    """Two tabs, with a colour for each channel."""

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self.variance = Plot(viewer, "brightness", "variance", height=150)
        self.spectrum = Plot(viewer, "cycles per pixel", "relative power", height=150)
        self.variance.legend_below()
        self.addTab(self.variance, "Noise by brightness")
        self.addTab(self.spectrum, "Noise spectrum")
        self.setMaximumHeight(300)

    def draw(self, model: Any, value_range: tuple[float, float]) -> None:
        self.variance.clear()
        self.spectrum.clear()
        parts, lines = model.components[: len(COLOURS)], model.describe().splitlines()
        for index, part in enumerate(parts):
            name = lines[index].partition(":")[0] + ", " if len(parts) > 1 else ""
            look: dict[str, Any] = {"colour": index, "legend": len(parts) == 1}
            low, high = value_range if part.curve is None else part.curve[0, [0, -1]]
            brightness = np.linspace(low, high, 64)
            self.variance.line(f"{name}model", brightness, part.variance(brightness), **look)
            if part.curve is not None:
                self.variance.line(f"{name}measured", *part.curve, style="points", **look)
            for way, power, style in (
                ("across", part.spectrum[0], "solid"),
                ("down", part.spectrum[:, 0], "dashed"),
            ):
                frequency = np.linspace(0, 0.5, len(power))
                self.spectrum.line(name + way, frequency, power, style=style, **look)
        self.variance.start_at_zero()
        self.spectrum.start_at_zero()
