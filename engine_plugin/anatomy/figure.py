"""Measures a body in its rest pose: its frame, and the direction and hinge of each limb segment."""

import itertools
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine_plugin.anatomy.kinematics import Kinematics
from engine_plugin.anatomy.limbs import PARTS, SIDES
from engine_plugin.anatomy.props import prop_points
from engine_plugin.anatomy.skin import skin_at_rest
from engine_plugin.anatomy.vectors import (
    basis,
    cross,
    degrees_between,
    flattened,
    length,
    shortest_turn,
    snapped,
    unit,
)
from engine_plugin.anatomy.words import Label, read_names
from engine_plugin.assets.arrays import Floats, Ints, frozen
from engine_plugin.assets.quaternions import rotate
from engine_plugin.assets.rig import Rig, skin_of

LIMB_ROOTS = tuple(f"{side}_upper_{kind}" for kind in PARTS for side in SIDES)
TRUNK = ("hips", "spine", "chest", "upper_chest")
_SNAP_UP, _SNAP_LEFT = 30, 20  # degrees


class Segment(NamedTuple):
    """An upper or lower arm or leg at rest, in model space. Without an elbow or knee, upper is all of it."""

    joint: int
    direction: Floats  # unit, away from the body
    hinge: Floats  # unit, across it: a positive turn of the lower segment about this bends the limb
    length: float
    t_direction: Floats  # the same two in the T-pose
    t_hinge: Floats


