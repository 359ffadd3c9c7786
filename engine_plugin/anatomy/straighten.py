"""The turns that stand the back upright and lay hands and feet flat."""

import itertools
import math
from collections.abc import Mapping

import numpy as np

from engine_plugin.anatomy.digits import find_digits
from engine_plugin.anatomy.figure import TRUNK, Figure
from engine_plugin.anatomy.limbs import SIDES
from engine_plugin.anatomy.vectors import (
    degrees_between,
    flattened,
    length,
    shortest_turn,
    turn_onto,
    unit,
)
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.quaternions import IDENTITY, multiply, rotate, slerp

_NATURAL_LEAN = 15  # degrees
_SET_BACK = 0.06  # how far the shoulders of an upright figure are behind its hip joints, in torso lengths
_WIDEST_STANCE = 15  # degrees; legs that are spread further have taken the feet with them
_TOE_SLOPES = math.radians(10), math.radians(50)  # of the line from ankle to toes, in a flat foot


def trunk_turns(figure: Figure) -> dict[int, Floats]:
    """For the back, neck, head and collar bones."""
    back, across = figure.middle("upper_arm") - figure.middle("upper_leg"), figure.across("upper_leg")
    upright = figure.up - _SET_BACK * figure.forward
    if figure.posed:
        low = turn_onto(across, back, figure.left, upright)
        high = turn_onto(figure.across("upper_arm"), back, figure.left, upright)
    elif degrees_between(back, figure.up) > _NATURAL_LEAN:
        low = high = turn_onto(back, across, upright, figure.left)
    else:
        low = high = turn_onto(figure.up, across, figure.up, figure.left)
    trunk = [figure.joints[role] for role in TRUNK if role in figure.joints]
    turns = {j: slerp(low, high, place / max(1, len(trunk) - 1)) for place, j in enumerate(trunk)}
    if figure.posed:  # its natural curve is lost, so the back is made straight
        column = [figure.joints[role] for role in (*TRUNK, "neck") if role in figure.joints]
        for joint, above in itertools.pairwise(column):
            bone = rotate(turns[joint], figure.rest[above] - figure.rest[joint])
            if length(bone) > 0.08 * length(back) and degrees_between(bone, figure.up) < 40:
                turns[joint] = multiply(shortest_turn(bone, upright), turns[joint])
    high = turns[trunk[-1]] if trunk else high
    # However the back leans, a head is held level, unless the body lies.
    head = IDENTITY if degrees_between(back, figure.up) < 70 else high
    for role, turn in (("neck", slerp(high, head, 0.5)), ("head", head)):
        if role in figure.joints:
            turns[figure.joints[role]] = turn
    for role in ("left_shoulder", "right_shoulder"):
        if role in figure.joints:
            turns[figure.joints[role]] = high
    return turns


def _limb_turn(figure: Figure, side: str, kind: str, turns: Mapping[int, Floats]) -> Floats | None:
    segment = figure.segments.get(f"{side}_lower_{kind}", figure.segments.get(f"{side}_upper_{kind}"))
    return None if segment is None else turns[segment.joint]


def hand_turn(figure: Figure, side: str, turns: Mapping[int, Floats]) -> dict[int, Floats]:
    """The hand goes with the forearm. Fingers, where it has enough, show how it is bent and rolled."""
    hand, turn = figure.joints.get(f"{side}_hand"), _limb_turn(figure, side, "arm", turns)
    if hand is None or turn is None:
        return {}
    outward = figure.left if side == "left" else -figure.left
    digits = find_digits(figure, side)
    if not digits:
        return {hand: turn}
    knuckles = rotate(turn, figure.rest[[chain[0] for chain in digits[1:]]] - figure.rest[hand])
    along, row = knuckles.mean(axis=0), knuckles[0] - knuckles[-1]
    most = 110 if figure.posed else 60  # A hand that pushes or leans is bent far back.
    if degrees_between(along, outward) > most or not 45 < degrees_between(along, row) < 135:
        return {hand: turn}
    return {hand: multiply(turn_onto(along, row, outward, figure.forward), turn)}


def _toe_line(figure: Figure, side: str) -> Floats:
    """From the ankle to the toes, or to a marker beyond them. Zero if there is neither."""
    foot = figure.joints.get(f"{side}_foot")
    if foot is None:
        return np.zeros(3)
    toes = figure.joints.get(f"{side}_toes")
    bare = [child for child in figure.children[foot] if child not in figure.skin_joints]
    lines = figure.rest[bare or [foot] if toes is None else [toes]] - figure.rest[foot]
    return np.asarray(lines[np.argmax(lines @ (figure.forward - figure.up))])


def foot_turn(figure: Figure, side: str, turns: Mapping[int, Floats]) -> dict[int, Floats]:
    """A figure that stands has its feet flat already. One in mid-stride has only its lower foot flat."""
    foot, shin = figure.joints.get(f"{side}_foot"), _limb_turn(figure, side, "leg", turns)
    if foot is None or shin is None:
        return {}
    up, forward, toes = figure.up, figure.forward, _toe_line(figure, side)
    if figure.posed:
        if not length(toes):
            return {foot: shin}
        planted = min(SIDES, key=lambda s: figure.rest[figure.joints.get(f"{s}_foot", foot)] @ up)
        slope = float(
            np.clip(math.asin(np.clip(-unit(_toe_line(figure, planted)) @ up, -1, 1)), *_TOE_SLOPES)
        )
        flat = forward * math.cos(slope) - up * math.sin(slope)
        turn = multiply(turn_onto(rotate(shin, toes), figure.left, flat, figure.left), shin)
        return {foot: turn, **_toes_turn(figure, side, turn)}
    leg = figure.rest[foot] - figure.at(f"{side}_upper_leg")
    spread = flattened(leg, forward)
    turn = shortest_turn(spread, -up) if degrees_between(spread, -up) > _WIDEST_STANCE else IDENTITY
    heading = flattened(rotate(turn, toes), up)
    if length(heading) > 0.3 * length(toes) and degrees_between(heading, forward) < 60:
        turn = multiply(shortest_turn(heading, forward), turn)
    return {foot: turn}


def _toes_turn(figure: Figure, side: str, foot: Floats) -> dict[int, Floats]:
    """Straightens toes that a stride has bent, where a marker shows their tip."""
    toes = figure.joints.get(f"{side}_toes")
    if toes is None or len(figure.children[toes]) != 1:
        return {}
    line = flattened(rotate(foot, figure.rest[figure.children[toes][0]] - figure.rest[toes]), figure.left)
    return {toes: multiply(shortest_turn(line, figure.forward), foot)}
