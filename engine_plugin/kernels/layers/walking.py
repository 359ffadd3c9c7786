"""The procedural walk: a pose from a table by stride and phase. Lengths are in leg lengths."""

import math

from engine_plugin.kernels.algebra import (
    ORIGIN,
    Vector,
    dot,
    minus,
    norm,
    place,
    scaled,
    unplace,
    world_placement,
)
from engine_plugin.kernels.layers.common import TAU, LayerRow
from engine_plugin.kernels.layers.feet import LegsRecord, legs_at
from engine_plugin.kernels.layers.foot_offsets import (
    NO_OFFSET,
    FootOffset,
    Spot,
    body_axes,
    catch_up,
    lift_for,
    offset_ankle,
    plant,
    stay,
)
from engine_plugin.kernels.layers.stance import (
    SWAY_ROWS,
    Stands,
    advance_stance,
    fill,
    mix_row,
    mix_standing,
    poses_at,
)
from engine_plugin.kernels.layers.two_bone import two_bone_at
from engine_plugin.kernels.playback.blending import unclaimed
from engine_plugin.kernels.records import skeleton_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, doubles_at, record
from engine_plugin.kernels.runtime.types import Address, Rows, Singles

# After the standing rows, the table has PHASES rows for each of STRIDES strides from 0 to LONGEST_STRIDE.
STRIDES, PHASES, LONGEST_STRIDE = 11, 50, 1.9
STANCE = 0.6  # the part of a cycle for which a foot is down. The left heel strikes at phase 0

_SLOWEST_CADENCE = 0.65  # cycles a second
_RESPONSE = 0.07  # seconds, for each of two stages of smoothing
_LEAP, _TOP_SPEED = 1.0, 60.0  # a move beyond both is a teleport


@record
class WalkRecord(Stands):
    speed: float  # in the world
    driven: bool  # by that, and not by the Transform
    started: bool
    backwards: bool
    rough_pace: float  # leg lengths a second, smoothed once
    pace: float  # and twice
    drift: float  # the smoothed pace to the left
    turning: float  # smoothed radians a second
    step: float  # the phase, from 0 to 1
    left_x: float  # the offsets of the feet from the table
    left_z: float
    left_yaw: float
    left_lift: float
    right_x: float
    right_z: float
    right_yaw: float
    right_lift: float
    last_x: float  # where the entity was in the world, and which way it faced
    last_y: float
    last_z: float
    faced_x: float
    faced_y: float
    faced_z: float


@record
class GaitRecord(Record):
    poses: Address
    legs: Address
    centre: float  # the phase of its stance at which a foot is under its hip
    x: float  # midway between the standing feet
    z: float
    spread: float  # of a foot from there
    narrowing: float  # by how much that shrinks at the longest stride


walk_at = accessor(WalkRecord)
gait_at = accessor(GaitRecord)
_OFFSETS_START = WalkRecord.left_x.offset  # type: ignore[attr-defined]


@inlined
def _offset_address(layer: Address, side: int) -> Address:
    return layer + _OFFSETS_START + 32 * side  # type: ignore[no-any-return]


@compiled
def _cadence(layer: WalkRecord) -> float:
    """Cycles a second. People lengthen and quicken their steps about equally, and sidestep in short ones."""
    ahead = max(math.sqrt(layer.pace) / 1.22, layer.pace / LONGEST_STRIDE, _SLOWEST_CADENCE)
    return max(ahead, min(_SLOWEST_CADENCE + 1.5 * abs(layer.drift) + 0.25 * abs(layer.turning), 2.0))


@inlined
def _phase(layer: WalkRecord, side: int) -> float:
    return (layer.step + 0.5 * side) % 1.0


@inlined
def _swung(phase: float, backwards: bool) -> float:
    """How much of its swing a foot has done, or 0 while it is down."""
    swing = (phase - STANCE) / (1 - STANCE)
    return 0.0 if swing <= 0 else 1 - swing if backwards else swing


