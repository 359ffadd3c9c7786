"""Walks upright capsules among boxes."""

import math

from engine_plugin.kernels.algebra import (
    ORIGIN,
    Vector,
    direction,
    dot,
    minus,
    norm,
    plus,
    position_of,
    rotate,
    scaled,
    vector_at,
    world_placement,
)
from engine_plugin.kernels.physics.boxes import (
    BOX_SIZE,
    UP,
    capsule_gap,
    ground_under,
    heights_below,
    level_at,
    open_level,
    owner_of,
    place_boxes,
    way_out,
)
from engine_plugin.kernels.records import transform_at
from engine_plugin.kernels.runtime.compiling import compiled, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, record
from engine_plugin.kernels.runtime.types import Address, Doubles, Longs, Rows

_STEP = 1 / 240  # seconds at most
_MOST_STEPS = 4096  # in a tick. The time beyond them is dropped
_SKIN = 1.05  # a wall within this many radii is touched
_HEAD_ON = 0.2  # the sine of the angle within which a wall stops a walk, and does not turn it
_EASING = 0.07  # seconds in which the body follows the feet over a stair
_FASTEST_FALL = 50.0  # heights a second


@record
class MoverRow(Record):
    component: Address
    transform: Address
    entity: int


@record
class MoverRecord(Record):
    wish_x: float
    wish_z: float
    radius: float
    height: float
    step_height: float
    max_slope: float
    acceleration: float
    turn_time: float
    gravity: float
    pace: float  # the speed that it tries for along its facing
    speed: float  # what walls leave of that
    climb: float  # upward speed in the air
    sunk: float  # how far the Transform is below the feet
    placed_y: float  # where the last tick left the Transform
    grounded: bool

    # Where it is, for as long as a world moves it.
    level: Address
    transform: Address
    entity: int


mover_at = accessor(MoverRecord)


@compiled
def _meet_walls(
    mover: MoverRecord, boxes: Doubles, near: Longs, feet: Vector
) -> tuple[Vector, float, Vector, bool]:
    """Pushes the body out of each box in turn.

    Gives where the feet are then, the longest push, the normal of the wall that most opposes the wish, and
    whether the head touches something. The body starts a step above the feet.
    """
    radius, wish = mover.radius, (mover.wish_x, 0.0, mover.wish_z)
    lowest = mover.step_height + radius
    length = max(mover.height - radius - lowest, 1e-3 * radius)
    deepest, wall, ceiling = 0.0, ORIGIN, False
    for listed in range(len(near)):
        point, (x, y, z) = capsule_gap(boxes, near[listed], plus(feet, UP, lowest), length)
        level, distance = math.hypot(x, z), norm((x, y, z))
        if not distance < _SKIN * radius:
            continue
        if distance < 1e-9 * radius:
            away, inside = way_out(boxes, near[listed], point)
            depth = inside + radius
        elif level < 0.3 * abs(y):
            ceiling |= y < 0
            continue
        else:
            away, depth = (x / level, 0.0, z / level), math.sqrt(max(radius**2 - y * y, 0.0)) - level
        if 0 < depth < math.inf:
            feet, deepest = plus(feet, away, depth), max(deepest, depth)
        if dot(away, wish) < dot(wall, wish):
            wall = away
    return feet, deepest, wall, ceiling


@compiled
def _steer(mover: MoverRecord, wall: Vector, yaw: float, dt: float) -> tuple[float, Vector]:
    """Turns to the wish, or along the wall, and changes pace. Gives the new yaw and the step to take."""
    wish = mover.wish_x, 0.0, mover.wish_z
    goal = plus(wish, wall, -dot(wish, wall))
    wanted = norm(goal)
    if wanted < _HEAD_ON * norm(wish):
        goal, wanted = wish, 0.0
    error = 0.0
    if norm(goal) > 0:
        error = (math.atan2(goal[0], goal[2]) - yaw + math.pi) % math.tau - math.pi
    turn = error * (1 - math.exp(-dt / mover.turn_time)) if mover.turn_time > 0 else error
    wanted *= (1 + math.cos(error - turn)) / 2  # it slows for a sharp turn
    before, most = mover.pace, mover.acceleration * dt
    mover.pace += min(max(wanted - before, -most), most)
    heading = math.sin(yaw + turn / 2), 0.0, math.cos(yaw + turn / 2)
    return yaw + turn, scaled(heading, dt * (before + mover.pace) / 2)


