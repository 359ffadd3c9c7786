"""One part of a model: triangles with one material."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets import limits
from engine_plugin.assets.arrays import Floats, Ints, float_array, frozen, index_array
from engine_plugin.assets.colors import srgb_to_linear
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.immutable import Immutable, replaced
from engine_plugin.assets.material import Material, Texture
from engine_plugin.assets.quaternions import normalize
from engine_plugin.assets.rig import Joint, Rig

_PLAIN = Material(color=(0.8, 0.8, 0.8))


class Skin(Immutable):
    """The joints that a mesh was bound to. Each inverse bind takes a vertex into its joint's space."""

    def __init__(self, joints: ArrayLike, inverse_binds: ArrayLike) -> None:
        self.joints = index_array(joints, (None,), "skin joints", limits.MAX_JOINTS)
        self.inverse_binds = float_array(inverse_binds, (len(self.joints), 4, 4), "inverse binds", np.float64)


class MorphTarget(NamedTuple):
    """What a morph adds to a mesh at weight 1."""

    morph: int  # index into rig.morphs
    positions: Floats  # (vertices, 3)
    normals: Floats | None = None


class MaterialMorph(NamedTuple):
    """What a morph makes of a part's material at weight 1."""

    morph: int  # index into rig.morphs
    setting: str  # One of MORPHED_SETTINGS.
    value: tuple[float, ...]  # RGBA, or for "texture_transform" the offset and then the scale.


MORPHED_SETTINGS = (
    *("color", "emissive", "texture_transform"),
    *("shade_color", "matcap_color", "rim_color", "outline_color"),
    "visible",  # It has no value. The part shows while the weight is at least a half.
)
ALWAYS = 0.0, math.inf
LEVEL_ERRORS = tuple(2 ** (level / 2) / 1000 for level in range(12))  # They are shares of the model's size.


class Levels(NamedTuple):
    """A part's simplified triangles, for each of LEVEL_ERRORS."""

    whole: int  # The triangles of the model that they were made for.
    triangles: tuple[Ints, ...]


class Mesh(Immutable):
    """Triangles, counter-clockwise from outside, that follow a rig in one of three ways.

    Skinned: `joints` and `weights`, (vertices, n). `joints` index `skin.joints`, or without a skin the rig
    itself, bound in its rest pose. The strongest eight weights are kept, sorted and normalised, and a vertex
    with none stays put. Rigid: the vertices are in the space of `node`. With neither, they are in model
    space. Without `normals` the faces are flat.

    A `hidden` part waits for `SkinnedMesh.show`. `detail` makes it one level of detail: it is drawn while the
    height of the view at the entity, in the model's units, is from the first number up to the second.
    `dual_quaternion` is how its author skinned it.
    """

    def __init__(
        self,
        positions: ArrayLike,
        triangles: ArrayLike,
        *,
        name: str = "mesh",
        normals: ArrayLike | None = None,
        uvs: ArrayLike | None = None,
        colors: ArrayLike | None = None,
        tangents: ArrayLike | None = None,
        joints: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        skin: Skin | None = None,
        node: Joint | None = None,
        material: Material | None = None,
        morph_targets: Iterable[MorphTarget] = (),
        second_uvs: ArrayLike | None = None,
        hidden: bool = False,
        detail: tuple[float, float] = ALWAYS,
        dual_quaternion: bool = False,
    ) -> None:
        self.name = str(name)  # parts may share a name, and then hide and show together
        self.joints: Ints | None
        self.weights: Floats | None
        self.skin = skin
        self.node = node
        self.material = material or _PLAIN
        self.hidden, self.detail = bool(hidden), checked_detail(detail)
        self.dual_quaternion = bool(dual_quaternion)
        self._origin: Rig | None = None
        self._levels: Levels | None = None
        self._material_morphs: tuple[MaterialMorph, ...] = ()
        try:
            self.positions = float_array(positions, (None, 3), "positions")
            count = len(self.positions)
            self.triangles = index_array(triangles, (None, 3), "triangles", count)
            self.normals = self._optional(normals, 3, "normals")
            self.uvs = self._optional(uvs, 2, "uvs")
            self.second_uvs = self._optional(second_uvs, 2, "second_uvs")
            self.colors = self._colors(colors)  # linear RGBA
            self.tangents = self._optional(tangents, 4, "tangents")  # w is the bitangent's sign
            self.joints, self.weights = self._influences(joints, weights)
            self.morph_targets = tuple(
                MorphTarget(
                    int(index_array(target.morph, (), "morph", limits.MAX_MORPHS)),
                    float_array(target.positions, (count, 3), "morph positions"),
                    self._optional(target.normals, 3, "morph normals"),
                )
                for target in morph_targets
            )
        except ModelError as error:
            raise ModelError(f"mesh {self.name!r}: {error}") from None

    def __repr__(self) -> str:
        return f"<Mesh {self.name!r}, {len(self.positions)} vertices>"

    @classmethod
    def from_trimesh(cls, mesh: Any, **options: Any) -> "Mesh":
        """A `trimesh.Trimesh` with its colours or texture. `options` are those of `Mesh`, and win."""
        found: dict[str, Any] = {"normals": smooth_normals(mesh.vertices, mesh.faces)}
        visual = mesh.visual
        if visual.kind == "texture":
            if visual.uv is not None:
                found["uvs"] = np.asarray(visual.uv) * (1, -1) + (0, 1)
            source = visual.material
            image = getattr(source, "baseColorTexture", None) or getattr(source, "image", None)
            texture = None if image is None or visual.uv is None else Texture(image)
            color = (1.0, 1.0, 1.0) if texture else tuple(_linear(source.main_color))
            found["material"] = Material(name=source.name or "", color=color, texture=texture)
        elif visual.kind == "vertex":
            found |= {"colors": _linear(visual.vertex_colors), "material": Material()}
        elif visual.kind == "face":
            colors = np.ones((len(mesh.vertices), 4))
            colors[mesh.faces] = _linear(visual.face_colors)[:, None]
            found |= {"colors": colors, "material": Material()}
        return cls(mesh.vertices, mesh.faces, **(found | options))

    def _optional(self, values: ArrayLike | None, width: int | None, what: str) -> Floats | None:
        return None if values is None else float_array(values, (len(self.positions), width), what)

    def _colors(self, values: ArrayLike | None) -> Floats | None:
        colors = self._optional(values, None, "colors")
        if colors is not None and colors.shape[1] == 3:
            colors = np.pad(colors, ((0, 0), (0, 1)), constant_values=1)
        return self._optional(colors, 4, "colors")

    def _influences(
        self, joints: ArrayLike | None, weights: ArrayLike | None
    ) -> tuple[Ints, Floats] | tuple[None, None]:
        if joints is None and weights is None and self.skin is None:
            return None, None
        if joints is None or weights is None:
            raise ModelError("a skinned mesh needs both joints and weights")
        amounts = np.maximum(float_array(weights, (len(self.positions), None), "weights"), 0)
        if np.shape(joints) != amounts.shape or not amounts.shape[1]:
            raise ModelError(f"joints have shape {np.shape(joints)}, but weights {amounts.shape}")
        count = limits.MAX_JOINTS if self.skin is None else max(1, len(self.skin.joints))
        # Exporters leave anything in the slots that have no weight.
        indices = index_array(np.where(amounts > 0, joints, 0), amounts.shape, "joints", count)
        used = int(np.clip((amounts > 0).sum(axis=1).max(initial=1), 1, limits.MAX_WEIGHTS))
        strongest = np.argsort(-amounts, axis=1, kind="stable")[:, :used]
        kept = np.take_along_axis(amounts, strongest, axis=1)
        total = kept.sum(axis=1, keepdims=True)
        return frozen(np.take_along_axis(indices, strongest, 1)), frozen(kept / np.where(total > 0, total, 1))


