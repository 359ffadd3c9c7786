"""Brings the body and the legs of a mixed pose to the feet's places."""

import math

from engine_plugin.kernels.algebra import (
    IDENTITY,
    ORIGIN,
    UP,
    Quaternion,
    Vector,
    by_vector,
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
    unit_rotation,
    unplace,
    vector_at,
    world_placement,
)
from engine_plugin.kernels.edits import blend_local
from engine_plugin.kernels.groups import placement_of
from engine_plugin.kernels.joints import local_placement, parent_of, read_local
from engine_plugin.kernels.layers.common import LayerRow, closing, ease, flat_length, heading, left_of, within
from engine_plugin.kernels.layers.feet import legs_at
from engine_plugin.kernels.layers.foot_offsets import body_axes
from engine_plugin.kernels.layers.locomotion.footing import clearance_of
from engine_plugin.kernels.layers.locomotion.hinges import reach_paw, read_leg
from engine_plugin.kernels.layers.locomotion.legs import (
    PRESS,
    BodyRecord,
    Frame,
    LegRecord,
    body_at,
    carry_body,
    follow_leg,
    into_model,
    join_foot,
    leg_address,
    leg_at,
    longest_reach,
    reach_directly,
    reach_foot,
    reach_of,
    sole_point,
    tempo_of,
    within_reach,
)
from engine_plugin.kernels.layers.locomotion.records import (
    TIMING_ROW,
    FootRecord,
    LinkRecord,
    LocomotionRecord,
    foot_address,
    foot_at,
)
from engine_plugin.kernels.layers.locomotion.timing import foot_row
from engine_plugin.kernels.layers.locomotion.travel import travel_at, velocity_of
from engine_plugin.kernels.layers.pivots import PIVOT_BYTES, pivot_at, twist
from engine_plugin.kernels.layers.two_bone import limb_end, two_bone_at
from engine_plugin.kernels.records import ROTATION, skeleton_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.memory import longs_at
from engine_plugin.kernels.runtime.types import Address, Doubles
from engine_plugin.kernels.spaces import even_scale, locate, turn_in_model

_HIP, _ANKLE, _TURN, _LONGEST, _SCALE, LEG_SIZE = 0, 3, 6, 10, 11, 12  # The scratch of each leg.
PLACE_SIZE = 8  # After the legs it has this many numbers for each joint of the trunk, and later a chain.
_FOLDED = 0.33  # An ankle comes no nearer to its hip than this many leg lengths.
_RISING = 2.5  # The hips make room for it at this many leg lengths a second.
_DEEPEST_DROP = 0.16  # A foot slides before the hips sink this many leg lengths below their standing height.


@inlined
def _normal(foot: FootRecord) -> Vector:
    return direction((-foot.slope_x, 1.0, -foot.slope_z), UP) if foot.slope_x or foot.slope_z else UP


@inlined
def _ankle(foot: FootRecord, leg: LegRecord, frame: Frame, yaw: float) -> Vector:
    """In the world."""
    spot = foot.x, foot.y, foot.z
    if foot.is_up:
        spot = plus(spot, left_of(heading(yaw)), foot.aside * frame[2])
        spot = plus(
            spot, UP, clearance_of(foot) * frame[2] * (1 + 0.5 * flat_length(foot.slope_x, foot.slope_z))
        )
    return plus(spot, _normal(foot), -(sole_point(leg, -1, foot.pitch, foot.bend)[0] + PRESS) * frame[2])


@inlined
def _shortfall(span: Vector, longest: float) -> float:
    """How far a hip must sink to be `longest` from the ankle. `span` leads from the ankle to it."""
    return span[1] - math.sqrt(max(longest * longest - span[0] * span[0] - span[2] * span[2], 0.25))


@inlined
def _needed_drop(
    layer: LocomotionRecord, velocity: Vector, foot: FootRecord, span: Vector, longest: float, size: float
) -> float:
    """The hips come down in good time for a foot that is about to land, and let go of one that has lifted."""
    if not foot.is_up:
        return _shortfall(span, longest)
    if foot.progress < 0.25:
        return (1 - ease(foot.progress / 0.25)) * _shortfall(span, longest)
    way = foot.goal_x - foot.x, foot.goal_y - foot.y - clearance_of(foot) * size, foot.goal_z - foot.z
    on_slope = dot(velocity, (foot.slope_x, 0.0, foot.slope_z))
    landing = plus(span, minus(scaled(plus(velocity, UP, on_slope), foot.time_left), way), 1 / size)
    warning = (0.9 * layer.duty - 0.1) * (1 - layer.duty) / layer.cadence * 1.3
    return min(ease(1 - foot.time_left / warning), ease(4 * foot.progress - 1)) * _shortfall(landing, longest)


