"""The job runner and npr.submit in a real viewer, with functions that the tests control."""

import gc
import threading
import time
import weakref
from concurrent.futures import CancelledError

import dask.array as da
import numpy as np
import pytest
from napari.settings import get_settings

import napari_priors as npr
from napari_priors.ui.calls import Call
from napari_priors.ui.choosers import ImageInput, ModelChoice
from napari_priors.ui.fields import Number
from napari_priors.ui.panel import Panel
from napari_priors.ui.plot import Plot
from napari_priors.ui.progress import JobBar

IMAGE = np.random.default_rng(0).random((20, 30))


def endless(image, monitor):
    while not monitor.stopping:
        monitor.report(0.01, lambda: image / 2)
        time.sleep(0.005)
    return image / 4


def shaken(image, amount=None, rng=None):
    return image + np.random.default_rng(rng).normal(0, amount or 1, image.shape)


class Example(Panel):
    can_stop = True
    function = staticmethod(endless)

    def build(self):
        self.image = ImageInput(self.viewer, self.form)
        self.model = self.form.add("Model", ModelChoice(["zebra"]), "A model.")
        self.amount = self.expert.add("Amount", Number(), "How much.")

    def make_call(self):
        amount = {"amount": self.amount.value} if self.function is shaken else {}
        return Call(self.function, self.image.view(), **amount)


@pytest.fixture
def panel(viewer):
    viewer.add_image(IMAGE, name="it's <b>\n")
    panel = Example(viewer)
    viewer.window.add_dock_widget(panel)
    return panel


@pytest.fixture
def previewing(panel, viewer, qtbot):
    panel.run_button.click()
    qtbot.waitUntil(lambda: len(viewer.layers) == 2)
    np.testing.assert_array_equal(viewer.layers[1].data, IMAGE / 2)
    return panel


def test_the_live_layer_becomes_the_result(previewing, viewer, wait):
    live = viewer.layers[1]
    previewing.job_bar.stop_button.click()
    wait()
    assert list(viewer.layers)[1:] == [live]
    np.testing.assert_array_equal(live.data, IMAGE / 4)
    assert previewing.image.layer.value is viewer.layers[0]


@pytest.mark.parametrize(
    "end",
    [
        lambda panel: panel.job_bar.cancel_button.click(),
        lambda panel: panel.viewer.layers.pop(0),
        lambda panel: panel.viewer.layers.pop(1),
        lambda panel: panel.viewer.window.remove_dock_widget(panel),
    ],
    ids=["cancel", "input deleted", "live layer deleted", "dock closed"],
)
def test_an_ended_job_leaves_nothing(previewing, viewer, wait, end):
    future = previewing.job.future
    end(previewing)
    wait()
    assert future.cancelled()
    assert not [layer for layer in viewer.layers if layer.metadata]
    assert (previewing.job, previewing.error.value) == (None, "")


def test_an_error_is_a_sentence_and_the_panel_goes_on(panel, viewer, wait):
    panel.function = shaken
    for text, sentence in [("1,5", "Amount must be a number"), ("-1", "scale < 0"), ("2", "")]:
        panel.amount.setText(text)
        panel.run()
        wait()
        assert panel.error.value[: len(sentence) or None] == sentence
    assert len(viewer.layers) == 2


def test_the_copied_call_makes_the_result_again(panel, viewer, wait, qapp):
    panel.function = shaken
    panel.run()
    wait()
    panel.copy_button.click()
    code = viewer.layers[1].metadata["napari_priors"]["call"]
    assert qapp.clipboard().text().endswith(code)
    again = eval(code, {"viewer": viewer, "shaken": shaken})
    np.testing.assert_array_equal(again, viewer.layers[1].data)


