"""Keeps a copy of the level among the rigid bodies."""

from collections.abc import Container

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.physics.level import Level
from engine_plugin.physics.rapier import Obstacle, Simulation


class Obstacles:
    def __init__(self, simulation: Simulation, level: Level) -> None:
        self._simulation, self._level = simulation, level
        self._floor: tuple[float, Obstacle | None] = -np.inf, None
        self._rows: Floats = np.zeros((0, 0))
        self._keys: list[tuple[object, ...]] = []
        self._made: dict[tuple[object, ...], tuple[Obstacle, object]] = {}  # Each keeps its mesh alive.
        self._stamp: object = None

    def update(self, ignored: Container[int], *, at_once: bool) -> bool:
        """True if anything has changed. The colliders of the `ignored` entities are left out."""
        stamp, rows = self._level.solids()
        has_changed = self._floor[0] != self._level.record.floor
        if has_changed:
            if self._floor[1]:
                self._floor[1].remove()
            height = self._level.record.floor
            self._floor = height, Obstacle.floor(self._simulation, height) if height > -np.inf else None
        if stamp is self._stamp and rows.tobytes() == self._rows.tobytes():
            return has_changed
        if (
            stamp is not self._stamp
            or (rows[:, 7:] != self._rows[:, 7:]).any()
            or (np.isnan(rows) != np.isnan(self._rows)).any()
        ):
            moved = self._rebuild(rows, ignored)
        else:
            moved = np.flatnonzero((rows != self._rows).any(axis=1)).tolist()
        for index in moved:
            if made := self._made.get(self._keys[index]):
                made[0].move(rows[index, :10].tolist(), at_once=at_once)
        self._stamp, self._rows = stamp, rows
        return True

    def _rebuild(self, rows: Floats, ignored: Container[int]) -> list[int]:
        """Keeps what still has its shape, and lists those of them that have moved."""
        before = dict(zip(self._keys, self._rows.tolist(), strict=True))
        former, self._made, self._keys, moved = self._made, {}, [], []
        for index, (row, (entity, place, mesh)) in enumerate(
            zip(rows.tolist(), self._level.owners(), strict=True)
        ):
            key = entity, place, id(mesh), *row[7:]
            self._keys.append(key)
            if entity in ignored or not np.abs(row).max() < 1e12:
                continue
            if key in former:
                self._made[key] = former.pop(key)
                moved += [index] * (before[key] != row)
            else:
                self._made[key] = Obstacle.solid(self._simulation, mesh, int(row[10]), row[:10]), mesh
        for obstacle, _ in former.values():
            obstacle.remove()
        return moved
