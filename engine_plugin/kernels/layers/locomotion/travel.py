"""Watches how a Transform moves over its ground, whoever moves it."""

from typing import TypeAlias

from engine_plugin.kernels.algebra import (
    UP,
    Vector,
    minus,
    norm,
    place,
    plus,
    scaled,
    unplace,
    world_placement,
)
from engine_plugin.kernels.layers.common import closing, heading, wrapped
from engine_plugin.kernels.layers.locomotion.legs import Frame, tempo_of
from engine_plugin.kernels.physics.bodies import ALL_LAYERS, Query, body_at, level_at, transform_of_body
from engine_plugin.kernels.physics.casting import height_under
from engine_plugin.kernels.physics.mover import mover_at
from engine_plugin.kernels.physics.riding import collider_yaw
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.memory import Record, accessor, record
from engine_plugin.kernels.runtime.types import Address

# What has carried the character since the last tick: where it was, where that place is now, and the turn.
Carry: TypeAlias = tuple[Vector, Vector, float]

GRAVITY = 9.81
# A network or a fixed time step may leave a moving Transform alone for this many seconds.
_LONGEST_GAP = 0.15
_LEAP, _TOP_SPEED = 1.5, 16.0  # A move beyond these leg lengths and leg lengths a second is a teleport.
_SNAP, _TOP_TURN = 1.0, 14.0  # So is a turn beyond these radians and radians a second.
_QUICK, _SLOW = 0.035, 0.09  # Velocity and acceleration are smoothed over these seconds.


@record
class TravelRecord(Record):
    is_started: float
    x: float  # Where it was in the last tick.
    y: float
    z: float
    yaw: float
    waited: float  # The seconds since that changed.
    interval: float  # The seconds between its last two changes.
    raw_x: float  # Its velocity over the ground between those.
    raw_y: float
    raw_z: float
    raw_turn: float
    velocity_x: float
    velocity_z: float
    turning: float
    push_x: float  # Its acceleration.
    push_z: float
    falling: float  # The seconds for which it has moved as a thrown thing does.
    platform: float  # The entity of the collider under it. It is 0 for none, and -1 in a restored state.
    anchor_x: float  # Where it was in that one's space.
    anchor_y: float
    anchor_z: float
    anchor_yaw: float
    clearance: float  # Its height over the ground, or -1 if that is not known.


@record
class GroundRecord(Record):
    """What a character's feet can ask."""

    level: Address  # A LevelRecord, which has no bodies before `install_gameplay`.
    mover: Address
    treadmill: float  # The ground runs backwards under it at this speed.


travel_at, ground_at = accessor(TravelRecord), accessor(GroundRecord)


@inlined
def has_level(ground: GroundRecord) -> bool:
    return ground.level != 0 and level_at(ground.level).bodies != 0


@inlined
def query_for(ground: GroundRecord, entity: int) -> Query:
    return ground.level, entity, 0, mover_at(ground.mover).collides_with if ground.mover else ALL_LAYERS


@compiled
def carried(carry: Carry, point: Vector) -> Vector:
    (x, y, z), (sin, _, cos) = minus(point, carry[0]), heading(carry[2])
    return (
        plus(carry[1], (x * cos + z * sin, y, z * cos - x * sin), 1.0)
        if carry[2]
        else plus(carry[1], (x, y, z), 1.0)
    )


@compiled
def _ride(
    travel: TravelRecord, ground: GroundRecord, entity: int, frame: Frame, reach: float, dt: float
) -> Carry:
    """Follows the collider under it."""
    last, (spot, _, leg, _) = (travel.x, travel.y, travel.z), frame
    carry, former = (last, last, 0.0), travel.platform
    if not has_level(ground):
        return carry
    height, body = height_under(query_for(ground, entity), plus(spot, UP, reach * leg), (reach + 3) * leg)
    transform = transform_of_body(ground.level, body)
    world = world_placement(transform)
    travel.clearance = max(spot[1] - height, 0.0)
    travel.platform = body_at(body).entity if transform else 0
    if transform and former in (travel.platform, -1.0):
        now = place(world, (travel.anchor_x, travel.anchor_y, travel.anchor_z))
        turn = wrapped(collider_yaw(world[1]) - travel.anchor_yaw)
        if (turn != 0 or norm(minus(now, last)) > 1e-9 * leg) and norm(minus(now, spot)) < leg * (
            _LEAP + _TOP_SPEED * dt
        ):
            carry = last, now, turn
    anchor = unplace(world, spot)
    if norm(anchor) < 1e17:
        (travel.anchor_x, travel.anchor_y, travel.anchor_z), travel.anchor_yaw = (
            anchor,
            collider_yaw(world[1]),
        )
    travel.clearance = min(travel.clearance, 1e17)
    return carry


