"""What an inertial transition adds to the pose while it dies away."""

from engine_plugin.kernels.groups import group_bit, group_start, own_group
from engine_plugin.kernels.playback.blending import (
    Rotations,
    dot_lanes,
    load_rotations,
    multiply_lanes,
    store_rotations,
    unit_lanes,
)
from engine_plugin.kernels.records import ROTATION_GROUP, RigRecord, SkeletonRecord, rig_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.memory import Record, accessor, record, singles_at
from engine_plugin.kernels.runtime.simd import (
    any_below,
    flip_where_negative,
    lane_of,
    load,
    maximum,
    minimum,
    splat,
    store,
)
from engine_plugin.kernels.runtime.types import LANES, Address, Singles

GLANCE = 1 / 120  # Velocities are measured over this many seconds.
_UNSEEN = 1e-6


@record
class OffsetRecord(Record):
    end: float  # This is on the player's clock.
    duration: float
    moves: int  # A mask of the groups that it changes.
    poses: Address  # float32: the gap from the pose that adds nothing, and then its change per second.


offset_at = accessor(OffsetRecord)


@inlined
def _turn_between(new: Singles, old: Singles, at: int, guide: Rotations) -> Rotations:
    """From the new rotations to the old, in the joints' own spaces, on the side of `guide`."""
    x, y, z, w = load_rotations(new, at)
    x, y, z, w = multiply_lanes((x, y, z, splat(0.0) - w), load_rotations(old, at))
    sign = flip_where_negative(splat(1.0), dot_lanes((x, y, z, w), guide))
    return x * sign, y * sign, z * sign, w * sign


@compiled
def measure_offset(offset: OffsetRecord, rig: RigRecord, glances: Address) -> None:
    """Its poses come as those from before the cut, now and a moment ahead. `glances` is the new pair."""
    size, zero, one = rig.pose_size, splat(0.0), splat(1.0)
    old, new = singles_at(offset.poses, 2 * size), singles_at(glances, 2 * size)
    for at in range(0, ROTATION_GROUP * rig.blocks, ROTATION_GROUP):
        now = _turn_between(new, old, at, (zero, zero, zero, one))
        x, y, z, w = _turn_between(new, old, size + at, now)
        store_rotations(old, at, (now[0], now[1], now[2], now[3] - one))
        store_rotations(old, size + at, (x, y, z, w - one))
    largest = one
    for at in range(ROTATION_GROUP * rig.blocks, size, LANES):
        gap = load(old, at) - load(new, at)
        store(old, at, gap)
        store(old, size + at, load(old, size + at) - load(new, size + at))
        largest = maximum(largest, flip_where_negative(gap, gap))
    # A stepped key within the glance would read as an enormous velocity.
    bound = 0.0
    for lane in range(LANES):
        bound = max(bound, 3 * (lane_of(largest, lane) + 1) / offset.duration)
    offset.moves = 0
    for group in range(rig.groups):
        for at in range(group_start(rig.blocks, group), group_start(rig.blocks, group + 1), LANES):
            gap, ahead = load(old, at), load(old, size + at)
            store(
                old, size + at, minimum(maximum((ahead - gap) / splat(GLANCE), splat(-bound)), splat(bound))
            )
            if any_below(splat(_UNSEEN**2), gap * gap + ahead * ahead):
                offset.moves |= group_bit(group)


@compiled
def add_offset(offset: OffsetRecord, skeleton: SkeletonRecord, clock: float) -> None:
    """The offset follows a cubic that starts with its gap and its drift, and ends flat at zero."""
    rig, u = rig_at(skeleton.rig), min(max(1 - (offset.end - clock) / offset.duration, 0.0), 1.0)
    of_gap, of_drift = splat(1 - u * u * (3 - 2 * u)), splat(u * (1 - u) * (1 - u) * offset.duration)
    size, poses = rig.pose_size, singles_at(offset.poses, 2 * rig.pose_size)
    for group in range(rig.groups):
        if not offset.moves & group_bit(group):
            continue
        pose, at = own_group(skeleton, group)
        x = load(poses, at) * of_gap + load(poses, size + at) * of_drift
        y = load(poses, at + 16) * of_gap + load(poses, size + at + 16) * of_drift
        z = load(poses, at + 32) * of_gap + load(poses, size + at + 32) * of_drift
        if group < rig.blocks:
            w = load(poses, at + 48) * of_gap + load(poses, size + at + 48) * of_drift + splat(1.0)
            store_rotations(pose, at, unit_lanes(multiply_lanes(load_rotations(pose, at), (x, y, z, w))))
        else:
            store(pose, at, load(pose, at) + x)
            store(pose, at + 16, load(pose, at + 16) + y)
            store(pose, at + 32, load(pose, at + 32) + z)
