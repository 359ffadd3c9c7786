"""Lays out idles, gaits and falls for kernels/layers/locomotion/, from clips or from nothing."""

import math
from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.gait import study
from engine_plugin.assets.arrays import Floats, Ints
from engine_plugin.assets.clip import Clip, sample_many
from engine_plugin.assets.curves import Path
from engine_plugin.assets.quaternions import align_signs, normalize
from engine_plugin.kernels.layers.locomotion.legs import LONGEST_LEG, SHORTEST_LEG, USUAL_LEG
from engine_plugin.kernels.layers.locomotion.records import (
    CYCLE,
    FALL,
    FOOT_ROWS,
    HOME_ROW,
    IDLE,
    JUMP,
    MATCHED,
    STANDING,
    TIMING_ROW,
    MotionRecord,
)
from engine_plugin.kernels.layers.stance import PosesRecord
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.layers.creature_gaits import (
    TROT,
    WALK,
    Pattern,
    foot_phases,
    leap_rows,
    patterns,
    trunk_rows,
    wave_rows,
)
from engine_plugin.layers.creature_poser import CreaturePoser
from engine_plugin.layers.foot_table import (
    cycle_foot,
    fitted_foot,
    foot_paths,
    made_feet,
    reversed_feet,
    row_matrices,
    standing_feet,
    turning_points,
)
from engine_plugin.layers.gait import Gait
from engine_plugin.layers.idle import standing_rows
from engine_plugin.layers.leg_plan import CreaturePlan, LegPlan
from engine_plugin.layers.matching.library import MotionLibrary, table_of
from engine_plugin.layers.poser import Poser
from engine_plugin.layers.running import RUN_DURATION, RUN_DUTY, RUN_STRIDE, jump_rows, run_rows
from engine_plugin.layers.standing import Standing
from engine_plugin.tables.flushing import flushed
from engine_plugin.tables.rig_table import rig_table

# The rows of a cycle, and those a second and at most of other loops.
_PHASES, _RATE, _MOST_ROWS = 48, 30, 600
_WALK_STRIDE, _WALK_DURATION = 1.6, 1.05  # In leg lengths and seconds.
# How far the hips may bounce, and rise over their standing height, in leg lengths.
_WALK_BOUNCE, _RUN_BOUNCE = (0.08, 0.0), (0.15, 0.05)
_STIFF: tuple[Path, ...] = "scale", "translation", "rotation"
_SYMMETRIC = 0.07  # Steps that are within this part of a cycle of being even are taken as even.


class Loop(NamedTuple):
    """Whole poses at even steps of a loop, without its end."""

    rows: Floats
    duration: float
    velocity: Floats = np.zeros(3)  # In the character's frame, in leg lengths a second.
    stances: tuple[tuple[float, float], ...] = ()  # The phases at which each foot of a run lands and lifts.
    pattern: Pattern | None = None  # That of a creature's procedural gait, whose rows leave the legs at rest.

    def reversed(self) -> "Loop":
        stances = tuple((-up, -down) for down, up in self.stances)
        return Loop(np.roll(self.rows[::-1], 1, axis=0), self.duration, -self.velocity, stances, self.pattern)


class Motion(NamedTuple):
    name: str
    record: MotionRecord
    groups: Ints  # Those that it moves.


def clip_loop(plan: LegPlan, clip: Clip, *, is_cycle: bool) -> Loop:
    found = study(clip)
    start, end = found.gait.cycle if is_cycle and found.gait.cycle else (0.0, clip.duration)
    count = _PHASES if is_cycle else min(max(round(_RATE * clip.duration), 2), _MOST_ROWS)
    times, still = np.linspace(start, end, count + 1), clip
    if is_cycle and not found.loops:
        still, times = clip.cut(clip.name, start, end), times - start
    elif is_cycle:
        times %= clip.duration
    if np.linalg.norm(still.travel[::2]) > 0.02 * plan.unit:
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
    velocity = found.gait.velocity @ plan.frame / plan.unit
    return Loop(rows, end - start or 1.0, velocity, tuple(stances))


