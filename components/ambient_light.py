"""Light from all around."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from engine_plugin.assets.colors import Color, as_rgb
from engine_plugin.ecs.settings import Check, Settings, number, optional


@dataclass(eq=False)
class AmbientLight(Settings):
    """Lights every surface, in shadow too. Several add up."""

    color: Color = (1.0, 1.0, 1.0)
    intensity: float = 0.35
    _: KW_ONLY
    ground: Color | None = None  # for surfaces that face down; `color` is then for those that face up

    _checks: ClassVar[dict[str, Check]] = {
        "color": as_rgb,
        "intensity": number(0, 1e6),
        "ground": optional(as_rgb),
    }
