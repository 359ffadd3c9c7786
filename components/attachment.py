"""Makes an entity follow a joint of another."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import as_quaternion, as_vector, finite
from engine_plugin.assets.errors import unknown_name
from engine_plugin.assets.rig import Joint
from engine_plugin.components.transform import ORIGIN, UNTURNED
from engine_plugin.ecs.component import Component
from engine_plugin.ecs.links import Link
from engine_plugin.ecs.settings import entity_or_none
from engine_plugin.kernels.runtime.memory import address_of
from engine_plugin.kernels.world.attachments import SocketRecord
from engine_plugin.layers.layer import Watcher

_SPACES = ("joint", "model")


class Attachment(Component):
    """Sets the entity's Transform, in every tick, to a joint of `parent`, or without one to its Transform.

    `position` and `rotation` are an offset along the joint's own axes. With `space="model"` they are along
    the axes that the parent's model has while the joint is at rest, so a rider is upright on any bone.
    With `scale=None` the entity keeps its own scale, and `position` is in the world's units. With a number,
    both follow the parent's size. A joint's scale at rest never counts.

    When the parent is deleted, `parent` becomes None and the entity stays where it is, unless
    `delete_with_parent` is set.
    """

    __slots__ = ("_address", "_joint", "_link", "_record", "_watcher", "delete_with_parent")

    def __init__(
        self,
        parent: int | None,
        joint: Joint | None = None,
        *,
        position: ArrayLike = ORIGIN,
        rotation: ArrayLike = UNTURNED,
        scale: float | None = None,
        space: Literal["joint", "model"] = "joint",
        delete_with_parent: bool = False,
    ) -> None:
        if space not in _SPACES:
            raise unknown_name("space", space, _SPACES)
        self._record = SocketRecord(upright=space == "model")
        self._address = address_of(self._record)
        self._watcher: Watcher | None = None
        self._link, self._joint = Link(None), joint
        self.parent, self.joint = parent, joint
        self.position, self.rotation, self.scale = position, rotation, scale
        self.delete_with_parent = bool(delete_with_parent)

    def __repr__(self) -> str:
        return f"Attachment({self.parent!r}, {self.joint!r})"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = type(self)(self.parent)
        twin.set_state(self.get_state())
        return twin

    @property
    def parent(self) -> int | None:
        """None lets go."""
        return self._link.to if isinstance(self._link.to, int) else None

    @parent.setter
    def parent(self, parent: int | None) -> None:
        self._link = Link(entity_or_none(parent, "parent"))
        self._changed()

    @property
    def joint(self) -> Joint | None:
        return self._joint

    @joint.setter
    def joint(self, joint: Joint | None) -> None:
        if not isinstance(joint, str | int | np.integer | None):
            raise TypeError(f"joint must be a name, a role, an index or None, not {joint!r}")
        self._joint = int(joint) if isinstance(joint, np.integer) else joint
        self._changed()

    @property
    def position(self) -> ArrayLike:
        return self._record.x, self._record.y, self._record.z

    @position.setter
    def position(self, position: ArrayLike) -> None:
        self._record.x, self._record.y, self._record.z = as_vector(position, "position")

    @property
    def rotation(self) -> ArrayLike:
        return self._record.qx, self._record.qy, self._record.qz, self._record.qw

    @rotation.setter
    def rotation(self, rotation: ArrayLike) -> None:
        state = self._record
        state.qx, state.qy, state.qz, state.qw = as_quaternion(rotation, "rotation")

    @property
    def scale(self) -> float | None:
        return self._record.scale if self._record.scales else None

    @scale.setter
    def scale(self, scale: float | None) -> None:
        self._record.scale = 1.0 if scale is None else finite(scale, "scale")
        self._record.scales = scale is not None

    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game. It tells whether there is a parent, but not which: numbers change."""
        return {
            **{name: getattr(self, name) for name in ("joint", "scale", "delete_with_parent")},
            "attached": self.parent is not None,
            **{name: list(getattr(self, name)) for name in ("position", "rotation")},
            "space": _SPACES[self._record.upright],
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Takes what `get_state` gave."""
        options = dict(state)
        loaded = Attachment(self.parent if options.pop("attached", True) else None, **options)
        for name in ("parent", "joint", "position", "rotation", "scale", "delete_with_parent"):
            setattr(self, name, getattr(loaded, name))
        self._record.upright = loaded._record.upright

    def _changed(self) -> None:
        if self._watcher:
            self._watcher[0][self._watcher[1]] = None
