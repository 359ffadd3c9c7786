"""Reads a panorama: a Radiance .hdr file, or any picture that a texture may be."""

import os
import re
from typing import Any

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.colors import srgb_to_linear
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.material import Texture
from engine_plugin.assets.panorama import Panorama
from engine_plugin.formats.images import decode_texture
from engine_plugin.formats.source import Source

_SIZE = re.compile(rb"\n\r?\n([-+])Y +(\d{1,9}) +([-+])X +(\d{1,9})\r?\n")


def as_panorama(image: Any, what: str) -> Panorama:
    """Bytes in an array or a picture are sRGB, and floats are linear."""
    if isinstance(image, Panorama):
        return image
    if isinstance(image, str | os.PathLike):
        source = Source(image)
        try:
            data = source.read()
            if data.startswith(b"#?"):
                return Panorama(_radiance(data, source), source.name)
            if data.startswith(b"v/1\x01"):
                raise ModelError("OpenEXR is not read: save it as a Radiance .hdr file")
            return as_panorama(decode_texture(source, data, source.name), source.name)
        except ModelError as error:
            raise ModelError(f"{source.label}: {error}") from None
    if hasattr(image, "convert") or getattr(image, "dtype", None) == np.uint8:
        image = Texture(image)
    if isinstance(image, Texture):
        image = srgb_to_linear(np.arange(256)[:, None] / 255)[:, 0].astype(np.float32)[image.pixels]
    return Panorama(image, what)


def _radiance(data: bytes, source: Source) -> Floats:
    size = _SIZE.search(data, 0, 1 << 16)
    if not size or b"xyze" in data[: size.start()]:
        raise ModelError("it is no Radiance picture of RGB rows")
    height, width, at = int(size[2]), int(size[4]), size.end()
    source.claim_pixels(width, height)
    rows = np.empty((height, width, 4), np.uint8)
    try:
        for row in rows:
            if data[at : at + 4] == bytes([2, 2, width >> 8, width & 255]):
                planes, at = _unpacked(data, at + 4, 4 * width)
                row[:] = np.frombuffer(planes, np.uint8).reshape(4, width).T
            else:
                row[:], at = np.frombuffer(data, np.uint8, 4 * width, at).reshape(width, 4), at + 4 * width
    except (IndexError, ValueError):
        raise ModelError("it is damaged or cut short") from None
    scales = np.ldexp(np.float32(1), np.minimum(rows[..., 3:], 190).astype(np.int32) - 136) * (
        rows[..., 3:] > 0
    )
    return np.asarray(rows[..., :3] * scales)[
        :: 1 if size[1] == b"-" else -1, :: 1 if size[3] == b"+" else -1
    ]


def _unpacked(data: bytes, at: int, size: int) -> tuple[bytearray, int]:
    """A count above 128 repeats one byte, and a smaller one is followed by as many."""
    unpacked = bytearray()
    while len(unpacked) < size:
        count = data[at]
        if count == 0:
            raise ValueError
        unpacked += data[at + 1 : at + 2] * (count - 128) if count > 128 else data[at + 1 : at + 1 + count]
        at += 2 if count > 128 else 1 + count
    return unpacked, at
