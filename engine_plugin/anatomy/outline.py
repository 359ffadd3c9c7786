"""A creature's skeleton as detection sees it: the joints that carry skin, and where that skin is."""

import math
from functools import cached_property

import numpy as np

from engine_plugin.anatomy.skin import skin_at_rest
from engine_plugin.anatomy.words import read_names
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.rig import Rig

# A loose foot is within these shares of the height and the size, of the ground and its shin.
_LOW, _NEAR = 0.25, 0.08
_MOST_POINTS = 300  # This many are enough to find the mirror plane.


class Outline:
    """`parents` and `children` have a foot under its shin, even if it hangs from the root.

    `loose` lists those.
    """

    def __init__(self, rig: Rig) -> None:
        self.rig, self.at = rig, rig.rest_pose.matrices[:, :3, 3]
        self.labels = read_names(rig.names)
        self.skin_joints, self.skin_points = skin_at_rest(rig, ())
        self.parents: list[int] = rig.parents.tolist()
        carriers = np.unique(self.skin_joints).tolist()
        if not carriers:
            carriers = [bone for bone in rig.bones.tolist() if self.labels[bone].part != "control"]
        self.carriers = set(carriers)
        self.points = self.skin_points if len(self.skin_points) else self.at[carriers or slice(None)]
        self.size = float(np.ptp(self.points, axis=0).max()) if len(self.points) else 0.0
        self._link()
        self.loose = self._find_loose()
        for foot, shin in self.loose.items():
            self.parents[foot] = shin
        self._link()

    def lineage(self, joint: int) -> list[int]:
        """The joint, then its ancestors."""
        found = []
        while joint >= 0:
            found.append(joint)
            joint = self.parents[joint]
        return found

    def below(self, joint: int) -> list[int]:
        """The joint and all its descendants."""
        found = [joint]
        for member in found:
            found += self.children.get(member, ())
        return found

    def path(self, start: int, end: int) -> list[int]:
        """Up from one joint and down to the other."""
        up, down = self.lineage(start), self.lineage(end)
        shared = set(up) & set(down)
        top = [joint for joint in up if joint in shared][:1]
        return [*(j for j in up if j not in shared), *top, *(j for j in down[::-1] if j not in shared)]

    def skin(self, *joints: int) -> Floats:
        return np.asarray(self.skin_points[np.isin(self.skin_joints, joints)])

    def tip(self, joint: int) -> Floats:
        """Where a last joint's bone ends: at the far end of its skin."""
        own = self.skin(joint)
        if not len(own):
            return np.asarray(self.at[joint])
        distances = np.linalg.norm(own - self.at[joint], axis=1)
        return np.asarray(own[distances >= 0.85 * distances.max()].mean(axis=0))

    def length(self, chain: list[int]) -> float:
        """To the tip of its last joint."""
        return float(np.linalg.norm(np.diff([*self.at[chain], self.tip(chain[-1])], axis=0), axis=1).sum())

    def longest(self, joint: int) -> list[int]:
        """The longest way down from a joint."""
        chain = [joint]
        while below := self.children.get(chain[-1]):
            chain.append(
                max(
                    below, key=lambda child: self.reach[child] + math.dist(self.at[child], self.at[chain[-1]])
                )
            )
        return chain

    @cached_property
    def reach(self) -> dict[int, float]:
        """The length of that way."""
        reach: dict[int, float] = {}
        for joint in [below for root in self.children.get(-1, ()) for below in self.below(root)][::-1]:
            ways = [reach[c] + math.dist(self.at[c], self.at[joint]) for c in self.children.get(joint, ())]
            reach[joint] = max(ways) if ways else self.length([joint])
        return reach

    @cached_property
    def mirror(self) -> tuple[Floats, float]:
        """The level normal of the plane between its two sides, and the plane's distance along that."""
        points = self.points[:: 1 + len(self.points) // _MOST_POINTS]
        others = self.points[:: 1 + len(self.points) // (5 * _MOST_POINTS)]
        level = (self.points - self.points.mean(axis=0))[:, ::2]
        slanted = np.insert(np.linalg.eigh(level.T @ level)[1].T, 1, 0, axis=1)
        found = []
        for bias, normal in zip((1, 1, 1.5, 1.5), (*np.eye(3)[::2], *slanted), strict=True):
            middle = float((self.points @ normal).mean())
            images = points - 2 * np.outer(points @ normal - middle, normal)
            miss = np.linalg.norm(images[:, None] - others, axis=-1).min(axis=1).mean()
            found.append((bias * (miss + 1e-3 * self.size), normal, middle))
        return min(found, key=lambda option: option[0])[1:]

    def _link(self) -> None:
        members: set[int] = set()
        for joint in self.carriers:
            while joint >= 0 and joint not in members:
                members.add(joint)
                joint = self.parents[joint]
        self.members = sorted(members)
        self.children: dict[int, list[int]] = {}
        for joint in self.members:
            self.children.setdefault(self.parents[joint], []).append(joint)

    def _find_loose(self) -> dict[int, int]:
        """A low, short branch that hangs from far away, while another ends right at it."""
        if not len(self.skin_points):
            return {}
        low, high = self.points[:, 1].min(), self.points[:, 1].max()
        ends = [joint for joint in self.members if joint not in self.children]
        loose: dict[int, int] = {}
        for joint in self.members:
            parent = self.parents[joint]
            is_free = parent not in self.carriers and (parent < 0 or len(self.children[parent]) > 2)
            if not (is_free and self.at[joint, 1] < low + _LOW * (high - low)):
                continue
            own = self.below(joint)
            shins = [e for e in ends if e not in own and self.at[e, 1] > self.at[joint, 1] + 0.02 * self.size]
            gaps = [np.linalg.norm(self.skin(shin) - self.at[joint], axis=1).min() for shin in shins]
            is_small = np.ptp(self.skin(*own), axis=0).max() < _LOW * self.size
            if (
                is_small
                and gaps
                and min(gaps) < _NEAR * self.size
                and shins[int(np.argmin(gaps))] not in loose
            ):
                loose[joint] = shins[int(np.argmin(gaps))]
        return loose
