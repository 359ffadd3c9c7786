"""Lays out idles, gaits and falls for kernels/layers/locomotion/, from clips or from nothing."""

import math
from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.figure import body_roots
from engine_plugin.anatomy.gait import study
from engine_plugin.anatomy.soles import Sole, sole_heights
from engine_plugin.assets.arrays import Floats, Ints
from engine_plugin.assets.clip import Clip, sample_many
from engine_plugin.assets.quaternions import align_signs, normalize
from engine_plugin.assets.rig import model_matrices
from engine_plugin.kernels.layers.locomotion.records import (
    CYCLE,
    FALL,
    FOOT_ROWS,
    HOME_ROW,
    IDLE,
    JUMP,
    STANCE_ROW,
    STANDING,
    SWING_ROW,
    TIMING_ROW,
    MotionRecord,
)
from engine_plugin.kernels.layers.locomotion.steps import EDGE
from engine_plugin.kernels.layers.stance import PosesRecord
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.layers.gait import Gait
from engine_plugin.layers.leg_plan import LegPlan
from engine_plugin.layers.poser import Poser
from engine_plugin.layers.running import RUN_DURATION, RUN_DUTY, RUN_STRIDE, jump_rows, run_rows
from engine_plugin.layers.standing import Standing
from engine_plugin.tables.rig_table import rig_table

_PHASES, _RATE, _MOST_ROWS = (
    48,
    30,
    600,
)  # The rows of a cycle, and those a second and at most of other loops.
_WALK_STRIDE, _WALK_DURATION = 1.6, 1.05  # In leg lengths and seconds.
_HIGHEST_HEEL, _HIGHEST_ANKLE = 0.5, 0.6  # How many leg lengths a foot may pitch up, and rise in all.
# How far the hips may bounce, and rise over their standing height, in leg lengths.
_WALK_BOUNCE, _RUN_BOUNCE = (0.08, 0.0), (0.15, 0.05)
_SYMMETRIC = 0.07  # Steps that are within this part of a cycle of being even are taken as even.
_STANCE, _SWING = np.linspace(0, 1, SWING_ROW - STANCE_ROW), np.linspace(0, 1, FOOT_ROWS - SWING_ROW)


class Loop(NamedTuple):
    """Whole poses at even steps of a loop, without its end."""

    rows: Floats
    duration: float
    velocity: Floats = np.zeros(3)  # In the character's frame, in leg lengths a second.
    stances: tuple[tuple[float, float], ...] = ()  # The phases at which each foot of a run lands and lifts.

    def reversed(self) -> "Loop":
        stances = tuple((-up, -down) for down, up in self.stances)
        return Loop(np.roll(self.rows[::-1], 1, axis=0), self.duration, -self.velocity, stances)


class Motion(NamedTuple):
    name: str
    record: MotionRecord
    groups: Ints  # Those that it moves.


class _Path(NamedTuple):
    """One foot through a loop, in the character's frame."""

    ankle: Floats
    middle: Floats  # That of its sole.
    yaw: Floats
    pitch: Floats
    bend: Floats
    lift: Floats


def clip_loop(plan: LegPlan, clip: Clip, *, is_cycle: bool) -> Loop:
    found = study(clip)
    start, end = found.gait.cycle if is_cycle and found.gait.cycle else (0.0, clip.duration)
    count = _PHASES if is_cycle else min(max(round(_RATE * clip.duration), 2), _MOST_ROWS)
    times, still = np.linspace(start, end, count + 1), clip
    if is_cycle and not found.loops:
        still, times = clip.cut(clip.name, start, end), times - start
    elif is_cycle:
        times %= clip.duration
    if np.linalg.norm(still.travel[::2]) > 0.02 * plan.figure.leg_length:
        still = still.in_place()
    table, local = rig_table(plan.rig), sample_many(still, times)
    local["rotation"] = align_signs(local["rotation"])
    rows = np.tile(table.rest.array, (count + 1, 1))
    for path, values in local.items():
        rows[:, table.cells(path)] = values
    # What keeps its ends from meeting is spread over the loop.
    rows = (rows - np.outer(np.linspace(0, 1, count + 1), rows[-1] - rows[0]))[:-1]
    stances: list[tuple[float, float]] = []
    for spans in found.gait.contacts.values() if is_cycle and found.flies else ():
        phases = [
            ((down - start) % clip.duration / (end - start), (up - down) / (end - start))
            for down, up in spans
        ]
        down, length = min(
            phases, key=lambda span: (span[0] + span[1] / 2 + 0.1) * (end - start) % clip.duration
        )
        stances.append((down, down + length))
    velocity = found.gait.velocity @ plan.figure.frame / plan.figure.leg_length
    return Loop(rows, end - start or 1.0, velocity, tuple(stances))


