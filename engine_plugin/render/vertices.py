"""Joins the parts of a model into the arrays that shaders/skinning.glsl reads."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.material import Texture
from engine_plugin.assets.mesh import Mesh, material_morphs, smooth_normals
from engine_plugin.render.morph_normals import morph_normals
from engine_plugin.tables.shape import Shape
from engine_plugin.tables.style import DARKEST

_SHAPE, _UV, _COLOR, _EMISSIVE = range(4)  # The kinds of morph offset.


def vertex_arrays(shape: Shape) -> tuple[dict[int, NDArray[Any]], Floats]:
    """The attributes by location, with the parts in the model's order, and the (n, 8) morph offsets."""
    meshes = shape.meshes
    counts = [len(mesh.positions) for mesh in meshes]

    def joined(parts: Sequence[Any], width: int, fill: float = 0, dtype: DTypeLike = np.float32) -> Any:
        whole, start = np.full((sum(counts), width), fill, dtype=dtype), 0
        for values, count in zip(parts, counts, strict=True):
            if values is not None:
                whole[start : start + count, : values.shape[1]] = values
            start += count
        return whole

    arrays = {
        0: joined([mesh.positions for mesh in meshes], 3),
        1: joined([mesh.normals for mesh in meshes], 3),
        2: joined([mesh.uvs for mesh in meshes], 2),
        3: joined([mesh.colors for mesh in meshes], 4, fill=1),
    }
    if any(mesh.tangents is not None for mesh in meshes):
        arrays[4] = joined([mesh.tangents for mesh in meshes], 4)
    if any(mesh.second_uvs is not None for mesh in meshes):
        arrays[14] = joined([mesh.second_uvs for mesh in meshes], 2)
    width = 4 if shape.most_weights <= 4 else 8
    entries = joined([part.entries for part in shape.bindings], width, dtype=np.int32)
    weights = joined([part.weights for part in shape.bindings], width)
    entries = np.where(weights > 0, entries, entries[:, :1])
    arrays[5], arrays[6] = entries[:, :4], weights[:, :4]
    if width == 8:
        arrays[7], arrays[8] = entries[:, 4:], weights[:, 4:]

    morphs = [_morph_offsets(mesh) for mesh in meshes]
    sizes = np.concatenate([np.zeros(0, dtype=np.int64), *(size for size, _ in morphs)])
    ends = np.cumsum(sizes)
    arrays[9] = np.column_stack([np.repeat(np.arange(len(meshes)), counts), ends - sizes, ends]).astype(
        np.int32
    )
    return arrays, np.concatenate([np.zeros((0, 8), dtype=np.float32), *(offsets for _, offsets in morphs)])


def welded_normals(shape: Shape) -> Floats:
    """One for all vertices of a part at one place, so that an outline has no cracks at its creases."""
    found: list[Floats] = [np.zeros((0, 3))]
    for mesh in shape.meshes:
        step = 1e-5 * float(np.ptp(mesh.positions, axis=0).max()) if len(mesh.positions) else 0.0
        _, first, welded = np.unique(
            np.rint(mesh.positions / (step or 1)), axis=0, return_index=True, return_inverse=True
        )
        found.append(smooth_normals(mesh.positions[first], welded.ravel()[mesh.triangles])[welded.ravel()])
    return np.concatenate(found, dtype=np.float32)


def index_array(shape: Shape, order: Sequence[int]) -> tuple[NDArray[np.uint32], list[dict[int, range]]]:
    """The triangles of the parts in this order, level by level, and each level's range for each part."""
    firsts = np.cumsum([0, *(len(mesh.positions) for mesh in shape.meshes)])
    indices, ranges, start = [np.zeros(0, dtype=np.uint32)], list[dict[int, range]](), 0
    for level in [[mesh.triangles for mesh in shape.meshes], *(shape.levels or ())]:
        ranges.append({})
        for part in order:
            indices.append((level[part].ravel() + firsts[part]).astype(np.uint32))
            ranges[-1][part] = range(start, start := start + len(indices[-1]))
    return np.concatenate(indices), ranges


def _morph_offsets(mesh: Mesh) -> tuple[NDArray[np.int64], Floats]:
    """How many offsets each vertex has, and all of them vertex by vertex. Most of a face's are zero."""
    vertices, offsets = [np.zeros(0, dtype=np.int64)], [np.zeros((0, 8), dtype=np.float32)]
    for morph, kind, both in _morph_rows(mesh):
        vertices.append(np.flatnonzero(both.any(axis=1)))
        both[:, 3], both[:, 7] = morph, kind
        offsets.append(both[vertices[-1]])
    owners = np.concatenate(vertices)
    return np.bincount(owners, minlength=len(mesh.positions)), np.concatenate(offsets)[
        owners.argsort(stable=True)
    ]


def _morph_rows(mesh: Mesh) -> Iterator[tuple[int, int, Floats]]:
    """Each morph, its kind, and the two texels of every vertex."""
    for target, normals in zip(mesh.morph_targets, morph_normals(mesh), strict=True):
        both = np.zeros((len(mesh.positions), 8), dtype=np.float32)
        both[:, :3], both[:, 4:7] = target.positions, normals
        yield target.morph, _SHAPE, both
    material = mesh.material
    for morph, setting, value in material_morphs(mesh):
        both = np.zeros((len(mesh.positions), 8), dtype=np.float32)
        if setting == "color":  # It is a share of the part's colour, so that tints apply to it too.
            both[:, :3] = np.divide(value[:3], np.maximum(material.color[:3], DARKEST)) - 1
            both[:, 4] = value[3] - material.color[3]
            yield morph, _COLOR, both
        elif setting == "emissive":
            both[:, :3] = np.subtract(value[:3], material.emissive)
            yield morph, _EMISSIVE, both
        elif setting == "texture_transform" and mesh.uvs is not None:
            both[:, :2] = _before_transform(mesh.uvs, value, material.texture) - mesh.uvs
            yield morph, _UV, both


def _before_transform(uvs: Floats, wanted: Sequence[float], texture: Texture | None) -> Floats:
    """The UVs that the texture's own transform takes where the `wanted` offset and scale take these."""
    if texture is None:
        return np.asarray(uvs * wanted[2:] + wanted[:2])
    (u, v), sin, cos = (
        np.subtract(wanted[:2], texture.offset),
        np.sin(texture.rotation),
        np.cos(texture.rotation),
    )
    shift = u * cos - v * sin, u * sin + v * cos
    return np.asarray((uvs * wanted[2:] + shift) / np.where(texture.scale, texture.scale, 1))
