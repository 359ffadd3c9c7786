"""KHR_animation_pointer, for all but a node's own transform. Whatever it animates becomes a morph."""

import re
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from engine_plugin.assets.material import Material
from engine_plugin.assets.mesh import MaterialMorph
from engine_plugin.formats.builder import Builder
from engine_plugin.formats.gltf.document import Document

# A morph, the column of the keys that drives it, and the value at which its weight is 0. None is a switch.
Driven: TypeAlias = tuple[int, int, float | None]

VISIBILITY = "KHR_node_visibility"
_WEIGHTS = re.compile(r"/(nodes|meshes)/(\d+)/weights(?:/(\d+))?")
_VISIBLE = re.compile(rf"/nodes/(\d+)/extensions/{VISIBILITY}/visible")
_MATERIAL = re.compile(r"/materials/(\d+)/(.*)")
_TRANSFORM = "pbrMetallicRoughness/baseColorTexture/extensions/KHR_texture_transform"
# For each pointer within a material: the setting, the first of its numbers, and the names of the morphs.
_SETTINGS = {
    "pbrMetallicRoughness/baseColorFactor": ("color", 0, ("red", "green", "blue", "alpha")),
    "emissiveFactor": ("emissive", 0, ("emissive_red", "emissive_green", "emissive_blue")),
    f"{_TRANSFORM}/offset": ("texture_transform", 0, ("offset_u", "offset_v")),
    f"{_TRANSFORM}/scale": ("texture_transform", 2, ("scale_u", "scale_v")),
}


class Pointers:
    """`nodes` and `morphs` give the builder's indices for each of the file's nodes that is in the scene."""

    def __init__(
        self,
        document: Document,
        builder: Builder,
        nodes: dict[int, int],
        morphs: dict[int, list[int]],
        material: Callable[[int], Material],
    ) -> None:
        self._document, self._builder, self._material = document, builder, material
        self.nodes, self.morphs, self._found = nodes, morphs, dict[str, list[Driven]]()

    def driven_by(self, pointer: str) -> list[Driven]:
        if pointer not in self._found:
            self._found[pointer] = list(self._find(pointer))
        return self._found[pointer]

    def _find(self, pointer: str) -> Iterator[Driven]:
        document, builder = self._document, self._builder
        if found := _WEIGHTS.fullmatch(pointer):
            for node, morphs in self.morphs.items():
                if int(found[2]) == (node if found[1] == "nodes" else document.item("nodes", node)["mesh"]):
                    chosen = morphs[int(found[3]) :][:1] if found[3] else morphs
                    yield from ((morph, column, 0.0) for column, morph in enumerate(chosen))
        elif found := _VISIBLE.fullmatch(pointer):
            if self.nodes.get(int(found[1]), -1) >= 0:
                yield builder.switch(self.nodes[int(found[1])]), 0, None
        elif (found := _MATERIAL.fullmatch(pointer)) and found[2] in _SETTINGS:
            yield from self._of_material(int(found[1]), *_SETTINGS[found[2]])
        else:
            document.source.warn("the animation of {} was left out", pointer)

    def _of_material(self, index: int, setting: str, first: int, names: tuple[str, ...]) -> Iterator[Driven]:
        material, builder = self._material(index), self._builder
        texture, item = material.texture, self._document.item("materials", index)
        base = {
            "color": material.color,
            "emissive": (*material.emissive, 0.0),
            "texture_transform": (*texture.offset, *texture.scale) if texture else (0.0, 0.0, 1.0, 1.0),
        }[setting]
        is_emissive = setting == "emissive"
        more = (item.get("extensions") or {}).get("KHR_materials_emissive_strength") or {}
        unit = float(more.get("emissiveStrength", 1)) if is_emissive else 1.0
        for column, name in enumerate(names):
            morph = builder.add_morph(f"{material.name or f'material_{index}'}.{name}", 0)
            value = tuple((base + unit * np.eye(4)[first + column]).tolist())
            builder.material_morphs.setdefault(material, []).append(MaterialMorph(morph, setting, value))
            yield morph, column, base[first + column] / (unit or 1)
