"""The relaxed stance, worked out for one body."""

import math

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.quaternions import IDENTITY, inverse, multiply, rotate
from engine_plugin.kernels.layers.stance import MOST_SWAY, SWAY_ROWS
from engine_plugin.layers.breathing import breath_pitches
from engine_plugin.layers.poser import (
    FORWARD,
    LEFT,
    SIGNS,
    UP,
    Poser,
    Turns,
    chained,
    pitch,
    roll,
    yaw,
)

ARM_DROP, ARM_FORWARD, ELBOW_BEND = math.radians(75), math.radians(15), math.radians(5)
_ARM_SWAY, _ELBOW_SWAY = 0.04, 0.015  # radians at a full breath
_LEAST_ARM_DROP = math.radians(55)
_FINGER_CURLS = 0.2, 0.6, 0.85  # radians from the palm, for each bone of a finger
TOE_OUT = math.radians(5)
_SHIFT = 0.016  # of the hips to either side, in leg lengths
_KNEE_BEND = math.radians(8)
_WIDEST_STANCE = 0.14  # of a foot from under its hip, in leg lengths


class Standing:
    def __init__(self, poser: Poser) -> None:
        self.poser = poser
        self.ankles = {side: self._ankle(side) for side in SIGNS}
        self._drop = self._arm_drop()

    def rows(self) -> Floats:
        """The table that kernels/layers/stance.py describes."""
        sway = np.concatenate([[0.0], np.linspace(-MOST_SWAY, MOST_SWAY, SWAY_ROWS)])
        rows = self._poses(breath=1.0 * (np.arange(len(sway)) == 0), sway=sway)
        rows[0] -= rows[1 + SWAY_ROWS // 2]
        return rows

    def hanging_arm(self, side: str, vigour: Floats | float = 0.0) -> Floats:
        """The turn of an upper arm, with the palm to the thigh. One that nears the ground rises in a walk."""
        drop = self._drop - 0.3 * vigour * (self._drop < ARM_DROP)
        return chained(yaw(-SIGNS[side] * ARM_FORWARD), roll(-SIGNS[side] * drop))

    def relaxed_hand(self, side: str, hand: Floats) -> Turns:
        """The turns of a hand and of its fingers, which curl a little, and the more the smaller they are."""
        t_pose, frame = self.poser.t_pose, self.poser.figure.frame
        turns: Turns = {f"{side}_hand": hand}
        for (owner, digit, knuckle), (joint, flat) in t_pose.digits.items():
            if owner == side and digit:
                *axis, w = multiply(flat, inverse(t_pose.turns[joint]))
                curl = roll(-SIGNS[side] * _FINGER_CURLS[knuckle] * (0.85 + 0.12 * digit))
                turns[joint] = chained(hand, curl, np.append(axis @ frame, w))
        return turns

    def _arm_drop(self) -> float:
        """The usual angle, or less for the long, stiff arms of a toy that would dig into the ground."""
        body = self.poser
        if "left_lower_arm" in body.body:
            return ARM_DROP
        shoulder = body.at("left_upper_arm")
        arm = body.skin_points("left_upper_arm") - shoulder
        for drop in np.linspace(ARM_DROP, _LEAST_ARM_DROP, 5).tolist():
            if shoulder[1] + rotate(roll(-drop), arm)[:, 1].min(initial=0) > body.t_pose.ground:
                break
        return float(drop)

    def _poses(self, breath: Floats, sway: Floats) -> Floats:
        body = self.poser
        pitches = breath_pitches(body.rig)
        turns: Turns = {}
        lean = 0.0
        for role in ("hips", "spine", "chest", "upper_chest"):
            lean += pitches.get(role, 0.0)
            turns[role] = pitch(lean * breath)
        turns["neck"] = pitch((lean + pitches.get("neck", 0.0)) * breath)
        for side, sign in SIGNS.items():
            collar = lean + pitches.get(f"{side}_shoulder", 0.0)
            arm = chained(pitch((collar - _ARM_SWAY) * breath), self.hanging_arm(side))
            turns[f"{side}_shoulder"], turns[f"{side}_upper_arm"] = pitch(collar * breath), arm
            forearm = turns[f"{side}_lower_arm"] = chained(
                arm, yaw(-sign * (ELBOW_BEND + _ELBOW_SWAY * breath))
            )
            turns |= self.relaxed_hand(side, forearm if f"{side}_lower_arm" in body.body else arm)

        shift = np.outer(sway, LEFT) * _SHIFT * body.body.leg_length
        room = [self.headroom(side, self.ankles[side] - body.hip(side, IDENTITY, shift)) for side in SIGNS]
        shift += np.outer(np.min(room, axis=0), UP)
        for side, sign in SIGNS.items():
            foot = turns[f"{side}_foot"] = yaw(sign * TOE_OUT)
            span = self.ankles[side] - body.hip(side, IDENTITY, shift)
            turns |= body.reach(side, span, rotate(foot, FORWARD))
        return body.poses(turns, {"hips": shift})

    def headroom(self, side: str, span: Floats) -> Floats:
        """How far a hip can rise, with its ankle at `span` from it, before the leg is all but straight."""
        leg = self.poser.legs[side]
        squared = leg.thigh**2 + leg.shin**2 + 2 * leg.thigh * leg.shin * math.cos(_KNEE_BEND)
        return np.asarray(np.sqrt(np.maximum(squared - span[:, 0] ** 2 - span[:, 2] ** 2, 0)) + span[:, 1])

    def _ankle(self, side: str) -> Floats:
        """Under the hip, and as far out as the rest pose has it, where that pose is a stance at all."""
        body, leg = self.poser, self.poser.legs[side]
        if body.figure.posed or "left_foot" not in body.body or "right_foot" not in body.body:
            return leg.ankle
        wider = (body.figure.across("foot") - body.figure.across("upper_leg")) @ body.figure.left / 2
        return np.asarray(leg.ankle + LEFT * SIGNS[side] * np.clip(wider, 0, _WIDEST_STANCE * leg.length))