@compiled
def _meet_ground(
    mover: MoverRecord, boxes: Doubles, near: Longs, floor: float, start: Vector, feet: Vector, dt: float
) -> Vector:
    """Keeps to the ground over stairs and slopes, or else falls."""
    ground, normal = ground_under(boxes, near, plus(feet, UP, mover.step_height), floor)
    if normal[1] < math.cos(mover.max_slope) - 1e-9 and ground > feet[1]:
        downhill = direction((normal[0], 0.0, normal[2]), ORIGIN)
        feet = plus(feet, downhill, (ground - feet[1]) * normal[1] / math.hypot(normal[0], normal[2]))
        ground = ground_under(boxes, near, plus(feet, UP, mover.step_height), floor)[0]
    rise = ground - feet[1]
    if mover.grounded and rise >= -mover.step_height:
        along_slope = -dot(normal, minus(feet, start)) / normal[1]
        if 1e-4 * mover.height < abs(rise - along_slope) <= mover.step_height:
            mover.sunk = min(max(mover.sunk + rise - along_slope, -mover.step_height), mover.step_height)
        return feet[0], ground, feet[2]
    before = mover.climb
    mover.climb = max(before - mover.gravity * dt, -_FASTEST_FALL * mover.height)
    height = feet[1] + dt * (before + mover.climb) / 2
    mover.grounded = height <= ground and mover.climb <= 0
    if mover.grounded:
        mover.climb = 0.0
    return feet[0], max(height, ground), feet[2]


@compiled
def _move(
    mover: MoverRecord,
    boxes: Doubles,
    near: Longs,
    floor: float,
    feet: Vector,
    yaw: float,
    dt: float,
    steps: int,
) -> tuple[Vector, float]:
    feet, _, wall, ceiling = _meet_walls(mover, boxes, near, feet)
    tolerance = 1e-3 * mover.radius
    for _step in range(steps):
        yaw, stride = _steer(mover, wall, yaw, dt)
        start, feet, depth = feet, plus(feet, stride, 1.0), 0.0
        for _try in range(4):  # out of one wall may be into another
            feet, depth, wall, ceiling = _meet_walls(mover, boxes, near, feet)
            if depth < tolerance:
                break
        if depth >= tolerance and _meet_walls(mover, boxes, near, start)[1] < depth:
            feet = start  # a gap too narrow to enter
        if ceiling:
            mover.climb = min(mover.climb, 0.0)
        feet = _meet_ground(mover, boxes, near, floor, start, feet, dt)
        mover.speed = min(math.hypot(feet[0] - start[0], feet[2] - start[2]), norm(stride)) / dt
        mover.sunk *= math.exp(-dt / _EASING)
    return feet, yaw


@kernel
def move_characters(movers: Rows[MoverRow], level: Address, dt: float) -> None:
    place_boxes(level)
    (boxes, scratch), floor = open_level(level), level_at(level).floor
    for row in range(len(movers)):
        mover, world = mover_at(movers[row].component), world_placement(movers[row].transform)
        if world[0][1] != mover.placed_y:  # the game has moved it
            mover.sunk, mover.grounded = 0.0, False
        feet, facing = plus(world[0], UP, mover.sunk), rotate(world[1], (0.0, 0.0, 1.0))
        if not norm(feet) < math.inf:
            continue
        # No step is long enough to pass a wall.
        fastest = max(mover.pace, math.hypot(mover.wish_x, mover.wish_z), mover.climb)
        longest = min(_STEP, mover.radius / 2 / fastest) if fastest > 0 else _STEP
        span = min(dt, _MOST_STEPS * longest)
        steps = max(math.ceil(span / longest - 1e-9), 1)
        reach, count = fastest * span + 2 * mover.radius, 0
        for box in range(len(scratch)):
            x, _, z = minus(vector_at(boxes, box * BOX_SIZE), feet)
            size = norm(vector_at(boxes, box * BOX_SIZE + 3))
            if x * x + z * z < (reach + size) ** 2 < math.inf and owner_of(level, box) != movers[row].entity:
                scratch[count] = box
                count += 1
        near = scratch[:count]
        feet, yaw = _move(
            mover, boxes, near, floor, feet, math.atan2(facing[0], facing[2]), span / steps, steps
        )
        transform, mover.placed_y = transform_at(movers[row].transform), feet[1] - mover.sunk
        transform.x, transform.y, transform.z = feet[0], mover.placed_y, feet[2]
        transform.qx, transform.qy, transform.qz, transform.qw = (
            0.0,
            math.sin(yaw / 2),
            0.0,
            math.cos(yaw / 2),
        )


@kernel
def find_footing(movers: Longs, xs: Doubles, zs: Doubles) -> None:
    """Replaces each x with the height of the ground that a mover could step on there, or with NaN.

    `movers` are addresses, and the points are shared equally among them.
    """
    each, placed = len(xs) // len(movers), 0
    for index in range(len(movers)):
        mover = mover_at(movers[index])
        own_xs, own_zs = xs[index * each : (index + 1) * each], zs[index * each : (index + 1) * each]
        if mover.level == 0:
            for at in range(each):
                own_xs[at] = math.nan
            continue
        if mover.level != placed:
            placed = mover.level
            place_boxes(placed)
        # A foot may be a stair ahead of the body.
        below = position_of(mover.transform)[1] + mover.sunk + 1.5 * mover.step_height + 1e-4 * mover.height
        heights_below(mover.level, mover.entity, below, own_xs, own_zs)
