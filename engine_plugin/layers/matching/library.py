"""An asset made of long takes, for motion matching."""

import sys
import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.anatomy.figure import LIMB_ROOTS
from engine_plugin.assets import limits
from engine_plugin.assets.arrays import Flags, Floats, Ints, finite, float_array, frozen
from engine_plugin.assets.clip import Clip, rekeyed
from engine_plugin.assets.curves import Channel, Path
from engine_plugin.assets.errors import ModelWarning, unknown_name
from engine_plugin.assets.immutable import Immutable, derived
from engine_plugin.assets.model import Model
from engine_plugin.assets.rig import Rig
from engine_plugin.formats.source import FilePath
from engine_plugin.kernels.layers.locomotion.library import RATE
from engine_plugin.kernels.layers.locomotion.search import FEATURES, SEARCH_SCRATCH, TreeRecord, search_many
from engine_plugin.layers.leg_plan import LegPlan, leg_plan
from engine_plugin.layers.matching.library_file import Contents, Range, load_library, save_library
from engine_plugin.layers.matching.tables import LibraryTable, frames_to_change
from engine_plugin.layers.matching.takes import (
    SHORTEST,
    Take,
    carrying,
    is_long_enough,
    moved_roots,
    read_takes,
)
from engine_plugin.tables.rig_table import rig_table
from engine_plugin.tables.search_tree import search_tree

Span: TypeAlias = str | Clip | tuple[str | Clip, float, float]  # A whole take, or its seconds from and to.
Progress: TypeAlias = Callable[[int, int], object]

_TAIL = 12  # The last frames of a take are not played, since they do not show where a lifted foot lands.
_LEAST_RUNWAY = 10  # A search finds no frame with fewer than this left to play.
_PATIENCE = 3.0  # After so many seconds a build reports its progress.
_PATHS: tuple[Path, ...] = "translation", "rotation", "scale"


