"""Finds the entities that have changed."""

from collections.abc import Container
from itertools import compress
from operator import itemgetter, ne

from engine_plugin.ecs.database import NO_STAMP, Components, Database


class ChangeTracker:
    """Watches the entities of one world that have a component of one of its types."""

    def __init__(self, database: Database, *types: type) -> None:
        self._database = database
        self._types = set(types)
        self.stamp: object = NO_STAMP  # See `Database.stamp`.
        self.forget()

    def forget(self) -> None:
        """Has the next `changes` report every entity as new."""
        self.stamp = NO_STAMP
        self._numbering = self._database.numbering()
        self._seen: dict[int, Components] = {}
        self._entities: set[int] = set()  # These are the keys of `_seen`, since sets subtract faster.

    def add_types(self, *types: type) -> None:
        if not self._types.issuperset(types):
            self._types.update(types)
            self.stamp = NO_STAMP

    def include(self, entity: int) -> Components:
        """Watches a living entity, whatever its components, and returns a copy of them."""
        components = self._seen[entity] = dict(self._database.entities[entity])
        self._entities.add(entity)
        return components

    def is_renumbered(self) -> bool:
        """Whether every entity seen so far is gone, as after `clear_database`, though its number may live."""
        return self._database.numbering() is not self._numbering

    def changes(self, also: Container[int] = ()) -> dict[int, Components | None]:
        """A copy of the components of each entity that is new or different, and None for one that has gone.

        An entity that has lost all the types counts as gone, unless it is in `also`.
        """
        self.stamp = self._database.stamp()
        entities, seen = self._database.entities, self._seen
        try:
            changed = list(compress(seen, map(ne, seen.values(), map(entities.get, seen))))
        except Exception:  # A game has replaced a component whose == raises, as that of an array does.
            changed = list(seen)
        for owners in filter(None, map(self._database.by_type.get, self._types)):
            changed += owners - self._entities

        found: dict[int, Components | None] = dict.fromkeys(changed)
        for entity in found:
            components = entities.get(entity)
            if components is not None and (entity in also or not self._types.isdisjoint(components)):
                found[entity] = self.include(entity)
            else:
                seen.pop(entity, None)
                self._entities.discard(entity)
        return dict(sorted(found.items(), key=itemgetter(0)))
