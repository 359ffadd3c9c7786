"""FootPlacement for a creature. The heights of the ground are found between the two kernels."""

import math

from engine_plugin.kernels.algebra import (
    IDENTITY,
    ORIGIN,
    UP,
    direction,
    dot,
    minus,
    multiply,
    norm,
    partly,
    place,
    plus,
    scaled,
    swing,
    unplace,
    vector_at,
    world_placement,
)
from engine_plugin.kernels.layers.common import (
    LayerRow,
    advance_weight,
    closing,
    flat_length,
    heading,
    left_of,
    shows_detail,
    within,
)
from engine_plugin.kernels.layers.feet import feet_at, legs_at
from engine_plugin.kernels.layers.foot_offsets import body_axes
from engine_plugin.kernels.layers.locomotion.hinges import reach_paw, read_leg
from engine_plugin.kernels.layers.locomotion.legs import (
    body_at,
    carry_body,
    frame_of,
    into_model,
    is_sound,
    leg_address,
    leg_at,
)
from engine_plugin.kernels.layers.locomotion.records import WEIGHTS_START, link_at
from engine_plugin.kernels.layers.locomotion.travel import ground_at
from engine_plugin.kernels.layers.two_bone import limb_end, two_bone_at
from engine_plugin.kernels.runtime.compiling import compiled, kernel
from engine_plugin.kernels.runtime.memory import doubles_at
from engine_plugin.kernels.runtime.types import Doubles, Longs, Rows
from engine_plugin.kernels.spaces import locate

# The memory has each foot's smoothed rise from here on, and then their slopes along x and z.
PAWS_START = WEIGHTS_START
PAW_SAMPLES, _APART = 3, 0.05  # The ground is read under a foot, and this many leg lengths along x and z.
PAW_SIZE = 8  # The scratch has each foot's ankle, rotation and rise, and then a chain.


@kernel
def find_paws(layers: Rows[LayerRow], xs: Doubles, zs: Doubles, movers: Longs) -> None:
    """Lists the place of each foot, and each row's mover."""
    for row in range(len(layers)):
        body, world = body_at(layers[row].plan), world_placement(layers[row].transform)
        frame = frame_of(body, layers[row].transform)
        apart = _APART * frame[2] if is_sound(frame) else 0.0
        movers[row] = ground_at(link_at(layers[row].link).ground).mover
        for index in range(body.leg_count):
            ankle = place(
                world, limb_end(layers[row].skeleton, two_bone_at(leg_at(leg_address(body, index)).limb))[0]
            )
            x, _, z = ankle if norm(ankle) < 1e17 else ORIGIN
            at = PAW_SAMPLES * (body.leg_count * row + index)
            xs[at], xs[at + 1], xs[at + 2] = x, x + apart, x
            zs[at], zs[at + 1], zs[at + 2] = z, z, z + apart


@compiled
def _place(row: LayerRow, heights: Doubles, scratch: Doubles) -> None:
    layer, body, world, skeleton = (
        feet_at(row.layer),
        body_at(row.plan),
        world_placement(row.transform),
        row.skeleton,
    )
    frame, count = frame_of(body, row.transform), body.leg_count
    rises, ahead = doubles_at(link_at(row.link).memory + PAWS_START, PAW_SAMPLES * count), heading(frame[1])
    share = closing(layer.waited, layer.smoothing) if layer.settled and layer.smoothing else 1.0
    mean = along = across = 0.0
    long = wide = 1e-9 * frame[2] ** 2
    middle = ORIGIN
    for index in range(count):
        ankle, rotation = limb_end(skeleton, two_bone_at(leg_at(leg_address(body, index)).limb))
        own, rise = scratch[PAW_SIZE * index :], heights[PAW_SAMPLES * index] - frame[0][1]
        own[0], own[1], own[2] = place(world, ankle)
        own[3], own[4], own[5], own[6] = rotation
        # A foot at the end of a long body may be on a slope, and lets go of ground that falls away further.
        reach = layer.max_step * frame[2] + flat_length(own[0] - frame[0][0], own[2] - frame[0][2])
        rise = (
            within(rise, reach) * min(max(2 + rise / reach, 0.0), 1.0)
            if abs(rise) < 1e18 and reach > 0
            else 0.0
        )
        rises[index] += (rise - rises[index]) * share
        for axis in (1, 2):
            grade = (heights[PAW_SAMPLES * index + axis] - heights[PAW_SAMPLES * index]) / (_APART * frame[2])
            # What is steeper than any slope is an edge.
            grade = within(grade, math.tan(layer.max_tilt)) if abs(grade) < 1.5 else 0.0
            rises[axis * count + index] += (grade - rises[axis * count + index]) * share
        mean, middle = mean + rises[index] / count, plus(middle, vector_at(own, 0), 1 / count)
    for index in range(count):
        offset = minus(vector_at(scratch, PAW_SIZE * index), middle)
        x, z, rise = dot(offset, left_of(ahead)), dot(offset, ahead), rises[index] - mean
        along, across, long, wide = along + rise * z, across + rise * x, long + z * z, wide + x * x
    steepest = math.tan(layer.max_tilt) * (count > 2)
    slope = plus(
        scaled(ahead, within(along / long, steepest)),
        left_of(ahead),
        within(across / (wide + count * 0.1 * frame[2] ** 2), steepest),
    )
    turn = into_model(
        row.transform, partly(IDENTITY, swing(UP, direction(minus(UP, slope), UP), UP), layer.weight)
    )
    step = unplace(
        (ORIGIN, world[1], world[2]),
        scaled(UP, (mean if count > 2 else min(rises[0], rises[1])) * layer.weight),
    )
    carry_body(skeleton, body, unplace(world, plus(middle, UP, body.hip_y * frame[2])), turn, step)
    chain, up = scratch[PAW_SIZE * count :], body_axes(legs_at(body.legs))[1]
    for index in range(count):
        leg, own = leg_at(leg_address(body, index)), scratch[PAW_SIZE * index :]
        hip, rotation = locate(skeleton, two_bone_at(leg.limb).upper, ORIGIN)
        read_leg(skeleton, leg, hip, rotation, chain)
        ankle = unplace(world, plus(vector_at(own, 0), UP, rises[index] * layer.weight))
        normal = direction((-rises[count + index], 1.0, -rises[2 * count + index]), UP)
        tilt = into_model(row.transform, partly(IDENTITY, swing(UP, normal, UP), layer.weight))
        reach_paw(skeleton, leg, up, ankle, multiply(tilt, (own[3], own[4], own[5], own[6])), chain)


@kernel
def place_paws(layers: Rows[LayerRow], dt: float, heights: Doubles, scratch: Doubles) -> None:
    for row in range(len(layers)):
        layer, body = feet_at(layers[row].layer), body_at(layers[row].plan)
        layer.waited += dt
        if advance_weight(layers[row].layer, dt) == 0:
            layer.settled = False
        elif shows_detail(layers[row].skeleton) and is_sound(frame_of(body, layers[row].transform)):
            _place(layers[row], heights[PAW_SAMPLES * body.leg_count * row :], scratch)
            layer.settled, layer.waited = True, 0.0
