"""What `Locomotion` plays, and what it remembers.

Lengths of a motion are in leg lengths, and in the character's frame: x to its left and z ahead. A foot's are
in the world's units and axes. A *cycle* is one step of each foot, and its phase is 0 in the middle of the
first leg's stance.
"""

import ctypes

from engine_plugin.kernels.layers.locomotion.travel import TravelRecord
from engine_plugin.kernels.layers.stance import Stands
from engine_plugin.kernels.runtime.compiling import inlined
from engine_plugin.kernels.runtime.memory import Record, accessor, record
from engine_plugin.kernels.runtime.types import Address

STANDING, IDLE, CYCLE, JUMP, FALL, MATCHED = range(
    6
)  # The kinds of motion. Those before CYCLE are for standing.
WALKS, RUNS = 1, 2  # The paces that a cycle serves, as bits.
MOST_MOTIONS = 24  # In one set. As many more may be fading out.

# The rows that a motion has for each foot. A row of the stance or swing has the foot's pitch, the bend of its
# toes, its lift, and the share of the way that it has come.
HOME_ROW, TIMING_ROW, STANCE_ROW, SWING_ROW, FOOT_ROWS = 0, 1, 2, 15, 48
# HOME_ROW has x, z, the yaw, and the share of a stance's length by which it lands ahead of that.
# TIMING_ROW has the phase of the middle of its stance, and how far the pose hovers over the ground.

# Where a foot asks for the ground: around the middle of its footprint, and then on its way there.
MIDDLE, HEEL, TIP, SIDE, NEAR, AHEAD, UNDER, SAMPLES = range(8)


@record
class MotionRecord(Record):
    kind: int
    poses: Address  # A PosesRecord of whole poses. A loop has its mean first, and ends with its first pose.
    feet: Address  # float64: FOOT_ROWS rows of four for each leg.
    duration: float
    pace: float  # Leg lengths a second.
    course: float  # The yaw of its travel.
    duty: float  # The share of a cycle for which a foot is down.
    paces: int
    library: Address  # The LibraryRecord of a MATCHED motion, which is the first of its set.


@record
class SetRecord(Record):
    """The motions to choose from, and after them those of the former set."""

    chosen: int
    count: int
    motions: Address  # MotionRecords
    groups: Address  # A PosesRecord without rows, which lists the groups that any of them moves.


@record
class LinkRecord(Record):
    earlier: Address  # The stance before it.
    ground: Address
    motions: Address  # A SetRecord.
    memory: Address  # A TravelRecord, the weight of each motion, and a FootRecord for each leg.
    match: Address  # These three are 0 unless a library plays: a MatchRecord and its StrideRecords,
    offset: Address  # the poses that inertia.py describes,
    tree: Address  # and the TreeRecord of its tag.


@record
class LocomotionRecord(Stands):
    lean: float
    step: float  # The phase of the cycle.
    cadence: float  # Cycles a second.
    duty: float
    vigour: float  # How much of their swing the cycles show.
    course: float  # The yaw of its travel, from where it faces.
    warp: float  # How far the hips turn towards that.
    grade: float  # How steep the ground is between its feet, as rise over run.
    is_resting: bool
    clock: float
    unsupported: float  # The seconds for which it has been in the air.
    air: float  # How much that shows.
    hanging: float  # The same for the legs, which meet the ground sooner than the arms come down.
    climb: float  # Its upward speed there.
    squat: float  # How far a landing has taken the hips down, in leg lengths.
    squat_speed: float
    drop: float  # How far they sink for the legs to reach, likewise.
    tilt_x: float  # The radians by which it leans along the world's axes.
    tilt_z: float
    slope_x: float  # The rise of the ground under a long body, along the world's axes.
    slope_z: float
    curve: float  # How sharply its spine bends to the left, in radians a leg length.
    shown: float  # How much of the legs' pose is its own.
    unposed: float  # The seconds since it last posed them.
    size: float  # The leg length and the hand of this tick's frame. The first is 0 if that is not sound.
    hand: float


@record
class FootRecord(Record):
    x: float  # The point of the ground under the ankle.
    y: float
    z: float
    level: float  # Like y, but it takes a stair evenly. The hips follow this.
    yaw: float
    slope_x: float  # The ground's rise along the world's axes.
    slope_z: float
    goal_x: float  # Its footprint: the one that it stands in, or is heading for.
    goal_z: float
    goal_yaw: float
    goal_y: float  # The height that the ground had under the middle of that.
    nudge: float  # How far the footprint has moved along the foot to fit on a stair, in leg lengths.
    phase: float  # Counted from the middle of its present or coming stance.
    is_up: float
    progress: float  # The share of its stance or swing that is over.
    time_left: float  # The seconds until a swinging foot is at its footprint.
    closed: float  # The share of the way to its footprint that it has come since the ground was last read.
    closed_up: float  # The same for a stair up, and for one down.
    closed_down: float
    pitch: float
    bend: float
    lift: float  # In leg lengths.
    hop: float  # More lift, to clear an obstacle.
    aside: float  # How far it goes round the other foot, likewise.
    heel: float  # More pitch, for a leg that trails.
    strain: float  # How much too short that leg was, in leg lengths.
    has_landed: float  # In this tick.


motion_at, set_at, link_at = accessor(MotionRecord), accessor(SetRecord), accessor(LinkRecord)
locomotion_at, foot_at = accessor(LocomotionRecord), accessor(FootRecord)
MOTION_BYTES, FOOT_BYTES = ctypes.sizeof(MotionRecord), ctypes.sizeof(FootRecord)
WEIGHTS_START = ctypes.sizeof(TravelRecord)
FEET_START = WEIGHTS_START + 16 * MOST_MOTIONS


@inlined
def foot_address(link: LinkRecord, leg: int) -> Address:
    return link.memory + FEET_START + FOOT_BYTES * leg


@inlined
def motion_address(link: LinkRecord, index: int) -> Address:
    return set_at(link.motions).motions + MOTION_BYTES * index


@inlined
def weight_address(link: LinkRecord) -> Address:
    return link.memory + WEIGHTS_START
