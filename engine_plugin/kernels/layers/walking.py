"""The procedural walk.

The pose comes from a table by stride and phase, in which a foot on the ground keeps still at a steady speed.
When the speed or heading changes, the foot *strays* from the table to stay where it stands, and catches up in
its next swing. Lengths are in leg lengths, and in the character's frame: x to its left, z ahead.
"""

import math

from engine_plugin.kernels.algebra import (
    Vector,
    cross,
    dot,
    minus,
    norm,
    place,
    plus,
    scaled,
    unplace,
    world_placement,
)
from engine_plugin.kernels.blending import unclaimed
from engine_plugin.kernels.compiling import Singles, Table, compiled, inlined, kernel
from engine_plugin.kernels.layers.common import (
    LAYER,
    LINK,
    PLAN,
    PLAYER,
    SKELETON,
    TAU,
    TRANSFORM,
    layer_record,
)
from engine_plugin.kernels.layers.feet import LegsRecord, legs_at, place_foot
from engine_plugin.kernels.layers.limbs import limb_at, limb_end
from engine_plugin.kernels.layers.spaces import ORIGIN
from engine_plugin.kernels.layers.stance import (
    SWAY_ROWS,
    Stands,
    advance_stance,
    fill,
    mix_row,
    mix_standing,
    poses_at,
)
from engine_plugin.kernels.memory import Address, Record, accessor, record
from engine_plugin.kernels.records import skeleton_at

# After the standing rows, the table has PHASES rows for each of STRIDES strides from 0 to LONGEST_STRIDE.
STRIDES, PHASES, LONGEST_STRIDE = 11, 50, 1.9
STANCE = 0.6  # the part of a cycle for which a foot is down. The left heel strikes at phase 0

_SLOWEST_CADENCE = 0.65  # cycles a second
_RESPONSE = 0.08  # seconds, for each of two stages of smoothing
_FARTHEST_STRAY = 0.35
_LEAP, _TOP_SPEED = 1.0, 60.0  # a move beyond both is a teleport


@layer_record
class WalkRecord(Stands):
    speed: float  # in the world
    driven: bool  # by that, and not by the Transform
    started: bool
    backwards: bool
    rough_pace: float  # leg lengths a second, smoothed once
    pace: float  # and twice
    step: float  # the phase, from 0 to 1
    left_x: float  # how far the feet stray
    left_z: float
    right_x: float
    right_z: float
    left_lift: float  # how high they must be lifted to catch up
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
    foot_x: float  # where the left foot stands
    foot_z: float


walk_at = accessor(WalkRecord)
gait_at = accessor(GaitRecord)


@inlined
def stride_at(pace: float) -> float:
    """Of a whole cycle. People lengthen and quicken their steps about equally."""
    return min(1.25 * math.sqrt(pace), pace / _SLOWEST_CADENCE, LONGEST_STRIDE)


@inlined
def _axes(legs: LegsRecord) -> tuple[Vector, Vector, Vector]:
    up, forward = (legs.up_x, legs.up_y, legs.up_z), (legs.forward_x, legs.forward_y, legs.forward_z)
    return cross(up, forward), up, forward


@compiled
def _travel(layer: WalkRecord, legs: LegsRecord, transform: Address, dt: float) -> Vector:
    """This tick's travel along x and z, and its turn to the left."""
    world, (left, _, forward) = world_placement(transform), _axes(legs)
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


@inlined
def _swung(step: float, backwards: bool) -> float:
    """How much of its swing a foot has done, or 0 while it is down."""
    swing = (step - STANCE) / (1 - STANCE)
    return 0.0 if swing <= 0 else 1 - swing if backwards else swing


@compiled
def _stray(
    stray: Vector, home: Vector, moved: Vector, before: float, after: float, table_step: float
) -> Vector:
    """A foot's x, z and lift after a tick that took its swing from `before` to `after`."""
    x, z, lift = stray
    if after == 0 and before == 0:
        sin, cos = math.sin(moved[2]), math.cos(moved[2])
        x, z = x + home[0], z + home[2]
        x, z = x * cos - z * sin - moved[0] - home[0], x * sin + z * cos - moved[1] - home[2] - table_step
        distance = math.sqrt(x * x + z * z)
        kept = min(1.0, _FARTHEST_STRAY / distance) if distance > 0 else 0.0
        return x * kept, z * kept, min(0.4 * distance, 0.06)
    if after == 0:
        return ORIGIN
    left_before, left_after = 1 - before * before * (3 - 2 * before), 1 - after * after * (3 - 2 * after)
    kept = left_after / left_before if left_after < left_before else 1.0
    return x * kept, z * kept, lift


