"""Finds pairs of arms and of legs, by name or as branches that mirror each other."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.tree import ROOT, Tree
from engine_plugin.assets.arrays import Floats, Ints

SIDES = ("left", "right")
PARTS = {"arm": ("upper_arm", "lower_arm", "hand"), "leg": ("upper_leg", "lower_leg", "foot")}
_MOST_BRANCHES = 24  # of one joint
_MOST_PAIRS = 14


class Limb(NamedTuple):
    upper: int
    lower: int | None = None
    end: int | None = None  # at the wrist or ankle, though it may be only a marker or a finger


class Pair(NamedTuple):
    """Two limbs: left and right if `named`, else in either order."""

    limbs: tuple[Limb, Limb]
    named: bool = False
    flaw: float = 0.0  # how unlike a limb their proportions are


def named_pair(tree: Tree, kind: str, declared: Mapping[str, int]) -> Pair | None:
    left, right = (named_limb(tree, kind, side, declared) for side in SIDES)
    return Pair((left, right), named=True) if left and right and left.upper != right.upper else None


def find_named(tree: Tree, side: str, parts: Sequence[str], below: int | None = None) -> int | None:
    """The joint with the earliest of these labels, then the plainest name, then nearest the root."""
    found = sorted(
        (parts.index(label.part), label.noise, joint)
        for joint in tree.joints
        if (label := tree.labels[joint]).part in parts and label.side == side
    )
    return next((joint for *_, joint in found[:64] if below is None or tree.between(below, joint)), None)


def named_limb(tree: Tree, kind: str, side: str, declared: Mapping[str, int]) -> Limb | None:
    upper_part, lower_part, end_part = PARTS[kind]
    socket, middle, far = ("shoulder", "elbow", "wrist") if kind == "arm" else ("hips", "knee", "ankle")
    upper, lower, end = (declared.get(f"{side}_{part}") for part in PARTS[kind])
    sure = upper is not None
    if upper is None:
        upper = find_named(tree, side, (upper_part, kind, socket))
        if upper is None:
            return None
        sure = tree.labels[upper].part == upper_part
    if lower is None:
        lower = find_named(tree, side, (lower_part, middle), upper)
    if lower is None and sure and kind == "leg" and tree.labels[upper].part != "leg":
        lower = find_named(tree, side, ("leg",), upper)
    by_joint = lower is not None and tree.labels[lower].part == middle
    if end is None:  # where joints are named and not bones, "hand" and "foot" are knuckles and toes
        parts = (far, end_part) if by_joint else (end_part, far)
        end = find_named(tree, side, parts, upper if lower is None else lower)
    above = tree.parents[upper]
    if not sure and lower is None and end is not None and tree.labels[above][:2] == (socket, side):
        # "Shoulder, Arm, Hand" is a collar bone and a stiff arm, or else a whole arm.
        whole = tree.parents[end] == upper and tree.distance(above, upper) > 0.65 * tree.distance(upper, end)
        if whole and above != ROOT:
            return Limb(above, upper, end)
    if lower is not None and not sure:  # of "Hip, Leg, Knee" or "Arm1, Arm2, Elbow", the fit decides
        sure = len(tree.between(upper, lower)) < 2
    if lower is not None and end is not None and sure:
        return Limb(upper, lower, end)
    return completed(tree, kind, upper, lower, end, sure=sure)


def completed(tree: Tree, kind: str, upper: int, lower: int | None, end: int | None, *, sure: bool) -> Limb:
    """A limb with its unknown joints chosen by shape. Unless `sure`, it may start lower than `upper`."""
    chain = [upper]
    for known in (lower, end):
        chain += [] if known is None else tree.between(chain[-1], known)
    chain += tree.chain(chain[-1])[1:] if end is None else []
    pins = upper if sure else None, lower, end
    if len(chain) <= 24 and (fit := _fit(tree, kind, chain, None, pins)) and (fit[1] < 1 or lower):
        return Limb(*(chain[place] for place in fit[0]))
    if lower is None and end is None and len(chain) > 1 and tree.can_have_role(chain[1]):
        return Limb(upper, chain[1])
    return Limb(upper, lower, end)


def mirrored_pairs(tree: Tree, kind: str) -> list[Pair]:
    """The longest branches that come in twos, each read as this kind of limb."""
    pairs = []
    twins = sorted(_twins(tree), key=lambda twin: -tree.distance(twin[0][0], twin[0][-1]))
    for a, b in twins[:_MOST_PAIRS]:
        if fit := _fit(tree, kind, a, (tree.at[a[0]] + tree.at[b[0]]) / 2):
            first, second = (Limb(*(chain[place] for place in fit[0])) for chain in (a, b))
            pairs.append(Pair((first, second), flaw=fit[1]))
        if not fit or (fit[1] > 0.5 and len(a) < 4):
            first, second = (Limb(*chain[:2]) for chain in (a, b))
            pairs.append(Pair((first, second), flaw=0.5))
    return pairs


def _twins(tree: Tree) -> Iterator[tuple[list[int], list[int]]]:
    """Sibling chains, as far down as their bones are equally long. That holds in any pose."""
    forks = [joint for joint in (ROOT, *tree.joints) if len(tree.children[joint]) > 1]
    forks.sort(key=lambda fork: -sorted(tree.reach[child] for child in tree.children[fork])[-2])
    for fork in forks[:_MOST_BRANCHES]:
        starts = [j for j in tree.children[fork] if tree.labels[j].part not in ("control", "foreign", "end")]
        starts.sort(key=lambda joint: -tree.reach[joint])
        chains = [tree.chain(joint) for joint in starts[:_MOST_BRANCHES]]
        lengths = [[tree.distance(*bone) for bone in itertools.pairwise(chain)] for chain in chains]
        matches = []
        for i, k in itertools.combinations(range(len(chains)), 2):
            same = _alike(lengths[i], lengths[k])
            if len(same) > 1 or max(len(lengths[i]), len(lengths[k])) <= len(same) + 1:
                offsets = [0.0 if fork == ROOT else tree.distance(fork, starts[n]) for n in (i, k)]
                miss = sum(abs(x - y) for x, y in (*same, offsets))
                span = tree.distance(starts[i], starts[k])
                if miss <= 0.25 * (sum(map(min, same)) + span):
                    matches.append((-len(same), miss, -span, i, k))
        used = [0] * len(chains)
        for count, _, _, i, k in sorted(matches):
            if max(used[i], used[k]) < 2:
                used[i] += 1
                used[k] += 1
                yield chains[i][: 1 - count], chains[k][: 1 - count]


def _alike(a: list[float], b: list[float]) -> list[tuple[float, float]]:
    """The lengths of two chains' bones, up to the first that differ."""
    slack = 0.03 * min(sum(a), sum(b))
    bones = zip(a, b, strict=False)
    return list(itertools.takewhile(lambda two: max(two) - min(two) <= 0.2 * max(two) + slack, bones))


