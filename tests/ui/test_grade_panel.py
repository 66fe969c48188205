import dask.array as da
import numpy as np

import napari_priors as npr


def test_a_pattern_grows_from_nothing_and_its_call_repeats_it(viewer, open_panel, wait):
    panel = open_panel("Grade")
    panel.rows.value, panel.columns.value, panel.n_frames.value = 32, 48, 4
    panel.reaction.value = 1.5
    panel.run()
    wait()
    layer = viewer.layers["zebra"]
    assert layer.data.shape == (4, 32, 48)
    again = eval(layer.metadata["napari_priors"]["call"], {"npr": npr})
    np.testing.assert_array_equal(again, layer.data)


def test_a_slider_steers_the_running_job(viewer, open_panel, wait, qtbot):
    panel = open_panel("Grade")
    panel.model.value, panel.endless.value = "labyrinth", True
    panel.rows.value = panel.columns.value = 48
    panel.run()
    qtbot.waitUntil(lambda: len(viewer.layers) == 1, timeout=120_000)
    panel.balance.value = 7
    qtbot.waitUntil(lambda: bool((viewer.layers[0].data < 15.5).mean() > 0.7), timeout=60_000)
    panel.job.stop()
    wait()
    assert "steered by hand" in viewer.layers[0].metadata["napari_priors"]["call"]


def test_a_run_without_end_takes_one_slice_of_a_lazy_stack(viewer, open_panel, wait, qtbot):
    layer = viewer.add_image(da.random.default_rng(0).random((3, 32, 32)))
    panel = open_panel("Grade")
    panel.image.layer.value = layer
    panel.image.whole.value = panel.endless.value = True
    panel.run()
    qtbot.waitUntil(lambda: len(viewer.layers) == 2, timeout=120_000)
    panel.job.stop()
    wait()
    result = viewer.layers[1]
    again = eval(result.metadata["napari_priors"]["call"], {"npr": npr, "viewer": viewer})
    np.testing.assert_array_equal(again, result.data[0])
