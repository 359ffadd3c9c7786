"""Animates a body to match how it moves."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from engine_plugin.anatomy.gait_choice import choose_clips
from engine_plugin.anatomy.paces import Paces, paces_of
from engine_plugin.assets.clip import Clip, Clips
from engine_plugin.assets.errors import unknown_name
from engine_plugin.assets.model import Model
from engine_plugin.ecs.lock import locked
from engine_plugin.ecs.saved import VERSION, reading
from engine_plugin.ecs.settings import Setting
from engine_plugin.kernels.layers.locomotion.records import (
    FEET_START,
    FOOT_BYTES,
    WEIGHTS_START,
    LinkRecord,
    LocomotionRecord,
)
from engine_plugin.kernels.layers.locomotion.travel import TravelRecord
from engine_plugin.kernels.runtime.memory import Owner
from engine_plugin.layers.ground import Ground, GroundFunction
from engine_plugin.layers.idle import Idle, Stance
from engine_plugin.layers.leg_plan import LegPlan, leg_plan
from engine_plugin.layers.matching.library import MotionLibrary, library_for, tree_of
from engine_plugin.layers.matching.playing import Match, Playing
from engine_plugin.layers.motion_set import MOST_NAMED, MotionSet, Request, motion_set
from engine_plugin.layers.step import LayerContext, Step
from engine_plugin.layers.stepping import Stepper, Stepping
from engine_plugin.playback.cue import ClipKey
from engine_plugin.tables.rig_table import rig_table

_WEIGHTS = slice(WEIGHTS_START // 8, FEET_START // 8)


class Locomotion(Stance, Stepping):
    """Stands, walks, runs, turns and jumps on planted feet, to match how the entity's Transform moves.

    `motions` are an idle and gaits, as names or clips. With none it chooses among the model's, and whatever
    is lacking is procedural. A `MotionLibrary` in their place is played by motion matching. `fall` plays in
    the air. `ground(x, z)` gives heights in place of the level's. `lean` multiplies how far gaits lean into
    curves and acceleration. The other arguments are those of `Idle`.

    It shows wherever no track plays. It is a component, and can also be a layer or a state of a
    `StateMachine`. It dispatches "footstep" with (entity, `Footstep`).
    """

    _RECORD = LocomotionRecord
    _AHEAD_OF = (Idle,)
    _SHARED = ("_ground", "_request", "_played", "_former", "_set", "_playing_from")
    _NEVER_NEGATIVE = ("cadence", "duty", "unsupported", "air", "hanging", "unposed", "grade", "size")

    lean = Setting(0, 3)

    def __init__(
        self,
        *motions: ClipKey | MotionLibrary,
        fall: ClipKey | None = None,
        ground: Ground | None = None,
        lean: float = 1.0,
        rate: float = 1.0,
        depth: float = 1.0,
        phase: float | None = None,
        sway: float = 1.0,
        weight: float = 1.0,
    ) -> None:
        super().__init__(rate=rate, depth=depth, phase=phase, sway=sway, weight=weight)
        self._given: dict[str, Clip | MotionLibrary] = {}
        self._request = self._checked(motions, fall)
        self._played: Request | None = None  # The weights in the memory belong to this and the next.
        self._former: Request | None = None  # It is fading out.
        self._set: MotionSet | None = None
        self._tag: str | None = None
        self._playing: Playing | None = None
        self._playing_from: tuple[MotionLibrary, LinkRecord] | None = None  # The library as it is retargeted.
        self.ground, self.lean = ground, lean

    def _copy(self, memo: dict[Any, Any]) -> Self:
        twin = super()._copy(memo)
        twin._playing_from = None
        return twin

    def _settings(self) -> dict[str, Any]:
        return {"ground": self.ground, "given": self._given}

    def _apply_settings(self, settings: dict[str, Any]) -> None:
        self.ground, self._given = settings["ground"], self._given | settings["given"]

    @staticmethod
    def choice(model: Model) -> dict[str, list[str]]:
        """The names of the clips that it would play on a model, as "idle", "walks", "runs" and "fall"."""
        return choose_clips(model.clips).names()

    @staticmethod
    def paces(model: Model) -> Paces:
        """The speeds that suit a model which is in metres, to give to its mover."""
        return paces_of(model.rig)

    @property
    def motions(self) -> tuple[ClipKey | MotionLibrary, ...]:
        """Those that it was given. Setting others, such as a crouch and its idle, fades over to them."""
        return (self._request.library,) if self._request.library else self._request.motions

    @motions.setter
    @locked
    def motions(self, motions: Sequence[ClipKey | MotionLibrary] | MotionLibrary) -> None:
        self._request = self._checked(
            [motions] if isinstance(motions, str | Clip | MotionLibrary) else list(motions),
            self._request.fall,
        )
        if not (self._request.library and self._tag in self._request.library.tags):
            self._tag = None
        self._watcher.notify()

    @property
    def tag(self) -> str | None:
        """It plays only the spans of its library that have this tag, or with None those that have none."""
        return self._tag

    @tag.setter
    @locked
    def tag(self, tag: str | None) -> None:
        if _checked_tag(tag, self._request) != self._tag:
            self._tag = tag
            self._watcher.notify()

    @property
    @locked
    def match(self) -> Match | None:
        """The take that it plays, its cost and the paths. It is None until a library has played."""
        if not (
            self._playing and self._playing_from and self._playing.record.is_started > 0 and self._core.size
        ):
            return None
        library, link = self._playing_from
        return self._playing.describe(
            library, self._core, link, TravelRecord.from_buffer(self._memory.array.data).y
        )

    @property
    def ground(self) -> Ground | None:
        return self._ground.function if self._ground else None

    @ground.setter
    def ground(self, ground: Ground | None) -> None:
        if not (ground is None or callable(ground)):
            raise TypeError(f"ground must be a function from x and z to a height, or None, not {ground!r}")
        self._ground = None if ground is None else GroundFunction(ground)
        self._watcher.notify()

    @property
    def mix(self) -> dict[str, float]:
        """How much of each motion shows, by name. Procedural ones are "idle", "walk", "run" and "fall"."""
        air, found = self._core.air, dict[str, float]()
        weights = self._memory.array[_WEIGHTS] * (1 - air)
        for index, name in enumerate(self._set.names if self._set else ()):
            found[name] = found.get(name, 0.0) + float(air if index == 1 else weights[index])
        return found

    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game. Clips go by their names."""
        requests = self._request, self._played, self._former
        state = super().get_state() | {"requests": [None if one is None else _named(one) for one in requests]}
        return state | {"tag": self._tag, "match": self._playing and self._playing.get_state()}

    @locked
    def set_state(self, state: Mapping[str, Any]) -> None:
        """Takes what `get_state` gave, from a character of the same model. On an error, nothing changes."""
        self._load_record(state)
        with reading({"version": VERSION}, "Locomotion"):
            request, played, former = (one and self._restored(one) for one in state["requests"])
            if not request:
                raise ValueError("it lacks its motions")
            tag = _checked_tag(state.get("tag"), request)
            playing = Playing.restored(state["match"]) if state.get("match") else None
        super().set_state(state)
        self._request, self._played, self._former = request, played or None, former or None
        self._tag, self._playing, self._playing_from = tag, playing, None

    def _restored(self, saved: Mapping[str, Any]) -> Request:
        """A name stands for a clip that this layer has been given, or else for one of the model's."""
        *motions, fall = (self._given.get(key, key) for key in (*saved["motions"], saved["fall"]))
        return self._checked(motions, fall)

    def _checked(self, motions: Sequence[Any], fall: Any) -> Request:
        library = next((key for key in motions if isinstance(key, MotionLibrary)), None)
        if library:
            if len(motions) > 1:
                raise ValueError("Locomotion takes a MotionLibrary alone: put the other clips into it")
            self._given[library.name], motions = library, ()
        for key in (*motions, *([] if fall is None else [fall])):
            if not isinstance(key, str | int | Clip):
                raise TypeError(f"Locomotion takes clips or their names, not {key!r:.80}")
        if len(motions) > MOST_NAMED:
            raise ValueError(f"Locomotion takes at most {MOST_NAMED} motions, not {len(motions)}")
        self._given |= {key.name: key for key in (*motions, fall) if isinstance(key, Clip)}
        return Request(tuple(motions), fall, library)

    def _prepare(self, context: LayerContext) -> Step:
        plan = leg_plan(context.rig, context.model, "Locomotion")
        if self._make_room(FEET_START + FOOT_BYTES * len(plan.names)):
            self._played = self._former = None
        if self._played not in (None, self._request):
            self._swap(plan, context.clips)
        self._set, self._played = motion_set(plan, context.clips, self._request, self._former), self._request
        step = self._step(context, Stepper(self._ground, plan.names, context.workers), plan)
        library = self._request.library and library_for(self._request.library, context.rig)
        matching: dict[str, Owner] = {"tree": tree_of(library, self._tag)} if library else {}
        if library or (self._former and self._former.library):
            size = rig_table(context.rig).pose_size
            if not (self._playing and len(self._playing.offset.array) == 2 * size):
                self._playing = Playing(size)
                self._playing.record.is_started = -1
            matching |= {"match": self._playing.memory, "offset": self._playing.offset}
        link = self._link(context, earlier=step.link, motions=self._set, **matching)
        self._playing_from = (library, link) if library else None
        return step._replace(link=link, calls_game=self._ground is not None)

    def _swap(self, plan: LegPlan, clips: Clips) -> None:
        """Makes the set that shows most the former one, and moves its weights behind those of the new set."""
        assert self._played is not None
        old, weights = (
            motion_set(plan, clips, self._played, self._former).record,
            self._memory.array[_WEIGHTS],
        )
        first = motion_set(plan, clips, self._request, None).record.chosen
        own, older = np.split(weights[: old.count].copy(), [old.chosen])
        kept, self._former = (own, self._played) if own.sum() >= older.sum() else (older, self._former)
        if self._playing:
            match = self._playing.record
            match.former, match.is_started = match.frame if kept is own else match.former, -1
        weights[:] = 0
        weights[first : first + len(kept)] = kept / (kept.sum() or 1)


def _named(request: Request) -> dict[str, Any]:
    keys = *([request.library] if request.library else request.motions), request.fall
    *motions, fall = (key.name if isinstance(key, Clip | MotionLibrary) else key for key in keys)
    return {"motions": motions, "fall": fall}


def _checked_tag(tag: str | None, request: Request) -> str | None:
    if tag is not None and tag not in (tags := request.library.tags if request.library else ()):
        raise unknown_name("tag", tag, tags)
    return tag
