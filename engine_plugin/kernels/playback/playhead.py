"""Moving one track through its clip, and noting what it passed."""

from engine_plugin.kernels.records import (
    FINISHED,
    LOOP,
    LOOPED,
    MARKER,
    ONCE,
    PING_PONG,
    TrackRecord,
    clip_at,
)
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.memory import doubles_at

SLACK = 1e-9  # seconds; sixty steps of 1/60 must reach the end of a one-second clip
_MOST_TURNS = 1e15


@inlined
def open_span(track: TrackRecord) -> None:
    track.span_heading, track.span_turns, track.span_weight = 0, 0, 0.0


@inlined
def heading_of(track: TrackRecord, travel: float) -> int:
    return 1 if (travel > 0) != track.backwards else -1


@inlined
def distance_ahead(track: TrackRecord, heading: int) -> float:
    return track.duration - track.time if heading > 0 else track.time


@compiled
def move(track: TrackRecord, travel: float) -> tuple[float, int]:
    """Plays `travel` seconds of the clip. Returns the time that it set out from, and the ends it reached."""
    heading, length = heading_of(track, travel), track.duration
    if travel == 0:
        return track.time, 0
    if distance_ahead(track, heading) <= 0:
        if track.mode == ONCE or length <= 0:
            if not track.fresh:
                return track.time, 0
        elif track.mode == LOOP:
            track.time, track.fresh = length - track.time, True
        else:
            track.backwards, heading = not track.backwards, -heading
    start, ahead, distance = track.time, distance_ahead(track, heading), abs(travel)
    if track.span_heading == 0:
        track.span_heading, track.span_from, track.span_fresh = heading, start, track.fresh
    track.fresh = False

    if distance < ahead - SLACK:
        track.time += heading * distance
        track.passes += distance / length
        return start, 0
    if track.mode == ONCE or length <= 0:
        track.time, track.passes = (length if heading > 0 else 0.0), max(track.passes, 1.0)
        turns = 1 if track.mode == ONCE else 0
    else:
        beyond = max(distance - ahead, 0.0)
        whole = int(min((beyond + SLACK) / length, _MOST_TURNS))
        into = beyond - whole * length
        into = into if SLACK < into < length else 0.0
        turns = whole + 1
        if track.mode == PING_PONG and turns & 1:
            track.backwards, heading = not track.backwards, -heading
        track.time = into if heading > 0 else length - into
        track.fresh = track.mode == LOOP and into == 0
        track.passes += distance / length
    track.span_turns += turns
    return start, turns


@inlined
def close_span(track: TrackRecord) -> int:
    """Sets and returns `happened`. MARKER may be set for a marker that the span only touches."""
    happened = 0
    if track.span_heading:
        track.span_to, track.span_ends_fresh = track.time, track.fresh
        if track.span_turns and track.mode == ONCE:
            happened = FINISHED
        elif track.span_turns and track.span_weight > 0:
            happened = LOOPED
        if track.span_weight > 0:
            clip = clip_at(track.clip)
            low, high = min(track.span_from, track.time), max(track.span_from, track.time)
            for time in doubles_at(clip.markers, clip.marker_count):
                if track.span_turns or low <= time <= high:
                    happened |= MARKER
    track.happened = happened
    return happened
