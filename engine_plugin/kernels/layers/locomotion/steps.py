"""Lifts each foot when its time comes, and takes it to where the body will be.

The ground's height is left open.
"""

import math

from engine_plugin.kernels.algebra import ORIGIN, Vector, direction, dot, minus, norm, plus, scaled
from engine_plugin.kernels.layers.common import (
    closing,
    ease,
    fraction,
    heading,
    left_of,
    sine,
    within,
    wrapped,
)
from engine_plugin.kernels.layers.locomotion.legs import (
    BodyRecord,
    Frame,
    LegRecord,
    leg_address,
    leg_at,
    sole_point,
    tempo_of,
)
from engine_plugin.kernels.layers.locomotion.matching import matched_share
from engine_plugin.kernels.layers.locomotion.records import (
    FOOT_ROWS,
    HOME_ROW,
    STANCE_ROW,
    SWING_ROW,
    TIMING_ROW,
    FootRecord,
    LinkRecord,
    LocomotionRecord,
    foot_address,
    foot_at,
)
from engine_plugin.kernels.layers.locomotion.timing import cycling, foot_row
from engine_plugin.kernels.layers.locomotion.travel import (
    Carry,
    carried,
    travel_at,
    velocity_of,
)
from engine_plugin.kernels.layers.two_bone import two_bone_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined

# Distances are in leg lengths, angles in radians, and times in a person's seconds.
_NEAR_HOME, _FACING_HOME = 0.09, 0.3  # A standing foot that is further off takes a step.
_FARTHEST_AHEAD, _FARTHEST_BEHIND, _MOST_TWIST = 0.46, 0.66, 1.0
# From rest, a foot sets off this far on in its cycle, so that the first step is a short one.
_FIRST_STEP = 0.36
_QUICKEST_SWING = 0.17
_MOST_HURRY = 1.7  # The cadence rises by up to this factor for a foot that is being left behind.
# A foot only rolls for this share at either end of a swing, in which it gains this height. So it never
# scuffs.
EDGE, _CLEAR = 0.035, 0.018
_MOST_HEEL = 1.15


@inlined
def spot_of(foot: FootRecord) -> Vector:
    return foot.x, 0.0, foot.z


@inlined
def _placed(frame: Frame, yaw: float, x: float, z: float) -> Vector:
    """A point of the character's frame on the map, if it had this yaw."""
    (at_x, _, at_z), _, leg, hand = frame
    ahead = heading(yaw)
    return plus(plus((at_x, 0.0, at_z), left_of(ahead), hand * x * leg), ahead, z * leg)


@compiled
def _footprint(
    layer: LocomotionRecord, link: LinkRecord, body: BodyRecord, frame: Frame, index: int, time: float
) -> tuple[Vector, float]:
    """The place and yaw for a foot that lands in `time` seconds."""
    travel, leg, (_, yaw, size, hand) = travel_at(link.memory), leg_at(leg_address(body, index)), frame
    x, z, toe_out, lead = foot_row(link, index, HOME_ROW, 1.0)
    now, stance, time = velocity_of(travel), layer.duty / layer.cadence, min(time, 0.7)
    push = travel.push_x, 0.0, travel.push_z
    # It cannot know where speeding up will end, and a step that is too short does less harm than a long one.
    push = plus(push, direction(now, ORIGIN), -0.7 * max(dot(push, direction(now, ORIGIN)), 0.0))
    then = plus(now, push, 0.7 * min(time + stance / 2, 0.3))
    then = scaled(then, min(max(dot(then, now), 0.0) / max(dot(now, now), 1e-18) * 4, 1.0))
    yaw += (
        within(travel.turning * (time + stance / 2), 0.5 + min(abs(travel.turning) * time, 0.6))
        + hand * layer.warp
    )
    reach = scaled(
        direction(then, ORIGIN),
        min(lead * norm(then) * stance, (_FARTHEST_AHEAD - 0.3 * max(0.56 - layer.duty, 0.0)) * size),
    )
    left, side = left_of(heading(yaw)), math.copysign(1.0, leg.hip_x)
    # In a sidestep both feet keep further out, so that the one behind has room to land.
    x = side * (max(side * x, 0.55 * leg.width) + 0.8 * abs(dot(reach, left)) / size)
    spot = plus(plus(_placed(frame, yaw, x, z), plus(now, then, 1.0), time / 2), reach, 1.0)
    other = foot_at(foot_address(link, index ^ 1))
    apart = minus(spot, (other.goal_x, 0.0, other.goal_z))
    room = (leg.tip - leg.heel) * size
    crowding = 1.05 * leg.width * size - hand * side * dot(apart, left)
    if crowding > 0:  # A run in a curve may step across the other's footprint, once that is far behind.
        spot = plus(spot, left, hand * side * crowding * ease(2.5 - abs(dot(apart, heading(yaw))) / room))
    return spot, yaw + hand * toe_out


