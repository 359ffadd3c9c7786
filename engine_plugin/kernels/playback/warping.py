"""Bends a track's root motion, so that it arrives at a place and a heading."""

import math

from engine_plugin.kernels.algebra import minus, norm, unplace, world_placement
from engine_plugin.kernels.layers.common import wrapped
from engine_plugin.kernels.physics.riding import yaw_of
from engine_plugin.kernels.playback.root_motion import Stride, between, followed_by
from engine_plugin.kernels.records import (
    CharacterRow,
    RootMotionRecord,
    TrackRecord,
    player_at,
    root_motion_at,
    track_at,
)
from engine_plugin.kernels.runtime.compiling import compiled, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, record
from engine_plugin.kernels.runtime.types import Address, Rows

_PIECES = 12  # What is left of a path is measured in this many.
_BY_TIME = 0.02  # The share of a correction that goes by time. The rest goes by travel, so planted feet stay.


@record
class WarpRecord(Record):
    x: float  # In the world.
    y: float
    z: float
    yaw: float
    has_yaw: bool
    start: float  # These three are times of the clip.
    end: float
    reached: float


warp_at = accessor(WarpRecord)


@compiled
def _stride(track: TrackRecord, start: float, end: float) -> Stride:
    return between(track, start, end) if track.path else (0.0, 0.0, 0.0, 0.0)


@compiled
def _length(track: TrackRecord, start: float, end: float) -> float:
    length, piece = 0.0, (end - start) / _PIECES
    for index in range(_PIECES):
        length += norm(_stride(track, start + piece * index, start + piece * (index + 1))[:3])
    return length


@compiled
def _bend(track: TrackRecord, motion: RootMotionRecord, transform: Address, vertical: bool) -> None:
    """Makes up this tick's share of what would be amiss at the end."""
    warp, world = warp_at(track.warp), world_placement(transform)
    before = max(warp.reached, warp.start)
    now = min(track.time if track.time >= warp.reached else track.duration, warp.end)
    warp.reached = max(warp.reached, now)
    if not now > before:
        return
    by_time = _BY_TIME * _length(track, warp.start, warp.end) / (warp.end - warp.start) + 1e-12
    done = _length(track, before, now) + by_time * (now - before)
    share = done / (done + _length(track, now, warp.end) + by_time * (warp.end - now))
    # What the track has played beyond the end is still in this tick's motion, so it counts against the rest.
    rest, miss = _stride(track, max(track.time, now), warp.end), 0.0
    if warp.has_yaw:
        hand = math.copysign(1.0, world[2][0] * world[2][2])
        miss = wrapped(hand * (warp.yaw - yaw_of(world[1])) - motion.yaw - rest[3])
        motion.yaw, miss = motion.yaw + miss * share, miss * (1 - share)
    arrival = followed_by((motion.x, motion.y, motion.z, motion.yaw + miss / 2), rest)
    x, y, z = minus(unplace(world, (warp.x, warp.y, warp.z)), arrival[:3])
    if abs(x) + abs(y) + abs(z) < math.inf:
        motion.x, motion.y, motion.z = (
            motion.x + x * share,
            motion.y + y * share * vertical,
            motion.z + z * share,
        )


@kernel
def warp_root_motion(characters: Rows[CharacterRow]) -> None:
    for row in range(len(characters)):
        if characters[row].root_motion and characters[row].player:
            motion, address = (
                root_motion_at(characters[row].root_motion),
                player_at(characters[row].player).first,
            )
            while address:
                if track_at(address).warp and track_at(address).enabled:
                    _bend(track_at(address), motion, characters[row].transform, motion.vertical)
                address = track_at(address).next
