"""Finds the parts of any creature from its shape and skin. Names are only hints."""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from engine_plugin.anatomy.appendages import Pair, choose_legs, choose_wings, find_pairs, leg_joints, sprawls
from engine_plugin.anatomy.kinematics import Kinematics
from engine_plugin.anatomy.outline import Outline
from engine_plugin.anatomy.vectors import snapped
from engine_plugin.assets.arrays import Floats, frozen
from engine_plugin.assets.quaternions import normalize
from engine_plugin.assets.rig import Rig

Chain: TypeAlias = tuple[int, ...]

_MOST_JOINTS = 1000
_SHORTEST_BODY = 4  # A creature without legs has at least this many bones from head to tail.
_SNAP = 10  # A facing within these degrees of an axis is along that.
_UP = np.array([0.0, 1.0, 0.0])


class Parts(NamedTuple):
    """Joints by index. Legs and wings come in pairs, left first, from the front to the back."""

    forward: Floats = np.array([0.0, 0.0, 1.0])
    legs: tuple[Chain, ...] = ()  # From the hip to the foot.
    spine: Chain = ()  # From the back to the front.
    neck: Chain = ()
    head: int | None = None
    tails: tuple[Chain, ...] = ()
    wings: tuple[Chain, ...] = ()
    loose: Mapping[int, int] = {}  # Each foot that does not hang from its shin, with that shin.


def find_parts(rig: Rig, declared: Mapping[str, Any]) -> Parts:
    """`declared` has what a game has corrected, with joints by index."""
    found = Parts()
    if len(rig) and len(rig) <= _MOST_JOINTS and (outline := Outline(rig)).size > 0:
        found = _find(outline, declared)
    found = found._replace(**declared)
    lineage = Kinematics(rig).lineage
    return found._replace(
        forward=frozen(normalize(np.multiply(found.forward, (1, 0, 1)))),
        loose={leg[-1]: leg[-2] for leg in found.legs if leg[-2] not in lineage(leg[-1])},
    )


