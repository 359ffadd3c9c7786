"""A checked request to play a clip."""

from typing import Literal, NamedTuple, TypeAlias

from engine_plugin.assets.arrays import finite
from engine_plugin.assets.clip import Clip
from engine_plugin.assets.rig import Pose
from engine_plugin.kernels.records import LOOP, ONCE, PING_PONG
from engine_plugin.tables.mask_table import MaskTable

ClipKey: TypeAlias = str | int | Clip
Loop: TypeAlias = bool | Literal["ping_pong"]

MAX_PRIORITY = 1000
_PRIORITIES = range(MAX_PRIORITY + 1)
MAX_QUEUED = 10_000
MAX_WEIGHT = 1e6  # sums of squares must fit a float32
LOOPS: dict[int, Loop] = {ONCE: False, LOOP: True, PING_PONG: "ping_pong"}
_MODES = {loop: mode for mode, loop in LOOPS.items()}


def loop_mode(loop: Loop) -> int:
    if loop not in _MODES:
        raise ValueError(f"loop must be True, False or 'ping_pong', not {loop!r}")
    return _MODES[loop]


def checked_priority(priority: int) -> int:
    if priority not in _PRIORITIES:
        raise ValueError(f"priority must be a whole number from 0 to {MAX_PRIORITY}, not {priority!r}")
    return int(priority)


def checked_offset(offset: float, sync: object) -> float:
    if finite(offset, "sync_offset", -1, 1) and not sync:
        raise ValueError("sync_offset is for a track of a sync group: pass sync too")
    return float(offset)


def check_mask(mask: MaskTable | None, additive: bool | Pose) -> None:
    if mask and mask.in_model and additive:
        raise ValueError("an additive track cannot have a ModelMask, since it has no pose of its own to hold")


class Cue(NamedTuple):
    clip: Clip
    mode: int
    speed: float
    priority: int = 0
    mask: MaskTable | None = None
    additive: bool | Pose = False
    sync: str | None = None
    sync_offset: float = 0.0  # It runs this many cycles ahead of its group.
    slot: tuple[str, int] | None = None  # a controller's name for its state, and the point of a blend space

    @property
    def level(self) -> tuple[bool, int]:
        """The tracks of one level replace each other. Levels blend in this order."""
        return bool(self.additive), self.priority


class Queued(NamedTuple):
    cue: Cue | None  # None only fades out
    fade: float


def check_queue(length: int) -> None:
    if length > MAX_QUEUED:
        raise ValueError(
            f"a priority can have at most {MAX_QUEUED:,} clips queued. Is queue() called on every frame?"
        )
