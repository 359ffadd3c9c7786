"""Simple solids that move with a joint. Their numbers are in model space, in the rest pose."""

from typing import NamedTuple

from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import as_direction, as_vector, finite
from engine_plugin.assets.rig import Joint


class Capsule(NamedTuple):
    """All within `radius` of a line. Without a `joint` it moves with the model. `mass` is in kilograms."""

    joint: Joint | None
    start: ArrayLike
    end: ArrayLike
    radius: float
    mass: float = 1.0


class Sphere(NamedTuple):
    """It can stand wherever a `Capsule` can."""

    joint: Joint | None
    center: ArrayLike
    radius: float
    mass: float = 1.0


class Plane(NamedTuple):
    """All that is behind a point, for a `SpringChain` to keep out of.

    `Plane()` is the ground at the origin.
    """

    joint: Joint | None = None
    point: ArrayLike = (0, 0, 0)
    normal: ArrayLike = (0, 1, 0)


def checked_capsule(shape: object) -> Capsule:
    """As plain numbers, which can be hashed."""
    if isinstance(shape, Sphere):
        shape = Capsule(shape.joint, shape.center, shape.center, shape.radius, shape.mass)
    if not isinstance(shape, Capsule):
        raise TypeError(f"a shape must be a Capsule or a Sphere, not {shape!r:.80}")
    of = f"of the shape on {shape.joint!r}"
    return Capsule(
        shape.joint,
        as_vector(shape.start, f"the start {of}"),
        as_vector(shape.end, f"the end {of}"),
        finite(shape.radius, f"the radius {of}", 1e-6, 1e6),
        finite(shape.mass, f"the mass {of}", 1e-9, 1e12),
    )


def checked_plane(plane: Plane) -> Plane:
    return Plane(
        plane.joint, as_vector(plane.point, "a plane's point"), as_direction(plane.normal, "a plane's normal")
    )
