"""VRM's spring bones. A step of 1/60 s is that of the specification, and other steps are scaled to match."""

import math
from typing import TypeAlias

from engine_plugin.kernels.algebra import (
    ORIGIN,
    UP,
    Axes,
    Placement,
    Vector,
    along_axes,
    direction,
    dot,
    minus,
    multiply,
    norm,
    partly,
    place,
    plus,
    put_quaternion,
    quaternion_at,
    rotate,
    scaled,
    swing,
    vector_at,
    world_placement,
)
from engine_plugin.kernels.joints import local_placement, parent_of, read_local, write_local
from engine_plugin.kernels.layers.common import LayerRow, Weighted, advance_weight, shows_detail
from engine_plugin.kernels.layers.constraints import solve_constraints
from engine_plugin.kernels.records import ROTATION
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, doubles_at, longs_at, record
from engine_plugin.kernels.runtime.types import Address, Doubles, Rows

_Frame: TypeAlias = tuple[Vector, Axes]  # A joint's origin and axes in the world.

OUTSIDE, INSIDE, PLANE = range(3)
# A bone's state: its tail now and a step ago, in the space of its centre. The rest is scratch memory.
TAIL, OLD_TAIL, KEPT, _POSED, _FRAME, STATE_SIZE = 0, 3, 6, 6, 10, 22
PLACED_SIZE = 6  # A collider's two ends in the world.
_RATE, _MOST_STEPS = 60.0, 8
_TELEPORT = 0.5  # In model sizes, for each 1/60 s.


@record
class SecondaryRecord(Weighted):
    settled: bool  # The tails are known.
    waited: float  # The seconds since it last ran, which level of detail can make several ticks.
    step: float  # The latest step, in sixtieths of a second.
    x: float  # Where the Transform then was.
    y: float
    z: float


@record
class SpringBoneRecord(Record):
    joint: int
    above: int  # The bone of its parent joint, or -1.
    center: int  # -1 stands for the world.
    tail_x: float  # In the joint's space.
    tail_y: float
    tail_z: float
    stiffness: float
    drag: float
    gravity_x: float
    gravity_y: float
    gravity_z: float
    radius: float
    collider_count: int
    colliders: Address  # int64


@record
class SpringColliderRecord(Record):
    joint: int
    kind: int
    radius: float
    start_x: float
    start_y: float
    start_z: float
    end_x: float  # For a plane, the tip of its normal.
    end_y: float
    end_z: float


@record
class SecondaryPlan(Record):
    constraints: Address
    size: float
    bone_count: int
    bones: Address  # The int64 addresses of records, parents first.
    collider_count: int
    colliders: Address  # Likewise.


secondary_at, secondary_plan_at = accessor(SecondaryRecord), accessor(SecondaryPlan)
spring_bone_at, spring_collider_at = accessor(SpringBoneRecord), accessor(SpringColliderRecord)


@inlined
def _put(numbers: Doubles, at: int, vector: Vector) -> None:
    numbers[at], numbers[at + 1], numbers[at + 2] = vector


@inlined
def _along(axes: Axes, vector: Vector) -> Vector:
    return plus(plus(scaled(axes[0], vector[0]), axes[1], vector[1]), axes[2], vector[2])


@inlined
def _in_world(frame: _Frame, point: Vector) -> Vector:
    return plus(frame[0], _along(frame[1], point), 1.0)


@compiled
def _outward(placement: Placement, frame: _Frame) -> _Frame:
    turn, (a, b, c) = (ORIGIN, placement[1], placement[2]), frame[1]
    return place(placement, frame[0]), (place(turn, a), place(turn, b), place(turn, c))


@compiled
def _frame_of(skeleton: Address, world: Placement, joint: int) -> _Frame:
    frame = ORIGIN, ((1.0, 0.0, 0.0), UP, (0.0, 0.0, 1.0))
    while joint >= 0:
        frame, joint = _outward(local_placement(skeleton, joint), frame), parent_of(skeleton, joint)
    return _outward(world, frame)