def procedural_loops(plan: LegPlan, *, runs: bool) -> list[tuple[str, Loop]]:
    """Each with its name."""
    if isinstance(plan, CreaturePlan):
        return _creature_loops(plan, runs)
    standing = Standing(Poser(plan.rig, "Locomotion"))
    if runs:
        stances, velocity = (
            ((0.0, RUN_DUTY), (0.5, 0.5 + RUN_DUTY)),
            np.array([0, 0, RUN_STRIDE / RUN_DURATION]),
        )
        return [("run", Loop(_whole(plan, run_rows(standing)), RUN_DURATION, velocity, stances))]
    rows = _whole(plan, Gait(standing, np.array([_WALK_STRIDE])).rows())
    return [("walk", Loop(rows, _WALK_DURATION, np.array([0, 0, _WALK_STRIDE / _WALK_DURATION])))]


def _creature_loops(plan: CreaturePlan, runs: bool) -> list[tuple[str, Loop]]:
    poser = CreaturePoser(plan.build)
    if not plan.limbs:
        rows, stride = wave_rows(poser)
        return [("wave", Loop(_whole(plan, rows), 1.0, np.array([0, 0, stride])))]
    loops = []
    for pattern in patterns(plan.build, runs=runs):
        pace = pattern.speed / math.sqrt(USUAL_LEG * min(max(plan.unit, SHORTEST_LEG), LONGEST_LEG))
        rows = _whole(plan, trunk_rows(poser, pattern))
        loops.append(
            (pattern.name, Loop(rows, pattern.stride / pace, np.array([0, 0, pace]), pattern=pattern))
        )
    return loops


def standing_motion(plan: LegPlan) -> Motion:
    rows = _whole(plan, standing_rows(plan.rig, "Locomotion"))
    table, feet = rig_table(plan.rig), standing_feet(plan, rows[1:])
    rows[0, table.starts[2 * table.blocks] :] = 0  # The first row is a difference.
    if isinstance(plan, CreaturePlan):  # It may rest in mid-stride.
        feet[:, HOME_ROW, :2], feet[:, TIMING_ROW, 1] = plan.in_frame(plan.build.homes)[:, ::2], 0
    return _motion(plan, "idle", STANDING, rows, feet, first=1)


def jump_motion(plan: LegPlan) -> Motion:
    rows = (
        leap_rows(CreaturePoser(plan.build))
        if isinstance(plan, CreaturePlan)
        else jump_rows(Standing(Poser(plan.rig, "Locomotion")))
    )
    return _motion(plan, "fall", JUMP, _whole(plan, rows), np.zeros((len(plan.limbs), FOOT_ROWS, 4)))


def matched_motion(plan: LegPlan, library: MotionLibrary) -> Motion:
    """Gaits that take over from it find its feet standing."""
    table, feet = (
        table_of(library),
        standing_feet(plan, _whole(plan, standing_rows(plan.rig, "Locomotion"))[1:]),
    )
    feet[:, TIMING_ROW, 1] = 0
    record = MotionRecord.of(kind=MATCHED, feet=Buffer.of(feet, np.float64), library=table.record)
    return Motion(library.name, record, table.groups)


def still_motion(plan: LegPlan, name: str, loop: Loop, *, falls: bool) -> Motion:
    rows = _near_rest(plan, loop.rows)
    feet = standing_feet(plan, rows)
    return _motion(plan, name, FALL if falls else IDLE, _closed(rows, rows[0]), feet, duration=loop.duration)


def cycle_motion(plan: LegPlan, name: str, loop: Loop, paces: int) -> Motion:
    rows, pace, duty = _near_rest(plan, loop.rows), float(np.linalg.norm(loop.velocity)), 0.6
    feet: Floats = np.zeros((0, FOOT_ROWS, 4))
    mean = rows.mean(axis=0)
    if loop.pattern and isinstance(plan, CreaturePlan):
        feet, duty = made_feet(plan, loop.pattern), loop.pattern.duty
        if loop.velocity[2] < 0:
            feet = reversed_feet(feet)
    elif plan.limbs:
        rows, mean, feet, duty = _read_cycle(plan, loop, rows)
    fields = {"duration": loop.duration, "pace": pace, "duty": duty, "paces": paces}
    course = math.atan2(loop.velocity[0], loop.velocity[2])
    return _motion(plan, name, CYCLE, _closed(rows, mean), feet, 0, course=course, **fields)


