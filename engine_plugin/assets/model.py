"""A rig with its meshes and clips."""

import os
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple
from warnings import warn

import numpy as np

from engine_plugin.assets import limits
from engine_plugin.assets.arrays import Floats, as_quaternion, as_vector, finite, frozen
from engine_plugin.assets.clip import Clip, Clips, curves_of, on_rig
from engine_plugin.assets.errors import ModelError, ModelWarning, unknown_name
from engine_plugin.assets.immutable import Immutable, derived, replaced
from engine_plugin.assets.mesh import Mesh, made_for, morphs_used, with_material_morphs
from engine_plugin.assets.model_light import ModelLight, checked_light
from engine_plugin.assets.quaternions import decompose
from engine_plugin.assets.rebinding import rebind
from engine_plugin.assets.rig import Joint, Pose, Rig, skin_of, with_skin
from engine_plugin.assets.skin_sample import sample_motions
from engine_plugin.assets.skinning import (
    Binding,
    bind_meshes,
    morphed_positions,
    sample_skin,
    skin_dual,
    skin_linear,
)

KEY_TOLERANCE = 5e-5


class CollisionBox(NamedTuple):
    """A box in model space."""

    center: tuple[float, ...]
    half_extents: tuple[float, ...]
    rotation: tuple[float, ...] = (0.0, 0.0, 0.0, 1.0)
    name: str = ""


