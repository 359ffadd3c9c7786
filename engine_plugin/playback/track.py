"""What a game holds of a clip that plays."""

import weakref
from typing import Literal, NamedTuple

from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import as_vector, finite
from engine_plugin.assets.clip import Clip
from engine_plugin.assets.errors import unknown_name
from engine_plugin.ecs.lock import locked
from engine_plugin.kernels.playback.warping import WarpRecord
from engine_plugin.playback.changes import Change
from engine_plugin.playback.cue import (
    LOOPS,
    MAX_WEIGHT,
    Loop,
    check_mask,
    checked_offset,
    checked_priority,
    loop_mode,
)
from engine_plugin.playback.mixer import Mixer
from engine_plugin.playback.track_data import TrackData
from engine_plugin.tables.mask_table import Mask, mask_table


class Track:
    """A clip on an `AnimationPlayer`. Setting a value ends any fade or running change of that value.

    Once a track has been stopped or replaced, it can still be read, and writing to it changes nothing else.
    """

    __slots__ = ("__weakref__", "_data", "_mixer")

    def __init__(self, mixer: Mixer, data: TrackData) -> None:
        self._mixer, self._data = weakref.ref(mixer), data

    def __del__(self) -> None:
        handle = self._data.handle
        if handle is not None and handle() in (self, None):
            self._data.handle = None  # A dead reference would cost each track 80 bytes.

    def __repr__(self) -> str:
        return f"<Track {self.name!r} at {self.time:.3f} s, weight {self.weight:.3g}>"

    def __deepcopy__(self, memo: object) -> "Track":
        raise TypeError("a Track belongs to its player: copy the AnimationPlayer, and use its tracks")

    @property
    def clip(self) -> Clip:
        return self._data.cue.clip

    @property
    def name(self) -> str:
        """The clip's name."""
        return self._data.cue.clip.name

    @property
    def time(self) -> float:
        """Seconds into the clip. Setting it seeks, without events or root motion. A sync group follows."""
        return self._data.record.time

    @time.setter
    def time(self, time: float) -> None:
        self._change("time", finite(time, "time"))

    @property
    def speed(self) -> float:
        """1 is as authored, 0 pauses, and below 0 plays backwards."""
        return self._data.record.speed

    @speed.setter
    def speed(self, speed: float) -> None:
        self._change("speed", finite(speed, "speed"))

    @property
    def weight(self) -> float:
        return self._data.record.weight

    @weight.setter
    def weight(self, weight: float) -> None:
        self._change("weight", finite(weight, "weight", 0, MAX_WEIGHT))

    @property
    def enabled(self) -> bool:
        """A disabled track stands still and weighs nothing."""
        return self._data.record.enabled

    @enabled.setter
    def enabled(self, enabled: bool) -> None:
        self._change("enabled", bool(enabled))

    @property
    def loop(self) -> Loop:
        """True, False to hold the last frame, or "ping_pong"."""
        return LOOPS[self._data.record.mode]

    @loop.setter
    @locked
    def loop(self, loop: Loop) -> None:
        if mixer := self._owner():
            mixer.set_mode(self._data, loop_mode(loop))
        else:
            self._data.record.mode = loop_mode(loop)

    @property
    def priority(self) -> int:
        """Tracks of one priority blend together, and are then mixed over those of a lower one."""
        return self._data.record.priority

    @priority.setter
    @locked
    def priority(self, priority: int) -> None:
        self._data.record.priority = checked_priority(priority)
        self._data.cue = self._data.cue._replace(priority=self._data.record.priority)
        if mixer := self._owner():
            mixer.reorder()

    @property
    def mask(self) -> dict[str, float] | None:
        """Weights by joint name, each for the joints below it too. None for the whole rig."""
        return self._data.cue.mask.described() if self._data.cue.mask else None

    @mask.setter
    @locked
    def mask(self, mask: Mask | None) -> None:
        mixer = self._owner()
        table = (
            None if mask is None else mask_table(mixer.rig if mixer and mixer.rig else self.clip.rig, mask)
        )
        check_mask(table, self._data.cue.additive)
        self._data.set_mask(table)
        if mixer:
            mixer.record.stale = mixer.record.corrected = True

    @property
    def sync_offset(self) -> float:
        """How many cycles it runs ahead of its sync group, from -1 to 1. A loop eases to a new value."""
        return self._data.cue.sync_offset

    @sync_offset.setter
    @locked
    def sync_offset(self, offset: float) -> None:
        cue = self._data.cue
        self._data.cue = cue._replace(sync_offset=checked_offset(offset, cue.sync))
        if mixer := self._owner():
            mixer.realign(self._data)

    @property
    def influence(self) -> float:
        """What it counts for now: its weight, times its share of a blend space, or 0 if disabled."""
        return self._data.influence

    @property
    def finished(self) -> bool:
        """Whether a track that does not loop has reached its end, and holds that frame."""
        return self._data.finished

    @locked
    def stop(self, fade: float = 0.0) -> None:
        """Fades this track out, and removes it."""
        fade = finite(fade, "fade", 0)
        if mixer := self._owner():
            mixer.stop([self._data], fade)

    @locked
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
        return Change(mixer.schedule(self._data, given, at, duration, ease))

    @locked
    def warp_to(
        self,
        position: ArrayLike | None,
        yaw: float | None = None,
        *,
        start: float | str = 0.0,
        end: float | str | None = None,
    ) -> None:
        """Bends this track's `RootMotion`, to arrive at a place and yaw in the world.

        It bends between `start` and `end`, which are seconds of the clip or the names of markers. The height
        counts only with `RootMotion(vertical=True)`. Call it again to follow a moving target, or with None to
        stop.
        """
        data = self._data
        if position is None:
            data.set_warp(None)
            return
        first, last = (
            self._moment(start, "start"),
            self._moment(data.record.duration if end is None else end, "end"),
        )
        if not first < last:
            raise ValueError(f"start must come before end, not at {first:.3g} s and {last:.3g} s")
        if data.record.speed < 0:
            raise ValueError("warp_to needs a track that plays forwards")
        heading = 0.0 if yaw is None else finite(yaw, "yaw")
        data.set_warp(
            WarpRecord(
                *as_vector(position, "position"), heading, yaw is not None, first, last, data.record.time
            )
        )

    def _moment(self, moment: float | str, what: str) -> float:
        if not isinstance(moment, str):
            return finite(moment, what, 0, self._data.record.duration)
        times = dict(reversed(self.clip.markers))
        if moment not in times:
            raise unknown_name("marker", moment, times)
        return times[moment]

    def _owner(self) -> Mixer | None:
        return None if self._data.removed else self._mixer()

    @locked
    def _change(self, field: str, value: float) -> None:
        if mixer := self._owner():
            mixer.change(self._data, field, value)
        else:
            setattr(self._data.record, field, value)


class AnimationEvent(NamedTuple):
    kind: Literal["marker", "looped", "finished"]
    name: str  # the marker's, or else the clip's
    track: Track


def track_for(mixer: Mixer, data: TrackData) -> Track:
    """The same `Track` every time, for as long as the game holds it."""
    track: Track | None = data.handle() if data.handle else None
    if track is None:
        track = Track(mixer, data)
        data.handle = weakref.ref(track)
    return track