@compiled
def _home(gait: GaitRecord, side: int, stride: float, phase: float) -> Spot:
    """Where the table has a foot."""
    spread, swing = gait.spread - gait.narrowing * stride / LONGEST_STRIDE, _swung(phase, False)
    carried = swing * swing * (3 - 2 * swing)
    return gait.x + spread * (1 - 2 * side), gait.z + stride * (gait.centre - phase + carried)


@compiled
def _travel(layer: WalkRecord, legs: LegsRecord, transform: Address, dt: float) -> Vector:
    """This tick's travel to the left and ahead, and its turn to the left."""
    world, (left, _, forward) = world_placement(transform), body_axes(legs)
    ahead = minus(place(world, forward), world[0])
    moved = scaled(unplace(world, (layer.last_x, layer.last_y, layer.last_z)), -1 / legs.length)
    faced = unplace((ORIGIN, world[1], world[2]), (layer.faced_x, layer.faced_y, layer.faced_z))
    turn = -math.atan2(dot(faced, left), dot(faced, forward))
    if not (1e-18 < norm(ahead) < 1e18 and norm(world[0]) < 1e18):
        return ORIGIN
    layer.last_x, layer.last_y, layer.last_z = world[0]
    layer.faced_x, layer.faced_y, layer.faced_z = ahead
    if not (layer.started and norm(moved) <= _LEAP + _TOP_SPEED * dt and abs(turn) <= math.pi):
        moved, turn = scaled(forward, layer.pace * dt * (-1 if layer.backwards else 1)), 0.0
    if layer.driven:
        moved = scaled(forward, layer.speed * dt / (norm(ahead) * legs.length))
    return dot(moved, left), dot(moved, forward), turn


@compiled
def _keep_pace(layer: WalkRecord, moved: Vector, dt: float) -> None:
    pace = min(abs(moved[1]) / dt, 1e6)
    if pace > 0.01:
        layer.backwards = moved[1] < 0
    kept, gap = math.exp(-dt / _RESPONSE), layer.rough_pace - pace
    layer.pace = max(pace + (layer.pace - pace + gap * dt / _RESPONSE) * kept, 0.0)
    layer.rough_pace = pace + gap * kept
    kept = math.sqrt(kept)
    layer.drift = layer.drift * kept + moved[0] / dt * (1 - kept)
    layer.turning = layer.turning * kept + moved[2] / dt * (1 - kept)


@compiled
def _landing(layer: WalkRecord, side: int) -> FootOffset:
    """A foot lands ready for the middle of its stance. In a sidestep it keeps clear of the other."""
    lead = STANCE / 2 / _cadence(layer)  # seconds
    aside, yaw = min(max(layer.drift * lead, -0.18), 0.18), min(max(layer.turning * lead, -0.45), 0.45)
    return aside + 0.8 * abs(aside) * (1 - 2 * side), 0.0, yaw, lift_for(2 * abs(aside), 2 * yaw)


