import numpy as np
import pytest

import napari_priors as npr

CLEAN = npr.sample_image("weave")[:160, :160].astype(np.float32)
FRAMES = CLEAN + np.random.default_rng(0).normal(0, 40, (4, *CLEAN.shape)).astype(np.float32)


@pytest.mark.parametrize(
    "data",
    [
        {"images": CLEAN},
        {"images": [FRAMES[0], FRAMES[1]], "targets": [CLEAN * 7 + 100] * 2},
        {"images": FRAMES[:3], "repeat_axis": 0},
    ],
    ids=["clean", "pairs", "repeats"],
)
def test_training_helps_on_an_unseen_exposure(data):
    model = npr.train_denoiser(**data, sigma=40, n_iter=25, rng=0)
    before, after = (
        np.mean((npr.denoise(FRAMES[3], method=method, sigma=40) - CLEAN) ** 2)
        for method in ("trained", model)
    )
    assert model.training.error_after < model.training.error_before
    assert after < 0.98 * before


def test_a_harmful_run_returns_the_model_it_started_from():
    ramp = np.tile(np.arange(160.0), (160, 1))
    noisy = ramp + FRAMES[0] - CLEAN
    targets = np.vstack([noisy[:128], ramp[128:]])  # what is trained on says to keep the noise
    model = npr.train_denoiser(noisy, targets=targets, sigma=40, n_iter=10, rng=0)
    assert model.training.error_after == model.training.error_before
    np.testing.assert_array_equal(model.filters, npr.load_model("trained").filters)


def test_stop_keeps_the_result_and_a_saved_model_continues(tmp_path):
    previews = []
    monitor = npr.Monitor(lambda done: monitor.stop(), previews.append, preview_interval=0)
    first = npr.train_denoiser(CLEAN, minutes=60, rng=0, monitor=monitor)
    assert first.training.iterations == 1 and previews[-1].shape == (2, 2)
    npr.save_model(first, tmp_path / "mine.prior")
    second = npr.train_denoiser(CLEAN, start=tmp_path / "mine.prior", n_iter=1, rng=1)
    assert second.training.error_before == first.training.error_after


def test_the_same_seed_gives_the_same_model():
    first, second = (npr.train_denoiser(CLEAN, n_iter=2, rng=5) for _ in range(2))
    assert first == second


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"images": FRAMES, "targets": CLEAN}, "targets must match"),
        ({"images": [CLEAN], "targets": [CLEAN, CLEAN]}, "targets must match"),
        ({"images": CLEAN[:20]}, "at least 32 pixels"),
        ({"images": FRAMES[:1], "repeat_axis": 0}, "at least two frames"),
        ({"images": FRAMES[[0, 0]], "repeat_axis": 0}, "repeats differ"),
        ({"images": CLEAN, "minutes": 0}, "minutes must be"),
    ],
)
def test_unusable_data_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        npr.train_denoiser(**arguments)
