"""Click a character to hit it where you clicked. A hard hit fells it, and after a while it gets up."""

import math
from collections.abc import Iterator
from typing import Any

import esper
import numpy as np
from pyglet.window import key, mouse

from engine_plugin import (
    BodyShapes,
    CharacterMover,
    FollowCamera,
    Locomotion,
    Model,
    Plane,
    Plugin,
    ProceduralPose,
    Ragdoll,
    Skeleton,
    SpringChain,
    Transform,
    install_gameplay,
    spawn,
)
from engine_plugin.demos.support import animals, props
from engine_plugin.demos.support.controls import Controls
from engine_plugin.demos.support.demo import Demo, Row, wait
from engine_plugin.demos.support.gestures import hide_spare_gear
from engine_plugin.demos.support.options import Options
from engine_plugin.demos.support.scenery import add_camera, add_daylight, add_ground, dyed
from engine_plugin.demos.support.village import place, plant_trees

_LIGHT, _HARD = 0.35, 3.0  # In N·s for each kilogram of the body.


class Scene(Demo):
    title = "Ragdoll"
    help = (("Click", "hit"), ("Right click", "knock down"), ("Space", "all fall"), ("B", "show capsules"))

    def __init__(self, plugin: Plugin, controls: Controls, options: Options) -> None:
        super().__init__(plugin, controls, options)
        self.level = install_gameplay()
        add_daylight()
        add_ground()
        plant_trees(nearest=13)
        place(props.terrace(), 2.6, -2.2, math.pi / 2)
        self.camera = add_camera(FollowCamera(None, 6.6, offset=(0, 0.9, 0), yaw=math.pi, pitch=0.25))
        model, self.masses, self.last = options.character(), dict[int, float](), "none"
        for hue, spot in enumerate([(-2.8, 0, 1.4), (-1, 0, 1.6), (3.5, 0.9, -1.6), (1.7, 0.9, -1.4)]):
            self._add(model, hide_spare_gear(dyed(model, hue / 4)), position=spot)
        self._add(animals.pony(), position=(-1.8, 0, -1.4), rotation=(0, 0.5, 0, 0.87))
        self.walker = list(self.masses)[1]
        self.shows_capsules = False
        esper.set_handler("ragdoll", self.on_ragdoll)

    def _add(self, model: Model, *more: object, **placement: Any) -> None:
        hair = [SpringChain("tail_1", colliders=[Plane()])] * ("tail_1" in model.rig.names)
        parts = CharacterMover(), Locomotion(), BodyShapes(), Ragdoll(), ProceduralPose(*hair)
        entity = spawn(model, *parts, *more, **placement)
        self.masses[entity] = sum(capsule.mass for capsule in BodyShapes.fit(model))

    def on_ragdoll(self, entity: int, state: str) -> None:
        if state == "lying":
            esper.component_for_entity(entity, Ragdoll).get_up()

    def process(self, dt: float) -> None:
        self.controls.steer(self.camera, dt)
        self.shows_capsules ^= key.B in self.controls.pressed
        for x, y, button in self.controls.clicks:
            origin, way = self.plugin.screen_ray(x, y)
            hit = self.level.raycast(origin, way)
            if hit and hit.entity in self.masses:
                ragdoll, mass, self.last = (
                    esper.component_for_entity(hit.entity, Ragdoll),
                    self.masses[hit.entity],
                    str(hit.joint),
                )
                if button == mouse.RIGHT:
                    ragdoll.fall(_HARD * mass * way, hit.joint, point=hit.point)
                else:
                    ragdoll.hit(_LIGHT * mass * way, hit.joint, point=hit.point)
        for _, ragdoll in esper.get_component(Ragdoll) if key.SPACE in self.controls.pressed else ():
            ragdoll.fall()
        x, _, z = esper.component_for_entity(self.walker, Transform).position - np.array([0.2, 0, 1.6])
        way = np.array([z, 0, -x]) + np.array([x, 0, z]) * (1.2 - math.hypot(x, z))
        esper.component_for_entity(self.walker, CharacterMover).wish = 1.2 * way / (np.linalg.norm(way) or 1)

    def draw(self) -> None:
        self.plugin.draw()
        if self.shows_capsules:
            self.plugin.draw_capsules(*self.level.capsules(), on_top=True)

    def readout(self) -> list[Row]:
        down = sum(ragdoll.state != "standing" for _, ragdoll in esper.get_component(Ragdoll))
        return [Row("Last hit", self.last[-20:]), Row("Down", str(down))]

    def tour(self) -> Iterator[None]:
        yield from wait(0.6)
        for number, button in (
            (1, mouse.LEFT),
            (0, mouse.LEFT),
            (0, mouse.RIGHT),
            (3, mouse.RIGHT),
            (4, mouse.RIGHT),
        ):
            skeleton = esper.component_for_entity(list(self.masses)[number], Skeleton)
            x, y, _ = self.plugin.to_screen(skeleton.joint_position(skeleton.rig.anatomy.spine[-1], "world"))
            self.controls.on_mouse_press(x, y, button, 0)
            self.controls.on_mouse_release(x, y, button, 0)
            yield from wait(0.5)
        yield from wait(6)
