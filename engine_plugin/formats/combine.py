"""Adds the clips of one model to another, as when a character and its motions come in separate files."""

import warnings
from collections.abc import Iterable, Iterator

import numpy as np

from engine_plugin.anatomy.figure import LIMB_ROOTS
from engine_plugin.anatomy.humanoid import role_joints
from engine_plugin.anatomy.retarget import retarget
from engine_plugin.assets import quaternions
from engine_plugin.assets.binding import bind_channels, match_joints
from engine_plugin.assets.clip import Clip, Clips, curves_of, rekeyed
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

_SAME_OFFSETS = 0.1  # share of a skeleton's bone lengths by which two exports of it may differ
_SAME_AXES = 0.9  # cosine between a bone's directions in two skeletons that share their axes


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
    source, lost = clips[0].rig, []
    if _needs_retarget(Clips(clips).default or clips[0], model.rig):
        clips = [_retargeted(clip, model.rig) for clip in clips]
    elif source is not model.rig:
        model = _with_helpers_of(model, source)
        clips = [clip.bind(model.rig) for clip in clips]
        bones = {source.names[bone] for bone in source.bones} - {source.names[tip] for tip in _tips(source)}
        lost = sorted({name for clip in clips for name in clip.unmatched} & bones)
        if len(lost) > len(bones) / 2:
            raise ModelError(
                f"the skeleton of clip {clips[0].name!r} does not fit {model.name!r}, which lacks "
                f"{len(lost)} of its joints, such as {lost[0]!r}. "
                "Only humanoids are retargeted: see model.with_roles"
            )
    added = {clip.name: own_clip(model.rig, clip) for clip in clips}
    kept = [added.pop(clip.name, clip) for clip in model.clips]
    note = f"{model.name!r} lacks these joints, so their keys were left out: {', '.join(lost)}"
    return relabelled(model, clips=Clips([*kept, *added.values()])), [note] if lost else []


def _needs_retarget(clip: Clip, target: Rig) -> bool:
    """Whether both are humanoids, and not the same skeleton: they differ in names, axes or proportions."""
    source = clip.rig
    if source == target or not all(
        role in rig.humanoid for rig in (source, target) for role in ("hips", *LIMB_ROOTS)
    ):
        return False
    body = sorted(role_joints(source).values())
    try:
        matches = match_joints(source, target, body)
    except KeyError:  # an ambiguous name
        return True
    if len(matches) < len(body):
        return True
    hips = role_joints(source)["hips"]
    limbs = [joint for joint in body if joint != hips]
    theirs, ours = (
        source.rest_pose.translations[limbs],
        target.rest_pose.translations[[matches[j] for j in limbs]],
    )
    if np.linalg.norm(theirs - ours, axis=1).sum() > _SAME_OFFSETS * np.linalg.norm(ours, axis=1).sum():
        return True
    # The nodes above the hips may still differ in axes or units. A clip file's rest pose is often one of its
    # frames, so only a trial tells.
    time = clip.duration / 2
    wanted = clip.sample(time).matrices[body, :3, 3]
    found = clip.bind(target).sample(time).matrices[[matches[joint] for joint in body], :3, 3]
    return bool(np.linalg.norm(wanted - found, axis=1).max() > _SAME_OFFSETS * target.humanoid.size)


def _tips(rig: Rig) -> set[int]:
    """The joints without children. Exporters add and drop them freely."""
    return set(range(len(rig))) - set(rig.parents.tolist())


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


def _retargeted(clip: Clip, rig: Rig) -> Clip:
    """With the morphs, and the rotations of fingers and other joints whose names and axes agree."""
    moved = retarget(clip, rig)
    try:
        bound = bind_channels(clip.name, clip.channels, clip.rig, rig)[0]
        twins = match_joints(rig, clip.rig, list(range(len(rig))))
    except (ModelError, KeyError):
        return moved
    ours, theirs = (quaternions.normalize(r.rest_pose.translations) for r in (rig, clip.rig))
    agreeing = {
        joint
        for joint, twin in twins.items()
        if ours[joint] @ theirs[twin] > _SAME_AXES and twins.get(rig.parents[joint]) == clip.rig.parents[twin]
    }
    roles = set(role_joints(rig).values())
    ends = {role_joints(rig).get(role) for role in ("left_hand", "right_hand", "head")}
    below = set()
    for joint, parent in enumerate(rig.parents.tolist()):
        if joint in agreeing and joint not in roles and (parent in ends or parent in below):
            below.add(joint)
    extra = [c for c in bound if c.path == "morph" or (c.path == "rotation" and c.target in below)]
    return rekeyed(clip, rig, [*extra, *moved.channels]) if extra else moved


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
    builder.is_baked = True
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
