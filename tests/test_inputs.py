"""Awkward inputs, given to every public function that takes an image."""

import dataclasses
from collections.abc import Mapping
from functools import cache

import numpy as np
import pytest
from scipy import ndimage

import napari_priors as npr

# Whole numbers from 0 to 255, which every dtype below holds exactly.
IMAGE = npr.sample_image("noisy-camera")[90:154, 190:262].round().clip(0, 255).astype(np.float64)
COLOUR = npr.sample_image("noisy-astronaut")[20:84, 80:152]

DENOISERS = {
    f"denoise {method}": lambda image, method=method, **k: npr.denoise(image, method=method, **k)
    for method in ("trained", "gsm", "marginal", "wiener")
}
# Each pixel of the result stands for that pixel of the input.
FILTERS = DENOISERS | {
    "grade": lambda image, **k: npr.grade("perona-malik", image, n_iter=5, **k),
    "restore": lambda image, **k: npr.restore(image, rng=0, **k),
    "destripe": lambda image, **k: npr.restore(image, clutter="row-stripes", rng=0, **k),
}
TEXTURES = {
    f"texture {method}": lambda image, method=method, **k: npr.synthesize_texture(
        image, method=method, n_iter=3, rng=0, **k
    )
    for method in ("gaussian", "heeger-bergen", "portilla-simoncelli")
}
MEASURES = {
    "estimate_noise": lambda image: npr.estimate_noise(image),
    "train_denoiser": lambda image: npr.train_denoiser(image, n_iter=1, rng=0).training,
    "response_histograms": lambda image: npr.response_histograms(image, ["dx"], value_range=LEVELS),
    "information_criterion": lambda image: npr.information_criterion(
        image, ["dx"], value_range=LEVELS, rng=0
    ),
    "scale_invariance": lambda image: npr.scale_invariance(
        image, levels=(0, 1), value_range=LEVELS
    ),
    "filter_response": lambda image: npr.filter_response(image, "dx"),
    "power_spectrum": lambda image: npr.power_spectrum(image),
    "kurtosis_by_bandwidth": lambda image: npr.kurtosis_by_bandwidth(image),
    "independent_filters": lambda image: npr.independent_filters(image, size=4, n_filters=2, rng=0),
    "steerable_pyramid": lambda image: npr.steerable_pyramid(image),
    "wavelet_bands": lambda image: npr.wavelet_bands(image),
    "band_histograms": lambda image: npr.band_histograms(image),
    "band_dependence": lambda image: npr.band_dependence(image, rng=0),
    "texture_statistics": lambda image: npr.texture_statistics(image),
    "learn_prior": lambda image: (
        npr.learn_prior(image, ["dx"], n_sweeps=10, value_range=LEVELS, rng=0).learning.intensities
    ),
}
LEVELS = (0, 256)
EVERY = FILTERS | TEXTURES | MEASURES


def each_of(functions):
    return pytest.mark.parametrize("name", list(functions))


def numbers(result):
    """Every number in a result of any kind."""
    if dataclasses.is_dataclass(result) or hasattr(result, "model_dump"):
        result = vars(result)
    if isinstance(result, Mapping):
        result = list(result.values())
    if isinstance(result, list | tuple):
        return np.concatenate([[], *map(numbers, result)])
    values = np.ravel(result)
    return values.astype(float) if values.dtype.kind in "biuf" else np.empty(0)


@cache
def usual(name):
    return EVERY[name](IMAGE)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def assert_alike(result, expected, tolerance=2e-3):
    result, expected = numbers(result), numbers(expected)
    assert result.shape == expected.shape != (0,)
    np.testing.assert_array_equal(np.isnan(result), np.isnan(expected))  # such as empty bins
    assert rms(np.nan_to_num(result - expected)) <= tolerance * rms(np.nan_to_num(expected))


