"""Chooses what plays from a game's parameters."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np

from engine_plugin.assets.arrays import finite
from engine_plugin.assets.clip import Clip
from engine_plugin.assets.errors import unknown_name
from engine_plugin.components.animation_player import AnimationPlayer
from engine_plugin.components.blend_space import BlendSpace
from engine_plugin.components.controller import Controller, slotted
from engine_plugin.kernels.records import ControllerRecord
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.layers.layer import Layer
from engine_plugin.playback import inertia
from engine_plugin.playback.cue import ClipKey, Cue, Loop, checked_priority, loop_mode
from engine_plugin.playback.saving import VERSION, reading
from engine_plugin.playback.track import Track
from engine_plugin.playback.transitions import ANY, Transition, transition_table
from engine_plugin.tables.mask_table import Mask

Motion: TypeAlias = ClipKey | BlendSpace | Layer | None

_LONG_AGO = -1e15  # every exit time has passed for a state whose clip the game has replaced


@dataclass(frozen=True)
class State:
    """A state's motion, with the options of `AnimationPlayer.play`."""

    motion: Motion
    _: KW_ONLY
    loop: Loop = True
    speed: float = 1.0
    sync: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.motion, str | int | Clip | BlendSpace | Layer | None):
            raise TypeError(f"a state is a clip, a blend space, a layer or None, not {self.motion!r}")
        loop_mode(self.loop)
        finite(self.speed, "speed")


