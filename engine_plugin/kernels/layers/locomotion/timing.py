"""Chooses the motions for a velocity, and the pace of the steps."""

import math

from engine_plugin.kernels.algebra import Quaternion, norm
from engine_plugin.kernels.layers.common import closing, ease, sine, within, wrapped
from engine_plugin.kernels.layers.feet import legs_at
from engine_plugin.kernels.layers.locomotion.legs import BodyRecord, Frame, human_speed, tempo_of
from engine_plugin.kernels.layers.locomotion.records import (
    CYCLE,
    FOOT_ROWS,
    RUNS,
    STANDING,
    WALKS,
    LinkRecord,
    LocomotionRecord,
    motion_address,
    motion_at,
    set_at,
    weight_address,
)
from engine_plugin.kernels.layers.locomotion.travel import travel_at, velocity_of
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.memory import doubles_at

# Speeds are a person's, in metres a second. Cadences are a person's too, in cycles a second.
_FULL_STRIDE = 0.5  # Below this speed, a cycle gives way to standing.
_BRISK, _JOG = 1.75, 2.45  # Between these a walk becomes a run.
_SHUFFLE, _CROSS = 0.75, 1.2  # Between these a sidestep becomes a walk with the hips turned.
_SETTLING, _SLOWEST_WALK, _SLOWEST_RUN, _QUICKEST = 1.15, 0.68, 1.3, 1.8
_WIDEST_WARP, _TURN_A_STANCE = 1.2, 1.0  # These two are in radians.
# The most leg lengths that a body moves over a foot.
_WALK_STANCE, _RUN_STANCE, _SIDE_STANCE = 1.1, 1.0, 0.36
_BLEND = 0.085  # In seconds.


@inlined
def foot_row(link: LinkRecord, leg: int, row: float, vigour: float) -> Quaternion:
    """A row of a foot's table, or a place between two, in the present mix.

    `vigour` scales a cycle's first three.
    """
    weights, low = (
        doubles_at(weight_address(link), set_at(link.motions).count),
        min(max(int(row), 0), FOOT_ROWS - 2),
    )
    a = b = c = d = total = 0.0
    for index in range(len(weights)):
        if weights[index] > 0:
            motion = motion_at(motion_address(link, index))
            rows = doubles_at(motion.feet + 32 * (FOOT_ROWS * leg + low), 8)
            late, early = weights[index] * (row - low), weights[index] * (1 + low - row)
            scale = vigour if motion.kind == CYCLE else 1.0
            a, b = (
                a + scale * (rows[0] * early + rows[4] * late),
                b + scale * (rows[1] * early + rows[5] * late),
            )
            c, d = c + scale * (rows[2] * early + rows[6] * late), d + rows[3] * early + rows[7] * late
            total += weights[index]
    share = 1 / total if total > 0 else 0.0
    return a * share, b * share, c * share, d * share


@inlined
def _nearest(link: LinkRecord, paces: int, course: float, pace: float) -> tuple[int, int, float]:
    """Of the cycles that go most nearly this way, the two around this pace, and the second's share."""
    motions = set_at(link.motions)
    weights, best, way = doubles_at(weight_address(link), motions.chosen), math.inf, 0.0
    for index in range(motions.chosen):
        motion = motion_at(motion_address(link, index))
        # It would rather go forwards, and rather go on as it does.
        miss = (
            abs(wrapped(course - motion.course))
            + 0.14 * abs(motion.course)
            - 0.25 * min(4 * weights[index], 1.0)
        )
        if motion.paces & paces and miss < best:
            best, way = miss, motion.course
    slower = faster = -1
    below, above = -math.inf, math.inf
    for index in range(motions.chosen):
        motion = motion_at(motion_address(link, index))
        if motion.paces & paces and abs(wrapped(way - motion.course)) < 0.35:
            if below < motion.pace <= pace:
                slower, below = index, motion.pace
            elif pace < motion.pace < above:
                faster, above = index, motion.pace
    if slower < 0 or faster < 0:
        return max(slower, faster, 0), 0, 0.0
    return slower, faster, ease((pace - below) / (above - below))


@inlined
def _choose(
    layer: LocomotionRecord, link: LinkRecord, pace: float, moving: float, running: float, dt: float
) -> None:
    """The first motion of a set is its idle, and the second is for the air."""
    weights = doubles_at(weight_address(link), set_at(link.motions).count)
    walk, brisk, of_brisk = _nearest(link, WALKS, layer.course, pace) if running < 1 else (0, 0, 0.0)
    run, sprint, of_sprint = _nearest(link, RUNS, layer.course, pace) if running > 0 else (0, 0, 0.0)
    total = 0.0
    for index in range(len(weights)):
        total += weights[index]
    share = closing(dt, _BLEND) if total > 0.5 else 1.0
    for index in range(len(weights)):
        weights[index] *= (1 - share) / max(total, 0.5) * (weights[index] > 1e-3)
    weights[0] += share * (1 - moving)
    weights[walk] += share * moving * (1 - running) * (1 - of_brisk)
    weights[brisk] += share * moving * (1 - running) * of_brisk
    weights[run] += share * moving * running * (1 - of_sprint)
    weights[sprint] += share * moving * running * of_sprint


