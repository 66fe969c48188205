import tracemalloc

import dask.array as da
import imageio.v3 as iio
import numpy as np
import pytest
from scipy import signal, stats

import napari_priors as npr
from napari_priors.linear.histograms import distance

FULL = {"value_range": (0, 256)}


@pytest.fixture(scope="module")
def camera():
    return npr.sample_image("camera")


def reference(image, kernel, level, centres):
    """Valid correlation of block means, with a response on a bin's edge split evenly."""
    levels = np.floor(image / 8)
    for _ in range(level):
        rows, columns = (side // 2 for side in levels.shape)
        levels = levels[: 2 * rows, : 2 * columns].reshape(rows, 2, columns, 2).mean((1, 3))
    responses = signal.correlate2d(levels, kernel, "valid")
    responses = responses[np.isfinite(responses)]
    edges = np.append(centres - 0.5, centres[-1] + 0.5)
    counts = sum(np.histogram(responses + nudge, edges)[0] for nudge in (-1e-9, 1e-9))
    return counts / counts.sum(), responses


@pytest.mark.parametrize("level", [0, 1])
def test_the_bank_matches_scipy(camera, level):
    image = camera[100:331, 150:367]
    found = npr.response_histograms(image, levels=level, **FULL)
    for name, linear in npr.filter_bank().items():
        histogram = found[name, level]
        expected, responses = reference(image, linear.kernel, level, histogram.centres)
        exact = name in ("delta", "dx", "dy") or (name, level) == ("laplacian", 0)
        assert distance(histogram.frequencies, expected) < (1e-9 if exact else 0.006)
        assert histogram.variance == pytest.approx(responses.var(), rel=0.02)
        assert histogram.kurtosis == pytest.approx(
            stats.kurtosis(responses, fisher=False), rel=0.03
        )


def test_tiles_and_lazy_arrays_count_every_response_once(camera):
    image = np.tile(camera, (3, 5))[:1100, :2101]
    found = npr.response_histograms(da.from_array(image, 300), ["dx", "dy"], levels=(0, 2), **FULL)
    for name, level in [("dx", 0), ("dy", 0), ("dx", 2), ("dy", 2)]:
        histogram = found[name, level]
        expected, _ = reference(image, npr.filter_bank()[name].kernel, level, histogram.centres)
        assert distance(histogram.frequencies, expected) < 1e-9


def test_masks_and_missing_pixels_are_left_out(camera):
    mask = np.hypot(*np.ogrid[:512, :512]) < 300
    holed = np.where(mask, camera, np.nan)
    expected, _ = reference(holed, np.array([[-1, 1]]), 1, np.arange(-31, 32))
    for arguments in [
        {"images": camera, "mask": mask},
        {"images": holed},
        {"images": np.where(mask, camera, np.inf)},
        {"images": np.stack([255 - camera, camera]), "mask": np.stack([0 * mask, 3 * mask])},
        {"images": [camera, np.eye(9)], "mask": [mask, np.zeros((9, 9))]},
    ]:
        found = npr.response_histograms(filters="dx", levels=1, **arguments, **FULL)["dx", 1]
        assert distance(found.frequencies, expected) < 1e-9
        assert len(found.per_image) == 1


def test_images_count_equally_whatever_their_size(camera):
    images = [camera, camera[:20, :30]]
    both = npr.response_histograms(images, "dx", **FULL)["dx"]
    each = [npr.response_histograms(image, "dx", **FULL)["dx"].frequencies for image in images]
    np.testing.assert_allclose(both.per_image, each, atol=1e-7)
    np.testing.assert_allclose(both.frequencies, np.mean(each, axis=0))


@pytest.mark.parametrize(("top", "dtype"), [(10, "u1"), (25, "f4"), (100, "i2"), (1000, "u2")])
def test_bins_line_up_with_integer_data(top, dtype):
    image = np.random.default_rng(0).integers(top, size=(400, 400)).astype(dtype)
    used = np.trim_zeros(npr.response_histograms(image, "delta")["delta"].frequencies)[1:-1]
    assert used.min() > 0.85 * used.max()


def test_units_and_layout_do_not_matter(camera):
    image = camera[:200, :300] + np.random.default_rng(0).random((200, 300))
    expected = npr.response_histograms(image, "dy")["dy"].frequencies
    for same, options in [
        (image * 1e-9, {}),
        (image + 1e6, {}),
        (np.dstack([image] * 3 + [0 * image]), {}),
        (np.stack([image, 50 * image]), {"channel_axis": 0}),
        (image.T[:, None], {"axes": (2, 0)}),
        (image.astype(">f8").tolist(), {}),
    ]:
        found = npr.response_histograms(same, "dy", **options)["dy"].frequencies
        assert distance(found, expected) < 0.005


def test_a_folder_of_mixed_files(camera, tmp_path):
    image = camera[:64, 200:280]
    iio.imwrite(tmp_path / "a.PNG", image, extension=".png")
    iio.imwrite(tmp_path / "b.tif", image.astype(np.uint16) * 256)
    iio.imwrite(tmp_path / "c.jpg", np.dstack([camera[:40, :50]] * 3))
    (tmp_path / "notes.txt").write_text("not an image")
    (tmp_path / "cut.png").write_bytes((tmp_path / "a.PNG").read_bytes()[:50])
    with pytest.warns(UserWarning, match="notes.txt, cut.png"):
        found = npr.response_histograms(tmp_path, "delta")
    assert found.skipped == ["notes.txt", "cut.png"]
    eight, sixteen, _ = found["delta"].per_image @ found["delta"].centres
    assert min(eight, sixteen) > 10
    with pytest.raises(ValueError, match=r"cut\.png"):
        npr.response_histograms(tmp_path / "cut.png")


def test_a_folder_streams(camera, tmp_path):
    def peak(count):
        for index in range(count):
            iio.imwrite(tmp_path / f"{index}.tif", camera)
        tracemalloc.start()
        npr.response_histograms(tmp_path, "dx", **FULL)
        result = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return result

    assert peak(10) * 1.3 > peak(60)


def test_kernels_of_any_gain_get_fitting_bins(camera):
    found = npr.response_histograms(camera, [[[-1, 1]], [[-1024, 1024]], [[-(2**-10), 2**-10]]])
    assert list(found) == ["custom", "custom 2", "custom 3"]
    for histogram in found.values():
        np.testing.assert_allclose(histogram.frequencies, found["custom"].frequencies)


def test_the_criterion_follows_its_definition(camera):
    images = camera.reshape(4, 128, 512)
    found = npr.response_histograms(images, "dx", **FULL)["dx"]
    triangle = (32 - np.abs(found.centres)) / 32**2
    aif, aig, ic = npr.information_criterion(images, "dx", **FULL)["dx"]
    assert aif == pytest.approx(np.abs(found.per_image - found.frequencies).sum() / 8)
    assert aig == pytest.approx(np.abs(found.per_image - triangle).sum() / 8)
    assert ic == aig - aif


def test_uniform_noise_has_nothing_to_add_to_the_uniform_model():
    noise = np.random.default_rng(0).integers(256, size=(640, 640))
    table = npr.information_criterion(noise, levels=(0, 1), **FULL)
    assert max(row.ic for row in table.values()) < 0.015


def test_photographs_are_nearly_scale_invariant_and_noise_is_not(camera):
    result = npr.scale_invariance(camera, **FULL)
    assert result.noise_distances[[0, 1, 0], [1, 2, 2]] == pytest.approx(
        [0.345, 0.327, 0.593], abs=0.01
    )
    assert result.distances.max() < 0.15


def test_the_gaussian_beside_a_histogram_has_its_variance(camera):
    histogram = npr.response_histograms(camera, "dx")["dx"]
    assert histogram.gaussian @ histogram.centres**2 == pytest.approx(
        histogram.variance + 1 / 12, rel=0.01
    )


@pytest.mark.parametrize("name", ["dx", "dy", "Gsin(4,30)"])
def test_filter_response_is_the_anchored_correlation(camera, name):
    kernel = npr.filter_bank()[name].kernel
    expected = signal.correlate2d(camera[:40, :50].astype(float), kernel, "valid")
    top, left = ((side - 1) // 2 for side in kernel.shape)
    found = npr.filter_response(np.dstack([camera[:40, :50]] * 3), name)[top:, left:, 1]
    np.testing.assert_allclose(found[: len(expected), : expected.shape[1]], expected, atol=1e-3)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"images": "no such folder"}, "images"),
        ({"images": ""}, "images"),
        ({"images": []}, "images"),
        ({"images": np.full((9, 9), np.nan)}, "finite"),
        ({"filters": "LG(4)"}, "13 x 13"),
        ({"filters": 3}, "filters"),
        ({"levels": ()}, "levels"),
        ({"levels": 1.5}, "levels"),
        ({"mask": np.ones((3, 3))}, "mask"),
        ({"value_range": (1, 1)}, "value_range"),
    ],
)
def test_a_bad_argument_is_named(arguments, named):
    with pytest.raises((ValueError, TypeError), match=named):
        npr.response_histograms(**{"images": np.eye(9)} | arguments)
