"""The Learn panel: minimax entropy learning, watched as it converges."""

from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, SpinBox

from ..calls import Call
from ..fields import Choice, Number, row
from ..jobs import Job
from ..panel import Panel
from ..plot import Plot
from ..results import ResultLayers
from ..store import model_store
from .examples import FILTERS_TIP, LEVELS_TIP, WHOLE_BANK, ExamplesInput, FilterField, LevelsField

# Filters, levels, and how many of the filters to choose.
_RECIPES: dict[str, tuple[str, tuple[int, ...], int | None]] = {
    "a prior on one scale (p3)": ("laplacian, dx, dy", (0,), None),
    "a prior on four scales (p_s)": ("dx, dy", (0, 1, 2, 3), None),
    "a texture": (WHOLE_BANK, (0, 1), 10),
    "a scene of straight edges": ("dx, dy, dxy", (0,), None),
    "clutter on a plain ground": ("delta, dx, dy", (0,), None),
}
_MOST_IN_LEGEND = 4
_RAREST_SHOWN = 1e-5


class LearnPanel(Panel):
    run_label, suffix, can_stop = "Learn", "prior", True

    def build(self) -> None:
        self.examples = ExamplesInput(self.viewer, self.form, self.expert, whole=True)
        self.recipe = self.form.add(
            "Learn", Choice(list(_RECIPES)), "What the examples show. It sets the expert settings."
        )
        self.term = self.form.add(
            "Show",
            Choice({"all filters": None}),
            "One filter also shows the paper's curve, fitted.",
        )
        suggestions = [filters for filters, _, _ in _RECIPES.values()]
        self.filters = self.expert.add("Filters", FilterField(suggestions), FILTERS_TIP)
        self.levels = self.expert.add("Levels", LevelsField("0"), LEVELS_TIP)
        self.n_filters = self.expert.add(
            "Choose",
            Number("use them all", int, 1),
            "Pick at most this many of the filters, one by one, by the information criterion.",
        )
        self.n_sweeps = self.expert.add(
            "Sweeps", Number(kind=int, low=1), "How long to learn, once the filters are chosen."
        )
        self.pooled = self.expert.add(
            "",
            CheckBox(text="Impose scale invariance"),
            "Give a filter one target on all levels and in both directions, as the paper does.",
        )
        self.parametric = self.expert.add(
            "",
            CheckBox(text="Fit the paper's curves"),
            "Replace each learned table by the closest smooth curve of the paper's family.",
        )
        self.sample_side = self.expert.add(
            "Sample size",
            SpinBox(value=192, min=16, max=2048, step=64),
            "The side, in pixels, of the sample that is drawn after learning.",
        )
        self.seed = self.expert.add(
            "Seed", Number("random", int, 0), "The same seed, the same model."
        )
        self.potentials = self.add(Plot(self.viewer, "response", "potential", height=140), 1)
        self.histograms = self.add(Plot(self.viewer, height=140), 1)
        self.histograms.set_axes("response", "frequency", log_y=True)
        self.continue_button = self.button("Continue", self.resume, "Go on learning this model.")
        self.save_button = self.button("Save…", self.save, "Save the model as a .prior file.")
        self.actions_row = self.add(row(self.continue_button, self.save_button))
        self.actions_row.setEnabled(False)

        self.model: Any = None
        self.model_name = ""
        self._shown: tuple[Any, list[Any]] | None = None
        self._chains = ResultLayers(self.viewer)
        self.recipe.changed.connect(self._apply_recipe)
        self.term.changed.connect(self.guarded(self._redraw, asked=False))
        self._apply_recipe()

    def _apply_recipe(self) -> None:
        self.filters.value, self.levels.value, self.n_filters.value = _RECIPES[self.recipe.value]

    def _call(self, **keywords: Any) -> Call:
        images, mask = self.examples.arguments()
        switches = {name: True for name in ("pooled", "parametric") if getattr(self, name).value}
        shared = {"n_sweeps": self.n_sweeps.value, "mask": mask, "rng": self.seed.value}
        return Call(
            "learn_prior",
            images,
            **keywords,
            **switches,
            **shared,
            value_range=self.examples.value_range,
        )

    def make_call(self) -> Call:
        if self.filters.value is None and self.n_filters.value is None:
            raise ValueError("Under Choose, say how many filters to pick from the whole bank.")
        return self._call(
            filters=self.filters.value, levels=self.levels.value, n_filters=self.n_filters.value
        )

    def resume(self) -> None:
        """Press Continue."""
        self.start(self._call(start=self.model))

    def save(self) -> None:
        self.save_model(self.model, self.model_name)

    def start(self, call: Call, suffix: str | None = None, on_result: Any = None) -> Job:
        job = super().start(call, suffix, on_result)
        job.ended.connect(self._tidy)
        return job

    def _tidy(self) -> None:
        """Take away what showed the work in progress."""
        self._chains.remove()
        if self._shown and self._shown[0] is not self.model:
            self.status.value = ""

    def show_preview(self, job: Job, preview: Any) -> None:
        if job.call.name == "sample_prior":
            self._show_sample(job, preview)
            return
        self._chains.show("chains", preview.image, None, None, {"name": "learning"})
        self._draw(preview.model, preview.histograms)
        self.status.value = f"{preview.stage}: sweep {preview.model.learning.n_sweeps}."

    def _show_sample(self, job: Job, image: Any) -> None:
        job.steered = job.monitor.stopping
        job.show(image, contrast_limits=(0, 31))

    def show_result(self, job: Job, model: Any) -> None:
        start, record = job.call.keywords.get("start"), model.learning
        if job.monitor.stopping and job.call.keywords.get("n_filters"):
            job.steered = True
        elif job.monitor.stopping:
            job.call.update(n_sweeps=record.n_sweeps - (start.learning.n_sweeps if start else 0))
        self.model = model
        # Continuing improves the model in place, unless it was edited meanwhile.
        if start and model_store.get(self.model_name) is start:
            model_store[self.model_name] = model
        else:
            self.model_name = model_store.add(job.name, model)
        self.actions_row.setEnabled(True)
        same = self._shown and len(self._shown[1]) == len(model.terms)
        self._draw(model, self._shown[1] if self._shown and same else [])
        self.status.value = (
            f"A fresh chain on the frozen model is within {record.fresh_error:.3f} of the target "
            f"histograms (0 is equal, 1 is disjoint)."
        ) + " So samples keep adjusting the potentials to match them." * record.adjusts
        code = job.code
        job.ended.connect(self.guarded(lambda: self._sample(code)))

    def _sample(self, learning_code: str) -> None:
        call = Call("sample_prior", self.model, (self.sample_side.value,) * 2, rng=self.seed.value)
        job = self.start(call, f"{self.model_name} sample", self._show_sample)
        job.ended.connect(lambda: self.offer_code(learning_code))

    def _draw(self, model: Any, histograms: list[Any]) -> None:
        before, self._shown = self._shown, None
        labels = [term.label for term in model.terms]
        self.term.set_options({"all filters": None} | {label: i for i, label in enumerate(labels)})
        self._shown = model, histograms
        last = before[0] if before else self.model
        self._redraw(clear=last is self.model or labels != [term.label for term in last.terms])

    def _redraw(self, clear: bool = True) -> None:
        if self._shown is None:
            return
        (model, histograms), only = self._shown, self.term.value
        if clear:
            self.potentials.clear()
            self.histograms.clear()
        for index in range(len(model.terms)) if only is None else [only]:
            term, target = model.terms[index], model.learning.targets[index]
            seen = target.frequencies >= _RAREST_SHOWN
            first, last = np.flatnonzero(seen)[[0, -1]]
            responses = np.linspace(
                target.centres[first], target.centres[last], 4 * (last - first) + 1
            )
            look = {
                "colour": index,
                "legend": only is not None or len(model.terms) <= _MOST_IN_LEGEND,
            }
            self.potentials.line(term.label, responses, term.potential.energy(responses), **look)
            curves = [("observed", target.frequencies, "dashed")]
            curves += [("synthesized", found, "solid") for found in histograms[index : index + 1]]
            for name, frequencies, style in curves:
                in_legend = only is not None or index == 0
                self.histograms.line(
                    name if in_legend else f"{name} {term.label}",
                    target.centres,
                    np.where(frequencies >= _RAREST_SHOWN, frequencies, np.nan),
                    style=style,
                    colour=index,
                    legend=in_legend,
                )
            if only is not None and model is self.model:
                self._draw_family(term, target, responses)

    def _draw_family(self, term: Any, target: Any, responses: Any) -> None:
        from ...gibbs.learning.family import (
            fit_family,
        )  # SciPy's optimisers load with the first fit

        fit = fit_family(term.potential, target.centres, target.frequencies)
        offset = target.frequencies @ (
            term.potential.energy(target.centres) - fit.energy(target.centres)
        )
        name = f"a {fit.a:.2g}, b {fit.b:.2g}, gamma {fit.gamma:.2g}"
        self.potentials.line(
            name, responses, fit.energy(responses) + offset, style="dashed", colour=6
        )
