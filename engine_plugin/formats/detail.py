"""A file's own levels of detail."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

_NAMED = re.compile(r"(?i)(.*?)[_. -]?LOD[_ ]?(\d{1,2})(?:\.\d+)?")
_FIRST_CHANGE = 4.0  # By names alone, the second level starts when the model is this part of the view.


class Group(NamedTuple):
    """Nodes of which one shows at a time, and the heights of the view at which each gives way to the next."""

    nodes: Sequence[int]
    heights: Sequence[float]


def usual_heights(size: float, count: int) -> list[float]:
    return [_FIRST_CHANGE * size * 2**level for level in range(count - 1)]


def details_of(groups: Iterable[Group]) -> dict[int, tuple[float, float]]:
    found: dict[int, tuple[float, float]] = {}
    for nodes, heights in groups:
        edges = [0.0, *sorted(heights), math.inf]
        found |= {node: (edges[level], edges[level + 1]) for level, node in enumerate(nodes)}
    return found


def named_groups(names: Mapping[int, Sequence[str]], size: float) -> list[Group]:
    """By such names as `Body_LOD0` and `Body_LOD1`. A plain `Body` is level 0. A node may have several."""
    levels: dict[str, dict[int, list[int]]] = {}
    for node, own in names.items():
        found = next(filter(None, map(_NAMED.fullmatch, own)), None)
        stem, level = (found[1], int(found[2])) if found else (own[0], -1)
        levels.setdefault(stem.lower(), {}).setdefault(level, []).append(node)
    groups = []
    for by_level in levels.values():
        kept = [by_level[level] for level in sorted(by_level) if level >= 0 or 0 not in by_level]
        # Several nodes of one level, as in a row of trees share that level's heights.
        for place in range(max(map(len, kept)) * (len(kept) > 1)):
            groups.append(
                Group([nodes[place % len(nodes)] for nodes in kept], usual_heights(size, len(kept)))
            )
    return groups
