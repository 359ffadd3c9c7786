"""The only reader of esper's private tables. pyproject.toml holds esper to the releases that were tested.

esper has no hooks, and its functions serve only the current world. Its own tables let C do the comparing
that finds changes, and stay with their world whichever is current.
"""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import esper

Components: TypeAlias = dict[type, Any]

NO_STAMP = object()  # `current_stamp` never gives it.
# Where a world that is not current keeps these, in `esper._context_map`.
_COUNTER, _ENTITIES, _PROCESSORS = 0, 2, 6


class _Probe:
    """No entity has one. Its query gives the same empty list until anything in the world changes."""


class Database:
    """The tables of the world that was current when this was made."""

    def __init__(self) -> None:
        self.name = esper.current_world
        self.entities: dict[int, Components] = esper._entities
        self.by_type: dict[type, set[int]] = esper._components
        self.dying = esper._dead_entities  # They are deleted when the next tick starts.
        self.handlers: dict[str, set[Any]] = esper.event_registry  # These are weak references.

    @property
    def processors(self) -> list[esper.Processor]:
        if self.is_current():
            return esper._processors
        stored: Any = esper._context_map[self.name][_PROCESSORS] if self.exists() else []
        return list(stored)

    def is_current(self) -> bool:
        return esper._entities is self.entities

    def exists(self) -> bool:
        """False once the world is deleted, even if another has taken its name."""
        stored = esper._context_map.get(self.name)
        return self.is_current() or (stored is not None and stored[_ENTITIES] is self.entities)

    def numbering(self) -> object:
        """An entity's number means one entity only for as long as this stays the same object."""
        if self.is_current():
            return esper._entity_count  # `clear_database` makes a new one.
        return esper._context_map[self.name][_COUNTER] if self.exists() else None

    def is_alive(self, entity: int) -> bool:
        return entity in self.entities and entity not in self.dying

    def stamp(self) -> object:
        """What `current_stamp` gives while this world is current and stays as it is."""
        return esper.get_component(_Probe) if self.is_current() else NO_STAMP


def current_stamp() -> object:
    """An object that stays the same until a component comes or goes, or another world becomes current."""
    return esper._cache_dirty or esper._get_component_cache.get(_Probe)


def current_numbering() -> object:
    return esper._entity_count


def current_dying() -> set[int]:
    return esper._dead_entities


def current_entities() -> dict[int, Components]:
    """The components of the current world by entity, oldest first."""
    return esper._entities


def add_processor(processor: esper.Processor, priority: int) -> None:
    """Like esper's, but a tick that is under way goes on with its own list, and so repeats nobody."""
    esper._processors = list(esper._processors)
    esper.add_processor(processor, priority)


def remove_processor(kind: type[esper.Processor]) -> None:
    """Likewise, so that it skips nobody."""
    esper._processors = list(esper._processors)
    esper.remove_processor(kind)


def add_last(processor: esper.Processor) -> None:
    """Unlike `add_processor`, it also runs in a tick that is under way."""
    processor.priority = -(10**9)
    esper._processors.append(processor)
    esper._processors_dict[type(processor)] = processor


@contextmanager
def in_world(name: str) -> Iterator[None]:
    previous = esper.current_world
    esper.switch_world(name)
    try:
        yield
    finally:
        esper.switch_world(previous)


@contextmanager
def scratch_world() -> Iterator[None]:
    """An empty esper world for one of our commands, which a program may call in the middle of its own."""
    name = "esper-rig command"
    try:
        with in_world(name):
            yield
    finally:
        esper.delete_world(name)


def next_number() -> int:
    """That which the current world will give its next entity."""
    return int(repr(esper._entity_count).strip("count()"))  # A counter shows its value in no other way.


def renumber(number: int) -> None:
    """Starts a numbering that goes on from here, so that no earlier link or event reaches its entities."""
    esper._entity_count = itertools.count(number)


def replace_entities(entities: dict[int, Components]) -> None:
    """Makes these the current world's."""
    for table in (esper._entities, esper._components, esper._dead_entities):
        table.clear()
    for entity, components in entities.items():
        esper._entities[entity] = {}
        for kind, component in components.items():
            esper.add_component(entity, component, kind)
    esper.clear_cache()
