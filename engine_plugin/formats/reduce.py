"""Drops the keys that interpolation gives back within a tolerance."""

import numpy as np
from numpy.typing import NDArray

from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.curves import Curves

_GREEDY_ROUNDS = 24  # after these, spans are halved, which bounds the time on any curve


def needed_keys(curves: Curves, tolerances: Floats) -> NDArray[np.bool_]:
    """Which keys to keep. `tolerances` has a distance for each channel; for rotations, in radians."""
    counts, firsts = np.diff(curves.starts), curves.starts[:-1]
    is_rotation = curves.path == "rotation"
    values = quaternions.unit_rotations(curves.values) if is_rotation else curves.values.astype(np.float64)
    allowed = np.repeat(tolerances, counts)

    def distance(a: Floats, b: Floats) -> Floats:
        apart: Floats = np.linalg.norm(a - b, axis=1)
        return 2 * np.minimum(apart, np.linalg.norm(a + b, axis=1)) if is_rotation else apart

    differs = distance(values, np.repeat(values[firsts], counts, axis=0)) > allowed
    if curves.tangents is not None:
        differs |= curves.tangents.any(axis=(1, 2))
    moves = np.repeat(np.logical_or.reduceat(differs, firsts), counts)
    keep = np.zeros(len(values), dtype=bool)
    if curves.interpolation == "cubic":
        keep = moves
    elif curves.interpolation == "step":
        keep[1:] = (values[1:] != values[:-1]).any(axis=1)
    else:
        keep[curves.starts[1:] - 1] = True
        jumps = np.flatnonzero(np.diff(curves.times) == 0)
        jumps = jumps[distance(values[jumps], values[jumps + 1]) > allowed[jumps]]
        keep[jumps] = keep[jumps + 1] = keep[firsts] = True
        # Douglas-Peucker, on all channels at once: each span that misses keeps its worst key.
        pending, rounds = np.flatnonzero(moves & ~keep), 0
        while len(pending):
            kept = np.flatnonzero(keep)
            place = kept.searchsorted(pending)
            left, right = kept[place - 1], kept[place]
            u = (curves.times[pending] - curves.times[left]) / np.maximum(
                curves.times[right] - curves.times[left], 1e-30
            )
            a, b = values[left], values[right]
            guess = quaternions.slerp(a, b, u) if is_rotation else a + (b - a) * u[:, None]
            excess = distance(guess, values[pending]) - allowed[pending]
            _, starts, sizes = np.unique(left, return_index=True, return_counts=True)
            worst = np.repeat(np.maximum.reduceat(excess, starts), sizes)
            is_chosen = excess == worst if rounds < _GREEDY_ROUNDS else pending == (left + right) // 2
            keep[pending[is_chosen & (worst > 0)]] = True
            pending, rounds = pending[~is_chosen & (worst > 0)], rounds + 1
    keep = keep & moves
    keep[firsts] = True
    return np.asarray(keep)
