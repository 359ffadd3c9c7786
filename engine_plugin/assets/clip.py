"""A named motion for one rig."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, overload

import numpy as np

from engine_plugin.assets import limits
from engine_plugin.assets.arrays import Floats, finite, index_array
from engine_plugin.assets.binding import bind_channels
from engine_plugin.assets.curves import INTERPOLATIONS, WIDTHS, Channel, Curves, Path
from engine_plugin.assets.errors import ModelError, unknown_name
from engine_plugin.assets.immutable import Immutable, relabelled, replaced
from engine_plugin.assets.rig import Joint, Pose, Rig, morph_indices
from engine_plugin.assets.timeline import divided, key_times, linear_channels, timeline_size

if TYPE_CHECKING:
    from engine_plugin.anatomy.gait import Gait


class Marker(NamedTuple):
    """A moment in a clip that raises an event."""

    name: str
    time: float  # seconds


Markers: TypeAlias = Mapping[str, float | Iterable[float]] | Iterable[tuple[str, float]]


class Clip(Immutable):
    """Keyframes for some of a rig's joints and morphs.

    It runs from 0 to `duration`, by default the time of its last key. `frame_rate` is what the authoring
    tool counted frames in, where that is known.
    """

    def __init__(
        self,
        name: str,
        rig: Rig,
        channels: Iterable[Channel | Curves] = (),
        *,
        duration: float | None = None,
        markers: Markers = (),
        frame_rate: float | None = None,
    ) -> None:
        self.name = str(name)
        self.rig = rig
        try:
            self._curves = _packed(rig, channels)
            if duration is None:
                duration = max([0.0, *(float(group.times.max()) for group in self._curves)])
            self.duration = finite(duration, "duration", 0, limits.MAX_DURATION)
            self.frame_rate = None if frame_rate is None else finite(frame_rate, "frame_rate", 1e-6)
            self.markers = self._checked(markers)
            self._check_size()
        except (ValueError, IndexError) as error:
            if isinstance(error, KeyError):
                raise
            raise ModelError(f"clip {self.name!r}: {error}") from None
        self.unmatched: tuple[str, ...] = ()  # after `bind` or `retarget`: keyed names that this rig lacks

    def __repr__(self) -> str:
        return f"<Clip {self.name!r}, {self.duration:.3g} s>"

    @cached_property
    def channels(self) -> tuple[Channel, ...]:
        """The keys, with indices as targets and (keys, width) arrays as values."""
        return tuple(channel for group in self._curves for channel in group.channels())

    def sample(self, time: float) -> Pose:
        """The pose at `time`, held beyond either end. What the clip does not key is at rest."""
        local = sample_many(self, np.array([min(max(finite(time, "time"), 0.0), self.duration)]))
        joints = local["translation"][0], local["rotation"][0], local["scale"][0]
        return Pose(self.rig, *joints, local["morph"][0, :, 0])

    def renamed(self, name: str) -> "Clip":
        """A copy with another name."""
        return relabelled(self, name=str(name))

    @property
    def travel(self) -> Floats:
        """From where the body starts to where it ends, in model space. Over `duration`, a gait's velocity."""
        from engine_plugin.anatomy.travel import net_travel

        return net_travel(self)

    @property
    def gait(self) -> "Gait":
        """Whether it is an idle or a gait, its velocity, and when each foot is down."""
        from engine_plugin.anatomy.gait import study

        return study(self).gait

    def with_markers(self, markers: Markers) -> "Clip":
        """A copy with more markers: `{"step": [0.1, 0.6], "hit": 0.4}`, or (name, time) pairs."""
        return replaced(self, markers=self._checked([*self.markers, *self._checked(markers)]))

    def cut(self, name: str, start: float, end: float) -> "Clip":
        """The part from `start` to `end` seconds as a clip of its own, with the markers that lie in it."""
        slack = self.duration + 1e-4  # files store times as float32
        start = min(finite(start, "start", 0, slack), self.duration)
        end = min(finite(end, "end", start, slack), self.duration)
        markers = [(label, time - start) for label, time in self.markers if start <= time <= end]
        channels = linear_channels(self._curves, start, end)
        rate = self.frame_rate
        return Clip(name, self.rig, channels, duration=end - start, markers=markers, frame_rate=rate)

    def cut_frames(self, name: str, first: float, last: float, *, frame_rate: float | None = None) -> "Clip":
        """Like `cut`, with frames counted from 0. The rate defaults to the file's, or to that of the keys."""
        rate = self.frame_rate if frame_rate is None else finite(frame_rate, "frame_rate", 1e-6)
        if rate is None:
            gaps = np.diff(key_times(self._curves))
            if len(gaps) < 2 or np.ptp(gaps) > 0.01 * gaps.mean():
                raise ValueError(f"clip {self.name!r} has no frame rate of its own: pass frame_rate")
            rate = round(1 / float(gaps.mean()), 3)
        first = finite(first, "first", 0, self.duration * rate + 1e-3)
        last = finite(last, "last", first, self.duration * rate + 1e-3)
        return self.cut(name, first / rate, last / rate)

    def bind(self, rig: Rig) -> "Clip":
        """The clip for another rig with the same joint names. Its `unmatched` lists what was lost."""
        if rig == self.rig:
            return on_rig(self, rig)
        channels, unmatched = bind_channels(self.name, self.channels, self.rig, rig)
        return replaced(rekeyed(self, rig, channels), unmatched=unmatched)

    def in_place(self, joint: Joint | None = None) -> "Clip":
        """A copy without the steady horizontal travel of `joint`, by default the one that moves the body."""
        from engine_plugin.anatomy.travel import without_travel

        return rekeyed(self, self.rig, without_travel(self, joint))

    def mirrored(self, name: str | None = None) -> "Clip":
        """A humanoid's clip with left and right exchanged, in its travel and its markers' names too."""
        from engine_plugin.anatomy.mirror import mirror

        return mirror(self, self.name if name is None else name)

    def _checked(self, markers: Markers) -> tuple[Marker, ...]:
        if isinstance(markers, Mapping):
            markers = [
                (name, time) for name, times in markers.items() for time in np.array(times).ravel().tolist()
            ]
        slack = self.duration + 1e-4
        checked = [
            Marker(str(name), min(finite(time, f"time of marker {name!r}", 0, slack), self.duration))
            for name, time in markers
        ]
        return tuple(sorted(checked, key=lambda marker: marker.time))

    def _check_size(self) -> None:
        """Refuses now what could not be laid out when it first plays."""
        width = sum(len(group.targets) * WIDTHS[group.path] for group in self._curves)
        if width * sum(len(group.times) for group in self._curves) > limits.MAX_CLIP_VALUES:
            size = sum(map(timeline_size, divided(self._curves)))
            limits.check_limit(size, limits.MAX_CLIP_VALUES, "values in one clip")