class Figure:
    """What the rest pose shows. Without all four limbs, the frame is glTF's.

    `frame` and `posed` say what is known from elsewhere: the axes, and that the pose is a frame of a motion.
    `like` is the same body in another pose. Limbs without a hand or foot end where they do in that one.
    """

    def __init__(
        self,
        rig: Rig,
        joints: Mapping[str, int],
        frame: Floats | None = None,
        *,
        posed: bool = False,
        like: "Figure | None" = None,
    ) -> None:
        self.rig, self.joints = rig, joints
        self.kinematics = Kinematics(rig)
        self.rest = self.kinematics.rest
        self.whole = all(role in joints for role in LIMB_ROOTS)
        self.skin_joints, self.skin_points = skin_at_rest(rig, joints.values())
        self.children: list[list[int]] = [[] for _ in range(len(rig) + 1)]
        for joint, parent in enumerate(self.kinematics.parents):
            self.children[parent].append(joint)

        lies = frame is None and self.whole and self._lies()
        self.posed = self.whole and (posed or lies or self._is_lopsided() or self._is_folded())
        if frame is None:
            frame = self._frame() if self.whole else np.eye(3)
        self.left, self.up, self.forward = (frozen(axis + 0.0) for axis in frame.T)
        self.frame = frozen(frame)  # columns: left, up, forward
        self.segments: dict[str, Segment] = {}
        for side, kind in itertools.product(SIDES, PARTS):
            if f"{side}_upper_{kind}" in joints:
                self._measure_limb(side, kind, like)

    @cached_property
    def labels(self) -> list[Label]:
        return read_names(self.rig.names)

    @cached_property
    def leg_length(self) -> float:
        """The mean of both legs, or 0 without any. A whole figure's is never 0, since it serves as a unit."""
        lengths = [segment.length for role, segment in self.segments.items() if role.endswith("leg")]
        mean = sum(lengths) / max(sum(role.endswith("upper_leg") for role in self.segments), 1)
        return (length(self._axis()) or 1.0) if self.whole and not mean else mean

    @cached_property
    def is_prop(self) -> NDArray[np.bool_]:
        """Which of `skin_points` belong to something that the body holds or wears."""
        if not self.whole or not len(self.skin_points):
            return np.zeros(len(self.skin_points), dtype=bool)
        torso = length(self.middle("upper_arm") - self.middle("upper_leg"))
        stature = torso + max(torso, self._leg_bones("left").sum(), self._hip_height())
        parts = skin_of(self.rig).parts
        return prop_points(self.kinematics, self.joints, stature, self.skin_joints, parts, self.skin_points)

    def at(self, role: str) -> Floats:
        return np.asarray(self.rest[self.joints[role]])

    def middle(self, part: str) -> Floats:
        return (self.at(f"left_{part}") + self.at(f"right_{part}")) / 2

    def across(self, part: str) -> Floats:
        return self.at(f"left_{part}") - self.at(f"right_{part}")

    def below(self, joint: int) -> list[int]:
        """The joint and all its descendants."""
        found = [joint]
        for member in found:
            found += self.children[member]
        return found

    def skin_rows(self, joint: int) -> Ints:
        """The rows of `skin_points` that a joint carries, or else those that its descendants do."""
        own = np.flatnonzero(self.skin_joints == joint)
        return own if own.size else np.flatnonzero(np.isin(self.skin_joints, self.below(joint)))

    def body_rows(self, joint: int) -> Ints:
        """Like `skin_rows`, without props."""
        own = np.flatnonzero((self.skin_joints == joint) & ~self.is_prop)
        return (
            own if own.size else np.flatnonzero(np.isin(self.skin_joints, self.below(joint)) & ~self.is_prop)
        )

    def _leg_bones(self, side: str) -> Floats:
        """The lengths between those joints that the leg has."""
        points = [self.at(role) for part in PARTS["leg"] if (role := f"{side}_{part}") in self.joints]
        return np.asarray(np.linalg.norm(np.diff(points, axis=0), axis=1))

    def _hip_height(self) -> float:
        """The length of legs that have no feet to show it."""
        return 0.0 if "left_foot" in self.joints else float(self.middle("upper_leg") @ self.up)

    def _axis(self) -> Floats:
        """From the feet to the shoulders."""
        has_feet = "left_foot" in self.joints and "right_foot" in self.joints
        return self.middle("upper_arm") - self.middle("foot" if has_feet else "upper_leg")

    def _is_above_floor(self) -> bool:
        """Whether all of it is above y = 0, as a figure that stands along another axis is not."""
        return bool(self.rest[list(self.joints.values()), 1].min() > -0.03 * length(self._axis()))

    def _lies(self) -> bool:
        axis = self._axis()
        is_low = self.middle("upper_leg")[1] < 0.4 * length(axis)
        return bool(abs(unit(axis)[1]) < 0.5 and is_low and self.middle("upper_leg")[1] > 0.03 * length(axis))

    def _is_folded(self) -> bool:
        """Whether it sits, squats or bows."""
        if not all(f"{side}_lower_leg" in self.joints for side in SIDES):
            return False
        pelvis = self.middle("upper_leg")
        return degrees_between(self.middle("upper_arm") - pelvis, pelvis - self.middle("lower_leg")) > 50

    def _frame(self) -> Floats:
        up = snapped(self._axis(), _SNAP_UP)
        # A body in motion that is along none of the model's axes is leaning or falling.
        if self.posed and (np.abs(up).max() < 1 or self._is_above_floor() or self._lies()):
            up = np.array([0.0, 1.0, 0.0])
        axes = basis(up, unit(self.across("upper_arm")) + unit(self.across("upper_leg")))
        up, left, _ = basis(axes[:, 0], snapped(axes[:, 1], _SNAP_LEFT)).T
        return np.column_stack([left, up, cross(left, up)])

    def _is_lopsided(self) -> bool:
        """Whether the rest pose is a frame of some motion, so that neither feet nor back can be trusted."""
        normal = unit(self.across("upper_leg"))
        height = length(self.middle("upper_arm") - self.middle("upper_leg"))
        parts = [p for p in ("upper_arm", *PARTS["leg"]) if all(f"{s}_{p}" in self.joints for s in SIDES)]
        return any(length(flattened(self.across(part), normal)) > 0.12 * height for part in parts)

    def _measure_limb(self, side: str, kind: str, like: "Figure | None") -> None:
        upper, lower, end = (f"{side}_{part}" for part in PARTS[kind])
        outward = self.left if side == "left" else -self.left
        straight = outward if kind == "arm" else -self.up
        bends_to = self.forward if kind == "arm" else -self.forward
        t_hinge = cross(straight, bends_to)

        roles = [role for role in (upper, lower) if role in self.joints]
        points = [self.at(role) for role in roles]
        if end in self.joints:
            points.append(self.at(end))
        elif like is not None:
            last = like.segments[roles[-1]]
            ours, theirs = (figure.rig.rest_pose.matrices[last.joint, :3, :3] for figure in (self, like))
            points.append(points[-1] + ours @ np.linalg.pinv(theirs) @ last.direction * last.length)
        else:
            guess = points[1] - points[0] if len(points) > 1 else self._usual_limb(upper, straight)
            points.append(self._tip(self.joints[roles[-1]], guess, straight))
        bones = [b - a for a, b in itertools.pairwise(points)]

        # A bent limb shows its hinge. A straight one is taken to have left the T-pose by the shortest way.
        hinge = rotate(shortest_turn(straight, bones[0]), t_hinge)
        bend, shown = degrees_between(bones[0], bones[-1]), unit(cross(bones[0], bones[-1]))
        if shown @ hinge > (0.2 if bend < 40 else -0.5):  # not a knee that bends backwards
            hinge = hinge + (shown - hinge) * np.clip((bend - 10) / 15, 0, 1)
        for role, bone in zip(roles, bones, strict=True):
            direction, across, _ = basis(bone if length(bone) else straight, hinge).T
            self.segments[role] = Segment(
                self.joints[role], direction, across, length(bone), straight, t_hinge
            )

    def _usual_limb(self, role: str, straight: Floats) -> Floats:
        """A limb of one joint: a leg reaches the floor, and an arm is held out."""
        torso = length(self.middle("upper_arm") - self.middle("upper_leg")) if self.whole else 1.0
        height = float(self.at(role) @ self.up)
        return straight * (height if role.endswith("leg") and 0.2 * torso < height < 4 * torso else torso)

    def _tip(self, joint: int, guess: Floats, straight: Floats) -> Floats:
        """Where a limb ends that has no hand or foot: at a marker, at its fingers, or where its mesh does."""
        start = self.rest[joint]
        bare = [
            child for child in self.children[joint] if child not in self.skin_joints or self.children[child]
        ]
        offsets = self.rest[bare] - start
        distances = np.linalg.norm(offsets, axis=1)
        if distances.max(initial=0) > 0.4 * length(guess):
            return np.asarray(start + offsets[distances > 0.85 * distances.max()].mean(axis=0))
        points = (self.skin_points[self.body_rows(joint)] - start) @ self.frame
        if len(points) < 4:
            return np.asarray(start + guess)
        centre = self.frame @ (points.min(axis=0) + points.max(axis=0)) / 2
        # A boot or a fist pulls the centre aside, so a near miss counts as the usual direction.
        usual = [unit(guess), straight, -self.up]
        direction = next((d for d in usual if degrees_between(d, centre) < 25), unit(centre))
        reach = float((points @ (direction @ self.frame)).max())
        return np.asarray(start + (direction * reach if reach > 0.1 * length(guess) else guess))


def body_roots(figure: Figure) -> list[int]:
    """The hips, and what should move with them but does not hang from them. It needs the `TPose` made."""
    carried = {figure.joints["hips"], *figure.kinematics.leaders}
    return sorted(joint for joint in carried if carried.isdisjoint(figure.kinematics.lineage(joint)[1:]))
