"""A hierarchy of bounding boxes, over the triangles of a mesh or the bodies of a level.

Nodes lie in depth-first order, and each knows the node after its subtree. So a search needs no stack, and can
be taken up again at any node. One more node at the end closes the last leaf's run of items.
"""

import math

from engine_plugin.kernels.algebra import Vector
from engine_plugin.kernels.runtime.compiling import compiled, inlined, kernel
from engine_plugin.kernels.runtime.memory import Record, accessor, doubles_at, longs_at, record, singles_at
from engine_plugin.kernels.runtime.types import Address, Doubles, Longs, Singles

# A node is float32: its lowest and highest corner, the node after its subtree, and its first item.
_AFTER, _FIRST, NODE_SIZE = 6, 7, 8
BOUNDS_SIZE = 6  # An item's box is the two corners alone.
MOST_ITEMS = 8_000_000  # A float32 counts the nodes exactly.
NOWHERE = 1e30  # The lowest corner of a box that holds nothing. Its highest is the negative.

_BINS, _BIN_SIZE = 12, 8  # A bin has its box, its count, and the cost of all the bins after it.
_DEEPEST = 60  # Deeper nodes are just cut in half, which bounds the stack.
_STACK = 3 * (_DEEPEST + 32)
SCRATCH_SIZE = _BINS * _BIN_SIZE + _STACK  # These are 8 bytes each.


@record
class TreeRecord(Record):
    count: int  # That of the nodes, less the closing one.
    nodes: Address
    items: int
    order: Address  # int64: the number that each item had before the build.
    bounds: Address  # float32: the box of each item. Only building and refitting read them.


tree_at = accessor(TreeRecord)


@inlined
def root_corners(tree: Address) -> tuple[Vector, Vector]:
    """The tree must hold something."""
    root = singles_at(tree_at(tree).nodes, NODE_SIZE)
    return (0.0 + root[0], 0.0 + root[1], 0.0 + root[2]), (0.0 + root[3], 0.0 + root[4], 0.0 + root[5])


@inlined
def leaf_items(tree: Address, leaf: int) -> range:
    nodes = singles_at(tree_at(tree).nodes, NODE_SIZE * (tree_at(tree).count + 1))
    return range(int(nodes[NODE_SIZE * leaf + _FIRST]), int(nodes[NODE_SIZE * (leaf + 1) + _FIRST]))


@inlined
def next_in_box(tree: Address, node: int, low: Vector, high: Vector) -> int:
    """The first leaf from `node` on that overlaps a box, or -1."""
    nodes = singles_at(tree_at(tree).nodes, NODE_SIZE * tree_at(tree).count)
    while NODE_SIZE * node < len(nodes):
        at = NODE_SIZE * node
        after = int(nodes[at + _AFTER])
        level = (
            (nodes[at] <= high[0])
            & (nodes[at + 3] >= low[0])
            & (nodes[at + 2] <= high[2])
            & (nodes[at + 5] >= low[2])
        )
        if not (level & (nodes[at + 1] <= high[1]) & (nodes[at + 4] >= low[1])):
            node = after
        elif after == node + 1:
            return node
        else:
            node += 1
    return -1


@inlined
def reciprocals(way: Vector) -> Vector:
    """Those of a ray's direction. They stay finite, so that no test of a box meets a NaN."""
    x, y, z = way
    return (
        1 / (x if abs(x) > 1e-30 else 1e-30),
        1 / (y if abs(y) > 1e-30 else 1e-30),
        1 / (z if abs(z) > 1e-30 else 1e-30),
    )


@inlined
def next_on_ray(
    tree: Address, node: int, start: Vector, inverses: Vector, margin: Vector, reach: float
) -> int:
    """The first leaf from `node` on that a ray meets within `reach`, with boxes grown by `margin`, or -1."""
    nodes = singles_at(tree_at(tree).nodes, NODE_SIZE * tree_at(tree).count)
    while NODE_SIZE * node < len(nodes):
        at, enters, leaves = NODE_SIZE * node, 0.0, reach
        for axis in range(3):
            a = (nodes[at + axis] - (start[axis] + margin[axis])) * inverses[axis]
            b = (nodes[at + 3 + axis] - (start[axis] - margin[axis])) * inverses[axis]
            enters, leaves = max(enters, min(a, b)), min(leaves, max(a, b))
        after = int(nodes[at + _AFTER])
        if not enters <= leaves:
            node = after
        elif after == node + 1:
            return node
        else:
            node += 1
    return -1


@inlined
def _empty(box: Singles | Doubles, at: int) -> None:
    for axis in range(3):
        box[at + axis], box[at + 3 + axis] = NOWHERE, -NOWHERE


@inlined
def _grow(box: Singles | Doubles, at: int, other: Singles | Doubles, start: int) -> None:
    for axis in range(3):
        box[at + axis] = min(box[at + axis], other[start + axis])
        box[at + 3 + axis] = max(box[at + 3 + axis], other[start + 3 + axis])


@inlined
def _area(box: Singles | Doubles, at: int) -> float:
    x, y, z = 0.0 + box[at + 3] - box[at], 0.0 + box[at + 4] - box[at + 1], 0.0 + box[at + 5] - box[at + 2]
    return x * y + y * z + z * x if x >= 0 else 0.0


@inlined
def _middle(bounds: Singles, item: int, axis: int) -> float:
    return 0.0 + bounds[BOUNDS_SIZE * item + axis] + bounds[BOUNDS_SIZE * item + 3 + axis]  # type: ignore[no-any-return]


