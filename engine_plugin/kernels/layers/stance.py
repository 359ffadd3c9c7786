"""Stances: whole poses, mixed from a table, that take the place of the rest pose in the blend."""

from engine_plugin.kernels.groups import group_bit, own_group, touch
from engine_plugin.kernels.layers.breathing import Breathes, advance_breath
from engine_plugin.kernels.layers.common import LayerRow, advance_weight, look_ahead, sine, wrapped
from engine_plugin.kernels.playback.blending import (
    Rotations,
    dot_lanes,
    store_rotations,
    unclaimed_lanes,
    unit_lanes,
)
from engine_plugin.kernels.records import LAST_BIT, SkeletonRecord, player_at, rig_at, skeleton_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, longs_at, record, singles_at
from engine_plugin.kernels.runtime.simd import (
    Lanes,
    flip_where_negative,
    load,
    maximum,
    minimum,
    splat,
    square_root,
    store,
)
from engine_plugin.kernels.runtime.types import LANES, Address, Rows, Singles

# The rows of a table of standing poses: what a full breath adds, and then the stance at each weight shift.
MOST_SWAY, SWAY_ROWS = 3.0, 13
_SHIFT_SPEED = 0.55  # radians a second


class Stands(Breathes):
    sway: float
    shift: float  # radians of the weight shift's cycle
    covered: float  # this tick's weight, with that of the stance layers before it


@record
class IdleRecord(Stands):
    pass


@record
class PosesRecord(Record):
    """Local poses without their scales."""

    rows: int
    row_size: int  # floats
    data: Address  # float32
    group_count: int
    groups: Address  # int64: those in which some row differs from the rest pose


idle_at = accessor(IdleRecord)
poses_at = accessor(PosesRecord)


@inlined
def _load(pose: Singles, at: int) -> Rotations:
    return load(pose, at), load(pose, at + 16), load(pose, at + 32), load(pose, at + 48)


@inlined
def _sum(a: Rotations, of_a: Lanes, b: Rotations, of_b: Lanes) -> Rotations:
    return (
        a[0] * of_a + b[0] * of_b,
        a[1] * of_a + b[1] * of_b,
        a[2] * of_a + b[2] * of_b,
        a[3] * of_a + b[3] * of_b,
    )


