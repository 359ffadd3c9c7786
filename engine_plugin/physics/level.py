"""A world's colliders, laid out for the kernels."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.components.box_collider import BoxCollider
from engine_plugin.components.mesh_collider import MeshCollider
from engine_plugin.components.skinned_mesh import SkinnedMesh
from engine_plugin.ecs.component import core_of
from engine_plugin.ecs.database import Components, Database, current_stamp
from engine_plugin.kernels.physics.bodies import (
    BODY_BYTES,
    TRANSFORM_SIZE,
    BodiesRecord,
    BodyRecord,
    ColliderRow,
    LevelRecord,
    place_level,
    read_solids,
)
from engine_plugin.kernels.physics.tree import BOUNDS_SIZE
from engine_plugin.kernels.records import TransformRecord
from engine_plugin.kernels.runtime.memory import Buffer, declared_fields, row_dtype
from engine_plugin.kernels.runtime.types import Address
from engine_plugin.tables.collision_mesh import TreeMemory, collision_mesh, unit_cube
from engine_plugin.world.address_table import AddressTable
from engine_plugin.world.changes import ChangeTracker
from engine_plugin.world.info import EntityInfo
from engine_plugin.world.problems import Problems
from engine_plugin.world.tick import Tick


class _Member(NamedTuple):
    bodies: int
    triangles: Floats | None


class Level:
    """It watches the colliders alone, so a query between two spawns does not compare every character."""

    def __init__(self, database: Database, problems: Problems, record: LevelRecord) -> None:
        self.record = record
        self._database, self._problems = database, problems
        self._tracker = ChangeTracker(database, BoxCollider, MeshCollider)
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
            for kind in (BoxCollider, MeshCollider):
                self._table.drop((entity, kind))
            if components:
                self._add(entity, components)
            else:
                self._complaints.pop(entity, None)
        if changes:
            self._publish()
        self._is_sound = True

    def placed(self) -> Address:
        """Brings every collider to where it is now, and gives the level for a kernel."""
        self.refresh()
        place_level(self.record.address)
        return self.record.address

    def boxes(self) -> Floats:
        """Each box in the world: its centre, its rotation and its half extents."""
        self.placed()
        bodies = self._bodies.array.view(row_dtype(BodyRecord))
        return np.column_stack([bodies[bodies["is_box"]][name] for name in declared_fields(TransformRecord)])

    def solids(self) -> tuple[object, Floats]:
        """A stamp that lasts until a collider comes or goes, and each body's placement and layers."""
        level = self.placed()
        rows = np.empty((len(self._bodies.array) // BODY_BYTES, TRANSFORM_SIZE + 1))
        read_solids(level, rows.ravel())
        return self._bodies, rows

    def owners(self) -> Iterator[tuple[int, int, Floats | None]]:
        """For each body: its entity, its place among that one's, and its triangles unless it is a box."""
        for entity, member in zip(self._table.rows["entity"].tolist(), self._table.members, strict=True):
            yield from ((entity, place, member.triangles) for place in range(member.bodies))

    def invalidate(self) -> None:
        """Has it laid out again, after a collider's model has been replaced."""
        self._is_sound = False

    def close(self) -> None:
        self._is_closed = True
        self._reset()

    def _reset(self) -> None:
        self._table: AddressTable[ColliderRow, _Member] = AddressTable(ColliderRow)
        self._complaints: dict[int, set[str]] = {}
        self._tracker.forget()
        self._publish()
        self._is_sound = True

    def _add(self, entity: int, components: Components) -> None:
        info = EntityInfo(entity, components, components, self._complaints.setdefault(entity, set()))
        if (boxes := components.get(BoxCollider)) and boxes.boxes:
            self._table.put(
                (entity, BoxCollider),
                _Member(len(boxes.boxes), None),
                info,
                collider=core_of(boxes),
                mesh=unit_cube(),
            )
        if collider := components.get(MeshCollider):
            if collider.model is None and SkinnedMesh not in components:
                self._problems.note_missing(info, MeshCollider, SkinnedMesh, "needs a model of its own")
            else:
                self._problems.attempt(info, self._add_mesh, info, collider)

    def _add_mesh(self, info: EntityInfo, collider: MeshCollider) -> None:
        mesh = collision_mesh(collider.model or info.components[SkinnedMesh].model)
        self._table.put(
            (info.entity, MeshCollider), _Member(1, mesh.corners), info, collider=core_of(collider), mesh=mesh
        )

    def _publish(self) -> None:
        rows, count = len(self._table), sum(member.bodies for member in self._table.members)
        tree, bodies = TreeMemory(count), Buffer(BODY_BYTES * count, np.uint8)
        record = BodiesRecord.of(
            row_count=rows,
            rows=self._table.frozen(),
            transforms=Buffer(2 * TRANSFORM_SIZE * rows, np.float64),
            bodies=bodies,
            bounds=Buffer(BOUNDS_SIZE * count),
            tree=tree,
            scratch=tree.scratch,
        )
        self.record.point("bodies", record)
        self._bodies = bodies


def level_of(tick: Tick) -> Level:
    """The world's one level, which outlasts a rebuilding of its index."""
    if Level not in tick.kept:
        level = tick.kept[Level] = Level(tick.world.database, tick.world.problems, tick.world.level)
        tick.world.on_change.append(level.refresh)
        tick.on_close.append(level.close)
        level.refresh()
    found: Level = tick.kept[Level]
    return found
