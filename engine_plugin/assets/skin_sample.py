"""A sample of a model's vertices, which shows what joints cannot: soles, crown, a limb of one joint."""

from typing import NamedTuple

import numpy as np

from engine_plugin.assets.arrays import Floats, Ints, frozen


class SkinSample(NamedTuple):
    joints: Ints  # For each point, the joint that moves it most.
    points: Floats  # Each is in the space of that joint.
    bound_joints: Ints  # Those of the `Skin` that has the most.
    inverse_binds: Floats  # One for each of `bound_joints`.


_NO_JOINTS = frozen(np.zeros(0, dtype=np.int32))
NO_SKIN = SkinSample(_NO_JOINTS, frozen(np.zeros((0, 3))), _NO_JOINTS, frozen(np.zeros((0, 4, 4))))
