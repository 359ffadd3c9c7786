"""Carry a torch through a dark hall. Its shadows swing round the pillars."""

import math
from collections.abc import Iterator
from typing import Any

import esper
import numpy as np
from pyglet.math import Vec2
from pyglet.window import key

from engine_plugin import (
    AmbientLight,
    Attachment,
    CharacterMover,
    Environment,
    FollowCamera,
    Grip,
    Locomotion,
    MeshCollider,
    Plugin,
    PointLight,
    ProceduralPose,
    SkinnedMesh,
    Sky,
    Transform,
    TwoBoneIK,
    spawn,
)
from engine_plugin.demos.support import vault
from engine_plugin.demos.support.controls import Controls
from engine_plugin.demos.support.demo import TOUR_RATE, Demo, Row, wait
from engine_plugin.demos.support.options import Options
from engine_plugin.demos.support.scenery import add_camera

_LOOKS: tuple[Any, ...] = "auto", "physical", "toon"


class Scene(Demo):
    title = "Dungeon"
    help = (("W A S D, left stick", "walk"), ("Shift, right trigger", "run"), ("Space", "change the shading"))

    def __init__(self, plugin: Plugin, controls: Controls, options: Options) -> None:
        super().__init__(plugin, controls, options)
        model = options.humanoid("dungeon", "right_upper_arm")
        self.body, self.mover, self.look = (
            Transform((-0.6, 0, 5.5), (0, 1, 0, 0)),
            CharacterMover(),
            SkinnedMesh(model),
        )
        self.look.hide(*model.held_by("right_hand"), *model.held_by("left_hand")[1:])
        self.paces, self.pose = Locomotion.paces(model), ProceduralPose()
        hero = spawn(model, self.body, self.mover, self.look, self.pose, Locomotion())
        if "right_lower_arm" in model.rig.humanoid:
            shoulder = model.rig.rest_pose.joint_position("right_upper_arm")
            reach = 0.6 * model.rig.humanoid.leg_length * np.array([-0.5, -0.42, 0.68])
            self.pose.add(TwoBoneIK("right_hand", self.body, offset=shoulder + reach, pole=self.body))

        torch, self.flame, self.time, self.fires = (
            vault.torch(),
            vault.flame(),
            0.0,
            list[tuple[PointLight, Transform, float]](),
        )
        held = spawn(torch, Grip(hero, "right_hand"))
        self._light(Attachment(held, position=(0, vault.FLAME_HEIGHT, 0)), Transform(), 1.8, shadows=True)
        for x, y, z in vault.SCONCES:
            esper.create_entity(SkinnedMesh(torch), Transform((x, y, z)))
            self._light(None, Transform((x, y + vault.FLAME_HEIGHT, z)), 0.7, range=3.5)
        for x, y, z in vault.BRAZIERS:
            self._light(None, Transform((x, y + 1.3, z), scale=3), 2.2, range=7)

        esper.create_entity(SkinnedMesh(vault.hall()), MeshCollider())
        esper.create_entity(
            Sky("#1c2438", "#1a1c28"), Environment(tone_mapping="aces"), AmbientLight("#aab8e8", 0.09)
        )
        self.camera = add_camera(FollowCamera(hero, 3.3, offset=(0, 1.15, 0), yaw=0.3, pitch=0.22))

    def _light(self, socket: Attachment | None, place: Transform, intensity: float, **options: Any) -> None:
        light = PointLight("#ffc590", intensity, radius=0.3, **options)
        esper.create_entity(
            place, light, SkinnedMesh(self.flame, cast_shadows=False), *filter(None, [socket])
        )
        self.fires.append((light, place, intensity))

    def process(self, dt: float) -> None:
        controls, (walk, run) = self.controls, self.paces
        controls.steer(self.camera, dt)
        self.mover.wish = (walk + controls.hurry * (run - walk)) * self.camera.direction(*controls.move)
        if key.SPACE in controls.pressed:
            self.look.lighting = _LOOKS[(_LOOKS.index(self.shading) + 1) % len(_LOOKS)]
        self.time += dt
        for number, (light, place, intensity) in enumerate(self.fires):
            flicker = (
                1 + 0.07 * math.sin(13 * self.time + number) + 0.05 * math.sin(23 * self.time + 2 * number)
            )
            light.intensity, place.scale[1] = intensity * flicker, place.scale[0] * flicker**2

    @property
    def shading(self) -> str:
        return "auto" if self.look.lighting == "pixel" else self.look.lighting

    def readout(self) -> list[Row]:
        return [Row("Shading", self.shading), Row("Lights", str(len(self.fires)))]

    def tour(self) -> Iterator[None]:
        yield from wait(0.5)
        for frame in range(11 * TOUR_RATE):
            ahead = np.array([0.04, 0, -1.0])
            tilt = Vec2(ahead @ self.camera.direction(1, 0), ahead @ self.camera.direction(0, 1))
            self.controls.on_stick_motion("tour", "leftstick", tilt * float(self.body.position[2] > -7.9))
            self.controls.on_mouse_drag(
                0, 0, -2.2 * (frame > 3 * TOUR_RATE) * (self.camera.yaw < 2.7), 0, 1, 0
            )
            yield None
