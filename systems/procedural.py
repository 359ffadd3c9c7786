"""Runs procedural layers."""

from collections.abc import Hashable
from typing import NamedTuple

from engine_plugin.components.procedural_pose import ProceduralPose
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.components.state_machine import StateMachine
from engine_plugin.kernels.layers.common import LAYER_COLUMNS
from engine_plugin.kernels.memory import address_of
from engine_plugin.layers.breathing import Breather
from engine_plugin.layers.idle import Stance
from engine_plugin.layers.layer import Layer
from engine_plugin.stage import Stage
from engine_plugin.systems.roster import Roster
from engine_plugin.systems.scene import Actor
from engine_plugin.systems.system import System


class _Turn(NamedTuple):
    """The layers that run in one call."""

    order: tuple[int, ...]
    kind: type[Layer]
    key: Hashable


class _Seat(NamedTuple):
    layer: Layer
    turn: _Turn | None  # None if it does not fit its rig
    kept: object  # the owners of its row's addresses


class ProceduralSystem(System):
    """Applies every entity's layers in order. All layers of one kind and place run in one call."""

    stage = Stage.PROCEDURAL

    def __init__(self) -> None:
        super().__init__()
        self._changed: dict[int, None] = {}  # entities to seat again, in order
        self._seats: dict[int, list[_Seat]] = {}
        self._owners: dict[int, int] = {}  # id of a layer: its entity
        self._refused: set[int] = set()
        self._turns: dict[_Turn, Roster[Layer]] = {}  # in order
        self._breathers = 0
        self._scene.subscribe(self, ProceduralPose)

    def actor_changed(self, entity: int, actor: Actor | None) -> None:
        self._unseat(entity)
        if actor and self._layers_of(actor):
            self._changed[entity] = None

    def _layers_of(self, actor: Actor) -> list[Layer]:
        """All of an actor's layers, in the order that they apply."""
        pose, machine = self._scene.claim(actor, ProceduralPose), self._scene.claim(actor, StateMachine)
        states = [layer for layer, _ in machine._layers.values()] if machine else []
        if pose is None:
            return states
        pose._watcher = self._changed, actor.entity
        if actor.skeleton is None:
            self._scene.note_missing(actor, ProceduralPose, Skeleton)
        return [*states, *pose._layers]

    def _run(self, dt: float) -> None:
        if self._changed:
            self._reseat()
        for turn, roster in self._turns.items():
            turn.kind._run(roster.table, roster.members, dt)

    def _reseat(self) -> None:
        entities = sorted({*self._changed, *self._refused})
        self._changed.clear()
        self._refused.clear()
        for entity in entities:  # all at once, so that a layer can move between entities
            self._unseat(entity)
        for entity in entities:
            if actor := self._scene.actors.get(entity):
                self._seat(actor)
        self._turns = dict(sorted(self._turns.items(), key=lambda item: item[0].order))

    def _unseat(self, entity: int) -> None:
        for layer, turn, _ in self._seats.pop(entity, ()):
            del self._owners[id(layer)]
            if turn:
                self._turns[turn].drop(id(layer))
                if not self._turns[turn]:
                    del self._turns[turn]
            if self._refused:
                self._changed[entity] = None

    def _seat(self, actor: Actor) -> None:
        layers, skeleton = self._layers_of(actor), actor.skeleton
        if skeleton is None:
            return
        seats = self._seats[actor.entity] = []
        transform = actor.transform._address if actor.transform else 0
        player = actor.player._mixer.address if actor.player else 0
        stance, place = 0, self._breathers
        for step, layer in enumerate(layers):
            if not self._claim(actor, layer):
                continue
            try:
                plan = layer._prepare(skeleton.rig)
            except (ValueError, LookupError, TypeError) as error:
                self._scene.complain(actor, error)
                seats.append(_Seat(layer, None, None))
                continue
            address, link = address_of(layer._record), 0
            if isinstance(layer, Breather) and not layer._record.phased:
                layer._take_place(place)  # the layers of one entity breathe together
                self._breathers = place + 1
            if isinstance(layer, Stance):
                link, stance = stance, address
            turn = _Turn((step,), type(layer), layer._batch_key(skeleton.rig))
            if turn not in self._turns:
                self._turns[turn] = Roster(LAYER_COLUMNS)
            row = address, skeleton._address, transform, player, plan.address if plan else 0, link
            self._turns[turn].put(id(layer), layer, row)
            seats.append(_Seat(layer, turn, (actor, plan)))

    def _claim(self, actor: Actor, layer: Layer) -> bool:
        owner = self._owners.get(id(layer))
        if owner is None:
            self._owners[id(layer)] = actor.entity
            layer._watcher = self._changed, actor.entity
            return True
        self._refused.add(actor.entity)
        cause = (
            f"its {type(layer).__name__} layer already belongs to entity {owner}. "
            "Give it its own, or a copy.deepcopy"
        )
        self._scene.complain(actor, ValueError(cause))
        return False
