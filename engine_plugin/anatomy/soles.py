"""The underside of each foot, as seen from the side."""

from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.limbs import SIDES
from engine_plugin.anatomy.t_pose import TPose
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.model import Model, binding_of
from engine_plugin.assets.rig import Pose

_PITCHES = np.radians([-70, -45, -30, -20, -12, -5, 0, 5, 12, 20, 30, 40, 50, 65, 80, 100, 125])


class Sole(NamedTuple):
    """In the T-pose, from the ankle, in leg lengths. A leg without a foot has its ankle at its end."""

    points: Floats  # (points, 3): up, ahead, and the share by which the toes carry it. Any may be the lowest.
    ball: Floats  # The toes' joint: up and ahead.
    width: float


def ankle_of(t_pose: TPose, side: str) -> Floats:
    """In model space, in the T-pose."""
    figure = t_pose.figure
    if f"{side}_foot" in figure.joints:
        return np.asarray(t_pose.positions[figure.joints[f"{side}_foot"]])
    last = figure.segments.get(f"{side}_lower_leg", figure.segments[f"{side}_upper_leg"])
    return np.asarray(t_pose.positions[last.joint] - figure.up * last.length)


def find_sole(model: Model | None, t_pose: TPose, side: str) -> Sole:
    """From the model's skin, or without one from the joints."""
    figure, ankle = t_pose.figure, ankle_of(t_pose, side)
    toes = figure.joints.get(f"{side}_toes")
    ball = np.zeros(3) if toes is None else t_pose.positions[toes] - ankle
    points, shares = _skin(model, t_pose, side, t_pose.pose)
    if len(points):
        joint = _carrier(t_pose, side)
        points = points + (t_pose.positions[joint] - t_pose.pose.matrices[joint, :3, 3]) - ankle
    else:
        first = 3 * SIDES.index(side)
        points = np.array([t_pose.positions[j] + at - ankle for j, at in t_pose.soles[first : first + 3]])
        shares = np.array([0.0, 0.0, toes is not None])
    points, ball = (at @ figure.frame / figure.leg_length for at in (points, ball))
    return profile_of(points, shares, ball)


def profile_of(points: Floats, shares: Floats, ball: Floats) -> Sole:
    """From all points of a foot, in the character's frame."""
    profile = np.column_stack([points[:, 1:], shares])
    lowest = {
        int(sole_heights(profile, ball[1:], pitch, bend).argmin())
        for pitch in _PITCHES.tolist()
        for bend in (0.0, -max(min(pitch, 1.0), 0.0) / 2, -max(min(pitch, 1.0), 0.0))
    }
    return Sole(profile[sorted(lowest)], ball[1:], max(float(np.ptp(points[:, 0])), 0.1))


def sole_heights(points: Floats, ball: Floats, pitch: Floats | float, bend: Floats | float) -> Floats:
    """(..., points): heights over the ankle, with the foot pitched down and the toes bent further."""
    (up, ahead, share), foot, toes = points.T, np.asarray(pitch)[..., None], np.add(pitch, bend)[..., None]
    rigid = up * np.cos(foot) - ahead * np.sin(foot)
    bent = (up - ball[0]) * (np.cos(toes) - np.cos(foot)) - (ahead - ball[1]) * (np.sin(toes) - np.sin(foot))
    return np.asarray(rigid + share * bent)


def lowest_sole(model: Model, t_pose: TPose, pose: Pose) -> float:
    """The height of the lower foot's underside in a pose."""
    points = np.concatenate([_skin(model, t_pose, side, pose)[0] for side in SIDES])
    if not len(points):
        points = np.einsum(
            "jab,jb->ja", pose.matrices[[s.joint for s in t_pose.soles], :3], t_pose.local_soles
        )
    return float((points @ t_pose.figure.up).min())


def _carrier(t_pose: TPose, side: str) -> int:
    joints = t_pose.figure.joints
    return joints.get(f"{side}_foot", joints.get(f"{side}_lower_leg", joints[f"{side}_upper_leg"]))


def _skin(model: Model | None, t_pose: TPose, side: str, pose: Pose) -> tuple[Floats, Floats]:
    """The vertices that a foot carries, and the share of its toes in each."""
    figure = t_pose.figure
    if model is None or not len(figure.skin_points) or not model.meshes:
        return np.zeros((0, 3)), np.zeros(0)
    toes = figure.joints.get(f"{side}_toes")
    return carried_vertices(
        model, pose, figure.below(_carrier(t_pose, side)), [] if toes is None else figure.below(toes)
    )


def carried_vertices(model: Model, pose: Pose, foot: list[int], toes: list[int]) -> tuple[Floats, Floats]:
    """Those that mostly follow a foot's joints, and the share of its toes in each."""
    binding = binding_of(model)
    of_foot, of_toes = (
        np.concatenate(
            [
                [],
                *(
                    (p.weights * np.isin(binding.joints, joints)[p.entries]).sum(axis=1)
                    for p in binding.parts
                ),
            ]
        )
        for joints in (foot, toes)
    )
    rows = np.flatnonzero(of_foot > 0.5)
    return model.vertices(pose)[rows], of_toes[rows] / of_foot[rows]
