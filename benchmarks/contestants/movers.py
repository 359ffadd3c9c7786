"""Movers that wander over hills, among pillars and low steps. A larger level covers more ground."""

import math
import sys

import esper
import numpy as np
import trimesh
from embreex import mesh_construction, rtcore_scene

import engine_plugin as rig
from benchmarks.contestants.protocol import DT, serve, time_ticks, timed

_CELL = 0.5  # The side of a square of the terrain, in metres.


class Movers:
    def set_up(self, triangles: int, count: int) -> None:
        self._random, self._level = np.random.default_rng(0), rig.install_gameplay(floor=None)
        self._half = _CELL * math.sqrt(0.4 * triangles) / 2
        shape = trimesh.util.concatenate([self._terrain(), self._blocks(triangles // 60)])
        self._mesh = rig.Mesh(shape.vertices, shape.faces)
        esper.create_entity(rig.MeshCollider(rig.Model(meshes=[self._mesh])))
        self._movers = [(rig.CharacterMover(), rig.Transform(place)) for place in self._places(count, 6)]
        for components in self._movers:
            esper.create_entity(*components)
        self.ticks(120)

    def ticks(self, count: int) -> list[float]:
        """Each sets out for a new place first."""
        for (mover, transform), goal in zip(self._movers, self._places(len(self._movers), 0), strict=True):
            way = goal - transform.position
            mover.wish = way * self._random.uniform(1, 4) / np.linalg.norm(way)
        seconds = time_ticks(lambda: esper.process(DT), count)
        if sum(mover.grounded and mover.speed > 0.5 for mover, _ in self._movers) < 0.8 * len(self._movers):
            sys.exit("The movers are not walking")
        return seconds

    def build(self) -> float:
        model = rig.Model(meshes=[rig.Mesh(self._mesh.positions, self._mesh.triangles)])
        return timed(lambda: rig.MeshCollider(model))

    def rays(self, count: int) -> tuple[float, float]:
        """Our seconds and Embree's, for rays in all directions from 4 m up. Both give distance and normal."""
        scene = rtcore_scene.EmbreeScene()
        mesh_construction.TriangleMesh(scene, self._mesh.positions[self._mesh.triangles].astype(np.float32))
        origins, ways = self._places(count, 4).astype(np.float32), self._random.normal(size=(count, 3))
        ways = (ways / np.linalg.norm(ways, axis=1, keepdims=True)).astype(np.float32)
        theirs = scene.run(origins, ways, output=1)
        distances = np.where(theirs["primID"] < 0, np.inf, theirs["tfar"])
        if np.isclose(self._level.raycast_many(origins, ways).distances, distances, atol=1e-2).mean() < 0.999:
            sys.exit("Our rays differ from Embree's")
        return timed(lambda: self._level.raycast_many(origins, ways)), timed(
            lambda: scene.run(origins, ways, output=1)
        )

    def _places(self, count: int, above: float) -> np.ndarray:
        x, z = self._random.uniform(-0.9 * self._half, 0.9 * self._half, (2, count))
        return np.column_stack([x, _height(x, z) + above, z])

    def _terrain(self) -> trimesh.Trimesh:
        side = round(2 * self._half / _CELL) + 1
        x, z = np.meshgrid(*[np.linspace(-self._half, self._half, side)] * 2)
        first = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1, 1)
        faces = first + np.array([(0, side, 1), (1, side, side + 1)])
        return trimesh.Trimesh(
            np.dstack([x, _height(x, z), z]).reshape(-1, 3), faces.reshape(-1, 3), process=False
        )

    def _blocks(self, count: int) -> trimesh.Trimesh:
        cube = trimesh.creation.box()
        sizes = np.where(np.arange(count)[:, None] % 2, (0.4, 6, 0.4), (1.2, 0.3, 1.2))
        corners = self._places(count, 0)[:, None] + sizes[:, None] * cube.vertices
        faces = 8 * np.arange(count)[:, None, None] + cube.faces
        return trimesh.Trimesh(corners.reshape(-1, 3), faces.reshape(-1, 3), process=False)


def _height(x: np.ndarray, z: np.ndarray) -> np.ndarray:
    return np.asarray(1.5 * np.sin(0.15 * x) * np.cos(0.11 * z) + 0.1 * np.sin(0.9 * x + 1.3 * z))


if __name__ == "__main__":
    serve(Movers())
