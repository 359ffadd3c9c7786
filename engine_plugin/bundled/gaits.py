"""The bundled walk and run. A phase runs from 0 to 1 between two landings of the left foot."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.clip import Clip
from engine_plugin.assets.quaternions import inverse, multiply, rotate
from engine_plugin.assets.rig import Rig
from engine_plugin.bundled import posing
from engine_plugin.bundled.joints import HEEL, PLACES, TOE_TIP
from engine_plugin.bundled.posing import SHIN_LENGTH, THIGH_LENGTH, Turns, turn
from engine_plugin.bundled.splines import ease, spline

_KEYS = 60  # per cycle: enough for a planted foot to stay put between keys


class Swing(NamedTuple):
    """A value that swings by `size` about `middle`, and is greatest at the phase `peak`."""

    middle: float
    size: float
    peak: float
    per_cycle: int = 1

    def __call__(self, phase: Floats) -> Floats:
        return self.middle + self.size * np.cos(2 * np.pi * self.per_cycle * (phase - self.peak))


@dataclass(frozen=True, kw_only=True)
class Gait:
    """Lengths are in metres and angles in degrees. Limbs are the left ones."""

    name: str
    duration: float
    speed: float
    # The planted foot
    landing: float  # z of the ankle at phase 0, were the foot flat
    track: float  # its x
    toe_out: float
    strike: float  # how far the toes point up on landing
    flat: float  # the phase at which they are down
    heel_off: float
    ball_off: float
    toe_off: float
    push: float  # how far the foot points down by then
    tiptoe: float  # and the toes
    # The free leg: phase, the angle ahead from hip to ankle, the knee's bend, how far the foot points down
    recovery: tuple[tuple[float, float, float, float], ...]
    # The trunk
    height: Swing
    sway: Swing
    hip_turn: Swing
    hip_lift: Swing
    lean: Swing
    chest_turn: Swing
    # The arm
    lowered: Swing
    arm: Swing
    elbow: Swing
    wrist: Swing
    twist: float
    grip: float


WALK = Gait(
    name="Walk",
    duration=1.0,
    speed=1.4,
    landing=0.315,
    track=0.08,
    toe_out=5,
    strike=20,
    flat=0.12,
    heel_off=0.24,
    ball_off=0.48,
    toe_off=0.6,
    push=55,
    tiptoe=28,
    recovery=((0.7, -17, 68, 46), (0.85, 11, 44, 6), (0.95, 22, 15, -22)),
    height=Swing(0.9165, 0.014, 0.275, 2),
    sway=Swing(0, 0.018, 0.28),
    hip_turn=Swing(0, 7, 0.5),
    hip_lift=Swing(0, 3, 0.16),
    lean=Swing(3, 0.7, 0.1, 2),
    chest_turn=Swing(0, 6, 0.02),
    lowered=Swing(78, 1.5, 0.5),
    arm=Swing(-3, 20, 0.51),
    elbow=Swing(22, 12, 0.58),
    wrist=Swing(0, 7, 0.66),
    twist=0,
    grip=20,
)
RUN = Gait(
    name="Run",
    duration=0.7,
    speed=4.0,
    landing=0.34,
    track=0.07,
    toe_out=3,
    strike=18,
    flat=0.05,
    heel_off=0.09,
    ball_off=0.2,
    toe_off=0.27,
    push=31,  # A foot that points further down would dig into the floor in a blend with the walk.
    tiptoe=17,
    recovery=((0.42, -38, 72, 92), (0.57, -19, 118, 104), (0.73, 13, 92, 46), (0.87, 30, 45, 0)),
    height=Swing(0.894, 0.031, 0.33, 2),
    sway=Swing(0, 0.01, 0.17),
    hip_turn=Swing(0, 8, 0.38),
    hip_lift=Swing(0, 3, 0.12),
    lean=Swing(14, 1.5, 0.18, 2),
    chest_turn=Swing(0, 13, 0.9),
    lowered=Swing(68, 4, 0.4),
    arm=Swing(-10, 40, 0.39),
    elbow=Swing(92, 12, 0.44),
    wrist=Swing(0, 8, 0.52),
    twist=-6,
    grip=72,
)


def gait_clip(rig: Rig, gait: Gait) -> Clip:
    steps = np.arange(_KEYS + 1)
    phase, other_phase = steps % _KEYS / _KEYS, (steps + _KEYS // 2) % _KEYS / _KEYS
    turns = _trunk(gait, phase) | _left_side(gait, phase) | posing.mirrored(_left_side(gait, other_phase))
    keys = posing.channels(steps / _KEYS * gait.duration, _hips(gait, phase)[0], turns)
    markers = {"footstep_left": 0.0, "footstep_right": gait.duration / 2}
    return Clip(gait.name, rig, keys, markers=markers)


def _hips(gait: Gait, phase: Floats) -> tuple[Floats, Floats]:
    place = np.stack([gait.sway(phase), gait.height(phase), np.zeros_like(phase)], axis=1)
    return place, turn(y=gait.hip_turn(phase), x=0.6 * gait.lean.middle, z=gait.hip_lift(phase))


def _trunk(gait: Gait, phase: Floats) -> Turns:
    """Each joint is posed in model space, so the head can hold steady whatever the hips do."""
    lean, twist, lift = gait.lean(phase), gait.chest_turn(phase), gait.hip_lift(phase - 0.04)
    posed = {
        "hips": _hips(gait, phase)[1],
        "spine": turn(y=0.4 * (twist + gait.hip_turn(phase)), x=lean, z=0.1 * lift),
        "chest": turn(y=twist, x=lean - 1.5, z=-0.4 * lift),
        "neck": turn(y=0.5 * twist, x=0.8 * lean, z=-0.2 * lift),
        "head": turn(y=0.12 * twist, x=0.4 * gait.lean(phase - 0.06) - 1),
    }
    above = [turn(), *posed.values()]
    return {joint: multiply(inverse(above[index]), posed[joint]) for index, joint in enumerate(posed)}


def _left_side(gait: Gait, phase: Floats) -> Turns:
    forward = gait.arm(phase)
    arm = posing.left_arm(
        lowered=gait.lowered(phase),
        forward=forward,
        elbow=gait.elbow(phase),
        grip=gait.grip,
        twist=gait.twist,
        shrug=-3,
        reach=0.15 * forward,
        wrist=gait.wrist(phase),
    )
    planted = (phase <= gait.toe_off)[:, None]
    foot = np.where(planted, _planted_foot(gait, phase), _free_foot(gait, phase))
    ankle, pitch = foot[:, :3], foot[:, 3]
    leg = posing.left_leg(*_hips(gait, phase), ankle, turn(y=gait.toe_out, x=pitch), gait.toe_out)
    # The toes lie flat as the heel rises, and straighten once they are off the ground.
    bend = np.maximum(pitch, 0) - _toe_pitch(gait, np.minimum(phase, gait.toe_off))
    bend *= ease(phase, gait.toe_off + 0.16, gait.toe_off)
    return arm | leg | {"left_toes": turn(x=-bend)}


def _toe_pitch(gait: Gait, phase: Floats) -> Floats:
    """How far the planted toes point down, as the foot rolls off their tip."""
    rise: Floats = np.maximum(phase - gait.ball_off, 0) / (gait.toe_off - gait.ball_off)
    return gait.tiptoe * rise**2


def _planted_foot(gait: Gait, phase: Floats) -> Floats:
    """The ankle's place and the foot's pitch, rolling from heel to toe on ground that moves backwards."""
    rise = np.maximum(phase - gait.heel_off, 0) / (gait.toe_off - gait.heel_off)
    pitch = gait.push * rise**2.2 - gait.strike * np.maximum(1 - phase / gait.flat, 0) ** 2
    pivot = np.where(pitch[:, None] < 0, HEEL, PLACES["left_toes"]) - PLACES["left_foot"]
    tip = TOE_TIP - PLACES["left_toes"]
    roll = pivot - rotate(turn(x=pitch), pivot) + tip - rotate(turn(x=_toe_pitch(gait, phase)), tip)
    roll = rotate(turn(y=gait.toe_out), roll)
    landing = np.array([gait.track, PLACES["left_foot"][1], gait.landing])
    travel = np.outer(phase * gait.duration * gait.speed, (0, 0, -1))
    return np.column_stack([landing + travel + roll, pitch])


def _free_foot(gait: Gait, phase: Floats) -> Floats:
    """The same in the air, leaving and meeting the ground at the planted foot's velocity.

    The path is drawn in terms of the knee's bend, as one drawn in space snaps the knee near full stretch.
    """
    step = 1e-4
    edges = np.array([gait.toe_off, 0.0, gait.toe_off + step, step])
    planted = _planted_foot(gait, edges)
    span = planted[:, :3] - posing.left_hip(*_hips(gait, edges))
    squares, product = THIGH_LENGTH**2 + SHIN_LENGTH**2, 2 * THIGH_LENGTH * SHIN_LENGTH
    bend = np.arccos(((span**2).sum(axis=1) - squares) / product)
    ends = np.column_stack([np.degrees([np.arctan2(span[:, 2], -span[:, 1]), bend]).T, planted[:, 3]])

    between = np.array(gait.recovery)
    knots, points = [gait.toe_off, *between[:, 0], 1.0], [ends[0], *between[:, 1:], ends[1]]
    ahead, bend, pitch = spline(knots, points, phase, (ends[2:] - ends[:2]) / step).T
    hip = posing.left_hip(*_hips(gait, phase))
    aside = spline([gait.toe_off, 1.0], planted[:2, :1], phase)[:, 0] - hip[:, 0]
    aside += 0.012 * np.sin(np.pi * ease(phase, gait.toe_off, 1.0))  # round the other boot
    length = np.sqrt(squares + product * np.cos(np.radians(bend)) - aside**2)
    span = np.column_stack([aside, -length * np.cos(np.radians(ahead)), length * np.sin(np.radians(ahead))])
    return np.column_stack([hip + span, pitch])
