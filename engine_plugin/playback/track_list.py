"""The tracks of one player, kept in step with the records that kernels read."""

import math
from operator import itemgetter

from engine_plugin.assets.clip import Clip
from engine_plugin.assets.rig import Rig
from engine_plugin.kernels.records import PlayerRecord
from engine_plugin.playback.changes import ScheduledChange
from engine_plugin.playback.continuity import Flips, Offset
from engine_plugin.playback.cue import Cue
from engine_plugin.playback.events import Event, span_events
from engine_plugin.playback.ramps import Ramped
from engine_plugin.playback.sync import align
from engine_plugin.playback.track_data import TrackData
from engine_plugin.tables.clip_table import ClipTable, clip_table
from engine_plugin.tables.path_table import PathTable, path_table

Extraction = tuple[int | None, bool, bool]  # root motion's joint, yaw and vertical


class TrackList(Ramped):
    __slots__ = (
        "_events",
        "_events_tick",
        "address",
        "agenda",
        "extraction",
        "flips",
        "is_aligned",
        "leads",
        "offset",
        "rig",
        "started",
        "tracks",
        "undelivered",
    )

    def __init__(self) -> None:
        self.record = PlayerRecord()
        self.record.priority_blend, self.record.due = 1.0, math.inf
        self.address = self.record.address
        self.ramps = {}
        self.rig: Rig | None = None  # once set, only ever replaced by one that matches
        self.tracks: list[TrackData] = []  # in blending order
        self.leads: dict[tuple[bool, int], TrackData] = {}  # what was last played at each level
        self.agenda: list[ScheduledChange] = []  # not yet begun, earliest first
        self.offset: Offset | None = None  # of an inertial transition
        self.flips: Flips | None = None
        self.started: dict[str, str] = {}  # by kind of controller, the slot key that it last started
        self.is_aligned = True  # The sync groups have not changed since they were lined up.
        self.extraction: Extraction | None = None
        self._events: tuple[Event, ...] = ()
        self._events_tick = 0
        self.undelivered: tuple[Event, ...] = ()  # Those of `_events` that no handler has been promised yet.

    def check_clip(self, clip: Clip, rig: Rig | None = None) -> None:
        rig = rig or self.rig
        if rig is not None and not clip.rig.matches(rig):
            raise ValueError(
                f"clip {clip.name!r} was made for another rig ({clip.rig!r}, not {rig!r}). "
                "Use clip.bind(rig) if the joints have the same names, or else retarget(clip, rig)"
            )

    def bind(self, rig: Rig, extraction: Extraction | None) -> None:
        """Takes the rig of the entity's Skeleton, and what its RootMotion asks for."""
        if rig is self.rig and extraction == self.extraction:
            return
        for track in self.tracks:
            self.check_clip(track.cue.clip, rig)
        if self.rig is not None and not self.rig.matches(rig):
            raise ValueError(
                f"its AnimationPlayer has played on {self.rig!r}, but its Skeleton is of {rig!r}"
            )
        self.rig, self.extraction = rig, extraction
        for track in self.tracks:
            self._load_tables(track)
        self.record.stale = True

    def events(self) -> tuple[Event, ...]:
        """Those of the latest tick."""
        self.collect_events()
        return self._events

    def collect_events(self) -> None:
        """Reads the tracks' spans, before the kernel reuses them or a track goes."""
        if self._events_tick != self.record.tick:
            self._events, self.undelivered, self._events_tick = (), (), self.record.tick
        found: list[tuple[float, Event]] = []
        for track in self.tracks:
            if track.record.happened:
                found += span_events(track)
                track.record.happened = 0
        if found:
            found.sort(key=itemgetter(0))
            events = tuple(map(itemgetter(1), found))
            self._events += events
            self.undelivered += events

    def coast(self, offset: Offset) -> None:
        """Starts an inertial transition."""
        record = self.record
        self.offset, record.offset, record.corrected = offset, offset.address, True
        record.due = min(record.due, offset.record.end)

    def remember_flips(self) -> Flips:
        assert self.rig is not None
        flips = Flips(self.rig)
        self.flips, self.record.flips, self.record.corrected = flips, flips.address, True
        return flips

    def cut(self) -> None:
        """Forgets what carries over from earlier poses."""
        if self.offset or self.flips:
            self.record.offset, self.record.flips, self.offset, self.flips = 0, 0, None, None

    def unlink(self) -> None:
        """Hides the tracks from kernels while they change. If Ctrl-C comes first, the next tick relinks."""
        record = self.record
        record.first, record.first_active, record.due = 0, 0, -math.inf

    def align(self) -> None:
        if not self.is_aligned:
            align(self.tracks)
            self.is_aligned = True

    def relink(self) -> None:
        """Brings the record up to date with the list of tracks, their ramps and the agenda."""
        if not self.is_aligned:
            self.align()
        record = self.record
        due = self.agenda[0].at if self.agenda else math.inf
        following, synced, awaiting = 0, 0, False
        ramping = [self] if self.ramps else []
        if self.offset is not None:
            due = min(due, self.offset.record.end)
        for track in reversed(self.tracks):
            state = track.record
            state.next, following = following, track.address
            if track.queue or record.awaiting:
                state.awaited = bool(track.queue)
                awaiting = awaiting or state.awaited
            if track.cue.sync is not None:
                synced = max(synced, state.sync)
            if track.ramps:
                ramping.append(track)  # type: ignore[arg-type]
        for holder in ramping:
            due = min(due, holder.next_due(record.clock))
        record.first, record.first_active, record.due, record.stale = following, 0, due, True
        record.ramping, record.synced, record.awaiting = bool(ramping), synced, awaiting

    def tables_for(self, cue: Cue) -> tuple[ClipTable, PathTable | None]:
        """What plays in the pose, and what moves the entity. Built on first use."""
        rig = cue.clip.rig if self.rig is None else self.rig
        if not self.extraction or cue.additive or not len(rig):
            return clip_table(cue.clip, rig, cue.additive), None
        path = path_table(cue.clip, *self.extraction)
        return clip_table(path.remainder or cue.clip, rig), path

    def _load_tables(self, track: TrackData) -> None:
        table, path = self.tables_for(track.cue)
        record = track.record
        track.table, record.clip = table, table.address
        if track.cue.mask and record.in_model:
            self.record.corrected = True
        if path or track.path:
            track.path, record.path = path, path.address if path else 0
        self.record.stale = True

    def _remove(self, track: TrackData) -> None:
        self.collect_events()
        self.unlink()
        self.tracks.remove(track)
        if track.cue.sync is not None:
            self.is_aligned = False
        if self.agenda:
            self.agenda = [change for change in self.agenda if change.track is not track]
        track.removed, track.record.passes = True, math.inf
