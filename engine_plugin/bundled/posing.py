"""What the bundled clips share: turns in degrees, arms, legs that reach for a foot, and keys."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.curves import Channel
from engine_plugin.assets.quaternions import inverse, multiply, normalize, rotate
from engine_plugin.bundled.joints import PLACES, twin

Turns: TypeAlias = dict[str, Floats]  # joint to local rotations, one per key

_THIGH = PLACES["left_lower_leg"] - PLACES["left_upper_leg"]
_SHIN = PLACES["left_foot"] - PLACES["left_lower_leg"]
THIGH_LENGTH, SHIN_LENGTH = float(np.linalg.norm(_THIGH)), float(np.linalg.norm(_SHIN))


def turn(**degrees: ArrayLike) -> Floats:
    """Turns about the axes x, y and z, each within those named before it.

    +x tips an upright joint forward, +y turns it to its left, and +z tips it to its right.
    """
    rotation = quaternions.IDENTITY
    for axis, angle in degrees.items():
        step = quaternions.from_axis_angle(np.eye(3)["xyz".index(axis)], np.radians(np.asarray(angle)))
        rotation = multiply(rotation, step)
    return rotation


def mirrored(turns: Turns) -> Turns:
    """The same pose on the body's other side."""
    return {twin(joint): rotation * (1, -1, -1, 1) for joint, rotation in turns.items()}


def left_arm(
    *,
    lowered: ArrayLike,
    forward: ArrayLike,
    elbow: ArrayLike,
    grip: ArrayLike,
    twist: ArrayLike = 0.0,
    shrug: ArrayLike = 0.0,
    reach: ArrayLike = 0.0,
    palm: ArrayLike = 0.0,
    wrist: ArrayLike = 0.0,
) -> Turns:
    """An arm `lowered` from the T-pose and swung `forward`, in degrees.

    `twist` rolls the upper arm outward and `palm` the forearm. `shrug` lifts the shoulder and `reach` brings
    it forward. `wrist` cocks the hand towards the thumb, and `grip` curls each finger joint.
    """
    half_roll = np.multiply(palm, -0.5)  # shared between elbow and wrist, so that neither is wrung
    hang = turn(x=np.negative(forward), z=-np.add(lowered, shrug))
    return {
        "left_shoulder": turn(y=np.negative(reach), z=shrug),
        "left_upper_arm": multiply(hang, turn(x=np.negative(twist))),
        "left_lower_arm": turn(y=np.negative(elbow), x=half_roll),
        "left_hand": turn(x=half_roll, y=np.negative(wrist)),
        "left_fingers_1": turn(z=np.negative(grip)),
        "left_fingers_2": turn(z=np.multiply(grip, -1.15)),
    }


def left_hip(hips_place: Floats, hips_turn: Floats) -> Floats:
    """Where the left thigh starts, in model space."""
    return hips_place + rotate(hips_turn, PLACES["left_upper_leg"] - PLACES["hips"])


def left_leg(hips_place: Floats, hips_turn: Floats, ankle: Floats, foot_turn: Floats, splay: float) -> Turns:
    """The leg that puts the foot at `ankle` in the model-space `foot_turn`, knee `splay` degrees out."""
    span = ankle - left_hip(hips_place, hips_turn)
    reach = np.linalg.norm(span, axis=-1, keepdims=True)
    down = span / reach
    ahead = normalize(np.cross(down, rotate(turn(y=splay), (1, 0, 0))))
    hinge = np.cross(ahead, down)
    along = (reach**2 + THIGH_LENGTH**2 - SHIN_LENGTH**2) / (2 * reach)
    knee = down * along + ahead * np.sqrt(THIGH_LENGTH**2 - along**2)
    thigh, shin = _aimed(_THIGH, knee, hinge), _aimed(_SHIN, span - knee, hinge)
    return {
        "left_upper_leg": multiply(inverse(hips_turn), thigh),
        "left_lower_leg": multiply(inverse(thigh), shin),
        "left_foot": multiply(inverse(shin), foot_turn),
    }


def _aimed(bone: Floats, direction: Floats, hinge: Floats) -> Floats:
    """The rotation that lays `bone` along `direction`, and X along `hinge`."""

    def frame(x: Floats, y: Floats) -> Floats:
        return np.stack([x, normalize(y), np.cross(x, normalize(y))], axis=-1)

    return quaternions.from_matrix(frame(hinge, direction) @ frame(np.eye(3)[0], bone).T)


def channels(times: Floats, hips_place: Floats, turns: Mapping[str, Floats]) -> list[Channel]:
    keys = [Channel("hips", "translation", times, hips_place)]
    for joint, rotations in turns.items():
        values = quaternions.align_signs(np.broadcast_to(rotations, (len(times), 4)))
        keys.append(Channel(joint, "rotation", times, values))
    return keys