class MotionLibrary(Immutable):
    """Long takes of any humanoids, uncut and unlabelled, prepared for `Locomotion(library)` on `rig`.

    `clips` may hold models, which stand for all their clips. `mirror` adds each take with left and right
    exchanged. `tags` maps a name to spans, which play only under that `Locomotion.tag`, and the spans of
    `leave_out` never play. A span is a take or its name, or `(take, start, end)` in seconds. `progress` is
    told how many takes are done, and of how many. Without it, a long build reports to stderr.
    """

    def __init__(
        self,
        clips: Iterable[Clip | Model] | Clip | Model,
        rig: Rig,
        *,
        mirror: bool = False,
        tags: Mapping[str, Iterable[Span]] | None = None,
        leave_out: Iterable[Span] = (),
        progress: Progress | None = None,
    ) -> None:
        plan, usable = _plan_of(rig), _usable(clips)
        ranges = {str(tag): _ranges(spans, usable, f"tag {tag!r}") for tag, spans in (tags or {}).items()}
        left_out, progress, takes = (
            _ranges(leave_out, usable, "leave_out"),
            progress or _reporter(),
            list[Take](),
        )
        frames = RATE * sum(clip.duration for clip in usable) * (1 + bool(mirror))
        limits.check_limit(frames, limits.MAX_MATCHED_FRAMES, "frames for a MotionLibrary")
        for done, clip in enumerate(usable, 1):
            takes += read_takes(plan, clip, mirror)
            progress(done, len(usable))
        self._fill(Contents(rig, takes, ranges, left_out, plan.frame, plan.spot, plan.unit, plan.roots))

    def __repr__(self) -> str:
        return f"<MotionLibrary of {len(self.takes)} takes, {len(self.features) / RATE:.0f} s>"

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Reads what `save` wrote. A damaged file raises `ModelError`."""
        return cls._of(load_library(path))

    def save(self, path: FilePath) -> None:
        """Writes it whole or not at all. Loading is many times quicker than building."""
        save_library(self._contents, path)

    @property
    def features(self) -> Floats:
        """A row of 27 for each frame, normalised and weighted, so that a cost is a squared distance."""
        return frozen(self._table.features.view())

    def frames(self, tag: str | None = None) -> Ints:
        """The rows of `features` that a search under this tag chooses from."""
        return np.flatnonzero(self._runway(tag) >= _LEAST_RUNWAY)

    def nearest(self, queries: ArrayLike, tag: str | None = None) -> tuple[Ints, Floats]:
        """For each row of 27 features, the nearest of `frames(tag)` and its cost."""
        rows = float_array(queries, (None, FEATURES), "queries", np.float32)
        finite(float(np.abs(rows).max(initial=0)), "a feature", 0, 1e6)
        frames, costs, tree = np.empty(len(rows), np.int64), np.empty(len(rows)), tree_of(self, tag)
        search_many(tree.address, rows.flatten(), frames, costs, np.empty(SEARCH_SCRATCH, np.float32))
        return frames, costs

    def moment(self, frame: float) -> tuple[str, float, bool]:
        """The name of a frame's take, its time in that, and whether it is mirrored."""
        frame = finite(frame, "frame", 0, len(self.features) - 1)
        index = int(np.searchsorted(self._table.firsts, frame, "right")) - 1
        take = self._contents.takes[index]
        return take.name, float(_times(take, frame - self._table.firsts[index])), take.is_mirrored

    @classmethod
    def _of(cls, contents: Contents) -> Self:
        library = cls.__new__(cls)
        library._fill(contents)
        return library

    def _fill(self, contents: Contents) -> None:
        self._contents, self.rig, self.tags = contents, contents.rig, tuple(contents.tags)
        self.takes = tuple(dict.fromkeys(take.name for take in contents.takes))  # Their names.
        self.name = self.takes[0] + f" and {len(self.takes) - 1} more" * (len(self.takes) > 1)
        for tag in (*self.tags, None):
            tree_of(self, tag)

    @cached_property
    def _table(self) -> LibraryTable:
        return LibraryTable(self.rig, self._contents.takes)

    def _runway(self, tag: str | None) -> Floats:
        contents, runways = self._contents, []
        if tag is not None and tag not in contents.tags:
            raise unknown_name("tag", tag, self.tags)
        tagged = [one for name, ranges in contents.tags.items() for one in ranges if tag in (None, name)]
        for take in contents.takes:
            plays = (_covered(take, tagged) == (tag is not None)) & ~_covered(take, contents.left_out)
            plays[-_TAIL:] = False
            runways.append(frames_to_change(plays) * plays)
        return np.concatenate(runways)


def table_of(library: MotionLibrary) -> LibraryTable:
    return library._table


def tree_of(library: MotionLibrary, tag: str | None) -> TreeRecord:
    def build() -> TreeRecord:
        if not len(frames := library.frames(tag)):
            which = "without a tag" if tag is None else f"under the tag {tag!r}"
            raise ValueError(f"MotionLibrary has nothing to play {which}: that takes a span of 0.4 s or more")
        return search_tree(library.features, frames, library._runway(tag))

    return derived(library, (TreeRecord, tag), build)


def library_for(library: MotionLibrary, rig: Rig) -> MotionLibrary:
    """The library itself, or one that is retargeted once."""

    def build() -> MotionLibrary:
        plan, old = _plan_of(rig), library._contents
        takes = [
            own._replace(start=take.start, period=take.period, is_mirrored=take.is_mirrored)
            for take in old.takes
            for own in read_takes(plan, *_as_clip(old, take))
        ]
        return library._of(
            Contents(rig, takes, old.tags, old.left_out, plan.frame, plan.spot, plan.unit, plan.roots)
        )

    is_same = library.rig.matches(rig) and np.array_equal(
        rig_table(rig).rest.array, rig_table(library.rig).rest.array
    )
    return library if is_same else derived(library, rig, build)


