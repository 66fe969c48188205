"""Learning and sampling Gibbs models."""

import time

import numpy as np

import napari_priors as npr
from napari_priors.core.threads import single_threaded
from napari_priors.gibbs.learning.chains import Chains
from napari_priors.gibbs.learning.sampling import features_of, noise
from napari_priors.linear.histograms import distance

from . import numpy_sampler
from .common import DATA, Figure, best_time

PHOTOGRAPHS = {"images": DATA / "Train400", "value_range": (0, 256), "rng": 0}
TEXTURE = {"levels": (0, 1), "n_filters": 10, "rng": 0}


def errors(model, samples):
    """Each term's distance between its target and the samples' histogram."""
    return [
        distance(
            npr.response_histograms(samples, term.filter, levels=term.level, value_range=(0, 32))[
                term.filter.name, term.level
            ].frequencies,
            target.frequencies,
        )
        for term, target in zip(model.terms, model.learning.targets, strict=True)
    ]


def seconds(function):
    npr.learn_prior(np.eye(16), "dx", n_sweeps=2)  # compiles the kernels
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def bench_recovery():
    """Learning from one 384 x 384 sample of the T-function prior. The error is the largest
    difference from the true potential at any knot but the outermost, which stand for whole tails.
    """
    truth = npr.load_model("t-function")
    sample = npr.sample_prior(truth, (384, 384), n_sweeps=100, rng=0)
    model = npr.learn_prior(sample, ["dx", "dy"], value_range=(0, 32), rng=0)
    for term, true in zip(model.terms, truth.terms, strict=True):
        knots = term.potential.knots[1:-1]
        error = np.abs(term.potential.energy(knots) - true.potential.energy(knots)).max()
        yield Figure(f"{term.label}: error of a potential that rises to 3", error, at_most=0.15)


def bench_pursuit():
    """Filter pursuit over the whole bank on Train400, and the information criterion against the
    model of its first filter.
    """
    model = npr.learn_prior(n_filters=1, **PHOTOGRAPHS)
    yield Figure("The Laplacian is first", float(model.terms[0].label == "laplacian"), at_least=1)
    table = npr.information_criterion(filters="laplacian", prior=model, **PHOTOGRAPHS)
    yield Figure("Its IC afterwards", table["laplacian"].ic, at_most=0.03)


def bench_p3():
    """p3 learned from Train400. Errors are half L1 distances between the target histograms and
    those of one 256 x 256 image, drawn from noise under the frozen model.
    """
    model = npr.learn_prior(**PHOTOGRAPHS)
    found = errors(model, npr.sample_prior(model, adjust=False, rng=1))
    for term, error in zip(model.terms, found, strict=True):
        yield Figure(f"{term.label}: fresh chain", error, at_most=0.03)


def bench_natural():
    """The preset "natural", which is p_s learned from Train400. Errors are the worse of dx and dy
    for one 256 x 256 image: by default, with the potentials still adjusting, and on the frozen
    model after the default 1000 sweeps and after 3000.
    """
    model = npr.load_model("natural")
    for term in model.terms[::2]:
        limit = {"at_most": 0} if term.level == 1 else {}
        yield Figure(f"{term.label}: potential at 15", float(term.potential.energy(15)), **limit)
    for name, options, bound in (
        ("sample_prior", {}, 0.06),
        ("frozen", {"adjust": False}, None),
        ("frozen, 3000 sweeps", {"adjust": False, "n_sweeps": 3000}, None),
    ):
        found = np.reshape(errors(model, npr.sample_prior(model, rng=1, **options)), (-1, 2))
        for level, error in enumerate(found.max(1)):
            yield Figure(f"Level {level}: {name}", error, at_most=bound)


def bench_texture():
    """Ten filters chosen from the whole bank on two levels for a sample texture. The error is the
    worst over those filters, for one default 192 x 192 sample.
    """
    for name in ("grass", "fur", "brick"):
        model = npr.learn_prior(npr.sample_image(name), **TEXTURE)
        error = max(errors(model, npr.sample_prior(model, (192, 192), rng=1)))
        yield Figure(f"{name}: sample", error, at_most=0.06)


def bench_prior_speed():
    """Whole calls of learn_prior on Train400: reading the folder, learning, and the check with a
    fresh chain.
    """
    yield Figure("p3", seconds(lambda: npr.learn_prior(**PHOTOGRAPHS)), "s", at_most=5)
    levels = (0, 1, 2, 3)
    yield Figure(
        "p_s", seconds(lambda: npr.learn_prior(levels=levels, **PHOTOGRAPHS)), "s", at_most=60
    )


def bench_texture_speed():
    """Choosing and learning ten filters for the sample "grass", and drawing a 192 x 192 sample."""

    def learn_and_sample():
        npr.sample_prior(npr.learn_prior(npr.sample_image("grass"), **TEXTURE), (192, 192), rng=1)

    yield Figure("Texture", seconds(learn_and_sample), "s", at_most=120)


def bench_sampler_speed():
    """Single-pixel heat-bath updates under "natural", on eight 64 x 64 chains that have left the
    noise behind. The baseline is the same sampler in vectorised NumPy.
    """
    model, rng = npr.load_model("natural"), np.random.default_rng(0)
    chains = Chains(features_of(model.terms), noise(8, (64, 64), rng), rng, npr.Monitor(), [1])
    pairs = zip(model.terms, chains.grids, strict=True)
    chains.set_potentials(np.concatenate([term.potential.energy(grid) for term, grid in pairs]))
    chains.sweep(100)
    with single_threaded():
        one = best_time(lambda: chains.sweep(50)) / 50
    every = best_time(lambda: chains.sweep(50)) / 50
    images = chains.images.astype(np.int64)
    baseline = best_time(lambda: numpy_sampler.sweep(images, model, rng))
    yield Figure("One core", images.size / one / 1e6, "million/s", at_least=15)
    yield Figure("All cores against one", one / every, "x", at_least=1.7)
    yield Figure("NumPy", images.size / baseline / 1e6, "million/s")
    yield Figure("One core against NumPy", baseline / one, "x")
