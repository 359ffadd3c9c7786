"""Chooses which characters keep their pose for another tick."""

import math

from engine_plugin.kernels.algebra import minus, norm, position_of
from engine_plugin.kernels.records import AHEAD, palette_at, skeleton_at
from engine_plugin.kernels.runtime.compiling import kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, prefetch, record
from engine_plugin.kernels.runtime.types import Address, Rows


@record
class DetailRow(Record):
    component: Address
    skeleton: Address
    transform: Address
    palette: Address
    serial: int  # This staggers the turns of a crowd.
    posed: int  # It is 0 until the first tick, on which no pose is held.


@record
class DetailRecord(Record):
    distance: float
    slowest: int
    interval: int  # ticks between poses; 0 until it has been posed
    waited: int
    far: float  # It is 0 for the default.
    asleep: float  # What the skeleton's `slept` will be.


detail_at = accessor(DetailRecord)
_RETURN = 0.95  # One that is far has to come this much nearer, so that it does not flicker.
_MOST_SLOWING = 4.0  # A budget slows the slowest by at most this.


@kernel
def hold_poses(rows: Rows[DetailRow], camera: Address, tick: int, dt: float, thrift: float) -> None:
    """`camera` is the address of its Transform, or 0. All count as `thrift` times as far away.

    Where no time passes, no pose is held.
    """
    for index in range(len(rows)):
        row, later = rows[index], rows[min(index + 4 * AHEAD, len(rows) - 1)]
        prefetch(later.component)
        prefetch(later.skeleton)
        prefetch(later.transform)
        prefetch(later.palette)
        detail, skeleton = detail_at(row.component), skeleton_at(row.skeleton)
        distance = thrift * norm(minus(position_of(row.transform), position_of(camera))) if camera else 0.0
        steps, slowest = distance / detail.distance, int(detail.slowest * min(thrift, _MOST_SLOWING))
        is_culled = row.palette != 0 and palette_at(row.palette).culled
        interval = 1 + int(steps) if steps < slowest and not is_culled else slowest
        detail.waited += 1
        is_turn = (tick + row.serial) % interval == 0 or detail.waited >= interval
        held = row.posed != 0 and not (dt == 0 or is_turn)
        skeleton.held, detail.interval, row.posed = held, interval, 1
        far = detail.far or (2 * detail.distance if skeleton.takes_steps else math.inf)
        skeleton.is_far = distance > far * (_RETURN if skeleton.is_far else 1.0)
        skeleton.slept, detail.asleep = detail.asleep, (detail.asleep + dt) * (held and skeleton.is_far)
        if not held:
            detail.waited = 0
