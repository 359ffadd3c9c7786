"""Makes up the motions with which a body gets up, and finds those among its clips."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.anatomy import axes_of, is_creature
from engine_plugin.anatomy.build import Build, build_of
from engine_plugin.anatomy.capsules import fitted_capsules
from engine_plugin.anatomy.carriage import Carriage
from engine_plugin.anatomy.channels import orientations
from engine_plugin.anatomy.creature_leg import reach
from engine_plugin.anatomy.figure import body_roots
from engine_plugin.anatomy.humanoid import t_pose_of
from engine_plugin.anatomy.sampling import joint_matrices
from engine_plugin.anatomy.segments import Body
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.clip import Clip, curves_of
from engine_plugin.assets.quaternions import IDENTITY, from_axis_angle, multiply, rotate
from engine_plugin.assets.rig import Rig

RATE = 30  # Poses a second.
# A key is its time, and then degrees of pitch from standing: of the hips, chest and head, the upper and lower
# arms, and the thigh, shin and foot of the left leg and of the right.
_FROM_THE_FRONT = (
    (0.0, 88, 84, 70, 75, -25, 88, 92, 140, 88, 92, 140),
    (0.45, 78, 64, 50, 40, -25, 72, 96, 140, 72, 96, 140),
    (0.9, 88, 82, 55, -12, -20, -5, 94, 120, 2, 94, 120),
    (1.3, 55, 66, 35, -8, -20, -88, 22, 0, 4, 97, 95),
    (1.65, 30, 40, 18, -5, -45, -72, 22, 0, 5, 80, 65),
    (2.05, 10, 14, 6, 4, -18, -18, 14, 0, -4, 28, 16),
    (2.4, 0, 0, 0, 0, -8, -2, 3, 0, -2, 3, 0),
)
_FROM_THE_BACK = (
    (0.0, -88, -84, -70, -85, -92, -94, -84, -60, -94, -84, -60),
    (0.45, -72, -52, -20, 40, -80, -120, -48, -15, -104, -72, -50),
    (0.9, -38, -8, 10, 38, 22, -142, -16, 0, -134, -26, 0),
    (1.3, 5, 38, 22, 12, -15, -118, 22, 0, -118, 22, 0),
    (1.65, 34, 50, 22, -45, -70, -82, 32, 0, -82, 32, 0),
    (2.05, 16, 22, 8, -12, -35, -30, 18, 0, -30, 18, 0),
    (2.4, 0, 0, 0, 0, -8, -2, 3, 0, -2, 3, 0),
)
# For a creature: the time, and the shares of their height at which its shoulders and its hips are.
_ON_LEGS = (0.0, 0.42, 0.42), (0.55, 0.42, 0.42), (1.0, 0.92, 0.5), (1.45, 1.0, 0.98), (1.7, 1.0, 1.0)


class Rising(NamedTuple):
    """Poses as `Kinematics.place` takes them. `blend_in` is the seconds that it takes to reach them."""

    turns: Mapping[int, Floats]
    shifts: Mapping[int, Floats]
    poses: int
    blend_in: float


def made_risings(rig: Rig, body: Body) -> Iterator[Rising]:
    if is_creature(rig):
        yield _of_creature(build_of(rig))
    else:
        yield _of_humanoid(rig, body, _FROM_THE_BACK, "hips", 0.9)
        yield _of_humanoid(rig, body, _FROM_THE_FRONT, "right_lower_leg", 1.35)


def gets_up(clip: Clip, body: Body) -> bool:
    """Whether it starts on the ground, and ends standing and facing ahead."""
    if not (curves_of(clip) and 0.5 < clip.duration < 10):
        return False
    joints, rest = [body.segments[0].joint, body.segments[body.chest].joint], clip.rig.rest_pose.matrices
    first, last = joint_matrices(clip.rig, curves_of(clip), joints, np.array([0, clip.duration]))
    tipped, turns = orientations(np.array([first, last]) @ np.linalg.pinv(rest[joints]))
    # The hips of a stout body are hardly lower when it lies.
    is_low = (first[:, 1, 3] < (1.0 if tipped[:, 1, 1].max() < 0.5 else 0.55) * last[:, 1, 3]).all()
    return bool(
        is_low and (last[:, 1, 3] > 0.8 * rest[joints, 1, 3]).all() and np.trace(turns.mean(axis=0)) > 2.5
    )


def _curves(keys: Sequence[Sequence[float]]) -> Floats:
    """(columns, poses): straight from key to key, with the corners rounded."""
    table = np.array(keys)
    times = np.arange(round(table[-1, 0] * RATE) + 1) / RATE
    blurs = np.linspace(-0.16, 0.16, 9)
    return np.array(
        [
            np.mean([np.interp(times + blur, table[:, 0], column) for blur in blurs], axis=0)
            for column in table.T[1:]
        ]
    )


def _of_humanoid(rig: Rig, body: Body, keys: Sequence[Sequence[float]], held: str, until: float) -> Rising:
    t_pose, (left, up, forward) = t_pose_of(rig), axes_of(rig).T
    joints, (hips, chest, head, upper, lower, *legs) = t_pose.figure.joints, np.radians(_curves(keys))
    pitches = {"hips": hips, "spine": (hips + chest) / 2, "chest": chest, "upper_chest": chest}
    pitches |= {"neck": (chest + head) / 2, "head": head}
    turns = {role: from_axis_angle(left, pitch) for role, pitch in pitches.items()}
    for side, sign, (thigh, shin, foot) in ("left", 1, legs[:3]), ("right", -1, legs[3:]):
        thigh = (
            thigh
            if f"{side}_lower_leg" in joints
            else np.clip(thigh + 0.5 * np.minimum(shin, 0) + np.clip(shin, 0, -thigh), -1.6, 1.6)
        )
        for part, pitch in ("upper_leg", thigh), ("lower_leg", shin), ("foot", foot):
            turns[f"{side}_{part}"] = from_axis_angle(left, pitch)
        for part, pitch, drop in (
            ("upper_arm", upper, 1.22),
            ("lower_arm", lower, 1.38),
            ("hand", lower - 0.2, 1.38),
        ):
            turns[f"{side}_{part}"] = multiply(
                from_axis_angle(left, pitch), from_axis_angle(forward, -sign * drop)
            )
    posed = {
        joints[role]: multiply(turn, t_pose.turns[joints[role]])
        for role, turn in turns.items()
        if role in joints
    }

    # It rests on whatever is lowest.
    capsules = fitted_capsules(rig)
    carriers = [rig.index(capsule.joint or 0) for capsule in capsules]
    placed, rest = body.kinematics.place(posed, carriers), body.kinematics.rest
    ends = np.array(
        [
            np.broadcast_to(
                placed[joint][1] + rotate(placed[joint][0], end - rest[joint]) - capsule.radius * up,
                (len(hips), 3),
            )
            for joint, capsule in zip(carriers, capsules, strict=True)
            for end in np.array([capsule.start, capsule.end])
        ]
    )
    # The joint that is `held` keeps its place for the first seconds, and then the left foot does.
    shin = joints.get("left_lower_leg", joints["left_upper_leg"])
    holds = [joints.get(held, joints["hips"]), joints.get("left_foot", shin)]
    first, second = (
        np.diff(np.broadcast_to(body.kinematics.place(posed, holds)[joint][1] @ forward, len(hips)))
        for joint in holds
    )
    travel = np.cumsum([0, *-np.where(np.arange(len(first)) < until * RATE, first, second)])
    step = np.outer(travel - travel[-1], forward) + np.outer(t_pose.ground - (ends @ up).min(axis=0), up)
    roots = [root for root in body_roots(t_pose.figure) if root not in body.kinematics.leaders]
    return Rising(posed, dict.fromkeys(roots, step), len(hips), 0.55)


def _of_creature(build: Build) -> Rising:
    """It rolls onto its belly with its legs folded, and gets up front first."""
    parts, (left, up, forward), (front, hind) = build.parts, build.frame.T, _curves(_ON_LEGS)
    count, tops = len(front), [leg[0] for leg in parts.legs]
    still, carriage = np.tile(IDENTITY, (count, 1)), Carriage(build)
    if not tops:
        return Rising({}, {}, round(2.4 * RATE), 1.3)
    hips = build.rest[tops] - build.spot
    along, is_low = hips @ forward, any(build.sprawls)
    belly = (
        build.skin_points[np.isin(build.skin_joints, parts.spine), 1].min(initial=build.rest[tops, 1].min())
        - build.spot[1]
    )
    sink = min(0.58 * float(hips[:, 1].mean()), belly) / (2 if parts.wings else 0.58)
    drops = (1 - front) * sink, (1 - hind) * sink
    pitch = np.arctan2(drops[0] - drops[1], np.ptp(along)) * (len(tops) > 2 and not is_low)
    roots = [root for root in build.roots if root not in build.kinematics.leaders]
    turns = dict.fromkeys(roots, from_axis_angle(left, pitch))
    # The tail keeps off the ground, and the head level.
    for joint, own, droop, tail, neck in zip(
        build.axis, carriage.pitch, carriage.droop, carriage.tail, carriage.neck, strict=True
    ):
        turns[joint] = from_axis_angle(
            left, own + pitch * (1 - neck) * (tail == 0) + (0.2 * tail - 1.5 * droop) * (1 - hind)
        )
    for index, wing in enumerate(parts.wings):
        turns |= carriage.folded(wing, 1 - 2 * (index % 2))
    placed = build.kinematics.place(turns, tops)
    moved = np.mean([placed[top][1] - build.rest[top] for top in tops], axis=0)
    shifts = dict.fromkeys(roots, -moved - np.outer(np.mean(drops, axis=0), up))
    placed = build.kinematics.place(turns, tops, shifts)
    for index, leg in enumerate(parts.legs):
        hinges, glide = reach(build, index, build.homes[index] - placed[leg[0]][1], still)
        turns |= hinges if build.pegs[index] else hinges | {leg[-1]: still}
        shifts[leg[0]] = shifts.get(leg[0], 0) + glide
    return Rising(turns, shifts, count, 0.7)
