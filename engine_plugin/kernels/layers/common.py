"""What the kernels of all layers share: their rows, the weight and its fade."""

import math

import numpy as np

from engine_plugin.kernels.algebra import Vector
from engine_plugin.kernels.records import skeleton_at
from engine_plugin.kernels.runtime.compiling import inlined, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, prefetch, record
from engine_plugin.kernels.runtime.types import Address, Doubles, Rows

TAU = 2 * math.pi
_ROWS_AHEAD = 4


@record
class LayerRow(Record):
    """One layer on one entity. What the entity lacks, or the layer did not ask for, is 0."""

    layer: Address
    skeleton: Address
    transform: Address
    player: Address
    entity: int
    plan: Address  # What the layer has prepared from the rig.
    link: Address  # Another record that the layer has asked for.
    target_count: int
    targets: Address  # int64: the Transform that each of its targets follows, or 0.


class Weighted(Record):
    """How the record of every layer starts. Records hold no addresses, so they are their own saved state."""

    weight: float
    fade_length: float  # seconds, or 0 when no fade runs
    fade_time: float
    fade_from: float
    fade_to: float


@record
class PlainRecord(Weighted):
    time: float  # seconds, counted only for a game's own layers


plain_at = accessor(PlainRecord)


@inlined
def advance_weight(address: Address, dt: float) -> float:
    layer = plain_at(address)
    if layer.fade_length:
        layer.fade_time += dt
        if layer.fade_time < layer.fade_length:
            u = layer.fade_time / layer.fade_length
            layer.weight = layer.fade_from + (layer.fade_to - layer.fade_from) * u
        else:
            layer.weight, layer.fade_length = layer.fade_to, 0.0
    return layer.weight


@inlined
def look_ahead(layers: Rows[LayerRow], row: int) -> None:
    """Asks for the records of a later row, which lie anywhere in memory."""
    later = min(row + _ROWS_AHEAD, len(layers) - 1)
    prefetch(layers[later].layer)
    prefetch(layers[later].layer + 64)
    prefetch(layers[later].skeleton)


@inlined
def shows_detail(skeleton: Address) -> bool:
    """Whether to run a layer that cannot be made out from afar."""
    return not (skeleton_at(skeleton).held or skeleton_at(skeleton).is_far)


@inlined
def wrapped(angle: float) -> float:
    """The same angle, from -π to π."""
    return angle - TAU * np.floor(angle * (1 / TAU) + 0.5)  # type: ignore[no-any-return]


@inlined
def sine(angle: float) -> float:
    """Within 1e-7, and several times quicker than the library's."""
    x = wrapped(angle)
    x = max(min(x, math.pi - x), -math.pi - x)
    s = x * x
    return x * (1 - s * (1 / 6 - s * (1 / 120 - s * (1 / 5040 - s * (1 / 362880 - s * (1 / 39916800))))))


@inlined
def ease(value: float) -> float:
    u = min(max(value, 0.0), 1.0)
    return u * u * (3 - 2 * u)


@inlined
def within(value: float, most: float) -> float:
    return min(max(value, -most), most)


@inlined
def closing(dt: float, time: float) -> float:
    """The share of a gap that closes in `dt`, if about two thirds do in `time`. It is exact to 1e-8."""
    x = dt * (1 / (16 * time))
    if not 0 <= x < 0.125:
        return 1 - math.exp(-16 * x)
    kept = 1 - x * (1 - x * (1 / 2 - x * (1 / 6 - x * (1 / 24 - x * (1 / 120 - x * (1 / 720))))))
    for _ in range(4):
        kept *= kept
    return 1 - kept


@inlined
def fraction(value: float) -> float:
    """`value % 1`, without a call to the library."""
    return value - np.floor(value)  # type: ignore[no-any-return]


@inlined
def flat_length(x: float, z: float) -> float:
    """`math.hypot`, likewise."""
    return math.sqrt(x * x + z * z)


@inlined
def heading(yaw: float) -> Vector:
    return sine(yaw), 0.0, sine(yaw + math.pi / 2)


@inlined
def left_of(ahead: Vector) -> Vector:
    return ahead[2], 0.0, -ahead[0]


@kernel
def advance_clocks(layers: Rows[LayerRow], dt: float, weights: Doubles, times: Doubles) -> None:
    for row in range(len(layers)):
        layer = plain_at(layers[row].layer)
        layer.time += dt
        weights[row], times[row] = advance_weight(layers[row].layer, dt), layer.time
