"""Carries over the keys of joints that have no role, but the same name in both rigs."""

from collections.abc import Collection, Iterable

import numpy as np

from engine_plugin.anatomy.channels import departs, transferred, with_held
from engine_plugin.anatomy.t_pose import TPose
from engine_plugin.anatomy.vectors import length
from engine_plugin.assets.binding import shared_joints
from engine_plugin.assets.clip import Clip
from engine_plugin.assets.curves import Channel

_SAME_SPOT = 0.3  # In leg lengths: two roots that are farther apart than this do different jobs.


def carried_channels(clip: Clip, source: TPose, target: TPose, taken: Collection[int]) -> list[Channel]:
    """Channels for the target's joints, apart from those `taken`. Each leaves its rest as in the source."""
    figure, other = target.figure, source.figure
    twins, rest = shared_joints(clip.rig, figure.rig), other.rig.rest_pose
    if not twins:
        return []
    space = figure.frame @ other.frame.T * figure.leg_length / other.leg_length
    holders = {above for joint in taken for above in target.kinematics.lineage(joint)}
    roots = set(target.kinematics.lineage(figure.joints["hips"]))
    with_role = set(other.joints.values())

    def fits(joint: int) -> bool:
        twin = twins[joint]
        if twin in taken or twin in target.kinematics.leaders or joint in with_role:
            return False
        if twin in roots:
            spots = [
                t.positions[j] - t.home - t.ground * t.figure.up for t, j in ((source, joint), (target, twin))
            ]
            return length(space @ spots[0] - spots[1]) < _SAME_SPOT * figure.leg_length
        return _part(source, joint) == _part(target, twin)

    joints = {joint for joint in twins if fits(joint)}
    # The clip's own rig may rest in a frame, which then holds wherever the clip has no keys.
    keys = with_held(clip.channels, clip.rig.rest_pose, joints if other.rig is not clip.rig else ())
    carried = []
    for channel in keys:
        if channel.path == "morph" or channel.target not in joints or not departs(channel, rest):
            continue
        twin = twins[int(channel.target)]
        # A joint that holds up the body must not change its proportions.
        if (
            twin not in holders
            or channel.path == "rotation"
            or (channel.path == "translation" and twin in roots)
        ):
            carried.append(transferred(channel, source.pose, target.pose, twin, space))
    return carried


def lost_joints(clip: Clip, source: TPose, twins: Iterable[int]) -> list[str]:
    """The bones that the clip moves for their own sake, apart from those that have `twins`."""
    figure = source.figure
    known = {j for joint in figure.joints.values() for j in source.kinematics.lineage(joint)} | set(twins)
    known |= {below for joint, _ in source.any_digits.values() for below in figure.below(joint)}
    moving = {
        int(channel.target)
        for channel in clip.channels
        if channel.path != "morph" and np.ptp(np.asarray(channel.values), axis=0).max() > 1e-3
    }
    bones = (moving & set(figure.rig.bones.tolist())) - known
    return [
        clip.rig.names[j] for j in sorted(bones) if figure.labels[j].part not in ("end", "control", "helper")
    ]


def _part(t_pose: TPose, joint: int) -> str:
    """The side, head or trunk that a joint hangs from. Namesakes on other parts have nothing in common."""
    roles = {member: role for role, member in t_pose.figure.joints.items()}
    role = next((roles[above] for above in t_pose.kinematics.carriers(joint) if above in roles), "")
    side, _, part = role.partition("_")
    if side in ("left", "right"):
        return f"{side} {'arm' if part.endswith(('arm', 'hand', 'shoulder')) else 'leg'}"
    return "trunk" if role else ""
