"""Images with fine detail everywhere, which teach the noise estimator what is not noise."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from napari_priors.denoising.training.random_noise import log_uniform


def pattern(rng, size):
    """Gratings, checkerboards and ramps."""
    y, x = np.indices((size, size))
    waves = []
    for _ in range(rng.integers(1, 4)):
        angle = rng.integers(4) * np.pi / 4 if rng.random() < 0.6 else rng.uniform(0, np.pi)
        period = rng.integers(2, 20) if rng.random() < 0.5 else log_uniform(rng, 2.2, 400)
        phase = (x * np.cos(angle) + y * np.sin(angle)) / period + rng.random()
        waves.append(np.sin(2 * np.pi * phase))
    waves = np.sign(waves) if rng.random() < 0.4 else np.array(waves)
    image = waves.prod(axis=0) if rng.random() < 0.5 else waves.mean(axis=0)
    return (128 + image * log_uniform(rng, 10, 120)).astype(np.float32)


def _shrunk(image, size, rng):
    method = int(
        rng.choice([Image.Resampling.BOX, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS])
    )
    return np.asarray(Image.fromarray(image).resize((size, size), method))


def _busiest_part(photographs, rng, size):
    """The part of a few photographs that has no smooth spot, mirrored to fill the image."""
    side = int(rng.integers(50, 130))
    parts = []
    for index in rng.integers(len(photographs), size=14):
        y, x = rng.integers(len(photographs[index]) - side, size=2)
        parts.append(photographs[index][y : y + side, x : x + side])

    def least_detail(part):
        return np.quantile(ndimage.uniform_filter(ndimage.laplace(part) ** 2, 12)[::4, ::4], 0.03)

    part = max(parts, key=least_detail)
    if rng.random() < 0.5:
        part = _shrunk(np.ascontiguousarray(part), int(side * rng.uniform(0.45, 0.95)), rng)
    return np.pad(part, (0, size - len(part)), "symmetric")


def _heap(rng, size):
    """Leaves, pebbles or blades that hide each other."""
    fine = 2 * size
    canvas = Image.new("F", (fine, fine), 100)
    draw = ImageDraw.Draw(canvas)
    width, blades = log_uniform(rng, 1.5, 14), rng.random() < 0.5
    length = width * log_uniform(rng, 3, 15) if blades else width
    count = min(int(2.5 * fine**2 / (width * length)), 12_000)
    angles = rng.uniform(0, 7) + rng.normal(0, log_uniform(rng, 0.2, 3), count)
    scales, shades = rng.lognormal(0, 0.45, count), rng.gamma(log_uniform(rng, 1.5, 20), size=count)
    shades *= 110 / shades.mean()
    shadow = rng.random() < 0.5
    places = rng.uniform(0, fine, (count, 2))
    for (x, y), angle, scale, shade in zip(places, angles, scales, shades, strict=True):
        if blades:
            dx, dy = length * scale / 2 * np.cos(angle), length * scale / 2 * np.sin(angle)
            draw.line([x - dx, y - dy, x + dx, y + dy], shade, max(round(width * scale), 1))
        else:
            box = [x, y, x + width * scale * (1.5 + np.cos(angle) / 2), y + 1.5 * width * scale]
            draw.ellipse(box, shade, shade / 3 if shadow else None)
    image = ndimage.gaussian_filter(np.asarray(canvas), rng.uniform(0, 1.2))
    grain = ndimage.gaussian_filter(rng.standard_normal(image.shape, np.float32), rng.uniform(1, 3))
    return _shrunk(image * np.exp(grain / grain.std() * rng.uniform(0, 0.12)), size, rng)


def _distant_scene(photographs, rng, size):
    count = rng.integers(2, 5)
    indices = rng.integers(len(photographs), size=(count, count))
    return _shrunk(np.block([[photographs[i] for i in row] for row in indices]), size, rng)


def texture(photographs, rng, size):
    """A float32 texture within 0 to 255."""
    kind = rng.choice(["part", "heap", "distant"], p=[0.6, 0.3, 0.1])
    if kind == "heap":
        image = _heap(rng, size)
    else:
        image = (_busiest_part if kind == "part" else _distant_scene)(photographs, rng, size)
    return np.clip(image, 0, 255).astype(np.float32)
