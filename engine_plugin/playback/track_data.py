"""One clip as it plays: what the mixer keeps behind each public `Track`."""

import weakref
from typing import Any

from engine_plugin.kernels.playback.warping import WarpRecord
from engine_plugin.kernels.records import ONCE, TrackRecord
from engine_plugin.kernels.runtime.memory import Owner
from engine_plugin.playback.cue import LOOPS, Cue, Queued
from engine_plugin.playback.ramps import Ramped
from engine_plugin.tables.cycle_table import CycleTable
from engine_plugin.tables.mask_table import MaskTable


class TrackData(Ramped):
    __slots__ = (
        "address",
        "cue",
        "cycle",
        "handle",
        "is_new",
        "leaving",
        "path",
        "queue",
        "removed",
        "space",
        "table",
    )

    record: TrackRecord

    def __init__(self, cue: Cue) -> None:
        self.cue = cue
        self.ramps = {}
        self.leaving = False  # It is removed when its weight ramp ends.
        self.removed = False
        self.queue: tuple[Queued, ...] = ()
        self.table: Owner | None = None  # These two own what `record.clip` and `record.path` point to.
        self.path: Owner | None = None
        self.space: Owner | None = None  # The blend space that gives it its share.
        self.cycle: CycleTable | None = None  # It owns what `record.knots` points to.
        self.is_new = True  # It has yet to take on the phase of its sync group.
        self.handle: weakref.ref[Any] | None = None  # Its `Track`, for as long as the game holds that.
        record = self.record = TrackRecord()
        self.address = record.address
        record.duration, record.speed, record.mode = cue.clip.duration, cue.speed, cue.mode
        record.share, record.enabled, record.fresh = 1.0, True, True
        if cue.priority or cue.additive or cue.mask:
            record.priority, record.additive = cue.priority, bool(cue.additive)
            self.set_mask(cue.mask)

    @property
    def warp(self) -> WarpRecord | None:
        return WarpRecord.from_address(self.record.warp) if self.record.warp else None

    def set_warp(self, warp: WarpRecord | None) -> None:
        self.record.point("warp", warp)

    def set_mask(self, mask: MaskTable | None) -> None:
        cue = self.cue if mask is self.cue.mask else self.cue._replace(mask=mask)
        address, in_model = (mask.address, mask.in_model) if mask else (0, False)
        self.cue, self.record.mask, self.record.in_model = cue, address, in_model

    @property
    def influence(self) -> float:
        return self.record.weight * self.record.share if self.record.enabled else 0.0

    @property
    def finished(self) -> bool:
        record = self.record
        return record.mode == ONCE and record.time == (0.0 if record.speed < 0 else record.duration)

    def within(self, time: float) -> tuple[float, bool]:
        """A time brought into the clip, and whether that is on the return leg of a ping-pong."""
        length = self.record.duration
        if 0 <= time <= length:
            return time, self.record.backwards
        loop = LOOPS[self.record.mode]
        if not loop or not length:
            return min(max(time, 0.0), length), False
        laps, into = divmod(time, length)
        return (length - into, True) if loop == "ping_pong" and laps % 2 else (into, False)

    def seek(self, time: float) -> None:
        record = self.record
        if not 0 <= time <= record.duration:
            time, record.backwards = self.within(time)
        if time != record.time:
            record.time, record.fresh = time, True

    @property
    def phase(self) -> float:
        """Where its sync group is, going by this track."""
        return self.phase_at(self.record.time)

    def phase_at(self, time: float) -> float:
        assert self.cycle is not None
        phase = self.cycle.phase_at(time)
        return (1 - phase if self.record.speed < 0 else phase) - self.cue.sync_offset

    def time_at(self, phase: float) -> float:
        """Where this track is when its sync group is at `phase`."""
        assert self.cycle is not None
        phase += self.cue.sync_offset
        return self.cycle.time_at(1 - phase if self.record.speed < 0 else phase)
