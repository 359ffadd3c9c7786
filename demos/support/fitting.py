"""Makes any model stand on its origin, at a playable size, facing +Z."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from engine_plugin import Clip, Mesh, Model, Rig, Skin, Transform, from_axis_angle
from engine_plugin.demos.support.shapes import ball, joined, post
from engine_plugin.demos.support.strides import sole_velocity

HEIGHT = 1.75  # of a humanoid, in metres
_ROOM = np.array([1.8, 1.2, 1.8])  # for anything else
_LIMBS = ("left_upper_arm", "right_upper_arm", "left_upper_leg", "right_upper_leg", "hips")


def is_humanoid(model: Model) -> bool:
    return all(role in model.rig.humanoid for role in _LIMBS)


def fit(model: Model, clips: Iterable[Clip] = (), walk: Clip | None = None) -> Model:
    """The model with these clips, under a new joint 0 that scales, turns and moves it."""
    meshes = _without_spare_gear(model) or _stick_figure(model.rig)
    model, body = Model(model.rig, meshes, clips, name=model.name), model.rig.humanoid
    if is_humanoid(model):
        upright = Transform()
        upright.look_at(body.forward, body.up)
        turn = upright.rotation * (-1, -1, -1, 1)
    else:
        turn = from_axis_angle((0, 1, 0), -_heading(model, walk))
    matrix = Transform(rotation=turn).matrix[:3, :3]
    if is_humanoid(model) or not model.clips:
        poses = [model.rig.rest_pose]
    else:
        poses = [model.clips[0].sample(share * model.clips[0].duration) for share in np.linspace(0, 1, 7)]
    points = np.concatenate([model.vertices(pose) for pose in poses]) @ matrix.T
    low, high = points.min(axis=0), points.max(axis=0)
    if is_humanoid(model):
        scale, (x, _, z) = HEIGHT / body.size, matrix @ poses[0].joint_position("hips")
    else:
        scale, (x, _, z) = 1 / (((high - low) / _ROOM).max() or 1), (low + high) / 2
    return _rooted(model, Transform(-scale * np.array([x, low[1], z]), turn, scale))


def fit_humanoid(model: Model, scene: str, needs: Iterable[str] = ()) -> Model:
    """For a scene that plays no clips, and needs a humanoid with these roles besides its limbs."""
    if missing := [role for role in (*_LIMBS, *needs) if role not in model.rig.humanoid]:
        lack = f"has no {' or '.join(missing)}" if is_humanoid(model) else "is none"
        raise ValueError(f"--scene {scene} needs a humanoid, and {model.name} {lack}")
    return fit(model)


def neck_of(model: Model) -> list[int]:
    """By their names, a creature's head joint and the neck joint above it, as far as it has them."""
    rig = model.rig
    for word in "head", "neck":
        for joint in (j for j in rig.bones.tolist() if re.search(word, rig.names[j], re.IGNORECASE)):
            above = int(rig.parents[joint])
            return [above, joint] if above >= 0 and "neck" in rig.names[above].lower() else [joint]
    return []


def _rigid_parts(model: Model) -> list[tuple[int, Mesh]]:
    """The parts that are no part of the body, each with the joint that carries its node."""
    rig = model.rig
    nodes = [
        (rig.index(mesh.node), mesh) for mesh in model.meshes if mesh.joints is None and mesh.node is not None
    ]
    return [(int(rig.parents[node]), mesh) for node, mesh in nodes if node not in rig.bones]


def held_by(model: Model, hand: str) -> list[Mesh]:
    """The rigid parts in a hand, smallest first, that are too large to be fingers."""
    rig = model.rig
    if hand not in rig.humanoid:
        return []

    def size(mesh: Mesh) -> float:
        matrix = rig.rest_pose.joint_matrix(mesh.node or 0)[:3, :3]
        return float(np.ptp(mesh.positions @ matrix.T, axis=0).max())

    near = [mesh for joint, mesh in _rigid_parts(model) if rig.index(hand) in (joint, rig.parents[joint])]
    return sorted(
        (mesh for mesh in near if len(mesh.positions) and size(mesh) > rig.humanoid.size / 4), key=size
    )


