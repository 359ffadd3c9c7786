"""Marks on the ground, left by footstep events."""

import collections

import esper
import numpy as np

from engine_plugin import CharacterMover, Footstep, Model, SkinnedMesh, Transform
from engine_plugin.demos.support.shapes import ball, joined

_LIFE, _MOST = 6.0, 40  # seconds, and marks


class Footprints(esper.Processor):
    def __init__(self, mover: CharacterMover, body: Transform, has_heels: bool) -> None:
        self._mover, self._body = mover, body
        self.marks: collections.deque[tuple[int, float]] = collections.deque()  # each with its time of birth
        self._time = 0.0
        pads = [
            ball((0.05, 0.002, 0.075), (0, 0, 0.04), "#4a3a28"),
            ball((0.04, 0.002, 0.04), (0, 0, -0.09), "#4a3a28"),
        ]
        self._model = Model(meshes=[joined(pads if has_heels else pads[:1])], name="footprint")
        esper.set_handler("footstep", self.on_footstep)

    def on_footstep(self, entity: int, step: Footstep) -> None:
        x, _, z = step.position
        here, east, south = self._mover.ground_height([x, x + 0.01, x], [z, z, z + 0.01])
        normal = np.array([here - east, 0.01, here - south])
        if not np.abs(normal).max() <= 0.01:  # on an edge, it would hang in the air
            return
        mark, ahead = Transform((x, here + 0.009, z)), self._body.forward
        mark.look_at(mark.position + ahead - (0, ahead @ normal / normal[1], 0), up=normal)
        look = SkinnedMesh(self._model, cast_shadows=False, tint=(1, 1, 1, 0.6))
        self.marks.append((esper.create_entity(mark, look), self._time))

    def process(self, dt: float) -> None:
        self._time += dt
        while self.marks and (len(self.marks) > _MOST or self._time - self.marks[0][1] > _LIFE):
            esper.delete_entity(self.marks.popleft()[0])
        for entity, born in self.marks:
            left = 1 - (self._time - born) / _LIFE
            esper.component_for_entity(entity, SkinnedMesh).tint = 1, 1, 1, min(max(1.5 * left, 0), 0.6)
