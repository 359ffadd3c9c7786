"""Prepares a run of joints for kernels/layers/pivots.py."""

from collections.abc import Mapping

import numpy as np

from engine_plugin.anatomy.anatomy import axes_of, is_creature, parts_of
from engine_plugin.anatomy.axes import own_axis
from engine_plugin.anatomy.humanoid import figure_of, role_joints
from engine_plugin.anatomy.t_pose import CARRIERS
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.rig import Rig
from engine_plugin.kernels.layers.pivots import PivotRecord
from engine_plugin.kernels.runtime.memory import Buffer, RecordArray


def pinned_children(rig: Rig, joint: int) -> list[int] | None:
    """The children that lead to limbs which this joint should not move. None, if no choice will do."""
    role = next((role for role, found in role_joints(rig).items() if found == joint), None)
    if role is None:
        return _beyond_reach(rig, joint) if is_creature(rig) else []
    carried: dict[int, set[bool]] = {}
    for other, member in role_joints(rig).items():
        lineage = figure_of(rig).kinematics.lineage(member)
        if joint in lineage[1:]:
            belongs = role in CARRIERS[other] and not other.endswith(("leg", "foot", "toes"))
            carried.setdefault(lineage[lineage.index(joint) - 1], set()).add(belongs)
    if any(len(kinds) > 1 for kinds in carried.values()):
        return None
    return [child for child, kinds in carried.items() if False in kinds]


def _beyond_reach(rig: Rig, joint: int) -> list[int]:
    """A creature's joint carries only what lies between it and the head."""
    parts, lineage = parts_of(rig), figure_of(rig).kinematics.lineage
    way = [*parts.spine, *parts.neck, parts.head]
    if joint not in way:
        return []
    ahead = {
        above for member in way[way.index(joint) + 1 :] if member is not None for above in lineage(member)
    }
    others = [*parts.spine[: way.index(joint)], *(chain[0] for chain in (*parts.legs, *parts.tails))]
    children = {chain[chain.index(joint) - 1] for chain in map(lineage, others) if joint in chain[1:]}
    return sorted(children - ahead)


def pivot_run(
    rig: Rig, amounts: Mapping[int, float], axis: Floats | None = None, *, pinned: bool = True
) -> RecordArray:
    """`amounts` gives each joint its turn, by default about the character's left. It must not be empty."""
    pivots = []
    for place, joint in enumerate(sorted(amounts)):
        pins = (pinned_children(rig, joint) or []) if amounts[joint] and pinned else []
        pivot = PivotRecord.of(
            joint=joint, amount=amounts[joint], pin_count=len(pins), pins=Buffer.of(pins, np.int64)
        )
        pivot.x, pivot.y, pivot.z = own_axis(rig, joint, axes_of(rig)[:, 0] if axis is None else axis)
        pivot.left = len(amounts) - place - 1
        pivots.append(pivot)
    return RecordArray(pivots)
