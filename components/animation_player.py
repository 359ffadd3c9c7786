"""Plays and mixes clips."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Self

from engine_plugin.assets.arrays import finite
from engine_plugin.assets.clip import Clip, Clips
from engine_plugin.assets.rig import Pose
from engine_plugin.ecs.component import Component
from engine_plugin.playback import inertia, saving
from engine_plugin.playback.changes import Change
from engine_plugin.playback.cue import MAX_WEIGHT, ClipKey, Cue, Loop, Queued, checked_priority, loop_mode
from engine_plugin.playback.events import AnimationEvent
from engine_plugin.playback.mixer import Mixer
from engine_plugin.playback.track import Track
from engine_plugin.tables.mask_table import Mask, mask_table


class AnimationPlayer(Component):
    """Any number of weighted tracks, mixed into the entity's `Skeleton`.

    A clip is given by name, by index into `clips`, or as any `Clip` of the same rig. A clip weighs only on
    what it keys. Weights that total over 1 are normalised, and below 1 the rest pose fills the remainder.
    """

    __slots__ = ("_clips", "_controllers", "_mixer")

    def __init__(self, clips: Iterable[Clip] = ()) -> None:
        self._clips = clips if isinstance(clips, Clips) else Clips(clips)
        self._mixer = Mixer()
        self._controllers: dict[type, Any] = {}  # those that chose its tracks, to stop them when one goes

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = type(self)(self._clips)
        twin._mixer.rig, twin._mixer.extraction = self._mixer.rig, self._mixer.extraction
        saving.load_mixer(twin._mixer, saving.save_mixer(self._mixer, lambda clip: clip), lambda clip: clip)
        return twin

    @property
    def clips(self) -> Clips:
        return self._clips

    @property
    def tracks(self) -> tuple[Track, ...]:
        """All that are playing or fading, lowest priority first."""
        return tuple(self._mixer.tracks)

    @property
    def current(self) -> Track | None:
        """Of the lowest priority, the track last played, or else the heaviest. None after `stop`."""
        staying = [track for track in self._mixer.tracks if not track._leaving]
        if not staying:
            return None
        level = staying[0]._cue.level
        lead = self._mixer.leads.get(level)
        if lead is not None and lead._space is None:
            return lead
        return max(
            (track for track in staying if track._cue.level == level), key=lambda track: track.influence
        )

    @property
    def clock(self) -> float:
        """Seconds that this player has been ticked for. Scheduled changes go by it."""
        return self._mixer.record.clock

    @property
    def priority_blend(self) -> float:
        """How much of a higher priority is mixed over a lower one, from 0 to 1. It starts at 1."""
        return self._mixer.record.priority_blend

    @priority_blend.setter
    def priority_blend(self, value: float) -> None:
        self._mixer.change(None, "priority_blend", finite(value, "priority_blend", 0, 1))

    @property
    def events(self) -> tuple[AnimationEvent, ...]:
        """What happened in the latest tick, in order."""
        return tuple(self._mixer.events())

    def play(
        self,
        clip: ClipKey,
        *,
        fade: float = 0.0,
        loop: Loop = True,
        speed: float = 1.0,
        restart: bool = False,
        inertial: bool = False,
        fade_out: float | None = None,
        priority: int = 0,
        mask: Mask | None = None,
        additive: bool | Pose = False,
        sync: str | None = None,
    ) -> Track:
        """Crossfades from the other tracks of this priority to `clip`, over `fade` seconds.

        A clip that is already running goes on, unless you ask to `restart`. With `inertial` the old tracks go
        at once, and the pose glides over from where they left it. With `fade_out` the track fades away by
        itself when it reaches its end. `add_track` describes the other options.
        """
        cue, fade = self._cue(clip, loop, speed, priority, mask, additive, sync), finite(fade, "fade", 0)
        ending = () if fade_out is None else (Queued(None, finite(fade_out, "fade_out", 0)),)
        track = self._mixer.leads.get(cue.level)
        if track is None or restart or not self._mixer.carry_on(track, cue):
            if ending and track and track._cue.slot:
                warnings.warn(
                    f"{cue.clip.name!r} replaces the tracks of a state machine or blend space, which do "
                    f"not come back when it fades out. To layer it, pass priority={priority + 1}",
                    RuntimeWarning,
                    stacklevel=2,
                )
            with inertia.gliding(self._mixer, cue.level, fade, inertial) as crossfade:
                (track,) = self._mixer.switch([cue], cue.level, crossfade, restart)
        if ending and not track._queue:
            track._queue = ending
            self._mixer.relink()
        return track

    def add_track(
        self,
        clip: ClipKey,
        *,
        weight: float = 1.0,
        time: float = 0.0,
        speed: float = 1.0,
        loop: Loop = True,
        priority: int = 0,
        mask: Mask | None = None,
        additive: bool | Pose = False,
        sync: str | None = None,
    ) -> Track:
        """Plays `clip` beside the other tracks.

        `mask` is a joint, several, or weights by joint; each covers the joints below it. An `additive` track
        adds its difference from a reference pose: the one given, or for True its own first frame. Tracks
        with the same `sync` name share one phase, which a newcomer takes on in place of `time`.
        """
        cue = self._cue(clip, loop, speed, priority, mask, additive, sync)
        track = self._mixer.add(cue, finite(weight, "weight", 0, MAX_WEIGHT), finite(time, "time"))
        self._mixer.relink()
        return track

    def queue(
        self,
        clip: ClipKey,
        *,
        fade: float = 0.0,
        loop: Loop = True,
        speed: float = 1.0,
        priority: int = 0,
        mask: Mask | None = None,
    ) -> None:
        """Plays `clip` when what was last played or queued at this priority reaches its end.

        With nothing to wait for, it plays now. `play` of another clip and `stop` empty the queue.
        """
        queued = Queued(self._cue(clip, loop, speed, priority, mask, False, None), finite(fade, "fade", 0))
        self._mixer.enqueue(queued)

    def stop(self, fade: float = 0.0, *, priority: int | None = None) -> None:
        """Fades to the rest pose. With `priority`, only the tracks of that priority stop."""
        fade = finite(fade, "fade", 0)
        if priority is None and not fade:
            self._mixer.offset = None
        self._mixer.stop([track for track in self._mixer.tracks if priority in (None, track.priority)], fade)

    def schedule(
        self, *, priority_blend: float, at: float | None = None, duration: float = 0.0, ease: bool = False
    ) -> Change:
        """Like `Track.schedule`, for the priority blend."""
        targets = {"priority_blend": finite(priority_blend, "priority_blend", 0, 1)}
        return self._mixer.schedule(None, targets, at, duration, ease)

    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game: tracks, fades, the queue and scheduled changes. Clips go by name."""
        return saving.save_mixer(self._mixer, self._name_clip)

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Carries on from what `get_state` gave, with new `Track` objects. On an error, nothing changes."""
        trial = Mixer()
        trial.rig = self._mixer.rig
        with saving.reading(state, "AnimationPlayer"):
            saving.load_mixer(trial, state, self._find_clip)
        self._mixer.clear()
        saving.load_mixer(self._mixer, state, self._find_clip)

    def _name_clip(self, clip: Clip) -> list[Any]:
        """Its name, and which of the clips of that name it is."""
        namesakes = [known for known in self._clips if known.name == clip.name]
        if clip not in namesakes:
            raise ValueError(
                f"this player is playing a clip {clip.name!r} that is not one of its own, so a saved state "
                "could not find it again. Add it with model.with_clips before the player is made"
            )
        return [clip.name, namesakes.index(clip)]

    def _find_clip(self, saved: list[Any]) -> Clip:
        name, place = str(saved[0]), int(saved[1])
        return [clip for clip in self._clips if clip.name == name][place] if place else self._clips[name]

    def _cue(
        self,
        key: ClipKey,
        loop: Loop,
        speed: float,
        priority: int,
        mask: Mask | None,
        additive: bool | Pose,
        sync: str | None,
    ) -> Cue:
        clip = key if isinstance(key, Clip) else self._clips[key]
        self._mixer.check_clip(clip)
        if not isinstance(additive, bool) and not (
            isinstance(additive, Pose) and additive.rig.matches(clip.rig)
        ):
            raise ValueError(f"additive must be True, False or a Pose of the clip's rig, not {additive!r}")
        if not isinstance(sync, str | None):
            raise TypeError(f"sync must be the name of a group, not {sync!r}")
        table = None if mask is None else mask_table(self._mixer.rig or clip.rig, mask)
        return Cue(
            clip, loop_mode(loop), finite(speed, "speed"), checked_priority(priority), table, additive, sync
        )
