"""A hierarchy of joints, and a pose of it."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets import limits, quaternions
from engine_plugin.assets.arrays import Floats, Ints, float_array, frozen, index_array
from engine_plugin.assets.avatar import NO_AVATAR, Avatar
from engine_plugin.assets.errors import ModelError, UnknownNameError, unknown_name
from engine_plugin.assets.immutable import Immutable, replaced
from engine_plugin.assets.names import DETAIL_ROLES, ROLES, NameMatcher
from engine_plugin.assets.parts import checked_parts
from engine_plugin.assets.skin_sample import NO_SKIN, SkinSample

if TYPE_CHECKING:
    from engine_plugin.anatomy.anatomy import Anatomy
    from engine_plugin.anatomy.humanoid import Humanoid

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
        self._declared_roles = dict(self._named_roles(roles or {}))
        self._declared_anatomy: dict[str, Any] = {}
        self._skin = NO_SKIN
        self._avatar = NO_AVATAR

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

    @property
    def declared_roles(self) -> Mapping[str, str | None]:
        """The roles that the file or `with_roles` gave."""
        return MappingProxyType(self._declared_roles)

    @cached_property
    def humanoid(self) -> "Humanoid":
        """Role to joint name, such as `rig.humanoid["left_upper_arm"]`."""
        from engine_plugin.anatomy.humanoid import Humanoid

        return Humanoid(self)

    @cached_property
    def anatomy(self) -> "Anatomy":
        """The legs, spine, head, tails and wings of any creature, and which way it faces."""
        from engine_plugin.anatomy.anatomy import Anatomy

        return Anatomy(self)

    @property
    def avatar(self) -> Avatar:
        """A VRM file's expressions, spring bones, constraints and licence."""
        return self._avatar

    @property
    def declared_anatomy(self) -> Mapping[str, Any]:
        """The parts that the file or `with_anatomy` gave."""
        return MappingProxyType(self._declared_anatomy)

    def with_anatomy(self, **parts: Any) -> "Rig":
        """A copy with these attributes of `anatomy` given by hand, such as `head="Skull"` or `wings=[]`."""
        return _variant(
            self,
            _declared_anatomy=self._declared_anatomy
            | checked_parts(parts, self.names, self.parents.tolist(), self._named_index),
        )

    def with_roles(self, **roles: Joint | None) -> "Rig":
        """A copy in which these humanoid roles are given by hand. Their joints give up any earlier role."""
        given = dict(self._named_roles(roles))
        kept = {
            role: name for role, name in self.declared_roles.items() if not name or name not in given.values()
        }
        return _variant(self, _declared_roles=kept | given)

    def index(self, joint: Joint) -> int:
        """The index of a joint. An exact name wins, then a role, then a name without exporter prefixes."""
        if isinstance(joint, str) and joint not in self._indices:
            if joint in ROLES:
                joint = self.humanoid.get(joint, joint)
            elif joint in DETAIL_ROLES:
                joint = self.humanoid.details.get(joint, joint)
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

    def _named_roles(self, roles: Mapping[str, Joint | None]) -> Iterable[tuple[str, str | None]]:
        for role, joint in roles.items():
            if role not in ROLES and role not in DETAIL_ROLES:
                raise unknown_name("humanoid role", role, ROLES + DETAIL_ROLES)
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
        roles = ascii([*sorted(self.declared_roles.items()), *sorted(self.declared_anatomy.items())]).encode()
        avatar = ascii(self._avatar._replace(thumbnail=b"")[:]).encode()
        parts = [self._structure, roles, avatar, *(array.tobytes() for array in arrays)]
        return hashlib.sha256(b"".join(parts)).digest()


class Pose(Immutable):
    """Each joint's translation, rotation and scale in its parent's space, and the morph weights."""

    def __init__(
        self,
        rig: Rig,
        translations: ArrayLike,
        rotations: ArrayLike,
        scales: ArrayLike,
        morph_weights: ArrayLike = (),
    ) -> None:
        count = len(rig)
        self.rig = rig
        self.translations = float_array(translations, (count, 3), "joint translations", np.float64)
        given = float_array(rotations, (count, 4), "joint rotations", np.float64)
        self.rotations = frozen(quaternions.unit_rotations(given))
        self.scales = float_array(scales, (count, 3), "joint scales", np.float64)
        self.morph_weights = float_array(morph_weights, (len(rig.morphs),), "morph weights", np.float64)

    @cached_property
    def matrices(self) -> Floats:
        """(joints, 4, 4): every joint in model space."""
        matrices = model_matrices(self.rig.parents, self.translations, self.rotations, self.scales)
        if not np.isfinite(matrices).all():
            raise ModelError("the joints' scales multiply to infinity")
        return frozen(matrices)

    def joint_matrix(self, joint: Joint) -> Floats:
        """The joint's 4x4 matrix in model space."""
        return np.array(self.matrices[self.rig.index(joint)])

    def joint_position(self, joint: Joint) -> Floats:
        """The joint's position in model space."""
        return self.joint_matrix(joint)[:3, 3]


def model_matrices(parents: Ints, translations: Floats, rotations: Floats, scales: Floats) -> Floats:
    """Model-space matrices (..., joints, 4, 4) of local poses (..., joints, 3 or 4)."""
    matrices = quaternions.compose(translations, rotations, scales)
    ancestors = np.array(parents)
    with np.errstate(over="ignore", invalid="ignore"):
        while (pending := np.flatnonzero(ancestors >= 0)).size:  # each round doubles the depth covered
            above = ancestors[pending]
            matrices[..., pending, :, :] = matrices[..., above, :, :] @ matrices[..., pending, :, :]
            ancestors[pending] = ancestors[above]
    return matrices


def morph_indices(rig: Rig, morph: str | int) -> list[int]:
    """Every morph that has this name, or the one with this index."""
    if isinstance(morph, str):
        found = [index for index, known in enumerate(rig.morphs) if known.name == morph]
        if not found:
            raise unknown_name("morph", morph, (known.name for known in rig.morphs))
        return found
    if not isinstance(morph, int | np.integer) or not 0 <= morph < len(rig.morphs):
        raise IndexError(f"morph index {morph!r} is out of range for {len(rig.morphs)} morphs")
    return [int(morph)]


def matcher_of(rig: Rig) -> NameMatcher:
    return rig._matcher


def identity_of(rig: Rig) -> bytes:
    """A digest that equal rigs share. As a key it keeps no rig alive."""
    return rig._identity


def skin_of(rig: Rig) -> SkinSample:
    """Empty, unless the rig is a model's. It does not count when rigs are compared."""
    return rig._skin


def with_skin(rig: Rig, skin: SkinSample) -> Rig:
    return _variant(rig, _skin=skin)


def with_avatar(rig: Rig, avatar: Avatar) -> Rig:
    return rig if avatar == rig.avatar else _variant(rig, _avatar=avatar)


def _variant(rig: Rig, **changes: object) -> Rig:
    twin = replaced(rig, **changes)
    vars(twin)["rest_pose"] = replaced(rig.rest_pose, rig=twin)  # A pose refers back to its rig.
    return twin
