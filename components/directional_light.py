"""A light as far away as the sun."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from engine_plugin.assets.colors import Color, as_rgb
from engine_plugin.ecs.settings import TINY, Check, Settings, flag, number, optional

_resolution = number(64, 16_384)


@dataclass(eq=False)
class DirectionalLight(Settings):
    """Shines along the `forward` of its entity's Transform, or without one from the upper front.

    The three brightest are used. The brightest of those that have `shadows` casts them.
    """

    color: Color = (1.0, 1.0, 1.0)
    intensity: float = 0.8
    _: KW_ONLY
    shadows: bool = True
    shadow_distance: float | None = None  # from the camera. None suits it to the size of the characters
    shadow_resolution: int = 1024  # texels a side, for each of three cascades

    _checks: ClassVar[dict[str, Check]] = {
        "color": as_rgb,
        "intensity": number(0, 1e6),
        "shadows": flag,
        "shadow_distance": optional(number(TINY)),
        "shadow_resolution": lambda value, what: int(_resolution(value, what)),
    }
