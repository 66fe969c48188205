import numpy as np
import pytest

import napari_priors as npr
from napari_priors.linear.steerable import SteerablePyramid

SHAPES = [(64, 64), (45, 70), (17, 31), (3, 500), (1, 1)]


def noise(shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("n_orientations", [1, 2, 3, 8])
@pytest.mark.parametrize("shape", SHAPES)
def test_tight_frame_with_exact_adjoint(shape, n_orientations, is_complex):
    plan = SteerablePyramid(shape, 3, n_orientations, is_complex=is_complex, dtype=np.float64)
    image = noise(shape)
    bands = plan.analyse(image)
    assert sum(np.sum(np.abs(b) ** 2) for b in bands.values()) == pytest.approx(np.sum(image**2))
    np.testing.assert_allclose(plan.adjoint(bands), image, atol=1e-12)

    others = {
        key: noise(b.shape, 1) + (1j * noise(b.shape, 2) if np.iscomplexobj(b) else 0)
        for key, b in bands.items()
    }
    forward = sum(np.vdot(others[key], bands[key]).real for key in bands)
    assert np.vdot(plan.adjoint(others), image) == pytest.approx(forward)


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("n_orientations", [2, 3, 4, 5])
def test_agrees_with_pyrtools(n_orientations, is_complex):
    pyrtools = pytest.importorskip("pyrtools")
    image = noise((64, 96))
    ours = npr.steerable_pyramid(
        image, n_scales=3, n_orientations=n_orientations, is_complex=is_complex
    )
    theirs = pyrtools.pyramids.SteerablePyramidFreq(
        image, 3, n_orientations - 1, is_complex=is_complex
    ).pyr_coeffs
    for key, band in ours.items():
        # pyrtools is not a tight frame: its bands grow by 2 at each scale.
        gain = (image.size / band.size) ** 0.5 * (2**0.5 if np.iscomplexobj(band) else 1)
        expected = theirs[f"residual_{key}" if isinstance(key, str) else key]
        assert np.linalg.norm(band * gain - expected) < 1e-3 * np.linalg.norm(expected)


def test_orientation_zero_responds_to_vertical_edges():
    stripes = np.tile(np.sin(np.arange(64) * np.pi / 2), (64, 1))
    pyramid = npr.steerable_pyramid(stripes)
    assert max(pyramid, key=lambda key: np.sum(pyramid[key] ** 2)) == (0, 0)


def test_steering_gives_the_derivative_in_any_direction():
    y, x = np.mgrid[:64, :64]
    pyramid = npr.steerable_pyramid(np.sin(2 * np.pi * (12 * x + 9 * y) / 64))
    along = np.degrees(np.arctan2(9, 12))
    strongest = pyramid.steer(0, along)
    np.testing.assert_allclose(pyramid.steer(0, along + 60), strongest / 8, atol=1e-12)
    np.testing.assert_allclose(pyramid.steer(0, 45), pyramid[0, 1], atol=1e-12)


def test_bands_are_laid_out_as_the_image():
    image = noise((2, 40, 33, 3)).astype(np.float32)
    pyramid = npr.steerable_pyramid(image)
    assert pyramid[1, 2].shape == (2, 20, 17, 3)
    assert pyramid[1, 2].dtype == np.float32
    alone = npr.steerable_pyramid(image[1, ..., 2])
    np.testing.assert_allclose(pyramid[1, 2][1, ..., 2], alone[1, 2], atol=1e-6)
    np.testing.assert_allclose(pyramid.reconstruct(), image, atol=1e-5)


def test_edited_and_chosen_bands_add_up():
    image = noise((32, 32)) + 1e6
    pyramid = npr.steerable_pyramid(image)
    detail = pyramid.reconstruct(["highpass"])
    pyramid["highpass"] = 0
    assert detail.std() > 0.5
    np.testing.assert_allclose(pyramid.reconstruct() + detail, image, rtol=0, atol=1e-7)


def test_missing_pixels_stay_and_spoil_nothing():
    image = noise((32, 32))
    image[3, 4], image[9, 9] = np.nan, np.inf
    pyramid = npr.steerable_pyramid(image)
    assert all(np.isfinite(band).all() for band in pyramid.values())
    np.testing.assert_allclose(pyramid.reconstruct(), image, atol=1e-10)


@pytest.mark.parametrize("argument", [{"n_scales": 9}, {"n_orientations": 0}])
def test_bad_arguments_are_named(argument):
    with pytest.raises(ValueError, match=next(iter(argument))):
        npr.steerable_pyramid(noise((32, 32)), **argument)
