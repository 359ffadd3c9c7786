"""Single 3-vectors and rotations, where numpy's general routines cost more than the arithmetic."""

import math

import numpy as np

from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats

_AXES = np.concatenate([np.eye(3), -np.eye(3)]) + 0.0


def length(vector: Floats) -> float:
    return math.hypot(*vector.tolist())


def unit(vector: Floats) -> Floats:
    """A zero vector stays zero."""
    size = length(vector)
    return vector / size if size > 1e-30 else np.zeros(3)


def cross(a: Floats, b: Floats) -> Floats:
    (ax, ay, az), (bx, by, bz) = a.tolist(), b.tolist()
    return np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])


def dots(a: Floats, b: Floats) -> Floats:
    """Dot products over any leading axes."""
    return np.asarray(np.einsum("...i,...i->...", a, b))


def flattened(vector: Floats, normal: Floats) -> Floats:
    """The vector without its part along a unit normal."""
    return vector - normal * float(vector @ normal)


def degrees_between(a: Floats, b: Floats) -> float:
    return math.degrees(math.atan2(length(cross(a, b)), float(a @ b)))


def snapped(direction: Floats, degrees: float) -> Floats:
    """The nearest of the model's axes, if it is within this angle."""
    nearest: Floats = _AXES[np.argmax(_AXES @ direction)]
    return nearest if degrees_between(nearest, direction) < degrees else direction


def basis(first: Floats, second: Floats) -> Floats:
    """A rotation matrix whose first column is along `first`, and whose second is nearest to `second`."""
    x = unit(first) if length(first) > 1e-30 else np.array([1.0, 0.0, 0.0])
    y = flattened(unit(second), x)
    y = unit(y if length(y) > 1e-6 else flattened(np.eye(3)[np.argmin(np.abs(x))], x))
    return np.column_stack([x, y, cross(x, y)])


def turn_onto(first: Floats, second: Floats, new_first: Floats, new_second: Floats) -> Floats:
    """The quaternion that takes one direction onto another exactly, and a second as nearly as it can."""
    return quaternions.from_matrix(basis(new_first, new_second) @ basis(first, second).T)


def shortest_turn(start: Floats, stop: Floats) -> Floats:
    """Quaternions that take directions onto others, over any leading axes. None, if they are opposite."""
    a, b = quaternions.normalize(start), quaternions.normalize(stop)
    turn = np.concatenate([np.cross(a, b), 1 + (a * b).sum(axis=-1, keepdims=True)], axis=-1)
    return quaternions.unit_rotations(turn)
