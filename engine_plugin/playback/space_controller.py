"""The core of a blend space."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from engine_plugin.assets.arrays import finite
from engine_plugin.kernels.records import ControllerRecord, SpaceRecord
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.playback.controller import Controller, slotted
from engine_plugin.playback.cue import ClipKey, Cue, Loop, checked_offset, checked_priority
from engine_plugin.playback.mixer import Mixer
from engine_plugin.playback.track_data import TrackData
from engine_plugin.tables.mask_table import Mask
from engine_plugin.tables.space_table import MAX_POINTS, space_table

# A clip, perhaps with its speed, and then perhaps with its sync offset.
Entry: TypeAlias = ClipKey | tuple[ClipKey, float] | tuple[ClipKey, float, float]


class SpaceController(Controller):
    __slots__ = ("_entries", "_mask", "_points", "_priority", "_sync", "parameters", "space")

    def __init__(
        self,
        kind: str,
        points: Iterable[tuple[float, ...]],
        entries: Iterable[Entry],
        parameters: Sequence[str],
        sync: bool,
        priority: int,
        mask: Mask | None,
    ) -> None:
        super().__init__(kind, ControllerRecord())
        self._points = tuple(points)
        if not 1 <= len(self._points) <= MAX_POINTS:
            raise ValueError(f"a blend space takes 1 to {MAX_POINTS} clips, not {len(self._points)}")
        self._entries = tuple(
            _completed(*entry) if isinstance(entry, tuple) else (entry, 1.0, 0.0) for entry in entries
        )
        self.parameters = tuple(parameters)
        self._sync, self._priority, self._mask = sync, checked_priority(priority), mask
        table = space_table(self._points)
        self.space = SpaceRecord.of(
            mixed_x=math.nan,
            triangle_count=table.triangle_count,
            triangles=table.triangles,
            point_count=len(self._points),
            points=table.points,
        )

    def copy(self) -> "SpaceController":
        options = self.parameters, self._sync, self._priority, self._mask
        twin = SpaceController(self.kind, self._points, self._entries, *options)
        twin.space.x, twin.space.y = self.space.x, self.space.y
        return twin

    def arguments(self) -> dict[str, Any]:
        """Those of its component."""
        is_flat = len(self.parameters) == 1
        places = [point[0] if is_flat else point for point in self._points]
        options = {"sync": self._sync, "priority": self._priority, "mask": self._mask}
        clips = dict(zip(places, self._entries, strict=True))
        return {"*": [clips, self.parameters[0] if is_flat else self.parameters], **options}

    def follow(self, values: Buffer, places: Mapping[str, int]) -> None:
        """Reads a state machine's parameters in place of its own value."""
        self.space.x_from, self.space.y_from = [*(places[name] for name in self.parameters), -1][:2]
        self.space.point("parameters", values)

    def cues(
        self,
        mixer: Mixer,
        key: str,
        loop: Loop,
        speed: float,
        priority: int,
        mask: Mask | None,
        sync: str | None,
        sync_offset: float = 0.0,
    ) -> list[Cue]:
        group = sync or (key if self._sync else None)
        return [
            mixer.cue(
                clip, loop, speed * own_speed, priority, mask, False, group, (sync_offset + offset) % 1
            )._replace(slot=(key, point))
            for point, (clip, own_speed, offset) in enumerate(self._entries)
        ]

    def link(self, tracks: Iterable[TrackData]) -> None:
        """Has the kernel give these tracks their shares."""
        for track in tracks:
            if track.cue.slot:
                record = track.record
                track.space, record.space, record.index = self.space, self.space.address, track.cue.slot[1]

    def set_up(self, mixer: Mixer) -> None:
        if not self._has_started(mixer, self.kind):
            cues = self.cues(mixer, self.kind, True, 1.0, self._priority, self._mask, None)
            mixer.switch(cues, cues[0].level, 0.0, restart=False)
            mixer.started[self.kind] = self.kind
        self.link(slotted(mixer, self.kind))

    def _keys(self) -> list[str]:
        return [self.kind]


def _completed(clip: ClipKey, speed: float, sync_offset: float = 0.0) -> tuple[ClipKey, float, float]:
    return clip, finite(speed, "speed"), checked_offset(sync_offset, True)
