"""An image with what its file says about its axes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from ..core.types import Array

Format = Literal["zarr", "ome-tiff", "tiff", "png"]
UNKNOWN = "Q"

# Units by their OME-Zarr names, which napari knows too; the first spelling is OME-TIFF's.
UNITS = {
    "angstrom": ("Å",),
    "picometer": ("pm",),
    "nanometer": ("nm",),
    "micrometer": ("µm", "um", "micron", "microns", "\\u00B5m", "\N{GREEK SMALL LETTER MU}m"),
    "millimeter": ("mm",),
    "centimeter": ("cm",),
    "meter": ("m",),
    "inch": ("in",),
    "picosecond": ("ps",),
    "nanosecond": ("ns",),
    "microsecond": ("µs", "us"),
    "millisecond": ("ms", "msec"),
    "second": ("s", "sec"),
    "minute": ("min",),
    "hour": ("h", "hr"),
    "day": ("d",),
}


def unit_name(spelling: str | None) -> str | None:
    """The OME-Zarr name of a unit, or None for pixels and for what is no unit."""
    return next((name for name, short in UNITS.items() if spelling in (name, *short)), None)


def axis_kind(name: str) -> str:
    """The OME letter that an axis name stands for."""
    words = {"time": "T", "frame": "T", "channel": "C", "channels": "C", "ch": "C", "depth": "Z"}
    return name.upper() if name.upper() in tuple("TCZYX") else words.get(name.lower(), UNKNOWN)


@dataclass(frozen=True)
class Axis:
    """`kind` is a letter: T, C, Z, Y, X, S for the samples of a colour pixel, or `UNKNOWN`."""

    kind: str
    name: str = ""
    step: float = 1.0
    origin: float = 0.0
    unit: str | None = None


@dataclass(frozen=True)
class ImageFile:
    """Pixels, which may be lazy, their axes, and the rest of the file's metadata.

    `metadata` is in the terms of `format`, and survives into a file of that format. `parts`
    are the files that hold the pixels, for a set of OME-TIFFs.
    """

    data: Any
    axes: tuple[Axis, ...]
    format: Format | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    parts: frozenset[Path] = frozenset()

    @property
    def kinds(self) -> str:
        return "".join(axis.kind for axis in self.axes)

    @property
    def layout(self) -> dict[str, Any]:
        """The `axes`, `channel_axis` and `rgb` keywords for the pixels."""
        kinds = self.kinds
        rgb = "S" in kinds and self.data.shape[kinds.index("S")] in (3, 4)
        channel = next((kinds.index(kind) for kind in "SC" if kind in kinds), None)
        return {"axes": (kinds.index("Y"), kinds.index("X")), "channel_axis": channel, "rgb": rgb}


def grey_alpha_as_rgba(pixels: Array) -> Array:
    """Alpha passes through the solvers only as the fourth of four samples."""
    return pixels[..., [0, 0, 0, 1]]


def with_plane(axes: Sequence[Axis]) -> tuple[Axis, ...]:
    """The axes with no kind twice, and with a Y and an X: if unnamed, the last two free ones."""
    kinds = [axis.kind for axis in axes]
    kinds = [kind if kinds.count(kind) == 1 else UNKNOWN for kind in kinds]
    if not {"Y", "X"} <= set(kinds):
        kinds = [UNKNOWN if kind in "YX" else kind for kind in kinds]
        free = [index for index, kind in enumerate(kinds) if kind not in "CS"]
        if len(free) < 2:
            raise ValueError("It has no two axes that could be an image plane.")
        kinds[free[-2]], kinds[free[-1]] = "YX"
    return tuple(replace(axis, kind=kind) for axis, kind in zip(axes, kinds, strict=True))


def with_ome_kinds(image: ImageFile, allowed: str) -> ImageFile:
    """The image with OME's unused letters on its axes of other kinds than those `allowed`."""
    spare = [kind for kind in "ZTC" if kind not in image.kinds]
    others = [index for index, kind in enumerate(image.kinds) if kind not in allowed]
    if len(others) > len(spare):
        raise ValueError("OME files hold time, channel, z, y and x; this has more axes.")
    kinds = list(image.kinds)
    if "S" in kinds and "S" not in allowed:
        others.remove(kinds.index("S"))
        kinds[kinds.index("S")] = spare.pop()
    # In OME-Zarr's order, so that unnamed axes never pass each other.
    for index, kind in zip(others, sorted(spare[: len(others)], key="TCZ".index), strict=True):
        kinds[index] = kind
    axes = (replace(axis, kind=kind) for axis, kind in zip(image.axes, kinds, strict=True))
    return replace(image, axes=tuple(axes))


def transposed(image: ImageFile, order: str) -> ImageFile:
    """The image with its axes in the order of these letters."""
    moved = sorted(range(len(image.axes)), key=lambda index: order.index(image.kinds[index]))
    axes = tuple(image.axes[index] for index in moved)
    return replace(image, data=image.data.transpose(moved), axes=axes)
