"""Stands a model on its origin, facing +Z."""

import numpy as np

from engine_plugin.anatomy.placing import find_placing
from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats, float_array
from engine_plugin.assets.avatar import resized
from engine_plugin.assets.clip import Clip, rekeyed
from engine_plugin.assets.curves import Channel, Path
from engine_plugin.assets.immutable import replaced
from engine_plugin.assets.mesh import Mesh, Skin, made_for
from engine_plugin.assets.model import Model, declared_boxes
from engine_plugin.assets.model_light import resized_light
from engine_plugin.assets.rig import Pose, Rig, with_avatar
from engine_plugin.assets.skinning import rest_skin
from engine_plugin.formats.space import Space

_PATHS: tuple[Path, ...] = "translation", "rotation", "scale"
_ROUNDING = 1e-7


def fitted(model: Model, height: float | None) -> Model:
    """It adds no joint. The turn and the move go into the roots, and the size into every length."""
    old, placing = model.rig, find_placing(model)
    unit = 1.0 if height is None else height / placing.height
    space = Space(unit, tuple(quaternions.from_matrix(placing.frame.T).tolist()))
    shift, is_root = -unit * placing.spot @ placing.frame, old.parents < 0
    local = [
        np.where(
            is_root[:, None],
            space.local(path, values, is_root=True),
            space.local(path, values, is_root=False),
        )
        for path, values in zip(_PATHS, _parts(placing.rest), strict=True)
    ]
    local[0][is_root] += shift
    rig = Rig(
        old.names, old.parents, *local, morphs=old.morphs, bones=old.bones.tolist(), roles=old.declared_roles
    )

    turned = {"forward": (0, 0, 1)} if "forward" in old.declared_anatomy else {}
    rig = with_avatar(rig.with_anatomy(**{**old.declared_anatomy, **turned}), resized(old.avatar, unit))

    def moved(channel: Channel) -> Channel:
        if channel.path == "morph":
            return channel
        channel = space.channel(channel, bool(is_root[int(channel.target)]))
        is_shifted = channel.path == "translation" and is_root[int(channel.target)]
        return channel._replace(values=channel.values + shift) if is_shifted else channel

    held = _held(old.rest_pose, placing.rest)
    clips = [rekeyed(clip, rig, map(moved, _whole(clip, held))) for clip in model.clips]
    boxes = [box._replace(center=tuple(box.center + shift)) for box in map(space.box, declared_boxes(model))]
    meshes = [made_for(_mesh(mesh, old, space, shift), rig) for mesh in model.meshes]
    lights = [resized_light(light, unit) for light in model.lights]
    return Model(
        rig, meshes, clips, name=model.name, collision_boxes=boxes, warnings=model.warnings, lights=lights
    )


def _parts(pose: Pose) -> tuple[Floats, Floats, Floats]:
    return pose.translations, pose.rotations, pose.scales


def _held(old: Pose, new: Pose) -> list[Channel]:
    """Keys for what was at rest and now rests otherwise."""
    return [
        Channel(joint, path, [0.0], before[joint : joint + 1])
        for path, before, after in zip(_PATHS, _parts(old), _parts(new), strict=True)
        for joint in np.flatnonzero(
            np.abs(before - after).max(axis=1) > _ROUNDING * np.abs(before).max()
        ).tolist()
    ]


def _whole(clip: Clip, held: list[Channel]) -> list[Channel]:
    """An empty clip stays so."""
    return [*held, *clip.channels] if clip.channels else []


def _mesh(mesh: Mesh, rig: Rig, space: Space, shift: Floats) -> Mesh:
    if mesh.joints is None and mesh.node is not None:
        return space.mesh(mesh)
    skin = None
    if mesh.joints is not None:
        bound, back = mesh.skin or rest_skin(rig), np.eye(4)
        back[:3, 3] = -shift
        skin = Skin(bound.joints, space.inverse_binds(bound.inverse_binds) @ back)
    mesh = space.mesh(replaced(mesh, skin=skin))
    return replaced(mesh, positions=float_array(mesh.positions + shift, (None, 3), "positions"))
