"""Chooses which characters keep their pose for another tick."""

from engine_plugin.kernels.algebra import minus, norm, position_of
from engine_plugin.kernels.records import palette_at, skeleton_at
from engine_plugin.kernels.runtime.compiling import kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, record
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


detail_at = accessor(DetailRecord)


@kernel
def hold_poses(rows: Rows[DetailRow], camera: Address, tick: int, evaluate: bool) -> None:
    """`camera` is the address of its Transform, or 0. With `evaluate`, no pose is held."""
    for index in range(len(rows)):
        row = rows[index]
        detail, interval = detail_at(row.component), 1
        if row.palette and palette_at(row.palette).culled:
            interval = detail.slowest
        elif camera:
            steps = norm(minus(position_of(row.transform), position_of(camera))) / detail.distance
            interval = 1 + int(steps) if steps < detail.slowest else detail.slowest
        detail.waited += 1
        is_turn = (tick + row.serial) % interval == 0 or detail.waited >= interval
        held = row.posed != 0 and not (evaluate or is_turn)
        skeleton_at(row.skeleton).held, detail.interval, row.posed = held, interval, 1
        if not held:
            detail.waited = 0
