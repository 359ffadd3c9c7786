"""What a joint can be called: a humanoid role, or a name with any decorations that exporters add."""

import re
from collections.abc import Sequence

from engine_plugin.assets.errors import UnknownNameError

_SIDED = ("shoulder", "upper_arm", "lower_arm", "hand", "upper_leg", "lower_leg", "foot", "toes")
ROLES = (
    *("hips", "spine", "chest", "upper_chest", "neck", "head"),
    *(f"{side}_{part}" for side in ("left", "right") for part in _SIDED),
)
# VRM's other bones. They can be named, but `rig.humanoid` lists them apart.
DIGIT_ROLES = {
    side: (
        tuple(f"{side}_thumb_{bone}" for bone in ("metacarpal", "proximal", "distal")),
        *(
            tuple(f"{side}_{finger}_{bone}" for bone in ("proximal", "intermediate", "distal"))
            for finger in ("index", "middle", "ring", "little")
        ),
    )
    for side in ("left", "right")
}
DETAIL_ROLES = (
    *("left_eye", "right_eye", "jaw"),
    *(role for hand in DIGIT_ROLES.values() for digit in hand for role in digit),
)

_NAMESPACE = re.compile(r"^.*[:|]")
_PREFIX = re.compile(r"^(armature(\.?\d+)?_|mixamorig\d*_?)+(?=.)")
_SERIAL = re.compile(r"(?<=.)_\d{2,}$")


def _spellings(name: str) -> tuple[str, str]:
    """The name without case, namespace or prefix; and that without a serial number such as `_01`."""
    plain = _PREFIX.sub("", _NAMESPACE.sub("", name.lower()))
    return plain, _SERIAL.sub("", plain)


class NameMatcher:
    """Finds names in a list: the exact one wins, then the least cleaned one."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._exact = {name: index for index, name in enumerate(names)}
        self._plain: dict[str, list[int]] = {}
        self._bare: dict[str, list[int]] = {}
        for index, name in enumerate(names):
            plain, bare = _spellings(name)
            self._plain.setdefault(plain, []).append(index)
            self._bare.setdefault(bare, []).append(index)

    def candidates(self, name: str, *, renumbered: bool = False) -> list[int]:
        """The indices that match equally well. With `renumbered`, even `Hips_01` may match `Hips_07`."""
        if name in self._exact:
            return [self._exact[name]]
        plain, bare = _spellings(name)
        found = self._plain.get(plain) or self._bare.get(plain) or self._plain.get(bare)
        return found or (self._bare.get(bare, []) if renumbered else [])

    def only(self, name: str, candidates: Sequence[int]) -> int | None:
        """The one candidate, or None. More than one is an error that lists them."""
        if len(candidates) > 1:
            listed = ", ".join(repr(self._names[index]) for index in candidates)
            raise UnknownNameError(f"Joint name {name!r} is ambiguous: it could be {listed}.")
        return candidates[0] if candidates else None
