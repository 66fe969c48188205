"""Write reference.json: plenoptic's statistics of a generated image.

Run ``python -m tests.texture.make_reference`` from the repository's root, with plenoptic installed.
"""

import json
from pathlib import Path

import numpy as np

PATH = Path(__file__).with_name("reference.json")


def reference_image():
    """Overlapping shaded ellipses, placed by a formula that no library version can change."""
    y, x = np.mgrid[:128, :160]
    image = np.full(y.shape, 0.5)
    for i in range(1, 200):
        row, column, size, grey = i * np.sqrt([2, 3, 5, 7]) % 1
        dy, dx = y - 128 * row, x - 160 * column
        inside = np.hypot(dy + 0.4 * dx, 0.7 * dx) < 2 + 9 * size
        image[inside] = (grey**2 + 0.02 * dy)[inside]
    return image


if __name__ == "__main__":
    from benchmarks.texture_peer import peer_statistics

    groups = peer_statistics(reference_image(), 4)
    listed = {name: [float(f"{v:.6g}") for v in group.flat] for name, group in groups.items()}
    PATH.write_text(json.dumps(listed).replace("NaN", "null") + "\n")