@compiled
def _best_bin(bins: Doubles, count: int) -> int:
    """The first bin of the second child, by least area times items. It sums the bins' boxes in place."""
    best, chosen, after = math.inf, 0, 0.0
    low_x = low_y = low_z = NOWHERE
    high_x = high_y = high_z = -NOWHERE
    for at in range(_BIN_SIZE * (_BINS - 1), 0, -_BIN_SIZE):
        low_x, low_y, low_z = min(low_x, bins[at]), min(low_y, bins[at + 1]), min(low_z, bins[at + 2])
        high_x, high_y, high_z = (
            max(high_x, bins[at + 3]),
            max(high_y, bins[at + 4]),
            max(high_z, bins[at + 5]),
        )
        x, y, z, after = high_x - low_x, high_y - low_y, high_z - low_z, after + bins[at + 6]
        bins[at + 7] = after * (x * y + y * z + z * x)
    for index in range(1, _BINS):
        cost = bins[6] * _area(bins, 0) + bins[_BIN_SIZE * index + 7]
        if 0 < bins[6] < count and cost < best:
            best, chosen = cost, index
        _grow(bins, 0, bins, _BIN_SIZE * index)
        bins[6] += bins[_BIN_SIZE * index + 6]
    return chosen


@compiled
def _divide(bounds: Singles, order: Longs, bins: Doubles, first: int, end: int) -> int:
    """Sorts a run of items into two children along its longest axis. Returns where the second starts."""
    low_x = low_y = low_z = math.inf
    high_x = high_y = high_z = -math.inf
    for item in range(first, end):
        x, y, z = _middle(bounds, item, 0), _middle(bounds, item, 1), _middle(bounds, item, 2)
        low_x, low_y, low_z = min(low_x, x), min(low_y, y), min(low_z, z)
        high_x, high_y, high_z = max(high_x, x), max(high_y, y), max(high_z, z)
    width, low, axis = high_x - low_x, low_x, 0
    if high_y - low_y > width:
        width, low, axis = high_y - low_y, low_y, 1
    if high_z - low_z > width:
        width, low, axis = high_z - low_z, low_z, 2
    if not 1e-30 < width < math.inf:
        return (first + end) // 2
    scale = 0.9999 * _BINS / width
    for at in range(0, len(bins), _BIN_SIZE):
        _empty(bins, at)
        bins[at + 6] = 0
    for item in range(first, end):
        at = _BIN_SIZE * int((_middle(bounds, item, axis) - low) * scale)
        _grow(bins, at, bounds, BOUNDS_SIZE * item)
        bins[at + 6] += 1
    chosen, second = _best_bin(bins, end - first), first
    for item in range(first, end):
        if (_middle(bounds, item, axis) - low) * scale < chosen:
            order[item], order[second] = order[second], order[item]
            for cell in range(BOUNDS_SIZE):
                a, b = BOUNDS_SIZE * item + cell, BOUNDS_SIZE * second + cell
                bounds[a], bounds[b] = bounds[b], bounds[a]
            second += 1
    return second if first < second < end else (first + end) // 2


@compiled
def refit(tree: TreeRecord) -> float:
    """Fits each node to its items. Returns the nodes' whole area, which grows as a tree gets worse."""
    nodes, bounds, total = (
        singles_at(tree.nodes, NODE_SIZE * (tree.count + 1)),
        singles_at(tree.bounds, BOUNDS_SIZE * tree.items),
        0.0,
    )
    for node in range(tree.count - 1, -1, -1):
        at = NODE_SIZE * node
        _empty(nodes, at)
        if nodes[at + _AFTER] == node + 1:
            for item in range(int(nodes[at + _FIRST]), int(nodes[at + NODE_SIZE + _FIRST])):
                _grow(nodes, at, bounds, BOUNDS_SIZE * item)
        else:
            second = NODE_SIZE * int(nodes[at + NODE_SIZE + _AFTER])
            _grow(nodes, at, nodes, at + NODE_SIZE)
            _grow(nodes, at, nodes, second)
            nodes[at + _AFTER] = nodes[second + _AFTER]
        total += _area(nodes, at)
    return total


@compiled
def build(tree: TreeRecord, leaf_size: int, scratch: Address) -> float:
    """Sorts `bounds` and `order`, and fills the nodes, which need room for twice the items. See `refit`."""
    nodes, order = (
        singles_at(tree.nodes, NODE_SIZE * max(2 * tree.items, 1)),
        longs_at(tree.order, tree.items),
    )
    bounds = singles_at(tree.bounds, BOUNDS_SIZE * tree.items)
    bins, stack = doubles_at(scratch, _BINS * _BIN_SIZE), longs_at(scratch + 8 * _BINS * _BIN_SIZE, _STACK)
    stack[0], stack[1], stack[2] = 0, tree.items, 0
    node, top = 0, 3 * (tree.items > 0)
    while top:
        top -= 3
        first, end, depth = stack[top], stack[top + 1], stack[top + 2]
        is_leaf = end - first <= leaf_size
        nodes[NODE_SIZE * node + _FIRST], nodes[NODE_SIZE * node + _AFTER] = first, (node + 1) * is_leaf
        node += 1
        if not is_leaf:
            second = _divide(bounds, order, bins, first, end) if depth < _DEEPEST else (first + end) // 2
            stack[top], stack[top + 2] = second, depth + 1
            stack[top + 3], stack[top + 4], stack[top + 5] = first, second, depth + 1
            top += 6
    tree.count, nodes[NODE_SIZE * node + _FIRST] = node, tree.items
    return refit(tree)


@kernel
def build_tree(tree: Address, leaf_size: int, scratch: Address) -> None:
    build(tree_at(tree), leaf_size, scratch)
