"""Generated fluorescence images: spots, filaments, membranes and cells, through a microscope."""

import numpy as np
from scipy import fft, ndimage, spatial

from napari_priors.denoising.training.random_noise import log_uniform

_OVERSAMPLING = 2


def _field(rng, size, slope, finest):
    """A Gaussian random field of unit variance."""
    radius = np.hypot(fft.fftfreq(size)[:, None], fft.rfftfreq(size))
    amplitude = (radius + 2 / size) ** -slope * np.exp(-2 * (np.pi * finest * radius) ** 2)
    field = fft.irfft2(fft.rfft2(rng.standard_normal((size, size), np.float32)) * amplitude)
    return (field - field.mean()) / field.std()


def _deposit(size, y, x, weights):
    index = np.rint(y).astype(int) % size * size + np.rint(x).astype(int) % size
    return np.bincount(index.ravel(), np.ravel(weights), size * size).reshape(size, size)


def _spots(rng, size):
    count = int(log_uniform(rng, 15, 2000))
    brightness = rng.lognormal(0, rng.uniform(0.1, 0.8), count)
    points = _deposit(size, *rng.uniform(0, size, (2, count)), brightness)
    return ndimage.gaussian_filter(points, log_uniform(rng, 0.4, 3.5), mode="wrap")


def _filaments(rng, size):
    count, length = int(log_uniform(rng, 8, 200)), int(log_uniform(rng, 30, 900))
    heading = rng.uniform(0, 7) + rng.normal(0, log_uniform(rng, 0.15, 3), (count, 1))
    heading = heading + rng.normal(0, log_uniform(rng, 0.003, 0.12), (count, length)).cumsum(1)
    y, x = (
        rng.uniform(0, size, (count, 1)) + 0.5 * turn(heading).cumsum(1)
        for turn in (np.sin, np.cos)
    )
    labelling = rng.lognormal(0, 0.6, (count, 1)) * rng.lognormal(0, rng.uniform(0, 1), y.shape)
    lines = _deposit(size, y, x, labelling)
    return ndimage.gaussian_filter(lines, log_uniform(rng, 0.4, 2.5), mode="wrap")


def _distances(rng, size, count):
    """From each pixel of a gently warped plane to its two nearest of some random points."""
    warp = [_field(rng, size, 2, 6) * rng.uniform(0, 10) for _ in range(2)]
    pixels = np.moveaxis(np.indices((size, size)) + warp, 0, -1)
    return spatial.KDTree(rng.uniform(0, size, (count, 2))).query(pixels, 2)


def _membranes(rng, size):
    distance, cell = _distances(rng, size, int(log_uniform(rng, 6, 120)))
    walls = np.exp(-(((distance[..., 1] - distance[..., 0]) / rng.uniform(1.5, 5)) ** 2))
    return walls + rng.uniform(0, 0.4) * rng.random(cell.max() + 1)[cell[..., 0]]


def _cells(rng, size):
    count = int(log_uniform(rng, 3, 80))
    distance, cell = _distances(rng, size, count)
    radius = size / count**0.5 * rng.uniform(0.15, 0.5)
    inside = (distance[..., 0] < radius) & (distance[..., 1] - distance[..., 0] > 3)
    grain = np.exp(_field(rng, size, rng.uniform(0.5, 1.5), 1) * rng.uniform(0.05, 0.6))
    return inside * rng.lognormal(0, 0.4, count)[cell[..., 0]] * grain


def _tissue(rng, size):
    return np.exp(_field(rng, size, rng.uniform(0.8, 1.8), 0.5) * rng.uniform(0.3, 1))


def specimen(rng, size):
    """A float32 image whose brightest parts are near 255."""
    fine = size * _OVERSAMPLING
    kinds = [_spots, _filaments, _membranes, _cells, _tissue]
    scene = np.zeros((fine, fine))
    for kind in rng.choice(kinds, rng.integers(1, 4), p=[0.25, 0.3, 0.12, 0.2, 0.13]):
        layer = kind(rng, fine)
        layer = layer / np.quantile(layer, 0.9995) * log_uniform(rng, 0.3, 1)
        scene += layer * np.exp(_field(rng, fine, 2, 10) * rng.uniform(0, 0.7))
    # The transfer function of a round aperture, and a haze of out-of-focus light.
    radius = np.hypot(fft.fftfreq(fine)[:, None], fft.rfftfreq(fine)) * _OVERSAMPLING
    ratio = np.minimum(radius / log_uniform(rng, 0.15, 0.9), 1)
    focused = (np.arccos(ratio) - ratio * np.sqrt(1 - ratio**2)) * 2 / np.pi
    haze = log_uniform(rng, 0.02, 3) * np.exp(-2 * (np.pi * rng.uniform(3, 12) * radius) ** 2)
    image = fft.irfft2(fft.rfft2(scene) * (focused + haze))
    image = image.reshape(size, _OVERSAMPLING, size, _OVERSAMPLING).mean(axis=(1, 3))
    image = np.maximum(image, 0) / np.quantile(image, 0.999) + log_uniform(rng, 0.003, 0.3)
    return (image * 255 / np.quantile(image, 0.999)).astype(np.float32)
