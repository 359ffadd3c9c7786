"""Animates a body to match how it moves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from engine_plugin.assets.arrays import Floats, float_array
from engine_plugin.assets.clip import Clip, Clips
from engine_plugin.ecs.lock import locked
from engine_plugin.ecs.saved import VERSION, reading
from engine_plugin.ecs.settings import Setting
from engine_plugin.kernels.layers.common import LayerRow
from engine_plugin.kernels.layers.locomotion.records import (
    FEET_START,
    FOOT_BYTES,
    SAMPLES,
    WEIGHTS_START,
    LinkRecord,
    LocomotionRecord,
)
from engine_plugin.kernels.layers.locomotion.tick import plan_steps, read_footsteps, read_level, take_steps
from engine_plugin.kernels.layers.locomotion.travel import GroundRecord, TravelRecord
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.kernels.runtime.types import Rows
from engine_plugin.kernels.runtime.workers import thread_scratch
from engine_plugin.layers.ground import Ground, GroundFunction
from engine_plugin.layers.idle import Idle, Stance
from engine_plugin.layers.leg_plan import LegPlan, leg_plan
from engine_plugin.layers.motion_set import MOST_NAMED, MotionSet, Request, motion_set
from engine_plugin.layers.step import Events, LayerContext, Step
from engine_plugin.playback.cue import ClipKey

_WEIGHTS = slice(WEIGHTS_START // 8, FEET_START // 8)
_PLATFORM = TravelRecord.platform.offset // 8  # type: ignore[attr-defined]


class Footstep(NamedTuple):
    """What "footstep" is dispatched with, after the entity. `foot` is "left" or "right"."""

    foot: str
    position: Floats  # On the ground under the middle of the sole, in the world.


class Locomotion(Stance):
    """Stands, walks, runs, turns and jumps on planted feet, as the entity's Transform moves, whoever moves it.

    `motions` are an idle and gaits, as names or clips. With none it chooses among the model's, and whatever is
    lacking is procedural. `fall` plays in the air. `ground(x, z)` gives heights in place of the level's. `lean`
    multiplies how far it leans into curves and acceleration. The other arguments are those of `Idle`.

    It shows wherever no track plays. It is a component, and can also be a layer or a state of a `StateMachine`.
    It dispatches "footstep" with (entity, `Footstep`).
    """

    _RECORD = LocomotionRecord
    _AHEAD_OF = (Idle,)
    _SHARED = ("_ground", "_request", "_played", "_former", "_set")
    _NEVER_NEGATIVE = ("cadence", "duty", "unsupported", "air", "unposed", "grade")

    lean = Setting(0, 3)

    def __init__(
        self,
        *motions: ClipKey,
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
        self._request = Request(_checked(motions), None if fall is None else _checked([fall])[0])
        self._played: Request | None = None  # The weights in the memory belong to this and the next.
        self._former: Request | None = None  # It is fading out.
        self._set: MotionSet | None = None
        self._memory = Buffer(0, np.float64)
        self.ground, self.lean = ground, lean

    @property
    def motions(self) -> tuple[ClipKey, ...]:
        """Those that it was given. Setting others, such as a crouch and its idle, fades over to them."""
        return self._request.motions

    @motions.setter
    @locked
    def motions(self, motions: Sequence[ClipKey]) -> None:
        self._request = self._request._replace(
            motions=_checked([motions] if isinstance(motions, str | Clip) else motions)
        )
        self._watcher.notify()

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
        """How much of each motion shows, by the name of its clip. Procedural ones are "idle", "walk", "run" and "fall"."""
        air, found = self._core.air, dict[str, float]()
        weights = self._memory.array[_WEIGHTS] * (1 - air)
        for index, name in enumerate(self._set.names if self._set else ()):
            found[name] = found.get(name, 0.0) + float(air if index == 1 else weights[index])
        return found

    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game. Clips go by their names."""
        requests = [
            None if one is None else _named(one) for one in (self._request, self._played, self._former)
        ]
        return super().get_state() | {"requests": requests, "memory": self._memory.array.tolist()}

    @locked
    def set_state(self, state: Mapping[str, Any]) -> None:
        """Takes what `get_state` gave, from a character of the same model. On an error, nothing changes."""
        self._load_record(state)
        with reading({"version": VERSION}, "Locomotion"):
            known = {
                key.name: key
                for one in (self._request, self._former)
                if one
                for key in (*one.motions, one.fall)
                if isinstance(key, Clip)
            }
            request, played, former = (
                one
                and Request(
                    _checked([known.get(key, key) for key in one["motions"]]),
                    known.get(one["fall"], one["fall"]),
                )
                for one in state["requests"]
            )
            if not request:
                raise ValueError("it lacks its motions")
            memory = float_array(state["memory"], (None,), "memory", np.float64)
        super().set_state(state)
        self._request, self._played, self._former, self._memory = (
            request,
            played,
            former,
            Buffer.of(memory, np.float64),
        )
        if len(memory) > _PLATFORM and memory[_PLATFORM]:
            self._memory.array[_PLATFORM] = -1  # Entities may have other numbers by now.

    def _prepare(self, context: LayerContext) -> Step:
        plan = leg_plan(context, "Locomotion")
        size = (FEET_START + FOOT_BYTES * len(plan.names)) // 8
        if len(self._memory.array) != size:
            self._memory, self._played, self._former = Buffer(size, np.float64), None, None
        if self._played not in (None, self._request):
            self._swap(plan, context.clips)
        self._set, self._played = motion_set(plan, context.clips, self._request, self._former), self._request
        step = self._step(context, _Stepper(self._ground, plan.names), plan)
        ground = GroundRecord.of(level=context.level, mover=context.mover)
        link = LinkRecord.of(earlier=step.link, ground=ground, motions=self._set, memory=self._memory)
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
        weights[:] = 0
        weights[first : first + len(kept)] = kept / (kept.sum() or 1)


