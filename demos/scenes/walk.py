"""A third-person level: walk, run and wave among a house, crates, a ramp, stairs and a lift."""

import math
from collections import Counter
from collections.abc import Iterator

import esper
import numpy as np
from pyglet.math import Vec2
from pyglet.window import key

from engine_plugin import FollowCamera, MeshCollider, Plugin, SkinnedMesh, install_gameplay
from engine_plugin.demos.support.casting import cast
from engine_plugin.demos.support.controls import Controls
from engine_plugin.demos.support.demo import TOUR_RATE, Demo, Options, Row, wait
from engine_plugin.demos.support.footprints import Footprints
from engine_plugin.demos.support.hero import Hero
from engine_plugin.demos.support.scenery import add_camera, add_daylight
from engine_plugin.demos.support.village import SIGHTS, build_village, starting_place


class Scene(Demo):
    title = "Walk"
    help = (
        ("W A S D, left stick", "walk"),
        ("Shift, right trigger", "run"),
        ("Space, button A", "wave"),
        ("B, button Y", "show boxes"),
    )

    def __init__(self, plugin: Plugin, controls: Controls, options: Options) -> None:
        super().__init__(plugin, controls, options)
        self.level = install_gameplay()
        self.hero, self.own_level = Hero(cast(options.model, options.clips)), options.level
        self.footprints = Footprints(self.hero)
        esper.add_processor(self.footprints)
        eye_level = 0.65 * self.hero.cast.model.bounds[1, 1]
        self.camera = FollowCamera(self.hero.entity, 4.2, offset=(0, eye_level, 0), yaw=math.pi, pitch=0.2)
        add_camera(self.camera)
        add_daylight()
        if options.level is None:
            self.lift = build_village()
        else:
            self.level.floor = None
            esper.create_entity(SkinnedMesh(options.level), MeshCollider(options.level))
            self.hero.transform.position = self.start = starting_place(self.level, options.level)
        self.shows_boxes = False

    def process(self, dt: float) -> None:
        controls, hero = self.controls, self.hero
        controls.steer(self.camera, dt)
        speed = hero.cast.walk_speed + controls.hurry * (hero.cast.run_speed - hero.cast.walk_speed)
        hero.mover.wish = speed * self.camera.direction(*controls.move)
        if key.SPACE in controls.pressed:
            hero.wave()
        self.shows_boxes ^= key.B in controls.pressed
        if self.own_level and hero.transform.position[1] < self.own_level.bounds[0, 1] - 10:
            hero.transform.position = self.start

        to_sights = (SIGHTS - hero.transform.position) * (1, 0, 1)
        distances = np.linalg.norm(to_sights, axis=1)
        distances[to_sights @ hero.transform.forward < 0] = np.inf
        hero.gaze.target = (
            SIGHTS[distances.argmin()] if distances.min() < 3.5 and not self.own_level else None
        )
        hero.animate(dt)

    def draw(self) -> None:
        self.plugin.draw()
        if self.shows_boxes:
            self.plugin.draw_boxes(*self.level.boxes)
            mover, body = self.hero.mover, self.hero.transform
            half = mover.radius, mover.height / 2, mover.radius
            self.plugin.draw_boxes(np.add(body.position, (0, half[1], 0)), half, body.rotation, "#7de3ff")

    def readout(self) -> list[Row]:
        hero = self.hero
        weights = Counter(dict.fromkeys(hero.cast.clips.values(), 0.0))
        for track in hero.player.tracks:
            weights.update({track.name: track.influence})
        rows = [Row("State", hero.machine.state), Row("Speed", f"{hero.mover.speed:.1f} m/s")]
        layers = [("Idle layer", hero.machine.layer("idle").weight)] if hero.cast.humanoid else []
        return rows + [
            Row(name[:24], f"{weight:.2f}", weight) for name, weight in (*layers, *weights.items())
        ]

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
        hero, camera, controls = self.hero, self.camera, self.controls
        for frame in range(20 * TOUR_RATE):
            way = (np.array([x, 0, z]) - hero.transform.position) * (1, 0, 1)
            if np.linalg.norm(way) < 0.45 or (frame > 12 and hero.mover.speed < 0.3 * hero.cast.walk_speed):
                break
            tilt = Vec2(way @ camera.direction(1, 0), way @ camera.direction(0, 1)).normalize()
            controls.on_stick_motion("tour", "leftstick", tilt)
            controls.on_mouse_drag(0, 0, 6 * math.remainder(camera.yaw - view, math.tau), 0, 1, 0)
            yield
        controls.on_stick_motion("tour", "leftstick", Vec2())
