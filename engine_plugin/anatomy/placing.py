"""Finds where a model stands, which way it faces and how tall it is."""

import math
from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.anatomy import axes_of, is_creature, is_humanoid, parts_of
from engine_plugin.anatomy.build import build_of
from engine_plugin.anatomy.figure import body_roots
from engine_plugin.anatomy.humanoid import figure_of
from engine_plugin.anatomy.neutral import neutral_t_pose
from engine_plugin.anatomy.soles import lowest_sole
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.model import Model
from engine_plugin.assets.rig import Pose, Rig

_OFF_THE_GROUND = 0.25  # In leg lengths.


class Placing(NamedTuple):
    frame: Floats  # Its left, up and forward as columns.
    spot: Floats  # The point of the ground that it stands over.
    height: float
    rest: Pose  # One in which it stands there.


def find_placing(model: Model) -> Placing:
    if not is_humanoid(model.rig) or "hips" not in model.rig.humanoid:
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
    """What is wrong with a body for a game that moves it along +Z and puts its origin on the ground."""
    figure = figure_of(rig)
    if not is_humanoid(rig):
        return "does not face +Z" if axes_of(rig)[2, 2] < 0.9 else None
    t_pose = neutral_t_pose(rig)
    if t_pose.figure.up[1] < 0.9:
        return "does not stand along +Y"
    if t_pose.figure.forward[2] < 0.9:
        return "does not face +Z"
    if math.hypot(t_pose.ground, *t_pose.home) > _OFF_THE_GROUND * figure.leg_length:
        return "does not stand on its origin"
    return None


def _place_anything(model: Model) -> Placing:
    """It keeps +Y up. A creature stands on its feet, and a prop keeps its facing too."""
    (low, high), rest = model.bounds, model.rig.rest_pose
    spot = np.array([(low[0] + high[0]) / 2, low[1], (low[2] + high[2]) / 2])
    if is_creature(model.rig):
        spot = build_of(model.rig).spot
        if model.meshes and not parts_of(model.rig).legs:
            spot = np.array([spot[0], low[1], spot[2]])
    return Placing(axes_of(model.rig), spot, float(high[1] - spot[1]) or model.size or 1.0, rest)
