"""What a layer aims at: a point in the world, an entity, or a Transform."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import as_vector, finite
from engine_plugin.ecs.component import Placed, when_copied
from engine_plugin.ecs.links import Link
from engine_plugin.ecs.settings import VectorSetting
from engine_plugin.kernels.layers.targets import FOLLOWED, NOTHING, POINT, Aims
from engine_plugin.layers.layer import Layer
from engine_plugin.layers.step import Followed

Target: TypeAlias = ArrayLike | int | Placed | None
SHARED = ("_followed",)  # The attributes that a copy of an `Aiming` shares with it.


class Aiming(Layer):
    """A layer with a target. `offset` is the point to aim at in the space of a followed entity.

    It can have any number of further targets. Each has a name in `_TARGETS`, and the fields `<name>_mode`,
    `<name>_x`, `<name>_y` and `<name>_z` in the record.
    """

    _SHARED: ClassVar[tuple[str, ...]] = SHARED
    _TARGETS: ClassVar[tuple[str, ...]] = ("target",)  # The kernel finds each by its place here.

    offset = VectorSetting()
    _followed: dict[str, Link | Placed]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if not issubclass(cls._RECORD, Aims):
            raise TypeError(f"the _RECORD of {cls.__name__} must derive from Aims, since it is Aiming")

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        layer = super().__new__(cls)
        layer._followed = {}
        return layer

    def _copy(self, memo: dict[Any, Any]) -> Self:
        twin = super()._copy(memo)
        twin._followed = {
            name: to.copy() if isinstance(to, Link) else to for name, to in self._followed.items()
        }
        for name, to in self._followed.items():
            if isinstance(to, Placed):
                when_copied(to, memo, partial(twin._followed.__setitem__, name))
        return twin

    def _settings(self) -> dict[str, Any]:
        followed = self._followed.items()
        return {"followed": {name: to.entity if isinstance(to, Link) else to for name, to in followed}}

    def _apply_settings(self, settings: dict[str, Any]) -> None:
        for name in self._TARGETS:
            self._aim_at(name, settings["followed"].get(name))

    @property
    def target(self) -> Target:
        """A point in the world, an entity or Transform to follow, or None. A deleted entity becomes None."""
        return self._aim("target")

    @target.setter
    def target(self, target: Target) -> None:
        self._aim_at("target", target)

    def _load_record(self, state: Mapping[str, Any]) -> Any:
        """What it follows is not saved. It stays known under any state, for the next one that follows."""
        loaded = super()._load_record(state)
        for name in self._TARGETS:
            finite(state[f"{name}_mode"], f"{name}_mode", NOTHING, FOLLOWED)
        return loaded

    def _targets(self) -> list[Followed]:
        return [self._followed.get(name) for name in self._TARGETS] if self._followed else []

    def _aim(self, name: str) -> Target:
        mode = getattr(self._core, f"{name}_mode")
        if mode == POINT:
            return tuple(getattr(self._core, f"{name}_{axis}") for axis in "xyz")
        to = self._followed.get(name) if mode == FOLLOWED else None
        return to.entity if isinstance(to, Link) else to

    def _aim_at(self, name: str, target: Target) -> None:
        old, mode = self._followed.get(name), FOLLOWED
        new: Followed = None
        if isinstance(target, Placed):
            new = target
        elif isinstance(target, int | np.integer) and not isinstance(target, bool):
            new = old if isinstance(old, Link) and old.is_to(int(target)) else Link(int(target))
        elif target is None:
            mode = NOTHING
        else:
            mode = POINT
            for axis, value in zip("xyz", as_vector(target, name), strict=True):
                setattr(self._core, f"{name}_{axis}", value)
        if new is not old:
            others = {key: to for key, to in self._followed.items() if key != name}
            self._followed = others if new is None else others | {name: new}
            self._watcher.notify()
        setattr(self._core, f"{name}_mode", mode)
