"""What rays find."""

from typing import NamedTuple

from engine_plugin.assets.arrays import Floats, Ints


class _Found(NamedTuple):
    distance: float
    entity: int | None  # None for the floor


class RayHit(_Found):
    """It unpacks and compares as `(distance, entity)`. The entity is None for the floor.

    `point` is on the surface, and `normal` is the surface's there, on the side that the ray came from.
    `joint` is the name of the one that carries a capsule of `BodyShapes`, or None.
    """

    point: Floats
    normal: Floats
    joint: str | None = None


class RayHits(NamedTuple):
    """One entry a ray. A miss has an infinite distance and NaN vectors. It and the floor are entity -1."""

    distances: Floats
    entities: Ints
    points: Floats
    normals: Floats
    joints: Ints  # The index of a body's joint, or -1.
