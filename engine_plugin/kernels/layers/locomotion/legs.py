"""A body's legs, and how they are brought to their feet."""

import ctypes
import math
from typing import TypeAlias

from engine_plugin.kernels.algebra import (
    ORIGIN,
    UP,
    Quaternion,
    Vector,
    cross,
    direction,
    dot,
    frame,
    inverse,
    minus,
    multiply,
    norm,
    place,
    plus,
    rotate,
    scaled,
    swing,
    unit_rotation,
    vector_at,
    world_placement,
)
from engine_plugin.kernels.groups import placement_of
from engine_plugin.kernels.joints import local_placement, write_local
from engine_plugin.kernels.layers.common import flat_length, heading
from engine_plugin.kernels.layers.feet import LegsRecord, legs_at
from engine_plugin.kernels.layers.foot_offsets import body_axes
from engine_plugin.kernels.layers.two_bone import Located, limb_end, orient_end, solve, two_bone_at
from engine_plugin.kernels.records import ROTATION, TRANSLATION, skeleton_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.memory import Record, accessor, doubles_at, longs_at, record
from engine_plugin.kernels.runtime.types import Address
from engine_plugin.kernels.spaces import locate, locate_evenly, move_in_model, turn_in_model

# A character in the world: the spot that it stands over, its yaw, its leg length, and -1 in a mirror or else
# 1.
Frame: TypeAlias = tuple[Vector, float, float, float]

PRESS = 0.004  # A sole is never quite flat, so it presses this many leg lengths into the ground.
USUAL_LEG, SHORTEST_LEG, LONGEST_LEG = 0.85, 0.02, 5.0  # In metres. Others move as the nearest of these does.
_STRAIGHT = 0.993  # A leg stretches to this share of its length, unless the pose has it straighter.
_MOST_FOLD = math.cos(math.radians(150))
_KNEE_PULL = 0.7  # This is how much a knee follows its foot rather than the pose.


@record
class LegRecord(Record):
    """Rotations are those of the T-pose.

    The other numbers are in the character's frame and in leg lengths.
    """

    limb: Address  # A TwoBoneRecord.
    flat_x: float  # The foot's rotation in model space.
    flat_y: float
    flat_z: float
    flat_w: float
    toes: int  # It is -1 if there is no such joint.
    toes_x: float  # Their rotation in the foot's space.
    toes_y: float
    toes_z: float
    toes_w: float
    bend_x: float  # The axis in their own space about which they bend down.
    bend_y: float
    bend_z: float
    is_direct: bool  # Its knee is a child of its hip, and its foot of its knee.
    hip_place: int  # That of its hip in the trunk of its BodyRecord.
    hip_x: float  # For a creature, x and z are those of the standing foot.
    hip_z: float
    length: float
    shin_x: float  # Where the shin ends, in its own space.
    shin_y: float
    shin_z: float
    ball_y: float  # From the ankle to the toes' joint.
    ball_z: float
    heel: float  # How far the ends of the sole are ahead of the ankle.
    tip: float
    width: float
    hinge_count: int  # It is 0 for a humanoid's leg. hinges.py solves any other, by the fields below.
    hinges: Address
    knee: int  # The hinge that bends most.
    sprawls: bool
    taut: float  # These three are in the model's units: where the hip starts to glide,
    slack: float  # how much longer the leg can get,
    glide: float  # and how far the hip may glide.
    softness: float  # The shin's share in the point of the heel that it drags down most, or 0.
    soft_x: float  # From the ankle to that point as it rests, in model space,
    soft_y: float
    soft_z: float
    dragged_x: float  # and along the shin's axes.
    dragged_y: float
    dragged_z: float
    inward: float  # From those units to the ones of the hip's parent. A mirror makes it negative.
    point_count: int
    points: Address  # float64 triples, as anatomy/soles.py describes them.


