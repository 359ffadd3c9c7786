"""Finds the hips, spine, neck and head of a body whose limbs are known."""

from collections.abc import Mapping

import numpy as np

from engine_plugin.anatomy.body import Body
from engine_plugin.anatomy.limbs import find_named
from engine_plugin.anatomy.tree import ROOT, Tree


class Trunk:
    """Distances here are in torso lengths: the legs' sockets are at height 0, and the arms' at 1."""

    def __init__(self, tree: Tree, body: Body, declared: Mapping[str, int]) -> None:
        self._tree, self._body, self._declared = tree, body, declared
        offsets = (tree.at - body.pelvis) / body.torso
        self._heights: list[float] = (offsets @ body.up).tolist()
        self._from_pelvis: list[float] = np.linalg.norm(offsets, axis=1).tolist()
        self._off_axis: list[float] = np.linalg.norm(np.cross(offsets, body.up), axis=1).tolist()
        self._central: list[bool] = (np.abs(offsets @ body.left) < 0.1 + 0.1 * (offsets @ body.up)).tolist()
        for limb in (*body.arms, *body.legs):
            for joint in tree.between(tree.fork(*(arm.upper for arm in body.arms)), limb.upper):
                self._central[joint] &= limb in body.legs

    def roles(self) -> dict[str, int | None]:
        tree = self._tree
        top = tree.fork(*(arm.upper for arm in self._body.arms))
        attached = top != ROOT and self._heights[top] > -0.25
        if not attached:  # Rigify's deforming bones: the limbs hang beside the spine, not from it
            below = [j for j in tree.joints if self._on_axis(j) and self._heights[j] < 1]
            top = max(below, key=self._heights.__getitem__, default=top)
        if top == ROOT:
            return {}
        hips = self._declared.get("hips", self._hips(top, attached))
        neck, head = self._neck_and_head(hips, top)
        spine = [
            joint
            for joint in tree.between(hips, top)
            if tree.can_have_role(joint) and joint < min(j for j in (neck, head, top + 1) if j is not None)
        ]
        return {"hips": hips, **self._spine(hips, spine), "neck": neck, "head": head}

    def _on_axis(self, joint: int) -> bool:
        return self._central[joint] and self._off_axis[joint] < 0.3 and self._tree.can_have_role(joint)

    def _is(self, joint: int, part: str) -> bool:
        label = self._tree.labels[joint]
        return label.part == part and not label.side

    def _hips(self, top: int, attached: bool) -> int:
        tree, far = self._tree, self._from_pelvis
        fork = tree.fork(top, *(leg.upper for leg in self._body.legs))
        named = [joint for joint in tree.lineage(fork) if self._is(joint, "hips") and far[joint] < 1]
        if named:
            return named[-1]
        if fork == ROOT or far[fork] > 0.6:  # the legs hang from a root on the floor
            way = tree.between(fork, top)
            named = [joint for joint in way if self._is(joint, "hips")]
            if named or fork == ROOT or (way and not attached):
                return min(named or way, key=far.__getitem__)
            return fork
        parent = tree.parents[fork]  # Biped hangs its thighs from the first spine joint
        return parent if parent != ROOT and far[parent] < 0.3 * far[fork] - 0.01 else fork

    def _spine(self, hips: int, joints: list[int]) -> dict[str, int | None]:
        floor = min(self._heights[hips], 0) - 0.05
        joints = [j for j in joints if self._heights[j] > floor and not self._is(j, "hips")] or joints
        found: dict[str, int | None] = {}
        for role in ("spine", "chest", "upper_chest"):
            if role in self._declared:
                joints = [joint for joint in joints if joint > self._declared[role]]
                continue
            later = [self._declared[r] for r in ("chest", "upper_chest") if r in self._declared]
            free = [joint for joint in joints if all(joint < j for j in later if j in joints)]
            if free:
                usual = {"spine": 0, "chest": (len(joints) - 1) // 2, "upper_chest": -1}[role]
                named = [joint for joint in free if self._is(joint, role)]
                found[role] = chosen = named[0] if named else free[min(usual, len(free) - 1)]
                joints = [joint for joint in joints if joint > chosen]
        return found

    def _neck_and_head(self, hips: int, top: int) -> tuple[int | None, int | None]:
        tree = self._tree
        head = self._declared.get("head")
        if head is None:
            head = find_named(tree, "", ("head",), top)
        if head is None:
            head = self._head_by_shape(top)
        if head is None:  # beside the spine, not on it
            head = find_named(tree, "", ("head",))
            head = head if head is not None and self._heights[head] > 0.8 and head != top else None
        if head is None:
            return None, None
        way = [joint for joint in tree.between(hips, head)[:-1] if tree.can_have_role(joint)]
        named = [joint for joint in way if self._is(joint, "neck")]
        above = [joint for joint in way if joint > top]
        if named or above:
            return (named or above)[0], head
        # Biped hangs its collar bones from the neck.
        is_neck = len(way) > 2 and way[-1] == top and self._heights[top] > 0.97 and not self._is(top, "chest")
        return top if is_neck else None, head

    def _hangs_behind(self, joint: int) -> bool:
        """Whether a ponytail starts here."""
        tree, body = self._tree, self._body
        behind = (tree.at[tree.parents[joint]] - tree.at[joint]) @ np.cross(body.left, body.up)
        return (
            bool(behind > 0.08 * body.torso) and self._heights[tree.chain(joint)[-1]] < self._heights[joint]
        )

    def _head_by_shape(self, top: int) -> int | None:
        tree, heights = self._tree, self._heights
        chain = [top]
        while len(chain) < 8:
            rising = [j for j in tree.children[chain[-1]] if heights[j] > heights[chain[-1]] - 0.01]
            if len(chain) > 1 and len(rising) > 1 and heights[chain[-1]] > 1.1:
                return chain[-1]  # eyes, jaw and hair start here
            central = [j for j in rising if self._central[j] and tree.can_have_role(j)]
            if heights[chain[-1]] > 1.1:  # the root of a face lies on the head
                central = [j for j in central if not self._hangs_behind(j)]
                central = [j for j in central if tree.distance(chain[-1], j) > 0.01 * self._body.torso]
            if not central:
                break
            chain.append(
                max(central, key=lambda j: max(heights[k] - self._off_axis[k] for k in tree.chain(j)))
            )
        last = chain[-1]
        if last == top or heights[last] < 0.9:
            return None
        if len(chain) == 2 or tree.real_children[last] or tree.labels[last].deforms:
            return last
        # A leaf is the head, or a marker on top of it. The bones of a neck are short and alike.
        bone, before = tree.distance(chain[-2], last), tree.distance(chain[-3], chain[-2])
        if len(chain) > 3 and heights[chain[-2]] < 1.17:
            return last
        if len(chain) > 4:
            return chain[-2]
        alike = len(chain) == 3 or 0.7 * before < bone < 1.4 * before
        return last if alike and bone < 0.3 * self._body.torso else chain[-2]
