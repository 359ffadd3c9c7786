"""What a joint's name says about it."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

_PARTS = {
    "hips": "hips hip pelvis",
    "chest": "chest thorax ribcage",
    "upper_chest": "upperchest chestupper",
    "neck": "neck lowerneck",
    "head": "head",
    "collar": "collar clavicle clav collarbone",
    "shoulder": "shoulder shldr",  # a collar bone, or the upper arm where joints are named and not bones
    "upper_arm": "upperarm uparm armupper armup humerus",
    "arm": "arm",
    "lower_arm": "forearm lowerarm lowarm loarm armlower armlow radius",
    "elbow": "elbow",
    "wrist": "wrist",
    "hand": "hand",
    "upper_leg": "thigh upleg upperleg legupper legup femur",
    "leg": "leg",
    "lower_leg": "calf shin lowerleg lowleg loleg leglower leglow tibia",
    "knee": "knee",
    "ankle": "ankle",
    "foot": "foot",
    "toes": "toe toes toebase ball",
}
_OTHERS = {
    "end": "end nub leaf tip site",
    "helper": "twist roll tweak share corrective scale helper",
    "control": "ik pole target ctrl ctl control effector mch",
    "finger": "finger fingers thumb index pinky",
    "foreign": "wing tail wheel tire tyre fin hair skirt cape cloak coat weapon sword shield socket slot",
}
_PART_OF = {word: part for part, words in _PARTS.items() for word in words.split()}
_OTHER_OF = {word: part for part, words in _OTHERS.items() for word in words.split()}
_SIDES = {"l": "left", "lf": "left", "left": "left", "r": "right", "rt": "right", "right": "right"}
_OPPOSITES = {"l": "r", "lf": "rt", "left": "right", "r": "l", "rt": "lf", "right": "left"}
_SIDED_WORDS = ("step", "footstep", "heel", "eye", "side", "ward", "wards")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_JOINED_SIDE = re.compile(r"(left|right|l|r)(.+)")
_LONGEST_NAME = 200


class Label(NamedTuple):
    part: str = ""  # a key of _PARTS or _OTHERS, or nothing
    side: str = ""  # "left", "right" or nothing
    noise: int = 0  # words that mean nothing to us: of two names for one part, the plainer wins
    deforms: bool = False  # Rigify's mark on the bones that carry the skin


def read_names(names: Sequence[str]) -> list[Label]:
    split = [_words(name) for name in names]
    counts = Counter(word for words in split for word in set(words) if word in _OTHER_OF)
    everywhere = {word for word, count in counts.items() if count > 0.8 * len(names)}  # the rig's own name
    return [_label([word for word in words if word not in everywhere]) for words in split]


def swap_sides(name: str) -> str:
    """The name with left for right, as in `LeftFoot`, `step.L` and `leftfoot`. Other words are kept."""

    def swapped(match: re.Match[str]) -> str:
        word, lower = match[0], match[0].lower()
        joined = _JOINED_SIDE.fullmatch(lower)
        is_joined = joined and (joined[2] in _PART_OF or (len(joined[1]) > 1 and joined[2] in _SIDED_WORDS))
        side = joined[1] if joined and is_joined else lower
        if (other := _OPPOSITES.get(side)) is None:
            return word
        if word[0].isupper():
            other = other.upper() if word[: len(side)].isupper() else other.capitalize()
        return other + word[len(side) :]

    return _WORD.sub(swapped, name)


def _words(name: str) -> list[str]:
    words: list[str] = []
    for word in _WORD.findall(name[max(name.rfind(":"), name.rfind("|")) + 1 :][-_LONGEST_NAME:]):
        word = word.lower()
        joined = _JOINED_SIDE.fullmatch(word)
        words += joined.groups() if joined and joined[2] in _PART_OF else [word]
    return words


def _label(words: list[str]) -> Label:
    side = next((_SIDES[word] for word in words if word in _SIDES), "")
    words = [word for word in words if word not in _SIDES]
    deforms = "def" in words[:2]
    others = {_OTHER_OF[word] for word in words if word in _OTHER_OF}
    if "neck" in words and "twist" in words:  # Character Creator has no other neck
        return Label("neck", side, len(words), deforms)
    for other in ("control", "foreign", "end", "helper", "finger"):
        if other in others:
            return Label(other, side, 0, deforms)
    for length in (2, 1):
        for first in range(len(words) - length, -1, -1):
            if part := _PART_OF.get("".join(words[first : first + length])):
                return Label(part, side, len(words) - length, deforms)
    return Label("", side, 0, deforms)
