"""Checks the parts of a body that a game names by hand."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from engine_plugin.assets.arrays import as_direction
from engine_plugin.assets.errors import unknown_name

MOST_LEGS, MOST_LEG_JOINTS = 64, 8
_PARTS = "legs", "spine", "neck", "head", "tails", "wings", "forward"


def checked_parts(
    parts: Mapping[str, Any], names: Sequence[str], parents: Sequence[int], index: Callable[[Any], int]
) -> dict[str, Any]:
    """As tuples of joint names."""

    def chain(joints: Any, part: str) -> tuple[str, ...]:
        if isinstance(joints, str | int):
            raise TypeError(f"{part} takes lists of joints, not {joints!r}")
        found = [index(joint) for joint in joints]
        if len(set(found)) < len(found):
            raise ValueError(f"{part} has a joint twice: {joints!r}")
        # A foot may hang from anywhere.
        for above, below in itertools.pairwise(found[:-1] if part == "legs" else ()):
            if parents[below] != above:
                raise ValueError(f"in a leg, {names[below]!r} must be a child of {names[above]!r}")
        return tuple(names[joint] for joint in found)

    checked: dict[str, Any] = {}
    for part, value in parts.items():
        if part not in _PARTS:
            raise unknown_name("part of a body", part, _PARTS)
        if part == "head":
            checked[part] = None if value is None else names[index(value)]
        elif part == "forward":
            checked[part] = as_direction(value, "forward")
            if math.hypot(*checked[part][::2]) < 0.5:
                raise ValueError(f"forward must be about level, not {value!r}")
        elif part in ("spine", "neck"):
            checked[part] = chain(value, part)
        else:
            checked[part] = tuple(filter(None, (chain(joints, part) for joints in value)))
    legs = checked.get("legs", ())
    if len(legs) % 2 or len(legs) > MOST_LEGS or not all(2 <= len(leg) <= MOST_LEG_JOINTS for leg in legs):
        raise ValueError(
            f"legs must be up to {MOST_LEGS // 2} pairs, left first, of 2 to {MOST_LEG_JOINTS} joints each"
        )
    return checked
