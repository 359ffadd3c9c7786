"""Checks that an entity's Skeleton, SkinnedMesh, AnimationPlayer and RootMotion fit together."""

from engine_plugin.assets.rig import Rig
from engine_plugin.components.animation_player import AnimationPlayer
from engine_plugin.components.root_motion import RootMotion
from engine_plugin.components.skeleton import Skeleton
from engine_plugin.components.skinned_mesh import SkinnedMesh
from engine_plugin.components.transform import Transform
from engine_plugin.ecs.component import core_of
from engine_plugin.playback.mixer import Mixer
from engine_plugin.world.claims import Claims
from engine_plugin.world.info import EntityInfo
from engine_plugin.world.problems import Problems

CHARACTER_TYPES = Skeleton, SkinnedMesh, AnimationPlayer, Transform, RootMotion


def bind_character(info: EntityInfo, claims: Claims, problems: Problems) -> None:
    """Fills in the info with those that can be used."""
    skeleton = claims.component(info, Skeleton)
    player, mesh = claims.component(info, AnimationPlayer), claims.component(info, SkinnedMesh)
    instance = core_of(mesh) if mesh else None
    if skeleton is None:
        if instance and instance.style.shape.skinned:
            problems.note_missing(info, SkinnedMesh, Skeleton, "stays in its rest pose")
        if player:
            problems.note_missing(info, AnimationPlayer, Skeleton)
    else:
        core = core_of(skeleton)
        core.entity, core.transform = info.entity, info.transform
        core.record.edited, core.record.slept = True, 0.0
        core.record.held = core.record.is_far = core.record.takes_steps = False
        info.rig, info.skeleton = core.rig, core.record
        if instance and instance.model.rig is not core.rig:
            instance = instance if problems.attempt(info, instance.check_fits, core.rig) else None
        if player:
            problems.attempt(info, _bind_player, info, core_of(player), core.rig, claims, problems)
    if instance:
        instance.palette.skeleton = 0  # A new Skeleton may lie where an old one did.
        info.mesh, info.palette, info.look = instance, instance.palette, instance.look


def _bind_player(info: EntityInfo, mixer: Mixer, rig: Rig, claims: Claims, problems: Problems) -> None:
    component = claims.component(info, RootMotion) if RootMotion in info.components else None
    motion = core_of(component) if component else None
    if motion and not problems.attempt(info, motion.extraction, rig):
        motion = None
    mixer.bind(rig, motion.extraction(rig) if motion else None)
    info.player, info.root_motion = mixer, motion.record if motion else None
    if motion and motion.record.apply:
        problems.note_missing(info, RootMotion, Transform)
