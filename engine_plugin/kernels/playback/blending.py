"""Mixes tracks into a local pose, 16 joints at a time. levels.py has the rule. Additive tracks come last."""

from typing import TypeAlias

from engine_plugin.kernels.groups import group_bit, group_start, prefetch_group
from engine_plugin.kernels.playback.keys import find_keys
from engine_plugin.kernels.playback.levels import ends_level, level_reach, level_shares
from engine_plugin.kernels.records import (
    AHEAD,
    CharacterRow,
    PlayerRecord,
    TrackRecord,
    clip_at,
    player_at,
    rig_at,
    skeleton_at,
    track_at,
)
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import CACHE_LINE, longs_at, prefetch, prefetch_bytes, singles_at
from engine_plugin.kernels.runtime.simd import (
    LANES,
    Lanes,
    flip_where_negative,
    lane_of,
    load,
    splat,
    square_root,
    store,
)
from engine_plugin.kernels.runtime.types import Address, Rows, Singles

Rotations: TypeAlias = tuple[Lanes, Lanes, Lanes, Lanes]

_TINY = 1e-20


@inlined
def _open_group(track: TrackRecord, group: int) -> tuple[Singles, int, int, Lanes]:
    """The clip's data, where the group's two rows start in it, and the track's weight on each joint."""
    clip = clip_at(track.clip)
    groups, data = longs_at(clip.groups, 3 * clip.group_count), singles_at(clip.data, clip.size)
    weight = load(data, groups[3 * group + 2]) * splat(track.influence)
    if track.mask:
        weight = weight * load(singles_at(track.mask, LANES * clip.group_count), LANES * group)
    stride = groups[3 * group + 1]
    first = groups[3 * group] + track.row * stride
    return data, first, first + stride, weight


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
def _mix(a: Rotations, of_a: Lanes, b: Rotations, of_b: Lanes) -> Rotations:
    """A weighted sum in which `b` takes the sign that is on the short arc from `a`."""
    k = flip_where_negative(of_b, dot_lanes(a, b))
    return a[0] * of_a + b[0] * k, a[1] * of_a + b[1] * k, a[2] * of_a + b[2] * k, a[3] * of_a + b[3] * k


@inlined
def _blend_rotations(player: PlayerRecord, group: int, rest: Singles, pose: Singles, at: int) -> None:
    zero, one = splat(0.0), splat(1.0)
    result = load(rest, at), load(rest, at + 16), load(rest, at + 32), load(rest, at + 48)
    level, total = (zero, zero, zero, zero), zero
    address = player.first_active
    while address:
        track = track_at(address)
        address = track.next_active
        data, a, b, weight = _open_group(track, group)
        u = splat(track.fraction)
        x, y = _lerp(data, a, b, u), _lerp(data, a + 16, b + 16, u)
        sample = x, y, _lerp(data, a + 32, b + 32, u), _lerp(data, a + 48, b + 48, u)
        reach = splat(level_reach(track, player.priority_blend))
        if track.additive:
            weight = weight * reach
            dx, dy, dz, dw = _mix((zero, zero, zero, one), one - weight, sample, weight / _length(sample))
            x, y, z, w = result
            x, y, z, w = (
                w * dx + x * dw + y * dz - z * dy,
                w * dy - x * dz + y * dw + z * dx,
                w * dz + x * dy - y * dx + z * dw,
                w * dw - x * dx - y * dy - z * dz,
            )
        else:
            level, total = _mix(level, one, sample, weight / _length(sample)), total + weight
            if not ends_level(track, track.next_active):
                continue
            kept, taken = level_shares(total, reach, one)
            # At priority 0 the rest pose is one more term of the same sum.
            x, y, z, w = _mix(
                result, kept, level, taken * total / _length(level) if track.priority else taken
            )
            level, total = (zero, zero, zero, zero), zero
        unit = one / _length((x, y, z, w))
        result = x * unit, y * unit, z * unit, w * unit
    store(pose, at, result[0])
    store(pose, at + 16, result[1])
    store(pose, at + 32, result[2])
    store(pose, at + 48, result[3])


@inlined
def _blend_vectors(player: PlayerRecord, group: int, rest: Singles, pose: Singles, at: int) -> None:
    zero, one = splat(0.0), splat(1.0)
    x, y, z = load(rest, at), load(rest, at + 16), load(rest, at + 32)
    sum_x = sum_y = sum_z = total = zero
    address = player.first_active
    while address:
        track = track_at(address)
        address = track.next_active
        data, a, b, weight = _open_group(track, group)
        u = splat(track.fraction)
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


@kernel
def blend_poses(characters: Rows[CharacterRow]) -> None:
    """Starts each skeleton's tick from its tracks, or the rest pose. Skips those that would not change."""
    for row in range(len(characters)):
        later = _look_ahead(characters, row)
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
        rig = rig_at(skeleton.rig)
        rest, pose = singles_at(rig.rest, rig.pose_size), singles_at(skeleton.pose, rig.pose_size)
        for group in range(rig.groups):
            if player.moves & group_bit(group):
                prefetch_group(later or skeleton.pose, rig.blocks, group)
                if group < rig.blocks:
                    _blend_rotations(player, group, rest, pose, group_start(rig.blocks, group))
                else:
                    _blend_vectors(player, group, rest, pose, group_start(rig.blocks, group))
        skeleton.moved, skeleton.edited, player.changed = player.moves, False, False
        skeleton.version += 1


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
        total = total + _open_group(track, group)[3]
        if ends_level(track, track.next_active):
            left = left * level_shares(total, splat(level_reach(track, player.priority_blend)), one)[0]
            total = splat(0.0)
        address = track.next_active
    return left


@compiled
def unclaimed(player: Address, joint: int) -> float:
    """`unclaimed_lanes` for the rotation of one joint."""
    return lane_of(unclaimed_lanes(player, joint >> 4), joint & 15)
