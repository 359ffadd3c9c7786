"""Which entity hangs from which, for the two systems that place attachments."""

import weakref

import esper

from engine_plugin.anatomy.humanoid import joint_index
from engine_plugin.components.attachment import Attachment
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.components.transform import Transform
from engine_plugin.kernels.runtime.memory import address_of
from engine_plugin.kernels.world.attachments import SOCKET_COLUMNS, place_attachments
from engine_plugin.world.address_table import Roster
from engine_plugin.world.index import Actor, Scene


def note_waiting(scene: Scene, actor: Actor, kind: type, other: int, needed: type) -> None:
    """Warns that something of an actor waits for another entity to get a component."""
    scene.note_missing(Actor(other, {}, actor.complaints), kind, needed, f"from entity {actor.entity} waits")


class Sockets:
    """An entity's *depth* is how many entities it hangs from. `levels[d - 1]` has those at depth d."""

    def __init__(self, scene: Scene) -> None:
        self._scene: Scene = weakref.proxy(scene)
        self.levels: list[Roster[object]] = []
        self.depths: dict[int, int] = {}
        self.deepened: set[int] = set()  # entities whose depth has changed, until someone clears it
        self._changed: dict[int, None] = {}
        self._wanted: dict[int, int] = {}  # child: parent, also where that does not work
        self._children: dict[int, set[int]] = {}  # the reverse
        self._rows: dict[int, tuple[object, tuple[int, ...]]] = {}  # of the children that follow
        self._refused: set[int] = set()  # those that would close a cycle
        self._adrift: set[int] = set()  # those whose parent is no actor, so that the scene would miss its end
        scene.subscribe(self, Attachment)

    def _actor_changed(self, entity: int, actor: Actor | None) -> None:
        if entity in self._wanted or (actor and Attachment in actor.components):
            self._changed[entity] = None
        if entity in self._children:
            self._changed.update(dict.fromkeys(self._children[entity]))

    def refresh(self) -> None:
        for entity in self._adrift:
            if not esper.entity_exists(self._wanted[entity]):
                self._changed[entity] = None
        while self._changed:
            self._take_changes()

    def place(self, shallowest: int = 1, deepest: int | None = None) -> None:
        for level in self.levels[shallowest - 1 : deepest]:
            place_attachments(level.table)

    def _take_changes(self) -> None:
        entities = sorted({*self._changed, *self._refused})
        self._changed.clear()
        self._refused.clear()
        before = {entity: self._wanted.get(entity) for entity in entities if entity in self._rows}
        for entity in entities:
            self._release(entity)
        # Of the attachments in a cycle, the newest is refused.
        entities.sort(key=lambda entity: before.get(entity, 0) != self._parent_of(entity))
        for entity in entities:
            if actor := self._scene.actors.get(entity):
                self._attach(actor)
        for entity in entities:
            self._file(entity)
        while self.levels and not self.levels[-1]:
            self.levels.pop()

    def _parent_of(self, entity: int) -> int | None:
        actor = self._scene.actors.get(entity)
        attachment: Attachment | None = actor.components.get(Attachment) if actor else None
        return attachment.parent if attachment else None

    def _release(self, entity: int) -> None:
        self._rows.pop(entity, None)
        self._adrift.discard(entity)
        if (parent := self._wanted.pop(entity, None)) is not None:
            self._children[parent].remove(entity)
            if not self._children[parent]:
                del self._children[parent]

    def _attach(self, actor: Actor) -> None:
        scene, attachment = self._scene, self._scene.claim(actor, Attachment)
        if attachment is None:
            return
        attachment._watcher = self._changed, actor.entity
        had_parent, parent = attachment.parent is not None, attachment._link.entity()
        if parent is None:
            if had_parent and attachment.delete_with_parent and esper.entity_exists(actor.entity):
                esper.delete_entity(actor.entity)
                self._changed.update(dict.fromkeys(self._children.get(actor.entity, ())))
            return
        self._wanted[actor.entity] = parent
        self._children.setdefault(parent, set()).add(actor.entity)
        if scene.actors.get(parent) is None:
            self._adrift.add(actor.entity)
        if actor.transform is None:
            scene.note_missing(actor, Attachment, Transform)
        else:
            scene.attempt(actor, self._follow, actor, attachment, parent)

    def _follow(self, actor: Actor, attachment: Attachment, parent: int) -> None:
        chain = [actor.entity, parent]
        while chain[-1] in self._rows:
            chain.append(self._wanted[chain[-1]])
        if chain[-1] == actor.entity:
            self._refused.add(actor.entity)
            raise ValueError(
                f"its Attachment would close a cycle of entities: {' to '.join(map(str, chain))}"
            )
        mount = self._scene.actors.get(parent)
        skeleton, transform = (mount.skeleton, mount.transform) if mount else (None, None)
        joint = 0, 0, -1
        if attachment.joint is not None:
            if skeleton is None:
                note_waiting(self._scene, actor, Attachment, parent, Skeleton)
                return
            joint = (
                skeleton._address,
                address_of(skeleton._table.rest_skeleton),
                joint_index(skeleton.rig, attachment.joint, "Attachment"),
            )
        ends = (end._address if end else 0 for end in (actor.transform, transform))
        self._rows[actor.entity] = (actor, mount), (attachment._address, *ends, *joint)

    def _file(self, entity: int) -> None:
        """Puts an entity at its depth, and then those that hang from it, if that has changed."""
        waiting = [entity]
        for entity in waiting:
            old = self.depths.pop(entity, 0)
            if old:
                self.levels[old - 1].drop(entity)
            depth = self.depths.get(self._wanted[entity], 0) + 1 if entity in self._rows else 0
            if depth:
                self.depths[entity] = depth
                self.levels += [Roster(SOCKET_COLUMNS) for _ in range(depth - len(self.levels))]
                self.levels[depth - 1].put(entity, *self._rows[entity])
            if depth != old:
                self.deepened.add(entity)
                waiting += [child for child in self._children.get(entity, ()) if child in self._rows]
