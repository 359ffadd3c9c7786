"""Chooses what plays from a game's parameters."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self, TypeAlias

from engine_plugin.assets.arrays import finite
from engine_plugin.assets.clip import Clip
from engine_plugin.assets.errors import unknown_name
from engine_plugin.components.blend_space import BlendSpace
from engine_plugin.ecs.component import Component, core_of
from engine_plugin.ecs.lock import locked
from engine_plugin.ecs.saved import VERSION, reading
from engine_plugin.layers.layer import Layer
from engine_plugin.playback.cue import ClipKey, Loop, checked_offset, loop_mode
from engine_plugin.playback.machine import Machine, Playing
from engine_plugin.playback.transitions import ANY, Transition
from engine_plugin.tables.mask_table import Mask

Motion: TypeAlias = ClipKey | BlendSpace | Layer | None


@dataclass(frozen=True)
class State:
    """A state's motion, with the options of `AnimationPlayer.play`."""

    motion: Motion
    _: KW_ONLY
    loop: Loop = True
    speed: float = 1.0
    sync: str | None = None
    sync_offset: float = 0.0

    def __post_init__(self) -> None:
        if not isinstance(self.motion, str | int | Clip | BlendSpace | Layer | None):
            raise TypeError(f"a state is a clip, a blend space, a layer or None, not {self.motion!r}")
        loop_mode(self.loop)
        finite(self.speed, "speed")
        checked_offset(self.sync_offset, self.sync)


class StateMachine(Component[Machine[Layer]]):
    """States by name, the first of which it starts in, and transitions that are tried in order on each tick.

    A state is a clip, a blend space, a procedural layer, None, or a `State` that holds one with options.
    Blend spaces and layers are copied, so one declaration serves many entities. `machine["speed"] = 2` sets a
    parameter. Parameters start at 0, or as `parameters` says.
    """

    __slots__ = ("_declared", "_states")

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
        self._declared = tuple(transitions)
        for transition in self._declared:
            if not isinstance(transition, Transition):
                raise TypeError(f"transitions must be Transition objects, not {transition!r}")
        self._build(states, priority, mask, None)
        for name, value in (parameters or {}).items():
            self[name] = value

    def _build(
        self,
        states: Mapping[str, Motion | State],
        priority: int,
        mask: Mask | None,
        memo: dict[Any, Any] | None,
    ) -> None:
        self._states = {name: _own(state, memo) for name, state in states.items()}
        playing = {name: _playing(state) for name, state in self._states.items()}
        layers = {name: s.motion for name, s in self._states.items() if isinstance(s.motion, Layer)}
        self._core = Machine(playing, layers, self._declared, priority, mask)

    def _copy(self, memo: dict[Any, Any]) -> Self:
        twin = object.__new__(type(self))
        twin._declared = self._declared
        twin._build(self._states, self._core.priority, self._core.mask, memo)
        twin._core.weights = self._core.weights
        twin._load(self.get_state())
        return twin

    def _arguments(self) -> dict[str, Any]:
        options = {"priority": self._core.priority, "mask": self._core.mask}
        return {"*": [self._states, self._declared], **options}

    def _settings(self) -> dict[str, Any]:
        return {"weights": self._core.weights}

    def _apply_settings(self, settings: dict[str, Any]) -> None:
        self._core.weights = {
            name: finite(settings["weights"][name], "weight", 0, 1) for name in self._core.layers
        }

    def __getitem__(self, parameter: str) -> float:
        return self._core.values[self._place(parameter)]

    def __setitem__(self, parameter: str, value: float) -> None:
        self._core.values[self._place(parameter)] = finite(value, parameter)  # type: ignore[call-overload]

    @property
    def state(self) -> str:
        """The name of the state that it is in, or is fading to."""
        return self._core.state

    @property
    def parameters(self) -> dict[str, float]:
        """A copy of all parameters."""
        return {name: self[name] for name in self._core.table.parameters}

    def layer(self, state: str) -> Layer:
        """This machine's own copy of a state's layer."""
        if state not in self._core.layers:
            raise unknown_name("procedural state", state, self._core.layers)
        return self._core.layers[state]

    @locked
    def trigger(self, name: str) -> None:
        """Opens the transitions with this trigger. It is forgotten on a tick that takes no transition."""
        if name not in self._core.table.triggers:
            raise unknown_name("trigger", name, self._core.table.triggers)
        self._core.record.triggers |= self._core.table.triggers[name]

    @locked
    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game. The tracks are in the player's."""
        return {
            "version": VERSION,
            "state": self.state,
            "entered": self._core.record.entered,
            "parameters": self.parameters,
            "triggers": [
                name for name, bit in self._core.table.triggers.items() if self._core.record.triggers & bit
            ],
            "layers": {name: layer.get_state() for name, layer in self._core.layers.items()},
        }

    @locked
    def set_state(self, state: Mapping[str, Any]) -> None:
        """Carries on from what `get_state` gave. On an error, nothing changes."""
        with reading(state, "StateMachine"):
            type(self)(self._states, self._declared)._load(state)
        self._load(state)

    def _load(self, state: Mapping[str, Any]) -> None:
        if state["state"] not in self._core.names:
            raise unknown_name("state", state["state"], self._core.names)
        record = self._core.record
        record.state, record.entered = (
            self._core.names.index(state["state"]),
            finite(state["entered"], "entered"),
        )
        record.generation, record.triggers = -1, 0
        for name, value in state["parameters"].items():
            self[name] = value
        for name in state["triggers"]:
            self.trigger(name)
        for name, saved in state["layers"].items():
            self.layer(name).set_state(saved)

    def _place(self, parameter: str) -> int:
        place = self._core.table.parameters.get(parameter)
        if place is None:
            raise unknown_name("parameter", parameter, self._core.table.parameters)
        return place


def _own(declared: Motion | State, memo: dict[Any, Any] | None) -> State:
    """With a copy of its blend space or layer. Without a `memo`, two states never share one."""
    state = declared if isinstance(declared, State) else State(declared)
    has_state = isinstance(state.motion, BlendSpace | Layer)
    return replace(state, motion=copy.deepcopy(state.motion, memo)) if has_state else state


def _playing(state: State) -> Playing:
    motion = state.motion
    clip = motion if isinstance(motion, str | int | Clip) else None
    return Playing(
        clip,
        core_of(motion) if isinstance(motion, BlendSpace) else None,
        state.loop,
        state.speed,
        state.sync,
        state.sync_offset,
    )
