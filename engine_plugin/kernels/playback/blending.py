"""Mixes tracks into a local pose, 16 joints at a time. levels.py has the rule. Additive tracks come last."""

import math
from typing import TypeAlias

from engine_plugin.kernels.groups import group_bit, group_start, prefetch_group
from engine_plugin.kernels.playback.keys import find_keys, find_row
from engine_plugin.kernels.playback.levels import ends_level, level_reach, level_shares
from engine_plugin.kernels.records import (
    AHEAD,
    CORRECT,
    ROTATION_GROUP,
    CharacterRow,
    PlayerRecord,
    SkeletonRecord,
    TrackRecord,
    clip_at,
    player_at,
    rig_at,
    skeleton_at,
    track_at,
)
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import (
    CACHE_LINE,
    doubles_at,
    longs_at,
    prefetch,
    prefetch_bytes,
    singles_at,
)
from engine_plugin.kernels.runtime.simd import (
    Lanes,
    any_below,
    flip_where_negative,
    lane_of,
    load,
    maximum,
    minimum,
    splat,
    square_root,
    store,
)
from engine_plugin.kernels.runtime.types import LANES, Address, Rows, Singles

Rotations: TypeAlias = tuple[Lanes, Lanes, Lanes, Lanes]

_TINY = 1e-20
_ROUNDING = 1e-5
# Rotations are nearly opposite if they could pass 180° apart within a tick, at this many radians a second.
_FASTEST, _LEAST_GAP, MOST_GAP = math.radians(1800), math.radians(30), math.radians(60)


@inlined
def _own_row(track: TrackRecord, group: int) -> tuple[int, float]:
    clip = clip_at(track.clip)
    timelines = longs_at(clip.timelines, 2 * clip.group_count)
    return find_row(doubles_at(timelines[2 * group + 1], timelines[2 * group]), track.time, 0)


@inlined
def open_group(track: TrackRecord, group: int) -> tuple[Singles, int, int, Lanes, Lanes]:
    """The clip's data, where the group's two rows start, how far it is between them, and its weights."""
    clip = clip_at(track.clip)
    groups, data = longs_at(clip.groups, 3 * clip.group_count), singles_at(clip.data, clip.size)
    row, fraction = _own_row(track, group) if clip.timelines else (track.row, track.fraction)
    weight = load(data, groups[3 * group + 2]) * splat(track.influence)
    if track.mask:
        weight = weight * load(singles_at(track.mask, LANES * clip.group_count), LANES * group)
    stride = groups[3 * group + 1]
    first = groups[3 * group] + row * stride
    return data, first, first + stride, splat(fraction), weight


@inlined
def _lerp(data: Singles, first: int, second: int, fraction: Lanes) -> Lanes:
    start = load(data, first)
    return start + (load(data, second) - start) * fraction


@inlined
def dot_lanes(a: Rotations, b: Rotations) -> Lanes:
    return a[0] * b[0] + a[1] * b[1] + (a[2] * b[2] + a[3] * b[3])


@inlined
def _length(q: Rotations) -> Lanes:
    return square_root(dot_lanes(q, q) + splat(_TINY))


@inlined
def load_rotations(pose: Singles, at: int) -> Rotations:
    return load(pose, at), load(pose, at + 16), load(pose, at + 32), load(pose, at + 48)


@inlined
def store_rotations(pose: Singles, at: int, q: Rotations) -> None:
    store(pose, at, q[0])
    store(pose, at + 16, q[1])
    store(pose, at + 32, q[2])
    store(pose, at + 48, q[3])


@inlined
def multiply_lanes(a: Rotations, b: Rotations) -> Rotations:
    (x, y, z, w), (dx, dy, dz, dw) = a, b
    return (
        w * dx + x * dw + y * dz - z * dy,
        w * dy - x * dz + y * dw + z * dx,
        w * dz + x * dy - y * dx + z * dw,
        w * dw - x * dx - y * dy - z * dz,
    )


@inlined
def unit_lanes(q: Rotations) -> Rotations:
    unit = splat(1.0) / _length(q)
    return q[0] * unit, q[1] * unit, q[2] * unit, q[3] * unit


