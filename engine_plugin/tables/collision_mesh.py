"""A model's triangles under a bounding hierarchy."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.limits import check_limit
from engine_plugin.assets.model import Model
from engine_plugin.kernels.physics.bodies import MeshRecord
from engine_plugin.kernels.physics.columns import ColumnsRecord, count_entries, fill_columns
from engine_plugin.kernels.physics.tree import (
    BOUNDS_SIZE,
    MOST_ITEMS,
    NODE_SIZE,
    SCRATCH_SIZE,
    TreeRecord,
    build_tree,
)
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.kernels.runtime.types import Address

_AREA_EACH = 4  # A column is as large as this many triangles on average.
_ENTRIES_EACH = 8  # Where triangles lie in more columns than this on average, the columns get wider.


class CollisionMesh(NamedTuple):
    address: Address
    record: MeshRecord
    corners: Floats  # Nine numbers for each triangle.


class TreeMemory:
    """Room to build a hierarchy over `count` boxes."""

    def __init__(self, count: int) -> None:
        self.nodes, self.bounds = Buffer(NODE_SIZE * max(2 * count, 1)), Buffer(BOUNDS_SIZE * count)
        self.order, self.scratch = Buffer.of(np.arange(count), np.int64), Buffer(SCRATCH_SIZE, np.int64)
        self.record = TreeRecord.of(nodes=self.nodes, items=count, order=self.order, bounds=self.bounds)
        self.address = self.record.address


def collision_mesh(model: Model) -> CollisionMesh:
    """That of the rest pose. It is built once for each model."""
    return derived(model, CollisionMesh, lambda: _build(_triangles(model), 4))


@cache
def unit_cube() -> CollisionMesh:
    """It reaches from -1 to 1."""
    corners = 2.0 * np.array(list(np.ndindex(2, 2, 2)), np.float32) - 1
    faces = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
    return _build(corners[faces[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)], 2)


def _triangles(model: Model) -> Floats:
    """(triangles, 3 corners, 3), less those without area and those of coarser levels of detail."""
    count = sum(len(mesh.triangles) for mesh in model.meshes)
    check_limit(count, MOST_ITEMS, f"triangles in the MeshCollider of model {model.name!r}")
    points = model.vertices(model.rig.rest_pose).astype(np.float32)
    starts = np.cumsum([0, *(len(mesh.positions) for mesh in model.meshes)])
    finest = ((mesh, start) for mesh, start in zip(model.meshes, starts, strict=False) if mesh.detail[0] == 0)
    parts = [points[start:][mesh.triangles] for mesh, start in finest]
    corners = np.concatenate([np.zeros((0, 3, 3), np.float32), *parts])
    normals = np.cross(*(corners[:, side].astype(np.float64) - corners[:, 0] for side in (1, 2)))
    has_area = normals.any(axis=1) & np.isfinite(normals.sum(axis=1))
    if not has_area.any():
        cause = "none of its triangles has any area" if count else "it has no triangles"
        raise ModelError(f"model {model.name!r} cannot be a MeshCollider: {cause}")
    return np.asarray(corners[has_area])


def _build(corners: Floats, leaf_size: int) -> CollisionMesh:
    memory, (a, b, c) = TreeMemory(len(corners)), corners.transpose(1, 0, 2)
    bounds = memory.bounds.array.reshape(-1, 2, 3)
    bounds[:, 0], bounds[:, 1] = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    build_tree(memory.address, leaf_size, memory.scratch.address)
    count = memory.record.count
    nodes = Buffer.of(memory.nodes.array[: NODE_SIZE * (count + 1)], np.float32)
    tree = TreeRecord.of(count=count, nodes=nodes, items=len(corners))
    triangles = Buffer.of(corners[memory.order.array], np.float32)
    record = MeshRecord.of(tree=tree, triangles=triangles, columns=_columns(triangles.array))
    return CollisionMesh(record.address, record, triangles.array)


def _columns(corners: Floats) -> ColumnsRecord:
    """The grid covers where most triangles are, so that a far backdrop does not coarsen it."""
    count = len(corners) // 9
    sample = corners.reshape(-1, 3, 3)[:: 1 + count // 4096, :, ::2].mean(axis=1, dtype=np.float64)
    low, high = np.percentile(sample, [0.5, 99.5], axis=0)
    side = max(math.sqrt(np.prod(high - low) / count * _AREA_EACH), np.max(high - low) / count * 2, 1e-30)
    while True:
        width, depth = (1 + (high - low) // side).astype(int).tolist()
        grid = ColumnsRecord(*low, 1 / side, width, depth)
        grid.entry_count = count_entries(grid.address, corners)
        if grid.entry_count <= min(_ENTRIES_EACH * count, 2 * MOST_ITEMS):
            break
        side *= 1.5
    grid.point("cells", Buffer(2 * (width * depth + 1)))
    grid.point("entries", Buffer(grid.entry_count, np.int64))
    fill_columns(grid.address, corners)
    return grid
