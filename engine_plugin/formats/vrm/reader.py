"""Reads what the VRM extensions say of a scene that the builder already has."""

import json
import math
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from engine_plugin.assets.avatar import Avatar, Expression, Gaze, RangeMap
from engine_plugin.assets.material import Material
from engine_plugin.assets.mesh import MaterialMorph
from engine_plugin.formats.builder import Builder
from engine_plugin.formats.excusing import optional_part
from engine_plugin.formats.gltf.document import Document, Json, extension, name_of
from engine_plugin.formats.vrm import upgrade
from engine_plugin.formats.vrm.checks import (
    checked_expression,
    checked_gaze,
    checked_material_morph,
    in_solving_order,
    one_of,
)
from engine_plugin.formats.vrm.secondary import read_constraints, read_springs

_SETTINGS = {
    "color": "color",
    "emissionColor": "emissive",
    **{f"{name}Color": f"{name}_color" for name in ("shade", "matcap", "rim", "outline")},
}
_RANGES = "HorizontalInner", "HorizontalOuter", "VerticalDown", "VerticalUp"


class SceneIndices(NamedTuple):
    """What the file's indices have become in the builder."""

    nodes: dict[int, int]
    morphs: dict[int, list[int]]  # By node.
    material: Callable[[int], Material]

    def joint(self, node: object) -> int:
        if type(node) is not int or self.nodes.get(node, -1) < 0:
            raise ValueError(f"the scene has no node {node!r}")
        return self.nodes[node]


def read_roles(document: Document, builder: Builder, bones: Json, scene: SceneIndices) -> None:
    for name, bone in bones.items():
        with optional_part(document.source, f"the VRM bone {name!r}"):
            if bone and bone.get("node") != -1:  # Some exporters list the bones that they lack.
                builder.roles[re.sub("([A-Z])", r"_\1", name).lower()] = scene.joint(bone["node"])


def read_vrm(document: Document, builder: Builder, scene: SceneIndices) -> None:
    """Each damaged part is a warning, and the others are still read."""
    source, avatar = document.source, Avatar()
    new: Json = {}
    old: Json = {}
    with optional_part(source, "its VRM extension"):
        new = {**extension(document.json, "VRMC_vrm")}
        old = {} if new else {**extension(document.json, "VRM")}
    with optional_part(source, "its VRM humanoid"):
        humanoid = (new or old).get("humanoid") or {}
        read_roles(
            document,
            builder,
            upgrade.human_bones(humanoid) if old else humanoid.get("humanBones") or {},
            scene,
        )
    with optional_part(source, "its list of VRM expressions"):
        avatar = avatar._replace(expressions=tuple(_expressions(document, builder, scene, new, old)))
    with optional_part(source, "its VRM look-at"):
        if item := upgrade.look_at(old["firstPerson"]) if old.get("firstPerson") else new.get("lookAt"):
            avatar = avatar._replace(gaze=_gaze(item))
    with optional_part(source, "its VRM first-person setting"):
        item = (new or old).get("firstPerson") or {}
        notes = upgrade.mesh_annotations(document, item) if old else item.get("meshAnnotations") or ()
        parts = ((name_of(document.item("nodes", one["node"])), str(one["type"])) for one in notes)
        avatar = avatar._replace(first_person=tuple(parts))
    with optional_part(source, "its list of VRM springs"):
        springs, colliders = read_springs(document, old, scene.joint)
        avatar = avatar._replace(springs=springs, colliders=colliders)
    with optional_part(source, "its list of VRM constraints"):
        if constraints := read_constraints(document, scene.joint):
            parents = [node.parent for node in builder.nodes]
            avatar = avatar._replace(constraints=in_solving_order(constraints, parents))
    with optional_part(source, "its VRM metadata"):
        meta = {**((new or old).get("meta") or {})}
        texture, image = meta.pop("texture", -1), meta.pop("thumbnailImage", None)
        avatar = avatar._replace(meta_json=json.dumps(meta))
        image = image if texture == -1 else document.item("textures", texture)["source"]
        if image is not None:
            item = document.item("images", image)
            data = document.read_uri(item["uri"]) if "uri" in item else document.view(item["bufferView"])[0]
            avatar = avatar._replace(thumbnail=bytes(data))
    builder.avatar = avatar


def _expressions(
    document: Document, builder: Builder, scene: SceneIndices, new: Json, old: Json
) -> Iterator[Expression]:
    listed = new.get("expressions") or {}
    items = {**(listed.get("custom") or {}), **(listed.get("preset") or {})}
    for number, group in enumerate((old.get("blendShapeMaster") or {}).get("blendShapeGroups") or ()):
        with optional_part(document.source, f"VRM expression {number}"):
            name, item = upgrade.expression(document, group)
            items[str(group["name"]) if name in items else name] = item
    for name, item in items.items():
        with optional_part(document.source, f"the VRM expression {name!r}"):
            yield _expression(builder, scene, name, item)


def _expression(builder: Builder, scene: SceneIndices, name: str, item: Json) -> Expression:
    binds = []
    for bind in item.get("morphTargetBinds") or ():
        morphs = scene.morphs.get(bind["node"], [])
        if bind["index"] not in range(len(morphs)):
            raise ValueError(f"node {bind['node']!r} has no morph target {bind['index']!r}")
        binds.append((morphs[bind["index"]], bind["weight"]))
    overrides = (item.get(f"override{what}", "none") for what in ("Mouth", "Blink", "LookAt"))
    made = checked_expression(
        Expression(name, tuple(binds), item.get("isBinary", False), *overrides), len(builder.morphs)
    )

    changes = [
        (
            bind["material"],
            _SETTINGS[one_of(bind["type"], [*_SETTINGS], "colour")],
            (*bind["targetValue"], 1)[:4],
        )
        for bind in item.get("materialColorBinds") or ()
    ]
    changes += [
        (bind["material"], "texture_transform", (*bind.get("offset", (0, 0)), *bind.get("scale", (1, 1))))
        for bind in item.get("textureTransformBinds") or ()
    ]
    if not changes:
        return made
    # One more morph carries all that the expression does to materials, so that clips can key that too.
    morph = len(builder.morphs)
    checked = [
        (scene.material(material), checked_material_morph(MaterialMorph(morph, setting, value), morph + 1))
        for material, setting, value in changes
    ]
    builder.add_morph(f"{name}.material", 0)
    for material, change in checked:
        builder.material_morphs.setdefault(material, []).append(change)
    return made._replace(morphs=(*made.morphs, (morph, 1.0)))


def _gaze(item: Json) -> Gaze:
    by_bones = one_of(item.get("type", "bone"), ("bone", "expression"), "type of look-at") == "bone"
    maps = [item.get(f"rangeMap{name}") or {} for name in _RANGES]
    ranges = (
        RangeMap(
            math.radians(one.get("inputMaxValue", 90)),
            math.radians(one.get("outputScale", 10)) if by_bones else one.get("outputScale", 1),
            one.get("curve", (0, 1)),
        )
        for one in maps
    )
    return checked_gaze(Gaze(by_bones, item.get("offsetFromHeadBone", (0, 0.06, 0)), *ranges))