@record
class BodyRecord(Record):
    legs: Address  # A LegsRecord, which has its axes and what carries it.
    leg_count: int
    each_leg: Address  # LegRecords
    spot_x: float  # In model space.
    spot_y: float
    spot_z: float
    reach: float  # A foot finds ground this many leg lengths above and below the body's.
    hip_y: float  # The mean of all legs.
    radius: float  # How far the feet stand from the middle, beyond a person's.
    most_warp: float
    most_duty: float
    crawls: bool  # It keeps its wave when it stops.
    bend_count: int
    bends: Address  # PivotRecords about the up axis: what each joint turns in a curve of one leg length.
    trunk_count: int
    # int64 pairs: each hip and joint above one, parents first, with its parent's place there or -1.
    trunk: Address
    spine_count: int
    spine: Address  # int64: the joints that turn the chest and head back when the hips turn.


body_at, leg_at = accessor(BodyRecord), accessor(LegRecord)
_LEG_BYTES = ctypes.sizeof(LegRecord)


@inlined
def leg_address(body: BodyRecord, index: int) -> Address:
    return body.each_leg + _LEG_BYTES * index


@compiled
def frame_of(body: BodyRecord, transform: Address) -> Frame:
    world, legs = world_placement(transform), legs_at(body.legs)
    ahead = place((ORIGIN, world[1], world[2]), (legs.forward_x, legs.forward_y, legs.forward_z))
    size = norm(place((ORIGIN, world[1], world[2]), (legs.up_x, legs.up_y, legs.up_z)))
    hand = math.copysign(1.0, world[2][0] * world[2][1] * world[2][2])
    spot = place(world, (body.spot_x, body.spot_y, body.spot_z))
    return spot, math.atan2(ahead[0], ahead[2]), size * legs.length, hand


@inlined
def is_sound(frame: Frame) -> bool:
    return norm(frame[0]) < 1e17 and 1e-12 < frame[2] < 1e12


@inlined
def tempo_of(leg: float) -> float:
    """How much quicker than a person a body with this leg moves. A pendulum does the same."""
    return math.sqrt(USUAL_LEG / min(max(leg, SHORTEST_LEG), LONGEST_LEG))


@inlined
def human_speed(speed: float, leg: float) -> float:
    """The metres a second at which a person would move as this body does at `speed`."""
    return speed / leg * USUAL_LEG / tempo_of(leg)


@inlined
def sole_point(leg: LegRecord, index: int, pitch: float, flex: float) -> tuple[float, float, int]:
    """How far a point of the sole is above and ahead of the ankle, and its index. -1 asks for the lowest."""
    points, (sin, _, cos) = doubles_at(leg.points, 3 * leg.point_count), heading(pitch)
    more_sin, _, more_cos = minus(heading(pitch + flex), (sin, 0.0, cos)) if flex else ORIGIN
    lowest, best, ball = math.inf, max(index, 0), leg.ball_y * more_cos - leg.ball_z * more_sin
    for point in range(best, index + 1 if index >= 0 else leg.point_count):
        y, z, share = vector_at(points, 3 * point)
        height = y * cos - z * sin + share * (y * more_cos - z * more_sin - ball)
        lowest, best = min(lowest, height), point if height < lowest else best
    y, z, share = vector_at(points, 3 * best)
    return (
        lowest,
        y * sin + z * cos + share * ((y - leg.ball_y) * more_sin + (z - leg.ball_z) * more_cos),
        best,
    )


@inlined
def into_model(transform: Address, turn: Quaternion) -> Quaternion:
    """A turn of the world as one of model space."""
    outward = frame(world_placement(transform))
    return multiply(inverse(outward), multiply(turn, outward))


@compiled
def carry_body(skeleton: Address, body: BodyRecord, pivot: Vector, turn: Quaternion, step: Vector) -> None:
    """Turns the whole body about a point, and moves it. All is in model space."""
    legs = legs_at(body.legs)
    for root in longs_at(legs.roots, legs.root_count):
        (position, rotation, scale), local = locate_evenly(skeleton, root), local_placement(skeleton, root)
        turn_in_model(skeleton, root, rotation, turn)
        arm = minus(position, pivot)
        move = plus(step, minus(rotate(turn, arm), arm), 1.0)
        if scale > 0 and norm(move) < 1e17 * scale:
            x, y, z = plus(local[0], rotate(multiply(local[1], inverse(rotation)), move), local[2][0] / scale)
            write_local(skeleton, TRANSLATION, root, (x, y, z, 0.0))
        else:
            move_in_model(skeleton, root, move)


