"""How each foot of a motion rolls and swings. kernels/layers/locomotion/records.py describes the rows."""

import math
from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.soles import Sole, sole_heights
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.quaternions import normalize
from engine_plugin.assets.rig import model_matrices
from engine_plugin.kernels.layers.locomotion.records import (
    FOOT_ROWS,
    HOME_ROW,
    STANCE_ROW,
    SWING_ROW,
    TIMING_ROW,
)
from engine_plugin.kernels.layers.locomotion.steps import EDGE
from engine_plugin.layers.creature_gaits import WALK, Pattern, foot_phases
from engine_plugin.layers.leg_plan import CreaturePlan, LegPlan
from engine_plugin.tables.rig_table import rig_table

_HIGHEST_HEEL, HIGHEST_ANKLE = 0.5, 0.6  # How many leg lengths a foot may pitch up, and rise in all.
_STANCE, _SWING = np.linspace(0, 1, SWING_ROW - STANCE_ROW), np.linspace(0, 1, FOOT_ROWS - SWING_ROW)


class _Path(NamedTuple):
    """One foot through a loop, in the character's frame."""

    ankle: Floats
    middle: Floats  # That of its sole.
    yaw: Floats
    pitch: Floats
    bend: Floats
    lift: Floats


def row_matrices(plan: LegPlan, rows: Floats) -> Floats:
    cells = rig_table(plan.rig).cells
    local = rows[:, cells("translation")], normalize(rows[:, cells("rotation")]), rows[:, cells("scale")]
    return model_matrices(plan.rig.parents, *local)


def foot_joints(plan: LegPlan) -> list[int]:
    return [*(limb.end for limb in plan.limbs), *(toes for toes in plan.toes if toes >= 0)]


def foot_paths(plan: LegPlan, rows: Floats) -> list[_Path]:
    return paths_from(plan, row_matrices(plan, rows)[:, foot_joints(plan)])


def paths_from(plan: LegPlan, placed: Floats) -> list[_Path]:
    """`placed` has the model-space matrices of `foot_joints`, for each row."""
    matrices = dict(zip(foot_joints(plan), placed.swapaxes(0, 1), strict=True))
    frame, flat = plan.frame, plan.flat.matrices

    def angles(joint: int) -> tuple[Floats, Floats]:
        turns = frame.T @ matrices[joint][:, :3, :3] @ np.linalg.pinv(flat[joint, :3, :3]) @ frame
        left, ahead = turns[..., 0], turns[..., 2]
        yaw = np.arctan2(-left[:, 2], left[:, 0])
        return yaw, np.arctan2(-ahead[:, 1], ahead[:, 0] * np.sin(yaw) + ahead[:, 2] * np.cos(yaw))

    paths = []
    for limb, sole, toes in zip(plan.limbs, plan.soles, plan.toes, strict=True):
        ankle = plan.in_frame(matrices[limb.end][:, :3] @ (limb.tip_x, limb.tip_y, limb.tip_z, 1))
        yaw, pitch = angles(limb.end) if limb.has_end or limb.lower < 0 else np.zeros((2, len(placed)))
        bend = np.clip(angles(toes)[1] - pitch, -1.3, 1.3) if toes >= 0 else 0 * pitch
        up, ahead = sole.points[:, :2].mean(axis=0)
        reach = up * np.sin(pitch) + ahead * np.cos(pitch)
        middle = ankle + reach[:, None] * np.column_stack([np.sin(yaw), 0 * yaw, np.cos(yaw)])
        lift = ankle[:, 1] + sole_heights(sole.points, sole.ball, pitch, bend).min(axis=1)
        paths.append(
            _Path(
                ankle,
                middle,
                yaw,
                pitch,
                bend,
                lift if limb.lower >= 0 else np.minimum(lift, lift.min() + 0.12),
            )
        )
    return paths


def turning_points(along: Floats) -> tuple[float, float]:
    """A walking foot is down from when it is furthest ahead until it is furthest behind."""
    fine = np.fft.irfft(np.fft.rfft(along)[:6], 240)
    down = int(fine.argmax()) / 240
    return down, down + min(max((int(fine.argmin()) / 240 - down) % 1, 0.5), 0.68)


def _progress(come: Floats) -> Floats:
    """The share of a swing's way at each row, much like `come`.

    It never goes back, and rests at both ends.
    """
    edge = np.minimum(_SWING[:-1], 1 - _SWING[1:]) - EDGE
    steps = np.maximum(np.diff(come), 0) + 0.25 * np.ptp(come) / len(edge) + 1e-9
    steps = np.minimum(steps, 1.1 * steps.mean())
    total = np.cumsum([0, *(steps * np.clip(edge / 0.12 + 0.1, 0, 1))])
    return np.asarray(total / total[-1])


