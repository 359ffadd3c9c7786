"""Chooses the arms and legs that make the likeliest human figure, and tells left from right."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.limbs import PARTS, SIDES, Limb, Pair, mirrored_pairs, named_pair
from engine_plugin.anatomy.tree import ROOT, Tree
from engine_plugin.anatomy.vectors import cross, flattened, length, shortest_turn, unit
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.quaternions import rotate

_WORST_FLAW = 2.0
_SURE_FACING = 1.0  # evidence enough to overrule the sides in names, which a mirror swaps


class Body(NamedTuple):
    arms: tuple[Limb, Limb]  # left, right
    legs: tuple[Limb, Limb]
    pelvis: Floats  # midway between the legs' sockets
    up: Floats  # from there to midway between the arms' sockets
    torso: float  # how far that is
    left: Floats


class _Measured(NamedTuple):
    pair: Pair
    centre: Floats  # of the sockets
    across: Floats  # from the second socket to the first
    span: Floats  # from the centre to midway between the far joints
    length: float
    pinned: bool  # it holds a declared joint


def find_body(tree: Tree, declared: Mapping[str, int]) -> Body | None:
    named = {kind: named_pair(tree, kind, declared) for kind in PARTS}
    for trust_names in (True, False):
        found = [
            [
                _measure(tree, kind, pair, declared)
                for pair in ([known] if known else mirrored_pairs(tree, kind))
            ]
            for kind, known in named.items()
        ]
        figures = [(_flaw(tree, arms, legs), arms, legs) for arms, legs in itertools.product(*found)]
        figures = [figure for figure in figures if figure[0] < _WORST_FLAW]
        if figures:
            _, arms, legs = min(figures, key=lambda figure: figure[0] - _merit(tree, *figure[1:]))
            return _sided(tree, arms, legs, declared)
        if trust_names and sum(pair is None for pair in named.values()) != 1:
            break
        named = dict.fromkeys(PARTS)  # the one pair with names may be armour or props
    return None


def _joints(limb: Limb) -> list[int]:
    return [joint for joint in limb if joint is not None]


def _measure(tree: Tree, kind: str, pair: Pair, declared: Mapping[str, int]) -> _Measured:
    a, b = map(_joints, pair.limbs)
    centre = (tree.at[a[0]] + tree.at[b[0]]) / 2
    span = (tree.at[a[-1]] + tree.at[b[-1]]) / 2 - centre
    size = sum(tree.distance(*bone) for bone in itertools.pairwise(a))
    pinned = any(declared.get(f"{side}_{part}") in a + b for side in SIDES for part in PARTS[kind])
    return _Measured(pair, centre, tree.at[a[0]] - tree.at[b[0]], span, size, pinned)


def _beyond(value: float, low: float, high: float) -> float:
    """By how many doublings a ratio is out of its range."""
    return float(np.log2(max(low / max(value, 1e-9), value / high, 1)))


def _flaw(tree: Tree, arms: _Measured, legs: _Measured) -> float:
    """How unlike a standing human these limbs are."""
    torso = length(arms.centre - legs.centre)
    if not min(torso, length(arms.across), length(legs.across)) > 1e-4 * (arms.length + legs.length) + 1e-12:
        return np.inf
    if arms.pinned and legs.pinned:
        return 0.0
    up, named = (arms.centre - legs.centre) / torso, arms.pair.named and legs.pair.named
    # Broad shoulders over narrow hips mark a human in any posture, and no animal that borrows its names.
    is_broad = length(arms.across) > max(0.5 * torso, 1.25 * length(legs.across))
    if named and is_broad and legs.length > 0.9 * arms.length > 0:
        pass
    elif legs.length:
        down = unit(legs.span)
        upright = -float(down @ up)
        hands_above_feet = float((legs.centre + legs.span - arms.centre - arms.span) @ down)
        if upright < 0.5 or (upright < 0.85 and hands_above_feet < 0.3 * legs.length):
            return np.inf  # on all fours
        belly = flattened(legs.span, up)
        if upright < 0.85 and up[1] < 0.8 and arms.span @ belly > 0.7 * (belly @ belly):
            return np.inf  # sprawling, like a lizard
    elif not named and up[1] < 0.8 and not float(unit(legs.centre) @ up) > 0.95:
        return np.inf  # legs of one joint show no direction, but stand on the origin
    for one, other in itertools.combinations((*arms.pair.limbs, *legs.pair.limbs), 2):
        if tree.fork(one.upper, other.upper) in (one.upper, other.upper):
            return np.inf
    wide, narrow = unit(arms.across), unit(legs.across)
    askew = max(abs(float(wide @ up)), abs(float(narrow @ up)))
    if askew > 0.8:
        return np.inf
    if named:
        return 0.0

    if "leg" in tree.labels[arms.pair.limbs[0].upper].part:
        return np.inf
    forks = [tree.fork(*(limb.upper for limb in limbs.pair.limbs)) for limbs in (arms, legs)]
    flaw = arms.pair.flaw + legs.pair.flaw + 8 * max(0.85 - abs(float(wide @ narrow)), 0)
    flaw += 8 * max(askew - 0.25, 0)
    flaw += _beyond(length(legs.across) / torso, 0.12, 1.8) + _beyond(length(arms.across) / torso, 0.25, 2.2)
    if legs.length:
        flaw += 5 * max(0.9 + float(unit(legs.span) @ up), 0) + 1.5 * _beyond(legs.length / torso, 0.45, 2.8)
    if arms.length:
        flaw += 2 * _beyond(arms.length / (torso + (legs.length or torso)), 0.2, 0.9)
    flaw += 0.8 * (not arms.length and bool(legs.length))  # more likely breasts or pads than arms
    if forks[0] != forks[1] and ROOT not in forks:  # limbs branch off the body's axis
        lines = [tree.at[fork] - legs.centre for fork in forks]
        aside = max(length(flattened(line, up)) / max(length(line), torso) for line in lines)
        flaw += 8 * max(aside - 0.25, 0)
    collar = tree.between(forks[0], arms.pair.limbs[0].upper)[0]  # a wing starts at mid-body
    flaw += 10 * max(0.65 - float((tree.at[collar] - legs.centre) @ up) / torso, 0)
    flaw += 0.6 * (forks[0] == forks[1])  # no spine, as between a car's axles
    flaw += 20 * max(0.9 - float(np.abs(up).max()), 0)  # a bird leans, whichever axis is up
    return flaw


def _merit(tree: Tree, arms: _Measured, legs: _Measured) -> float:
    """What sets the body apart from wings, skirts and hair that would also pass."""
    torso = length(arms.centre - legs.centre)
    up = (arms.centre - legs.centre) / torso
    ends = [limbs.pair.limbs[0].end for limbs in (arms, legs)]
    fingers, toes = (0 if end is None else len(tree.children[end]) for end in ends)
    merit = 10.0 * (arms.pinned + legs.pinned) + 0.3 * float(up[1])
    merit += 0.15 * min(fingers, 4) + 0.2 * min(toes, 1) + 0.6 * min(legs.length / torso, 1.7)
    if arms.length:
        merit -= 0.8 * _beyond(arms.length / torso, 0.8, 1.2)
    if legs.length:
        merit -= 2 * (1 + float(unit(legs.span) @ up))
    return merit + 0.4 * min(length(arms.across) / torso, 0.7)


def _sided(tree: Tree, arms: _Measured, legs: _Measured, declared: Mapping[str, int]) -> Body:
    up = unit(arms.centre - legs.centre)
    agree = float(arms.across @ legs.across) >= 0
    arm_limbs, leg_limbs = arms.pair.limbs, legs.pair.limbs[:: 1 if agree else -1]
    left = unit(flattened(unit(arms.across) + unit(legs.across) * (1 if agree else -1), up))

    votes = _facing(tree, arm_limbs, leg_limbs, cross(left, up), up)
    if abs(votes) < _SURE_FACING:
        for limb, sign in zip((*arm_limbs, *leg_limbs), (1, -1, 1, -1), strict=True):
            votes += sign * {"left": 1, "right": -1, "": 0}[tree.labels[limb.upper].side]
    for (kind, limbs), side in itertools.product((("arm", arm_limbs), ("leg", leg_limbs)), (0, 1)):
        for joint in (declared.get(f"{SIDES[side]}_{part}", -1) for part in PARTS[kind]):
            votes += 100 * ((joint in limbs[side]) - (joint in limbs[1 - side]))
    first = 0 if votes >= 0 else 1
    return Body(
        (arm_limbs[first], arm_limbs[1 - first]),
        (leg_limbs[first], leg_limbs[1 - first]),
        legs.centre,
        up,
        length(arms.centre - legs.centre),
        left * (1 - 2 * first),
    )


def _facing(tree: Tree, arms: tuple[Limb, ...], legs: tuple[Limb, ...], forward: Floats, up: Floats) -> float:
    """The evidence that the figure faces `forward`: toes and knees point ahead, and elbows behind."""
    usual = (0, 0, 1) if abs(up[2]) < 0.7 else (0, -np.sign(up[2]), 0)  # glTF's front, and Blender's
    evidence = 0.1 * float(forward @ usual)
    for limbs, sign in ((legs, 1), (arms, -1)):
        for upper, lower, end in limbs:
            if lower is not None and end is not None:
                chord = tree.at[end] - tree.at[upper]
                bulge = flattened(tree.at[lower] - tree.at[upper], unit(chord)) @ forward
                evidence += sign * float(np.clip(5 * bulge / max(length(chord), 1e-30), -0.4, 0.4))
    for upper, lower, foot in legs:
        if foot is not None:  # as if the shin were upright, for toes point backwards late in a stride
            shin = tree.at[foot] - tree.at[upper if lower is None else lower]
            toes = rotate(shortest_turn(shin, -up), tree.at[tree.chain(foot)[-1]] - tree.at[foot])
            evidence += 1.5 * float(unit(toes) @ forward)
    return evidence
