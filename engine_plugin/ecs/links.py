"""A reference to an entity that never comes to mean another."""

import esper

from engine_plugin.ecs.database import Database, current_numbering


class Link:
    """`entity` becomes None once a system has found that the entity is gone.

    Numbers start again after `clear_database`, and each world has its own, so a link remembers which
    numbering its number is of.
    """

    __slots__ = ("_numbering", "_world", "entity")

    def __init__(self, entity: int | None) -> None:
        self.entity = entity
        self._numbering = current_numbering()
        self._world: str | None = esper.current_world  # It becomes None when a world resolves the link.

    def copy(self) -> "Link":
        twin = Link(self.entity)
        twin._numbering, twin._world = self._numbering, self._world
        return twin

    def is_to(self, entity: int) -> bool:
        """Whether a new link to this number would mean the same."""
        return self.entity == entity and self._numbering is current_numbering()

    def resolve(self, database: Database) -> int | None:
        """The entity, if it is alive in the world of whatever holds this link."""
        if self.entity is None:
            return None
        numbering = database.numbering()
        if self._world not in (None, database.name):  # The game named the entity from another world.
            self._numbering = numbering
        self._world = None
        if self._numbering is not numbering or not database.is_alive(self.entity):
            self.entity = None
        return self.entity
