"""Keeps the bones of a spring chain out of shapes, and near their neighbours. All is in model space.

Each bone goes in short steps from where it was in the last tick to where its spring wants it, and is pushed
out at each, so that it cannot pass through a shape. Nothing feeds back into the springs, which therefore stay
stable.
"""

import ctypes

from engine_plugin.kernels.algebra import (
    IDENTITY,
    ORIGIN,
    UP,
    Quaternion,
    Vector,
    cross,
    direction,
    dot,
    inverse,
    minus,
    multiply,
    norm,
    partly,
    plus,
    put_quaternion,
    quaternion_at,
    rotate,
    scaled,
    unit_rotation,
    vector_at,
)
from engine_plugin.kernels.joints import read_local, write_local
from engine_plugin.kernels.layers.common import LayerRow, closing, shows_detail
from engine_plugin.kernels.layers.springs import chain_at, spring_at
from engine_plugin.kernels.physics.capsules import PLACED_SIZE, from_line, place_shapes, shapes_at
from engine_plugin.kernels.records import ROTATION
from engine_plugin.kernels.runtime.compiling import compiled, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, doubles_at, longs_at, record
from engine_plugin.kernels.runtime.types import Address, Doubles, Rows
from engine_plugin.kernels.spaces import locate

# What lasts of a bone: its local rotation, and the turn from what its spring wanted to that. Zeros stand for
# none.
KEPT_SIZE = 8
# The scratch has these of each bone: its pivot, its parent's rotation, what its spring wants, and its
# rotation now.
_PIVOT, _OUTER, _WANTED, _NOW, WORK_SIZE = 0, 3, 7, 11, 15
_STEP, _MOST_STEPS, _ROUNDS, _RELEASE = 0.1, 12, 3, 0.04  # The first is in radians, and the last in seconds.
_RETURN = 3.0  # A bone that is let go comes back by at most these radians a second.
_LONGEST_LINK, _SHORTEST_LINK = 1.25, 0.5


@record
class StrandRecord(Record):
    """A bone. They are sorted by how deep they are in their chains."""

    joint: int
    above: int  # The bone that carries it, or -1.
    depth: int
    reach: float  # That of its furthest point.
    point_count: int
    # float64 triples from its pivot, along its own axes in the model's units. The first is its tip.
    points: Address
    # float64: for each point and shape, how near to the shape's line or plane the point may come.
    gaps: Address
    neighbour: int  # The bone that it is linked to, or -1.
    width: float  # The distance between their tips at rest.
    link_gaps: Address  # float64: for each shape, the same for the middle of that link.


@record
class ContactsRecord(Record):
    count: int
    strands: Address
    shapes: Address
    near: Address  # int64: room to list the shapes.
    work: Address  # float64


strand_at, contacts_at = accessor(StrandRecord), accessor(ContactsRecord)
_STRAND_BYTES = ctypes.sizeof(StrandRecord)


@compiled
def _way_out(placed: Doubles, shape: int, point: Vector, gap: float) -> Vector:
    at = PLACED_SIZE * shape
    if placed[at + 6] > 0:
        away = from_line(placed, at, point)
        return (
            scaled(direction(away, UP), gap - norm(away))
            if gap > 0 and dot(away, away) < gap * gap
            else ORIGIN
        )
    normal = direction(minus(vector_at(placed, at + 3), vector_at(placed, at)), UP)
    return scaled(normal, max(gap - dot(minus(point, vector_at(placed, at)), normal), 0.0))


@compiled
def _pushed(rotation: Quaternion, arm: Vector, push: Vector) -> Quaternion:
    """The rotation after the end of `arm` has given way to a push, as far as turning can make it."""
    axis = cross(arm, push)
    lever = dot(axis, axis) + 0.05 * dot(arm, arm) * dot(push, push)
    if not lever > 0:
        return rotation
    x, y, z = scaled(axis, min(dot(push, push) / lever, 2 * _STEP / (norm(axis) + 1e-300)) / 2)
    return unit_rotation(multiply((x, y, z, 1.0), rotation))


@compiled
def _settle(
    contacts: ContactsRecord, strand: StrandRecord, pivot: Vector, start: Quaternion, goal: Quaternion
) -> Quaternion:
    shapes = shapes_at(contacts.shapes)
    placed, near, count = (
        doubles_at(shapes.scratch, PLACED_SIZE * shapes.count),
        longs_at(contacts.near, shapes.count),
        0,
    )
    points, gaps = (
        doubles_at(strand.points, 3 * strand.point_count),
        doubles_at(strand.gaps, strand.point_count * shapes.count),
    )
    for shape in range(shapes.count):
        if _way_out(placed, shape, pivot, strand.reach + placed[PLACED_SIZE * shape + 6]) != ORIGIN:
            near[count], count = shape, count + 1
    if count == 0:
        return goal
    steps = min(int(2 * norm(multiply(inverse(start), goal)[:3]) / _STEP), _MOST_STEPS - 1) + 1
    step = partly(IDENTITY, multiply(goal, inverse(start)), 1 / steps)
    rotation, has_touched = start, False
    for _ in range(steps):
        rotation = multiply(step, rotation)
        for _round in range(2 * _ROUNDS):
            is_clear = True
            for point in range(strand.point_count):
                arm = rotate(rotation, vector_at(points, 3 * point))
                for shape in near[:count]:
                    push = _way_out(placed, shape, plus(pivot, arm, 1.0), gaps[point * shapes.count + shape])
                    if norm(push) > 1e-3 * strand.reach:
                        rotation, is_clear, has_touched = _pushed(rotation, arm, push), False, True
                        arm = rotate(rotation, vector_at(points, 3 * point))
            if is_clear:
                break
    return rotation if has_touched else goal