def standing_feet(plan: LegPlan, rows: Floats) -> Floats:
    feet, arch = np.zeros((len(plan.limbs), FOOT_ROWS, 4)), np.sin(np.pi * _SWING)
    paths, phases = foot_paths(plan, rows), foot_phases(len(plan.limbs), WALK)
    for index, (foot, path) in enumerate(zip(feet, paths, strict=True)):
        foot[HOME_ROW] = *path.ankle.mean(axis=0)[::2], np.clip(path.yaw.mean(), -1, 1), 0.45
        foot[TIMING_ROW, :2] = phases[index], min(float(np.median(each.lift)) for each in paths)
        foot[STANCE_ROW:, :2] = path.pitch.mean(), path.bend.mean()
        foot[SWING_ROW:, 0] += 0.35 * arch * (1 - _SWING)
        foot[SWING_ROW:, 2:] = np.column_stack([0.045 * arch, _progress(-np.cos(np.pi * _SWING))])
    return feet


def cycle_foot(path: _Path, middle: float, duty: float, stride: Floats, hips: Floats) -> Floats:
    def at(values: Floats, phases: Floats) -> Floats:
        return np.interp(phases, np.arange(len(values)) / len(values), values, period=1)

    foot, length = np.zeros((FOOT_ROWS, 4)), float(np.linalg.norm(stride))
    way, stance, swing = (
        stride / length,
        middle + duty * (_STANCE - 0.5),
        middle + duty / 2 + (1 - duty) * _SWING,
    )
    home = np.array([at(values, stance).mean() for values in path.ankle.T])
    home += way * ((hips - home) @ way)
    lead = (at(path.ankle @ way, stance[:1])[0] - home @ way) / (length * duty)
    foot[HOME_ROW] = (
        home[0],
        home[2],
        np.clip(at(path.yaw, stance[3:-3]).mean(), -1, 1),
        np.clip(lead, 0.3, 0.48),
    )
    foot[TIMING_ROW, 1] = np.median(at(path.lift, stance[2:-2]))
    for rows, phases in (slice(STANCE_ROW, SWING_ROW), stance), (slice(SWING_ROW, None), swing):
        foot[rows, :2] = np.column_stack([at(path.pitch, phases), at(path.bend, phases)])
    lift = (
        np.mean([at(path.lift, swing + blur) for blur in np.linspace(-0.04, 0.04, 5)], axis=0)
        - foot[TIMING_ROW, 1]
    )
    lift -= lift[0] * (1 - _SWING) ** 4 + lift[-1] * _SWING**4
    foot[SWING_ROW:, 2:] = np.column_stack(
        [np.maximum(lift, 0), _progress(at(path.middle @ way, swing) + length * swing)]
    )
    return foot


def steepest_pitch(sole: Sole) -> float:
    return math.asin(_HIGHEST_HEEL / tip) if (tip := sole.points[:, 1].max()) > _HIGHEST_HEEL else math.pi


def fitted_foot(foot: Floats, sole: Sole) -> Floats:
    """A long foot on a short leg pitches and lifts less, or its ankle would have to pass the hip."""
    pitch, bend, lift = foot[STANCE_ROW:, :3].T
    foot[STANCE_ROW:, :2] *= min(steepest_pitch(sole) / max(pitch.max(), 1e-9), 1.0)
    rise = sole.points[:, 0].min() - sole_heights(sole.points, sole.ball, pitch, bend).min(axis=1)
    lift *= np.clip((HIGHEST_ANKLE - rise) / np.maximum(lift, 1e-9), 0.2, 1).min()
    return foot


def made_feet(plan: CreaturePlan, pattern: Pattern) -> Floats:
    """Those of a procedural gait. A paw rolls off the ground, and curls back as it swings."""
    feet, arch = np.zeros((len(plan.limbs), FOOT_ROWS, 4)), np.sin(np.pi * _SWING**0.85)
    homes, runs = plan.in_frame(plan.build.homes), pattern.duty < 0.5
    for index, (foot, phase) in enumerate(zip(feet, foot_phases(len(feet), pattern), strict=True)):
        is_low, is_front = plan.build.sprawls[index], index < 2 < len(feet)
        foot[HOME_ROW] = *homes[index, ::2] * (0.92 if is_low else (0.85, 1)), 0, 0.45
        foot[TIMING_ROW, 0] = phase
        foot[STANCE_ROW:SWING_ROW, 0] = 0.5 * np.clip(2.5 * _STANCE - 1.5, 0, 1) ** 2
        foot[SWING_ROW:, 0] = 0.5 * (1 - _SWING) ** 2 + (0.9 if is_front else 0.5) * (
            1 + 0.4 * runs
        ) * arch * (1 - 0.6 * _SWING)
        foot[SWING_ROW:, 2] = pattern.lift * arch * (1.8 if is_low else 1 if is_front else 0.8)
        foot[SWING_ROW:, 3] = _progress(_SWING)
    return feet


def reversed_feet(feet: Floats) -> Floats:
    """The same steps backwards in time."""
    feet = np.array(feet)
    feet[:, TIMING_ROW, 0] *= -1
    feet[:, STANCE_ROW:SWING_ROW] = feet[:, STANCE_ROW:SWING_ROW][:, ::-1]
    feet[:, SWING_ROW:, :3] = feet[:, SWING_ROW:, :3][:, ::-1]
    usual = foot_phases(len(feet), WALK)
    feet[:, TIMING_ROW, 0] = usual + (feet[:, TIMING_ROW, 0] - usual + 0.501) % 1 - 0.501
    return feet
