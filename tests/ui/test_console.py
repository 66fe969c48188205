"""What npr.submit takes, and the Python that it records."""

import numpy as np

import napari_priors as npr
from napari_priors.ui.calls import Call

IMAGE = npr.sample_image("noisy-camera")[100:164, 200:272]
AWKWARD = "a'\"]\n); raise SystemExit  # <b>\\"


def test_the_recorded_call_runs_again_whatever_things_are_called(viewer, wait):
    layer = viewer.add_image(IMAGE, name=AWKWARD)
    future = npr.submit(npr.filter_response, layer, npr.Filter(AWKWARD, [[1, -2, 1]]))
    wait()
    code = viewer.layers[-1].metadata["napari_priors"]["call"]
    np.testing.assert_array_equal(eval(code, {"npr": npr, "viewer": viewer}), future.result())


def test_layers_may_come_in_any_collection(viewer, wait):
    layers = viewer.add_image(IMAGE), viewer.add_image(IMAGE[::-1])
    viewer.layers.select_all()
    for each in (layers, viewer.layers, viewer.layers.selection):
        assert len(npr.submit(npr.response_histograms, each, "dx").result()["dx"].per_image) == 2
    wait()


def test_a_users_function_does_not_pass_for_ours():
    def denoise(filters): ...

    assert Call(denoise, {"mine": [[1, -1]]}).code == "denoise({'mine': [[1, -1]]})"
    assert Call(lambda: None).code == "function()"
