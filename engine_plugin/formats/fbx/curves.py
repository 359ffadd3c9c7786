"""FBX animation curves as Bézier segments. All curves of a take are prepared and evaluated together."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine_plugin.assets.arrays import Floats, Ints, float_array
from engine_plugin.assets.errors import ModelError
from engine_plugin.formats.bezier import bezier, parameter_at
from engine_plugin.formats.fbx.objects import Object, ObjectGraph
from engine_plugin.formats.fbx.records import Record

# A key's flags. They describe its own tangent and the segment that follows it.
CONSTANT, LINEAR, CUBIC = 0x2, 0x4, 0x8
HOLDS_NEXT, TCB, USER = 0x100, 0x200, 0x400
CLAMP, TIME_INDEPENDENT, NO_OVERSHOOT = 0x1000, 0x2000, 0x4000
WEIGHTED_OUT, WEIGHTED_IN = 0x1000000, 0x2000000

# A segment's columns: its span, its four control values, and how far each handle reaches into the span.
_START, _END, _Y0, _Y1, _Y2, _Y3, _REACH_OUT, _REACH_IN = range(8)
_VALUES = slice(_Y0, _Y3 + 1)
_THIRD = 1 / 3
_ONE_FRAME = 1 / 19  # seconds; keys this close were sampled by a program, not set by an animator


class CurveSet:
    """Curves that have keys, with times in seconds. `is_angle` marks those that count degrees."""

    def __init__(self, curves: Sequence[Object], is_angle: Sequence[bool], graph: ObjectGraph) -> None:
        self._curves, self._graph = curves, graph
        keys = [_read_keys(curve.record, graph) for curve in curves]
        counts = np.array([len(times) for times, *_ in keys], dtype=np.intp)
        graph.source.claim(64 * int(counts.sum()), "animation curves")
        self._segments: list[Floats] = []
        self._first_values: Floats = np.zeros(0)
        self.span = 0.0, 0.0  # from the first key to the last
        if keys:
            ticks, values, flags, data = (np.concatenate(column) for column in zip(*keys, strict=True))
            times = float_array(ticks / graph.ticks_per_second, (None,), "key times", np.float64)
            values = float_array(values, (None,), "key values", np.float64)
            values = _unwrapped(times, values, counts, np.array(is_angle))
            self._segments = np.split(_segments(times, values, flags, data, counts), np.cumsum(counts)[:-1])
            self._first_values = values[np.cumsum(counts) - counts]
            self.span = float(times.min()), float(times.max())

    def prepare(self, start: float, end: float) -> tuple[Floats, Floats]:
        """Readies the curves from `start` to `end`. Returns the times of their keys, and of their jumps."""
        self._moving, tables = [], []
        for index, (curve, segments) in enumerate(zip(self._curves, self._segments, strict=True)):
            first = self._first_values[index]
            if (segments[:, _VALUES] != first).any():
                self._moving.append(index)
                tables.append(_extrapolated(segments, first, curve.record, (start, end), self._graph))
        self._table = np.concatenate([np.zeros((0, 8)), *tables]).T.copy()
        self._bounds = np.cumsum([0, *map(len, tables)]).tolist()
        self._is_weighted = (self._table[_REACH_OUT:] != _THIRD).any(axis=0)
        inner = np.ones(self._table.shape[1], dtype=bool)
        inner[self._bounds[:-1]] = False
        gaps = np.abs(self._table[_Y0] - np.roll(self._table[_Y3], 1)) > 1e-9 * np.abs(self._table[_Y0])
        return np.unique(self._table[_START, inner]), np.unique(self._table[_START, inner & gaps])

    def evaluate(self, times: Floats) -> Floats:
        """(times, curves). At a jump this is the new value."""
        table = self._table
        rows = np.empty((len(self._moving), len(times)), dtype=np.intp)
        for curve, (first, stop) in enumerate(zip(self._bounds, self._bounds[1:], strict=False)):
            rows[curve] = first + table[_START, first + 1 : stop].searchsorted(times, "right")
        starts = table[_START, rows]
        u = np.clip((times - starts) / np.maximum(table[_END, rows] - starts, 1e-30), 0, 1)
        if (bent := self._is_weighted[rows]).any():
            u[bent] = parameter_at(u[bent], table[_REACH_OUT, rows[bent]], 1 - table[_REACH_IN, rows[bent]])
        values = np.tile(self._first_values, (len(times), 1))
        values[:, self._moving] = bezier(u, *(column[rows] for column in table[_VALUES])).T
        return values


def has_keys(curve: Object) -> bool:
    return len(curve.record.array(b"KeyTime")) > 0


def varies(curve: Object) -> bool:
    return len(np.unique(curve.record.array(b"KeyValueFloat"))) > 1


def _read_keys(record: Record, graph: ObjectGraph) -> tuple[NDArray[Any], ...]:
    """Per key: its tick, value, flags and four numbers of tangent data."""
    ticks, values = record.array(b"KeyTime"), record.array(b"KeyValueFloat")
    flags, runs, data = (
        record.integers(b"KeyAttrFlags"),
        record.integers(b"KeyAttrRefCount"),
        record.array(b"KeyAttrDataFloat"),
    )
    if graph.is_text and graph.version >= 7200 and not (data % 1).any():
        data = data.astype(np.int64).astype(np.int32).view(np.float32)  # the text holds each float's bits
    if not len(flags):
        flags = np.array([LINEAR])
    if len(flags) == 1:
        runs = np.array([len(ticks)])
    if not len(data):
        data = np.zeros(4 * len(flags))
    is_whole = len(values) == len(ticks) and len(runs) == len(flags) and len(data) == 4 * len(flags)
    if not is_whole or runs.min() < 0 or runs.max() > len(ticks) or runs.sum() != len(ticks):
        raise ModelError(
            f"an animation curve is corrupt: its {len(ticks)} keys and their data differ in count"
        )
    return ticks, values, flags.repeat(runs), data.astype(np.float32).reshape(-1, 4).repeat(runs, axis=0)


def _unwrapped(times: Floats, values: Floats, counts: Ints, is_angle: NDArray[np.bool_]) -> Floats:
    """An angle that was sampled into one turn leaps from 179° to -179°. Between frames, that is 2°."""
    firsts = np.cumsum(counts) - counts
    within_turn = np.maximum.reduceat(values, firsts) - np.minimum.reduceat(values, firsts) <= 360
    steps = np.diff(values, prepend=0)
    leaps = np.repeat(is_angle & within_turn, counts) & (np.diff(times, prepend=0) < _ONE_FRAME)
    turns = np.cumsum(np.where(leaps & (np.abs(steps) > 270), np.sign(steps), 0))
    return np.asarray(values - 360 * (turns - np.repeat(turns[firsts], counts)))


def _segments(times: Floats, values: Floats, flags: Ints, data: Floats, counts: Ints) -> Floats:
    """One segment from each key to the next. That of a curve's last key holds its value."""
    is_last = np.zeros(len(times), dtype=bool)
    is_last[np.cumsum(counts) - 1] = True
    span = np.where(is_last, 0, np.roll(times, -1) - times)
    if span.min() < 0:
        raise ModelError("the times of an animation curve must ascend")
    rise = np.where(is_last, 0, np.roll(values, -1) - values)
    is_constant = (flags & CONSTANT) != 0
    is_cubic = ((flags & CUBIC) != 0) & ~is_constant
    packed = np.ascontiguousarray(data[:, 2]).view(np.uint32)  # two weights in ten-thousandths
    reach_out = np.where(is_cubic & (flags & WEIGHTED_OUT != 0), (packed & 0xFFFF) / 1e4, _THIRD)
    reach_in = np.where(is_cubic & (flags & WEIGHTED_IN != 0), (packed >> 16) / 1e4, _THIRD)
    for reach in (reach_out, reach_in):
        reach[np.abs(reach - _THIRD) < 1e-4] = _THIRD  # the default, to the file's precision
    chord = np.where(span > 0, rise / np.where(span > 0, span, 1), 0)
    leaving, arriving = chord, chord
    if is_cubic.any():
        slope_in, slope_out = _key_slopes(span, chord, flags, data.astype(np.float64), reach_out, reach_in)
        is_solved = is_cubic & ((flags & USER == 0) | (flags & TCB != 0))
        stored_in = np.where(flags & TCB, 0, data[:, 1])
        leaving = np.where(is_solved, slope_out, np.where(is_cubic, data[:, 0], chord))
        arriving = np.where(
            is_cubic, np.where(np.roll(is_solved, -1), np.roll(slope_in, -1), stored_in), chord
        )
    ends = values + rise
    controls = np.stack(
        [values, values + leaving * reach_out * span, ends - arriving * reach_in * span, ends]
    )
    controls = np.where(span > 0, controls, values)
    controls = np.where(is_constant, np.where(flags & HOLDS_NEXT, ends, values), controls)
    segments = np.stack([times, times + span, *controls, reach_out, reach_in], axis=1)
    return float_array(segments, (None, 8), "key tangents", np.float64)


