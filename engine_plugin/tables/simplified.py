"""Coarser triangles over a skinned model's own vertices, which so keep their weights and morphs."""

import numpy as np

from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats, Ints, frozen
from engine_plugin.assets.immutable import relabelled
from engine_plugin.assets.material import all_textures
from engine_plugin.assets.mesh import ALWAYS, LEVEL_ERRORS, Levels, Mesh, levels_of, with_levels
from engine_plugin.assets.model import Model
from engine_plugin.assets.rig import Pose
from engine_plugin.kernels.render.simplifying import (
    QUADRIC_START,
    SurfaceRecord,
    collapse_edges,
    measure_surface,
)
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.kernels.runtime.types import Longs

_POSES, _BEND = 2, 0.5  # The error is taken over so many poses, in which each bone turns by these radians.
_NORMAL_WEIGHT, _COLOR_WEIGHT = 0.15, 0.5
_FEWEST, _MOST = 200, 2_000_000  # Other models are drawn as they are.
_PASSES = 0.8, 0.9, 1.0, 1.0  # The shares of a level's error, so that the cheap moves come first.


def can_be_simplified(model: Model) -> bool:
    """A file that has levels of its own keeps to those."""
    is_skinned = any(mesh.joints is not None for mesh in model.meshes)
    is_whole = all(mesh.detail == ALWAYS for mesh in model.meshes)
    return is_skinned and is_whole and _FEWEST <= _count(model) <= _MOST and 0 < model.size < np.inf


def with_baked_levels(model: Model) -> Model:
    """A copy whose parts hold their levels, so that saving it stores them."""
    if not can_be_simplified(model):
        return model
    pairs = zip(model.meshes, simplified(model), strict=True)
    return relabelled(model, meshes=tuple(with_levels(mesh, levels) for mesh, levels in pairs))


def simplified(model: Model) -> list[Levels]:
    """Those of each part. Baked ones serve only in the model that they were made for."""
    baked = [levels for levels in map(levels_of, model.meshes) if levels and levels.whole == _count(model)]
    if len(baked) == len(model.meshes):
        return baked
    sizes = [len(mesh.positions) for mesh in model.meshes]
    starts, parts = np.cumsum([0, *sizes]), np.repeat(np.arange(len(sizes)), sizes)
    triangles = np.concatenate(
        [mesh.triangles + start for mesh, start in zip(model.meshes, starts, strict=False)]
    )
    found = [
        np.split(level, np.searchsorted(parts[level[:, 0]], np.arange(1, len(sizes))))
        for level in _simplify(model, triangles, parts)
    ]
    return [
        Levels(_count(model), tuple(frozen((level[part] - starts[part]).astype(np.int32)) for level in found))
        for part in range(len(sizes))
    ]


def _count(model: Model) -> int:
    return sum(len(mesh.triangles) for mesh in model.meshes)


