"""Where a hand holds a handle, and how its fingers close round it.

A hand's *grip frame* is the right-handed one whose Y runs along the handle, out past the thumb, and whose Z
runs from the wrist to the knuckles.
"""

import itertools
import math
import re
from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.channels import orientations
from engine_plugin.anatomy.digits import digit_bone, find_any_digits
from engine_plugin.anatomy.humanoid import figure_of, t_pose_of
from engine_plugin.anatomy.vectors import cross, length, shortest_turn, unit
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.quaternions import from_axis_angle, inverse, multiply, rotate, to_matrix
from engine_plugin.assets.rig import Rig

_SLOT = re.compile(r"slot|socket|weapon|prop\b|grip|hold|item|attach|equip", re.IGNORECASE)
_MOST_CURL = math.radians(100)
_SLANT = math.radians(12)  # A handle crosses the palm from the heel of the hand to the first knuckle.
_THUMB_SPREADS = 0.6, 0.3, 0.0  # How much of each of its bones runs along the handle.


class Grasp(NamedTuple):
    """In model space at rest."""

    joint: int  # It carries the prop.
    place: Floats  # The middle of the handle.
    axes: Floats  # The grip frame, as columns.
    width: float  # Of the fist, along the handle.
    rotations: dict[int, Floats]  # The local ones of the closed fingers.


def grasp_of(rig: Rig, side: str, radius: float) -> Grasp:
    """For a handle of this radius. One that the hand cannot close on counts as the thickest that it can."""
    figure, t_pose = figure_of(rig), t_pose_of(rig)
    holder = next(
        figure.joints[role]
        for part in ("hand", "lower_arm", "upper_arm")
        if (role := f"{side}_{part}") in figure.joints
    )
    out = figure.left if side == "left" else -figure.left
    flat = np.array([out, -figure.up, figure.forward])  # To the knuckles, the palm's side and the thumb's.
    to_flat = flat @ to_matrix(t_pose.turns[holder])
    flats = dict(t_pose.any_digits.values())
    chains = [[joint for joint in chain if joint in flats] for chain in find_any_digits(figure, side)]
    fingers, thumb = [chain for chain in chains[1:] if chain], chains[0] if chains else []
    skin = (figure.skin_points[figure.body_rows(holder)] - figure.rest[holder]) @ to_flat.T
    arm = sum(one.length for role, one in figure.segments.items() if role.startswith(side) and "arm" in role)

    rotations: dict[int, Floats] = {}
    if fingers:
        bones = {joint: _bone(rig, chain, joint) for chain in (*fingers, thumb) for joint in chain}
        knuckles = (figure.rest[[chain[0] for chain in fingers]] - figure.rest[holder]) @ to_flat.T
        reach = max(sum(length(bones[joint]) for joint in chain) for chain in fingers)
        padding = _padding(rig, fingers, bones, reach)
        radius = min(max(radius, 0.08 * reach), 0.3 * reach)
        middle = knuckles.mean(axis=0) + np.array([-0.1 * reach, radius + 1.25 * padding, 0])
        width = max(float(np.ptp(knuckles[:, 2])) + 2.5 * padding, 0.8 * reach)
        turns = {}
        for chain in (*fingers, thumb):
            start = (figure.rest[chain[0]] - figure.rest[holder]) @ to_flat.T - middle if chain else middle
            lengths = [length(bones[joint]) for joint in chain]
            if chain is thumb:
                turn = np.array([0.0, 0.0, 0.0, 1.0])
                for joint, way in zip(chain, _thumb(start, lengths, radius + 1.3 * padding), strict=True):
                    turn = turns[joint] = multiply(
                        shortest_turn(rotate(turn, bones[joint]), way @ to_flat), turn
                    )
                continue
            for joint, angle in zip(chain, _wrap(start[:2], lengths, radius + padding, 1.0), strict=True):
                curl = from_axis_angle(cross(flat[0], flat[1]), angle)
                turns[joint] = multiply(inverse(t_pose.turns[holder]), multiply(curl, flats[joint]))
        for joint, turn in turns.items():
            above = next((turns[j] for j in figure.kinematics.lineage(joint)[1:] if j in turns), np.eye(4)[3])
            rotations[joint] = figure.kinematics.local_rotation(joint, turn, above)
    elif f"{side}_hand" in figure.joints:  # A stiff hand holds the handle within it.
        middle = (
            (skin.min(axis=0) + skin.max(axis=0)) / 2
            if len(skin) > 3
            else np.array([0.13 * arm, 0.03 * arm, 0])
        )
        _, thickness, width = np.ptp(skin, axis=0) if len(skin) > 3 else (0, 0.1 * arm, 0.15 * arm)
        middle[1] += max(min(radius, width / 2) - thickness / 4, 0)  # It must not show on a flat hand's back.
    else:
        last = next(one for one in figure.segments.values() if one.joint == holder)
        end = skin[skin[:, 0] > 0.7 * last.length]
        width = min(float(np.ptp(end[:, 2])) if len(end) > 3 else 0.15 * arm, 0.6 * last.length)
        middle = to_flat @ last.direction * (last.length - width / 2)

    slant = _SLANT * bool(fingers)
    along, ahead = (
        np.array(way) @ to_flat
        for way in ((math.sin(slant), 0, math.cos(slant)), (math.cos(slant), 0, -math.sin(slant)))
    )
    grasp = Grasp(
        holder,
        figure.rest[holder] + middle @ to_flat,
        np.column_stack([cross(along, ahead), along, ahead]),
        width,
        rotations,
    )
    return _in_slot(rig, grasp, arm)


