"""Brings one take onto a rig, frame by frame, with its root taken out."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.contacts import Contacts, foot_contacts
from engine_plugin.anatomy.gait import study
from engine_plugin.anatomy.retarget import retarget
from engine_plugin.anatomy.root_path import blurred, root_path
from engine_plugin.anatomy.sampling import joint_matrices, local_poses
from engine_plugin.assets.arrays import Flags, Floats, Ints
from engine_plugin.assets.clip import Clip, curves_of, rekeyed
from engine_plugin.assets.curves import Channel, Path
from engine_plugin.assets.quaternions import align_signs, compose, decompose, from_axis_angle
from engine_plugin.kernels.layers.locomotion.library import RATE
from engine_plugin.layers.foot_table import HIGHEST_ANKLE, foot_joints, paths_from, steepest_pitch
from engine_plugin.layers.leg_plan import LegPlan
from engine_plugin.tables.rig_table import rig_table

SHORTEST = 1.5  # In seconds. A shorter take that is no loop has no path ahead to match.
_LOOP = 5.0  # A shorter loop is repeated up to this length.
_PIECE = 600.0  # A longer take is read in pieces, which bounds the memory.
_PATHS: tuple[Path, ...] = "translation", "rotation", "scale"


class Take(NamedTuple):
    """Arrays have a row for each frame. Lengths are in leg lengths, in the rig's frame."""

    name: str
    start: float  # The time of its first frame in the clip.
    period: float  # The clip's duration, after which the time of a repeated loop starts again.
    is_mirrored: bool
    cells: Ints  # Those of a pose that it sets.
    values: Floats
    root: Floats  # x, z and the yaw.
    pelvis: Floats  # Within the root.
    feet: Floats  # (frames, 2, 8): within the root, the ankle, the yaw, pitch, bend and lift, and 1 while up.


def is_long_enough(clip: Clip) -> bool:
    return clip.duration >= SHORTEST or (clip.duration > 0.2 and study(clip).loops)


def read_takes(plan: LegPlan, clip: Clip, mirror: bool, root: Floats | None = None) -> Iterator[Take]:
    """`root` is as `root_path` gives it, for a clip whose root is known."""
    pieces = math.ceil(clip.duration / _PIECE) if root is None else 1
    for start in (np.arange(pieces) * clip.duration / pieces).tolist():
        source = _evenly(clip, start, clip.duration / pieces, repeats=root is None)
        times = np.arange(round(source.duration * RATE) + 1) / RATE
        path, contacts = root_path(source, times) if root is None else root, foot_contacts(source)
        own = retarget(source, plan.rig)
        yield Take(clip.name, start, clip.duration, False, *_frames(plan, own, times, path, contacts))
        if mirror:
            arrays = _frames(plan, own.mirrored(), times, path * (-1, 1, -1), contacts[::-1])
            yield Take(clip.name, start, clip.duration, True, *arrays)


def carrying(frame: Floats, spot: Floats, unit: float, places: Floats) -> Floats:
    """The matrices of model space that take a body from its spot to these places."""
    turns = compose(np.zeros(3), from_axis_angle(frame[:, 1], places[:, 2]), np.ones(3))
    turns[:, :3, 3] = spot - turns[:, :3, :3] @ spot + unit * places[:, :2] @ frame[:, ::2].T
    return turns


def moved_roots(clip: Clip, roots: list[int], times: Floats, moves: Floats) -> Iterator[Channel]:
    """Keys that move these joints in model space, if the joints above them rest."""
    rest, matrices = clip.rig.rest_pose, joint_matrices(clip.rig, curves_of(clip), roots, times)
    for column, root in enumerate(roots):
        parent = clip.rig.parents[root]
        local = (
            (np.linalg.pinv(rest.matrices[parent]) if parent >= 0 else np.eye(4))
            @ moves
            @ matrices[:, column]
        )
        local[:, :3, :3] *= np.where(rest.scales[root] < 0, -1.0, 1.0)
        translations, rotations, _ = decompose(local)
        yield Channel(root, "translation", times, translations)
        yield Channel(root, "rotation", times, align_signs(rotations))


def _evenly(clip: Clip, start: float, length: float, repeats: bool) -> Clip:
    """Keyed at every frame. A short loop is repeated, and travels at its gait's velocity."""
    loops = repeats and clip.duration < _LOOP and study(clip).loops
    times = np.arange(math.floor((_LOOP if loops else length) * RATE + 1e-3) + 1) / RATE
    source = clip.in_place() if loops else clip
    tops = np.flatnonzero(clip.rig.parents < 0).tolist() * loops
    keyed = {(int(c.target), c.path) for c in source.channels if c.path != "morph"}
    keyed |= {(joint, "translation") for joint in tops}
    joints = sorted({joint for joint, _ in keyed})
    local = local_poses(
        clip.rig, curves_of(source), joints, times % clip.duration if loops else start + times
    )
    for joint in tops:
        local[0][:, joints.index(joint)] += np.outer(times, clip.gait.velocity)
    local[1] = align_signs(local[1])
    channels = [
        Channel(j, path, times, local[_PATHS.index(path)][:, joints.index(j)]) for j, path in sorted(keyed)
    ]
    return Clip(clip.name, clip.rig, channels, duration=times[-1])