def _key_slopes(
    span: Floats, chord: Floats, flags: Ints, data: Floats, reach_out: Floats, reach_in: Floats
) -> tuple[Floats, Floats]:
    """The slopes into and out of each key, were its tangent automatic or tension-continuity-bias."""
    span_before, chord_before = np.roll(span, 1), np.roll(chord, 1)
    is_end = (span == 0) | (span_before == 0)
    share = span_before / np.where(is_end, 1, span + span_before)
    across = chord_before * share + chord * (1 - share)  # from the key before to the key after

    def automatic(bias: Floats) -> Floats:
        mean = (chord_before + chord) / 2
        pull = np.where(is_end, 0, np.where(bias > 0, chord, chord_before) - mean)
        # Beyond 500, a bias also adds a slope of its own, which grows with the square of the excess.
        added = (
            40
            * np.maximum(np.abs(bias) / 100 - 5, 0) ** 2
            * np.sign(np.where(np.abs(pull) > 1e-5, pull, bias))
        )
        biased = np.where(is_end, 2 * mean, mean + np.abs(bias) / 100 * pull) + added
        slope = np.where(flags & TIME_INDEPENDENT, np.where(is_end, 2 * mean, across), biased)
        sign = np.sign(slope)
        room = np.fmin(sign * chord_before / np.roll(reach_in, 1), sign * chord / reach_out)
        slope = np.where(flags & NO_OVERSHOOT, sign * np.clip(np.nan_to_num(room), 0, np.abs(slope)), slope)
        return np.where((flags & CLAMP != 0) & ~is_end & (chord * chord_before == 0), 0, slope)

    tension, continuity, bias = data[:, :3].T
    size = np.where(is_end, 1, 0.5) * (1 - tension)
    behind, ahead = size * (1 + bias) * chord_before, size * (1 - bias) * chord
    return (
        np.where(
            flags & TCB,
            behind * (1 - continuity) + ahead * (1 + continuity),
            automatic(-np.roll(data[:, 1], 1)),
        ),
        np.where(flags & TCB, behind * (1 + continuity) + ahead * (1 - continuity), automatic(data[:, 0])),
    )


