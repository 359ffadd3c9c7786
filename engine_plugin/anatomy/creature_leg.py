"""Folds and aims a creature's leg, for many poses at once."""

import math

import numpy as np

from engine_plugin.anatomy.build import Build
from engine_plugin.anatomy.vectors import shortest_turn
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.quaternions import IDENTITY, from_axis_angle, inverse, multiply, normalize, rotate

_FOLDS = np.linspace(-1.5, 2.4, 160)  # The radians by which a knee may fold from rest.
_LEAST_BEND, _MOST_BEND = 0.04, 2.6
_GLIDE = 0.2  # A hip gives by this many of the build's units, for a foot that is out of reach.


def reach(build: Build, index: int, span: Floats, carried: Floats) -> tuple[dict[int, Floats], Floats]:
    """The turns of a leg's hinges and the shift of its hip, for the ankle to be `span` from the hip.

    `carried` is the turn of the trunk there.
    """
    bones, axes, knee = build.folding(index)
    distances = np.linalg.norm(_folded(bones, axes, knee, _FOLDS)[1], axis=1)
    longest = int(distances.argmax())
    folds = np.interp(
        -np.linalg.norm(span, axis=1), np.maximum.accumulate(-distances[longest:]), _FOLDS[longest:]
    )
    bends, have = _folded(bones, axes, knee, folds)
    aim = carried
    if build.sprawls[index]:  # It swings round first, so that its knee stays up.
        aim = multiply(carried, shortest_turn(have * (1, 0, 1), rotate(inverse(carried), span) * (1, 0, 1)))
    aim = multiply(shortest_turn(rotate(aim, have), span), aim)
    turns = {joint: multiply(aim, bend) for joint, bend in zip(build.hinges[index], bends, strict=True)}
    lack = np.linalg.norm(span, axis=1) - np.linalg.norm(have, axis=1)
    return turns, normalize(span) * np.clip(lack, 0, _GLIDE * build.unit)[:, None]


def _folded(bones: Floats, axes: Floats, knee: int, folds: Floats) -> tuple[list[Floats], Floats]:
    """The turn of each bone of a leg whose first stays at rest, and the way from its hip to its ankle."""
    turns, span = [np.tile(IDENTITY, (len(folds), 1))], np.tile(bones[0], (len(folds), 1))
    for place in range(1, len(bones)):
        above, below, axis = bones[place - 1], bones[place], axes[place]
        rest = math.atan2(np.cross(above, below) @ axis, above @ below - (above @ axis) * (below @ axis))
        bend = np.clip(rest + folds * (1 if place == knee else 0.7), min(rest, _LEAST_BEND), _MOST_BEND)
        turns.append(multiply(turns[-1], from_axis_angle(axis, bend - rest)))
        span = span + rotate(turns[-1], below)
    return turns, span
