"""The six patterns of Fig. 14."""

from pathlib import Path

import imageio.v3 as iio
import numpy as np

import napari_priors as npr

NAMES = ("labyrinth", "black-blobs", "white-blobs", "mixed-blobs", "zebra", "zebra-two-angles")

tiles = [npr.grade(name, shape=(144, 144), rng=0) * 255 / 31 for name in NAMES]
sheet = np.hstack([np.pad(tile, 2, constant_values=255) for tile in tiles])
iio.imwrite(Path(__file__).parent.parent / "pictures" / "patterns.png", sheet.astype(np.uint8))
