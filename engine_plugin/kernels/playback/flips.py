"""Keeps a blend continuous while its poses pass 180° apart.

There the short arc between them changes sides, and the plain blend jumps. No rule without a memory can avoid
that. So a joint remembers its last rotation, and when the long arc is the one that carries on from it, the
difference becomes a lag that runs out within a moment.
"""

import math

from engine_plugin.kernels.algebra import IDENTITY, Quaternion, about, direction, inverse, multiply
from engine_plugin.kernels.groups import group_bit, own_group, rotation_cell, rotation_in
from engine_plugin.kernels.playback.blending import MOST_GAP, blend_rotations
from engine_plugin.kernels.playback.levels import ends_level
from engine_plugin.kernels.records import PlayerRecord, SkeletonRecord, ramp_at, rig_at, track_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.memory import (
    Record,
    accessor,
    doubles_at,
    prefetch_bytes,
    record,
    singles_at,
)
from engine_plugin.kernels.runtime.simd import lane_of
from engine_plugin.kernels.runtime.types import LANES, Address, Doubles

# What a joint remembers: its last plain blend, its lag, and the seconds that this has left. JUMP is scratch.
LAST, LAG, LEFT, JUMP, KEPT_SIZE, JOINT_SIZE = 0, 4, 8, 9, 9, 13

_LONGEST = 0.3  # A lag runs out within this many seconds, and by the end of a fade if it can.
_FASTEST = math.radians(1440)  # This is in radians a second.
_EITHER_WAY = math.radians(120)  # A larger lag may run out the long way round, if the joint then moves less.
_UNSEEN = 1e-6


@record
class FlipsRecord(Record):
    clock: float  # The player's, at the latest blend.
    groups: int  # A mask of the groups that remember anything.
    joints: Address  # float64, JOINT_SIZE for each.


flips_at = accessor(FlipsRecord)


@inlined
def _read(memory: Doubles, at: int) -> Quaternion:
    return memory[at], memory[at + 1], memory[at + 2], memory[at + 3]


@inlined
def _write(memory: Doubles, at: int, q: Quaternion) -> None:
    memory[at], memory[at + 1], memory[at + 2], memory[at + 3] = q


@inlined
def _likeness(a: Quaternion, b: Quaternion) -> float:
    return abs(a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3])


@inlined
def _fade_left(player: PlayerRecord) -> float:
    """The seconds until the last running fade ends, or 0."""
    left, address = 0.0, player.first_active
    while address:
        track = track_at(address)
        if track.weight_ramp:
            left = max(
                left, ramp_at(track.weight_ramp).start + ramp_at(track.weight_ramp).duration - player.clock
            )
        address = track.next_active
    return left


@compiled
def _find_jumps(player: PlayerRecord, skeleton: SkeletonRecord, group: int, joints: Address) -> None:
    """Where a sum taken the long way is nearer than JUMP to the last blend, it becomes JUMP."""
    rig = rig_at(skeleton.rig)
    memory, address = doubles_at(joints, JOINT_SIZE * rig.joint_count), player.first_active
    is_first = True
    while address:
        track = track_at(address)
        is_last = not track.additive and ends_level(track, track.next_active)
        # The first track of a level is added to nothing, and only the last is followed by the level's sum.
        for long_way in range(address + (is_first and not track.additive), address + 1 + is_last):
            (x, y, z, w), margin = blend_rotations(
                player, group, singles_at(rig.rest, rig.pose_size), math.sin(MOST_GAP / 2), long_way
            )
            for lane in range(min(LANES, rig.joint_count - LANES * group)):
                if lane_of(margin, lane) >= 0:
                    continue
                at = JOINT_SIZE * (LANES * group + lane)
                other = lane_of(x, lane), lane_of(y, lane), lane_of(z, lane), lane_of(w, lane)
                last = _read(memory, at + LAST)
                if _likeness(other, last) > _likeness(_read(memory, at + JUMP), last) + _UNSEEN:
                    _write(memory, at + JUMP, other)
        address, is_first = track.next_active, is_last


