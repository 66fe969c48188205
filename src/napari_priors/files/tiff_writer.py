"""Writing TIFF, ImageJ hyperstacks and OME-TIFF."""

import math
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from ..core.monitor import Monitor
from ..core.types import Array
from .image import UNITS, UNKNOWN, ImageFile, transposed, with_ome_kinds
from .tiff import OME_STEPS

_IMAGEJ_LAYOUT = ("ImageJ", "images", "channels", "slices", "frames", "hyperstack")
_LARGEST_CLASSIC_TIFF = 2**32 - 2**26


class TiffWriter:
    """An uncompressed file, laid out first, whose blocks may then be written in any order."""

    def __init__(self, image: ImageFile, ome: bool) -> None:
        self._ome = ome
        if ome:
            image = with_ome_kinds(image, "TCZYXS")
            # OME-TIFF allows the leading axes in any order, so keep the one that they have.
            leading = "".join(kind for kind in image.kinds if kind in "TCZ")
            image = transposed(image, leading + "YXS")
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

    def finish(self, monitor: Monitor) -> None:
        """Nothing is left to do."""


def _ome_options(image: ImageFile) -> dict[str, Any]:
    metadata: dict[str, Any] = {"axes": image.kinds}
    for axis in image.axes:
        if axis.kind in OME_STEPS and (axis.unit or axis.step != 1):
            name = OME_STEPS[axis.kind][0]
            metadata[name] = abs(axis.step)
            if axis.unit in UNITS:
                metadata[f"{name}Unit"] = UNITS[axis.unit][0]
            elif axis.kind != "T":
                metadata[f"{name}Unit"] = "pixel"
    return {"ome": True, "metadata": metadata}


def _tiff_options(image: ImageFile) -> dict[str, Any]:
    kept = image.metadata
    options = {**kept["tags"], "ome": False}
    if kept["inverted"]:
        options["photometric"] = "miniswhite"
    if kept["premultiplied"] and image.layout["rgb"]:
        options["extrasamples"] = ["assocalpha"]
    if kept["imagej"] is not None:
        notes = {key: value for key, value in kept["imagej"].items() if key not in _IMAGEJ_LAYOUT}
        notes["axes"] = image.kinds.replace(UNKNOWN, "Z")
        return options | {"imagej": True, "metadata": notes, "colormap": kept["colormap"]}
    notes = {key: value for key, value in kept["shaped"].items() if key != "shape"}
    notes["axes"] = image.kinds
    return options | {"description": kept["description"].encode() or None, "metadata": notes}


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