@compiled
def _collide(
    plan: SecondaryPlan, bone: SpringBoneRecord, placed: Doubles, head: Vector, tail: Vector, unit: float
) -> Vector:
    length = norm(minus(tail, head))
    for number in longs_at(bone.colliders, bone.collider_count):
        collider = spring_collider_at(longs_at(plan.colliders, plan.collider_count)[number])
        start = vector_at(placed, PLACED_SIZE * number)
        span, away = minus(vector_at(placed, PLACED_SIZE * number + 3), start), minus(tail, start)
        if collider.kind == PLANE:
            normal = direction(span, UP)
            gap = dot(away, normal)
        else:
            away = plus(away, span, -min(max(dot(away, span) / (dot(span, span) + 1e-60), 0.0), 1.0))
            sign, distance = -1.0 if collider.kind == INSIDE else 1.0, norm(away)
            normal, gap = scaled(away, sign / (distance + 1e-60)), sign * (distance - unit * collider.radius)
        if gap < unit * bone.radius:
            tail = plus(tail, normal, unit * bone.radius - gap)
            tail = plus(head, direction(minus(tail, head), normal), length)
    return tail


@compiled
def _step(row: LayerRow, plan: SecondaryPlan, world: Placement, step: float, is_last: bool) -> None:
    """`step` is in sixtieths of a second. With 0, the bones only point at their tails."""
    layer, skeleton = secondary_at(row.layer), row.skeleton
    numbers = doubles_at(row.link, STATE_SIZE * plan.bone_count + PLACED_SIZE * plan.collider_count)
    placed = numbers[STATE_SIZE * plan.bone_count :]
    unit = abs(world[2][0] * world[2][1] * world[2][2]) ** (1 / 3)
    known, outer = -1, _frame_of(skeleton, world, -1)  # Neighbours in both lists mostly share a joint.
    for number in range(plan.collider_count):
        one = spring_collider_at(longs_at(plan.colliders, plan.collider_count)[number])
        if one.joint != known:
            known, outer = one.joint, _frame_of(skeleton, world, one.joint)
        _put(placed, PLACED_SIZE * number, _in_world(outer, (one.start_x, one.start_y, one.start_z)))
        _put(placed, PLACED_SIZE * number + 3, _in_world(outer, (one.end_x, one.end_y, one.end_z)))

    centered, center = -1, (ORIGIN, ((1.0, 0.0, 0.0), UP, (0.0, 0.0, 1.0)))
    known, drag, kept = -2, -1.0, 0.0
    for number in range(plan.bone_count):
        bone, at = spring_bone_at(longs_at(plan.bones, plan.bone_count)[number]), STATE_SIZE * number
        if bone.above >= 0:
            to = STATE_SIZE * bone.above + _FRAME
            axes = vector_at(numbers, to + 3), vector_at(numbers, to + 6), vector_at(numbers, to + 9)
            parent = vector_at(numbers, to), axes
        else:
            if parent_of(skeleton, bone.joint) != known:
                known = parent_of(skeleton, bone.joint)
                outer = _frame_of(skeleton, world, known)
            parent = outer
        if bone.center != centered and bone.center >= 0:
            centered, center = bone.center, _frame_of(skeleton, world, bone.center)
        position, _, scale = local_placement(skeleton, bone.joint)
        posed = quaternion_at(numbers, at + _POSED)
        reach = place(
            (ORIGIN, posed, scale), (bone.tail_x, bone.tail_y, bone.tail_z)
        )  # In the parent's space.
        head, span = _in_world(parent, position), _along(parent[1], reach)

        now, before = vector_at(numbers, at + TAIL), vector_at(numbers, at + OLD_TAIL)
        if bone.center >= 0:
            now, before = _in_world(center, now), _in_world(center, before)
        if not (layer.settled and norm(minus(now, before)) < math.inf):
            now = before = plus(head, span, 1.0)
        if step > 0:
            if bone.drag != drag:
                drag, kept = bone.drag, (1 - bone.drag) ** step * step / layer.step
            # Drag acts after the pull within a step, so shorter steps need more pull to hang alike.
            pull = unit * step / _RATE * (step if drag < 1e-6 else (1 - kept * layer.step / step) / drag)
            tail = plus(plus(now, minus(now, before), kept), direction(span, UP), bone.stiffness * pull)
            tail = plus(tail, (bone.gravity_x, bone.gravity_y, bone.gravity_z), pull)
            tail = plus(head, direction(minus(tail, head), UP), norm(span))
            now, before = _collide(plan, bone, placed, head, tail, unit), now
        along = direction(reach, UP)
        way = direction(along_axes(parent[1], minus(now, head)), along)
        turned = multiply(swing(along, way, (along[1], along[2], -along[0])), posed)
        if bone.center >= 0:
            now = along_axes(center[1], minus(now, center[0]))
            before = along_axes(center[1], minus(before, center[0]))
        _put(numbers, at + TAIL, now)
        _put(numbers, at + OLD_TAIL, before)

        _put(numbers, at + _FRAME, head)
        _put(numbers, at + _FRAME + 3, _along(parent[1], rotate(turned, (scale[0], 0.0, 0.0))))
        _put(numbers, at + _FRAME + 6, _along(parent[1], rotate(turned, (0.0, scale[1], 0.0))))
        _put(numbers, at + _FRAME + 9, _along(parent[1], rotate(turned, (0.0, 0.0, scale[2]))))
        write_local(skeleton, ROTATION, bone.joint, partly(posed, turned, layer.weight if is_last else 1.0))
    layer.settled, layer.step = True, step if step > 0 else layer.step