def rekeyed(clip: Clip, rig: Rig, channels: Iterable[Channel]) -> Clip:
    """Other keys under the same name, duration and markers."""
    rate = clip.frame_rate
    return Clip(clip.name, rig, channels, duration=clip.duration, markers=clip.markers, frame_rate=rate)


def sample_many(clip: Clip, times: Floats) -> dict[Path, Floats]:
    """Per path, (times, joints or morphs, width) local values."""
    rest = clip.rig.rest_pose
    at_rest = rest.translations, rest.rotations, rest.scales, rest.morph_weights[:, None]
    local = {path: np.tile(row, (len(times), 1, 1)) for path, row in zip(WIDTHS, at_rest, strict=True)}
    for group in clip._curves:
        local[group.path][:, group.targets] = group.evaluate(times)
    return local


def on_rig(clip: Clip, rig: Rig) -> Clip:
    """The same keys on a rig that matches the clip's."""
    return clip if clip.rig is rig else replaced(clip, rig=rig)


def curves_of(clip: Clip) -> tuple[Curves, ...]:
    """The keys as they are stored: channels of one kind, end to end."""
    return clip._curves


def _packed(rig: Rig, channels: Iterable[Channel | Curves]) -> tuple[Curves, ...]:
    by_target: dict[tuple[Path, int], Channel] = {}  # of two channels for one target, the later wins
    ready: list[Curves] = []
    for channel in channels:
        if isinstance(channel, Curves):  # from a reader, which sees to it that no target comes twice
            index_array(channel.targets, (None,), "keyed joints", len(rig))
            ready.append(channel)
            continue
        if channel.path not in WIDTHS:
            raise unknown_name("channel path", channel.path, WIDTHS)
        if channel.interpolation not in INTERPOLATIONS:
            raise unknown_name("interpolation", channel.interpolation, INTERPOLATIONS)
        is_morph = channel.path == "morph"
        for index in morph_indices(rig, channel.target) if is_morph else (rig.index(channel.target),):
            resolved = channel if index == channel.target else channel._replace(target=index)
            by_target[channel.path, index] = resolved
    groups: dict[tuple[str, str], list[Channel]] = {}
    for channel in by_target.values():
        groups.setdefault((channel.path, channel.interpolation), []).append(channel)
    return (*ready, *map(Curves.joining, groups.values()))


class Clips(Immutable, Sequence[Clip]):
    """Clips in order, by index or by name. Of two with one name, the name finds the first."""

    def __init__(self, clips: Iterable[Clip] = ()) -> None:
        self._clips = tuple(clips)
        for clip in self._clips:
            if not isinstance(clip, Clip):
                raise TypeError(f"clips must be Clip objects, such as model.clips, not {clip!r}")
        self._by_name = {clip.name: clip for clip in reversed(self._clips)}

    def __repr__(self) -> str:
        return f"Clips({list(self.names)})"

    def __len__(self) -> int:
        return len(self._clips)

    def __iter__(self) -> Iterator[Clip]:
        return iter(self._clips)

    def __contains__(self, clip: object) -> bool:
        return clip in (self._by_name if isinstance(clip, str) else self._clips)

    @overload
    def __getitem__(self, key: int | str) -> Clip: ...
    @overload
    def __getitem__(self, key: slice) -> "Clips": ...
    def __getitem__(self, key: int | str | slice) -> "Clip | Clips":
        if isinstance(key, str):
            if key in self._by_name:
                return self._by_name[key]
            # Blender writes "Armature|Walk" for the action "Walk".
            short = [clip for clip in self._clips if clip.name.rpartition("|")[2] == key]
            if len(short) != 1:
                raise unknown_name("clip", key, self.names)
            return short[0]
        if isinstance(key, slice):
            return Clips(self._clips[key])
        if not isinstance(key, int | np.integer):
            raise TypeError(f"clip must be a name, an index or a Clip, not {key!r}")
        if not -len(self) <= key < len(self):
            raise IndexError(f"clip index {key} is out of range for {len(self)} clips")
        return self._clips[key]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(clip.name for clip in self._clips)

    @property
    def default(self) -> Clip | None:
        """The first clip in which something moves, else the first, else None."""
        moving = (clip for clip in self if any(group.moving().size for group in clip._curves))
        return next(moving, self._clips[0] if self._clips else None)
