"""The trained denoiser, and adapting it to new data."""

import tracemalloc

import numpy as np

import napari_priors as npr

from .common import Figure, add_noise, best_time, psnr, read_pairs, read_set


def mean_psnr(images, sigma, method="trained"):
    return np.mean(
        [
            psnr(npr.denoise(add_noise(clean, sigma, index), method=method, sigma=sigma), clean)
            for index, clean in enumerate(images.values())
        ]
    )


def bench_quality():
    """Mean PSNR under white noise of known sigma, neither clipped nor rounded. Published for BSD68
    at sigma 15, 25 and 50 (Zhang et al. 2017): BM3D 31.07, 28.57 and 25.62; TNRD 31.42, 28.92 and
    25.97; DnCNN 31.73, 29.23 and 26.23. BM3D on Set12: 29.97.
    """
    images = read_set("BSD68")
    for sigma, least in ((15, 31.30), (25, 28.85), (50, 25.90)):
        yield Figure(f"BSD68, sigma {sigma}", mean_psnr(images, sigma), "dB", least)
    yield Figure("Set12, sigma 25", mean_psnr(read_set("Set12"), 25), "dB", 29.97)
    for sigma in (2, 5, 10, 75, 100):
        lead = mean_psnr(images, sigma) - mean_psnr(images, sigma, "gsm")
        yield Figure(f"lead over gsm on BSD68, sigma {sigma}", lead, "dB", 0)


def bench_fidelity():
    """With no arguments: what is left of pure 512x512 noise, and the bias in the summed intensity
    within 5 px of 200 Gaussian spots (standard deviation 1.5 px, amplitude 10 sigma).
    """
    rng = np.random.default_rng(0)
    flat = npr.denoise(rng.normal(size=(512, 512)))
    yield Figure("pure noise: RMS left", flat.std(), "sigma")
    yield Figure("pure noise: largest value left", np.abs(flat).max(), "sigma")
    y, x = np.indices((32, 32))
    centres = 16 + rng.uniform(-4, 4, (2, 10, 20, 1, 1))
    squared = np.block(list(map(list, (y - centres[0]) ** 2 + (x - centres[1]) ** 2)))
    clean = 10 * np.exp(-squared / (2 * 1.5**2))
    result = npr.denoise(clean + rng.normal(size=clean.shape))
    bias = result[squared <= 25].sum() / clean[squared <= 25].sum() - 1
    yield Figure("spots: bias in intensity", 100 * bias, "%", -5, 5)


def bench_adaptation():
    """Five minutes of Noise2Noise training on the four raw frames of each of three two-photon FMD
    scenes or two widefield ones, and the gain in PSNR on the microscope's remaining scene.
    """
    pairs = read_pairs("fmd")
    for seen, unseen in (
        (("TwoPhoton_BPAE_B", "TwoPhoton_BPAE_G", "TwoPhoton_MICE"), "TwoPhoton_BPAE_R"),
        (("WideField_BPAE_B", "WideField_BPAE_G"), "WideField_BPAE_R"),
    ):
        stacks = [np.array([pairs[f"{scene}_{i}"][0] for i in range(1, 5)]) for scene in seen]
        model = npr.train_denoiser(stacks, repeat_axis=0, minutes=5, rng=0)
        gains = [
            psnr(npr.denoise(noisy, method=model), clean) - psnr(npr.denoise(noisy), clean)
            for noisy, clean in (pairs[f"{unseen}_{i}"] for i in range(1, 5))
        ]
        yield Figure(unseen, np.mean(gains), "dB", 0.2)


def bench_speed():
    """Set12's 512x512 lena at sigma 25, warm, against the bm3d package and scikit-image's non-local
    means (patch 5, distance 6); then a tiling of it, with memory beyond input and output.
    """
    from bm3d import bm3d
    from skimage.restoration import denoise_nl_means

    image = add_noise(read_set("Set12")["08"], 25, 7).astype(np.float32)
    known, blind = (best_time(lambda s=s: npr.denoise(image, sigma=s), 20) for s in (25, None))
    yield Figure("time, sigma given", 1000 * known, "ms")
    yield Figure("time, nothing given", 1000 * blind, "ms")
    peer = best_time(lambda: bm3d(image, 25), 2, warm=False)
    yield Figure("faster than bm3d", peer / known, "x", 40)
    peer = best_time(lambda: denoise_nl_means(image, 5, 6, 15, sigma=25))
    yield Figure("faster than non-local means", peer / known, "x", 2)
    for tiles in (4, 8):
        large = np.tile(image, (tiles, tiles))
        tracemalloc.start()
        npr.denoise(large)
        extra = tracemalloc.get_traced_memory()[1] - large.nbytes
        tracemalloc.stop()
        yield Figure(f"working memory at {len(large)}x{len(large)}", extra / 1e6, "MB")
    slowdown = best_time(lambda: npr.denoise(large, sigma=25), 1, warm=False) / known / tiles**2
    yield Figure("time per pixel at 4096x4096 over that at 512x512", slowdown, "x", at_most=1.5)
