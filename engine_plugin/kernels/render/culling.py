"""Places entities in the world, finds those in a view, and writes the instances that draw them."""

import math

from engine_plugin.kernels.algebra import Vector, minus, norm, place, plus, world_placement
from engine_plugin.kernels.records import palette_at
from engine_plugin.kernels.render.bounds import Row, determinant, enclose, part_alpha, span, world_matrix
from engine_plugin.kernels.render.packing import block_layout, look_ahead
from engine_plugin.kernels.render.records import (
    INSTANCE_FLOATS,
    MIXED_HANDS,
    MOST_BANDS,
    MOST_LEVELS,
    ORDERED,
    PAGE_TEXELS,
    PART_FLOATS,
    PLACED_FLOATS,
    DrawnRow,
    look_at,
    shape_at,
)
from engine_plugin.kernels.runtime.compiling import inlined, kernel
from engine_plugin.kernels.runtime.memory import doubles_at, singles_at
from engine_plugin.kernels.runtime.types import Doubles, Longs, Rows, Singles

# A group is what one draw call can hold: a style, a band, a level, a page and a handedness, from the highest
# bits down.
# A sort key is a group and then a coarse depth, so that near entities are drawn first and hide far ones.
HAND_BITS, PAGE_BITS, DEPTH_BITS = 2, 12, 12
DETAIL_SHIFT = HAND_BITS + PAGE_BITS
FARTHEST = 1e18  # anything beyond is a mistake, and would spoil the view of the rest


@inlined
def _plane(planes: Doubles, at: int) -> Row:
    return planes[at], planes[at + 1], planes[at + 2], planes[at + 3]


@inlined
def _box(placed: Doubles, row: int) -> tuple[Vector, Vector]:
    at = PLACED_FLOATS * row + 12
    return (placed[at], placed[at + 1], placed[at + 2]), (placed[at + 3], placed[at + 4], placed[at + 5])


