"""Finds a creature's legs and wings, as mirrored pairs of branches."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.outline import Outline
from engine_plugin.anatomy.vectors import unit
from engine_plugin.assets.arrays import Floats

_FLAT, _SHEET = 0.4, 0.5  # A fin or feather, and a whole wing, are at most this thick for their width.
_ANKLE = 0.23  # A foot starts below this share of its leg's height.
_MOST_SEGMENTS = 3  # Joints above these belong to the shoulder or pelvis.


class Pair(NamedTuple):
    """Two chains from the trunk to a tip.

    The first is on the side that the mirror plane's normal points to.
    """

    one: list[int]
    other: list[int]


def find_pairs(outline: Outline) -> list[Pair]:
    normal, middle = outline.mirror
    pairs, pending = [], [-1]
    for parent in pending:
        children = outline.children.get(parent, [])
        centres = {child: _centre(outline, child) for child in children}
        options = []
        for one, other in itertools.permutations(children[:40], 2):
            sides = centres[one] @ normal - middle, middle - centres[other] @ normal
            miss = np.linalg.norm(centres[one] - sum(sides) * normal - centres[other]) + abs(
                sides[0] - sides[1]
            )
            short, long = sorted((outline.reach[one], outline.reach[other]))
            if min(sides) > 0.006 * outline.size and short > 0.7 * long and miss < 0.45 * long:
                options.append((miss + long - short, one, other))
        for _, one, other in sorted(options):
            if one in centres and other in centres:
                del centres[one], centres[other]
                pairs += _matched(outline, _split(outline, one), _split(outline, other))
        pending += centres
    return pairs


def choose_legs(outline: Outline, pairs: list[Pair]) -> list[Pair]:
    """Round limbs that lead down, and end about as low as the lowest of them."""
    found = [pair for pair in pairs if all(_could_stand(outline, chain) for chain in pair)]
    found = [
        pair for pair in found if _is_lowest(outline, pair) or _is_called(outline, pair.one, "leg", "foot")
    ]
    if named := [pair for pair in found if _is_called(outline, pair.one, "leg", "foot", "knee", "ankle")]:
        found = [pair for pair in found if pair in named or not _is_called(outline, pair.one, "foreign")]
    if not found:
        return []
    longest = max(outline.length(pair.one) for pair in found)
    found = [pair for pair in found if outline.length(pair.one) > 0.35 * longest]
    # A tuft or a tassel has far less to it than a leg.
    sizes = [len(outline.skin(*outline.below(pair.one[0]))) for pair in found]
    found = [pair for pair, size in zip(found, sizes, strict=True) if size >= 0.3 * max(sizes)]
    lows = [min(_lowest(outline, chain) for chain in pair) for pair in found]
    return [
        pair
        for pair, low in zip(found, lows, strict=True)
        if low < min(lows) + 0.2 * outline.length(pair.one)
    ]


def choose_wings(outline: Outline, pairs: list[Pair]) -> list[Pair]:
    """Flat limbs that reach far to the side. Fins are shorter."""
    normal = outline.mirror[0]

    def span(chain: list[int]) -> float:
        return float(
            np.abs(outline.skin(*outline.below(chain[0])) @ normal - outline.mirror[1]).max(initial=0)
        )

    def is_spread(chain: list[int]) -> bool:
        reach = outline.at[chain[-1]] - outline.at[chain[0]]
        return span(chain) > 0.25 * outline.size and abs(reach @ normal) > 0.45 * math.hypot(*reach)

    spread = [
        pair
        for pair in pairs
        if "wing" in outline.rig.names[pair.one[-1]].lower() + outline.rig.names[pair.one[0]].lower()
        or (is_spread(pair.one) and _is_sheet(outline.skin(*outline.below(pair.one[0]))))
    ]
    widest = max((span(pair.one) for pair in spread), default=0)
    return [pair for pair in spread if span(pair.one) >= 0.7 * widest and len(pair.one) > 1]


def leg_joints(outline: Outline, chain: list[int]) -> list[int]:
    """From the hip to the foot, without the collar or the toes."""
    heights = outline.at[chain, 1] - _lowest(outline, chain)
    low = (at for at in range(2, len(chain)) if heights[at:].max() < _ANKLE * heights.max())
    chain = chain[: next(low, len(chain) - 1) + 1][-_MOST_SEGMENTS - 1 :]
    while len(chain) > 3 and not sprawls(outline.at[chain]):
        bone = outline.at[chain[1]] - outline.at[chain[0]]
        if -bone[1] > 0.6 * np.linalg.norm(bone):
            break
        chain = chain[1:]
    return chain


def sprawls(joints: Floats) -> bool:
    """Whether a leg stands far out from its hip, as a spider's or a lizard's does."""
    span = joints[-1] - joints[0]
    return bool(
        math.hypot(span[0], span[2]) > 1.5 * -span[1]
        and joints[1:-1, 1].max(initial=-np.inf) > joints[0, 1] + 0.25 * span[1]
    )


def _centre(outline: Outline, joint: int) -> Floats:
    below = outline.below(joint)
    return np.asarray(np.mean([*outline.at[below], outline.tip(outline.longest(joint)[-1])], axis=0))


def _split(outline: Outline, joint: int) -> list[list[int]]:
    """The limbs of one side's branch. A spider's four may share their first joint."""
    chain = outline.longest(joint)
    for member in chain:
        long = [c for c in outline.children.get(member, ()) if outline.reach[c] > 0.62 * outline.reach[joint]]
        if len(long) > 1:
            return [limb for child in long for limb in _split(outline, child)]
    return [chain]


def _matched(outline: Outline, ones: list[list[int]], others: list[list[int]]) -> list[Pair]:
    along = np.cross(outline.mirror[0], (0, 1, 0))
    ones, others = (sorted(side, key=lambda chain: outline.at[chain[-1]] @ along) for side in (ones, others))
    return [Pair(one, other) for one, other in zip(ones, others, strict=False)]


def _lowest(outline: Outline, chain: list[int]) -> float:
    return float(outline.skin(*outline.below(chain[0]))[:, 1].min(initial=outline.at[chain, 1].min()))


def _is_called(outline: Outline, chain: list[int], *words: str) -> bool:
    return any(outline.labels[joint].part.endswith(words) for joint in chain)


def _could_stand(outline: Outline, chain: list[int]) -> bool:
    length, heights = outline.length(chain), outline.at[chain, 1]
    if (
        len(chain) < 2
        or length < 0.02 * outline.size
        or heights.max() - _lowest(outline, chain) < 0.2 * length
    ):
        return False
    is_lowest_last = min(heights[-1], outline.tip(chain[-1])[1]) < heights.min() + 0.1 * length
    # A wheel turns about its middle, where a leg's joints lie along it.
    is_long = np.linalg.norm(np.diff(outline.at[chain], axis=0), axis=1).sum() > 0.35 * length
    is_named = _is_called(outline, chain, "leg", "foot", "knee", "ankle")
    return is_lowest_last and is_long and (is_named or _thickness(outline, chain) > _FLAT)


def _thickness(outline: Outline, chain: list[int]) -> float:
    """That of its skin over the width, across each bone. It is 1 if there is too little skin to tell."""
    thickness, width = 0.0, 0.0
    for joint, end in zip(chain, [*outline.at[chain[1:]], outline.tip(chain[-1])], strict=True):
        own, bone = outline.skin(joint), unit(end - outline.at[joint])
        if len(own) >= 6:
            least, most = _spreads(own - np.outer(own @ bone, bone))[1:]
            thickness, width = thickness + least, width + most
    return thickness / width if width else 1.0


def _is_sheet(points: Floats) -> bool:
    return len(points) >= 6 and _spreads(points)[0] < _SHEET * _spreads(points)[1]


def _spreads(points: Floats) -> Floats:
    return np.asarray(np.sqrt(np.maximum(np.linalg.eigvalsh(np.cov(points.T)), 0)))


def _is_lowest(outline: Outline, pair: Pair) -> bool:
    """Whether nothing near it hangs much lower. Something does, beside a fin or a feather."""
    along = np.cross(outline.mirror[0], (0, 1, 0))
    near = np.abs((outline.points - outline.at[pair.one[-1]]) @ along) < 0.33 * outline.size
    own = min(_lowest(outline, chain) for chain in pair)
    return bool(own < outline.points[near, 1].min(initial=own) + 0.3 * outline.length(pair.one))
