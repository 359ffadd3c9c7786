"""Movers that wander over hills, among pillars and low steps. A larger level covers more ground."""

import sys

import esper
import numpy as np
from embreex import mesh_construction, rtcore_scene

import engine_plugin as rig
from benchmarks.contestants.hills import Hills, check_walking
from benchmarks.contestants.protocol import DT, serve, time_ticks, timed


class Movers:
    def set_up(self, triangles: int, count: int) -> None:
        self._random, self._level = np.random.default_rng(0), rig.install_gameplay(floor=None)
        self._hills = Hills(triangles, self._random)
        self._mesh, self._places = self._hills.mesh, self._hills.places
        esper.create_entity(rig.MeshCollider(rig.Model(meshes=[self._mesh])))
        self._movers = [(rig.CharacterMover(), rig.Transform(place)) for place in self._places(count, 6)]
        for components in self._movers:
            esper.create_entity(*components)
        self.ticks(120)

    def ticks(self, count: int) -> list[float]:
        self._hills.send_off(self._movers)
        seconds = time_ticks(lambda: esper.process(DT), count)
        check_walking(self._movers)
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


if __name__ == "__main__":
    serve(Movers())
