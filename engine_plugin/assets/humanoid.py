"""Which joint of a rig plays which part of a body."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engine_plugin.assets.rig import Rig

_SIDED = ("shoulder", "upper_arm", "lower_arm", "hand", "upper_leg", "lower_leg", "foot", "toes")
ROLES = (
    *("hips", "spine", "chest", "upper_chest", "neck", "head"),
    *(f"{side}_{part}" for side in ("left", "right") for part in _SIDED),
)


class Humanoid(Mapping[str, str]):
    """Role to joint name, with the VRM roles in snake case."""

    def __init__(self, rig: "Rig") -> None:
        self._joints = {role: name for role, name in rig.declared_roles.items() if name is not None}

    def __getitem__(self, role: str) -> str:
        return self._joints[role]

    def __iter__(self) -> Iterator[str]:
        return iter(self._joints)

    def __len__(self) -> int:
        return len(self._joints)
