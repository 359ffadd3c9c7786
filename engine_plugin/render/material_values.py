"""A material as shaders read it."""

import dataclasses
import math
from typing import Any

import numpy as np

from engine_plugin.assets.material import Material, Texture
from engine_plugin.shaders.blocks import SLOTS
from engine_plugin.tables.shown_material import PLAIN_TOON, clearness
from engine_plugin.tables.style import DARKEST

SRGB_SLOTS = "color", "emissive", "shade", "matcap", "rim"
_TOON_VALUES = (
    *("shade_color", "shift", "shift_scale", "sharpness", "equalization", "matcap_color", "rim_color"),
    *("rim_lighting", "rim_power", "rim_lift", "outline_color", "outline_width", "outline_lighting"),
)


def slot_field(slot: str) -> str:
    return "texture" if slot == "color" else f"{slot}_texture"


def slot_define(slot: str) -> str:
    return slot_field(slot).upper()


def textures_of(material: Material) -> dict[str, Texture]:
    """By slot."""
    held = vars(material) | (vars(material.toon) if material.toon else {})
    return {slot: texture for slot in SLOTS if (texture := held.get(slot_field(slot)))}


def material_values(material: Material, model_size: float) -> dict[str, Any]:
    """The members of its uniform block that do not depend on the pass."""
    u_rows, v_rows = zip(*map(_uv_rows, map(textures_of(material).get, SLOTS)), strict=True)
    values = {
        **{
            name: getattr(material, name)
            for name in ("specular", "emissive", "normal_scale", "occlusion_strength")
        },
        "shininess": max(material.shininess, 0),
        "material_alpha": material.color[3],
        "metallic": material.metallic or 0,
        "roughness": material.roughness or 0,
        "reflection_gain": 1 / (1 - clearness(material)),
        "untinted_color": np.maximum(material.color[:3], DARKEST).tolist(),
        "u_from_uv": u_rows,
        "v_from_uv": v_rows,
    }
    if toon := material.toon:
        if toon is PLAIN_TOON:
            toon = dataclasses.replace(toon, outline_width=toon.outline_width * model_size)
        values |= {name: getattr(toon, name) for name in _TOON_VALUES}
        values |= {
            "outline_on_screen": toon.outline == "screen",
            "scroll": (toon.scroll_u, toon.scroll_v, toon.spin),
        }
    return values


def _uv_rows(texture: Texture | None) -> list[tuple[float, ...]]:
    if texture is None:
        return [(1, 0, 0, 0), (0, 1, 0)]
    cos, sin, (u, v) = math.cos(texture.rotation), math.sin(texture.rotation), texture.scale
    return [(cos * u, sin * v, texture.offset[0], texture.uv_set), (-sin * u, cos * v, texture.offset[1])]
