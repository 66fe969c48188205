"""Denoising and restoring files, one output for each image."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np

import napari_priors as npr

from ..core.planes import is_lazy
from ..files.image import ImageFile
from ..files.reading import in_memory_if_small, is_zarr
from ..files.writing import SUFFIXES, format_of, write_image
from .inputs import (
    Protected,
    axis_index,
    find_files,
    given,
    open_images,
    progress_bar,
    read_plane,
    say,
)

_KEYWORDS = {
    "denoise": ("method", "sigma", "noise", "strength"),
    "restore": ("prior", "sigma", "noise", "clutter", "mask", "psf", "enhance", "estimate", "rng"),
}


def run_batch(arguments: Namespace) -> int:
    """Process every input, and return the exit status."""
    files = find_files(arguments.inputs, arguments.output)
    outputs = _name_outputs(files, arguments)
    keywords = given(arguments, *_KEYWORDS[arguments.command])
    named = [Path(value) for value in keywords.values() if isinstance(value, str | Path)]
    side_files = [path for path in named if path.is_file() or is_zarr(path)]
    protected = Protected([*files, *side_files])
    versions = [version("napari-priors"), *map(_version, side_files)]
    recipe = repr((arguments.command, keywords, versions))
    keywords = _with_pixels(keywords)
    # A bad setting would fail every file in turn, so try the settings alone first.
    settings = {name: value for name, value in keywords.items() if name in ("sigma", "strength")}
    npr.denoise(np.zeros((1, 1)), **settings)
    tally = Counter[str]()
    with _cluster(arguments.scheduler) as client:
        for path, output in outputs.items():
            try:
                images = open_images(path, arguments.axes)
                for number, image in enumerate(images, 1):
                    target = output if len(images) == 1 else _renamed(output, f"_series{number}")
                    protected.check(target)
                    if target.exists() and not arguments.overwrite:
                        say(f"{path}: skipped, as {target} exists; --overwrite replaces it.")
                        tally["skipped"] += 1
                        continue
                    _process(image, target, arguments, keywords, recipe + _version(path), client)
                    tally["written"] += 1
            except Exception as error:  # one bad file must not end the batch
                say(f"{path}: failed. {error or type(error).__name__}")
                tally["failed"] += 1
    if tally["failed"] or not arguments.quiet:
        say(", ".join(f"{count} {outcome}" for outcome, count in tally.items()) + ".")
    return 1 if tally["failed"] else 0


def _process(
    image: ImageFile,
    output: Path,
    arguments: Namespace,
    keywords: dict[str, Any],
    recipe: str,
    client: Any,
) -> None:
    # PNG holds no floating point, and few programs read colour TIFFs that do.
    to_tiff = format_of(output) in ("tiff", "ome-tiff")
    whole_numbers = format_of(output) == "png" or (to_tiff and image.layout["rgb"])
    options = {**image.layout, "keep_dtype": arguments.keep_dtype or whole_numbers}
    if getattr(arguments, "depth_axis", None):
        options["depth_axis"] = axis_index(image, "--depth-axis", arguments.depth_axis)
    data = image.data
    if client is not None:
        data = data if is_lazy(data) else da.from_array(data)
    else:
        data = in_memory_if_small(data)
    computing = 0.01 if is_lazy(data) else 0.9
    with progress_bar(output.name, arguments.quiet) as monitor:
        function = getattr(npr, arguments.command)
        result = function(data, **keywords, **options, monitor=monitor.part(0, computing))
        write_image(
            output,
            replace(image, data=result),
            monitor.part(computing, 1),
            recipe=recipe + repr(options),
            client=client if is_lazy(result) else None,
        )


def _with_pixels(keywords: dict[str, Any]) -> dict[str, Any]:
    """The keywords, with a mask or kernel in place of its file's name."""
    keywords = dict(keywords)
    if "mask" in keywords:
        keywords["mask"] = read_plane(keywords["mask"], "--mask") != 0
    with suppress(KeyError, ValueError):
        keywords["psf"] = float(keywords["psf"])
    if isinstance(keywords.get("psf"), str):
        keywords["psf"] = read_plane(Path(keywords["psf"]), "--psf")
    return keywords


def _version(path: Path) -> str:
    """Changes when a file, or any file of a store, does."""
    parts = path.rglob("*") if path.is_dir() else [path]
    return f"{path.resolve()} {max(part.stat().st_mtime_ns for part in parts)}"


def _split(name: Path) -> tuple[str, str]:
    """A file's name as stem and suffix, where .ome.tif is one suffix."""
    length = next((len(end) for end in SUFFIXES if name.name.lower().endswith(end)), 0)
    return (name.name[:-length], name.name[-length:]) if length else (name.stem, name.suffix)


def _renamed(path: Path, addition: str) -> Path:
    stem, suffix = _split(path)
    return path.with_name(stem + addition + suffix)


def _name_outputs(files: dict[Path, Path], arguments: Namespace) -> dict[Path, Path]:
    output = arguments.output
    if output.suffix.lower() in (".jpg", ".jpeg"):
        raise ValueError("JPEG would add new noise; give --output a name that ends in .png.")
    if format_of(output):
        if len(files) > 1:
            raise ValueError(f"--output must be a folder for {len(files)} inputs, not {output}.")
        return dict.fromkeys(files, output)
    if output.is_file():
        raise ValueError(f"--output must be a folder or an image's name, but {output} is neither.")

    def candidates(path: Path, name: Path) -> list[Path]:
        stem, suffix = _split(name)
        if arguments.format:
            suffix = f".{arguments.format}"
        elif not format_of(name):
            suffix = ".zarr" if path.is_dir() else ".tif" if suffix.lower() == ".btf" else ".png"
        # Then for a.jpg beside a.png, and for one name in two folders.
        plain, full = name.with_name(stem + suffix), name.with_name(name.name + suffix)
        above = path.resolve().parts[-len(name.parts) - 1]
        return [plain, name if name == plain else full, Path(Path(above).name) / plain]

    options = {path: candidates(path, name) for path, name in files.items()}
    counts = [Counter(str(names[i]).lower() for names in options.values()) for i in range(3)]
    outputs = {}
    for path, names in options.items():
        free = [
            name for name, count in zip(names, counts, strict=True) if count[str(name).lower()] == 1
        ]
        if not free:
            raise ValueError(
                f"{path} shares its name with another input; give their common folder."
            )
        outputs[path] = output / free[0]
    return outputs


@contextmanager
def _cluster(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    from distributed import Client

    with Client(address, set_as_default=False) as client:
        yield client
