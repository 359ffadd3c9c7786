"""A clip as rows of whole poses. Groups that never change take one row, or none."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Flags, Floats
from engine_plugin.assets.clip import Clip, curves_of
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Pose, Rig, identity_of
from engine_plugin.assets.timeline import Strip, bake
from engine_plugin.kernels.records import LAST_BIT, ClipRecord
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.kernels.runtime.simd import LANES
from engine_plugin.tables.rig_table import RigTable, rig_table

_ROUNDING = 1e-6  # exporters key a scale of 1 as 0.9999999


class ClipTable:
    """`rows` holds, for each time, the groups that `vary`. `fixed` is a whole pose that gives the others.

    `keyed` has 16 weights for each group, and `moves` tells the groups that ever leave the rest pose.
    """

    def __init__(
        self,
        layout: RigTable,
        times: Floats,
        rows: Floats,
        *,
        vary: Flags,
        fixed: Floats,
        keyed: Floats,
        moves: Flags,
        markers: Sequence[float] = (),
    ) -> None:
        sizes = np.diff(layout.starts) * vary
        firsts = np.where(vary, len(fixed) + len(keyed) + np.cumsum(sizes) - sizes, layout.starts[:-1])
        keyed_at = len(fixed) + LANES * np.arange(layout.groups)
        self._groups = Buffer.of(np.column_stack([firsts, vary * sizes.sum(), keyed_at]), np.int64)
        size = len(fixed) + len(keyed) + rows.size
        self._data = Buffer(size)
        np.concatenate([fixed, keyed, rows.ravel()], out=self._data.array)
        self._times = Buffer.of(times, np.float64)
        self._markers = Buffer.of(markers, np.float64)
        self._record = ClipRecord(
            rows=len(times),
            times=self._times.address,
            moves=sum({1 << min(group, LAST_BIT) for group in np.flatnonzero(moves).tolist()}),
            group_count=layout.groups,
            groups=self._groups.address,
            size=size,
            data=self._data.address,
            marker_count=len(markers),
            markers=self._markers.address,
        )
        self.address = self._record.address


def clip_table(clip: Clip, rig: Rig, additive: bool | Pose = False) -> ClipTable:
    """The clip's table for a rig that matches its own. `additive=True` means against its first frame."""
    return derived(
        clip, (ClipTable, identity_of(rig), additive), lambda: _build(clip, rig_table(rig), additive)
    )


def _build(clip: Clip, layout: RigTable, additive: bool | Pose) -> ClipTable:
    times, strips = bake(curves_of(clip), 0, clip.duration)
    neutral = layout.identity() if additive else layout.rest.array
    if additive:
        reference = clip.sample(0) if additive is True else additive
        strips = [_difference(strip, reference) for strip in strips]
    strips = list(_settled(strips))

    fixed, keyed = np.array(neutral), np.zeros(layout.groups * LANES, dtype=np.float32)
    vary = np.zeros(layout.groups, dtype=bool)
    for path, targets, values in strips:
        cells, lanes = layout.cells(path, targets), layout.lanes(path, targets)
        keyed[lanes] = 1
        if len(values) > 1:
            vary[lanes // LANES] = True
        else:
            away = ~_same(path == "rotation", values[0], neutral[cells])
            fixed[cells[away]] = values[0, away]

    in_rows = vary[layout.group_of]
    rows, column_of = np.tile(fixed[in_rows], (len(times), 1)), np.cumsum(in_rows) - 1
    for path, targets, values in strips:
        if len(values) > 1:
            rows[:, column_of[layout.cells(path, targets)]] = values
    moves = vary.copy()
    moves[layout.group_of[fixed != neutral]] = True
    markers = [marker.time for marker in clip.markers]
    return ClipTable(layout, times, rows, vary=vary, fixed=fixed, keyed=keyed, moves=moves, markers=markers)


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
