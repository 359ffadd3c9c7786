"""Where some of a rig's joints are over many times of a clip."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.curves import Curves
from engine_plugin.assets.rig import Rig, model_matrices
from engine_plugin.assets.skin_sample import Keys


class Takes(NamedTuple):
    """Clips that show how a rig is meant to stand."""

    rig: Rig
    motions: tuple[Keys, ...]

    def matrices(self, joints: Sequence[int], count: int) -> Floats:
        """(clips, count, joints, 4, 4), at even steps through each clip."""
        return np.array(
            [joint_matrices(self.rig, keys, joints, np.linspace(0, end, count)) for end, keys in self.motions]
        )


def before_jumps(times: Floats) -> Floats:
    """A jump is two rows at one time. This moves the first of them to just before it."""
    return np.where(np.append(np.diff(times) == 0, False), np.nextafter(times, -np.inf), times)


def local_poses(rig: Rig, curves: Sequence[Curves], joints: Sequence[int], times: Floats) -> list[Floats]:
    """Translations, rotations and scales of just these joints, each as (times, joints, width)."""
    rest, chosen = rig.rest_pose, np.array(joints, dtype=np.intp)
    at_rest = {"translation": rest.translations, "rotation": rest.rotations, "scale": rest.scales}
    local = {path: np.tile(rows[chosen], (len(times), 1, 1)) for path, rows in at_rest.items()}
    columns = np.full(len(rig), -1)
    columns[chosen] = np.arange(len(chosen))
    for group in curves:
        if group.path != "morph" and (which := np.flatnonzero(columns[group.targets] >= 0)).size:
            local[group.path][:, columns[group.targets[which]]] = group.evaluate(times, which)
    return list(local.values())


def joint_matrices(rig: Rig, curves: Sequence[Curves], joints: Sequence[int], times: Floats) -> Floats:
    """(times, joints, 4, 4) in model space."""
    parents, above = rig.parents.tolist(), set[int]()
    for joint in joints:
        while joint >= 0 and joint not in above:
            above.add(joint)
            joint = parents[joint]
    needed = sorted(above)
    column = {joint: place for place, joint in enumerate(needed)} | {-1: -1}
    hierarchy = np.array([column[parents[joint]] for joint in needed], dtype=np.int32)
    matrices = model_matrices(hierarchy, *local_poses(rig, curves, needed, times))
    return matrices[:, [column[joint] for joint in joints]]
