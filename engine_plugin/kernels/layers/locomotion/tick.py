"""The kernels that Python calls for `Locomotion`."""

import ctypes
import math

from engine_plugin.kernels.algebra import ORIGIN, UP, dot, minus, norm, plus, scaled
from engine_plugin.kernels.groups import prefetch_group
from engine_plugin.kernels.layers.common import LayerRow, closing, flat_length, heading, wrapped
from engine_plugin.kernels.layers.locomotion.footing import fit_foot, sample_spot
from engine_plugin.kernels.layers.locomotion.hinges import CHAIN_SIZE
from engine_plugin.kernels.layers.locomotion.legs import (
    BodyRecord,
    Frame,
    body_at,
    frame_of,
    is_sound,
    leg_address,
    leg_at,
    tempo_of,
)
from engine_plugin.kernels.layers.locomotion.library import AHEAD as PATH_STEP
from engine_plugin.kernels.layers.locomotion.library import (
    RATE,
    match_at,
    placed,
    root_move,
    seen_from,
    sway_of,
)
from engine_plugin.kernels.layers.locomotion.matched_steps import follow_match, on_map, stand_as_matched
from engine_plugin.kernels.layers.locomotion.matching import (
    choose_frame,
    chosen_library,
    is_matching,
    matched_share,
    play,
    play_former,
    sway_body,
)
from engine_plugin.kernels.layers.locomotion.mixing import mix_motions
from engine_plugin.kernels.layers.locomotion.posture import LEG_SIZE, PLACE_SIZE, pose_legs
from engine_plugin.kernels.layers.locomotion.prediction import predict
from engine_plugin.kernels.layers.locomotion.records import (
    FEET_START,
    FOOT_BYTES,
    MIDDLE,
    NEAR,
    SAMPLES,
    SIDE,
    WEIGHTS_START,
    LinkRecord,
    LocomotionRecord,
    foot_address,
    foot_at,
    link_at,
    locomotion_at,
    set_at,
)
from engine_plugin.kernels.layers.locomotion.steps import carry_feet, stand_at_home, step_feet
from engine_plugin.kernels.layers.locomotion.timing import keep_time
from engine_plugin.kernels.layers.locomotion.travel import (
    GRAVITY,
    TravelRecord,
    ground_at,
    has_level,
    is_airborne,
    query_for,
    travel_at,
    velocity_of,
    watch,
)
from engine_plugin.kernels.layers.pivots import pivot_at
from engine_plugin.kernels.layers.stance import IdleRecord, advance_stance, fill, poses_at
from engine_plugin.kernels.layers.two_bone import two_bone_at
from engine_plugin.kernels.layers.walking import walk_at
from engine_plugin.kernels.physics.bodies import place_bodies
from engine_plugin.kernels.physics.casting import ground_under, height_under
from engine_plugin.kernels.playback.blending import unclaimed
from engine_plugin.kernels.records import AHEAD, SkeletonRecord, TransformRecord, rig_at, skeleton_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import CACHE_LINE, longs_at, prefetch, prefetch_bytes
from engine_plugin.kernels.runtime.types import Doubles, Rows, Singles

PLAN, POSE = 1, 2  # The stages of a tick, as bits.

# A longer tick is cut into steps, which are twice as long far away. One beyond those starts afresh.
_LONGEST_STEP, _MOST_STEPS = 1 / 28, 16
_MOST_TILT, _DEEPEST_SQUAT = 0.28, 0.3  # In radians, and in leg lengths.
_SPRING = 10.0  # The hips come up from a landing at this many radians a second.
BLOCK = 16  # So many rows go through one stage at a time, so that both they and its code stay in the caches.
_CROWD = 64  # More rows than this spread their searches over ticks.
_LAYER_BYTES, _LINK_BYTES, _TRANSFORM_BYTES, _SKELETON_BYTES = map(
    ctypes.sizeof, (LocomotionRecord, LinkRecord, TransformRecord, SkeletonRecord)
)
_STANCE_SIZE = ctypes.sizeof(IdleRecord) // 8


@inlined
def _frame(layer: LocomotionRecord, travel: TravelRecord) -> Frame:
    """The one that `_plan` has found."""
    return (travel.x, travel.y, travel.z), travel.yaw, layer.size, layer.hand


@inlined
def _reach(layer: LocomotionRecord, travel: TravelRecord, body: BodyRecord, frame: Frame) -> float:
    """How far above and below the body its feet look for ground."""
    return (body.reach + layer.grade) * frame[2] + min(0.1 * norm(velocity_of(travel)), 0.6 * frame[2])


