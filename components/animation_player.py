"""Plays and mixes clips."""

import warnings
from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import Any, Self

from engine_plugin.assets.arrays import finite
from engine_plugin.assets.clip import Clip, Clips
from engine_plugin.assets.rig import Pose
from engine_plugin.ecs.component import Component
from engine_plugin.ecs.lock import LOCK, locked
from engine_plugin.ecs.saved import reading
from engine_plugin.playback import saving
from engine_plugin.playback.changes import Change
from engine_plugin.playback.cue import MAX_WEIGHT, ClipKey, Loop, Queued
from engine_plugin.playback.inertia import transition
from engine_plugin.playback.mixer import Mixer
from engine_plugin.playback.track import AnimationEvent, Track, track_for
from engine_plugin.tables.mask_table import Mask


class AnimationPlayer(Component[Mixer]):
    """Any number of weighted tracks, mixed into the entity's `Skeleton`.

    A clip is given by name, by index into `clips`, or as any `Clip` of the same rig. A clip weighs only on
    what it keys. Weights that total over 1 are normalised, and below 1 the rest pose fills the remainder.
    """

    __slots__ = ()

    def __init__(self, clips: Iterable[Clip] = ()) -> None:
        self._core = Mixer(clips if isinstance(clips, Clips) else Clips(clips))

    def _copy(self, memo: dict[Any, Any]) -> Self:
        twin = type(self)(self.clips)
        twin._core.rig, twin._core.extraction = self._core.rig, self._core.extraction
        saving.load_mixer(twin._core, saving.save_mixer(self._core, lambda clip: clip), lambda clip: clip)
        return twin

    def _arguments(self) -> dict[str, Any]:
        return {"clips": self.clips}

    def _settings(self) -> dict[str, Any]:
        """A state can name only its own clips. So one with others goes here, where clips are assets."""
        return {"state": saving.save_mixer(self._core, lambda clip: clip)} if self._has_other_clips() else {}

    def _state(self) -> Any:
        return None if self._has_other_clips() else self.get_state()

    def _apply_settings(self, settings: dict[str, Any]) -> None:
        if settings:
            self._core.clear()
            saving.load_mixer(self._core, settings["state"], lambda clip: clip)

    def _has_other_clips(self) -> bool:
        cues = (cue for track in self._core.tracks for cue, _ in ((track.cue, 0), *track.queue))
        return any(cue and cue.clip not in self.clips for cue in cues)

    @property
    def clips(self) -> Clips:
        return self._core.clips

    @property
    @locked
    def tracks(self) -> tuple[Track, ...]:
        """All that are playing or fading, lowest priority first."""
        return tuple(track_for(self._core, track) for track in self._core.tracks)

    @property
    @locked
    def current(self) -> Track | None:
        """Of the lowest priority, the track last played, or else the heaviest. None after `stop`."""
        mixer = self._core
        staying = [track for track in mixer.tracks if not track.leaving]
        if not staying:
            return None
        level = staying[0].cue.level
        lead = mixer.leads.get(level)
        if lead is None or lead.space is not None:
            lead = max((track for track in staying if track.cue.level == level), key=attrgetter("influence"))
        return track_for(mixer, lead)

    @property
    def clock(self) -> float:
        """Seconds that this player has been ticked for. Scheduled changes go by it."""
        return self._core.record.clock

    @property
    def priority_blend(self) -> float:
        """How much of a higher priority is mixed over a lower one, from 0 to 1. It starts at 1."""
        return self._core.record.priority_blend

    @priority_blend.setter
    @locked
    def priority_blend(self, value: float) -> None:
        self._core.change(None, "priority_blend", finite(value, "priority_blend", 0, 1))

    @property
    @locked
    def events(self) -> tuple[AnimationEvent, ...]:
        """What happened in the latest tick, in order."""
        mixer = self._core
        return tuple(
            AnimationEvent(kind, name, track_for(mixer, track)) for kind, name, track in mixer.events()
        )

    @locked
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
        sync_offset: float = 0.0,
    ) -> Track:
        """Crossfades from the other tracks of this priority to `clip`, over `fade` seconds.

        A clip that is already running goes on, unless you ask to `restart`. With `inertial` the old tracks go
        at once, and the pose glides over from where they left it. With `fade_out` the track fades away by
        itself when it reaches its end. `add_track` describes the other options.
        """
        cue = self._core.cue(clip, loop, speed, priority, mask, additive, sync, sync_offset)
        fade = finite(fade, "fade", 0)
        ending = () if fade_out is None else (Queued(None, finite(fade_out, "fade_out", 0)),)
        track = self._core.leads.get(cue.level)
        if track is None or restart or not self._core.carry_on(track, cue):
            if ending and track and track.cue.slot:
                warnings.warn(
                    f"{cue.clip.name!r} replaces the tracks of a state machine or blend space, which do "
                    f"not come back when it fades out. To layer it, pass priority={priority + 1}",
                    RuntimeWarning,
                    stacklevel=2,
                )
            (track,) = transition(self._core, [cue], cue.level, fade, restart, inertial)
        if ending and not track.queue:
            track.queue = ending
            self._core.relink()
        return track_for(self._core, track)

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
        sync_offset: float = 0.0,
    ) -> Track:
        """Plays `clip` beside the other tracks.

        `mask` is a joint, several, or weights by joint; each covers the joints below it. An `additive` track
        adds its difference from a reference pose: the one given, or for True its own first frame. Tracks
        with the same `sync` name share one phase, which a newcomer takes on in place of `time`. It runs
        `sync_offset` cycles ahead of that.
        """
        mixer = self._core
        with LOCK:
            cue = mixer.cue(clip, loop, speed, priority, mask, additive, sync, sync_offset)
            track = mixer.add(cue, finite(weight, "weight", 0, MAX_WEIGHT), finite(time, "time"))
            mixer.relink()
            return track_for(mixer, track)

    @locked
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
        queued = Queued(
            self._core.cue(clip, loop, speed, priority, mask, False, None), finite(fade, "fade", 0)
        )
        self._core.enqueue(queued)

    @locked
    def stop(self, fade: float = 0.0, *, priority: int | None = None) -> None:
        """Fades to the rest pose. With `priority`, only the tracks of that priority stop."""
        fade = finite(fade, "fade", 0)
        if priority is None and not fade:
            self._core.cut()
        self._core.stop(
            [track for track in self._core.tracks if priority in (None, track.cue.priority)], fade
        )

    @locked
    def schedule(
        self, *, priority_blend: float, at: float | None = None, duration: float = 0.0, ease: bool = False
    ) -> Change:
        """Like `Track.schedule`, for the priority blend."""
        targets = {"priority_blend": finite(priority_blend, "priority_blend", 0, 1)}
        return Change(self._core.schedule(None, targets, at, duration, ease))

    @locked
    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game: tracks, fades, the queue and scheduled changes. Clips go by name."""
        return saving.save_mixer(self._core, self._name_clip)

    @locked
    def set_state(self, state: Mapping[str, Any]) -> None:
        """Carries on from what `get_state` gave, with new `Track` objects. On an error, nothing changes."""
        trial = Mixer(self.clips)
        trial.rig = self._core.rig
        with reading(state, "AnimationPlayer"):
            saving.load_mixer(trial, state, self._find_clip)
        self._core.clear()
        saving.load_mixer(self._core, state, self._find_clip)

    def _name_clip(self, clip: Clip) -> list[Any]:
        """Its name, and which of the clips of that name it is."""
        namesakes = [known for known in self._core.clips if known.name == clip.name]
        if clip not in namesakes:
            raise ValueError(
                f"this player is playing a clip {clip.name!r} that is not one of its own, so a saved state "
                "could not find it again. Add it with model.with_clips before the player is made"
            )
        return [clip.name, namesakes.index(clip)]

    def _find_clip(self, saved: list[Any]) -> Clip:
        name, place = str(saved[0]), int(saved[1])
        return (
            [clip for clip in self._core.clips if clip.name == name][place]
            if place
            else self._core.clips[name]
        )
