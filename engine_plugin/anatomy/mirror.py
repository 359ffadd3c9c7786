"""Mirrors a humanoid's clip, left for right."""

from collections.abc import Iterator

import numpy as np

from engine_plugin.anatomy.channels import (
    departs,
    linear_part,
    mapped,
    orientations,
    rotation_map,
    scale_map,
    with_held,
)
from engine_plugin.anatomy.figure import LIMB_ROOTS
from engine_plugin.anatomy.neutral import clip_t_pose
from engine_plugin.anatomy.sampling import before_jumps, joint_matrices
from engine_plugin.anatomy.t_pose import TPose
from engine_plugin.anatomy.words import swap_sides
from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.clip import Clip, curves_of
from engine_plugin.assets.curves import Channel
from engine_plugin.assets.timeline import bake

_SAME_SPOT = 0.02  # In leg lengths: joints that mirror each other are placed as well as this.
_SQUARE = 0.85  # A cosine. Estimated axes that are this near to a plain flip are taken to be one.


def mirror(clip: Clip, name: str) -> Clip:
    """Each joint does what its partner did, reflected in the plane that divides the standing body."""
    clip.rig.humanoid.require("hips", *LIMB_ROOTS, user=f"Mirroring clip {clip.name!r}")
    reflection = _Reflection(clip_t_pose(clip))
    rig, partners = clip.rig, reflection.partners
    keys = [channel for channel in clip.channels if channel.path != "morph"]
    channels = [channel for channel in keys if channel.target not in partners]
    for place, channel in enumerate(with_held(keys, rig.rest_pose, partners)):
        if channel.target in partners:
            flipped = reflection.channel(channel)
            # A joint without keys needs some only where the rest pose is lopsided.
            if place < len(keys) or departs(flipped, rig.rest_pose):
                channels.append(flipped)
    for joint in reflection.strays():
        channels += reflection.baked(clip, Clip(name, rig, channels), joint)
    markers = [(swap_sides(label), time) for label, time in clip.markers]
    channels += _morphs(clip)
    return Clip(name, rig, channels, duration=clip.duration, markers=markers, frame_rate=clip.frame_rate)


class _Reflection:
    """`partners` pairs the joints, and a central one with itself. What one hand alone holds has none."""

    def __init__(self, t_pose: TPose) -> None:
        figure, self._pose = t_pose.figure, t_pose.pose
        self._parents = t_pose.kinematics.parents
        self._trunk = set(t_pose.kinematics.lineage(figure.joints["hips"]))
        self._flip = np.eye(3) - 2 * np.outer(figure.left, figure.left)
        self._across = t_pose.home - self._flip @ t_pose.home
        self.partners = _partners(t_pose, t_pose.positions @ self._flip + self._across)
        self._is_estimate = figure.posed
        # For each joint, the orthogonal matrix from its partner's space to its own.
        self._axes: dict[int, Floats] = {-1: self._flip}
        own = orientations(self._pose.matrices)
        for joint, partner in sorted(self.partners.items()):
            axes = own[joint].T @ self._flip @ own[partner]
            self._axes[joint] = self._squared(axes, joint, figure.children[joint]) if figure.posed else axes

    def channel(self, channel: Channel) -> Channel:
        """The channel of a joint, for its partner."""
        pose, own = self._pose, int(channel.target)
        joint = self.partners[own]
        parent = self._parents[joint]
        above = self._axes.get(parent, self._flip)
        if channel.path == "scale":
            return mapped(channel, joint, scale_map(self._axes[joint], pose.scales[own], pose.scales[joint]))
        if channel.path == "rotation":
            signs = np.where(pose.scales[[own, joint]] < 0, -1.0, 1.0)
            after = quaternions.from_matrix((above * signs[0]) @ self._axes[joint].T * signs[1])
            return mapped(channel, joint, rotation_map(above, after=after))
        theirs, ours = (np.linalg.norm(linear_part(pose, j), axis=0) for j in (self._parents[own], parent))
        is_hidden = min(theirs.min(), ours.min()) < 1e-9  # A scale of zero gives no measure.
        matrix = above if is_hidden else above * theirs / ours[:, None]
        if joint in self._trunk:  # These place the body, so their rest pose has no say.
            return mapped(channel, joint, matrix, self._across if parent < 0 else 0.0)
        if self._is_estimate and parent in self._axes:
            return mapped(channel, joint, matrix)
        return mapped(channel, joint, matrix, pose.translations[joint] - matrix @ pose.translations[own])

    def strays(self) -> list[int]:
        """The joints whose parents are no partners, so that their keys cannot simply change places."""
        pairs, parents = self.partners | {-1: -1}, self._parents
        return [j for j in sorted(self.partners) if pairs.get(parents[j]) != parents[pairs[j]]]

    def baked(self, clip: Clip, mirrored: Clip, joint: int) -> Iterator[Channel]:
        """Keys that put a joint opposite its partner, below its parent as `mirrored` has it."""
        rig, partner, parent = clip.rig, self.partners[joint], self._parents[joint]
        times = bake(curves_of(clip), 0, clip.duration).times
        flip = np.eye(4)
        flip[:3, :3], flip[:3, 3] = self._flip, self._across
        back = np.linalg.pinv(flip @ self._pose.matrices[partner]) @ self._pose.matrices[joint]
        local = flip @ joint_matrices(rig, curves_of(clip), [partner], before_jumps(times))[:, 0] @ back
        if parent >= 0:
            local = (
                np.linalg.pinv(joint_matrices(rig, curves_of(mirrored), [parent], before_jumps(times))[:, 0])
                @ local
            )
        local[:, :3, :3] *= np.where(self._pose.scales[joint] < 0, -1.0, 1.0)
        translations, rotations, _ = quaternions.decompose(local)
        yield Channel(joint, "translation", times, translations)
        yield Channel(joint, "rotation", times, quaternions.align_signs(rotations))

    def _squared(self, axes: Floats, joint: int, children: list[int]) -> Floats:
        """A frame of a motion shows the axes only roughly, but riggers mirror them exactly."""
        offsets = self._pose.translations
        pairs = [(child, self.partners[child]) for child in children if child in self.partners]
        plain = np.sign(axes) * (np.abs(axes) > _SQUARE)
        for guess in (plain, self._axes.get(self._parents[joint], plain)):
            fits = all(
                np.linalg.norm(guess @ offsets[b] - offsets[a]) <= 0.2 * np.linalg.norm(offsets[a]) + 1e-9
                for a, b in pairs
            )
            if (fits or guess is plain) and np.linalg.det(guess) * np.linalg.det(axes) > 0.5:
                return np.asarray(guess)
        return axes


