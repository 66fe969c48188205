"""The pictures of the restoration page: each problem, Fig. 16, and Figs. 17 to 20."""

from pathlib import Path

import imageio.v3 as iio
import numpy as np

import napari_priors as npr

CROP = np.s_[70:262, 160:352]


def save(name, rows):
    sheet = np.block([[np.pad(tile, 2, constant_values=255) for tile in row] for row in rows])
    path = Path(__file__).parent.parent / "pictures" / name
    iio.imwrite(path, np.clip(sheet, 0, 255).astype(np.uint8), quality=92)


def street(rng):
    """Walls with windows, under a plain sky."""
    y, x = np.mgrid[:192, :192]
    scene = np.full((192, 192), 230.0)
    for left in range(0, 192, 48):
        wall = (x >= left) & (x < left + 48) & (y >= rng.integers(20, 80))
        windows = (y % 18 > 8) & (x % 16 > 3) & (x % 16 < 12)
        scene = np.where(wall, rng.uniform(130, 200) - 55 * windows, scene)
    return scene + rng.normal(0, 2, scene.shape)


def problems():
    striped, scratched, scratches, blurred = (
        npr.sample_image(name)
        for name in ("striped-camera", "scratched-camera", "scratches", "blurred-camera")
    )
    after = [
        npr.restore(striped, clutter="row-stripes", sigma=0)[CROP],
        npr.restore(scratched[CROP], mask=scratches[CROP], sigma=0),
        npr.restore(blurred[CROP], psf=1.6),
        npr.restore(blurred[CROP], enhance=1, rng=0),
    ]
    save("restoration.jpg", [[x[CROP] for x in (striped, scratched, blurred, blurred)], after])


def figure_16():
    noisy = npr.sample_image("camera")[CROP] + np.random.default_rng(0).normal(0, 41.1, (192, 192))
    priors = ("line-process", "t-function", "zhu-mumford-ps")
    modes = [npr.restore(noisy, prior, sigma=41.1, estimate="map", rng=0) for prior in priors]
    save("priors-compared.jpg", [[noisy, *modes, npr.restore(noisy, sigma=41.1, rng=0)]])


def figures_17_to_20():
    branches = npr.sample_image("cluttered-camera") != npr.sample_image("camera")
    observed = np.where(branches[CROP], 25, street(np.random.default_rng(0)))
    diffused = [npr.grade("perona-malik", observed, n_iter=n) for n in (50, 100, 300)]
    restored = npr.restore(observed, "buildings", clutter="branches", rng=0)
    save("clutter.jpg", [[observed, restored, *diffused]])


problems()
figure_16()
figures_17_to_20()
