"""Which entity hangs from which, for the two systems that place attachments."""

import itertools
from collections.abc import Container, Hashable
from typing import NamedTuple

import esper
import numpy as np

from engine_plugin.anatomy.humanoid import joint_index
from engine_plugin.components.attachment import Attachment
from engine_plugin.components.grip import Grip, take_hold
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.components.transform import Transform
from engine_plugin.ecs.component import core_of
from engine_plugin.kernels.runtime.memory import Owner
from engine_plugin.kernels.runtime.types import Longs
from engine_plugin.kernels.world.attachments import AttachmentRow, place_attachments
from engine_plugin.layers.layer import Layer
from engine_plugin.tables.rig_table import rig_table
from engine_plugin.world.address_table import AddressTable
from engine_plugin.world.followers import Followers
from engine_plugin.world.index import WorldIndex
from engine_plugin.world.info import EntityInfo


class _Joint(NamedTuple):
    """Where on its parent an entity hangs, as fields of an `AttachmentRow`."""

    attachment: Owner
    parent: Owner | None
    parent_skeleton: Owner | None = None
    parent_at_rest: Owner | None = None
    joint: int = -1
    socket: Owner | None = None


class AttachmentGraph:
    """An entity's *depth* is how many entities it hangs from."""

    def __init__(self, world: WorldIndex) -> None:
        self._world = world
        self.deepest = 0
        self.depths: dict[Hashable, int] = {}  # By entity, and by its Transform.
        self.moved: set[Hashable] = set()  # The keys whose depth has changed, until someone clears it.
        self._table: AddressTable[AttachmentRow, Transform] = AddressTable(AttachmentRow)
        self._order: Longs = np.zeros(0, np.int64)  # The rows by depth.
        self._ends = [0]  # For each depth, where in that order it ends.
        self._changed: set[int] = set()
        self._children = Followers()  # This includes those that cannot follow yet.
        self._hung: dict[int, tuple[int, _Joint]] = {}  # By child, the parent that it does follow.
        self._refused: set[int] = set()  # These would close a cycle.
        self.holds: dict[int, dict[int, list[Layer]]] = {}  # By holder and prop, the layers of Grips.
        self.regripped: set[int] = set()  # The holders whose layers have changed, until someone clears it.
        world.subscribe(self._entity_changed, Attachment, Grip)

    def refresh(self) -> None:
        if not self._changed:
            return
        while self._changed:
            self._take_changes()
        depths = self._table.rows["depth"]
        self._order, self.deepest = depths.argsort(kind="stable"), int(depths.max(initial=0))
        self._ends = np.bincount(depths, minlength=1).cumsum().tolist()

    def place(self, shallowest: int, deepest: int) -> None:
        """Sets the Transforms at these depths, parents first."""
        deepest = min(deepest, self.deepest)
        if shallowest <= deepest:
            place_attachments(self._table.rows, self._order[self._ends[shallowest - 1] : self._ends[deepest]])

    def _entity_changed(self, entity: int, old: EntityInfo | None, info: EntityInfo | None) -> None:
        if any(one and (Attachment in one.components or Grip in one.components) for one in (old, info)):
            self._changed.add(entity)
        if entity in self._children and not (
            old and info and old.transform is info.transform and old.skeleton is info.skeleton
        ):
            self._changed.update(self._children.of(entity))

    def _take_changes(self) -> None:
        entities, self._refused = sorted(self._changed | self._refused), set()
        self._changed.clear()
        newer = []  # Those with another parent than before. Only they can close a cycle or change depths.
        for entity in entities:
            before = self._hung.pop(entity, (None,))[0]
            self._children.remove(entity)
            self._let_go(before, entity)
            if info := self._world.get(entity):
                self._attach(info)
            if self._hung.get(entity, (None,))[0] != before:
                newer.append(entity)
        stale = self._with_descendants(newer)
        depths: dict[int, int] = {}
        for entity in stale:
            self._find_depth(entity, stale, depths, newer)
        for entity in dict.fromkeys([*entities, *stale]):
            self._file(entity, depths.get(entity, self.depths.get(entity, 0)))

    def _attach(self, info: EntityInfo) -> None:
        world = self._world
        attachment = world.claims.component(info, Grip) or world.claims.component(info, Attachment)
        if attachment is None:
            return
        kind = Grip if isinstance(attachment, Grip) else Attachment
        if kind is Grip and Attachment in info.components:
            world.problems.warn(info, f"entity {info.entity} has a Grip, so its Attachment does nothing")
        core = core_of(attachment)
        core.watcher.watch(self._changed, info.entity)
        had_parent, parent = core.parent.entity is not None, core.parent.resolve(world.database)
        if parent is None:
            if had_parent and attachment.delete_with_parent and world.database.is_alive(info.entity):
                esper.delete_entity(info.entity)
                self._changed.update(self._children.of(info.entity))
            return
        mount = world.include(parent)
        self._children.add(info.entity, parent)
        if info.transform is None:
            world.problems.note_missing(info, kind, Transform)
        elif core.joint is None and kind is Attachment:
            self._hung[info.entity] = parent, _Joint(core.record, mount.transform)
        elif mount.rig is None:
            world.problems.note_waiting(info, kind, parent, Skeleton)
        elif isinstance(attachment, Grip):
            world.problems.attempt(info, self._grip, info, attachment, mount)
        elif core.joint is not None and world.problems.attempt(
            info, joint_index, mount.rig, core.joint, "Attachment"
        ):
            at_rest, joint = rig_table(mount.rig).rest_skeleton, mount.rig.index(core.joint)
            self._hung[info.entity] = (
                parent,
                _Joint(core.record, mount.transform, mount.skeleton, at_rest, joint),
            )

    def _grip(self, info: EntityInfo, grip: Grip, holder: EntityInfo) -> None:
        assert holder.rig is not None
        assert info.transform is not None
        prop = info.mesh.model if info.mesh else None
        joint, socket, layers = take_hold(grip, holder.rig, holder.transform, prop, info.transform)
        at_rest = rig_table(holder.rig).rest_skeleton
        palm = _Joint(core_of(grip).record, holder.transform, holder.skeleton, at_rest, joint, socket)
        self._hung[info.entity] = holder.entity, palm
        self.holds.setdefault(holder.entity, {})[info.entity] = layers
        self.regripped.add(holder.entity)

    def _let_go(self, holder: int | None, prop: int) -> None:
        if holder is not None and prop in self.holds.get(holder, ()):
            del self.holds[holder][prop]
            self.regripped.add(holder)
            if not self.holds[holder]:
                del self.holds[holder]

    def _with_descendants(self, entities: list[int]) -> dict[int, None]:
        found, waiting = dict.fromkeys(entities), list(entities)
        for entity in waiting:
            children = [child for child in self._children.of(entity) if child not in found]
            found.update(dict.fromkeys(children))
            waiting += children
        return found

    def _find_depth(
        self, entity: int, stale: Container[int], depths: dict[int, int], newer: list[int]
    ) -> None:
        """Walks up to an entity whose depth is known, and fills in `depths` on the way back."""
        way: dict[int, None] = {}
        above = entity
        while above in stale and above not in depths and above in self._hung:
            if above in way:
                self._refuse([*way][[*way].index(above) :], newer)
                way, above = {}, entity
            else:
                way[above], above = None, self._hung[above][0]
        depth = depths.setdefault(above, 0) if above in stale else self.depths.get(above, 0)
        depths.update(zip(reversed(way), itertools.count(depth + 1)))

    def _refuse(self, cycle: list[int], newer: list[int]) -> None:
        """Opens a cycle at its newest attachment."""
        newest = cycle.index(max(set(cycle).intersection(newer)))
        chain = [*cycle[newest:], *cycle[: newest + 1]]
        self._let_go(self._hung.pop(chain[0])[0], chain[0])
        self._refused.add(chain[0])
        cause = f"its Attachment would close a cycle of entities: {' to '.join(map(str, chain))}"
        self._world.problems.complain(self._world.include(chain[0]), ValueError(cause))

    def _file(self, entity: int, depth: int) -> None:
        before, former = self.depths.pop(entity, 0), self._table.drop(entity)
        self.depths.pop(former, None)
        transform = None
        if depth:
            info = self._world.include(entity)
            transform = info.components[Transform]
            self._table.put(entity, transform, self._hung[entity][1], transform=info.transform, depth=depth)
            self.depths[entity] = self.depths[transform] = depth
        if depth != before or transform is not former:
            self.moved.update(filter(None, [entity, former, transform]))
