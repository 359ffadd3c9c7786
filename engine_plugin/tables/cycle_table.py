"""How a clip's time follows the phase of its sync group."""

import numpy as np

from engine_plugin.anatomy.alignment import Knots, align_loops, align_one_shots
from engine_plugin.assets.clip import Clip
from engine_plugin.assets.immutable import derived
from engine_plugin.kernels.records import LOOP, ONCE, KnotsRecord
from engine_plugin.kernels.runtime.memory import Buffer

_EVEN = 1e-9


class CycleTable:
    """Time runs evenly from one knot to the next. A phase of 1 is one cycle of the group."""

    def __init__(self, duration: float, knots: Knots) -> None:
        count, start = len(knots.times), knots.times[0]
        self._times = np.array([*knots.times, start + duration])
        self._phases = np.arange(count + 1) / knots.per_cycle
        self._duration, self._cycles = duration, count / knots.per_cycle
        self.seconds = duration / self._cycles  # One cycle takes this long.
        self._record = KnotsRecord.of(
            count=count, per_cycle=knots.per_cycle, times=Buffer.of(self._times, np.float64)
        )
        is_even = np.ptp(np.diff(self._times)) <= _EVEN * duration
        self.address = 0 if is_even else self._record.address
        self.is_plain = bool(
            is_even and start == 0 and self._cycles == 1
        )  # The phase is the share of the clip.

    def phase_at(self, time: float) -> float:
        if self.is_plain:
            return time / self._duration
        return float(np.interp(time + self._duration * (time < self._times[0]), self._times, self._phases))

    def time_at(self, phase: float) -> float:
        within = phase if 0 <= phase <= self._cycles else phase % self._cycles
        if self.is_plain:
            return within * self._duration
        time = float(np.interp(within, self._phases, self._times))
        return time - self._duration if time > self._duration else time


def cycle_tables(clips: tuple[Clip, ...], mode: int | None) -> tuple[CycleTable | None, ...]:
    """For clips that all play in `mode`, or None for several modes. A clip that gets None runs on its own."""
    return derived(clips[0], (CycleTable, clips, mode), lambda: _build(clips, mode))


def _build(clips: tuple[Clip, ...], mode: int | None) -> tuple[CycleTable | None, ...]:
    distinct = list(dict.fromkeys(clips))
    knots: dict[Clip, Knots | None] = dict.fromkeys(distinct, Knots((0.0,), 1))
    if len(distinct) > 1 and mode in (LOOP, ONCE):
        knots = (align_loops if mode == LOOP else align_one_shots)(distinct)
    return tuple(own and CycleTable(clip.duration, own) for clip in clips for own in [knots[clip]])