@inlined
def _mix(
    a: Rotations, of_a: Lanes, b: Rotations, of_b: Lanes, near: Lanes, long_way: bool
) -> tuple[Rotations, Lanes]:
    """A weighted sum in which `b` takes the sign that is on the short arc from `a`, and a margin.

    The margin is below 0 where both count and their dot product is within `near` of 0, so that they are
    nearly opposite. There `long_way` takes the other arc.
    """
    cosine = dot_lanes(a, b)
    margin = (flip_where_negative(cosine, cosine) - near) * (of_a * of_b)
    k = flip_where_negative(of_b, cosine)
    if long_way:
        k = flip_where_negative(k, margin)
    mixed = a[0] * of_a + b[0] * k, a[1] * of_a + b[1] * k, a[2] * of_a + b[2] * k, a[3] * of_a + b[3] * k
    return mixed, margin


@inlined
def blend_rotations(
    player: PlayerRecord, group: int, rest: Singles, near: float, long_way: Address
) -> tuple[Rotations, Lanes]:
    """The rotations and the least margin of their sums.

    A track's address as `long_way` chooses the sum that adds that track. One more chooses that of its level.
    """
    zero, one = splat(0.0), splat(1.0)
    result = load_rotations(rest, group * ROTATION_GROUP)
    level, total, least = (zero, zero, zero, zero), zero, zero
    address, is_first = player.first_active, True
    while address:
        track, own, whole = track_at(address), long_way == address, long_way == address + 1
        address = track.next_active
        data, a, b, u, weight = open_group(track, group)
        x, y = _lerp(data, a, b, u), _lerp(data, a + 16, b + 16, u)
        sample = x, y, _lerp(data, a + 32, b + 32, u), _lerp(data, a + 48, b + 48, u)
        reach = splat(level_reach(track, player.priority_blend))
        if track.additive:
            weight = weight * reach
            added, margin = _mix(
                (zero, zero, zero, one),
                one - weight,
                sample,
                weight / _length(sample),
                splat(near),
                own and long_way > 0,
            )
            # A weight over 1 would turn the sign of the margin.
            result, margin = multiply_lanes(result, added), margin * maximum(one - weight, zero)
        else:
            share = weight / _length(sample)
            if is_first:
                level = sample[0] * share, sample[1] * share, sample[2] * share, sample[3] * share
            else:
                level, margin = _mix(level, one, sample, share, total * splat(near), own and long_way > 0)
                least = minimum(least, margin)
            total, is_first = total + weight, ends_level(track, track.next_active)
            if not is_first:
                continue
            if not any_below(total * reach, one) and not any_below(reach, one):
                # The level covers all that is under it, which gives it only its sign.
                unit = flip_where_negative(one / _length(level), dot_lanes(result, level))
                result, total = (level[0] * unit, level[1] * unit, level[2] * unit, level[3] * unit), zero
                continue
            kept, taken = level_shares(total, reach, one)
            # At priority 0 the rest pose is one more term of the same sum.
            share = taken * total / _length(level) if track.priority else taken
            result, margin = _mix(result, kept, level, share, total * splat(near), whole and long_way > 0)
            total = zero
        result, least = unit_lanes(result), minimum(least, margin)
    return result, least


@inlined
def _blend_vectors(player: PlayerRecord, group: int, rest: Singles, pose: Singles, at: int) -> None:
    zero, one = splat(0.0), splat(1.0)
    x, y, z = load(rest, at), load(rest, at + 16), load(rest, at + 32)
    sum_x = sum_y = sum_z = total = zero
    address = player.first_active
    while address:
        track = track_at(address)
        address = track.next_active
        data, a, b, u, weight = open_group(track, group)
        sum_x = sum_x + _lerp(data, a, b, u) * weight
        sum_y = sum_y + _lerp(data, a + 16, b + 16, u) * weight
        sum_z = sum_z + _lerp(data, a + 32, b + 32, u) * weight
        total = total + weight
        if track.additive or ends_level(track, track.next_active):
            kept, taken = one, splat(level_reach(track, player.priority_blend))
            if not track.additive:
                kept, taken = level_shares(total, taken, one)
            x, y, z = x * kept + sum_x * taken, y * kept + sum_y * taken, z * kept + sum_z * taken
            sum_x = sum_y = sum_z = total = zero
    store(pose, at, x)
    store(pose, at + 16, y)
    store(pose, at + 32, z)


