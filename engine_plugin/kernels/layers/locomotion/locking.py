"""Pins the feet of any pose while they are down. It works on the plane under the Transform."""

import ctypes
import math

from engine_plugin.kernels.algebra import (
    IDENTITY,
    ORIGIN,
    Quaternion,
    Vector,
    about,
    dot,
    inverse,
    minus,
    multiply,
    norm,
    partly,
    place,
    plus,
    rotate,
    scaled,
    unplace,
    vector_at,
    world_placement,
)
from engine_plugin.kernels.joints import read_local
from engine_plugin.kernels.layers.common import (
    LayerRow,
    Weighted,
    advance_weight,
    closing,
    ease,
    heading,
    wrapped,
)
from engine_plugin.kernels.layers.feet import legs_at
from engine_plugin.kernels.layers.foot_offsets import body_axes
from engine_plugin.kernels.layers.locomotion.hinges import reach_paw, read_leg
from engine_plugin.kernels.layers.locomotion.legs import (
    PRESS,
    Frame,
    LegRecord,
    body_at,
    carry_body,
    frame_of,
    human_speed,
    is_sound,
    join_foot,
    leg_address,
    leg_at,
    longest_reach,
    reach_foot,
    sole_point,
    tempo_of,
    within_reach,
)
from engine_plugin.kernels.layers.locomotion.records import LinkRecord, link_at
from engine_plugin.kernels.layers.locomotion.travel import (
    TravelRecord,
    carried,
    ground_at,
    has_level,
    is_airborne,
    travel_at,
    velocity_of,
    watch,
)
from engine_plugin.kernels.layers.two_bone import limb_end, two_bone_at
from engine_plugin.kernels.physics.bodies import place_bodies
from engine_plugin.kernels.records import ROTATION, skeleton_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, record
from engine_plugin.kernels.runtime.types import Address, Doubles, Rows
from engine_plugin.kernels.spaces import locate

# Distances are in leg lengths, and times in a person's seconds.
# A foot of the pose may be down below the first height, and is up above the second.
_LANDS, _LIFTS = 0.045, 0.075
_CLEARANCE, _CLEAR = 0.035, 0.013  # A foot that is not down rises to the first, and is let go at the second.
_STILL = 0.55  # A foot that is slower than this a second is down, however slow the body is.
_WALK = 2.0  # In metres a second.
_MOST_TWIST, _DEEPEST_DROP = 0.8, 0.07
# How long a step of the layer's own takes, and a foot to come back to the pose.
_OWN_STEP, _SETTLING = 0.26, 0.07


@record
class LockRecord(Weighted):
    max_drift: float
    unposed: float  # The seconds since it last ran.
    drop: float


@record
class PinRecord(Record):
    """One foot. Places are in the world."""

    is_known: float
    posed_x: float  # Where the pose last had its ankle.
    posed_z: float
    x: float  # Where it was shown.
    z: float
    yaw: float
    twist: float  # How far that was from the pose's.
    pitch: float
    bend: float
    is_down: float
    down: float  # The same, smoothed.
    stepping: float  # The seconds that are left of a step of the layer's own.
    has_landed: float
    sole_x: float
    sole_y: float
    sole_z: float


lock_at, pin_at = accessor(LockRecord), accessor(PinRecord)
PINS_START, PIN_BYTES = ctypes.sizeof(TravelRecord), ctypes.sizeof(PinRecord)


@inlined
def _pin_address(link: LinkRecord, leg: int) -> Address:
    return link.memory + PINS_START + PIN_BYTES * leg


@compiled
def _angles(row: LayerRow, leg: LegRecord, rotation: Quaternion) -> Vector:
    """A foot's yaw from the body's, its pitch, and the bend of its toes."""
    left, up, forward = body_axes(legs_at(body_at(row.plan).legs))
    turn = multiply(rotation, inverse((leg.flat_x, leg.flat_y, leg.flat_z, leg.flat_w)))
    across, ahead, bend = rotate(turn, left), rotate(turn, forward), 0.0
    yaw = math.atan2(-dot(across, forward), dot(across, left))
    pitch = math.atan2(
        -dot(ahead, up), dot(ahead, left) * math.sin(yaw) + dot(ahead, forward) * math.cos(yaw)
    )
    if leg.toes >= 0:
        bent = multiply(
            inverse((leg.toes_x, leg.toes_y, leg.toes_z, leg.toes_w)),
            read_local(row.skeleton, ROTATION, leg.toes),
        )
        bend = wrapped(2 * math.atan2(dot(bent[:3], (leg.bend_x, leg.bend_y, leg.bend_z)), bent[3]))
    return yaw, pitch, bend


