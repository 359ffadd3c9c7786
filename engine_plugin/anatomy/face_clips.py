"""Turns the expressions and the gaze of a .vrma clip into keys of a model's own morphs and eyes."""

import math

import numpy as np

from engine_plugin.anatomy.face import EYES, JAW, RISE, YAW, face_of, group_of, turn_axes
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.clip import Clip, curves_of, sample_many
from engine_plugin.assets.curves import Channel
from engine_plugin.assets.face_names import LOOKS
from engine_plugin.assets.quaternions import from_axis_angle, multiply
from engine_plugin.assets.rig import Rig
from engine_plugin.assets.timeline import key_times

_RATE = 30  # Keys a second at least, since overrides and the eyes' ranges bend the curves.
_MOST_KEYS = 20_000


def face_channels(clip: Clip, rig: Rig) -> tuple[list[Channel], list[str]]:
    """The channels, and the expressions that the rig cannot show."""
    face, count = face_of(rig), len(rig.morphs)
    curves = [group for group in curves_of(clip) if group.path == "morph"]
    if not curves:
        return [], []
    even = np.linspace(0, clip.duration, min(int(clip.duration * _RATE), _MOST_KEYS) + 2)
    times = np.union1d(key_times(curves), even)
    sampled = sample_many(Clip("", clip.rig, curves), times)["morph"][..., 0]
    weights = {morph.name: column for morph, column in zip(clip.rig.morphs, sampled.T, strict=True)}
    left, right, up, down = (weights.pop(name, 0 * times) * math.pi / 2 for name in LOOKS)
    lost = [name for name, column in weights.items() if name not in face.expressions and column.any()]
    if face.gaze is None:
        lost += ["lookAt"] * bool((left + right + up + down).any())
    elif not face.eyes:
        maps = face.gaze.outer, face.gaze.outer, face.gaze.up, face.gaze.down
        for name, mapping, angles in zip(LOOKS, maps, (left, right, up, down), strict=True):
            weights[name] = np.minimum(mapping.at(angles), 1)

    shown = {
        name: face.expressions[name]
        for name, column in weights.items()
        if name in face.expressions and column.any()
    }
    weights = {
        name: 1.0 * (weights[name] > 0.5) if one.is_binary else weights[name] for name, one in shown.items()
    }
    free = np.ones((3, len(times)))
    for name, one in shown.items():
        for group, kind in enumerate(one[3:]):
            if kind != "none" and group != group_of(name):
                free[group] = np.maximum(
                    free[group] - (weights[name] if kind == "blend" else weights[name] > 0), 0
                )
    sums: dict[int, Floats] = {}
    for name, one in shown.items():
        share = np.ones(len(times)) if (own := group_of(name)) is None else free[own]
        for morph, weight in one.morphs:
            sums[morph] = sums.get(morph, 0) + weight * weights[name] * (
                share == 1 if one.is_binary else share
            )

    channels = [
        Channel(m, "morph", times, rig.morphs[m].weight + column) for m, column in sums.items() if m < count
    ]
    if face.jaw is not None and count + JAW in sums:
        channels.append(_turned(rig, face.jaw, times, 0 * times, -sums[count + JAW]))
    if (gaze := face.gaze) and face.eyes and (left + right + up + down).any():
        rise = free[EYES] * (gaze.up.at(up) - gaze.down.at(down)) + sums.get(count + RISE, 0)
        yaws = gaze.outer.at(left) - gaze.inner.at(right), gaze.inner.at(left) - gaze.outer.at(right)
        for eye, yaw in zip(face.eyes, yaws, strict=True):
            channels.append(_turned(rig, eye, times, free[EYES] * yaw + sums.get(count + YAW, 0), rise))
    return channels, lost


def _turned(rig: Rig, joint: int, times: Floats, yaw: Floats, rise: Floats) -> Channel:
    left, up = turn_axes(rig, joint)
    turn = multiply(from_axis_angle(up, yaw), from_axis_angle(left, -rise))
    return Channel(joint, "rotation", times, multiply(rig.rest_pose.rotations[joint], turn))
