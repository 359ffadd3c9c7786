"""Panda3D with panda3d-gltf, without a window."""

import random
from typing import Any

from direct.actor.Actor import Actor
from direct.showbase.ShowBase import ShowBase
from panda3d.core import ClockObject, Filename, loadPrcFileData

from benchmarks.contestants.protocol import CLIPS, DT, knight_path, serve, time_ticks, timed


class Panda:
    def __init__(self) -> None:
        loadPrcFileData("", "window-type none\naudio-library-name null\nnotify-level fatal")
        self._base = ShowBase()
        self._clock = ClockObject.getGlobalClock()
        self._clock.setMode(ClockObject.M_non_real_time)
        self._clock.setDt(DT)
        self._random = random.Random(0)
        self._actors: list[Any] = []
        self._bundles: list[Any] = []

    def set_up(self, count: int) -> None:
        self.load()
        self.spawn(count)

    def ticks(self, count: int) -> list[float]:
        return time_ticks(self._tick, count)

    def hand(self, time: float) -> list[float]:
        actor = self._blending()
        joint = actor.exposeJoint(None, "modelRoot", "hand.r")
        for clip in CLIPS:
            actor.pose(clip, time * actor.getFrameRate(clip))
        actor.getPartBundle("modelRoot").forceUpdate()
        x, y, z = joint.getPos()
        return [x, z, -y]  # Panda3D is Z up

    def load(self) -> float:
        def to_first_pose() -> None:
            path = Filename.fromOsSpecific(str(knight_path()))
            self._prototype = Actor(self._base.loader.loadModel(path, noCache=True))
            self._blending().getPartBundle("modelRoot").update()

        return timed(to_first_pose)

    def spawn(self, count: int) -> float:
        def spawn_and_pose() -> None:
            for _ in range(count):
                actor = self._blending()
                for clip in CLIPS:
                    actor.pose(clip, self._random.random() * (actor.getNumFrames(clip) - 1))
                    actor.loop(clip, restart=0)
                self._actors.append(actor)
                self._bundles.append(actor.getPartBundle("modelRoot"))
                self._bundles[-1].update()

        return timed(spawn_and_pose) / count

    def _blending(self) -> Any:
        actor = Actor(other=self._prototype)
        actor.enableBlend()
        actor.setBlend(frameBlend=True)
        for clip in CLIPS:
            actor.setControlEffect(clip, 0.5)
        return actor

    def _tick(self) -> None:
        self._clock.tick()
        for bundle in self._bundles:
            bundle.update()


if __name__ == "__main__":
    serve(Panda())