@inlined
def _look_ahead(characters: Rows[CharacterRow], row: int) -> Address:
    """Asks for the records of the coming rows. Returns the pose of one of them, or 0."""
    if row + 4 * AHEAD >= len(characters):
        return 0
    prefetch(characters[row + 4 * AHEAD].skeleton)
    prefetch(characters[row + 4 * AHEAD].player)
    if characters[row + 2 * AHEAD].player:
        prefetch_bytes(player_at(characters[row + 2 * AHEAD].player).first_active, CACHE_LINE)
    if characters[row + AHEAD].player == 0:
        return 0
    first = player_at(characters[row + AHEAD].player).first_active
    if first:
        prefetch_bytes(track_at(first).next_active, CACHE_LINE)
    return skeleton_at(characters[row + AHEAD].skeleton).pose


@inlined
def blend_pose(player: PlayerRecord, skeleton: SkeletonRecord, near: float, later: Address) -> int:
    """Returns a mask of the groups that mixed nearly opposite rotations. It prefetches the pose `later`."""
    rig, opposed = rig_at(skeleton.rig), 0
    rest, pose = singles_at(rig.rest, rig.pose_size), singles_at(skeleton.pose, rig.pose_size)
    for group in range(rig.groups):
        if player.moves & group_bit(group):
            prefetch_group(later, rig.blocks, group)
            if group < rig.blocks:
                rotations, margin = blend_rotations(player, group, rest, near, 0)
                store_rotations(pose, group * ROTATION_GROUP, rotations)
                if any_below(margin, splat(-_ROUNDING)):
                    opposed |= group_bit(group)
            else:
                _blend_vectors(player, group, rest, pose, group_start(rig.blocks, group))
    skeleton.moved = player.moves
    return opposed


@kernel
def blend_poses(characters: Rows[CharacterRow], dt: float) -> bool:
    """Starts each skeleton's tick from its tracks, or the rest pose. Skips those that would not change.

    It sets `attention` where a pose needs `correct_poses`, and returns whether any does.
    """
    anything, near = False, math.sin(min(max(_FASTEST * dt, _LEAST_GAP), MOST_GAP) / 2)
    for row in range(len(characters)):
        later, characters[row].attention = _look_ahead(characters, row), 0
        if characters[row].skeleton == 0:
            continue
        skeleton = skeleton_at(characters[row].skeleton)
        if characters[row].player == 0:
            if skeleton.moved and not skeleton.held:
                skeleton.moved, skeleton.edited = 0, False
                skeleton.version += 1
            continue
        player = player_at(characters[row].player)
        if player.stale:
            find_keys(player)
        if skeleton.held or not (player.changed or skeleton.edited):
            continue
        player.opposed = blend_pose(player, skeleton, near, later or skeleton.pose)
        skeleton.edited, player.changed = False, False
        skeleton.version += 1
        if player.opposed or player.corrected:
            characters[row].attention, anything = CORRECT, True
    return anything


@compiled
def unclaimed_lanes(player_address: Address, group: int) -> Lanes:
    """How much of each channel of a group the tracks leave to the rest pose, from 0 to 1."""
    left, one, total = splat(1.0), splat(1.0), splat(0.0)
    if player_address == 0:
        return left
    player = player_at(player_address)
    if player.stale:
        find_keys(player)
    address = player.first_active
    while address and not track_at(address).additive:
        track = track_at(address)
        total = total + open_group(track, group)[4]
        if ends_level(track, track.next_active):
            left = left * level_shares(total, splat(level_reach(track, player.priority_blend)), one)[0]
            total = splat(0.0)
        address = track.next_active
    return left


@compiled
def unclaimed(player: Address, joint: int) -> float:
    """`unclaimed_lanes` for the rotation of one joint."""
    return lane_of(unclaimed_lanes(player, joint >> 4), joint & 15)