@compiled
def longest_reach(skeleton: Address, leg: LegRecord, hip: Vector, ankle: Vector) -> float:
    """How far a leg may stretch from this pose, in model space.

    It goes by the pose's bones, which a clip may scale.
    """
    limb = two_bone_at(leg.limb)
    return reach_of(hip, locate(skeleton, limb.lower, ORIGIN)[0] if limb.lower >= 0 else hip, ankle)


@inlined
def reach_of(hip: Vector, knee: Vector, ankle: Vector) -> float:
    length = norm(minus(knee, hip)) + norm(minus(ankle, knee))
    return min(max(_STRAIGHT * length, norm(minus(ankle, hip))), 0.9995 * length)


@inlined
def within_reach(legs: LegsRecord, hip: Vector, ankle: Vector, length: float, free: float) -> Vector:
    """Where a leg of this many leg lengths gets its ankle. `free` is 0 near the ground, and 1 in mid-swing.

    Near the ground the foot rises rather than slides. In mid-swing the leg straightens ever more slowly,
    since a knee that locks is seen to snap.
    """
    span, longest, up = minus(ankle, hip), length * legs.length, body_axes(legs)[1]
    give = longest * (1e-9 + 0.05 * free)
    if not dot(span, span) > (longest - give) ** 2:
        return ankle
    excess = norm(span) - longest + give
    longest -= give * math.exp(-excess / give)
    level = plus(span, up, -dot(span, up))
    level = scaled(level, min(0.9 * longest / max(norm(level), 1e-30), 1.0))
    hanging = plus(level, up, max(dot(span, up), -math.sqrt(longest * longest - dot(level, level))))
    return plus(plus(hip, hanging, 1 - free), span, free * longest / norm(span))


@compiled
def join_foot(skeleton: Address, leg: LegRecord) -> None:
    """A foot that does not hang from its shin drifts off it in a blend. This puts it back."""
    limb = two_bone_at(leg.limb)
    if limb.loose:
        end = locate(skeleton, limb.lower, (leg.shin_x, leg.shin_y, leg.shin_z))[0]
        move_in_model(skeleton, limb.end, minus(end, limb_end(skeleton, limb)[0]))


@inlined
def bend_about(above: Vector, below: Vector, axis: Vector) -> Vector:
    """The sine and cosine of a hinge's bend, times one length, and the rest of the bones' dot product."""
    aside = dot(above, axis) * dot(below, axis)
    return dot(cross(above, below), axis), dot(above, below) - aside, aside


@inlined
def turn_to(sin: float, cos: float, wanted: float) -> tuple[float, float]:
    """The sine and cosine of the turn from such a bend to the forward one whose `cos` is `wanted`."""
    square = sin * sin + cos * cos
    if not square > 1e-60:
        return 0.0, 1.0
    wanted = wanted if wanted * wanted < square else math.copysign(math.sqrt(square), wanted)
    rest, share = math.sqrt(max(square - wanted * wanted, 0.0)), 1 / square
    return (rest * cos - wanted * sin) * share, (wanted * cos + rest * sin) * share


@inlined
def rolled(vector: Vector, axis: Vector, sin: float, cos: float) -> Vector:
    """The vector turned about a unit axis."""
    return plus(plus(scaled(vector, cos), cross(axis, vector), sin), axis, dot(axis, vector) * (1 - cos))


