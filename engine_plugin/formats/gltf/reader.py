"""Reads the default scene of a glTF file."""

import re
from collections.abc import Iterator

import numpy as np

from engine_plugin.assets import limits
from engine_plugin.assets.arrays import Floats, frozen, index_array
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.immutable import replaced
from engine_plugin.assets.material import Material
from engine_plugin.assets.mesh import MaterialMorph, Mesh, Skin, with_material_morphs
from engine_plugin.formats.builder import Builder, Node
from engine_plugin.formats.gltf.animations import read_animation
from engine_plugin.formats.gltf.baked import (
    is_baked,
    ours,
    restore_rig,
    restored_levels,
    restored_motions,
    restored_part,
)
from engine_plugin.formats.gltf.document import Document, Json, extension, name_of
from engine_plugin.formats.gltf.lights import read_lights
from engine_plugin.formats.gltf.meshes import Meshes, morph_names
from engine_plugin.formats.gltf.pointers import VISIBILITY, Pointers
from engine_plugin.formats.hierarchy import parents_first, with_ancestors
from engine_plugin.formats.vrm.animation import read_vrma
from engine_plugin.formats.vrm.checks import checked_material_morph
from engine_plugin.formats.vrm.reader import SceneIndices, read_vrm
from engine_plugin.formats.vrm.stored import restore_avatar

# Extensions that we read, or that only change the look, so that a file may require them.
_HARMLESS = re.compile(
    r"KHR_draco_mesh_compression|(EXT|KHR)_meshopt_compression"
    r"|KHR_mesh_quantization|EXT_mesh_gpu_instancing|KHR_animation_pointer|VRM.*"
    r"|[A-Z]+_(materials?|texture|lights?|techniques?|node|xmp)_.*"
)
_READ = re.compile(
    r"(EXT|KHR)_meshopt_compression|EXT_(mesh_gpu_instancing|texture_webp)|MSFT_texture_dds"
    r"|KHR_(draco_mesh_compression|mesh_quantization|animation_pointer|lights_punctual|node_visibility)"
    r"|KHR_texture_(transform|basisu)|KHR_materials_(unlit|emissive_strength|transmission|pbrSpecularGlossiness)"
    r"|VRM|VRMC_(vrm|vrm_animation|springBone|springBone_extended_collider|node_constraint|materials_mtoon)"
)
_TRS = ("translation", "rotation", "scale")


def read(data: bytes, builder: Builder) -> None:
    document = Document(data, builder.source)
    for name in document.json.get("extensionsRequired") or ():
        if not _HARMLESS.fullmatch(name):
            raise ModelError(f"it needs the glTF extension {name}, which is not supported: export it without")
    used = [*(document.json.get("extensionsUsed") or ()), *(document.json.get("extensionsRequired") or ())]
    if unread := [str(name) for name in used if not _READ.fullmatch(str(name))]:
        builder.source.warn("glTF extensions were left out: {}", *unread)
    builder.is_baked = is_baked(document)
    scene = _NodeReader(document, builder)
    builder.lights = read_lights(document, scene.nodes)
    count = len(document.all("animations"))
    limits.check_limit(count, limits.MAX_CLIPS, "clips")
    pointers = Pointers(document, builder, scene.nodes, scene.morphs, scene.material)
    motions = [read_animation(document, index, pointers) for index in range(count)]
    if builder.is_baked:
        motions = restored_motions(document, motions)
        if "avatar" in ours(document.json):
            restore_avatar(ours(document.json)["avatar"], builder)
    else:
        indices = SceneIndices(scene.nodes, scene.morphs, scene.material)
        read_vrm(document, builder, indices)
        motions = read_vrma(document, builder, indices, motions)
    for motion in motions:
        builder.add_motion(motion)


