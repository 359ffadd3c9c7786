"""Reads .vrma clips. Their expressions and gaze become morphs of the clip's own rig."""

import math
from collections.abc import Iterator

import numpy as np

from engine_plugin.assets.avatar import Avatar
from engine_plugin.assets.curves import Channel, Curves
from engine_plugin.assets.quaternions import rotate
from engine_plugin.assets.timeline import linear_channels
from engine_plugin.formats.builder import Builder, Motion
from engine_plugin.formats.excusing import optional_part
from engine_plugin.formats.gltf.document import Document, Json, extension
from engine_plugin.formats.vrm.reader import SceneIndices, read_roles

_GAZE = "lookLeft", "lookRight", "lookUp", "lookDown"  # A weight of 1 stands for a right angle.


def read_vrma(
    document: Document, builder: Builder, scene: SceneIndices, motions: list[Motion]
) -> list[Motion]:
    """The motions, with the keys of the nodes that stand for the face turned into those of morphs."""
    item: Json = {}
    with optional_part(document.source, "its VRM animation"):
        item = {**extension(document.json, "VRMC_vrm_animation")}
        read_roles(document, builder, (item.get("humanoid") or {}).get("humanBones") or {}, scene)
    if not item:
        return motions
    builder.avatar, expressions, gaze = Avatar(is_clip=True), dict[int, int](), dict[int, list[int]]()
    with optional_part(document.source, "the face of its VRM animation"):
        listed = item.get("expressions") or {}
        for name, one in {**(listed.get("custom") or {}), **(listed.get("preset") or {})}.items():
            node = scene.joint(one["node"])
            expressions[node] = builder.add_morph(name, node)
        if "node" in (item.get("lookAt") or {}):
            node = scene.joint(item["lookAt"]["node"])
            gaze[node] = [builder.add_morph(name, node) for name in _GAZE]
    return [_with_face(motion, expressions, gaze) for motion in motions]


def _with_face(motion: Motion, expressions: dict[int, int], gaze: dict[int, list[int]]) -> Motion:
    channels, kept = list(motion.channels), []
    for group in motion.curves:
        is_face = np.isin(group.targets, [*expressions, *gaze])
        if not is_face.all():
            kept.append(group.selected(np.flatnonzero(~is_face)))
        if is_face.any():
            channels += _face_channels(group.selected(np.flatnonzero(is_face)), motion, expressions, gaze)
    return motion._replace(channels=channels, curves=kept)


def _face_channels(
    group: Curves, motion: Motion, expressions: dict[int, int], gaze: dict[int, list[int]]
) -> Iterator[Channel]:
    for target, path, times, values, *_ in linear_channels([group], 0, motion.duration or 0):
        if path == "translation" and target in expressions:
            yield Channel(expressions[int(target)], "morph", times, np.clip(np.asarray(values)[:, 0], 0, 1))
        elif path == "rotation" and target in gaze:
            x, y, z = rotate(values, (0.0, 0.0, 1.0)).T
            yaw, rise = np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))
            for morph, angles in zip(gaze[int(target)], (yaw, -yaw, rise, -rise), strict=True):
                yield Channel(morph, "morph", times, np.maximum(angles, 0) / (math.pi / 2))
