"""The breath, and the pitch that it adds to the trunk."""

from engine_plugin.kernels.groups import touch
from engine_plugin.kernels.layers.common import (
    LayerRow,
    Weighted,
    advance_weight,
    look_ahead,
    shows_detail,
    sine,
    wrapped,
)
from engine_plugin.kernels.layers.pivots import PIVOT_BYTES, pivot_at, twist
from engine_plugin.kernels.records import skeleton_at
from engine_plugin.kernels.runtime.compiling import inlined, kernel
from engine_plugin.kernels.runtime.memory import accessor, record
from engine_plugin.kernels.runtime.types import Address, Rows


class Breathes(Weighted):
    rate: float
    depth: float
    phase: float
    cycle: float  # radians breathed so far, from -π to π
    phased: bool  # `phase` has been chosen


@record
class BreathRecord(Breathes):
    pass


breath_at = accessor(BreathRecord)


@inlined
def advance_breath(address: Address, dt: float) -> float:
    """The breath, from 0 to `depth`."""
    layer = breath_at(address)
    layer.cycle = wrapped(layer.cycle + 2 * layer.rate * dt)
    return layer.depth * (sine(layer.cycle + layer.phase) + 1) * 0.5


@kernel
def breathe(layers: Rows[LayerRow], dt: float) -> None:
    for row in range(len(layers)):
        look_ahead(layers, row)
        layer, skeleton, address = layers[row].layer, layers[row].skeleton, layers[row].plan
        breath = advance_weight(layer, dt) * advance_breath(layer, dt)
        if breath == 0 or not shows_detail(skeleton):
            continue
        touch(skeleton_at(skeleton))
        for step in range(pivot_at(address).left + 1):
            pivot = pivot_at(address + step * PIVOT_BYTES)
            half = 0.5 * pivot.amount * breath  # a quarter radian at most, so short series are exact
            s = half * half
            sin, cos = half * (1 - s * (1 / 6 - s * (1 / 120))), 1 - s * (0.5 - s * (1 / 24 - s * (1 / 720)))
            twist(skeleton, pivot, (pivot.x * sin, pivot.y * sin, pivot.z * sin, cos))
