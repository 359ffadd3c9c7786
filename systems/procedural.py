"""Runs procedural layers."""

from engine_plugin.components.procedural_pose import ProceduralPose
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.components.state_machine import StateMachine
from engine_plugin.components.transform import Transform
from engine_plugin.kernels.runtime.memory import address_of
from engine_plugin.layers.breathing import Breather
from engine_plugin.layers.idle import Stance
from engine_plugin.layers.layer import Layer
from engine_plugin.layers.targets import Aiming
from engine_plugin.stage import Stage
from engine_plugin.systems.system import System
from engine_plugin.world.attachments import Sockets, note_waiting
from engine_plugin.world.index import Actor
from engine_plugin.world.layer_calls import CallKey, LayerCall, Order, Seat


class ProceduralSystem(System):
    """Applies every entity's layers in order. All layers of one kind and place run in one call.

    A mount's layers run, and its riders are placed, before the riders' own layers.
    """

    stage = Stage.PROCEDURAL

    def __init__(self) -> None:
        super().__init__()
        self._sockets = self._scene.shared(Sockets)
        self._changed: dict[int, None] = {}  # entities to seat again
        self._calls: dict[CallKey, LayerCall] = {}
        self._schedule: list[LayerCall] = []
        self._seated: dict[int, list[tuple[Layer, LayerCall | None]]] = {}
        self._owners: dict[int, int] = {}  # id of a layer: its entity
        self._refused: set[int] = set()  # entities that share a layer, to be tried again
        self._watchers: dict[int, set[int]] = {}  # by entity, those that aim at it
        self._watched: dict[int, set[int]] = {}  # the reverse
        self._breathers = 0
        self._scene.subscribe(self, ProceduralPose)

    def _actor_changed(self, entity: int, actor: Actor | None) -> None:
        if entity in self._seated:
            self._unseat(entity)
            self._changed[entity] = None
        if actor and self._layers_of(actor):
            self._changed[entity] = None
        if entity in self._watchers:
            self._changed.update(dict.fromkeys(self._watchers[entity]))

    def _layers_of(self, actor: Actor) -> list[Layer]:
        """All of an actor's layers, in the order that they apply."""
        pose, machine = self._scene.claim(actor, ProceduralPose), self._scene.claim(actor, StateMachine)
        states = [layer for layer, _ in machine._layers.values()] if machine else []
        if pose is None:
            return states
        pose._watcher = self._changed, actor.entity
        if actor.skeleton is None:
            self._scene.note_missing(actor, ProceduralPose, Skeleton)
        return [*states, *pose._in_effect()]

    def _run(self, dt: float) -> None:
        sockets = self._sockets
        sockets.refresh()
        if sockets.deepened:
            for entity in sockets.deepened:
                self._changed.update(dict.fromkeys([entity, *self._watchers.get(entity, ())]))
            sockets.deepened.clear()
        if self._changed:
            self._reseat()
        placed = 0
        for call in self._schedule:
            if call.key.needs_attachments:
                sockets.place()
            if call.key.order.depth > placed:
                sockets.place(placed + 1, call.key.order.depth)
                placed = call.key.order.depth
            try:
                call.run(dt)
            except Exception as error:  # from the game's own code
                error.add_note(f"While applying the layer {call.key.kind.__name__}")
                self._scene.report(error)
        if len(sockets.levels) > placed:
            sockets.place(placed + 1)

    def _reseat(self) -> None:
        entities = [*sorted(self._changed.keys() - self._refused), *sorted(self._refused)]
        self._changed.clear()
        self._refused.clear()
        for entity in entities:  # all at once, so that a layer can move between entities
            self._unseat(entity)
        for entity in entities:
            if actor := self._scene.actors.get(entity):
                self._seat(actor)
        self._calls = {key: call for key, call in self._calls.items() if call.seats}
        self._schedule = sorted(self._calls.values(), key=lambda call: call.key.turn)

    def _unseat(self, entity: int) -> None:
        for layer, call in self._seated.pop(entity, ()):
            del self._owners[id(layer)]
            if call:
                call.seats.drop(id(layer))
                call.batch = None
        for target in self._watched.pop(entity, ()):
            self._watchers[target].remove(entity)
            if not self._watchers[target]:
                del self._watchers[target]

    def _seat(self, actor: Actor) -> None:
        layers, skeleton = self._layers_of(actor), actor.skeleton
        if skeleton is None or not layers:
            return
        seated = self._seated[actor.entity] = []
        transform = actor.transform._address if actor.transform else 0
        player = actor.player._mixer.address if actor.player else 0
        order = Order(self._sockets.depths.get(actor.entity, 0), 0, False, 0)
        stance, place = 0, self._breathers
        for layer in layers:
            if not self._claim(actor, layer):
                continue
            own = layer._IS_OWN
            try:
                layer.bind(skeleton.rig)
                plan = None if own else layer._prepare(skeleton.rig)
            except Exception as error:
                error.add_note(f"While binding the layer {type(layer).__name__}")
                self._scene.complain(actor, error)
                seated.append((layer, None))
                continue
            address, links, attached = address_of(layer._record), [0, 0], False
            followed: list[Transform | None] = []
            if isinstance(layer, Breather) and not layer._record.phased:
                layer._take_place(place)  # the layers of one entity breathe together
                self._breathers = place + 1
            if isinstance(layer, Stance):
                links[0], stance = stance, address
            elif isinstance(layer, Aiming) and layer._links:
                followed, attached = self._follow(actor, layer)
                links = [target._address if target else 0 for target in followed]

            order = order.then(own or layer._CALLS_GAME or attached)
            key = CallKey(order, type(layer), skeleton.rig if own else layer._batch_key(), attached)
            call = self._calls.get(key) or self._calls.setdefault(key, LayerCall(key))
            row = (
                address,
                skeleton._address,
                transform,
                player,
                plan.address if plan else 0,
                *links,
                actor.entity,
            )
            call.seats.put(id(layer), Seat(layer, actor, (plan, followed)), row)
            call.batch = None
            seated.append((layer, call))

    def _follow(self, actor: Actor, layer: Aiming) -> tuple[list[Transform | None], bool]:
        """The Transforms of its target and its pole, and whether either may be attached to something."""
        followed: list[Transform | None] = [None, None]
        attached = False
        for column, name in enumerate(layer._AIMS):
            link = layer._links.get(name)
            if link and isinstance(link.to, Transform):
                followed[column], attached = link.to, True
            elif link and (entity := link.entity()) is not None:
                self._watchers.setdefault(entity, set()).add(actor.entity)
                self._watched.setdefault(actor.entity, set()).add(entity)
                target = self._scene.actors.get(entity)
                followed[column] = target.transform if target else None
                attached |= entity in self._sockets.depths
                if followed[column] is None:
                    note_waiting(self._scene, actor, type(layer), entity, Transform)
        return followed, attached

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
