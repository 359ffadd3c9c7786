"""A walk cycle, worked out for one body at every stride.

Amounts are those of an ordinary walk, and grow from nothing with `vigour`: the stride over an ordinary one.
"""

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.quaternions import rotate
from engine_plugin.kernels.layers.walking import LONGEST_STRIDE, PHASES, STANCE, STRIDES
from engine_plugin.layers.poser import FORWARD, LEFT, SIGNS, UP, Turns, chained, pitch, roll, yaw
from engine_plugin.layers.standing import ELBOW_BEND, TOE_OUT, Standing

_ORDINARY_STRIDE = 1.6  # leg lengths
_FLAT, _HEEL_OFF = 0.1, 0.3  # the phases between which the whole sole is down
_BALL_OFF = 0.52  # from this phase on, only the tips of the toes are
_TOES_UP, _HEEL_UP = 0.26, 0.95  # radians, as the foot lands and as it leaves
_ROCKING = 0.009  # the most of a stride that the ankle rolls forward over the heel
_LIFT, _BOUNCE, _SWAY = 0.07, 0.045, 0.02  # leg lengths


def _ease(value: Floats) -> Floats:
    u = np.clip(value, 0, 1)
    return np.asarray(u * u * (3 - 2 * u))


class Gait:
    """Arrays have a value for each row of the table that kernels/layers/walking.py describes."""

    def __init__(self, standing: Standing, strides: Floats | None = None) -> None:
        strides = np.linspace(0, LONGEST_STRIDE, STRIDES) if strides is None else strides
        self._standing, self._body = standing, standing.poser
        self._leg = self._body.body.leg_length
        self._rolls = all(
            f"{side}_{part}" in self._body.body for side in SIGNS for part in ("foot", "lower_leg")
        )
        self.centre = 0.222 if self._rolls else 0.275  # a rising heel lets a leg reach farther behind
        self._stride = np.repeat(strides, PHASES)
        self._phase = np.tile(np.arange(PHASES) / PHASES, len(strides))
        self._vigour = self._stride / _ORDINARY_STRIDE
        self._stepping = np.tanh(3 * self._vigour)  # for what even small steps need in full

    def rows(self) -> Floats:
        vigour, body = self._vigour, self._body
        pelvis = chained(
            yaw(-0.1 * vigour * self._wave(0)), roll(0.045 * vigour * self._wave(0.17)), pitch(0.03 * vigour)
        )
        turns = {"hips": pelvis, **self._trunk(), **self._arms()}
        shift = np.outer(_SWAY * self._leg * self._stepping * self._wave(0.29), LEFT)
        ankles = {side: self._foot(side, turns) for side in SIGNS}
        for side in (side for side in SIGNS if f"{side}_foot" not in body.body):
            ankles[side] += self._tipping(side, ankles[side] - body.hip(side, pelvis, shift))
        room = [self._standing.headroom(side, ankles[side] - body.hip(side, pelvis, shift)) for side in SIGNS]
        shift += np.outer(self._height(np.min(room, axis=0)), UP)
        moves = {"hips": shift}
        for side, sign in SIGNS.items():
            span = ankles[side] - body.hip(side, pelvis, shift)
            turns |= body.reach(side, span, rotate(yaw(sign * TOE_OUT * (1 - 0.6 * self._stepping)), FORWARD))
            if not body.legs[side].shin:  # it slides up into the body, to clear the ground
                leg = rotate(turns[f"{side}_upper_leg"], -UP * body.legs[side].length)
                moves[f"{side}_upper_leg"] = (span - leg) * UP
        return body.poses(turns, moves)

    def _tipping(self, side: str, span: Floats) -> Floats:
        """A sole without an ankle tips with its leg. This is how far it must rise to stand on its edge."""
        turn = list(self._body.reach(side, span, FORWARD).values())[-1]
        return np.outer(
            np.max([point[1] - rotate(turn, point)[:, 1] for point in self._body.sole(side)], 0), UP
        )

    def innermost(self, side: str) -> Floats:
        """Where an ankle passes the other at the longest stride."""
        return self._body.legs[side].ankle

    def _wave(self, peak: float, cycles: int = 1) -> Floats:
        return np.cos(2 * np.pi * cycles * (self._phase - peak))

    def _trunk(self) -> Turns:
        """The shoulders turn against the hips, and the head stays steady."""
        vigour = self._vigour
        lean = 0.06 * vigour**2 + 0.008 * vigour * self._wave(0.08, cycles=2)
        twist, tilt = vigour * self._wave(0.02), vigour * self._wave(0.2)
        roles = [role for role in ("spine", "chest", "upper_chest") if role in self._body.body]
        turns: Turns = {}
        for place, role in enumerate(roles, 1):
            up = place / len(roles)
            turns[role] = chained(yaw((0.18 * up - 0.1) * twist), roll(-0.015 * up * tilt), pitch(lean))
        turns["neck"] = chained(yaw(0.035 * twist), pitch(0.8 * lean))
        turns["head"] = chained(yaw(0.01 * twist), pitch(0.4 * lean))
        return turns

    def _arms(self) -> Turns:
        vigour = self._vigour
        turns: Turns = {}
        for side, sign in SIGNS.items():
            swing = 0.3 * vigour**1.4 * sign * self._wave(0.02) + 0.13 * vigour
            bend = ELBOW_BEND + 0.2 * vigour + 0.16 * vigour**3 - 0.17 * vigour**1.5 * sign * self._wave(0.08)
            arm = chained(
                yaw(0.06 * vigour * self._wave(0.02)), pitch(swing), self._standing.hanging_arm(side, vigour)
            )
            turns[f"{side}_upper_arm"], turns[f"{side}_lower_arm"] = arm, chained(arm, yaw(-sign * bend))
            hand = chained(arm, yaw(-sign * (bend - 0.1 * vigour * sign * self._wave(0.2))))
            turns |= self._standing.relaxed_hand(side, hand)
        return turns

    def _foot(self, side: str, turns: Turns) -> Floats:
        """Adds the turns of a foot and its toes, and gives the ankle's position."""
        phase = (self._phase + (0.0 if side == "left" else 0.5)) % 1
        swing = np.clip((phase - STANCE) / (1 - STANCE), 0, 1)
        stride, heading = self._stride * self._leg, yaw(SIGNS[side] * TOE_OUT)
        standing = self._standing.ankles[side]
        # The foot leaves and meets the ground at rest, so it neither skids nor stubs.
        carried = 0.6 * _ease(swing) + 0.4 * swing**3 * (10 - 15 * swing + 6 * swing**2)
        ankle = standing + np.outer(self._stride / LONGEST_STRIDE, self.innermost(side) - standing)
        ankle += np.outer(stride * (self.centre - phase + carried), FORWARD)
        leaves = _BALL_OFF if self._rolls else STANCE
        raised = np.clip((phase - leaves) / (1 - leaves), 0, 1)
        lift = _LIFT * self._leg * self._stepping * np.sin(np.pi * raised**0.85) * _ease(raised / 0.3)
        ankle += np.outer(lift, UP)
        if not self._rolls:
            turns[f"{side}_foot"] = heading
            return np.asarray(ankle)

        heel, ball, tip = (rotate(heading, point) for point in self._body.sole(side))
        toes_up = np.minimum(_TOES_UP * self._vigour, _ROCKING * stride / max(-heel[1], 1e-9))
        # A long foot on a short leg would lift the ankle to the hip.
        heel_up = (
            _HEEL_UP * self._vigour * min(1.0, 0.22 * self._leg / max(float(np.linalg.norm(ball)), 1e-9))
        )
        rising = np.clip((phase - _HEEL_OFF) / (STANCE - _HEEL_OFF), 0, 1) ** 3
        on_ground = heel_up * rising - toes_up * (1 - _ease(phase / _FLAT))
        falling = _ease((swing - 0.05) / 0.8)
        in_air = heel_up * (1 - falling + 3 * swing * (1 - swing) ** 6) - toes_up * falling
        angle = np.where(swing > 0, in_air, on_ground)
        turns[f"{side}_foot"] = chained(pitch(angle), heading)
        if self._body.bends_toes(side):
            grazing = np.arctan2(lift, max(float((tip - ball)[2]), 0.06 * self._leg))
            turns[f"{side}_toes"] = chained(pitch(np.minimum(angle, grazing)), heading)
        pivot = np.where(angle[:, None] > 0, ball, heel)
        return np.asarray(ankle + pivot - rotate(pitch(angle), pivot))

    def _height(self, room: Floats) -> Floats:
        """How far the hips rise: a smooth bounce, as high as the legs allow."""
        room = room.reshape(-1, PHASES)
        dip = (1 + self._wave(0.0, cycles=2).reshape(room.shape)) / 2
        bounce = np.ptp(room, axis=1, keepdims=True)
        if self._rolls:
            bounce = np.minimum(bounce, _BOUNCE * self._leg * self._vigour[::PHASES, None] ** 1.5)
        return np.ravel((room + bounce * dip).min(axis=1, keepdims=True) - bounce * dip)
