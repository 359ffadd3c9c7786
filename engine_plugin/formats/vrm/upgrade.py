"""Rewrites the sections of VRM 0.x as those of 1.0."""

import re

import numpy as np

from engine_plugin.assets.colors import srgb_to_linear
from engine_plugin.formats.gltf.document import Document, Json, name_of

_PRESETS = {
    "a": "aa",
    "i": "ih",
    "u": "ou",
    "e": "ee",
    "o": "oh",
    "neutral": "neutral",
    "joy": "happy",
    "angry": "angry",
    "sorrow": "sad",
    "fun": "relaxed",
    "blink": "blink",
    "blink_l": "blinkLeft",
    "blink_r": "blinkRight",
    **{f"look{way.lower()}": f"look{way}" for way in ("Up", "Down", "Left", "Right")},
}
_COLORS = {
    "_Color": "color",
    "_EmissionColor": "emissionColor",
    "_ShadeColor": "shadeColor",
    "_RimColor": "rimColor",
    "_OutlineColor": "outlineColor",
}
_THUMBS = {"ThumbProximal": "ThumbMetacarpal", "ThumbIntermediate": "ThumbProximal"}
_CURVE_SAMPLES = 17


def human_bones(humanoid: Json) -> Json:
    listed = humanoid.get("humanBones") or ()
    return {re.sub("|".join(_THUMBS), lambda m: _THUMBS[m[0]], bone.get("bone", "")): bone for bone in listed}


def expression(document: Document, group: Json) -> tuple[str, Json]:
    """With its name."""
    name = _PRESETS.get(str(group.get("presetName")).lower()) or group["name"]
    item: Json = {"isBinary": group.get("isBinary"), "materialColorBinds": [], "textureTransformBinds": []}
    item["morphTargetBinds"] = [
        {"node": node, "index": bind["index"], "weight": bind.get("weight", 100) / 100}
        for bind in group.get("binds") or ()
        for node in _carriers(document, bind["mesh"])
    ]
    for bind in group.get("materialValues") or ():
        setting, value = bind["propertyName"], bind["targetValue"]
        named = [i for i, one in enumerate(document.all("materials")) if name_of(one) == bind["materialName"]]
        if setting == "_MainTex_ST":  # Unity's v runs upwards.
            moved = {"scale": value[:2], "offset": [value[2], 1 - value[3] - value[1]]}
            item["textureTransformBinds"] += [{"material": index, **moved} for index in named]
        elif setting in _COLORS:
            color = value if setting == "_EmissionColor" else srgb_to_linear(value)
            changed = {"type": _COLORS[setting], "targetValue": color}
            item["materialColorBinds"] += [{"material": index, **changed} for index in named]
        if not named or (setting != "_MainTex_ST" and setting not in _COLORS):
            document.source.warn(f"expression {name!r}: {setting} of {bind['materialName']!r} was left out")
    return name, item


def look_at(first_person: Json) -> Json:
    item: Json = {"type": "expression" if first_person.get("lookAtTypeName") == "BlendShape" else "bone"}
    if offset := first_person.get("firstPersonBoneOffset"):
        item["offsetFromHeadBone"] = _offset(offset)
    for name in "HorizontalInner", "HorizontalOuter", "VerticalDown", "VerticalUp":
        old = first_person.get(f"lookAt{name}") or {}
        renamed = {"inputMaxValue": old.get("xRange"), "outputScale": old.get("yRange")}
        item[f"rangeMap{name}"] = {key: value for key, value in renamed.items() if value is not None}
        if len(old.get("curve") or ()) >= 8:
            item[f"rangeMap{name}"]["curve"] = _sampled(old["curve"])
    return item


def mesh_annotations(document: Document, first_person: Json) -> list[Json]:
    return [
        {"node": node, "type": one["firstPersonFlag"][:1].lower() + one["firstPersonFlag"][1:]}
        for one in first_person.get("meshAnnotations") or ()
        for node in _carriers(document, one["mesh"])
    ]


def colliders(secondary: Json) -> Json:
    """The colliders and their groups."""
    item: Json = {"colliders": [], "colliderGroups": []}
    for group in secondary.get("colliderGroups") or ():
        first = len(item["colliders"])
        for one in group.get("colliders") or ():
            sphere = {"offset": _offset(one.get("offset") or {}), "radius": one.get("radius", 0)}
            item["colliders"].append({"node": group.get("node"), "shape": {"sphere": sphere}})
        item["colliderGroups"].append({"colliders": range(first, len(item["colliders"]))})
    return item


def springs(document: Document, group: Json) -> list[Json]:
    """One for each joint under the group's roots. A joint without a child has a tail of None."""
    settings: Json = {key: group[key] for key in ("hitRadius", "dragForce", "gravityPower") if key in group}
    settings["stiffness"] = group.get("stiffiness", group.get("stiffness", 1))  # The format spells it so.
    if direction := group.get("gravityDir"):
        settings["gravityDir"] = [direction.get(axis, 0) for axis in "xyz"]
    shared = {"colliderGroups": group.get("colliderGroups"), "center": group.get("center")}
    found, nodes = [], [node for node in dict.fromkeys(group.get("bones") or ()) if node != -1]
    seen = set(nodes)
    for node in nodes:
        children = document.item("nodes", node).get("children") or []
        found.append({"joints": [{"node": node, **settings}, {"node": next(iter(children), None)}], **shared})
        nodes += [child for child in children if child not in seen]
        seen.update(children)
    return found


def _carriers(document: Document, mesh: int) -> list[int]:
    document.item("meshes", mesh)
    return [node for node, item in enumerate(document.all("nodes")) if item.get("mesh") == mesh]


def _offset(vector: Json) -> list[float]:
    """These alone were left in Unity's handedness."""
    return [vector.get("x", 0), vector.get("y", 0), -vector.get("z", 0)]


def _sampled(keys: list[float]) -> list[float]:
    """A Unity curve has a time, a value, and the slopes in and out for each key."""
    times, values, ins, outs = np.array(keys, dtype=np.float64).reshape(-1, 4).T
    at = np.linspace(0, 1, _CURVE_SAMPLES)
    key = np.clip(times.searchsorted(at) - 1, 0, len(times) - 2)
    span = np.maximum(times[key + 1] - times[key], 1e-9)
    u = np.clip((at - times[key]) / span, 0, 1)
    eased = values[key] + (values[key + 1] - values[key]) * u * u * (3 - 2 * u)
    found: list[float] = (eased + span * u * (1 - u) * (outs[key] * (1 - u) - ins[key + 1] * u)).tolist()
    return found
