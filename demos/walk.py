"""A character on a ground."""

from collections.abc import Iterator

import esper
from pyglet.window import key

from engine_plugin import AnimationPlayer, Camera, Idle, Plugin, ProceduralPose, Transform, spawn
from engine_plugin.demos.controls import Controls
from engine_plugin.demos.demo import Demo, Options, Row, wait
from engine_plugin.demos.scenery import add_daylight, add_ground


class Scene(Demo):
    title = "Walk"
    help = (("W", "walk"),)

    def __init__(self, plugin: Plugin, controls: Controls, options: Options) -> None:
        super().__init__(plugin, controls, options)
        add_daylight()
        add_ground()
        model = options.model
        self.player = AnimationPlayer(model.clips)
        pose = ProceduralPose(Idle()) if model.rig.humanoid else ProceduralPose()
        spawn(model, self.player, pose, scale=1.75 / model.rig.humanoid.size)
        eye = Transform((2, 1.6, 4))
        eye.look_at((0, 1, 0))
        esper.create_entity(eye, Camera())

    def process(self, dt: float) -> None:
        if self.controls.move.length() and self.player.clips:
            self.player.play(0, fade=0.25)
        else:
            self.player.stop(0.25)

    def readout(self) -> list[Row]:
        return [Row(track.name, f"{track.influence:.2f}", track.influence) for track in self.player.tracks]

    def tour(self) -> Iterator[None]:
        yield from wait(0.5)
        self.controls.on_key_press(key.W)
        yield from wait(2)
