"""The bundled character's skeleton. No joint is turned at rest, so local axes are the model's."""

import numpy as np

from engine_plugin.assets.avatar import Avatar, Expression
from engine_plugin.assets.face_names import LOOKS, VOWELS
from engine_plugin.assets.names import ROLES
from engine_plugin.assets.rig import Morph, Rig, with_avatar

_Table = dict[str, tuple[str | None, tuple[float, float, float]]]  # name: parent, place in model space

_TRUNK: _Table = {
    "root": (None, (0.0, 0.0, 0.0)),
    "hips": ("root", (0.0, 0.94, 0.0)),
    "spine": ("hips", (0.0, 1.05, 0.0)),
    "chest": ("spine", (0.0, 1.19, -0.005)),
    "neck": ("chest", (0.0, 1.41, -0.012)),
    "head": ("neck", (0.0, 1.5, -0.005)),
}
# Elbows and knees are bent a little, which tells an IK solver the way they fold.
_LEFT: _Table = {
    "left_shoulder": ("chest", (0.04, 1.35, -0.01)),
    "left_upper_arm": ("left_shoulder", (0.168, 1.335, -0.01)),
    "left_lower_arm": ("left_upper_arm", (0.44, 1.335, -0.015)),
    "left_hand": ("left_lower_arm", (0.675, 1.335, -0.01)),
    "left_fingers_1": ("left_hand", (0.768, 1.335, -0.01)),
    "left_fingers_2": ("left_fingers_1", (0.808, 1.33, -0.01)),
    "left_upper_leg": ("hips", (0.088, 0.9, 0.0)),
    "left_lower_leg": ("left_upper_leg", (0.088, 0.5, 0.008)),
    "left_foot": ("left_lower_leg", (0.088, 0.095, 0.0)),
    "left_toes": ("left_foot", (0.088, 0.025, 0.125)),
}
_PONYTAIL: _Table = {
    "tail_1": ("head", (0.0, 1.692, -0.136)),
    "tail_2": ("tail_1", (0.0, 1.675, -0.215)),
    "tail_3": ("tail_2", (0.0, 1.585, -0.24)),
    "tail_4": ("tail_3", (0.0, 1.495, -0.225)),
}


def twin(name: str) -> str:
    """The same joint on the other side, or itself on the middle line."""
    side, _, part = name.partition("_")
    return {"left": f"right_{part}", "right": f"left_{part}"}.get(side, name)


_RIGHT: _Table = {twin(name): (twin(above or ""), (-x, y, z)) for name, (above, (x, y, z)) in _LEFT.items()}
_JOINTS = _TRUNK | _LEFT | _RIGHT | _PONYTAIL

NAMES = tuple(_JOINTS)
PLACES = {name: np.array(place) for name, (_, place) in _JOINTS.items()}
MORPHS = ("blink", "smile")
MORE_MORPHS = (*VOWELS, *LOOKS, "blinkLeft", "blinkRight", "angry", "sad", "surprised")
HEEL = np.array([0.088, 0.0, -0.068])  # the back edge of the left sole
TOE_TIP = np.array([0.088, 0.0, 0.206])  # its front edge


def build_rig(expressive: bool) -> Rig:
    # The morphs of a flat eye do not add up, so the gaze gives way as the lids close.
    blink = Expression("blink", ((0, 1.0),), override_look="blend")
    avatar = Avatar((blink if expressive else Expression("aa", ((1, 0.9),)),))
    parents = [NAMES.index(above) if above else -1 for above, _ in _JOINTS.values()]
    offsets = [PLACES[name] - PLACES[above or name] for name, (above, _) in _JOINTS.items()]
    rig = Rig(
        NAMES,
        parents,
        offsets,
        morphs=[Morph(name, NAMES.index("root")) for name in MORPHS + MORE_MORPHS * expressive],
        roles={name: name for name in NAMES if name in ROLES},
    )
    return with_avatar(rig, avatar)
