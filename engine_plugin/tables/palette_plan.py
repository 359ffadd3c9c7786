"""The steps from a local pose to one model's palette. Joints that no vertex depends on get none."""

import numpy as np

from engine_plugin.assets.immutable import derived
from engine_plugin.assets.model import Model, binding_of
from engine_plugin.kernels.hierarchy import LOCAL_BLOCK
from engine_plugin.kernels.records import PlanRecord
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.kernels.runtime.slabs import Slabs
from engine_plugin.kernels.runtime.types import LANES
from engine_plugin.tables.flushing import flushed
from engine_plugin.tables.rig_table import rig_table


class PalettePlan:
    def __init__(self, model: Model) -> None:
        parents: list[int] = model.rig.parents.tolist()
        entries: list[int] = binding_of(model).joints.tolist()
        needed = set(entries)
        for joint in reversed(range(len(parents))):
            if joint in needed:
                needed.add(parents[joint])
        depths = {-1: 0}
        for joint in sorted(needed - {-1}):
            depths[joint] = depths[parents[joint]] + 1
        # Breadth first, so that the processor can work on several limbs at once.
        order = sorted(depths, key=depths.__getitem__)

        blocks = sorted({joint // LANES for joint in order[1:]})
        local_at = {block: LOCAL_BLOCK * place for place, block in enumerate(blocks)}
        model_at = {joint: LOCAL_BLOCK * len(blocks) + LANES * slot for slot, joint in enumerate(order)}
        steps = [(local_at[j // LANES] + 4 * (j % LANES), model_at[parents[j]]) for j in order[1:]]

        self.entry_count = len(entries)
        self.palettes = Slabs(12 * len(entries) + 4)
        self.record = PlanRecord.of(
            rest_skeleton=rig_table(model.rig).rest_skeleton,
            block_count=len(blocks),
            blocks=Buffer.of(blocks, np.int64),
            step_count=len(steps),
            steps=Buffer.of(steps, np.int64),
            entry_count=len(entries),
            entries=Buffer.of([model_at[joint] for joint in entries], np.int64),
            inverse_binds=Buffer.of(flushed(binding_of(model).inverse_binds[:, :3]), np.float32),
        )


def palette_plan(model: Model) -> PalettePlan:
    return derived(model, PalettePlan, lambda: PalettePlan(model))
