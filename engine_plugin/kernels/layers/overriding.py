"""Lays a whole pose over a skeleton's own."""

from engine_plugin.kernels.groups import group_start, own_group, touch
from engine_plugin.kernels.layers.common import LayerRow, Weighted, advance_weight, closing
from engine_plugin.kernels.playback.blending import dot_lanes, load_rotations, store_rotations, unit_lanes
from engine_plugin.kernels.records import rig_at, skeleton_at
from engine_plugin.kernels.runtime.compiling import inlined, kernel
from engine_plugin.kernels.runtime.memory import accessor, record, singles_at
from engine_plugin.kernels.runtime.simd import flip_where_negative, load, splat, store
from engine_plugin.kernels.runtime.types import LANES, Rows, Singles


@record
class OverrideRecord(Weighted):
    smoothing: float


override_at = accessor(OverrideRecord)


@inlined
def _approach(pose: Singles, goal: Singles, blocks: int, group: int, share: float) -> None:
    at, kept = group_start(blocks, group), splat(1 - share)
    if group < blocks:
        a, b = load_rotations(pose, at), load_rotations(goal, at)
        k = flip_where_negative(splat(share), dot_lanes(a, b))
        mixed = a[0] * kept + b[0] * k, a[1] * kept + b[1] * k, a[2] * kept + b[2] * k, a[3] * kept + b[3] * k
        store_rotations(pose, at, unit_lanes(mixed))
        return
    for cell in range(at, at + 3 * LANES, LANES):
        store(pose, cell, load(pose, cell) * kept + load(goal, cell) * splat(share))


@kernel
def override_poses(layers: Rows[LayerRow], dt: float) -> None:
    """A row's link has the pose that shows, and then the one that it glides to. Morphs are left alone."""
    for index in range(len(layers)):
        row = layers[index]
        weight, skeleton, smoothing = (
            advance_weight(row.layer, dt),
            skeleton_at(row.skeleton),
            override_at(row.layer).smoothing,
        )
        rig, share = rig_at(skeleton.rig), closing(dt, smoothing) if smoothing else 1.0
        shown, goal = (
            singles_at(row.link, rig.pose_size),
            singles_at(row.link + 4 * rig.pose_size, rig.pose_size),
        )
        for group in range(3 * rig.blocks * (weight > 0)):
            _approach(shown, goal, rig.blocks, group, share)
            if not skeleton.held:
                _approach(own_group(skeleton, group)[0], shown, rig.blocks, group, weight)
                touch(skeleton)
