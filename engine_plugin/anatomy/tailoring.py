"""Finds how the joints of a garment lie on those of a body."""

from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.anatomy import is_humanoid
from engine_plugin.anatomy.channels import orientations
from engine_plugin.anatomy.figure import Figure
from engine_plugin.anatomy.humanoid import figure_of, role_joints, t_pose_of
from engine_plugin.anatomy.vectors import length, shortest_turn
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.binding import shared_joints
from engine_plugin.assets.likeness import SAME_SHAPE, likeness
from engine_plugin.assets.quaternions import to_matrix
from engine_plugin.assets.rebinding import MISFIT
from engine_plugin.assets.rig import Rig

# What the words in the names of a partial skeleton stand for, where no whole body shows the roles.
_ROLES = {
    **{part: part for part in ("hips", "chest", "upper_chest", "neck", "head", "upper_arm", "lower_arm")},
    **{part: part for part in ("shoulder", "hand", "upper_leg", "lower_leg", "foot", "toes")},
    "collar": "shoulder",
    "arm": "upper_arm",
    "elbow": "lower_arm",
    "wrist": "hand",
    "leg": "lower_leg",
    "knee": "lower_leg",
    "ankle": "foot",
}


class Fit(NamedTuple):
    """By the garment's joints."""

    twins: dict[int, int]
    carriers: list[int]  # The body's joint that each moves with, or -1.
    moves: Floats  # (joints, 4, 4): from the garment's model space to the body's, both at rest.
    size: float
    is_kin: bool  # Both are one skeleton, though perhaps of other proportions.


def fit_joints(garment: Rig, body: Rig) -> Fit:
    """By name, and else by role."""
    bones = set(garment.bones.tolist()), set(body.bones.tolist())
    named = {
        j: twin for j, twin in shared_joints(garment, body).items() if j in bones[0] and twin in bones[1]
    }
    alike = likeness(garment, body, named)
    # Unrelated skeletons share a few names too, such as "Root" or a "Hips" that is another bone.
    is_kin = alike.in_joint_spaces < 2 * MISFIT if alike else bool(named)
    by_role = _by_role(garment, body)
    twins = (
        by_role | named if is_kin else {j: t for j, t in named.items() if t not in by_role.values()} | by_role
    )
    twins = dict(sorted(twins.items()))
    alike = likeness(garment, body, twins)
    size = alike.size if alike and abs(alike.size - 1) > SAME_SHAPE else 1.0

    figure, ours = figure_of(garment), figure_of(body).rest
    known = _t_pose_turns(garment, body, twins) if not is_kin else {}
    for joint, twin in named.items() if is_kin else ():
        known[joint] = (
            orientations(body.rest_pose.matrices[twin]) @ orientations(garment.rest_pose.matrices[joint]).T
        )
    turns = {-1: alike.turn if alike else np.eye(3)}
    moves, carriers = np.tile(np.eye(4), (len(garment), 1, 1)), [-1] * len(garment)
    for joint, parent in enumerate(garment.parents.tolist()):
        turns[joint] = known.get(joint, turns[parent])
        if joint in twins:
            if joint not in known and (below := _twins_below(figure, joint, twins)):
                theirs = (figure.rest[below] - figure.rest[joint]) @ turns[joint].T
                if length(theirs.mean(axis=0)) > 0.7 * np.linalg.norm(theirs, axis=1).mean():  # It is no hub.
                    way = ours[[twins[child] for child in below]].mean(axis=0) - ours[twins[joint]]
                    turns[joint] = to_matrix(shortest_turn(theirs.mean(axis=0), way)) @ turns[joint]
            moves[joint, :3, :3] = size * turns[joint]
            moves[joint, :3, 3] = ours[twins[joint]] - size * turns[joint] @ figure.rest[joint]
    leaders: dict[int, int | None] = {-1: None}
    for joint, parent in enumerate(garment.parents.tolist()):
        leader = leaders[joint] = joint if joint in twins else _leader(figure, joint, leaders[parent], twins)
        if leader is not None:
            carriers[joint], moves[joint] = twins[leader], moves[leader]
    return Fit(twins, carriers, moves, size, is_kin)


def _by_role(garment: Rig, body: Rig) -> dict[int, int]:
    roles = dict(role_joints(garment))
    for joint in garment.bones.tolist() if not is_humanoid(garment) else ():
        part, side, *_ = figure_of(garment).labels[joint]
        if part in _ROLES:
            roles.setdefault(f"{side}_{_ROLES[part]}".lstrip("_"), joint)
    roles |= {role: garment.index(name) for role, name in garment.humanoid.details.items()}
    return {
        joint: body.index(name)
        for role, joint in roles.items()
        if (name := body.humanoid.get(role) or body.humanoid.details.get(role))
    }


def _t_pose_turns(garment: Rig, body: Rig, twins: dict[int, int]) -> dict[int, Floats]:
    """For two whole bodies, the turns that make one's T-pose the other's."""
    if not (is_humanoid(garment) and is_humanoid(body)):
        return {}
    theirs, ours = (
        {**dict(enumerate(pose.turns)), **dict(pose.any_digits.values())}
        for pose in map(t_pose_of, (garment, body))
    )
    frame = figure_of(body).frame @ figure_of(garment).frame.T
    return {
        joint: to_matrix(ours[twin]).T @ frame @ to_matrix(theirs[joint]) for joint, twin in twins.items()
    }


def _twins_below(figure: Figure, joint: int, twins: dict[int, int]) -> list[int]:
    """The nearest on each branch."""
    waiting = list(figure.children[joint])
    for member in waiting:
        waiting += [] if member in twins else figure.children[member]
    return [member for member in waiting if member in twins]


def _leader(figure: Figure, joint: int, above: int | None, twins: dict[int, int]) -> int | None:
    """A joint without a twin goes with the one above it, unless it lies right beside one below."""
    gaps = {
        below: length(figure.rest[below] - figure.rest[joint]) for below in _twins_below(figure, joint, twins)
    }
    nearest = min(gaps, key=gaps.__getitem__, default=None)
    if above is None or (
        nearest is not None and gaps[nearest] < 0.15 * length(figure.rest[above] - figure.rest[joint])
    ):
        return nearest
    return above
