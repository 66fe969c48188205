"""The slides' three wavelet estimators, beside the classical denoisers."""

from functools import partial

import numpy as np
import pywt
from scipy import signal
from skimage import restoration

import napari_priors as npr

from .common import PICTURES, Figure, add_noise, best_time, psnr, read_set
from .memory import peak_memory

# The authors' toolbox at sigma 25.
TOOLBOX = {"barbara": 29.11, "boat": 29.43, "house": 31.38, "lena": 31.68, "peppers256": 29.24}
SET12 = {"gsm": 29.15, "gsm-5x5": None, "marginal": 28.1, "wiener": 26.9}


def ours(method):
    return lambda noisy, sigma: npr.denoise(noisy, method=method, sigma=sigma)


def bm3d(noisy, sigma):
    import bm3d

    return bm3d.bm3d(noisy, sigma)


def non_local_means(noisy, sigma):
    return restoration.denoise_nl_means(noisy, 5, 6, 0.6 * sigma, sigma=sigma, preserve_range=True)


def opencv_non_local_means(noisy, sigma):
    import cv2

    return cv2.fastNlMeansDenoising(np.clip(np.rint(noisy), 0, 255).astype(np.uint8), h=sigma)


def local_wiener(noisy, sigma, window=5):
    mean = noisy.mean()
    return signal.wiener(noisy - mean, window, sigma**2) + mean


def soft_threshold(noisy, sigma, multiple=1.5):
    lowpass, *details = pywt.wavedec2(noisy, "sym8", level=4)
    shrunk = [[pywt.threshold(band, multiple * sigma) for band in scale] for scale in details]
    return pywt.waverec2([lowpass, *shrunk], "sym8")[: noisy.shape[0], : noisy.shape[1]]


PEERS = {
    "bm3d": bm3d,
    "scikit-image non-local means": non_local_means,
    "scikit-image TV": lambda noisy, sigma: restoration.denoise_tv_chambolle(noisy, 0.8 * sigma),
    "scikit-image wavelet": lambda noisy, sigma: restoration.denoise_wavelet(noisy, sigma, "sym8"),
    "OpenCV non-local means": opencv_non_local_means,
    "SciPy wiener": local_wiener,
    "soft thresholding": soft_threshold,
}
DENOISERS = {method: ours(method) for method in SET12} | PEERS


def mean_psnr(denoiser, images):
    return np.mean([psnr(denoiser(add_noise(x, 25, i), 25), x) for i, x in enumerate(images)])


def bench_quality():
    """PSNR at a known sigma of 25. The bounds for single images are the authors' less 0.05 dB."""
    classic = read_set("classic")
    for name, published in TOOLBOX.items():
        found = mean_psnr(ours("gsm"), [classic[name]])
        yield Figure(f"gsm, {name}", found, "dB", at_least=round(published - 0.05, 2))
    images = read_set("Set12").values()
    for method, bound in SET12.items():
        yield Figure(f"{method}, Set12", mean_psnr(ours(method), images), "dB", at_least=bound)
    found = mean_psnr(ours("gsm"), read_set("BSD68").values())
    yield Figure("gsm, BSD68", found, "dB", at_least=28.3)


def bench_speed():
    """Each denoiser on the 512x512 lena at a known sigma of 25, warm, on all cores.

    Non-local means has patches of 5 within 6 pixels and h = 0.6 sigma; OpenCV's has h = sigma and
    its own defaults, on the rounded image. TV has weight 20, SciPy's wiener a window of 5, and soft
    thresholding 1.5 sigma. Wavelets are sym8.
    """
    clean = read_set("classic")["lena"]
    noisy, seconds = add_noise(clean, 25, 0), {}
    for name, denoiser in DENOISERS.items():
        yield Figure(name, psnr(denoiser(noisy, 25), clean), "dB")
        seconds[name] = best_time(partial(denoiser, noisy, 25), 1 if name == "bm3d" else 7, False)
        yield Figure(f"{name}, time", 1e3 * seconds[name], "ms")
    for name, bound in (("scikit-image non-local means", 3), ("bm3d", 60)):
        yield Figure(f"gsm faster than {name}", seconds[name] / seconds["gsm"], "x", at_least=bound)


def bench_large_speed():
    """The time per pixel of "gsm" on lena tiled to 4096x4096, over that at 512x512."""
    clean = read_set("classic")["lena"]
    small, large = (add_noise(np.tile(clean, (n, n)), 25, 0).astype(np.float32) for n in (1, 8))
    times = [best_time(partial(ours("gsm"), x, 25), n) for x, n in ((small, 7), (large, 1))]
    yield Figure("Time per pixel", times[1] / times[0] / 64, "x", at_most=1.5)


def bench_memory():
    """Peak resident memory of a fresh process that denoises 4096x4096 float32 with "gsm"."""
    image = "np.random.default_rng(0).standard_normal((4096, 4096), 'f4')"
    peak = peak_memory(f"npr.denoise({image}, method='gsm', sigma=1)")
    yield Figure("Peak memory", peak, "GB", at_most=1.5)


def bench_gain():
    """The slides' comparison: the gain in PSNR against the noise level, over three images.

    The images are barbara, boat and lena. As on the slides, the peers get the best window or
    threshold for each image and level.

    ![PSNR gain against noise level](pictures/denoising-gain.png)
    """
    from matplotlib.figure import Figure as Chart

    classic, sigmas = read_set("classic"), (5, 10, 15, 25, 50, 100)
    images = [classic[name] for name in ("barbara", "boat", "lena")]
    curves = {
        "GSM": ("s", [ours("gsm")]),
        "marginal": ("D", [ours("marginal")]),
        "linear Wiener": ("v", [ours("wiener")]),
        "local Wiener": ("^", [partial(local_wiener, window=n) for n in (3, 5, 7, 9, 13)]),
        "soft threshold": ("o", [partial(soft_threshold, multiple=m / 4) for m in range(2, 11)]),
    }

    def best_gain(denoisers, clean, sigma):
        noisy = add_noise(clean, sigma, 0)
        return max(psnr(denoise(noisy, sigma), clean) for denoise in denoisers) - psnr(noisy, clean)

    chart = Chart(figsize=(5.6, 3.8), layout="constrained")
    axes = chart.add_subplot(xscale="log", xlabel="noise sigma", ylabel="gain in PSNR (dB)")
    for name, (marker, denoisers) in curves.items():
        gains = [np.mean([best_gain(denoisers, x, sigma) for x in images]) for sigma in sigmas]
        axes.plot(sigmas, gains, marker=marker, label=name)
        yield Figure(f"{name}, mean gain", np.mean(gains), "dB")
    axes.set_xticks(sigmas, map(str, sigmas))
    axes.minorticks_off()
    axes.legend(frameon=False)
    chart.savefig(PICTURES / "denoising-gain.png", dpi=110)
