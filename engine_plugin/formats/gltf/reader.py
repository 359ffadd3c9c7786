"""Reads the default scene of a glTF file."""

import re

import numpy as np

from engine_plugin.assets import limits
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.mesh import Skin
from engine_plugin.formats.builder import Builder, Node
from engine_plugin.formats.gltf.animations import read_animation
from engine_plugin.formats.gltf.document import Document, Json, extension, name_of
from engine_plugin.formats.gltf.meshes import Meshes, morph_names
from engine_plugin.formats.hierarchy import parents_first, with_ancestors

# Extensions that we read, or that only change the look, so that a file may require them.
_HARMLESS = re.compile(
    r"KHR_mesh_quantization|EXT_mesh_gpu_instancing|KHR_animation_pointer|VRM.*"
    r"|[A-Z]+_(materials?|texture|lights?|techniques?|node|xmp)_.*"
)
_TRS = ("translation", "rotation", "scale")


def read(data: bytes, builder: Builder) -> None:
    document = Document(data, builder.source)
    for name in document.json.get("extensionsRequired") or ():
        if not _HARMLESS.fullmatch(name):
            raise ModelError(f"it needs the glTF extension {name}, which is not supported: export it without")
    scene = _Scene(document, builder)
    for index in range(len(document.all("animations"))):
        builder.add_motion(read_animation(document, index, scene.nodes, scene.morphs))
    builder.roles = {
        role: scene.nodes[node] for role, node in _vrm_roles(document).items() if node in scene.nodes
    }


class _Scene:
    """Adds the nodes and their meshes to a builder."""

    def __init__(self, document: Document, builder: Builder) -> None:
        self._document, self._builder = document, builder
        self._meshes = Meshes(document)
        self._skins: dict[int, Skin] = {}
        self.morphs: dict[int, list[int]] = {}  # the file's node to the builder's morphs
        items = document.all("nodes")
        limits.check_limit(len(items), limits.MAX_JOINTS, "joints")
        parents = _parents(document)
        shown = _shown_nodes(document, parents)
        skins = [
            document.item("skins", skin) for skin in {items[n]["skin"] for n in shown if "skin" in items[n]}
        ]
        joints = [
            joint for skin in skins for joint in skin["joints"] if document.item("nodes", joint) is not None
        ]
        kept = sorted(with_ancestors([*shown, *joints], parents))
        self.nodes = {node: index for index, node in enumerate(kept)}  # the file's node to the builder's
        for node in kept:
            pose = {key: items[node][key] for key in _TRS if key in items[node]}
            builder.add_node(Node(name_of(items[node]), self.nodes.get(parents[node], -1), **pose))
        for node in kept:
            if "matrix" in items[node] and not any(key in items[node] for key in _TRS):
                builder.set_matrix(self.nodes[node], np.reshape(items[node]["matrix"], (4, 4)).T)
        # A file of clips may keep its skin without a mesh.
        listed = joints or [joint for skin in document.all("skins") for joint in skin.get("joints") or ()]
        builder.bones = {self.nodes[joint] for joint in listed if joint in self.nodes}
        for node in sorted(shown):
            if "mesh" in items[node]:
                self._add_mesh(node, items[node])

    def _add_mesh(self, node: int, item: Json) -> None:
        builder, mesh = self._builder, self._document.item("meshes", item["mesh"])
        weights = dict(enumerate(item.get("weights") or mesh.get("weights") or ()))
        morphs = self.morphs[node] = [
            builder.add_morph(name, self.nodes[node], weights.get(index, 0.0))
            for index, name in enumerate(morph_names(mesh))
        ]
        skin = self._skin(item["skin"]) if "skin" in item else None
        for carrier in self._instances(node, item):
            for part in self._meshes.get(item["mesh"]):
                targets = tuple(target._replace(morph=morphs[target.morph]) for target in part.morph_targets)
                placed = part._with(name=name_of(item) or part.name, node=carrier, morph_targets=targets)
                if skin is None or part.joints is None:
                    builder.add_mesh(placed._with(joints=None, weights=None), part.name)
                else:
                    builder.add_mesh(placed._with(skin=skin), part.name)

    def _instances(self, node: int, item: Json) -> list[int]:
        """The builder's nodes that carry this node's mesh."""
        attributes = extension(item, "EXT_mesh_gpu_instancing").get("attributes") or {}
        columns = {
            key: self._document.array(attributes[key.upper()]) for key in _TRS if key.upper() in attributes
        }
        poses = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        carriers = [self._builder.add_node(Node("", self.nodes[node], **pose)) for pose in poses]
        return carriers or [self.nodes[node]]

    def _skin(self, index: int) -> Skin:
        if index not in self._skins:
            item = self._document.item("skins", index)
            joints = [self.nodes[joint] for joint in item["joints"]]
            if "inverseBindMatrices" in item:
                matrices = self._document.array(item["inverseBindMatrices"])[: len(joints)]
                self._skins[index] = Skin(joints, matrices.reshape(-1, 4, 4).transpose(0, 2, 1))
            else:
                self._skins[index] = Skin(joints, np.tile(np.eye(4), (len(joints), 1, 1)))
        return self._skins[index]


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


def _shown_nodes(document: Document, parents: list[int]) -> set[int]:
    """The nodes of the default scene, or all nodes if the file has no scene."""
    order = parents_first(parents, [name_of(item) or str(i) for i, item in enumerate(document.all("nodes"))])
    if not document.all("scenes"):
        return set(order)
    roots = document.item("scenes", document.json.get("scene", 0)).get("nodes") or ()
    shown = {root for root in roots if document.item("nodes", root) is not None}
    for node in order:
        if parents[node] in shown:
            shown.add(node)
    return shown


def _vrm_roles(document: Document) -> dict[str, int]:
    """Role to node. VRM 0.x lists the bones, and VRM 1.0 maps them."""
    listed = (extension(document.json, "VRM").get("humanoid") or {}).get("humanBones") or ()
    # VRM 1.0 renamed the thumb's bones, whose names we follow.
    renamed = {"ThumbProximal": "ThumbMetacarpal", "ThumbIntermediate": "ThumbProximal"}
    bones = {
        re.sub("|".join(renamed), lambda m: renamed[m[0]], bone.get("bone", "")): bone for bone in listed
    }
    bones |= (extension(document.json, "VRMC_vrm").get("humanoid") or {}).get("humanBones") or {}
    return {re.sub("([A-Z])", r"_\1", name).lower(): bone.get("node") for name, bone in bones.items() if bone}
