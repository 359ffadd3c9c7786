"""A clip's motion in terms that hold for any body."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.figure import TRUNK
from engine_plugin.anatomy.kinematics import Placed
from engine_plugin.anatomy.limbs import PARTS, SIDES
from engine_plugin.anatomy.lying import lying_share, trunk_length
from engine_plugin.anatomy.sampling import before_jumps
from engine_plugin.anatomy.surface import Surface
from engine_plugin.anatomy.t_pose import TPose
from engine_plugin.anatomy.twist import roll_between, twist_bones
from engine_plugin.anatomy.vectors import shortest_turn
from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.clip import Clip, sample_many
from engine_plugin.assets.quaternions import IDENTITY, inverse, multiply, rotate

_CHUNK = 500_000  # joint poses sampled at once
# Distances are in leg lengths.
_TOUCH = 0.004  # The points of a sole that are within about this of the lowest share its load.
_SAME_STANCE = 0.05
_MEANT_DEPTH = 0.06  # An ankle, knee, hip or head that is deeper was put below the ground on purpose.
_GIVING_WAY = 4  # The floor then falls away this many times as fast, so that nothing jumps.


class HumanoidMotion(NamedTuple):
    """Per time, in the character's frame: x is left, y up and z forward. Distances are in leg lengths."""

    times: Floats
    turns: dict[str, Floats]  # By role, away from the T-pose.
    reaches: dict[str, Floats]  # By upper arm or leg, the turn of the whole limb if it were stiff.
    rolls: dict[str, Floats]  # By upper arm or leg, the radians that twist bones add along it.
    digits: dict[tuple[str, int, int], Floats]  # As in `TPose.any_digits`, away from a flat hand.
    pelvis: Floats  # Midway between the legs' sockets: across from where it rests, and above the ground.
    heights: Floats  # (times, 2): of each sole above the ground.
    slips: Floats  # (times - 1, 2, 3): how far each sole moves over the ground, where it is lowest.
    trunk_clearance: Floats  # This one is in the trunk's own lengths.
    lying: Floats  # From 0 on its feet to 1 on its trunk.
    floor: Floats  # It is 0, unless the clip means to go below the ground, as in swimming.
    trunk_floor: Floats  # The same for all but the legs, which may hang over an edge.
    loops: bool  # The feet end as they began.


def read_motion(clip: Clip, t_pose: TPose, surface: Surface, times: Floats) -> HumanoidMotion:
    figure = t_pose.figure
    joints, leg = figure.joints, figure.leg_length
    dividers = {b.role: b.joint for b in twist_bones(figure) if b.in_chain and "upper" in b.role}
    placed = _play(clip, t_pose, times, dividers.values())
    turns = {role: multiply(placed[joint][0], inverse(t_pose.turns[joint])) for role, joint in joints.items()}
    own = {joint: turn for joint, (turn, _) in placed.items()}
    rolls = {role: roll_between(t_pose, role, own, joints[role], joint) for role, joint in dividers.items()}

    ground = t_pose.ground
    soles = [surface.points(f"{side}_foot", placed) @ figure.frame / leg for side in SIDES]
    heights = np.column_stack([sole[..., 1].min(axis=1) for sole in soles])
    if not t_pose.grounded:  # As in BVH, whose rest pose has the hips at the origin: only the clip can tell.
        ground = float(np.percentile(heights.min(axis=1), 5))
        ground = 0.0 if abs(ground) < 0.02 else ground * leg
    pelvis = (t_pose.middle(placed, "upper_leg") - t_pose.home - ground * figure.up) @ figure.frame / leg
    trunk = (surface.lowest("trunk", placed) + t_pose.ground - ground) / leg
    lying = lying_share(t_pose, placed, trunk)

    def floor_under(*parts: str) -> Floats:
        landmarks = [placed[joint][1] for role, joint in joints.items() if role.endswith(parts)]
        depth = (ground - np.min(np.array(landmarks) @ figure.up, axis=0)) / leg
        return np.asarray(-_GIVING_WAY * np.maximum(depth - _MEANT_DEPTH, 0))

    floor = floor_under("leg", "foot", "head")
    closing = [np.abs(sole[-1] - pelvis[-1] - sole[0] + pelvis[0]).max() for sole in soles]

    reaches = {}
    for side in SIDES:
        for parts in PARTS.values():
            roles = [f"{side}_{part}" for part in parts if f"{side}_{part}" in joints]
            points = [placed[joints[role]][1] for role in roles]
            straight = figure.segments[roles[0]].t_direction
            # Joints between the roles, and keyed translations, move a limb without turning its own joint.
            for role, start, stop in zip(roles, points, points[1:], strict=False):
                turns[role] = _aimed(turns[role], straight, stop - start)
            bent = [role for role in roles if role in figure.segments]
            chord = sum(rotate(turns[role], straight) * figure.segments[role].length for role in bent)
            reaches[roles[0]] = _aimed(turns[roles[0]], straight, np.asarray(chord))

    to_character = np.eye(4)
    to_character[:3, :3] = figure.frame
    return HumanoidMotion(
        times,
        {role: turn @ to_character for role, turn in turns.items()},
        {role: turn @ to_character for role, turn in reaches.items()},
        rolls,
        {
            key: multiply(placed[j][0], inverse(flat)) @ to_character
            for key, (j, flat) in t_pose.any_digits.items()
        },
        pelvis,
        heights - ground / leg,
        np.stack([sole_slips(sole) for sole in soles], axis=1),
        trunk / trunk_length(t_pose),
        lying,
        floor,
        np.minimum(floor_under("upper_leg", "head"), floor * (1 - lying)),
        bool(clip.duration and max(closing) < _SAME_STANCE),
    )