@compiled
def _measure(travel: TravelRecord, move: Vector, turn: float, leg: float, dt: float) -> None:
    travel.waited += dt
    if norm(move) > 1e-9 * leg or abs(turn) > 1e-9:
        time = travel.waited if travel.waited <= _LONGEST_GAP else max(dt, travel.interval)
        pull = (travel.raw_y - move[1] / time) / (GRAVITY * (time + travel.interval) / 2)
        is_thrown = 0.45 < pull < 6 or (travel.falling > 0 and abs(pull) <= 0.45 and travel.raw_y < -8 * leg)
        travel.falling = travel.falling + time if is_thrown else 0.0
        travel.raw_x, travel.raw_y, travel.raw_z = scaled(move, 1 / time)
        travel.raw_turn, travel.interval, travel.waited = turn / time, min(time, _LONGEST_GAP), 0.0
    elif travel.waited > 1.6 * travel.interval - 0.7 * dt and travel.waited > 0.9 * travel.interval:
        travel.raw_x = travel.raw_y = travel.raw_z = travel.raw_turn = travel.falling = 0.0


@compiled
def watch(
    travel: TravelRecord, ground: GroundRecord, entity: int, frame: Frame, reach: float, dt: float
) -> Carry:
    """Brings the record up to this tick. A teleport counts as being carried."""
    spot, yaw, leg, _ = frame
    if dt < 1e-9:  # No time has passed, so whatever has moved it has carried it.
        carry = (travel.x, travel.y, travel.z), spot, wrapped(yaw - travel.yaw)
        travel.platform *= carry[0] == spot
        travel.is_started, (travel.x, travel.y, travel.z), travel.yaw = 1.0, spot, yaw
        return carry
    carry = _ride(travel, ground, entity, frame, reach, dt)
    if ground.treadmill:
        carry = carry[0], plus(spot, heading(yaw), -ground.treadmill * dt), carry[2]
    move, turn = minus(spot, carry[1]), wrapped(yaw - travel.yaw - carry[2])
    time = dt + min(travel.waited, travel.interval)
    surprise = norm(plus(move, (travel.raw_x, travel.raw_y, travel.raw_z), -time))
    if not travel.is_started or min(surprise, norm(move)) > leg * (_LEAP + _TOP_SPEED * tempo_of(leg) * time):
        carry = carry[0], spot, carry[2] + turn
        sin, _, cos = heading(turn)
        x, z = travel.velocity_x, travel.velocity_z
        travel.raw_x, travel.raw_z = travel.velocity_x, travel.velocity_z = (
            x * cos + z * sin,
            z * cos - x * sin,
        )
    else:
        if abs(turn) > _SNAP + _TOP_TURN * time:
            carry, turn = (carry[0], carry[1], carry[2] + turn), 0.0
        _measure(travel, move, turn, leg, dt)
    travel.is_started, (travel.x, travel.y, travel.z), travel.yaw = 1.0, spot, yaw

    quick, slow = closing(dt, _QUICK), closing(dt, _SLOW)
    x, z = (travel.raw_x - travel.velocity_x) * quick, (travel.raw_z - travel.velocity_z) * quick
    travel.velocity_x, travel.velocity_z = travel.velocity_x + x, travel.velocity_z + z
    travel.push_x += (x / dt - travel.push_x) * slow
    travel.push_z += (z / dt - travel.push_z) * slow
    travel.turning += (travel.raw_turn - travel.turning) * closing(dt, 2 * _QUICK)
    return carry


@inlined
def velocity_of(travel: TravelRecord) -> Vector:
    return travel.velocity_x, 0.0, travel.velocity_z


@compiled
def is_airborne(travel: TravelRecord, ground: GroundRecord, size: float) -> tuple[bool, float]:
    """Whether it is off the ground, and for how many seconds that may be only a bump."""
    if ground.mover and mover_at(ground.mover).is_placed:
        return not mover_at(ground.mover).grounded, 0.09 * (mover_at(ground.mover).climb <= 0)
    is_clear = travel.clearance > 0.03 * size
    is_thrown = travel.falling > 0 and (is_clear or travel.clearance < 0)
    has_leapt = is_clear and travel.raw_y > 2 * size * tempo_of(size)
    return is_thrown or has_leapt, 0.0 if is_clear and travel.raw_y > 0 else 0.045
