"""The walk scene's level."""

import math

import esper
import numpy as np
from numpy.typing import NDArray

from engine_plugin import (
    BoxCollider,
    CollisionWorld,
    MeshCollider,
    Model,
    SkinnedMesh,
    Transform,
    from_axis_angle,
)
from engine_plugin.demos.support import props
from engine_plugin.demos.support.scenery import add_ground

# What a passer-by turns to look at: the scarecrow's face, the top crate, and the flowers in the windows.
SIGHTS = np.array([(2.1, 1.7, -4.5), (-4.3, 1.6, -2.4), (-1.85, 1.3, -5.9), (1.85, 1.3, -5.9)])
_AROUND = np.array([(1, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 0, -1)])


def place(model: Model, x: float, z: float, yaw: float = 0, scale: float = 1, y: float = 0) -> Transform:
    """Something that is as solid as it looks."""
    transform = Transform((x, y, z), from_axis_angle((0, 1, 0), yaw), scale)
    esper.create_entity(transform, SkinnedMesh(model), MeshCollider())
    return transform


class Lift(esper.Processor):
    """Goes between the ground and the gallery, and waits at each."""

    def __init__(self) -> None:
        self.transform, self._time = place(props.lift(), 9.35, -8.2), 0.0

    def process(self, dt: float) -> None:
        self._time += dt
        share = min(max(0.5 - 0.8 * math.cos(self._time * math.tau / 8), 0), 1)
        self.transform.position[1] = 0.05 + 2.65 * share * share * (3 - 2 * share)


def build_village() -> Transform:
    """Returns where the lift is."""
    add_ground()
    esper.create_entity(SkinnedMesh(props.meadow(), cast_shadows=False))
    place(props.house(), 0, -8)
    place(props.terrace(), 6, -2.5)
    place(props.gallery(), 6, -8.2)
    place(props.scarecrow(), 2.1, -4.5, 0.2)
    lift = Lift()
    esper.add_processor(lift)

    crate = props.crate()
    place(crate, -3.9, -1.9, 0.3)
    place(crate, -4.7, -2.9, 0.1)
    place(crate, -4.3, -2.4, 0.7, 0.8, y=1)
    place(crate, -5.2, -0.6, -0.4, 0.7)
    place(crate, 6.95, -3.45, 0.2, 0.7, y=0.9)

    fence = props.fence()
    for x, z, yaw in (-5.2, -8, 0), (-7.3, -6, math.pi / 2), (-7.3, -2, math.pi / 2):
        place(fence, x, z, yaw)
    plant_trees(nearest=14.5)
    return lift.transform


def starting_place(level: CollisionWorld, model: Model) -> NDArray[np.float64]:
    """The level ground with room to stand that is nearest the origin of a user's level, or its middle."""
    low, high = model.bounds
    middle, found = np.where((low <= 0) & (high >= 0), 0, (low + high) / 2), []
    turns = np.arange(4000)
    distances = np.linalg.norm((high - low)[::2]) * (turns / len(turns)) ** 2
    spots = middle + distances[:, None] * np.column_stack(
        [np.sin(2.4 * turns), 0 * turns, np.cos(2.4 * turns)]
    )
    spots[:, 1] = low[1] - 1
    for _ in range(8):  # Each round tries the next surface up.
        hits = level.raycast_many(spots, (0, 1, 0))
        spots = hits.points[np.isfinite(hits.distances)] + (0, 0.01, 0)
        is_level = np.abs(hits.normals[np.isfinite(hits.distances), 1]) > 0.9
        has_room = level.raycast_many(spots, (0, 1, 0)).distances > 2
        is_free = (
            level.raycast_many(spots[:, None] + (0, 0.5, 0), _AROUND).distances.min(axis=1, initial=9) > 0.5
        )
        found += spots[is_level & has_room & is_free].tolist()
    if not found:
        raise ValueError(
            f"--level: {model.name} has no level ground with 2 m of room above it. Is it in metres?"
        )
    return np.array(min(found, key=lambda spot: math.dist(spot, middle)))


def plant_trees(nearest: float) -> None:
    """A wood around a clearing of this radius."""
    trees, random = (props.tree(pine=False), props.tree(pine=True)), np.random.default_rng(5)
    for number in range(46):
        angle, distance = 2.4 * number, nearest + 0.4 * number
        x, z = distance * math.sin(angle), distance * math.cos(angle)
        tree, yaw = trees[number % 3 > 0], random.uniform(0, math.tau)
        transform = Transform((x, 0, z), from_axis_angle((0, 1, 0), yaw), random.uniform(0.9, 1.4))
        esper.create_entity(transform, SkinnedMesh(tree), BoxCollider(*tree.collision_boxes))
