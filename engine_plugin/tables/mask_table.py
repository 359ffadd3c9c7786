"""How much a track weighs on each joint."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from engine_plugin.assets.arrays import finite
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Joint, Rig
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.kernels.runtime.types import LANES
from engine_plugin.tables.rig_table import KINDS, rig_table

# A joint, several, or weights by joint. Each covers the joints below it, down to the next one named.
Mask: TypeAlias = Joint | Iterable[Joint] | Mapping[str, float] | Mapping[int, float]


class ModelMask(dict[Any, float]):
    """A mask whose joints keep the rotations that their clip gives them in model space.

    With `mask=ModelMask("spine")` an upper body aims the same way however the hips turn.
    """

    def __init__(self, mask: Mask) -> None:
        super().__init__(_pairs(mask))

    def __repr__(self) -> str:
        return f"ModelMask({dict(self)})"


class MaskTable:
    def __init__(self, rig: Rig, weights: Mapping[int, float], in_model: bool) -> None:
        self.in_model = in_model
        self.weights = {rig.names[joint]: weight for joint, weight in weights.items()}
        self.by_joint = by_joint = np.zeros(len(rig))
        for joint, parent in enumerate(rig.parents.tolist()):
            by_joint[joint] = weights.get(joint, by_joint[parent] if parent >= 0 else 0.0)
        layout = rig_table(rig)
        self._lanes = Buffer(layout.groups * LANES)
        for path in KINDS:
            values = by_joint[[morph.joint for morph in rig.morphs]] if path == "morph" else by_joint
            self._lanes.array[layout.lanes(path, np.arange(len(values)))] = values
        self.address = self._lanes.address

    def described(self) -> dict[str, float]:
        """A mask that gives this table."""
        return (ModelMask if self.in_model else dict)(self.weights)


def mask_table(rig: Rig, mask: Mask) -> MaskTable:
    weights = {
        rig.index(joint): finite(weight, f"mask weight of {joint!r}", 0, 1) for joint, weight in _pairs(mask)
    }
    in_model = isinstance(mask, ModelMask)
    return derived(
        rig, (MaskTable, in_model, *sorted(weights.items())), lambda: MaskTable(rig, weights, in_model)
    )


def _pairs(mask: Mask) -> Iterable[tuple[Joint, float]]:
    if isinstance(mask, Mapping):
        return mask.items()
    return [
        (joint, 1.0)
        for joint in ([mask] if isinstance(mask, str) or not isinstance(mask, Iterable) else mask)
    ]
