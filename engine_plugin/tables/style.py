"""What entities must have in common to be drawn in one call."""

import dataclasses
import itertools
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from engine_plugin.assets.immutable import derived
from engine_plugin.assets.material import Material, Texture
from engine_plugin.assets.mesh import material_morphs
from engine_plugin.assets.model import Model, is_dual
from engine_plugin.assets.shader import Shader
from engine_plugin.kernels.render.records import ORDERED, PART_FLOATS, LookRecord
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.tables.shape import Shape, shape_of
from engine_plugin.tables.shown_material import PLAIN_TOON, Lighting, shown_material

Skinning: TypeAlias = Literal["linear", "dual_quaternion"]

WEIGHT_COUNTS = (1, 2, 4, 8)
DARKEST = 1e-5  # A morph multiplies a part's colour, which therefore is never quite black.

_numbers = itertools.count(1)


def weight_count(needed: int) -> int:
    """The least of the counts that shaders come in."""
    return next(count for count in WEIGHT_COUNTS if count >= needed)


class Options(NamedTuple):
    weights: int
    skinning: Skinning = "linear"
    lighting: Lighting = "auto"
    shader: Shader | None = None
    texture: Texture | None = None
    materials: frozenset[tuple[str, Material]] = frozenset()  # by the name of a part


class Style:
    """A shape with options. There is one object for each such pair in use: get it from `style_of`."""

    def __init__(self, shape: Shape, options: Options) -> None:
        self.number = next(_numbers)
        self.shape = shape
        self.options = options
        own = dict(options.materials)
        given = [own.get(mesh.name) or self._textured(mesh.material) for mesh in shape.meshes]
        shown = {material: shown_material(material, options.lighting) for material in given}
        self.materials = [shown[material] for material in given]
        blend_all = options.shader is not None and options.shader.blend
        parts = [(*m.color[:3], 1, _blending(m) or blend_all) for m in self.materials]
        self.parts = Buffer.of(parts, np.float32)  # for entities that tint and hide none
        for color, mesh, material in zip(
            self.parts.array.reshape(-1, PART_FLOATS), shape.meshes, self.materials, strict=True
        ):
            if material_morphs(mesh) or material.toon:
                color[:3] = np.maximum(color[:3], DARKEST)
        self.translucent = bool(self.parts.array[PART_FLOATS - 1 :: PART_FLOATS].any())
        self.look = look = LookRecord.of(
            shape=shape.record, parts=self.parts
        )  # Each entity starts from a copy.
        look.style, look.translucent = self.number, self.translucent
        look.dual = options.skinning == "dual_quaternion"
        look.red = look.green = look.blue = look.alpha = 1.0

    def _textured(self, material: Material) -> Material:
        texture = self.options.texture
        if texture is None:
            return material
        toon = material.toon
        if (
            toon
            and toon.shade_texture
            and material.texture
            and toon.shade_texture.pixels is material.texture.pixels
        ):
            toon = dataclasses.replace(toon, shade_texture=texture)
        return dataclasses.replace(material, texture=texture, toon=toon)


def _blending(material: Material) -> float:
    """As `PART_FLOATS` has it."""
    if material.alpha_mode != "blend":
        return 0.0
    toon = material.toon
    if toon is None or toon is PLAIN_TOON:
        return 1.0
    return ORDERED + min(max(toon.order, -9), 9) - 20 * toon.writes_depth


def style_of(shape: Shape, options: Options) -> Style:
    style: Style | None = shape.styles.get(options)
    if style is None:
        style = shape.styles[options] = Style(shape, options)
    return style


def plain_style(model: Model) -> Style:
    """The model as its file has it."""

    def build() -> Style:
        skinning: Skinning = "dual_quaternion" if is_dual(model) else "linear"
        return style_of(shape_of(model), Options(weight_count(model.weights_per_vertex), skinning))

    return derived(model, Style, build)