def _as_clip(contents: Contents, take: Take) -> tuple[Clip, bool, Floats]:
    """The arguments with which `read_takes` gives it again."""
    rig, times, columns = (
        contents.rig,
        np.arange(len(take.root)) / RATE,
        {cell: at for at, cell in enumerate(take.cells)},
    )
    channels = [
        Channel(joint, path, times, take.values[:, [columns[cell] for cell in cells]])
        for path in _PATHS
        for joint, cells in enumerate(rig_table(rig).cells(path))
        if all(cell in columns for cell in cells)
    ]
    still, moves = (
        Clip(take.name, rig, channels),
        carrying(contents.frame, contents.spot, contents.unit, take.root),
    )
    (x, _, z), yaw = take.pelvis.T, take.root[:, 2]
    root = np.column_stack([-x * np.cos(yaw) - z * np.sin(yaw), x * np.sin(yaw) - z * np.cos(yaw), yaw])
    return (
        rekeyed(still, rig, [*channels, *moved_roots(still, list(contents.roots), times, moves)]),
        False,
        root,
    )


def _plan_of(rig: Rig) -> LegPlan:
    if not isinstance(rig, Rig):
        raise TypeError(f"rig must be a Rig, such as model.rig, not {rig!r:.80}")
    rig.humanoid.require("hips", *LIMB_ROOTS, user="MotionLibrary")
    return leg_plan(rig, None, "MotionLibrary")


def _usable(given: Iterable[Clip | Model] | Clip | Model) -> list[Clip]:
    clips: list[Clip] = []
    for item in [given] if isinstance(given, Clip | Model | str) else given:
        if not isinstance(item, Clip | Model):
            raise TypeError(
                f"MotionLibrary takes clips, or models such as load_model gives, not {item!r:.80}"
            )
        clips += item.clips if isinstance(item, Model) else [item]
    for clip in clips:
        clip.rig.humanoid.require("hips", *LIMB_ROOTS, user=f"MotionLibrary, in the take {clip.name!r},")
    short = [clip.name for clip in clips if not is_long_enough(clip)]
    if len(short) == len(clips):
        raise ValueError(f"MotionLibrary needs a take that loops or lasts {SHORTEST} s, and has none")
    if short:
        message = (
            f"MotionLibrary leaves out takes that neither loop nor last {SHORTEST} s: {', '.join(short)}"
        )
        warnings.warn(message, ModelWarning, stacklevel=3)
    return list(filter(is_long_enough, clips))


def _ranges(spans: Iterable[Span], clips: Sequence[Clip], what: str) -> list[Range]:
    lengths, ranges = {clip.name: clip.duration for clip in sorted(clips, key=lambda clip: clip.duration)}, []
    for span in [spans] if isinstance(spans, str | Clip) else spans:
        if not (isinstance(span, str | Clip) or (isinstance(span, Sequence) and len(span) == 3)):
            raise TypeError(f"{what} needs a list of takes or of (take, start, end), and has {span!r:.80}")
        take, start, end = (span, 0.0, limits.MAX_DURATION) if isinstance(span, str | Clip) else span
        if (name := take.name if isinstance(take, Clip) else take) not in lengths:
            raise unknown_name("take", name, lengths)
        start = finite(start, f"{what}: the start in {name!r}", 0, lengths[name])
        ranges.append((name, start, finite(end, f"{what}: the end in {name!r}", start)))
    return ranges


def _times(take: Take, frames: Floats | float) -> Floats:
    return np.asarray((take.start + frames / RATE) % (take.period + 1e-6))


def _covered(take: Take, ranges: Iterable[Range]) -> Flags:
    times, covered = _times(take, np.arange(len(take.root), dtype=float)), np.zeros(len(take.root), bool)
    for name, start, end in ranges:
        covered |= (name == take.name) & (start <= times) & (times <= end)
    return covered


def _reporter() -> Progress:
    began = time.monotonic()

    def report(done: int, count: int) -> None:
        if time.monotonic() - began > _PATIENCE and sys.stderr:
            print(f"esper-rig: {done} of {count} takes are ready", file=sys.stderr, flush=True)

    return report
