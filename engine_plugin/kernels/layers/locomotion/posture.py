"""Turns the chosen motions and the feet's places into a pose."""

import math

from engine_plugin.kernels.algebra import (
    IDENTITY,
    ORIGIN,
    UP,
    Quaternion,
    Vector,
    about,
    cross,
    direction,
    dot,
    minus,
    multiply,
    norm,
    partly,
    place,
    plus,
    rotate,
    scaled,
    swing,
    unplace,
    vector_at,
    world_placement,
)
from engine_plugin.kernels.edits import blend_local
from engine_plugin.kernels.groups import group_start
from engine_plugin.kernels.layers.common import LayerRow, closing, ease, heading, left_of, within
from engine_plugin.kernels.layers.feet import legs_at
from engine_plugin.kernels.layers.foot_offsets import body_axes
from engine_plugin.kernels.layers.locomotion.footing import clearance_of
from engine_plugin.kernels.layers.locomotion.legs import (
    PRESS,
    Frame,
    LegRecord,
    body_at,
    carry_body,
    into_model,
    join_foot,
    leg_address,
    leg_at,
    longest_reach,
    reach_foot,
    sole_point,
    tempo_of,
    within_reach,
)
from engine_plugin.kernels.layers.locomotion.records import (
    CYCLE,
    JUMP,
    STANDING,
    TIMING_ROW,
    FootRecord,
    LinkRecord,
    LocomotionRecord,
    foot_address,
    foot_at,
    motion_address,
    motion_at,
    set_at,
    weight_address,
)
from engine_plugin.kernels.layers.locomotion.timing import foot_row
from engine_plugin.kernels.layers.locomotion.travel import travel_at, velocity_of
from engine_plugin.kernels.layers.stance import MOST_SWAY, SWAY_ROWS, PosesRecord, poses_at
from engine_plugin.kernels.layers.two_bone import limb_end, two_bone_at
from engine_plugin.kernels.playback.blending import load_rotations, store_rotations, unit_lanes
from engine_plugin.kernels.records import ROTATION
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.memory import doubles_at, longs_at, singles_at
from engine_plugin.kernels.runtime.simd import LANES, load, splat, store
from engine_plugin.kernels.runtime.types import Address, Doubles, Singles
from engine_plugin.kernels.spaces import locate, turn_in_model

_FOLDED = 0.33  # An ankle comes no nearer to its hip than this many leg lengths.
_RISING = 2.5  # The hips make room for it at this many leg lengths a second.
_DEEPEST_DROP = 0.16  # A foot slides before the hips sink this many leg lengths below their standing height.


@compiled
def _add_row(
    link: LinkRecord, blocks: int, poses: PosesRecord, place: float, share: float, mixed: Singles
) -> None:
    """Adds a share of the pose at a row, or between two."""
    groups, row = poses_at(set_at(link.motions).groups), min(max(int(place), 0), poses.rows - 2)
    data, first = singles_at(poses.data, poses.rows * poses.row_size), row * poses.row_size
    early, late = splat(share * (1 + row - place)), splat(share * (place - row))
    for group in longs_at(groups.groups, groups.group_count):
        for at in range(group_start(blocks, group), group_start(blocks, group + 1), LANES):
            added = load(data, first + at) * early + load(data, first + poses.row_size + at) * late
            store(mixed, at, load(mixed, at) + added)


