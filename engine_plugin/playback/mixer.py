"""What happens to a player's tracks: fades, the queue and scheduled changes."""

from bisect import insort
from collections.abc import Iterable, Sequence
from operator import attrgetter

from engine_plugin.assets.arrays import finite
from engine_plugin.kernels.records import ONCE, RampRecord
from engine_plugin.playback.changes import Change
from engine_plugin.playback.cue import LOOPS, Cue, Queued
from engine_plugin.playback.ramps import Ramped, end_of
from engine_plugin.playback.track import Track
from engine_plugin.playback.track_list import TrackList

_UNSEEN = 1e-4  # a track that is fading out and weighs less is not worth another fade


class Mixer(TrackList):
    """Arguments are already checked here. `AnimationPlayer` is the public face."""

    __slots__ = ("__weakref__",)

    def add(self, cue: Cue, weight: float, time: float | None = None) -> Track:
        """Adds a track, at the start of its clip or in step with its sync group. Call `relink` next."""
        if self.rig is None:
            self.rig = cue.clip.rig
        track = Track(self, cue)
        self._load_tables(track)
        record = track._record
        record.weight = weight
        if time is not None:
            track._seek(time)
        elif cue.speed < 0:
            record.time = record.duration
        if cue.sync is not None:
            group = [other for other in self.tracks if other._cue.sync == cue.sync]
            record.sync = (
                group[0]._record.sync if group else 1 + max([0, *(t._record.sync for t in self.tracks)])
            )
            for other in group:
                if other._record.duration and not other.finished:
                    record.time = track._time_in_step_with(other, other.time)
                    record.fresh, record.backwards = other._record.fresh, other._record.backwards
                    break
        self.tracks.append(track)
        return track

    def switch(self, cues: Sequence[Cue], level: tuple[bool, int], fade: float, restart: bool) -> list[Track]:
        """Crossfades a level to these cues. All its weights move together, so their total stays even."""
        others = [track for track in self.tracks if track._cue.level == level]
        chosen = []
        for cue in cues:
            resumed = None if restart else next((t for t in others if _can_resume(t, cue)), None)
            if resumed is None:
                chosen.append(self.add(cue, 0.0))
            else:
                others.remove(resumed)
                chosen.append(resumed)
                resumed._cue, resumed.loop, resumed._record.enabled = cue, LOOPS[cue.mode], True
                self._set(resumed, "speed", cue.speed)
        for track in chosen:
            self._fade(track, 1.0, fade)
        self._fade_out(others, fade)
        if chosen:
            self.leads[level] = chosen[0]
        if not fade:
            self.offset = None
        self.relink()
        return chosen

    def carry_on(self, track: Track, cue: Cue) -> bool:
        """Lets a running track stand for `cue`, if it can. It takes only the options that are new."""
        if not _can_resume(track, cue):
            return False
        if cue.speed != track._cue.speed:
            track.speed = cue.speed
        if cue.mode != track._cue.mode:
            track.loop = LOOPS[cue.mode]
        track._cue = cue
        return True

    def enqueue(self, queued: Queued) -> None:
        assert queued.cue is not None
        level = queued.cue.level
        staying = [track for track in self.tracks if track._cue.level == level and not track._leaving]
        lead = self.leads.get(level) or (staying[-1] if staying else None)
        if lead is None or (lead.finished and not lead._queue):
            self.switch([queued.cue], level, queued.fade, restart=False)
        else:
            lead._queue = (*(earlier for earlier in lead._queue if earlier.cue), queued)
            self.relink()

    def clear(self) -> None:
        """Drops everything that plays or is planned, and tells controllers to look again."""
        self._fade_out(list(self.tracks), 0.0)
        self._drop_ramp("priority_blend")
        self.agenda, self.offset, self.started = [], None, {}
        self.record.generation += 1
        self.relink()

    def stop(self, tracks: Iterable[Track], fade: float) -> None:
        """Asking again, as a game does on every frame, never draws a fade out."""
        end = self.record.clock + fade
        self._fade_out([t for t in tracks if not t._leaving or end_of(t._ramps["weight"]) > end], fade)
        self.relink()

    def change(self, track: Track | None, field: str, value: float) -> None:
        """Sets a field of a track, or of the player, at once."""
        for holder, target in self._affected(track, field, value):
            self._set(holder, field, target)
        self.record.stale = True

    def schedule(
        self, track: Track | None, targets: dict[str, float], at: float | None, duration: float, ease: bool
    ) -> Change:
        start = self.record.clock if at is None else max(finite(at, "at"), self.record.clock)
        change = Change(track, targets, start, finite(duration, "duration", 0), bool(ease))
        if start <= self.record.clock:
            self._begin(change)
        else:
            self.agenda = [pending for pending in self.agenda if not pending._cancelled]
            insort(self.agenda, change, key=attrgetter("_at"))
        self.relink()
        return change

    def catch_up(self) -> None:
        """Does what the sampling kernel stopped for."""
        self.collect_events()
        clock = self.record.clock
        self._end_ramps(clock)
        for track in list(self.tracks):
            track._end_ramps(clock)
            if track._leaving and "weight" not in track._ramps:
                self._remove(track)
        if self.offset is not None and self.offset.end <= clock:
            self.offset = None
        while self.agenda and self.agenda[0]._at <= clock:
            self._begin(self.agenda.pop(0))
        for track in [
            t for t in self.tracks if t._queue and (t._record.span_turns or t.finished or not t.clip.duration)
        ]:
            self._play_next(track)
        self.relink()

    def _play_next(self, track: Track) -> None:
        """Starts what is queued after a track, and hands the rest of the queue on."""
        if not track._queue:
            return
        (cue, fade), *later = track._queue
        track._queue = ()
        if cue is None:
            self.stop([track], fade)
        else:
            (successor,) = self.switch([cue], cue.level, fade, restart=True)
            successor._queue = tuple(later)

    def _affected(self, track: Track | None, field: str, value: float) -> list[tuple[Ramped, float]]:
        """Whose field a change sets, and to what: a seek takes the whole sync group along."""
        if track is None:
            return [(self, value)]
        if field != "time" or not track._record.sync or not track._record.duration:
            return [(track, value)]
        time = track._within(value)[0]
        group = [other for other in self.tracks if other._record.sync == track._record.sync]
        return [(other, time if other is track else other._time_in_step_with(track, time)) for other in group]

    def _set(self, holder: Ramped, field: str, value: float) -> None:
        holder._drop_ramp(field)
        if isinstance(holder, Track):
            if field == "time":
                holder._seek(value)
                return
            if field == "weight":
                holder._leaving = False
        setattr(holder._record, field, value)

    def _ramp(
        self, holder: Ramped, field: str, target: float, duration: float, ease: bool
    ) -> RampRecord | None:
        clock = self.record.clock
        if clock + duration <= clock or field == "enabled":
            self._set(holder, field, target)
            return None
        if isinstance(holder, Track):
            holder._leaving &= field != "weight"
            if field == "time":
                target = holder._within(target)[0]
        ramp = RampRecord(clock, duration, getattr(holder._record, field), target, ease)
        holder._start_ramp(field, ramp)
        return ramp

    def _begin(self, change: Change) -> None:
        track = change._track
        if change._cancelled:
            return
        for field, value in change._targets.items():
            if field == "weight" and track is not None and track._leaving:
                continue  # what was planned for a track must not bring it back once it has been stopped
            for holder, target in self._affected(track, field, value):
                if ramp := self._ramp(holder, field, target, change._duration, change._ease):
                    change._started.append((holder, field, ramp))

    def _fade(self, track: Track, weight: float, fade: float) -> None:
        self._ramp(track, "weight", weight, fade, False)

    def _fade_out(self, tracks: Iterable[Track], fade: float) -> None:
        for track in tracks:
            track._queue = ()
            if track in self.leads.values():
                self.leads = {level: lead for level, lead in self.leads.items() if lead is not track}
            self._fade(track, 0.0, fade if track.weight > _UNSEEN else 0.0)
            track._leaving = True
            if not track._ramps.get("weight"):
                self._remove(track)


def _can_resume(track: Track, cue: Cue) -> bool:
    """Whether playing `cue` carries this track on. A one-shot that was left, or is over, starts afresh."""
    old = track._cue
    same = (old.clip, old.mask, old.additive, old.sync, old.slot) == (
        cue.clip,
        cue.mask,
        cue.additive,
        cue.sync,
        cue.slot,
    )
    return same and not track.finished and not (track._leaving and cue.mode == ONCE)