def _without_spare_gear(model: Model) -> list[Mesh]:
    """Character packs put every weapon into the hands at once, for the game to choose from."""
    hands = [held_by(model, hand) for hand in ("left_hand", "right_hand")]
    spare = {mesh.node for held in hands for mesh in held if mesh.node != held[0].node}
    return [mesh for mesh in model.meshes if mesh.node not in spare and len(mesh.triangles)]


def _stick_figure(rig: Rig) -> list[Mesh]:
    """For a file with a skeleton alone."""
    rest, radius = rig.rest_pose.matrices[:, :3, 3], rig.humanoid.size / 60
    bones, meshes = set(rig.bones.tolist()) or set(range(len(rig))), []
    for joint in sorted(bones):
        parts = [ball(radius, rest[joint], "#f2c14e", 0)]
        for child in bones.intersection(np.flatnonzero(rig.parents == joint).tolist()):
            if (length := math.dist(rest[child], rest[joint])) > radius and rig.parents[joint] in bones:
                middle, along = (rest[child] + rest[joint]) / 2, rest[child] - rest[joint]
                parts.append(post(radius, length, middle, "#f1e8d4", along, top=0.4, sides=5))
        ones = np.ones((sum(len(part.vertices) for part in parts), 1), int)
        meshes.append(joined(parts, joints=joint * ones, weights=ones))
    return meshes


def _heading(model: Model, walk: Clip | None) -> float:
    """Which way a creature faces, to a quarter turn: against the drift of its feet, or else to its head."""
    ahead = -sole_velocity(model, walk) if walk else np.zeros(3)
    if np.linalg.norm(ahead) < 0.05 * model.size and (neck := neck_of(model)):
        ahead = model.rig.rest_pose.joint_position(neck[-1]) - model.bounds.mean(axis=0)
    if math.hypot(ahead[0], ahead[2]) < 0.05 * model.size:
        return 0.0
    return round(math.atan2(ahead[0], ahead[2]) / (math.pi / 2)) * math.pi / 2


def _rooted(model: Model, root: Transform) -> Model:
    old, rest = model.rig, model.rig.rest_pose
    rig = Rig(
        ["_" * max(map(len, old.names), default=0) + "fit", *old.names],
        [-1, *(old.parents + 1)],
        [root.position, *rest.translations],
        [root.rotation, *rest.rotations],
        [root.scale, *rest.scales],
        morphs=[morph._replace(joint=morph.joint + 1) for morph in old.morphs],
        bones=(old.bones + 1).tolist(),
        roles=dict(old.humanoid),
    )
    bound_at_rest = Skin(np.arange(len(old)), np.linalg.pinv(rest.matrices))
    meshes = []
    for mesh in model.meshes:
        kept = (
            "name",
            "normals",
            "uvs",
            "colors",
            "tangents",
            "joints",
            "weights",
            "material",
            "morph_targets",
        )
        options: dict[str, Any] = {name: getattr(mesh, name) for name in kept}
        options["node"] = 0 if mesh.node is None else old.index(mesh.node) + 1
        if mesh.joints is not None:
            skin = mesh.skin or bound_at_rest
            options["skin"] = Skin(skin.joints + 1, skin.inverse_binds)
        meshes.append(Mesh(mesh.positions, mesh.triangles, **options))
    clips = []
    for clip in model.clips:
        channels = [keys._replace(target=int(keys.target) + (keys.path != "morph")) for keys in clip.channels]
        clips.append(Clip(clip.name, rig, channels, duration=clip.duration, markers=clip.markers))
    return Model(rig, meshes, clips, name=model.name)
