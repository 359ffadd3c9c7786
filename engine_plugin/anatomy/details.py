"""Finds the eyes, the jaw and the fingers, under VRM's names for them."""

import re

import numpy as np

from engine_plugin.anatomy.digits import find_any_digits
from engine_plugin.anatomy.figure import Figure
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.names import DETAIL_ROLES, DIGIT_ROLES

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")
# A joint beside an eye or the jaw has one of these in its name.
_NEARBY = re.compile(
    "lid|brow|lash|blink|socket|corner|upper|top|bottom|inner|outer|end$|nub|tip|target|ctrl|aim"
)


def name_words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def find_details(figure: Figure, head: int | None) -> dict[str, int]:
    """Role to joint. Declared roles win, and one declared as None stays empty."""
    rig, found = figure.rig, {} if head is None else find_face_joints(figure, head, figure.left)
    for side, digits in DIGIT_ROLES.items():
        if not any(role in rig.declared_roles for roles in digits for role in roles):
            for roles, chain in zip(digits, find_any_digits(figure, side), strict=False):
                found |= zip(roles, (j for j in chain if figure.labels[j].part != "end"), strict=False)
    declared = {role: name and rig.index(name) for role, name in rig.declared_roles.items()}
    return {role: joint for role in DETAIL_ROLES if isinstance(joint := (found | declared).get(role), int)}


def find_face_joints(figure: Figure, head: int, left: Floats) -> dict[str, int]:
    """By name, among the bones under the head. Their places tell left from right."""
    rig, bones, found = figure.rig, set(figure.rig.bones.tolist()), {}
    named = [(joint, name_words(rig.names[joint].rpartition(":")[2])) for joint in figure.below(head)[1:]]
    plain = [(j, words) for j, words in named if j in bones and not any(map(_NEARBY.match, words))]
    if jaws := [joint for joint, words in plain if not {"jaw", "mandible"}.isdisjoint(words)]:
        found["jaw"] = jaws[0]
    elif len(skull := figure.skin_points[figure.skin_rows(head)] @ figure.up):
        # Animals often have a chin or a mouth, which is the jaw if it carries the lower part of the head.
        for joint in (joint for joint, words in reversed(plain) if {"chin", "mouth"} & set(words[-2:])):
            heights = figure.skin_points[figure.skin_joints == joint] @ figure.up
            if len(heights) > 7 and heights.mean() < np.percentile(skull, 35):
                found["jaw"] = joint
    eyes = [joint for joint, words in plain if not {"eye", "eyeball", "leye", "reye"}.isdisjoint(words)]
    for side, sign in ("left", 1), ("right", -1):
        if own := [eye for eye in eyes if sign * (figure.rest[eye] - figure.rest[head]) @ left > 0]:
            found[f"{side}_eye"] = own[0]
    return found
