"""Finds where a model stands, which way it faces and how tall it is."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.figure import body_roots
from engine_plugin.anatomy.humanoid import figure_of
from engine_plugin.anatomy.neutral import neutral_t_pose
from engine_plugin.anatomy.soles import lowest_sole
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.model import Model
from engine_plugin.assets.rig import Pose, Rig

_CLEAR = 0.05  # A share of the model's size: anything less gives no direction.
_OFF_THE_GROUND = 0.25  # This one is in leg lengths.


class Placing(NamedTuple):
    frame: Floats  # Its left, up and forward as columns.
    spot: Floats  # The point of the ground that it stands over.
    height: float
    rest: Pose  # One in which it stands there.


def find_placing(model: Model) -> Placing:
    if not figure_of(model.rig).whole:
        return _place_anything(model)
    t_pose = neutral_t_pose(model.rig)
    figure, rest = t_pose.figure, t_pose.figure.rig.rest_pose
    if figure.posed:
        rest = t_pose.pose
    # The clips tell where the ground is, and the rest pose may hover over that.
    rise = figure.up * (t_pose.ground - lowest_sole(model, t_pose, rest))
    translations = np.array(rest.translations)
    for joint in body_roots(figure):
        above = (
            rest.matrices[figure.kinematics.parents[joint]]
            if figure.kinematics.parents[joint] >= 0
            else np.eye(4)
        )
        translations[joint] += np.linalg.pinv(above[:3, :3]) @ rise
    rest = Pose(model.rig, translations, rest.rotations, rest.scales, rest.morph_weights)
    return Placing(figure.frame, t_pose.home + t_pose.ground * figure.up, t_pose.height, rest)


def misplacement(rig: Rig) -> str | None:
    """What is wrong with a humanoid for a game that moves it along +Z and puts its origin on the ground."""
    figure = figure_of(rig)
    if not figure.whole:
        return None
    t_pose = neutral_t_pose(rig)
    if t_pose.figure.up[1] < 0.9:
        return "does not stand along +Y"
    if t_pose.figure.forward[2] < 0.9:
        return "does not face +Z"
    if math.hypot(t_pose.ground, *t_pose.home) > _OFF_THE_GROUND * figure.leg_length:
        return "does not stand on its origin"
    return None


def _place_anything(model: Model) -> Placing:
    """It keeps +Y up, and turns by quarters."""
    (low, high), rest = model.bounds, model.rig.rest_pose
    x, _, z = next(
        (way for way in _hints(model) if math.hypot(way[0], way[2]) > _CLEAR * model.size), (0, 0, 1)
    )
    quarters = round(math.atan2(x, z) / (math.pi / 2))
    sin, cos = (0, 1, 0, -1)[quarters], (1, 0, -1, 0)[quarters]
    frame = np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]], float)
    spot = np.array([(low[0] + high[0]) / 2, low[1], (low[2] + high[2]) / 2])
    return Placing(frame, spot, float(high[1] - low[1]) or model.size or 1.0, rest)


def _hints(model: Model) -> Iterator[Floats]:
    """Directions that may be ahead, surest first: to its head, from its tail, and where a clip travels."""
    rig, middle = model.rig, model.bounds.mean(axis=0)
    for word, sign in ("head", 1), ("neck", 1), ("tail", -1):
        if joints := [
            joint for joint in rig.bones.tolist() if re.search(word, rig.names[joint], re.IGNORECASE)
        ]:
            yield sign * (rig.rest_pose.matrices[joints, :3, 3].mean(axis=0) - middle)
    if rig.bones.size:
        yield from (clip.travel for clip in model.clips[:8])
