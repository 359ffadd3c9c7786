"""Gives the joints of a rig their roles."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np

from engine_plugin.anatomy.body import Body, find_body
from engine_plugin.anatomy.limbs import PARTS, SIDES, Limb, completed, find_named
from engine_plugin.anatomy.tree import ROOT, Tree
from engine_plugin.anatomy.trunk import Trunk
from engine_plugin.anatomy.vectors import length, unit
from engine_plugin.anatomy.words import Label
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.names import ROLES
from engine_plugin.assets.rig import Rig, skin_of

_FARTHEST = 1e30


def find_roles(rig: Rig) -> dict[str, int]:
    """Role to joint. Declared roles win, and one declared as None stays empty."""
    declared = {role: rig.index(name) for role, name in rig.declared_roles.items() if name and role in ROLES}
    taken = set(declared.values())
    roles = dict(declared)
    for role, joint in _detect(rig, declared).items():
        if joint is not None and joint not in taken and role not in rig.declared_roles:
            roles[role] = joint
            taken.add(joint)
    return roles


def _detect(rig: Rig, declared: Mapping[str, int]) -> dict[str, int | None]:
    try:
        tree = Tree(rig)
    except ModelError:  # scales that overflow
        return {}
    if not np.abs(tree.at).max(initial=0) < _FARTHEST:
        return {}
    for role, joint in declared.items():
        side, _, part = role.partition("_")
        tree.named[joint] = Label(part, side) if side in SIDES else Label(role)
    for joints in _selections(rig, tree):
        if roles := _roles_among(tree, joints, declared):
            skinned = np.unique(skin_of(rig).joints).tolist()
            if _has_bare_copies(tree, roles, skinned):
                return _roles_among(tree, skinned, declared) or roles
            return roles
    return {}


def _roles_among(tree: Tree, joints: list[int], declared: Mapping[str, int]) -> dict[str, int | None]:
    tree.keep([*joints, *declared.values()])
    body = find_body(tree, declared)
    if body is None:
        return {}
    roles = Trunk(tree, body, declared).roles()
    for place in range(2):
        roles |= _limb_roles(tree, body, place, declared)
    return roles if _is_human(tree, body, roles, declared) else {}


def _has_bare_copies(tree: Tree, roles: Mapping[str, int | None], skinned: list[int]) -> bool:
    """Whether an arm or leg moves no vertex, while another in the same place does, as in a control rig."""
    for side, kind in itertools.product(SIDES, PARTS):
        upper = roles[f"{side}_upper_{kind}"]
        assert upper is not None
        members = [upper]
        for member in members:
            members += tree.real_children[member]
        twins = (tree.distance(upper, joint) <= 0.01 * tree.reach[upper] for joint in skinned)
        if set(members).isdisjoint(skinned) and any(twins):
            return True
    return False


def _selections(rig: Rig, tree: Tree) -> Iterator[list[int]]:
    """Sets of joints in which to look for a body, the likeliest first."""
    deforming = [joint for joint, label in enumerate(tree.named) if label.deforms]
    if len(deforming) > 5:
        yield deforming
    if 4 < len(rig.bones) < len(rig):
        yield rig.bones.tolist()
    yield list(range(len(rig)))  # rigid parts, with at most a cape on a skin


def _is_human(tree: Tree, body: Body, roles: Mapping[str, int | None], declared: Mapping[str, int]) -> bool:
    """Limbs that only their shape speaks for need a head near the shoulders, and little below the feet."""
    if declared or all(tree.labels[limb.upper].part for limb in (*body.arms, *body.legs)):
        return True
    head = roles.get("head")
    if head is None:
        return False
    if (foot := body.legs[0].end) is not None:
        below = (tree.at[foot] - tree.at[tree.joints]) @ body.up > tree.distance(body.legs[0].upper, foot)
        if np.count_nonzero(below) > max(3, 0.1 * len(tree.joints)):
            return False
    return bool(np.linalg.norm(tree.at[head] - body.pelvis - body.up * body.torso) < 1.3 * body.torso)


def _limb_roles(tree: Tree, body: Body, place: int, declared: Mapping[str, int]) -> dict[str, int | None]:
    side = SIDES[place]
    found: dict[str, int | None] = {}
    for kind, pair in (("arm", body.arms), ("leg", body.legs)):
        limb = _with_declared(tree, kind, pair[place], [declared.get(f"{side}_{p}") for p in PARTS[kind]])
        upper, lower, end = limb
        if (
            end is None
            and lower is not None
            and not tree.labels[lower].part
            and _spans_limb(tree, body, limb)
        ):
            lower, end = None, lower
        if f"{side}_{PARTS[kind][2]}" not in declared:
            end = _hand_or_foot(tree, kind, Limb(upper, lower, end))
        found |= dict(zip(PARTS[kind], (upper, lower, end), strict=True))
        if kind == "arm":
            found["shoulder"] = _shoulder(tree, upper, pair[1 - place].upper)
        elif end is not None:
            found["toes"] = _toes(tree, end, body.up)
    return {f"{side}_{part}": joint for part, joint in found.items()}


def _with_declared(tree: Tree, kind: str, limb: Limb, pins: list[int | None]) -> Limb:
    if all(pin in (None, joint) for pin, joint in zip(pins, limb, strict=True)):
        return limb
    upper = limb.upper if pins[0] is None else pins[0]
    lower = pins[1]
    if lower is None and limb.lower is not None and limb.lower != pins[2] and tree.between(upper, limb.lower):
        lower = limb.lower
    return completed(tree, kind, upper, lower, pins[2], sure=True)


def _spans_limb(tree: Tree, body: Body, limb: Limb) -> bool:
    """Whether the second joint of only two is too far out for an elbow or a knee."""
    assert limb.lower is not None
    if limb.upper in (arm.upper for arm in body.arms):
        return tree.distance(limb.upper, limb.lower) > 0.85 * body.torso
    return abs(float(tree.at[limb.lower] @ body.up)) < 0.25 * tree.distance(limb.upper, limb.lower)


def _hand_or_foot(tree: Tree, kind: str, limb: Limb) -> int | None:
    upper, lower, end = limb
    if lower is None:
        return end if end is None or tree.can_have_role(end) else None
    if end is None or (not tree.real_children[end] and tree.labels[end].part in ("", "end")):
        loose = _loose_end(tree, kind, upper, lower, end)
        if loose is not None or end is None:
            return loose
    if not tree.can_have_role(end) or tree.labels[end].part == "finger":
        return None
    if kind == "leg" or tree.labels[end].part:
        return end
    forearm = tree.distance(lower, end)
    beside = [j for j in tree.children[tree.parents[end]] if tree.children[j]]
    if sum(tree.distance(j, end) < 0.3 * forearm for j in beside) > 2:
        return None  # fingers that grow straight from the forearm
    palm = tree.chain(end)[1:]
    if len(tree.children[end]) == 1 and len(palm) > 1 and 0 < tree.distance(end, palm[0]) < 0.3 * forearm:
        bones = tree.distance(end, palm[0]) + tree.distance(palm[0], palm[1])
        if tree.distance(end, palm[1]) < 0.98 * bones and len(palm) < 4:
            return palm[0]  # a short wrist bone, and then the hand with what it holds
    return end


def _loose_end(tree: Tree, kind: str, upper: int, lower: int, end: int | None) -> int | None:
    """A hand or foot that hangs from the root, where an IK rig left it, at the end of this limb."""
    bone = tree.distance(upper, lower)
    tips = tree.real_children[lower][:8] if end is None else [end]
    side, wanted = tree.labels[upper].side, PARTS[kind][2]
    named = find_named(tree, side, (wanted,)) if side else None
    for tip in tips:
        near = np.flatnonzero(np.linalg.norm(tree.at - tree.at[tip], axis=1) < 0.05 * bone).tolist()
        for joint in itertools.islice(filter(tree.can_have_role, near), 16):
            unrelated = tree.fork(upper, joint) not in (upper, joint)
            if unrelated and (joint == named or tree.real_children[joint]):
                return int(joint)
    # What is left on the bone may only carry its mesh, once an optimiser has dropped the marker of its end.
    is_unmarked = end is None or tree.labels[end].part == "end" != tree.named[end].part
    is_near = named is not None and 0.4 * bone < tree.distance(lower, named) < 2.5 * bone
    return named if is_unmarked and is_near else None


def _shoulder(tree: Tree, arm: int, other_arm: int) -> int | None:
    way = [joint for joint in tree.between(tree.fork(arm, other_arm), arm)[:-1] if tree.can_have_role(joint)]
    if way:
        return next((joint for joint in way if tree.labels[joint].part in ("collar", "shoulder")), way[0])
    side = tree.labels[arm].side
    loose = find_named(tree, side, ("collar", "shoulder")) if side and tree.labels[arm].deforms else None
    if loose is None and not tree.labels[arm].part:
        return _loose_collar(tree, arm, other_arm)
    return None if loose is None or tree.between(arm, loose) else loose


def _loose_collar(tree: Tree, arm: int, other_arm: int) -> int | None:
    """Where arms do not hang from the chest: a lone joint beside the breastbone, level with the shoulders."""
    middle, half = (tree.at[arm] + tree.at[other_arm]) / 2, tree.distance(arm, other_arm) / 2
    parent = tree.parents[arm]
    if parent != ROOT and length(tree.at[parent] - middle) < 4 * half:
        return None
    for joint in tree.children[parent]:
        offset = tree.at[joint] - middle
        outward = float(offset @ unit(tree.at[arm] - middle))
        if not tree.children[joint] and outward > 0.03 * half and length(offset) < 0.6 * half:
            return joint
    return None


def _toes(tree: Tree, foot: int, up: Floats) -> int | None:
    side = tree.labels[foot].side
    named = find_named(tree, side, ("toes",), foot)
    if named is not None:
        return named
    chain = [joint for joint in tree.chain(foot)[1:] if tree.distance(foot, joint) > 0.3 * tree.reach[foot]]
    if not chain or not tree.can_have_role(chain[0]):
        return None
    return chain[0] if unit(tree.at[chain[0]] - tree.at[foot]) @ up < 0.6 else None
