"""Prepares a body for kernels/layers/locomotion/legs.py."""

import math
from typing import Any

import numpy as np

from engine_plugin.anatomy.anatomy import is_creature, leg_names
from engine_plugin.anatomy.axes import own_axis
from engine_plugin.anatomy.build import Build, build_of
from engine_plugin.anatomy.figure import LIMB_ROOTS, body_roots
from engine_plugin.anatomy.humanoid import figure_of, t_pose_of
from engine_plugin.anatomy.limbs import PARTS, SIDES
from engine_plugin.anatomy.soles import Sole, ankle_of, carried_vertices, find_sole, profile_of
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.immutable import Immutable, derived
from engine_plugin.assets.model import Model
from engine_plugin.assets.quaternions import IDENTITY, inverse, multiply, rotate
from engine_plugin.assets.rig import Pose, Rig
from engine_plugin.kernels.layers.feet import LegsRecord
from engine_plugin.kernels.layers.locomotion.hinges import GLIDE, HingeRecord
from engine_plugin.kernels.layers.locomotion.legs import BodyRecord, LegRecord
from engine_plugin.kernels.layers.two_bone import TwoBoneRecord
from engine_plugin.kernels.runtime.memory import Buffer, RecordArray
from engine_plugin.layers.ik_chains import humanoid_chain, ik_chain, legs_of
from engine_plugin.layers.pivots import pivot_run

# Ground is within these shares of a leg, or of the height for short legs.
_REACH, _REACH_BY_HEIGHT = 0.85, 0.3
_PEG = Sole(np.zeros((1, 3)), np.zeros(2), 0.1)


class LegPlan(Immutable):
    """`names`, `limbs`, `soles`, `toes` and `anchors` have an entry for each leg. All is in model space.

    unit: the length of a leg, which all else is measured in.
    flat: a pose in which the feet lie flat.
    anchors: where each foot is when it is under its leg, at the height of the standing hip.
    stiff: the joints of the legs that keep their rest scale, those that keep their place, and their rotation.
    """

    rig: Rig
    frame: Floats
    unit: float
    spot: Floats
    flat: Pose
    roots: list[int]
    limbs: list[TwoBoneRecord]
    soles: list[Sole]
    toes: list[int]
    anchors: Floats
    stiff: tuple[list[int], list[int], list[int]]

    def in_frame(self, points: Floats) -> Floats:
        """Points of model space in the character's frame, in leg lengths."""
        return np.asarray((points - self.spot) @ self.frame / self.unit)

    @property
    def names(self) -> tuple[str, ...]:
        return leg_names(len(self.limbs))

    @property
    def standing(self) -> float:
        """The height of the hips, in leg lengths."""
        return float(self.in_frame(self.anchors)[:, 1].mean()) if self.limbs else 0.0

    def _leg(self, index: int, length: float, **more: Any) -> LegRecord:
        limb, sole, toes = self.limbs[index], self.soles[index], self.toes[index]
        points = Buffer.of(sole.points, np.float64)
        leg = LegRecord.of(limb=limb, toes=toes, point_count=len(sole.points), points=points, **more)
        parents = self.rig.parents[[limb.lower, limb.end]].tolist()
        leg.is_direct = (
            limb.has_end and limb.lower >= 0 and not leg.hinge_count and parents == [limb.upper, limb.lower]
        )
        leg.flat_x, leg.flat_y, leg.flat_z, leg.flat_w = model_rotation(self.flat, limb.end)
        if toes >= 0:
            leg.toes_x, leg.toes_y, leg.toes_z, leg.toes_w = self.flat.rotations[toes]
            leg.bend_x, leg.bend_y, leg.bend_z = own_axis(self.rig, toes, self.frame[:, 0])
        (x, _, leg.hip_z), rest = self.in_frame(self.anchors[index]), self.rig.rest_pose.matrices
        leg.hip_x, leg.length = math.copysign(abs(x) or 1e-9, 0.5 - index % 2), length / self.unit
        leg.shin_x, leg.shin_y, leg.shin_z, _ = np.linalg.pinv(rest[limb.lower]) @ rest[limb.end, :, 3]
        (leg.ball_y, leg.ball_z), leg.width = sole.ball, sole.width
        leg.heel, leg.tip = min(sole.points[:, 1].min(), -0.03), max(sole.points[:, 1].max(), 0.05)
        return leg

    def _finish(self, each: list[LegRecord], **fields: Any) -> None:
        lineage, parents = figure_of(self.rig).kinematics.lineage, self.rig.parents.tolist()
        trunk = sorted({joint for limb in self.limbs for joint in lineage(limb.upper)})
        places = {joint: place for place, joint in enumerate(trunk)} | {-1: -1}
        for leg, limb in zip(each, self.limbs, strict=True):
            leg.hip_place = places[limb.upper]
        fields |= {
            "trunk_count": len(trunk),
            "trunk": Buffer.of([(j, places[parents[j]]) for j in trunk], np.int64),
        }
        self.record = BodyRecord.of(
            leg_count=len(each), each_leg=RecordArray(each), hip_y=self.standing, **fields
        )
        self.record.spot_x, self.record.spot_y, self.record.spot_z = self.spot
        self.address = self.record.address


