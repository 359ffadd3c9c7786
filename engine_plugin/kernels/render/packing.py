"""Gathers palettes, colours and morph weights into the texels of one texture. records.py has the layout."""

from engine_plugin.kernels.algebra import Quaternion, rotation_of, scaled
from engine_plugin.kernels.records import AHEAD, palette_at
from engine_plugin.kernels.render.bounds import (
    UNMOVED,
    Matrix,
    determinant,
    enclose,
    enclose_linear,
    matrix_at,
    morph_weight,
    part_alpha,
)
from engine_plugin.kernels.render.records import (
    LEFT_HANDED,
    PAGE_TEXELS,
    PART_FLOATS,
    RIGHT_HANDED,
    DrawnRow,
    LookRecord,
    look_at,
    shape_at,
)
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import prefetch, singles_at
from engine_plugin.kernels.runtime.simd import load, store
from engine_plugin.kernels.runtime.types import Address, Longs, Rows, Singles


@inlined
def block_layout(look: LookRecord) -> tuple[int, int, int, int]:
    """In texels from the block's start: its rotations, colours, morph weights and end."""
    shape = shape_at(look.shape)
    colors = (4 if look.dual else 3) * shape.entry_count
    morphs = colors + shape.part_count
    return 3 * shape.entry_count, colors, morphs, morphs + (shape.morph_count + 3) // 4


@compiled
def _rotation(m: Matrix) -> Quaternion:
    """The turn of a matrix's X axis and XY plane. A mirror counts as a turn times -1."""
    sign = -1.0 if determinant(m) < 0 else 1.0
    x, y, z = (m[0][0], m[1][0], m[2][0]), (m[0][1], m[1][1], m[2][1]), (m[0][2], m[1][2], m[2][2])
    return rotation_of((scaled(x, sign), scaled(y, sign), z))


@compiled
def _pack(
    look_address: Address, palette_address: Address, block: Singles, is_painted: bool, later: Address
) -> int:
    """Fills one block, and returns the handedness of its entries. It prefetches the matrices `later`.

    In a block that `is_painted`, the parts have their colours already.
    """
    look, palette = look_at(look_address), palette_at(palette_address)
    shape = shape_at(look.shape)
    rotations, colors, morphs, _ = block_layout(look)
    matrices, hands = singles_at(palette.matrices, 12 * shape.entry_count + 4), 0
    for entry in range(shape.entry_count):
        prefetch(later + 48 * entry)
        store(block, 12 * entry, load(matrices, 12 * entry))  # What follows covers the four spare lanes.
        m = singles_at(palette.matrices + 48 * entry, 12)
        volume = determinant(((m[0], m[1], m[2], m[3]), (m[4], m[5], m[6], m[7]), (m[8], m[9], m[10], m[11])))
        hands |= RIGHT_HANDED * (volume > 0) | LEFT_HANDED * (volume < 0)
    for entry in range(shape.entry_count * look.dual):
        at = 4 * (rotations + entry)
        block[at], block[at + 1], block[at + 2], block[at + 3] = _rotation(matrix_at(matrices, 12 * entry))
    parts = singles_at(look.parts, PART_FLOATS * shape.part_count)
    for part in range(
        min(shape.part_count, 1) if is_painted and not shape.switch_count else shape.part_count
    ):
        at, source = 4 * (colors + part), PART_FLOATS * part
        block[at], block[at + 1] = parts[source] * look.red, parts[source + 1] * look.green
        block[at + 2] = parts[source + 2] * look.blue
        block[at + 3] = part_alpha(look, palette.skeleton, part) * look.alpha
    for morph in range(shape.morph_count):
        block[4 * morphs + morph] = morph_weight(look, palette.skeleton, morph)
    if look.dual:
        center, half = enclose(look_address, palette_address, 0, shape.part_count, UNMOVED)
    else:
        center, half = enclose_linear(look, palette)
    look.x, look.y, look.z = center
    look.half_x, look.half_y, look.half_z = half
    return hands if hands else RIGHT_HANDED


@inlined
def look_ahead(drawn: Rows[DrawnRow], row: int) -> None:
    later = drawn[min(row + 4 * AHEAD, len(drawn) - 1)]
    prefetch(later.palette)
    prefetch(later.transform)
    prefetch(later.look)
    prefetch(later.look + 64)


@kernel
def pack_palettes(drawn: Rows[DrawnRow], texels: Singles, changed: Longs) -> int:
    """Rewrites the blocks that are behind, and widens the range of texels in `changed` to cover them.

    Returns the texels needed. If there are fewer, call it again with more.
    """
    at = 0
    for row in range(len(drawn)):
        look_ahead(drawn, row)
        look, palette = look_at(drawn[row].look), palette_at(drawn[row].palette)
        size = block_layout(look)[3]
        if at % PAGE_TEXELS + size > PAGE_TEXELS:
            at += -at % PAGE_TEXELS
        is_painted = drawn[row].packed_at == at and drawn[row].packed_look == look.version
        if not (is_painted and drawn[row].packed_pose == palette.version) and 4 * (at + size) <= len(texels):
            later = palette_at(drawn[min(row + AHEAD, len(drawn) - 1)].palette).matrices
            block = texels[4 * at : 4 * (at + size)]
            drawn[row].hands = _pack(drawn[row].look, drawn[row].palette, block, is_painted, later)
            drawn[row].packed_at, drawn[row].packed_pose = at, palette.version
            drawn[row].packed_look = look.version
            changed[0], changed[1] = min(changed[0], at), max(changed[1], at + size)
        at += size
    return at
