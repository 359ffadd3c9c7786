"""A reference to another entity that notices when the entity has gone."""

from typing import Any

import esper

from engine_plugin.components.transform import Transform


class Link:
    """`to` is an entity or a Transform. It becomes None once the entity has gone."""

    __slots__ = ("_numbering", "to")

    def __init__(self, to: int | Transform | None) -> None:
        self.to = to
        self._numbering: object = None

    def __deepcopy__(self, memo: dict[int, Any]) -> "Link":
        return Link(memo.get(id(self.to), self.to) if isinstance(self.to, Transform) else self.to)

    def entity(self) -> int | None:
        """The entity, if it still exists. After `clear_database` its number may be a stranger's."""
        if not isinstance(self.to, int):
            return None
        numbering = getattr(esper, "_entity_count", None)  # esper makes a new one when numbers start again
        if not esper.entity_exists(self.to) or self._numbering not in (None, numbering):
            self.to = None
        self._numbering = numbering
        return self.to