class HumanoidPlan(LegPlan):
    def __init__(self, rig: Rig, model: Model | None, user: str) -> None:
        rig.humanoid.require("hips", *LIMB_ROOTS, user=user)
        t_pose, figure = t_pose_of(rig), figure_of(rig)
        self.rig, self.frame, self.unit, self.flat = rig, figure.frame, figure.leg_length, t_pose.pose
        self.spot, self.roots = t_pose.home + figure.up * t_pose.ground, body_roots(figure)
        self.limbs = [humanoid_chain(rig, tuple(f"{side}_{part}" for part in PARTS["leg"])) for side in SIDES]
        self.anchors = t_pose.positions[[limb.upper for limb in self.limbs]]
        self.soles, self.toes, lineage = [], [], figure.kinematics.lineage
        scaled: set[int] = set()
        for side, limb in zip(SIDES, self.limbs, strict=True):
            self.soles.append(
                _PEG if limb.lower >= 0 and not limb.has_end else find_sole(model, t_pose, side)
            )
            toes = figure.joints.get(f"{side}_toes", -1)
            self.toes.append(toes if limb.has_end and toes in figure.below(limb.end) else -1)
            scaled |= {*lineage(limb.lower), *lineage(max(limb.end, self.toes[-1]))} - {
                *lineage(limb.upper)[1:]
            }
        self.stiff = sorted(scaled), [], []
        above_legs = {joint for limb in self.limbs for joint in lineage(limb.upper)}
        trunk = (figure.joints.get(role, -1) for role in ("spine", "chest", "upper_chest", "neck"))
        spine = [joint for joint in trunk if joint >= 0 and joint not in above_legs]
        self._finish(
            [
                self._leg(index, math.dist(self.anchors[index], ankle_of(t_pose, side)))
                for index, side in enumerate(SIDES)
            ],
            legs=legs_of(rig, user),
            reach=max(_REACH, _REACH_BY_HEIGHT * rig.humanoid.size / self.unit),
            most_warp=math.pi,
            most_duty=0.58,
            spine_count=len(spine),
            spine=Buffer.of(spine, np.int64),
        )


