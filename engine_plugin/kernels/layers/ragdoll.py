"""A ragdoll's pose: flinching, lying as its rigid bodies do, and getting up.

A segment's *delta* is its turn in the world since it was captured, which is also its rigid body's rotation.
"""

import math

from engine_plugin.kernels.algebra import (
    ORIGIN,
    UP,
    Quaternion,
    Vector,
    about,
    direction,
    dot,
    frame,
    inverse,
    minus,
    multiply,
    norm,
    place,
    plus,
    quaternion_at,
    rotate,
    scaled,
    unit_rotation,
    unplace,
    vector_at,
    world_placement,
)
from engine_plugin.kernels.groups import find_group, group_start, own_group, touch
from engine_plugin.kernels.joints import read_local, write_local
from engine_plugin.kernels.layers.common import LayerRow, Weighted, closing, ease, wrapped
from engine_plugin.kernels.physics.bodies import ALL_LAYERS, TRANSFORM_SIZE, has_moved, level_at
from engine_plugin.kernels.physics.capsules import PLACED_SIZE, place_shapes, shapes_at
from engine_plugin.kernels.physics.casting import ground_under
from engine_plugin.kernels.playback.blending import dot_lanes, load_rotations, store_rotations, unit_lanes
from engine_plugin.kernels.records import TRANSLATION, rig_at, skeleton_at, transform_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, doubles_at, longs_at, record, singles_at
from engine_plugin.kernels.runtime.simd import flip_where_negative, load, splat, store
from engine_plugin.kernels.runtime.types import LANES, Address, Doubles, Longs, Rows, Singles
from engine_plugin.kernels.spaces import locate, move_in_model, turn_in_model

STANDING, FALLING, LYING, RISING = range(4)
# The memory starts with three Transforms: those of the last two poses, and the one that a fallen body has
# left.
BEFORE, LATEST, ANCHOR, SEGMENTS_START = range(0, 4 * TRANSFORM_SIZE, TRANSFORM_SIZE)
# Then it has these of each segment. All are in the world but the flinch, a rotation vector in model space.
TURN, OFFSET, DELTA, PLACE, CALM_DELTA, CALM_PLACE = 0, 4, 7, 11, 14, 18
# A hinge has its axis as it was captured, and the least and the most that it may turn about that.
HINGE, FLINCH, FLINCH_SPEED, SEGMENT_SIZE = 21, 26, 29, 32
JOINT, PARENT, BODY, ORDER, PLAN_SIZE = range(5)  # What the plan has of each. ORDER sorts them by joint.
BODY_SIZE = 7  # A rigid body's rotation and place.

FLINCH_RATE, _FLINCH_DAMPING, MOST_FLINCH = 11.0, 0.62, 0.6  # In radians a second, and radians.
_CALM, CALM_TIME = 0.008, 0.3  # It is at rest when nothing strays this share of its size for these seconds.
# After these seconds it grows stiffer, so that it does not rock and creep for ever.
TIRING = 1.6, 2.4, 3.1, 3.9


@record
class RagdollRecord(Weighted):
    phase: int
    time: float  # The seconds since it fell or was pushed, or since it began to get up.
    calm: float  # The seconds for which it has been still.
    tired: int  # How many of TIRING have passed.
    shift_x: float  # Its rigid bodies started this far from the pose, which is catching up.
    shift_y: float
    shift_z: float
    known: int  # How many poses it has kept, up to 2.
    gap: float  # The seconds between those.
    waited: float  # The seconds since the latest.
    is_flinching: bool
    rise: int  # Which of its ways to get up it takes, and from what time of that.
    rise_start: float
    rise_floor: float  # The height of its lowest point in model space, as it began.
    lift: float  # How far it is raised to clear the ground.
    collides_with: int


@record
class SegmentsRecord(Record):
    count: int
    segments: Address  # int64
    top_count: int
    tops: Address  # int64: the joints without a parent.
    size: float  # These four are in model space. The first segment rests at the last three.
    hips_x: float
    hips_y: float
    hips_z: float


@record
class RiseRecord(Record):
    rows: int
    poses: Address  # float32: whole poses, on the spot. Rotations keep their signs from row to row.
    travel: Address  # float64: x and z for each, in model space.
    duration: float
    blend_in: float
    blend_out: float