def _simplify(model: Model, triangles: Ints, parts: Ints) -> list[Ints]:
    """All parts go together, so that no cracks open between them. Lengths are shares of the model's size."""
    rest, *posed = ((model.vertices(pose) - model.bounds[0]) / model.size for pose in _poses(model))
    places = np.split(rest, np.flatnonzero(np.diff(parts)) + 1)
    meshes = [mesh for mesh in model.meshes if len(mesh.positions)]
    paint = np.concatenate([_paint(mesh, own) for mesh, own in zip(meshes, places, strict=True)])
    normals = np.concatenate(
        [0 * mesh.positions if mesh.normals is None else mesh.normals for mesh in meshes]
    )
    attributes = np.column_stack([np.hstack(posed) / np.sqrt(_POSES), paint, _NORMAL_WEIGHT * normals])

    point_of = _numbered(np.hstack([rest, *posed]))
    patch_of = _numbered(np.column_stack([point_of, parts, paint]))
    _, originals, vertex_of = np.unique(_numbered(np.column_stack([patch_of, normals])), True, True)
    triangles = triangles[(point_of[triangles] != point_of[np.roll(triangles, 1, axis=1)]).all(axis=1)]
    count, width = len(originals), attributes.shape[1]
    firsts = np.searchsorted(point_of[originals], np.arange(point_of.max() + 2))
    corners = Buffer.of(vertex_of[triangles], np.int64)
    surface = SurfaceRecord.of(
        vertex_count=count,
        width=width,
        lengths=3 * _POSES + 2,
        attributes=Buffer.of(attributes[originals], np.float64),
        quadrics=Buffer(count * (QUADRIC_START + 4 * width), np.float64),
        point_of=Buffer.of(point_of[originals], np.int64),
        part_of=Buffer.of(parts[originals], np.int64),
        point_count=len(firsts) - 1,
        points=Buffer.of(rest[originals[firsts[:-1]]], np.float64),
        first_vertices=Buffer.of(firsts, np.int64),
        first_corners=Buffer.of(np.full(len(firsts), -1), np.int64),
        costs=Buffer(len(firsts), np.float64),
        corner_count=triangles.size,
        corners=corners,
        next_corners=Buffer(triangles.size, np.int64),
    )
    measure_surface(surface.address, _rims(patch_of[triangles]))
    levels = []
    for error in LEVEL_ERRORS:
        for share in _PASSES:
            collapse_edges(surface.address, share * error)
        levels.append(originals[corners.array[corners.array >= 0]].reshape(-1, 3))
    return levels


def _poses(model: Model) -> list[Pose]:
    """The rest pose, and then those that show what the weights and morphs do."""
    rig, rest, random = model.rig, model.rig.rest_pose, np.random.default_rng(0)
    poses = [rest]
    for _ in range(_POSES):
        turns = quaternions.from_axis_angle(random.normal(size=(len(rig), 3)), _BEND)
        weights = rest.morph_weights + random.random(len(rig.morphs)) / np.sqrt(max(len(rig.morphs) / 4, 1))
        poses.append(
            Pose(rig, rest.translations, quaternions.multiply(rest.rotations, turns), rest.scales, weights)
        )
    return poses


def _paint(mesh: Mesh, places: Floats) -> Floats:
    """Its UVs, as lengths on the surface, and its colours as the eye weighs them."""
    paint = np.zeros((len(places), 6))
    if mesh.uvs is not None and len(mesh.triangles) and all_textures(mesh.material):
        on_surface, on_texture = (
            np.linalg.norm(np.diff(values[mesh.triangles], axis=1), axis=2).sum()
            for values in (places, mesh.uvs)
        )
        # A texture that is a chart of colours has next to no extent on each triangle.
        paint[:, :2] = mesh.uvs * min(on_surface / (on_texture or 1), 1)
    if mesh.colors is not None:
        paint[:, 2:] = _COLOR_WEIGHT * np.sqrt(mesh.colors.clip(0, 1))
    return paint


def _numbered(rows: Floats) -> Ints:
    """Rows that are equal but for rounding get one number. The numbers rise with the first column."""
    keys = np.rint(np.nan_to_num(rows).clip(-1e9, 1e9) * 1e6)
    order = np.lexsort(keys.T[::-1])
    numbers = np.empty(len(rows), np.int64)
    numbers[order] = np.cumsum(np.diff(keys[order], axis=0, prepend=keys[order[:1]]).any(axis=1))
    return numbers


def _rims(triangles: Ints) -> Longs:
    """For each corner, 1 if no other triangle has its edge. The back of a sheet is no other triangle."""

    def edges(corners: Ints) -> Ints:
        ends = np.roll(corners, -1, axis=1)
        return np.ravel(np.minimum(corners, ends) << 32 | np.maximum(corners, ends))

    known, counts = np.unique(edges(np.unique(np.sort(triangles, axis=1), axis=0)), return_counts=True)
    return np.asarray(counts[np.searchsorted(known, edges(triangles))] == 1, np.int64)