@compiled
def _fly(layer: LocomotionRecord, link: LinkRecord, body: BodyRecord, size: float, dt: float) -> None:
    """Notes whether it is in the air, and takes a landing in the knees."""
    travel, tempo = travel_at(link.memory), tempo_of(size)
    is_off, patience = is_airborne(travel, ground_at(link.ground), size)
    was_flying = layer.unsupported > 0.1
    layer.unsupported = layer.unsupported + dt if is_off else 0.0
    if layer.unsupported > patience:
        layer.air += (1 - layer.air) * closing(dt * tempo, 0.06)
        layer.hanging += (1 - layer.hanging) * closing(dt * tempo, 0.06)
        layer.climb = min(travel.raw_y, layer.climb) if was_flying and travel.raw_y < 0 else travel.raw_y
    else:
        layer.air *= (1 - closing(dt * tempo, 0.1)) * (layer.air > 1e-3)
        layer.hanging *= (1 - closing(dt * tempo, 0.012)) * (layer.hanging > 1e-3)
        if was_flying and not is_off:
            layer.squat_speed += min(max(-layer.climb, 0.0) / size, _DEEPEST_SQUAT * math.e * _SPRING * tempo)
            for index in range(body.leg_count):
                foot_at(foot_address(link, index)).has_landed = 1.0
    if not (layer.squat or layer.squat_speed):
        return
    rate = _SPRING * tempo
    kept, pull = math.exp(-rate * dt), layer.squat_speed + rate * layer.squat
    layer.squat, layer.squat_speed = (
        (layer.squat + pull * dt) * kept,
        (layer.squat_speed - rate * pull * dt) * kept,
    )
    if abs(layer.squat) + abs(layer.squat_speed) < 1e-6:
        layer.squat = layer.squat_speed = 0.0


@compiled
def _lean(layer: LocomotionRecord, link: LinkRecord, body: BodyRecord, frame: Frame, dt: float) -> None:
    """Capture leans by itself."""
    travel, size, lean = travel_at(link.memory), frame[2], layer.lean * (not is_matching(link))
    push = scaled((travel.push_x, 0.0, travel.push_z), 0.85 / (size * tempo_of(size) ** 2 * GRAVITY))
    if body.leg_count > 2:  # A long body banks, but hardly tips. One that stands wide does neither.
        push = plus(push, heading(frame[1]), -0.85 * dot(push, heading(frame[1])))
        push = scaled(push, 0.1 if leg_at(body.each_leg).sprawls else 0.7)
    x, _, z = scaled(push, 0.5 * lean / math.sqrt(1 + dot(push, push) * (0.5 / _MOST_TILT) ** 2))
    share = closing(dt, 0.07)
    layer.tilt_x, layer.tilt_z = (
        layer.tilt_x + (x - layer.tilt_x) * share,
        layer.tilt_z + (z - layer.tilt_z) * share,
    )


@compiled
def _advance(row: LayerRow, frame: Frame, dt: float, is_crowd: bool, scratch: Singles) -> None:
    layer, link, body = locomotion_at(row.layer), link_at(row.link), body_at(row.plan)
    travel, steps = (
        travel_at(link.memory),
        math.ceil(dt / _LONGEST_STEP / (1 + skeleton_at(row.skeleton).is_far)),
    )
    if skeleton_at(row.skeleton).is_down:  # It stands still, ready for the end of getting up.
        travel.is_started = travel.raw_y = travel.raw_turn = travel.falling = travel.turning = 0.0
        travel.raw_x = travel.raw_z = travel.velocity_x = travel.velocity_z = travel.push_x = (
            travel.push_z
        ) = 0.0
    is_new = not travel.is_started or steps > _MOST_STEPS
    if dt < 1e-9:
        carry = watch(travel, ground_at(link.ground), row.entity, frame, body.reach, dt)
        before, turn = frame[0], 0.0
    else:
        yaw = travel.yaw
        carry = watch(travel, ground_at(link.ground), row.entity, frame, body.reach, dt)
        before, turn = carry[1], wrapped(frame[1] - yaw - carry[2])
        if body.leg_count:
            _fly(layer, link, body, frame[2], dt)
            _lean(layer, link, body, frame, dt)
        if layer.unsupported > 0:  # The feet go on stepping under the body, to be ready for the ground.
            carry = carry[0], (before[0], frame[0][1], before[2]), carry[2]
    if carry[0] != carry[1] or carry[2]:
        carry_feet(link, body, carry)
    blocks = rig_at(skeleton_at(row.skeleton).rig).blocks
    if is_matching(link):
        if is_new:
            match = match_at(link.match)
            match.is_started = match.sway_x = match.sway_z = match.sway_yaw = match.lost = 0.0
        choose_frame(layer, link, frame, blocks, dt, is_crowd, scratch)
    if is_new and is_matching(link):
        play(layer, link, frame, ORIGIN, 0.0)
        stand_at_home(layer, link, body, frame)
        stand_as_matched(link, frame)
    elif is_new:
        keep_time(layer, link, body, frame, 1.0)
        stand_at_home(layer, link, body, frame)
    if link.match:
        play_former(link, frame, dt)
    for step in range(steps * (not is_new and dt >= 1e-9)):
        left = 1 - (step + 1) / steps
        then = plus(frame[0], minus(before, frame[0]), left), frame[1] - turn * left, frame[2], frame[3]
        if is_matching(link):
            move, size, hand = scaled(minus(frame[0], before), 1 / steps), frame[2], frame[3]
            x, z, _ = seen_from((0.0, 0.0, then[1] - turn / steps), (move[0], move[2], 0.0))
            play(layer, link, then, (hand * x / size, z / size, hand * turn / steps), dt / steps)
            follow_match(layer, link, body, then, dt / steps)
        else:
            keep_time(layer, link, body, then, dt / steps)
            step_feet(layer, link, body, then, dt / steps)


