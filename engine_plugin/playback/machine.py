"""The core of a state machine."""

from collections.abc import Iterable, Mapping
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from engine_plugin.anatomy.steps import takes_steps
from engine_plugin.kernels.records import ControllerRecord
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.playback.controller import Controller, slotted
from engine_plugin.playback.cue import ClipKey, Cue, Loop, checked_priority
from engine_plugin.playback.inertia import transition
from engine_plugin.playback.mixer import Mixer
from engine_plugin.playback.space_controller import SpaceController
from engine_plugin.playback.track_data import TrackData
from engine_plugin.playback.transitions import Transition, transition_table
from engine_plugin.tables.mask_table import Mask

_LONG_AGO = -1e15  # Every exit time has passed for a state whose clip the game has replaced.


class Fading(Protocol):
    """What a machine needs of a procedural layer."""

    @property
    def weight(self) -> float: ...

    def fade(self, weight: float, duration: float) -> None: ...


class Playing(NamedTuple):
    """What a state plays. `clip` and `space` are both None for a layer, or for nothing."""

    clip: ClipKey | None
    space: SpaceController | None
    loop: Loop
    speed: float
    sync: str | None
    sync_offset: float


_Layer = TypeVar("_Layer", bound=Fading)


class Machine(Controller, Generic[_Layer]):
    __slots__ = (
        "_cues",
        "_states",
        "_track",
        "layers",
        "mask",
        "names",
        "priority",
        "table",
        "values",
        "weights",
    )

    def __init__(
        self,
        states: Mapping[str, Playing],
        layers: Mapping[str, _Layer],
        transitions: tuple[Transition, ...],
        priority: int,
        mask: Mask | None,
    ) -> None:
        self.names, self._states = tuple(states), states
        self.priority, self.mask = checked_priority(priority), mask
        spaces = [state.space for state in states.values() if state.space]
        followed = tuple(name for space in spaces for name in space.parameters)
        table = self.table = transition_table(self.names, transitions, followed)
        values = Buffer(len(table.parameters), np.float64)
        self.values = values.array.data  # The parameters, at their places in `table.parameters`.
        for space in spaces:
            space.follow(values, table.parameters)
        record = ControllerRecord.of(
            transition_count=len(table.transitions),
            transitions=table.records,
            parameter_count=len(table.parameters),
            parameters=values,
        )
        super().__init__("StateMachine", record)
        self._track: TrackData | None = None
        self._cues: dict[str, list[Cue]] = {}
        self.layers = layers
        self.weights = {name: layer.weight for name, layer in layers.items()}  # While its state is on.
        for name, layer in layers.items():
            if name != self.state:
                layer.fade(0, 0)

    @property
    def state(self) -> str:
        return self.names[self.record.state]

    def set_up(self, mixer: Mixer) -> None:
        for (name, state), key in zip(self._states.items(), self._keys(), strict=True):
            options = state.loop, state.speed, self.priority, self.mask
            if state.space:
                self._cues[name] = state.space.cues(mixer, key, *options, state.sync, state.sync_offset)
                state.space.link(slotted(mixer, key))
            elif state.clip is None:
                self._cues[name] = []
            else:
                self._cues[name] = [
                    mixer.cue(state.clip, *options, False, state.sync, state.sync_offset)._replace(
                        slot=(key, 0)
                    )
                ]
            for cue in self._cues[name]:
                mixer.tables_for(cue)  # They are built now, and not at the first transition.
                if cue.sync and len(cue.clip.markers) < 2:
                    takes_steps(cue.clip)
        key, cues = _key_of(self.state), self._cues[self.state]
        if cues and not self._has_started(mixer, key):
            self._enter(mixer, self.state, 0.0, inertial=False)
            return
        self._time_by(slotted(mixer, key)[-len(cues) :] if cues else ())
        if cues and self._track is None:
            self.record.entered = _LONG_AGO

    def take(self, mixer: Mixer, place: int) -> None:
        taken = self.table.transitions[place]
        self._enter(mixer, taken.target, taken.fade, taken.inertial)
        self.record.triggers &= ~self.table.trigger_of(taken)  # This comes last, in case of Ctrl-C.

    def _keys(self) -> list[str]:
        return list(map(_key_of, self.names))

    def _enter(self, mixer: Mixer, name: str, fade: float, inertial: bool) -> None:
        state, level, cues = self._states[name], (False, self.priority), self._cues[name]
        restart = name == self.state or not state.loop
        tracks = transition(mixer, cues, level, fade, restart, inertial, state.space)
        for owner, layer in self.layers.items():
            layer.fade(self.weights[owner] if owner == name else 0.0, fade)
        self._time_by(tracks)
        entered = self._track.record.passes if self._track else mixer.record.clock
        record, started = self.record, mixer.started
        record.state, record.entered, started[self.kind] = self.names.index(name), entered, _key_of(name)

    def _time_by(self, tracks: Iterable[TrackData]) -> None:
        longest = max(tracks, key=lambda track: (track.record.sync > 0, track.record.duration), default=None)
        self._track, self.record.track = longest, longest.address if longest else 0


def _key_of(state: str) -> str:
    return f"state {state}"
