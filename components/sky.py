"""What lies behind everything."""

from dataclasses import dataclass
from typing import ClassVar

from engine_plugin.assets.colors import Color, as_rgb
from engine_plugin.ecs.settings import Check, Settings, optional


@dataclass(eq=False)
class Sky(Settings):
    """Fills the background with a gradient. Without one, the background stays as the game cleared it."""

    zenith: Color | None = "#6ba3e0"  # None gives the horizon's colour all over
    horizon: Color | None = None  # and all below it. None takes the colour of the Fog

    _checks: ClassVar[dict[str, Check]] = {"zenith": optional(as_rgb), "horizon": optional(as_rgb)}