@compiled
def _hold_link(contacts: ContactsRecord, one: int, work: Doubles) -> None:
    strand, shapes = strand_at(contacts.strands + _STRAND_BYTES * one), shapes_at(contacts.shapes)
    other, placed = (
        strand_at(contacts.strands + _STRAND_BYTES * strand.neighbour),
        doubles_at(shapes.scratch, PLACED_SIZE * shapes.count),
    )
    a, b = WORK_SIZE * one, WORK_SIZE * strand.neighbour
    first = rotate(quaternion_at(work, a + _NOW), vector_at(doubles_at(strand.points, 3), 0))
    second = rotate(quaternion_at(work, b + _NOW), vector_at(doubles_at(other.points, 3), 0))
    start = plus(vector_at(work, a + _PIVOT), first, 1.0)
    span = minus(plus(vector_at(work, b + _PIVOT), second, 1.0), start)
    excess = norm(span) - min(max(norm(span), _SHORTEST_LINK * strand.width), _LONGEST_LINK * strand.width)
    pull, push = scaled(direction(span, ORIGIN), excess / 2), ORIGIN
    for shape in range(shapes.count):
        push = plus(
            push,
            _way_out(
                placed, shape, plus(start, span, 0.5), doubles_at(strand.link_gaps, shapes.count)[shape]
            ),
            1.0,
        )
    put_quaternion(work, a + _NOW, _pushed(quaternion_at(work, a + _NOW), first, plus(push, pull, 1.0)))
    put_quaternion(work, b + _NOW, _pushed(quaternion_at(work, b + _NOW), second, minus(push, pull)))


@compiled
def keep_out(contacts: ContactsRecord, kept: Doubles, skeleton: Address, weight: float, dt: float) -> None:
    shapes, work, first = shapes_at(contacts.shapes), doubles_at(contacts.work, WORK_SIZE * contacts.count), 0
    place_shapes(skeleton, 0, shapes, doubles_at(shapes.scratch, PLACED_SIZE * shapes.count))
    while first < contacts.count:
        end, depth, is_linked = first, strand_at(contacts.strands + _STRAND_BYTES * first).depth, False
        while end < contacts.count and strand_at(contacts.strands + _STRAND_BYTES * end).depth == depth:
            strand, at = strand_at(contacts.strands + _STRAND_BYTES * end), WORK_SIZE * end
            pivot, wanted = locate(skeleton, strand.joint, ORIGIN)
            outer = multiply(wanted, inverse(read_local(skeleton, ROTATION, strand.joint)))
            if strand.above >= 0:  # It keeps its own direction when the bone above is pushed.
                meant, got = (
                    quaternion_at(work, WORK_SIZE * strand.above + _WANTED),
                    quaternion_at(work, WORK_SIZE * strand.above + _NOW),
                )
                wanted = multiply(multiply(meant, inverse(partly(meant, got, weight))), wanted)
            last, offset = (
                quaternion_at(kept, KEPT_SIZE * end),
                unit_rotation(quaternion_at(kept, KEPT_SIZE * end + 4)),
            )
            goal = multiply(
                wanted,
                partly(
                    offset, IDENTITY, min(closing(dt, _RELEASE), _RETURN * dt / (2 * norm(offset[:3]) + 1e-9))
                ),
            )
            start = unit_rotation(multiply(outer, last)) if last != (0.0, 0.0, 0.0, 0.0) else wanted
            work[at], work[at + 1], work[at + 2] = pivot
            put_quaternion(work, at + _OUTER, outer)
            put_quaternion(work, at + _WANTED, wanted)
            put_quaternion(
                work,
                at + _NOW,
                _settle(contacts, strand, pivot, start, goal) if dt > 0 or start == wanted else start,
            )
            end, is_linked = end + 1, is_linked or strand.neighbour >= 0
        for _ in range(_ROUNDS * (is_linked and dt > 0)):
            for index in range(first, end):
                if strand_at(contacts.strands + _STRAND_BYTES * index).neighbour >= 0:
                    _hold_link(contacts, index, work)
        for index in range(first, end):
            strand, at = strand_at(contacts.strands + _STRAND_BYTES * index), WORK_SIZE * index
            now, wanted, inward = (
                quaternion_at(work, at + _NOW),
                quaternion_at(work, at + _WANTED),
                inverse(quaternion_at(work, at + _OUTER)),
            )
            if is_linked and dt > 0:
                now = _settle(contacts, strand, vector_at(work, at + _PIVOT), now, now)
            put_quaternion(kept, KEPT_SIZE * index, unit_rotation(multiply(inward, now)))
            put_quaternion(kept, KEPT_SIZE * index + 4, unit_rotation(multiply(inverse(wanted), now)))
            write_local(skeleton, ROTATION, strand.joint, multiply(inward, partly(wanted, now, weight)))
        first = end


@kernel
def part_chains(layers: Rows[LayerRow]) -> None:
    """It runs after `swing_chains`."""
    for index in range(len(layers)):
        row, chain = layers[index], chain_at(layers[index].plan)
        contacts, layer = contacts_at(chain.contacts), spring_at(row.layer)
        kept = doubles_at(chain.kept, KEPT_SIZE * contacts.count)
        if not layer.settled:
            for cell in range(len(kept)):
                kept[cell] = 0.0
        elif shows_detail(row.skeleton):
            keep_out(contacts, kept, row.skeleton, layer.weight, chain.waited)
