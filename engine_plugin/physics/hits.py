"""What rays find."""

from typing import NamedTuple

from engine_plugin.assets.arrays import Floats, Ints


class _Found(NamedTuple):
    distance: float
    entity: int | None  # None for the floor


class RayHit(_Found):
    """It unpacks and compares as `(distance, entity)`. The entity is None for the floor.

    `point` is on the surface, and `normal` is the surface's there, on the side that the ray came from.
    On `BodyShapes`, `joint` is the name of the one that carries the capsule, `role` is what that is on any
    rig, such as "head" or "left_hind", and `mass` is the whole body's, in kg. Elsewhere they are None.
    """

    point: Floats
    normal: Floats
    joint: str | None = None
    role: str | None = None
    mass: float | None = None


class RayHits(NamedTuple):
    """One entry a ray. A miss has an infinite distance and NaN vectors. It and the floor are entity -1."""

    distances: Floats
    entities: Ints
    points: Floats
    normals: Floats
    joints: Ints  # The index of a body's joint, or -1.
