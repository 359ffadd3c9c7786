"""Keyframe curves: packed, checked and evaluated a whole kind at a time, since files hold thousands."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats, Ints, float_array, frozen, in_xyzw_order
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.immutable import Immutable, replaced

Path: TypeAlias = Literal["translation", "rotation", "scale", "morph"]
Interpolation: TypeAlias = Literal["step", "linear", "cubic"]

WIDTHS: dict[Path, int] = {"translation": 3, "rotation": 4, "scale": 3, "morph": 1}
INTERPOLATIONS: tuple[Interpolation, ...] = ("step", "linear", "cubic")


class Channel(NamedTuple):
    """The keys of one property of one joint, or of one morph weight."""

    target: str | int  # a joint's name, role or index; for "morph", a morph's name or index
    path: Path
    times: ArrayLike  # seconds, ascending; two equal times make a jump
    values: ArrayLike  # one per key, in the parent's space
    interpolation: Interpolation = "linear"
    tangents: ArrayLike | None = None  # "cubic" only: (keys, 2, width), slope in and out, per second


class Curves(Immutable):
    """Channels of one path and one interpolation, end to end in shared arrays. Targets are indices."""

    def __init__(
        self,
        path: Path,
        interpolation: Interpolation,
        targets: Sequence[int],
        counts: Sequence[int],
        times: ArrayLike,
        values: ArrayLike,
        tangents: ArrayLike | None = None,
    ) -> None:
        """`counts` says how many of the keys each target has: at least one."""
        self.path: Path = path
        self.interpolation: Interpolation = interpolation
        self.targets: Ints = frozen(np.array(targets, dtype=np.int32))
        self.starts: Ints = frozen(np.array([0, *accumulate(counts)]))
        what, total, width = f"{path} keys", sum(counts), WIDTHS[path]
        self.times = float_array(times, (total,), f"times of {what}", np.float64)
        self.values = float_array(values, (None, width), what)
        backwards = self.times[1:] < self.times[:-1]
        backwards[self.starts[1:-1] - 1] = False
        if backwards.any():
            raise ModelError(f"times of {what} must ascend")
        self.tangents = (
            None if tangents is None else float_array(tangents, (total, 2, width), f"tangents of {what}")
        )

    @classmethod
    def joining(cls, channels: Sequence[Channel]) -> "Curves":
        """The channels must share their path and interpolation, and have indices as targets."""
        path, interpolation = channels[0].path, channels[0].interpolation
        try:
            times = [np.asarray(channel.times) for channel in channels]
            values = [_key_values(path, channel.values) for channel in channels]
            counts = [len(keys) for keys in times]
            if 0 in counts or counts != [len(keys) for keys in values]:
                raise ValueError("a channel needs at least one key, and one value for each time")
            keys = [np.concatenate(times), np.concatenate(values)]
        except (TypeError, ValueError) as error:
            raise ModelError(f"{path} keys: {error}") from None
        if interpolation == "cubic":
            keys.append(np.concatenate(list(map(_key_tangents, channels, counts))))
        return cls(path, interpolation, [int(channel.target) for channel in channels], counts, *keys)

    def renumbered(self, places: Ints) -> "Curves":
        """The same keys, with `places[target]` in the place of each target."""
        return replaced(self, targets=frozen(places[self.targets].astype(np.int32)))

    def selected(self, which: Ints) -> "Curves":
        """Some of the channels, of which there must be at least one."""
        counts = np.diff(self.starts)[which]
        keys = np.arange(counts.sum()) + np.repeat(self.starts[which] - np.cumsum(counts) + counts, counts)
        tangents = None if self.tangents is None else self.tangents[keys]
        channels = self.targets[which].tolist(), counts.tolist()
        return Curves(self.path, self.interpolation, *channels, self.times[keys], self.values[keys], tangents)

    def channels(self) -> Iterator[Channel]:
        for target, start, end in zip(self.targets.tolist(), self.starts, self.starts[1:], strict=False):
            tangents = None if self.tangents is None else self.tangents[start:end]
            keys = self.times[start:end], self.values[start:end]
            yield Channel(target, self.path, *keys, self.interpolation, tangents)

    def moving(self) -> Ints:
        """The channels whose value changes by more than float32 rounding."""
        starts = self.starts[:-1]
        spread = np.maximum.reduceat(self.values, starts) - np.minimum.reduceat(self.values, starts)
        size = np.maximum.reduceat(np.abs(self.values).max(axis=1), starts)
        changes = spread.max(axis=1) > 4e-7 * size
        if self.tangents is not None:
            changes |= np.logical_or.reduceat(self.tangents.any(axis=(1, 2)), starts)
        return np.flatnonzero(changes)

    def evaluate(self, times: Floats, which: Ints | None = None, *, before: bool = False) -> Floats:
        """(times, channels, width). At a jump this is the new value, or with `before` the old one."""
        chosen = slice(None) if which is None else which
        first, end = self.starts[:-1][chosen], self.starts[1:][chosen]
        passed = np.empty((len(times), len(first)), dtype=np.intp)
        for column, (start, stop) in enumerate(zip(first.tolist(), end.tolist(), strict=True)):
            passed[:, column] = self.times[start:stop].searchsorted(times, "left" if before else "right")
        left, right = np.maximum(first + passed - 1, first), np.minimum(first + passed, end - 1)
        a, b = self.values[left].astype(np.float64), self.values[right].astype(np.float64)
        span = self.times[right] - self.times[left]
        fraction = np.where(span > 0, times[:, None] - self.times[left], 0) / np.where(span > 0, span, 1)
        u = fraction[..., None]
        if self.interpolation == "step":
            values = a
        elif self.tangents is not None:
            slopes = (1 - u) * self.tangents[left, 1] - u * self.tangents[right, 0]
            values = a + (b - a) * u * u * (3 - 2 * u) + span[..., None] * u * (1 - u) * slopes
        elif self.path == "rotation":
            return quaternions.slerp(quaternions.unit_rotations(a), quaternions.unit_rotations(b), fraction)
        else:
            values = a + (b - a) * u
        return quaternions.unit_rotations(values) if self.path == "rotation" else values


def _key_values(path: Path, values: ArrayLike) -> Floats:
    if path == "rotation" and isinstance(values, list | tuple):
        values = [in_xyzw_order(value) for value in values]
    array = np.asarray(values)
    return array[:, None] if array.ndim == 1 and path == "morph" else array


def _key_tangents(channel: Channel, count: int) -> Floats:
    shape = count, 2, WIDTHS[channel.path]
    given = np.zeros(shape) if channel.tangents is None else channel.tangents
    return float_array(given, shape, f"tangents of {channel.path} keys")