@inlined
def cycling(link: LinkRecord, course: float) -> tuple[float, float, float, float, float]:
    """The weight of all cycles, and their mean stride, cadence, duty and angle to this course."""
    weights = doubles_at(weight_address(link), set_at(link.motions).count)
    total = stride = cadence = duty = off = 0.0
    for index in range(len(weights)):
        motion, weight = motion_at(motion_address(link, index)), weights[index]
        if weight > 0 and motion.kind == CYCLE:
            total, stride = total + weight, stride + weight * motion.pace * motion.duration
            cadence, duty = cadence + weight / motion.duration, duty + weight * motion.duty
            off += weight * within(wrapped(course - motion.course), math.pi / 2 + 0.3)
    if total < 1e-9:
        return 0.0, 1.5, 1.0, 0.6, 0.0
    return total, stride / total, cadence / total, duty / total, off / total


@compiled
def keep_time(layer: LocomotionRecord, link: LinkRecord, body: BodyRecord, frame: Frame, dt: float) -> None:
    _, yaw, leg, hand = frame
    travel = travel_at(link.memory)
    pace, tempo = norm(velocity_of(travel)) / leg, tempo_of(leg)
    speed = human_speed(pace * leg, leg)
    if speed > 0.02:
        layer.course = hand * wrapped(math.atan2(travel.velocity_x, travel.velocity_z) - yaw)
    running, moving = ease((speed - _BRISK) / (_JOG - _BRISK)), ease(speed / _FULL_STRIDE)
    # A Transform that makes it larger makes it slower.
    scaling = tempo / tempo_of(legs_at(body.legs).length)
    if body.crawls and motion_at(motion_address(link, 0)).kind == STANDING:
        moving = 1.0
    _choose(layer, link, pace / scaling, 0.0 if layer.is_resting else moving, running, dt)
    weight, stride, own_cadence, own_duty, off = cycling(link, layer.course)
    own_cadence *= scaling
    curve = within(hand * travel.turning / max(pace, 1.2 * tempo), 0.5)
    layer.curve += (curve - layer.curve) * closing(dt, 1.5 * _BLEND)
    if body.leg_count == 0:  # Its wave runs back as fast as it goes ahead.
        layer.cadence, layer.vigour = min((pace + 0.5 * abs(travel.turning)) / stride, 8 * tempo), 1.0
        return

    turned = ease((speed - _SHUFFLE) / (_CROSS - _SHUFFLE))
    warp = (1 - turned) * 0.4 * sine(2 * off) + turned * within(0.85 * off, _WIDEST_WARP)
    layer.warp += (within(warp, body.most_warp) * moving - layer.warp) * closing(dt, _BLEND)
    across = abs(sine(off - layer.warp))

    # People lengthen and quicken a walk about equally. A run keeps more of its cadence.
    ratio = pace / (stride * own_cadence)
    root = math.sqrt(ratio)
    fourth = math.sqrt(root)
    cadence = own_cadence * (root + running * (0.8 * fourth + 0.2 - root))
    slowest = _SLOWEST_WALK + running * (_SLOWEST_RUN - _SLOWEST_WALK)
    slowest = min(slowest * tempo, max(own_cadence, 0.92 * slowest * tempo))
    cadence = max(cadence, slowest + (1 - moving) * (_SETTLING * tempo - slowest))
    walk_duty, stance = (
        min(max(own_duty, 0.55), body.most_duty),
        min(max(stride * own_duty, 0.7), _RUN_STANCE),
    )
    duty = walk_duty + running * (min(max(stance * cadence / max(pace, 1e-9), 0.2), 0.42) - walk_duty)
    sweep = abs(travel.turning) * body.radius
    longest = min(_WALK_STANCE, max(1.25 * stride * own_duty, 0.85))
    needed = duty * max(
        (pace + sweep) / longest,
        (pace * across + 0.6 * sweep) / _SIDE_STANCE,
        abs(travel.turning) / _TURN_A_STANCE,
    )
    steep = 1 + (1.1 - 0.5 * running) * layer.grade * moving  # Steps are shorter on stairs and slopes.
    layer.cadence = max(
        cadence * steep, min(needed * steep, _QUICKEST * tempo * (1 + 0.1 * speed) * math.sqrt(steep))
    )
    layer.duty = max(duty * min(layer.cadence / max(needed, 1e-9), 1.0), 0.2 + 0.33 * (1 - running))
    stretch = min(pace / (layer.cadence * stride), 1.1)
    vigour = (0.55 * stretch + 0.45 * math.sqrt(stretch)) * (1 - 0.6 * across * across)
    layer.vigour += (vigour - layer.vigour) * closing(dt, _BLEND * (1 if weight > 0.3 else 0.3))
