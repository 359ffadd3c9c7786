"""Keeps each component or layer to one entity."""

from collections.abc import Iterable
from typing import Any, TypeVar

from engine_plugin.world.info import EntityInfo
from engine_plugin.world.problems import Problems

_C = TypeVar("_C")


class Claims:
    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        self._owners: dict[int, int] = {}  # By the id of an object, its entity.
        self.refused: set[int] = set()  # These entities wait for another to let go, and are tried again.

    def take(self, info: EntityInfo, thing: object, claimed: list[Any], noun: str = "") -> bool:
        """Whether `thing` is this entity's. If it has just become so, it is added to `claimed`."""
        owner = self._owners.get(id(thing))
        if owner is None:
            self._owners[id(thing)] = info.entity
            claimed.append(thing)
        elif owner != info.entity:
            self.refused.add(info.entity)
            cause = f"its {type(thing).__name__}{noun} already belongs to entity {owner}"
            self._problems.complain(info, ValueError(f"{cause}. Give it its own, or a copy.deepcopy"))
            return False
        return True

    def component(self, info: EntityInfo, kind: type[_C]) -> _C | None:
        """The entity's component of this type, unless another entity has the same object."""
        component: _C | None = info.components.get(kind)
        return component if component is not None and self.take(info, component, info.claimed) else None

    def release(self, claimed: Iterable[object]) -> None:
        for thing in claimed:
            del self._owners[id(thing)]
