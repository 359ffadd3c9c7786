"""A batch in one kind of pass: its program, textures and material."""

from typing import Literal, TypeAlias

import numpy as np
import pyglet.gl as gl

from engine_plugin.render.batches import Batch, batches_of
from engine_plugin.render.gl.geometry import geometry_of
from engine_plugin.render.gl.objects import Device, floats_pointer
from engine_plugin.render.gl.programs import game_program, our_program
from engine_plugin.render.gl.state import GLState
from engine_plugin.render.gl.textures import SLOT_UNITS, image_of
from engine_plugin.render.material_values import SRGB_SLOTS, material_values, slot_define, textures_of
from engine_plugin.render.runs import ANY_ALPHA, SHADOW_ALPHA, SOLID_ALPHA
from engine_plugin.shaders.blocks import MATERIAL
from engine_plugin.tables.shown_material import PLAIN_TOON
from engine_plugin.tables.style import Style

Pass: TypeAlias = Literal["solid", "blended", "shadow"]
# A pass over the solids also draws outlines. One over what is blended first draws the dense texels with their
# depth, so that cards of hair hide those behind them in whatever order they come.
_Step: TypeAlias = Pass | Literal["outline", "dense"]

_LEAST_TINT_ALPHA = {"blended": ANY_ALPHA, "shadow": SHADOW_ALPHA}
# The opaque texels of a blended material are drawn with the solids, so that they hide what is behind.
_BLEND_CUTOFF = {"solid": 0.99, "outline": 0.99, "blended": 0.002, "shadow": 0.5}
_DENSE, _DENSE_IF_EVEN = 0.7, 0.9  # Even alpha is more often glass than hair.
_NO_ALPHA = 1e30  # More than any texel has.
_FOR_SHADOWS = "VERTEX_COLORS", "TEXTURE", "MASK", "SECOND_UV"


class MaterialPass:
    def __init__(
        self, device: Device, state: GLState, style: Style, batch: Batch, step: _Step, extra: tuple[str, ...]
    ) -> None:
        material, self.parts = batch.material, batch.parts
        self.shader = None if step in ("shadow", "outline") else style.options.shader
        self.is_outline, self.writes_depth = step == "outline", step != "blended"
        self.is_welded = self.is_outline and (material.toon is PLAIN_TOON or "FLAT" in batch.shading)
        self.culls = not (
            step == "shadow" or (material.double_sided and not self.is_outline) or "MIXED_HANDS" in extra
        )
        self.covers = (
            "COVERAGE" in extra and material.alpha_mode == "mask" and self.writes_depth and not self.shader
        )
        if step == "shadow":
            shading = [name for name in _FOR_SHADOWS if name in batch.shading and "MASK" in batch.shading]
        else:
            is_lit = "UNLIT" not in batch.shading
            shading = [
                *batch.shading,
                *(name for name in extra if name != "COVERAGE" and (is_lit or name == "MIXED_HANDS")),
            ]
            shading += ["COVERAGE"] * self.covers + ["OUTLINE"] * self.is_outline
        self.reflects = "PHYSICAL" in shading
        defines = (*batch.skinning, *shading)
        if self.shader:
            self.program = game_program(device, state, self.shader, defines)
        else:
            fragment = "shadow.frag" if step == "shadow" else "model.frag"
            self.program = our_program(device, state, "model.vert", fragment, defines)
        self._images = [
            (SLOT_UNITS[slot], image_of(device, state, texture, srgb=slot in SRGB_SLOTS))
            for slot, texture in textures_of(material).items()
            if slot_define(slot) in shading
        ]
        blends = material.alpha_mode == "blend"
        earlier = {"dense": ["solid"], "blended": ["solid", "dense"]}.get(step, []) if blends else []
        drawn = [
            _cutoff(batch, one)
            for one in _steps(style, batch, "solid") + _steps(style, batch, "blended")
            if one in earlier
        ]
        values = material_values(material, style.shape.record.size) | {
            "alpha_cutoff": _cutoff(batch, step) if blends else material.alpha_cutoff,
            "least_tint_alpha": _LEAST_TINT_ALPHA.get(step, SOLID_ALPHA),
            "alpha_counts": blends and step in ("dense", "blended"),
            "already_drawn": min(drawn, default=_NO_ALPHA),
        }
        self._material = floats_pointer(np.array(MATERIAL.floats(values), dtype=np.float32))

    def use(self, state: GLState) -> None:
        program = self.program
        state.program(program.name)
        if program.material is not self._material:
            program.material = self._material
            program.uniforms.set_block(MATERIAL, self._material)
        for unit, image in self._images:
            state.texture(unit, gl.GL_TEXTURE_2D, image.handle.name)


def material_passes(
    device: Device, state: GLState, style: Style, kind: Pass, extra: tuple[str, ...]
) -> tuple[list[MaterialPass], dict[int, list[MaterialPass]]]:
    """What a style's batches do in this kind of pass, in order and by part."""

    def build() -> tuple[list[MaterialPass], dict[int, list[MaterialPass]]]:
        found, by_part = [], dict[int, list[MaterialPass]]()
        for batch in batches_of(style, geometry_of(device, state, style.shape).order):
            own = [
                MaterialPass(device, state, style, batch, step, extra) for step in _steps(style, batch, kind)
            ]
            found += own
            by_part |= dict.fromkeys(batch.parts, own)
        return found, by_part

    return device.shared.kept(style, (kind, extra), build)


def _steps(style: Style, batch: Batch, kind: Pass) -> list[_Step]:
    material, shader = batch.material, style.options.shader
    steps: list[_Step] = [kind]
    if shader and shader.blend and kind != "shadow":
        steps = [] if kind == "solid" else steps
    elif (
        kind == "solid" and material.toon and material.toon.outline != "none" and material.toon.outline_width
    ):
        steps.append("outline")
    elif kind == "blended" and material.alpha_mode == "blend":
        steps.insert(0, "dense")
    return [
        step for step in steps if material.alpha_mode != "blend" or material.color[3] >= _cutoff(batch, step)
    ]


def _cutoff(batch: Batch, step: _Step) -> float:
    """The least alpha of a blended material that a step draws."""
    if step != "dense":
        return _BLEND_CUTOFF[step]
    if batch.material.toon and batch.material.toon.writes_depth:
        return _BLEND_CUTOFF["blended"]
    return _DENSE if "TEXTURE" in batch.shading or "VERTEX_COLORS" in batch.shading else _DENSE_IF_EVEN
