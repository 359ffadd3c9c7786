"""Skins for the skeletons of `skeletons.py`, and the same motion as other files would store it."""

import numpy as np
import trimesh

from engine_plugin import Channel, Clip, Mesh, Model, Rig, from_axis_angle
from engine_plugin.assets import quaternions
from tests.support.skeletons import MIXAMO, SIDES, Y, Z, build, from_matrices, stepping

FRAMES = np.linspace(0, 1, 61)


def box(rig, joint, low, high, name="box"):
    """A box between two corners in model space, skinned to one joint."""
    shape = trimesh.creation.box(bounds=np.sort([low, high], axis=0)).subdivide()
    joints = np.full((len(shape.vertices), 1), rig.index(joint))
    return Mesh(shape.vertices, shape.faces, joints=joints, weights=np.ones(joints.shape), name=name)


def boxes(rig, *, foot=0.2, belly=0.12, head=0.1, floor=0.0):
    """A box for each part of an upright body that faces +Z. The left and the right foot come first.

    `foot` is how far the soles reach ahead of the ankles. `belly` and `head` are half the depth of each.
    """
    at, meshes = rig.rest_pose.joint_position, []
    for role in "left_foot", "right_foot":
        x, y, z = at(role)
        meshes.append(box(rig, role, (x - 0.04, floor, z - 0.06), (x + 0.04, y, z + foot), role))
    for side in SIDES:
        for limb in ("upper_leg", "lower_leg", "foot"), ("upper_arm", "lower_arm", "hand"):
            for role, end in ((f"{side}_{limb[n]}", f"{side}_{limb[n + 1]}") for n in (0, 1)):
                low, high = np.sort([at(role), at(end)], axis=0)
                meshes.append(box(rig, role, low - 0.03, high + 0.03, role))
        meshes.append(box(rig, f"{side}_hand", at(f"{side}_hand") - 0.04, at(f"{side}_hand") + 0.04))
    for role, half in ("hips", (0.14, 0.1, belly)), ("chest", (0.14, 0.15, belly)), ("head", (head,) * 3):
        centre = at(role) + Y * (0.19 - head) * (role == "head")
        meshes.append(box(rig, role, centre - half, centre + half, role))
    return meshes


def skinned(text=MIXAMO, **sizes):
    rig = build(text)[0]
    return Model(rig, boxes(rig, **sizes))


def soles(model, clip, times):
    """(times, 2 feet, points, 3): the skinned vertices of the feet of a model made of `boxes`."""
    count = len(model.meshes[0].positions)
    return np.array([model.vertices(clip.sample(t))[: 2 * count].reshape(2, count, 3) for t in times])


def striding(rig, **options):
    """`stepping`, with arms that hang and swing unevenly. For rigs whose local axes are the model's."""
    swing = np.sin(2 * np.pi * FRAMES)
    arms = [
        Channel("left_upper_arm", "rotation", FRAMES, from_axis_angle(Z, -1.2 + 0.1 * swing)),
        Channel("right_upper_arm", "rotation", FRAMES, from_axis_angle(Z, 1.0 + 0.2 * swing)),
        Channel("left_lower_arm", "rotation", FRAMES, from_axis_angle(Y, -0.6 - 0.4 * swing)),
        Channel("right_lower_arm", "rotation", FRAMES, from_axis_angle(Y, 0.7 - 0.3 * swing)),
    ]
    return Clip("steps", rig, [*stepping(rig, **options).channels, *arms])


def resting_in(rig, pose):
    return Rig(rig.names, rig.parents, pose.translations, pose.rotations, pose.scales, bones=rig.bones)


def exported(clip, *, size=1.0, turn=None, axes=None, rest=None, rename=False):
    """The same motion on a bare skeleton, which is scaled and turned as a whole.

    `axes` is a seed for other local axes, and `rest` the pose that the skeleton rests in.
    """
    rig, count = clip.rig, len(clip.rig)
    spins = np.eye(4)
    if axes is not None:
        rotations = quaternions.normalize(np.random.default_rng(axes).normal(size=(count, 4)))
        spins = quaternions.compose(np.zeros(3), rotations, np.ones(3))
    names = [f"n{joint}" for joint in range(count)] if rename else None

    def stored(pose):
        matrices = pose.matrices @ spins
        matrices[:, :3, 3] *= size
        matrices[:, :3] = matrices[:, :3] if turn is None else turn @ matrices[:, :3]
        return from_matrices(rig, matrices, names)

    times = FRAMES[::2] * clip.duration
    poses = [stored(clip.sample(time)).rest_pose for time in times]
    channels = [
        Channel(joint, path, times, [getattr(pose, f"{path}s")[joint] for pose in poses])
        for joint in range(count)
        for path in ("translation", "rotation")
    ]
    return Clip(clip.name, stored(rest or rig.rest_pose), channels)


def positions(clip, times=FRAMES[::10]):
    """(times, joints, 3) in model space."""
    return np.array([clip.sample(time).matrices[:, :3, 3] for time in times])


def farthest(one, other):
    return np.linalg.norm(np.subtract(one, other), axis=-1).max()
