"""Which joint of a rig plays which part of a body."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from engine_plugin.assets.anatomy.detect import find_roles
from engine_plugin.assets.anatomy.figure import Figure, Segment
from engine_plugin.assets.anatomy.stance import Stance
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.errors import unknown_name
from engine_plugin.assets.immutable import Immutable

if TYPE_CHECKING:
    from engine_plugin.assets.rig import Joint, Rig

_SIDED = ("shoulder", "upper_arm", "lower_arm", "hand", "upper_leg", "lower_leg", "foot", "toes")
ROLES = (
    *("hips", "spine", "chest", "upper_chest", "neck", "head"),
    *(f"{side}_{part}" for side in ("left", "right") for part in _SIDED),
)


class Humanoid(Immutable, Mapping[str, str]):
    """Role to joint name, with the VRM roles in snake case. Empty for a rig that is no humanoid.

    Directions and lengths are in model space. For the package's own use: `_joints` maps roles to indices,
    `_segments` describes the limbs at rest, and `_stance` is the T-pose.
    """

    def __init__(self, rig: "Rig") -> None:
        self._rig = rig
        found = find_roles(rig)
        self._joints = {role: found[role] for role in ROLES if role in found}

    def __getitem__(self, role: str) -> str:
        if role not in self._joints:
            if role in ROLES:
                raise KeyError(f"this rig has no {role}: name it with rig.with_roles({role}=...)")
            raise unknown_name("humanoid role", role, ROLES)
        return self._rig.names[self._joints[role]]

    def __contains__(self, role: object) -> bool:
        return role in self._joints

    def __iter__(self) -> Iterator[str]:
        return iter(self._joints)

    def __len__(self) -> int:
        return len(self._joints)

    def __repr__(self) -> str:
        return f"Humanoid({dict(self)})"

    @property
    def up(self) -> Floats:
        """The way the character stands, as a unit vector. +Y for a rig that is no humanoid."""
        return self._figure.up

    @property
    def forward(self) -> Floats:
        """The way it faces. +Z for a rig that is no humanoid."""
        return self._figure.forward

    @property
    def left(self) -> Floats:
        """Its own left: `cross(up, forward)`."""
        return self._figure.left

    @cached_property
    def size(self) -> float:
        """Its standing height. For a rig that is no humanoid, the height of its rest pose. Never 0."""
        figure = self._figure
        if figure.whole and self._stance.height > 0:
            return self._stance.height
        points = figure.flesh if len(figure.flesh) else figure.rest
        extents = np.ptp(points, axis=0)
        return float(extents[1] or extents.max() or 1.0)

    @cached_property
    def leg_length(self) -> float:
        """From hip to ankle, or to the floor where there is no foot. Without legs, half of `size`."""
        lengths = [segment.length for role, segment in self._segments.items() if role.endswith("leg")]
        legs = sum(role.endswith("upper_leg") for role in self._segments)
        return sum(lengths) / max(legs, 1) or self.size / 2

    def require(self, *roles: str, user: str = "This") -> None:
        """Raises a `ValueError` that names `user` and those of these roles that the rig lacks."""
        for role in roles:
            if role not in ROLES:
                raise unknown_name("humanoid role", role, ROLES)
        if missing := [role for role in roles if role not in self]:
            why = "which this rig lacks" if self else "and this rig does not look like a humanoid"
            example = ", ".join(f'{role}="..."' for role in missing)
            raise ValueError(
                f"{user} needs the humanoid role{'s' * (len(missing) > 1)} {', '.join(missing)}, {why}. "
                f"Name the joints with model.with_roles({example}) or rig.with_roles(...)"
            )

    def _index(self, joint: "Joint", user: str) -> int:
        """`rig.index`, with the error of `require` for a role that the rig lacks."""
        try:
            return self._rig.index(joint)
        except KeyError as error:
            unknown = error
        if isinstance(joint, str) and joint in ROLES:
            self.require(joint, user=user)
        raise unknown

    @cached_property
    def _figure(self) -> Figure:
        return Figure(self._rig, self._joints)

    @property
    def _segments(self) -> Mapping[str, Segment]:
        """By role, the rest direction, hinge and length of each upper and lower arm and leg."""
        return self._figure.segments

    @cached_property
    def _stance(self) -> Stance:
        return Stance(self._figure)
