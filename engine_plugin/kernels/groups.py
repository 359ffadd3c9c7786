"""Finding a group of a local pose. records.py describes the layout."""

from engine_plugin.kernels.records import LAST_BIT, VECTOR_GROUP, SkeletonRecord, rig_at
from engine_plugin.kernels.runtime.compiling import Singles, inlined
from engine_plugin.kernels.runtime.memory import CACHE_LINE, Address, prefetch, singles_at
from engine_plugin.kernels.runtime.simd import LANES


@inlined
def group_start(blocks: int, group: int) -> int:
    """In floats. Each rotation group before this one adds a fourth component."""
    return group * VECTOR_GROUP + min(group, blocks) * LANES


@inlined
def group_bit(group: int) -> int:
    return 1 << min(group, LAST_BIT)


@inlined
def prefetch_group(pose: Address, blocks: int, group: int) -> None:
    at = pose + 4 * group_start(blocks, group)
    prefetch(at)
    prefetch(at + CACHE_LINE)
    prefetch(at + 2 * CACHE_LINE)
    if group < blocks:
        prefetch(at + 3 * CACHE_LINE)


@inlined
def find_group(skeleton: SkeletonRecord, group: int) -> tuple[Singles, int]:
    """The pose that holds this group, the skeleton's own or the rest pose, and where the group starts."""
    rig = rig_at(skeleton.rig)
    pose = skeleton.pose if skeleton.moved & group_bit(group) else rig.rest
    return singles_at(pose, rig.pose_size), group_start(rig.blocks, group)
