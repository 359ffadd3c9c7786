"""Merges the parts of a model that one draw call can serve."""

import dataclasses
from collections.abc import Hashable, Sequence
from itertools import groupby
from typing import NamedTuple

from engine_plugin.assets.material import Material, is_physical
from engine_plugin.assets.mesh import material_morphs, morphs_used
from engine_plugin.render.material_values import slot_define, textures_of
from engine_plugin.tables.shape import Shape
from engine_plugin.tables.shown_material import PLAIN_TOON
from engine_plugin.tables.style import Style, weight_count

_COMPARED = [field.name for field in dataclasses.fields(Material) if field.name not in ("name", "color")]


class Batch(NamedTuple):
    """Parts that lie side by side in the index buffer, and differ at most in colour."""

    material: Material
    parts: list[int]
    skinning: tuple[str, ...]  # defines for the shaders
    shading: tuple[str, ...]


def part_order(shape: Shape) -> list[int]:
    """The order of the index buffer, in which parts that are alike meet."""
    alike: dict[Hashable, list[int]] = {}
    for part, mesh in enumerate(shape.meshes):
        alike.setdefault(_likeness(shape, part, mesh.material), []).append(part)
    return [part for parts in alike.values() for part in parts]


def batches_of(style: Style, order: Sequence[int]) -> list[Batch]:
    groups = groupby(order, lambda part: _likeness(style.shape, part, style.materials[part]))
    return [_batch(style, list(parts)) for _, parts in groups]


def _likeness(shape: Shape, part: int, material: Material) -> Hashable:
    mesh = shape.meshes[part]
    rigid = shape.bindings[part].weights.shape[1] == 1  # worth a call: it reads a quarter of the texels
    tangents = material.normal_texture is not None and mesh.tangents is not None
    alpha = material.color[3] if material.alpha_mode != "opaque" else 1
    tinted = material.toon not in (None, PLAIN_TOON) and material.color  # Its shade has a colour of its own.
    return (
        rigid,
        mesh.normals is None,
        tangents,
        alpha,
        tinted,
        mesh.second_uvs is None,
        *(getattr(material, name) for name in _COMPARED),
    )


def _batch(style: Style, parts: list[int]) -> Batch:
    options, material = style.options, style.materials[parts[0]]
    meshes = [style.shape.meshes[part] for part in parts]
    weights = min(options.weights, weight_count(max(style.shape.bindings[p].weights.shape[1] for p in parts)))
    skinning = (
        f"WEIGHTS {weights}",
        f"DUAL_QUATERNION {str(options.skinning == 'dual_quaternion' and weights > 1).lower()}",
        f"MORPHS {str(any(map(morphs_used, meshes))).lower()}",
    )
    unlit, flat = material.unlit or options.lighting == "unlit", meshes[0].normals is None
    by_vertex = options.lighting == "vertex" and not (unlit or flat)  # a flat face has no normals to light
    bumpy = material.normal_texture is not None and not by_vertex
    toon, textures = material.toon, textures_of(material)
    features = {
        **{slot_define(slot): slot != "normal" or bumpy for slot in textures},
        "SECOND_UV": meshes[0].second_uvs is not None and any(one.uv_set for one in textures.values()),
        "PHYSICAL": is_physical(material),
        "TOON": toon is not None,
        "SHADE_FROM_COLOR": toon is PLAIN_TOON,
        "SCROLLS": toon is not None and any((toon.scroll_u, toon.scroll_v, toon.spin)),
        "VERTEX_COLORS": any(mesh.colors is not None for mesh in meshes),
        "MASK": material.alpha_mode != "opaque",
        "UNLIT": unlit,
        "VERTEX_LIGHTING": by_vertex,
        "FLAT": flat,
        "SHINY": any(material.specular) and not (unlit or toon or is_physical(material)),
        "TANGENTS": bumpy and not flat and meshes[0].tangents is not None,
        "MATERIAL_MORPHS": any(map(material_morphs, meshes)),
        "DOUBLE_SIDED": material.double_sided,
    }
    return Batch(material, parts, skinning, tuple(name for name, present in features.items() if present))