@compiled
def _advance(layer: WalkRecord, gait: GaitRecord, transform: Address, dt: float) -> None:
    legs = legs_at(gait.legs)
    span = dt if layer.started else 1.0  # a walk that appears is in its stride already
    moved = _travel(layer, legs, transform, span)
    if not layer.started:
        layer.pace = layer.rough_pace = abs(moved[1]) if layer.driven else 0.0
        layer.step = (gait.centre + layer.phase / TAU) % 1.0
        layer.left_x = layer.left_z = layer.right_x = layer.right_z = layer.left_lift = layer.right_lift = 0.0
        layer.started, moved = True, (0.0, moved[1] * dt if layer.driven else 0.0, 0.0)
    if dt < 1e-9:
        return
    pace, old_stride, old_step = min(abs(moved[1]) / dt, 1e6), stride_at(layer.pace), layer.step
    if pace > 0.01:
        layer.backwards = moved[1] < 0
    kept, gap = math.exp(-dt / _RESPONSE), layer.rough_pace - pace
    layer.pace = max(pace + (layer.pace - pace + gap * dt / _RESPONSE) * kept, 0.0)
    layer.rough_pace = pace + gap * kept
    stride = stride_at(layer.pace)
    cadence = layer.pace / stride if stride > 1e-9 else _SLOWEST_CADENCE
    # Feet that stray hurry to catch up.
    astray = max(abs(layer.left_x) + abs(layer.left_z), abs(layer.right_x) + abs(layer.right_z))
    cycles = (cadence + 2.5 * astray) * dt * (-1 if layer.backwards else 1)
    layer.step = (old_step + cycles) % 1.0
    for side in range(2):
        before, after = (old_step + 0.5 * side) % 1.0, (layer.step + 0.5 * side) % 1.0
        stray = (
            (layer.right_x, layer.right_z, layer.right_lift)
            if side
            else (layer.left_x, layer.left_z, layer.left_lift)
        )
        was, now = old_stride * (gait.centre - before), stride * (gait.centre - after)
        home = gait.foot_x * (1 - 2 * side), 0.0, gait.foot_z + was
        stray = _stray(
            stray, home, moved, _swung(before, layer.backwards), _swung(after, layer.backwards), now - was
        )
        if abs(cycles) >= 1 - STANCE:  # a whole swing may have passed
            stray = ORIGIN
        if side:
            layer.right_x, layer.right_z, layer.right_lift = stray
        else:
            layer.left_x, layer.left_z, layer.left_lift = stray
    if layer.pace + pace + astray + layer.left_lift + layer.right_lift < 1e-4:
        layer.step = gait.centre  # ready to set off with the feet side by side


@compiled
def _pose(layer: WalkRecord, gait: GaitRecord, breath: float, shift: float, mixed: Singles) -> None:
    poses, stride = poses_at(gait.poses), stride_at(layer.pace)
    mix_standing(poses, breath, shift * max(1 - 3 * stride, 0.0), mixed)
    if stride > 1e-6:
        mix_row(poses, 1 + SWAY_ROWS // 2, -1.0, 1.0, mixed)
        level, step = stride / LONGEST_STRIDE * (STRIDES - 1), layer.step % 1.0 * PHASES
        low, early = min(int(level), STRIDES - 2), int(step)
        for corner in range(4):
            longer, later = corner >> 1, corner & 1
            share = (1 - abs(level - low - longer)) * (1 - abs(step - early - later))
            mix_row(
                poses, 1 + SWAY_ROWS + (low + longer) * PHASES + (early + later) % PHASES, share, 1.0, mixed
            )


@compiled
def _plant_feet(
    layer: WalkRecord, legs: LegsRecord, skeleton: Address, player: Address, before: float
) -> None:
    left, up, forward = _axes(legs)
    for side in range(2):
        x, z, lift = (
            (layer.right_x, layer.right_z, layer.right_lift)
            if side
            else (layer.left_x, layer.left_z, layer.left_lift)
        )
        lift *= math.sin(math.pi * _swung((layer.step + 0.5 * side) % 1.0, False)) ** 2
        if abs(x) + abs(z) + lift > 1e-5:
            address = legs.right if side else legs.left
            thigh = limb_at(address).upper
            share = min(max(unclaimed(player, thigh >> 4, thigh & 15) - before, 0.0), layer.weight)
            step = plus(plus(scaled(left, x), forward, z), up, lift)
            target = plus(limb_end(skeleton, limb_at(address))[0], step, share * legs.length)
            place_foot(skeleton, address, target, up, 0.0)


@kernel
def walk(layers: Table, dt: float, mixed: Singles) -> None:
    for row in range(len(layers)):
        layer, gait, skeleton = walk_at(layers[row, LAYER]), gait_at(layers[row, PLAN]), layers[row, SKELETON]
        breath, shift, before = advance_stance(layers[row, LAYER], layers[row, LINK], dt)
        _advance(layer, gait, layers[row, TRANSFORM], dt)
        if layer.weight > 0 and before < 1 and not skeleton_at(skeleton).held:
            _pose(layer, gait, breath, shift, mixed)
            fill(skeleton, layers[row, PLAYER], poses_at(gait.poses), mixed, layer.weight, before)
            _plant_feet(layer, legs_at(gait.legs), skeleton, layers[row, PLAYER], before)
