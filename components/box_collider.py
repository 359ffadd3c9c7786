"""What stops a character."""

from typing import Any, Self

import numpy as np

from engine_plugin.assets.arrays import as_quaternion, as_vector
from engine_plugin.assets.model import CollisionBox
from engine_plugin.components.collider import Collider
from engine_plugin.kernels.physics.bodies import ColliderRecord
from engine_plugin.kernels.runtime.memory import Buffer


class BoxCollider(Collider):
    """Solid boxes that follow the entity's Transform: `BoxCollider(*model.collision_boxes)`.

    They stop a `CharacterMover` and a `FollowCamera`, and their tops are ground. See `install_gameplay`.
    """

    __slots__ = ("_boxes",)

    def __init__(self, *boxes: CollisionBox, layers: int = 1) -> None:
        self._boxes = tuple(map(_checked, boxes))
        shapes = Buffer.of([np.concatenate(box[:3]) for box in self._boxes], np.float64)
        self._core = ColliderRecord.of(box_count=len(boxes), boxes=shapes)
        self.layers = layers

    def __repr__(self) -> str:
        return f"BoxCollider({', '.join(map(repr, self._boxes))})"

    def _copy(self, memo: dict[Any, Any]) -> Self:
        return type(self)(*self._boxes, layers=self.layers)

    def _arguments(self) -> dict[str, Any]:
        return {"*": self._boxes}

    @property
    def boxes(self) -> tuple[CollisionBox, ...]:
        """In model space."""
        return self._boxes


def _checked(box: CollisionBox) -> CollisionBox:
    if not isinstance(box, CollisionBox):
        raise TypeError(
            f"BoxCollider takes boxes, as in BoxCollider(*model.collision_boxes), not {box!r:.80}"
        )
    half_extents = as_vector(box.half_extents, "half_extents")
    if min(half_extents) < 0:
        raise ValueError(f"half_extents must not be negative, not {box.half_extents!r}")
    center, rotation = as_vector(box.center, "center"), as_quaternion(box.rotation, "rotation")
    return CollisionBox(center, half_extents, rotation, box.name)