def _bone(rig: Rig, chain: list[int], joint: int) -> Floats:
    """From a knuckle to the next, or to the fingertip."""
    figure, place = figure_of(rig), chain.index(joint)
    whole = chain + figure.children[chain[-1]][:1]
    bone = digit_bone(figure, whole, place)
    if bone is not None and place + 1 < len(whole):
        return bone
    before = figure.rest[joint] - figure.rest[rig.parents[joint]]
    way = unit(before if bone is None else bone)
    points = figure.skin_points[figure.skin_joints == joint] - figure.rest[joint]
    return way * float(np.clip((points @ way).max(initial=0), 0.6 * length(before), 2 * length(before)))


def _padding(rig: Rig, fingers: list[list[int]], bones: dict[int, Floats], reach: float) -> float:
    """From the bone of a finger to its skin."""
    figure, gaps = figure_of(rig), []
    for joint in itertools.chain(*fingers):
        points = figure.skin_points[figure.skin_joints == joint] - figure.rest[joint]
        gaps += np.linalg.norm(np.cross(points, unit(bones[joint])), axis=1).tolist()
    return (
        float(np.clip(np.percentile(gaps, 35), 0.07 * reach, 0.25 * reach)) if len(gaps) > 7 else 0.1 * reach
    )


def _wrap(start: Floats, lengths: list[float], radius: float, sense: float) -> list[float]:
    """The direction of each bone of a chain that winds round a circle about the origin, as an angle."""
    (x, y), angles = start.tolist(), list[float]()
    for bone in lengths:
        distance = max(math.hypot(x, y), 1e-30)
        if bone * bone >= distance * distance - radius * radius:  # It touches the circle on its way.
            aside = math.asin(min(radius / distance, 1))
        else:  # Only its end can.
            aside = math.acos(min((distance**2 + bone**2 - radius**2) / (2 * distance * bone + 1e-60), 1))
        angle, before = math.atan2(-y, -x) - sense * aside, angles[-1] if angles else 0.0
        bend = sense * math.remainder(angle - before, math.tau)
        angles.append(before + sense * (min(max(bend, 0.0), _MOST_CURL) if angles or sense > 0 else bend))
        x, y = x + bone * math.cos(angles[-1]), y + bone * math.sin(angles[-1])
    return angles


def _thumb(start: Floats, lengths: list[float], radius: float) -> list[Floats]:
    """The directions of its bones. It goes round the other way, and lies beside the first finger."""
    spreads = _THUMB_SPREADS[len(_THUMB_SPREADS) - len(lengths) :]
    across = [math.sqrt(1 - spread * spread) for spread in spreads]
    angles = _wrap(
        start[:2], [bone * share for bone, share in zip(lengths, across, strict=True)], radius, -1.0
    )
    return [
        np.array([share * math.cos(angle), share * math.sin(angle), spread])
        for angle, share, spread in zip(angles, across, spreads, strict=True)
    ]


def _in_slot(rig: Rig, grasp: Grasp, arm: float) -> Grasp:
    """A slot keeps its own axes, in the order that is nearest to the grip frame."""
    figure = figure_of(rig)
    for slot in figure.below(grasp.joint)[1:]:
        is_bare = slot not in figure.skin_joints or slot in rig.bones
        if _SLOT.search(rig.names[slot]) and is_bare and length(figure.rest[slot] - grasp.place) < 0.4 * arm:
            own = orientations(rig.rest_pose.matrices[slot])
            signed = np.concatenate([own.T, -own.T])
            along = signed[np.argmax(signed @ grasp.axes[:, 1])]
            ahead = signed[np.argmax(signed @ grasp.axes[:, 2] - 9 * abs(signed @ along))]
            axes = np.column_stack([cross(along, ahead), along, ahead])
            return grasp._replace(joint=slot, place=figure.rest[slot], axes=axes)
    return grasp