@inlined
def _multiply(a: Rotations, b: Rotations) -> Rotations:
    ax, ay, az, aw = a
    bx, by, bz, bw = b
    return (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


@inlined
def _replace_rest(
    pose: Rotations, rest: Rotations, stance: Rotations, free: Lanes, taken: Lanes
) -> Rotations:
    """The blend as it would be if `taken` of the rest pose's share, `free`, had gone to the stance.

    Blending again from `pose` would leave some rest pose in, and arms would rise in mid-fade. So this finds
    the sum that was normalised, and swaps one term. Whatever the tracks' share cannot explain comes from
    additive tracks or earlier layers, and is put back on top.
    """
    zero, one, tiny = splat(0.0), splat(1.0), splat(1e-12)
    along = dot_lanes(pose, rest)
    across = _sum(pose, flip_where_negative(one, along), rest, zero - flip_where_negative(along, along))
    apart, claimed = square_root(dot_lanes(across, across)), one - free
    explained = minimum(one, claimed / (free * apart + tiny))
    sin = apart * explained
    cos = square_root(maximum(one - sin * sin, zero))
    blended = _sum(across, explained, rest, cos)
    length = free * cos + square_root(maximum(claimed * claimed - free * free * sin * sin, zero))
    swapped = _sum(_sum(blended, length + splat(1e-6), rest, zero - taken), one, stance, taken)
    undone = zero - blended[0], zero - blended[1], zero - blended[2], blended[3]
    x, y, z, w = result = _multiply(swapped, _multiply(undone, pose))
    unit = one / square_root(dot_lanes(result, result) + tiny * tiny)
    return x * unit, y * unit, z * unit, w * unit


@compiled
def mix_row(poses: PosesRecord, row: int, share: float, kept: float, mixed: Singles) -> None:
    """Scales `mixed` by `kept`, and adds a share of one row."""
    data, first = singles_at(poses.data, poses.rows * poses.row_size), row * poses.row_size
    for at in range(0, poses.row_size, LANES):
        added = load(data, first + at) * splat(share)
        store(mixed, at, added + load(mixed, at) * splat(kept) if kept else added)


@compiled
def _replace(skeleton: SkeletonRecord, poses: PosesRecord, mixed: Singles) -> None:
    """`fill` for a skeleton that is wholly at rest."""
    blocks = rig_at(skeleton.rig).blocks
    for group in longs_at(poses.groups, poses.group_count):
        skeleton.moved |= group_bit(group) * (
            group < LAST_BIT
        )  # There is no need to copy the rest pose first.
        pose, at = own_group(skeleton, group)
        if group < blocks:
            store_rotations(pose, at, unit_lanes(_load(mixed, at)))
        else:
            for cell in range(at, at + 3 * LANES, LANES):
                store(pose, cell, load(mixed, cell))


@compiled
def fill(
    address: Address, player: Address, poses: PosesRecord, mixed: Singles, weight: float, before: float
) -> None:
    """Gives the stance in `mixed` up to `weight` of what tracks, and stances of weight `before`, leave."""
    skeleton = skeleton_at(address)
    rig = rig_at(skeleton.rig)
    rest, groups = singles_at(rig.rest, rig.pose_size), longs_at(poses.groups, poses.group_count)
    touch(skeleton)
    is_alone = weight == 1 and before == 0 and skeleton.moved == 0
    if is_alone and not (player and (player_at(player).stale or player_at(player).first_active)):
        _replace(skeleton, poses, mixed)
        return
    for listed in range(poses.group_count):
        group = groups[listed]
        pose, at = own_group(skeleton, group)
        free = unclaimed_lanes(player, group)
        if group >= rig.blocks:  # a clip that only turns a joint means it to stay where it is
            free = minimum(free, unclaimed_lanes(player, group - rig.blocks))
        free = maximum(free - splat(before), splat(0.0))
        taken = minimum(free, splat(weight))
        if group < rig.blocks:
            x, y, z, w = _replace_rest(_load(pose, at), _load(rest, at), _load(mixed, at), free, taken)
            store(pose, at, x)
            store(pose, at + 16, y)
            store(pose, at + 32, z)
            store(pose, at + 48, w)
        else:
            for cell in range(at, at + 3 * LANES, LANES):
                store(pose, cell, load(pose, cell) + (load(mixed, cell) - load(rest, cell)) * taken)


@compiled
def advance_stance(address: Address, earlier: Address, dt: float) -> tuple[float, float, float]:
    """The breath, the weight shift, and the weight of the stance layers before this one."""
    layer = idle_at(address)
    before = idle_at(earlier).covered if earlier else 0.0
    layer.covered = before + advance_weight(address, dt)
    # The phase sets the pace and the first side, so a crowd spreads out although all start from the middle.
    pace = _SHIFT_SPEED * (1 + 0.3 * sine(3 * layer.phase)) * (1.0 if sine(layer.phase + 1) > 0 else -1.0)
    layer.shift = wrapped(layer.shift + pace * dt)
    swing = sine(layer.shift)
    return advance_breath(address, dt), layer.sway * swing * (1.25 - 0.25 * swing * swing), before


@compiled
def mix_standing(poses: PosesRecord, breath: float, shift: float, mixed: Singles) -> None:
    """Sets `mixed` to the standing pose."""
    place = (shift / MOST_SWAY + 1) * 0.5 * (SWAY_ROWS - 1)
    row = min(max(int(place), 0), SWAY_ROWS - 2)
    mix_row(poses, 0, breath, 0.0, mixed)
    mix_row(poses, 1 + row, 1 + row - place, 1.0, mixed)
    mix_row(poses, 2 + row, place - row, 1.0, mixed)


@kernel
def stand(layers: Rows[LayerRow], dt: float, mixed: Singles) -> None:
    for row in range(len(layers)):
        look_ahead(layers, row)
        breath, shift, before = advance_stance(layers[row].layer, layers[row].link, dt)
        weight, skeleton = idle_at(layers[row].layer).weight, layers[row].skeleton
        if weight > 0 and before < 1 and not skeleton_at(skeleton).held:
            poses = poses_at(layers[row].plan)
            mix_standing(poses, breath, shift, mixed)
            fill(skeleton, layers[row].player, poses, mixed, weight, before)