@compiled
def _unrest(layer: LocomotionRecord, link: LinkRecord, body: BodyRecord, frame: Frame, index: int) -> float:
    """Above 1 if a standing foot should step."""
    foot = foot_at(foot_address(link, index))
    spot, yaw = _footprint(layer, link, body, frame, index, (1 - layer.duty) / layer.cadence)
    spot = plus(spot, heading(yaw), foot.nudge * frame[2])
    miss = norm(minus(spot, (foot.goal_x, 0.0, foot.goal_z))) / frame[2]
    return max(miss / _NEAR_HOME, abs(wrapped(yaw - foot.yaw)) / _FACING_HOME)


@inlined
def _time_left(
    layer: LocomotionRecord, link: LinkRecord, body: BodyRecord, frame: Frame, index: int
) -> float:
    """The seconds until the body has left a standing foot behind, or has turned too far over it."""
    travel, foot, leg = (
        travel_at(link.memory),
        foot_at(foot_address(link, index)),
        leg_at(leg_address(body, index)),
    )
    yaw, velocity = frame[1] + frame[3] * layer.warp, velocity_of(travel)
    hip = _placed(frame, yaw, leg.hip_x, leg.hip_z)
    if body.radius:  # A turn sweeps the ends of a long body sideways.
        velocity = plus(velocity, left_of(minus(hip, frame[0])), travel.turning)
    way, speed, span = direction(velocity, ORIGIN), norm(velocity), minus(hip, spot_of(foot))
    along = dot(span, way)
    room = math.sqrt(max((_FARTHEST_BEHIND * frame[2]) ** 2 - dot(span, span) + along * along, 0.0))
    twist = wrapped(yaw - foot.yaw) * math.copysign(1.0, travel.turning)
    return min((room - along) / max(speed, 1e-9), (_MOST_TWIST - twist) / max(abs(travel.turning), 1e-9))


@compiled
def stand_at_home(layer: LocomotionRecord, link: LinkRecord, body: BodyRecord, frame: Frame) -> None:
    for index in range(body.leg_count):
        foot, (x, z, toe_out, _) = foot_at(foot_address(link, index)), foot_row(link, index, HOME_ROW, 1.0)
        foot.x, _, foot.z = foot.goal_x, _, foot.goal_z = _placed(frame, frame[1], x, z)
        foot.yaw = foot.goal_yaw = frame[1] + frame[3] * toe_out
        foot.y = foot.level = frame[0][1]
        foot.is_up, foot.progress, foot.nudge = 0.0, 0.4, 0.0
        foot.closed = foot.closed_up = foot.closed_down = 1.0
        foot.pitch, foot.bend, _, _ = foot_row(link, index, STANCE_ROW, 0.0)
    layer.is_resting = body.leg_count > 0


@compiled
def carry_feet(link: LinkRecord, body: BodyRecord, carry: Carry) -> None:
    for index in range(body.leg_count):
        foot = foot_at(foot_address(link, index))
        foot.x, foot.y, foot.z = carried(carry, (foot.x, foot.y, foot.z))
        foot.level += carry[1][1] - carry[0][1]
        foot.goal_x, foot.goal_y, foot.goal_z = carried(carry, (foot.goal_x, foot.goal_y, foot.goal_z))
        foot.slope_x, _, foot.slope_z = carried((ORIGIN, ORIGIN, carry[2]), (foot.slope_x, 0.0, foot.slope_z))
        foot.yaw, foot.goal_yaw = wrapped(foot.yaw + carry[2]), wrapped(foot.goal_yaw + carry[2])


