"""Lays out takes for kernels/layers/locomotion/library.py."""

from collections.abc import Sequence

import numpy as np

from engine_plugin.assets.arrays import Flags, Floats
from engine_plugin.assets.rig import Rig
from engine_plugin.kernels.layers.locomotion.library import AHEAD, RATE, LibraryRecord
from engine_plugin.kernels.layers.locomotion.search import (
    DIRECTIONS,
    FEATURES,
    FEET,
    FEET_VELOCITY,
    HIPS_VELOCITY,
    PATH,
    WIDTH,
)
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.layers.idle import standing_rows
from engine_plugin.layers.matching.takes import Take
from engine_plugin.tables.flushing import flushed
from engine_plugin.tables.rig_table import rig_table

# For each kind of feature: its end, its weight, and the least spread that it is divided by. That keeps noise
# from counting in takes that never vary it.
_KINDS = {
    FEET: (FEET + 3, 0.75, 0.05),
    FEET + 3: (FEET_VELOCITY, 0.75, 0.05),
    FEET_VELOCITY: (FEET_VELOCITY + 3, 1.0, 0.3),
    FEET_VELOCITY + 3: (HIPS_VELOCITY, 1.0, 0.3),
    HIPS_VELOCITY: (PATH, 1.0, 0.3),
    PATH: (DIRECTIONS, 1.0, 0.2),
    DIRECTIONS: (FEATURES, 1.5, 0.2),
}


class LibraryTable:
    """`features` are normalised and weighted. `groups` are those of a pose that differ from the rest pose."""

    def __init__(self, rig: Rig, takes: Sequence[Take]) -> None:
        table, raw = rig_table(rig), np.concatenate([_features(take) for take in takes])
        self.firsts = np.cumsum([0, *(len(take.root) for take in takes)])
        means, scales = raw.mean(axis=0), np.zeros(FEATURES)
        for first, (end, weight, least) in _KINDS.items():
            scales[first:end] = weight / max(raw[:, first:end].std(axis=0).mean(), least)
        rows = np.pad(np.vstack([(raw - means) * scales, means, scales]), ((0, 0), (0, WIDTH - FEATURES)))
        features = Buffer.of(rows, np.float32)
        self.features: Floats = features.array.reshape(-1, WIDTH)[:-2, :FEATURES]

        # What no take keys, such as the fingers, is at ease.
        base, standing = table.rest.array.copy(), standing_rows(rig, "MotionLibrary")[1:]
        base[: standing.shape[1]] = standing[len(standing) // 2]
        for take in takes:
            base[take.cells] = take.values[0]
        varies = np.zeros(table.groups, bool)
        for take in takes:
            varies[table.group_of[take.cells[np.abs(take.values - base[take.cells]).max(axis=0) > 1e-6]]] = (
                True
            )
        kept = varies[table.group_of]
        columns, poses = np.cumsum(kept) - 1, Buffer(len(raw) * int(kept.sum()))
        for take, first in zip(takes, self.firsts, strict=False):
            own = poses.array.reshape(len(raw), -1)[first : first + len(take.root)]
            own[:], is_kept = flushed(base[kept]), kept[take.cells]
            own[:, columns[take.cells[is_kept]]] = flushed(take.values[:, is_kept])
        self.groups = np.unique(table.group_of[kept | (base != table.rest.array)])
        self.record = LibraryRecord.of(
            count=len(raw),
            frames=Buffer.of(np.vstack(list(map(_columns, takes, self.firsts))), np.float64),
            features=features,
            calm=int((raw[:, FEET_VELOCITY:DIRECTIONS] ** 2).sum(axis=1).argmin()),
            row_size=int(kept.sum()),
            poses=poses,
            pose_size=table.pose_size,
            places=Buffer.of(np.where(varies, columns[table.starts[:-1]], -1), np.int64),
            base=Buffer.of(flushed(base), np.float32),
        )


def frames_to_change(flags: Flags) -> Floats:
    """For each frame, how many later the next one is that differs from it, or else the last one."""
    changes, frames = np.append(np.flatnonzero(np.diff(flags)) + 1, len(flags) - 1), np.arange(len(flags))
    return np.asarray(
        changes[np.minimum(np.searchsorted(changes, frames, "right"), len(changes) - 1)] - frames
    )


def _turned(points: Floats, yaws: Floats) -> Floats:
    x, y, z = np.moveaxis(points, -1, 0)
    return np.stack([x * np.cos(yaws) + z * np.sin(yaws), y, z * np.cos(yaws) - x * np.sin(yaws)], axis=-1)


def _in_take(take: Take, points: Floats) -> Floats:
    """(frames, points, 3) within the root."""
    return np.asarray(_turned(points, take.root[:, 2:]) + np.insert(take.root[:, None, :2], 1, 0, axis=2))


def _features(take: Take) -> Floats:
    count, yaws = len(take.root), take.root[:, 2:]
    points = np.concatenate([take.feet[..., :3], take.pelvis[:, None]], axis=1)
    velocities = _turned(np.gradient(_in_take(take, points), axis=0) * RATE, -yaws)
    # Beyond its end a take goes straight on.
    beyond = take.root[-1] + np.outer(
        np.arange(1, 3 * AHEAD + 1), (take.root[-1] - take.root[-2]) * (1, 1, 0)
    )
    ahead = (
        np.vstack([take.root, beyond])[np.arange(count)[:, None] + AHEAD * np.arange(1, 4)]
        - take.root[:, None]
    )
    path = _turned(np.insert(ahead[..., :2], 1, 0, axis=2), -yaws)[..., ::2]
    directions = np.stack([np.sin(ahead[..., 2]), np.cos(ahead[..., 2])], axis=2)
    return np.hstack([part.reshape(count, -1) for part in (points[:, :2], velocities, path, directions)])


def _columns(take: Take, first: int) -> Floats:
    frames, ankles = first + np.arange(len(take.root)), _in_take(take, take.feet[..., :3])
    columns = [take.root, np.full(len(frames), frames[-1])]
    for ankle, foot in zip(ankles.swapaxes(0, 1), take.feet.swapaxes(0, 1), strict=True):
        changes = frames + frames_to_change(foot[:, 7] > 0)
        columns += ankle[:, ::2], foot[:, 3] + take.root[:, 2], foot[:, 4:], changes
    return np.column_stack(columns)
