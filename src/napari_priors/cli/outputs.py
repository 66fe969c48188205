"""What outputs are called, and what they may not replace."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from ..files.image import ImageFile
from ..files.writing import SUFFIXES, format_of
from .inputs import say


def _split(name: Path) -> tuple[str, str]:
    """A file's name as stem and suffix, where .ome.tif is one suffix."""
    length = next((len(end) for end in SUFFIXES if name.name.lower().endswith(end)), 0)
    return (name.name[:-length], name.name[-length:]) if length else (name.stem, name.suffix)


def _series_name(path: Path, number: int) -> Path:
    stem, suffix = _split(path)
    return path.with_name(f"{stem}_series{number}{suffix}")


def name_outputs(files: dict[Path, Path], output: Path, ending: str | None) -> dict[Path, Path]:
    """A distinct output for each of `find_files`, for the options --output and --format."""
    if output.suffix.lower() in (".jpg", ".jpeg"):
        raise ValueError("JPEG would add new noise; give --output a name that ends in .png.")
    if format_of(output):
        if ending and format_of(output) != SUFFIXES[f".{ending}"]:
            raise ValueError(f"--format {ending} contradicts the ending of --output {output}.")
        if len(files) > 1:
            raise ValueError(f"--output must be a folder for {len(files)} inputs, not {output}.")
        return dict.fromkeys(files, output)
    if output.is_file():
        raise ValueError(f"--output must be a folder or an image's name, but {output} is neither.")

    def candidates(path: Path, name: Path) -> list[Path]:
        stem, suffix = _split(name)
        if ending:
            suffix = f".{ending}"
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


class Protected:
    """Input files, which no output may be, hold or lie within."""

    def __init__(self, inputs: Iterable[Path]) -> None:
        paths = [path.resolve() for path in inputs if path.exists()]
        self._inputs = set(map(_identity, paths))
        self._holders = set(map(_identity, {folder for path in paths for folder in path.parents}))

    def check(self, output: Path) -> None:
        target = output.resolve()
        existing = {_identity(path) for path in (target, *target.parents) if path.exists()}
        if existing & self._inputs or (target.exists() and _identity(target) in self._holders):
            raise ValueError(f"{output} would overwrite an input; choose another --output.")


class Targets:
    """Hands each image of a batch the file to write, and no file twice."""

    def __init__(self, outputs: dict[Path, Path], protected: Protected, overwrite: bool) -> None:
        self._outputs, self._protected, self._overwrite = outputs, protected, overwrite
        self._owners = {output: path for path, output in outputs.items()}
        self._sets: dict[tuple[frozenset[Path], int | None], Path] = {}

    def claim(self, path: Path, image: ImageFile, series: int | None) -> Path | None:
        """The output for one image of the file `path`, or None if it is to be skipped."""
        # Each file of a set of OME-TIFFs stands for the whole set.
        if image.parts and (first := self._sets.setdefault((image.parts, series), path)) != path:
            say(f"{path}: skipped, as it is one image with {first}.")
            return None
        target = _series_name(self._outputs[path], series) if series else self._outputs[path]
        if (owner := self._owners.setdefault(target, path)) != path:
            raise ValueError(f"{target} is also the output of {owner}; rename one of the two.")
        self._protected.check(target)
        Protected(image.parts).check(target)
        if target.exists() and not self._overwrite:
            say(f"{path}: skipped, as {target} exists; --overwrite replaces it.")
            return None
        return target


def _identity(path: Path) -> tuple[int, int]:
    # Names would miss links, and letter case on Windows and macOS.
    status = path.stat()
    return status.st_dev, status.st_ino
