"""Divides a body into the rigid segments of a ragdoll, with the limits of the joints between them."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.anatomy import is_creature
from engine_plugin.anatomy.build import Build, build_of
from engine_plugin.anatomy.figure import LIMB_ROOTS
from engine_plugin.anatomy.humanoid import figure_of, t_pose_of
from engine_plugin.anatomy.kinematics import Kinematics
from engine_plugin.anatomy.t_pose import TPose
from engine_plugin.anatomy.vectors import basis, length, shortest_turn, unit
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.quaternions import IDENTITY, from_axis_angle, from_matrix, inverse, multiply
from engine_plugin.assets.rig import Rig

_MOST_FOLD = math.radians(140)


class Segment(NamedTuple):
    """Its kind is "trunk", "head", "tail", "ball", "hinge" or "foot", or "welded" if it only follows.

    `frames` are rotations in model space at rest, of which the first turns with the parent and the second
    with the segment. Their X is along the bone, and a hinge folds about Z. `limits` has the least and the
    most radians by which the second may turn from the first, about each of those axes.
    """

    joint: int
    kind: str
    end: Floats  # Where its bone ends, in model space at rest.
    frames: Floats = np.array([IDENTITY, IDENTITY])
    limits: Floats = np.zeros((3, 2))
    parent: int = -1  # The place of a segment before it. Only the first has none.


class Body(NamedTuple):
    segments: tuple[Segment, ...]
    owners: tuple[int, ...]  # For each joint, the place of the segment that carries it, or -1.
    kinematics: Kinematics
    chest: int  # The place of the foremost or highest segment of the trunk.
    size: float  # The longest side of the box around its bones.


def body_of(rig: Rig, user: str) -> Body:
    if not is_creature(rig):
        rig.humanoid.require("hips", *LIMB_ROOTS, user=f"{user} serves humanoids and creatures. It")
    return derived(rig, Body, lambda: _body(rig))


def _body(rig: Rig) -> Body:
    if is_creature(rig):
        kinematics, found = build_of(rig).kinematics, _of_creature(build_of(rig))
    else:
        kinematics, found = t_pose_of(rig).kinematics, _of_humanoid(t_pose_of(rig))
    chosen: dict[int, Segment] = {}
    for segment in found:
        chosen.setdefault(segment.joint, segment)
    # These would be left behind: what hangs from the wrong parent, and a hub that carries skin.
    skinned = np.unique(figure_of(rig).skin_joints).tolist()
    hubs = [joint for joint in skinned if chosen.keys().isdisjoint(kinematics.carriers(joint))]
    for joint in *kinematics.leaders, *(j for j in hubs if set(hubs).isdisjoint(kinematics.lineage(j)[1:])):
        chosen.setdefault(joint, Segment(joint, "welded", kinematics.rest[joint]))

    carriers = chosen.keys() - set(hubs)

    def carrier(joint: int) -> int | None:
        return next((j for j in kinematics.carriers(joint)[1:] if j in carriers), None)

    def distance(joint: int, other: Segment) -> float:
        ends = kinematics.rest[other.joint], other.end
        return min(math.dist(kinematics.rest[joint], end) for end in ends)

    first = next(
        joint for joint, segment in chosen.items() if carrier(joint) is None and segment.kind != "welded"
    )
    segments, places = [chosen.pop(first)], {first: 0}
    while chosen:
        joint = next((j for j in chosen if carrier(j) in places), None)
        if joint is None:
            joint = next(j for j in chosen if carrier(j) is None)
            trunk = [other for other in segments if other.kind == "trunk"] or segments[:1]
            parent = places[min(trunk, key=lambda other: distance(joint or 0, other)).joint]
        else:
            parent = places[carrier(joint) or 0]
        places[joint] = len(segments)
        segments.append(chosen.pop(joint)._replace(parent=parent))
    owners = [
        next((places[j] for j in kinematics.carriers(joint) if j in places), -1) for joint in range(len(rig))
    ]
    spine = [places[rig.index(name)] for name in rig.anatomy.spine if rig.index(name) in places]
    chest = next((place for place in spine[::-1] if segments[place].kind == "trunk"), 0)
    ends = [end for segment in segments for end in (kinematics.rest[segment.joint], segment.end)]
    return Body(tuple(segments), tuple(owners), kinematics, chest, float(np.ptp(ends, axis=0).max()) or 1.0)


def _cone(twist: float, side: float, bend: float) -> Floats:
    """From degrees either way."""
    return np.radians([(-twist, twist), (-side, side), (-bend, bend)])


def _of_humanoid(t_pose: TPose) -> Iterator[Segment]:
    figure, joints = t_pose.figure, t_pose.figure.joints
    left, up, forward = figure.frame.T

    def segment(role: str, kind: str, end: Floats, axes: Sequence[Floats], limits: Floats) -> Segment:
        """`axes` are in the T-pose: the bone, the way that it bends, and the middle of its range."""
        joint, frame = joints[role], from_matrix(basis(axes[0], axes[1]))
        above = next((j for j in t_pose.kinematics.carriers(joint)[1:] if j in taken), joints["hips"])
        middle = multiply(shortest_turn(axes[0], axes[-1] if len(axes) > 2 else axes[0]), frame)
        taken.add(joint)
        return Segment(
            joint, kind, end, multiply(inverse(t_pose.turns[[above, joint]]), [middle, frame]), limits
        )

    taken: set[int] = set()
    trunk = [role for role in ("hips", "spine", "chest", "upper_chest") if role in joints]
    trunk = trunk if len(trunk) < 4 else ["hips", "spine", "upper_chest"]
    ends = [*(figure.at(role) for role in trunk[1:]), figure.middle("upper_arm")]
    for role, end in zip(trunk, ends, strict=True):
        yield segment(role, "trunk", end, (up, forward, up + 0.15 * forward), _cone(18, 15, 22))
    if "head" in joints:
        crown = figure.at("head") + 0.4 * (figure.at("head") - ends[-1])
        yield segment("head", "head", crown, (up, forward), _cone(50, 28, 38))
    for side, out in ("left", left), ("right", -left):
        for kind, tip, axes, limits, fold in (
            ("leg", "foot", (-up, forward, 0.7 * forward - up + 0.22 * out), _cone(25, 26, 48), -forward),
            ("arm", "hand", (out, forward, out + 0.45 * forward - 0.6 * up), _cone(55, 65, 70), forward),
        ):
            for part in ("upper", "lower"):
                if bone := figure.segments.get(role := f"{side}_{part}_{kind}"):
                    end = figure.at(role) + bone.direction * bone.length
                    if part == "upper":
                        yield segment(role, "ball", end, axes, limits)
                    else:
                        yield segment(
                            role,
                            "hinge",
                            end,
                            (axes[0], fold),
                            np.array([(0, 0), (0, 0), (0.03, _MOST_FOLD)]),
                        )
            if tip == "foot" and {f"{side}_foot", f"{side}_lower_leg"} <= joints.keys():
                toes = figure.at(f"{side}_toes" if f"{side}_toes" in joints else f"{side}_foot")
                yield segment(
                    f"{side}_foot", "foot", toes, (forward, -up, forward - 0.2 * up), _cone(12, 12, 38)
                )
            elif f"{side}_{tip}" in joints:
                yield Segment(joints[f"{side}_{tip}"], "welded", figure.at(f"{side}_{tip}"))


def _of_creature(build: Build) -> Iterator[Segment]:
    parts, rest, (_, up, forward) = build.parts, build.rest, build.frame.T

    def run(chain: Sequence[int], count: int, kind: str, limits: Floats) -> Iterator[Segment]:
        """Up to `count` segments of about one length. Each starts at its joint that is highest in the rig."""
        chain = (
            sorted(chain, key=lambda joint: len(build.kinematics.lineage(joint)))
            if kind != "trunk"
            else chain
        )
        along = np.cumsum([0, *np.linalg.norm(np.diff(rest[list(chain)], axis=0), axis=1)])[: len(chain)]
        groups = np.minimum(along * count // (1.0001 * along[-1:].sum() or 1), count - 1)
        for group in (np.array(chain)[groups == number].tolist() for number in np.unique(groups)):
            joint = min(group, key=lambda member: len(build.kinematics.lineage(member)))
            skin = build.skin_points[np.isin(build.skin_joints, group)]
            end = (skin if len(skin) else rest[group]).mean(axis=0)
            frame = from_matrix(basis(end - rest[joint] if length(end - rest[joint]) else forward, up))
            yield Segment(joint, kind, end, np.array([frame, frame]), limits)

    if not parts.legs:
        yield from run(
            build.axis,
            5 if build.is_fish else 10,
            "trunk",
            _cone(8, 22, 12) if build.is_fish else _cone(12, 45, 35),
        )
        return
    yield from run(parts.spine or build.roots[:1], 3, "trunk", _cone(8, 14, 12))
    yield from run(parts.neck, 2 if len(parts.neck) > 2 else 1, "head", _cone(15, 35, 35))
    yield from run([] if parts.head is None else [parts.head], 1, "head", _cone(20, 30, 30))
    for index, leg in enumerate(parts.legs):
        bones, axes, _ = build.folding(index)
        for place, (joint, bone, axis) in enumerate(zip(build.hinges[index], bones, axes, strict=True)):
            frame, end = from_matrix(basis(bone, np.cross(axis, bone))), rest[joint] + bone
            if place == 0:
                yield Segment(
                    joint,
                    "ball",
                    end,
                    np.array([frame, frame]),
                    _cone(12, 45 if build.sprawls[index] else 22, 55),
                )
                continue
            bend = math.atan2(
                np.cross(unit(bones[place - 1]), unit(bone)) @ axis, unit(bones[place - 1]) @ unit(bone)
            )
            straight = multiply(from_axis_angle(axis, -bend), frame)
            yield Segment(
                joint,
                "hinge",
                end,
                np.array([straight, frame]),
                np.array([(0, 0), (0, 0), (min(bend, 0.03), 2.2)]),
            )
        yield Segment(leg[-1], "welded", rest[leg[-1]])
    for tail in parts.tails[:3]:
        yield from run(tail, 3, "tail", _cone(10, 40, 40))
    for wing in parts.wings:
        yield from run(wing, 2, "tail", _cone(35, 70, 70))
