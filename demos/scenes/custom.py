"""Three ways to move joints from code of your own. None of them names a bone or knows its axes."""

import math
from dataclasses import dataclass

import esper
import numpy as np
from numpy.typing import ArrayLike
from pyglet.window import key

from engine_plugin import (
    FollowCamera,
    Idle,
    Layer,
    LayerBatch,
    Plugin,
    ProceduralPose,
    Skeleton,
    Stage,
    from_axis_angle,
    skeleton_batches,
    spawn,
)
from engine_plugin.demos.support.controls import Controls
from engine_plugin.demos.support.demo import Demo
from engine_plugin.demos.support.options import Options
from engine_plugin.demos.support.scenery import add_camera, add_daylight, add_ground, dyed
from engine_plugin.demos.support.village import plant_trees

LEFT, UP, FORWARD = (1, 0, 0), (0, 1, 0), (0, 0, 1)  # the character's own


# 1. An ordinary component and processor, one character at a time.
@dataclass
class Bow:
    time: float = 0.0


class BowSystem(esper.Processor):
    def process(self, dt: float) -> None:
        for _, (skeleton, bow) in esper.get_components(Skeleton, Bow):
            bow.time += dt
            depth = math.sin(bow.time) ** 4
            skeleton.turn_joint("spine", LEFT, 0.8 * depth)
            skeleton.turn_joint("head", LEFT, 0.3 * depth)


# 2. The batched form: arrays for all characters of a rig, so a thousand cost hardly more Python than one.
class Fan:
    """Marks those who join in the stadium wave."""


class StadiumWaveSystem(esper.Processor):
    time = 0.0

    def process(self, dt: float) -> None:
        self.time += dt
        for fans in skeleton_batches(Fan):
            lift = np.maximum(np.sin(2.5 * self.time - 0.9 * fans.positions[:, 0]), 0) ** 2
            fans.turn_joint("left_upper_arm", FORWARD, 2.4 * lift)
            fans.turn_joint("right_upper_arm", FORWARD, -2.4 * lift)
            fans.turn_joint("head", LEFT, -0.3 * lift)


# 3. A layer for `ProceduralPose`, beside ours. It is batched too, and its weight and fades need no code.
class Dance(Layer):
    def __init__(self, beats: float = 1.0) -> None:
        self.beats = beats  # a second

    @classmethod
    def apply(cls, batch: LayerBatch, dt: float) -> None:
        swing = np.sin(math.pi * batch.values("beats") * batch.times)
        batch.turn_joint("left_upper_arm", FORWARD, 1.2 + 0.8 * swing)
        batch.turn_joint("right_upper_arm", FORWARD, -1.2 + 0.8 * swing)
        batch.turn_joint("spine", FORWARD, 0.2 * swing)
        batch.turn_joint("head", UP, 0.5 * swing)


class Scene(Demo):
    title = "Custom"
    help = (("Space", "fade the layer"),)

    def __init__(self, plugin: Plugin, controls: Controls, options: Options) -> None:
        super().__init__(plugin, controls, options)
        add_daylight()
        add_ground()
        plant_trees(nearest=13)
        self.camera = add_camera(FollowCamera(None, 6, offset=(0, 1.1, 0), yaw=math.pi, pitch=0.36))
        model = options.humanoid("custom", "spine", "head", "left_upper_arm", "right_upper_arm")
        self.dance, self.dancing = Dance(beats=1.6), True
        spawn(model, ProceduralPose(Idle()), Bow(), position=(-1.5, 0, 1.2), rotation=from_axis_angle(UP, 1))
        spawn(model, ProceduralPose(Idle(), self.dance), position=(1.5, 0, 1.2))
        for place in range(11):
            spawn(model, dyed(model, place / 12), ProceduralPose(Idle()), Fan(), position=(place - 5, 0, -3))
        esper.add_processor(BowSystem(), Stage.PROCEDURAL)
        esper.add_processor(StadiumWaveSystem(), Stage.PROCEDURAL)

    def process(self, dt: float) -> None:
        self.controls.steer(self.camera, dt)
        self.dancing ^= key.SPACE in self.controls.pressed
        self.dance.fade(self.dancing, 0.5)

    def captions(self) -> list[tuple[str, ArrayLike]]:
        return [
            ("A processor", (-1.6, -0.1, 1.4)),
            ("A batched processor", (0, -0.1, -2.4)),
            ("A layer", (1.6, -0.1, 1.4)),
        ]
