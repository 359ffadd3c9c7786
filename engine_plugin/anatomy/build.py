"""Measures a creature as it rests: where it stands, and how long its legs and body are."""

import math
from functools import cached_property

import numpy as np

from engine_plugin.anatomy.anatomy import axes_of, parts_of
from engine_plugin.anatomy.appendages import sprawls
from engine_plugin.anatomy.kinematics import Kinematics
from engine_plugin.anatomy.skin import skin_at_rest
from engine_plugin.anatomy.vectors import unit
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Rig

# The share of its legs' length that serves a creature as a person's leg does, upright and sprawling.
_UPRIGHT, _SPRAWLING = 0.9, 0.42
_TRAILING = 0.4  # A foot that rests this share of its leg from under its hip is not standing.
_STRAIGHT = math.radians(4)  # A hinge that rests straighter does not show which way it folds.


class Build:
    """All is in model space.

    unit: the length that strides scale with. Without legs it is a quarter of the body.
    axis: the joints from the tip of the tail to the head, and `along` how far each is from that tip.
    ankles: the end of each leg. For a *peg*, which has no foot to speak of, that is its lowest point.
    homes: where they stand.
    """

    def __init__(self, rig: Rig) -> None:
        self.rig, self.parts, self.frame = rig, parts_of(rig), axes_of(rig)
        parts, kinematics = self.parts, Kinematics(rig)
        self.kinematics, self.rest = kinematics, kinematics.rest
        self.skin_joints, self.skin_points = skin_at_rest(rig, ())
        tail = parts.tails[0][::-1] if parts.tails else ()
        self.axis = list(
            dict.fromkeys([*tail, *parts.spine, *parts.neck, *[parts.head or 0] * (parts.head is not None)])
        )
        steps = np.linalg.norm(np.diff(self.rest[self.axis], axis=0), axis=1)
        self.along = np.cumsum([0, *steps])[: len(self.axis)]
        members = [*self.axis, *(chain[0] for chain in (*parts.legs, *parts.wings, *parts.tails))]
        shared = set.intersection(*(set(kinematics.lineage(joint)) for joint in members))
        self.roots = [max(shared)] if shared else sorted({kinematics.lineage(joint)[-1] for joint in members})
        self._lead()

        self.sprawls = [sprawls(self.rest[list(leg)]) for leg in parts.legs]
        self.pegs = [
            flat or len(leg) < 3 or not len(self.skin(leg[-1]))
            for leg, flat in zip(parts.legs, self.sprawls, strict=True)
        ]
        self.hinges = [leg if len(leg) < 3 else leg[:-1] for leg in parts.legs]
        self.ankles = np.array([self._ankle(index) for index in range(len(parts.legs))]).reshape(-1, 3)
        self.lengths = [
            float(np.linalg.norm(np.diff([*self.rest[list(hinges)], ankle], axis=0), axis=1).sum())
            for hinges, ankle in zip(self.hinges, self.ankles, strict=True)
        ]
        body: Floats = self.skin_points if len(self.skin_points) else self.rest[members]
        shares = [
            length * (_SPRAWLING if flat else _UPRIGHT)
            for length, flat in zip(self.lengths, self.sprawls, strict=True)
        ]
        self.extents: Floats = np.ptp(body @ self.frame, axis=0)
        self.unit = (
            (min(shares) + sum(shares) / len(shares)) / 2 if shares else self.extents.item(2) / 4
        ) or 1.0
        self.soles = [
            min(float(self.skin(leg[-1])[:, 1].min(initial=ankle[1])), float(ankle[1]))
            for leg, ankle in zip(parts.legs, self.ankles, strict=True)
        ]
        self.homes = self._homes()
        middle = (
            self.homes.mean(axis=0)
            if parts.legs
            else self.frame @ ((body @ self.frame).min(axis=0) + self.extents / 2)
        )
        self.spot = np.array([middle[0], min(self.soles, default=body[:, 1].min()), middle[2]])

    def below(self, joint: int) -> list[int]:
        """The joint and all that moves with it."""
        return [other for other in range(len(self.rig)) if joint in self._carriers[other]]

    def skin(self, joint: int) -> Floats:
        """That of the joint and of all that moves with it."""
        return np.asarray(self.skin_points[np.isin(self.skin_joints, self.below(joint))])

    def folding(self, index: int) -> tuple[Floats, Floats, int]:
        """A leg's bones, the axis about which each folds, and the hinge that bends most."""
        bones = np.diff([*self.rest[list(self.hinges[index])], self.ankles[index]], axis=0)
        left, axes, bends = self.frame[:, 0], [], []
        for place in range(len(bones)):
            normal = np.cross(unit(bones[place - 1]), unit(bones[place]))
            if self.sprawls[index]:
                axes.append(unit(np.cross((0, 1, 0), bones.sum(axis=0))))
            elif abs(normal @ left) > math.sin(_STRAIGHT):
                axes.append(left * np.sign(normal @ left))
            else:  # An elbow points back, and a knee or a wrist ahead.
                axes.append(-left if index < 2 < len(self.hinges) and place == 1 else left)
            above = float(np.linalg.norm(bones[:place], axis=1).sum())
            bends.append((0.3 + abs(normal @ axes[-1])) * above * (self.lengths[index] - above))
        return bones, np.array(axes), int(np.argmax(bends)) or 1

    @property
    def kind(self) -> str:
        """Creatures of one kind can share their clips."""
        if not self.parts.legs:
            return "no legs and swims" if self.is_fish else "no legs and crawls"
        stance = "that sprawl" if any(self.sprawls) else "under its body"
        return f"{len(self.parts.legs)} legs {stance}"

    @property
    def is_fish(self) -> bool:
        """A body without legs that is tall swims, and a thin one crawls."""
        return not self.parts.legs and bool(self.extents[1] > 0.14 * self.extents[2])

    @cached_property
    def _carriers(self) -> list[set[int]]:
        return [set(self.kinematics.carriers(joint)) for joint in range(len(self.rig))]

    def _lead(self) -> None:
        """A loose foot moves with its shin, and a limb that hangs from a hub with the spine near it."""
        parts, kinematics = self.parts, self.kinematics
        for foot, shin in parts.loose.items():
            kinematics.lead(foot, shin)
        above = {joint for member in self.axis for joint in kinematics.lineage(member)}
        for chain in (*parts.legs, *parts.wings) if parts.spine else ():
            top = [joint for joint in kinematics.lineage(chain[0]) if joint not in above][-1:]
            if top and kinematics.parents[top[0]] not in self.axis:
                gaps = np.linalg.norm(self.rest[list(parts.spine)] - self.rest[chain[0]], axis=1)
                kinematics.lead(top[0], parts.spine[int(gaps.argmin())])
        self.roots += [foot for foot in parts.loose if not set(self.roots) & set(kinematics.lineage(foot))]

    def _ankle(self, index: int) -> Floats:
        leg = self.parts.legs[index]
        skin = self.skin(self.hinges[index][-1])
        if self.pegs[index] and len(skin):
            return np.asarray(skin[skin[:, 1].argmin()])
        if len(leg) < 3:  # With no skin to go by, the shin is as long as the thigh.
            return np.asarray(self.rest[leg[1]] - (0, math.dist(*self.rest[list(leg)]), 0))
        return np.asarray(self.rest[leg[-1]])

    def _homes(self) -> Floats:
        """Each pair side by side, and under its hips if it rests trailing."""
        homes, forward = np.array(self.ankles), self.frame[:, 2]
        for index in range(0, len(homes), 2):
            hips = np.mean([self.rest[leg[0]] for leg in self.parts.legs[index : index + 2]], axis=0)
            ahead = float((homes[index : index + 2].mean(axis=0) - hips) @ forward)
            ahead *= self.sprawls[index] or abs(ahead) < _TRAILING * self.lengths[index]
            homes[index : index + 2] += np.outer(ahead - (homes[index : index + 2] - hips) @ forward, forward)
        return homes


def build_of(rig: Rig) -> Build:
    return derived(rig, Build, lambda: Build(rig))