@kernel
def find_needs(layers: Rows[LayerRow]) -> tuple[bool, int]:
    """Whether their world has a level, which it places, and how much scratch `take_steps` needs."""
    longest, ground = 0, ground_at(link_at(layers[0].link).ground)
    if has_level(ground):
        place_bodies(ground.level)
    for row in range(len(layers)):
        body = body_at(layers[row].plan)
        longest = max(longest, LEG_SIZE * body.leg_count + max(PLACE_SIZE * body.trunk_count, CHAIN_SIZE))
    return has_level(ground), longest


@inlined
def _is_asleep(row: LayerRow) -> bool:
    """One that is far away moves its feet only when it is posed."""
    return skeleton_at(row.skeleton).is_far and skeleton_at(row.skeleton).held


@inlined
def _fetch(layers: Rows[LayerRow], row: int) -> None:
    """Asks for the records of a later row, and for what those of a nearer one point to."""
    later, nearer = layers[min(row + 2 * AHEAD, len(layers) - 1)], layers[min(row + AHEAD, len(layers) - 1)]
    prefetch_bytes(layers[min(row + 6 * AHEAD, len(layers) - 1)].skeleton, _SKELETON_BYTES)
    if not _is_asleep(later):
        prefetch_bytes(later.layer, _LAYER_BYTES)
        prefetch_bytes(later.link, _LINK_BYTES)
        prefetch_bytes(later.transform, _TRANSFORM_BYTES)
        prefetch_bytes(later.player, 2 * CACHE_LINE)
    if _is_asleep(nearer):
        return
    link = link_at(nearer.link)
    prefetch(link.ground)
    prefetch_bytes(link.memory, WEIGHTS_START + CACHE_LINE)
    prefetch_bytes(link.memory + FEET_START, FOOT_BYTES * body_at(nearer.plan).leg_count)


@inlined
def _plan(row: LayerRow, dt: float, xs: Doubles, zs: Doubles, is_crowd: bool, scratch: Singles) -> None:
    """Fills in where the ground is wanted, or NaN. The first point is under the body."""
    layer, link, body = locomotion_at(row.layer), link_at(row.link), body_at(row.plan)
    frame = frame_of(body, row.transform)
    layer.size, layer.hand = frame[2] if is_sound(frame) else 0.0, frame[3]
    for index in range(body.leg_count):
        foot_at(foot_address(link, index)).has_landed = 0.0
    if not is_sound(frame):
        return
    layer.clock, layer.unposed = layer.clock + dt, layer.unposed + dt
    _advance(row, frame, dt, is_crowd, scratch)
    if len(xs) == 0 or (layer.unsupported > 0 and layer.hanging > 0):
        return
    xs[0], _, zs[0] = frame[0]
    for index in range(body.leg_count):
        foot, leg = foot_at(foot_address(link, index)), leg_at(leg_address(body, index))
        for sample in range(SAMPLES):
            at = 1 + SAMPLES * index + sample
            xs[at], _, zs[at] = sample_spot(foot, leg, frame[2], sample)


