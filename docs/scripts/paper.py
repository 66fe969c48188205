"""Make pictures/paper-*: Zhu & Mumford's Figs. 1 to 14."""

import numpy as np
from sheets import grid, save, save_images

import napari_priors as npr
from napari_priors.models.potentials import ZhuMumford

NAMES = ("camera", "astronaut", "clock", "fur", "grass", "gravel")
EXAMPLES = [npr.sample_image(name) for name in NAMES]
NOISE = np.random.default_rng(0).integers(256, size=(1024, 1024))
BYTES = {"value_range": (0, 256)}
LEVELS = (0, 31)


def potential_of(model, name="dx", level=0):
    terms = {(term.filter.name, term.level): term for term in npr.load_model(model).terms}
    return terms[name, level].potential


def figures_1_12_13():
    presets = {"1a": "quadratic", "1b": "line-process", "1c": "t-function", "12": "perona-malik"}
    potentials = {f"{number}: {name}": potential_of(name) for number, name in presets.items()}
    potentials |= {f"13: gamma = {g}": ZhuMumford(a=1, b=4, gamma=g) for g in (2, 0.8)}
    figure, cells = grid(2, len(potentials), 1.75, 1.6, sharex=True)
    responses = np.linspace(-15, 15, 601)
    for (above, below), (title, potential) in zip(cells.T, potentials.items(), strict=True):
        above.plot(responses, potential.energy(responses))
        below.plot(responses, potential.influence(responses), "C1")
        above.set_title(title)
        below.set_xlabel("response")
    cells[0, 0].set_ylabel("potential")
    cells[1, 0].set_ylabel("force")
    save(figure, "paper-potentials.png")


def figures_2_to_5():
    save_images("paper-examples.jpg", [dict(zip(NAMES, EXAMPLES, strict=True))], side=1.6)
    sources = {"the six images": EXAMPLES, "camera": EXAMPLES[0], "uniform noise": NOISE}
    figure, cells = grid(2, 4, 2.5, 2.1)
    for column, (title, images) in enumerate(sources.items()):
        found = npr.response_histograms(images, ["delta", "dx"], **BYTES)
        for row, (label, histogram) in enumerate(
            [("3{}: intensity", found["delta"]), ("4{}: dx", found["dx"])]
        ):
            cells[row, column].plot(histogram.centres, histogram.frequencies)
            title_here = f"{label.format('abc'[column])}, {title}"
            cells[row, column].set(title=title_here, ylim=(0, (0.2, 0.65)[row]))
    dx = npr.response_histograms(EXAMPLES, "dx", **BYTES)["dx"]
    for axes, title in zip(cells[:, 3], ("5a: dx and its Gaussian", "5b: logarithm"), strict=True):
        axes.plot(dx.centres, dx.frequencies, dx.centres, dx.gaussian, "--")
        axes.set(title=title, xlim=(-15, 15))
    cells[1, 3].set(yscale="log", ylim=(1e-5, 1))
    save(figure, "paper-histograms.png")


def by_level(axes, title, result, rows, log=False):
    for level, frequencies in zip(result.levels, rows, strict=True):
        axes.plot(result.centres, frequencies, label=f"level {level}")
    axes.set(title=title, xlim=(-25, 25), xlabel="response of dx")
    if log:
        axes.set(yscale="log", ylim=(1e-4, 1))
    else:
        axes.legend(frameon=False, fontsize=8)


def figure_6():
    result = npr.scale_invariance(EXAMPLES[:2], **BYTES)
    figure, ((plain, log, noise),) = grid(1, 3, 3.1, 2.4)
    by_level(plain, "camera and astronaut", result, result.frequencies)
    by_level(log, "logarithm", result, result.frequencies, log=True)
    by_level(noise, "uniform noise", result, result.noise)
    save(figure, "paper-scales.png")


def compare(axes, title, learned, published, reach):
    responses = np.linspace(-reach, reach, 321)
    axes.plot(responses, learned.energy(responses), label="learned here")
    axes.plot(responses, published.energy(responses), "--", label="the paper's fit")
    axes.set(title=title, xlabel="response")


def figures_7_to_11():
    p3 = npr.learn_prior(EXAMPLES[:2], rng=0, **BYTES)
    figure, (cells,) = grid(1, 3, 3.1, 2.3)
    for axes, name, reach in zip(cells, ("laplacian", "dx", "dy"), (9.5, 22, 22), strict=True):
        compare(axes, name, potential_of(p3, name), potential_of("zhu-mumford-p3", name), reach)
    axes.legend(frameon=False, fontsize=8)
    save(figure, "paper-p3.png")

    figure, (cells,) = grid(1, 4, sharey=True)
    for level, axes in enumerate(cells):
        pair = (potential_of(model, level=level) for model in ("natural", "zhu-mumford-ps"))
        compare(axes, f"dx, level {level}", *pair, 20)
    axes.legend(frameon=False, fontsize=8)
    save(figure, "paper-ps.png")

    samples = {
        "8: p3, learned here": npr.sample_prior(p3, rng=0),
        "p3, the paper's fit": npr.sample_prior("zhu-mumford-p3", rng=0),
        "11: natural, adjusting": npr.sample_prior("natural", rng=0),
        "natural, frozen": npr.sample_prior("natural", adjust=False, rng=0),
        "p_s, the paper's fit": npr.sample_prior("zhu-mumford-ps", rng=0),
    }
    save_images("paper-samples.jpg", [samples], LEVELS)

    figure, (cells,) = grid(1, 4, 2.6, 2.3)
    for pair, name in zip(cells.reshape(2, 2), list(samples)[2:4], strict=True):
        result = npr.scale_invariance(samples[name], levels=range(4), value_range=(0, 32))
        by_level(pair[0], name.removeprefix("11: "), result, result.frequencies)
        by_level(pair[1], "logarithm", result, result.frequencies, log=True)
    save(figure, "paper-sample-histograms.png")


def figure_14():
    names = ("labyrinth", "black-blobs", "white-blobs", "mixed-blobs", "zebra", "zebra-two-angles")
    patterns = {name: npr.grade(name, shape=(144, 144), rng=0) for name in names}
    save_images("paper-patterns.jpg", [patterns], LEVELS, side=1.7)


if __name__ == "__main__":
    figures_1_12_13()
    figures_2_to_5()
    figure_6()
    figures_7_to_11()
    figure_14()
