"""The light of the surroundings, and how bright the picture is."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, TypeAlias

from engine_plugin.assets.colors import Color, as_rgb
from engine_plugin.assets.errors import unknown_name
from engine_plugin.assets.panorama import Panorama
from engine_plugin.ecs.settings import Check, Settings, flag, number, optional
from engine_plugin.formats.panoramas import as_panorama

ToneMapping: TypeAlias = Literal["neutral", "aces"] | None
TONE_MAPPINGS: tuple[ToneMapping, ...] = None, "neutral", "aces"


def _tone_mapping(value: Any, what: str) -> Any:
    if value not in (*TONE_MAPPINGS, "none"):
        raise unknown_name("tone mapping", value, ["neutral", "aces", "none"])
    return None if value == "none" else value


@dataclass(eq=False)
class Environment(Settings):
    """Lights every surface from all around, and gives metals something to mirror. The newest one counts.

    `image` is a panorama: a Radiance .hdr file, another picture, or a (height, width, 3) array of linear
    light. With None the light comes from the `Sky`, and without one from the default lights.
    """

    image: Panorama | Any = None
    intensity: float = 1.0
    _: KW_ONLY
    exposure: float = 1.0  # It multiplies all light.
    tone_mapping: ToneMapping = "neutral"
    rotation: float = 0.0  # Of the image about +Y, in radians.
    background: bool = True  # Whether the image shows behind everything, in place of the Sky.
    ground: Color = (0.3, 0.27, 0.22)  # How much of the Sky's horizon comes back from below.

    _checks: ClassVar[dict[str, Check]] = {
        "image": optional(as_panorama),
        "intensity": number(0, 1e6),
        "exposure": number(0, 1e6),
        "tone_mapping": _tone_mapping,
        "rotation": number(),
        "background": flag,
        "ground": as_rgb,
    }
