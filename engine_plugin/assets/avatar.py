"""What an avatar file says of its rig: expressions, eyes, spring bones, constraints and licence."""

import json
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from engine_plugin.assets.arrays import Floats

Override: TypeAlias = Literal["none", "blend", "block"]
Vector: TypeAlias = tuple[float, ...]
_Joint: TypeAlias = str | int  # A reader counts nodes, and a rig's avatar has their names.


class Expression(NamedTuple):
    """Morphs that show together. The overrides say how it holds back speech, blinking and the gaze."""

    name: str
    morphs: tuple[tuple[int, float], ...]  # Each is an index into `rig.morphs`, with its weight.
    is_binary: bool = False
    override_mouth: Override = "none"
    override_blink: Override = "none"
    override_look: Override = "none"


class RangeMap(NamedTuple):
    """From the angle to a target to what the eyes show of it."""

    most: float  # Radians.
    output: float  # At `most`, the radians of an eye bone or the weight of an expression.
    curve: tuple[float, ...] = (0.0, 1.0)  # Shares of `output`, evenly spaced from 0 to `most`.

    def at(self, angles: Floats) -> Floats:
        """It starts at 0 whatever the curve says, or the eyes would jump as they pass the middle."""
        shares = np.interp(angles, np.linspace(0, self.most, len(self.curve)), self.curve)
        return np.asarray(self.output * (shares - self.curve[0]))


class Gaze(NamedTuple):
    by_bones: bool
    offset: Vector  # Between the eyes, in the head's space.
    inner: RangeMap
    outer: RangeMap
    down: RangeMap
    up: RangeMap


class SpringCollider(NamedTuple):
    """A capsule from `start` to `end` in its joint's space, or a plane whose normal is `end`."""

    joint: _Joint
    start: Vector
    end: Vector
    radius: float = 0.0
    kind: Literal["outside", "inside", "plane"] = "outside"


class SpringBone(NamedTuple):
    """Stiffness and gravity are in model units a second, and drag is the share of speed lost in 1/60 s."""

    joint: _Joint
    tail: _Joint | None  # Without one, it reaches `length` onwards from its parent.
    stiffness: float
    drag: float
    gravity: Vector  # In the world.
    radius: float
    colliders: tuple[int, ...]
    center: _Joint | None = None  # The motion of this joint does not swing it.
    length: float = 0.07


class Constraint(NamedTuple):
    kind: Literal["twist", "aim", "copy"]
    joint: _Joint
    source: _Joint
    axis: Vector  # In the joint's space.
    weight: float = 1.0


class Avatar(NamedTuple):
    """What a VRM file adds to a rig. It is empty for other files.

    `first_person` pairs parts with VRM 1.0's words for who sees them, and `thumbnail` is a PNG or JPEG file.
    """

    expressions: tuple[Expression, ...] = ()
    gaze: Gaze | None = None
    springs: tuple[SpringBone, ...] = ()
    colliders: tuple[SpringCollider, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    first_person: tuple[tuple[str, str], ...] = ()
    meta_json: str = "{}"
    thumbnail: bytes = b""
    is_clip: bool = False  # Its rig is that of a .vrma file, whose morphs stand for expressions.

    def __repr__(self) -> str:
        counts = f"{len(self.expressions)} expressions, {len(self.springs)} spring bones"
        return f"<Avatar of {counts} and {len(self.constraints)} constraints>"

    @property
    def meta(self) -> dict[str, Any]:
        """The title, authors and licence, under the names that the file's version of VRM has for them."""
        found: dict[str, Any] = json.loads(self.meta_json)
        return found


NO_AVATAR = Avatar()


def with_joints(avatar: Avatar, rename: Callable[[Any], _Joint]) -> Avatar:
    def optional(joint: _Joint | None) -> _Joint | None:
        return None if joint is None else rename(joint)

    return avatar._replace(
        springs=tuple(
            bone._replace(joint=rename(bone.joint), tail=optional(bone.tail), center=optional(bone.center))
            for bone in avatar.springs
        ),
        colliders=tuple(one._replace(joint=rename(one.joint)) for one in avatar.colliders),
        constraints=tuple(
            one._replace(joint=rename(one.joint), source=rename(one.source)) for one in avatar.constraints
        ),
    )


def resized(avatar: Avatar, unit: float) -> Avatar:
    """For a rig whose every length has been multiplied by `unit`."""

    def times(vector: Vector) -> Vector:
        return tuple(np.multiply(vector, unit).tolist())

    return avatar._replace(
        gaze=avatar.gaze and avatar.gaze._replace(offset=times(avatar.gaze.offset)),
        springs=tuple(
            bone._replace(
                stiffness=bone.stiffness * unit,
                gravity=times(bone.gravity),
                radius=bone.radius * unit,
                length=bone.length * unit,
            )
            for bone in avatar.springs
        ),
        colliders=tuple(
            one._replace(start=times(one.start), end=times(one.end), radius=one.radius * unit)
            for one in avatar.colliders
        ),
    )