def procedural_loop(plan: LegPlan, *, runs: bool) -> Loop:
    standing = Standing(Poser(plan.rig, "Locomotion"))
    if runs:
        stances = (0.0, RUN_DUTY), (0.5, 0.5 + RUN_DUTY)
        return Loop(
            _whole(plan, run_rows(standing)),
            RUN_DURATION,
            np.array([0, 0, RUN_STRIDE / RUN_DURATION]),
            stances,
        )
    rows = Gait(standing, np.array([_WALK_STRIDE])).rows()
    return Loop(_whole(plan, rows), _WALK_DURATION, np.array([0, 0, _WALK_STRIDE / _WALK_DURATION]))


def standing_motion(plan: LegPlan) -> Motion:
    rows = _whole(plan, Standing(Poser(plan.rig, "Locomotion")).rows())
    rows[0, rig_table(plan.rig).starts[2 * rig_table(plan.rig).blocks] :] = (
        0  # The first row is a difference.
    )
    return _motion(plan, "idle", STANDING, rows, _standing_feet(plan, rows[1:]), first=1)


def jump_motion(plan: LegPlan) -> Motion:
    rows = _whole(plan, jump_rows(Standing(Poser(plan.rig, "Locomotion"))))
    return _motion(plan, "fall", JUMP, rows, _standing_feet(plan, rows))


def still_motion(plan: LegPlan, name: str, loop: Loop, *, falls: bool) -> Motion:
    rows = _near_rest(plan, loop.rows)
    feet = _standing_feet(plan, rows)
    return _motion(plan, name, FALL if falls else IDLE, _closed(rows, rows[0]), feet, duration=loop.duration)


def cycle_motion(plan: LegPlan, name: str, loop: Loop, paces: int) -> Motion:
    rows, pace = _near_rest(plan, loop.rows), float(np.linalg.norm(loop.velocity))
    paths, way, count = _paths(plan, rows), loop.velocity / pace, len(rows)
    stances = np.array(loop.stances or [_turning_points(path.middle @ way) for path in paths])
    middles, duty = stances.mean(axis=1), float(np.ptp(stances, axis=1).mean())
    uneven = (middles[1] - middles[0]) % 1 - 0.5
    if abs(uneven) < _SYMMETRIC:
        middles += uneven / 2, -uneven / 2
    first = round(middles[0] * count)
    hips = plan.in_frame(_matrices(plan, rows)[..., :3, 3][:, [limb.upper for limb in plan.limbs]]).mean(
        axis=1
    )
    feet = np.array(
        [
            _fitted(_cycle_foot(path, middle, duty, loop.velocity * loop.duration, hips.mean(axis=0)), sole)
            for path, middle, sole in zip(paths, middles, plan.soles, strict=True)
        ]
    )
    feet[:, TIMING_ROW, 0] = 0, (middles[1] - middles[0]) % 1
    feet[:, TIMING_ROW, 1] = feet[:, TIMING_ROW, 1].mean()
    _calm_hips(
        plan, rows, hips[:, 1] - feet[0, TIMING_ROW, 1], *(_RUN_BOUNCE if loop.stances else _WALK_BOUNCE)
    )
    # Shorter steps swing less about this pose. It has the hips as high as they get over a planted foot.
    mean, table = rows.mean(axis=0), rig_table(plan.rig)
    if not loop.stances:
        cells = table.cells("translation", np.array(body_roots(plan.figure)))
        mean[cells] = (rows[first % count, cells] + rows[round(middles[1] * count) % count, cells]) / 2
    return _motion(
        plan,
        name,
        CYCLE,
        _closed(np.roll(rows, -first, axis=0), mean),
        feet,
        duration=loop.duration,
        pace=pace,
        course=math.atan2(way[0], way[2]),
        duty=duty,
        paces=paces,
    )


def _calm_hips(plan: LegPlan, rows: Floats, heights: Floats, most: float, highest: float) -> None:
    """Smooths and limits their bounce. A borrowed clip jerks them up to make room for long feet."""
    smooth = np.fft.irfft(np.fft.rfft(heights)[:3], len(heights))
    middle = smooth.mean()
    smooth = middle + (smooth - middle) * min(most / (np.ptp(smooth) or most), 1.0)
    standing = plan.in_frame(plan.t_pose.positions[plan.limbs[0].upper])[1]
    smooth -= max(smooth.max() - standing - highest, 0.0)
    moves, matrices = (
        np.outer(smooth - heights, plan.figure.up * plan.figure.leg_length),
        _matrices(plan, rows),
    )
    for root in body_roots(plan.figure):
        parent = plan.rig.parents[root]
        inward = np.linalg.pinv(matrices[:, parent, :3, :3]) if parent >= 0 else np.eye(3)
        rows[:, rig_table(plan.rig).cells("translation")[root]] += (inward @ moves[..., None])[..., 0]


