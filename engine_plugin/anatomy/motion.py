"""A clip's motion in terms that hold for any body."""

from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.figure import TRUNK
from engine_plugin.anatomy.humanoid import role_joints, t_pose_of
from engine_plugin.anatomy.limbs import PARTS, SIDES
from engine_plugin.anatomy.lying import lying_share, trunk_clearance, trunk_length
from engine_plugin.anatomy.t_pose import TPose
from engine_plugin.anatomy.vectors import shortest_turn
from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.clip import Clip, sample_many
from engine_plugin.assets.quaternions import IDENTITY, inverse, multiply, rotate

_CHUNK = 500_000  # joint poses sampled at once


class HumanoidMotion(NamedTuple):
    """Per time, in the character's frame: x is left, y up and z forward. Distances are in leg lengths."""

    turns: dict[str, Floats]  # by role, away from the T-pose
    reaches: dict[
        str, Floats
    ]  # by upper arm or leg, the turn that the whole limb would have if it were stiff
    digits: dict[tuple[str, int, int], Floats]  # as in `TPose.digits`, away from a flat hand
    pelvis: Floats  # midway between the legs' sockets: across from where it rests, and above the ground
    clearance: Floats  # of the lowest sole above the ground
    seat: Floats  # the clearance of the trunk, in its own lengths
    lying: Floats  # from 0 on its feet to 1 on its trunk


def read_motion(clip: Clip, times: Floats) -> HumanoidMotion:
    humanoid = clip.rig.humanoid
    t_pose, joints, leg = t_pose_of(clip.rig), role_joints(clip.rig), humanoid.leg_length
    figure = t_pose.figure
    placed = _play(clip, t_pose, times)
    turns = {role: multiply(placed[joint][0], inverse(t_pose.turns[joint])) for role, joint in joints.items()}
    clearance = t_pose.lowest_sole(placed) - t_pose.ground
    seat = trunk_clearance(t_pose, placed, leg)
    pelvis = (t_pose.middle(placed, "upper_leg") - t_pose.home - t_pose.ground * figure.up) @ figure.frame
    if not t_pose.grounded:  # as in BVH, whose rest pose has the hips at the origin: only the clip can tell
        floor = float(np.percentile(clearance, 5))
        floor = -t_pose.ground if abs(floor + t_pose.ground) < 0.02 * leg else floor
        clearance, seat, pelvis = clearance - floor, seat - floor / leg, pelvis - np.array([0, floor, 0])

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
        {role: turn @ to_character for role, turn in turns.items()},
        {role: turn @ to_character for role, turn in reaches.items()},
        {
            key: multiply(placed[j][0], inverse(flat)) @ to_character
            for key, (j, flat) in t_pose.digits.items()
        },
        pelvis / leg,
        clearance / leg,
        seat / trunk_length(t_pose, leg),
        lying_share(t_pose, placed, leg, seat),
    )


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


def _play(clip: Clip, t_pose: TPose, times: Floats) -> dict[int, tuple[Floats, Floats]]:
    """The turn and position of each joint that has a role or is in a finger."""
    kinematics, wanted = (
        t_pose.kinematics,
        {*t_pose.figure.joints.values(), *(j for j, _ in t_pose.digits.values())},
    )
    needed = sorted({above for joint in wanted for above in kinematics.lineage(joint)})
    just_before = np.append(np.diff(times) == 0, False)  # the first row of a jump
    times = np.where(just_before, np.nextafter(times, -np.inf), times)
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
