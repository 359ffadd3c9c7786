"""Finds the fingers of a hand, and the turns that lay them flat from any rest pose, a fist included."""

from itertools import pairwise

import numpy as np

from engine_plugin.anatomy.figure import Figure
from engine_plugin.anatomy.vectors import flattened, length, shortest_turn, unit
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.names import DIGIT_ROLES
from engine_plugin.assets.quaternions import IDENTITY, multiply, rotate

KNUCKLES = 3
_THUMB = np.array([0.75, -0.3, 0.6])  # Its direction in a flat hand: outward, up and forward.


def find_digits(figure: Figure, side: str) -> list[list[int]]:
    """The joints of the thumb and then of each finger in turn. Empty with fewer than four digits."""
    if len(declared := _declared_digits(figure, side)) > 3 and declared[0]:
        return declared
    hand = figure.joints.get(f"{side}_hand")
    chains = [] if hand is None else _chains(figure, side, hand)
    return _ordered(figure, figure.rest[hand], chains) if len(chains) > 3 and hand is not None else []


def find_any_digits(figure: Figure, side: str) -> list[list[int]]:
    """Like `find_digits`, but names make up for a mitten, few digits or no hand. The thumb may be empty."""
    if digits := find_digits(figure, side) or _declared_digits(figure, side):
        return digits
    holder = figure.joints.get(f"{side}_hand", figure.joints.get(f"{side}_lower_arm"))
    chains = [] if holder is None else _chains(figure, side, holder)
    named = [chain for chain in chains if any(figure.labels[joint].part == "finger" for joint in chain)]
    if len(chains) > 3 and named:
        return _ordered(figure, figure.rest[[chain[0] for chain in chains]].mean(axis=0), chains)
    thumb = next((chain for chain in named if _is_thumb(figure, chain)), [])
    fingers = [chain for chain in named if chain is not thumb]
    if thumb:
        fingers.sort(key=lambda chain: length(figure.rest[chain[0]] - figure.rest[thumb[-1]]))
    return [thumb, *fingers] if named else []


def flat_turns(figure: Figure, side: str, digit: int, chain: list[int], hand: Floats) -> list[Floats]:
    """For the first knuckles of a digit, the turn from the rest pose to a flat hand that has turn `hand`."""
    outward = figure.left if side == "left" else -figure.left
    goal = outward if digit else _THUMB @ np.array([outward, figure.up, figure.forward])
    turns, turn = [], hand
    for knuckle in range(min(len(chain), KNUCKLES)):
        # Each knuckle starts from the one before, so that no turn is near half a circle.
        bone = digit_bone(figure, chain, knuckle)
        turn = multiply(IDENTITY if bone is None else shortest_turn(rotate(turn, bone), goal), turn)
        turns.append(turn)
    return turns


def _declared_digits(figure: Figure, side: str) -> list[list[int]]:
    """Those that the file or the game has named, each with the end marker that it may have."""
    rig, chains = figure.rig, []
    for roles in DIGIT_ROLES[side]:
        chain = [rig.index(name) for role in roles if (name := rig.declared_roles.get(role))]
        if any(above not in figure.kinematics.lineage(below)[1:] for above, below in pairwise(chain)):
            return []
        chains.append(chain + figure.children[chain[-1]][:1] if chain else [])
    return [chains[0], *filter(None, chains[1:])] if any(chains[1:]) else []


def digit_bone(figure: Figure, chain: list[int], knuckle: int) -> Floats | None:
    """Where a knuckle points at rest. The last has no child to show that, but its axes or its skin may."""
    joint = chain[knuckle]
    if knuckle + 1 < len(chain):
        return np.asarray(figure.rest[chain[knuckle + 1]] - figure.rest[joint])
    rest = figure.rig.rest_pose
    along = [unit(rest.translations[member]) for member in chain[1:]]
    if along and along[0] @ along[-1] > 0.97 and np.abs(along[-1]).max() > 0.97:
        return np.asarray(rest.matrices[joint, :3, :3] @ along[-1])
    points = figure.skin_points[figure.skin_joints == joint]
    return np.asarray(points.mean(axis=0) - figure.rest[joint]) if len(points) > 7 else None


def _chains(figure: Figure, side: str, holder: int) -> list[list[int]]:
    """The five longest chains below a joint that are as long as digits, however they are curled."""
    if f"{side}_upper_arm" not in figure.segments:
        return []
    arm = sum(s.length for role, s in figure.segments.items() if role.startswith(side) and "arm" in role)
    # Without a hand joint, the digits start at the far end of the forearm.
    forearm = sum(s.length for s in figure.segments.values() if s.joint == holder)
    chains = []
    for child in figure.children[holder][:16]:
        chain = [child]
        while figure.children[chain[-1]] and len(chain) < 6:
            chain.append(figure.children[chain[-1]][0])
        reach = np.linalg.norm(np.diff(figure.rest[[holder, *chain]], axis=0), axis=1).sum()
        if (
            len(chain) > 1 and 0.1 * arm < reach < 1.1 * arm + forearm
        ):  # Neither a corrective bone nor a sword.
            chains.append(chain)
    return sorted(chains, key=lambda chain: -len(chain))[:5]


def _is_thumb(figure: Figure, chain: list[int]) -> bool:
    return any("thumb" in figure.rig.names[joint].lower() for joint in chain)


def _ordered(figure: Figure, wrist: Floats, chains: list[list[int]]) -> list[list[int]]:
    """The thumb, and then the fingers from the nearest to it, without the bones of the palm."""
    named = [chain for chain in chains if _is_thumb(figure, chain)]
    # The thumb forks off sideways, so its first two joints lie farthest from those of the others.
    bases = figure.rest[[chain[:2] for chain in chains]]
    apart = np.linalg.norm(bases - bases.mean(axis=0), axis=-1).sum(axis=1)
    thumb = named[0] if len(named) == 1 else chains[int(np.argmax(apart))]
    fingers = [chain for chain in chains if chain is not thumb]
    far = np.linalg.norm(figure.rest[[chain[:2] for chain in fingers]] - wrist, axis=-1)
    has_palms = all(len(chain) > 3 for chain in fingers) and bool((far[:, 1] > 1.9 * far[:, 0]).all())
    fingers = [chain[has_palms:] for chain in fingers]
    knuckles = figure.rest[[chain[0] for chain in fingers]]
    centre = knuckles.mean(axis=0)
    row = np.linalg.svd(knuckles - centre)[2][0]
    beside = figure.rest[thumb[:2]].mean(axis=0) - centre
    row *= np.sign(row @ flattened(beside, unit(centre - wrist)))
    return [thumb, *(fingers[place] for place in np.argsort(-knuckles @ row))]
