"""PNG, JPEG and BMP. Results are written as PNG, since JPEG would add new noise."""

import io
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image, PngImagePlugin

from .image import Axis, ImageFile, grey_alpha_as_rgba

_END_OF_HEADER = 33  # a PNG's signature and IHDR chunk


def read(path: Path) -> list[ImageFile]:
    with Image.open(path) as picture:
        if getattr(picture, "n_frames", 1) > 1 and picture.format == "PNG":
            raise ValueError("It is an animation; save its frames as a TIFF stack.")
        # Pillow would cut 16-bit colour down to 8 bits.
        if picture.format == "PNG":
            data = imagecodecs.png_decode(path.read_bytes())
        else:
            data = np.asarray(picture if picture.mode == "L" else picture.convert("RGB"))
        text = dict(getattr(picture, "text", {}))  # this also reads the chunks after the pixels
        # A profile for CMYK, or for grey, does not fit the RGB that they become.
        fits = picture.mode in ("RGB", "RGBA", "P") or data.ndim == 2
        kept = ("dpi", "exif", "icc_profile") if fits else ("dpi", "exif")
        metadata = {name: picture.info[name] for name in kept if name in picture.info}
        metadata["text"] = text
    if data.shape[2:] == (2,):
        data = grey_alpha_as_rgba(data)
    return [ImageFile(data, tuple(map(Axis, "YXS"[: data.ndim])), "png", metadata)]


def encode_png(image: ImageFile) -> bytes:
    """The pixels, at their full depth, with the metadata of a PNG or JPEG that they came from."""
    if image.kinds not in ("YX", "YXS") or image.data.dtype not in (np.uint8, np.uint16):
        raise ValueError("PNG holds one plane of 8 or 16 bits; write .ome.tif or .ome.zarr.")
    encoded = bytes(imagecodecs.png_encode(np.ascontiguousarray(image.data)))
    if image.format != "png":
        return encoded
    options, text = dict(image.metadata), PngImagePlugin.PngInfo()
    for key, value in options.pop("text").items():
        text.add_text(key, value)
    # Pillow writes the metadata chunks, around one pixel, and they move over.
    buffer = io.BytesIO()
    Image.new("L", (1, 1)).save(buffer, "PNG", pnginfo=text, **options)
    chunks = buffer.getvalue()
    chunks = chunks[_END_OF_HEADER : chunks.rindex(b"IDAT") - 4]
    return encoded[:_END_OF_HEADER] + chunks + encoded[_END_OF_HEADER:]
