"""Groups a world's skeletons by rig, for a game's own processors."""

from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from engine_plugin.assets.rig import Rig
from engine_plugin.ecs.lock import locked
from engine_plugin.kernels.edits import PoseRow
from engine_plugin.layers.batch import SkeletonBatch
from engine_plugin.layers.pose_access import PoseAccess
from engine_plugin.world.address_table import AddressTable
from engine_plugin.world.index import WorldIndex
from engine_plugin.world.info import EntityInfo
from engine_plugin.world.tick import current_tick


class _Query:
    """The skeletons whose entities have all of `kinds`. A batch is kept until one of its members changes."""

    def __init__(self, kinds: frozenset[type], world: WorldIndex) -> None:
        self._kinds = kinds
        self._tables: dict[Rig, AddressTable[PoseRow, EntityInfo]] = {}
        self._batches: dict[Rig, SkeletonBatch] = {}
        world.subscribe(self._entity_changed)

    def batches(self) -> list[SkeletonBatch]:
        for rig in self._tables.keys() - self._batches.keys():
            table = self._tables[rig]
            rows, owners = table.snapshot(PoseRow)
            infos = sorted(table.members, key=attrgetter("entity"))
            access = PoseAccess(infos[0].rig or rig, rows[rows["entity"].argsort()], np.ones(len(rows)))
            self._batches[rig] = SkeletonBatch(access, list(map(attrgetter("live"), infos)), owners)
        return sorted(self._batches.values(), key=lambda batch: batch.entities[0])

    def _entity_changed(self, entity: int, old: EntityInfo | None, info: EntityInfo | None) -> None:
        if old and old.rig is not None and self._kinds <= old.components.keys():
            self._batches.pop(old.rig, None)
            self._tables[old.rig].drop(entity)
            if not self._tables[old.rig]:
                del self._tables[old.rig]
        if info and info.rig is not None and self._kinds <= info.components.keys():
            self._batches.pop(info.rig, None)
            if info.rig not in self._tables:
                self._tables[info.rig] = AddressTable(PoseRow)
            self._tables[info.rig].put(entity, info, info)


@dataclass(frozen=True)
class _QueryOf:
    kinds: frozenset[type]

    def __call__(self, world: WorldIndex) -> _Query:
        return _Query(self.kinds, world)


@locked
def skeleton_batches(*component_types: type) -> list[SkeletonBatch]:
    """One batch for each rig in the current world, of the entities that also have all these components.

    Call it in every tick: it costs next to nothing. Rows are in the order of their entities.
    """
    for kind in component_types:
        if not isinstance(kind, type):
            raise TypeError(f"skeleton_batches takes component classes, not {kind!r}")
    world = current_tick("skeleton_batches()").world
    world.refresh()
    return world.shared(_QueryOf(frozenset(component_types))).batches()
