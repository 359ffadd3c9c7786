"""Runs the character movers."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import Floats
from engine_plugin.components.character_mover import CharacterMover
from engine_plugin.components.transform import Transform
from engine_plugin.kernels.physics.moving import move_characters
from engine_plugin.physics.collision_world import CollisionWorld
from engine_plugin.systems.system import System
from engine_plugin.world.address_table import Roster
from engine_plugin.world.index import Actor


class MovementSystem(System):
    """Moves each entity that has a `CharacterMover`, ahead of the animation, so that feet meet the ground."""

    def __init__(self) -> None:
        super().__init__()
        self._world = self._scene.shared(CollisionWorld)
        self._roster: Roster[tuple[CharacterMover, Transform]] = Roster(3)
        self._scene.subscribe(self, CharacterMover)

    def _actor_changed(self, entity: int, actor: Actor | None) -> None:
        if (old := self._roster.drop(entity)) and getattr(old[0]._ground, "args", ())[:1] == (entity,):
            old[0]._ground = None  # unless another entity has just taken the mover
        if actor and (mover := self._scene.claim(actor, CharacterMover)):
            if actor.transform is None:
                self._scene.note_missing(actor, CharacterMover, Transform)
                return
            self._roster.put(
                entity, (mover, actor.transform), (mover._address, actor.transform._address, entity)
            )
            mover._ground = partial(self._ground_for, entity)

    def _run(self, dt: float) -> None:
        if self._roster.members and dt > 1e-12:
            world = self._world
            boxes, table = world._placed(), world._roster.table
            move_characters(
                self._roster.table, table, boxes, np.empty(len(table), np.int64), world._floor, dt
            )

    def _ground_for(self, entity: int, x: ArrayLike, z: ArrayLike) -> Floats:
        mover, transform = self._roster.get(entity) or (CharacterMover(), Transform())
        # A foot may be a stair ahead of the body.
        below = transform.position[1] + mover._record.sunk + 1.5 * mover.step_height + 1e-4 * mover.height
        return self._world.ground_height(x, z, below=below, ignore=entity)