@compiled
def _set_off(layer: LocomotionRecord, link: LinkRecord, body: BodyRecord, frame: Frame) -> None:
    """The first foot is the one furthest behind, or on the side that the body goes or turns to."""
    travel, (_, yaw, size, hand) = travel_at(link.memory), frame
    way, first, best, most = direction(velocity_of(travel), ORIGIN), 0, -math.inf, 0.0
    aside = hand * (dot(velocity_of(travel), left_of(heading(yaw))) / size + 0.3 * travel.turning)
    for index in range(body.leg_count):
        unrest, foot = _unrest(layer, link, body, frame, index), foot_at(foot_address(link, index))
        behind = dot(minus(frame[0], spot_of(foot)), heading(yaw)) * dot(way, heading(yaw)) / size
        score = 0.02 * unrest + behind + math.copysign(3.0, leg_at(leg_address(body, index)).hip_x) * aside
        most = max(most, unrest)
        if score > best:
            first, best = index, score
    if most > 1:
        layer.is_resting = False
        layer.step = (foot_row(link, first, TIMING_ROW, 1.0)[0] + _FIRST_STEP) % 1.0
        for index in range(body.leg_count):
            foot = foot_at(foot_address(link, index))
            foot.phase, foot.progress = (
                (layer.step - foot_row(link, index, TIMING_ROW, 1.0)[0] + 0.5) % 1.0 - 0.5,
                0.4,
            )


@inlined
def _roll(foot: FootRecord, leg: LegRecord, size: float, pitch: float, bend: float, grip: float) -> None:
    """Takes on a new pitch and bend. With a `grip` of 1, the lowest point of the sole stays where it is."""
    if grip > 0 and (pitch != foot.pitch or bend != foot.bend):
        point = sole_point(leg, -1, (pitch + foot.pitch) / 2, (bend + foot.bend) / 2)[2]
        way = sole_point(leg, point, foot.pitch, foot.bend)[1] - sole_point(leg, point, pitch, bend)[1]
        x, _, z = heading(foot.yaw)
        rise = foot.slope_x * x + foot.slope_z * z
        way *= grip * size / math.sqrt(1 + rise * rise)
        foot.x, foot.y, foot.z = plus((foot.x, foot.y, foot.z), (x, rise, z), way)
    foot.pitch, foot.bend = pitch, bend


@inlined
def _closed(before: float, after: float) -> float:
    """The share of the remaining way that lies between two shares of the whole."""
    return min(max((after - before) / (1 - before), 0.0), 1.0) if before < 1 - 1e-9 else 1.0


@inlined
def note_closed(foot: FootRecord, closed: float, before: float, after: float, dt: float) -> None:
    """It has come this share of the way that was left, as its progress went from `before` to `after`."""
    up = min(_closed(ease(before / 0.55), ease(after / 0.55)), closing(dt, 0.03))
    down = _closed(ease((before - 0.4) / (0.6 - EDGE)), ease((after - 0.4) / (0.6 - EDGE)))
    foot.closed += (1 - foot.closed) * closed
    foot.closed_up += (1 - foot.closed_up) * max(up, closed)
    foot.closed_down += (1 - foot.closed_down) * down


