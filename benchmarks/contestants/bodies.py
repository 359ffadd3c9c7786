"""Knights that are shot at, and knights that fall."""

import statistics
import sys

import esper
import numpy as np

import engine_plugin as rig
from benchmarks.contestants.protocol import DT, knight_path, serve, timed
from engine_plugin.physics.rapier import Simulation


class Bodies:
    def __init__(self) -> None:
        self._level, self._random = rig.install_gameplay(), np.random.default_rng(0)
        self._model = rig.load_model(knight_path()).fitted(1.8)

    def rays(self, count: int) -> list[float]:
        """The median seconds of the first ray after a tick, and of later ones.

        Each comes from a camera above a field of 60 m by 60 m, and is aimed at a body.
        """
        esper.clear_database()
        places = self._random.uniform(-30, 30, (count, 3)) * (1, 0, 1)
        for place in places:
            rig.spawn(self._model, rig.BodyShapes(), play="Walking_A", position=place)
        seconds, hits = [], []
        for number, place in enumerate(places):
            if number % 10 == 0:
                esper.process(DT)
            way = tuple((place + np.array([0, -9, 40])).tolist())
            seconds.append(timed(lambda way=way: hits.append(self._level.raycast((0, 10, -40), way))))
        if not all(hit and hit.joint for hit in hits):
            sys.exit("The rays miss")
        return [statistics.median(seconds[::10]), statistics.median(seconds[5::10])]

    def falls(self, count: int) -> tuple[float, float, float]:
        """The seconds of starting one, what all add to a tick in their first 1.5 s, and Rapier's share."""
        esper.clear_database()
        for number in range(count):
            rig.spawn(self._model, play="Walking_A", position=(4 * (number % 8), 0, 4 * (number // 8)))
        plain = statistics.median(timed(lambda: esper.process(DT)) for _ in range(30))
        ragdolls = [rig.Ragdoll() for _ in range(count)]
        for (entity, _), ragdoll in zip(esper.get_component(rig.Skeleton), ragdolls, strict=True):
            esper.add_component(entity, ragdoll)
        esper.process(DT)
        for ragdoll in ragdolls:
            ragdoll.fall(self._random.normal(0, 150, 3) * (1, 0, 1))
        start, steps, step = timed(lambda: esper.process(DT)) / count, [], Simulation.step
        Simulation.step = lambda simulation, dt: steps.append(timed(lambda: step(simulation, dt)))
        whole = statistics.mean(timed(lambda: esper.process(DT)) for _ in range(90))
        Simulation.step = step
        return start, whole - plain, statistics.mean(steps)


if __name__ == "__main__":
    serve(Bodies())
