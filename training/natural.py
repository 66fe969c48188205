"""Learn the preset "natural": python training/natural.py FOLDER, the Berkeley Train400 crops."""

import argparse
from pathlib import Path

import napari_priors as npr
from napari_priors.models.files import PRESETS

DESCRIPTION = (
    "The paper's p_s, with both gradients on four levels, learned from 400 crops of the Berkeley "
    "Segmentation Dataset (Martin et al. 2001)."
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--output", type=Path, default=PRESETS / "natural.prior")
    arguments = parser.parse_args()
    model = npr.learn_prior(
        arguments.folder, levels=(0, 1, 2, 3), value_range=(0, 256), rng=0, monitor=True
    )
    npr.save_model(model.replace(name="natural", description=DESCRIPTION), arguments.output)
    print(f"A fresh chain on the frozen model is within {model.learning.fresh_error:.3f}.")


if __name__ == "__main__":
    main()
