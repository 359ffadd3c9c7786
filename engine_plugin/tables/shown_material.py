"""A material as an entity's `lighting` shows it."""

import dataclasses
from typing import Literal, TypeAlias

from engine_plugin.assets.material import Material, Toon, is_physical, phong_roughness

Lighting: TypeAlias = Literal["auto", "physical", "toon", "pixel", "vertex", "unlit"]

# The look of a material that is switched to "toon". Its shade multiplies its own colour, and the width of its
# outline is a share of the model's size.
PLAIN_TOON = Toon(
    shade_color=(0.3, 0.24, 0.4),
    shift=-0.12,
    sharpness=0.96,
    rim_color=(0.1, 0.1, 0.12),
    outline="world",
    outline_width=0.0018,
    outline_color=(0.1, 0.08, 0.1),
)
_PHONG = {
    **dict.fromkeys(("metallic", "roughness", "metallic_roughness_texture", "occlusion_texture", "toon")),
    "transmission": 0.0,
}
_CLEAREST = 0.88  # Of the background, through white glass. Some must stay, to carry the reflections.


def shown_material(material: Material, lighting: Lighting) -> Material:
    """It is of one kind: Phong, physical, toon or unlit."""
    if lighting in ("pixel", "vertex", "unlit") or (material.unlit and not material.toon):
        return dataclasses.replace(material, **_PHONG) if material.toon or is_physical(material) else material  # type: ignore[arg-type]
    if lighting == "physical" or (is_physical(material) and not material.toon and lighting == "auto"):
        roughness = material.roughness if is_physical(material) else phong_roughness(material)
        return _blended(dataclasses.replace(material, toon=None, unlit=False, roughness=roughness))
    if material.toon or lighting == "toon":
        changes = _PHONG | {"toon": material.toon or PLAIN_TOON, "unlit": False}
        return dataclasses.replace(_blended(material), **changes)  # type: ignore[arg-type]
    return material


def clearness(material: Material) -> float:
    """The share of the background that transmission lets through."""
    brightness = min(sum(material.color[:3]) / 3, 1.0)
    return _CLEAREST * material.transmission * (1 - (material.metallic or 0.0)) * (0.3 + 0.7 * brightness)


def _blended(material: Material) -> Material:
    if not clearness(material):
        return material
    alpha = (material.color[3] if material.alpha_mode == "blend" else 1.0) * (1 - clearness(material))
    return dataclasses.replace(material, color=(*material.color[:3], alpha), alpha_mode="blend")
