"""Whole characters: a mover on a level of 100,000 triangles, `Locomotion`, breathing and look-at."""

import gc
import hashlib
import tracemalloc
from collections import deque

import esper
import numpy as np

import engine_plugin as rig
from benchmarks.contestants.hills import Hills, check_walking
from benchmarks.contestants.protocol import DT, knight_path, serve, time_ticks, timed


class Whole:
    def set_up(self, count: int, threads: int = 1, width: float | None = None, detail: bool = False) -> None:
        self._plugin, self._random = rig.install(threads=threads), np.random.default_rng(0)
        rig.install_gameplay(floor=None)
        self._hills, self._detail = Hills(100_000, self._random, width), detail
        self._model = rig.load_model(knight_path()).fitted(1.8)
        rig.warm_up(self._model)
        esper.create_entity(rig.MeshCollider(rig.Model(meshes=[self._hills.mesh])))
        self._camera = esper.create_entity(rig.Camera(), rig.Transform((0, 4, 0)))
        self._entities = deque(self._spawn() for _ in range(count))
        self.ticks(60)

    def ticks(self, count: int) -> list[float]:
        movers = [esper.try_components(one, rig.CharacterMover, rig.Transform) for one in self._entities]
        self._hills.send_off(movers)
        for _ in range(20):  # They turn round.
            esper.process(DT)
        seconds = time_ticks(lambda: esper.process(DT), count)
        check_walking(movers)
        return seconds

    def busy_ticks(self, count: int) -> list[float]:
        """Each replaces a character, starts five attacks and leaves garbage with cycles, as a game does."""
        garbage: deque[list[object]] = deque(maxlen=20_000)

        def tick() -> None:
            esper.delete_entity(self._entities.popleft())
            self._entities.append(self._spawn())
            for entity in self._random.choice(len(self._entities), 5).tolist():
                player = esper.component_for_entity(self._entities[entity], rig.AnimationPlayer)
                player.play("1H_Melee_Attack_Chop", fade=0.1, mask="spine", loop=False, fade_out=0.2)
            for _ in range(100):
                garbage.append(cycle := [])
                cycle.append(cycle)
            esper.process(DT)

        return time_ticks(tick, count)

    def put_off_collections(self) -> None:
        """Only the full ones, as the manual advises."""
        gc.set_threshold(700, 10, 10**9)

    def collect(self) -> float:
        return timed(gc.collect)

    def set_budget(self, milliseconds: float | None) -> None:
        self._plugin.budget = milliseconds

    def timings(self) -> dict[str, float]:
        return self._plugin.timings

    def digest(self) -> str:
        """Of the vertices of every 50th character."""
        sample = list(self._entities)[::50]
        return hashlib.sha256(b"".join(rig.skinned_vertices(one).tobytes() for one in sample)).hexdigest()

    def model_bytes(self) -> float:
        """Of the knight with every clip ready to play, less its textures."""
        for _ in range(2):  # The first time imports the reader.
            tracemalloc.start()
            model = rig.load_model(knight_path())
            for clip in model.clips:
                rig.AnimationPlayer(model.clips).play(clip)
            gc.collect()
            used = tracemalloc.get_traced_memory()[0]
            tracemalloc.stop()
        pictures = {id(m.material.texture.pixels): m.material.texture.pixels for m in model.meshes}
        return used - sum(pixels.nbytes for pixels in pictures.values())

    def _spawn(self) -> int:
        pose = rig.ProceduralPose(rig.Breathing(), rig.LookAt(self._camera))
        parts = rig.CharacterMover(), rig.Locomotion(), pose, *[rig.LevelOfDetail()] * self._detail
        return rig.spawn(self._model, *parts, position=self._hills.places(1, 0.4)[0])


if __name__ == "__main__":
    serve(Whole())
