"""Finding a group or a joint in a local pose. records.py describes the layout."""

import numpy as np

from engine_plugin.kernels.algebra import Placement, Quaternion, Vector
from engine_plugin.kernels.records import LAST_BIT, VECTOR_GROUP, SkeletonRecord, rig_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.memory import CACHE_LINE, prefetch, singles_at
from engine_plugin.kernels.runtime.simd import load, store
from engine_plugin.kernels.runtime.types import LANES, Address, Singles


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


@compiled
def _copy_rest(skeleton: SkeletonRecord, group: int) -> None:
    rig = rig_at(skeleton.rig)
    pose, rest = singles_at(skeleton.pose, rig.pose_size), singles_at(rig.rest, rig.pose_size)
    end = group_start(rig.blocks, group + 1) if group < LAST_BIT else rig.pose_size
    for at in range(group_start(rig.blocks, min(group, LAST_BIT)), end, LANES):
        store(pose, at, load(rest, at))
    skeleton.moved |= group_bit(group)


@inlined
def own_group(skeleton: SkeletonRecord, group: int) -> tuple[Singles, int]:
    """Like `find_group`, but always in the skeleton's own pose, for writing. Call `touch` too."""
    if not skeleton.moved & group_bit(group):
        _copy_rest(skeleton, group)
    rig = rig_at(skeleton.rig)
    return singles_at(skeleton.pose, rig.pose_size), group_start(rig.blocks, group)


@inlined
def touch(skeleton: SkeletonRecord) -> None:
    skeleton.edited = True
    skeleton.version += 1


@inlined
def vector_in(pose: Singles, at: int) -> Vector:
    return np.float64(pose[at]), np.float64(pose[at + LANES]), np.float64(pose[at + 2 * LANES])


@inlined
def rotation_in(pose: Singles, at: int) -> Quaternion:
    x, y, z = vector_in(pose, at)
    return x, y, z, np.float64(pose[at + 3 * LANES])


@inlined
def rotation_cell(joint: int) -> int:
    """Where a joint's rotation starts in a pose."""
    return (joint >> 4) * 4 * LANES + (joint & 15)


@inlined
def placement_of(skeleton: SkeletonRecord, joint: int) -> Placement:
    """A joint's translation, rotation and scale in its parent's space."""
    blocks, block, lane = rig_at(skeleton.rig).blocks, joint >> 4, joint & 15
    rotations, rotation = find_group(skeleton, block)
    positions, position = find_group(skeleton, blocks + block)
    scales, scale = find_group(skeleton, 2 * blocks + block)
    return (
        vector_in(positions, position + lane),
        rotation_in(rotations, rotation + lane),
        vector_in(scales, scale + lane),
    )