@kernel
def place_entities(drawn: Rows[DrawnRow], placed: Doubles, groups: Longs, extent: Doubles) -> None:
    """Finds each entity's matrix, box and group. The group is -1 if there is nothing to draw.

    `extent` gets the two corners of the whole scene, and the typical size of a character in it.
    """
    for axis in range(3):
        extent[axis], extent[3 + axis] = math.inf, -math.inf
    sizes, votes, last, logarithm = 0.0, 0.0, 1.0, 0.0
    for row in range(len(drawn)):
        look_ahead(drawn, row)
        look, matrix, at = look_at(drawn[row].look), world_matrix(drawn[row].transform), PLACED_FLOATS * row
        center, half = (look.x, look.y, look.z), (look.half_x, look.half_y, look.half_z)
        reach, squares = 0.0, 0.0
        for axis in range(3):
            line, to = matrix[axis], at + 4 * axis
            placed[to], placed[to + 1], placed[to + 2], placed[to + 3] = line
            middle, radius = span(line, center, half)
            placed[at + 12 + axis], placed[at + 15 + axis] = middle, radius
            reach += abs(middle) + radius
            squares += line[0] ** 2 + line[1] ** 2 + line[2] ** 2
        if look.invisible or look.alpha <= 0 or look.half_x < 0 or not reach < FARTHEST or squares == 0:
            groups[row] = -1
            continue
        hands = drawn[row].hands
        if determinant(matrix) < 0 and hands != MIXED_HANDS:
            hands ^= MIXED_HANDS
        style = look.style * MOST_BANDS * MOST_LEVELS
        groups[row] = (style << PAGE_BITS | drawn[row].packed_at // PAGE_TEXELS) << HAND_BITS | hands
        for axis in range(3):
            middle, radius = placed[at + 12 + axis], placed[at + 15 + axis]
            extent[axis] = min(extent[axis], middle - radius)
            extent[3 + axis] = max(extent[3 + axis], middle + radius)
        size = shape_at(look.shape).size * math.sqrt(squares / 3)
        if size > 0 and drawn[row].wearer == 0:
            vote = 1.0 if drawn[row].skeleton else 1e-6  # scenery counts only where there is nothing else
            if abs(size - last) > 1e-9 * size:  # Most of a crowd share one.
                last, logarithm = size, math.log(size)
            sizes, votes = sizes + vote * logarithm, votes + vote
    extent[6] = math.exp(sizes / votes) if votes else 1.0


@kernel
def choose_detail(drawn: Rows[DrawnRow], placed: Doubles, groups: Longs, lens: Doubles) -> None:
    """Sets each entity's band and level in its group.

    `lens` has the eye, the height of the view there, what that gains with each unit of distance, the share
    of it by which a simplified mesh may be off, and a length by which it may be off anywhere.
    """
    for row in range(len(drawn)):
        shape, at = shape_at(look_at(drawn[row].look).shape), PLACED_FLOATS * row
        if groups[row] < 0 or shape.band_count + shape.level_count < 2:
            continue
        (center, half), scale, band, level = _box(placed, row), 0.0, -1, 0
        for axis in range(3):
            scale = max(scale, norm((placed[at + axis], placed[at + 4 + axis], placed[at + 8 + axis])))
        distance = norm(minus(center, (lens[0], lens[1], lens[2])))
        for height in doubles_at(shape.bands, shape.band_count):
            band += height * scale <= lens[3] + lens[4] * distance
        allowed = max(lens[5] * (lens[3] + lens[4] * max(distance - norm(half), 0.0)), lens[6])
        for error in doubles_at(shape.errors, shape.level_count):
            level += error * scale < allowed
        others = groups[row] & ~((MOST_BANDS * MOST_LEVELS - 1) << DETAIL_SHIFT)
        groups[row] = others | (max(band, 0) * MOST_LEVELS + level) << DETAIL_SHIFT


@kernel
def cull_entities(
    drawn: Rows[DrawnRow],
    placed: Doubles,
    groups: Longs,
    planes: Doubles,
    casters: bool,
    keys: Longs,
    depths: Doubles,
) -> int:
    """Gives a sort key to each entity that touches the inner side of all planes, and -1 to the others.

    The first plane only measures depth. `depths` gets the nearest and farthest of what was kept, and the
    depth of the nearest character. Unless these are `casters` of shadows, it sets each `culled` flag, and
    `depths` goes on with the numbers of entities that are drawn and culled.
    """
    count, ahead = 0, _plane(planes, 0)
    depths[0], depths[1], depths[2] = math.inf, -math.inf, math.inf
    for row in range(len(drawn)):
        center, half = _box(placed, row)
        inside = groups[row] >= 0 and not (casters and look_at(drawn[row].look).shadowless)
        for at in range(4, len(planes), 4):
            middle, radius = span(_plane(planes, at), center, half)
            inside = inside and not middle + radius < 0
        if not casters:
            palette_at(drawn[row].palette).culled = not inside
        keys[row] = -1
        if inside:
            depth, radius = span(ahead, center, half)
            depths[0], depths[1] = min(depths[0], depth - radius), max(depths[1], depth + radius)
            if drawn[row].skeleton:
                depths[2] = min(depths[2], depth)
            step = int(min(max(2048 + 32 * math.log2(max(depth, 1e-18)), 0.0), 4095.0)) if depth > 0 else 0
            keys[row] = groups[row] << DEPTH_BITS | step
            count += 1
    if not casters:
        for row in range(len(drawn)):
            if drawn[row].wearer and keys[row] >= 0:
                palette_at(drawn[row].wearer).culled = False
        depths[3] = depths[4] = 0.0
        for row in range(len(drawn)):
            depths[3 + palette_at(drawn[row].palette).culled] += drawn[row].wearer == 0
    return count


@kernel
def write_instances(
    drawn: Rows[DrawnRow], placed: Doubles, rows: Longs, origin: Doubles, instances: Singles
) -> None:
    """Matrices are relative to `origin`, so that single precision is enough anywhere in a large world."""
    to = 0
    for row in rows:
        at, first = PLACED_FLOATS * row, drawn[row].packed_at % PAGE_TEXELS
        for cell in range(12):
            instances[to + cell] = placed[at + cell] - (origin[cell // 4] if cell % 4 == 3 else 0.0)
        rotations, colors, morphs, _ = block_layout(look_at(drawn[row].look))
        instances[to + 12], instances[to + 13] = first, first + rotations
        instances[to + 14], instances[to + 15] = first + colors, first + morphs
        to += INSTANCE_FLOATS


@kernel
def find_solid_parts(drawn: Rows[DrawnRow], rows: Longs, least_alpha: float, solid: Longs) -> bool:
    """Marks the parts that some of these entities, all of one model, show with at least this alpha.

    Returns True, with `solid` left unfinished, as soon as it is clear that all parts are.
    """
    for part in range(len(solid)):
        solid[part] = 0
    for row in rows:
        look = look_at(drawn[row].look)
        if look.alpha >= least_alpha and not (look.gaps or shape_at(look.shape).switch_count):
            return True
        for part in range(len(solid)):
            solid[part] |= (
                part_alpha(look, palette_at(drawn[row].palette).skeleton, part) * look.alpha >= least_alpha
            )
    return False


@kernel
def list_translucent(
    drawn: Rows[DrawnRow], rows: Longs, ahead: Doubles, found: Longs, depths: Doubles
) -> int:
    """Lists the row and part of all that must be blended, with its depth. Returns how many there are.

    If that is more than `found` holds, call it again with more.
    """
    count = 0
    for row in rows:
        look = look_at(drawn[row].look)
        if look.alpha >= 1 and not look.translucent:
            continue
        part_count, matrix = shape_at(look.shape).part_count, world_matrix(drawn[row].transform)
        parts = singles_at(look.parts, PART_FLOATS * part_count)
        for part in range(part_count):
            alpha = part_alpha(look, palette_at(drawn[row].palette).skeleton, part) * look.alpha
            if alpha > 0 and (alpha < 1 or parts[PART_FLOATS * part + 4]):
                if count < len(depths):
                    center, half = enclose(drawn[row].look, drawn[row].palette, part, part + 1, matrix)
                    order = parts[PART_FLOATS * part + 4]
                    if order > 1:  # Its own depth only decides between equal orders.
                        middle = place(world_placement(drawn[row].transform), (look.x, look.y, look.z))
                        step = 1e-5 * (look.half_x + look.half_y + look.half_z) * (ORDERED - order)
                        center = plus(plus(middle, minus(center, middle), 1e-6), _plane(ahead, 0)[:3], step)
                    found[2 * count], found[2 * count + 1] = row, part
                    depths[count] = span(_plane(ahead, 0), center, half)[0]
                count += 1
    return count
