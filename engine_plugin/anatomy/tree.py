"""A rig's hierarchy as detection sees it: positions and labels, but no local axes."""

import math
from collections.abc import Iterable

from engine_plugin.anatomy.words import Label, read_names
from engine_plugin.assets.rig import Rig

ROOT = -1  # the parent of every root
_LONGEST_CHAIN = 16


class Tree:
    """The joints that could be part of a body. The others are passed over, as if their children moved up."""

    def __init__(self, rig: Rig) -> None:
        self.at = rig.rest_pose.matrices[:, :3, 3]
        self.named = read_names(rig.names)
        self._points: list[list[float]] = self.at.tolist()
        self._real_parents: list[int] = rig.parents.tolist()
        self.real_children: list[list[int]] = [[] for _ in range(len(rig) + 1)]
        for joint, parent in enumerate(self._real_parents):
            self.real_children[parent].append(joint)

    def keep(self, joints: Iterable[int]) -> None:
        """Chooses the joints to look at. The nodes on a last joint stay too, to mark where it ends."""
        chosen = set(joints)
        last = (joint for joint in chosen if chosen.isdisjoint(self.real_children[joint]))
        markers = {child for j in last for child in self.real_children[j] if not self.real_children[child]}
        self.labels = [Label("end") if j in markers else label for j, label in enumerate(self.named)]
        self.joints = sorted(chosen | markers)
        self.kept = set(self.joints)
        self.parents: list[int] = []
        for parent in self._real_parents:
            self.parents.append(parent if parent == ROOT or parent in self.kept else self.parents[parent])
        self.children: list[list[int]] = [[] for _ in range(len(self.parents) + 1)]
        for joint in self.joints:
            self.children[self.parents[joint]].append(joint)
        self.reach = [0.0] * len(self.parents)  # the longest way from each joint to a leaf
        self._main: dict[int, int] = {}  # the child on that way
        for joint in reversed(self.joints):
            parent = self.parents[joint]
            if parent != ROOT and self.labels[joint].part not in ("control", "foreign"):
                reach = self.reach[joint] + self.distance(parent, joint)
                if parent not in self._main or reach > 1.001 * self.reach[parent]:  # alike on both sides
                    self.reach[parent], self._main[parent] = reach, joint

    def distance(self, a: int, b: int) -> float:
        return math.dist(self._points[a], self._points[b])

    def chain(self, joint: int) -> list[int]:
        """The joint, and the longest way down from it."""
        chain = [joint]
        while chain[-1] in self._main and len(chain) < _LONGEST_CHAIN:
            chain.append(self._main[chain[-1]])
        return chain

    def lineage(self, joint: int) -> list[int]:
        """The joint's ancestors, root first, and then the joint."""
        lineage = []
        while joint != ROOT:
            lineage.append(joint)
            joint = self.parents[joint]
        return lineage[::-1]

    def between(self, top: int, joint: int) -> list[int]:
        """The way down from `top`, without it, to `joint`. Empty if there is none."""
        way = []
        while joint > top:
            way.append(joint)
            joint = self.parents[joint]
        return way[::-1] if joint == top else []

    def fork(self, *joints: int) -> int:
        """The lowest joint that has all of these at or below it, or ROOT."""
        heads = set(joints)
        while len(heads) > 1:
            last = max(heads)
            heads = heads - {last} | {self.parents[last]}
        return heads.pop()

    def can_have_role(self, joint: int) -> bool:
        return joint in self.kept and self.labels[joint].part not in ("end", "helper", "control", "foreign")
