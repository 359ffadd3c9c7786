"""Finds the entities that have changed. esper has no hooks for that."""

from collections.abc import Mapping
from itertools import compress
from operator import ne
from typing import Any, TypeAlias

import esper

Components: TypeAlias = dict[type, Any]


class _Probe:
    """No entity has one. Its query gives the same empty list until anything in the world changes."""


class WorldWatch:
    """Watches the entities of the current world that have a component of one of `types`."""

    def __init__(self) -> None:
        self.world = esper.current_world
        self._types: list[type] = []
        self._probe: object = None
        self._seen: dict[int, Components] = {}
        self._entities: set[int] = set()  # the keys of _seen, since sets subtract faster

    def add_types(self, *types: type) -> None:
        self._types += [kind for kind in types if kind not in self._types]
        self._probe = None

    def is_stale(self) -> bool:
        return esper.get_component(_Probe) is not self._probe and esper.current_world == self.world

    def changes(self) -> dict[int, Components | None]:
        """A copy of the components of each entity that is new or different. None for one that has gone."""
        self._probe = esper.get_component(_Probe)
        table, owners = _database(self._types)
        seen = self._seen
        try:
            changed = list(compress(seen, map(ne, seen.values(), map(table.get, seen))))
        except Exception:  # a game has replaced a component whose == raises, as that of an array does
            changed = list(seen)
        for entities in owners:
            changed += entities - self._entities

        found: dict[int, Components | None] = dict.fromkeys(changed)
        for entity in found:
            components = table.get(entity)
            if components and not components.keys().isdisjoint(self._types):
                found[entity] = seen[entity] = dict(components)
                self._entities.add(entity)
            else:
                seen.pop(entity, None)
                self._entities.discard(entity)
        return found


def _database(types: list[type]) -> tuple[Mapping[int, Components], list[set[int]]]:
    """Components by entity, and the entities that have each type.

    esper's own tables let C do all the comparing. Its queries give the same answer several times more slowly,
    and serve if a later esper keeps its tables elsewhere.
    """
    table, owners = getattr(esper, "_entities", None), getattr(esper, "_components", None)
    if isinstance(table, dict) and isinstance(owners, dict):
        return table, [owners[kind] for kind in types if kind in owners]
    return _queried(types)


def _queried(types: list[type]) -> tuple[Mapping[int, Components], list[set[int]]]:
    table: dict[int, Components] = {}
    for kind in types:
        for entity, component in esper.get_component(kind):  # type: ignore[var-annotated]
            table.setdefault(entity, {})[kind] = component
    return table, [set(table)]