@inlined
def _body_turn(layer: LocomotionRecord, transform: Address, frame: Frame, bow: float) -> Quaternion:
    """The hips' warp, the lean and the slope, in model space."""
    tilt, slope = (layer.tilt_x, 0.0, layer.tilt_z), (layer.slope_x, 0.0, layer.slope_z)
    if bow:
        tilt = plus(tilt, heading(frame[1]), bow)
    if dot(slope, slope) > 1e-12:
        tilt = plus(tilt, direction(slope, ORIGIN), -math.atan(norm(slope)))
    lean = by_vector((within(tilt[2], 1.4) * layer.shown, 0.0, -within(tilt[0], 1.4) * layer.shown))
    return into_model(transform, multiply(lean, by_vector((0.0, frame[3] * layer.warp * layer.shown, 0.0))))


@inlined
def _feel_slope(layer: LocomotionRecord, link: LinkRecord, body: BodyRecord, frame: Frame) -> None:
    """A body on many legs follows the plane through its feet, and one on none the way that it goes."""
    ahead, travel = heading(frame[1]), travel_at(link.memory)
    along = across = 0.0
    long = wide = 1e-9
    for index in range(body.leg_count):
        leg, foot = leg_at(leg_address(body, index)), foot_at(foot_address(link, index))
        x, z = frame[2] * frame[3] * leg.hip_x, frame[2] * leg.hip_z
        to_home = minus(plus(plus(frame[0], left_of(ahead), x), ahead, z), (foot.x, 0.0, foot.z))
        height = foot.level + foot.slope_x * to_home[0] + foot.slope_z * to_home[2] - frame[0][1]
        along, across, long, wide = along + height * z, across + height * x, long + z * z, wide + x * x
    # It leans into a side slope, unless it stands wide.
    along, across = along / long, across / (wide + body.leg_count * 0.1 * frame[2] ** 2)
    share = closing(layer.unposed, 0.08)
    if body.leg_count == 0:
        speed = dot(velocity_of(travel), ahead)
        along, share = travel.raw_y * speed / (speed * speed + 1e-9), share * ease(abs(speed) / frame[2])
    x, _, z = plus(scaled(ahead, within(along, 1.2)), left_of(ahead), within(across, 0.8))
    layer.slope_x += (x * (1 - layer.hanging) - layer.slope_x) * share
    layer.slope_z += (z * (1 - layer.hanging) - layer.slope_z) * share


@inlined
def _bend_spine(skeleton: Address, body: BodyRecord, curve: float) -> None:
    for index in range(body.bend_count * (abs(curve) > 1e-3)):
        pivot = pivot_at(body.bends + PIVOT_BYTES * index)
        twist(skeleton, pivot, by_vector(scaled((pivot.x, pivot.y, pivot.z), pivot.amount * curve)))


@inlined
def _set_foot(
    row: LayerRow,
    foot: FootRecord,
    leg: LegRecord,
    frame: Frame,
    own: Doubles,
    ankle: Vector,
    share: float,
    chain: Doubles,
) -> None:
    """`own` has the leg's numbers from `_read_legs`. All is in model space."""
    legs, limb, hip = legs_at(body_at(row.plan).legs), two_bone_at(leg.limb), vector_at(own, _HIP)
    left, up, _ = body_axes(legs)
    sin, _, cos = heading(frame[3] * (foot.yaw - frame[1]) / 2)
    turn = tilted = up[0] * sin, up[1] * sin, up[2] * sin, cos
    if limb.has_end and (foot.slope_x or foot.slope_z):
        tilted = multiply(into_model(row.transform, swing(UP, _normal(foot), UP)), turn)
    sin, _, cos = heading(foot.pitch / 2)
    pitched = multiply(
        (left[0] * sin, left[1] * sin, left[2] * sin, cos), (leg.flat_x, leg.flat_y, leg.flat_z, leg.flat_w)
    )
    rotation = multiply(tilted, pitched)
    if share < 1:
        now, turned = limb_end(row.skeleton, limb)
        ankle, rotation = plus(now, minus(ankle, now), share), partly(turned, rotation, share)
    thigh = own[_TURN], own[_TURN + 1], own[_TURN + 2], own[_TURN + 3]
    if leg.hinge_count:
        read_leg(row.skeleton, leg, hip, thigh, chain)
        reach_paw(row.skeleton, leg, up, ankle, rotation, chain)
        return
    if own[_SCALE]:
        reach_directly(
            row.skeleton, leg, (hip, thigh), own[_SCALE], ankle, rotation, rotate(turn, left), share
        )
    else:
        reach_foot(row.skeleton, leg, hip, ankle, rotation, rotate(turn, left), share)
    if leg.toes >= 0:
        toes = leg.toes_x, leg.toes_y, leg.toes_z, leg.toes_w
        bent = multiply(toes, by_vector(scaled((leg.bend_x, leg.bend_y, leg.bend_z), within(foot.bend, 2.0))))
        blend_local(row.skeleton, ROTATION, leg.toes, bent, share)


