"""Finds the frame of a motion library whose features are nearest to a query.

Frames lie in leaves of 16, and 16 boxes make a node, a feature at a time. The children of node `i` are the
nodes or leaves from `16 * i` on of the level below.
"""

import math

from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import (
    Record,
    accessor,
    longs_at,
    prefetch_bytes,
    record,
    singles_at,
)
from engine_plugin.kernels.runtime.simd import Lanes, any_below, load, low_halves, maximum, splat, store
from engine_plugin.kernels.runtime.types import LANES, Address, Doubles, Longs, Singles

# Where each kind of feature starts: the feet's places and velocities, the hips' velocity, and the places and
# directions of the path ahead.
FEET, FEET_VELOCITY, HIPS_VELOCITY, PATH, DIRECTIONS, FEATURES = 0, 6, 12, 15, 21, 27
WIDTH = 2 * LANES  # A row of features is padded to this.
FAR = 1e15  # This fills the lanes that hold no frame.
_NONE = 1e29  # No real cost is as high.
_FIRST_LOOK = 14  # A leaf is dropped if so many features already cost too much.
# The scratch has the query, the same along the tree's axes, and the 16 costs of each level.
QUERY, _TURNED, _COSTS, SEARCH_SCRATCH = 0, WIDTH, 2 * WIDTH, 2 * WIDTH + 8 * LANES


@record
class TreeRecord(Record):
    """The frames that may be played under one tag."""

    axes: Address  # float32 (FEATURES, WIDTH): a rotation that puts the widest spread first.
    depth: int  # The number of levels above the leaves.
    starts: Address  # int64: the first node of each level, from the root down, and then the number of nodes.
    boxes: Address  # float32 (nodes, FEATURES, LANES): the greatest values, whose low halves hold the least.
    leaf_count: int
    leaves: Address  # float32 (leaves, FEATURES, LANES)
    frames: Address  # int64 (leaves, LANES)
    runway: Address  # float32: for each frame of the library, how many more may be played from it on.


tree_at = accessor(TreeRecord)


@inlined
def _box_costs(boxes: Singles, node: int, scratch: Singles) -> Lanes:
    """No frame in a box costs less than this."""
    costs, at = splat(0.0), FEATURES * LANES * node
    for feature in range(FEATURES):
        value, bounds = splat(scratch[_TURNED + feature]), load(boxes, at + LANES * feature)
        gap = maximum(maximum(low_halves(bounds) - value, value - bounds), splat(0.0))
        costs = costs + gap * gap
    return costs


@inlined
def _leaf_costs(leaves: Singles, leaf: int, first: int, end: int, scratch: Singles) -> Lanes:
    costs = splat(0.0)
    for feature in range(first, end):
        gap = load(leaves, LANES * (FEATURES * leaf + feature)) - splat(scratch[_TURNED + feature])
        costs = costs + gap * gap
    return costs


@inlined
def _take_least(scratch: Singles, at: int, limit: float) -> int:
    """The lane with the least cost under `limit`, or -1. It is not given again."""
    if not any_below(load(scratch, at), splat(limit)):
        return -1
    found, least = 0, scratch[at]
    for lane in range(1, LANES):
        is_less = scratch[at + lane] < least
        found, least = lane if is_less else found, scratch[at + lane] if is_less else least
    scratch[at + found] = math.inf
    return found


@inlined
def _search_leaf(
    tree: TreeRecord, leaf: int, scratch: Singles, limit: float, first: int, end: int
) -> tuple[int, float]:
    leaves, at = singles_at(tree.leaves, FEATURES * LANES * tree.leaf_count), _COSTS + LANES * tree.depth
    costs, best = _leaf_costs(leaves, leaf, 0, _FIRST_LOOK, scratch), -1
    if not any_below(costs, splat(limit)):
        return best, limit
    costs = costs + _leaf_costs(leaves, leaf, _FIRST_LOOK, FEATURES, scratch)
    store(scratch, at, costs)
    for lane in range(LANES * any_below(costs, splat(limit))):
        frame = longs_at(tree.frames, LANES * tree.leaf_count)[LANES * leaf + lane]
        if scratch[at + lane] < limit and not first <= frame < end:
            best, limit = frame, scratch[at + lane]
    return best, limit


@inlined
def _fetch_children(tree: TreeRecord, node: int, level: int, scratch: Singles, limit: float) -> None:
    """A large library does not fit the caches."""
    at, first, size = _COSTS + LANES * level, tree.leaves, 4 * LANES * FEATURES
    if level + 1 < tree.depth:
        first = tree.boxes + size * longs_at(tree.starts, tree.depth + 1)[level + 1]
    for lane in range(LANES * (limit < _NONE and any_below(load(scratch, at), splat(limit)))):
        if scratch[at + lane] < limit:
            prefetch_bytes(first + size * (LANES * node + lane), 4 * LANES * _FIRST_LOOK)


@compiled
def search(tree: TreeRecord, scratch: Singles, limit: float, first: int, end: int) -> tuple[int, float]:
    """The nearest frame that costs less than `limit`, or -1, and its cost. A cost is a squared distance.

    The frames from `first` to before `end` are passed over.
    """
    axes, starts = singles_at(tree.axes, FEATURES * WIDTH), longs_at(tree.starts, tree.depth + 1)
    boxes = singles_at(tree.boxes, FEATURES * LANES * starts[tree.depth])
    low = high = splat(0.0)
    for feature in range(FEATURES):
        value = splat(scratch[QUERY + feature])
        low, high = (
            low + load(axes, WIDTH * feature) * value,
            high + load(axes, WIDTH * feature + LANES) * value,
        )
    store(scratch, _TURNED, low)
    store(scratch, _TURNED + LANES, high)
    best, limit, level, node = -1, min(limit, _NONE), 0, 0
    store(scratch, _COSTS, _box_costs(boxes, 0, scratch))
    while level >= 0:
        lane = _take_least(scratch, _COSTS + LANES * level, limit)
        child = LANES * node + lane
        if lane < 0:
            level, node = level - 1, node // LANES
        elif level + 1 < tree.depth:
            level, node = level + 1, child
            store(scratch, _COSTS + LANES * level, _box_costs(boxes, starts[level] + node, scratch))
            _fetch_children(tree, node, level, scratch, limit)
        else:
            found, limit = _search_leaf(tree, child, scratch, limit, first, end)
            best = found if found >= 0 else best
    return best, limit


@kernel
def search_many(tree: Address, queries: Singles, frames: Longs, costs: Doubles, scratch: Singles) -> None:
    for row in range(len(frames)):
        for feature in range(FEATURES):
            scratch[QUERY + feature] = queries[FEATURES * row + feature]
        frames[row], costs[row] = search(tree_at(tree), scratch, _NONE, 0, 0)
