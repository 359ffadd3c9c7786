"""The bodies that rays can hit."""

import numpy as np

from engine_plugin.anatomy.kinematics import Kinematics
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.clip import Clips, curves_of
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Rig
from engine_plugin.components.body_shapes import BodyShapes
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.ecs.component import core_of
from engine_plugin.kernels.physics.capsules import TargetRow
from engine_plugin.tables.shape_table import ShapeTable
from engine_plugin.world.address_table import AddressTable
from engine_plugin.world.component_table import usable_component
from engine_plugin.world.index import WorldIndex
from engine_plugin.world.info import EntityInfo

_SLACK = 1.25  # Layers may take a joint a little further than clips do.


class Targets:
    def __init__(self, world: WorldIndex) -> None:
        self._world, self._edited = world, set[int]()
        self._table: AddressTable[TargetRow, tuple[EntityInfo, ShapeTable]] = AddressTable(TargetRow)
        world.subscribe(self._entity_changed, BodyShapes)

    def table(self) -> AddressTable[TargetRow, tuple[EntityInfo, ShapeTable]]:
        while self._edited:
            entity = self._edited.pop()
            self._entity_changed(entity, None, self._world.get(entity))
        return self._table

    def _entity_changed(self, entity: int, old: EntityInfo | None, info: EntityInfo | None) -> None:
        self._table.drop(entity)
        if info and (shapes := usable_component(self._world, info, BodyShapes, Skeleton)):
            core_of(shapes).rays.watch(self._edited, entity)
            self._world.problems.attempt(info, self._add, info, shapes)

    def _add(self, info: EntityInfo, component: BodyShapes) -> None:
        rig, clips = info.rig, info.player.clips if info.player else None
        assert rig is not None
        shapes = core_of(component).table(rig)
        reach, hub, span = derived(rig, (Targets, shapes, clips), lambda: _reach(rig, shapes, clips))
        self._table.put(
            info.entity,
            (info, shapes),
            info,
            component=core_of(component),
            shapes=shapes,
            reach=reach,
            hub=hub,
            span=span,
        )


def _reach(rig: Rig, shapes: ShapeTable, clips: Clips | None) -> tuple[float, int, float]:
    """How far from the origin its shapes get, the last joint that carries them all, and how far from that.

    It takes every bone at its longest, and all in line.
    """
    rest = np.concatenate([rig.rest_pose.matrices, np.eye(4)[None]])
    lengths: Floats = np.linalg.norm(rig.rest_pose.translations, axis=1)
    for group in (group for clip in clips or () if clip.rig.matches(rig) for group in curves_of(clip)):
        if group.path == "translation":
            np.maximum.at(
                lengths, np.repeat(group.targets, np.diff(group.starts)), np.linalg.norm(group.values, axis=1)
            )
    sizes, reach = np.linalg.norm(rest[:, :3, :3], axis=1).max(axis=1), np.zeros(len(rest))
    for joint, parent in enumerate(rig.parents.tolist()):
        reach[joint] = reach[parent] + lengths[joint] * sizes[parent]
    ends = np.linalg.norm(
        shapes.rest[:, :6].reshape(-1, 2, 3) - rest[shapes.joints, None, :3, 3], axis=2
    ).max(axis=1)
    furthest, lineage = (
        float((reach[shapes.joints] + ends + shapes.rest[:, 6]).max(initial=0)),
        Kinematics(rig).lineage,
    )
    hub = max(set(range(len(rig))).intersection(*map(lineage, shapes.joints)), default=-1)
    return _SLACK * furthest, hub, _SLACK * (furthest - float(reach[hub]))
