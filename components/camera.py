"""Where the scene is seen from."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from engine_plugin.assets.arrays import finite
from engine_plugin.ecs.settings import TINY, Check, Settings, flag, number, optional


def _field_of_view(value: Any, what: str) -> float:
    if not 0 < finite(value, what) < math.pi:
        raise ValueError(f"{what} is in radians, between 0 and pi, not {value!r}. Use math.radians")
    return float(value)


@dataclass(eq=False)
class Camera(Settings):
    """Looks along the `forward` of its entity's Transform. Of several active ones, the newest is used."""

    fov: float = math.radians(45)  # vertical
    _: KW_ONLY
    near: float | None = None  # None fits the plane to what is in view, at any scale
    far: float | None = None
    height: float | None = None  # of the view, in world units. Giving it makes the camera orthographic
    active: bool = True

    _checks: ClassVar[dict[str, Check]] = {
        "fov": _field_of_view,
        "near": optional(number(TINY)),
        "far": optional(number(TINY)),
        "height": optional(number(TINY)),
        "active": flag,
    }
