"""Moves the tracks of a sync group by one phase, and picks the one whose markers count."""

import math

from engine_plugin.kernels.playback.keys import find_row
from engine_plugin.kernels.playback.ramps import influence_at, own_travel
from engine_plugin.kernels.records import LOOP, PlayerRecord, TrackRecord, clip_at, knots_at, track_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.memory import doubles_at, longs_at
from engine_plugin.kernels.runtime.types import Address

_SLIP = 0.3  # A track that is out of step runs this much faster or slower.
_NONE = 1e-30  # Added to each weight, so that tracks that are all at 0 count alike.


@compiled
def _warped(track: TrackRecord, cycles: float) -> tuple[float, float]:
    knots = knots_at(track.knots)
    times = doubles_at(knots.times, knots.count + 1)
    start = track.time + track.duration * (track.time < times[0])
    row, fraction = find_row(times, start, 0)
    place = row + fraction + math.copysign(cycles, track.travel) * knots.per_cycle
    laps = place // knots.count
    place -= laps * knots.count
    row = max(min(int(place), knots.count - 1), 0)
    length = times[row + 1] - times[row]
    return abs(laps * track.duration + times[row] + (place - row) * length - start), length * knots.per_cycle


@inlined
def _played(track: TrackRecord, cycles: float) -> tuple[float, float]:
    """The seconds of its clip that a track plays in so many cycles, and its seconds per cycle at the end."""
    return _warped(track, cycles) if track.knots and cycles else (cycles * track.cycle, track.cycle)


@inlined
def _weight(track: TrackRecord, group: int, clock: float) -> float:
    return influence_at(track, clock) + _NONE if track.sync == group and track.enabled else 0.0


@compiled
def _solve(player: PlayerRecord, group: int, clock: float, wanted: float, cycles: float) -> float:
    """The cycles in which the tracks' weighted seconds come to `wanted`, by Newton's method within bounds."""
    low, high = 0.0, math.inf
    for _ in range(60):
        error, slope, address = -wanted, 0.0, player.first
        while address:
            track = track_at(address)
            weight = _weight(track, group, clock)
            if weight > 0:
                seconds, rate = _played(track, cycles)
                error, slope = error + weight * seconds, slope + weight * rate
            address = track.next
        if abs(error) <= 1e-11 * wanted:
            break
        low, high = (cycles, high) if error < 0 else (low, cycles)
        cycles -= error / slope
        if not low < cycles < high:
            cycles = (low + high) / 2 if high < math.inf else low
    return cycles


@inlined
def _slipped(track: TrackRecord, cycles: float) -> float:
    return max(min(track.slip, _SLIP * cycles), -_SLIP * cycles)


@compiled
def plan_travel(player: PlayerRecord, step: float, is_final: bool) -> None:
    """Sets each track's `travel` for the coming `step` seconds. Only a final plan uses up slip."""
    middle, address = player.clock + step / 2, player.first
    while address:
        track = track_at(address)
        track.travel = own_travel(track, player.clock, step) if track.enabled or track.sync else 0.0
        address = track.next
    for group in range(1, player.synced + 1):
        wanted, length, is_warped, address = 0.0, 0.0, False, player.first
        while address:
            track = track_at(address)
            weight = _weight(track, group, middle)
            if weight > 0:
                wanted, length = wanted + weight * abs(track.travel), length + weight * track.cycle
                is_warped |= track.knots != 0
            address = track.next
        cycles = wanted / length if length > 0 else 0.0
        if is_warped and cycles > 0:
            cycles = _solve(player, group, middle, wanted, cycles)
        address = player.first
        while address:
            track = track_at(address)
            if track.sync == group and track.time_ramp == 0:  # Even a disabled track keeps in step.
                slipped = _slipped(track, cycles)
                track.travel = math.copysign(_played(track, cycles + slipped)[0], track.travel)
                track.slip -= slipped * is_final
            elif track.sync == group and not track.enabled:
                track.travel = 0.0
            address = track.next


@compiled
def _around(track: TrackRecord, name: int) -> tuple[float, float]:
    """The cycles to the track's next marker of a name, and those since its last. Either may be infinite."""
    clip, ahead, behind = clip_at(track.clip), math.inf, math.inf
    times, names = doubles_at(clip.markers, clip.marker_count), longs_at(clip.marker_names, clip.marker_count)
    lap = track.duration if track.mode == LOOP else math.inf
    for index in range(len(times)):
        if names[index] == name:
            gap = (times[index] - track.time) * (-1 if (track.speed < 0) != track.backwards else 1)
            is_ahead = gap > 0 or (gap == 0 and track.fresh)
            ahead = min(ahead, gap if is_ahead else gap + lap)
            behind = min(behind, lap - gap if is_ahead else -gap)
    return ahead / track.cycle, behind / track.cycle


@compiled
def _straddles(a: TrackRecord, b: TrackRecord) -> bool:
    """Whether one has just passed a marker that the other is about to pass."""
    clip = clip_at(a.clip)
    for name in longs_at(clip.marker_names, clip.marker_count):
        (a_ahead, a_behind), (b_ahead, b_behind) = _around(a, name), _around(b, name)
        if min(a_ahead + b_behind, a_behind + b_ahead) < min(abs(a_ahead - b_ahead), 0.5) - 1e-9:
            return True
    return False


@inlined
def _candidates(player: PlayerRecord, group: int, clock: float) -> tuple[Address, Address]:
    """A group's leader and its heaviest track. Either may be 0."""
    leader = heaviest = 0
    most, address = 0.0, player.first
    while address:
        track = track_at(address)
        weight = _weight(track, group, clock)
        if weight > most:
            most, heaviest = weight, address
        if track.leads and track.sync == group:
            leader = address
        address = track.next
    return leader, heaviest


@compiled
def choose_leaders(player: PlayerRecord, clock: float, may_change: bool) -> bool:
    """The heaviest track takes the lead once no marker would be missed or doubled by that.

    Returns whether a lead is to change. It also gives each leader the `span_weight` of the heaviest.
    """
    changes = False
    for group in range(1, player.synced + 1):
        leader, heaviest = _candidates(player, group, clock)
        if heaviest == 0:
            continue
        if leader != heaviest and (leader == 0 or not _straddles(track_at(leader), track_at(heaviest))):
            changes = True
            if not may_change:
                continue
            if leader:
                track_at(leader).leads = False
            leader, track_at(heaviest).leads = heaviest, True
        # A fade-in counts from its first instant, when its weight is still 0.
        weight = max(influence_at(track_at(heaviest), clock), influence_at(track_at(heaviest), math.inf))
        track_at(leader).span_weight = max(track_at(leader).span_weight, weight)
    return changes
