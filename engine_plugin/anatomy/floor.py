"""Takes a retargeted body out of the floor, where it is bulkier or longer than the source."""

from collections.abc import Sequence

import numpy as np

from engine_plugin.anatomy.limbs import SIDES
from engine_plugin.anatomy.planting import FootGoals
from engine_plugin.anatomy.posture import Posture
from engine_plugin.anatomy.vectors import dots
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.quaternions import IDENTITY, from_axis_angle, multiply, rotate

_GIVE = 0.004  # In leg lengths: skin may press into the floor by this much.
_ROUNDS = 4
_NOD, _SWING = 0.15, 0.3  # In radians: the most that a head and a limb turn in one round.


def clear_floor(body: Posture, feet: FootGoals, floor: Floats, trunk_floor: Floats, lying: Floats) -> None:
    """Bends what can bend, and raises the body for the rest.

    `floor` is for the legs and `trunk_floor` for all else, both in leg lengths above the ground.
    """
    figure, surface = body.t_pose.figure, body.surface
    low, level = ((heights - _GIVE) * figure.leg_length for heights in (floor, trunk_floor))
    lower = [part for part in surface if part.endswith(("leg", "foot"))]
    upper = [part for part in surface if part not in lower]
    if not _depth(body, low, lower).any() and not _depth(body, level, upper).any():
        return
    legs = [f"{side}_leg" for side in SIDES]
    body.rise(sunk := _depth(body, level, ["trunk"]))
    if "head" in surface:
        _swing_up(body, level, figure.joints.get("neck", figure.joints["head"]), ["head"], _NOD)
    for _ in range(_ROUNDS):  # A knee rises by less than the hips do, since its foot stays down.
        depth = np.maximum(_depth(body, level, ["head"]), _depth(body, low, legs) * (1 - lying))
        if not depth.any() and not sunk.any():
            break
        body.rise(depth)
        feet.reach()
        sunk = np.zeros_like(sunk)
    for side in SIDES:
        _bend_elbow(body, level, side)
        for kind, end, least in (("arm", "hand", level), ("leg", "foot", low)):
            socket = figure.joints[f"{side}_upper_{kind}"]
            _swing_up(body, least, socket, [f"{side}_{kind}", f"{side}_{end}"], _SWING)
    body.rise(np.maximum(_depth(body, low, lower), _depth(body, level, upper)))


def _depth(body: Posture, level: Floats, parts: Sequence[str]) -> Floats:
    """How far the lowest of these parts is below the level, or 0."""
    surface = body.surface
    parts = [part for part in parts if part in surface]
    placed = body.place(surface.joints(*parts))
    return np.asarray(np.max([0 * level, *(level - surface.lowest(part, placed) for part in parts)], axis=0))


def _bend_elbow(body: Posture, level: Floats, side: str) -> None:
    """Lifts a hand straight up. One that is fixed to its forearm tilts as it rises, and takes more rounds."""
    figure = body.t_pose.figure
    part = f"{side}_hand" if f"{side}_hand" in figure.joints else f"{side}_arm"
    for _ in range(_ROUNDS if f"{side}_lower_arm" in figure.joints else 0):
        depth = _depth(body, level, [part])
        if depth.max() < _GIVE * figure.leg_length:
            break
        body.reach(side, "arm", np.outer(depth, figure.up))


def _swing_up(body: Posture, level: Floats, joint: int, parts: Sequence[str], most: float) -> None:
    """Turns a joint so that these parts rise. Where they are right under it, that cannot help."""
    rows = np.flatnonzero(_depth(body, level, parts))
    if not rows.size:
        return
    surface, up = body.surface, body.t_pose.figure.up
    parts = [part for part in parts if part in surface]
    placed = body.place([joint, *surface.joints(*parts)])
    pivot = placed[joint][1][rows]
    points = np.concatenate([surface.points(part, placed)[rows] for part in parts], axis=1) - pivot[:, None]
    below = level[rows] + body.t_pose.ground - pivot @ up
    turns = np.tile(IDENTITY, (len(level), 1))
    for _ in range(_ROUNDS):
        depths = np.maximum(below[:, None] - points @ up, 0)
        weights = depths**2 / np.maximum((depths**2).sum(axis=1, keepdims=True), 1e-30)
        arm = np.einsum("tp,tpi->ti", weights, points)
        axis = np.cross(arm, up)
        # The second term damps the turn as the lever vanishes, so that its direction cannot flip.
        angle = (
            depths.max(axis=1) * np.sqrt(dots(axis, axis)) / (dots(axis, axis) + 0.1 * dots(arm, arm) + 1e-30)
        )
        turn = from_axis_angle(axis, np.minimum(angle, most))
        points, turns[rows] = rotate(turn[:, None], points), multiply(turn, turns[rows])
    body.swing(joint, turns)
