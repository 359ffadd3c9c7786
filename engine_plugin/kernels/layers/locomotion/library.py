"""A motion library as kernels see it, and what a character remembers of playing one.

Lengths are in leg lengths, and times in a person's seconds: a smaller body lives through them sooner.
"""

import ctypes
from typing import TypeAlias

from engine_plugin.kernels.algebra import Vector
from engine_plugin.kernels.layers.common import heading
from engine_plugin.kernels.layers.locomotion.records import LinkRecord
from engine_plugin.kernels.layers.locomotion.search import WIDTH
from engine_plugin.kernels.runtime.compiling import inlined
from engine_plugin.kernels.runtime.memory import Record, accessor, doubles_at, record, singles_at
from engine_plugin.kernels.runtime.types import Address

RATE = 30  # Frames a second.
AHEAD = 10  # The frames between two points of a path, which has three after the present one.

# A place on the map, as x, z and a yaw. Within another, x is to its left and z ahead.
Place: TypeAlias = Vector

# The columns of a frame. The root and the feet start with a Place in their take, whose yaw is not wrapped.
ROOT, LAST, FOOT = 0, 3, 4  # LAST has the last frame of the take.
# Those of each foot. CHANGE has the frame in which it next lands or lifts.
PITCH, BEND, LIFT, IS_UP, CHANGE, FOOT_COLUMNS = range(3, 9)
COLUMNS = FOOT + 2 * FOOT_COLUMNS


@record
class LibraryRecord(Record):
    count: int
    frames: Address  # float64 (count, COLUMNS)
    features: Address  # float32 (count, WIDTH), and then their means and what they were multiplied by.
    calm: int  # A frame in which it stands still.
    row_size: int
    poses: Address  # float32 (count, row_size): the groups of a pose that vary, with the root taken out.
    pose_size: int
    places: Address  # int64: where each group starts in such a row, or -1.
    base: Address  # float32: a whole pose, for the other groups.


@record
class MatchRecord(Record):
    is_started: float  # It is -1 when it is about to take over from another motion.
    frame: float
    former: float  # The frame of a library that is fading out.
    rate: float  # The frames that it plays in the time of one.
    cost: float
    lost: float  # How unlike its speed the take's has been of late, from 0 to 1. The path then counts more.
    is_urgent: float  # It searches as soon as it may.
    switched: float  # The time since it last changed frames.
    # Where the capture has taken the body, within the place of its Transform.
    sway_x: float
    sway_z: float
    sway_yaw: float
    gap_x: float  # What is left of the root's velocity from before a switch, beyond the present frame's.
    gap_z: float
    gap_yaw: float
    wanted_x: float  # Where the latest search was told that it will be in a second, along the world's axes.
    wanted_z: float
    wanted_yaw: float


@record
class StrideRecord(Record):
    """One foot. Two of them follow a MatchRecord."""

    velocity_x: float  # In the world's units, axes and seconds.
    velocity_z: float
    pitch: float  # What is left of these three from before a switch.
    bend: float
    lift: float
    stood: float  # The time since it landed.


library_at, match_at, stride_at = accessor(LibraryRecord), accessor(MatchRecord), accessor(StrideRecord)
MATCH_BYTES, STRIDE_BYTES = ctypes.sizeof(MatchRecord), ctypes.sizeof(StrideRecord)


@inlined
def stride_address(link: LinkRecord, leg: int) -> Address:
    return link.match + MATCH_BYTES + STRIDE_BYTES * leg


@inlined
def cell(library: LibraryRecord, frame: float, column: int) -> float:
    """That of the frame itself, or of the one before."""
    row = int(min(max(frame, 0.0), library.count - 1.0))
    return doubles_at(library.frames, COLUMNS * library.count)[COLUMNS * row + column]  # type: ignore[no-any-return]


@inlined
def between(library: LibraryRecord, frame: float) -> tuple[int, float]:
    """The earlier of the two frames around this one, and the share of the later."""
    frame = min(max(frame, 0.0), library.count - 1.0)
    row = int(min(frame, cell(library, frame, LAST) - 1))
    return row, min(frame - row, 1.0)


@inlined
def later(library: LibraryRecord, frame: float, frames: float) -> float:
    """A frame of the same take."""
    return min(frame + frames, cell(library, frame, LAST))


@inlined
def triple(library: LibraryRecord, frame: float, column: int) -> Vector:
    row, late = between(library, frame)
    cells = doubles_at(library.frames + 8 * (COLUMNS * row + column), COLUMNS + 3)
    return (
        cells[0] + (cells[COLUMNS] - cells[0]) * late,
        cells[1] + (cells[COLUMNS + 1] - cells[1]) * late,
        cells[2] + (cells[COLUMNS + 2] - cells[2]) * late,
    )


@inlined
def feature_at(library: LibraryRecord, row: int, feature: int) -> float:
    return singles_at(library.features, WIDTH * (library.count + 2))[WIDTH * row + feature]  # type: ignore[no-any-return]


@inlined
def placed(outer: Place, inner: Place) -> Place:
    sin, _, cos = heading(outer[2])
    x, z, yaw = inner
    return outer[0] + x * cos + z * sin, outer[1] + z * cos - x * sin, outer[2] + yaw


@inlined
def seen_from(outer: Place, place: Place) -> Place:
    """The inverse of `placed`."""
    (sin, _, cos), x, z = heading(outer[2]), place[0] - outer[0], place[1] - outer[1]
    return x * cos - z * sin, z * cos + x * sin, place[2] - outer[2]


@inlined
def root_move(library: LibraryRecord, frame: float, frames: float) -> Place:
    """Where the root is so many frames later, within its present place."""
    return seen_from(triple(library, frame, ROOT), triple(library, later(library, frame, frames), ROOT))


@inlined
def sway_of(match: MatchRecord) -> Place:
    return match.sway_x, match.sway_z, match.sway_yaw