class _NodeReader:
    """Adds the nodes and their meshes to a builder."""

    def __init__(self, document: Document, builder: Builder) -> None:
        self._document, self._builder = document, builder
        self._meshes = Meshes(document)
        self._skins: dict[int, tuple[Skin, list[int]]] = {}
        self.nodes: dict[int, int] = {}  # the file's node to the builder's
        self.morphs: dict[int, list[int]] = {}  # the file's node to the builder's morphs
        items = document.all("nodes")
        limits.check_limit(len(items), limits.MAX_JOINTS, "joints")
        parents = _parents(document)
        order = parents_first(parents, [name_of(item) or str(index) for index, item in enumerate(items)])
        shown = _shown_nodes(document, parents, order)
        if unseen := [
            name_of(item) or str(n) for n, item in enumerate(items) if "mesh" in item and n not in shown
        ]:
            builder.source.warn("meshes outside the default scene were left out: {}", *unseen)
        skins = [
            document.item("skins", skin) for skin in {items[n]["skin"] for n in shown if "skin" in items[n]}
        ]
        joints = [
            joint for skin in skins for joint in skin["joints"] if document.item("nodes", joint) is not None
        ]
        kept = with_ancestors([*shown, *joints], parents)
        self._add_nodes([node for node in order if node in kept], parents)
        # A file of clips may keep its skin without a mesh.
        listed = joints or [joint for skin in document.all("skins") for joint in skin.get("joints") or ()]
        builder.bones = {self.nodes[joint] for joint in listed if self.nodes.get(joint, -1) >= 0}
        if builder.is_baked:
            restore_rig(document, builder)
        parts = (
            part for node in sorted(shown) if "mesh" in items[node] for part in self._parts(node, items[node])
        )
        for _, part, mesh_name in sorted(parts, key=lambda entry: entry[0]) if builder.is_baked else parts:
            builder.add_mesh(part, mesh_name)

    def material(self, index: int) -> Material:
        return self._meshes.materials.get(index)[0]

    def _add_nodes(self, nodes: list[int], parents: list[int]) -> None:
        builder = self._builder
        for node in nodes:
            item, parent = self._document.item("nodes", node), self.nodes.get(parents[node], -1)
            pose = {key: item[key] for key in _TRS if key in item}
            if builder.is_baked and ours(item).get("helper") and not pose and "matrix" not in item:
                self.nodes[node] = parent
                continue
            self.nodes[node] = builder.add_node(Node(name_of(item), parent, **pose))
            if not extension(item, VISIBILITY).get("visible", True):
                builder.hidden.add(self.nodes[node])
            if "matrix" in item and not pose:
                builder.set_matrix(self.nodes[node], np.reshape(item["matrix"], (4, 4)).T)

    def _parts(self, node: int, item: Json) -> Iterator[tuple[int, Mesh, str]]:
        """Each part with its place among a baked model's parts, and the name of its mesh."""
        builder, mesh = self._builder, self._document.item("meshes", item["mesh"])
        names, weights = morph_names(mesh), dict(enumerate(item.get("weights") or mesh.get("weights") or ()))
        if builder.is_baked and len(ours(mesh).get("morphs", ())) == len(names):
            morphs = index_array(
                ours(mesh).get("morphs", ()), (None,), "morphs", len(builder.morphs)
            ).tolist()
        else:
            morphs = [
                builder.add_morph(name, self.nodes[node], weights.get(i, 0.0)) for i, name in enumerate(names)
            ]
        self.morphs[node] = morphs
        builder.source.claim(512 * len(mesh.get("primitives") or ()), f"mesh {name_of(mesh)!r}")
        saved = [ours(primitive) for primitive in mesh.get("primitives") or ()]
        for carrier in self._instances(node, item):
            for number, part in enumerate(self._meshes.get(item["mesh"])):
                builder.source.claim(2048 + 128 * len(morphs), f"mesh {part.name!r}")
                placed = replaced(
                    part,
                    name=part.name if builder.is_baked else name_of(item) or part.name,
                    node=None if carrier < 0 else carrier,
                    morph_targets=tuple(t._replace(morph=morphs[t.morph]) for t in part.morph_targets),
                )
                if builder.is_baked:
                    placed = restored_part(placed, saved[number])
                if builder.is_baked and "levels" in saved[number]:
                    placed = restored_levels(self._document, placed, saved[number]["levels"])
                if builder.is_baked and (listed := saved[number].get("material_morphs")):
                    changes = (
                        checked_material_morph(MaterialMorph(**one), len(builder.morphs)) for one in listed
                    )
                    placed = with_material_morphs(placed, changes)
                yield saved[number].get("index", 0), self._bound(placed, item.get("skin")), part.name

    def _bound(self, part: Mesh, skin_index: int | None) -> Mesh:
        if skin_index is None or part.joints is None or part.weights is None:
            return replaced(part, joints=None, weights=None)
        if skin_index not in self._skins:
            self._skins[skin_index] = self._skin(self._document.item("skins", skin_index))
        skin, unbound = self._skins[skin_index]
        if unbound:
            is_bound = ~np.isin(part.joints, unbound)
            part = replaced(
                part, joints=frozen(part.joints * is_bound), weights=frozen(part.weights * is_bound)
            )
        return replaced(part, skin=skin)

    def _instances(self, node: int, item: Json) -> list[int]:
        """The builder's nodes that carry this node's mesh."""
        attributes = extension(item, "EXT_mesh_gpu_instancing").get("attributes") or {}
        columns = {
            key: self._document.array(attributes[key.upper()]) for key in _TRS if key.upper() in attributes
        }
        poses = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        carriers = [self._builder.add_node(Node("", self.nodes[node], **pose)) for pose in poses]
        return carriers or [self.nodes[node]]

    def _skin(self, item: Json) -> tuple[Skin, list[int]]:
        """The skin, and its slots at the end that stand for the model itself in a baked file."""
        joints = [self.nodes[joint] for joint in item["joints"]]
        self._builder.source.claim(256 * len(joints), "a skin")
        count = len(joints) - (joints[-1:] == [-1])
        matrices: Floats = np.tile(np.eye(4), (count, 1, 1))
        if "inverseBindMatrices" in item:
            matrices = self._document.array(item["inverseBindMatrices"])[:count].reshape(-1, 4, 4)
        return Skin(joints[:count], matrices.transpose(0, 2, 1)), list(range(count, len(joints)))


def _parents(document: Document) -> list[int]:
    items = document.all("nodes")
    parents = [-1] * len(items)
    for parent, item in enumerate(items):
        for child in item.get("children") or ():
            name = name_of(document.item("nodes", child)) or child
            if parents[child] not in (-1, parent):
                raise ModelError(f"the hierarchy has a cycle or a join: node {name!r} has two parents")
            parents[child] = parent
    return parents


def _shown_nodes(document: Document, parents: list[int], order: list[int]) -> set[int]:
    """The nodes of the default scene, or all nodes if the file has no scene."""
    if not document.all("scenes"):
        return set(order)
    roots = document.item("scenes", document.json.get("scene", 0)).get("nodes") or ()
    shown = {root for root in roots if document.item("nodes", root) is not None}
    for node in order:
        if parents[node] in shown:
            shown.add(node)
    return shown
