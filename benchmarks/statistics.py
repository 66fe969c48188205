"""Image statistics."""

import shutil
import tempfile
import tracemalloc
from functools import partial

import numpy as np
from scipy import ndimage, stats

import napari_priors as npr

from .common import DATA, Figure, best_time

TRAIN400 = DATA / "Train400"
# The information criterion against the uniform model: (on Train400 by plain SciPy, in the paper).
TABLE_1 = {
    "delta": (0.070, 0.039),
    "laplacian": (0.634, 0.642),
    "dx": (0.570, 0.568),
    "dy": (0.561, 0.600),
    "LG(1)": (0.544, 0.586),
    "LG(2)": (0.270, 0.288),
    "LG(4)": (0.098, 0.142),
    "Gcos(2,0)": (0.594, 0.597),
    "Gcos(4,0)": (0.406, 0.436),
    "Gsin(6,0)": (0.301, 0.275),
}


def bench_table_1():
    """The information criterion against the uniform model on Train400, with value_range=(0, 256).
    The targets are an independent computation's values, give or take 0.02.
    """
    table = npr.information_criterion(TRAIN400, value_range=(0, 256))
    for name, (reference, paper) in TABLE_1.items():
        bounds = round(reference - 0.02, 3), round(reference + 0.02, 3)
        yield Figure(f"{name} (the paper has {paper:.3f})", table[name].ic, "", *bounds)
    lead = table.pop("laplacian").ic - max(row.ic for row in table.values())
    yield Figure("The Laplacian's lead over the rest of the bank", lead, at_least=0)
    (oblique,) = npr.information_criterion(TRAIN400, "Gsin(2,30)", value_range=(0, 256)).values()
    yield Figure("Gsin(2,30), which is not in the bank", oblique.ic)


def bench_later_columns():
    """The later columns of Table 1: the information criterion on Train400 against p3, learned from
    the same images, and against the preset "natural".
    """
    source = {"images": TRAIN400, "value_range": (0, 256), "rng": 0}
    paper = {
        "laplacian": (0.004, 0.041),
        "dx": (0.001, 0.008),
        "LG(2)": (0.084, 0.017),
        "LG(4)": (0.120, 0.030),
        "Gcos(6,0)": (0.095, 0.020),
    }
    for column, (label, prior) in enumerate(
        [("p3", npr.learn_prior(**source)), ("p_s", "natural")]
    ):
        for name, row in npr.information_criterion(
            filters=list(paper), prior=prior, **source
        ).items():
            yield Figure(
                f"{name} against {label} (the paper has {paper[name][column]:.3f})", row.ic
            )


def bench_scales():
    """Half L1 distances between the histograms of dx on levels of the pyramid."""
    result = npr.scale_invariance(TRAIN400, value_range=(0, 256))
    for pair in ((0, 1), (1, 2), (0, 2)):
        yield Figure("Train400, levels {} and {}".format(*pair), result.distances[pair])
        yield Figure("Uniform noise, levels {} and {}".format(*pair), result.noise_distances[pair])


def _power_law(alpha, side, rng):
    radius = np.hypot(np.fft.fftfreq(2 * side)[:, None], np.fft.rfftfreq(2 * side))
    radius[0, 0] = 1
    white = np.fft.rfft2(rng.normal(size=(2 * side, 2 * side)))
    return np.fft.irfft2(white / radius ** (alpha / 2))[:side, :side]


def bench_estimators():
    """The worst error over five seeds: alpha from 0 to 3 on 512 x 512 crops of larger Gaussian
    fields, and p from 0.4 to 2 on as many generalized Gaussian values.
    """
    alphas, ps = [], []
    for rng in map(np.random.default_rng, range(5)):
        for alpha in (0, 1, 2, 3):
            alphas.append(abs(npr.power_spectrum(_power_law(alpha, 512, rng)).alpha - alpha))
        for p in (0.4, 0.7, 1, 2):
            values = stats.gennorm(p).rvs(512**2, random_state=rng)
            ps.append(abs(npr.fit_generalized_gaussian(values).p - p))
    yield Figure("Error of alpha", max(alphas), at_most=0.05)
    yield Figure("Error of p", max(ps), at_most=0.03)


def bench_samples():
    """The sample images, and Train400. The slides give alpha near 2, p from 0.5 to 0.8, and the
    highest kurtosis near one octave. p is the median over three scales of the steerable pyramid.
    """
    names = ("camera", "astronaut", "grass", "gravel", "brick")
    for name, images in (
        {name: npr.sample_image(name) for name in names} | {"Train400": TRAIN400}
    ).items():
        yield Figure(f"{name}: alpha", npr.power_spectrum(images).alpha)
        yield Figure(
            f"{name}: p", np.median([h.fit.p for h in npr.band_histograms(images).values()])
        )
        yield Figure(
            f"{name}: highest kurtosis at", npr.kurtosis_by_bandwidth(images).best, "octaves"
        )


def bench_folder_memory():
    """The peak of allocated memory for the histograms of dx on all 400 images of Train400, against
    that for its first 100.
    """

    def peak(folder):
        tracemalloc.start()
        npr.response_histograms(folder, "dx")
        result = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return result

    npr.response_histograms(np.eye(9), "dx")
    with tempfile.TemporaryDirectory() as quarter:
        for path in sorted(TRAIN400.iterdir())[:100]:
            shutil.copy(path, quarter)
        yield Figure("400 images against 100", peak(TRAIN400) / peak(quarter), "x", at_most=1.2)


def _scipy_histograms(image, bank):
    levels = (image // 8).astype(np.float32)
    return [
        np.histogram(ndimage.correlate(levels, f.kernel), 63, (-31.5, 31.5)) for f in bank.values()
    ]


def bench_histogram_speed():
    """Histograms of the whole bank on the sample "camera", tiled to size, against
    scipy.ndimage.correlate with numpy.histogram.
    """
    bank = npr.filter_bank()
    for tiles, repeats in ((1, 3), (8, 1)):
        image = np.tile(npr.sample_image("camera"), (tiles, tiles))
        ours = best_time(partial(npr.response_histograms, image, value_range=(0, 256)), repeats)
        peer = best_time(partial(_scipy_histograms, image, bank), repeats, warm=False)
        yield Figure(f"{len(image)} x {len(image)}", ours, "s")
        yield Figure(f"{len(image)} x {len(image)}, against SciPy", peer / ours, "x", at_least=4)
