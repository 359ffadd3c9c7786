"""One clip as it plays."""

import weakref
from typing import TYPE_CHECKING

from engine_plugin.assets.arrays import finite
from engine_plugin.assets.clip import Clip
from engine_plugin.kernels.records import ONCE, TrackRecord
from engine_plugin.kernels.runtime.memory import address_of
from engine_plugin.playback.changes import Change
from engine_plugin.playback.cue import LOOPS, MAX_WEIGHT, Cue, Loop, Queued, checked_priority, loop_mode
from engine_plugin.playback.ramps import Ramped
from engine_plugin.tables.mask_table import Mask, mask_table

if TYPE_CHECKING:
    from engine_plugin.playback.mixer import Mixer


class Track(Ramped):
    """A clip on an `AnimationPlayer`. Setting a value ends any fade or running change of that value.

    Once a track has been stopped or replaced, it can still be read, and writing to it changes nothing else.
    """

    __slots__ = ("_address", "_cue", "_leaving", "_mixer", "_queue", "_space", "_tables")

    _record: TrackRecord

    def __init__(self, mixer: "Mixer", cue: Cue) -> None:
        self._mixer: weakref.ref[Mixer] | None = weakref.ref(mixer)
        self._cue = cue
        self._ramps = {}
        self._leaving = False  # removed when its weight ramp ends
        self._queue: tuple[Queued, ...] = ()
        self._tables: tuple[object, ...] = ()  # what the record's addresses point into
        self._space: object = None
        record = self._record = TrackRecord()
        self._address = address_of(record)
        record.duration, record.speed, record.mode = cue.clip.duration, cue.speed, cue.mode
        record.share, record.enabled, record.fresh = 1.0, True, True
        record.priority, record.additive = cue.priority, bool(cue.additive)
        record.mask = cue.mask.address if cue.mask else 0

    def __repr__(self) -> str:
        return f"<Track {self.name!r} at {self.time:.3f} s, weight {self.weight:.3g}>"

    def __deepcopy__(self, memo: object) -> "Track":
        raise TypeError("a Track belongs to its player: copy the AnimationPlayer, and use its tracks")

    @property
    def clip(self) -> Clip:
        return self._cue.clip

    @property
    def name(self) -> str:
        """The clip's name."""
        return self._cue.clip.name

    @property
    def time(self) -> float:
        """Seconds into the clip. Setting it seeks, without events or root motion. A sync group follows."""
        return self._record.time

    @time.setter
    def time(self, time: float) -> None:
        self._change("time", finite(time, "time"))

    @property
    def speed(self) -> float:
        """1 is as authored, 0 pauses, and below 0 plays backwards."""
        return self._record.speed

    @speed.setter
    def speed(self, speed: float) -> None:
        self._change("speed", finite(speed, "speed"))

    @property
    def weight(self) -> float:
        return self._record.weight

    @weight.setter
    def weight(self, weight: float) -> None:
        self._change("weight", finite(weight, "weight", 0, MAX_WEIGHT))

    @property
    def enabled(self) -> bool:
        """A disabled track stands still and weighs nothing."""
        return self._record.enabled

    @enabled.setter
    def enabled(self, enabled: bool) -> None:
        self._change("enabled", bool(enabled))

    @property
    def loop(self) -> Loop:
        """True, False to hold the last frame, or "ping_pong"."""
        return LOOPS[self._record.mode]

    @loop.setter
    def loop(self, loop: Loop) -> None:
        mode = loop_mode(loop)
        if mode != self._record.mode:
            if mixer := self._owner():
                mixer.collect_events()  # they are read by the mode that they happened in
            self._record.mode, self._record.backwards = mode, False

    @property
    def priority(self) -> int:
        """Tracks of one priority blend together, and are then mixed over those of a lower one."""
        return self._record.priority

    @priority.setter
    def priority(self, priority: int) -> None:
        self._record.priority = checked_priority(priority)
        self._cue = self._cue._replace(priority=self._record.priority)
        if mixer := self._owner():
            mixer.leads = {level: lead for level, lead in mixer.leads.items() if lead._cue.level == level}
            mixer.relink()

    @property
    def mask(self) -> dict[str, float] | None:
        """Weights by joint name, each for the joints below it too. None for the whole rig."""
        return dict(self._cue.mask.weights) if self._cue.mask else None

    @mask.setter
    def mask(self, mask: Mask | None) -> None:
        mixer = self._owner()
        table = (
            None if mask is None else mask_table(mixer.rig if mixer and mixer.rig else self.clip.rig, mask)
        )
        self._record.mask = table.address if table else 0
        self._cue = self._cue._replace(mask=table)
        if mixer:
            mixer.record.stale = True

    @property
    def influence(self) -> float:
        """What it counts for now: its weight, times its share of a blend space, or 0 if disabled."""
        return self._record.weight * self._record.share if self._record.enabled else 0.0

    @property
    def finished(self) -> bool:
        """Whether a track that does not loop has reached its end, and holds that frame."""
        record = self._record
        return record.mode == ONCE and record.time == (0.0 if record.speed < 0 else record.duration)

    def stop(self, fade: float = 0.0) -> None:
        """Fades this track out, and removes it."""
        fade = finite(fade, "fade", 0)
        if mixer := self._owner():
            mixer.stop([self], fade)

    def schedule(
        self,
        *,
        speed: float | None = None,
        weight: float | None = None,
        time: float | None = None,
        enabled: bool | None = None,
        at: float | None = None,
        duration: float = 0.0,
        ease: bool = False,
    ) -> Change:
        """Takes the given values to their targets over `duration` seconds, linearly or with ease-in-out.

        It starts when the player's clock reads `at`, by default now. `enabled` switches at the start.
        """
        targets = {
            "speed": None if speed is None else finite(speed, "speed"),
            "weight": None if weight is None else finite(weight, "weight", 0, MAX_WEIGHT),
            "time": None if time is None else finite(time, "time"),
            "enabled": None if enabled is None else bool(enabled),
        }
        given = {field: target for field, target in targets.items() if target is not None}
        if not given:
            raise TypeError("schedule needs one of speed, weight, time and enabled")
        mixer = self._owner()
        if mixer is None:
            raise ValueError(f"track {self.name!r} has been removed from its player")
        return mixer.schedule(self, given, at, duration, ease)

    def _owner(self) -> "Mixer | None":
        return None if self._mixer is None else self._mixer()

    def _change(self, field: str, value: float) -> None:
        if mixer := self._owner():
            mixer.change(self, field, value)
        else:
            setattr(self._record, field, value)

    def _within(self, time: float) -> tuple[float, bool]:
        """A time brought into the clip, and whether that is on the return leg of a ping-pong."""
        length, loop = self._record.duration, self.loop
        if 0 <= time <= length:
            return time, self._record.backwards
        if not loop or not length:
            return min(max(time, 0.0), length), False
        laps, into = divmod(time, length)
        return (length - into, True) if loop == "ping_pong" and laps % 2 else (into, False)

    def _seek(self, time: float) -> None:
        record = self._record
        time, record.backwards = self._within(time)
        if time != record.time:
            record.time, record.fresh = time, True

    def _time_in_step_with(self, other: "Track", time: float) -> float:
        """Where this track is in its sync group when `other` is at `time`."""
        phase = time / other._record.duration
        return self._record.duration * (phase if (self.speed < 0) == (other.speed < 0) else 1 - phase)
