"""Works out which morphs and joints show each expression."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.anatomy import axes_of, parts_of
from engine_plugin.anatomy.axes import own_axis
from engine_plugin.anatomy.details import find_face_joints, name_words
from engine_plugin.anatomy.face_recipes import ALIASES, OPENING, RECIPES, Recipe
from engine_plugin.anatomy.humanoid import figure_of
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.avatar import Expression, Gaze, RangeMap
from engine_plugin.assets.face_names import BLINKS, LOOKS, STANDARD, VISEMES
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Rig

MOUTH, LIDS, EYES = range(3)  # The groups that an expression can override.
JAW, YAW, RISE = range(3)  # After the morphs come three outputs that turn joints, in radians.
_JAW_OPEN, _JAW_AA = math.radians(20), math.radians(12)
_EYE_YAW, _EYE_RISE = math.radians(35), math.radians(25)


class FaceMap(NamedTuple):
    """An expression's `morphs` may go on beyond the rig's, with `JAW`, `YAW` and `RISE`."""

    expressions: Mapping[str, Expression]  # Only those that it can show.
    gaze: Gaze | None  # None, if the eyes cannot move.
    eyes: tuple[int, ...]  # The left and the right joint, if they turn.
    jaw: int | None
    head: int | None


def face_of(rig: Rig) -> FaceMap:
    return derived(rig, FaceMap, lambda: _find(rig))


def group_of(name: str) -> int | None:
    if name in VISEMES or name == "jawOpen":
        return MOUTH
    if name in BLINKS or name.startswith("eyeBlink"):
        return LIDS
    return EYES if name in LOOKS or name.startswith("eyeLook") else None


def turn_axes(rig: Rig, joint: int) -> list[Floats]:
    """The body's left and up, as axes of turns in the space of an eye or of the jaw."""
    return [own_axis(rig, joint, axis) for axis in axes_of(rig).T[:2]]


def name_key(name: str) -> str:
    """A morph's name without what exporters put before it: "Face.AK_09_EyeBlink_L" is "eyeblinkleft"."""
    words = name_words(re.split(r"[.:|](?![LlRr]$|\d+$)", name)[-1])
    numbers = [place for place, word in enumerate(words[:-1]) if word.isdigit()]
    words = words[numbers[-1] + 1 :] if numbers else words
    while len(words) > 1 and words[0] in ("v", "vrc", "viseme"):
        words.pop(0)
    if words[:1] == ["eye"] and words[1:2] in (["l"], ["r"]):
        words.append(words.pop(1))
    if len(words) > 1:
        words[-1] = {"l": "left", "r": "right"}.get(words[-1], words[-1])
    return "".join(words)


def _find(rig: Rig) -> FaceMap:
    count, figure, head = len(rig.morphs), figure_of(rig), parts_of(rig).head
    joints = (
        {} if head is None or "head" in rig.humanoid else find_face_joints(figure, head, axes_of(rig)[:, 0])
    )
    joints |= {role: rig.index(name) for role, name in rig.humanoid.details.items()}
    own, jaw, head = _own_expressions(rig), joints.get("jaw"), figure.joints.get("head", head)
    eyes = tuple(joints[role] for role in ("left_eye", "right_eye") if role in joints)
    has_looks = any(_mixed(name, RECIPES[name], own) or name in own for name in LOOKS)
    # Eyes that carry no skin are only markers, where morphs do the work.
    by_bones = len(eyes) == 2 and (not has_looks or all(len(figure.skin_rows(eye)) for eye in eyes))
    gaze = rig.avatar.gaze
    if gaze is None or not (len(eyes) == 2 if gaze.by_bones else has_looks):
        gaze = _usual_gaze(rig, head, eyes, by_bones) if by_bones or has_looks else None
    if gaze and gaze.by_bones:
        turns = (YAW, gaze.outer.output), (YAW, -gaze.outer.output), (RISE, gaze.up.output)
        for name, (output, angle) in zip(LOOKS, (*turns, (RISE, -gaze.down.output)), strict=True):
            own.setdefault(name, Expression(name, ((count + output, angle),)))

    found = dict(own)
    for name, recipes in RECIPES.items():
        if name not in found and (mixed := _mixed(name, recipes, own)):
            found[name] = mixed
    if jaw is not None:
        found.setdefault("jawOpen", Expression("jawOpen", ((count + JAW, _JAW_OPEN),)))
        found.setdefault("aa", Expression("aa", ((count + JAW, _JAW_AA),)))
    for name, opening in OPENING.items():
        if name not in found and (mixed := _mixed(name, [{"aa": opening}], found)):
            found[name] = mixed
    return FaceMap(found, gaze, eyes if gaze and gaze.by_bones else (), jaw, head)


def _own_expressions(rig: Rig) -> dict[str, Expression]:
    """Those that the file declares or has a morph for, under our names and under its own."""
    own: dict[str, Expression] = {}
    for index, morph in enumerate(rig.morphs):
        binds = own[morph.name].morphs if morph.name in own else ()
        own[morph.name] = Expression(morph.name, (*binds, (index, 1.0)))
    declared = {one.name: one for one in rig.avatar.expressions if one.morphs}
    by_key: dict[str, Expression] = {}
    for name, one in (*declared.items(), *own.items()):
        by_key.setdefault(name_key(name), one)
    own |= declared
    for name in dict.fromkeys((*STANDARD, *ALIASES)):
        keys = [name.lower(), *ALIASES.get(name, "").split()]
        if matches := [by_key[key] for key in keys if key in by_key]:
            own[name] = declared.get(name, matches[0])
        elif name in ("browInnerUp", "cheekPuff") and (
            halves := _mixed(name, [{f"{name.lower()}*": 1}], by_key)
        ):
            own[name] = halves
    return own


def _mixed(name: str, recipes: list[Recipe], own: Mapping[str, Expression]) -> Expression | None:
    for recipe in recipes:
        parts = [
            (own.get(sided) or own.get(sided.lower()) if "*" in part else own.get(part), share)
            for part, share in recipe.items()
            for sided in dict.fromkeys(part.replace("*", side) for side in ("Left", "Right"))
        ]
        if parts[0][0]:
            binds = [(morph, weight * share) for one, share in parts if one for morph, weight in one.morphs]
            return Expression(name, tuple(binds))
    return None


def _usual_gaze(rig: Rig, head: int | None, eyes: tuple[int, ...], by_bones: bool) -> Gaze:
    figure, offset = figure_of(rig), np.zeros(3)
    if head is not None and len(
        points := figure.rest[[*eyes]] if eyes else figure.skin_points[figure.skin_rows(head)]
    ):
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        offset = np.linalg.pinv(rig.rest_pose.matrices[head, :3, :3]) @ (middle - figure.rest[head])
    aside, upward = (RangeMap(angle, angle if by_bones else 1.0) for angle in (_EYE_YAW, _EYE_RISE))
    return Gaze(by_bones, tuple(offset.tolist()), aside, aside, upward, upward)
