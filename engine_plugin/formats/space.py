"""From a file's units and axes to metres and Y up, without a node of its own."""

import math
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats, float_array
from engine_plugin.assets.curves import Channel
from engine_plugin.assets.immutable import replaced
from engine_plugin.assets.mesh import Mesh, MorphTarget
from engine_plugin.assets.model import CollisionBox

UpAxis: TypeAlias = Literal["x", "y", "z", "-x", "-y", "-z"]

_HALF = math.sqrt(0.5)
TURNS_TO_Y_UP: dict[str, tuple[float, ...]] = {
    "x": (0.0, 0.0, _HALF, _HALF),
    "y": (0.0, 0.0, 0.0, 1.0),
    "z": (-_HALF, 0.0, 0.0, _HALF),
    "-x": (0.0, 0.0, -_HALF, _HALF),
    "-y": (0.0, 0.0, 1.0, 0.0),
    "-z": (_HALF, 0.0, 0.0, _HALF),
}


class Space(NamedTuple):
    """`unit` goes into every length, so that joints keep their scale. The rest goes into the root nodes."""

    unit: float = 1.0
    turn: tuple[float, ...] = TURNS_TO_Y_UP["y"]
    root_scale: float = 1.0  # negative for a file of the other handedness

    def local(self, path: str, values: ArrayLike, *, is_root: bool) -> Floats:
        """A node's translations, rotations or scales. The map is linear, so it serves tangents too."""
        values = np.asarray(values, dtype=np.float64)
        if path == "translation":
            return np.asarray(values @ self._linear().T if is_root else values * self.unit)
        if not is_root:
            return values
        return quaternions.multiply(self.turn, values) if path == "rotation" else values * self.root_scale

    def channel(self, channel: Channel, is_root: bool) -> Channel:
        if not is_root and channel.path != "translation":
            return channel
        target, path, times, values, interpolation, tangents = channel
        slopes = None if tangents is None else self.local(path, tangents, is_root=is_root)
        return Channel(target, path, times, self.local(path, values, is_root=is_root), interpolation, slopes)

    def inverse_binds(self, matrices: Floats) -> Floats:
        if self == Space():
            return matrices
        inverse = np.eye(4)
        inverse[:3, :3] = np.linalg.inv(self._model_linear())
        converted: Floats = np.diag([self.unit] * 3 + [1.0]) @ matrices @ inverse
        return converted

    def mesh(self, mesh: Mesh) -> Mesh:
        """A rigid mesh turns with its node. Any other is in model space, and turns by itself."""
        if self == Space():
            return mesh
        is_rigid = mesh.node is not None and mesh.skin is None
        linear = np.eye(3) * self.unit if is_rigid else self._model_linear()
        turn = np.eye(4)
        turn[:3, :3] = np.eye(3) if is_rigid else quaternions.to_matrix(self.turn)

        def mapped(values: Floats | None, matrix: Floats) -> Any:
            if values is None:
                return None
            return float_array(values @ matrix.T, (None, None), f"vertices of mesh {mesh.name!r}")

        targets = [
            MorphTarget(morph, mapped(positions, linear), mapped(normals, turn[:3, :3]))
            for morph, positions, normals in mesh.morph_targets
        ]
        return replaced(
            mesh,
            positions=mapped(mesh.positions, linear),
            normals=mapped(mesh.normals, turn[:3, :3]),
            tangents=mapped(mesh.tangents, turn),
            morph_targets=tuple(targets),
            detail=tuple(height * self.unit * abs(self.root_scale) for height in mesh.detail),
        )

    def box(self, box: CollisionBox) -> CollisionBox:
        if self == Space():
            return box
        center = self._linear() @ box.center
        half_extents = np.multiply(box.half_extents, abs(self.unit * self.root_scale))
        rotation = quaternions.multiply(self.turn, box.rotation)
        return CollisionBox(tuple(center), tuple(half_extents), tuple(rotation), box.name)

    def _linear(self) -> Floats:
        return quaternions.to_matrix(self.turn) * (self.unit * self.root_scale)

    def _model_linear(self) -> Floats:
        """Without the mirror, which would turn the triangles inside out. The joints still carry it."""
        return quaternions.to_matrix(self.turn) * (self.unit * abs(self.root_scale))
