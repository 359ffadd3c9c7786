"""What a layer aims at: a point in the world, an entity, or a Transform."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import as_vector
from engine_plugin.components.transform import Transform
from engine_plugin.ecs.links import Link
from engine_plugin.kernels.layers.spaces import FOLLOWED, NOTHING, POINT
from engine_plugin.layers.layer import Layer, VectorSetting

Target: TypeAlias = ArrayLike | int | Transform | None


class Aiming(Layer):
    """A layer with a target. `offset` is the point to aim at in the space of a followed entity."""

    _AIMS: ClassVar[tuple[str, ...]] = ("target",)  # in the order of their columns

    offset = VectorSetting()
    _links: dict[str, Link]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        layer = super().__new__(cls)
        layer._links = {}
        return layer

    @property
    def target(self) -> Target:
        """A point in the world, an entity or Transform to follow, or None. A deleted entity becomes None."""
        return self._aim("target")

    @target.setter
    def target(self, target: Target) -> None:
        self._aim_at("target", target)

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Which entity or Transform it followed is not saved, so it follows the one that it has now."""
        super().set_state(state)
        self._links = {name: link for name, link in self._links.items() if state[f"{name}_mode"] == FOLLOWED}

    def _aim(self, name: str) -> Target:
        mode = getattr(self._record, f"{name}_mode")
        if mode == POINT:
            return tuple(getattr(self._record, f"{name}_{axis}") for axis in "xyz")
        return self._links[name].to if mode == FOLLOWED and name in self._links else None

    def _aim_at(self, name: str, target: Target) -> None:
        state, mode = self._record, NOTHING
        if isinstance(target, int | np.integer | Transform) and not isinstance(target, bool):
            followed, mode = target if isinstance(target, Transform) else int(target), FOLLOWED
            if name not in self._links or self._links[name].to != followed:
                self._links[name] = Link(followed)
                self._changed()
        else:
            if target is not None:
                for axis, value in zip("xyz", as_vector(target, name), strict=True):
                    setattr(state, f"{name}_{axis}", value)
                mode = POINT
            if self._links.pop(name, None):
                self._changed()
        setattr(state, f"{name}_mode", mode)