@compiled
def _is_down(pin: PinRecord, travel: TravelRecord, velocity: Vector, height: float, size: float) -> bool:
    """It is low, and either still or falling behind the body. A swinging foot that scuffs is neither."""
    body, slack = velocity_of(travel), 0.35 * pin.is_down
    is_behind = dot(velocity, body) < (0.7 + slack) * dot(body, body)
    is_still = norm(velocity) < (1 + slack) * size * (_STILL * tempo_of(size) + 0.4 * abs(travel.turning))
    return height < (_LIFTS if pin.is_down else _LANDS) and (is_behind or is_still)


@compiled
def _follow(row: LayerRow, frame: Frame, index: int, is_off: bool, dt: float) -> tuple[Vector, Quaternion]:
    """Where a foot's ankle goes in the world, and its rotation in model space."""
    layer, link, leg = lock_at(row.layer), link_at(row.link), leg_at(leg_address(body_at(row.plan), index))
    pin, other, travel = (
        pin_at(_pin_address(link, index)),
        pin_at(_pin_address(link, index ^ 1)),
        travel_at(link.memory),
    )
    size, time = frame[2], dt * tempo_of(frame[2])
    ankle, rotation = limb_end(row.skeleton, two_bone_at(leg.limb))
    (x, y, z), (own_yaw, pitch, bend) = (
        place(world_placement(row.transform), ankle),
        _angles(row, leg, rotation),
    )
    yaw = frame[1] + frame[3] * own_yaw
    if not pin.is_known:
        pin.posed_x, pin.posed_z, pin.x, pin.z, pin.yaw, pin.twist = x, z, x, z, yaw, 0.0
        pin.pitch, pin.bend = pitch, bend
    low, ahead, point = sole_point(leg, -1, pitch, bend)
    height, rolled = (
        (y - frame[0][1]) / size + low,
        size * (sole_point(leg, point, pin.pitch, pin.bend)[1] - ahead),
    )
    velocity = scaled(plus((x - pin.posed_x, 0.0, z - pin.posed_z), heading(yaw), -rolled), 1 / max(dt, 1e-9))
    offset = pin.x - pin.posed_x, 0.0, pin.z - pin.posed_z

    # A foot that has drifted takes a step. So does one that stands far from the pose, once the body is still.
    is_calm = norm(velocity_of(travel)) + size * abs(travel.turning) < 0.1 * size
    strain = max(norm(offset) / (size * layer.max_drift), abs(pin.twist) / _MOST_TWIST) * (1 + 1.5 * is_calm)
    pin.stepping = max(pin.stepping - time, 0.0)
    if pin.is_down and (strain > 1.9 or (strain > 1 and other.down > 0.9)):
        pin.stepping = _OWN_STEP
    # Something must bear a walker, even if the pose does not go its way.
    bears = not other.is_down and height < _LIFTS and human_speed(norm(velocity_of(travel)), size) < _WALK
    is_down = not (is_off or pin.stepping) and (bears or _is_down(pin, travel, velocity, height, size))
    if dt > 0 or not pin.is_known:
        pin.has_landed, pin.is_down = is_down and not pin.is_down and pin.is_known, is_down
        pin.down = (
            min(max(pin.down + (2 * is_down - 1) * time / 0.05, 0.0), 1.0) if pin.is_known else pin.is_down
        )
    floor = _CLEARANCE + 0.04 * math.sin(math.pi * pin.stepping / _OWN_STEP)
    shown = max(height, floor * (not is_off)) * (1 - ease(pin.down)) - PRESS * pin.down

    if pin.is_down or shown < _CLEAR:
        pin.x, _, pin.z = plus((pin.x, 0.0, pin.z), heading(pin.yaw), rolled)
        pin.twist = wrapped(pin.yaw - yaw)
    else:
        kept = 1 - closing(time, _SETTLING)
        pin.x, pin.z, pin.twist = x + offset[0] * kept, z + offset[2] * kept, pin.twist * kept
    pin.is_known, pin.posed_x, pin.posed_z, pin.yaw, pin.pitch, pin.bend = (
        1.0,
        x,
        z,
        yaw + pin.twist,
        pitch,
        bend,
    )
    pin.sole_x, pin.sole_y, pin.sole_z = plus(
        (pin.x, frame[0][1], pin.z), heading(pin.yaw), size * (leg.heel + leg.tip) / 2
    )

    # A foot that is down lies flat from side to side.
    left, up, _ = body_axes(legs_at(body_at(row.plan).legs))
    flat = multiply(
        multiply(about(up, own_yaw), about(left, pitch)), (leg.flat_x, leg.flat_y, leg.flat_z, leg.flat_w)
    )
    level = partly(rotation, flat, ease(1.5 - shown / _LIFTS) * (not leg.sprawls))
    return (pin.x, y + (shown - height) * size, pin.z), multiply(about(up, frame[3] * pin.twist), level)


