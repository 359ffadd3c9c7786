"""Fitting feet to the ground. The heights of the ground are found between the two kernels."""

import math

from engine_plugin.kernels.algebra import (
    Placement,
    Vector,
    about,
    cross,
    direction,
    dot,
    minus,
    multiply,
    norm,
    place,
    plus,
    scaled,
    unplace,
    world_placement,
)
from engine_plugin.kernels.layers.common import LayerRow, Weighted, advance_weight, shows_detail
from engine_plugin.kernels.layers.two_bone import NO_POLE, limb_end, orient_end, solve, two_bone_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, doubles_at, longs_at, record
from engine_plugin.kernels.runtime.types import Address, Doubles, Longs, Rows
from engine_plugin.kernels.spaces import move_in_model

SAMPLES = 5  # for each foot: under the ankle, then ahead, behind, and to both sides
_MEMORY = 3  # numbers that a foot keeps: the ground's height in the world, and its slopes along x and z


@record
class FeetRecord(Weighted):
    left_height: float
    left_slope_x: float
    left_slope_z: float
    right_height: float
    right_slope_x: float
    right_slope_z: float
    settled: bool  # those six hold something
    waited: float  # seconds since they were set
    max_step: float  # leg lengths
    max_tilt: float
    smoothing: float


@record
class LegsRecord(Record):
    """In model space."""

    left: Address  # limbs
    right: Address
    root_count: int
    roots: Address  # int64: the hips, and what should move with them but does not hang from them
    up_x: float
    up_y: float
    up_z: float
    forward_x: float
    forward_y: float
    forward_z: float
    floor: float  # its height along up
    ankle: float  # above the floor, when standing
    toe: float  # ahead of the ankle
    length: float


feet_at = accessor(FeetRecord)
legs_at = accessor(LegsRecord)
_MEMORY_START = FeetRecord.left_height.offset  # type: ignore[attr-defined]


@inlined
def _under(legs: LegsRecord, point: Vector) -> tuple[Vector, float]:
    """The spot of the model's floor under a point, and how far under."""
    up = legs.up_x, legs.up_y, legs.up_z
    height = dot(point, up) - legs.floor
    return plus(point, up, -height), height


@compiled
def _heading(legs: LegsRecord, world: Placement) -> tuple[Vector, float]:
    """Which way the character faces on the map, and the size of one unit of its model."""
    ahead = minus(place(world, (legs.forward_x, legs.forward_y, legs.forward_z)), world[0])
    return direction((ahead[0], 0.0, ahead[2]), (0.0, 0.0, 1.0)), norm(ahead)


@kernel
def find_feet(layers: Rows[LayerRow], dt: float, rows: Longs, xs: Doubles, zs: Doubles) -> int:
    """Lists the rows that need the ground and where to sample it, and returns how many rows those are."""
    count = 0
    for row in range(len(layers)):
        layer, skeleton = feet_at(layers[row].layer), layers[row].skeleton
        layer.waited += dt
        if advance_weight(layers[row].layer, dt) == 0:
            layer.settled = False
        if layer.weight == 0 or not shows_detail(skeleton):
            continue
        legs, world = legs_at(layers[row].plan), world_placement(layers[row].transform)
        heading, size = _heading(legs, world)
        ahead_x, _, ahead_z = scaled(heading, size * legs.toe)
        total = 0.0
        for side in range(2):
            ankle = limb_end(skeleton, two_bone_at(legs.right if side else legs.left))[0]
            x, _, z = place(world, _under(legs, ankle)[0])
            at = (2 * count + side) * SAMPLES
            xs[at], xs[at + 1], xs[at + 2] = x, x + ahead_x, x - ahead_x / 2
            zs[at], zs[at + 1], zs[at + 2] = z, z + ahead_z, z - ahead_z / 2
            xs[at + 3], xs[at + 4] = x + ahead_z / 4, x - ahead_z / 4
            zs[at + 3], zs[at + 4] = z - ahead_x / 4, z + ahead_x / 4
            total += x + z + ahead_x + ahead_z
        if abs(total) < math.inf and size > 0:
            rows[count] = row
            count += 1
    return count


@inlined
def _gentler(a: float, b: float) -> float:
    """The slope that both sides agree on. At the edge of a stair that is none."""
    return (a if abs(a) < abs(b) else b) if a * b > 0 else 0.0


@compiled
def _read_ground(heights: Doubles, at: int, ahead: Vector, toe: float) -> Vector:
    """The height for a sole that clears the ground, and its slopes along x and z."""
    middle = heights[at]
    along = _gentler(heights[at + 1] - middle, 2 * (middle - heights[at + 2]))
    across = 4 * _gentler(heights[at + 3] - middle, middle - heights[at + 4])
    if heights[at + 1] - along > middle:  # the toes are on the next stair
        middle = heights[at + 1] - along
    return middle, (along * ahead[0] + across * ahead[2]) / toe, (along * ahead[2] - across * ahead[0]) / toe


