"""What one character keeps of playing a library."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from engine_plugin.assets.arrays import Floats, float_array
from engine_plugin.kernels.layers.common import LayerRow
from engine_plugin.kernels.layers.locomotion.library import MATCH_BYTES, STRIDE_BYTES, MatchRecord
from engine_plugin.kernels.layers.locomotion.records import LinkRecord, LocomotionRecord
from engine_plugin.kernels.layers.locomotion.tick import read_paths
from engine_plugin.kernels.runtime.memory import Buffer, one_row
from engine_plugin.layers.matching.library import MotionLibrary

_NUMBERS = (MATCH_BYTES + 2 * STRIDE_BYTES) // 8
_POINTS = 13  # Those of a path, over one second.


class Match(NamedTuple):
    """What a `Locomotion` plays of its library.

    `cost` is that of the latest search. `wanted` and `chosen` are the paths of the next second, as points in
    the world: the one that it foresees for the Transform, and the one that the take follows.
    """

    take: str
    time: float
    is_mirrored: bool
    cost: float
    wanted: Floats
    chosen: Floats


class Playing:
    def __init__(self, pose_size: int) -> None:
        self.memory, self.offset = Buffer(_NUMBERS, np.float64), Buffer(2 * pose_size)

    @property
    def record(self) -> MatchRecord:
        return MatchRecord.from_buffer(self.memory.array.data)

    def get_state(self) -> dict[str, Any]:
        return {"memory": self.memory.array.tolist(), "offset": self.offset.array.tolist()}

    @classmethod
    def restored(cls, state: Mapping[str, Any]) -> "Playing":
        playing = cls(0)
        playing.memory.array[:] = float_array(state["memory"], (_NUMBERS,), "the match", np.float64)
        playing.offset = Buffer.of(
            float_array(state["offset"], (None,), "the offset", np.float32), np.float32
        )
        return playing

    def describe(
        self, library: MotionLibrary, layer: LocomotionRecord, link: LinkRecord, height: float
    ) -> Match:
        places, record = np.empty((2, _POINTS, 3)), self.record
        read_paths(one_row(LayerRow.of(layer=layer, link=link)), places.ravel())
        wanted, chosen = np.insert(places[..., :2], 1, height, axis=2)
        frame = min(max(record.frame, 0), len(library.features) - 1)
        return Match(*library.moment(frame), record.cost, wanted, chosen)
