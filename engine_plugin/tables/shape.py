"""A model's parts as drawing sees them, with the boxes from which its bounds follow the pose."""

from collections.abc import Hashable, Sequence
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from engine_plugin.assets.arrays import Floats, Ints
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.mesh import LEVEL_ERRORS, Mesh, switches_of
from engine_plugin.assets.model import Model, binding_of
from engine_plugin.assets.skinning import PartBinding
from engine_plugin.kernels.render.records import MOST_BANDS, ShapeRecord
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.tables.simplified import can_be_simplified, simplified

_WORTHWHILE = 0.75


class Shape:
    """Holds no reference to its model, so that both go as soon as the model does."""

    def __init__(self, model: Model) -> None:
        self.name = model.name
        self.meshes = model.meshes
        self.bindings = binding_of(model).parts
        self.entry_count = len(binding_of(model).joints)
        self.morph_count = len(model.rig.morphs)
        self.skinned = any(mesh.joints is not None for mesh in self.meshes)
        self.most_weights = model.weights_per_vertex
        self.styles: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
        self.parts: dict[str, list[int]] = {}
        for index, mesh in enumerate(self.meshes):
            self.parts.setdefault(mesh.name, []).append(index)

        self.hidden = frozenset(mesh.name for mesh in self.meshes if mesh.hidden)
        self.bands = _bands(self.meshes)
        self.levels: list[list[Ints]] | None = None  # For each simplified level, the triangles of each part.
        switches = list(map(switches_of, self.meshes))

        first_boxes, links, boxes = [0], [], []
        reaches: list[list[float]] = []
        for mesh, binding in zip(self.meshes, self.bindings, strict=True):
            for entry, vertices in _vertices_by_entry(mesh, binding):
                first_reach = len(reaches)
                for target in mesh.morph_targets:
                    if (reach := _box(target.positions[vertices])).any():
                        reaches.append([*reach[:3], 0, *reach[3:], 0, target.morph])
                links.append((entry, first_reach, len(reaches)))
                box = _box(mesh.positions[vertices]).tolist()
                boxes.append((*box[:3], 1, *box[3:], 0))
            first_boxes.append(len(boxes))
        self.record = ShapeRecord.of(
            size=model.size,
            entry_count=self.entry_count,
            morph_count=self.morph_count,
            part_count=len(self.meshes),
            first_boxes=Buffer.of(first_boxes, np.int64),
            box_count=len(boxes),
            box_links=Buffer.of(links, np.int64),
            boxes=Buffer.of(boxes, np.float32),
            reach_count=len(reaches),
            reaches=Buffer.of(reaches, np.float32),
            switch_count=sum(map(len, switches)),
            first_switches=Buffer.of(np.cumsum([0, *map(len, switches)]), np.int64),
            switches=Buffer.of([morph for own in switches for morph in own], np.int64),
            band_count=len(self.bands),
            bands=Buffer.of(list(self.bands), np.float64),
        )

    def simplify(self, model: Model) -> None:
        """Gives it its `levels`, less those that save too little to be worth a draw call."""
        if self.levels is not None:
            return
        parts, levels, errors = simplified(model) if can_be_simplified(model) else [], [], []
        count = sum(len(mesh.triangles) for mesh in self.meshes)
        for error, *level in zip(LEVEL_ERRORS, *(part.triangles for part in parts), strict=True):
            if 0 < sum(map(len, level)) < _WORTHWHILE * count:
                levels.append(level)
                errors.append(error * model.size)
                count = sum(map(len, level))
        self.record.point("errors", Buffer.of(errors, np.float64))
        self.levels, self.record.level_count = levels, len(levels)


def _bands(meshes: Sequence[Mesh]) -> dict[float, Ints]:
    """For each height of the view at which levels of detail change, and 0, a flag for each part shown."""
    details = np.reshape([mesh.detail for mesh in meshes], (-1, 2))
    heights = np.unique([0, *details[np.isfinite(details)]])
    kept = heights[np.unique(np.linspace(0, len(heights) - 1, MOST_BANDS).round().astype(int))]
    return {height: 1 * ((details[:, 0] <= height) & (height < details[:, 1])) for height in kept.tolist()}


def _vertices_by_entry(mesh: Mesh, binding: PartBinding) -> list[tuple[int, Ints]]:
    """For each entry, the vertices that it moves and that some face uses."""
    used = np.bincount(mesh.triangles.ravel(), minlength=len(mesh.positions)) > 0
    vertices, slots = np.nonzero((binding.weights > 0) & used[:, None])
    entries = binding.entries[vertices, slots]
    order = np.argsort(entries, kind="stable")
    found, starts = np.unique(entries[order], return_index=True)
    return list(zip(found.tolist(), np.split(vertices[order], starts[1:]), strict=False))


def _box(points: Floats) -> Floats:
    columns = np.ascontiguousarray(points.T)
    low, high = columns.min(axis=1), columns.max(axis=1)
    return np.asarray(np.concatenate([low + high, high - low]) / 2)


def shape_of(model: Model) -> Shape:
    return derived(model, Shape, lambda: Shape(model))