@compiled
def _lock(row: LayerRow, frame: Frame, is_off: bool, scratch: Doubles) -> None:
    layer, body, world, skeleton = (
        lock_at(row.layer),
        body_at(row.plan),
        world_placement(row.transform),
        row.skeleton,
    )
    legs, needed = legs_at(body.legs), 0.0
    up = body_axes(legs)[1]
    for index in range(body.leg_count):
        leg, at = leg_at(leg_address(body, index)), 11 * index
        if leg.hinge_count == 0:
            join_foot(skeleton, leg)
        limb, (goal, rotation) = two_bone_at(leg.limb), _follow(row, frame, index, is_off, layer.unposed)
        hip, (ankle, turned) = locate(skeleton, limb.upper, ORIGIN)[0], limb_end(skeleton, limb)
        goal, longest = (
            plus(ankle, minus(unplace(world, goal), ankle), layer.weight),
            longest_reach(skeleton, leg, hip, ankle),
        )
        span = minus(hip, goal)
        short = dot(span, up) - math.sqrt(max(longest * longest - dot(span, span) + dot(span, up) ** 2, 0.0))
        needed = max(needed, pin_at(_pin_address(link_at(row.link), index)).down * short / legs.length)
        scratch[at], scratch[at + 1], scratch[at + 2], scratch[at + 3], scratch[at + 4], scratch[at + 5] = (
            hip + goal
        )
        scratch[at + 6], scratch[at + 7], scratch[at + 8], scratch[at + 9] = partly(
            turned, rotation, layer.weight
        )
        scratch[at + 10] = longest / legs.length
    needed = min(needed, _DEEPEST_DROP)
    layer.drop += (needed - layer.drop) * closing(layer.unposed, 0.012 if needed > layer.drop else 0.1)
    step = scaled(up, -layer.drop * legs.length)
    carry_body(skeleton, body, ORIGIN, IDENTITY, step)
    for index in range(body.leg_count):
        leg, at = leg_at(leg_address(body, index)), 11 * index
        hip, goal = plus(vector_at(scratch, at), step, 1.0), vector_at(scratch, at + 3)
        if two_bone_at(leg.limb).lower >= 0 and leg.hinge_count == 0:
            goal = within_reach(legs, hip, goal, scratch[at + 10], 0.0)
        rotation = scratch[at + 6], scratch[at + 7], scratch[at + 8], scratch[at + 9]
        if leg.hinge_count:
            chain = scratch[11 * body.leg_count :]
            read_leg(skeleton, leg, hip, locate(skeleton, two_bone_at(leg.limb).upper, ORIGIN)[1], chain)
            reach_paw(skeleton, leg, up, goal, rotation, chain)
        else:
            reach_foot(skeleton, leg, hip, goal, rotation, body_axes(legs)[0], 0.0)


@kernel
def lock_feet(layers: Rows[LayerRow], dt: float, scratch: Doubles, places: Doubles) -> bool:
    """Fills `places` as `read_footsteps` does.

    True if a foot has come down. `scratch` has 11 numbers a leg.
    """
    has_stepped = False
    if has_level(ground_at(link_at(layers[0].link).ground)):
        place_bodies(ground_at(link_at(layers[0].link).ground).level)
    for row in range(len(layers)):
        layer, link, body = lock_at(layers[row].layer), link_at(layers[row].link), body_at(layers[row].plan)
        frame, weight = frame_of(body, layers[row].transform), advance_weight(layers[row].layer, dt)
        travel, ground = travel_at(link.memory), ground_at(link.ground)
        layer.unposed += dt
        if not is_sound(frame):
            continue
        carry = watch(travel, ground, layers[row].entity, frame, body.reach, dt)
        for index in range(body.leg_count):
            pin = pin_at(_pin_address(link, index))
            pin.x, _, pin.z = carried(carry, (pin.x, 0.0, pin.z))
            pin.posed_x, _, pin.posed_z = carried(carry, (pin.posed_x, 0.0, pin.posed_z))
            pin.yaw, pin.has_landed = pin.yaw + carry[2], 0.0
            pin.is_known *= layer.unposed < 0.3
        if not skeleton_at(layers[row].skeleton).held:
            is_off, patience = is_airborne(travel, ground, frame[2])
            is_off = is_off and (patience == 0 or abs(travel.raw_y) > 2 * frame[2])
            if weight > 0:
                _lock(layers[row], frame, is_off, scratch)
            else:  # It keeps track of the feet, so that it fades in without a start.
                for index in range(body.leg_count):
                    _follow(layers[row], frame, index, is_off, layer.unposed)
            layer.unposed = 0.0
        for index in range(body.leg_count):
            pin, at = pin_at(_pin_address(link, index)), 3 * (body.leg_count * row + index)
            if pin.has_landed and weight > 0.5 and not skeleton_at(layers[row].skeleton).is_down:
                places[at], places[at + 1], places[at + 2], has_stepped = (
                    pin.sole_x,
                    pin.sole_y,
                    pin.sole_z,
                    True,
                )
    return has_stepped