class StateMachine(Controller):
    """States by name, the first of which it starts in, and transitions that are tried in order on each tick.

    A state is a clip, a blend space, a procedural layer, None, or a `State` that holds one with options.
    Blend spaces and layers are copied, so one declaration serves many entities. `machine["speed"] = 2` sets a
    parameter. Parameters start at 0, or as `parameters` says.
    """

    __slots__ = (
        "_cues",
        "_declared",
        "_layers",
        "_mask",
        "_names",
        "_numbers",
        "_priority",
        "_states",
        "_table",
        "_track",
        "_values",
    )
    _KIND = "StateMachine"

    def __init__(
        self,
        states: Mapping[str, Motion | State],
        transitions: Iterable[Transition] = (),
        *,
        parameters: Mapping[str, float] | None = None,
        priority: int = 0,
        mask: Mask | None = None,
    ) -> None:
        if not states or not all(isinstance(name, str) and name != ANY for name in states):
            raise ValueError(f"states must have at least one entry, and names other than {ANY!r}")
        self._names = tuple(states)
        self._states = {name: _own(state) for name, state in states.items()}
        self._declared = tuple(transitions)
        for transition in self._declared:
            if not isinstance(transition, Transition):
                raise TypeError(f"transitions must be Transition objects, not {transition!r}")
        self._priority, self._mask = checked_priority(priority), mask
        spaces = [state.motion for state in self._states.values() if isinstance(state.motion, BlendSpace)]
        followed = tuple(name for space in spaces for name in space._parameters)
        table = self._table = transition_table(self._names, self._declared, followed)
        self._values = Buffer(len(table.parameters), np.float64)
        self._numbers = self._values.array.data
        for space in spaces:
            space._follow(self._values, table.parameters)
        for name, value in (parameters or {}).items():
            self[name] = value
        self._record = ControllerRecord(
            transition_count=len(table.transitions),
            transitions=table.address,
            parameter_count=len(table.parameters),
            parameters=self._values.address,
        )
        self._track: Track | None = None
        self._cues: dict[str, list[Cue]] = {}
        # Each layer, with the weight that it has while its state is on.
        self._layers = {
            n: (s.motion, s.motion.weight) for n, s in self._states.items() if isinstance(s.motion, Layer)
        }
        for name, (layer, _) in self._layers.items():
            if name != self.state:
                layer.weight = 0

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = type(self)(self._states, self._declared, priority=self._priority, mask=self._mask)
        twin._layers = {name: (layer, self._layers[name][1]) for name, (layer, _) in twin._layers.items()}
        twin.set_state(self.get_state())
        return twin

    def __getitem__(self, parameter: str) -> float:
        return self._numbers[self._place(parameter)]

    def __setitem__(self, parameter: str, value: float) -> None:
        self._numbers[self._place(parameter)] = finite(value, parameter)  # type: ignore[call-overload]

    @property
    def state(self) -> str:
        """The name of the state that it is in, or is fading to."""
        return self._names[self._record.state]

    @property
    def parameters(self) -> dict[str, float]:
        """A copy of all parameters."""
        return {name: self[name] for name in self._table.parameters}

    def layer(self, state: str) -> Layer:
        """This machine's own copy of a state's layer."""
        if state not in self._layers:
            raise unknown_name("procedural state", state, self._layers)
        return self._layers[state][0]

    def trigger(self, name: str) -> None:
        """Opens the transitions with this trigger. It is forgotten on a tick that takes no transition."""
        if name not in self._table.triggers:
            raise unknown_name("trigger", name, self._table.triggers)
        self._record.triggers |= self._table.triggers[name]

    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game. The tracks are in the player's."""
        return {
            "version": VERSION,
            "state": self.state,
            "entered": self._record.entered,
            "parameters": self.parameters,
            "triggers": [name for name, bit in self._table.triggers.items() if self._record.triggers & bit],
            "layers": {name: layer.get_state() for name, (layer, _) in self._layers.items()},
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Carries on from what `get_state` gave. On an error, nothing changes."""
        with reading(state, "StateMachine"):
            type(self)(self._states, self._declared)._load(state)
        self._load(state)

    def _load(self, state: Mapping[str, Any]) -> None:
        if state["state"] not in self._names:
            raise unknown_name("state", state["state"], self._names)
        record = self._record
        record.state, record.entered = self._names.index(state["state"]), finite(state["entered"], "entered")
        record.generation, record.triggers = -1, 0
        for name, value in state["parameters"].items():
            self[name] = value
        for name in state["triggers"]:
            self.trigger(name)
        for name, saved in state["layers"].items():
            self.layer(name).set_state(saved)

    def _place(self, parameter: str) -> int:
        place = self._table.parameters.get(parameter)
        if place is None:
            raise unknown_name("parameter", parameter, self._table.parameters)
        return place

    def _keys(self) -> list[str]:
        return list(map(_key_of, self._names))

    def _set_up(self, player: AnimationPlayer) -> None:
        for (name, state), key in zip(self._states.items(), self._keys(), strict=True):
            motion, options = state.motion, (state.loop, state.speed, self._priority, self._mask)
            if isinstance(motion, BlendSpace):
                self._cues[name] = motion._cues(player, key, *options, state.sync)
                motion._link(slotted(player, key))
            elif motion is None or isinstance(motion, Layer):
                self._cues[name] = []
            else:
                self._cues[name] = [player._cue(motion, *options, False, state.sync)._replace(slot=(key, 0))]
            for cue in self._cues[name]:
                player._mixer.tables_for(cue)  # now, and not at the first transition
        key, cues = _key_of(self.state), self._cues[self.state]
        if cues and not self._has_started(player, key):
            self._enter(player, self.state, 0.0, inertial=False)
            return
        self._time_by(slotted(player, key)[-len(cues) :] if cues else ())
        if cues and self._track is None:
            self._record.entered = _LONG_AGO

    def _take(self, player: AnimationPlayer, transition: int) -> None:
        taken = self._table.transitions[transition]
        self._enter(player, taken.target, taken.fade, taken.inertial)

    def _enter(self, player: AnimationPlayer, name: str, fade: float, inertial: bool) -> None:
        state, mixer = self._states[name], player._mixer
        restart = name == self.state or not state.loop
        with inertia.gliding(
            mixer, (False, self._priority), fade, inertial and bool(self._cues[name])
        ) as crossfade:
            tracks = mixer.switch(self._cues[name], (False, self._priority), crossfade, restart)
            if isinstance(state.motion, BlendSpace):
                state.motion._link(tracks)
        for owner, (layer, weight) in self._layers.items():
            layer.fade(weight if owner == name else 0.0, fade)
        self._record.state = self._names.index(name)
        self._note_start(player, _key_of(name))
        self._time_by(tracks)
        self._record.entered = self._track._record.passes if self._track else player.clock

    def _time_by(self, tracks: Iterable[Track]) -> None:
        self._track = max(tracks, key=lambda track: track.clip.duration, default=None)
        self._record.track = self._track._address if self._track else 0


def _key_of(state: str) -> str:
    return f"state {state}"


def _own(declared: Motion | State) -> State:
    state = declared if isinstance(declared, State) else State(declared)
    has_state = isinstance(state.motion, BlendSpace | Layer)
    return replace(state, motion=copy.deepcopy(state.motion)) if has_state else state