@compiled
def mix_motions(
    layer: LocomotionRecord, link: LinkRecord, blocks: int, breath: float, shift: float, mixed: Singles
) -> None:
    motions = set_at(link.motions)
    weights, groups = doubles_at(weight_address(link), motions.count), poses_at(motions.groups)
    for group in longs_at(groups.groups, groups.group_count):
        for at in range(group_start(blocks, group), group_start(blocks, group + 1), LANES):
            store(mixed, at, splat(0.0))
    total = 1e-12
    for index in range(motions.count):
        total += weights[index]
    for index in range(motions.count):
        share = layer.air if index == 1 else weights[index] * (1 - layer.air) / total
        if share <= 0:
            continue
        motion = motion_at(motion_address(link, index))
        poses, place = poses_at(motion.poses), 0.0
        if motion.kind == STANDING:
            _add_row(link, blocks, poses, 0.0, share * breath, mixed)
            place = 1 + (shift / MOST_SWAY + 1) / 2 * (SWAY_ROWS - 1)
        elif motion.kind == JUMP:
            place = (1 - within(layer.climb / 4, 1.0)) / 2 * (poses.rows - 1)
        elif motion.kind == CYCLE:
            _add_row(link, blocks, poses, 0.0, share * (1 - layer.vigour), mixed)
            place, share = 1 + layer.step % 1.0 * (poses.rows - 2), share * layer.vigour
        else:
            place = 1 + (layer.clock / motion.duration + layer.phase / math.tau) % 1.0 * (poses.rows - 2)
        _add_row(link, blocks, poses, place, share, mixed)
    for group in longs_at(groups.groups, groups.group_count):
        if group < blocks:
            store_rotations(
                mixed,
                group_start(blocks, group),
                unit_lanes(load_rotations(mixed, group_start(blocks, group))),
            )


@inlined
def _normal(foot: FootRecord) -> Vector:
    return direction((-foot.slope_x, 1.0, -foot.slope_z), UP)


@compiled
def _ankle(foot: FootRecord, leg: LegRecord, frame: Frame, yaw: float) -> Vector:
    """In the world."""
    spot = plus((foot.x, foot.y, foot.z), left_of(heading(yaw)), foot.aside * frame[2])
    spot = plus(spot, UP, clearance_of(foot) * frame[2] * (1 + 0.5 * math.hypot(foot.slope_x, foot.slope_z)))
    return plus(spot, _normal(foot), -(sole_point(leg, -1, foot.pitch, foot.bend)[0] + PRESS) * frame[2])


@compiled
def _shortfall(span: Vector, longest: float) -> float:
    """How far a hip must sink to be `longest` from the ankle. `span` leads from the ankle to it."""
    return span[1] - math.sqrt(max(longest * longest - span[0] * span[0] - span[2] * span[2], 0.25))


@compiled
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


@compiled
def _body_turn(layer: LocomotionRecord, transform: Address, frame: Frame, share: float) -> Quaternion:
    """The hips' warp and the lean, in model space. A landing bows the body too."""
    tilt = plus((layer.tilt_x, 0.0, layer.tilt_z), heading(frame[1]), 1.1 * layer.squat)
    lean = about(direction(cross(UP, tilt), UP), norm(tilt) * share)
    return into_model(transform, multiply(lean, about(UP, frame[3] * layer.warp * share)))


@compiled
def _set_foot(
    row: LayerRow, foot: FootRecord, leg: LegRecord, frame: Frame, hip: Vector, ankle: Vector, share: float
) -> None:
    """`hip` and `ankle` are in model space."""
    legs, limb = legs_at(body_at(row.plan).legs), two_bone_at(leg.limb)
    left = body_axes(legs)[0]
    turn = into_model(row.transform, about(UP, foot.yaw - frame[1]))
    left_now = rotate(turn, left)
    tilt = into_model(row.transform, swing(UP, _normal(foot), UP)) if limb.has_end else IDENTITY
    flat = leg.flat_x, leg.flat_y, leg.flat_z, leg.flat_w
    rotation = multiply(multiply(tilt, turn), multiply(about(left, foot.pitch), flat))
    if share < 1:
        now, turned = limb_end(row.skeleton, limb)
        ankle, rotation = plus(now, minus(ankle, now), share), partly(turned, rotation, share)
    reach_foot(row.skeleton, leg, hip, ankle, rotation, left_now, share)
    if leg.toes >= 0:
        bent = multiply(
            (leg.toes_x, leg.toes_y, leg.toes_z, leg.toes_w),
            about((leg.bend_x, leg.bend_y, leg.bend_z), foot.bend),
        )
        blend_local(row.skeleton, ROTATION, leg.toes, bent, share)


