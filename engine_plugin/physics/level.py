"""A world's colliders, laid out for the kernels."""

import numpy as np

from engine_plugin.components.box_collider import BoxCollider
from engine_plugin.components.transform import Transform
from engine_plugin.ecs.component import core_of
from engine_plugin.ecs.database import Database, current_stamp
from engine_plugin.kernels.physics.boxes import BOX_SIZE, BoxesRecord, BoxRow, LevelRecord, place_level
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.kernels.runtime.types import Doubles
from engine_plugin.world.address_table import AddressTable
from engine_plugin.world.changes import ChangeTracker
from engine_plugin.world.tick import Tick


class Level:
    """It watches the colliders alone, so a query between two spawns does not compare every character."""

    def __init__(self, database: Database) -> None:
        self.record = LevelRecord()
        self._database = database
        self._tracker = ChangeTracker(database, BoxCollider)
        self._is_closed, self._is_sound = False, True
        self._reset()

    def refresh(self) -> None:
        if self._is_closed or (self._is_sound and current_stamp() is self._tracker.stamp):
            return
        if not self._is_sound or self._tracker.is_renumbered():
            self._reset()
        self._is_sound = False  # Until the end, which Ctrl-C may keep it from reaching.
        changes = self._tracker.changes()
        for entity, components in changes.items():
            for index in range(self._counts.pop(entity, 0)):
                self._table.drop((entity, index))
            if components:
                self._add(entity, components[BoxCollider], components.get(Transform))
        if changes:
            self._publish()
        self._is_sound = True

    def placed(self) -> Doubles:
        """Brings every box to where it is now. The result lasts until the next call."""
        self.refresh()
        place_level(self.record.address)
        return self._placed.array

    def close(self) -> None:
        self._is_closed = True
        self._reset()

    def _reset(self) -> None:
        self._table: AddressTable[BoxRow, None] = AddressTable(BoxRow)
        self._counts: dict[int, int] = {}  # How many boxes each entity has.
        self._tracker.forget()
        self._publish()
        self._is_sound = True

    def _add(self, entity: int, collider: BoxCollider, transform: Transform | None) -> None:
        self._counts[entity], placement = len(collider.boxes), core_of(transform) if transform else None
        for index in range(len(collider.boxes)):
            self._table.put(
                (entity, index),
                None,
                boxes=core_of(collider),
                index=index,
                transform=placement,
                entity=entity,
            )

    def _publish(self) -> None:
        count, placed = len(self._table), Buffer(BOX_SIZE * len(self._table), np.float64)
        boxes = BoxesRecord.of(
            count=count, rows=self._table.frozen(), placed=placed, near=Buffer(count, np.int64)
        )
        self.record.point("boxes", boxes)
        self._placed = placed


def level_of(tick: Tick) -> Level:
    """The world's one level, which outlasts a rebuilding of its index."""
    if Level not in tick.kept:
        level = tick.kept[Level] = Level(tick.world.database)
        tick.world.on_change.append(level.refresh)
        tick.on_close.append(level.close)
        level.refresh()
    found: Level = tick.kept[Level]
    return found
