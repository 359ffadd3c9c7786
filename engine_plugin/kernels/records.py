"""The records that the core kernels share.

A local pose is a run of groups. A group holds one property of 16 joints, a component at a time: 16 x, then
16 y, and so on. With B blocks of 16 joints, groups 0 to B-1 are rotations, the next B are translations, the
next B scales, and the rest hold 16 morph weights each, in their x. All but rotations have three components.
"""

from engine_plugin.kernels.runtime.memory import Record, accessor, record
from engine_plugin.kernels.runtime.types import LANES, Address

ROTATION, TRANSLATION, SCALE, MORPH = range(4)
ROTATION_GROUP, VECTOR_GROUP = 4 * LANES, 3 * LANES  # floats
LAST_BIT = 62  # in a mask of groups, this one stands for all later groups too

# A large crowd does not fit the processor's caches, so kernels ask for memory this many rows early. They ask
# a little at a time: a burst stalls the processor for as long as the misses would.
AHEAD = 2

ONCE, LOOP, PING_PONG = range(3)

# Why a player needs Python, as bits.
DUE, MARKER, LOOPED, FINISHED = 1, 2, 4, 8
CORRECT, ALLOCATE = 16, 32  # After blending: the pose needs correcting, and first memory for that.


@record
class CharacterRow(Record):
    """There is one for each entity that has any of our components. What it lacks is 0."""

    skeleton: Address
    player: Address
    palette: Address
    transform: Address
    root_motion: Address
    attention: int  # Sampling and blending set the bits for which the player needs more work.


@record
class RigRecord(Record):
    blocks: int
    groups: int
    pose_size: int  # floats
    rest: Address  # a local pose
    joint_count: int
    parents: Address  # int64


@record
class SkeletonRecord(Record):
    rig: Address
    pose: Address
    moved: int  # mask of the groups that `pose` holds; the others are read from the rest pose
    version: int  # rises with every change of the pose
    edited: bool  # written to since it was blended
    held: bool  # level of detail skips this tick: the pose stays, and writes are dropped
    is_down: bool  # A ragdoll has it, so its mover stands aside and its feet take no steps.
    is_far: bool  # Level of detail leaves out its foot work and its finer layers.
    takes_steps: bool  # A `Locomotion` has run on it.
    slept: float  # The seconds for which it has been far and held, right before this tick.


@record
class TransformRecord(Record):
    x: float
    y: float
    z: float
    qx: float  # in-place edits may leave it any length
    qy: float
    qz: float
    qw: float
    sx: float
    sy: float
    sz: float


@record
class PlanRecord(Record):
    """How to get from a local pose to one model's palette. Slot 0 is the model itself."""

    rest_skeleton: Address  # stands in where the entity has none
    block_count: int
    blocks: Address  # int64: the blocks with a joint that some vertex depends on
    step_count: int
    steps: Address  # int64 pairs, for slots 1 and up: where its local matrix lies, and its parent's
    entry_count: int
    entries: Address  # int64: where each entry's joint matrix lies
    inverse_binds: Address  # float32 3x4


@record
class PaletteRecord(Record):
    plan: Address
    matrices: Address  # float32 3x4 in model space, with 4 spare floats at the end
    skeleton: Address  # what they were made from; only ever compared
    version: int
    culled: bool  # the latest draw left the entity out


@record
class ClipRecord(Record):
    """Whole poses on one timeline, to be interpolated linearly."""

    rows: int  # at least 2
    times: Address  # float64
    moves: int  # mask of the groups that ever differ from the rest pose
    group_count: int
    groups: Address  # int64 triples, in floats: where its first row starts, its stride, its keyed lanes
    size: int
    data: Address  # float32
    timelines: Address  # If not 0, int64 pairs: each group has its own number of rows, and its own times.
    marker_count: int
    markers: Address  # float64 times, ascending
    marker_names: Address  # int64 hashes


@record
class PathRecord(Record):
    """Where a clip's root motion has led at each time."""

    rows: int
    times: Address  # float64
    places: Address  # float64 x, y, z, yaw
    joint: int


@record
class KnotsRecord(Record):
    """The times at which a clip meets the others of its sync group. They are evenly spaced in phase."""

    count: int
    per_cycle: int
    times: Address  # float64: `count` of them, and the first again, one duration later.


@record
class RampRecord(Record):
    start: float  # on the player's clock
    duration: float  # above 0
    origin: float
    target: float
    eased: bool