@record
class DollRecord(Record):
    """What its layer points to. It stays the same record for the layer's life."""

    plan: Address  # A SegmentsRecord, or 0 until it is bound.
    shapes: Address
    rise: Address
    level: Address
    memory: Address  # float64
    before: Address  # Three SkeletonRecords: the last two poses, and the one that it gets up from.
    latest: Address
    start: Address
    is_simulated: bool  # Some world has rigid bodies for it,
    has_bodies: bool  # and they still stand for it.
    is_wanted: bool  # Python has something to do for it.
    is_stale: bool  # The latest pose does not show the latest deltas.


@record
class RagdollRow(Record):
    layer: Address
    doll: Address
    skeleton: Address
    transform: Address
    entity: int
    plan: Address  # For one that is awake: the plan that its rigid bodies were made for, and their number.
    bodies: int


ragdoll_at, segments_at = accessor(RagdollRecord), accessor(SegmentsRecord)
rise_at, doll_at = accessor(RiseRecord), accessor(DollRecord)


@inlined
def _open(doll: DollRecord) -> tuple[Longs, Doubles]:
    """The plan and the memory of its segments."""
    plan = segments_at(doll.plan)
    return longs_at(plan.segments, PLAN_SIZE * plan.count), doubles_at(
        doll.memory + 8 * SEGMENTS_START, SEGMENT_SIZE * plan.count
    )


@inlined
def _put(memory: Doubles, at: int, rotation: Quaternion, point: Vector) -> None:
    memory[at], memory[at + 1], memory[at + 2], memory[at + 3] = rotation
    memory[at + 4], memory[at + 5], memory[at + 6] = point


@compiled
def _copy_transform(source: Address, target: Address) -> None:
    for cell in range(TRANSFORM_SIZE):
        doubles_at(target, TRANSFORM_SIZE)[cell] = doubles_at(source, TRANSFORM_SIZE)[cell]


@compiled
def _copy_pose(source: Address, target: Address) -> None:
    state = skeleton_at(target)
    rig = rig_at(state.rig)
    pose = singles_at(state.pose, rig.pose_size)
    for group in range(3 * rig.blocks):  # Morphs go on as they play.
        given, first = find_group(skeleton_at(source), group)
        own_group(state, group)
        for at in range(first, group_start(rig.blocks, group + 1), LANES):
            store(pose, at, load(given, at))
    touch(state)


@compiled
def _blend(target: Address, poses: Singles, first: int, share: float, by_short_arc: bool) -> None:
    """Takes a pose a share of the way to the one that starts at `first`."""
    state, kept, taken = skeleton_at(target), splat(1 - share), splat(share)
    blocks = rig_at(state.rig).blocks
    for group in range(3 * blocks):
        pose, at = own_group(state, group)
        if group < blocks:
            a, b = load_rotations(pose, at), load_rotations(poses, first + at)
            own = flip_where_negative(kept, dot_lanes(a, b)) if by_short_arc else kept
            store_rotations(
                pose,
                at,
                unit_lanes(
                    (
                        a[0] * own + b[0] * taken,
                        a[1] * own + b[1] * taken,
                        a[2] * own + b[2] * taken,
                        a[3] * own + b[3] * taken,
                    )
                ),
            )
        else:
            for cell in range(at, at + 3 * LANES, LANES):
                store(pose, cell, load(pose, cell) * kept + load(poses, first + cell) * taken)
    touch(state)


