"""The baseline for the Gibbs sampler: the same heat bath for p_s, in vectorised NumPy."""

import numpy as np


def sweep(images, model, rng):
    """Draw every pixel of a stack of periodic integer images once, in place.

    Pixels at one place in alternate cells of the coarsest level share no response, so each such
    checkerboard is drawn at once. Terms must be "dx" or "dy".
    """
    count, rows, columns = images.shape
    top = 2 ** (model.n_levels - 1)
    sums = {
        level: images.reshape(count, rows >> level, 1 << level, -1, 1 << level).sum((2, 4))
        for level in range(model.n_levels)
    }
    terms = []
    for term in model.terms:
        reach = 31 * 4**term.level
        energy = term.potential.energy(np.arange(-reach, reach + 1) / 4**term.level)
        runs = [np.lib.stride_tricks.sliding_window_view(e, 32) for e in (energy, energy[::-1])]
        step = (0, 1) if term.filter.name == "dx" else (1, 0)
        terms.append((term.level, step, reach, *(run.astype(np.float32) for run in runs)))
    cells = np.indices((rows // top, columns // top))
    for parity, dy, dx in np.ndindex(2, top, top):
        ys, xs = cells[:, cells.sum(0) % 2 == parity] * top + [[dy], [dx]]
        old, energy = images[:, ys, xs], 0
        for level, (sy, sx), reach, rising, falling in terms:
            grid, y, x = sums[level], ys >> level, xs >> level
            rest = grid[:, y, x] - old + reach
            energy = energy + rising[rest - grid[:, y - sy, x - sx]]
            energy += falling[rest - grid[:, (y + sy) % grid.shape[1], (x + sx) % grid.shape[2]]]
        totals = np.exp(energy.min(-1, keepdims=True) - energy).cumsum(-1)
        marks = rng.random((*old.shape, 1), np.float32) * totals[..., -1:]
        new = (totals < marks).sum(-1)
        images[:, ys, xs] = new
        for level, grid in sums.items():
            grid[:, ys >> level, xs >> level] += new - old
