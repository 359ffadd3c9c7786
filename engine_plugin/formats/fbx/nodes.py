"""FBX node transforms, with their pivots and scale inheritance, as translation, rotation and scale."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from engine_plugin.assets import limits, quaternions
from engine_plugin.assets.arrays import Floats, Ints, float_array
from engine_plugin.formats.euler import from_euler
from engine_plugin.formats.fbx.objects import Object, ObjectGraph
from engine_plugin.formats.hierarchy import parents_first

TRANSLATION, ROTATION, SCALING = b"Lcl Translation", b"Lcl Rotation", b"Lcl Scaling"
_TURNS = (b"PreRotation", b"PostRotation")
_PIVOTS = (b"RotationOffset", b"RotationPivot", b"ScalingOffset", b"ScalingPivot")
PROPERTIES = (TRANSLATION, ROTATION, SCALING, *_TURNS, *_PIVOTS)
_ORDERS = ("XYZ", "XZY", "YZX", "YXZ", "ZXY", "ZYX")
# InheritType: the parent's scale applies after the child's rotation, before it as usual, or not at all.
_ALONG_OWN_AXES, _USUAL, _COMPENSATED = 0, 1, 2
_SMALLEST_SCALE = 1e-5  # that a child can undo


class Locals(NamedTuple):
    """(times, nodes, 3 or 4) each."""

    translation: Floats
    rotation: Floats
    scale: Floats
    undo: Floats  # the scale of the helper that takes a node's own scale away again


class Nodes:
    """Every model of the graph, parents first.

    A child that does not inherit scale in the usual way is `translate * parent_scale⁻¹ * rotate * scale`.
    That is a shear if the parent's scale is uneven, so such a parent gets a helper that undoes its scale.
    """

    def __init__(self, graph: ObjectGraph) -> None:
        found = list(graph.all(b"Model"))
        limits.check_limit(len(found), limits.MAX_JOINTS, "joints")
        listed = {model: index for index, model in enumerate(found)}
        parents = [next((listed[p] for p, name in m.outputs if p in listed and not name), -1) for m in found]
        order = parents_first(parents, [model.name for model in found])
        self.models = [found[index] for index in order]
        self.indices = {model: index for index, model in enumerate(self.models)}
        self.parents = [-1 if parents[index] < 0 else self.indices[found[parents[index]]] for index in order]
        self.rest = {
            name: np.array(
                float_array(
                    [m.vector(name, name == SCALING) for m in self.models],
                    (None, 3),
                    name.decode(),
                    np.float64,
                )
            )
            for name in PROPERTIES
        }
        self._has_space = np.array([_has_rotation_space(model) for model in self.models], dtype=bool)
        orders = np.array([model.number(b"RotationOrder") for model in self.models])
        self._orders = np.where(self._has_space & (orders >= 0) & (orders < len(_ORDERS)), orders, 0).astype(
            int
        )
        # For each unusual child, the node whose scale it takes along its own axes, or -1.
        self.scale_sources: dict[int, int] = {}
        for node, (model, parent) in enumerate(zip(self.models, self.parents, strict=True)):
            mode = model.number(b"InheritType", _USUAL)
            if parent >= 0 and mode in (_ALONG_OWN_AXES, _COMPENSATED):
                self.scale_sources[node] = (
                    self.scale_sources.get(parent, -1) if mode == _COMPENSATED else parent
                )
        self.helped: set[int] = set()  # the parents that have a helper

    def add_helpers(self, uneven: set[int]) -> None:
        """`uneven` are the nodes whose own scale differs by axis in some take."""
        uneven = uneven | set(np.flatnonzero(is_uneven(self.rest[SCALING])).tolist())
        for node, source in self.scale_sources.items():
            if source in uneven:
                uneven.add(node)
            if self.parents[node] in uneven:
                self.helped.add(self.parents[node])

    def rotations(self, degrees: Floats, nodes: Ints) -> Floats:
        """Quaternions for (times, nodes, 3) angles, each node in its own order."""
        orders = self._orders[nodes]
        if not orders.any():
            return from_euler(degrees)
        rotations = np.empty((*degrees.shape[:-1], 4))
        for order in np.unique(orders):
            rotations[:, orders == order] = from_euler(degrees[:, orders == order], _ORDERS[order])
        return rotations

    def locals(
        self, nodes: Sequence[int], values: Mapping[bytes, Floats], layered: Floats | None = None
    ) -> Locals:
        """The local poses of ascending `nodes`, which include their ancestors.

        `values` holds (times, nodes, 3) for the properties that are not at rest. `layered` is the rotation
        that upper animation layers add.
        """
        chosen = np.array(nodes, dtype=np.intp)
        given = {
            name: values[name] if name in values else self.rest[name][None, chosen] for name in PROPERTIES
        }
        rotation = self.rotations(given[ROTATION], chosen)
        if layered is not None:
            rotation = quaternions.multiply(rotation, layered)
        before, after = (given[name] * self._has_space[chosen, None] for name in _TURNS)
        if before.any():
            rotation = quaternions.multiply(from_euler(before), rotation)
        if after.any():
            rotation = quaternions.multiply(rotation, quaternions.inverse(from_euler(after)))
        translation, scale = given[TRANSLATION], given[SCALING]
        turn_offset, turn_pivot, scale_offset, scale_pivot = pivots = [given[name] for name in _PIVOTS]
        if any(pivot.any() for pivot in pivots):
            arm = scale_offset + scale_pivot * (1 - scale) - turn_pivot
            translation = translation + turn_offset + turn_pivot + quaternions.rotate(rotation, arm)
        return self._inheriting(nodes, translation, rotation, scale)

    def _inheriting(
        self, nodes: Sequence[int], translation: Floats, rotation: Floats, scale: Floats
    ) -> Locals:
        column = {node: index for index, node in enumerate(nodes)}
        unusual = [node for node in nodes if node in self.scale_sources]
        children, parents = [column[n] for n in unusual], [column[self.parents[n]] for n in unusual]
        scale = np.array(scale)
        scale[:, parents] = np.where(
            np.abs(scale[:, parents]) < _SMALLEST_SCALE, _SMALLEST_SCALE, scale[:, parents]
        )
        for node in unusual:
            if (source := self.scale_sources[node]) >= 0:
                scale[:, column[node]] *= scale[:, column[source]]
        above = np.where(scale[:, parents] == 0, 1, scale[:, parents])
        is_helped = np.array([self.parents[node] in self.helped for node in unusual], dtype=bool)[:, None]
        undo = np.ones_like(scale)
        undo[:, parents] = np.where(is_helped, 1 / above, 1)
        scale[:, children] /= np.where(is_helped, 1, above)
        if is_helped.any():
            stretch = np.ones_like(scale)
            stretch[:, children] = np.where(is_helped, above, 1)
            translation = translation * stretch
        return Locals(translation, rotation, scale, undo)


def is_uneven(scales: Floats) -> "np.typing.NDArray[np.bool_]":
    """Whether the three scales differ by more than the noise that exporters leave."""
    return np.asarray(np.ptp(scales, axis=-1) > 1e-4 * np.abs(scales).max(axis=-1))


def geometric_transform(model: Object) -> Floats:
    """The matrix that moves a node's mesh, but not its children."""
    rotation = from_euler(np.array(model.vector(b"GeometricRotation")))
    matrix = quaternions.compose(
        model.vector(b"GeometricTranslation"), rotation, model.vector(b"GeometricScaling", 1)
    )
    return float_array(matrix, (4, 4), f"geometric transform of {model.name!r}", np.float64)


def _has_rotation_space(model: Object) -> bool:
    """Whether its pre-rotation, post-rotation and rotation order count."""
    return bool(model.number(b"RotationActive", 1) and not model.number(b"RotationSpaceForLimitOnly"))
