"""Finds twist bones, and spreads a limb's roll over them so that its skin does not pinch."""

import itertools
import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.figure import Figure
from engine_plugin.anatomy.limbs import PARTS
from engine_plugin.anatomy.posture import Posture
from engine_plugin.anatomy.t_pose import CARRIERS, TPose
from engine_plugin.anatomy.vectors import flattened, length
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.quaternions import from_axis_angle, inverse, multiply

_NAMED = re.compile(r"twist|roll", re.IGNORECASE)
_NEXT = {part: after for parts in PARTS.values() for part, after in itertools.pairwise(parts)}


class TwistBone(NamedTuple):
    joint: int
    role: str  # That of the segment that it lies along.
    share: float  # How far along it is, from 0 to 1.
    in_chain: bool  # It carries the rest of the limb.


def twist_bones(figure: Figure) -> list[TwistBone]:
    """Bones on the axis of a limb segment that are named so, divide the segment, or carry its skin."""
    found, with_role, bones = [], set(figure.joints.values()), set(figure.rig.bones.tolist())
    for role, segment in figure.segments.items():
        side, _, part = role.partition("_")
        end = figure.joints.get(f"{side}_{_NEXT[part]}", -1)
        chain = set(figure.kinematics.lineage(end))
        members = list(figure.children[segment.joint])
        if part.startswith("lower"):  # Biped hangs the forearm's twist bones from the upper arm.
            beside = figure.children[figure.kinematics.parents[segment.joint]]
            members += [j for j in beside if _is_named_twist_at(figure, j, segment.joint)]
        for joint in members:
            if joint in with_role or (part.startswith("upper") and _is_named_twist_at(figure, joint, end)):
                continue
            members += figure.children[joint]
            offset, size = figure.rest[joint] - figure.rest[segment.joint], max(segment.length, 1e-30)
            share, aside = (
                offset @ segment.direction / size,
                length(flattened(offset, segment.direction)) / size,
            )
            is_named = _NAMED.search(figure.rig.names[joint]) and figure.labels[joint].part == "helper"
            is_plain = figure.labels[joint].part not in ("end", "control", "foreign", "finger", "helper")
            is_shown = joint in chain or (is_plain and 0.15 < share < 0.9 and joint in figure.skin_joints)
            if (
                joint in bones
                and -0.1 < share < 1.1
                and (aside < 0.2 if is_named else is_shown and aside < 0.04)
            ):
                found.append(TwistBone(joint, role, float(np.clip(share, 0, 1)), joint in chain))
    return found


def roll_between(t_pose: TPose, role: str, turns: Mapping[int, Floats], first: int, second: int) -> Floats:
    """In radians, how much further `second` has rolled from the T-pose than `first`, about a segment."""
    one, other = (multiply(turns[joint], inverse(t_pose.turns[joint])) for joint in (first, second))
    relative = multiply(inverse(one), other).reshape(-1, 4)
    along = relative[:, :3] @ t_pose.figure.segments[role].t_direction
    angles = np.unwrap(2 * np.arctan2(along, relative[:, 3]))
    angles -= 2 * np.pi * np.round(np.median(angles) / (2 * np.pi))
    # No joint rolls by more than half a turn, so what is beyond that unwinds again without a jump.
    return np.asarray(np.sign(angles) * np.clip(2 * np.pi - np.abs(angles), 0, np.abs(angles)))


def rolled(figure: Figure, role: str, turn: Floats, angles: Floats) -> Floats:
    """A segment's turn from the rest pose, with more roll about its own axis."""
    return multiply(turn, from_axis_angle(figure.segments[role].direction, angles))


def drive_twist(body: Posture, bones: Collection[TwistBone]) -> None:
    """A forearm or shin rolls more and more with its end. An upper arm or thigh lags behind at its socket."""
    t_pose, figure, given = body.t_pose, body.t_pose.figure, dict(body.turns)
    for joint, role, share, in_chain in bones:
        side, _, part = role.partition("_")
        own = figure.joints[role]
        if part.startswith("lower"):
            end = figure.joints.get(f"{side}_{_NEXT[part]}", own)
            angles = share * roll_between(t_pose, role, given, own, end)
        else:
            carrier = next(figure.joints[r] for r in reversed(CARRIERS[role]) if r in figure.joints)
            angles = (share - 1) * roll_between(t_pose, role, given, carrier, own)
            if in_chain:  # It holds the elbow or knee, so it is the piece above it that has to lag.
                body.turns[own], angles = rolled(figure, role, given[own], angles), 0 * angles
        body.turns[joint] = rolled(figure, role, given[own], angles)


def _is_named_twist_at(figure: Figure, joint: int, other: int) -> bool:
    """Whether a twist bone lies where `other` does, beside it, and is not named for the upper limb."""
    name = figure.rig.names[joint]
    if other < 0 or not _NAMED.search(name) or re.search("up|thigh", name, re.IGNORECASE):
        return False
    is_beside = figure.kinematics.parents[joint] == figure.kinematics.parents[other]
    return is_beside and length(figure.rest[joint] - figure.rest[other]) < 0.02 * figure.leg_length
