"""Turns any motion into keys that are dense enough to be interpolated linearly."""

from collections.abc import Callable, Sequence

import numpy as np

from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats
from engine_plugin.formats.source import Source

_PROBES = (0.2763932, 0.6972136)  # irrational, so that no whole number of turns hides between them
_ROUNDS = 4
_MOST_SPLITS = 24  # of one span in one round
_SHORTEST = 1e-3  # seconds; no span is cut finer
_MOST_VALUES = 20_000_000  # a longer clip gives up accuracy between its keys instead
_CHUNK = 1 << 17  # values evaluated at once, which bounds the temporary arrays
_JUST_BEFORE = 1e-8  # seconds


def resample(
    evaluate: Callable[[Floats], list[Floats]],
    span: tuple[float, float],
    keys: Floats,
    jumps: Floats,
    tolerances: Sequence[Floats],
    source: Source,
) -> tuple[Floats, list[Floats]]:
    """Times, and tables of (times, targets, width) values. A jump is two rows at one time.

    `evaluate` gives the tables at any times, and a table of width 4 holds rotations. `keys` are the times at
    which the motion may have a corner.
    """
    start, end = span
    width = sum(table.size for table in evaluate(np.array([start])))
    step = max(16, _CHUNK // width)

    def rows_at(times: Floats) -> list[Floats]:
        source.claim(4 * width * len(times), "the keys of a clip")
        chunks = [
            [t.astype(np.float32) for t in evaluate(times[i : i + step])] for i in range(0, len(times), step)
        ]
        return [np.concatenate(tables) for tables in zip(*chunks, strict=True)]

    jumps = jumps[(jumps > start + _JUST_BEFORE) & (jumps <= end)]
    inner = keys[(keys > start) & (keys < end)]
    times = np.unique(np.concatenate([[start, end], inner, jumps - _JUST_BEFORE]))
    tables = rows_at(times)
    unchecked = np.arange(len(times) - 1)
    for _ in range(_ROUNDS):
        unchecked = unchecked[np.diff(times)[unchecked] >= 2 * _SHORTEST]
        if not len(unchecked):
            break
        pieces = [unchecked[i : i + step] for i in range(0, len(unchecked), step)]
        misses = np.concatenate([_misses(evaluate, times, tables, spans, tolerances) for spans in pieces])
        lengths = np.diff(times)[unchecked]
        # A chord's miss falls with the square of its length.
        wanted = np.where(misses > 1, np.ceil(1.1 * np.sqrt(misses)), 1)
        extra = np.minimum(wanted, np.minimum(_MOST_SPLITS, lengths // _SHORTEST)) - 1
        room = max(0, _MOST_VALUES // width - len(times))
        counts = (extra * min(1, room / max(1, extra.sum()))).astype(np.intp)
        if not counts.any():
            break
        spans = np.repeat(unchecked, counts)
        within = np.arange(len(spans)) - np.repeat(np.cumsum(counts) - counts, counts) + 1
        added = times[spans] + within * np.repeat(lengths / (counts + 1), counts)
        tables = [
            np.insert(old, spans + 1, new, axis=0) for old, new in zip(tables, rows_at(added), strict=True)
        ]
        times = np.insert(times, spans + 1, added)
        places = spans + 1 + np.arange(len(spans))
        unchecked = np.union1d(places - 1, places)
    times[times.searchsorted(jumps - _JUST_BEFORE)] = jumps
    return np.maximum.accumulate(times), tables


def _misses(
    evaluate: Callable[[Floats], list[Floats]],
    times: Floats,
    tables: list[Floats],
    spans: "np.typing.NDArray[np.intp]",
    tolerances: Sequence[Floats],
) -> Floats:
    """For each span, how far interpolation is from the motion, in tolerances."""
    worst = np.zeros(len(spans))
    for u in _PROBES:
        exact = evaluate(times[spans] * (1 - u) + times[spans + 1] * u)
        for table, truth, tolerance in zip(tables, exact, tolerances, strict=True):
            a, b = table[spans].astype(np.float64), table[spans + 1].astype(np.float64)
            if table.shape[2] == 4:
                guess = quaternions.slerp(a, b, u)
                guess *= np.where(np.einsum("...i,...i->...", guess, truth) < 0, -1, 1)[..., None]
            else:
                guess = a + (b - a) * u
            allowed = tolerance + 1e-6 * np.abs(truth)  # the tables are float32
            worst = np.fmax(worst, (np.abs(guess - truth) / allowed).max(axis=(1, 2), initial=0))
    return worst / (4 * _PROBES[0] * (1 - _PROBES[0]))  # a parabola's miss is largest in the middle