@compiled
def _run_down(
    lag: Quaternion, share: float, plain: Quaternion, shown: Quaternion
) -> tuple[Quaternion, float]:
    """The lag less a share of itself, and the angle that it had. `shown` is the joint's last rotation."""
    sign = math.copysign(1.0, lag[3])
    axis = direction((sign * lag[0], sign * lag[1], sign * lag[2]), (1.0, 0.0, 0.0))
    angle = 2 * math.acos(min(abs(lag[3]), 1.0))
    short, long = about(axis, angle * (1 - share)), about(axis, (angle - math.tau) * (1 - share))
    is_calmer = _likeness(multiply(plain, long), shown) > _likeness(multiply(plain, short), shown)
    return (long if angle > _EITHER_WAY and is_calmer else short), angle


@compiled
def _follow(player: PlayerRecord, joint: Address, plain: Quaternion, dt: float) -> None:
    """Takes a jump into the joint's lag, and lets `dt` seconds of the lag run out."""
    memory = doubles_at(joint, JOINT_SIZE)
    lag, left = _read(memory, LAG) if memory[LEFT] else IDENTITY, memory[LEFT]
    shown, jump = multiply(_read(memory, LAST), lag), _read(memory, JUMP)
    if jump != plain:
        lag = multiply(multiply(inverse(plain), jump), lag)
        needed = _run_down(lag, 0.0, plain, shown)[1] / _FASTEST
        left = min(max(_fade_left(player) or _LONGEST, needed), _LONGEST)
    elif left > dt + _UNSEEN:
        lag, left = _run_down(lag, dt / left, plain, shown)[0], left - dt
    else:
        left = 0.0
    _write(memory, LAG, lag)
    memory[LEFT] = left


@compiled
def follow_flips(player: PlayerRecord, skeleton: SkeletonRecord) -> None:
    """Brings the memory up to the plain blend that the skeleton holds."""
    flips, rig = flips_at(player.flips), rig_at(skeleton.rig)
    memory = doubles_at(flips.joints, JOINT_SIZE * rig.joint_count)
    dt, before = player.clock - flips.clock, flips.groups
    flips.clock, flips.groups = player.clock, player.opposed
    for group in range(rig.blocks):
        bit = group_bit(group)
        if not (before | player.opposed) & bit:
            continue
        prefetch_bytes(flips.joints + 8 * JOINT_SIZE * LANES * group, 8 * JOINT_SIZE * LANES)
        pose, joints = (
            own_group(skeleton, group)[0],
            range(LANES * group, min(LANES * (group + 1), rig.joint_count)),
        )
        for joint in joints:
            _write(memory, JOINT_SIZE * joint + JUMP, rotation_in(pose, rotation_cell(joint)))
        if before & player.opposed & bit and dt < _LONGEST:
            _find_jumps(player, skeleton, group, flips.joints)
        for joint in joints:
            plain, at = rotation_in(pose, rotation_cell(joint)), JOINT_SIZE * joint
            if memory[at + LEFT] or _read(memory, at + JUMP) != plain:
                _follow(player, flips.joints + 8 * at, plain, dt)
            _write(memory, at + LAST, plain)
            if memory[at + LEFT]:
                flips.groups |= bit


@compiled
def add_lags(player: PlayerRecord, skeleton: SkeletonRecord) -> None:
    flips, rig = flips_at(player.flips), rig_at(skeleton.rig)
    memory = doubles_at(flips.joints, JOINT_SIZE * rig.joint_count)
    for joint in range(rig.joint_count if flips.groups else 0):
        if flips.groups & group_bit(joint >> 4) and memory[JOINT_SIZE * joint + LEFT]:
            pose, at = own_group(skeleton, joint >> 4)[0], rotation_cell(joint)
            turned = multiply(rotation_in(pose, at), _read(memory, JOINT_SIZE * joint + LAG))
            pose[at], pose[at + LANES], pose[at + 2 * LANES], pose[at + 3 * LANES] = turned