def test_a_call_names_the_model_as_it_was_used(panel):
    zebra, labyrinth = npr.load_model("zebra"), npr.load_model("labyrinth")
    npr.model_store["mine"] = zebra
    panel.model.value = zebra
    code = Call("load_model", panel.model.value).code
    npr.model_store["mine"] = labyrinth
    assert panel.model.value is labyrinth
    assert eval(code, {"npr": npr}) is zebra
    assert npr.model_store.add("mine", zebra) == "mine 2"


def test_a_destroyed_choice_stops_listening_to_the_store(viewer, qtbot):
    destroyed, alive = ModelChoice(), ModelChoice()
    with qtbot.waitSignal(destroyed.destroyed):
        destroyed.deleteLater()
    npr.model_store["mine"] = npr.load_model("zebra")
    assert alive.currentText() == "mine"


def test_more_jobs_than_cores_run_at_once_and_result_does_not_deadlock(viewer, wait):
    layer = viewer.add_image(IMAGE)
    together = threading.Barrier(5, timeout=60)

    def meet(image):
        together.wait()
        return image + 1

    futures = [npr.submit(meet, layer) for _ in range(5)]
    assert all(np.array_equal(future.result(60), IMAGE + 1) for future in futures)
    wait()
    assert len(viewer.layers) == 6


def test_a_console_job_is_cancelled_from_the_status_bar(viewer, wait, qtbot):
    future = npr.submit(endless, viewer.add_image(IMAGE))
    status_bar = viewer.window._qt_window.statusBar()
    qtbot.waitUntil(lambda: status_bar.findChild(JobBar) is not None)
    status_bar.findChild(JobBar).cancel_button.click()
    wait()
    with pytest.raises(CancelledError):
        future.result()
    assert len(viewer.layers) == 1


def test_a_finished_job_keeps_no_data_alive(panel, viewer, wait, qtbot):
    panel.function = shaken
    panel.run()
    job = weakref.ref(panel.job)
    wait()
    qtbot.waitUntil(lambda: gc.collect() >= 0 and job() is None)


def test_a_lazy_result_is_computed_off_the_window_thread_and_cached(viewer, wait, qtbot):
    computed = []

    def slowly(block, block_id=None):
        computed.append((block_id[0], threading.current_thread() is threading.main_thread()))
        time.sleep(0.05)
        return block + 1

    stack = da.from_array(np.zeros((6, 20, 30)), chunks=(1, -1, -1))
    layer = viewer.add_image(stack, contrast_limits=(0, 1))
    npr.submit(lambda image: image.map_blocks(slowly, meta=image._meta, dtype=float), layer)
    wait()
    result = viewer.layers[1]
    for step in (4, 5, 4, 5):
        viewer.dims.set_current_step(0, step)
        qtbot.waitUntil(lambda: result.loaded)
    assert get_settings().experimental.async_
    assert [entry for entry in computed if entry[0] >= 4] == [(4, False), (5, False)]
    assert len({plane for plane, _ in computed}) <= 3


def test_a_plot_exports_its_numbers_and_no_formula(viewer, tmp_path):
    plot = Plot(viewer)
    plot.set_axes("x", "y", log_y=True)
    plot.line("=1+1", [1, 2], [10, 100])
    viewer.theme = "light"
    assert plot.widget.backgroundBrush().color().lightness() > 200
    plot.export_csv(tmp_path / "a.csv")
    plot.export_image(tmp_path / "a.png")
    lines = (tmp_path / "a.csv").read_text("utf-8-sig").splitlines()
    assert lines == ["'=1+1: x,'=1+1: y", "1.0,10.0", "2.0,100.0"]
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_a_shown_viewer_survives_live_layers_coming_and_going(panel, viewer, wait, qtbot):
    viewer.show()
    for _ in range(3):
        panel.run()
        qtbot.waitUntil(lambda: len(viewer.layers) == 2, timeout=60_000)
        viewer.add_image(IMAGE)
        qtbot.wait(100)
        viewer.layers.pop()
        panel.job.cancel()
        wait()
        qtbot.wait(100)
    assert viewer.screenshot(flash=False)[..., :3].any()
