"""Runs the character movers."""

import math

import numpy as np

from engine_plugin.components.box_collider import BoxCollider
from engine_plugin.components.character_mover import CharacterMover
from engine_plugin.components.mesh_collider import MeshCollider
from engine_plugin.kernels.physics.crowding import keep_apart
from engine_plugin.kernels.physics.mover import MoverRow
from engine_plugin.kernels.physics.moving import any_apart, finish_moving, move_characters, read_landings
from engine_plugin.kernels.runtime.types import Address, Rows
from engine_plugin.kernels.runtime.workers import ONE_THREAD
from engine_plugin.physics.level import level_of
from engine_plugin.physics.movers import Movers
from engine_plugin.tables.collision_mesh import TreeMemory
from engine_plugin.world.system import System

LANDED = "mover_landed"
# Movers that keep apart take turns in slices of this many seconds, so that they cannot pass each other.
_SLICE, _MOST_SLICES = 1 / 50, 32


class MovementSystem(System):
    """Moves each entity that has a `CharacterMover`, ahead of the animation, so that feet meet the ground.

    It raises "mover_landed" with (entity, speed).
    """

    _SERVES = (CharacterMover,)

    def __init__(self) -> None:
        super().__init__()
        self._movers = Movers(level_of(self._tick))
        self._crowd = TreeMemory(0)

    def _run(self, dt: float) -> None:
        table = self._world.shared(self._movers)
        if not (table.members and dt > 1e-12):
            return
        level, rows = self._movers.level.placed(), table.rows
        database = self._world.database
        if any_apart(rows):
            has_landed = self._move_apart(rows, level, dt)
        else:
            # One that stands on another reads its Transform, so their order matters.
            solid = (database.by_type.get(kind, ()) for kind in (BoxCollider, MeshCollider))
            workers = (
                self._world.workers
                if all(map(database.by_type[CharacterMover].isdisjoint, solid))
                else ONE_THREAD
            )
            has_landed = workers.run(move_characters, rows, dt, dt)
            finish_moving(level)
        if has_landed and database.handlers.get(LANDED):
            speeds = np.empty(len(rows))
            read_landings(rows, speeds)
            for row in np.flatnonzero(speeds).tolist():
                self._tick.events.append(
                    (table.members[row].entity, database.numbering(), LANDED, float(speeds[row]))
                )

    def _move_apart(self, rows: Rows[MoverRow], level: Address, dt: float) -> bool:
        if self._crowd.record.items != len(rows):
            self._crowd = TreeMemory(len(rows))
        slices, has_landed = min(math.ceil(dt / _SLICE), _MOST_SLICES), False
        for number in range(slices):
            has_landed = move_characters(rows, dt / slices, 0.0 if number else dt)
            finish_moving(level)
            keep_apart(rows, self._crowd.address, self._crowd.scratch.address, dt / slices)
        return has_landed
