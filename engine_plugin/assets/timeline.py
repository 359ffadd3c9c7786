"""Puts the channels of a clip on a shared timeline, dense enough for plain linear interpolation."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from engine_plugin.assets import limits, quaternions
from engine_plugin.assets.arrays import Floats, Ints
from engine_plugin.assets.curves import WIDTHS, Channel, Curves, Path

# Largest miss between rows: in quaternion components (half of it in radians), or as a share of a
# channel's largest value.
TOLERANCE = 2e-5
_MOST_SPLITS = 512  # of one span between keys
_PART = 16  # This many neighbouring targets always share a timeline, as kernels need.
_SMALL = 1 << 16  # A timeline of up to this many values is never worth dividing.
_CHUNK = 1 << 18  # samples evaluated at once, which bounds the temporary arrays


class Strip(NamedTuple):
    """Channels of one path on a timeline."""

    path: Path
    targets: Ints
    values: Floats  # (rows, targets, width); one row if they never change


class Timeline(NamedTuple):
    times: Floats  # ascending, at least two; a jump is two rows at one time
    strips: list[Strip]

    def channels(self) -> Iterator[Channel]:
        """The same motion as linear channels, with times counted from the first row."""
        times = self.times - self.times[0]
        for path, targets, values in self.strips:
            for column, target in enumerate(targets.tolist()):
                yield Channel(target, path, times[: len(values)], values[:, column])


def key_times(curves: Sequence[Curves]) -> Floats:
    """The distinct key times of the channels that move."""
    times = [np.zeros(0)]
    for group in curves:
        moves = np.zeros(len(group.targets), dtype=bool)
        moves[group.moving()] = True
        times.append(group.times[np.repeat(moves, np.diff(group.starts))])
    return np.unique(np.concatenate(times))


def timeline_size(curves: Sequence[Curves]) -> int:
    """The fewest values that these curves take on one timeline."""
    return (len(key_times(curves)) + 2) * sum(len(group.moving()) * WIDTHS[group.path] for group in curves)


def divided(curves: Sequence[Curves]) -> list[Sequence[Curves]]:
    """The curves in parts to `bake` one by one.

    Where joints are keyed at unrelated times, one timeline would grow with the square of their number.
    """
    if timeline_size(curves) <= _SMALL + 2 * _PART * sum(group.values.size for group in curves):
        return [curves]
    parts: dict[tuple[Path, int], list[Curves]] = {}
    for group in curves:
        order = np.argsort(group.targets)
        blocks, firsts = np.unique(group.targets[order] // _PART, return_index=True)
        for block, which in zip(blocks.tolist(), np.split(order, firsts[1:]), strict=True):
            parts.setdefault((group.path, block), []).append(group.selected(which))
    return list(parts.values())


def linear_channels(curves: Sequence[Curves], start: float, end: float) -> list[Channel]:
    """The motion from `start` to `end` seconds, with times counted from `start`."""
    return [channel for part in divided(curves) for channel in bake(part, start, end).channels()]


def bake(curves: Sequence[Curves], start: float, end: float) -> Timeline:
    """The curves from `start` to `end` seconds."""
    moving = [(group, which) for group in curves if (which := group.moving()).size]
    row_size = sum(len(which) * WIDTHS[group.path] for group, which in moving)
    keys = key_times(curves)
    times = np.concatenate([[start], keys[(keys > start) & (keys < end)], [end]])
    limits.check_limit(len(times) * row_size, limits.MAX_CLIP_VALUES, "values in one clip")

    splits = np.ones(len(times) - 1)
    for group, which in moving:
        step = max(1, _CHUNK // len(which))
        for first in range(0, len(splits), step):
            needed = _splits_needed(group, which, times[first : first + step + 1])
            splits[first : first + step] = np.maximum(splits[first : first + step], needed)
    # A huge clip gives up accuracy between its keys before it runs out of memory.
    room = limits.MAX_CLIP_VALUES / max(1, row_size) / splits.sum()
    counts = np.maximum(1, splits * min(1.0, room)).astype(np.intp)
    within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    offsets = within * np.repeat(np.diff(times) / counts, counts)
    times = np.append(np.repeat(times[:-1], counts) + offsets, end)

    jumps = np.unique(np.concatenate([np.zeros(0), *(_jump_times(group) for group, _ in moving)]))
    jumps = np.intersect1d(jumps[jumps > start], times)
    places = times.searchsorted(jumps)
    strips = []
    for group in curves:
        which = group.moving()
        still = np.setdiff1d(np.arange(len(group.targets)), which)
        if still.size:
            strips.append(Strip(group.path, group.targets[still], group.evaluate(times[:1], still)))
        if which.size:
            before = _evaluate(group, which, jumps, before=True)
            values = np.insert(_evaluate(group, which, times), places, before, axis=0)
            aligned = quaternions.align_signs(values) if group.path == "rotation" else values
            strips.append(Strip(group.path, group.targets[which], aligned))
    return Timeline(np.insert(times, places, jumps), strips)


def _evaluate(group: Curves, which: Ints, times: Floats, *, before: bool = False) -> Floats:
    values = np.empty((len(times), len(which), WIDTHS[group.path]), dtype=np.float32)
    step = max(1, _CHUNK // len(which))
    for first in range(0, len(times), step):
        values[first : first + step] = group.evaluate(times[first : first + step], which, before=before)
    return values


def _jump_times(group: Curves) -> Floats:
    return group.times if group.interpolation == "step" else group.times[1:][np.diff(group.times) == 0]


def _splits_needed(group: Curves, which: Ints, times: Floats) -> Floats:
    """Into how many parts each span must be cut."""
    is_rotation = group.path == "rotation"
    if group.interpolation == "step" or (group.interpolation == "linear" and not is_rotation):
        return np.ones(len(times) - 1)
    a, b = group.evaluate(times[:-1], which), group.evaluate(times[1:], which, before=True)
    if group.interpolation == "linear":
        # A normalised lerp over an arc of h radians on the unit sphere misses it by up to h³ / 60.
        arc = np.arccos(np.minimum(1, np.abs((a * b).sum(axis=-1)).min(axis=1)))
        parts = arc / np.cbrt(60 * TOLERANCE)
    else:
        # A chord misses a curve by an eighth of its second difference, which falls with the square.
        samples = 8
        inner = [group.evaluate(times[:-1] + np.diff(times) * k / samples, which) for k in range(1, samples)]
        curve = np.stack([a, *inner, b])
        if is_rotation:
            curve = quaternions.align_signs(curve)
        size = np.maximum(np.abs(curve).max(axis=(0, 1, 3)), 1e-12)
        bend = (np.abs(np.diff(curve, 2, axis=0)).max(axis=(0, 3)) / size).max(axis=1)
        parts = 1.25 * samples * np.sqrt(bend / 8 / TOLERANCE)
    return np.asarray(np.clip(np.ceil(parts), 1, _MOST_SPLITS))
