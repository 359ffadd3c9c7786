"""Weighted edits of one joint, and the same read or edit for many skeletons."""

from engine_plugin.kernels.algebra import Quaternion, about, unit_rotation
from engine_plugin.kernels.joints import read_local, read_placed, space_frame, turn, write_local
from engine_plugin.kernels.records import ROTATION
from engine_plugin.kernels.runtime.compiling import Doubles, Longs, compiled, kernel
from engine_plugin.kernels.runtime.memory import Address, doubles_at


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
def read_joints(
    skeletons: Longs, transforms: Longs, joint: int, space: int, axes: bool, out: Doubles
) -> None:
    """The 16 numbers of `read_placed` for each skeleton."""
    for row in range(len(skeletons)):
        read_placed(skeletons[row], transforms[row], joint, space, axes, out, 16 * row)


@kernel
def read_transforms(transforms: Longs, out: Doubles) -> None:
    """10 numbers each. Those for address 0 are left as they are."""
    for row in range(len(transforms)):
        if transforms[row]:
            values = doubles_at(transforms[row], 10)
            for cell in range(10):
                out[10 * row + cell] = values[cell]


@kernel
def turn_joints(
    skeletons: Longs, transforms: Longs, joint: int, space: int, axes: Doubles, angles: Doubles
) -> None:
    for row in range(len(skeletons)):
        if angles[row]:
            rotation = about((axes[3 * row], axes[3 * row + 1], axes[3 * row + 2]), angles[row])
            turn(skeletons[row], joint, rotation, space_frame(skeletons[row], transforms[row], joint, space))


@kernel
def write_joints(skeletons: Longs, kind: int, joint: int, values: Doubles, weights: Doubles) -> None:
    width = 4 if kind == ROTATION else 3
    for row in range(len(skeletons)):
        if weights[row]:
            at = width * row
            value = values[at], values[at + 1], values[at + 2], values[at + width - 1]
            blend_local(skeletons[row], kind, joint, value, weights[row])
