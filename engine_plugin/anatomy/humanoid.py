"""Which joint of a rig plays which part of a body."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from types import MappingProxyType

import numpy as np

from engine_plugin.anatomy.details import find_details
from engine_plugin.anatomy.detect import find_roles
from engine_plugin.anatomy.figure import Figure
from engine_plugin.anatomy.sampling import Takes
from engine_plugin.anatomy.t_pose import TPose
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.errors import unknown_name
from engine_plugin.assets.immutable import Immutable
from engine_plugin.assets.names import ROLES
from engine_plugin.assets.rig import Joint, Rig, skin_of


class Humanoid(Immutable, Mapping[str, str]):
    """Role to joint name, with the VRM roles in snake case. Empty for a rig that is no humanoid.

    Directions and lengths are in model space.
    """

    def __init__(self, rig: Rig) -> None:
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
        """Its standing height without props, or the height at rest if it is no humanoid. Never 0."""
        figure = self._figure
        if figure.whole and self._t_pose.height > 0:
            return self._t_pose.height
        points = figure.skin_points if len(figure.skin_points) else figure.rest
        extents = np.ptp(points, axis=0)
        return float(extents[1] or extents.max() or 1.0)

    @cached_property
    def leg_length(self) -> float:
        """From hip to ankle, or to the floor where there is no foot. Without legs, half of `size`."""
        return self._figure.leg_length or self.size / 2

    @cached_property
    def details(self) -> Mapping[str, str]:
        """The joints of VRM's other roles: "jaw", "left_eye", "right_index_proximal" and so on."""
        found = find_details(self._figure, self._joints.get("head"))
        return MappingProxyType({role: self._rig.names[joint] for role, joint in found.items()})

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

    @cached_property
    def _figure(self) -> Figure:
        return Figure(self._rig, self._joints)

    @cached_property
    def _t_pose(self) -> TPose:
        return TPose(self._figure, Takes(self._rig, skin_of(self._rig).motions))


def role_joints(rig: Rig) -> Mapping[str, int]:
    """The index of the joint of each role that the rig has."""
    return rig.humanoid._joints


def figure_of(rig: Rig) -> Figure:
    return rig.humanoid._figure


def t_pose_of(rig: Rig) -> TPose:
    return rig.humanoid._t_pose


def joint_index(rig: Rig, joint: Joint, user: str) -> int:
    """`rig.index`, with the error of `Humanoid.require` for a role that the rig lacks."""
    try:
        return rig.index(joint)
    except KeyError as error:
        unknown = error
    if isinstance(joint, str) and joint in ROLES:
        rig.humanoid.require(joint, user=user)
    raise unknown
