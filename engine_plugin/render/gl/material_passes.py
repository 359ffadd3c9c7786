"""A batch in one kind of pass: its program, textures and material."""

import math
from typing import Any, Literal, TypeAlias

import numpy as np
import pyglet.gl as gl

from engine_plugin.assets.material import Material, Texture
from engine_plugin.render.batches import Batch, batches_of
from engine_plugin.render.gl.geometry import geometry_of
from engine_plugin.render.gl.objects import Device, floats_pointer
from engine_plugin.render.gl.programs import game_program, our_program
from engine_plugin.render.gl.state import GLState
from engine_plugin.render.gl.textures import COLOR_UNIT, EMISSIVE_UNIT, NORMAL_UNIT, image_of
from engine_plugin.render.runs import ANY_ALPHA, SHADOW_ALPHA, SOLID_ALPHA
from engine_plugin.shaders.blocks import MATERIAL
from engine_plugin.tables.style import Style

Pass: TypeAlias = Literal["solid", "blended", "shadow"]

_LEAST_TINT_ALPHA = {"solid": SOLID_ALPHA, "blended": ANY_ALPHA, "shadow": SHADOW_ALPHA}
# The opaque texels of a blended material are drawn with the solids, so that they hide what is behind.
_BLEND_CUTOFF = {"solid": 0.99, "blended": 0.002, "shadow": 0.5}
_NO_ALPHA = 1e30  # more than any texel has


class MaterialPass:
    def __init__(
        self, device: Device, state: GLState, style: Style, batch: Batch, kind: Pass, extra: tuple[str, ...]
    ) -> None:
        material = batch.material
        self.parts = batch.parts
        self.shader = None if kind == "shadow" else style.options.shader
        self.culls = not (kind == "shadow" or material.double_sided or "MIXED_HANDS" in extra)
        shading: list[str]
        if kind == "shadow":
            masks = "MASK" in batch.shading
            shading = [
                name for name in ("VERTEX_COLORS", "TEXTURE", "MASK") if masks and name in batch.shading
            ]
        else:
            shading = [*batch.shading, *(n for n in extra if n != "SHADOWS" or "UNLIT" not in batch.shading)]
        defines = (*batch.skinning, *shading)
        if self.shader:
            self.program = game_program(device, state, self.shader, defines)
        else:
            fragment = "shadow.frag" if kind == "shadow" else "model.frag"
            self.program = our_program(device, state, "model.vert", fragment, defines)
        slots = [
            ("TEXTURE", COLOR_UNIT, material.texture),
            ("NORMAL_TEXTURE", NORMAL_UNIT, material.normal_texture),
            ("EMISSIVE_TEXTURE", EMISSIVE_UNIT, material.emissive_texture),
        ]
        self._images = [
            (unit, image_of(device, state, texture, srgb=unit != NORMAL_UNIT))
            for name, unit, texture in slots
            if texture is not None and name in shading
        ]
        follows_solid = (
            kind == "blended" and material.alpha_mode == "blend" and _takes_part(style, batch, "solid")
        )
        drawn = _BLEND_CUTOFF["solid"] if follows_solid else _NO_ALPHA
        floats = MATERIAL.floats(_material_values(material, kind) | {"already_drawn": drawn})
        self._material = floats_pointer(np.array(floats, dtype=np.float32))

    def use(self, state: GLState) -> None:
        program = self.program
        state.program(program.name)
        if program.material is not self._material:
            program.material = self._material
            gl.glUniform4fv(program.uniforms[MATERIAL.uniform], MATERIAL.vectors, self._material)
        for unit, image in self._images:
            state.texture(unit, gl.GL_TEXTURE_2D, image.handle.name)


def material_passes(
    device: Device, state: GLState, style: Style, kind: Pass, extra: tuple[str, ...]
) -> tuple[list[MaterialPass], dict[int, MaterialPass]]:
    """Those of a style's batches that take part in this kind of pass, in order and by part."""

    def build() -> tuple[list[MaterialPass], dict[int, MaterialPass]]:
        batches = batches_of(style, geometry_of(device, state, style.shape).order)
        found = [
            MaterialPass(device, state, style, b, kind, extra) for b in batches if _takes_part(style, b, kind)
        ]
        return found, {part: material_pass for material_pass in found for part in material_pass.parts}

    return device.shared.kept(style, (kind, extra), build)


def _takes_part(style: Style, batch: Batch, kind: Pass) -> bool:
    if kind == "solid" and style.options.shader and style.options.shader.blend:
        return False
    return batch.material.alpha_mode != "blend" or batch.material.color[3] >= _BLEND_CUTOFF[kind]


def _material_values(material: Material, kind: Pass) -> dict[str, Any]:
    blends = material.alpha_mode == "blend"
    textures = material.texture, material.normal_texture, material.emissive_texture
    u_rows, v_rows = zip(*map(_uv_rows, textures), strict=True)
    return {
        "specular": material.specular,
        "shininess": max(material.shininess, 0),
        "emissive": material.emissive,
        "normal_scale": material.normal_scale,
        "material_alpha": material.color[3],
        "alpha_cutoff": _BLEND_CUTOFF[kind] if blends else material.alpha_cutoff,
        "least_tint_alpha": _LEAST_TINT_ALPHA[kind],
        "alpha_counts": blends and kind == "blended",
        "u_from_uv": u_rows,
        "v_from_uv": v_rows,
    }


def _uv_rows(texture: Texture | None) -> list[tuple[float, ...]]:
    if texture is None:
        return [(1, 0, 0), (0, 1, 0)]
    cos, sin, (u, v) = math.cos(texture.rotation), math.sin(texture.rotation), texture.scale
    return [(cos * u, sin * v, texture.offset[0]), (-sin * u, cos * v, texture.offset[1])]
