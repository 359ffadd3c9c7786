"""Shortcuts for making and reading a character."""

import esper
import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import ORIGIN, UNTURNED, Floats
from engine_plugin.assets.clip import Clip
from engine_plugin.assets.model import Model
from engine_plugin.components.animation_player import AnimationPlayer
from engine_plugin.components.face import Face
from engine_plugin.components.locomotion import Locomotion
from engine_plugin.components.pose_override import PoseOverride
from engine_plugin.components.secondary_motion import SecondaryMotion
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.components.skinned_mesh import SkinnedMesh, fitting_record, model_vertices
from engine_plugin.components.transform import Transform
from engine_plugin.ecs.component import core_of
from engine_plugin.ecs.lock import LOCK, locked
from engine_plugin.kernels.render.bounds import read_bounds
from engine_plugin.layers.layer import Layer
from engine_plugin.playback.cue import ClipKey

_MISTAKES = {
    str: "To start a clip, pass play={!r}",
    Clip: "To start it, pass it as play=",
    Layer: "Put it into a ProceduralPose(...)",
    Model: "Spawn it too, with a Grip or an Attachment",
    type: "Call it, to make one",
}
_MISTAKEN = tuple(_MISTAKES)


def spawn(
    model: Model,
    *components: object,
    position: ArrayLike = ORIGIN,
    rotation: ArrayLike = UNTURNED,
    scale: ArrayLike = 1.0,
    play: ClipKey | None = None,
) -> int:
    """Creates an entity with a Transform, Skeleton, SkinnedMesh and AnimationPlayer for `model`.

    `components` are added too, and replace ours of the same type. `play` starts a clip, looping. A VRM
    model with spring bones or constraints also gets a `SecondaryMotion`.
    """
    mesh = SkinnedMesh(model)
    by_type: dict[type, object] = {
        Transform: Transform(position, rotation, scale),
        Skeleton: Skeleton(model.rig),
        SkinnedMesh: mesh,
    }
    if model.rig.avatar.springs or model.rig.avatar.constraints:
        by_type[SecondaryMotion] = SecondaryMotion()
    for given in components:
        if isinstance(given, _MISTAKEN) and not isinstance(
            given, Locomotion | Face | SecondaryMotion | PoseOverride
        ):
            advice = next(advice for kind, advice in _MISTAKES.items() if isinstance(given, kind))
            raise TypeError(f"spawn takes components, not {given!r}. {advice.format(given)}")
        by_type[type(given)] = given
    player = by_type.get(AnimationPlayer)
    if player is None:
        player = by_type[AnimationPlayer] = AnimationPlayer(model.clips)
    if play is not None and isinstance(player, AnimationPlayer):
        player.play(play)
    with LOCK:
        return esper.create_entity(*by_type.values())


def skinned_vertices(entity: int) -> Floats:
    """(vertices, 3): all parts of the entity's SkinnedMesh in the world, morphed and skinned on the CPU.

    It follows the mesh's `skinning`, `weights_per_vertex` and `set_morph`. Hidden parts are included.
    """
    mesh, skeleton, transform = _shown(entity)
    points = model_vertices(mesh, skeleton)
    matrix = (transform or Transform()).matrix
    return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3])


@locked
def world_bounds(entity: int) -> Floats:
    """(2, 3): the lowest and highest corner of a box around the entity's present pose, without hidden parts.

    It comes from a box for each joint, so it is quick, and a little larger than the vertices need.
    """
    mesh, skeleton, transform = _shown(entity)
    instances, place = core_of(mesh).with_pieces(), core_of(transform).address if transform else 0
    boxes = np.empty((len(instances), 2, 3))
    for instance, box in zip(instances, boxes, strict=True):
        instance.skinning_matrices(fitting_record(mesh, skeleton))
        read_bounds(instance.look.address, instance.palette.address, place, box.ravel())
    shown = boxes[np.ptp(boxes, axis=1).any(axis=1)]
    return np.array([shown[:, 0].min(axis=0), shown[:, 1].max(axis=0)]) if len(shown) else boxes[0]


def _shown(entity: int) -> tuple[SkinnedMesh, Skeleton | None, Transform | None]:
    mesh = esper.try_component(entity, SkinnedMesh)
    if mesh is None:
        raise ValueError(f"entity {entity!r} has no SkinnedMesh in the current world")
    return mesh, esper.try_component(entity, Skeleton), esper.try_component(entity, Transform)
