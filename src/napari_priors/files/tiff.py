"""TIFF, ImageJ hyperstacks and OME-TIFF."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
import zarr

from ..core.types import Array
from .image import UNITS, UNKNOWN, Axis, ImageFile, in_ome_order, unit_name, with_plane

# Attributes of OME's Pixels element: the step along each axis, and its default unit.
_OME_STEPS = {
    "T": ("TimeIncrement", "s"),
    **{kind: (f"PhysicalSize{kind}", "µm") for kind in "ZYX"},
}
_IMAGEJ_LAYOUT = ("ImageJ", "images", "channels", "slices", "frames", "hyperstack")
_TEXT_TAGS = ("Make", "Model", "DateTime", "Artist", "Copyright")
_LARGEST_CLASSIC_TIFF = 2**32 - 2**26
_CHUNK_SIDE = 2048


@dataclass(frozen=True)
class TiffArray:
    """One series of a file, read where it is indexed. It pickles, so a cluster can read it too."""

    path: Path
    modified: int
    series: int
    shape: tuple[int, ...]
    dtype: np.dtype
    chunks: tuple[int, ...]
    offset: int | None  # where the pixels start, if they are stored plainly and in order

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, key: Any) -> Array:
        if self.offset is None:
            return _as_zarr(self)[key]
        # Mapped anew each time, so that pages once read do not stay in this process's memory.
        return np.array(np.memmap(self.path, self.dtype, "r", self.offset, self.shape)[key])


@lru_cache(maxsize=2)
def _as_zarr(array: TiffArray) -> Any:
    return zarr.open(
        tifffile.imread(array.path, aszarr=True, series=array.series, level=0), mode="r"
    )


def read(path: Path) -> list[ImageFile]:
    """Every series of a file."""
    with tifffile.TiffFile(path) as file:
        return [_read_series(path, file, index) for index in range(len(file.series))]


def _read_series(path: Path, file: Any, index: int) -> ImageFile:
    series = file.series[index]
    page = series.keyframe
    # In ImageJ's files a palette is only a display setting.
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE and not (file.is_imagej or file.is_ome):
        raise ValueError("its pixels are palette entries; convert it to grey or RGB.")
    axes = with_plane([Axis(kind if kind in "TCZYXS" else UNKNOWN) for kind in series.axes])
    chunks = tuple(
        min(size, _CHUNK_SIDE) if axis.kind in "YXS" else 1
        for axis, size in zip(axes, series.shape, strict=True)
    )
    plain = series.dataoffset is not None and not series.is_multifile
    dtype = series.dtype.newbyteorder(file.byteorder) if plain else series.dtype
    offset = series.dataoffset if plain else None
    data = TiffArray(
        path.resolve(), path.stat().st_mtime_ns, index, series.shape, dtype, chunks, offset
    )
    if series.kind == "ome":
        root = ElementTree.fromstring(file.ome_metadata)
        for other in (images := root.findall("{*}Image"))[:index] + images[index + 1 :]:
            root.remove(other)
        pixels: Any = root.find("{*}Image/{*}Pixels")
        axes = tuple(_ome_axis(axis, pixels.attrib) for axis in axes)
        return ImageFile(data, axes, "ome-tiff", {"xml": root})
    imagej = file.imagej_metadata if file.is_imagej else None
    tags = {
        "resolution": page.resolution if all(page.resolution) else None,
        "resolutionunit": page.resolutionunit,
        "iccprofile": page.iccprofile,
        "extratags": [
            (name, "s", 0, page.tags[name].value.encode(), True)
            for name in _TEXT_TAGS
            if name in page.tags
        ],
    }
    if orientation := page.tags.valueof("Orientation"):
        tags["extratags"].append(("Orientation", "H", 1, orientation, True))
    metadata = {
        "tags": tags,
        "imagej": imagej,
        "shaped": file.shaped_metadata[index] if series.kind == "shaped" else None,
        "description": page.description,
        "inverted": page.photometric == tifffile.PHOTOMETRIC.MINISWHITE,
    }
    return ImageFile(data, tuple(_tag_axis(axis, page, imagej) for axis in axes), "tiff", metadata)


def _ome_axis(axis: Axis, pixels: dict[str, str]) -> Axis:
    name, default = _OME_STEPS.get(axis.kind, ("", ""))
    if name not in pixels:
        return axis
    unit = unit_name(pixels.get(f"{name}Unit", default))
    return replace(axis, step=float(pixels[name]), unit=unit)


def _tag_axis(axis: Axis, page: Any, imagej: dict[str, Any] | None) -> Axis:
    notes = imagej or {}
    unit = unit_name(notes.get("unit") or {2: "in", 3: "cm"}.get(page.resolutionunit))
    if axis.kind in "XY" and unit and all(page.resolution):
        return replace(axis, step=1 / page.resolution["XY".index(axis.kind)], unit=unit)
    if axis.kind == "Z" and "spacing" in notes:
        return replace(axis, step=notes["spacing"], unit=unit_name(notes.get("zunit")) or unit)
    if axis.kind == "T" and "finterval" in notes:
        return replace(axis, step=notes["finterval"], unit=unit_name(notes.get("tunit", "s")))
    return axis


class TiffWriter:
    """An uncompressed file, laid out first, whose blocks may then be written in any order."""

    def __init__(self, image: ImageFile, ome: bool) -> None:
        self._ome = ome
        if ome:
            # OME-TIFF allows the leading axes in any order, so keep the one that they have.
            leading = [kind for kind in image.kinds if kind in "TCZ"]
            order = "".join([kind for kind in "TZC" if kind not in leading] + leading)
            image = in_ome_order(image, order + "YXS")
        self.image = image

    def create(self, path: Path) -> None:
        image = self.image
        options = _ome_options(image) if self._ome else _tiff_options(image)
        colour = image.layout["rgb"]
        options.setdefault("photometric", "rgb" if colour else "minisblack")
        if "S" in image.kinds:
            options["planarconfig"] = "contig" if image.kinds.endswith("S") else "separate"
        big = image.data.nbytes > _LARGEST_CLASSIC_TIFF and not options.get("imagej")
        shape, dtype = image.data.shape, image.data.dtype
        tifffile.imwrite(path, shape=shape, dtype=dtype, bigtiff=big, returnoffset=True, **options)
        if self._ome and image.format == "ome-tiff":
            tifffile.tiffcomment(path, _merged_xml(image.metadata["xml"], path))

    def open(self, path: Path) -> None:
        with tifffile.TiffFile(path) as file:
            self._path, self._offset = path, file.pages.first.dataoffsets[0]

    def write(self, region: tuple[slice, ...], block: Array) -> None:
        # Plain writes, since a full disk would kill a process that wrote through a memory map.
        shape = self.image.data.shape
        cut = max(
            (axis for axis in range(block.ndim) if block.shape[axis] < shape[axis]), default=0
        )
        steps = [block.itemsize * math.prod(shape[axis + 1 :]) for axis in range(block.ndim)]
        start = self._offset + sum(s.start * step for s, step in zip(region, steps, strict=True))
        block = np.ascontiguousarray(block, self.image.data.dtype)
        with self._path.open("r+b") as file:
            for index in np.ndindex(block.shape[:cut]):
                file.seek(start + sum(i * step for i, step in zip(index, steps, strict=False)))
                file.write(block[index].data)

    def finish(self, monitor: Any) -> None:
        """Nothing is left to do."""


def _ome_options(image: ImageFile) -> dict[str, Any]:
    metadata: dict[str, Any] = {"axes": image.kinds}
    for axis in image.axes:
        if axis.kind in _OME_STEPS and (axis.unit or axis.step != 1):
            name = _OME_STEPS[axis.kind][0]
            metadata[name] = abs(axis.step)
            if axis.unit or axis.kind != "T":
                metadata[f"{name}Unit"] = UNITS[axis.unit][0] if axis.unit else "pixel"
    return {"ome": True, "metadata": metadata}


def _tiff_options(image: ImageFile) -> dict[str, Any]:
    kept = image.metadata
    options = {**kept["tags"], "ome": False}
    if kept["inverted"]:
        options["photometric"] = "miniswhite"
    if kept["imagej"] is not None:
        notes = {key: value for key, value in kept["imagej"].items() if key not in _IMAGEJ_LAYOUT}
        axes = image.kinds.replace(UNKNOWN, "Z")
        return options | {"imagej": True, "metadata": notes | {"axes": axes}}
    if kept["shaped"] is not None:
        notes = {key: value for key, value in kept["shaped"].items() if key != "shape"}
        return options | {"metadata": notes}
    return options | {
        "description": kept["description"].encode(),
        "metadata": {"axes": image.kinds},
    }


def _merged_xml(original: Any, path: Path) -> bytes:
    """The input's OME-XML, with the new file's account of how its pixels are stored."""
    root = ElementTree.fromstring(ElementTree.tostring(original))
    root.attrib.pop("UUID", None)
    pixels: Any = root.find("{*}Image/{*}Pixels")
    new: Any = ElementTree.fromstring(tifffile.tiffcomment(path) or "").find("{*}Image/{*}Pixels")
    for name in ("SignificantBits", "BigEndian", "Interleaved"):
        pixels.attrib.pop(name, None)
    pixels.attrib.update({k: v for k, v in new.attrib.items() if k != "ID"})
    for stored in pixels.findall("{*}TiffData"):
        pixels.remove(stored)
    namespace = root.tag[1:].partition("}")[0]
    stored = ElementTree.Element(f"{{{namespace}}}TiffData", new.find("{*}TiffData").attrib)
    pixels.insert(len(pixels.findall("{*}Channel")), stored)
    ElementTree.register_namespace("", namespace)
    return ElementTree.tostring(root, "us-ascii", xml_declaration=True)