@compiled
def _read_level(row: LayerRow, xs: Doubles, zs: Doubles) -> None:
    """Replaces each x with the level's height there, or with NaN."""
    layer, link, body = locomotion_at(row.layer), link_at(row.link), body_at(row.plan)
    ground, travel = ground_at(link.ground), travel_at(link.memory)
    reach = _reach(layer, travel, body, _frame(layer, travel)) if has_level(ground) else 0.0
    query, middle, normal = query_for(ground, row.entity), ORIGIN, UP
    for at in range(len(xs)):
        sample, spot = (at - 1) % SAMPLES, (xs[at], travel.y + reach, zs[at])
        if not (reach > 0 and xs[at] == xs[at]):
            xs[at] = math.nan
        elif at == 0:
            xs[at] = travel.y - travel.clearance
        elif sample in (SIDE, NEAR):  # These only tell the slope, which the normal does too.
            rise = (normal[0] * (spot[0] - middle[0]) + normal[2] * (spot[2] - middle[2])) / normal[1]
            xs[at] = middle[1] - rise
        elif sample == MIDDLE and xs[at + SIDE] == xs[at + SIDE]:
            xs[at], normal, _ = ground_under(query, spot, 2 * reach)
            middle = spot[0], xs[at], spot[2]
        else:
            xs[at] = height_under(query, spot, 2 * reach)[0]


@compiled
def _fit(row: LayerRow, frame: Frame, heights: Doubles, dt: float) -> None:
    """Where there is no ground within reach, or the body is not on it, the plane under the body serves."""
    layer, link, body = locomotion_at(row.layer), link_at(row.link), body_at(row.plan)
    travel, floor, reach = (
        travel_at(link.memory),
        frame[0][1],
        _reach(layer, travel_at(link.memory), body, frame),
    )
    under = heights[0] if len(heights) else math.nan
    if not has_level(ground_at(link.ground)) or under == under:
        travel.clearance = min(max(floor - under, 0.0), 1e17) if under == under else -1.0
    if (layer.unsupported > 0 and layer.hanging > 0) or body.leg_count == 0:
        return
    is_on = abs(under - floor) < 0.6 * reach or ground_at(link.ground).mover != 0
    for at in range(len(heights)):
        heights[at] = heights[at] if is_on and abs(heights[at] - floor) <= reach else floor
    for index in range(body.leg_count):
        own = heights[1 + SAMPLES * index : 1 + SAMPLES * (index + 1)]
        fit_foot(
            foot_at(foot_address(link, index)), leg_at(leg_address(body, index)), frame[2], own, floor, dt
        )
    one, other = foot_at(foot_address(link, 0)), foot_at(foot_address(link, body.leg_count - 1))
    run = max(flat_length(one.goal_x - other.goal_x, one.goal_z - other.goal_z), 0.4 * frame[2])
    slope = flat_length(one.slope_x + other.slope_x, one.slope_z + other.slope_z) / 2
    grade = min(max(abs(one.goal_y - other.goal_y) / run, slope), 1.0)
    layer.grade += (grade - layer.grade) * closing(dt, 0.1 if grade > layer.grade else 0.4)


@inlined
def _pose(row: LayerRow, dt: float, heights: Doubles, mixed: Singles, scratch: Doubles) -> bool:
    """True if a foot has come down."""
    layer, link, body = locomotion_at(row.layer), link_at(row.link), body_at(row.plan)
    skeleton, groups = skeleton_at(row.skeleton), poses_at(set_at(link.motions).groups)
    blocks = rig_at(skeleton.rig).blocks
    for group in longs_at(groups.groups, groups.group_count * (not skeleton.held)):
        prefetch_group(skeleton.pose, blocks, group)
    breath, shift, before = advance_stance(row.layer, link.earlier, dt)
    frame, layer.shown, has_stepped = _frame(layer, travel_at(link.memory)), 0.0, False
    if is_sound(frame):
        _fit(row, frame, heights, dt)
        thigh = (
            two_bone_at(leg_at(body.each_leg).limb).upper if body.leg_count else pivot_at(body.bends).joint
        )
        layer.shown = max(min(unclaimed(row.player, thigh) - before, layer.weight), 0.0)
    for index in range(body.leg_count):
        foot = foot_at(foot_address(link, index))
        foot.has_landed *= layer.shown > 0.5 and layer.unsupported == 0
        has_stepped |= foot.has_landed > 0
    if layer.weight == 0 or before >= 1 or skeleton.held or not travel_at(link.memory).is_started:
        return has_stepped
    mix_motions(layer, link, blocks, breath, shift, mixed)
    fill(row.skeleton, row.player, groups, mixed, layer.weight, before)
    if layer.shown > 0:
        if link.match:
            sway_body(row, layer.shown * matched_share(link))
        pose_legs(row, layer, link, frame, scratch)
    layer.unposed = 0.0
    return has_stepped


