"""MToon materials: the extension of VRM 1.0, and Unity's properties in VRM 0.x."""

from collections.abc import Callable
from typing import Any, TypeAlias

from engine_plugin.assets.colors import srgb_to_linear
from engine_plugin.assets.material import Texture, Toon
from engine_plugin.formats.gltf.document import Json

MTOON = "VRMC_materials_mtoon"
# Each field of a Toon, with its name in VRM 1.0 and in VRM 0.x.
_NUMBERS = {
    "shift": ("shadingShiftFactor", ""),
    "sharpness": ("shadingToonyFactor", ""),
    "equalization": ("giEqualizationFactor", ""),
    "rim_lighting": ("rimLightingMixFactor", "_RimLightingMix"),
    "rim_power": ("parametricRimFresnelPowerFactor", "_RimFresnelPower"),
    "rim_lift": ("parametricRimLiftFactor", "_RimLift"),
    "outline_width": ("outlineWidthFactor", ""),
    "outline_lighting": ("outlineLightingMixFactor", "_OutlineLightingMix"),
    "scroll_u": ("uvAnimationScrollXSpeedFactor", "_UvAnimScrollX"),
    "scroll_v": ("uvAnimationScrollYSpeedFactor", ""),
    "spin": ("uvAnimationRotationSpeedFactor", "_UvAnimRotation"),
    "order": ("renderQueueOffsetNumber", ""),
    "writes_depth": ("transparentWithZWrite", ""),
}
_COLORS = {
    "shade_color": ("shadeColorFactor", "_ShadeColor"),
    "matcap_color": ("matcapFactor", ""),
    "rim_color": ("parametricRimColorFactor", "_RimColor"),
    "outline_color": ("outlineColorFactor", "_OutlineColor"),
}
_TEXTURES = {
    "shade_texture": ("shadeMultiplyTexture", "_ShadeTexture"),
    "shift_texture": ("shadingShiftTexture", ""),
    "matcap_texture": ("matcapTexture", "_SphereAdd"),
    "rim_texture": ("rimMultiplyTexture", "_RimTexture"),
    "outline_texture": ("outlineWidthMultiplyTexture", "_OutlineWidthTexture"),
    "scroll_texture": ("uvAnimationMaskTexture", "_UvAnimMaskTexture"),
}
_OUTLINES = {"none": "none", "worldCoordinates": "world", "screenCoordinates": "screen"}
_BLENDED_QUEUE, _DEPTH_QUEUE = 3000, 2501  # Where Unity starts to draw each kind of blended material.

TextureReader: TypeAlias = Callable[[Json | None], Texture | None]


def read_toon(item: Json, texture: TextureReader) -> Toon:
    given: dict[str, Any] = {
        name: item[key] for name, (key, _) in (_NUMBERS | _COLORS).items() if key in item
    }
    given |= {name: texture(item.get(key)) for name, (key, _) in _TEXTURES.items()}
    given["shift_scale"] = (item.get("shadingShiftTexture") or {}).get("scale", 1)
    given["outline"] = _OUTLINES[item.get("outlineWidthMode", "none")]
    return Toon(**given)


def written_toon(toon: Toon, slot: Callable[[Texture | None], Json | None]) -> Json:
    item: Json = {"specVersion": "1.0"}
    item |= {key: getattr(toon, name) for name, (key, _) in (_NUMBERS | _COLORS).items()}
    item |= {key: found for name, (key, _) in _TEXTURES.items() if (found := slot(getattr(toon, name)))}
    if toon.shift_texture:
        item["shadingShiftTexture"]["scale"] = toon.shift_scale
    item["outlineWidthMode"] = next(key for key, mode in _OUTLINES.items() if mode == toon.outline)
    return item | {
        "renderQueueOffsetNumber": round(toon.order),
        "transparentWithZWrite": bool(toon.writes_depth),
    }


def upgraded_toon(old: Json, base: Json | None) -> Json:
    """The extension that means the same as these properties. `base` is the colour's texture slot."""
    numbers, vectors, textures = (
        old.get(f"{kind}Properties") or {} for kind in ("float", "vector", "texture")
    )
    item: Json = {key: numbers[name] for key, name in _NUMBERS.values() if name in numbers}
    item |= {key: srgb_to_linear(vectors[name])[:3] for key, name in _COLORS.values() if name in vectors}
    for key, name in _TEXTURES.values():
        if name in textures:  # All but the matcap are mapped as the colour is.
            item[key] = {**((base or {}) if name != "_SphereAdd" else {}), "index": textures[name]}
    # The old numbers give the two ends of the step from shade to light.
    dark = numbers.get("_ShadeShift", 0)
    light = 1 + (dark - 1) * numbers.get("_ShadeToony", 0.9)
    is_blended = bool((old.get("keywordMap") or {}).get("_ALPHABLEND_ON"))
    writes_depth, queue = is_blended and numbers.get("_ZWrite") == 1, old.get("renderQueue", -1)
    order = min(max(queue - _DEPTH_QUEUE, 0), 9) if writes_depth else min(max(queue - _BLENDED_QUEUE, -9), 0)
    return item | {
        "shadingShiftFactor": -(dark + light) / 2,
        "shadingToonyFactor": 1 - (light - dark) / 2,
        "giEqualizationFactor": 1 - numbers.get("_IndirectLightIntensity", 0.1),
        "outlineWidthMode": [*_OUTLINES][int(numbers.get("_OutlineWidthMode", 0))],
        # It was in centimetres, or in hundredths of half the screen's height.
        "outlineWidthFactor": numbers.get("_OutlineWidth", 0)
        / (200 if numbers.get("_OutlineWidthMode") == 2 else 100),
        "outlineLightingMixFactor": numbers.get("_OutlineLightingMix", 1)
        * numbers.get("_OutlineColorMode", 0),
        "uvAnimationScrollYSpeedFactor": -numbers.get("_UvAnimScrollY", 0),
        "transparentWithZWrite": writes_depth,
        "renderQueueOffsetNumber": order if is_blended and queue >= 0 else 0,
    }
