"""Mixes clips by where a value lies among them."""

from collections.abc import Mapping
from typing import Any, Self

from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import as_vector, finite
from engine_plugin.ecs.component import Component
from engine_plugin.ecs.saved import VERSION, reading
from engine_plugin.playback.space_controller import Entry, SpaceController
from engine_plugin.tables.mask_table import Mask


class BlendSpace(Component[SpaceController]):
    __slots__ = ()

    def _copy(self, memo: dict[Any, Any]) -> Self:
        twin = object.__new__(type(self))
        twin._core = self._core.copy()
        return twin

    def _arguments(self) -> dict[str, Any]:
        return self._core.arguments()

    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game. The tracks are in the player's."""
        return {"version": VERSION, "value": [self._core.space.x, self._core.space.y]}

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Takes what `get_state` gave."""
        with reading(state, type(self).__name__):
            self._core.space.x, self._core.space.y = as_vector(state["value"], "value", 2)


class BlendSpace1D(BlendSpace):
    """Mixes the two clips on either side of `value`: `BlendSpace1D({0: "Idle", 1.4: "Walk", 4: "Run"})`.

    A clip may come with a speed, as `("Walk", -1)`, and then a sync offset, as `("Walk", 1, 0.5)`. With
    `sync` the clips share one phase. As a state of a `StateMachine`, it follows that machine's `parameter`,
    priority and mask instead of its own.
    """

    __slots__ = ()

    def __init__(
        self,
        clips: Mapping[float, Entry],
        parameter: str = "value",
        *,
        value: float = 0.0,
        sync: bool = True,
        priority: int = 0,
        mask: Mask | None = None,
    ) -> None:
        points = [(finite(place, "a place in a blend space"), 0.0) for place in clips]
        self._core = SpaceController(
            "BlendSpace1D", points, clips.values(), [parameter], sync, priority, mask
        )
        self.value = value

    @property
    def value(self) -> float:
        return self._core.space.x

    @value.setter
    def value(self, value: float) -> None:
        self._core.space.x = finite(value, "value")


class BlendSpace2D(BlendSpace):
    """Like `BlendSpace1D` on a plane: `{(0, 0): "Idle", (0, 1): "Forward", (1, 0): "Left"}`.

    It mixes the three clips around `value`. Beyond the outermost clips, the nearest edge counts.
    """

    __slots__ = ()

    def __init__(
        self,
        clips: Mapping[tuple[float, float], Entry],
        parameters: tuple[str, str] = ("x", "y"),
        *,
        value: ArrayLike = (0.0, 0.0),
        sync: bool = True,
        priority: int = 0,
        mask: Mask | None = None,
    ) -> None:
        if isinstance(parameters, str) or len(parameters) != 2:
            raise ValueError(f"parameters must be two names, not {parameters!r}")
        points = [as_vector(place, "a place in a blend space", 2) for place in clips]
        self._core = SpaceController("BlendSpace2D", points, clips.values(), parameters, sync, priority, mask)
        self._core.space.x, self._core.space.y = as_vector(value, "value", 2)

    @property
    def value(self) -> tuple[float, float]:
        return self._core.space.x, self._core.space.y

    @value.setter
    def value(self, value: ArrayLike) -> None:
        self._core.space.x, self._core.space.y = as_vector(value, "value", 2)
