"""What the layers that plant feet have in common."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from engine_plugin.assets.arrays import Floats, float_array
from engine_plugin.ecs.lock import locked
from engine_plugin.ecs.saved import VERSION, reading
from engine_plugin.kernels.layers.common import LayerRow
from engine_plugin.kernels.layers.locomotion.records import (
    FEET_START,
    FOOT_BYTES,
    SAMPLES,
    FootRecord,
    LinkRecord,
)
from engine_plugin.kernels.layers.locomotion.tick import (
    BLOCK,
    PLAN,
    POSE,
    find_needs,
    read_footsteps,
    take_steps,
)
from engine_plugin.kernels.layers.locomotion.travel import GroundRecord, TravelRecord
from engine_plugin.kernels.runtime.memory import Buffer, Owner
from engine_plugin.kernels.runtime.types import Rows
from engine_plugin.kernels.runtime.workers import ONE_THREAD, Workers, thread_scratch
from engine_plugin.layers.ground import GroundFunction
from engine_plugin.layers.layer import Layer
from engine_plugin.layers.step import Events, LayerContext

FOOTSTEP = "footstep"
_PLATFORM = TravelRecord.platform.offset // 8  # type: ignore[attr-defined]


class Footstep(NamedTuple):
    """What "footstep" is dispatched with, after the entity.

    `foot` is a name of `rig.anatomy.legs`, such as "left".
    """

    foot: str
    position: Floats  # On the ground under the middle of the sole, in the world.


class Stepping(Layer):
    """A layer with a memory of its travel and its feet, whose size depends on the body."""

    _memory: Buffer

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        layer = super().__new__(cls)
        layer._memory = Buffer(0, np.float64)
        return layer

    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game."""
        memory = self._memory.array.tolist()
        return super().get_state() | ({"memory": memory} if memory else {})

    @locked
    def set_state(self, state: Mapping[str, Any]) -> None:
        """Takes what `get_state` gave, from a character of the same model. On an error, nothing changes."""
        self._load_record(state)
        with reading({"version": VERSION}, type(self).__name__):
            memory = Buffer.of(
                float_array(state.get("memory", []), (None,), "memory", np.float64), np.float64
            )
        if memory.array[_PLATFORM:][:1].any():
            memory.array[_PLATFORM] = -1  # Entities may have other numbers by now.
        super().set_state(state)
        self._memory = memory

    def _make_room(self, size: int) -> bool:
        """True if the memory was of another size in bytes, and has been cleared."""
        is_other = 8 * len(self._memory.array) != size
        if is_other:
            self._memory = Buffer(size // 8, np.float64)
        return is_other

    def _link(self, context: LayerContext, **more: Owner | None) -> LinkRecord:
        ground = GroundRecord.of(level=context.level, mover=context.mover)
        return LinkRecord.of(ground=ground, memory=self._memory, **more)


def feet_of(layer: Stepping) -> list[FootRecord]:
    """Copies, for a layer whose memory ends with them."""
    memory = layer._memory.array.tobytes()
    return [FootRecord.from_buffer_copy(memory, at) for at in range(FEET_START, len(memory), FOOT_BYTES)]


def footsteps(rows: Rows[LayerRow], feet: Sequence[str], places: Floats) -> Iterator[tuple[int, Footstep]]:
    """`places` is (rows, feet, 3), and starts with NaN for a foot that has not come down."""
    for row, foot in np.argwhere(places[..., 0] == places[..., 0]).tolist():
        yield int(rows["entity"][row]), Footstep(feet[foot], places[row, foot].copy())


@dataclass(frozen=True)
class Stepper:
    """Serves all who have these feet and this ground. Without a function, that is the level's."""

    ground: GroundFunction | None
    feet: tuple[str, ...]
    workers: Workers = ONE_THREAD

    def __call__(self, rows: Rows[LayerRow], dt: float) -> Events | None:
        has_level, room = find_needs(rows)
        width = (1 + SAMPLES * len(self.feet)) * bool(self.ground or has_level)
        has_stepped = (ONE_THREAD if self.ground else self.workers).run(
            self._take_steps, rows, dt, width, room
        )
        return Events(FOOTSTEP, self._footsteps(rows)) if has_stepped else None

    def _take_steps(self, rows: Rows[LayerRow], dt: float, width: int, room: int) -> bool:
        xs, zs = np.empty((2, width * (len(rows) if self.ground else BLOCK)))
        stages, mixed, scratch = PLAN | POSE, thread_scratch(), np.empty(room)
        if self.ground:
            take_steps(rows, dt, PLAN, xs, zs, mixed, scratch)
            if (wanted := np.flatnonzero(xs == xs)).size:
                xs[wanted] = self.ground.heights(xs[wanted], zs[wanted])
            stages = POSE
        return take_steps(rows, dt, stages, xs, zs, mixed, scratch)

    def _footsteps(self, rows: Rows[LayerRow]) -> Iterator[tuple[int, Footstep]]:
        places = np.empty((len(rows), len(self.feet), 3))
        read_footsteps(rows, len(self.feet), places.ravel())
        yield from footsteps(rows, self.feet, places)