@inlined
def _swing(row: LayerRow, layer: SecondaryRecord, plan: SecondaryPlan) -> None:
    position, rotation, scale = world_placement(row.transform)
    numbers, steps = doubles_at(row.link, STATE_SIZE * plan.bone_count), layer.waited * _RATE
    moved = minus(position, (layer.x, layer.y, layer.z)) if layer.settled else ORIGIN
    size = plan.size * max(abs(scale[0]), abs(scale[1]), abs(scale[2]))
    leaps = not 0 < steps <= _MOST_STEPS or norm(moved) > _TELEPORT * size * max(steps, 1.0)
    for number in range(plan.bone_count):
        bone, at = spring_bone_at(longs_at(plan.bones, plan.bone_count)[number]), STATE_SIZE * number
        put_quaternion(numbers, at + _POSED, read_local(row.skeleton, ROTATION, bone.joint))
        if leaps and bone.center < 0:  # The hair comes along as it is.
            _put(numbers, at + TAIL, plus(vector_at(numbers, at + TAIL), moved, 1.0))
            _put(numbers, at + OLD_TAIL, plus(vector_at(numbers, at + OLD_TAIL), moved, 1.0))
    if not layer.step > 1e-6:
        layer.step = 1.0
    if not layer.settled:  # All tails start from the pose, before any bone has swung.
        _step(row, plan, (position, rotation, scale), 0.0, False)
    steps = min(steps, _MOST_STEPS)
    count = max(math.ceil(steps - 0.1), 1)
    for number in range(count):
        at_step = plus(position, moved, 0.0 if leaps else (number + 1) / count - 1)
        _step(row, plan, (at_step, rotation, scale), steps / count, number == count - 1)
    layer.x, layer.y, layer.z = position


@kernel
def move_secondaries(layers: Rows[LayerRow], dt: float) -> None:
    for index in range(len(layers)):
        row = layers[index]
        layer, plan = secondary_at(row.layer), secondary_plan_at(row.plan)
        layer.waited += dt
        if advance_weight(row.layer, dt) == 0:
            layer.settled, layer.waited = False, 0.0
        elif shows_detail(row.skeleton):
            solve_constraints(row.skeleton, plan.constraints, layer.weight)
            if plan.bone_count:
                _swing(row, layer, plan)
            layer.waited = 0.0
