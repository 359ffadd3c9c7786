"""Many skeletons of one rig, read and edited as arrays."""

from operator import attrgetter
from typing import Any, TypeVar

import esper
import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.anatomy.humanoid import figure_of
from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import LARGEST, Floats, Ints, frozen, in_xyzw_order
from engine_plugin.assets.rig import Joint, Rig
from engine_plugin.components.skeleton import READ_SPACES, TURN_SPACES, Space, TurnSpace, space_code
from engine_plugin.kernels import edits, records
from engine_plugin.kernels.runtime.compiling import Doubles, Longs

_C = TypeVar("_C")


class SkeletonBatch:
    """Has the methods of `Skeleton`, with a row for each of `entities`.

    Reads give new arrays. Writes take one value for all, or one for each. `skeleton_batches` makes them.
    """

    def __init__(
        self, rig: Rig, entities: Longs, skeletons: Longs, transforms: Longs, owners: object
    ) -> None:
        self.rig = rig
        self.entities: Ints = frozen(np.array(entities, dtype=np.int64))
        self._skeletons, self._transforms = np.array(skeletons), np.array(transforms)
        self._owners = owners  # of those addresses
        self._weights: Doubles = np.ones(len(entities))

    def __len__(self) -> int:
        return len(self.entities)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self)} on {self.rig!r}>"

    @property
    def positions(self) -> Floats:
        """(n, 3): where the entities' Transforms stand."""
        return self._placements()[:, :3]

    @property
    def rotations(self) -> Floats:
        """(n, 4): how they are turned."""
        return quaternions.unit_rotations(self._placements()[:, 3:7])

    def components(self, kind: type[_C]) -> list[_C]:
        """Each entity's component of this type."""
        return [esper.component_for_entity(entity, kind) for entity in self.entities.tolist()]

    def joint_position(self, joint: Joint, space: Space = "model") -> Floats:
        """(n, 3)."""
        return self._read(joint, space, axes=False)[:, :3]

    def joint_rotation(self, joint: Joint, space: Space = "model") -> Floats:
        """(n, 4) quaternions, x y z w."""
        return self._read(joint, space, axes=False)[:, 12:]

    def joint_matrix(self, joint: Joint, space: Space = "model") -> Floats:
        """(n, 4, 4), for column vectors."""
        points = self._read(joint, space, axes=True)[:, :12].reshape(-1, 4, 3)
        matrices = np.tile(np.eye(4), (len(self), 1, 1))
        matrices[:, :3, :3], matrices[:, :3, 3] = (points[:, 1:] - points[:, :1]).swapaxes(1, 2), points[:, 0]
        return matrices

    def turn_joint(
        self, joint: Joint, axis: ArrayLike, angle: ArrayLike, space: TurnSpace = "character"
    ) -> None:
        """Turns a joint by `angle` radians about `axis`. In "character" space x is left, y up, z forward."""
        code, index = space_code(space, TURN_SPACES), self.rig.index(joint)
        axes, angles = (
            quaternions.normalize(_checked(axis, "axis", len(self), 3)),
            _checked(angle, "angle", len(self)),
        )
        if np.any((angles != 0) & ~axes.any(axis=-1)):
            raise ValueError("axis must not be all zeros")
        if space == "character":
            axes = axes @ figure_of(self.rig).frame.T
        edits.turn_joints(
            self._skeletons, self._transforms, index, code, self._flat(axes), angles * self._weights
        )

    def set_joint(
        self,
        joint: Joint,
        *,
        position: ArrayLike | None = None,
        rotation: ArrayLike | None = None,
        scale: ArrayLike | None = None,
    ) -> None:
        """Replaces a joint's position, rotation or scale in its parent's space."""
        index = self.rig.index(joint)
        writes = []
        if position is not None:
            writes.append((records.TRANSLATION, _checked(position, "position", len(self), 3)))
        if rotation is not None:
            turns = quaternions.normalize(_checked(in_xyzw_order(rotation), "rotation", len(self), 4))
            if not turns.any(axis=-1).all():
                raise ValueError("rotation must not be all zeros: no rotation is (0, 0, 0, 1)")
            writes.append((records.ROTATION, turns))
        if scale is not None:
            writes.append((records.SCALE, _checked(scale, "scale", len(self), 3)))
        for kind, values in writes:
            edits.write_joints(self._skeletons, kind, index, self._flat(values), self._weights)

    def _flat(self, rows: Floats) -> Doubles:
        flat = np.empty((len(self), rows.shape[-1]))
        flat[:] = rows
        return flat.ravel()

    def _read(self, joint: Joint, space: Space, axes: bool) -> Floats:
        code, out = space_code(space, READ_SPACES), np.empty((len(self), 16))
        edits.read_joints(self._skeletons, self._transforms, self.rig.index(joint), code, axes, out.ravel())
        return out

    def _placements(self) -> Floats:
        out = np.zeros((len(self), 10))
        edits.read_transforms(self._transforms, out.ravel())
        return out


class LayerBatch(SkeletonBatch):
    """What `Layer.apply` gets. Its writes are scaled by each layer's weight, so fades need no code.

    layers: the layer of each row.
    times: the seconds for which each has run.
    """

    layers: tuple[Any, ...]
    times: Doubles

    @property
    def weights(self) -> Floats:
        return self._weights.copy()

    def values(self, attribute: str) -> Floats:
        """An attribute of each row's layer, as an array."""
        return np.array(list(map(attrgetter(attribute), self.layers)))


def _checked(values: ArrayLike, what: str, count: int, width: int = 0) -> Floats:
    """One value, or `count` of them. With a `width`, each is so many numbers."""
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise TypeError(f"{what} must be numbers, not {values!r:.80}") from None
    one = (width,) if width else ()
    if what == "scale" and array.ndim == 0:
        array = np.full(one, array)
    if array.shape not in (one, (count, *one)):
        raise ValueError(f"{what} must have shape {one} or {(count, *one)}, not {array.shape}")
    if not np.abs(array).max(initial=0) <= LARGEST:
        raise ValueError(f"{what} must be finite")
    return array
