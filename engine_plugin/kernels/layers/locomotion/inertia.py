"""Reads a library's poses, and hides a change of frame under an offset that dies away.

A character's offset is two whole poses: the gap at its latest switch, and the change of that in a second.
"""

import math

from engine_plugin.kernels.groups import group_start
from engine_plugin.kernels.layers.locomotion.library import (
    RATE,
    LibraryRecord,
    MatchRecord,
    between,
    match_at,
)
from engine_plugin.kernels.layers.locomotion.records import LinkRecord, set_at
from engine_plugin.kernels.layers.stance import poses_at
from engine_plugin.kernels.runtime.compiling import compiled, inlined
from engine_plugin.kernels.runtime.memory import longs_at, singles_at
from engine_plugin.kernels.runtime.simd import load, splat, store
from engine_plugin.kernels.runtime.types import LANES, Singles

DAMPING = 2 * math.log(2) / 0.1  # That of a critical spring with a half-life of 0.1 s.


@inlined
def _decay(match: MatchRecord) -> tuple[float, float, float, float]:
    """The shares of the gap and of its change in the present gap, and then in its present change."""
    time = max(match.switched, 0.0)
    kept = math.exp(-DAMPING * time) if time < 1.5 else 0.0
    return (
        kept * (1 + DAMPING * time),
        kept * time,
        -kept * DAMPING * DAMPING * time,
        kept * (1 - DAMPING * time),
    )


@inlined
def _rows(library: LibraryRecord, frame: float) -> tuple[Singles, float]:
    """The two rows around a frame, and the share of the second."""
    row, late = between(library, frame)
    return singles_at(library.poses + 4 * row * library.row_size, 2 * library.row_size), late


@compiled
def note_switch(link: LinkRecord, library: LibraryRecord, blocks: int, frame: float) -> None:
    """Call it before the frame changes to this one."""
    match, groups, size = match_at(link.match), poses_at(set_at(link.motions).groups), library.pose_size
    offset, (a, b, c, d), step = singles_at(link.offset, 2 * size), _decay(match), library.row_size
    (old, of_old), (new, of_new) = _rows(library, match.frame), _rows(library, frame)
    for group in longs_at(groups.groups, groups.group_count):
        start, place = group_start(blocks, group), longs_at(library.places, group + 1)[group]
        for at in range(start, start + (4 if group < blocks else 3) * LANES, LANES):
            gap, change, own = load(offset, at), load(offset, size + at), place + at - start
            gap, change = gap * splat(a) + change * splat(b), gap * splat(c) + change * splat(d)
            if place >= 0:
                was, now = load(old, step + own) - load(old, own), load(new, step + own) - load(new, own)
                gap = gap + load(old, own) + was * splat(of_old) - load(new, own) - now * splat(of_new)
                change = change + (was - now) * splat(RATE * match.rate)
            store(offset, at, gap)
            store(offset, size + at, change)
    match.switched = 0.0


@compiled
def add_matched(
    link: LinkRecord,
    library: LibraryRecord,
    blocks: int,
    frame: float,
    share: float,
    kept: bool,
    mixed: Singles,
) -> None:
    """Adds a share of the pose at a frame. Unless `kept`, it starts from 0."""
    groups, size = poses_at(set_at(link.motions).groups), library.pose_size
    offset, base = singles_at(link.offset, 2 * size), singles_at(library.base, size)
    (rows, late), (a, b, _, _) = _rows(library, frame), _decay(match_at(link.match))
    for group in longs_at(groups.groups, groups.group_count):
        start, place = group_start(blocks, group), longs_at(library.places, group + 1)[group]
        for at in range(start, start + (4 if group < blocks else 3) * LANES, LANES):
            own = place + at - start
            if place < 0:
                added = load(base, at)
            else:
                added = load(rows, own) * splat(1 - late) + load(rows, library.row_size + own) * splat(late)
                added = added + load(offset, at) * splat(a) + load(offset, size + at) * splat(b)
            store(mixed, at, load(mixed, at) + added * splat(share) if kept else added * splat(share))
