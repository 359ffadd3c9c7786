"""Poses any humanoid in its own frame, many poses at once, to fill the tables of the stance layers.

In that frame x is the character's left, y up and z forward. A part's *turn* is its rotation from the T-pose.
"""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.anatomy.figure import LIMB_ROOTS
from engine_plugin.anatomy.humanoid import figure_of, t_pose_of
from engine_plugin.anatomy.kinematics import Kinematics
from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.quaternions import IDENTITY, from_axis_angle, multiply, normalize, rotate
from engine_plugin.assets.rig import Rig
from engine_plugin.kernels.layers.stance import PosesRecord
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.tables.flushing import flushed
from engine_plugin.tables.rig_table import rig_table

Turns: TypeAlias = dict[str | int, Floats]  # by role or joint

SIGNS = {"left": 1.0, "right": -1.0}
LEFT, UP, FORWARD = np.eye(3)
_SHORTEST_FOOT = 0.2  # from ankle to tip, in leg lengths


def pitch(angle: ArrayLike) -> Floats:
    """Leans what is upright forward, and swings what hangs backward."""
    return from_axis_angle(LEFT, angle)


def yaw(angle: ArrayLike) -> Floats:
    """Turns to the left."""
    return from_axis_angle(UP, angle)


def roll(angle: ArrayLike) -> Floats:
    """Lifts the left side."""
    return from_axis_angle(FORWARD, angle)


def chained(*turns: Floats) -> Floats:
    """The last turn first."""
    return turns[0] if len(turns) == 1 else multiply(turns[0], chained(*turns[1:]))


class Leg(NamedTuple):
    """In the T-pose. Without a knee the thigh is all of it, and without a foot the ankle is its end."""

    hip: Floats
    ankle: Floats
    thigh: float
    shin: float

    @property
    def length(self) -> float:
        return self.thigh + self.shin


