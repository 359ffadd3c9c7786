"""Reads spring bones, their colliders, and node constraints."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from engine_plugin.assets.avatar import Constraint, SpringBone, SpringCollider
from engine_plugin.formats.excusing import optional_part
from engine_plugin.formats.gltf.document import Document, Json, extension, name_of
from engine_plugin.formats.vrm import upgrade
from engine_plugin.formats.vrm.checks import checked_collider, checked_constraint, checked_spring, one_of

_AXES = {
    f"{sign}{axis}": tuple(value * row)
    for sign, value in (("", 1), ("Positive", 1), ("Negative", -1))
    for axis, row in zip("XYZ", np.eye(3), strict=True)
}
_KINDS: Json = {"roll": "twist", "aim": "aim", "rotation": "copy"}


def read_springs(
    document: Document, old: Json, joint: Callable[[object], int]
) -> tuple[tuple[SpringBone, ...], tuple[SpringCollider, ...]]:
    """`old` is the extension of VRM 0.x, and `joint` gives the builder's node for one of the file's."""
    source, item = document.source, extension(document.json, "VRMC_springBone")
    if not item:
        secondary = old.get("secondaryAnimation") or {}
        item = upgrade.colliders(secondary) | {"springs": []}
        for number, group in enumerate(secondary.get("boneGroups") or ()):
            with optional_part(source, f"VRM spring {number}"):
                item["springs"] += upgrade.springs(document, group)
    colliders: dict[int, SpringCollider] = {}
    for number, one in enumerate(item.get("colliders") or ()):
        with optional_part(source, f"VRM spring collider {number}"):
            colliders[number] = _collider(one, joint)
    places = {number: place for place, number in enumerate(colliders)}
    groups, bones = dict(enumerate(item.get("colliderGroups") or ())), dict[object, SpringBone]()
    for spring in item.get("springs") or ():
        with optional_part(source, "a VRM spring"):
            if unknown := set(spring.get("colliderGroups") or ()) - groups.keys():
                source.warn(f"a VRM spring names the collider group {min(unknown)}, which the file lacks")
            listed = [groups[group] for group in spring.get("colliderGroups") or () if group in groups]
            met = tuple(
                places[one] for group in listed for one in group.get("colliders") or () if one in places
            )
            source.claim(8 * len(met) * len(spring["joints"]), "its springs")
            center = None if spring.get("center") in (None, -1) else joint(spring["center"])
            for own, onward in pairwise(spring["joints"]):
                bone = SpringBone(
                    joint(own["node"]),
                    None if onward["node"] is None else joint(onward["node"]),
                    own.get("stiffness", 1),
                    own.get("dragForce", 0.4 if old else 0.5),
                    tuple(np.multiply(own.get("gravityDir", (0, -1, 0)), float(own.get("gravityPower", 0)))),
                    own.get("hitRadius", 0),
                    met,
                    center,
                )
                bones.setdefault(bone.joint, checked_spring(bone, len(places)))
                if extension(own, "VRMC_springBone_limit"):
                    source.warn("the angle limits of its VRM springs were left out")
    return tuple(bones.values()), tuple(colliders.values())


def read_constraints(document: Document, joint: Callable[[object], int]) -> list[Constraint]:
    found = []
    for node, item in enumerate(document.all("nodes")):
        if "extensions" in item:
            with optional_part(document.source, f"the VRM constraint of node {name_of(item) or node!r}"):
                if given := extension(item, "VRMC_node_constraint"):
                    name = one_of(
                        next(iter(_KINDS.keys() & given["constraint"]), None), [*_KINDS], "constraint"
                    )
                    one = given["constraint"][name]
                    axis = _AXES["X" if name == "rotation" else one_of(one[f"{name}Axis"], [*_AXES], "axis")]
                    made = Constraint(
                        _KINDS[name], joint(node), joint(one["source"]), axis, one.get("weight", 1)
                    )
                    found.append(checked_constraint(made))
    return found


def _collider(item: Json, joint: Callable[[object], int]) -> SpringCollider:
    shapes = (extension(item, "VRMC_springBone_extended_collider") or item)["shape"]
    name = next((name for name in ("plane", "capsule", "sphere") if name in shapes), "sphere")
    shape = shapes[name]
    start = shape.get("offset", (0, 0, 0))
    if name == "plane":
        made = SpringCollider(joint(item["node"]), start, shape.get("normal", (0, 0, 1)), kind="plane")
    else:
        end = shape.get("tail", (0, 0, 0)) if name == "capsule" else start
        made = SpringCollider(joint(item["node"]), start, end, shape.get("radius", 0))
    return checked_collider(made._replace(kind="inside") if shape.get("inside") else made)
