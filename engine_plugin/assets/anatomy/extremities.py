"""The turns that lay hands and feet flat."""

import math
from collections.abc import Mapping

import numpy as np

from engine_plugin.assets.anatomy.figure import Figure
from engine_plugin.assets.anatomy.limbs import SIDES
from engine_plugin.assets.anatomy.vectors import (
    degrees_between,
    flattened,
    length,
    shortest_turn,
    turn_onto,
    unit,
)
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.quaternions import IDENTITY, multiply, rotate

_WIDEST_STANCE = 15  # degrees; legs that are spread further have taken the feet with them
_TOE_SLOPES = math.radians(10), math.radians(50)  # of the line from ankle to toes, in a flat foot


def _limb_turn(figure: Figure, side: str, kind: str, turns: Mapping[int, Floats]) -> Floats | None:
    segment = figure.segments.get(f"{side}_lower_{kind}", figure.segments.get(f"{side}_upper_{kind}"))
    return None if segment is None else turns[segment.joint]


def hand_turn(figure: Figure, side: str, turns: Mapping[int, Floats]) -> dict[int, Floats]:
    """The hand goes with the forearm. Fingers, where it has enough, show how it is bent and rolled."""
    hand, turn = figure.joints.get(f"{side}_hand"), _limb_turn(figure, side, "arm", turns)
    if hand is None or turn is None:
        return {}
    outward = figure.left if side == "left" else -figure.left
    knuckles = rotate(turn, _knuckles(figure, hand) - figure.rest[hand])
    if len(knuckles) < 4:
        return {hand: turn}
    # The thumb is the one farthest from the others, and points ahead when the palm is down.
    thumb = int(np.argmax(np.linalg.norm(knuckles - knuckles.mean(axis=0), axis=1)))
    fingers = np.delete(knuckles, thumb, axis=0)
    along = fingers.mean(axis=0)
    row = np.linalg.svd(fingers - along)[2][0]
    row *= np.sign(row @ flattened(knuckles[thumb], unit(along)))
    if degrees_between(along, outward) > 60 or not 45 < degrees_between(along, row) < 135:
        return {hand: turn}
    if degrees_between(flattened(row, outward), figure.forward) > 135:  # more likely the wrong thumb
        row = -row
    return {hand: multiply(turn_onto(along, row, outward, figure.forward), turn)}


def _knuckles(figure: Figure, hand: int) -> Floats:
    """Per finger, its base. A finger is a chain of at least two joints, and may start with a palm bone."""
    chains = [[child] for child in figure.children[hand][:12]]
    for chain in chains:
        while len(figure.children[chain[-1]]) and len(chain) < 6:
            chain.append(figure.children[chain[-1]][0])
    bases = []
    for chain in chains:
        if len(chain) > 1:
            far = np.linalg.norm(figure.rest[chain] - figure.rest[hand], axis=1)
            bases.append(chain[int(len(chain) > 3 and far[0] < 0.3 * far[-1] and far[1] > 2 * far[0])])
    return np.asarray(figure.rest[bases])


def _toe_line(figure: Figure, side: str) -> Floats:
    """From the ankle to the toes, or to a marker beyond them. Zero if there is neither."""
    foot = figure.joints.get(f"{side}_foot")
    if foot is None:
        return np.zeros(3)
    toes = figure.joints.get(f"{side}_toes")
    bare = [child for child in figure.children[foot] if child not in figure.flesh_joints]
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
        return {foot: multiply(turn_onto(rotate(shin, toes), figure.left, flat, figure.left), shin)}
    leg = figure.rest[foot] - figure.at(f"{side}_upper_leg")
    spread = flattened(leg, forward)
    turn = shortest_turn(spread, -up) if degrees_between(spread, -up) > _WIDEST_STANCE else IDENTITY
    heading = flattened(rotate(turn, toes), up)
    if length(heading) > 0.3 * length(toes) and degrees_between(heading, forward) < 60:
        turn = multiply(shortest_turn(heading, forward), turn)
    return {foot: turn}
