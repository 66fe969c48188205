"""Make the pictures of docs/texture.md."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import napari_priors as npr

PICTURES = Path(__file__).parents[1] / "pictures"
METHODS = ("gaussian", "heeger-bergen", "portilla-simoncelli")
FAMILIES = {
    "all groups": (),
    "without marginals": ("pixels", "lowpass_skew", "lowpass_kurtosis"),
    "without autocorrelation": ("lowpass_autocorrelation",),
    "without magnitudes": (
        *("magnitude_spread", "magnitude_autocorrelation", "cross_orientation", "cross_scale"),
    ),
    "without phase": ("phase",),
}


def save(name, rows):
    """Lay out rows of images, each a dict by title."""
    figure = Figure(figsize=(2 * len(rows[0]), 2.3 * len(rows)), layout="constrained")
    for line, row in zip(
        figure.subplots(len(rows), len(rows[0]), squeeze=False), rows, strict=True
    ):
        for axes, (title, image) in zip(line, row.items(), strict=True):
            axes.imshow(image, "gray", vmin=0, vmax=255)
            axes.set_title(title, fontsize=10)
            axes.set_axis_off()
    figure.savefig(PICTURES / f"texture-{name}.jpg", dpi=105, pil_kwargs={"quality": 78})


def synthesize(*arguments, **settings):
    return npr.synthesize_texture(*arguments, keep_dtype=True, rng=0, **settings)


if __name__ == "__main__":
    brick, grass, gravel, weave, fur = map(
        npr.sample_image, ("brick", "grass", "gravel", "weave", "fur")
    )
    kinds = {"structured": brick, "random": grass, "periodic": weave, "colour": fur}
    save(
        "models",
        [{kind: x} | {m: synthesize(x, method=m) for m in METHODS} for kind, x in kinds.items()],
    )
    hole = np.hypot(*(np.indices(gravel.shape) - 128)) < 55
    edits = {
        "a hole": gravel * ~hole,
        "filled": synthesize(gravel, mask=hole),
        "half gravel, half brick": synthesize(gravel, blend_with=brick),
    }
    save("editing", [edits])
    save("groups", [{title: synthesize(brick, without=off) for title, off in FAMILIES.items()}])
