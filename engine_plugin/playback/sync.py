"""Lines up the tracks of each sync group. The sampling kernel then keeps them so."""

from collections.abc import Sequence

from engine_plugin.kernels.records import LOOP
from engine_plugin.playback.track_data import TrackData
from engine_plugin.tables.cycle_table import cycle_tables


def align(tracks: Sequence[TrackData]) -> None:
    """Numbers the groups, and puts newcomers in step. A track that shows slips into step over a moment."""
    groups: dict[str, list[TrackData]] = {}
    for track in tracks:
        if track.cue.sync is not None and track.record.duration:
            groups.setdefault(track.cue.sync, []).append(track)
    for number, group in enumerate(groups.values(), 1):
        modes = {track.record.mode for track in group}
        mode = modes.pop() if len(modes) == 1 else None
        members, is_plain = [], True
        for track, cycle in zip(group, cycle_tables(tuple([t.cue.clip for t in group]), mode), strict=True):
            record = track.record
            if cycle is None:
                track.cycle, record.sync, record.knots = None, 0, 0
                record.leads = track.is_new = False
                continue
            track.cycle, record.knots = cycle, cycle.address
            record.sync, record.cycle, record.slip = number, cycle.seconds, 0.0
            members.append(track)
            is_plain = is_plain and cycle.is_plain and not track.cue.sync_offset
        _put_in_step(members, slips=mode == LOOP and not is_plain)


def _put_in_step(members: list[TrackData], slips: bool) -> None:
    running = [track for track in members if not (track.is_new or track.finished)]
    showing = [track for track in running if track.influence]
    guide = (showing or running or [track for track in members if track.is_new] or members)[0]
    phase = guide.phase
    for track in members:
        record = track.record
        if track is not guide and (track.is_new or (slips and not track.influence)):
            record.time = track.time_at(phase)
            record.fresh, record.backwards = guide.record.fresh, guide.record.backwards
        elif slips:
            record.slip = (phase - track.phase + 0.5) % 1 - 0.5
        track.is_new = False
