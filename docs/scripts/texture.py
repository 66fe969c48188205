"""Make the pictures of docs/texture.md."""

import numpy as np
from sheets import save_images

import napari_priors as npr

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


def second_order():
    """Noise whose contrast comes in stripes, which neither its spectrum nor its histograms show."""
    contrast = 25 + 22 * np.sin(np.indices((256, 256)).sum(0) * np.pi / 16)
    noise = np.random.default_rng(0).normal(size=contrast.shape)
    return np.uint8(np.clip(128 + contrast * noise, 0, 255))


def synthesize(*arguments, **settings):
    return npr.synthesize_texture(*arguments, keep_dtype=True, rng=0, **settings)


if __name__ == "__main__":
    brick, grass, gravel, weave, fur = map(
        npr.sample_image, ("brick", "grass", "gravel", "weave", "fur")
    )
    kinds = {"structured": brick, "random": grass, "periodic": weave}
    kinds |= {"second-order": second_order(), "colour": fur}
    save_images(
        "texture-models.jpg",
        [{kind: x} | {m: synthesize(x, method=m) for m in METHODS} for kind, x in kinds.items()],
    )
    hole = np.hypot(*(np.indices(gravel.shape) - 128)) < 55
    edits = {
        "a hole": gravel * ~hole,
        "filled": synthesize(gravel, mask=hole),
        "half gravel, half brick": synthesize(gravel, blend_with=brick),
    }
    save_images("texture-editing.jpg", [edits])
    rows = [
        {title: synthesize(example, without=off) for title, off in FAMILIES.items()}
        for example in (brick, weave[:128, :128])
    ]
    save_images("texture-groups.jpg", rows)