def _find(outline: Outline, declared: Mapping[str, Any]) -> Parts:
    pairs = find_pairs(outline)
    legs = choose_legs(outline, pairs)
    if "legs" in declared:
        legs = [
            Pair(list(a), list(b)) for a, b in zip(declared["legs"][::2], declared["legs"][1::2], strict=True)
        ]
    wings = choose_wings(outline, [pair for pair in pairs if pair not in legs])
    sided = {j for pair in (*pairs, *legs) for chain in pair for j in outline.below(chain[0])}
    along = np.cross(outline.mirror[0], _UP)
    trunk = [joint for joint in outline.members if joint not in sided and joint in outline.carriers]
    if len(trunk) < 2:
        return Parts()
    # Each end is where the skin of a last joint reaches furthest.
    places = {
        j: [outline.at[j] @ along, *([] if j in outline.children else [outline.tip(j) @ along])]
        for j in trunk
    }
    ends = min(trunk, key=lambda j: min(places[j])), max(trunk, key=lambda j: max(places[j]))
    axis = [j for j in outline.path(*ends) if j not in sided and _is_inside(outline, j)]
    segments = np.count_nonzero(np.abs(np.diff(outline.at[axis] @ along)) > 0.01 * outline.size)
    is_long = segments >= _SHORTEST_BODY and np.ptp(outline.points @ along) > 1.5 * np.ptp(
        outline.points[:, 1]
    )
    if not (legs or wings or is_long or declared) or len(axis) < 2:
        return Parts()

    votes = _facing(outline, axis, along, legs)
    if "forward" in declared or declared.get("head") is not None:
        votes = along @ declared.get(
            "forward", outline.at[declared.get("head") or 0] - outline.points.mean(axis=0)
        )
    forward, axis = (along, axis) if votes >= 0 else (-along, axis[::-1])
    places_along = outline.at[axis] @ forward
    limbs = [chain for pair in (*legs, *wings) for chain in pair]
    joins = [place for chain in limbs for place in _joins(outline, axis, chain, forward)]
    rear = min(
        joins[: 4 * len(legs) : 2],
        default=int(np.abs(places_along - np.quantile(places_along, 0.6)).argmin()),
    )
    front = max([rear, *joins[1::2]])
    head = declared["head"] if declared.get("head") in axis else _head(outline, axis, front)
    top = len(axis) if head is None else axis.index(head)
    front = min(front if len(legs) > 1 or wings else (rear + top) // 2 if legs else top - 2, top - 1)
    # A neck carries only the head, and a tail nothing else.
    carried = (
        set() if head is None else set(outline.lineage(head)) - set(outline.lineage(axis[max(front, 0)]))
    )
    front = max([front, *(at for at in range(top) if axis[at] not in carried)])
    rear = min([rear, max(front, 0), *(at for at in range(rear) if axis[at] in outline.lineage(axis[rear]))])

    def sorted_pairs(chosen: list[Pair]) -> list[list[int]]:
        is_left_first = np.cross(_UP, forward) @ outline.mirror[0] > 0
        chosen = sorted(
            chosen, key=lambda pair: -outline.at[[pair.one[-1], pair.other[-1]]].sum(axis=0) @ forward
        )
        return [chain for pair in chosen for chain in pair[:: 1 if is_left_first else -1]]

    return Parts(
        snapped(forward, _SNAP) + 0.0,
        tuple(tuple(leg_joints(outline, chain)) for chain in sorted_pairs(legs)),
        tuple(axis[rear : front + 1]),
        tuple(axis[front + 1 : top]),
        head,
        _tails(outline, axis[:rear][::-1], [pair for pair in pairs if pair not in (*legs, *wings)], forward),
        tuple(map(tuple, sorted_pairs(wings))),
    )


def _is_inside(outline: Outline, joint: int) -> bool:
    """A hub that only holds the parts together may lie anywhere."""
    return joint in outline.carriers or len(outline.children.get(joint, ())) == 1


def _joins(outline: Outline, axis: list[int], chain: list[int], forward: Floats) -> tuple[int, int]:
    """Where on the axis the spine starts if this is the hindmost limb, and ends if it is the foremost."""
    ahead = (outline.at[axis] - outline.at[chain[0]]) @ forward
    first, last = int(np.argmax(ahead >= 0)), max([0, *np.flatnonzero(ahead <= 0).tolist()])
    above = next((axis.index(joint) for joint in outline.lineage(chain[0]) if joint in axis), None)
    return (first, last) if above is None else (above, max(above, last))


def _facing(outline: Outline, axis: list[int], along: Floats, legs: list[Pair]) -> float:
    """The evidence that the end of the axis along this direction is the head."""
    places, votes = outline.points @ along, 0.3 * along[2]
    limbs = [joint for pair in legs for chain in pair for joint in outline.below(chain[0])]
    body = places[~np.isin(outline.skin_joints, limbs)] if len(outline.skin_points) else places
    share = (places - body.min()) / (np.ptp(body) or 1)
    for sign, joints, near in (1, axis[::-1], share > 0.85), (-1, axis, share < 0.15):
        # A head is detailed, and has a jaw or ears. A tail is a long plain chain.
        end = [joint for joint in joints[: max(len(axis) // 2, 1)] if not _holds(outline, joint, legs)][:4]
        twigs = sum(child not in axis for joint in end for child in outline.children.get(joint, ()))
        own = (
            near & np.isin(outline.skin_joints, [j for joint in end for j in outline.below(joint)])
            if len(outline.skin_points)
            else near
        )
        names = " ".join(outline.rig.names[joint] for joint in joints[: (len(axis) + 1) // 2]).lower()
        votes += sign * (0.5 * min(twigs, 2) + 0.6 * math.log(3 + own.sum()))
        votes += 4 * sign * (bool(re.search("head|neck|jaw|mouth", names)) - ("tail" in names))
    if len(legs) > 2:  # Many legs stand near the head, and an abdomen trails behind them.
        hips = outline.at[[pair.one[0] for pair in legs]] @ along
        ahead, behind = max(body.max() - hips.max(), 0), max(hips.min() - body.min(), 0)
        votes += 3 * (behind - ahead) / (behind + ahead + 1e-30)
    for chain in (leg_joints(outline, pair.one) for pair in legs):
        if sprawls(outline.at[chain]):
            continue
        foot = chain[-1]
        sole = (outline.skin(*outline.below(foot)) - outline.at[foot]) @ along
        if len(sole) > 3 and np.ptp(sole):
            votes += 0.7 * np.clip((sole.max() + sole.min()) / np.ptp(sole), -1, 1) / len(legs)
    return float(votes)


def _holds(outline: Outline, joint: int, legs: list[Pair]) -> bool:
    return any(outline.parents[pair.one[0]] == joint for pair in legs)


def _head(outline: Outline, axis: list[int], front: int) -> int | None:
    """The joint of that name. Else, of the last few, the one with the most skin and twigs."""
    if named := [joint for joint in axis[front:] if outline.labels[joint].part == "head"]:
        return named[0]
    ahead = axis[front + 1 :][-5:]

    def merit(joint: int) -> float:
        twigs = sum(child not in axis for child in outline.children.get(joint, ()))
        return len(outline.skin(joint)) * (1 + 0.5 * min(twigs, 3)) + 0.1 * twigs

    return max(ahead[::-1], key=merit, default=None)


def _tails(outline: Outline, main: list[int], others: list[Pair], forward: Floats) -> tuple[Chain, ...]:
    """The rear of the axis, and any pairs that trail about as far."""
    if not main or (
        len(main) > 1 and outline.parents[main[1]] != main[0] and main[0] not in outline.lineage(main[-1])
    ):
        return ()
    long = [
        c for pair in others for c in pair if len(c) > 2 and outline.length(c) > 0.7 * outline.length(main)
    ]
    trailing = [
        c for c in long if (outline.at[c[0]] - outline.at[c[-1]]) @ forward > 0.6 * outline.length(c[:-1])
    ]
    return tuple(map(tuple, [main, *trailing]))
