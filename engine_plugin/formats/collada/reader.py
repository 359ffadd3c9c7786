"""Reads a Collada file into metres, with Y up."""

from xml.etree.ElementTree import Element

import numpy as np

from engine_plugin.assets.arrays import finite, float_array
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.material import Material
from engine_plugin.assets.mesh import MorphTarget
from engine_plugin.formats.builder import Builder, Node
from engine_plugin.formats.collada.animations import Targets, read_motions
from engine_plugin.formats.collada.document import Document, inputs_of, name_of
from engine_plugin.formats.collada.geometry import bind_skin, positions_of, read_surface
from engine_plugin.formats.collada.materials import Materials
from engine_plugin.formats.collada.transforms import matrices_of, steps_of
from engine_plugin.formats.excusing import optional_part
from engine_plugin.formats.polygon_mesh import PolygonMesh
from engine_plugin.formats.space import TURNS_TO_Y_UP, Space


def read(data: bytes, builder: Builder) -> None:
    document = Document(data, builder.source)
    root, scene = document.root, _SceneReader(document, builder)
    for motion in read_motions(document, Targets(scene.nodes, scene.morphs), builder):
        builder.add_motion(motion)
    keyed = {channel.get("target", "").partition("/")[0] for channel in root.iter("channel")}
    for node, indices in scene.nodes.items():
        for index in indices:
            builder.set_matrix(
                index, matrices_of(steps_of(node), {})[0], keep_shear=node.get("id") not in keyed
            )
    if root.find("library_physics_models/*") is not None:
        builder.source.warn("its physics were left out")
    meter = next((unit.get("meter", "1") for unit in root.iterfind("asset/unit")), "1")
    up = (root.findtext("asset/up_axis") or "Y").strip()[:1].lower()
    builder.space = Space(
        finite(float(meter.replace(",", ".")), "its unit", 1e-12, 1e12), TURNS_TO_Y_UP.get(up, Space().turn)
    )


class _SceneReader:
    """Adds the nodes and their meshes to a builder."""

    def __init__(self, document: Document, builder: Builder) -> None:
        self._document, self._builder, self._materials = document, builder, Materials(document)
        self.nodes: dict[Element, list[int]] = {}
        self.morphs: dict[str, list[list[int]]] = {}
        self._named: dict[str | None, list[Element]] = {}
        chosen = (
            document.need(one.get("url"), "visual_scene")
            for one in document.root.iterfind("scene/instance_visual_scene")
        )
        scene = next(chosen, document.root.find("library_visual_scenes/visual_scene"))
        if scene is None:
            raise ModelError("it has no <visual_scene>")
        waiting = [(node, -1) for node in reversed(scene.findall("node"))]
        while waiting:  # A node that is instanced within itself ends at the limit of joints.
            node, parent = waiting.pop()
            index = builder.add_node(Node(name_of(node), parent))
            builder.source.claim(256 * len(node), "its nodes")
            self.nodes.setdefault(node, []).append(index)
            builder.bones.update([index] * (node.get("type") == "JOINT"))
            builder.hidden.update(
                [index]
                * ((node.findtext("extra/technique/visibility") or "1").strip() in ("0", "0.000000", "false"))
            )
            if node.find("skew") is not None:
                builder.source.warn("the skew of {} was left out", name_of(node))
            shared = [document.need(one.get("url"), "node") for one in node.iterfind("instance_node")]
            waiting += ((child, index) for child in reversed(node.findall("node") + shared))
        for key in "sid", "id", "name":
            for node in self.nodes:
                self._named.setdefault(node.get(key), []).append(node)
        for node, indices in self.nodes.items():
            for instance in node.findall("instance_geometry") + node.findall("instance_controller"):
                for index in indices:
                    self._add_mesh(instance, index)

    def _add_mesh(self, instance: Element, node: int) -> None:
        document, builder = self._document, self._builder
        item, deformers = document.find(instance.get("url"), "geometry", "controller"), dict[str, Element]()
        for _ in range(2):  # A skin may lie over a morph.
            if item is not None and (own := item.findall("skin") + item.findall("morph")):
                deformers[own[0].tag] = own[0]
                item = document.find(own[0].get("source"), "geometry", "controller")
        name = builder.nodes[node].name or "mesh"
        if item is None or item.find("mesh") is None:
            builder.source.warn("the geometry of {} is missing or no polygon mesh, and was left out", name)
            return
        bound = {one.get("symbol"): one.get("target", "") for one in instance.iter("instance_material")}

        def material(symbol: str) -> Material:
            return self._materials.get(bound[symbol]) if symbol in bound else Material(color=(0.8, 0.8, 0.8))

        surface = read_surface(document, item, name, material)
        if "morph" in deformers:
            with optional_part(builder.source, f"the morph of mesh {name!r}"):
                self._add_morphs(deformers["morph"], surface, node)
        if "skin" in deformers:
            roots = (document.find(one.text, "node") for one in instance.iterfind("skeleton"))
            below = {joint for root in roots if root is not None for joint in root.iter("node")}
            builder.source.claim(64 * len(below), f"mesh {name!r}")
            builder.bones.update(
                bind_skin(document, deformers["skin"], surface, lambda sid: self._joint(sid, below), node)
            )
        for mesh in surface.meshes(node, builder.source):
            builder.add_mesh(mesh, name_of(item))

    def _joint(self, name: str, below: set[Element]) -> int:
        """Each skeleton of a file may use the same names."""
        if name not in self._named:
            raise ModelError(f"a skin names the joint {name!r}, which is not in the scene")
        return self.nodes[next(filter(below.__contains__, self._named[name]), self._named[name][0])][0]

    def _add_morphs(self, morph: Element, surface: PolygonMesh, node: int) -> None:
        document, inputs = self._document, inputs_of(morph.find("targets"))
        shapes = [document.need(url, "geometry") for url in document.array(inputs["MORPH_TARGET"]).ravel()]
        document.source.claim(
            24 * len(surface.points) * len(shapes), f"morph targets of mesh {surface.name!r}"
        )
        base = surface.points * (morph.get("method") != "RELATIVE")
        moves = [
            float_array(positions_of(document, shape), base.shape, "a target") - base for shape in shapes
        ]
        weights = float_array(
            document.array(inputs["MORPH_WEIGHT"]).ravel(), (len(shapes),), "its weights", np.float64
        )
        morphs = [
            self._builder.add_morph(name_of(s), node, w)
            for s, w in zip(shapes, weights.tolist(), strict=True)
        ]
        surface.morph_targets = list(map(MorphTarget, morphs, moves))
        self.morphs.setdefault(inputs["MORPH_WEIGHT"].get("source", "").removeprefix("#"), []).append(morphs)
