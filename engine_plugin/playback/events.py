"""Reads the events out of what a track has just played."""

from typing import Literal, TypeAlias

from engine_plugin.kernels.records import FINISHED, LOOP, LOOPED, MARKER
from engine_plugin.playback.track_data import TrackData

# The esper event of each kind, and the kernel's bit for it.
EVENT_NAMES = {"marker": "animation_marker", "looped": "animation_looped", "finished": "animation_finished"}
EVENT_BITS = {"animation_marker": MARKER, "animation_looped": LOOPED, "animation_finished": FINISHED}

MOST_PASSES = 10_000  # of one track in one tick; those beyond raise no events


# Its kind, the name of the marker or else of the clip, and the track.
Event: TypeAlias = tuple[Literal["marker", "looped", "finished"], str, TrackData]


def span_events(track: TrackData) -> list[tuple[float, Event]]:
    """The events in order, each with how far through the span it came, from 0 to 1."""
    record, clip = track.record, track.cue.clip
    markers = clip.markers if record.happened & MARKER else ()
    turns = record.span_turns
    if turns > MOST_PASSES:
        turns = MOST_PASSES - turns % 2  # a ping-pong must come out heading the right way

    found: list[tuple[float, Event]] = []
    start, forwards, from_start, played = record.span_from, record.span_heading > 0, record.span_fresh, 0.0
    for leg in range(turns + 1):
        if leg == turns and (record.span_ends_fresh or record.happened & FINISHED):
            break
        end = record.span_to if leg == turns else clip.duration if forwards else 0.0
        for name, time in markers if forwards else reversed(markers):
            if from_start if time == start else start < time <= end or end <= time < start:
                found.append((played + abs(time - start), ("marker", name, track)))
        played += abs(end - start)
        if leg < turns and record.happened & (LOOPED | FINISHED):
            ending: Event = ("finished" if record.happened & FINISHED else "looped", clip.name, track)
            found.append((played, ending))
        from_start = record.mode == LOOP
        start, forwards = (clip.duration - end, forwards) if from_start else (end, not forwards)
    return [(distance / played if played else 0.0, event) for distance, event in found]
