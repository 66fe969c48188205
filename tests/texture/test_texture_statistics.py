import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import napari_priors as npr
from napari_priors.texture.analysis import Analysis
from napari_priors.texture.lbfgs import descend
from napari_priors.texture.table import GROUPS, statistics_table

REFERENCE = runpy.run_path(str(Path(__file__).with_name("make_reference.py")))
IMAGE = REFERENCE["reference_image"]()


def test_agrees_with_plenoptic():
    ours, theirs = npr.texture_statistics(IMAGE), json.loads(REFERENCE["PATH"].read_text())
    assert set(ours) == set(theirs)
    for name, values in theirs.items():
        expected = np.array(values, float)
        error = np.nansum((ours[name].ravel() - expected) ** 2)
        assert error < 1e-8 * np.nansum(expected**2), name


def test_there_are_710_statistics():
    # The mean, minimum and maximum are not made from moments.
    assert statistics_table(1, 4).is_free.sum() + 3 == 710


@pytest.mark.parametrize("group", GROUPS)
def test_gradient_matches_finite_differences(group):
    rng = np.random.default_rng(0)
    image = np.stack([IMAGE[:45, :38], IMAGE[2:47, 1:39] ** 2]) + rng.normal(0, 0.1, (2, 45, 38))
    analysis = Analysis(image.shape, 2)
    table = analysis.table
    weights = np.zeros(table.is_free.size)
    weights[table.groups[group]] = rng.normal(size=table.groups[group].shape)
    gradient = analysis.pull_back(table.pull_back(analysis.moments(image), 1e-5, weights))
    step = rng.normal(0, 2e-4, image.shape) + 2e-4 * gradient / gradient.std()
    after, before = (table.statistics(analysis.moments(image + s), 1e-5) for s in (step, -step))
    assert np.vdot(gradient, step) == pytest.approx(weights @ (after - before) / 2, rel=0.01)


def test_units_and_shifts():
    plain = npr.texture_statistics(IMAGE)
    moved = npr.texture_statistics(np.roll(IMAGE, (16, 48), (0, 1)) * 1e-3 + 1e6)
    powers = {"highpass_variance": 2, "lowpass_spread": 1, "magnitude_spread": 1}
    for name in set(plain) - {"pixels"}:
        np.testing.assert_allclose(moved[name] * 1e3 ** powers.get(name, 0), plain[name], atol=1e-3)
    assert moved["pixels"][0] == pytest.approx(1e6 + 1e-3 * IMAGE.mean(), abs=1e-7)


def test_stacks_and_channels_come_first():
    stack = np.random.default_rng(0).random((2, 60, 57, 3))
    groups, alone = npr.texture_statistics(stack), npr.texture_statistics(stack[1, ..., 2])
    assert groups["cross_channel"].shape[:2] == (2, 3)
    for name in alone:
        np.testing.assert_allclose(groups[name][1, 2], alone[name], atol=1e-4)


def test_missing_and_hot_pixels_are_left_out():
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(256, 256)), 1)
    damaged = noise.copy()
    damaged[:100, :150], damaged[200, 200] = np.nan, 1e6
    plain, found = npr.texture_statistics(noise), npr.texture_statistics(damaged)
    np.testing.assert_allclose(found["pixels"][1:4], plain["pixels"][1:4], rtol=0.05, atol=0.03)
    np.testing.assert_allclose(found["magnitude_spread"][:2], plain["magnitude_spread"][:2], 0.1)


@pytest.mark.parametrize("image", [np.ones((40, 40)), np.indices((64, 64))[0] % 2, np.ones((1, 1))])
def test_empty_bands_give_no_nan(image):
    assert all(np.isfinite(group).all() for group in npr.texture_statistics(image).values())


def test_descent_solves_an_ill_conditioned_quadratic():
    scales = np.geomspace(1, 1e3, 50, dtype=np.float32)
    descent = descend(lambda x: (float(scales @ x**2) / 2, scales * x), np.ones(50, "f4"), 10)
    values = [value for _, (_, value) in zip(range(200), descent, strict=False)]
    assert values == sorted(values, reverse=True)
    assert values[-1] < 1e-8 * values[0]
