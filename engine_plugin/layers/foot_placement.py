"""Feet on uneven ground."""

import math
from collections.abc import Callable, Hashable
from typing import Any, TypeAlias

import numpy as np

from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Rig
from engine_plugin.kernels.layers.feet import SAMPLES, FeetRecord, find_feet, place_feet
from engine_plugin.kernels.runtime.compiling import Doubles, Table
from engine_plugin.layers.ik_chains import Legs
from engine_plugin.layers.layer import Layer, Plan, Setting

Ground: TypeAlias = Callable[[Any, Any], Any]


class FootPlacement(Layer):
    """Moves each foot by the height of the ground under it, tilts it to the slope, and lowers the pelvis.

    `ground(x, z)` gives heights in the world, or NaN where there is none. It gets arrays, for all the feet
    that use it; a function that can only take numbers is called for each. `max_step` is the farthest that a
    foot moves, in leg lengths. `smoothing`, in seconds, softens edges such as those of stairs.
    """

    _RECORD = FeetRecord
    _SHARED = ("_ground",)
    _CALLS_GAME = True

    max_step = Setting(0, 10)
    max_tilt = Setting(0, 1.3)
    smoothing = Setting(0)

    def __init__(
        self,
        ground: Ground,
        *,
        max_step: float = 0.6,
        max_tilt: float = math.radians(40),
        smoothing: float = 0.03,
        weight: float = 1.0,
    ) -> None:
        self.ground, self.weight = ground, weight
        self.max_step, self.max_tilt, self.smoothing = max_step, max_tilt, smoothing

    @property
    def ground(self) -> Ground:
        return self._ground

    @ground.setter
    def ground(self, ground: Ground) -> None:
        if not callable(ground):
            raise TypeError(f"ground must be a function from x and z to a height, not {ground!r}")
        self._ground, self._takes_arrays = ground, True
        self._changed()

    def _prepare(self, rig: Rig) -> Plan:
        return derived(rig, Legs, lambda: Legs(rig, "FootPlacement"))

    def _batch_key(self) -> Hashable:
        ground = self._ground  # each mention of a method makes a new object
        return id(getattr(ground, "__self__", None)), id(getattr(ground, "__func__", ground))

    def _run(self, table: Table, dt: float) -> None:
        rows, (xs, zs) = np.empty(len(table), np.int64), np.empty((2, 2 * SAMPLES * len(table)))
        count = find_feet(table, dt, rows, xs, zs)
        if count:
            used = 2 * SAMPLES * count
            place_feet(table, rows[:count], self._heights(xs[:used], zs[:used]))

    def _heights(self, xs: Doubles, zs: Doubles) -> Doubles:
        if self._takes_arrays:
            try:
                found = self._ground(xs.copy(), zs.copy())
            except (TypeError, ValueError, IndexError):
                pass  # if numbers fail too, that error is the one to show
            else:
                if np.shape(found) == xs.shape:
                    return np.array(found, dtype=np.float64)
                if np.shape(found):
                    raise ValueError(
                        f"ground must give {len(xs)} heights, not an array of shape {np.shape(found)}"
                    )
                # One number may be a level floor, but also a norm or maximum taken over all the points.
                ends = (self._ground(float(xs[at]), float(zs[at])) for at in (0, -1))
                if all(height == found for height in ends):
                    return np.full(len(xs), found, dtype=np.float64)
        heights = np.array(list(map(self._ground, xs.tolist(), zs.tolist())), dtype=np.float64)
        if heights.shape != xs.shape:
            raise ValueError(
                f"ground must give one height for a point, not an array of shape {heights.shape[1:]}"
            )
        self._takes_arrays = False
        return heights
