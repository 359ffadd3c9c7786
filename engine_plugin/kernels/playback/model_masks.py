"""Masks that hold their rotations in model space.

Wherever such a track weighs more on a joint than on its parent, the joint is turned as if that parent stood
as the track's own clip has it.
"""

from engine_plugin.kernels.algebra import IDENTITY, Quaternion, frame, inverse, multiply, unit_rotation
from engine_plugin.kernels.groups import rotation_in
from engine_plugin.kernels.joints import local_placement, parent_frame, parent_of, write_local
from engine_plugin.kernels.playback.blending import open_group
from engine_plugin.kernels.playback.levels import ends_level, level_reach, level_shares
from engine_plugin.kernels.records import ROTATION, PlayerRecord, TrackRecord, rig_at, skeleton_at, track_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.simd import lane_of
from engine_plugin.kernels.runtime.types import Address


@compiled
def _weight(track: TrackRecord, joint: int) -> float:
    return lane_of(open_group(track, joint >> 4)[4], joint & 15)


@inlined
def _starts_at(track: TrackRecord, joint: int, parent: int) -> bool:
    return track.in_model and _weight(track, joint) > _weight(track, parent)


@compiled
def _sum(a: Quaternion, of_a: float, b: Quaternion, of_b: float) -> Quaternion:
    k = of_b if a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3] >= 0 else -of_b
    return a[0] * of_a + b[0] * k, a[1] * of_a + b[1] * k, a[2] * of_a + b[2] * k, a[3] * of_a + b[3] * k


@compiled
def _clip_frame(track: TrackRecord, skeleton: Address, joint: int) -> Quaternion:
    """The joint's rotation in model space if this track played alone."""
    rotation = IDENTITY
    while joint >= 0:
        data, a, b, fraction, _ = open_group(track, joint >> 4)
        u, lane = lane_of(fraction, 0), joint & 15
        own = unit_rotation(_sum(rotation_in(data, a + lane), 1 - u, rotation_in(data, b + lane), u))
        position, _, scale = local_placement(skeleton, joint)
        rotation, joint = multiply(frame((position, own, scale)), rotation), parent_of(skeleton, joint)
    return rotation


@compiled
def _hold(player: PlayerRecord, skeleton: Address, joint: int, parent: int) -> None:
    actual = wanted = parent_frame(skeleton, joint)
    level, total, address = (0.0, 0.0, 0.0, 0.0), 0.0, player.first_active
    while address and not track_at(address).additive:
        track = track_at(address)
        address, weight = track.next_active, _weight(track, joint)
        own = _clip_frame(track, skeleton, parent) if _starts_at(track, joint, parent) else actual
        level, total = _sum(level, 1.0, own, weight), total + weight
        if ends_level(track, address):
            kept, taken = level_shares(total, level_reach(track, player.priority_blend), 1.0)
            wanted = unit_rotation(_sum(wanted, kept, unit_rotation(level), taken * total))
            level, total = (0.0, 0.0, 0.0, 0.0), 0.0
    turned = multiply(multiply(inverse(actual), wanted), local_placement(skeleton, joint)[1])
    write_local(skeleton, ROTATION, joint, unit_rotation(turned))


@compiled
def hold_masks(player: PlayerRecord, skeleton: Address) -> None:
    first = player.first_active
    while first and not track_at(first).in_model:
        first = track_at(first).next_active
    for joint in range(rig_at(skeleton_at(skeleton).rig).joint_count if first else 0):
        parent, address = parent_of(skeleton, joint), first
        while parent >= 0 and address:
            if _starts_at(track_at(address), joint, parent):
                _hold(player, skeleton, joint, parent)
                break
            address = track_at(address).next_active
