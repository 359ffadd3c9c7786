"""Gathers palettes, colours and morph weights into the texels of one texture. records.py has the layout."""

import math

from engine_plugin.kernels.algebra import IDENTITY, Quaternion, unit_rotation
from engine_plugin.kernels.records import palette_at
from engine_plugin.kernels.render.bounds import (
    UNMOVED,
    Matrix,
    determinant,
    enclose,
    matrix_at,
    morph_weight,
)
from engine_plugin.kernels.render.records import (
    HANDS,
    LEFT_HANDED,
    LOOK,
    PACKED_AT,
    PACKED_LOOK,
    PACKED_POSE,
    PAGE_TEXELS,
    PALETTE,
    PART_FLOATS,
    RIGHT_HANDED,
    LookRecord,
    look_at,
    shape_at,
)
from engine_plugin.kernels.runtime.compiling import Longs, Singles, Table, compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import Address, singles_at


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
    a, d, g, b, e, h = m[0][0], m[1][0], m[2][0], m[0][1], m[1][1], m[2][1]
    c, f, i = d * h - g * e, g * b - a * h, a * e - d * b
    x_length, z_length = sign * math.sqrt(a * a + d * d + g * g), math.sqrt(c * c + f * f + i * i)
    if not z_length > 1e-30:
        return IDENTITY
    a, d, g, c, f, i = a / x_length, d / x_length, g / x_length, c / z_length, f / z_length, i / z_length
    b, e, h = f * g - i * d, i * a - c * g, c * d - f * a
    if a + e + i > 0:
        return unit_rotation((h - f, c - g, d - b, 1 + a + e + i))
    if a > e and a > i:
        return unit_rotation((1 + a - e - i, b + d, c + g, h - f))
    if e > i:
        return unit_rotation((b + d, 1 - a + e - i, f + h, c - g))
    return unit_rotation((c + g, f + h, 1 - a - e + i, d - b))


@compiled
def _pack(look_address: Address, palette_address: Address, block: Singles) -> int:
    """Fills one block, and returns the handedness of its entries."""
    look, palette = look_at(look_address), palette_at(palette_address)
    shape = shape_at(look.shape)
    rotations, colors, morphs, _ = block_layout(look)
    matrices = singles_at(palette.matrices, 12 * shape.entry_count)
    for at in range(len(matrices)):
        block[at] = matrices[at]
    hands = 0
    for entry in range(shape.entry_count):
        matrix = matrix_at(matrices, 12 * entry)
        volume = determinant(matrix)
        hands |= RIGHT_HANDED * (volume > 0) | LEFT_HANDED * (volume < 0)
        if look.dual:
            at = 4 * (rotations + entry)
            block[at], block[at + 1], block[at + 2], block[at + 3] = _rotation(matrix)
    parts = singles_at(look.parts, PART_FLOATS * shape.part_count)
    for part in range(shape.part_count):
        at, source = 4 * (colors + part), PART_FLOATS * part
        block[at], block[at + 1] = parts[source] * look.red, parts[source + 1] * look.green
        block[at + 2], block[at + 3] = parts[source + 2] * look.blue, parts[source + 3] * look.alpha
    for morph in range(shape.morph_count):
        block[4 * morphs + morph] = morph_weight(look, palette.skeleton, morph)
    center, half = enclose(look_address, palette_address, 0, shape.part_count, UNMOVED)
    look.x, look.y, look.z = center
    look.half_x, look.half_y, look.half_z = half
    return hands if hands else RIGHT_HANDED


@kernel
def pack_palettes(drawn: Table, texels: Singles, changed: Longs) -> int:
    """Rewrites the blocks that are behind, and widens the range of texels in `changed` to cover them.

    Returns the texels needed. If there are fewer, call it again with more.
    """
    at = 0
    for row in range(len(drawn)):
        look, palette = look_at(drawn[row, LOOK]), palette_at(drawn[row, PALETTE])
        size = block_layout(look)[3]
        if at % PAGE_TEXELS + size > PAGE_TEXELS:
            at += -at % PAGE_TEXELS
        same = drawn[row, PACKED_POSE] == palette.version and drawn[row, PACKED_LOOK] == look.version
        if not (same and drawn[row, PACKED_AT] == at) and 4 * (at + size) <= len(texels):
            drawn[row, HANDS] = _pack(drawn[row, LOOK], drawn[row, PALETTE], texels[4 * at : 4 * (at + size)])
            drawn[row, PACKED_AT], drawn[row, PACKED_POSE] = at, palette.version
            drawn[row, PACKED_LOOK] = look.version
            changed[0], changed[1] = min(changed[0], at), max(changed[1], at + size)
        at += size
    return at
