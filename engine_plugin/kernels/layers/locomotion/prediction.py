"""Tells where a character's Transform is about to go."""

import math

from engine_plugin.kernels.algebra import ORIGIN, direction, dot, norm, plus
from engine_plugin.kernels.layers.common import closing, heading, left_of, within, wrapped
from engine_plugin.kernels.layers.locomotion.legs import Frame
from engine_plugin.kernels.layers.locomotion.library import Place, seen_from
from engine_plugin.kernels.layers.locomotion.records import LinkRecord
from engine_plugin.kernels.layers.locomotion.travel import TravelRecord, ground_at, travel_at, velocity_of
from engine_plugin.kernels.physics.mover import MoverRecord, mover_at
from engine_plugin.kernels.physics.steering import steer
from engine_plugin.kernels.runtime.compiling import compiled, inlined

_STEPS = 5
# With no wish to go by, speeding up, slowing down and turning are taken to last for these seconds.
_SPEEDING, _SLOWING, _TURNING = 0.13, 0.3, 0.5
_TIGHTEST = 4.0  # A curve is taken at no more radians a second.


@inlined
def _by_wish(mover: MoverRecord, yaw: float, time: float) -> Place:
    kept = mover.pace, mover.side_x, mover.side_z, mover.push_x, mover.push_z
    later, way, _ = steer(mover, yaw, time, time / _STEPS)
    mover.pace, mover.side_x, mover.side_z, mover.push_x, mover.push_z = kept
    return way[0], way[2], yaw + wrapped(later - yaw)


@inlined
def _by_motion(travel: TravelRecord, yaw: float, size: float, time: float) -> Place:
    push, speed = (travel.push_x, 0.0, travel.push_z), norm(velocity_of(travel))
    ahead, way = direction(velocity_of(travel), ORIGIN), ORIGIN
    along, curve = dot(push, ahead), within(dot(push, left_of(ahead)) / max(speed, size), _TIGHTEST)
    lasts = _SPEEDING if along > 0 else _SLOWING
    for step in range(_STEPS):
        then = (step + 0.5) * time / _STEPS
        sin, _, cos = heading(curve * _TURNING * closing(then, _TURNING))
        covered = max(speed + along * lasts * closing(then, lasts), 0.0) * time / _STEPS
        way = plus(plus(way, ahead, cos * covered), left_of(ahead), sin * covered)
    return way[0], way[2], yaw + within(travel.turning * _TURNING * closing(time, _TURNING), math.pi)


@compiled
def predict(link: LinkRecord, frame: Frame, time: float) -> Place:
    """Its place in `time` seconds, within the present one and in leg lengths."""
    (_, yaw, size, hand), mover = frame, ground_at(link.ground).mover
    # A mover that is asked for nothing may still be taken along, as by root motion.
    is_steered = mover != 0 and (
        mover_at(mover).wish_x != 0 or mover_at(mover).wish_z != 0 or mover_at(mover).has_face
    )
    if is_steered or (mover != 0 and mover_at(mover).pace > 0):
        place = _by_wish(mover_at(mover), yaw, max(time, 1e-6))
    else:
        place = _by_motion(travel_at(link.memory), yaw, size, time)
    x, z, turn = seen_from((0.0, 0.0, yaw), place)
    return hand * x / size, z / size, hand * turn
