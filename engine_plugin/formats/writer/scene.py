"""A model's joints, meshes and skins as glTF nodes.

glTF is stricter than a model: a node has one mesh, a skin names a joint once, its joints share a root, and
every vertex has a weight. Helper nodes without a transform bridge the gap, and loading drops them again.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pygltflib

from engine_plugin.assets.arrays import Floats, Ints
from engine_plugin.assets.material import all_textures
from engine_plugin.assets.mesh import Mesh, Skin, levels_of, material_morphs, smooth_normals, switches_of
from engine_plugin.assets.model import Model
from engine_plugin.assets.quaternions import normalize
from engine_plugin.assets.skinning import rest_skin
from engine_plugin.formats.gltf.baked import levels_checksum, part_fields, tagged
from engine_plugin.formats.gltf.document import Json
from engine_plugin.formats.gltf.lights import LIGHTS, written_lights
from engine_plugin.formats.gltf.pointers import VISIBILITY
from engine_plugin.formats.writer.binary_chunk import INDICES, VERTICES, BinaryChunk
from engine_plugin.formats.writer.materials import MaterialWriter


class SceneWriter:
    def __init__(self, model: Model, gltf: Any, buffer: BinaryChunk) -> None:
        self._model, self._gltf, self._buffer = model, gltf, buffer
        self._materials = MaterialWriter(gltf, buffer)
        self._parents: list[int] = model.rig.parents.tolist()
        self.morphs: dict[int, list[int]] = {}  # a node to the rig's morphs that its mesh has

    def write(self, on_part: Callable[[], None]) -> None:
        rig, rest = self._model.rig, self._model.rig.rest_pose
        for name, *pose in zip(
            rig.names, rest.translations, rest.rotations.clip(-1, 1), rest.scales, strict=True
        ):
            keys = zip(
                ("translation", "rotation", "scale"), pose, ([0] * 3, [0, 0, 0, 1], [1] * 3), strict=True
            )
            given = {key: value.tolist() for key, value, default in keys if value.tolist() != default}
            self._gltf.nodes.append(pygltflib.Node(name=name, **given))
        groups: dict[tuple[int, int | None, str, bool], list[tuple[int, Mesh]]] = {}
        skins = self._skin_indices()
        for index, mesh in enumerate(self._model.meshes):
            if len(mesh.triangles):
                node = -1 if mesh.node is None else rig.index(mesh.node)
                is_off = mesh.hidden or mesh.detail[0] > 0 or any(rest.morph_weights[switches_of(mesh)] < 0.5)
                groups.setdefault((node, skins.get(mesh), mesh.name, is_off), []).append((index, mesh))
        for (node, skin, name, is_off), parts in groups.items():
            if node < 0 or is_off or self._gltf.nodes[node].mesh is not None:
                node = self._helper(node, name)
            if is_off:  # This is for other programs.
                self._gltf.extensionsUsed += [VISIBILITY] * (VISIBILITY not in self._gltf.extensionsUsed)
                self._gltf.nodes[node].extensions[VISIBILITY] = {"visible": False}
            self._gltf.nodes[node].mesh, self._gltf.nodes[node].skin = self._mesh(node, parts, on_part), skin
        if lights := self._model.lights:
            self._gltf.extensionsUsed.append(LIGHTS)
            self._gltf.extensions[LIGHTS] = written_lights(lights)
        for number, light in enumerate(lights):
            node = rig.index(light.joint)
            node = self._helper(node, "light") if LIGHTS in self._gltf.nodes[node].extensions else node
            self._gltf.nodes[node].extensions[LIGHTS] = {"light": number}
        self._link()

    def _helper(self, parent: int, name: str) -> int:
        self._gltf.nodes.append(
            pygltflib.Node(name=f"{name}.{len(self._parents)}", extras=tagged(helper=True))
        )
        self._parents.append(parent)
        return len(self._parents) - 1

    def _link(self) -> None:
        tops = list(range(len(self._parents)))
        for node, parent in enumerate(self._parents):
            if parent >= 0:
                self._gltf.nodes[parent].children.append(node)
                tops[node] = tops[parent]
        roots = [node for node, parent in enumerate(self._parents) if parent < 0]
        if any(len({tops[joint] for joint in skin.joints}) > 1 for skin in self._gltf.skins):
            common = self._helper(-1, "root")
            self._gltf.nodes[common].children, roots = roots, [common]
        self._gltf.scene, self._gltf.scenes = 0, [pygltflib.Scene(name=self._model.name, nodes=roots)]

    @cached_property
    def _rest_skin(self) -> Skin:
        return rest_skin(self._model.rig)

    def _skin_indices(self) -> dict[Mesh, int]:
        """Writes the skins. Where vertices have no weight, a last joint is added that stays put."""
        users: dict[Skin, list[Mesh]] = {}
        for mesh in self._model.meshes:
            if mesh.weights is not None and len(mesh.triangles):
                users.setdefault(mesh.skin or self._rest_skin, []).append(mesh)
        indices: dict[Mesh, int] = {}
        for skin, meshes in users.items():
            joints: dict[int, None] = {}
            for joint in skin.joints.tolist():
                joints[self._helper(joint, self._model.rig.names[joint]) if joint in joints else joint] = None
            matrices = np.array(skin.inverse_binds)
            if not all(mesh.weights is not None and mesh.weights[:, 0].all() for mesh in meshes):
                joints[self._helper(-1, "model")] = None
                matrices = np.concatenate([matrices, np.eye(4)[None]])
            matrices[:, 3] = 0, 0, 0, 1
            accessor = self._buffer.accessor(matrices.transpose(0, 2, 1).reshape(-1, 16))
            indices |= dict.fromkeys(meshes, len(self._gltf.skins))
            self._gltf.skins.append(pygltflib.Skin(joints=list(joints), inverseBindMatrices=accessor))
        return indices

    def _mesh(self, node: int, parts: list[tuple[int, Mesh]], on_part: Callable[[], None]) -> int:
        morphs = sorted({target.morph for _, mesh in parts for target in mesh.morph_targets})
        written = pygltflib.Mesh(name=parts[0][1].name)
        for index, mesh in parts:
            kind = np.uint16 if len(mesh.positions) < 0xFFFF else np.uint32
            fields = part_fields(mesh)
            if changes := material_morphs(mesh):
                fields["material_morphs"] = [change._asdict() for change in changes]
            if levels := levels_of(mesh):
                fields["levels"] = {
                    "whole": levels.whole,
                    "crc32": levels_checksum([mesh.triangles, *levels.triangles]),
                    "accessors": [
                        self._buffer.accessor(one.ravel().astype(kind), INDICES) if len(one) else -1
                        for one in levels.triangles
                    ],
                }
            primitive = pygltflib.Primitive(
                attributes=self._attributes(mesh),
                indices=self._buffer.accessor(mesh.triangles.ravel().astype(kind), INDICES),
                material=self._materials.index(mesh.material),
                targets=[self._target(mesh, morph) for morph in morphs],
                extras=tagged(index=index, **fields),
            )
            written.primitives.append(primitive)
            on_part()
        if morphs:
            known = [self._model.rig.morphs[morph] for morph in morphs]
            written.weights = [float(morph.weight) for morph in known]
            written.extras = {"targetNames": [morph.name for morph in known], **tagged(morphs=morphs)}
            self.morphs[node] = morphs
        self._gltf.meshes.append(written)
        return len(self._gltf.meshes) - 1

    def _attributes(self, mesh: Mesh) -> Json:
        arrays: dict[str, Floats | Ints] = {"POSITION": mesh.positions}
        material = mesh.material
        if mesh.normals is not None:
            smooth = (
                mesh.normals
                if mesh.normals.any(axis=1).all()
                else smooth_normals(mesh.positions, mesh.triangles)
            )
            arrays["NORMAL"] = _unit(np.where(mesh.normals.any(axis=1, keepdims=True), mesh.normals, smooth))
            if mesh.tangents is not None:
                signs = np.where(mesh.tangents[:, 3:] < 0, -1.0, 1.0)
                arrays["TANGENT"] = np.hstack([_unit(mesh.tangents[:, :3]), signs])
        sets = {texture.uv_set for texture in all_textures(material)}
        has_second = mesh.second_uvs is not None or 1 in sets
        if mesh.uvs is not None or sets or has_second:
            arrays["TEXCOORD_0"] = np.zeros((len(mesh.positions), 2)) if mesh.uvs is None else mesh.uvs
        if has_second:
            arrays["TEXCOORD_1"] = arrays["TEXCOORD_0"] if mesh.second_uvs is None else mesh.second_uvs
        if mesh.colors is not None:
            arrays["COLOR_0"] = mesh.colors.clip(0, 1)
        if mesh.joints is not None and mesh.weights is not None:
            joints, weights = _influences(
                mesh.joints, mesh.weights, len((mesh.skin or self._rest_skin).joints)
            )
            for group, first in enumerate(range(0, joints.shape[1], 4)):
                arrays[f"JOINTS_{group}"] = joints[:, first : first + 4]
                arrays[f"WEIGHTS_{group}"] = weights[:, first : first + 4]
        return {
            key: self._buffer.accessor(a, VERTICES, bounded=key == "POSITION") for key, a in arrays.items()
        }

    def _target(self, mesh: Mesh, morph: int) -> Json:
        own = [target for target in mesh.morph_targets if target.morph == morph]
        still = np.zeros_like(mesh.positions)
        target = {
            "POSITION": self._buffer.displacements(sum((t.positions for t in own), still), bounded=True)
        }
        if mesh.normals is not None and (turns := [t.normals for t in own if t.normals is not None]):
            target["NORMAL"] = self._buffer.displacements(sum(turns, still))
        return target


def _unit(vectors: Floats) -> Floats:
    unit = normalize(vectors)
    return np.where(np.linalg.norm(unit, axis=1, keepdims=True) > 0.5, unit, (0, 1, 0))


def _influences(joints: Ints, weights: Floats, spare: int) -> tuple[Ints, Floats]:
    """In sets of four, with no joint twice in a vertex. A vertex without weight gets the joint `spare`."""
    padding = (0, 0), (0, -joints.shape[1] % 4)
    joints, amounts = np.pad(joints, padding), np.pad(weights, padding).astype(np.float64)
    for later in range(1, joints.shape[1]):
        for earlier in range(later):
            twice = joints[:, later] == joints[:, earlier]
            amounts[twice, earlier] += amounts[twice, later]
            amounts[twice, later] = 0
    loose = amounts[:, 0] == 0
    joints[loose, 0], amounts[loose, 0] = spare, 1
    joints[amounts == 0] = 0
    return joints.astype(np.uint8 if spare < 256 else np.uint16), amounts / amounts.sum(axis=1, keepdims=True)