@each_of(EVERY)
def test_the_form_of_an_array_does_not_matter(name, tmp_path):
    read_only = IMAGE.copy()
    read_only.flags.writeable = False
    np.save(tmp_path / "a.npy", IMAGE)
    forms = [
        IMAGE.astype(np.float16),
        IMAGE.astype(">f8"),
        IMAGE.astype(">u2"),
        np.asfortranarray(IMAGE),
        IMAGE[::-1, ::-1].copy()[::-1, ::-1],
        read_only,
        np.load(tmp_path / "a.npy", mmap_mode="r+"),
        IMAGE.tolist(),
    ]
    for form in forms:
        plain = np.array(form, np.asarray(form).dtype.newbyteorder("="), order="C")
        # float16 and integers may rightly differ from float64, as in where bins fall.
        expected = usual(name) if plain.dtype == np.float64 else EVERY[name](plain)
        assert_alike(EVERY[name](form), expected)
        np.testing.assert_array_equal(form, IMAGE)


@each_of(FILTERS | TEXTURES)
def test_the_result_is_in_the_units_of_the_input(name):
    cases = [
        (1, -100, np.int32),
        (16, 0, np.uint16),
        (1e-11, 0, "f4"),
        (1e7, 0, "f4"),
        (0.01, 1e6, "f8"),
    ]
    for scale, offset, dtype in cases:
        result = EVERY[name]((scale * IMAGE + offset).astype(dtype))
        assert result.dtype == (np.float32 if dtype in (np.uint16, "f4") else np.float64)
        # Samplers amplify a difference in the last digit into another, equally good, draw.
        sampled = name in (*TEXTURES, "restore", "destripe")
        assert_alike((result - offset) / scale, usual(name), 0.02 if sampled else 2e-3)


@each_of(FILTERS | TEXTURES)
def test_keep_dtype_rounds_and_clips(name):
    harsh = (3 * IMAGE - 200).clip(0, 255).astype(np.uint8)
    kept = EVERY[name](harsh, keep_dtype=True)
    assert kept.dtype == np.uint8
    np.testing.assert_array_equal(kept, EVERY[name](harsh).round().clip(0, 255))
    assert EVERY[name](IMAGE > 100, keep_dtype=True).dtype == bool


@each_of(FILTERS)
def test_any_shape_works_and_borders_do_not_wrap(name):
    for shape in [(17, 31), (225, 225), (3, 500), (1, 1), (1, 1, 64, 64)]:
        ramp = np.linspace(0, 200, shape[-1]) + np.zeros(shape)
        result = FILTERS[name](ramp + np.random.default_rng(0).normal(0, 3, shape))
        assert result.shape == shape
        assert np.abs(result - ramp).max() < 25


@each_of(FILTERS | TEXTURES)
def test_a_constant_image_comes_back(name):
    for value in (0.0, 7.5, -1e6):
        np.testing.assert_allclose(
            EVERY[name](np.full((64, 72), value)), value, atol=0.02, rtol=1e-3
        )


@each_of([*DENOISERS, "restore"])
def test_no_noise_means_no_change(name):
    np.testing.assert_allclose(FILTERS[name](IMAGE, sigma=0), IMAGE, atol=0.05)
    clean = npr.sample_image("camera")[64:256, 128:320]
    assert rms(FILTERS[name](clean) - clean) < 2


@each_of([*DENOISERS, "restore"])
@pytest.mark.parametrize("flat", [0, 400])
def test_padding_or_saturation_does_not_hide_the_noise(name, flat):
    noisy = npr.sample_image("noisy-camera")[:96, :96]
    result = FILTERS[name](np.hstack([noisy, np.full(noisy.shape, flat)]))
    assert np.isfinite(result).all()
    assert rms((result[:, :96] - npr.sample_image("camera")[:96, :96])[:, :80]) < 12.5


@each_of(FILTERS)
def test_missing_and_hot_pixels_spoil_no_neighbour(name):
    places = ([0, 20, 41], [0, 50, 9])
    away = np.ones(IMAGE.shape, bool)
    away[places] = False
    for values in ([np.nan, np.inf, -np.inf], [1e5, 1e5, 1e5]):
        spoiled = IMAGE.copy()
        spoiled[places] = values
        result = FILTERS[name](spoiled)
        np.testing.assert_allclose(result[places], values, rtol=0.1)
        change = (result - usual(name))[away]
        assert (rms(change) < 2.5, np.abs(change).max() < 50) == (True, True)


