"""Clips as glTF animations, without their redundant keys."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.clip import Clip, curves_of
from engine_plugin.assets.curves import Channel, Curves
from engine_plugin.assets.model import Model
from engine_plugin.assets.timeline import bake, linear_channels
from engine_plugin.formats.gltf.animations import INTERPOLATIONS
from engine_plugin.formats.gltf.baked import tagged
from engine_plugin.formats.gltf.document import Json
from engine_plugin.formats.reduce import needed_keys
from engine_plugin.formats.writer.binary_chunk import BinaryChunk

_NAMES = {ours: theirs for theirs, ours in INTERPOLATIONS.items()}


class ClipWriter:
    """`morphs` gives the rig's morphs for each node whose mesh has any."""

    def __init__(
        self, model: Model, gltf: Any, buffer: BinaryChunk, morphs: dict[int, list[int]], tolerance: float
    ) -> None:
        self._rig, self._gltf, self._buffer, self._morphs = model.rig, gltf, buffer, morphs
        self._tolerance = tolerance
        rest = model.rig.rest_pose
        magnified = np.append(np.linalg.norm(rest.matrices[:, :3, :3], axis=1).max(axis=1, initial=0), 1)
        above = magnified[model.rig.parents]
        # What counts as the whole for a joint's translation, in its parent's units.
        self._lengths = np.where(above > 0, model.size / np.where(above > 0, above, 1), 0)
        self.empty: list[Json] = []  # glTF has no animation without channels

    def write(self, index: int, clip: Clip) -> None:
        # Plain dicts: pygltflib takes them too, and its own classes are slow by the thousand.
        samplers: list[Json] = []
        channels: list[Json] = []

        def add(node: int, path: str, times: Floats, values: Floats, interpolation: str = "LINEAR") -> None:
            channels.append({"sampler": len(samplers), "target": {"node": node, "path": path}})
            inputs = self._buffer.accessor(_ascending(times), bounded=True)
            samplers.append(
                {"input": inputs, "output": self._buffer.accessor(values), "interpolation": interpolation}
            )

        keyed: dict[int, Channel] = {}
        for group in curves_of(clip):
            if group.path == "morph":
                keyed |= {int(channel.target): channel for channel in group.channels()}
                continue
            for target, path, times, values, interpolation, tangents in self._reduced(group, clip.duration):
                keys = np.asarray(values)
                if path == "rotation":
                    keys = (
                        quaternions.unit_rotations(keys)
                        if interpolation == "cubic"
                        else quaternions.align_signs(quaternions.unit_rotations(keys))
                    )
                if tangents is not None:
                    keys = np.insert(np.asarray(tangents), 1, keys, axis=1).reshape(-1, keys.shape[1])
                add(int(target), path, np.asarray(times), keys, _NAMES[interpolation])
        for node, morphs in self._morphs.items():
            if not keyed.keys().isdisjoint(morphs):
                times, weights = self._weights(morphs, keyed, clip.duration)
                add(node, "weights", times, weights.ravel())

        meshless = keyed.keys() - {morph for morphs in self._morphs.values() for morph in morphs}
        loose = {morph: self._weights([morph], keyed, clip.duration) for morph in sorted(meshless)}
        entry = {
            "index": index,
            "duration": clip.duration,
            "frame_rate": clip.frame_rate,
            "markers": [marker._asdict() for marker in clip.markers],
            "keyed_morphs": sorted(keyed.keys() - meshless),
            "morph_keys": [
                {"morph": m, "times": t.tolist(), "values": v.ravel().tolist()} for m, (t, v) in loose.items()
            ],
        }
        if channels:
            self._gltf.animations.append(
                {"name": clip.name, "samplers": samplers, "channels": channels, "extras": tagged(**entry)}
            )
        else:
            self.empty.append({"name": clip.name, **entry})

    def _reduced(self, group: Curves, duration: float) -> Iterator[Channel]:
        is_skewed = group.path == "rotation" and np.abs(np.linalg.norm(group.values, axis=1) - 1).max() > 1e-4
        if group.times.min() < 0 or (is_skewed and group.interpolation == "cubic"):  # glTF allows neither
            group = Curves.joining(linear_channels([group], 0, duration))
        scale: Floats = np.ones(len(group.targets))
        if group.path == "translation":
            scale = self._lengths[group.targets]
        elif group.path == "scale":
            scale = np.maximum.reduceat(np.abs(group.values), group.starts[:-1]).min(axis=1)
        keep = needed_keys(group, self._tolerance * scale)
        for target, first, stop in zip(group.targets.tolist(), group.starts, group.starts[1:], strict=False):
            rows = first + np.flatnonzero(keep[first:stop])
            keys = group.times[rows], group.values[rows]
            if len(rows) == 1:
                yield Channel(target, group.path, *keys)
            else:
                tangents = None if group.tangents is None else group.tangents[rows]
                yield Channel(target, group.path, *keys, group.interpolation, tangents)

    def _weights(
        self, morphs: list[int], keyed: dict[int, Channel], duration: float
    ) -> tuple[Floats, Floats]:
        """glTF keys all weights of a mesh together: times, and (times, morphs) values."""
        timeline = bake([Curves.joining([keyed[morph]]) for morph in morphs if morph in keyed], 0, duration)
        table = np.tile(self._rig.rest_pose.morph_weights[morphs], (len(timeline.times), 1))
        for strip in timeline.strips:
            table[:, morphs.index(strip.targets[0])] = strip.values[:, 0, 0]
        columns = Curves.joining(
            [Channel(m, "morph", timeline.times, column) for m, column in zip(morphs, table.T, strict=True)]
        )
        # A row that one weight needs adds a key to all. Such a key is on the curve, but may double the miss.
        needed = (
            needed_keys(columns, np.full(len(morphs), self._tolerance / 2))
            .reshape(len(morphs), -1)
            .any(axis=0)
        )
        return timeline.times[needed], table[needed]


def _ascending(times: Floats) -> Floats:
    """glTF's times must differ as float32. Of two keys at a jump, the first moves back by the least step."""
    bits = (
        (times.astype(np.float32) + np.float32(0)).view(np.int32).astype(np.int64)
    )  # these ascend as the times do
    slack = np.minimum.accumulate((bits - np.arange(len(bits)))[::-1])[::-1]
    return (np.maximum(slack, 0) + np.arange(len(bits))).astype(np.int32).view(np.float32)
