"""Chooses which characters keep their pose for another tick."""

import math

from engine_plugin.kernels.records import palette_at, skeleton_at, transform_at
from engine_plugin.kernels.runtime.compiling import Table, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, record

DETAIL, HELD_SKELETON, PLACE, SHOWN, STAGGER = range(5)  # columns
DETAIL_COLUMNS = 5


@record
class DetailRecord(Record):
    distance: float
    slowest: int
    interval: int  # ticks between poses; 0 until it has been posed
    waited: int


detail_at = accessor(DetailRecord)


@kernel
def hold_poses(rows: Table, camera: int, tick: int, evaluate: bool) -> None:
    """`camera` is the address of its Transform, or 0. With `evaluate`, no pose is held."""
    for row in range(len(rows)):
        detail, interval = detail_at(rows[row, DETAIL]), 1
        if rows[row, SHOWN] and palette_at(rows[row, SHOWN]).culled:
            interval = detail.slowest
        elif camera:
            eye, place = transform_at(camera), transform_at(rows[row, PLACE])
            x, y, z = place.x - eye.x, place.y - eye.y, place.z - eye.z
            steps = math.sqrt(x * x + y * y + z * z) / detail.distance
            interval = 1 + int(steps) if steps < detail.slowest else detail.slowest
        detail.waited += 1
        is_turn = (tick + rows[row, STAGGER]) % interval == 0 or detail.waited >= interval
        held = not (evaluate or is_turn or detail.interval == 0)
        skeleton_at(rows[row, HELD_SKELETON]).held, detail.interval = held, interval
        if not held:
            detail.waited = 0
