"""A light that shines in a cone."""

import math
from typing import Any

from engine_plugin.assets.colors import Color
from engine_plugin.components.point_light import SAVED, PointLight
from engine_plugin.ecs.settings import Setting


class SpotLight(PointLight):
    """A `PointLight` that shines along the `forward` of its entity's Transform.

    It is full within `inner_angle` of that, and ends at `angle`. Both are in radians.
    """

    __slots__ = ()
    _SAVED = (*SAVED, "angle", "inner_angle")

    angle = Setting(1e-3, math.pi / 2)
    inner_angle = Setting(0, math.pi / 2)

    def __init__(
        self,
        color: Color = (1.0, 1.0, 1.0),
        intensity: float = 4.0,
        *,
        angle: float = math.pi / 4,
        inner_angle: float = 0.0,
        **options: Any,
    ) -> None:
        super().__init__(color, intensity, **options)
        self._core.ahead, self.angle, self.inner_angle = 1.0, angle, inner_angle
