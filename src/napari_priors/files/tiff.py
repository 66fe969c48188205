"""Reading TIFF, ImageJ hyperstacks and OME-TIFF."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import COMPRESSION, DATATYPE, EXTRASAMPLE, PHOTOMETRIC

from ..core.types import Array
from .image import UNKNOWN, Axis, ImageFile, grey_alpha_as_rgba, unit_name, with_plane

# Attributes of OME's Pixels element: the step along each axis, and its default unit.
OME_STEPS = {
    "T": ("TimeIncrement", "s"),
    **{kind: (f"PhysicalSize{kind}", "µm") for kind in "ZYX"},
}
# Other tags of numbers may be places in the file, which a copy would make wrong.
_NUMBER_TAGS = (
    "Orientation",
    "ModelPixelScaleTag",
    "ModelTiepointTag",
    "ModelTransformationTag",
    "GeoKeyDirectoryTag",
    "GeoDoubleParamsTag",
)
_CHUNK_SIDE = 2048


def _open(path: Path, appended: bool = False) -> tifffile.TiffFile:
    # Micro-Manager's files are OME-TIFF too, and their pixel sizes stand in the OME-XML.
    return tifffile.TiffFile(path, is_mmstack=False, is_shaped=False if appended else None)


@dataclass(frozen=True)
class TiffArray:
    """One series of a file, read where it is indexed. It pickles, so a cluster can read it too."""

    path: Path
    modified: int  # so that no cache serves an older file of this name
    appended: bool
    series: int
    shape: tuple[int, ...]
    dtype: np.dtype
    chunks: tuple[int, ...]
    offset: int | None  # where the pixels start, if they are stored plainly and in order

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, key: Any) -> Array:
        if self.offset is not None:
            # Mapped anew each time, so that pages once read do not stay in this process's memory.
            return np.array(np.memmap(self.path, self.dtype, "r", self.offset, self.shape)[key])
        if key is ...:
            with _open(self.path, self.appended) as file:
                return file.asarray(series=self.series)
        return _as_zarr(self)[key]


@lru_cache(maxsize=2)
def _as_zarr(array: TiffArray) -> Any:
    import zarr

    with _open(array.path, array.appended) as file:
        return zarr.open(file.aszarr(series=array.series, level=0), mode="r")


def read(path: Path, appended: bool = False) -> list[ImageFile]:
    """Every series of a file, without thumbnails."""
    with _open(path, appended) as file:
        # Planes that were appended one by one are each a series to tifffile, but they are a stack.
        if len(file.series) > 1 and all(
            each.kind == "shaped" and each.shape == file.pages.first.shape for each in file.series
        ):
            return read(path, appended=True)
        return [
            _read_series(file, index, _pixels(path, file, index, appended))
            for index, series in enumerate(file.series)
            if index == 0 or not series.keyframe.is_reduced
        ]


def _pixels(path: Path, file: Any, index: int, appended: bool) -> TiffArray:
    series = file.series[index]
    chunks = tuple(
        min(size, _CHUNK_SIDE) if kind in "YXS" else 1
        for kind, size in zip(series.axes, series.shape, strict=True)
    )
    offset = None if series.is_multifile else series.dataoffset
    dtype = series.dtype if offset is None else series.dtype.newbyteorder(file.byteorder)
    modified = path.stat().st_mtime_ns
    return TiffArray(path.resolve(), modified, appended, index, series.shape, dtype, chunks, offset)


def _read_series(file: Any, index: int, data: TiffArray) -> ImageFile:
    series = file.series[index]
    page, kinds = series.keyframe, series.axes
    shaped = file.shaped_metadata[index] if series.kind == "shaped" else {}
    # Unasked, tifffile marks a stack of three or four planes as colour.
    if shaped and "axes" not in shaped and kinds.endswith("SYX"):
        kinds = kinds.replace("S", UNKNOWN)
    axes = with_plane([Axis(kind if kind in "TCZYXS" else UNKNOWN) for kind in kinds])
    if series.kind == "ome":
        return _with_ome_xml(ImageFile(data, axes, "ome-tiff"), file, index)
    imagej = file.imagej_metadata if file.is_imagej else None
    metadata = {
        "tags": _kept_tags(page),
        "imagej": imagej,
        "shaped": shaped,
        "description": "" if page.description == page.shaped_description else page.description,
        "colormap": page.colormap,
        "inverted": page.photometric == PHOTOMETRIC.MINISWHITE,
        "premultiplied": page.extrasamples == (EXTRASAMPLE.ASSOCALPHA,),
    }
    axes = tuple(_tag_axis(axis, page, imagej) for axis in axes)
    image = ImageFile(data, axes, "tiff", metadata)
    return image if file.is_imagej else _as_grey_or_rgb(image, page)


def _as_grey_or_rgb(image: ImageFile, page: Any) -> ImageFile:
    space = PHOTOMETRIC(page.photometric)
    # The JPEG decoder gives RGB.
    is_jpeg = space == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
    if space > PHOTOMETRIC.PALETTE and not is_jpeg:
        name = "CMYK" if space == PHOTOMETRIC.SEPARATED else space.name
        raise ValueError(f"its colours are {name}; convert it to grey or RGB.")
    # A palette that only rises is a microscope's display table, and its entries are intensities.
    if space == PHOTOMETRIC.PALETTE and (page.colormap[:, 1:] < page.colormap[:, :-1]).any():
        colours = page.colormap.T.take(image.data[...], axis=0)
        return replace(image, data=colours, axes=(*image.axes, Axis("S")))
    if image.kinds.endswith("S") and page.samplesperpixel == 2 and any(page.extrasamples):
        image.metadata["tags"]["iccprofile"] = None  # one for grey does not fit RGBA
        return replace(image, data=grey_alpha_as_rgba(image.data[...]))
    return image


def _kept_tags(page: Any) -> dict[str, Any]:
    """What the page says of itself, as keywords of `tifffile.imwrite`."""
    texts = [
        tag.astuple()
        for tag in page.tags
        if tag.dtype == DATATYPE.ASCII and tag.name not in ("ImageDescription", "Software")
    ]
    numbers = [
        (tag.code, tag.dtype, tag.count, tag.value, True)
        for tag in page.tags
        if tag.name in _NUMBER_TAGS
    ]
    return {
        "resolution": page.resolution if all(page.resolution) else None,
        "resolutionunit": page.resolutionunit,
        "iccprofile": page.iccprofile,
        "extratags": texts + numbers,
    }


def _with_ome_xml(image: ImageFile, file: Any, index: int) -> ImageFile:
    root = ElementTree.fromstring(file.ome_metadata)
    for other in (images := root.findall("{*}Image"))[:index] + images[index + 1 :]:
        root.remove(other)
    pixels: Any = root.find("{*}Image/{*}Pixels")
    axes = tuple(_ome_axis(axis, pixels.attrib) for axis in image.axes)
    series = file.series[index]
    pages = series.pages if series.is_multifile else []
    parts = frozenset(Path(page.parent.filehandle.path) for page in pages if page is not None)
    return replace(image, axes=axes, metadata={"xml": root}, parts=parts)


def _ome_axis(axis: Axis, pixels: dict[str, str]) -> Axis:
    name, default = OME_STEPS.get(axis.kind, ("", ""))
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