@record
class TrackRecord(Record):
    # What blending reads, first so that it shares a cache line.
    next_active: Address
    clip: Address
    mask: Address  # float32, 16 for each group
    row: int
    fraction: float  # of the way to the next row
    influence: float  # weight times share, or 0 if disabled
    priority: int
    additive: bool
    in_model: bool  # Its mask holds rotations in model space.

    enabled: bool
    fresh: bool  # has not moved since it was put here, so a marker right here is still to come
    backwards: bool  # on the return leg of a ping-pong
    awaited: bool  # something is queued for its next end
    leads: bool  # Its markers are those of its sync group.
    next: Address  # ordered by priority, additive tracks last
    time: float  # 0 to duration
    duration: float
    speed: float
    weight: float
    share: float  # its part of a blend space, else 1
    mode: int
    passes: float  # how many times its length it has played
    sync: int  # tracks with the same number above 0 share a phase
    cycle: float  # The seconds of its clip in one cycle of that phase.
    knots: Address  # It is 0 if the time follows the phase evenly.
    slip: float  # The cycles that it has yet to gain on its group.
    travel: float  # The seconds of its clip that it is about to play.
    happened: int  # MARKER, LOOPED and FINISHED bits of the span below

    # What it played in the latest call of the sampling kernel. Events are read from this.
    span_from: float
    span_to: float
    span_turns: int  # how often it reached an end
    span_weight: float  # the most influence that it had
    span_heading: int  # 1 or -1 at the start, or 0 if it stood still
    span_fresh: bool
    span_ends_fresh: bool

    speed_ramp: Address
    weight_ramp: Address
    time_ramp: Address
    path: Address
    warp: Address
    space: Address
    index: int  # its place in that blend space


@record
class PlayerRecord(Record):
    first_active: Address  # the tracks with influence
    moves: int  # mask of the groups that they move
    priority_blend: float
    stale: bool  # Python has changed something since the keys were found
    changed: bool  # the pose differs from the one last blended
    ramping: bool
    awaiting: bool  # some track is awaited
    corrected: bool  # The blended pose needs `correct_poses`.
    synced: int  # The number of sync groups.
    first: Address
    clock: float
    due: float  # when Python next has to act; no ramp ends before it
    remaining: float  # of this tick, after a stop for Python
    tick: int
    blend_ramp: Address
    generation: int  # rises when a saved state replaces the tracks
    opposed: int  # A mask of the groups in which the latest blend mixed nearly opposite rotations.
    flips: Address  # A FlipsRecord, once there have been such groups.
    offset: Address  # An OffsetRecord, during an inertial transition.


@record
class RootMotionRecord(Record):
    """This tick's travel, in the model space of its start."""

    x: float
    y: float
    z: float
    yaw: float
    apply: bool
    vertical: bool


@record
class SpaceRecord(Record):
    """A blend space. One of one dimension has y = 0, and flat triangles."""

    x: float
    y: float
    parameters: Address  # float64: those of a state machine, which then stand in for x and y.
    x_from: int  # Which of them.
    y_from: int  # It is -1 for one dimension.
    triangle_count: int
    triangles: Address  # int64 triples
    point_count: int
    points: Address  # float64 pairs

    # The mix for the place (mixed_x, mixed_y): three points and their shares.
    mixed_x: float
    mixed_y: float
    a: int
    b: int
    c: int
    of_a: float
    of_b: float
    of_c: float


@record
class ControllerRecord(Record):
    """A state machine. A blend space on its own is one without transitions."""

    generation: int  # of the player that it has set up, or -1
    state: int
    track: Address  # what exit times count the passes of; with none they count seconds
    entered: float  # those passes, or the clock, when the state began
    triggers: int  # bits
    transition_count: int
    transitions: Address  # TransitionRecords, in the order that they are tried
    parameter_count: int
    parameters: Address  # float64


@record
class TransitionRecord(Record):
    source: int  # -1 for any state
    target: int
    trigger: int  # a bit, or 0
    exit_time: float
    condition_count: int
    conditions: Address  # float64 triples: parameter, the outcomes that pass as bits, value


space_at = accessor(SpaceRecord)
controller_at = accessor(ControllerRecord)
transition_at = accessor(TransitionRecord)
rig_at = accessor(RigRecord)
skeleton_at = accessor(SkeletonRecord)
transform_at = accessor(TransformRecord)
plan_at = accessor(PlanRecord)
palette_at = accessor(PaletteRecord)
clip_at = accessor(ClipRecord)
path_at = accessor(PathRecord)
knots_at = accessor(KnotsRecord)
ramp_at = accessor(RampRecord)
track_at = accessor(TrackRecord)
player_at = accessor(PlayerRecord)
root_motion_at = accessor(RootMotionRecord)