def _frames(
    plan: LegPlan, clip: Clip, times: Floats, path: Floats, contacts: tuple[Contacts, ...]
) -> tuple[Ints, Floats, Floats, Floats, Floats]:
    """The arrays of a `Take`."""
    rig, table = plan.rig, rig_table(plan.rig)
    hips = joint_matrices(rig, curves_of(clip), [limb.upper for limb in plan.limbs], times)[..., :3, 3]
    pelvis = plan.in_frame(hips.mean(axis=1))
    root = path + np.column_stack([pelvis[:, ::2], 0 * times])
    moves = np.linalg.inv(carrying(plan.frame, plan.spot, plan.unit, root))
    above = {joint for root in plan.roots for joint in _ancestors(plan, root)}
    stiff = {(joint, "scale") for joint in plan.stiff[0]}
    kept = [
        c
        for c in clip.channels
        if c.path != "morph" and c.target not in above and (c.target, c.path) not in stiff
    ]

    def with_roots(moves: Floats) -> Clip:
        return rekeyed(clip, rig, [*kept, *moved_roots(clip, plan.roots, times, moves)])

    still = with_roots(moves)
    paths = paths_from(plan, joint_matrices(rig, curves_of(still), foot_joints(plan), times))
    lifts, is_down = np.array([one.lift for one in paths]), np.zeros((2, len(times)), bool)
    for foot, spans in enumerate(contacts):
        for down, up in spans:
            is_down[foot, math.ceil(down * RATE - 1e-6) : math.floor(up * RATE + 1e-6) + 1] = True
    # The floor of a capture is seldom level, and a take may climb stairs.
    stands = is_down.any(axis=0)
    lowest = np.where(is_down, lifts, np.inf).min(axis=0)
    floor = (
        blurred(np.interp(times, times[stands], lowest[stands]), 0.2 * RATE) if stands.any() else 0 * times
    )
    moves[:, :3, 3] -= np.outer(floor * plan.unit, plan.frame[:, 1])

    feet = np.zeros((len(times), 2, 8))
    for foot, (own, sole) in enumerate(zip(paths, plan.soles, strict=True)):
        pitch, bend = (angles - _bias(angles, own.pitch, is_down[foot]) for angles in (own.pitch, own.bend))
        pitch = np.clip(pitch, -steepest_pitch(sole), steepest_pitch(sole))
        lift = np.clip(own.lift - floor, 0, np.maximum(HIGHEST_ANKLE - own.ankle[:, 1] + own.lift, 0.1))
        feet[:, foot] = np.column_stack([own.ankle, np.unwrap(own.yaw), pitch, bend, lift, ~is_down[foot]])
    feet[..., 1] -= floor[:, None]
    inward = moves @ np.append(hips.mean(axis=1), np.ones((len(times), 1)), axis=1)[..., None]

    final = with_roots(moves)
    joints = sorted({int(channel.target) for channel in final.channels})
    local = local_poses(rig, curves_of(final), joints, times)
    # Poses are summed, so rotations keep to the side of the sphere that they rest on.
    local[1] *= np.where((local[1] * rig.rest_pose.rotations[joints]).sum(axis=2, keepdims=True) < 0, -1, 1)
    keys = [(_PATHS.index(c.path), joints.index(int(c.target)), c) for c in final.channels]
    cells = np.concatenate([table.cells(c.path, np.array([c.target]))[0] for _, _, c in keys])
    values = np.hstack([local[path][:, column] for path, column, _ in keys]).astype(np.float32)
    return cells, values, root, plan.in_frame(inward[:, :3, 0]), feet


def _bias(angles: Floats, pitch: Floats, is_down: Flags) -> float:
    """What an angle is while the foot lies flat. A capture's markers seldom make that 0."""
    is_flat = is_down & (np.abs(np.gradient(pitch)) < 0.3 / RATE) & (np.abs(pitch) < 0.3)
    return float(np.median(angles[is_flat])) if is_flat.sum() > RATE else 0.0


def _ancestors(plan: LegPlan, joint: int) -> Iterator[int]:
    while (joint := int(plan.rig.parents[joint])) >= 0:
        yield joint
