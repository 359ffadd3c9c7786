"""Makes an entity follow a joint of another."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import ORIGIN, UNTURNED, as_quaternion, as_vector, finite
from engine_plugin.assets.errors import unknown_name
from engine_plugin.assets.rig import Joint
from engine_plugin.ecs.component import Component, Watcher
from engine_plugin.ecs.links import Link
from engine_plugin.ecs.saved import check_keys
from engine_plugin.ecs.settings import entity_or_none
from engine_plugin.kernels.world.attachments import AttachmentRecord

_SPACES = ("joint", "model")


@dataclass(eq=False, slots=True)
class AttachmentCore:
    record: AttachmentRecord
    parent: Link
    watcher: Watcher
    joint: Joint | None = None


class Following(Component[AttachmentCore]):
    """The base of what keeps an entity on another."""

    __slots__ = ()

    def _copy(self, memo: dict[Any, Any]) -> Self:
        twin: Any = type(self)(self.parent)  # type: ignore[call-arg]
        twin.set_state(self._state())
        twin._core.parent = self._core.parent.copy()
        return cast(Self, twin)

    def _arguments(self) -> dict[str, Any]:
        return {"parent": None}

    def _settings(self) -> dict[str, Any]:
        return {"parent": self.parent}

    @property
    def parent(self) -> int | None:
        """None lets go. Setting a `Grip`'s measures prop and holder again, as after a change of scale."""
        return self._core.parent.entity

    @parent.setter
    def parent(self, parent: int | None) -> None:
        self._core.parent = Link(entity_or_none(parent, "parent"))
        self._core.watcher.notify()


class Attachment(Following):
    """Sets the entity's Transform, in every tick, to a joint of `parent`, or without one to its Transform.

    `position` and `rotation` are an offset along the joint's own axes. With `space="model"` they are along
    the axes that the parent's model has while the joint is at rest, so a rider is upright on any bone.
    With `scale=None` the entity keeps its own scale, and `position` is in the world's units. With a number,
    both follow the parent's size. A joint's scale at rest never counts.

    When the parent is deleted, `parent` becomes None and the entity stays where it is, unless
    `delete_with_parent` is set.
    """

    __slots__ = ("delete_with_parent",)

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
        self._core = AttachmentCore(AttachmentRecord(upright=space == "model"), Link(None), Watcher())
        self.parent, self.joint = parent, joint
        self.position, self.rotation, self.scale = position, rotation, scale
        self.delete_with_parent = bool(delete_with_parent)

    def __repr__(self) -> str:
        return f"Attachment({self.parent!r}, {self.joint!r})"

    @property
    def joint(self) -> Joint | None:
        return self._core.joint

    @joint.setter
    def joint(self, joint: Joint | None) -> None:
        if not isinstance(joint, str | int | np.integer | None):
            raise TypeError(f"joint must be a name, a role, an index or None, not {joint!r}")
        self._core.joint = int(joint) if isinstance(joint, np.integer) else joint
        self._core.watcher.notify()

    @property
    def position(self) -> ArrayLike:
        return self._core.record.x, self._core.record.y, self._core.record.z

    @position.setter
    def position(self, position: ArrayLike) -> None:
        self._core.record.x, self._core.record.y, self._core.record.z = as_vector(position, "position")

    @property
    def rotation(self) -> ArrayLike:
        return self._core.record.qx, self._core.record.qy, self._core.record.qz, self._core.record.qw

    @rotation.setter
    def rotation(self, rotation: ArrayLike) -> None:
        state = self._core.record
        state.qx, state.qy, state.qz, state.qw = as_quaternion(rotation, "rotation")

    @property
    def scale(self) -> float | None:
        return self._core.record.scale if self._core.record.scales else None

    @scale.setter
    def scale(self, scale: float | None) -> None:
        self._core.record.scale = 1.0 if scale is None else finite(scale, "scale")
        self._core.record.scales = scale is not None

    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game. It tells whether there is a parent, but not which: numbers change."""
        return {
            **{name: getattr(self, name) for name in ("joint", "scale", "delete_with_parent")},
            "attached": self.parent is not None,
            **{name: list(getattr(self, name)) for name in ("position", "rotation")},
            "space": _SPACES[self._core.record.upright],
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Takes what `get_state` gave. On an error, nothing changes."""
        check_keys(state, self.get_state(), "Attachment")
        loaded = Attachment(None, **{name: value for name, value in state.items() if name != "attached"})
        if not state["attached"]:
            self.parent = None
        for name in ("joint", "position", "rotation", "scale", "delete_with_parent"):
            setattr(self, name, getattr(loaded, name))
        self._core.record.upright = loaded._core.record.upright