def _checked(motions: Sequence[ClipKey]) -> tuple[ClipKey, ...]:
    for motion in motions:
        if not isinstance(motion, str | int | Clip):
            raise TypeError(f"Locomotion takes clips or their names, not {motion!r:.80}")
    if len(motions) > MOST_NAMED:
        raise ValueError(f"Locomotion takes at most {MOST_NAMED} motions, not {len(motions)}")
    return tuple(motions)


def _named(request: Request) -> dict[str, Any]:
    *motions, fall = (key.name if isinstance(key, Clip) else key for key in (*request.motions, request.fall))
    return {"motions": motions, "fall": fall}


@dataclass(frozen=True)
class _Stepper:
    """Serves all who have these feet and this ground. Without a function, that is the level's."""

    ground: GroundFunction | None
    feet: tuple[str, ...]

    def __call__(self, rows: Rows[LayerRow], dt: float) -> Events | None:
        width = 1 + SAMPLES * len(self.feet)
        xs, zs = np.empty((2, width * len(rows)))
        plan_steps(rows, dt, width, xs, zs)
        if self.ground is None:
            read_level(rows, width, xs, zs)
        elif (wanted := np.flatnonzero(xs == xs)).size:
            xs[wanted] = self.ground.heights(xs[wanted], zs[wanted])
        has_stepped = take_steps(rows, dt, width, xs, thread_scratch(), zs)
        return Events("footstep", self._footsteps(rows)) if has_stepped else None

    def _footsteps(self, rows: Rows[LayerRow]) -> Iterator[tuple[int, Footstep]]:
        places = np.empty((len(rows), len(self.feet), 3))
        read_footsteps(rows, len(self.feet), places.ravel())
        for row, foot in np.argwhere(places[..., 0] == places[..., 0]).tolist():
            yield int(rows["entity"][row]), Footstep(self.feet[foot], places[row, foot].copy())