@inlined
def follow_leg(skeleton: Address, leg: LegRecord, hip: Located, scale: float) -> tuple[Located, Located]:
    """The knee and the ankle of a direct leg, from its hip and that joint's even scale."""
    limb = two_bone_at(leg.limb)
    lower, end = (
        placement_of(skeleton_at(skeleton), limb.lower),
        placement_of(skeleton_at(skeleton), limb.end),
    )
    knee = plus(hip[0], rotate(hip[1], lower[0]), scale), multiply(hip[1], lower[1])
    return knee, (plus(knee[0], rotate(knee[1], end[0]), scale * lower[2][0]), multiply(knee[1], end[1]))


@inlined
def reach_directly(
    skeleton: Address,
    leg: LegRecord,
    hip: Located,
    scale: float,
    ankle: Vector,
    rotation: Quaternion,
    left: Vector,
    pull: float,
) -> None:
    """`reach_foot` for a leg that `follow_leg` serves. It never walks up the hierarchy."""
    limb, (knee, end) = two_bone_at(leg.limb), follow_leg(skeleton, leg, hip, scale)
    thigh, shin, span = minus(knee[0], hip[0]), minus(end[0], knee[0]), minus(ankle, hip[0])
    squares, usual = (
        (dot(thigh, thigh), dot(shin, shin)),
        rotate(hip[1], (limb.hinge_x, limb.hinge_y, limb.hinge_z)),
    )
    # A knee that is nearly straight, or bent backwards, folds its usual way.
    bent = cross(thigh, shin)
    axis = direction(plus(bent, usual, max(0.05 * (squares[0] + squares[1]) - dot(bent, usual), 0.0)), usual)
    sin, cos, aside = bend_about(thigh, shin, axis)
    wanted = max((dot(span, span) - squares[0] - squares[1]) / 2 - aside, _MOST_FOLD * flat_length(sin, cos))
    sin, cos = turn_to(sin, cos, wanted)
    have = direction(plus(thigh, rolled(shin, axis, sin, cos), 1.0), UP)
    towards, mixed = direction(span, have), plus(axis, minus(left, axis), _KNEE_PULL * pull)
    old, new = (
        direction(plus(axis, have, -dot(axis, have)), usual),
        direction(plus(mixed, towards, -dot(mixed, towards)), axis),
    )
    # The turn from one frame to another is the sum of what each of their three axes shows of it.
    old_third, new_third = cross(have, old), cross(towards, new)
    x, y, z = plus(plus(cross(have, towards), cross(old, new), 1.0), cross(old_third, new_third), 1.0)
    turn = x, y, z, 1 + dot(have, towards) + dot(old, new) + dot(old_third, new_third)
    fold = axis[0] * sin, axis[1] * sin, axis[2] * sin, 1 + cos
    turn_in_model(skeleton, limb.upper, hip[1], turn)
    turn_in_model(skeleton, limb.lower, knee[1], fold)
    write_local(
        skeleton,
        ROTATION,
        limb.end,
        unit_rotation(multiply(inverse(multiply(turn, multiply(fold, knee[1]))), rotation)),
    )


@compiled
def reach_foot(
    skeleton: Address,
    leg: LegRecord,
    hip: Vector,
    ankle: Vector,
    rotation: Quaternion,
    left: Vector,
    pull: float,
) -> None:
    """Puts a foot there in model space. `pull` is how much the knee turns to bend about `left`, up to 1."""
    limb = two_bone_at(leg.limb)
    now, turned = limb_end(skeleton, limb)
    if limb.lower >= 0:
        solve(skeleton, limb, now, ankle, plus(hip, cross(minus(ankle, hip), left), 1.0), _KNEE_PULL * pull)
        orient_end(skeleton, limb, rotation)
        return
    # A stiff leg points at the foot, and slides up into the body for the rest.
    turn = swing(direction(minus(now, hip), left), direction(minus(ankle, hip), left), left)
    if not limb.has_end:
        turn = multiply(rotation, inverse(turned))
    turn_in_model(skeleton, limb.upper, locate(skeleton, limb.upper, ORIGIN)[1], turn)
    move_in_model(skeleton, limb.upper, minus(ankle, plus(hip, rotate(turn, minus(now, hip)), 1.0)))
    orient_end(skeleton, limb, rotation)
