"""Runs state machines and blend spaces."""

from typing import NamedTuple

import numpy as np

from engine_plugin.components.animation_player import AnimationPlayer
from engine_plugin.components.blend_space import BlendSpace1D, BlendSpace2D
from engine_plugin.components.controller import Controller
from engine_plugin.components.state_machine import StateMachine
from engine_plugin.kernels.playback.control import DECISION, SET_UP, decide, mix_spaces
from engine_plugin.kernels.runtime.compiling import Table
from engine_plugin.kernels.runtime.memory import address_of
from engine_plugin.stage import Stage
from engine_plugin.systems.system import System
from engine_plugin.world.address_table import Roster
from engine_plugin.world.index import Actor

_KINDS: tuple[type[Controller], ...] = (StateMachine, BlendSpace1D, BlendSpace2D)


class _Controlled(NamedTuple):
    actor: Actor
    controller: Controller
    player: AnimationPlayer


class ControlSystem(System):
    """Tries every machine's transitions in one kernel. Python runs only for a machine that takes one."""

    stage = Stage.CONTROL

    def __init__(self) -> None:
        super().__init__()
        self._roster: Roster[_Controlled] = Roster(DECISION + 1)
        self._entities: set[int] = set()
        self._scene.subscribe(self, *_KINDS)

    def _actor_changed(self, entity: int, actor: Actor | None) -> None:
        has_one = actor is not None and not actor.components.keys().isdisjoint(_KINDS)
        if not (
            has_one or entity in self._entities or (actor and actor.player and actor.player._controllers)
        ):
            return
        (self._entities.add if has_one else self._entities.discard)(entity)
        for kind in _KINDS:
            old = self._roster.drop((entity, kind))
            if actor is None:
                continue
            controller, player = self._scene.claim(actor, kind), actor.player
            if player and player._controllers.get(kind, controller) is not controller:
                player._controllers.pop(kind)._release(player)
            if controller is None:
                continue
            if player is None:
                self._scene.note_missing(actor, kind, AnimationPlayer)
                continue
            player._controllers[kind] = controller
            if old is None or (old.controller, old.player) != (controller, player):
                controller._record.generation = -1
            row = address_of(controller._record), player._mixer.address, 0
            self._roster.put((entity, kind), _Controlled(actor, controller, player), row)

    def _run(self, dt: float) -> None:
        roster = self._roster
        if not roster.members:
            return
        if decide(roster.table):
            fresh = self._act(roster.table, roster.members)
            # One that has only just been set up gets its turn too, so that a restored game loses no tick.
            table: Table = roster.rows([(one.actor.entity, type(one.controller)) for one in fresh])
            if fresh and decide(table):
                self._act(table, fresh)
        mix_spaces(roster.table)

    def _act(self, table: Table, members: list[_Controlled]) -> list[_Controlled]:
        """Carries out the decisions. Returns the controllers that it has set up."""
        rows = np.flatnonzero(table[:, DECISION]).tolist()
        fresh = []
        for member, decision in [(members[row], int(table[row, DECISION])) for row in rows]:
            actor, controller, player = member
            if decision != SET_UP:
                controller._take(player, decision - 1)
            elif self._scene.attempt(actor, controller._set_up, player):
                controller._record.generation = player._mixer.record.generation
                fresh.append(member)
            else:
                self._roster.drop((actor.entity, type(controller)))
        return fresh