@kernel
def take_steps(
    layers: Rows[LayerRow], dt: float, stages: int, xs: Doubles, zs: Doubles, mixed: Singles, scratch: Doubles
) -> bool:
    """True if a foot has come down. The rows share the points equally, and with none stand on planes.

    PLAN fills in the points, and POSE takes the xs for their heights. With both, the level gives those, and
    the points are for one BLOCK.
    """
    has_stepped, is_whole = False, stages == PLAN | POSE
    width = len(xs) // (BLOCK if is_whole else len(layers))
    for first in range(0, len(layers), BLOCK):
        end = min(first + BLOCK, len(layers))
        for row in range(first, end if stages & PLAN else 0):
            _fetch(layers, row)
            skeleton, at = skeleton_at(layers[row].skeleton), width * (row - first * is_whole)
            own, skeleton.takes_steps = 0 if skeleton.is_far else width, True
            for point in range(at, at + width):
                xs[point] = math.nan
            if not _is_asleep(layers[row]):
                time = dt + skeleton.slept
                _plan(layers[row], time, xs[at : at + own], zs[at : at + own], len(layers) > _CROWD, mixed)
            if is_whole and own:
                _read_level(layers[row], xs[at : at + own], zs[at : at + own])
        for row in range(first, end if stages & POSE else 0):
            skeleton, at = skeleton_at(layers[row].skeleton), width * (row - first * is_whole)
            if not _is_asleep(layers[row]):
                heights = xs[at : at + (0 if skeleton.is_far else width)]
                has_stepped |= _pose(layers[row], dt + skeleton.slept, heights, mixed, scratch)
    return has_stepped


@kernel
def read_footsteps(layers: Rows[LayerRow], legs: int, places: Doubles) -> None:
    """Fills (rows, legs, 3) with the middle of each sole that has just come down, or with NaN."""
    for row in range(len(layers)):
        link, body = link_at(layers[row].link), body_at(layers[row].plan)
        for index in range(legs):
            foot, at = foot_at(foot_address(link, index)), 3 * (legs * row + index)
            places[at] = math.nan
            if foot.has_landed and not _is_asleep(layers[row]):
                size = frame_of(body, layers[row].transform)[2]
                x, _, z = sample_spot(foot, leg_at(leg_address(body, index)), size, MIDDLE)
                places[at], places[at + 1], places[at + 2] = x, foot.goal_y, z


@kernel
def drive(layers: Rows[LayerRow], inner: Rows[LayerRow], back: bool) -> None:
    """For a ProceduralWalk that a LocomotionRecord serves: hands its stance over, or `back`."""
    for row in range(len(layers)):
        walk, link = walk_at(layers[row].layer), link_at(layers[row].link)
        inner[row].layer = link.memory + FEET_START + FOOT_BYTES * body_at(layers[row].plan).leg_count
        own, other = longs_at(layers[row].layer, _STANCE_SIZE), longs_at(inner[row].layer, _STANCE_SIZE)
        for cell in range(_STANCE_SIZE):
            own[cell], other[cell] = (other[cell], other[cell]) if back else (own[cell], own[cell])
        # Even at a speed of 0 it takes no notice of the Transform's.
        ground_at(link.ground).treadmill = (walk.speed or 1e-30) * walk.driven


@kernel
def read_paths(layers: Rows[LayerRow], points: Doubles) -> None:
    """Fills (2, points, 3) with the wanted and the chosen path of a matched character, as x, z and a yaw."""
    link, layer = link_at(layers[0].link), locomotion_at(layers[0].layer)
    frame, match, count = _frame(layer, travel_at(link.memory)), match_at(link.match), len(points) // 6
    for point in range(count):
        frames, at = 3 * PATH_STEP * point / (count - 1), 3 * point
        wanted = predict(link, frame, frames / RATE / tempo_of(frame[2]))
        chosen = placed(sway_of(match), root_move(chosen_library(link), match.frame, frames * match.rate))
        points[at], points[at + 1], points[at + 2] = on_map(frame, wanted)
        points[at + 3 * count], points[at + 3 * count + 1], points[at + 3 * count + 2] = on_map(frame, chosen)