@inlined
def _walk_trunk(skeleton: Address, body: BodyRecord, placed: Doubles) -> None:
    """Does what `locate_evenly` does for each joint of the trunk, in one pass down."""
    trunk = longs_at(body.trunk, 2 * body.trunk_count)
    for index in range(body.trunk_count):
        local, at, above = (
            placement_of(skeleton_at(skeleton), trunk[2 * index]),
            PLACE_SIZE * index,
            PLACE_SIZE * trunk[2 * index + 1],
        )
        point, rotation, scale = local[0], local[1], even_scale(local)
        if above >= 0:
            outer, size = quaternion_at(placed, above + 3), placed[above + 7]
            point, rotation, scale = (
                plus(vector_at(placed, above), rotate(outer, point), size),
                multiply(outer, rotation),
                scale * size,
            )
        placed[at], placed[at + 1], placed[at + 2], placed[at + 7] = point[0], point[1], point[2], scale
        put_quaternion(placed, at + 3, rotation)


@inlined
def _read_legs(skeleton: Address, body: BodyRecord, turn: Quaternion, scratch: Doubles) -> Vector:
    """Notes each leg's reach, and its hip as `turn` will leave it. Gives the middle of the hips."""
    legs, pivot = legs_at(body.legs), (body.spot_x, body.spot_y, body.spot_z)
    placed = scratch[LEG_SIZE * body.leg_count :]
    _walk_trunk(skeleton, body, placed)
    for index in range(body.leg_count):
        leg, own = leg_at(leg_address(body, index)), scratch[LEG_SIZE * index :]
        at = PLACE_SIZE * leg.hip_place
        hip, rotation, scale = (
            vector_at(placed, at),
            unit_rotation(quaternion_at(placed, at + 3)),
            placed[at + 7],
        )
        if not scale:
            hip, rotation = locate(skeleton, two_bone_at(leg.limb).upper, ORIGIN)
        is_direct = leg.is_direct and even_scale(local_placement(skeleton, two_bone_at(leg.limb).lower)) > 0
        own[_SCALE] = scale * is_direct
        pivot = plus(pivot if index else ORIGIN, hip, 1 / body.leg_count)
        own[_HIP], own[_HIP + 1], own[_HIP + 2] = hip
        own[_TURN], own[_TURN + 1], own[_TURN + 2], own[_TURN + 3] = multiply(turn, rotation)
        longest = leg.taut + 0.6 * leg.glide
        if own[_SCALE]:
            knee, ankle = follow_leg(skeleton, leg, (hip, rotation), scale)
            longest = reach_of(hip, knee[0], ankle[0])
        elif leg.hinge_count == 0:
            join_foot(skeleton, leg)
            longest = longest_reach(skeleton, leg, hip, limb_end(skeleton, two_bone_at(leg.limb))[0])
        own[_LONGEST] = longest / legs.length
    for at in range(_HIP, LEG_SIZE * body.leg_count, LEG_SIZE):
        scratch[at], scratch[at + 1], scratch[at + 2] = plus(
            pivot, rotate(turn, minus(vector_at(scratch, at), pivot)), 1.0
        )
    return pivot


