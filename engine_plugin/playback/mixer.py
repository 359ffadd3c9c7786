"""What happens to a player's tracks: fades, the queue and scheduled changes."""

from bisect import insort
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

from engine_plugin.assets.arrays import finite
from engine_plugin.assets.clip import Clip, Clips
from engine_plugin.assets.rig import Pose
from engine_plugin.kernels.records import LOOP, ONCE, RampRecord
from engine_plugin.playback.changes import ScheduledChange
from engine_plugin.playback.cue import (
    ClipKey,
    Cue,
    Loop,
    Queued,
    check_mask,
    check_queue,
    checked_offset,
    checked_priority,
    loop_mode,
)
from engine_plugin.playback.ramps import Ramped, end_of
from engine_plugin.playback.track_data import TrackData
from engine_plugin.playback.track_list import TrackList
from engine_plugin.tables.mask_table import Mask, mask_table

_LEVEL = attrgetter("record.additive", "record.priority")
_SCRUB = 0.1  # A seek of more seconds than this is a cut, which need not be continuous.
_UNSEEN = 1e-4  # a track that is fading out and weighs less is not worth another fade


class Mixer(TrackList):
    """The core of an `AnimationPlayer`. Only `cue` checks its arguments."""

    __slots__ = ("__weakref__", "clips", "controllers")

    def __init__(self, clips: Clips) -> None:
        super().__init__()
        self.clips = clips
        self.controllers: dict[type, Any] = {}  # Those that chose its tracks, to stop them when one goes.

    def cue(
        self,
        key: ClipKey,
        loop: Loop,
        speed: float,
        priority: int,
        mask: Mask | None,
        additive: bool | Pose,
        sync: str | None,
        sync_offset: float = 0.0,
    ) -> Cue:
        """Checks the arguments of a request to play."""
        clip = key if isinstance(key, Clip) else self.clips[key]
        if clip.rig is not self.rig:
            self.check_clip(clip)
        if not isinstance(additive, bool) and not (
            isinstance(additive, Pose) and additive.rig.matches(clip.rig)
        ):
            raise ValueError(f"additive must be True, False or a Pose of the clip's rig, not {additive!r}")
        if not (sync is None or isinstance(sync, str)):
            raise TypeError(f"sync must be the name of a group, not {sync!r}")
        if sync_offset:
            sync_offset = checked_offset(sync_offset, sync)
        table = None if mask is None else mask_table(self.rig or clip.rig, mask)
        if table:
            check_mask(table, additive)
        mode = LOOP if loop is True else loop_mode(loop)
        priority = checked_priority(priority) if priority != 0 else 0
        # This is the quick way to make a named tuple, and a crowd makes thousands.
        return tuple.__new__(
            Cue, (clip, mode, finite(speed, "speed"), priority, table, additive, sync, sync_offset, None)
        )

    def add(self, cue: Cue, weight: float, time: float | None = None) -> TrackData:
        """Adds a track, at the start of its clip or in step with its sync group. Call `relink` next."""
        if self.rig is None:
            self.rig = cue.clip.rig
        track = TrackData(cue)
        self.unlink()
        self._load_tables(track)
        record = track.record
        record.weight = weight
        if time is not None and 0 <= time <= cue.clip.duration:
            record.time = time
        elif time is not None:
            track.seek(time)
        elif cue.speed < 0:
            record.time = record.duration
        if cue.sync is not None:
            self.is_aligned = False
        insort(self.tracks, track, key=_LEVEL)
        return track

    def switch(
        self, cues: Sequence[Cue], level: tuple[bool, int], fade: float, restart: bool
    ) -> list[TrackData]:
        """Crossfades a level to these cues. All its weights move together, so their total stays even."""
        self.unlink()
        others = [track for track in self.tracks if track.cue.level == level]
        chosen = []
        for cue in cues:
            resumed = None if restart else next((t for t in others if _can_resume(t, cue)), None)
            if resumed is None:
                chosen.append(self.add(cue, 0.0))
            else:
                others.remove(resumed)
                chosen.append(resumed)
                self.is_aligned &= cue.sync_offset == resumed.cue.sync_offset
                resumed.cue, resumed.record.enabled = cue, True
                self.set_mode(resumed, cue.mode)
                self._set(resumed, "speed", cue.speed)
        self.align()  # The newcomers take their phase from the tracks that are about to go.
        for track in chosen:
            self._fade(track, 1.0, fade)
        self._fade_out(others, fade)
        if chosen:
            self.leads[level] = chosen[0]
        if not fade:
            self.cut()
        self.relink()
        return chosen

    def carry_on(self, track: TrackData, cue: Cue) -> bool:
        """Lets a running track stand for `cue`, if it can. It takes only the options that are new."""
        if not _can_resume(track, cue):
            return False
        if cue.speed != track.cue.speed:
            self.change(track, "speed", cue.speed)
        if cue.mode != track.cue.mode:
            self.set_mode(track, cue.mode)
        old, track.cue = track.cue, cue
        if cue.sync_offset != old.sync_offset:
            self.realign(track)
        return True

    def reorder(self) -> None:
        """Follows a change of a track's priority."""
        self.leads = {level: lead for level, lead in self.leads.items() if lead.cue.level == level}
        self.tracks.sort(key=_LEVEL)
        self.relink()

    def realign(self, track: TrackData) -> None:
        """Follows a change to how a track plays in its sync group, if it has one."""
        if track.cue.sync is not None:
            self.is_aligned = False
            self.relink()

    def set_mode(self, track: TrackData, mode: int) -> None:
        if mode != track.record.mode:
            self.collect_events()  # They are read by the mode that they happened in.
            track.record.mode, track.record.backwards = mode, False
            self.realign(track)

    def enqueue(self, queued: Queued) -> None:
        assert queued.cue is not None
        level = queued.cue.level
        staying = [track for track in self.tracks if track.cue.level == level and not track.leaving]
        lead = self.leads.get(level) or (staying[-1] if staying else None)
        if lead is None or (lead.finished and not lead.queue):
            self.switch([queued.cue], level, queued.fade, restart=False)
        else:
            waiting = lead.queue if lead.queue and lead.queue[-1].cue else lead.queue[:-1]  # Less a fade-out.
            check_queue(len(waiting) + 1)
            lead.queue = (*waiting, queued)
            self.relink()

    def clear(self) -> None:
        """Drops everything that plays or is planned, and tells controllers to look again."""
        self.unlink()
        self._fade_out(list(self.tracks), 0.0)
        self.drop_ramp("priority_blend")
        self.agenda, self.started = [], {}
        self.cut()
        self.record.generation += 1
        self.relink()

    def stop(self, tracks: Iterable[TrackData], fade: float) -> None:
        """Asking again, as a game does on every frame, never draws a fade out."""
        self.unlink()
        end = self.record.clock + fade
        self._fade_out([t for t in tracks if not t.leaving or end_of(t.ramps["weight"]) > end], fade)
        self.relink()

    def change(self, track: TrackData | None, field: str, value: float) -> None:
        """Sets a field of a track, or of the player, at once."""
        for holder, target in self._affected(track, field, value):
            self._set(holder, field, target)
        self.record.stale = True

    def schedule(
        self,
        track: TrackData | None,
        targets: dict[str, float],
        at: float | None,
        duration: float,
        ease: bool,
    ) -> ScheduledChange:
        start = self.record.clock if at is None else max(finite(at, "at"), self.record.clock)
        change = ScheduledChange(track, targets, start, finite(duration, "duration", 0), bool(ease))
        self.unlink()
        if start <= self.record.clock:
            self._begin(change)
        else:
            self.agenda = [pending for pending in self.agenda if not pending.cancelled]
            insort(self.agenda, change, key=attrgetter("at"))
        self.relink()
        return change

    def catch_up(self) -> None:
        """Does what the sampling kernel stopped for."""
        self.unlink()
        self.collect_events()
        clock = self.record.clock
        self.end_ramps(clock)
        for track in list(self.tracks):
            track.end_ramps(clock)
            if track.leaving and "weight" not in track.ramps:
                self._remove(track)
        if self.offset is not None and self.offset.record.end <= clock:
            self.record.offset, self.offset = 0, None
        while self.agenda and self.agenda[0].at <= clock:
            self._begin(self.agenda.pop(0))
        for track in [
            t for t in self.tracks if t.queue and (t.record.span_turns or t.finished or not t.record.duration)
        ]:
            self._play_next(track)
        self.relink()

    def _play_next(self, track: TrackData) -> None:
        """Starts what is queued after a track, and hands the rest of the queue on."""
        if not track.queue:
            return
        (cue, fade), *later = track.queue
        track.queue = ()
        if cue is None:
            self.stop([track], fade)
        else:
            (successor,) = self.switch([cue], cue.level, fade, restart=True)
            successor.queue = tuple(later)

    def _affected(self, track: TrackData | None, field: str, value: float) -> list[tuple[Ramped, float]]:
        """Whose field a change sets, and to what: a seek takes the whole sync group along."""
        if track is None:
            return [(self, value)]
        if field != "time" or not track.record.sync:
            return [(track, value)]
        time = track.within(value)[0]
        group = [other for other in self.tracks if other.record.sync == track.record.sync]
        return [(other, time if other is track else other.time_at(track.phase_at(time))) for other in group]

    def _set(self, holder: Ramped, field: str, value: float) -> None:
        holder.drop_ramp(field)
        if isinstance(holder, TrackData):
            if field == "time":
                if self.flips and abs(value - holder.record.time) > _SCRUB:
                    self.record.flips, self.flips = 0, None
                holder.seek(value)
                holder.record.slip = 0.0
                return
            if field == "weight":
                holder.leaving = False
        setattr(holder.record, field, value)

    def _ramp(
        self, holder: Ramped, field: str, target: float, duration: float, ease: bool
    ) -> RampRecord | None:
        clock = self.record.clock
        if clock + duration <= clock or field == "enabled":
            self._set(holder, field, target)
            return None
        if isinstance(holder, TrackData):
            holder.leaving &= field != "weight"
            if field == "time":
                target = holder.within(target)[0]
        ramp = RampRecord(clock, duration, getattr(holder.record, field), target, ease)
        holder.start_ramp(field, ramp)
        return ramp

    def _begin(self, change: ScheduledChange) -> None:
        track = change.track
        if change.cancelled:
            return
        for field, value in change.targets.items():
            if field == "weight" and track is not None and track.leaving:
                continue  # what was planned for a track must not bring it back once it has been stopped
            for holder, target in self._affected(track, field, value):
                if ramp := self._ramp(holder, field, target, change.duration, change.ease):
                    change.started.append((holder, field, ramp))

    def _fade(self, track: TrackData, weight: float, fade: float) -> None:
        self._ramp(track, "weight", weight, fade, False)

    def _fade_out(self, tracks: Iterable[TrackData], fade: float) -> None:
        for track in tracks:
            track.queue = ()
            if track in self.leads.values():
                self.leads = {level: lead for level, lead in self.leads.items() if lead is not track}
            self._fade(track, 0.0, fade if track.record.weight > _UNSEEN else 0.0)
            track.leaving = True
            if not track.ramps.get("weight"):
                self._remove(track)


def _can_resume(track: TrackData, cue: Cue) -> bool:
    """Whether playing `cue` carries this track on. A one-shot that was left, or is over, starts afresh."""
    old = track.cue
    same = (old.clip, old.mask, old.additive, old.sync, old.slot) == (
        cue.clip,
        cue.mask,
        cue.additive,
        cue.sync,
        cue.slot,
    )
    return same and not track.finished and not (track.leaving and cue.mode == ONCE)