@compiled
def _settle(address: Address, side: int, ground: Vector, floor: float, reach: float) -> tuple[float, Vector]:
    """Smooths what a foot has found. Gives how far it rises, and the ground's normal."""
    layer, memory = feet_at(address), doubles_at(address + _MEMORY_START + 8 * _MEMORY * side, _MEMORY)
    rise = ground[0] - floor
    if not abs(rise) + abs(ground[1]) + abs(ground[2]) < 1e18:  # no ground here
        rise, ground = 0.0, (floor, 0.0, 0.0)
    # A foot lets go of ground that falls away, at a ledge or in a jump.
    grip = min(max(2 + rise / reach, 0.0), 1.0) if reach > 0 else 0.0
    ground = floor + min(max(rise, -reach), reach) * grip, ground[1] * grip, ground[2] * grip
    if layer.settled and layer.smoothing and abs(memory[0] - floor) <= 2 * reach:
        last = memory[0], memory[1], memory[2]
        ground = plus(ground, minus(last, ground), math.exp(-layer.waited / layer.smoothing))
    memory[0], memory[1], memory[2] = ground
    return min(max(ground[0] - floor, -reach), reach), direction(
        (-ground[1], 1.0, -ground[2]), (0.0, 1.0, 0.0)
    )


@compiled
def _fit_foot(
    layers: Rows[LayerRow], row: int, side: int, heights: Doubles, at: int
) -> tuple[float, Vector, Vector, float]:
    """How far the ground under a foot rises, where its ankle goes, and the axis and angle of its tilt."""
    layer, legs = feet_at(layers[row].layer), legs_at(layers[row].plan)
    world, up = world_placement(layers[row].transform), (legs.up_x, legs.up_y, legs.up_z)
    ahead, size = _heading(legs, world)
    ankle = limb_end(layers[row].skeleton, two_bone_at(legs.right if side else legs.left))[0]
    spot, height = _under(legs, ankle)
    ground = _read_ground(heights, at + side * SAMPLES, ahead, size * legs.toe)
    reach = layer.max_step * legs.length * size
    rise, normal = _settle(layers[row].layer, side, ground, place(world, spot)[1], reach)

    normal = direction(unplace(world, plus(world[0], normal, 1.0)), up)
    touching = min(max(1.5 - (height - legs.ankle) / (0.25 * legs.length), 0.0), 1.0)
    tilt = min(math.atan2(norm(cross(up, normal)), dot(up, normal)), layer.max_tilt) * touching
    clearance = legs.ankle * size * (1 / math.cos(tilt) - 1)
    target = unplace(world, plus(place(world, ankle), (0.0, 1.0, 0.0), (rise + clearance) * layer.weight))
    return rise * layer.weight, target, direction(cross(up, normal), up), tilt * layer.weight


@compiled
def move_body(skeleton: Address, legs: LegsRecord, step: Vector) -> None:
    roots = longs_at(legs.roots, legs.root_count)
    for listed in range(legs.root_count):
        move_in_model(skeleton, roots[listed], step)


@compiled
def place_foot(skeleton: Address, address: Address, target: Vector, axis: Vector, tilt: float) -> None:
    """Puts the ankle of a limb at `target`, and turns the foot by the tilt alone."""
    limb = two_bone_at(address)
    ankle, rotation = limb_end(skeleton, limb)
    if limb.lower >= 0 and norm(target) < math.inf:
        if norm(minus(target, ankle)) > 1e-7 * norm(ankle):
            solve(skeleton, limb, ankle, target, NO_POLE, 0.0)
        orient_end(skeleton, limb, multiply(about(axis, tilt), rotation))


@kernel
def place_feet(layers: Rows[LayerRow], rows: Longs, heights: Doubles) -> None:
    for listed in range(len(rows)):
        row, at = rows[listed], 2 * listed * SAMPLES
        layer, skeleton, legs = feet_at(layers[row].layer), layers[row].skeleton, legs_at(layers[row].plan)
        left, right = _fit_foot(layers, row, 0, heights, at), _fit_foot(layers, row, 1, heights, at)
        layer.settled, layer.waited = True, 0.0
        world = world_placement(layers[row].transform)
        has_knees = two_bone_at(legs.left).lower >= 0
        drop = min(left[0], right[0]) if has_knees else (left[0] + right[0]) / 2
        move_body(skeleton, legs, unplace(world, plus(world[0], (0.0, 1.0, 0.0), drop)))
        place_foot(skeleton, legs.left, left[1], left[2], left[3])
        place_foot(skeleton, legs.right, right[1], right[2], right[3])