def _partners(t_pose: TPose, opposite: Floats) -> dict[int, int]:
    """By role, then by name, then as fingers, then by place. `opposite` has each joint's reflection."""
    figure, parents = t_pose.figure, t_pose.kinematics.parents
    names = {name: joint for joint, name in enumerate(figure.rig.names)}
    pairs: dict[int, int] = {}

    def pair(joint: int, other: int | None) -> None:
        if other is not None and joint not in pairs and other not in pairs:
            pairs[joint], pairs[other] = other, joint

    for role, joint in figure.joints.items():
        pair(joint, figure.joints.get(swap_sides(role)))
    for joint in t_pose.kinematics.lineage(figure.joints["hips"]):
        pair(joint, joint)
    for name, joint in names.items():
        if (swapped := swap_sides(name)) != name:
            pair(joint, names.get(swapped))
    for (side, *place), (joint, _) in t_pose.any_digits.items():
        pair(joint, t_pose.any_digits.get((swap_sides(side), place[0], place[1]), (None,))[0])
    for joint in sorted(pairs, reverse=True):  # Joints that carry partners are partners.
        while (
            min(above := parents[joint], other := parents[pairs[joint]]) >= 0
            and not {above, other} & pairs.keys()
        ):
            pair(joint := above, other)
    for joint, parent in enumerate(parents):
        if joint in pairs or (parent >= 0 and parent not in pairs):
            continue
        is_central = pairs.get(parent, -1) == parent
        free = [other for other in figure.children[pairs.get(parent, -1)] if other not in pairs]
        misses = np.linalg.norm(t_pose.positions[free] - opposite[joint], axis=1) / figure.leg_length
        near = [free[place] for place in np.argsort(misses, kind="stable") if misses[place] < _SAME_SPOT]
        if is_central and (joint in near or not near):
            pair(joint, joint)
        elif near:
            pair(joint, near[0])
    return pairs


def _morphs(clip: Clip) -> Iterator[Channel]:
    """A wink changes eyes, where the mesh has a morph for each."""
    indices = {(morph.name, morph.joint): index for index, morph in enumerate(clip.rig.morphs)}
    for channel in clip.channels:
        if channel.path == "morph":
            name, joint, _ = clip.rig.morphs[int(channel.target)]
            swapped = swap_sides(name)
            yield (
                channel._replace(target=indices.get((swapped, joint), channel.target))
                if swapped != name
                else channel
            )
