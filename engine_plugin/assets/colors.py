"""Colours as arguments."""

import re
from collections.abc import Sized
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import Floats, as_vector

Color: TypeAlias = str | ArrayLike  # "#rrggbb" or "#rrggbbaa" in sRGB, or 3 or 4 linear numbers

_HEX = re.compile(r"#([0-9a-fA-F]{2}){3,4}")
_BRIGHTEST = 32.0  # anything above was surely meant as a byte


def as_rgba(color: Color, what: str) -> tuple[float, ...]:
    """Four linear numbers, or else an error that names the argument."""
    if isinstance(color, str):
        if not _HEX.fullmatch(color):
            raise ValueError(f'{what} must be like "#ff8800", or 3 or 4 numbers, not {color!r}')
        return (*srgb_to_linear([byte / 255 for byte in bytes.fromhex(color[1:])]).tolist(), 1.0)[:4]
    has_alpha = isinstance(color, Sized) and len(color) == 4
    rgba = (*as_vector(color, what, 4 if has_alpha else 3), 1.0)[:4]
    if min(rgba) < 0 or max(rgba) > _BRIGHTEST or rgba[3] > 1:
        raise ValueError(f'{what} takes numbers from 0 to 1, or a string like "#ff8800", not {color!r}')
    return rgba


def as_rgb(color: Color, what: str) -> tuple[float, ...]:
    return as_rgba(color, what)[:3]


def srgb_to_linear(colors: ArrayLike) -> Floats:
    """RGB or RGBA from 0 to 1. Alpha stays as it is."""
    rgba: Floats = np.clip(np.asarray(colors, dtype=np.float64), 0, 1)
    rgb = rgba[..., :3]
    rgba[..., :3] = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    return rgba
