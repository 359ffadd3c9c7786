"""Rigid parts: a track for each wheel, a scheduled change of speed, and joints that code steers."""

import math
from collections.abc import Iterator
from typing import Any

import esper
import numpy as np
from pyglet.window import key

from engine_plugin import (
    AnimationPlayer,
    FollowCamera,
    JointOffset,
    Model,
    Plugin,
    ProceduralPose,
    SkinnedMesh,
    SpringChain,
    Transform,
    spawn,
)
from engine_plugin.demos.support import props
from engine_plugin.demos.support.controls import Controls
from engine_plugin.demos.support.demo import Demo, Row, wait
from engine_plugin.demos.support.options import Options
from engine_plugin.demos.support.scenery import add_camera, add_daylight, add_ground
from engine_plugin.demos.support.shapes import X, Y, joined, post
from engine_plugin.demos.support.tank import WHEELS, build_tank
from engine_plugin.demos.support.village import place, plant_trees

RING = 8.0  # the radius of its course, in metres
TURN_RATE = 0.12  # radians of that course a second, at first
# In turns a second. The outer wheels have farther to go, and the small ones more turns to make of it.
SPEEDS = {name: TURN_RATE * (RING - x) / (math.tau * radius) for name, (x, radius, _) in WHEELS.items()}


class Scene(Demo):
    title = "Vehicle"
    help = (("A D", "turret"), ("W S", "gun"), ("Z X", "hull"), ("Space", "fire"), ("R", "start again"))

    def __init__(self, plugin: Plugin, controls: Controls, options: Options) -> None:
        super().__init__(plugin, controls, options)
        _build_course()
        model = build_tank()
        self.player, self.transform, self.lap = AnimationPlayer(model.clips), Transform(), 0.0
        self.player.add_track("rumble")
        self.player.add_track("scan")
        self.wheels = {name: self.player.add_track(name) for name in WHEELS}
        self.changes: list[Any] = []
        self._start()
        self.hull, self.turret = JointOffset("hull", Y), JointOffset("turret", Y, space="joint")
        self.gun = JointOffset("gun", X, space="joint")
        pose = ProceduralPose(self.hull, self.turret, self.gun, SpringChain("aerial", damping=0.15))
        tank = spawn(model, self.transform, self.player, pose)
        self.camera = add_camera(FollowCamera(tank, 7.5, offset=(0, 1.3, 0), yaw=3.9, max_distance=30))

    def _start(self) -> None:
        self.started = self.player.clock
        for change in self.changes:
            change.cancel()
        self.changes.clear()
        for name, track in self.wheels.items():
            track.speed = SPEEDS[name]
            self.changes.append(
                track.schedule(speed=-10 * SPEEDS[name], at=self.started + 10, duration=5, ease=True)
            )

    @property
    def gear(self) -> float:
        """From 1 to -10."""
        return self.wheels["rear_left"].speed / SPEEDS["rear_left"]

    def process(self, dt: float) -> None:
        controls = self.controls
        controls.steer(self.camera, dt)
        self.turret.angle -= 1.5 * dt * controls.move.x
        self.gun.angle = float(np.clip(self.gun.angle - dt * controls.move.y, -0.6, 0.12))
        swivel = controls.is_down(key.Z) - controls.is_down(key.X)
        self.hull.angle = float(np.clip(self.hull.angle + dt * swivel, -0.4, 0.4))
        if key.SPACE in controls.pressed:
            self.player.play("fire", additive=True, loop=False, restart=True, fade_out=0)
        if key.R in controls.pressed:
            self._start()
        self.lap += TURN_RATE * self.gear * dt
        self.transform.yaw = self.lap
        self.transform.position = -RING * math.cos(self.lap), 0, RING * math.sin(self.lap)

    def readout(self) -> list[Row]:
        clock = self.player.clock - self.started
        rows = [Row("Clock", f"{clock:.1f} s"), Row("Gear", f"x {self.gear:.2f}", (1 - self.gear) / 11)]
        return rows + [Row(name, f"{track.speed:.2f} turns/s") for name, track in self.wheels.items()]

    def tour(self) -> Iterator[None]:
        for symbol, seconds in (
            (key.W, 0.3),
            (key.D, 0.7),
            (key.Z, 0.3),
            (key.A, 1.2),
            (key.X, 0.3),
            (key.D, 0.5),
        ):
            self.controls.on_key_press(symbol)
            yield from wait(seconds)
            self.controls.on_key_release(symbol)
            yield from wait(0.6)
            self.controls.tap(key.SPACE)
            yield from wait(0.6)
        yield from wait(6)


def _build_course() -> None:
    add_daylight()
    add_ground()
    plant_trees(nearest=19)
    discs = [
        post(RING + 2.2, 0.02, (0, -0.005, 0), "#d2b584", sides=48),
        post(RING - 2.2, 0.1, (0, 0, 0), "#8db95c", sides=48),
    ]
    for number, angle in enumerate(np.linspace(0, math.tau, 24, endpoint=False)):
        x, z = (RING + 2.7) * math.sin(angle), (RING + 2.7) * math.cos(angle)
        discs.append(post(0.18, 0.5, (x, 0.25, z), ("#f07a3c", "#f6f0e2")[number % 2], top=0.15))
    esper.create_entity(SkinnedMesh(Model(meshes=[joined(discs)], name="course")))
    crate = props.crate()
    for x, y, z, yaw in (-0.6, 0, 0, 0.1), (0.6, 0, 0.2, -0.2), (0, 1, 0.1, 0.5):
        place(crate, x, z, yaw, y=y)
