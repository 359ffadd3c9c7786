"""A game's reads and weighted edits of one joint, for any number of skeletons."""

from engine_plugin.kernels.algebra import (
    ORIGIN,
    Quaternion,
    about,
    inverse,
    minus,
    multiply,
    unit_rotation,
    unplace,
    vector_at,
    world_placement,
)
from engine_plugin.kernels.joints import (
    MODEL_SPACE,
    WORLD_SPACE,
    read_local,
    read_placed,
    space_frame,
    turn,
    write_local,
)
from engine_plugin.kernels.records import ROTATION, TRANSLATION
from engine_plugin.kernels.runtime.compiling import compiled, kernel
from engine_plugin.kernels.runtime.memory import Record, doubles_at, record
from engine_plugin.kernels.runtime.types import Address, Doubles, Rows
from engine_plugin.kernels.spaces import locate, moved_translation


@record
class PoseRow(Record):
    skeleton: Address
    transform: Address
    entity: int


@compiled
def blend_local(skeleton: Address, kind: int, joint: int, value: Quaternion, weight: float) -> None:
    """Takes one property of a joint a part of the way to `value`."""
    x, y, z, w = read_local(skeleton, kind, joint)
    a, b, c, d = value
    kept = 1 - weight
    if kind == ROTATION and x * a + y * b + z * c + w * d < 0:
        kept = -kept
    mixed = x * kept + a * weight, y * kept + b * weight, z * kept + c * weight, w * kept + d * weight
    write_local(skeleton, kind, joint, unit_rotation(mixed) if kind == ROTATION else mixed)


@kernel
def read_joints(rows: Rows[PoseRow], joint: int, space: int, axes: bool, out: Doubles) -> None:
    """The 16 numbers of `read_placed` for each skeleton."""
    for row in range(len(rows)):
        read_placed(rows[row].skeleton, rows[row].transform, joint, space, axes, out, 16 * row)


@kernel
def read_transforms(rows: Rows[PoseRow], out: Doubles) -> None:
    """10 numbers each. Those of a row without a Transform are left as they are."""
    for row in range(len(rows)):
        if rows[row].transform:
            values = doubles_at(rows[row].transform, 10)
            for cell in range(10):
                out[10 * row + cell] = values[cell]


@kernel
def turn_joints(rows: Rows[PoseRow], joint: int, space: int, axes: Doubles, angles: Doubles) -> None:
    """`axes` have length 1."""
    for row in range(len(rows)):
        if angles[row]:
            skeleton, rotation = rows[row].skeleton, about(vector_at(axes, 3 * row), angles[row])
            turn(skeleton, joint, rotation, space_frame(skeleton, rows[row].transform, joint, space))


@kernel
def write_joints(
    rows: Rows[PoseRow], kind: int, joint: int, space: int, values: Doubles, weights: Doubles
) -> None:
    """Sets a translation or rotation that is given in `space`, or a scale along the joint's own axes."""
    width = 4 if kind == ROTATION else 3
    for row in range(len(rows)):
        if weights[row] == 0:
            continue
        skeleton, transform, at = rows[row].skeleton, rows[row].transform, width * row
        value = values[at], values[at + 1], values[at + 2], values[at + width - 1]
        if space >= MODEL_SPACE and kind == ROTATION:
            value = multiply(inverse(space_frame(skeleton, transform, joint, space)), value)
        elif space >= MODEL_SPACE and kind == TRANSLATION:
            point = unplace(world_placement(transform if space == WORLD_SPACE else 0), value[:3])
            value = moved_translation(skeleton, joint, minus(point, locate(skeleton, joint, ORIGIN)[0]))
        blend_local(skeleton, kind, joint, value, weights[row])
