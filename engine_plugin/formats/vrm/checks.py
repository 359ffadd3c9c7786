"""Checks the parts of an avatar, whether they come from a VRM file or from one that we saved."""

import graphlib
from collections.abc import Sequence
from typing import Any, get_args

from engine_plugin.assets.arrays import as_direction, as_vector, finite, index_array
from engine_plugin.assets.avatar import (
    Constraint,
    Expression,
    Gaze,
    Override,
    RangeMap,
    SpringBone,
    SpringCollider,
)
from engine_plugin.assets.errors import unknown_name
from engine_plugin.assets.mesh import MORPHED_SETTINGS, MaterialMorph

_MOST = 1e9


def one_of(value: Any, choices: Sequence[str], what: str) -> Any:
    if value not in choices:
        raise unknown_name(what, value, choices)
    return value


def checked_expression(one: Expression, morph_count: int) -> Expression:
    indices = index_array([morph for morph, _ in one.morphs], (None,), "morphs", morph_count).tolist()
    weights = [finite(weight, "weight", -100, 100) for _, weight in one.morphs]
    overrides = (one_of(override, get_args(Override), "override") for override in one[3:])
    return Expression(
        str(one.name), tuple(zip(indices, weights, strict=True)), bool(one.is_binary), *overrides
    )


def checked_material_morph(one: MaterialMorph, morph_count: int) -> MaterialMorph:
    morph = int(index_array(one.morph, (), "morph", morph_count))
    return MaterialMorph(
        morph, one_of(one.setting, MORPHED_SETTINGS, "setting"), as_vector(one.value, "value", 4)
    )


def checked_gaze(gaze: Gaze) -> Gaze:
    maps = (
        RangeMap(
            max(finite(most, "a range's input", 0, _MOST), 1e-4),
            finite(output, "a range's output", -_MOST, _MOST),
            as_vector(curve, "a range's curve", min(max(len(curve), 2), 256)),
        )
        for most, output, curve in gaze[2:]
    )
    return Gaze(bool(gaze.by_bones), as_vector(gaze.offset, "the offset from the head"), *maps)


def checked_collider(one: SpringCollider) -> SpringCollider:
    kind = one_of(one.kind, ("outside", "inside", "plane"), "kind of collider")
    end = as_direction(one.end, "normal") if kind == "plane" else as_vector(one.end, "tail")
    radius = finite(one.radius, "radius", 0, _MOST)
    return SpringCollider(one.joint, as_vector(one.start, "offset"), end, radius, kind)


def checked_spring(bone: SpringBone, collider_count: int) -> SpringBone:
    return bone._replace(
        stiffness=finite(bone.stiffness, "stiffness", 0, _MOST),
        drag=min(finite(bone.drag, "drag", 0), 1.0),
        gravity=as_vector(bone.gravity, "gravity"),
        radius=finite(bone.radius, "radius", 0, _MOST),
        colliders=tuple(index_array(bone.colliders, (None,), "colliders", collider_count).tolist()),
        length=finite(bone.length, "length", 0, _MOST),
    )


def checked_constraint(one: Constraint) -> Constraint:
    if one.joint == one.source:
        raise ValueError("it is its own source")
    kind = one_of(one.kind, ("twist", "aim", "copy"), "kind of constraint")
    return one._replace(
        kind=kind, axis=as_direction(one.axis, "axis"), weight=finite(one.weight, "weight", 0, 1)
    )


def in_solving_order(constraints: Sequence[Constraint], parents: Sequence[int]) -> tuple[Constraint, ...]:
    """Each comes after those that turn what it reads. Their joints are indices into `parents`."""
    by_joint = {int(one.joint): one for one in constraints}
    needs: dict[int, set[int]] = {}
    for joint, one in by_joint.items():
        read = {int(one.source)} if one.kind != "aim" else set()
        for above in (parents[joint], parents[int(one.source)]) if one.kind == "aim" else ():
            while above >= 0 and above not in read:
                read.add(above)
                above = parents[above]
        needs[joint] = (read & by_joint.keys()) - {joint}
    try:
        return tuple(by_joint[joint] for joint in graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError:
        raise ValueError("some are each other's sources") from None
