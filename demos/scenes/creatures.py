"""Five animals without a single clip roam over hills. Each has a mover and a `Locomotion`, and no more."""

import math
from collections.abc import Iterator

import esper
import numpy as np

from engine_plugin import (
    CharacterMover,
    FollowCamera,
    Locomotion,
    LookAt,
    MeshCollider,
    Model,
    Plugin,
    ProceduralPose,
    SkinnedMesh,
    Transform,
    bundled_character,
    from_axis_angle,
    spawn,
)
from engine_plugin.demos.support import animals
from engine_plugin.demos.support.controls import Controls
from engine_plugin.demos.support.demo import Demo, Row, wait
from engine_plugin.demos.support.options import Options
from engine_plugin.demos.support.props import hills, orb
from engine_plugin.demos.support.scenery import add_camera, add_daylight, add_ground
from engine_plugin.demos.support.village import plant_trees

_PACES = {"stand": 0.0, "walk": 0.9, "trot": 2.0, "gallop": 3.2}  # As shares of each animal's walk.


class Animal:
    """It goes round the middle, at its own distance."""

    def __init__(self, model: Model, radius: float, angle: float) -> None:
        self.name, self.radius, self.walk = model.name, radius, Locomotion.paces(model).walk
        place = radius * math.sin(angle), 1, radius * math.cos(angle)
        self.body = Transform(place, from_axis_angle((0, 1, 0), angle + math.pi / 2))
        self.mover, self.locomotion, self.gaze = (
            CharacterMover(acceleration=5),
            Locomotion(),
            LookAt(smoothing=0.3),
        )
        pose = ProceduralPose(self.gaze) if model.rig.anatomy.head else ProceduralPose()
        self.entity = spawn(model, self.body, self.mover, self.locomotion, pose)


class Scene(Demo):
    title = "Creatures"
    help = (("1 to 4", "stand, walk, trot, gallop"),)

    def __init__(self, plugin: Plugin, controls: Controls, options: Options) -> None:
        super().__init__(plugin, controls, options)
        add_daylight()
        add_ground()
        plant_trees(nearest=13)
        self.camera = add_camera(FollowCamera(None, 7.2, offset=(0, 0.6, 1.2), yaw=math.pi, pitch=0.3))
        esper.create_entity(SkinnedMesh(ground := hills()), MeshCollider(ground))
        models = [animals.snake(), animals.spider(), animals.hound(), animals.raptor(), animals.pony()]
        if options.model is not bundled_character():
            models.append(options.character())
            if not (models[-1].rig.anatomy.legs or models[-1].rig.anatomy.spine):
                raise ValueError(
                    f"--scene creatures needs a body, and {options.model.name} has no legs or spine"
                )
        angles = -1.5, 0.3, -0.45, 0.15, -1.05, 2.5
        self.animals = [Animal(model, 1.6 + 0.75 * at, angles[at]) for at, model in enumerate(models)]
        self.pace, self.time, self.firefly = "walk", 0.0, Transform()
        esper.create_entity(self.firefly, SkinnedMesh(orb("#ffd23f")))

    def process(self, dt: float) -> None:
        self.controls.steer(self.camera, dt)
        for digit, pace in zip(map(ord, "1234"), _PACES, strict=True):
            self.pace = pace if digit in self.controls.pressed else self.pace
        self.time += dt
        self.firefly.position = 2.5 * math.sin(0.9 * self.time), 1.8 + 0.6 * math.sin(1.4 * self.time), 3
        for animal in self.animals:
            x, _, z = animal.body.position
            away = math.hypot(x, z)
            way = np.array([z, 0, -x]) + np.array([x, 0, z]) * (animal.radius - away)
            animal.mover.wish = _PACES[self.pace] * animal.walk * way / np.linalg.norm(way)
            animal.gaze.target = self.firefly if self.pace == "stand" else None

    def readout(self) -> list[Row]:
        mixes = ((animal.name[:20], animal.locomotion.mix) for animal in self.animals)
        return [Row(name, max(mix, key=mix.__getitem__, default="")[-16:]) for name, mix in mixes]

    def tour(self) -> Iterator[None]:
        for digit in "2341":
            self.controls.tap(ord(digit))
            yield from wait(2.5)
