"""What our components have in common."""

import copy
from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar

from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import Floats
from engine_plugin.ecs.lock import locked
from engine_plugin.kernels.physics.mover import MoverRecord
from engine_plugin.kernels.records import TransformRecord

_Core = TypeVar("_Core", covariant=True)
_C = TypeVar("_C", bound="Component[Any]")


class Component(Generic[_Core]):
    """The public face of a *core*: the one object through which the package works with the component.

    The core owns the memory that kernels work on, so even a shallow copy must be a deep one.
    """

    __slots__ = ("__weakref__", "_core")

    _core: _Core

    def __copy__(self) -> Self:
        return copy.deepcopy(self)

    @locked
    def __deepcopy__(self, memo: dict[Any, Any]) -> Self:
        twin = self._copy(memo)
        for action in memo.pop((when_copied, id(self)), ()):
            action(twin)
        return twin

    def _copy(self, memo: dict[Any, Any]) -> Self:
        raise NotImplementedError

    def _arguments(self) -> dict[str, Any]:
        """What a saved world makes it with, and nothing changes later. "*" has the unnamed arguments."""
        return {}

    def _settings(self) -> dict[str, Any]:
        """What can change later and is not in its state, such as entities and assets."""
        return {}

    def _state(self) -> Any:
        """The rest, for `set_state`, or None."""
        return getattr(self, "get_state", lambda: None)()

    def _apply_settings(self, settings: dict[str, Any]) -> None:
        for name, value in settings.items():
            setattr(self, name, value)

    def _take_core(self, other: Self) -> None:
        """Becomes another component, while a game goes on holding this one."""
        self._core = other._core


class Placed(Component[TransformRecord]):
    """The base of `Transform`, for the packages that lie below the components."""

    __slots__ = ()


class Grounded(Component[MoverRecord]):
    """The base of `CharacterMover`, likewise."""

    __slots__ = ()

    def ground_height(self, x: ArrayLike, z: ArrayLike) -> Floats:
        raise NotImplementedError


def core_of(component: Component[_Core]) -> _Core:
    return component._core


def arguments_of(component: Component[Any]) -> dict[str, Any]:
    return component._arguments()


def settings_of(component: Component[Any]) -> dict[str, Any]:
    return component._settings()


def state_of(component: Component[Any]) -> Any:
    return component._state()


def apply_settings(component: Component[Any], settings: dict[str, Any]) -> None:
    component._apply_settings(settings)


def take_core(component: _C, other: _C) -> None:
    """The world's index has to be built again afterwards."""
    component._take_core(other)


def when_copied(component: _C, memo: dict[Any, Any], action: Callable[[_C], object]) -> None:
    """Calls `action` with the component's copy, if the same `deepcopy` has made one or makes one later."""
    if id(component) in memo:
        action(memo[id(component)])
    else:
        memo.setdefault((when_copied, id(component)), []).append(action)


class Watcher:
    """Tells a system that an object of one of its entities needs another look."""

    __slots__ = ("_changed", "_entity")

    def __init__(self) -> None:
        self._changed: set[int] | None = None
        self._entity = 0

    def watch(self, changed: set[int], entity: int) -> None:
        """From now on `notify` adds `entity` to `changed`."""
        self._changed, self._entity = changed, entity

    @locked
    def notify(self) -> None:
        if self._changed is not None:
            self._changed.add(self._entity)