class Model(Immutable):
    """Everything that one file holds. It needs no GL, and any number of entities can share it.

    `meshes` are `Mesh` or `trimesh.Trimesh` objects. Without a rig they are static scenery. `rig` is left as
    it is: `model.rig` is an equal one that also knows the extent of these meshes, such as soles and crown.
    The meshes of another file find their joints by name, with a `ModelWarning` where they do not fit.
    """

    def __init__(
        self,
        rig: Rig | None = None,
        meshes: Iterable[Any] = (),
        clips: Iterable[Clip] = (),
        *,
        name: str = "model",
        collision_boxes: Iterable[CollisionBox] = (),
        warnings: Iterable[str] = (),
        lights: Iterable[ModelLight] = (),
    ) -> None:
        if not isinstance(rig, Rig | None):
            raise TypeError(f"rig must be a Rig, not {rig!r}. For scenery, write Model(meshes=[...])")
        self.name = name
        given = tuple(mesh if isinstance(mesh, Mesh) else Mesh.from_trimesh(mesh) for mesh in meshes)
        bound, notes = (given, []) if rig is None else rebind(given, rig)
        self.meshes = bound
        for note in notes:
            warn(f"model {name!r}: {note}", ModelWarning, stacklevel=2)
        self.warnings = (*warnings, *notes)  # what had to be left out
        rig = Rig(["root"], [-1]) if rig is None else rig
        self.lights = tuple(
            checked_light(one._replace(joint=rig.names[rig.index(one.joint)])) for one in lights
        )
        self._declared_boxes = tuple(
            CollisionBox(
                as_vector(box.center, "center of a collision box"),
                as_vector(box.half_extents, "half_extents of a collision box"),
                as_quaternion(box.rotation, "rotation of a collision box"),
                box.name,
            )
            for box in collision_boxes
        )
        limits.check_limit(sum(len(m.positions) for m in self.meshes), limits.MAX_VERTICES, "vertices")
        limits.check_limit(sum(len(m.triangles) for m in self.meshes), limits.MAX_TRIANGLES, "triangles")
        for mesh in self.meshes:
            if max(morphs_used(mesh), default=-1) >= len(rig.morphs):
                raise ModelError(f"mesh {mesh.name!r} uses a morph beyond the rig's {len(rig.morphs)}")
        try:
            self._binding = bind_meshes(rig, self.meshes)
        except IndexError as error:
            raise ModelError(f"a mesh's node: {error}") from None
        clips = Clips(clips)
        if self.meshes and not len(skin_of(rig).joints):
            own = [(clip.duration, curves_of(clip)) for clip in clips]
            motions = skin_of(rig).motions or sample_motions(own)
            rig = with_skin(rig, sample_skin(self.meshes, self._binding)._replace(motions=motions))
        self.rig = rig
        self.clips = Clips(own_clip(rig, clip) for clip in clips)

    def __repr__(self) -> str:
        counts = f"{len(self.rig)} joints, {len(self.meshes)} parts, {len(self.clips)} clips"
        return f"<Model {self.name!r}: {counts}>"

    @cached_property
    def bounds(self) -> Floats:
        """(2, 3): the corners of the box around the rest pose, or around its joints if there is no mesh."""
        parts = zip(self.meshes, self._posed_parts(self.rig.rest_pose), strict=True)
        used = [points[np.flatnonzero(np.bincount(mesh.triangles.ravel()))] for mesh, points in parts]
        points = np.concatenate([np.zeros((0, 3)), *used])
        if not len(points):
            bones = self.rig.bones if self.rig.bones.size else slice(None)
            points = self.rig.rest_pose.matrices[bones, :3, 3] if len(self.rig) else np.zeros((1, 3))
        return frozen(np.array([points.min(axis=0), points.max(axis=0)]))

    @property
    def size(self) -> float:
        """The diagonal of `bounds`."""
        return float(np.linalg.norm(self.bounds[1] - self.bounds[0]))

    @property
    def weights_per_vertex(self) -> int:
        """The most weights that any vertex has."""
        return max((part.weights.shape[1] for part in self._binding.parts), default=1)

    @property
    def collision_boxes(self) -> tuple[CollisionBox, ...]:
        """The file's own boxes, or else one fitted around the rest pose."""
        if self._declared_boxes:
            return self._declared_boxes
        low, high = self.bounds
        return (CollisionBox(tuple(((low + high) / 2).tolist()), tuple(((high - low) / 2).tolist())),)

    def palette(self, pose: Pose) -> Floats:
        """(entries, 3, 4): the skinning matrices for a pose, such as `clip.sample(0.5)`."""
        if not pose.rig.matches(self.rig):
            raise ValueError(f"pose belongs to another rig than that of model {self.name!r}")
        with_model = np.concatenate([pose.matrices, np.eye(4)[None]])  # joint -1
        return np.asarray((with_model[self._binding.joints] @ self._binding.inverse_binds)[:, :3])

    def vertices(self, pose: Pose) -> Floats:
        """(vertices, 3): all parts in model space, morphed and skinned for a pose."""
        return np.concatenate([np.zeros((0, 3)), *self._posed_parts(pose)])

    def with_clips(self, *clips: Clip) -> "Model":
        """A copy with more clips. Each replaces a clip of its name.

        Clips are retargeted between humanoids, and between creatures of one build whose joints have other
        names. The rest are fitted by joint name, with a `ModelWarning` where the proportions differ.
        """
        from engine_plugin.formats.combine import with_clips

        return with_clips(self, Clips(clips))

    def with_clips_from(
        self, *sources: Any, scale: float = 1.0, up: Any = None, allow_folders: Any = ()
    ) -> "Model":
        """Like `with_clips`, with all clips of other files or models. The options are those of `load_model`.

        A file with one motion gives a clip named after the file.
        """
        from engine_plugin.formats.combine import with_clips_from

        return with_clips_from(self, sources, scale, up, allow_folders)

    def with_parts(
        self, other: "Model", *parts: str, replace: str | Iterable[str] = (), joint: Joint | None = None
    ) -> "Model":
        """A copy that wears these parts of another model, or all of them, without its own parts `replace`.

        Joints are matched by name, and else by role. Joints, morphs and springs that only the parts have are
        added to the rig. A loose piece with no skeleton, such as a helmet, is sized to go round `joint`.
        """
        from engine_plugin.anatomy.outfit import with_parts

        return with_parts(self, other, parts, replace, joint)

    def fitted(self, height: float | None = None) -> "Model":
        """A copy that stands on y = 0 at its origin and faces +Z, clips and all.

        `height` is in metres, without what it holds. None keeps the size.
        """
        from engine_plugin.formats.fitting import fitted

        return fitted(self, None if height is None else finite(height, "height", 1e-6, 1e6))

    def held_by(self, hand: str) -> tuple[str, ...]:
        """The rigid parts in "left_hand" or "right_hand", smallest first.

        Character packs put every weapon there at once, for the game to hide all but one.
        """
        from engine_plugin.anatomy.held import held_parts

        return held_parts(self, hand)

    def extract(self, part: str) -> "Model":
        """One rigid part, such as a weapon, as a model of its own, with the part's origin, axes and size."""
        meshes = [mesh for mesh in self.meshes if mesh.name == part]
        if not meshes:
            raise unknown_name("part", part, (mesh.name for mesh in self.meshes))
        if any(mesh.joints is not None for mesh in meshes):
            raise ValueError(f"part {part!r} is skinned, and only rigid parts can do without their rig")
        node = meshes[0].node
        matrix = np.eye(4) if node is None else self.rig.rest_pose.joint_matrix(node)
        rig = Rig(["root"], [-1], scales=decompose(matrix[None])[2])
        own = (
            made_for(with_material_morphs(replaced(mesh, node=0, morph_targets=(), hidden=False), ()), rig)
            for mesh in meshes
            if mesh.node == node
        )
        return Model(rig, own, name=part)

    def save(self, path: str | os.PathLike[str], *, tolerance: float = KEY_TOLERANCE) -> None:
        """Writes one standard GLB file, whole or not at all.

        A key is dropped if the curve stays within `tolerance` of it: in radians, as a share of the scale or
        of the model's size, or in morph weight.
        """
        from engine_plugin.formats.writer.glb import save_model

        save_model(self, path, tolerance)

    def with_roles(self, **roles: Joint | None) -> "Model":
        """A copy whose rig has these humanoid roles given by hand."""
        rig = self.rig.with_roles(**roles)
        return replaced(self, rig=rig, clips=Clips(on_rig(clip, rig) for clip in self.clips))

    def with_anatomy(self, **parts: Any) -> "Model":
        """A copy whose rig has these parts of its `anatomy` given by hand."""
        rig = self.rig.with_anatomy(**parts)
        return replaced(self, rig=rig, clips=Clips(on_rig(clip, rig) for clip in self.clips))

    def _posed_parts(self, pose: Pose) -> list[Floats]:
        palette = self.palette(pose)
        return [
            (skin_dual if is_dual(self) else skin_linear)(
                morphed_positions(mesh, pose.morph_weights), part, palette
            )
            for mesh, part in zip(self.meshes, self._binding.parts, strict=True)
        ]


def own_clip(rig: Rig, clip: Clip) -> Clip:
    """The clip as a model with this rig holds it."""
    if not clip.rig.matches(rig):
        raise ModelError(f"clip {clip.name!r} was made for another rig: use clip.bind(rig) or retarget")
    return on_rig(clip, rig)


def is_dual(model: Model) -> bool:
    """Whether most of its skin was made for dual quaternions. One method serves a whole entity."""
    skinned = (mesh for mesh in model.meshes if mesh.joints is not None)
    return derived(
        model, "dual", lambda: sum(len(m.positions) * (m.dual_quaternion - 0.5) for m in skinned) > 0
    )


def binding_of(model: Model) -> Binding:
    return model._binding


def declared_boxes(model: Model) -> tuple[CollisionBox, ...]:
    """The collision boxes that the file or the caller gave."""
    return model._declared_boxes
