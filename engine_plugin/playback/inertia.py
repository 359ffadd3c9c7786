"""Inertial transitions: cut to the new clip, and add the old pose's difference while it dies away."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats
from engine_plugin.kernels import records
from engine_plugin.kernels.playback.blending import blend_poses
from engine_plugin.kernels.playback.control import ControllerRow, mix_spaces
from engine_plugin.kernels.runtime.memory import Buffer, one_row
from engine_plugin.playback.mixer import Mixer
from engine_plugin.playback.offset import Offset
from engine_plugin.tables.rig_table import RigTable, rig_table

_GLANCE = 1 / 120  # seconds ahead at which velocities are measured


@contextmanager
def gliding(mixer: Mixer, level: tuple[bool, int], fade: float, inertial: bool) -> Iterator[float]:
    """Wraps a switch of tracks, and gives the length of its crossfade: 0 where inertia does the work."""
    if not (inertial and fade and _can_coast(mixer, level)):
        yield fade
        return
    before = _glance(mixer)
    yield 0.0
    _coast(mixer, before, fade)


def _can_coast(mixer: Mixer, level: tuple[bool, int]) -> bool:
    """Where tracks leave room, a procedural stance fills it, and only a crossfade hands that over."""
    base = sum(track.influence for track in mixer.tracks if track.cue.level == (False, 0))
    return mixer.rig is not None and (level != (False, 0) or base > 0.999)


def _glance(mixer: Mixer) -> list[Floats]:
    """The blended pose now, and a moment ahead."""
    assert mixer.rig is not None
    layout = rig_table(mixer.rig)
    pose = Buffer(layout.pose_size)
    skeleton = records.SkeletonRecord.of(rig=layout.record, pose=pose)
    row = one_row(records.CharacterRow.of(skeleton=skeleton, player=mixer))
    if any(track.space for track in mixer.tracks):
        mix_spaces(one_row(ControllerRow.of(player=mixer)))
    states = [track.record for track in mixer.tracks] + ([mixer.offset.record] if mixer.offset else [])
    times = [state.time for state in states]
    poses = []
    for ahead in (0, _GLANCE):
        for state in states:
            step = ahead * (-state.speed if state.backwards else state.speed)
            state.time = min(max(state.time + step, 0.0), state.duration)
        mixer.record.stale = True
        blend_poses(row)
        poses.append(layout.completed(pose.array, skeleton.moved))
    for state, time in zip(states, times, strict=True):
        state.time = time
    mixer.record.stale = True
    return poses


def _coast(mixer: Mixer, before: Sequence[Floats], duration: float) -> None:
    """Makes the pose leave from `before`, a glance taken ahead of a cut, at the velocity it had."""
    assert mixer.rig is not None
    layout = rig_table(mixer.rig)
    now, ahead = (_difference(layout, old, new) for old, new in zip(before, _glance(mixer), strict=True))
    for turns, guide in (
        (layout.rotations(now), quaternions.IDENTITY),
        (layout.rotations(ahead), layout.rotations(now)),
    ):
        turns *= np.where((turns * guide).sum(axis=-1, keepdims=True) < 0, -1, 1)
    # A stepped key within the glance would read as an enormous velocity.
    bound = 3 * (np.abs(now).max() + 1) / duration
    drift = np.clip((ahead - now) / _GLANCE, -bound, bound)
    mixer.unlink()
    mixer.offset = Offset(mixer.rig, now - layout.identity(), drift, duration, mixer.record.clock + duration)
    mixer.relink()


def _difference(layout: RigTable, old: Floats, new: Floats) -> Floats:
    gap = old.astype(np.float64) - new
    undone = quaternions.inverse(layout.rotations(new))
    layout.rotations(gap)[:] = quaternions.multiply(undone, layout.rotations(old))
    return gap
