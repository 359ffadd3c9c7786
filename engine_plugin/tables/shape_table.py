"""Capsules and planes in the spaces of their joints."""

from collections.abc import Sequence

import numpy as np

from engine_plugin.anatomy.capsules import fitted_capsules
from engine_plugin.anatomy.humanoid import joint_index
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Rig
from engine_plugin.assets.shapes import Capsule, Plane
from engine_plugin.kernels.physics.capsules import PLACED_SIZE, ShapeRecord, ShapesRecord, read_shapes
from engine_plugin.kernels.runtime.memory import Buffer, RecordArray
from engine_plugin.kernels.runtime.types import Address


class ShapeTable:
    """`joints` has -1 for the model. `rest` is the shapes as `placed` gives them, at rest in model space."""

    def __init__(self, rig: Rig, shapes: Sequence[Capsule | Plane]) -> None:
        self.shapes = shapes
        self.joints = [
            -1 if shape.joint is None else joint_index(rig, shape.joint, "A shape") for shape in shapes
        ]
        self.rest = np.array([_numbers(shape) for shape in shapes]).reshape(-1, PLACED_SIZE)
        inward = np.linalg.pinv(np.concatenate([rig.rest_pose.matrices, np.eye(4)[None]])[self.joints])
        records = [
            ShapeRecord(joint, *matrix[:3] @ (*row[:3], 1), *matrix[:3] @ (*row[3:6], 1), row[6])
            for joint, matrix, row in zip(self.joints, inward, self.rest, strict=True)
        ]
        self.record = ShapesRecord.of(
            count=len(shapes), shapes=RecordArray(records), scratch=Buffer(self.rest.size, np.float64)
        )
        self.address = self.record.address

    def placed(self, skeleton: Address, transform: Address) -> Floats:
        """(shapes, 7): the two ends and the radius of each, in the world."""
        placed = np.empty(self.rest.shape)
        read_shapes(skeleton, transform, self.address, placed.ravel())
        return placed


def shape_table(rig: Rig, shapes: tuple[Capsule | Plane, ...]) -> ShapeTable:
    return derived(rig, (ShapeTable, repr(shapes)), lambda: ShapeTable(rig, shapes))


def _numbers(shape: Capsule | Plane) -> Floats:
    if isinstance(shape, Plane):
        return np.hstack([shape.point, np.add(shape.point, shape.normal), 0.0])
    return np.hstack([shape.start, shape.end, shape.radius])


def fitted_table(rig: Rig) -> ShapeTable:
    return derived(rig, ShapeTable, lambda: ShapeTable(rig, fitted_capsules(rig)))
