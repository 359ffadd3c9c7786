"""A level of hills, pillars and low steps."""

import math

import numpy as np
import trimesh

import engine_plugin as rig


class Hills:
    """By default its squares are 0.5 m wide, so that more triangles cover more ground."""

    def __init__(self, triangles: int, random: np.random.Generator, width: float | None = None) -> None:
        self._random, self._squares = random, round(math.sqrt(0.4 * triangles))
        self.half = (width or 0.5 * self._squares) / 2
        shape = trimesh.util.concatenate([self._terrain(), self._blocks(triangles // 60)])
        self.mesh = rig.Mesh(shape.vertices, shape.faces)

    def places(self, count: int, above: float) -> np.ndarray:
        x, z = self._random.uniform(-0.9 * self.half, 0.9 * self.half, (2, count))
        return np.column_stack([x, _height(x, z) + above, z])

    def send_off(self, movers: list[tuple[rig.CharacterMover, rig.Transform]]) -> None:
        """Each sets out for a new place."""
        for (mover, transform), goal in zip(movers, self.places(len(movers), 0), strict=True):
            way = goal - transform.position
            mover.wish = way * self._random.uniform(1, 4) / np.linalg.norm(way)

    def _terrain(self) -> trimesh.Trimesh:
        side = self._squares + 1
        x, z = np.meshgrid(*[np.linspace(-self.half, self.half, side)] * 2)
        first = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1, 1)
        faces = first + np.array([(0, side, 1), (1, side, side + 1)])
        return trimesh.Trimesh(
            np.dstack([x, _height(x, z), z]).reshape(-1, 3), faces.reshape(-1, 3), process=False
        )

    def _blocks(self, count: int) -> trimesh.Trimesh:
        cube = trimesh.creation.box()
        sizes = np.where(np.arange(count)[:, None] % 2, (0.4, 6, 0.4), (1.2, 0.3, 1.2))
        corners = self.places(count, 0)[:, None] + sizes[:, None] * cube.vertices
        faces = 8 * np.arange(count)[:, None, None] + cube.faces
        return trimesh.Trimesh(corners.reshape(-1, 3), faces.reshape(-1, 3), process=False)


def check_walking(movers: list[tuple[rig.CharacterMover, rig.Transform]]) -> None:
    if sum(mover.grounded and mover.speed > 0.5 for mover, _ in movers) < 0.8 * len(movers):
        raise SystemExit("The movers are not walking")


def _height(x: np.ndarray, z: np.ndarray) -> np.ndarray:
    return np.asarray(1.5 * np.sin(0.15 * x) * np.cos(0.11 * z) + 0.1 * np.sin(0.9 * x + 1.3 * z))
