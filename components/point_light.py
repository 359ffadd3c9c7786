"""A light that shines from one place."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import ORIGIN, finite
from engine_plugin.assets.colors import Color, as_rgb
from engine_plugin.ecs.component import Component
from engine_plugin.ecs.saved import check_keys
from engine_plugin.ecs.settings import TINY, Setting, VectorSetting
from engine_plugin.kernels.render.lamps import LampRecord

SAVED = "color", "intensity", "range", "radius", "offset", "shadows", "shadow_resolution"


class PointLight(Component[LampRecord]):
    """Shines all round from its entity's Transform, or from `offset` in that space.

    One unit away it is as bright as a `DirectionalLight` of this `intensity`, and it fades with the square of
    the distance, to nothing at `range`. None ends it where it is too faint to see. Nothing within `radius`
    casts a shadow or gets any brighter, so that the light can sit inside its flame.
    """

    __slots__ = ()
    _SAVED: ClassVar[tuple[str, ...]] = SAVED

    intensity = Setting(0, 1e12)
    radius = Setting(1e-6, 1e12)
    offset = VectorSetting()

    def __init__(
        self,
        color: Color = (1.0, 1.0, 1.0),
        intensity: float = 4.0,
        *,
        range: float | None = None,
        radius: float = 0.05,
        offset: ArrayLike = ORIGIN,
        shadows: bool = False,
        shadow_resolution: int = 512,
    ) -> None:
        self._core = LampRecord()
        self.color, self.intensity, self.range, self.radius = color, intensity, range, radius
        self.offset, self.shadows, self.shadow_resolution = offset, shadows, shadow_resolution

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of intensity {self.intensity:.3g}>"

    def _copy(self, memo: dict[Any, Any]) -> Self:
        return type(self)(**self.get_state())

    @property
    def color(self) -> Color:
        return self._core.color_x, self._core.color_y, self._core.color_z

    @color.setter
    def color(self, color: Color) -> None:
        self._core.color_x, self._core.color_y, self._core.color_z = as_rgb(color, "color")

    @property
    def range(self) -> float | None:
        return self._core.range or None

    @range.setter
    def range(self, distance: float | None) -> None:
        self._core.range = 0.0 if distance is None else finite(distance, "range", TINY, 1e15)

    @property
    def shadows(self) -> bool:
        """The four lights with shadows that matter most to the view cast them."""
        return self._core.shadows

    @shadows.setter
    def shadows(self, shadows: bool) -> None:
        self._core.shadows = bool(shadows)

    @property
    def shadow_resolution(self) -> int:
        """Texels a side, for each of six maps. All lights take the largest that one of them asks for."""
        return self._core.shadow_resolution

    @shadow_resolution.setter
    def shadow_resolution(self, texels: int) -> None:
        self._core.shadow_resolution = int(finite(texels, "shadow_resolution", 64, 4096))

    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game."""
        values = {name: getattr(self, name) for name in self._SAVED}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Takes what `get_state` gave. On an error, nothing changes."""
        check_keys(state, self._SAVED, type(self).__name__)
        loaded = type(self)(**state)
        for name in self._SAVED:
            setattr(self, name, getattr(loaded, name))