@cache
def _triples(count: int) -> Ints:
    return np.array(list(itertools.combinations(range(count), 3))).T


def _fit(
    tree: Tree, kind: str, chain: list[int], centre: Floats | None, pins: Sequence[int | None] = ()
) -> tuple[list[int], float] | None:
    """Where in a chain the socket, the middle joint and the far joint are, and how flawed that reading is."""
    at = tree.at[chain]
    gaps = np.linalg.norm(at[:, None] - at, axis=-1)
    if len(chain) < 3 or not gaps.max() > 1e-12:
        return None
    walked = np.concatenate([[0], np.cumsum(np.diagonal(gaps, 1))])
    gaps = np.maximum(gaps, 1e-6 * walked[-1])
    i, j, k = _triples(len(chain))
    a, b = gaps[i, j], gaps[j, k]
    length = a + b
    hands = np.array([kind == "arm" and _has_fingers(tree, joint) for joint in chain])

    flaw = 0.8 * np.maximum(np.abs(np.log(a / b)) - 0.3, 0) ** 2
    flaw += 2 * np.maximum(walked[i] / length - (0.5 if kind == "arm" else 0.25), 0)
    flaw += np.clip(gaps[k, -1] / length - 0.6, 0, 0.5) * ~hands[k]
    if centre is not None:  # a collar bone starts near the spine, and an arm does not
        width = np.linalg.norm(at - centre, axis=1)[i] / length
        flaw += 0.6 * np.maximum(1 - width / (0.2 if kind == "arm" else 0.05), 0)

    # Only twist bones lie inside a segment: on its line, and near its middle or on one of its ends.
    inner = np.arange(len(chain))[:, None]
    for start, stop, size in ((i, j, a), (j, k, b)):
        along, left = gaps[inner, start] / size, gaps[inner, stop] / size
        aside = np.sqrt(np.maximum(along + left - 1, 0))
        off_centre = np.minimum(np.abs(along - 0.5), 20 * np.minimum(along, left))
        cost = 0.02 + 1.5 * aside + 1.2 * off_centre + 0.5 * hands[:, None]
        flaw += (cost * ((inner > start) & (inner < stop))).sum(axis=0)

    flaw += 0.8 * np.maximum(np.abs(np.log(a / b)) - 0.15, 0) * (k - i > 2)

    score = length / walked[-1] + 0.3 * hands[k] - flaw
    for places, pin in zip((i, j, k), pins, strict=False):
        if pin is not None:
            score = np.where(np.array(chain)[places] == pin, score, -math.inf)
    best = int(np.argmax(score))
    return (
        ([int(i[best]), int(j[best]), int(k[best])], float(flaw[best])) if score[best] > -math.inf else None
    )


def _has_fingers(tree: Tree, joint: int) -> bool:
    """Whether several chains of like length start close to this joint."""
    parent, reach = tree.parents[joint], tree.reach[joint]
    if parent == ROOT:
        return False
    bone = tree.distance(parent, joint)
    chains = [j for j in tree.children[joint] if tree.reach[j] and tree.distance(joint, j) < bone]
    return len(chains) > 3 or (sum(tree.reach[j] > 0.25 * reach for j in chains) > 1 and reach < 2.5 * bone)
