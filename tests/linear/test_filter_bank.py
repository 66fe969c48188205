import numpy as np
import pytest

from napari_priors.linear.blocks import block_mean, block_mean_adjoint
from napari_priors.linear.filters import as_filter, filter_bank


@pytest.mark.parametrize(
    ("name", "side"),
    [("LG(1)", 5), ("LG(1.4142)", 7), ("LG(2)", 9), ("LG(4)", 13), ("Gsin(2,0)", 5),
     ("Gcos(4, 30°)", 7), ("Gsin(6,90)", 11)],
)  # fmt: skip
def test_windows_are_those_of_the_paper(name, side):
    assert as_filter(name).kernel.shape == (side, side)


def test_kernels_are_scaled_like_the_laplacian():
    for name, each in filter_bank().items():
        if name != "delta":
            assert each.kernel.sum() == pytest.approx(0, abs=1e-12), name
            assert np.abs(each.kernel).sum() == pytest.approx(2), name


def test_a_gabor_filter_answers_most_to_its_own_wave():
    power = np.abs(np.fft.rfft2(as_filter("Gcos(6,30)").kernel, (240, 240)))
    fy, fx = np.array(np.unravel_index(power.argmax(), power.shape)) / 240
    assert np.hypot(fy, fx) == pytest.approx(1 / 6, rel=0.1)
    assert np.degrees(np.arctan2(fy, fx)) == pytest.approx(30, abs=3)


@pytest.mark.parametrize(
    "bad", ["sobel", "LG(0)", "LG(100000)", [1, 2], [[np.nan]], [[0]], np.ones((64, 1)), [["a"]]]
)
def test_bad_filters_are_refused(bad):
    with pytest.raises((ValueError, TypeError), match=r"filter|LG"):
        as_filter(bad)


@pytest.mark.parametrize("shape", [(8, 6), (7, 9)])
def test_block_mean_has_its_adjoint(shape):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=shape), rng.normal(size=(shape[0] // 2, shape[1] // 2))
    assert np.vdot(block_mean(x), y) == pytest.approx(np.vdot(x, block_mean_adjoint(y, shape)))
    assert block_mean(x)[0, 0] == pytest.approx(x[:2, :2].mean())
