"""Procedural layers side by side. The humanoids play no clip at all."""

import math
from collections.abc import Iterator

import esper
import numpy as np
from numpy.typing import ArrayLike
from pyglet.window import key

from engine_plugin import (
    Breathing,
    FollowCamera,
    Idle,
    Layer,
    LookAt,
    Plugin,
    ProceduralPose,
    ProceduralWalk,
    SkinnedMesh,
    SpringChain,
    Transform,
    TwoBoneIK,
    spawn,
)
from engine_plugin.demos.support.controls import Controls
from engine_plugin.demos.support.critter import build_critter
from engine_plugin.demos.support.demo import Demo, wait
from engine_plugin.demos.support.options import Options
from engine_plugin.demos.support.props import orb
from engine_plugin.demos.support.scenery import add_camera, add_daylight, add_ground, dyed
from engine_plugin.demos.support.village import plant_trees

_PLACES = (-3.1, -1.6, 0, 1.4, 3.0)  # along x
_CIRCLE = 0.7  # the radius of the walker's round


class Scene(Demo):
    title = "Procedural"
    help = (("1 to 5", "one layer on or off"), ("Space", "all of them"))

    def __init__(self, plugin: Plugin, controls: Controls, options: Options) -> None:
        super().__init__(plugin, controls, options)
        add_daylight()
        add_ground()
        plant_trees(nearest=13)
        self.camera = add_camera(FollowCamera(None, 5.7, offset=(0, 1.25, 0), yaw=math.pi, pitch=0.12))
        self.time = self.lap = 0.0
        self.walker, self.firefly, self.apple = Transform(), Transform(), Transform()
        esper.create_entity(self.firefly, SkinnedMesh(orb("#ffd23f")))
        esper.create_entity(self.apple, SkinnedMesh(orb("#ff5d5d")))

        breathing, walking = Breathing(depth=5), ProceduralWalk()
        looking, reaching, tail = (
            LookAt(self.firefly),
            TwoBoneIK("right_hand", self.apple),
            SpringChain("tail_0"),
        )
        model = options.humanoid("procedural", "head", "right_lower_arm")
        spawn(model, ProceduralPose(Idle(depth=0, sway=0), breathing), position=(_PLACES[0], 0, 0))
        spawn(model, dyed(model, 0.11), ProceduralPose(walking, Idle()), self.walker)
        spawn(model, dyed(model, 0.62), ProceduralPose(Idle(), looking), position=(_PLACES[2], 0, 0))
        spawn(model, dyed(model, 0.8, 0.5), ProceduralPose(Idle(), reaching), position=(_PLACES[3], 0, 0))
        spawn(build_critter(), ProceduralPose(tail), position=(_PLACES[4], 0, 0), play="hop")
        names = "Breathing", "ProceduralWalk", "LookAt", "TwoBoneIK", "SpringChain"
        self.layers: dict[str, Layer] = dict(
            zip(names, (breathing, walking, looking, reaching, tail), strict=True)
        )
        self.on = dict.fromkeys(self.layers, True)
        self.shoulder = model.rig.rest_pose.joint_position("right_upper_arm") + np.array([_PLACES[3], 0, 0])

    def process(self, dt: float) -> None:
        self.controls.steer(self.camera, dt)
        for number, (name, layer) in enumerate(self.layers.items(), start=1):
            if self.controls.pressed & {ord(str(number)), key.SPACE}:
                self.on[name] = not self.on[name]
                layer.fade(self.on[name], 0.4)

        time = self.time = self.time + dt
        self.lap += dt * self.layers["ProceduralWalk"].weight * (0.9 + 0.3 * math.sin(time)) / _CIRCLE
        self.walker.position = (
            _PLACES[1] - _CIRCLE * math.cos(self.lap),
            0,
            _CIRCLE * (math.sin(self.lap) - 0.5),
        )
        self.walker.yaw = self.lap
        self.firefly.position = _PLACES[2] + 0.7 * math.sin(1.1 * time), 1.6 + 0.4 * math.sin(1.7 * time), 0.7
        self.apple.position = self.shoulder + np.array(
            [-0.22 + 0.17 * math.cos(1.6 * time), 0.3 * math.sin(1.6 * time), 0.28]
        )

    def captions(self) -> list[tuple[str, ArrayLike]]:
        texts = [
            f"{n}  {name}{'' if on else ': off'}" for n, (name, on) in enumerate(self.on.items(), start=1)
        ]
        return [(text, (x, -0.25, 0.4)) for text, x in zip(texts, _PLACES, strict=True)]

    def tour(self) -> Iterator[None]:
        for _ in range(2):
            yield from wait(2.5)
            for digit in "12345":
                self.controls.tap(ord(digit))
                yield from wait(0.2)
        yield from wait(1.5)
