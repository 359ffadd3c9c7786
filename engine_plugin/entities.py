"""Shortcuts for making and reading a character."""

import esper
import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.model import Model
from engine_plugin.assets.skinning import morphed_positions, skin_linear
from engine_plugin.components.animation_player import AnimationPlayer
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.components.skinned_mesh import SkinnedMesh
from engine_plugin.components.transform import ORIGIN, UNTURNED, Transform
from engine_plugin.playback.cue import ClipKey


def spawn(
    model: Model,
    *components: object,
    position: ArrayLike = ORIGIN,
    rotation: ArrayLike = UNTURNED,
    scale: ArrayLike = 1.0,
    play: ClipKey | None = None,
) -> int:
    """Creates an entity with a Transform, Skeleton, SkinnedMesh and AnimationPlayer for `model`.

    `components` are added too, and replace ours of the same type. `play` starts a clip, looping.
    """
    mesh = SkinnedMesh(model)
    ours = Transform(position, rotation, scale), Skeleton(model.rig), mesh, AnimationPlayer(model.clips)
    by_type = {type(component): component for component in (*ours, *components)}
    if str in by_type:
        raise TypeError(
            f"spawn takes components, not {by_type[str]!r}. To start a clip, pass play={by_type[str]!r}"
        )
    player = by_type[AnimationPlayer]
    if play is not None and isinstance(player, AnimationPlayer):
        player.play(play)
    return esper.create_entity(*by_type.values())


def skinned_vertices(entity: int) -> Floats:
    """(vertices, 3): all parts of the entity's SkinnedMesh in the world, morphed and skinned on the CPU."""
    mesh, skeleton = esper.try_component(entity, SkinnedMesh), esper.try_component(entity, Skeleton)
    if mesh is None:
        raise ValueError(f"entity {entity!r} has no SkinnedMesh in the current world")
    model, palette = mesh.model, mesh._palette(skeleton)
    weights = (skeleton.pose if skeleton else model.rig.rest_pose).morph_weights
    parts = zip(model.meshes, model._binding.parts, strict=True)
    points = [skin_linear(morphed_positions(part, weights), binding, palette) for part, binding in parts]
    matrix = (esper.try_component(entity, Transform) or Transform()).matrix
    return np.asarray(np.concatenate([np.zeros((0, 3)), *points]) @ matrix[:3, :3].T + matrix[:3, 3])