@compiled
def _swing(
    layer: LocomotionRecord,
    link: LinkRecord,
    body: BodyRecord,
    frame: Frame,
    index: int,
    passed: float,
    dt: float,
) -> None:
    """`passed` is the part of a cycle for which it has just been up."""
    foot, rows = foot_at(foot_address(link, index)), FOOT_ROWS - 1 - SWING_ROW
    before, left = foot.progress, -layer.duty / 2 - foot.phase
    most = dt * tempo_of(frame[2]) / _QUICKEST_SWING
    after = min(before + min((1 - before) * passed / max(left + passed, 1e-9), most), 1.0)
    time = max(left / layer.cadence, (1 - after) / most * dt)
    spot, yaw = _footprint(layer, link, body, frame, index, time)
    foot.time_left = time * max(1 - EDGE - after, 0.0) / max(1 - after, 1e-9)
    spot = plus(spot, heading(yaw), foot.nudge * frame[2])
    # The footprint settles before the foot lands, which would otherwise have to dart after it.
    follows = closing(dt * ease((0.92 - after) / 0.3), 0.02) if before else 1.0
    foot.goal_x, foot.goal_z = (
        foot.goal_x + (spot[0] - foot.goal_x) * follows,
        foot.goal_z + (spot[2] - foot.goal_z) * follows,
    )
    foot.goal_yaw += wrapped(yaw - foot.goal_yaw) * follows

    come = foot_row(link, index, SWING_ROW + rows * before, 1.0)[3]
    closed = _closed(come, foot_row(link, index, SWING_ROW + rows * after, 1.0)[3])
    if before <= 1 - EDGE:
        closed = 1.0 if after > 1 - EDGE else closed
        foot.x, foot.z = foot.x + (foot.goal_x - foot.x) * closed, foot.z + (foot.goal_z - foot.z) * closed
        foot.yaw += wrapped(foot.goal_yaw - foot.yaw) * closed
        note_closed(foot, closed, before, after, dt)
    foot.progress = after
    if after >= 1 - 1e-9:
        foot.is_up, foot.progress, foot.has_landed = 0.0, 0.0, 1.0


@inlined
def _shape(
    layer: LocomotionRecord, link: LinkRecord, body: BodyRecord, frame: Frame, index: int, dt: float
) -> None:
    """Gives a foot the pitch and lift that the motions have at its progress."""
    foot = foot_at(foot_address(link, index))
    first, last = (SWING_ROW, FOOT_ROWS - 1) if foot.is_up else (STANCE_ROW, SWING_ROW - 1)
    shape = foot_row(link, index, first + (last - first) * foot.progress, layer.vigour)[:3]
    if link.match:  # A foot that a library has left keeps some of its shape while that fades.
        own = foot.pitch - foot.heel, foot.bend + foot.heel, foot.lift
        shape = plus(shape, minus(own, shape), matched_share(link))
    shape_foot(layer, foot, leg_at(leg_address(body, index)), frame, shape, dt)


@inlined
def shape_foot(
    layer: LocomotionRecord, foot: FootRecord, leg: LegRecord, frame: Frame, shape: Vector, dt: float
) -> None:
    """`shape` has the pitch, the bend and the lift."""
    (pitch, bend, lift), size = shape, frame[2]
    edge, grip, limb = min(foot.progress, 1 - foot.progress), 1.0, two_bone_at(leg.limb)
    if foot.is_up:
        least = _CLEAR * min(edge / EDGE, 1.0) + 0.028 * sine(math.pi * foot.progress)
        foot.lift = max(lift / (1 + layer.grade), least * leg.length)
        grip = 1 - ease((foot.progress - EDGE) / 0.25) if foot.progress < 0.5 else 1.0 * (edge < EDGE)
        foot.heel *= 1 - closing(dt * (1 + 4 * foot.progress), 0.2)
    else:
        foot.lift = 0.0
        foot.heel += foot.strain / max(leg.tip, 0.1) * closing(dt, 0.03)
        foot.heel = max(min(foot.heel, _MOST_HEEL - pitch), 0.0)
    foot.strain = 0.0
    if limb.lower < 0 and not limb.has_end:  # The sole of a stiff leg tips with it.
        hip = _placed(frame, frame[1] + frame[3] * layer.warp, leg.hip_x, leg.hip_z)
        ahead = within(dot(minus(spot_of(foot), hip), heading(foot.yaw)) / (size * leg.length), 0.8)
        _roll(foot, leg, size, -math.asin(ahead), 0.0, 1.0 * (not foot.is_up))
    elif limb.has_end:
        _roll(foot, leg, size, pitch + foot.heel, (bend - foot.heel) * (leg.toes >= 0), grip)


