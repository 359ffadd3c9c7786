"""A picture of all directions."""

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets import limits
from engine_plugin.assets.arrays import float_array, frozen
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.immutable import Immutable


class Panorama(Immutable):
    """Linear light by latitude and longitude. The top row is straight up, and the middle column is +X."""

    def __init__(self, pixels: ArrayLike, name: str = "image") -> None:
        given = float_array(pixels, (None, None, None), name)
        if given.shape[2] not in (3, 4) or not given.size:
            raise ModelError(f"{name} must be a (height, width, 3) array, not one of shape {given.shape}")
        limits.check_limit(max(given.shape), limits.MAX_TEXTURE_SIZE, f"pixels along {name}")
        self.name, self.pixels = name, frozen(np.maximum(given[..., :3], 0))

    def __repr__(self) -> str:
        return f"<Panorama {self.name!r}, {self.pixels.shape[1]}x{self.pixels.shape[0]}>"
