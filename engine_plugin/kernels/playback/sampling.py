"""Advancing every player's clock and tracks.

A call stops a player at the next moment when Python must act: a ramp ends, a speed changes sign, a
scheduled change starts, a sync group changes its leader, or an awaited track reaches its end. Python acts and
calls again for the rest of the tick. So within one call ramps are smooth and no track reverses, and results
do not depend on the tick length.
"""

import ctypes
import math

from engine_plugin.kernels.playback.keys import find_keys
from engine_plugin.kernels.playback.levels import ends_level, level_reach, level_shares
from engine_plugin.kernels.playback.playhead import (
    SLACK,
    close_span,
    distance_ahead,
    heading_of,
    move,
    open_span,
)
from engine_plugin.kernels.playback.ramps import influence_at, ramped
from engine_plugin.kernels.playback.root_motion import followed_by, stride_of
from engine_plugin.kernels.playback.sync import choose_leaders, plan_travel
from engine_plugin.kernels.records import (
    DUE,
    CharacterRow,
    PlayerRecord,
    TrackRecord,
    clip_at,
    path_at,
    player_at,
    root_motion_at,
    track_at,
)
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import prefetch_bytes, singles_at
from engine_plugin.kernels.runtime.types import LANES, Address, Rows

# Where changing weights steer a phase or a path there is no closed form, so a tick is cut into steps.
_STEPS_PER_SECOND = 120
_MOST_STEPS = 4096

_PLAYER_SIZE, _TRACK_SIZE = ctypes.sizeof(PlayerRecord), ctypes.sizeof(TrackRecord)


@compiled
def _overruns(player: PlayerRecord, step: float) -> bool:
    """Whether an awaited track would reach an end within `step` seconds."""
    plan_travel(player, step, False)
    address = player.first
    while address:
        track = track_at(address)
        if track.awaited:
            ahead = distance_ahead(track, heading_of(track, track.travel))
            if track.travel != 0 and abs(track.travel) >= (ahead if ahead > 0 else track.duration):
                return True
        address = track.next
    return False


@compiled
def _step(player: PlayerRecord, root_motion: Address, step: float) -> bool:
    """Moves all tracks, and mixes their strides as blending mixes poses. True if an awaited one ended."""
    middle, reached = player.clock + step / 2, False
    x = y = z = yaw = level_x = level_y = level_z = level_yaw = total = 0.0
    plan_travel(player, step, True)
    address = player.first
    while address:
        track = track_at(address)
        travel, weight = track.travel, influence_at(track, middle)
        start, turns = move(track, travel)
        reached |= track.awaited and (turns > 0 or track.duration <= 0)
        if track.sync == 0:
            # A fade-in counts from its first instant, when its weight is still 0.
            track.span_weight = max(track.span_weight, weight, influence_at(track, math.inf))
        address = track.next
        if root_motion == 0:
            continue
        if track.path and weight > 0:
            if track.mask:
                weight *= singles_at(track.mask, LANES * clip_at(track.clip).group_count)[
                    path_at(track.path).joint
                ]
            dx, dy, dz, turn = stride_of(track, start, turns, travel > 0)
            level_x, level_y, level_z = level_x + weight * dx, level_y + weight * dy, level_z + weight * dz
            level_yaw, total = level_yaw + weight * turn, total + weight
        if ends_level(track, address):
            reach = level_reach(track, ramped(player.blend_ramp, middle, player.priority_blend))
            kept, taken = level_shares(total, reach, 1.0)
            x, y, z = x * kept + level_x * taken, y * kept + level_y * taken, z * kept + level_z * taken
            yaw = yaw * kept + level_yaw * taken
            level_x = level_y = level_z = level_yaw = total = 0.0
    if root_motion:
        m = root_motion_at(root_motion)
        m.x, m.y, m.z, m.yaw = followed_by((m.x, m.y, m.z, m.yaw), (x, y, z, yaw))
    return reached


@compiled
def _advance_in_steps(player: PlayerRecord, root_motion: Address, span: float) -> tuple[float, bool]:
    """Returns the seconds that passed, and whether it stopped for Python, perhaps short of `span`."""
    steps, shifting = 1, player.ramping and player.synced > 0
    if root_motion or shifting:
        steps = int(min(span * _STEPS_PER_SECOND + 0.99, _MOST_STEPS)) or 1
    passed, reached = 0.0, False
    for index in range(steps):
        step = span / steps
        if (shifting or index == 0) and choose_leaders(player, player.clock + step / 2, index == 0) and index:
            return passed, True  # A span has one leader, whose markers count.
        if player.awaiting and _overruns(player, step):
            short = 0.0
            for _ in range(60):
                middle = (short + step) / 2
                short, step = (short, middle) if _overruns(player, middle) else (middle, step)
        reached = _step(player, root_motion, step)
        passed += step
        player.clock += step
        if reached:
            break
    return (passed if reached else span), reached


@inlined
def _advance(player: PlayerRecord, root_motion: Address) -> int:
    """Returns the bits of what happened."""
    start = player.clock
    until_due = max(player.due - start, 0.0)
    is_due = until_due <= player.remaining + SLACK
    span = until_due if is_due else player.remaining
    plain = not (root_motion or player.ramping or player.synced or player.awaiting)
    address = player.first
    while address:
        track = track_at(address)
        open_span(track)
        if plain and track.enabled:
            track.span_weight = track.weight * track.share
            move(track, track.speed * span)
        address = track.next

    passed, reached = (span, False) if plain else _advance_in_steps(player, root_motion, span)
    player.clock = max(start, player.due) if is_due and passed == span else start + passed
    player.remaining = max(player.remaining - passed, 0.0)
    happened = DUE if is_due or reached else 0
    address = player.first
    while address:
        track = track_at(address)
        happened |= close_span(track)
        if player.ramping:
            track.speed = ramped(track.speed_ramp, player.clock, track.speed)
            track.weight = ramped(track.weight_ramp, player.clock, track.weight)
        address = track.next
    if player.blend_ramp:
        player.priority_blend = ramped(player.blend_ramp, player.clock, player.priority_blend)
        player.changed = True
    return happened


@inlined
def _look_ahead(characters: Rows[CharacterRow], row: int) -> None:
    """Asks for what the coming rows need, since a large crowd does not fit the processor's caches."""
    if row + 12 >= len(characters):
        return
    prefetch_bytes(characters[row + 12].player, _PLAYER_SIZE)
    if characters[row + 8].player:
        prefetch_bytes(player_at(characters[row + 8].player).first, _TRACK_SIZE)
    if characters[row + 4].player and player_at(characters[row + 4].player).first:
        prefetch_bytes(track_at(player_at(characters[row + 4].player).first).next, _TRACK_SIZE)


@kernel
def advance_players(characters: Rows[CharacterRow], dt: float, resume: bool, wanted: int) -> bool:
    """Fills each `attention` with the `wanted` bits of what happened. True if it set any.

    With `resume`, each player goes on with what is left of its tick.
    """
    anything = 0
    for row in range(len(characters)):
        _look_ahead(characters, row)
        happened = 0
        if characters[row].player:
            player, root_motion = player_at(characters[row].player), characters[row].root_motion
            if not resume:
                player.remaining = dt
                player.tick += 1
                if root_motion:
                    motion = root_motion_at(root_motion)
                    motion.x = motion.y = motion.z = motion.yaw = 0.0
            happened = _advance(player, root_motion) & wanted
            find_keys(player)
        characters[row].attention = happened
        anything |= happened
    return anything != 0
