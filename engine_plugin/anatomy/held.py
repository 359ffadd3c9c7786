"""Finds what a humanoid has in its hands."""

import numpy as np

from engine_plugin.assets.model import Model


def held_parts(model: Model, hand: str) -> tuple[str, ...]:
    """Rigid parts at the hand or at a child of it, which are no bones and too large to be fingers."""
    if hand not in ("left_hand", "right_hand"):
        raise ValueError(f'hand must be "left_hand" or "right_hand", not {hand!r}')
    rig, sizes = model.rig, dict[str, float]()
    for mesh in model.meshes if hand in rig.humanoid else ():
        if mesh.joints is not None or mesh.node is None or not len(mesh.positions):
            continue
        node = rig.index(mesh.node)
        slot = int(rig.parents[node])
        if node not in rig.bones and rig.index(hand) in (slot, rig.parents[slot]):
            size = float(np.ptp(mesh.positions @ rig.rest_pose.matrices[node, :3, :3].T, axis=0).max())
            sizes[mesh.name] = max(size, sizes.get(mesh.name, 0))
    return tuple(name for name in sorted(sizes, key=sizes.__getitem__) if sizes[name] > rig.humanoid.size / 4)