@kernel
def read_segments(address: Address, skeleton: Address, transform: Address, out: Doubles) -> None:
    """Writes each segment's rotation and place in the world, or for the Transform 0 in model space."""
    plan, world = _open(doll_at(address))[0], world_placement(transform)
    for index in range(len(plan) // PLAN_SIZE):
        point, rotation = locate(skeleton, plan[PLAN_SIZE * index + JOINT], ORIGIN)
        _put(out, BODY_SIZE * index, multiply(frame(world), rotation), place(world, point))


@compiled
def _pose_segments(doll: DollRecord, skeleton: Address, transform: Address) -> None:
    (plan, memory), world = _open(doll), world_placement(transform)
    for number in range(len(plan) // PLAN_SIZE):
        index = plan[PLAN_SIZE * number + ORDER]
        joint, at = plan[PLAN_SIZE * index + JOINT], SEGMENT_SIZE * index
        point, rotation = locate(skeleton, joint, ORIGIN)
        wanted = multiply(
            inverse(frame(world)),
            multiply(quaternion_at(memory, at + DELTA), quaternion_at(memory, at + TURN)),
        )
        turn_in_model(skeleton, joint, rotation, multiply(wanted, inverse(rotation)))
        move_in_model(skeleton, joint, minus(unplace(world, vector_at(memory, at + PLACE)), point))


@kernel
def pose_segments(doll: Address, skeleton: Address, transform: Address) -> None:
    _pose_segments(doll_at(doll), skeleton, transform)


@compiled
def _ground(layer: RagdollRecord, doll: DollRecord, entity: int, point: Vector, depth: float) -> float:
    if not (doll.level and level_at(doll.level).bodies and norm(point) + depth < 1e17):
        return -math.inf
    return ground_under((doll.level, entity, 0, layer.collides_with & ALL_LAYERS), point, depth)[0]


@compiled
def _flinch(layer: RagdollRecord, doll: DollRecord, skeleton: Address, dt: float) -> None:
    """Each joint rings down on a spring, which is solved in closed form."""
    plan, memory = _open(doll)
    fading, ringing = _FLINCH_DAMPING * FLINCH_RATE, FLINCH_RATE * math.sqrt(1 - _FLINCH_DAMPING**2)
    cos, sin = (
        math.exp(-fading * dt) * math.cos(ringing * dt),
        math.exp(-fading * dt) * math.sin(ringing * dt) / ringing,
    )
    layer.is_flinching = False
    for index in range(len(plan) // PLAN_SIZE - 1, -1, -1):
        at = SEGMENT_SIZE * index + FLINCH
        turn, speed = vector_at(memory, at), vector_at(memory, at + 3)
        turn, speed = (
            plus(scaled(turn, cos + fading * sin), speed, sin),
            plus(scaled(speed, cos - fading * sin), turn, -(FLINCH_RATE**2) * sin),
        )
        if not norm(turn) + norm(speed) / FLINCH_RATE > 1e-4:
            turn = speed = ORIGIN
        else:
            layer.is_flinching, joint = True, plan[PLAN_SIZE * index + JOINT]
            angle = MOST_FLINCH * math.tanh(norm(turn) / MOST_FLINCH)
            turn_in_model(
                skeleton, joint, locate(skeleton, joint, ORIGIN)[1], about(direction(turn, UP), angle)
            )
        memory[at], memory[at + 1], memory[at + 2], memory[at + 3], memory[at + 4], memory[at + 5] = (
            turn + speed
        )


@inlined
def _row_at(rise: RiseRecord, time: float) -> tuple[int, float]:
    place = min(max(time / rise.duration, 0.0), 1.0) * (rise.rows - 1)
    row = min(int(place), rise.rows - 2)
    return row, place - row


@compiled
def _travel(rise: RiseRecord, time: float) -> Vector:
    (row, share), travel = _row_at(rise, time), doubles_at(rise.travel, 2 * rise.rows)
    return plus(
        scaled((travel[2 * row], 0.0, travel[2 * row + 1]), 1 - share),
        (travel[2 * row + 2], 0.0, travel[2 * row + 3]),
        share,
    )


@compiled
def _move_up(row: LayerRow, layer: RagdollRecord, doll: DollRecord, dt: float) -> None:
    """The Transform travels as the motion does, on the ground."""
    rise, world, t = rise_at(doll.rise), world_placement(row.transform), transform_at(row.transform)
    time, height = layer.rise_start + layer.time, segments_at(doll.plan).size * abs(t.sy) / 2
    # It stops before the end, or the feet would start a step as they take over.
    share = ease(3 * (rise.duration - time - 0.05) / rise.blend_out)
    x, y, z = place(world, scaled(minus(_travel(rise, time + dt), _travel(rise, time)), share))
    ground = _ground(layer, doll, row.entity, (x, y + height / 2, z), 1.5 * height)
    t.x, t.y, t.z = x, y + (ground - y) * closing(dt, 0.12) if ground > -math.inf else y, z
    layer.time += dt


@compiled
def _get_up(layer: RagdollRecord, doll: DollRecord, skeleton: Address) -> None:
    rise, size = rise_at(doll.rise), rig_at(skeleton_at(skeleton).rig).pose_size
    (row, share), poses = (
        _row_at(rise, layer.rise_start + layer.time),
        singles_at(rise.poses, rise.rows * size),
    )
    _blend(doll.latest, poses, row * size, 1.0, False)
    _blend(doll.latest, poses, (row + 1) * size, share, False)
    left = 1 - ease(layer.time / rise.blend_in)
    if left > 0:
        _blend(doll.latest, singles_at(skeleton_at(doll.start).pose, size), 0, left, False)
    shown = ease((rise.duration - layer.rise_start - layer.time) / rise.blend_out)
    _blend(skeleton, singles_at(skeleton_at(doll.latest).pose, size), 0, shown, True)
    # Either blend may swing a limb or roll the trunk through the ground, so the body is lifted clear.
    shapes, plan, lift = shapes_at(doll.shapes), segments_at(doll.plan), 0.0
    placed = doubles_at(shapes.scratch, PLACED_SIZE * shapes.count)
    needed = max(1 - ease(layer.time / rise.blend_in - 1), ease(4 * (1 - shown)))
    if needed > 0:
        place_shapes(skeleton, 0, shapes, placed)
        for at in range(0, len(placed), PLACED_SIZE):
            lift = max(lift, layer.rise_floor * left - min(placed[at + 1], placed[at + 4]) + placed[at + 6])
    layer.lift += (lift * needed - layer.lift) * closing(layer.waited, 0.03)
    for top in longs_at(plan.tops, plan.top_count):
        x, y, z, w = read_local(skeleton, TRANSLATION, top)
        write_local(skeleton, TRANSLATION, top, (x, y + layer.lift * ease(4 * shown), z, w))


@kernel
def pose_ragdolls(layers: Rows[LayerRow], dt: float) -> None:
    for index in range(len(layers)):
        row, layer, doll = layers[index], ragdoll_at(layers[index].layer), doll_at(layers[index].link)
        layer.waited += dt
        if row.transform == 0:
            continue
        is_rising = layer.phase == RISING and doll.rise != 0
        if layer.phase != STANDING and skeleton_at(row.skeleton).is_down:
            _copy_transform(doll.memory + 8 * ANCHOR, row.transform)  # Root motion may have moved it.
            if is_rising:
                _move_up(row, layer, doll, dt)
                _copy_transform(row.transform, doll.memory + 8 * ANCHOR)
        if skeleton_at(row.skeleton).held:
            continue
        if layer.phase in (FALLING, LYING) and not doll.has_bodies:  # Its last two poses hold its velocity.
            _copy_pose(doll.latest, row.skeleton)
            layer.waited = 0.0
            continue
        if layer.waited > 0:
            _copy_pose(doll.latest, doll.before)
            _copy_transform(doll.memory + 8 * LATEST, doll.memory + 8 * BEFORE)
            layer.known, layer.gap = min(layer.known + 1, 2), layer.waited
        if is_rising:
            _get_up(layer, doll, row.skeleton)
        elif layer.phase != STANDING:
            if doll.is_stale:
                _pose_segments(doll, doll.latest, row.transform)
            _copy_pose(doll.latest, row.skeleton)
        if layer.is_flinching:
            _flinch(layer, doll, row.skeleton, layer.waited)
        if is_rising or layer.phase == STANDING:
            _copy_pose(row.skeleton, doll.latest)
        _copy_transform(row.transform, doll.memory + 8 * LATEST)
        layer.known, layer.waited, doll.is_stale = max(layer.known, 1), 0.0, False


@kernel
def find_wanted(rows: Rows[RagdollRow], wanted: Longs) -> int:
    """Lists the rows that Python has something to do for, and counts them."""
    count = 0
    for index in range(len(rows)):
        row, layer, doll = rows[index], ragdoll_at(rows[index].layer), doll_at(rows[index].doll)
        skeleton_at(row.skeleton).is_down = layer.phase != STANDING and doll.plan != 0
        if doll.plan == 0 or layer.known == 0:
            wanted[count], count = index, count + doll.is_simulated
            continue
        is_limp = layer.phase == FALLING or layer.phase == LYING
        is_wanted = doll.is_wanted or is_limp != doll.has_bodies or is_limp != doll.is_simulated
        if layer.phase == RISING:
            is_wanted |= doll.rise == 0 or layer.rise_start + layer.time >= rise_at(doll.rise).duration
        if layer.phase != STANDING and has_moved(row.transform, doll.memory + 8 * ANCHOR):
            _copy_transform(row.transform, doll.memory + 8 * ANCHOR)  # The game has moved it.
            doll.has_bodies, is_wanted = False, is_wanted or is_limp
        is_tiring = layer.tired < len(TIRING) and layer.time > TIRING[layer.tired]
        if is_wanted or (layer.phase == FALLING and (layer.calm >= CALM_TIME or is_tiring)):
            wanted[count], count = index, count + 1
    return count


@compiled
def _unlocked(memory: Doubles, at: int, parent: Quaternion, delta: Quaternion) -> Quaternion:
    """A hard landing can force a hinge sideways or past its limits for a moment, which is not shown."""
    axis, (x, y, z, w) = vector_at(memory, at), multiply(inverse(parent), delta)
    if axis == ORIGIN:
        return delta
    least, most = memory[at + 3], memory[at + 4]
    angle = wrapped(2 * math.atan2(dot((x, y, z), axis), w) - (least + most) / 2) + (least + most) / 2
    return multiply(parent, about(axis, min(max(angle, least), most)))


@kernel
def take_bodies(rows: Rows[RagdollRow], bodies: Doubles, dt: float) -> None:
    """`bodies` has the place of each row's first rigid body, and then the rotation of each of its own."""
    end = 0
    for number in range(len(rows)):
        row, layer, doll = rows[number], ragdoll_at(rows[number].layer), doll_at(rows[number].doll)
        first, end = end, end + 3 + 4 * row.bodies
        if doll.plan != row.plan:
            continue
        (plan, memory), sizes, t = _open(doll), segments_at(doll.plan), transform_at(row.transform)
        shift = scaled((layer.shift_x, layer.shift_y, layer.shift_z), 1 - closing(dt, 0.1))
        layer.shift_x, layer.shift_y, layer.shift_z = shift
        hips, size, strayed = minus(vector_at(bodies, first), shift), sizes.size * abs(t.sy), 0.0
        for index in range(sizes.count):
            at, above, body = (
                SEGMENT_SIZE * index,
                SEGMENT_SIZE * plan[PLAN_SIZE * index + PARENT],
                plan[PLAN_SIZE * index + BODY],
            )
            delta, point = unit_rotation(quaternion_at(bodies, first + 3 + 4 * body)), hips
            if index:  # It hangs from its parent, so that no joint can part.
                point = plus(
                    vector_at(memory, above + PLACE),
                    rotate(quaternion_at(memory, above + DELTA), vector_at(memory, at + OFFSET)),
                    1.0,
                )
                delta = _unlocked(memory, at + HINGE, quaternion_at(memory, above + DELTA), delta)
            _put(memory, at + DELTA, delta, point if norm(point) < 1e17 else vector_at(memory, at + PLACE))
            turned = multiply(inverse(delta), quaternion_at(memory, at + CALM_DELTA))[:3]
            if index == 0 or layer.tired < 3:  # In the end, a limb that still creeps does not count.
                strayed = max(
                    strayed, norm(minus(point, vector_at(memory, at + CALM_PLACE))) / size, 0.2 * norm(turned)
                )
        layer.time, layer.calm, doll.is_stale = layer.time + dt, layer.calm + dt, True
        for at in range(0, len(memory) * (strayed > _CALM * max(layer.tired**3 / 4, 1.0)), SEGMENT_SIZE):
            _put(memory, at + CALM_DELTA, quaternion_at(memory, at + DELTA), vector_at(memory, at + PLACE))
            layer.calm = 0.0
        hips, world = vector_at(memory, PLACE), world_placement(row.transform)
        t.x, _, t.z = minus(hips, place((ORIGIN, world[1], world[2]), (sizes.hips_x, 0.0, sizes.hips_z)))
        height = max(sizes.hips_y * abs(t.sy) + 0.15 * size, 0.5 * size)
        t.y = max(_ground(layer, doll, row.entity, hips, height), hips[1] - height)
        _copy_transform(row.transform, doll.memory + 8 * ANCHOR)