def _read_cycle(plan: LegPlan, loop: Loop, rows: Floats) -> tuple[Floats, Floats, Floats, float]:
    """Its rows from the middle of the first leg's stance on, their mean, its feet and its duty."""
    paths, way, count = foot_paths(plan, rows), normalize(loop.velocity), len(rows)
    stances = np.array(loop.stances or [turning_points(path.middle @ way) for path in paths])
    middles, duty = stances.mean(axis=1), float(np.ptp(stances, axis=1).mean())
    uneven = (middles[1::2] - middles[::2]) % 1 - 0.5
    middles += np.outer(uneven * (np.abs(uneven) < _SYMMETRIC), (0.5, -0.5)).ravel()
    hips = plan.in_frame(row_matrices(plan, rows)[..., :3, 3][:, [limb.upper for limb in plan.limbs]]).mean(
        axis=1
    )
    feet = np.zeros((len(paths), FOOT_ROWS, 4))
    for foot, path, middle, sole in zip(feet, paths, middles, plan.soles, strict=True):
        # A creature's foot swings about a place of its own.
        centre = (
            (path.ankle.max(axis=0) + path.ankle.min(axis=0)) / 2
            if isinstance(plan, CreaturePlan)
            else hips.mean(axis=0)
        )
        foot[:] = fitted_foot(cycle_foot(path, middle, duty, loop.velocity * loop.duration, centre), sole)
    # Phases are blended as numbers, so each is taken as near as it can be to that of the usual gait.
    usual = foot_phases(len(paths), TROT if loop.stances else WALK)
    feet[:, TIMING_ROW, 0] = usual + (middles - middles[0] - usual + 0.5) % 1 - 0.5
    feet[:, TIMING_ROW, 1] = feet[:, TIMING_ROW, 1].mean()
    if len(paths) == 2:
        _calm_hips(
            plan, rows, hips[:, 1] - feet[0, TIMING_ROW, 1], *(_RUN_BOUNCE if loop.stances else _WALK_BOUNCE)
        )
    # Shorter steps swing less about this pose. It has the hips as high as they get over a planted foot.
    mean, firsts = rows.mean(axis=0), np.round(middles * count).astype(int) % count
    if not loop.stances:
        cells = rig_table(plan.rig).cells("translation", np.array(plan.roots))
        mean[cells] = rows[firsts][:, cells].mean(axis=0)
    return np.roll(rows, -firsts[0], axis=0), mean, feet, duty


def _calm_hips(plan: LegPlan, rows: Floats, heights: Floats, most: float, highest: float) -> None:
    """Smooths and limits their bounce. A borrowed clip jerks them up to make room for long feet."""
    smooth = np.fft.irfft(np.fft.rfft(heights)[:3], len(heights))
    middle = smooth.mean()
    smooth = middle + (smooth - middle) * min(most / (np.ptp(smooth) or most), 1.0)
    smooth -= max(smooth.max() - plan.standing - highest, 0.0)
    moves, matrices = (
        np.outer(smooth - heights, plan.frame[:, 1] * plan.unit),
        row_matrices(plan, rows),
    )
    for root in plan.roots:
        parent = plan.rig.parents[root]
        inward = np.linalg.pinv(matrices[:, parent, :3, :3]) if parent >= 0 else np.eye(3)
        rows[:, rig_table(plan.rig).cells("translation")[root]] += (inward @ moves[..., None])[..., 0]


def _motion(
    plan: LegPlan, name: str, kind: int, rows: Floats, feet: Floats, first: int = 0, **fields: float
) -> Motion:
    table = rig_table(plan.rig)
    # A leg that a clip stretches would shear its foot, once it bends otherwise.
    for path, joints in zip(_STIFF, plan.stiff, strict=True):
        cells = table.cells(path, np.array(joints, int)).ravel()
        rows[first:, cells] = table.rest.array[cells]
    poses = PosesRecord.of(
        rows=len(rows), row_size=table.pose_size, data=Buffer.of(flushed(rows), np.float32)
    )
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
