"""A model's potentials, and its observed histograms beside the synthesized ones."""

from typing import Any

import numpy as np
from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import QVBoxLayout, QWidget

from ....core.types import Array
from ....gibbs.learning.family import fit_family
from ...fields import Choice, Form
from ...panel import Panel
from ...plot import Plot

_RAREST_SHOWN = 1e-5


class LearningPlots(QWidget):
    """All terms at once, or one with the paper's curve fitted to it."""

    def __init__(self, panel: Panel) -> None:
        super().__init__()
        form = Form()
        self.term = form.add(
            "Show",
            Choice({"all filters": None}),
            "One filter also shows the paper's curve, fitted.",
        )
        self.potentials = Plot(panel.viewer, "response", "potential", height=140)
        self.histograms = Plot(panel.viewer, height=140)
        self.histograms.set_axes("response", "frequency", log_y=True)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(form)
        layout.addWidget(self.potentials, 1)
        layout.addWidget(self.histograms, 1)
        self.model: Any = None
        self.synthesized: list[Array] = []
        self.term.changed.connect(panel.guarded(self._draw, asked=False))

    def show_model(self, model: Any, synthesized: list[Array]) -> None:
        """Draw a model, or with None nothing. `synthesized` has a histogram a term, or none."""
        self.model, self.synthesized = model, synthesized
        labels = {term.label: i for i, term in enumerate(model.terms if model else ())}
        if list(labels) != [self.term.itemText(i) for i in range(1, self.term.count())]:
            with QSignalBlocker(self.term):
                self.term.set_options({"all filters": None} | labels)
        self._draw()

    def _draw(self) -> None:
        only, count = self.term.value, len(self.model.terms) if self.model else 0
        with self.potentials.redrawn(), self.histograms.redrawn():
            for index in range(count) if only is None else [only]:
                self._draw_potential(index)
                self._draw_histograms(index)

    def _draw_potential(self, index: int) -> None:
        term, target = self.model.terms[index], self.model.learning.targets[index]
        first, last = np.flatnonzero(target.frequencies >= _RAREST_SHOWN)[[0, -1]]
        responses = np.linspace(target.centres[first], target.centres[last], 4 * (last - first) + 1)
        self.potentials.line(term.label, responses, term.potential.energy(responses), colour=index)
        if self.term.value is None or self.model.learning.fresh_error is None:
            return
        fit = fit_family(term.potential, target.centres, target.frequencies)
        gaps = term.potential.energy(target.centres) - fit.energy(target.centres)
        energies = fit.energy(responses) + target.frequencies @ gaps
        name = f"a {fit.a:.2g}, b {fit.b:.2g}, gamma {fit.gamma:.2g}"
        self.potentials.line(name, responses, energies, style="dashed", colour=6)

    def _draw_histograms(self, index: int) -> None:
        label, target = self.model.terms[index].label, self.model.learning.targets[index]
        curves = [("observed", target.frequencies, "dashed")]
        curves += [("synthesized", found, "solid") for found in self.synthesized[index : index + 1]]
        in_legend = index == (self.term.value or 0)
        for name, frequencies, style in curves:
            self.histograms.line(
                name if in_legend else f"{name} {label}",
                target.centres,
                np.where(frequencies >= _RAREST_SHOWN, frequencies, np.nan),
                style=style,
                colour=index,
                legend=in_legend,
            )