@each_of(TEXTURES | MEASURES)
def test_odd_contents_give_finite_numbers_or_a_reason(name):
    holed = IMAGE.copy()
    holed[[0, 20], [0, 50]] = np.nan, np.inf
    checkerboard = np.indices(IMAGE.shape).sum(axis=0) % 2 * 200
    for image in (holed, IMAGE > 100, IMAGE[None, None], COLOUR):
        result = numbers(EVERY[name](image))
        assert np.isfinite(result).mean() > 0.99
    for image in (np.zeros(IMAGE.shape), checkerboard, IMAGE[:17, :31], IMAGE[:3], holed * np.nan):
        try:
            EVERY[name](image)
        except ValueError as error:
            assert any(word in str(error) for word in ("image", "example", "levels", "scale"))


@each_of(FILTERS)
def test_channels(name):
    run = FILTERS[name]
    colour = run(COLOUR)
    assert_alike(run(COLOUR, channel_axis=-1, rgb=True), colour)
    assert_alike(
        np.moveaxis(run(np.moveaxis(COLOUR, -1, 0), channel_axis=0, rgb=True), 0, -1), colour
    )
    with_alpha = run(np.dstack([COLOUR, IMAGE.astype(COLOUR.dtype)]))
    assert_alike(with_alpha[..., :3], colour)
    np.testing.assert_array_equal(with_alpha[..., 3], IMAGE)

    grey = run(np.dstack([IMAGE] * 3))
    assert np.ptp(grey, axis=-1).max() < 1e-3
    assert_alike(grey[..., 0], usual(name), 0.02)

    gains = np.array([1, 10, 0.1, 1000, 2])[:, None, None]
    for channel in run(gains * IMAGE, channel_axis=0) / gains:
        assert_alike(channel, usual(name), 0.02)


@each_of(EVERY)
@pytest.mark.parametrize(
    "image",
    [np.empty((0, 5)), np.arange(9), IMAGE + 1j, [["a", "b"], ["c", "d"]], [[1, 2], [3]], {}],
    ids=["empty", "1-D", "complex", "text", "ragged", "no array"],
)
def test_what_is_no_image_is_refused_by_name(name, image):
    with pytest.raises((ValueError, TypeError), match=r"^(images?|example) (must|is complex)"):
        EVERY[name](image)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: npr.denoise(IMAGE, sigma=-1), "sigma must be .* at least 0"),
        (lambda: npr.restore(IMAGE, sigma=-1), "sigma must be .* at least 0"),
        (lambda: npr.denoise(IMAGE, method="best"), "method .*'gsm'"),
        (lambda: npr.denoise(IMAGE, axes=(0, 0)), "axes must be two different"),
        (lambda: npr.restore(IMAGE, "best"), "prior .*natural"),
        (lambda: npr.grade("best"), "model .*zebra"),
        (lambda: npr.synthesize_texture(IMAGE, method="best"), "method .*'gaussian'"),
        (lambda: npr.response_histograms(IMAGE, ["best"]), "filter.*laplacian"),
        (lambda: npr.sample_image("best"), "name .*'camera'"),
        (lambda: npr.grade("zebra", shape=(10**6, 10**6)), "shape .* limit"),
        (lambda: npr.sample_prior("natural", (10**6, 10**6)), "shape .* limit"),
        (lambda: npr.synthesize_texture(IMAGE, (10**6, 10**6)), "shape .* limit"),
    ],
)
def test_a_bad_setting_is_named_with_what_would_work(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_a_mask_may_touch_a_corner():
    smooth = ndimage.gaussian_filter(IMAGE, 4)
    mask = np.zeros(IMAGE.shape, bool)
    mask[:6, :6] = mask[-3:, -9:] = True
    assert np.abs(npr.restore(np.where(mask, 1e4, smooth), mask=mask, rng=0) - smooth).max() < 30


def test_deblurring_does_not_ring_at_the_borders():
    ramp = np.add.outer(np.linspace(0, 100, 96), np.linspace(0, 150, 96))
    blurred = ndimage.gaussian_filter(ramp, 2)[16:-16, 16:-16]
    assert np.abs(npr.restore(blurred, psf=2, sigma=1, rng=0) - ramp[16:-16, 16:-16]).max() < 5
