"""Keeps a camera on a character."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import Floats, as_vector, finite
from engine_plugin.ecs.links import Link
from engine_plugin.ecs.saved import check_keys
from engine_plugin.ecs.settings import TINY, Check, Settings, entity_or_none, layer_bits, number

_STEEPEST = 1.55  # straight down, a camera has no left and right


@dataclass(eq=False)
class FollowCamera(Settings):
    """Places its entity's Transform `distance` from a point, looking at it. See `install_gameplay`.

    The point is `offset` from the position of `target`, along the world's axes, or with no target `offset`
    itself. A collider or the floor in between brings the camera closer. When the target is deleted,
    `target` becomes None and `offset` the last point.
    """

    target: int | None = None
    distance: float = 5.0
    _: KW_ONLY
    offset: ArrayLike = (0.0, 1.2, 0.0)
    yaw: float = 0.0  # the heading that it looks along, as `Transform.yaw`
    pitch: float = 0.3  # how far it looks down
    min_distance: float = 1.0  # the limits of `zoom`
    max_distance: float = 20.0
    min_pitch: float = -0.3  # the limits of `orbit`
    max_pitch: float = 1.4
    smoothing: float = 0.12  # seconds in which it catches up by about two thirds
    radius: float = 0.2  # how far it keeps from walls
    collides_with: int = -1  # the collision layers that it minds, as bits

    _checks: ClassVar[dict[str, Check]] = {
        "target": entity_or_none,
        "offset": as_vector,
        "yaw": number(),
        "collides_with": layer_bits,
        **dict.fromkeys(("distance", "min_distance", "max_distance"), number(TINY)),
        **dict.fromkeys(("pitch", "min_pitch", "max_pitch"), number(-_STEEPEST, _STEEPEST)),
        **dict.fromkeys(("smoothing", "radius"), number(0)),
    }

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "target":
            vars(self)["_link"] = Link(self.target)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._checks}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)

    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game: every setting but `target`."""
        state = {name: getattr(self, name) for name in self._checks if name != "target"}
        return state | {"offset": list(state["offset"])}

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Takes what `get_state` gave. On an error, nothing changes."""
        check_keys(state, self.get_state(), "FollowCamera", added=["collides_with"])
        checked = FollowCamera(None, **state)
        vars(self).update({name: getattr(checked, name) for name in state})

    def orbit(self, yaw: float, pitch: float = 0.0) -> None:
        """Adds to both angles."""
        yaw, pitch = finite(yaw, "yaw"), finite(pitch, "pitch")
        self.yaw = math.remainder(self.yaw + yaw, math.tau)
        self.pitch = min(max(self.pitch + pitch, self.min_pitch), self.max_pitch)

    def zoom(self, factor: float) -> None:
        """Multiplies the distance."""
        distance = self.distance * finite(factor, "factor", 0)
        self.distance = min(max(distance, self.min_distance), self.max_distance)

    def direction(self, right: float, ahead: float) -> Floats:
        """A stick's tilt as a level vector in the world, as this camera sees right and ahead."""
        sin, cos = math.sin(self.yaw), math.cos(self.yaw)
        right, ahead = finite(right, "right"), finite(ahead, "ahead")
        return np.array([ahead * sin - right * cos, 0.0, ahead * cos + right * sin])


def target_link(camera: FollowCamera) -> Link:
    link: Link = vars(camera)["_link"]
    return link