@compiled
def pose_legs(
    row: LayerRow, layer: LocomotionRecord, link: LinkRecord, frame: Frame, scratch: Doubles
) -> None:
    """Turns, leans and lowers the body that the motions have posed, and puts its feet in their places."""
    body, world, skeleton = body_at(row.plan), world_placement(row.transform), row.skeleton
    size, count, share = frame[2], body.leg_count, layer.shown * (1 - layer.hanging)
    yaw, turn = frame[1] + frame[3] * layer.warp, _body_turn(layer, row.transform, frame, layer.shown)
    pivot, base, lowest = ORIGIN, 0.0, math.inf
    for index in range(count):
        limb, foot = two_bone_at(leg_at(leg_address(body, index)).limb), foot_at(foot_address(link, index))
        join_foot(skeleton, leg_at(leg_address(body, index)))
        hip = locate(skeleton, limb.upper, ORIGIN)[0]
        pivot, base, lowest = plus(pivot, hip, 1 / count), base + foot.level / count, min(lowest, foot.y)
        scratch[7 * index], scratch[7 * index + 1], scratch[7 * index + 2] = hip
        longest = longest_reach(skeleton, leg_at(leg_address(body, index)), hip, limb_end(skeleton, limb)[0])
        scratch[7 * index + 6] = longest / legs_at(body.legs).length
    hover = foot_row(link, 0, TIMING_ROW, 1.0)[1]
    rise = within(base - frame[0][1], body.reach * size) - (hover + layer.squat) * size

    needed, most = 0.0, math.inf
    for index in range(count):
        leg, foot = leg_at(leg_address(body, index)), foot_at(foot_address(link, index))
        hip = plus(pivot, rotate(turn, minus(vector_at(scratch, 7 * index), pivot)), 1.0)
        ankle = _ankle(foot, leg, frame, yaw)
        scratch[7 * index], scratch[7 * index + 1], scratch[7 * index + 2] = hip
        scratch[7 * index + 3], scratch[7 * index + 4], scratch[7 * index + 5] = ankle
        longest = scratch[7 * index + 6]
        x, y, z = scaled(minus(plus(place(world, hip), UP, rise), ankle), 1 / size)
        velocity = velocity_of(travel_at(link.memory))
        needed = max(needed, _needed_drop(layer, velocity, foot, (x, y, z), longest, size))
        most = min(most, y - math.sqrt(max(_FOLDED * _FOLDED - x * x - z * z, 0.0)) + foot.lift)
        behind = ease(dot((x, 0.0, z), heading(foot.yaw)) / 0.25)
        foot.strain = (norm((x, y - 0.015, z)) - longest) * behind - 0.03 * (1 - behind)
    spare = (place(world, pivot)[1] + rise - lowest) / size - leg_at(body.each_leg).hip_y
    needed = min(needed, max(spare + _DEEPEST_DROP, 0.04 + (base - lowest) / size))
    drop = max(needed, layer.drop + (needed - layer.drop) * closing(layer.unposed, 0.1))
    # On a high stair, the lower foot hangs before the upper one sinks in.
    layer.drop = min(drop, max(most, layer.drop - _RISING * tempo_of(size) * layer.unposed))
    step = unplace((ORIGIN, world[1], world[2]), scaled(UP, (rise - layer.drop * size) * share))
    carry_body(skeleton, body, pivot, turn, step)
    if abs(layer.warp) > 1e-3:
        back = about(
            rotate(turn, body_axes(legs_at(body.legs))[1]),
            -layer.warp * layer.shown / max(body.spine_count, 1),
        )
        for joint in longs_at(body.spine, body.spine_count):
            turn_in_model(skeleton, joint, locate(skeleton, joint, ORIGIN)[1], back)

    for index in range(count * (share > 0)):
        leg, foot = leg_at(leg_address(body, index)), foot_at(foot_address(link, index))
        hip, ankle = (
            plus(vector_at(scratch, 7 * index), step, 1.0),
            unplace(world, vector_at(scratch, 7 * index + 3)),
        )
        if two_bone_at(leg.limb).lower >= 0:
            free = foot.is_up * ease(min(foot.progress, 1 - foot.progress) / 0.25)
            ankle = within_reach(legs_at(body.legs), hip, ankle, scratch[7 * index + 6], free)
        _set_foot(row, foot, leg, frame, hip, ankle, share)
