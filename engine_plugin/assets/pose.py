"""One pose of a rig, apart from any entity."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats, Ints, float_array, frozen
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.immutable import Immutable

if TYPE_CHECKING:
    from engine_plugin.assets.rig import Joint, Rig


def model_matrices(parents: Ints, translations: Floats, rotations: Floats, scales: Floats) -> Floats:
    """Model-space matrices (..., joints, 4, 4) of local poses (..., joints, 3 or 4)."""
    matrices = quaternions.compose(translations, rotations, scales)
    ancestors = np.array(parents)
    with np.errstate(over="ignore", invalid="ignore"):
        while (pending := np.flatnonzero(ancestors >= 0)).size:  # each round doubles the depth covered
            above = ancestors[pending]
            matrices[..., pending, :, :] = matrices[..., above, :, :] @ matrices[..., pending, :, :]
            ancestors[pending] = ancestors[above]
    return matrices


class Pose(Immutable):
    """Each joint's translation, rotation and scale in its parent's space, and the morph weights."""

    def __init__(
        self,
        rig: "Rig",
        translations: ArrayLike,
        rotations: ArrayLike,
        scales: ArrayLike,
        morph_weights: ArrayLike = (),
    ) -> None:
        count = len(rig)
        self.rig = rig
        self.translations = float_array(translations, (count, 3), "joint translations", np.float64)
        given = float_array(rotations, (count, 4), "joint rotations", np.float64)
        self.rotations = frozen(quaternions.unit_rotations(given))
        self.scales = float_array(scales, (count, 3), "joint scales", np.float64)
        self.morph_weights = float_array(morph_weights, (len(rig.morphs),), "morph weights", np.float64)

    @cached_property
    def matrices(self) -> Floats:
        """(joints, 4, 4): every joint in model space."""
        matrices = model_matrices(self.rig.parents, self.translations, self.rotations, self.scales)
        if not np.isfinite(matrices).all():
            raise ModelError("the joints' scales multiply to infinity")
        return frozen(matrices)

    def joint_matrix(self, joint: "Joint") -> Floats:
        """The joint's 4x4 matrix in model space."""
        return np.array(self.matrices[self.rig.index(joint)])

    def joint_position(self, joint: "Joint") -> Floats:
        """The joint's position in model space."""
        return self.joint_matrix(joint)[:3, 3]
