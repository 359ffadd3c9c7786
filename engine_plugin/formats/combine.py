"""Adds the clips of one model to another, as when a character and its motions come in separate files."""

import warnings
from collections.abc import Iterable, Iterator

import numpy as np

from engine_plugin.anatomy.by_name import fit_by_name
from engine_plugin.anatomy.creature_retarget import are_alike, describe
from engine_plugin.anatomy.figure import LIMB_ROOTS
from engine_plugin.anatomy.retarget import retarget
from engine_plugin.anatomy.same_skeleton import bound_by_name
from engine_plugin.assets.avatar import with_joints
from engine_plugin.assets.binding import lost_morphs, match_joints, shared_joints
from engine_plugin.assets.clip import Clip, Clips, curves_of
from engine_plugin.assets.errors import ModelError, ModelWarning
from engine_plugin.assets.immutable import relabelled, replaced
from engine_plugin.assets.model import Model, declared_boxes, own_clip
from engine_plugin.assets.rig import Rig
from engine_plugin.assets.skinning import rest_skin
from engine_plugin.formats.builder import Builder, Motion, Node
from engine_plugin.formats.hierarchy import HELPER_SUFFIX
from engine_plugin.formats.loading import read_model
from engine_plugin.formats.source import FilePath, ModelSource, Source
from engine_plugin.formats.space import UpAxis


def with_clips(model: Model, clips: Iterable[Clip]) -> Model:
    for clip in clips:
        model, notes = _adopt(model, [clip])
        for note in notes:
            warnings.warn(f"clip {clip.name!r}: {note}", ModelWarning, stacklevel=3)
    return model


def with_clips_from(
    model: Model,
    sources: Iterable[Model | ModelSource],
    scale: float,
    up: UpAxis | None,
    allow_folders: FilePath | Iterable[FilePath],
) -> Model:
    for source in sources:
        if isinstance(source, Clip):
            raise TypeError(f"with_clips_from takes files and models. For {source!r}, call with_clips")
        if isinstance(source, Model):
            other, label = source, source.name
        else:
            # Only its keys are wanted, so its missing textures are no cause for a warning.
            file = Source(source, allow_folders, wants_textures=False)
            other, label = read_model(file, scale=scale, up=up), file.label
        clips = list(_named_motions(other, model))
        if not clips:
            raise ModelError(f"{label}: it has no clip with keys")
        replaced = [clip.name for clip in clips if clip.name in model.clips.names]
        try:
            model, notes = _adopt(model, clips)
        except ValueError as error:
            raise ModelError(f"{label}: {error}") from None
        for note in [*(f"clip {name!r} replaces the model's clip of that name" for name in replaced), *notes]:
            warnings.warn(f"{label}: {note}", ModelWarning, stacklevel=3)
    return model


def _adopt(model: Model, clips: list[Clip]) -> tuple[Model, list[str]]:
    """The model with these clips, which share a rig, and what the user should be warned of."""
    source, notes, lost = clips[0].rig, [], set[str]()
    morphs = {
        name for clip in clips if source.morphs for name in lost_morphs(clip.channels, source, model.rig)
    }
    if source == model.rig:
        pass
    elif all(role in rig.humanoid for rig in (source, model.rig) for role in ("hips", *LIMB_ROOTS)):
        helped = _with_helpers_of(model, source)
        if helped is not model and bound_by_name(Clips(clips).default or clips[0], helped.rig) is not None:
            model = helped
        clips = [retarget(clip, model.rig) for clip in clips]
        lost = _lost_bones(source, clips)
    elif are_alike(source, model.rig) and not _shares_bones(source, model.rig):
        clips = [retarget(clip, model.rig) for clip in clips]
        lost = _lost_bones(source, clips)
    else:
        model = _with_helpers_of(model, source)
        fitted = [fit_by_name(clip, model.rig) for clip in clips]
        clips, misfit = [fit.clip for fit in fitted], max(fit.misfit for fit in fitted)
        lost = _lost_bones(source, clips)
        if len(lost) > len(_inner_bones(source)) / 2:
            raise ModelError(
                f"the skeleton of clip {clips[0].name!r} does not fit {model.name!r}, which lacks "
                f"{len(lost)} of its joints, such as {min(lost)!r}. Only bodies of one build are retargeted, "
                f"but that one {describe(source)} and this {describe(model.rig)}: see model.with_roles and "
                "model.with_anatomy"
            )
        if misfit:
            notes.append(
                f"the keys were made for another skeleton, whose bones differ from those of {model.name!r} "
                f"by {misfit:.0%} in proportions or rest pose. Joints turn alike and bones keep their "
                "lengths, but feet may slide or sink, since the keys were matched by name and not retargeted"
            )
    if source.avatar.is_clip:  # Its expressions need no morph of their own name.
        morphs = {name for clip in clips for name in clip.unmatched if name in morphs | {"lookAt"}}
    for kind, names in (("joints", lost), ("morphs", morphs)):
        if names:
            listed = ", ".join(sorted(names))
            notes.append(f"{model.name!r} lacks these {kind}, so their keys were left out: {listed}")
    added = {clip.name: own_clip(model.rig, clip) for clip in clips}
    kept = [added.pop(clip.name, clip) for clip in model.clips]
    return relabelled(model, clips=Clips([*kept, *added.values()])), notes