@compiled
def _advance(address: Address, gait: GaitRecord, transform: Address, dt: float) -> None:
    layer = walk_at(address)
    moved = _travel(layer, legs_at(gait.legs), transform, dt if layer.started else 1.0)
    if not layer.started:  # a walk that appears is in its stride already
        layer.pace = layer.rough_pace = min(abs(moved[1]), 1e6)
        layer.step = (gait.centre + layer.phase / TAU) % 1.0
        layer.started, moved = True, (0.0, moved[1] * dt, 0.0)
    if dt < 1e-9:
        return
    old_stride, old_step = layer.pace / _cadence(layer), layer.step
    _keep_pace(layer, moved, dt)
    cadence, sign = _cadence(layer), -1 if layer.backwards else 1
    # Hurrying brings the table to a foot that is left behind. Under way, it would add to any other offset.
    behind = max(-sign * layer.left_z, -sign * layer.right_z, 0.0)
    settling = min(8 * max(abs(layer.left_z), abs(layer.right_z)), 0.9) * max(1 - 6 * layer.rough_pace, 0.0)
    cycles = (cadence + 3 * behind * min(layer.rough_pace, 1.0) + settling) * dt
    layer.step = (old_step + sign * cycles) % 1.0

    unrest = layer.rough_pace + layer.pace
    for side in range(2):
        memory = doubles_at(_offset_address(address, side), 4)
        early, late = (old_step + 0.5 * side) % 1.0, _phase(layer, side)
        offset = memory[0], memory[1], memory[2], memory[3]
        before, after = _swung(early, layer.backwards), _swung(late, layer.backwards)
        if cycles >= 1 - STANCE:  # a whole swing may have passed
            offset = NO_OFFSET
        elif before or after:
            offset = catch_up(offset, before, after if after else 1.0, _landing(layer, side))
        else:
            was, now = _home(gait, side, old_stride, early), _home(gait, side, layer.pace / cadence, late)
            offset = stay(offset, was, now, moved)
        memory[0], memory[1], memory[2], memory[3] = offset
        unrest += abs(offset[0]) + abs(offset[1]) + offset[3]
    if unrest < 1e-4:
        layer.step = gait.centre  # ready to set off with the feet side by side


@compiled
def _pose(layer: WalkRecord, gait: GaitRecord, breath: float, shift: float, mixed: Singles) -> None:
    poses, stride = poses_at(gait.poses), layer.pace / _cadence(layer)
    mix_standing(poses, breath, shift * max(1 - 3 * stride, 0.0), mixed)
    if stride > 1e-6:
        mix_row(poses, 1 + SWAY_ROWS // 2, -1.0, 1.0, mixed)
        level, step = stride / LONGEST_STRIDE * (STRIDES - 1), layer.step % 1.0 * PHASES
        low, early = min(int(level), STRIDES - 2), int(step)
        for corner in range(4):
            longer, later = corner >> 1, corner & 1
            share = (1 - abs(level - low - longer)) * (1 - abs(step - early - later))
            row = 1 + SWAY_ROWS + (low + longer) * PHASES + (early + later) % PHASES
            mix_row(poses, row, share, 1.0, mixed)


@compiled
def _ankle(address: Address, gait: GaitRecord, skeleton: Address, side: int, share: float) -> Vector:
    layer, legs, offset = walk_at(address), legs_at(gait.legs), doubles_at(_offset_address(address, side), 4)
    lift = offset[3] * math.sin(math.pi * _swung(_phase(layer, side), False))
    home = _home(gait, side, layer.pace / _cadence(layer), _phase(layer, side))
    shown = offset[0] * share, offset[1] * share, offset[2] * share, lift * share
    return offset_ankle(skeleton, legs, legs.right if side else legs.left, home, shown)


@kernel
def walk(layers: Rows[LayerRow], dt: float, mixed: Singles) -> None:
    for row in range(len(layers)):
        address, skeleton, player = layers[row].layer, layers[row].skeleton, layers[row].player
        layer, gait = walk_at(address), gait_at(layers[row].plan)
        breath, shift, before = advance_stance(address, layers[row].link, dt)
        _advance(address, gait, layers[row].transform, dt)
        if layer.weight == 0 or before >= 1 or skeleton_at(skeleton).held:
            continue
        _pose(layer, gait, breath, shift, mixed)
        fill(skeleton, player, poses_at(gait.poses), mixed, layer.weight, before)

        legs, apart = legs_at(gait.legs), 0.0
        for value in doubles_at(_offset_address(address, 0), 8):
            apart += abs(value)
        thigh = two_bone_at(legs.left).upper
        share = min(unclaimed(player, thigh) - before, layer.weight)
        if apart * share > 1e-5:
            ankles = _ankle(address, gait, skeleton, 0, share), _ankle(address, gait, skeleton, 1, share)
            plant(skeleton, legs, ankles, (layer.left_yaw * share, layer.right_yaw * share))
