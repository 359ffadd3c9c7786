"""What the kernels of all layers share: the table, the weight, and quick access to joints."""

import inspect
import math
from typing import TypeVar

import numpy as np

from engine_plugin.kernels.algebra import Quaternion, Vector
from engine_plugin.kernels.groups import group_bit, group_start
from engine_plugin.kernels.records import LAST_BIT, SkeletonRecord, rig_at
from engine_plugin.kernels.runtime.compiling import Doubles, Singles, Table, compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import C_TYPES, Address, Record, accessor, prefetch, singles_at
from engine_plugin.kernels.runtime.simd import LANES, load, store

# Columns of a layer table. PLAN is what the layer has prepared from the rig. LINK is the Transform that it
# aims at, or for a stance layer the stance layer before it. POLE is a second Transform.
LAYER, SKELETON, TRANSFORM, PLAYER, PLAN, LINK, POLE, ENTITY = range(8)
LAYER_COLUMNS = 8

TAU = 2 * math.pi
_ROWS_AHEAD = 4


class Weighted(Record):
    """How the record of every layer starts. Records hold no addresses, so they are their own saved state."""

    weight: float
    fade_length: float  # seconds, or 0 when no fade runs
    fade_time: float
    fade_from: float
    fade_to: float


_Weighted = TypeVar("_Weighted", bound=Weighted)


def layer_record(cls: type[_Weighted]) -> type[_Weighted]:
    """Like `record`, with the fields of its bases first. Those must not be laid out themselves."""
    fields = [field for base in reversed(cls.__mro__) for field in inspect.get_annotations(base).items()]
    cls._fields_ = [(name, C_TYPES[kind]) for name, kind in fields]
    return cls


@layer_record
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
def look_ahead(layers: Table, row: int) -> None:
    """Asks for the records of a later row, which lie anywhere in memory."""
    later = min(row + _ROWS_AHEAD, len(layers) - 1)
    prefetch(layers[later, LAYER])
    prefetch(layers[later, LAYER] + 64)
    prefetch(layers[later, SKELETON])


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


@compiled
def _copy_rest(skeleton: SkeletonRecord, group: int) -> None:
    rig = rig_at(skeleton.rig)
    pose, rest = singles_at(skeleton.pose, rig.pose_size), singles_at(rig.rest, rig.pose_size)
    end = group_start(rig.blocks, group + 1) if group < LAST_BIT else rig.pose_size
    for at in range(group_start(rig.blocks, min(group, LAST_BIT)), end, LANES):
        store(pose, at, load(rest, at))
    skeleton.moved |= group_bit(group)


@inlined
def own_group(skeleton: SkeletonRecord, group: int) -> tuple[Singles, int]:
    """Like `find_group`, but always in the skeleton's own pose, for writing. Call `touch` too."""
    if not skeleton.moved & group_bit(group):
        _copy_rest(skeleton, group)
    rig = rig_at(skeleton.rig)
    return singles_at(skeleton.pose, rig.pose_size), group_start(rig.blocks, group)


@inlined
def touch(skeleton: SkeletonRecord) -> None:
    skeleton.edited = True
    skeleton.version += 1


@inlined
def vector_in(pose: Singles, at: int) -> Vector:
    return np.float64(pose[at]), np.float64(pose[at + LANES]), np.float64(pose[at + 2 * LANES])


@inlined
def rotation_in(pose: Singles, at: int) -> Quaternion:
    x, y, z = vector_in(pose, at)
    return x, y, z, np.float64(pose[at + 3 * LANES])


@inlined
def rotation_cell(joint: int) -> int:
    """Where a joint's rotation starts in a pose."""
    return (joint >> 4) * 4 * LANES + (joint & 15)


@kernel
def advance_clocks(layers: Table, dt: float, weights: Doubles, times: Doubles) -> None:
    for row in range(len(layers)):
        layer = plain_at(layers[row, LAYER])
        layer.time += dt
        weights[row], times[row] = advance_weight(layers[row, LAYER], dt), layer.time
