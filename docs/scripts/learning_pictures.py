"""Make pictures/learning*: learned models' samples, and the panel. With no screen, use xvfb-run."""

import napari
import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from screenshot import PICTURES, settle

import napari_priors as npr
from napari_priors.ui.actions import open_panel


def grey(levels):
    return np.pad(np.uint8(np.clip(levels * 8 + 4, 0, 255)), 2, constant_values=255)


def priors():
    photographs = [npr.sample_image(name) for name in ("camera", "astronaut")]
    samples = [
        npr.sample_prior(npr.learn_prior(photographs, value_range=(0, 256), rng=0), rng=0),
        npr.sample_prior("natural", rng=0),
        npr.sample_prior("natural", adjust=False, rng=0),
    ]
    Image.fromarray(np.hstack([*map(grey, samples)])).save(PICTURES / "learning-priors.png")


def potentials():
    figure, responses = Figure((9, 2.3), layout="constrained"), np.linspace(-20, 20, 161)
    for level, axes in enumerate(figure.subplots(1, 4, sharey=True)):
        for name, style in (("natural", "-"), ("zhu-mumford-ps", "--")):
            terms = {(t.filter.name, t.level): t for t in npr.load_model(name).terms}
            axes.plot(responses, terms["dx", level].potential.energy(responses), style, label=name)
        axes.set(title=f"level {level}", xlabel="response of dx")
    axes.legend(frameon=False)
    figure.savefig(PICTURES / "learning-potentials.png", dpi=90)


def textures():
    columns = []
    for name in ("grass", "fur", "brick"):
        image = npr.sample_image(name)
        model = npr.learn_prior(image, levels=(0, 1), n_filters=10, rng=0)
        low, high = model.value_range
        example = (np.atleast_3d(image).mean(2)[:192, :192] - low) * 32 / (high - low) - 0.5
        framed = np.pad(example, [(0, 192 - side) for side in example.shape], constant_values=32)
        pair = framed, npr.sample_prior(model, (192, 192), rng=1)
        columns.append(np.vstack([*map(grey, pair)]))
    Image.fromarray(np.hstack(columns)).save(PICTURES / "learning-textures.png")


def panel():
    viewer = napari.Viewer()
    viewer.window.resize(1366, 700)
    viewer.add_image(npr.sample_image("gravel")[:192, :192], name="gravel")
    open_panel(viewer, "Learn").run()
    settle()
    viewer.canvas.grid.enabled = True
    viewer.reset_view()
    settle()
    picture = Image.fromarray(viewer.window.screenshot(flash=False)).convert("RGB")
    picture.save(PICTURES / "learning-panel.jpg", quality=85)


if __name__ == "__main__":
    potentials()
    priors()
    textures()
    panel()
