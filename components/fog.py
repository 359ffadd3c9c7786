"""Haze in the distance."""

from dataclasses import dataclass
from typing import ClassVar

from engine_plugin.assets.colors import Color, as_rgb
from engine_plugin.ecs.settings import Check, Settings, number

HAZE = "#cfdeea"


@dataclass(eq=False)
class Fog(Settings):
    """Fades surfaces into `color` between two depths in front of the camera. A `Sky` takes that colour."""

    color: Color = HAZE
    start: float = 15.0
    end: float = 60.0

    _checks: ClassVar[dict[str, Check]] = {"color": as_rgb, "start": number(), "end": number()}