def _shares_bones(source: Rig, rig: Rig) -> bool:
    """Whether the rig has nearly all of the source's by name."""
    shared = {source.names[joint] for joint in shared_joints(source, rig)}
    return len(_inner_bones(source) - shared) <= len(_inner_bones(source)) / 4


def _lost_bones(source: Rig, clips: list[Clip]) -> set[str]:
    return {name for clip in clips for name in clip.unmatched} & _inner_bones(source)


def _inner_bones(rig: Rig) -> set[str]:
    """The bones with children. Exporters add and drop the others freely."""
    return {rig.names[bone] for bone in set(rig.bones.tolist()) & set(rig.parents.tolist())}


def _named_motions(other: Model, model: Model) -> Iterator[Clip]:
    keyed = [clip for clip in other.clips if curves_of(clip)]
    moving = [clip for clip in keyed if any(group.moving().size for group in curves_of(clip))] or keyed
    if len(moving) == 1:  # Mixamo calls every clip "mixamo.com"
        yield moving[0].renamed(other.name)
        return
    taken = set(model.clips.names)
    for clip in keyed:
        name = clip.name
        while name in taken:
            name = f"{other.name}.{name}"
        taken.add(name)
        yield clip.renamed(name)


def _with_helpers_of(model: Model, source: Rig) -> Model:
    """An FBX clip that stretches a joint unevenly has a helper below it, which the character's file lacks."""
    rig, rest = model.rig, model.rig.rest_pose
    helpers = [
        j for j, name in enumerate(source.names) if name.endswith(HELPER_SUFFIX) and name not in rig.names
    ]
    if not helpers:
        return model
    matches = match_joints(source, rig, list(range(len(source))))
    builder = Builder(Source(b""))
    for pose in zip(
        rig.names, rig.parents.tolist(), rest.translations, rest.rotations, rest.scales, strict=True
    ):
        builder.add_node(Node(*pose))
    for helper in helpers:
        if (parent := matches.get(int(source.parents[helper]))) is not None:
            added = builder.add_node(Node(rig.names[parent] + HELPER_SUFFIX, parent))
            for child in np.flatnonzero(source.parents == helper).tolist():
                if child in matches and rig.parents[matches[child]] == parent:
                    builder.nodes[matches[child]].parent = added
    builder.is_baked, builder.anatomy = True, dict(rig.declared_anatomy)
    builder.avatar = with_joints(rig.avatar, rig.index)
    builder.lights = [(rig.index(light.joint), light) for light in model.lights]
    builder.morphs, builder.bones, builder.boxes = (
        list(rig.morphs),
        set(rig.bones.tolist()),
        list(declared_boxes(model)),
    )
    builder.roles = {
        role: None if name is None else rig.index(name) for role, name in rig.declared_roles.items()
    }
    for mesh in model.meshes:
        skin = mesh.skin or (None if mesh.joints is None else rest_skin(rig))
        builder.add_mesh(replaced(mesh, node=None if mesh.node is None else rig.index(mesh.node), skin=skin))
    for clip in model.clips:
        builder.add_motion(Motion(clip.name, clip.channels, clip.duration, clip.frame_rate, clip.markers))
    return replaced(builder.build(), name=model.name, warnings=model.warnings)