@inlined
def _find_rise(
    row: LayerRow, layer: LocomotionRecord, link: LinkRecord, frame: Frame, pivot: Vector, scratch: Doubles
) -> float:
    """How far the body goes up in the world, for its legs to reach. It notes where their ankles go."""
    body, world, size = body_at(row.plan), world_placement(row.transform), frame[2]
    base, lowest, needed, most = 0.0, math.inf, 0.0, math.inf
    for index in range(body.leg_count):
        foot = foot_at(foot_address(link, index))
        base, lowest = base + foot.level / body.leg_count, min(lowest, foot.y)
    rise = (
        within(base - frame[0][1], body.reach * size)
        - (foot_row(link, 0, TIMING_ROW, 1.0)[1] + layer.squat) * size
    )
    for index in range(body.leg_count):
        leg, foot, own = (
            leg_at(leg_address(body, index)),
            foot_at(foot_address(link, index)),
            scratch[LEG_SIZE * index :],
        )
        own[_ANKLE], own[_ANKLE + 1], own[_ANKLE + 2] = ankle = _ankle(
            foot, leg, frame, frame[1] + frame[3] * layer.warp
        )
        x, y, z = scaled(minus(plus(place(world, vector_at(own, _HIP)), UP, rise), ankle), 1 / size)
        velocity = velocity_of(travel_at(link.memory))
        needed = max(needed, _needed_drop(layer, velocity, foot, (x, y, z), own[_LONGEST], size))
        if not leg.sprawls:
            most = min(most, y - math.sqrt(max(_FOLDED * _FOLDED - x * x - z * z, 0.0)) + foot.lift)
        if not (leg.sprawls or foot.is_up):
            behind = ease(dot((x, 0.0, z), heading(foot.yaw)) / 0.25)
            foot.strain = (norm((x, y - 0.015, z)) - own[_LONGEST]) * behind - 0.03 * (1 - behind)
    spare = (place(world, pivot)[1] + rise - (lowest if body.leg_count == 2 else base)) / size - body.hip_y
    needed = min(needed, max(spare + _DEEPEST_DROP, 0.04 + (base - lowest) / size), 0.6 * body.hip_y)
    drop = max(needed, layer.drop + (needed - layer.drop) * closing(layer.unposed, 0.1))
    # On a high stair, the lower foot hangs before the upper one sinks in.
    layer.drop = min(drop, max(most, layer.drop - _RISING * tempo_of(size) * layer.unposed))
    return rise - layer.drop * size


@compiled
def pose_legs(
    row: LayerRow, layer: LocomotionRecord, link: LinkRecord, frame: Frame, scratch: Doubles
) -> None:
    """Turns, leans and lowers the body that the motions have posed, and puts its feet in their places."""
    body, world, skeleton = body_at(row.plan), world_placement(row.transform), row.skeleton
    legs, share = legs_at(body.legs), layer.shown * (1 - layer.hanging)
    if body.leg_count != 2:
        _feel_slope(layer, link, body, frame)
    _bend_spine(skeleton, body, layer.curve * layer.shown)
    # A landing bows one who is upright.
    turn = _body_turn(layer, row.transform, frame, 1.1 * layer.squat * (body.leg_count == 2))
    pivot = _read_legs(skeleton, body, turn, scratch)
    rise = _find_rise(row, layer, link, frame, pivot, scratch) if body.leg_count else 0.0
    step = unplace((ORIGIN, world[1], world[2]), scaled(UP, rise * share))
    carry_body(skeleton, body, pivot, turn, step)
    if abs(layer.warp) > 1e-3:
        back = by_vector(
            scaled(rotate(turn, body_axes(legs)[1]), -layer.warp * layer.shown / max(body.spine_count, 1))
        )
        above, rotation = -2, IDENTITY
        for joint in longs_at(body.spine, body.spine_count):
            if parent_of(skeleton, joint) == above and even_scale(local_placement(skeleton, above)):
                rotation = multiply(multiply(back, rotation), read_local(skeleton, ROTATION, joint))
            else:
                rotation = locate(skeleton, joint, ORIGIN)[1]
            turn_in_model(skeleton, joint, rotation, back)
            above = joint

    for index in range(body.leg_count * (share > 0)):
        leg, foot, own = (
            leg_at(leg_address(body, index)),
            foot_at(foot_address(link, index)),
            scratch[LEG_SIZE * index :],
        )
        own[_HIP], own[_HIP + 1], own[_HIP + 2] = hip = plus(vector_at(own, _HIP), step, 1.0)
        ankle = unplace(world, vector_at(own, _ANKLE))
        if two_bone_at(leg.limb).lower >= 0 and not leg.sprawls:  # That is for legs that hang.
            free = foot.is_up * ease(min(foot.progress, 1 - foot.progress) / 0.25)
            ankle = within_reach(legs, hip, ankle, own[_LONGEST] + 0.4 * leg.glide / legs.length, free)
        _set_foot(row, foot, leg, frame, own, ankle, share, scratch[LEG_SIZE * body.leg_count :])
