"""A hierarchy of joints with a rest pose."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets import limits
from engine_plugin.assets.anatomy.flesh import NO_FLESH
from engine_plugin.assets.arrays import index_array
from engine_plugin.assets.errors import ModelError, UnknownNameError, unknown_name
from engine_plugin.assets.humanoid import ROLES, Humanoid
from engine_plugin.assets.immutable import Immutable
from engine_plugin.assets.names import NameMatcher
from engine_plugin.assets.pose import Pose

Joint: TypeAlias = str | int  # a name, a humanoid role or an index


class Morph(NamedTuple):
    """One animatable morph weight."""

    name: str  # several meshes may use one name, as a face and its teeth do
    joint: int  # the node that carries the mesh
    weight: float = 0.0  # at rest


class Rig(Immutable):
    """Every node of a model, parents first. Any node counts as a joint, whether or not a skin uses it.

    `parents` holds indices, with -1 for a root. The rest pose is local: each joint in its parent's space.
    `bones` are the joints that the file calls a skeleton, by default all of them.
    `roles` overrides what `humanoid` finds; None takes a role away.
    """

    _flesh = NO_FLESH  # set by the first model that gives the rig a mesh; no part of its identity

    def __init__(
        self,
        names: Sequence[str],
        parents: ArrayLike,
        translations: ArrayLike | None = None,
        rotations: ArrayLike | None = None,
        scales: ArrayLike | None = None,
        *,
        morphs: Iterable[Morph] = (),
        bones: Iterable[int] | None = None,
        roles: Mapping[str, Joint | None] | None = None,
    ) -> None:
        self.names = tuple(names)
        self.morphs = tuple(Morph(*morph) for morph in morphs)
        count = len(self.names)
        limits.check_limit(count, limits.MAX_JOINTS, "joints")
        limits.check_limit(len(self.morphs), limits.MAX_MORPHS, "morph targets")
        if not all(isinstance(name, str) and name for name in (*self.names, *(m.name for m in self.morphs))):
            raise ModelError("every joint and morph needs a name")
        self._indices = {name: index for index, name in enumerate(self.names)}
        if len(self._indices) < count:
            raise ModelError(f"joint name {Counter(self.names).most_common(1)[0][0]!r} is used twice")
        self.parents = index_array(parents, (count,), "parents", count, lowest=-1)
        for late in np.flatnonzero(self.parents >= np.arange(count)):
            raise ModelError(f"joint {self.names[late]!r} must come after its parent")
        index_array([morph.joint for morph in self.morphs], (None,), "joints of morphs", count)
        listed = range(count) if bones is None else sorted(set(bones))
        self.bones = index_array(listed, (None,), "bones", count)
        self.rest_pose = Pose(
            self,
            np.zeros((count, 3)) if translations is None else translations,
            np.tile([0, 0, 0, 1], (count, 1)) if rotations is None else rotations,
            np.ones((count, 3)) if scales is None else scales,
            [morph.weight for morph in self.morphs],
        )
        self.declared_roles = MappingProxyType(dict(self._named_roles(roles or {})))
        self._derived: dict[Any, Any] = {}  # what the runtime prepares from the rig, freed with it

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"<Rig of {len(self)} joints>"

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Rig) and self._identity == other._identity)

    def __hash__(self) -> int:
        return hash(self._identity)

    def matches(self, other: "Rig") -> bool:
        """Whether both have the same joints, parents and morphs, so that they can share clips and meshes."""
        return self is other or self._structure == other._structure

    @cached_property
    def humanoid(self) -> Humanoid:
        """Role to joint name, such as `rig.humanoid["left_upper_arm"]`."""
        return Humanoid(self)

    def with_roles(self, **roles: Joint | None) -> "Rig":
        """A copy in which these humanoid roles are given by hand. Their joints give up any earlier role."""
        rest = self.rest_pose
        given = dict(self._named_roles(roles))
        kept = {
            role: name for role, name in self.declared_roles.items() if not name or name not in given.values()
        }
        twin = Rig(
            self.names,
            self.parents,
            rest.translations,
            rest.rotations,
            rest.scales,
            morphs=self.morphs,
            bones=self.bones.tolist(),
            roles=kept | given,
        )
        if self._flesh is not NO_FLESH:
            twin._flesh = self._flesh
        return twin

    def index(self, joint: Joint) -> int:
        """The index of a joint. An exact name wins, then a role, then a name without exporter prefixes."""
        if isinstance(joint, str) and joint not in self._indices and joint in ROLES:
            joint = self.humanoid.get(joint, joint)
        try:
            return self._named_index(joint)
        except UnknownNameError:
            if self._matcher.candidates(str(joint)):  # ambiguous
                raise
            raise unknown_name("joint", joint, [*self.humanoid, *self.names]) from None

    def _named_index(self, joint: Joint) -> int:
        if isinstance(joint, str):
            index = self._indices.get(joint)
            if index is None:
                index = self._matcher.only(joint, self._matcher.candidates(joint))
            if index is None:
                raise unknown_name("joint", joint, self.names)
            return index
        if not isinstance(joint, int | np.integer):
            raise TypeError(f"joint must be a name, a role or an index, not {joint!r}")
        if not 0 <= joint < len(self.names):
            raise IndexError(f"joint index {joint} is out of range for a rig of {len(self)} joints")
        return int(joint)

    def _morph_indices(self, morph: str | int) -> list[int]:
        """Every morph that has this name, or the one with this index."""
        if isinstance(morph, str):
            found = [index for index, known in enumerate(self.morphs) if known.name == morph]
            if not found:
                raise unknown_name("morph", morph, (known.name for known in self.morphs))
            return found
        if not isinstance(morph, int | np.integer) or not 0 <= morph < len(self.morphs):
            raise IndexError(f"morph index {morph!r} is out of range for {len(self.morphs)} morphs")
        return [int(morph)]

    def _named_roles(self, roles: Mapping[str, Joint | None]) -> Iterable[tuple[str, str | None]]:
        for role, joint in roles.items():
            if role not in ROLES:
                raise unknown_name("humanoid role", role, ROLES)
            yield role, None if joint is None else self.names[self._named_index(joint)]

    @cached_property
    def _matcher(self) -> NameMatcher:
        return NameMatcher(self.names)

    @cached_property
    def _structure(self) -> bytes:
        described = ascii((self.names, [(morph.name, int(morph.joint)) for morph in self.morphs]))
        return hashlib.sha256(described.encode() + self.parents.tobytes()).digest()

    @cached_property
    def _identity(self) -> bytes:
        rest = self.rest_pose
        arrays = (rest.translations, rest.rotations, rest.scales, rest.morph_weights, self.bones)
        roles = ascii(sorted(self.declared_roles.items())).encode()
        return hashlib.sha256(b"".join([self._structure, roles, *(a.tobytes() for a in arrays)])).digest()
