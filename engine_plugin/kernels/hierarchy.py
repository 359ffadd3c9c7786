"""From local poses to skinning palettes. A 3x4 matrix is one vector: three rows and four spare lanes."""

from engine_plugin.kernels.groups import find_group
from engine_plugin.kernels.records import (
    AHEAD,
    CharacterRow,
    PlanRecord,
    SkeletonRecord,
    palette_at,
    plan_at,
    rig_at,
    skeleton_at,
)
from engine_plugin.kernels.runtime.compiling import inlined, kernel
from engine_plugin.kernels.runtime.memory import CACHE_LINE, longs_at, prefetch, singles_at
from engine_plugin.kernels.runtime.simd import Lanes, load, load_row, shuffler, splat, store
from engine_plugin.kernels.runtime.types import LANES, Address, Rows, Singles
from engine_plugin.kernels.runtime.workers import thread_scratch

# The scratch array holds each block's local matrices, and then one model-space matrix per slot.
# Within a block, row r of joint j starts at r * LOCAL_ROW + 4 * j.
LOCAL_ROW = 4 * LANES
LOCAL_BLOCK = 3 * LOCAL_ROW

_column_0, _column_1, _column_2 = (shuffler([lane // 4 * 4 + k for lane in range(LANES)]) for k in range(3))
_column_3_or = shuffler([lane if lane % 4 == 3 else LANES + lane for lane in range(LANES)])
_diagonal_or = shuffler([lane if lane % 5 == 0 else LANES + lane for lane in range(LANES)])
_zip_low, _zip_high = (shuffler([k + lane // 2 + lane % 2 * LANES for lane in range(LANES)]) for k in (0, 8))


@inlined
def _store_rows(scratch: Singles, at: int, a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> None:
    """Transposes four cells of 16 joints into 16 rows of four."""
    low_ac, low_bd, high_ac, high_bd = _zip_low(a, c), _zip_low(b, d), _zip_high(a, c), _zip_high(b, d)
    store(scratch, at, _zip_low(low_ac, low_bd))
    store(scratch, at + LANES, _zip_high(low_ac, low_bd))
    store(scratch, at + 2 * LANES, _zip_low(high_ac, high_bd))
    store(scratch, at + 3 * LANES, _zip_high(high_ac, high_bd))


@inlined
def _local_matrices(skeleton: SkeletonRecord, block: int, scratch: Singles, to: int) -> None:
    blocks = rig_at(skeleton.rig).blocks
    pose, at = find_group(skeleton, block)
    x, y, z, w = load(pose, at), load(pose, at + 16), load(pose, at + 32), load(pose, at + 48)
    pose, at = find_group(skeleton, blocks + block)
    tx, ty, tz = load(pose, at), load(pose, at + 16), load(pose, at + 32)
    pose, at = find_group(skeleton, 2 * blocks + block)
    sx, sy, sz = load(pose, at), load(pose, at + 16), load(pose, at + 32)

    one, x2, y2, z2 = splat(1.0), x + x, y + y, z + z
    xx, yy, zz, xy, xz, yz = x * x2, y * y2, z * z2, x * y2, x * z2, y * z2
    wx, wy, wz = w * x2, w * y2, w * z2
    _store_rows(scratch, to, (one - yy - zz) * sx, (xy - wz) * sy, (xz + wy) * sz, tx)
    _store_rows(scratch, to + LOCAL_ROW, (xy + wz) * sx, (one - xx - zz) * sy, (yz - wx) * sz, ty)
    _store_rows(scratch, to + 2 * LOCAL_ROW, (xz - wy) * sx, (yz + wx) * sy, (one - xx - yy) * sz, tz)


@inlined
def _times(left: Lanes, rows: Singles, at: int, stride: int) -> Lanes:
    """`left` times the matrix whose rows start at `at`, `stride` apart."""
    first = _column_0(left, left) * load_row(rows, at) + _column_3_or(left, splat(0.0))
    second = _column_1(left, left) * load_row(rows, at + stride) + first
    return _column_2(left, left) * load_row(rows, at + 2 * stride) + second


@inlined
def _build_palette(
    skeleton: SkeletonRecord,
    plan: PlanRecord,
    palette: Singles,
    scratch: Singles,
    later: tuple[Address, Address],
) -> None:
    """`later` is the pose and palette of a row to come. They are fetched in step with this one."""
    at = 0
    for block in longs_at(plan.blocks, plan.block_count):
        _local_matrices(skeleton, block, scratch, at)
        at += LOCAL_BLOCK
    store(scratch, at, _diagonal_or(splat(1.0), splat(0.0)))
    steps = longs_at(plan.steps, 2 * plan.step_count)
    for step in range(plan.step_count):
        at += LANES
        prefetch(later[0] + CACHE_LINE * step)
        store(scratch, at, _times(load(scratch, steps[2 * step + 1]), scratch, steps[2 * step], LOCAL_ROW))
    inverse_binds = singles_at(plan.inverse_binds, 12 * plan.entry_count)
    at = 0
    for entry in longs_at(plan.entries, plan.entry_count):
        prefetch(later[1] + 4 * at)
        store(palette, at, _times(load(scratch, entry), inverse_binds, at, 4))  # the next covers the spare
        at += 12


@inlined
def _look_ahead(
    characters: Rows[CharacterRow], row: int, own: tuple[Address, Address]
) -> tuple[Address, Address]:
    """Asks for the records of the coming rows. Returns the pose and palette of one of them, or `own`."""
    if row + 3 * AHEAD >= len(characters):
        return own
    prefetch(characters[row + 3 * AHEAD].skeleton)
    prefetch(characters[row + 3 * AHEAD].palette)
    skeleton, palette = characters[row + AHEAD].skeleton, characters[row + AHEAD].palette
    return (skeleton_at(skeleton).pose, palette_at(palette).matrices) if skeleton and palette else own


@kernel
def build_palettes(characters: Rows[CharacterRow], scratch: Singles) -> None:
    """Brings every palette up to date with its skeleton. One that is current costs next to nothing."""
    for row in range(len(characters)):
        if characters[row].palette == 0:
            continue
        palette = palette_at(characters[row].palette)
        plan = plan_at(palette.plan)
        address = characters[row].skeleton if characters[row].skeleton else plan.rest_skeleton
        skeleton = skeleton_at(address)
        if palette.skeleton != address or palette.version != skeleton.version:
            palette.skeleton, palette.version = address, skeleton.version
            later = _look_ahead(characters, row, (skeleton.pose, palette.matrices))
            matrices = singles_at(palette.matrices, 12 * plan.entry_count + 4)
            _build_palette(skeleton, plan, matrices, scratch, later)


def update_palettes(characters: Rows[CharacterRow]) -> None:
    """`build_palettes` with this thread's scratch memory."""
    build_palettes(characters, thread_scratch())
