"""Texture statistics and synthesis, beside plenoptic."""

import numpy as np
from scipy import fft, stats

import napari_priors as npr
from napari_priors.texture.seams import without_seam

from .common import Figure, best_time
from .memory import peak_memory
from .texture_peer import SEEDS, Peer, grey_textures, peer_result, peer_statistics

PERIODIC = ("grey_checkerboard", "grey_sawtooth")


def distance(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def likeness(result, example):
    """The largest correlation between two images over all circular shifts."""
    a, b = (fft.rfft2(stats.zscore(image, axis=None)) for image in (result, example))
    return fft.irfft2(a * b.conj()).max() / example.size


def bench_statistics():
    """Each group's distance from plenoptic's, over its norm: the worst of the grey textures.

    The sawtooth has three scales, since plenoptic gives NaN for it with four. Symmetry makes the
    checkerboard's skew and phase and the sawtooth's skew zero, so there the distance is absolute.
    """
    worst = {}
    for example in grey_textures().values():
        model = Peer(example).model
        ours = npr.texture_statistics(example, n_scales=model.n_scales)
        for name, theirs in peer_statistics(example, model.n_scales).items():
            listed = ~np.isnan(theirs)
            norm = np.linalg.norm(theirs[listed])
            vanishes = name in ("lowpass_skew", "phase") and norm < 1e-5
            error = np.linalg.norm((ours[name] - theirs)[listed]) / (1 if vanishes else norm)
            worst[name] = max(worst.get(name, 0), error)
    for name, value in worst.items():
        yield Figure(name, value, at_most=1e-3)


def bench_quality():
    """Default synthesis of the grey textures, judged by plenoptic's model and recommended loss.

    Losses are geometric means over three seeds. plenoptic runs the recipe in its docs: 100 steps
    of L-BFGS with 10 evaluations each, from uniform noise, in float32, and is not clipped to the
    range. The sawtooth is judged on three scales, since plenoptic gives NaN for it with four.
    Likeness is the best correlation with the example over all shifts, where a copy has 1.
    """
    losses, likenesses, overshoot = [], [], 0.0
    for name, example in grey_textures().items():
        judge = Peer(example)
        ours = [npr.synthesize_texture(example, rng=seed) for seed in SEEDS]
        theirs = [peer_result(name, example, seed) for seed in SEEDS]
        losses.append([stats.gmean([judge.loss(x) for x in side]) for side in (ours, theirs)])
        yield Figure(f"{name}, loss", losses[-1][0])
        yield Figure(f"{name}, plenoptic's loss", losses[-1][1])
        overshoot = max(overshoot, np.max(ours) - example.max(), example.min() - np.min(ours))
        if name not in PERIODIC:
            likenesses += [likeness(result, example) for result in ours]
    ours, theirs = stats.gmean(losses)
    yield Figure("Loss over plenoptic's, all textures", ours / theirs, at_most=1)
    yield Figure(
        "Greatest likeness to an example that is not periodic", max(likenesses), at_most=0.5
    )
    yield Figure("Furthest outside the example's range", overshoot, at_most=0)


def bench_simple_models():
    """How well the two simpler models keep what they claim to, over the grey textures.

    Errors are relative distances between amplitude spectra or between sorted values, against the
    example's periodic component (for pixels, the example itself). A Gaussian image cannot both
    have the spectrum of a black-and-white example and stay in its range, which sets the worst case.
    """
    spectra, pixels, bands = [], [], []
    for example in grey_textures().values():
        periodic = without_seam(example[None])[0]
        result = npr.synthesize_texture(example, method="gaussian", rng=0)
        spectra.append(distance(*(np.abs(fft.fft2(x - x.mean())) for x in (result, periodic))))
        result = npr.synthesize_texture(example, method="heeger-bergen", rng=0)
        pixels.append(distance(*(np.sort(x, None) - example.mean() for x in (result, example))))
        pyramids = (npr.steerable_pyramid(x - x.mean(), n_scales=4) for x in (result, periodic))
        ranked = (np.concatenate([np.sort(b, None) for b in p.values()]) for p in pyramids)
        bands.append(distance(*ranked))
    yield Figure("Gaussian, spectrum, median", np.median(spectra), at_most=0.1)
    yield Figure("Gaussian, spectrum, worst", max(spectra))
    yield Figure("Heeger-Bergen, pixel histogram, worst", max(pixels), at_most=1e-4)
    yield Figure("Heeger-Bergen, band histograms, median", np.median(bands), at_most=0.1)
    yield Figure("Heeger-Bergen, band histograms, worst", max(bands))


def bench_memory():
    """Peak resident memory of a fresh process that makes a 1024x1024 texture in 24 steps.

    By then the optimiser's history is full, so more steps need no more.
    """
    for label, name in (("Grey", "gravel"), ("Colour", "fur")):
        call = f"npr.synthesize_texture(npr.sample_image({name!r}), (1024, 1024), n_iter=24)"
        yield Figure(label, peak_memory(call), "GB", at_most=1.5)


def bench_speed():
    """Default synthesis of the 256x256 bark on all cores, beside one run of plenoptic's recipe.

    Growth compares 30 steps at 1024x1024 and at 256x256, less the time for 1 step.
    """
    example = grey_textures()["grey_bark"]

    def seconds(repeats=1, **settings):
        return best_time(lambda: npr.synthesize_texture(example, rng=0, **settings), repeats, False)

    seconds(n_iter=3)
    ours = seconds(2)
    yield Figure("Portilla-Simoncelli", ours, "s")
    for method in ("gaussian", "heeger-bergen"):
        yield Figure(method.title(), seconds(3, method=method), "s", at_most=0.5)
    small, large = (
        seconds(repeats, shape=shape, n_iter=31) - seconds(repeats, shape=shape, n_iter=1)
        for repeats, shape in ((3, (256, 256)), (1, (1024, 1024)))
    )
    yield Figure("Time per pixel, 1024x1024 over 256x256", large / small / 16, "x", at_most=1.5)
    peer = Peer(example)
    theirs = best_time(lambda: peer.synthesize(0), 1, False)
    yield Figure("plenoptic", theirs, "s")
    yield Figure("Sooner than plenoptic", theirs / ours, "x", at_least=5)
