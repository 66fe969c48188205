import numpy as np
import pytest
from scipy import stats

import napari_priors as npr
from napari_priors.linear.generalized_gaussian import GeneralizedGaussian
from napari_priors.statistics.conditional import simulate_gsm


def power_law(alpha, shape, seed=0):
    """A crop of a larger Gaussian field, so that its borders do not match."""
    rows, columns = (2 * side for side in shape)
    radius = np.hypot(np.fft.fftfreq(rows)[:, None], np.fft.rfftfreq(columns))
    radius[0, 0] = np.inf if alpha else 1
    white = np.fft.rfft2(np.random.default_rng(seed).normal(size=(rows, columns)))
    return np.fft.irfft2(white / radius ** (alpha / 2))[: shape[0], : shape[1]]


@pytest.mark.parametrize("alpha", [0, 1, 2, 3])
@pytest.mark.parametrize("shape", [(512, 512), (301, 470)])
def test_alpha_is_recovered(alpha, shape):
    spectrum = npr.power_spectrum(1e6 + 3 * power_law(alpha, shape))
    assert spectrum.alpha == pytest.approx(alpha, abs=0.05)
    assert spectrum.amplitude == pytest.approx(9, rel=0.12)


def test_the_spectrum_of_a_region_ignores_the_rest():
    image = np.hstack([power_law(2, (400, 400)), 100 * power_law(0, (400, 400))])
    mask = np.hypot(*np.ogrid[-200:200, -200:600]) < 195
    spectrum = npr.power_spectrum(image, mask=mask)
    assert (spectrum.alpha, spectrum.amplitude) == pytest.approx((2, 1), abs=0.12)


def test_constant_images_have_no_slope_kurtosis_or_spread():
    flat = np.full((40, 40), 0.3)
    assert np.isnan(npr.power_spectrum(flat).alpha)
    assert np.isnan(npr.kurtosis_by_bandwidth(flat).kurtosis).all()
    assert npr.band_histograms(flat)[0, 0].fit.scale == 0
    assert npr.band_dependence(flat)["scale"].simulated.deviation.tolist() == [0]
    assert npr.fit_generalized_gaussian(flat).scale == 0
    with pytest.raises(ValueError, match="vary"):
        npr.independent_filters(flat, size=3)


@pytest.mark.parametrize("p", [0.4, 0.7, 1, 2])
@pytest.mark.parametrize("rounded", [False, True])
def test_p_is_recovered(p, rounded):
    values = stats.gennorm(p, loc=40, scale=1.5).rvs(200_000, random_state=0)
    fit = npr.fit_generalized_gaussian(np.rint(values) if rounded else np.append(values, np.nan))
    assert fit.p == pytest.approx(p, abs=0.03)
    assert (fit.scale, fit.centre) == pytest.approx((1.5, 40), rel=0.06)


@pytest.mark.parametrize("p", [0.3, 0.8, 3])
def test_the_generalized_gaussian_agrees_with_scipy(p):
    truth, edges = stats.gennorm(p, scale=2), np.linspace(-9, 7, 17)
    ours = GeneralizedGaussian.from_moments(truth.var(), truth.stats("k") + 3)
    assert (ours.p, ours.scale, ours.kurtosis) == pytest.approx(
        (p, 2, truth.stats("k") + 3), rel=1e-3
    )
    np.testing.assert_allclose(ours.density(edges), truth.pdf(edges), atol=1e-4)
    np.testing.assert_allclose(ours.bin_probabilities(edges), np.diff(truth.cdf(edges)), atol=1e-4)


def test_kurtosis_is_3_for_a_gaussian_field_and_peaks_above_it_for_a_photograph():
    gaussian = npr.kurtosis_by_bandwidth(power_law(2, (300, 300)))
    np.testing.assert_allclose(gaussian.kurtosis[2:], 3, atol=0.3)
    photograph = npr.kurtosis_by_bandwidth(npr.sample_image("astronaut"))
    assert photograph.kurtosis.max() > 1.5 * photograph.kurtosis[0]


