"""Joints in model space, in one walk up the hierarchy."""

from engine_plugin.kernels.algebra import (
    IDENTITY,
    ORIGIN,
    Axes,
    Placement,
    Quaternion,
    Vector,
    along_axes,
    frame,
    inverse,
    minus,
    multiply,
    place,
    plus,
    rotate,
    unit_rotation,
)
from engine_plugin.kernels.groups import placement_of
from engine_plugin.kernels.joints import parent_of, read_local, write_local
from engine_plugin.kernels.records import ROTATION, TRANSLATION, skeleton_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.types import Address


@compiled
def locate(skeleton: Address, joint: int, point: Vector) -> tuple[Vector, Quaternion]:
    """A point of the joint's own space in model space, and the joint's rotation there. -1 is the model."""
    rotation, own = IDENTITY, True
    while joint >= 0:
        local = placement_of(skeleton_at(skeleton), joint)
        point, rotation = place(local, point), multiply(local[1] if own else frame(local), rotation)
        joint, own = parent_of(skeleton, joint), False
    return point, unit_rotation(rotation)


@inlined
def even_scale(placement: Placement) -> float:
    """Its scale if that is positive and the same along all axes, and otherwise 0."""
    x, y, z = placement[2]
    return x if abs(x - y) + abs(x - z) < 2e-4 * x else 0.0


@compiled
def locate_evenly(skeleton: Address, joint: int) -> tuple[Vector, Quaternion, float]:
    """A joint's place, rotation and scale in model space.

    The scale is 0 after a mirror or a stretch. Otherwise the three tell all about its space, and save walks.
    """
    point, rotation, scale, own = ORIGIN, IDENTITY, 1.0, True
    while joint >= 0:
        local = placement_of(skeleton_at(skeleton), joint)
        point, rotation = place(local, point), multiply(local[1] if own else frame(local), rotation)
        joint, own, scale = parent_of(skeleton, joint), False, scale * even_scale(local)
    return point, unit_rotation(rotation), scale


@inlined
def turn_in_model(skeleton: Address, joint: int, rotation: Quaternion, turn: Quaternion) -> None:
    """Turns a joint that has `rotation` in model space by a turn of that space, of any length."""
    x, y, z = rotate(inverse(rotation), turn[:3])
    own = x, y, z, turn[3]
    write_local(
        skeleton, ROTATION, joint, unit_rotation(multiply(read_local(skeleton, ROTATION, joint), own))
    )


@inlined
def axes_in_model(skeleton: Address, joint: int) -> Axes:
    origin = locate(skeleton, joint, ORIGIN)[0]
    return (
        minus(locate(skeleton, joint, (1.0, 0.0, 0.0))[0], origin),
        minus(locate(skeleton, joint, (0.0, 1.0, 0.0))[0], origin),
        minus(locate(skeleton, joint, (0.0, 0.0, 1.0))[0], origin),
    )


@compiled
def moved_translation(skeleton: Address, joint: int, step: Vector) -> Quaternion:
    """A joint's translation after a step in model space, with a w of 0.

    It is the present one under a scale of zero, or for a step that is not finite.
    """
    axes = axes_in_model(skeleton, parent_of(skeleton, joint))
    present = read_local(skeleton, TRANSLATION, joint)
    x, y, z = plus(present[:3], along_axes(axes, step), 1.0)
    return (x, y, z, 0.0) if abs(x) + abs(y) + abs(z) < 1e18 else present


@compiled
def move_in_model(skeleton: Address, joint: int, step: Vector) -> None:
    write_local(skeleton, TRANSLATION, joint, moved_translation(skeleton, joint, step))
