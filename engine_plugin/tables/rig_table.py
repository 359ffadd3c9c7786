"""A rig's pose layout. kernels/records.py describes it."""

from collections import deque
from functools import cached_property

import numpy as np

from engine_plugin.assets.arrays import Floats, Ints
from engine_plugin.assets.curves import WIDTHS, Path
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Pose, Rig
from engine_plugin.kernels import records
from engine_plugin.kernels.records import LAST_BIT, RigRecord, SkeletonRecord
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.kernels.runtime.slabs import Slabs
from engine_plugin.kernels.runtime.types import LANES
from engine_plugin.tables.flushing import flushed

KINDS: dict[Path, int] = {
    "rotation": records.ROTATION,
    "translation": records.TRANSLATION,
    "scale": records.SCALE,
    "morph": records.MORPH,
}


class RigTable:
    def __init__(self, rig: Rig) -> None:
        self.blocks = -(-len(rig) // LANES)
        self.groups = 3 * self.blocks + -(-len(rig.morphs) // LANES)
        sizes = [records.ROTATION_GROUP] * self.blocks + [records.VECTOR_GROUP] * (self.groups - self.blocks)
        self.starts: Ints = np.cumsum([0, *sizes])  # of each group, and then the end
        self.pose_size = int(self.starts[-1])
        self.poses = Slabs(self.pose_size)
        self.recent_clips: deque[object] = deque(maxlen=2)  # These tables stay, though nothing may play them.
        self.group_of: Ints = np.repeat(np.arange(self.groups), sizes)  # for each float of a pose
        self._bits = np.minimum(self.group_of, LAST_BIT)
        self._counts = {path: len(rig.morphs if path == "morph" else rig) for path in KINDS}
        self.rest = Buffer.of(self.pack(rig.rest_pose), np.float32)
        self.record = RigRecord.of(
            blocks=self.blocks,
            groups=self.groups,
            pose_size=self.pose_size,
            rest=self.rest,
            joint_count=len(rig),
            parents=Buffer.of(rig.parents, np.int64),
        )
        self.rest_skeleton = SkeletonRecord.of(rig=self.record, pose=self.rest)  # It is never written to.

    @cached_property
    def spare(self) -> tuple[SkeletonRecord, Buffer]:
        """A skeleton and room for two poses, for whoever holds the lock."""
        return SkeletonRecord.of(rig=self.record), Buffer(2 * self.pose_size)

    def lanes(self, path: Path, targets: Ints) -> Ints:
        """Where joints or morphs lie in an array of 16 values for each group."""
        return KINDS[path] * self.blocks * LANES + targets.astype(np.int64)

    def cells(self, path: Path, targets: Ints | None = None) -> Ints:
        """(targets, width): where their components lie in a pose. By default, all of them."""
        lanes = self.lanes(path, np.arange(self._counts[path]) if targets is None else targets)
        firsts = self.starts[lanes // LANES] + lanes % LANES
        return np.asarray(firsts[:, None] + LANES * np.arange(WIDTHS[path]))

    def identity(self) -> Floats:
        """The pose that adds nothing: zeros, with unit rotations in the spare lanes too."""
        flat = np.zeros(self.pose_size, dtype=np.float32)
        self.rotations(flat)[..., 3] = 1
        return flat

    def rotations(self, flat: Floats) -> Floats:
        """A (blocks, 16, 4) view of a pose's rotations."""
        return flat[: self.starts[self.blocks]].reshape(-1, 4, LANES).transpose(0, 2, 1)

    def pack(self, pose: Pose) -> Floats:
        flat = self.identity()
        flat[self.cells("rotation")] = pose.rotations
        flat[self.cells("translation")] = pose.translations
        flat[self.cells("scale")] = pose.scales
        flat[self.cells("morph")[:, 0]] = pose.morph_weights
        return flushed(flat)

    def completed(self, own: Floats, moved: int) -> Floats:
        """A skeleton's whole pose: the `moved` groups from its own array, and the others at rest."""
        return np.where(moved >> self._bits & 1, own, self.rest.array)


def rig_table(rig: Rig) -> RigTable:
    return derived(rig, RigTable, lambda: RigTable(rig))
