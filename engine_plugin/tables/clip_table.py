"""A clip as rows of whole poses. Groups that never change take one row, or none."""

import weakref
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Flags, Floats, Ints
from engine_plugin.assets.clip import Clip, curves_of
from engine_plugin.assets.curves import Curves
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Pose, Rig, identity_of
from engine_plugin.assets.timeline import Strip, Timeline, bake, divided
from engine_plugin.kernels.playback.rows import fill_rows
from engine_plugin.kernels.records import LAST_BIT, ClipRecord
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.kernels.runtime.types import LANES, Longs
from engine_plugin.tables.flushing import flushed
from engine_plugin.tables.rig_table import RigTable, rig_table

_ROUNDING = 1e-6  # exporters key a scale of 1 as 0.9999999
_MOST_REFILLED = 50_000  # More values would take over half a millisecond.


class ClipTable:
    """A clip as kernels read it."""

    def __init__(self, record: ClipRecord) -> None:
        self._record, self.address = record, record.address


class _Recipe:
    """A table holds a whole pose for the groups that never change, 16 weights for each group, and the rows.

    The rows take several times the memory of the keys. So a short clip with linear keys has them only while
    it is in use, and a kernel fills them in again.
    """

    def __init__(self, clip: Clip, layout: RigTable, additive: bool | Pose) -> None:
        timelines = _timelines(clip, additive)
        neutral = layout.identity() if additive else layout.rest.array
        fixed, keyed = np.array(neutral), np.zeros(layout.groups * LANES, dtype=np.float32)
        owners = np.full(layout.groups, -1)  # The timeline of each group that changes.
        for place, timeline in enumerate(timelines):
            for path, targets, values in timeline.strips:
                cells, lanes = layout.cells(path, targets), layout.lanes(path, targets)
                keyed[lanes] = 1
                if len(values) > 1:
                    owners[lanes // LANES] = place
                else:
                    away = ~_same(path == "rotation", values[0], neutral[cells])
                    fixed[cells[away]] = values[0, away]
        moves = owners >= 0
        moves[layout.group_of[fixed != neutral]] = True

        firsts, strides = layout.starts[:-1].copy(), np.zeros(layout.groups, dtype=np.int64)
        data, size = [fixed, keyed], len(fixed) + len(keyed)
        self._keys = (
            None if additive or len(timelines) > 1 else _linear_keys(clip, layout, timelines[0], owners)
        )
        for place, timeline in enumerate(timelines):
            own = owners == place
            sizes = np.diff(layout.starts)[own]
            firsts[own], strides[own] = size + np.cumsum(sizes) - sizes, sizes.sum()
            size += len(timeline.times) * int(sizes.sum())
            if self._keys is None:
                data.append(_rows(layout, timeline, fixed, own[layout.group_of]).ravel())
        self._data = Buffer.of(flushed(np.concatenate(data)), np.float32)
        self._changes, self._layout = owners >= 0, layout
        self._table: Callable[[], ClipTable | None] = lambda: None

        times = [Buffer.of(timeline.times, np.float64) for timeline in timelines]
        spans = np.array([(len(each.array), each.address) for each in times])[np.maximum(owners, 0)]
        keyed_at = len(fixed) + LANES * np.arange(layout.groups)
        self._times = times
        self._record = ClipRecord.of(
            rows=len(timelines[0].times),
            times=times[0],
            moves=sum({1 << min(group, LAST_BIT) for group in np.flatnonzero(moves).tolist()}),
            group_count=layout.groups,
            groups=Buffer.of(np.column_stack([firsts, strides, keyed_at]), np.int64),
            size=size,
            data=self._data,
            timelines=Buffer.of(spans, np.int64) if len(timelines) > 1 else None,
            marker_count=len(clip.markers),
            markers=Buffer.of([marker.time for marker in clip.markers], np.float64),
            marker_names=Buffer.of([hash(marker.name) for marker in clip.markers], np.int64),
        )

    def table(self) -> ClipTable:
        if self._keys is None:
            return ClipTable(self._record)
        if (table := self._table()) is None:
            record, data, start, times = (
                self._record.clone(),
                Buffer(self._record.size),
                self._data.array,
                self._times[0].array,
            )
            data.array[: len(start)], rows = start, data.array[len(start) :]
            rows.reshape(len(times), -1)[:] = start[: self._layout.pose_size][
                self._changes[self._layout.group_of]
            ]
            for group, channels in self._keys:
                fill_rows(
                    np.asarray(group.times, np.float64),
                    np.asarray(group.values, np.float32).ravel(),
                    channels,
                    times,
                    rows,
                )
            record.point("data", data)
            self._table = weakref.ref(table := ClipTable(record))
            self._layout.recent_clips.append(table)
        return table


def clip_table(clip: Clip, rig: Rig, additive: bool | Pose = False) -> ClipTable:
    """The clip's table for a rig that matches its own. `additive=True` means against its first frame."""
    key = ClipTable, identity_of(rig), additive
    return derived(clip, key, lambda: _Recipe(clip, rig_table(rig), additive)).table()


def _linear_keys(
    clip: Clip, layout: RigTable, timeline: Timeline, owners: Ints
) -> list[tuple[Curves, Longs]] | None:
    """What `fill_rows` takes for the channels that move, or None if it cannot make these rows quickly."""
    moving = [strip for strip in timeline.strips if len(strip.values) > 1]
    if (
        not np.diff(timeline.times).all()
        or not 0 < sum(strip.values.size for strip in moving) <= _MOST_REFILLED
    ):
        return None
    column_of, found = np.cumsum((owners >= 0)[layout.group_of]) - 1, []
    for group in curves_of(clip):
        targets = [
            target for strip in moving if strip.path == group.path for target in strip.targets.tolist()
        ]
        if (which := np.flatnonzero(np.isin(group.targets, targets))).size:
            if group.interpolation != "linear":
                return None
            columns = column_of[layout.cells(group.path, group.targets[which])[:, 0]]
            channels = np.column_stack([group.starts[which], group.starts[which + 1] - 1, columns])
            found.append((group, channels.astype(np.int64).ravel()))
    return found


def _timelines(clip: Clip, additive: bool | Pose) -> list[Timeline]:
    """The first is the one that tracks find their row in. If there are more, it is an empty one."""
    reference = clip.sample(0) if additive is True else additive
    timelines = []
    for part in divided(curves_of(clip)):
        times, strips = bake(part, 0, clip.duration)
        if isinstance(reference, Pose):
            strips = [_difference(strip, reference) for strip in strips]
        timelines.append(Timeline(times, list(_settled(strips))))
    return timelines if len(timelines) == 1 else [bake([], 0, clip.duration), *timelines]


def _rows(layout: RigTable, timeline: Timeline, fixed: Floats, in_rows: Flags) -> Floats:
    rows, column_of = np.tile(fixed[in_rows], (len(timeline.times), 1)), np.cumsum(in_rows) - 1
    for path, targets, values in timeline.strips:
        if len(values) > 1:
            rows[:, column_of[layout.cells(path, targets)]] = values
    return rows


def _same(is_rotation: bool, a: Floats, b: Floats) -> Flags:
    """Along the last axis, whether they differ by rounding alone."""
    slack = _ROUNDING * np.abs(a).max(axis=-1)
    near = np.abs(a - b).max(axis=-1) <= slack
    return np.asarray(near | (np.abs(a + b).max(axis=-1) <= slack) if is_rotation else near)


def _settled(strips: Sequence[Strip]) -> Iterator[Strip]:
    """The strips, with the channels that only jitter moved to strips of one row."""
    for path, targets, values in strips:
        still = _same(path == "rotation", values, values[0]).all(axis=0)
        yield Strip(path, targets[still], values[:1, still])
        yield Strip(path, targets[~still], values[:, ~still])


def _difference(strip: Strip, reference: Pose) -> Strip:
    """What must be added to the reference to get the strip. Rotations are in the joint's own space."""
    path, targets, values = strip
    if path == "rotation":
        return strip._replace(
            values=quaternions.multiply(quaternions.inverse(reference.rotations[targets]), values)
        )
    by_path = {"translation": reference.translations, "scale": reference.scales}
    return strip._replace(values=values - by_path.get(path, reference.morph_weights[:, None])[targets])