def test_ica_finds_sparse_sources_and_serves_as_a_bank():
    # Sparse steps down each column: the difference in y undoes them, and nothing is less Gaussian.
    rng = np.random.default_rng(0)
    image = np.cumsum(rng.normal(size=(200, 200)) * (rng.random((200, 200)) < 0.05), axis=0)
    bank = npr.independent_filters(image, size=3, rng=0)
    assert (len(bank), bank.mosaic.shape) == (8, (11, 11))
    assert np.sort(bank["ICA 1"].kernel, axis=None)[[0, -1]] == pytest.approx([-1, 1], abs=0.1)
    assert (np.diff(bank.kurtosis) <= 0).all()
    assert npr.response_histograms(image, bank)["ICA 1"].kurtosis > 10


def test_wavelet_bands_keep_the_energy_and_name_their_orientation():
    image = np.random.default_rng(0).normal(size=(64, 32, 3))
    bands = npr.wavelet_bands(image, "db2")
    assert bands[2, 1].shape == (8, 4, 3)
    assert sum(np.square(b).sum() for b in bands.values()) == pytest.approx(np.square(image).sum())
    vertical_edges = npr.wavelet_bands(np.tile(image[0, :, 0], (32, 1)), "haar")
    assert [bool(np.abs(vertical_edges[0, k]).max() > 1e-9) for k in range(3)] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize("wavelet", [None, "db4"])
def test_band_marginals_tell_photographs_from_noise(wavelet):
    noise = npr.band_histograms(5 * power_law(0, (256, 256)), wavelet)[0, 1]
    assert (noise.fit.p, noise.kurtosis) == pytest.approx((2, 3), abs=0.15)
    assert wavelet is None or noise.variance == pytest.approx(25, rel=0.05)
    assert npr.band_histograms(npr.sample_image("astronaut"), wavelet)[0, 1].fit.p < 0.8


def test_a_conditional_histogram_has_the_known_mean_and_spread():
    rng = np.random.default_rng(0)
    b = rng.uniform(-2, 2, 400_000)
    found = npr.conditional_histogram(b / 2 + (1 + np.abs(b)) * rng.normal(size=b.size), b)
    np.testing.assert_allclose(found.mean, found.b / 2, atol=0.1)
    np.testing.assert_allclose(found.deviation, 1 + np.abs(found.b), atol=0.1)
    np.testing.assert_allclose(found.frequencies.sum(0), 1)


@pytest.mark.parametrize("spread", [0, 0.8])
def test_the_fitted_gsm_has_the_covariance_and_kurtosis_of_a_true_one(spread):
    rng = np.random.default_rng(0)
    gaussian = rng.normal(size=(200_000, 12)) @ (np.eye(12) + 0.2)
    vectors = gaussian * np.exp(spread * rng.normal(size=(200_000, 1)) / 2)
    simulated = simulate_gsm(vectors, rng)
    np.testing.assert_allclose(np.cov(simulated.T), np.cov(vectors.T), rtol=0.05)
    assert stats.kurtosis(simulated, fisher=False).mean() == pytest.approx(
        3 * np.exp(spread**2), rel=0.06
    )


def test_photographs_have_bow_ties_and_gaussian_fields_do_not():
    def flare(histogram):
        return histogram.deviation[[4, -5]].mean() / histogram.deviation[20]

    for pair in npr.band_dependence(npr.sample_image("camera"), rng=0).values():
        assert min(map(flare, pair)) > 2
    for pair in npr.band_dependence(power_law(2, (400, 400)), rng=0).values():
        assert [*map(flare, pair)] == pytest.approx([1, 1], abs=0.15)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: npr.power_spectrum(np.eye(5)), "16 x 16"),
        (lambda: npr.fit_generalized_gaussian([]), "values"),
        (lambda: npr.fit_generalized_gaussian([np.nan]), "values"),
        (lambda: npr.fit_generalized_gaussian([1j]), "values"),
        (lambda: npr.fit_generalized_gaussian(["a"]), "values"),
        (lambda: npr.conditional_histogram([1, 2], [1, 2, 3]), "one shape"),
        (lambda: npr.wavelet_bands(np.eye(32), "morl"), "wavelet"),
        (lambda: npr.band_dependence(np.eye(32), scale=3), "scale"),
        (lambda: npr.independent_filters(np.eye(32), size=100), "size"),
    ],
)
def test_a_bad_argument_is_named(call, named):
    with pytest.raises((ValueError, TypeError), match=named):
        call()
