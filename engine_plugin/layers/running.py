"""A run and a jump, worked out for one body. Lengths are in leg lengths."""

from collections.abc import Mapping

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.quaternions import rotate
from engine_plugin.layers.poser import FORWARD, LEFT, SIGNS, UP, Turns, chained, pitch, roll, yaw
from engine_plugin.layers.standing import TOE_OUT, Standing

RUN_STRIDE, RUN_DURATION, RUN_DUTY = 3.0, 0.7, 0.3
_PHASES, _HARMONICS = 40, 5
# From the left foot's landing: the phase, how far the ankle is ahead of its hip and above its standing
# height, and the foot's pitch.
_RUN = np.array(
    [
        (0.0, 0.34, 0.0, -0.15),
        (0.07, 0.14, 0.0, 0.0),
        (0.16, -0.12, 0.01, 0.08),
        (0.3, -0.46, 0.15, 0.85),
        (0.42, -0.6, 0.34, 1.45),
        (0.56, -0.38, 0.5, 1.5),
        (0.7, 0.0, 0.37, 0.85),
        (0.84, 0.37, 0.17, 0.15),
        (0.93, 0.44, 0.06, -0.15),
    ]
)


def run_rows(standing: Standing) -> Floats:
    """A cycle that starts as the left foot lands."""
    phase = np.arange(_PHASES) / _PHASES

    def wave(peak: float, cycles: int = 1) -> Floats:
        return np.cos(2 * np.pi * cycles * (phase - peak))

    spectra = np.fft.rfft([np.interp(phase, _RUN[:, 0], keys, period=1) for keys in _RUN.T[1:]])
    left = np.fft.irfft(spectra[:, : _HARMONICS + 1], _PHASES)
    feet = {"left": left, "right": np.roll(left, _PHASES // 2, axis=1)}
    pelvis = chained(yaw(-0.13 * wave(0.9)), roll(0.05 * wave(0.15)), pitch(0.12))
    shift = np.outer(-0.05 - 0.035 * wave(0.15, 2), UP) + np.outer(0.012 * wave(0.15), LEFT)
    arms = {
        side: (0.2 + 0.62 * sign * wave(0.9), 1.45 - 0.28 * sign * wave(0.92), 0.1)
        for side, sign in SIGNS.items()
    }
    return _poses(standing, pelvis, shift, 0.19 + 0.02 * wave(0.17, 2), 0.22 * wave(0.9), arms, feet)


def jump_rows(standing: Standing) -> Floats:
    """Rising, at the top, and falling."""
    feet = {
        "left": np.array([(0.12, 0.16, 0.12), (0.2, 0.34, 0.05), (0.6, 0.35, 0.3)]),
        "right": np.array([(-0.16, -0.26, -0.1), (0.06, 0.3, 0.1), (0.9, 0.9, 0.5)]),
    }
    swing, bend, spread = np.array([(-0.45, -0.3, -0.2), (0.9, 0.75, 0.45), (0.2, 0.55, 0.85)])
    arms = {"left": (swing + np.array([0.7, 0.45, 0.15]), bend, spread), "right": (swing, bend, spread)}
    lean = np.array([0.04, 0.16, 0.08])
    return _poses(standing, pitch(lean / 2), np.zeros((3, 3)), lean, np.array([-0.1, -0.08, 0]), arms, feet)


def _poses(
    standing: Standing,
    pelvis: Floats,
    shift: Floats,
    lean: Floats,
    twist: Floats,
    arms: Mapping[str, tuple[Floats, Floats, Floats | float]],
    feet: Mapping[str, Floats],
) -> Floats:
    """An arm has its backward swing, its elbow's bend and its spread. A foot has the columns of `_RUN`."""
    body = standing.poser
    leg = body.body.leg_length
    turns: Turns = {"hips": pelvis}
    roles = [role for role in ("spine", "chest", "upper_chest") if role in body.body]
    for place, role in enumerate(roles, 1):
        turns[role] = chained(yaw((1.4 * place / len(roles) - 0.4) * twist), pitch(lean))
    turns["neck"], turns["head"] = chained(yaw(0.4 * twist), pitch(0.7 * lean)), pitch(0.25 * lean)
    moves = {"hips": shift * leg}
    for side, sign in SIGNS.items():
        swing, bend, spread = arms[side]
        arm = chained(yaw(0.8 * twist), pitch(swing), roll(sign * spread), standing.hanging_arm(side, 1.0))
        forearm = chained(arm, yaw(-sign * bend))
        turns[f"{side}_upper_arm"], turns[f"{side}_lower_arm"] = arm, forearm
        turns |= standing.relaxed_hand(side, forearm if f"{side}_lower_arm" in body.body else arm)

        ahead, up, angle = feet[side]
        heading = yaw(sign * TOE_OUT)
        ankle = body.legs[side].ankle + leg * (np.outer(ahead, FORWARD) + np.outer(up, UP))
        turns |= body.reach(side, ankle - body.hip(side, pelvis, moves["hips"]), rotate(heading, FORWARD))
        turns[f"{side}_foot"] = chained(pitch(angle), heading)
        if body.bends_toes(side):
            turns[f"{side}_toes"] = chained(pitch(np.minimum(angle, 4.5 * np.maximum(up - 0.12, 0))), heading)
    return body.poses(turns, moves)
