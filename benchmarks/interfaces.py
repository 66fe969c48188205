"""Every public function through each of its interfaces, on an image that nothing was tuned on."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import napari_priors as npr

from .common import Table, best_time, in_new_process, unseen_picture

SIDES = (64, 512, 4096)


def holes(image):
    return np.random.default_rng(0).random(image.shape[:2], np.float32) < 0.3


def signed(image):
    return np.subtract(image[1:], image[:-1], dtype=np.float32)


def plain(name, **keywords):
    return lambda image: getattr(npr, name)(image, **keywords)


CALLS = {
    "denoise": plain("denoise"),
    "denoise, gsm": plain("denoise", method="gsm"),
    "estimate_noise": plain("estimate_noise"),
    "train_denoiser, 10 batches": plain("train_denoiser", n_iter=10, rng=0),
    "restore, 50 steps": plain("restore", n_iter=50, rng=0),
    "restore, holes, 2 steps": lambda x: npr.restore(x, mask=holes(x), n_iter=2),
    "restore, blur, 2 steps": plain("restore", psf=1.6, n_iter=2),
    "restore, stripes": plain("restore", clutter="row-stripes", sigma=0),
    "restore, clutter, 20 steps": plain(
        "restore", prior="buildings", clutter="branches", sigma=0, n_iter=20, rng=0
    ),
    "grade, 20 steps": lambda x: npr.grade("perona-malik", x, n_iter=20),
    "learn_prior": plain("learn_prior", rng=0),
    "sample_prior, 2 sweeps": lambda x: npr.sample_prior("natural", x.shape[:2], n_sweeps=2, rng=0),
    "filter_response": plain("filter_response", filter="LG(2)"),
    "response_histograms": plain("response_histograms"),
    "information_criterion": plain("information_criterion", rng=0),
    "scale_invariance": plain("scale_invariance"),
    "power_spectrum": plain("power_spectrum"),
    "kurtosis_by_bandwidth": plain("kurtosis_by_bandwidth"),
    "independent_filters": plain("independent_filters", rng=0),
    "wavelet_bands": plain("wavelet_bands"),
    "band_histograms": plain("band_histograms"),
    "band_dependence": plain("band_dependence", rng=0),
    "conditional_histogram": lambda x: npr.conditional_histogram(signed(x), signed(x)[::-1]),
    "fit_generalized_gaussian": lambda x: npr.fit_generalized_gaussian(signed(x)),
    "steerable_pyramid": plain("steerable_pyramid"),
    "texture_statistics": plain("texture_statistics"),
    "synthesize_texture, 10 steps": plain("synthesize_texture", n_iter=10, rng=0),
    "synthesize_texture, Heeger-Bergen": plain("synthesize_texture", method="heeger-bergen", rng=0),
    "synthesize_texture, Gaussian": plain("synthesize_texture", method="gaussian", rng=0),
}
# These measure a sample of a large image, so they are timed on one whatever they cost.
SAMPLING = ("train_denoiser", "learn_prior", "independent_filters")
LIMITED = ("sample_prior", "texture_statistics", "synthesize_texture, 10")  # to 2048 x 2048
LONGEST = 0.3  # seconds at 512 x 512, for a call that is timed at 64 times the area too


def seconds(call):
    """The best time of as many calls as fit in about half a second."""
    first = best_time(call, 1, warm=False)
    return first if first > 0.5 else best_time(call, min(int(0.5 / first), 20), warm=False)


def bench_function_speed():
    """Warm calls on scikit-image's stained tissue, which nothing was tuned on, mirrored out to
    size, as uint8 under noise of sigma 10. Times are in ms, by the image's side. Calls have their
    defaults unless a number of steps is named; a call of over 0.3 s at 512 is left out at 4096,
    as are those limited to 2048. Growth is the time per grey pixel at 4096 over that at 512: 1 is
    linear, and functions that sample a large image stay below it.
    """
    pictures = {(n, colour): unseen_picture(n, colour) for colour in (False, True) for n in SIDES}
    rows = []
    for name, call in CALLS.items():
        times = dict.fromkeys(pictures)
        for (side, colour), picture in pictures.items():
            if side == 64:
                call(picture)
            if side == 4096 and name.startswith(LIMITED):
                continue
            if side < 4096 or times[512, colour] < 1000 * LONGEST or name.startswith(SAMPLING):
                times[side, colour] = 1000 * seconds(partial(call, picture))
        large = times[4096, False]
        rows.append([name, *times.values(), large and large / times[512, False] / 64])
    yield Table(["Call", *(f"{n}{' colour' * colour}" for n, colour in pictures), "Growth"], rows)


def first_calls(names):
    picture = unseen_picture(512)
    return [best_time(partial(CALLS[name], picture), 1, warm=False) for name in names]


def bench_cold_speed():
    """The first call of each of `function_speed`'s at 512 x 512, in seconds, with the imports that
    it causes. Just after installing, numba's cache is empty; the calls then run in one process, in
    this order, so a shared kernel counts where it is first used. Later, each has a new process.
    """
    with tempfile.TemporaryDirectory() as cache:
        run = partial(in_new_process, first_calls, screen=False, NUMBA_CACHE_DIR=cache)
        rows = [[n, first, *run([n])] for n, first in zip(CALLS, run([*CALLS]), strict=True)]
    yield Table(["Call", "Just installed", "Later process"], rows)


def bench_command_speed():
    """The command line from TIFF to TIFF or to a model file, as a whole process, beside the warm
    function, in seconds, on `function_speed`'s picture. The difference is Python's start, the
    imports, loading the kernels, and the files.
    """
    import tifffile

    everything = [(side, colour) for side in SIDES for colour in (False, True)]
    jobs = {
        "denoise": (npr.denoise, everything[:-1]),
        "restore": (plain("restore", rng=0), everything[:3]),
        "learn": (CALLS["learn_prior"], everything[2::2]),
        "train --minutes 0.05": (plain("train_denoiser", minutes=0.05), everything[2:3]),
    }
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "in.tif")
        for job, (function, cases) in jobs.items():
            target = source.with_name("out.tif" if job in ("denoise", "restore") else "out.prior")
            command = [sys.executable, "-m", "napari_priors.cli", *job.split(), source, "-q"]
            run = partial(subprocess.check_call, [*command, "-o", target, "--overwrite"])
            for side, colour in cases:
                tifffile.imwrite(source, picture := unseen_picture(side, colour))
                times = [best_time(f, 1, side < 4096) for f in (partial(function, picture), run)]
                rows.append([f"{job}, {side}{', colour' * colour}", *times, times[1] - times[0]])
    yield Table(["Command, side", "Function", "Command line", "Difference"], rows)
