"""KHR_lights_punctual."""

import math
from collections.abc import Sequence

from engine_plugin.assets.model_light import ModelLight, checked_light
from engine_plugin.formats.excusing import optional_part
from engine_plugin.formats.gltf.document import Document, Json, extension, name_of

LIGHTS = "KHR_lights_punctual"
# Blender's exporter turns watts into lumens, so its lights arrive this much brighter than Blender showed
# them.
_LUMENS = 683
_MOST_PLAIN = 200  # Its unitless mode gives a lamp of 1,000 W 80 candela.


def read_lights(document: Document, nodes: dict[int, int]) -> list[tuple[int, ModelLight]]:
    """Each with the builder's node. A candela or a lux is 1 / pi of our intensity."""
    found = []
    for node, item in enumerate(document.all("nodes")):
        if "extensions" in item and nodes.get(node, -1) >= 0:
            with optional_part(document.source, f"the light of node {name_of(item) or node!r}"):
                if used := extension(item, LIGHTS):
                    one = dict(enumerate(extension(document.json, LIGHTS)["lights"]))[used["light"]]
                    spot = one.get("spot") or {}
                    angles = spot.get("outerConeAngle", math.pi / 4), spot.get("innerConeAngle", 0)
                    shine = one.get("color", (1, 1, 1)), one.get("intensity", 1) / math.pi, one.get("range")
                    found.append((nodes[node], checked_light(ModelLight("", one["type"], *shine, *angles))))
    is_blender = "Blender" in str((document.json.get("asset") or {}).get("generator"))
    if is_blender and any(light.intensity * math.pi > _MOST_PLAIN for _, light in found):
        return [(node, light._replace(intensity=light.intensity / _LUMENS)) for node, light in found]
    return found


def written_lights(lights: Sequence[ModelLight]) -> Json:
    items = []
    for light in lights:
        peak = max(1.0, *light.color)
        item: Json = {"type": light.kind, "color": [one / peak for one in light.color]}
        item["intensity"] = light.intensity * math.pi * peak
        if light.range and light.kind != "directional":
            item["range"] = light.range
        if light.kind == "spot":
            item["spot"] = {
                "outerConeAngle": light.angle,
                "innerConeAngle": min(light.inner_angle, 0.9999 * light.angle),
            }
        items.append(item)
    return {"lights": items}
