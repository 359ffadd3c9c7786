"""Cuts sorted entities into runs, each of which instanced draw calls can serve."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.kernels.render import culling
from engine_plugin.kernels.render.culling import DETAIL_SHIFT, HAND_BITS, PAGE_BITS
from engine_plugin.kernels.render.records import MOST_BANDS, MOST_LEVELS
from engine_plugin.kernels.runtime.types import Longs
from engine_plugin.render.draw_list import DrawList
from engine_plugin.tables.style import Style

# The least alpha of a tint with which a part is in each kind of pass.
SOLID_ALPHA, SHADOW_ALPHA, ANY_ALPHA = 1.0, 0.5, 1e-30

_MOST_BLENDED_RUNS = 128


class Run(NamedTuple):
    style: Style
    page: int
    hands: int
    level: int  # Of the simplified meshes. The whole one is 0.
    first: int  # instance
    size: int
    parts: Longs | int | None  # a flag for each part to draw, one part, or all


def solid_runs(draw_list: DrawList, rows: Longs, first: int, least_alpha: float) -> list[Run]:
    """A run for each group among `rows`, whose instances start at `first`."""
    runs, groups = [], draw_list.groups[rows]
    alike = len(rows) and groups[0] == groups[-1]  # they are sorted
    for start, end in [(0, len(rows))] if alike else _stretches(groups):
        style = draw_list.meshes[rows[start]].style
        solid = np.empty(len(style.materials), dtype=np.int64)
        whole = culling.find_solid_parts(draw_list.table, rows[start:end], least_alpha, solid)
        parts = None if whole else solid
        if len(style.shape.bands) > 1:
            parts = _band(style, int(groups[start])) * (1 if whole else solid)
        runs.append(_run(style, int(groups[start]), first + start, end - start, parts))
    return runs


def blended_runs(draw_list: DrawList, rows: Longs, first: int, ahead: Floats) -> tuple[Longs, list[Run]]:
    """The translucent parts of `rows`, far to near: the row of each instance, and the runs."""
    count, plane = 0, np.array([*ahead.tolist(), 0.0])
    while True:
        found, depths = np.empty((count, 2), dtype=np.int64), np.empty(count)
        count = culling.list_translucent(draw_list.table, rows, plane, found.ravel(), depths)
        if count == len(found):
            break
    if not count:
        return rows[:0], []
    found = found[np.argsort(-depths, kind="stable")]
    group_numbers = np.unique(draw_list.groups[found[:, 0]], return_inverse=True)[1]
    kinds = group_numbers << 32 | found[:, 1]
    if np.count_nonzero(np.diff(kinds)) >= _MOST_BLENDED_RUNS:
        order = _in_slices(kinds)
        found, kinds = found[order], kinds[order]
    runs = []
    for start, end in _stretches(kinds):
        row, part = found[start].tolist()
        style, group = draw_list.meshes[row].style, int(draw_list.groups[row])
        if len(style.shape.bands) == 1 or _band(style, group)[part]:
            runs.append(_run(style, group, first + start, end - start, part))
    return np.ascontiguousarray(found[:, 0]), runs


def _in_slices(kinds: Longs) -> Longs:
    """An order that is exact only between slices of depth, so that a crowd needs no call per character.

    The slices thin towards the camera, where a wrong order would show most.
    """
    _, firsts, numbers = np.unique(kinds, return_index=True, return_inverse=True)
    count = max(1, _MOST_BLENDED_RUNS // len(firsts))
    slices = (count * np.sqrt(np.arange(len(kinds))[::-1] / len(kinds))).astype(np.int64)
    return np.lexsort((firsts[numbers], -slices))


def _stretches(values: Longs) -> list[tuple[int, int]]:
    """Where each stretch of equal values starts and ends."""
    if not len(values):
        return []
    return list(pairwise([0, *((values[1:] != values[:-1]).nonzero()[0] + 1).tolist(), len(values)]))


def _band(style: Style, group: int) -> Longs:
    """A flag for each part that the group's level of detail has."""
    return np.asarray([*style.shape.bands.values()][(group >> DETAIL_SHIFT) // MOST_LEVELS % MOST_BANDS])


def _run(style: Style, group: int, first: int, size: int, parts: Longs | int | None) -> Run:
    page, hands = (group >> HAND_BITS) % (1 << PAGE_BITS), group % (1 << HAND_BITS)
    return Run(style, page, hands, (group >> DETAIL_SHIFT) % MOST_LEVELS, first, size, parts)
