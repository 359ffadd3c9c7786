"""Sorts the layers of a world's entities into calls. It knows a layer only by what that declares."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from engine_plugin.components.body_shapes import BodyShapes
from engine_plugin.components.face import Face
from engine_plugin.components.locomotion import Locomotion
from engine_plugin.components.pose_override import PoseOverride
from engine_plugin.components.procedural_pose import ProceduralPose
from engine_plugin.components.ragdoll import Ragdoll
from engine_plugin.components.secondary_motion import SecondaryMotion
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.components.state_machine import StateMachine
from engine_plugin.components.transform import Transform
from engine_plugin.ecs.component import core_of
from engine_plugin.ecs.links import Link
from engine_plugin.kernels.runtime.memory import AddressArray, Owner
from engine_plugin.layers.layer import (
    Layer,
    in_running_order,
    overruled,
    prepare_layer,
    targets_of,
    watcher_of,
)
from engine_plugin.layers.step import Followed
from engine_plugin.world.attachments import AttachmentGraph
from engine_plugin.world.claims import Claims
from engine_plugin.world.component_table import usable_component
from engine_plugin.world.contexts import context_of
from engine_plugin.world.followers import Followers
from engine_plugin.world.index import WorldIndex
from engine_plugin.world.info import EntityInfo
from engine_plugin.world.layer_calls import CallKey, LayerCall, Order

HOLDERS = ProceduralPose, StateMachine, Locomotion, Ragdoll, Face, SecondaryMotion, PoseOverride


class _Bound(NamedTuple):
    """What has been done for one entity."""

    claimed: list[Layer]
    calls: list[tuple[LayerCall, Layer]]


class LayerSchedule:
    def __init__(self, world: WorldIndex) -> None:
        self._world, self._attachments = world, world.shared(AttachmentGraph)
        self.calls: list[LayerCall] = []  # They are in running order.
        self._by_key: dict[CallKey, LayerCall] = {}
        self._changed: set[int] = set()  # These entities are to be bound again.
        self._bound: dict[int, _Bound] = {}
        self._claims = Claims(world.problems)
        self._followers = Followers()
        self._serials = itertools.count()
        world.subscribe(self._entity_changed, *HOLDERS, BodyShapes)

    def refresh(self) -> None:
        """Call it before the first layer runs, and not again in that tick."""
        moved = self._attachments.moved
        for key in moved:
            self._changed.update(self._followers.of(key))
            if isinstance(key, int) and key in self._bound:
                self._changed.add(key)
        moved.clear()
        self._changed |= self._attachments.regripped
        self._attachments.regripped.clear()
        if not self._changed:
            return
        refused, self._claims.refused = self._claims.refused, set()
        entities = [*sorted(self._changed - refused), *sorted(refused)]
        self._changed.clear()
        for entity in entities:  # All let go at once, so that a layer can move between entities.
            self._unbind(entity)
        for entity in entities:
            if info := self._world.get(entity):
                self._bind(info)
        self._by_key = {key: call for key, call in self._by_key.items() if call.table.members}
        self.calls = sorted(self._by_key.values(), key=lambda call: call.key.turn)

    def _entity_changed(self, entity: int, old: EntityInfo | None, info: EntityInfo | None) -> None:
        """A layer may change the world. Rows then last out the tick, unless their skeleton goes."""
        if entity in self._bound:
            self._changed.add(entity)
            if not (old and info and old.skeleton is info.skeleton):
                self._unbind(entity)
        elif info and not info.components.keys().isdisjoint(HOLDERS):
            self._changed.add(entity)
        if entity in self._followers and not (old and info and old.transform is info.transform):
            self._changed.update(self._followers.of(entity))

    def _layers_of(self, info: EntityInfo) -> list[Layer]:
        """All of an entity's layers, in the order that they apply."""
        machine = self._world.claims.component(info, StateMachine)
        layers = list(core_of(machine).layers.values()) if machine else []
        layers += self._components(info, Locomotion)
        own = [
            one for _, held in sorted(self._attachments.holds.get(info.entity, {}).items()) for one in held
        ]
        if pose := usable_component(self._world, info, ProceduralPose, Skeleton):
            core_of(pose).watcher.watch(self._changed, info.entity)
            own[:0] = core_of(pose).layers
        layers += in_running_order(own)
        layers += self._components(info, Face, SecondaryMotion)
        ragdoll = usable_component(self._world, info, Ragdoll, Skeleton)
        overruling = [*([core_of(ragdoll)] if ragdoll else ()), *self._components(info, PoseOverride)]
        return overruled(layers, overruling) if overruling else layers

    def _components(self, info: EntityInfo, *kinds: type[Layer]) -> Iterator[Layer]:
        """Those of these layers that the entity has as components."""
        for kind in kinds:
            if kind in info.components:
                self._world.problems.note_missing(info, kind, Skeleton)
                yield info.components[kind]

    def _unbind(self, entity: int) -> None:
        if bound := self._bound.pop(entity, None):
            self._claims.release(bound.claimed)
            for call, layer in bound.calls:
                call.table.drop(id(layer))
                call.is_changed = True
            self._followers.remove(entity)

    def _bind(self, info: EntityInfo) -> None:
        layers = self._layers_of(info)
        if info.rig is None or not layers:
            return
        bound = self._bound[info.entity] = _Bound([], [])
        context = context_of(self._world, info, self._serials)
        if shapes := info.components.get(BodyShapes):
            core_of(shapes).layers.watch(self._changed, info.entity)
        order = Order(self._attachments.depths.get(info.entity, 0), 0, False, 0)
        for layer in layers:
            if not self._claims.take(info, layer, bound.claimed, " layer"):
                continue
            watcher_of(layer).watch(self._changed, info.entity)
            try:
                step = prepare_layer(layer, context)
            except Exception as error:
                error.add_note(f"While binding the layer {type(layer).__name__}")
                self._world.problems.complain(info, error)
                continue
            if self._bound.get(info.entity) is not bound:  # The game's `bind` has deleted the entity.
                return
            context.earlier.append(layer)
            if isinstance(layer, Locomotion):
                self._world.problems.note_misplaced(info, Locomotion)
            targets = targets_of(layer)
            transforms, target_depth = self._follow(info, layer, targets) if targets else (None, 0)
            if target_depth <= order.depth:  # Such a target is in place by then.
                target_depth = 0
            order = order.then(step.calls_game or target_depth > 0)
            key = CallKey(order, target_depth, type(layer), step.run or info.rig, step.calls_game)
            call = self._by_key.get(key) or self._by_key.setdefault(key, LayerCall(key))
            call.table.put(
                id(layer),
                (layer, info),
                info,
                layer=core_of(layer),
                plan=step.plan,
                link=step.link,
                target_count=len(targets),
                targets=transforms,
            )
            call.is_changed = True
            bound.calls.append((call, layer))

    def _follow(
        self, info: EntityInfo, layer: Layer, targets: Sequence[Followed]
    ) -> tuple[AddressArray, int]:
        """The Transforms of the targets, and the depth of the deepest that is attached to something."""
        world, depth = self._world, 0
        transforms: list[Owner | None] = []
        for target in targets:
            key = target.resolve(world.database) if isinstance(target, Link) else target
            if key is None:
                transforms.append(None)
                continue
            transforms.append(world.include(key).transform if isinstance(key, int) else core_of(key))
            if isinstance(key, int) and transforms[-1] is None:
                world.problems.note_waiting(info, type(layer), key, Transform)
            self._followers.add(info.entity, key)
            depth = max(depth, self._attachments.depths.get(key, 0))
        return AddressArray(transforms), depth
