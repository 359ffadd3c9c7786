"""A sample of a model's vertices and clips, which shows what joints cannot: soles, crown and floor."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from engine_plugin.assets.arrays import Floats, Ints, frozen
from engine_plugin.assets.curves import Curves

Keys: TypeAlias = tuple[float, tuple[Curves, ...]]  # A clip's duration and curves.

_MOST_CLIPS = 7


class SkinSample(NamedTuple):
    joints: Ints  # For each point, the joint that moves it most.
    points: Floats  # Each is in the space of that joint.
    bound_joints: Ints  # Those of the `Skin` that has the most.
    inverse_binds: Floats  # One for each of `bound_joints`.
    parts: Ints  # For each point, the index of its mesh.
    motions: tuple[Keys, ...] = ()  # Some of the clips that came with the model.


def sample_motions(motions: Sequence[Keys]) -> tuple[Keys, ...]:
    """A few clips from all over the list. They share their arrays with the model's."""
    keyed = [motion for motion in motions if motion[1]]
    return tuple(keyed[:: 1 + max(len(keyed) - 1, 0) // _MOST_CLIPS])


_NO_JOINTS = frozen(np.zeros(0, dtype=np.int32))
NO_SKIN = SkinSample(
    _NO_JOINTS, frozen(np.zeros((0, 3))), _NO_JOINTS, frozen(np.zeros((0, 4, 4))), _NO_JOINTS
)