def _extrapolated(
    segments: Floats, first_value: float, record: Record, span: tuple[float, float], graph: ObjectGraph
) -> Floats:
    """The segments with what comes before the first key and after the last, as far as the take needs."""
    body, first, last = segments[:-1], segments[0], segments[-1]
    period, rise = last[_START] - first[_START], last[_Y0] - first_value
    pieces = []
    for side, name, key in ((-1, b"Pre-Extrapolation", first), (1, b"Post-Extrapolation", last)):
        time, value = key[_START], first_value if side < 0 else key[_Y0]
        needed = side * (span[side > 0] - time)
        rule = record.child(name)
        mode = rule.value(b"Type", b"C") if needed > 0 and period > 0 else b"C"
        mode = mode if isinstance(mode, bytes) else bytes([mode])
        beyond: list[Floats] = []
        if mode == b"K":  # keep the slope
            edge, y, handle, reach = (
                (body[-1], _Y3, _Y2, _REACH_IN) if side > 0 else (first, _Y0, _Y1, _REACH_OUT)
            )
            far = value + needed * (edge[y] - edge[handle]) / max(
                edge[reach] * (edge[_END] - edge[_START]), 1e-30
            )
            beyond = [_line(*sorted([(time, value), (time + side * needed, far)]))]
        elif mode in (b"R", b"A", b"M"):  # repeat, repeat from where it ended, mirror
            allowed = rule.value(b"Repetition", -1)
            count = min(math.floor(needed / period) + 1, allowed if allowed >= 0 else math.inf)
            graph.source.claim(count * (body.nbytes + 4096), "a repeating curve")
            mirrored = body[::-1, [_END, _START, _Y3, _Y2, _Y1, _Y0, _REACH_IN, _REACH_OUT]]
            mirrored[:, :_Y0] = first[_START] + last[_START] - mirrored[:, :_Y0]
            for cycle in range(1, int(count) + 1)[::side]:
                shift = side * cycle * np.array([period] * 2 + [rise * (mode == b"A")] * 4 + [0, 0])
                beyond.append((mirrored if mode == b"M" and cycle % 2 else body) + shift)
        if beyond:
            time, value = beyond[-1][-1, [_END, _Y3]] if side > 0 else beyond[0][0, [_START, _Y0]]
        hold = _line((time, value), (time, value))
        pieces += [*beyond, hold] if side > 0 else [hold, *beyond, body]
    return np.concatenate(pieces)


def _line(start: tuple[float, float], end: tuple[float, float]) -> Floats:
    (t0, y0), (t1, y1) = start, end
    return np.array([[t0, t1, y0, y0 + (y1 - y0) / 3, y1 - (y1 - y0) / 3, y1, _THIRD, _THIRD]])
