"""Mixes clips by where a value lies among them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, TypeAlias

from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import as_vector, finite
from engine_plugin.components.animation_player import AnimationPlayer
from engine_plugin.components.controller import Controller, slotted
from engine_plugin.kernels.records import ControllerRecord, SpaceRecord
from engine_plugin.kernels.runtime.memory import Buffer, address_of
from engine_plugin.playback.cue import ClipKey, Cue, Loop, checked_priority
from engine_plugin.playback.saving import VERSION, reading
from engine_plugin.playback.track import Track
from engine_plugin.tables.mask_table import Mask
from engine_plugin.tables.space_table import MAX_POINTS, space_table

Entry: TypeAlias = ClipKey | tuple[ClipKey, float]  # a clip, or a clip with its speed


class BlendSpace(Controller):
    __slots__ = (
        "_entries",
        "_mask",
        "_parameters",
        "_points",
        "_priority",
        "_source",
        "_space",
        "_sync",
        "_table",
    )

    def __init__(
        self,
        points: Iterable[tuple[float, ...]],
        entries: Iterable[Entry],
        parameters: Sequence[str],
        sync: bool,
        priority: int,
        mask: Mask | None,
    ) -> None:
        self._points = tuple(points)
        if not 1 <= len(self._points) <= MAX_POINTS:
            raise ValueError(f"a blend space takes 1 to {MAX_POINTS} clips, not {len(self._points)}")
        pairs = (entry if isinstance(entry, tuple) else (entry, 1.0) for entry in entries)
        self._entries = tuple((clip, finite(speed, "speed")) for clip, speed in pairs)
        self._parameters = tuple(parameters)
        self._sync, self._priority, self._mask = sync, checked_priority(priority), mask
        self._source: Buffer | None = None  # the state machine's parameters, when it is a state
        self._record = ControllerRecord()
        table = self._table = space_table(self._points)
        space = self._space = SpaceRecord(
            mixed_x=math.nan,
            triangle_count=table.triangle_count,
            triangles=table.triangles.address,
            point_count=len(self._points),
            points=table.points.address,
        )
        space.x_from, space.y_from = address_of(space), address_of(space) + 8

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = object.__new__(type(self))
        options = self._parameters, self._sync, self._priority, self._mask
        BlendSpace.__init__(twin, self._points, self._entries, *options)
        twin._space.x, twin._space.y = self._space.x, self._space.y
        return twin

    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game. The tracks are in the player's."""
        return {"version": VERSION, "value": [self._space.x, self._space.y]}

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Takes what `get_state` gave."""
        with reading(state, type(self).__name__):
            self._space.x, self._space.y = as_vector(state["value"], "value", 2)

    def _follow(self, values: Buffer, places: Mapping[str, int]) -> None:
        """Reads a state machine's parameters in place of its own value."""
        self._source = values
        for field, name in zip(("x_from", "y_from"), self._parameters, strict=False):
            setattr(self._space, field, values.address + 8 * places[name])

    def _cues(
        self,
        player: AnimationPlayer,
        key: str,
        loop: Loop,
        speed: float,
        priority: int,
        mask: Mask | None,
        sync: str | None,
    ) -> list[Cue]:
        group = sync or (key if self._sync else None)
        return [
            player._cue(clip, loop, speed * own_speed, priority, mask, False, group)._replace(
                slot=(key, point)
            )
            for point, (clip, own_speed) in enumerate(self._entries)
        ]

    def _link(self, tracks: Iterable[Track]) -> None:
        for track in tracks:
            if track._cue.slot:
                track._space = self
                track._record.space, track._record.point = address_of(self._space), track._cue.slot[1]

    def _keys(self) -> list[str]:
        return [self._KIND]

    def _set_up(self, player: AnimationPlayer) -> None:
        (key,) = self._keys()
        if not self._has_started(player, key):
            cues = self._cues(player, key, True, 1.0, self._priority, self._mask, None)
            player._mixer.switch(cues, cues[0].level, 0.0, restart=False)
            self._note_start(player, key)
        self._link(slotted(player, key))


class BlendSpace1D(BlendSpace):
    """Mixes the two clips on either side of `value`: `BlendSpace1D({0: "Idle", 1.4: "Walk", 4: "Run"})`.

    A clip may come with a speed, as `("Walk", -1)`. With `sync` the clips share one phase. As a state of a
    `StateMachine`, it follows that machine's `parameter`, priority and mask instead of its own.
    """

    __slots__ = ()
    _KIND = "BlendSpace1D"

    def __init__(
        self,
        clips: Mapping[float, Entry],
        parameter: str = "value",
        *,
        value: float = 0.0,
        sync: bool = True,
        priority: int = 0,
        mask: Mask | None = None,
    ) -> None:
        points = [(finite(place, "a place in a blend space"), 0.0) for place in clips]
        super().__init__(points, clips.values(), [parameter], sync, priority, mask)
        self.value = value

    @property
    def value(self) -> float:
        return self._space.x

    @value.setter
    def value(self, value: float) -> None:
        self._space.x = finite(value, "value")


class BlendSpace2D(BlendSpace):
    """Like `BlendSpace1D` on a plane: `{(0, 0): "Idle", (0, 1): "Forward", (1, 0): "Left"}`.

    It mixes the three clips around `value`. Beyond the outermost clips, the nearest edge counts.
    """

    __slots__ = ()
    _KIND = "BlendSpace2D"

    def __init__(
        self,
        clips: Mapping[tuple[float, float], Entry],
        parameters: tuple[str, str] = ("x", "y"),
        *,
        value: ArrayLike = (0.0, 0.0),
        sync: bool = True,
        priority: int = 0,
        mask: Mask | None = None,
    ) -> None:
        if isinstance(parameters, str) or len(parameters) != 2:
            raise ValueError(f"parameters must be two names, not {parameters!r}")
        points = [as_vector(place, "a place in a blend space", 2) for place in clips]
        super().__init__(points, clips.values(), parameters, sync, priority, mask)
        self._space.x, self._space.y = as_vector(value, "value", 2)

    @property
    def value(self) -> tuple[float, float]:
        return self._space.x, self._space.y

    @value.setter
    def value(self, value: ArrayLike) -> None:
        self._space.x, self._space.y = as_vector(value, "value", 2)