def checked_detail(detail: tuple[float, float]) -> tuple[float, float]:
    near, far = detail
    if not 0 <= near <= far:
        raise ModelError(f"detail must be two heights, from 0 up, not {detail!r}")
    return float(near), float(far)


def switches_of(mesh: Mesh) -> list[int]:
    """The morphs that must all be on for it to show."""
    return [one.morph for one in mesh._material_morphs if one.setting == "visible"]


def made_for(mesh: Mesh, rig: Rig | None) -> Mesh:
    """A copy that knows which rig its indices refer to, so that another rig can find them by name."""
    return replaced(mesh, _origin=rig)


def origin_of(mesh: Mesh) -> Rig | None:
    """The rig of the mesh's file. A mesh made in code has none, and fits any rig by index."""
    return mesh._origin


def material_morphs(mesh: Mesh) -> tuple[MaterialMorph, ...]:
    return mesh._material_morphs


def with_material_morphs(mesh: Mesh, morphs: Iterable[MaterialMorph]) -> Mesh:
    return replaced(mesh, _material_morphs=tuple(morphs))


def levels_of(mesh: Mesh) -> Levels | None:
    """Those that were baked into its file."""
    return vars(mesh).get("_levels")  # A mesh that the first release pickled has none.


def with_levels(mesh: Mesh, levels: Levels) -> Mesh:
    return replaced(mesh, _levels=levels)


def morphs_used(mesh: Mesh) -> set[int]:
    """Those that move it, or change its material."""
    return {one.morph for one in mesh.morph_targets} | {one.morph for one in mesh._material_morphs}


def smooth_normals(positions: ArrayLike, triangles: ArrayLike) -> Floats:
    """Per vertex, the mean of its faces' normals, weighted by area."""
    points, faces = np.asarray(positions, dtype=np.float64), np.asarray(triangles).reshape(-1, 3)
    a, b, c = points[faces.T]
    areas = np.repeat(np.cross(b - a, c - a), 3, axis=0)
    return normalize(np.stack([np.bincount(faces.ravel(), axis, len(points)) for axis in areas.T], axis=1))


def _linear(srgb_bytes: ArrayLike) -> Floats:
    return srgb_to_linear(np.asarray(srgb_bytes) / 255)
