"""A third-person level: walk, run, jump and wave among a house, crates, a ramp, stairs and a lift."""

import math
from collections.abc import Iterator

import esper
import numpy as np
from pyglet.math import Vec2
from pyglet.window import key

from engine_plugin import (
    AnimationPlayer,
    CharacterMover,
    FollowCamera,
    Locomotion,
    LookAt,
    Match,
    MeshCollider,
    Plugin,
    ProceduralPose,
    SkinnedMesh,
    StateMachine,
    Transform,
    install_gameplay,
    spawn,
)
from engine_plugin.demos.support.controls import Controls
from engine_plugin.demos.support.demo import TOUR_RATE, Demo, Row, wait
from engine_plugin.demos.support.footprints import Footprints
from engine_plugin.demos.support.gestures import give_lantern, hide_spare_gear, wave_for
from engine_plugin.demos.support.options import Options
from engine_plugin.demos.support.scenery import add_camera, add_daylight
from engine_plugin.demos.support.village import SIGHTS, build_village, starting_place


class Scene(Demo):
    title = "Walk"
    help = (
        ("W A S D, left stick", "walk"),
        ("Shift, right trigger", "run"),
        ("Space, button A", "wave"),
        ("F, button X", "jump"),
        ("B, button Y", "show boxes"),
    )

    def __init__(self, plugin: Plugin, controls: Controls, options: Options) -> None:
        super().__init__(plugin, controls, options)
        self.level = install_gameplay()
        model, self.own_level = options.character(), options.level
        self.body, self.player = Transform(), AnimationPlayer(model.clips)
        self.mover = CharacterMover(float(np.clip(model.bounds[1, 2], 0.3, 0.7)))
        self.paces, self.animation = Locomotion.paces(model), options.animation(model)
        self.gaze, self.wave = LookAt(smoothing=0.2), wave_for(model)
        look = hide_spare_gear(SkinnedMesh(model))
        pose = ProceduralPose(self.gaze) if model.rig.anatomy.head else ProceduralPose()
        self.hero = spawn(model, self.body, self.player, self.mover, look, pose, *self.animation)
        self.lantern = give_lantern(model, self.hero)
        self.footprints = Footprints(self.mover, self.body, has_heels=self.wave is not None)
        esper.add_processor(self.footprints)

        eyes = 0, max(0.65 * model.bounds[1, 1], 0.8), 0
        self.camera = FollowCamera(self.hero, 4.2, offset=eyes, yaw=math.pi, pitch=0.2)
        add_camera(self.camera)
        add_daylight()
        if options.level is None:
            self.lift = build_village()
        else:
            self.level.floor = None
            esper.create_entity(SkinnedMesh(options.level), MeshCollider(options.level))
            self.body.position = self.start = starting_place(self.level, options.level)
        self.shows_boxes = False

    def process(self, dt: float) -> None:
        controls, body, (walk, run) = self.controls, self.body, self.paces
        controls.steer(self.camera, dt)
        self.mover.wish = (walk + controls.hurry * (run - walk)) * self.camera.direction(*controls.move)
        if key.F in controls.pressed:
            self.mover.jump(0.7)
        if key.SPACE in controls.pressed and self.wave:
            self.player.play(
                self.wave.clip, mask=self.wave.mask, priority=1, loop=False, fade=0.25, fade_out=0.3
            )
        if isinstance(self.animation[-1], StateMachine):
            self.animation[-1]["speed"] = self.mover.speed
        self.shows_boxes ^= key.B in controls.pressed
        if self.own_level and body.position[1] < self.own_level.bounds[0, 1] - 10:
            body.position = self.start

        to_sights = (SIGHTS - body.position) * (1, 0, 1)
        distances = np.where(to_sights @ body.forward < 0, np.inf, np.linalg.norm(to_sights, axis=1))
        self.gaze.target = (
            SIGHTS[distances.argmin()] if distances.min() < 3.5 and not self.own_level else None
        )

    def draw(self) -> None:
        self.plugin.draw()
        self.plugin.draw_match(self.match)
        if self.shows_boxes:
            self.plugin.draw_boxes(*self.level.boxes)
            mover, body = self.mover, self.body
            half = mover.radius, mover.height / 2, mover.radius
            self.plugin.draw_boxes(np.add(body.position, (0, half[1], 0)), half, body.rotation, "#7de3ff")

    @property
    def match(self) -> Match | None:
        return self.animation[0].match if isinstance(self.animation[0], Locomotion) else None

    def readout(self) -> list[Row]:
        mix = self.animation[0].mix if isinstance(self.animation[0], Locomotion) else {}
        weights = {name: weight for name, weight in mix.items() if not name.endswith(" reversed")}
        rows = [Row(name[-24:], f"{weight:.2f}", weight) for name, weight in weights.items()]
        if match := self.match:
            rows = [Row(match.take[-24:], f"{match.time:.1f} s"), Row("Cost", f"{match.cost:.1f}")]
        return [Row("Speed", f"{self.mover.speed:.1f} m/s"), *rows]

    def tour(self) -> Iterator[None]:
        controls = self.controls
        yield from wait(0.6)
        controls.tap(key.SPACE)
        if self.own_level:
            for x, z in (0, -5), (5, -5), (0, 0):
                yield from self._go_to(self.start[0] + x, self.start[2] + z, view=3.5)
            return
        yield from self._go_to(1.2, -2.3, view=2.7)
        yield from self._go_to(5.9, -2.2, view=2.3)
        yield from self._go_to(6, 2.9, view=3.6)
        controls.on_key_press(key.LSHIFT)
        yield from self._go_to(9.2, 2.4, view=3.6)
        controls.tap(key.F)
        yield from self._go_to(9.4, -5.6, view=3.5)
        controls.on_key_release(key.LSHIFT)
        while self.lift.position[1] > 0.06:
            yield
        yield from self._go_to(9.35, -8.4, view=3.7)
        controls.tap(key.B)
        while self.lift.position[1] < 2.69:
            yield
        controls.tap(key.B)
        yield from self._go_to(5.4, -7.9, view=3.7)
        yield from self._go_to(5.4, -2.6, view=3.9)
        yield from wait(1.5)

    def _go_to(self, x: float, z: float, view: float) -> Iterator[None]:
        """Tilts the left stick towards a place, and drags the camera round to the heading `view`."""
        camera, controls = self.camera, self.controls
        for frame in range(20 * TOUR_RATE):
            way = (np.array([x, 0, z]) - self.body.position) * (1, 0, 1)
            if np.linalg.norm(way) < 0.45 or (frame > 12 and self.mover.speed < 0.3 * self.paces.walk):
                break
            tilt = Vec2(way @ camera.direction(1, 0), way @ camera.direction(0, 1)).normalize()
            controls.on_stick_motion("tour", "leftstick", tilt)
            controls.on_mouse_drag(0, 0, 6 * math.remainder(camera.yaw - view, math.tau), 0, 1, 0)
            yield
        controls.on_stick_motion("tour", "leftstick", Vec2())