def sole_slips(sole: Floats) -> Floats:
    """From row to row, the level move of the lowest of these (times, points, 3), given in leg lengths."""
    heights = (sole[1:, :, 1] + sole[:-1, :, 1]) / 2
    weights = np.exp((heights.min(axis=1, keepdims=True) - heights) / _TOUCH)
    moves = np.einsum("tp,tpi->ti", weights / weights.sum(axis=1, keepdims=True), np.diff(sole, axis=0))
    return np.asarray(moves * (1, 0, 1))


def trunk_heights(t_pose: TPose) -> dict[str, float]:
    """By role, how far up the back the middle of each trunk bone is: 0 for the hips, 1 for the topmost."""
    figure = t_pose.figure
    roles = [role for role in TRUNK if role in figure.joints]
    ends = [t_pose.positions[figure.joints[role]] @ figure.up for role in (*roles, "left_upper_arm")]
    ends[0] = max(ends[0], t_pose.positions[figure.joints["left_upper_leg"]] @ figure.up)
    rising = np.maximum.accumulate(ends) + np.arange(len(ends)) * 1e-6 * max(np.ptp(ends), 1e-12)
    middles = (rising[1:] + rising[:-1]) / 2
    return dict(zip(roles, ((middles - middles[0]) / (np.ptp(middles) or 1.0)).tolist(), strict=True))


def _aimed(turn: Floats, straight: Floats, direction: Floats) -> Floats:
    return multiply(shortest_turn(rotate(turn, straight), direction), turn)


def _play(clip: Clip, t_pose: TPose, times: Floats, more: Iterable[int]) -> Placed:
    """The turn and position of each joint that has a role, is in a finger or is one of `more`."""
    kinematics = t_pose.kinematics
    wanted = {*t_pose.figure.joints.values(), *(joint for joint, _ in t_pose.any_digits.values()), *more}
    needed = sorted({above for joint in wanted for above in kinematics.lineage(joint)})
    times = before_jumps(times)
    step = max(1, _CHUNK // (len(clip.rig) + len(clip.rig.morphs)))
    placed: dict[int, tuple[Floats, Floats]] = {
        joint: (np.empty((len(times), 4)), np.empty((len(times), 3))) for joint in wanted
    }
    for first in range(0, len(times), step):
        rows = slice(first, first + step)
        local = sample_many(clip, times[rows])
        turns: dict[int, Floats] = {-1: IDENTITY}
        matrices: dict[int, Floats] = {-1: np.eye(4)}
        for joint in needed:
            parent = kinematics.parents[joint]
            rotation = quaternions.unit_rotations(local["rotation"][:, joint])
            matrix = quaternions.compose(local["translation"][:, joint], rotation, local["scale"][:, joint])
            turns[joint] = kinematics.turn(joint, rotation, turns[parent])
            matrices[joint] = matrices[parent] @ matrix
        for joint, (turn, position) in placed.items():
            turn[rows], position[rows] = turns[joint], matrices[joint][:, :3, 3]
    return placed