@inlined
def _go_round(link: LinkRecord, body: BodyRecord, frame: Frame, yaw: float, index: int, dt: float) -> None:
    """A swinging foot passes the other on its own side."""
    foot, other = foot_at(foot_address(link, index)), foot_at(foot_address(link, index ^ 1))
    if not foot.is_up:
        foot.aside = 0.0
        return
    leg, ahead = leg_at(leg_address(body, index)), heading(yaw)
    apart, side = (
        scaled(minus(spot_of(foot), spot_of(other)), 1 / frame[2]),
        frame[3] * math.copysign(1.0, leg.hip_x),
    )
    crowding = min(max(leg.width - side * dot(apart, left_of(ahead)), 0.0), 0.3)
    near = ease(1.6 - abs(dot(apart, ahead)) / (leg.tip - leg.heel + 0.1))
    aside = side * crowding * near * ease((min(foot.progress, 1 - foot.progress) - EDGE) / 0.25)
    foot.aside = within(aside, abs(foot.aside) + 3 * dt * tempo_of(frame[2]))


@compiled
def step_feet(layer: LocomotionRecord, link: LinkRecord, body: BodyRecord, frame: Frame, dt: float) -> None:
    if body.leg_count == 0:
        layer.step, layer.is_resting = fraction(layer.step + layer.cadence * dt), False
        return
    if layer.is_resting:
        _set_off(layer, link, body, frame)
    cadence, half, lifted = layer.cadence, layer.duty / 2, 0.0
    for index in range(body.leg_count * (not layer.is_resting)):
        foot = foot_at(foot_address(link, index))
        lifted += foot.is_up
        if not foot.is_up and foot.phase < half:
            hurried = (half - foot.phase) / max(_time_left(layer, link, body, frame, index), 1e-3)
            cadence = max(cadence, min(hurried, _MOST_HURRY * layer.cadence))
    passed, is_busy = cadence * dt * (not layer.is_resting), False
    layer.step = fraction(layer.step + passed)

    for index in range(body.leg_count):
        foot = foot_at(foot_address(link, index))
        if not layer.is_resting:
            middle = foot_row(link, index, TIMING_ROW, 1.0)[0]
            foot.phase += passed + fraction(layer.step - middle - foot.phase - passed + 0.5) - 0.5
        if foot.is_up:
            _swing(layer, link, body, frame, index, passed, dt)
        elif not layer.is_resting:
            foot.progress += (1 - foot.progress) * passed / max(half - foot.phase + passed, passed)
            if foot.phase >= 1 - half:  # It has had no need of that step.
                foot.phase, foot.progress = foot.phase - 1, 0.0
            is_due = half <= foot.phase < 0.52
            # A foot that is out of reach leaves early. At a walk it waits longer for the other to land.
            patience = 0.06 * (lifted > 0 and layer.duty > 0.5)
            is_late = foot.phase > -half / 2 and _time_left(layer, link, body, frame, index) < -patience
            is_restless = (
                _unrest(layer, link, body, frame, index) > 1 if is_due or layer.vigour < 0.2 else True
            )
            is_busy |= is_restless
            if is_late or (
                is_due and is_restless and (lifted == 0 or layer.duty < 0.5 or body.leg_count > 2)
            ):
                early = min(max(foot.phase - half, 0.25 * passed), passed)
                foot.phase, foot.is_up, foot.progress, foot.nudge, lifted = (
                    foot.phase - 1,
                    1.0,
                    0.0,
                    0.0,
                    lifted + 1,
                )
                _swing(layer, link, body, frame, index, early, dt)
        is_busy |= foot.is_up > 0 or foot.has_landed > 0
        _shape(layer, link, body, frame, index, dt)
    for index in range(body.leg_count):
        _go_round(link, body, frame, frame[1] + frame[3] * layer.warp, index, dt)
    if not is_busy and cycling(link, 0.0)[0] < 0.05:
        layer.is_resting = True
