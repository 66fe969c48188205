"""plenoptic as judge and peer for texture synthesis.

Its runs take minutes each, so their results are kept in ``benchmarks/.cache``. Fill that ahead of
time with ``python -m benchmarks.texture_peer``.
"""

import numpy as np

from .common import ROOT, read_set

CACHE = ROOT / "benchmarks" / ".cache"
SEEDS = (0, 1, 2)
GROUPS = {
    "pixels": ("pixel_statistics", (0,)),
    "highpass_variance": ("var_highpass_residual", (0,)),
    "lowpass_spread": ("std_reconstructed", (0,)),
    "lowpass_skew": ("skew_reconstructed", (0,)),
    "lowpass_kurtosis": ("kurtosis_reconstructed", (0,)),
    "lowpass_autocorrelation": ("auto_correlation_reconstructed", (2, 0, 1)),
    "magnitude_spread": ("magnitude_std", (1, 0)),
    "magnitude_autocorrelation": ("auto_correlation_magnitude", (3, 2, 0, 1)),
    "cross_orientation": ("cross_orientation_correlation_magnitude", (2, 0, 1)),
    "cross_scale": ("cross_scale_correlation_magnitude", (2, 0, 1)),
    "phase": ("cross_scale_correlation_real", (2, 0, 1)),
}


def grey_textures():
    """The grey examples by name, from 0 to 1."""
    return {name: image / 255 for name, image in read_set("textures", "grey_*.png").items()}


def peer_statistics(image, n_scales):
    """plenoptic's groups under our names and axis order, with NaN where an entry is redundant."""
    import plenoptic as po
    import torch

    model = po.models.PortillaSimoncelli(image.shape, n_scales=n_scales).to(torch.float64)
    groups = model.convert_to_dict(model(torch.tensor(image, dtype=torch.float64)[None, None]))
    return {
        ours: groups[theirs][0, 0].numpy().transpose(order).squeeze()
        for ours, (theirs, order) in GROUPS.items()
    }


class Peer:
    """plenoptic's model of one example, with the loss and the recipe that its docs recommend."""

    def __init__(self, example):
        import plenoptic as po
        import torch

        self.image = torch.tensor(example, dtype=torch.float32)[None, None]
        self.model = po.models.PortillaSimoncelli(example.shape)
        if self.model(self.image).isnan().any():
            # A fine grating leaves the lowpass residual empty; the docs then use three scales.
            self.model = po.models.PortillaSimoncelli(example.shape, n_scales=3)
        self.loss_function = po.loss.portilla_simoncelli_loss_factory(self.model, self.image)

    def loss(self, result):
        statistics = self.model(self.image.new_tensor(np.asarray(result))[None, None])
        return self.loss_function(statistics, self.model(self.image)).item()

    def synthesize(self, seed):
        import plenoptic as po
        import torch

        po.set_seed(seed)
        metamer = po.Metamer(self.image, self.model, loss_function=self.loss_function)
        settings = {"max_iter": 10, "max_eval": 10, "history_size": 100, "lr": 1}
        metamer.setup(
            optimizer=torch.optim.LBFGS,
            optimizer_kwargs={**settings, "line_search_fn": "strong_wolfe"},
        )
        metamer.synthesize(max_iter=100)
        return metamer.metamer.detach().numpy()[0, 0]


def peer_result(name, example, seed):
    """plenoptic's texture for this example and seed, made only if it is not in the cache."""
    path = CACHE / f"plenoptic-{name}-{seed}.npy"
    if not path.exists():
        result = Peer(example).synthesize(seed)
        CACHE.mkdir(exist_ok=True)
        (CACHE / ".gitignore").write_text("*\n")
        np.save(path, result)
    return np.load(path)


if __name__ == "__main__":
    for seed in SEEDS:
        for name, example in grey_textures().items():
            print(name, seed, Peer(example).loss(peer_result(name, example, seed)), flush=True)