def _motion(
    plan: LegPlan, name: str, kind: int, rows: Floats, feet: Floats, first: int = 0, **fields: float
) -> Motion:
    table, lineage = rig_table(plan.rig), plan.figure.kinematics.lineage
    # A leg that a clip stretches would shear its foot, once it bends otherwise.
    for limb, toes in zip(plan.limbs, plan.toes, strict=True):
        leg = {*lineage(limb.lower), *lineage(max(limb.end, toes))} - {*lineage(limb.upper)[1:]}
        cells = table.cells("scale", np.array(sorted(leg))).ravel()
        rows[first:, cells] = table.rest.array[cells]
    poses = PosesRecord.of(rows=len(rows), row_size=table.pose_size, data=Buffer.of(rows, np.float32))
    moves = (np.abs(rows[first:] - table.rest.array) > 1e-6 * np.maximum(np.abs(table.rest.array), 1)).any(
        axis=0
    )
    record = MotionRecord.of(kind=kind, poses=poses, feet=Buffer.of(feet, np.float64), **fields)
    return Motion(name, record, np.unique(table.group_of[moves]))


def _whole(plan: LegPlan, rows: Floats) -> Floats:
    """A Poser's rows, with the scales and morphs at rest."""
    rest = rig_table(plan.rig).rest.array[rows.shape[1] :]
    return np.column_stack([rows, np.tile(rest, (len(rows), 1))])


def _closed(rows: Floats, mean: Floats) -> Floats:
    return np.vstack([mean, rows, rows[0]])


def _near_rest(plan: LegPlan, rows: Floats) -> Floats:
    """With rotations on the same side of the sphere as at rest, so that any rows can be summed."""
    table, rows = rig_table(plan.rig), np.array(rows)
    cells = table.cells("rotation")
    rows[:, cells] *= np.where((rows[:, cells].sum(axis=0) * table.rest.array[cells]).sum(axis=1) < 0, -1, 1)[
        :, None
    ]
    return rows


def _matrices(plan: LegPlan, rows: Floats) -> Floats:
    cells = rig_table(plan.rig).cells
    local = rows[:, cells("translation")], normalize(rows[:, cells("rotation")]), rows[:, cells("scale")]
    return model_matrices(plan.rig.parents, *local)


def _paths(plan: LegPlan, rows: Floats) -> list[_Path]:
    matrices, frame, flat = _matrices(plan, rows), plan.figure.frame, plan.t_pose.pose.matrices

    def angles(joint: int) -> tuple[Floats, Floats]:
        turns = frame.T @ matrices[:, joint, :3, :3] @ np.linalg.pinv(flat[joint, :3, :3]) @ frame
        left, ahead = turns[..., 0], turns[..., 2]
        yaw = np.arctan2(-left[:, 2], left[:, 0])
        return yaw, np.arctan2(-ahead[:, 1], ahead[:, 0] * np.sin(yaw) + ahead[:, 2] * np.cos(yaw))

    paths = []
    for limb, sole, toes in zip(plan.limbs, plan.soles, plan.toes, strict=True):
        ankle = plan.in_frame(matrices[:, limb.end, :3] @ (limb.tip_x, limb.tip_y, limb.tip_z, 1))
        yaw, pitch = angles(limb.end)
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


def _turning_points(along: Floats) -> tuple[float, float]:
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


def _standing_feet(plan: LegPlan, rows: Floats) -> Floats:
    feet, arch = np.zeros((len(plan.limbs), FOOT_ROWS, 4)), np.sin(np.pi * _SWING)
    paths = _paths(plan, rows)
    for index, (foot, path) in enumerate(zip(feet, paths, strict=True)):
        foot[HOME_ROW] = *path.ankle.mean(axis=0)[::2], np.clip(path.yaw.mean(), -1, 1), 0.45
        foot[TIMING_ROW, :2] = index / 2, min(float(np.median(each.lift)) for each in paths)
        foot[STANCE_ROW:, :2] = path.pitch.mean(), path.bend.mean()
        foot[SWING_ROW:, 0] += 0.35 * arch * (1 - _SWING)
        foot[SWING_ROW:, 2:] = np.column_stack([0.045 * arch, _progress(-np.cos(np.pi * _SWING))])
    return feet


def _cycle_foot(path: _Path, middle: float, duty: float, stride: Floats, hips: Floats) -> Floats:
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


def _fitted(foot: Floats, sole: Sole) -> Floats:
    """A long foot on a short leg pitches and lifts less, or its ankle would have to pass the hip."""
    pitch, bend, lift = foot[STANCE_ROW:, :3].T
    most = math.asin(_HIGHEST_HEEL / tip) if (tip := sole.points[:, 1].max()) > _HIGHEST_HEEL else math.pi
    foot[STANCE_ROW:, :2] *= min(most / max(pitch.max(), 1e-9), 1.0)
    rise = sole.points[:, 0].min() - sole_heights(sole.points, sole.ball, pitch, bend).min(axis=1)
    lift *= np.clip((_HIGHEST_ANKLE - rise) / np.maximum(lift, 1e-9), 0.2, 1).min()
    return foot