class CreaturePlan(LegPlan):
    def __init__(self, rig: Rig, model: Model | None) -> None:
        build = self.build = build_of(rig)
        legs = build.parts.legs
        self.rig, self.frame, self.unit, self.flat = rig, build.frame, build.unit, rig.rest_pose
        self.spot, self.roots, self.toes = build.spot, build.roots, [-1] * len(legs)
        self.anchors = np.array(build.homes)
        self.anchors[:, 1] = [build.rest[leg[0], 1] for leg in legs]
        self.limbs = [self._limb(index) for index in range(len(legs))]
        self.soles = [self._sole(index, model) for index in range(len(legs))]
        hinges = {joint for chain in build.hinges for joint in chain}
        feet = {below for leg in legs for below in build.below(leg[-1])} - hinges
        turning = {limb.end for limb in self.limbs if limb.has_end}
        placed = (hinges | feet) - {leg[0] for leg in legs} - set(build.parts.loose)
        self.stiff = sorted(hinges | feet), sorted(placed), sorted(feet - turning)
        axes = LegsRecord.of(
            root_count=len(self.roots), roots=Buffer.of(self.roots, np.int64), length=self.unit
        )
        (axes.up_x, axes.up_y, axes.up_z), (axes.forward_x, axes.forward_y, axes.forward_z) = self.frame.T[1:]
        bends = _bends(build)
        self._finish(
            [self._softened(self._hinged(index), index, model) for index in range(len(legs))],
            legs=axes,
            reach=_REACH
            + (radius := float(np.linalg.norm(self.in_frame(build.homes)[:, ::2], axis=1).max(initial=0))),
            radius=max(radius - 0.3, 0.0),
            most_duty=0.58 if len(legs) == 2 else 0.64,
            crawls=not (legs or build.is_fish),
            bend_count=len(bends),
            bends=pivot_run(rig, bends, self.frame[:, 1], pinned=False),
        )

    def _limb(self, index: int) -> TwoBoneRecord:
        build = self.build
        leg, hinges = build.parts.legs[index], build.hinges[index]
        end, tip = (-1, build.ankles[index]) if build.pegs[index] else (leg[-1], None)
        return ik_chain(self.rig, hinges[0], hinges[-1], end, tip)

    def _sole(self, index: int, model: Model | None) -> Sole:
        build = self.build
        if build.pegs[index]:
            return _PEG
        foot = build.parts.legs[index][-1]
        points = carried_vertices(model, self.flat, build.below(foot), [])[0] if model else build.skin(foot)
        points = points if len(points) else build.skin(foot)
        return profile_of(
            (points - build.ankles[index]) @ self.frame / self.unit, np.zeros(len(points)), np.zeros(3)
        )

    def _softened(self, leg: LegRecord, index: int, model: Model | None) -> LegRecord:
        """Notes a heel that the shin partly carries."""
        build, (shin, foot) = self.build, self.build.parts.legs[index][-2:]
        if model is None or build.pegs[index]:
            return leg
        points, shares = carried_vertices(model, self.flat, build.below(shin), build.below(foot))
        arms = points - build.ankles[index]
        dips = (shares - 1) * (arms @ self.frame[:, 2]) - (points[:, 1] - build.soles[index])
        if dips.max(initial=0) > 0.02 * self.unit:
            leg.softness, arm = 1 - shares[dips.argmax()], arms[dips.argmax()]
            leg.soft_x, leg.soft_y, leg.soft_z = arm
            leg.dragged_x, leg.dragged_y, leg.dragged_z = rotate(
                inverse(model_rotation(self.flat, shin)), arm
            )
        return leg

    def _hinged(self, index: int) -> LegRecord:
        build, rest = self.build, self.flat
        joints, length, (bones, axes, knee) = build.hinges[index], build.lengths[index], build.folding(index)
        hinges = []
        for joint, bone, axis in zip(joints, bones, axes, strict=True):
            inward = inverse(model_rotation(rest, joint))
            hinges.append(
                HingeRecord(joint, *rotate(inward, bone), *rotate(inward, axis), *_mirror(rest, joint))
            )
        parent = int(self.rig.parents[joints[0]])
        volume = float(np.linalg.det(rest.matrices[parent, :3, :3])) if parent >= 0 else 1.0
        taut = max(0.95 * length, min(float(np.linalg.norm(bones.sum(axis=0))), 0.995 * length))
        return self._leg(
            index,
            length,
            hinge_count=len(hinges),
            hinges=RecordArray(hinges),
            knee=knee,
            sprawls=build.sprawls[index],
            taut=taut,
            slack=0.998 * length - taut or 1e-30,
            glide=GLIDE * self.unit,
            inward=1 / (np.cbrt(volume) or 1.0),
        )


def leg_plan(rig: Rig, model: Model | None, user: str) -> LegPlan:
    model = model if model and model.rig == rig else None
    return derived(
        model or rig,
        LegPlan,
        lambda: CreaturePlan(rig, model) if is_creature(rig) else HumanoidPlan(rig, model, user),
    )


def _bends(build: Build) -> dict[int, float]:
    """What each joint of the axis turns from its parent, for the body to lie along a curve of one unit."""
    lineage, middle = (
        build.kinematics.lineage,
        np.interp(0, np.sort((build.rest[build.axis] - build.spot) @ build.frame[:, 2]), build.along)
        if build.axis
        else 0,
    )
    # Limbs that hang from a hub would be left behind by a bending spine.
    is_rigid = any(leader in build.parts.spine for leader in build.kinematics.leaders.values())
    ends = [build.along[build.axis.index(joint)] for joint in build.parts.spine] or [middle]
    turns = {}
    for place, joint in enumerate(build.axis):
        beside = [
            at
            for at in (place - 1, place + 1)
            if 0 <= at < len(build.axis) and joint in lineage(build.axis[at])
        ]
        along = np.mean([build.along[place], *build.along[beside]])
        along -= np.clip(along, min(ends), max(ends)) if is_rigid else middle
        turns[joint] = math.tanh(along / build.unit / 2.5) * 2.5
    above = {
        joint: next((turns[other] for other in lineage(joint)[1:] if other in turns), 0.0) for joint in turns
    }
    return {joint: turn - above[joint] for joint, turn in turns.items()} or {build.roots[0]: 0.0}


def _mirror(pose: Pose, joint: int) -> Floats:
    x, y, z = pose.scales[joint] < 0
    return IDENTITY if x == y == z else np.array([y == z, x == z, x == y, 0], float)


def model_rotation(pose: Pose, joint: int) -> Floats:
    """As kernels have it, where a mirror above the joint counts as a half turn."""
    rotation = pose.rotations[joint]
    while (joint := int(pose.rig.parents[joint])) >= 0:
        rotation = multiply(multiply(pose.rotations[joint], _mirror(pose, joint)), rotation)
    return np.asarray(rotation)
