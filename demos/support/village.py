"""The walk scene's level."""

import math

import esper
import numpy as np

from engine_plugin import BoxCollider, Model, SkinnedMesh, Transform, from_axis_angle
from engine_plugin.demos.support import props
from engine_plugin.demos.support.scenery import add_daylight, add_ground

# What a passer-by turns to look at: the scarecrow's face, the top crate, and the flowers in the windows.
SIGHTS = np.array([(2.1, 1.7, -4.5), (-4.3, 1.6, -2.4), (-1.85, 1.3, -5.9), (1.85, 1.3, -5.9)])


def place(model: Model, x: float, z: float, yaw: float = 0, scale: float = 1, y: float = 0) -> int:
    """Something solid."""
    transform = Transform((x, y, z), from_axis_angle((0, 1, 0), yaw), scale)
    return esper.create_entity(transform, SkinnedMesh(model), BoxCollider(*model.collision_boxes))


def build_village() -> None:
    add_daylight()
    add_ground()
    esper.create_entity(SkinnedMesh(props.meadow(), cast_shadows=False))
    place(props.house(), 0, -8)
    place(props.terrace(), 6, -2.5)
    place(props.scarecrow(), 2.1, -4.5, 0.2)

    crate = props.crate()
    place(crate, -3.9, -1.9, 0.3)
    place(crate, -4.7, -2.9, 0.1)
    place(crate, -4.3, -2.4, 0.7, 0.8, y=1)
    place(crate, -5.2, -0.6, -0.4, 0.7)
    place(crate, 6.95, -3.45, 0.2, 0.7, y=0.9)

    fence = props.fence()
    for x, z, yaw in (
        (-5.2, -8, 0),
        (5.2, -8, 0),
        (9.2, -8, 0),
        (-7.3, -6, math.pi / 2),
        (-7.3, -2, math.pi / 2),
    ):
        place(fence, x, z, yaw)
    plant_trees(nearest=13.5)


def plant_trees(nearest: float) -> None:
    """A wood around a clearing of this radius."""
    trees, random = (props.tree(pine=False), props.tree(pine=True)), np.random.default_rng(5)
    for number in range(46):
        angle, distance = 2.4 * number, nearest + 0.4 * number
        x, z = distance * math.sin(angle), distance * math.cos(angle)
        place(trees[number % 3 > 0], x, z, random.uniform(0, math.tau), random.uniform(0.9, 1.4))