class Poser:
    def __init__(self, rig: Rig, user: str) -> None:
        self.rig, self.body = rig, rig.humanoid
        self.body.require("hips", *LIMB_ROOTS, user=user)
        self.t_pose, self.figure = t_pose_of(rig), figure_of(rig)
        self.positions: Floats = self.t_pose.positions @ self.figure.frame
        self.legs = {side: self._measure_leg(side) for side in SIGNS}

    def at(self, role: str) -> Floats:
        return np.asarray(self.positions[self.figure.joints[role]])

    def skin_points(self, role: str) -> Floats:
        """The points of the mesh that a joint and those under it carry, in the T-pose."""
        rows = np.flatnonzero(np.isin(self.figure.skin_joints, self.figure.below(self.figure.joints[role])))
        return self.t_pose.skin_points(rows) @ self.figure.frame

    def sole(self, side: str) -> tuple[Floats, Floats, Floats]:
        """From an ankle to the heel, to the joint or tip over which the foot rolls, and to that tip."""
        first = 0 if side == "left" else 3
        ankle = self.at(f"{side}_foot") if f"{side}_foot" in self.body else self.legs[side].ankle
        heel, _, tip = (
            self.positions[j] + at @ self.figure.frame for j, at in self.t_pose.soles[first : first + 3]
        )
        if f"{side}_foot" in self.body and not len(
            self.figure.skin_points
        ):  # the last joint is not the foot's end
            tip = tip + FORWARD * max(_SHORTEST_FOOT * self.legs[side].length - (tip - ankle)[2], 0)
        return heel - ankle, (self.at(f"{side}_toes") if self.bends_toes(side) else tip) - ankle, tip - ankle

    def bends_toes(self, side: str) -> bool:
        """Whether a toe joint lies far enough along the foot to roll over."""
        if f"{side}_toes" not in self.body:
            return False
        return bool((self.at(f"{side}_toes") - self.at(f"{side}_foot"))[2] > 0.1 * self.legs[side].length)

    def hip(self, side: str, pelvis: Floats, shift: Floats) -> Floats:
        """Where a leg starts, once the hips have turned by `pelvis` and moved by `shift`."""
        return np.asarray(self.at("hips") + shift + rotate(pelvis, self.legs[side].hip - self.at("hips")))

    def reach(self, side: str, span: Floats, knee_towards: Floats) -> Turns:
        """The turns of thigh and shin that put the ankle at `span` from the hip, or as near as they can."""
        leg = self.legs[side]
        if not leg.thigh * leg.shin:  # a stiff leg misses in height alone, so it does not slide
            level = span * (1 - UP)
            span = level - UP * np.sqrt(
                np.maximum(leg.length**2 - np.sum(level**2, axis=-1, keepdims=True), 1e-30)
            )
        down = normalize(span)
        across = normalize(np.cross(knee_towards, down))
        aim = quaternions.from_matrix(np.stack([across, -down, np.cross(down, across)], axis=-1))
        if not leg.thigh * leg.shin:
            return {f"{side}_upper_leg": aim}
        distance = np.maximum(np.linalg.norm(span, axis=-1), 1e-6 * leg.length)
        at_hip, at_ankle = (
            np.arccos(np.clip((near**2 + distance**2 - far**2) / (2 * near * distance), -1, 1))
            for near, far in ((leg.thigh, leg.shin), (leg.shin, leg.thigh))
        )
        return {
            f"{side}_upper_leg": multiply(aim, pitch(-at_hip)),
            f"{side}_lower_leg": multiply(aim, pitch(at_ankle)),
        }

    def poses(self, turns: Turns, moves: Mapping[str, Floats]) -> Floats:
        """(poses, floats): local poses without their scales. `moves` are (poses, 3), and must have the hips.

        Roles that the rig lacks are passed over, and other joints ride along.
        """
        t_pose, kinematics, joints = self.t_pose, self.figure.kinematics, self.figure.joints
        given = {
            joints[part] if isinstance(part, str) else part: np.concatenate(
                [turn[..., :3] @ self.figure.frame.T, turn[..., 3:]], axis=-1
            )
            for part, turn in turns.items()
            if part in joints or not isinstance(part, str)
        }
        from_rest = {}
        for joint in {*given, *t_pose.set_turns}:
            carrier = joint
            while carrier >= 0 and carrier not in given:
                carrier = kinematics.leaders.get(carrier, kinematics.parents[carrier])
            from_rest[joint] = multiply(given.get(carrier, IDENTITY), t_pose.turns[joint])

        hips = joints["hips"]
        shifts = {joints[role]: move @ self.figure.frame.T for role, move in moves.items()}
        shifts[hips] += t_pose.positions[hips] - kinematics.rest[hips]
        return local_rows(kinematics, from_rest, shifts, len(moves["hips"]))

    def _measure_leg(self, side: str) -> Leg:
        segments, hip = self.figure.segments, self.at(f"{side}_upper_leg")
        thigh = segments[f"{side}_upper_leg"].length
        shin = segments[f"{side}_lower_leg"].length if f"{side}_lower_leg" in segments else 0.0
        return Leg(hip, hip - UP * (thigh + shin), thigh, shin)


def local_rows(
    kinematics: Kinematics, turns: Mapping[int, Floats], shifts: Mapping[int, Floats], count: int
) -> Floats:
    """(count, floats): local poses without their scales, from turns and shifts in model space."""
    rig, posed = kinematics.rig, {*turns, *shifts, *kinematics.leaders}
    placed = kinematics.place(turns, [*posed, *(kinematics.parents[joint] for joint in posed)], shifts)
    table = rig_table(rig)
    rows = np.tile(table.rest.array[: table.starts[2 * table.blocks]], (count, 1))
    rotations, translations = table.cells("rotation"), table.cells("translation")
    for joint in posed:
        (turn, position), above = placed[joint], placed[kinematics.parents[joint]]
        local = kinematics.local_rotation(joint, turn, above[0])
        near = np.sum(local * rig.rest_pose.rotations[joint], axis=-1, keepdims=True) >= 0
        rows[:, rotations[joint]] = np.where(near, local, -local)
        if joint in shifts or joint in kinematics.leaders:
            rows[:, translations[joint]] = kinematics.local_translation(joint, position, above)
    return rows


def pose_table(rig: Rig, rows: Floats) -> PosesRecord:
    """Rows from `Poser.poses`, for kernels/layers/stance.py. The first is a difference of two poses."""
    table, size = rig_table(rig), rows.shape[1]
    moves = (rows[1:] != table.rest.array[:size]).any(axis=0) | (rows[0] != 0)
    groups = np.unique(table.group_of[:size][moves])
    return PosesRecord.of(
        rows=len(rows),
        row_size=size,
        data=Buffer.of(flushed(rows), np.float32),
        group_count=len(groups),
        groups=Buffer.of(groups, np.int64),
    )
