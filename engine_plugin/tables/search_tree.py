"""Lays out features for kernels/layers/locomotion/search.py."""

import numpy as np

from engine_plugin.assets.arrays import Floats, Ints
from engine_plugin.kernels.layers.locomotion.search import FAR, FEATURES, WIDTH, TreeRecord
from engine_plugin.kernels.runtime.memory import Buffer
from engine_plugin.kernels.runtime.types import LANES

_SAMPLE = 256  # So many rows show along which axis a set of them spreads most.


def search_tree(features: Floats, frames: Ints, runway: Floats) -> TreeRecord:
    """Over these rows of `features`, of which there must be some."""
    rows = features[frames].astype(np.float64)
    centred = rows - rows.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    rows = (rows @ axes).astype(np.float32)
    order = _clustered(rows)
    low = high = rows[order]
    leaves, levels = _in_lanes(low, FAR), list[Floats]()
    while not levels or len(low) > LANES:
        low, high = _in_lanes(low, FAR).min(axis=2), _in_lanes(high, -FAR).max(axis=2)
        levels.insert(0, _paired(_in_lanes(low, FAR), _in_lanes(high, FAR)))
    return TreeRecord.of(
        axes=Buffer.of(np.pad(axes, ((0, 0), (0, WIDTH - FEATURES))), np.float32),
        depth=len(levels),
        starts=Buffer.of(np.cumsum([0, *map(len, levels)]), np.int64),
        boxes=Buffer.of(np.concatenate(levels), np.float32),
        leaf_count=len(leaves),
        leaves=Buffer.of(leaves, np.float32),
        frames=Buffer.of(np.pad(frames[order], (0, -len(order) % LANES)), np.int64),
        runway=Buffer.of(runway, np.float32),
    )


def _clustered(rows: Floats) -> Ints:
    """An order in which each run of 16, 32, 64 and so on is one side of a cut across the run above it."""
    order, runs = np.arange(len(rows)), [(0, len(rows))]
    while runs:
        first, end = runs.pop()
        if end - first > LANES:
            own, half = order[first:end], 1 << (end - first - 1).bit_length() - 1
            sample = rows[own[:: len(own) // _SAMPLE + 1]]
            sample = sample - sample.mean(axis=0)
            # The cut leans from the widest axis towards those that vary with it, which keeps boxes small.
            along = sample.T @ sample[:, (sample * sample).sum(axis=0).argmax()]
            own[:] = own[np.argpartition(rows[own] @ (along * np.abs(along)), half)]
            runs += (first, first + half), (first + half, end)
    return order


def _paired(low: Floats, high: Floats) -> Floats:
    """Both in one float, so that a large tree fits the caches. They are widened by more than they lose."""
    least, most = (
        (side + way * (np.abs(side) / 120 + 1e-9)).astype(np.float32).view(np.uint32)
        for side, way in ((low, -1), (high, 1))
    )
    return (most & 0xFFFF0000 | least >> 16).view(np.float32)


def _in_lanes(rows: Floats, spare: float) -> Floats:
    """(groups, features, 16)"""
    padded = np.pad(rows, ((0, -len(rows) % LANES), (0, 0)), constant_values=spare)
    return padded.reshape(-1, LANES, FEATURES).transpose(0, 2, 1)
