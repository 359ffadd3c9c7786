"""The outermost points of each part of a body, which are what can touch the floor."""

import copy
import itertools
from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from engine_plugin.anatomy.figure import TRUNK, Figure
from engine_plugin.anatomy.kinematics import Placed
from engine_plugin.anatomy.limbs import PARTS, SIDES
from engine_plugin.anatomy.t_pose import TPose
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.quaternions import inverse, rotate, to_matrix

# All in leg lengths.
_TRUNK_RADIUS, _LIMB_RADIUS = 0.14, 0.04  # These hold where no mesh tells.
_HEM = 0.3  # What hangs lower than this from a standing figure's trunk or thighs is a robe.
_CUFF = 0.12  # The same for its shins.
_DIRECTIONS = np.array([d for d in itertools.product(range(-2, 3), repeat=3) if 2 in np.abs(d)], dtype=float)


class _Patch(NamedTuple):
    joint: int
    offsets: Floats  # From the joint, in model space at rest.
    radius: float = 0.0


class Surface:
    """The parts are "trunk", "head", and for each side such as "left_arm", "left_hand", "left_leg" and
    "left_foot". Props are left out, and so are hair, tails and cloth, which would give way.
    """

    def __init__(self, t_pose: TPose) -> None:
        figure = t_pose.figure
        self._up, self._ground = figure.up, t_pose.ground
        self._foot_joints = {side: list(_foot_joints(t_pose, side)) for side in SIDES}
        self._patches: dict[str, list[_Patch]] = {}
        for part, patch in _skin_patches(t_pose):
            self._patches.setdefault(part, []).append(patch)
        self.has_skin = all(f"{side}_foot" in self._patches for side in SIDES)
        for side, soles in zip(SIDES, (t_pose.soles[:3], t_pose.soles[3:]), strict=True):
            if self.has_skin:  # A sample of the skin may miss the very lowest point.
                foot = self._patches[f"{side}_foot"]
                standing = {p.joint: (t_pose.turns[p.joint], t_pose.positions[p.joint]) for p in foot}
                gap = float(self.lowest(f"{side}_foot", standing)[0])
                foot[:] = [patch._replace(radius=min(gap, 0.05 * figure.leg_length)) for patch in foot]
            else:
                self._patches[f"{side}_foot"] = [
                    _Patch(joint, rotate(inverse(t_pose.turns[joint]), offset)[None])
                    for joint, offset in soles
                ]
        skinned = set(self._patches)
        for part, patch in _bare_patches(figure):
            if part not in skinned:
                self._patches.setdefault(part, []).append(patch)

    def __contains__(self, part: str) -> bool:
        return part in self._patches

    def __iter__(self) -> Iterator[str]:
        return iter(self._patches)

    def at_joints(self, other: "Surface") -> "Surface":
        """A copy whose soles are the ground under the ankles, and under the toes if `other` has toes too."""
        twin = copy.copy(self)
        twin._patches = self._patches | {
            f"{side}_foot": patches[: len(other._foot_joints[side])]
            for side, patches in self._foot_joints.items()
        }
        return twin

    def joints(self, *parts: str) -> list[int]:
        return [patch.joint for part in parts for patch in self._patches[part]]

    def points(self, part: str, placed: Placed) -> Floats:
        """(times, points, 3) in model space."""
        patches = [
            (placed[joint][1] - radius * self._up).reshape(-1, 1, 3)
            + offsets @ to_matrix(placed[joint][0]).swapaxes(-1, -2)
            for joint, offsets, radius in self._patches[part]
        ]
        return np.concatenate(patches, axis=1)

    def lowest(self, part: str, placed: Placed) -> Floats:
        """For each time, the height of the part's lowest point above the ground."""
        heights = [
            placed[joint][1] @ self._up
            - radius
            + (self._up @ to_matrix(placed[joint][0]) @ offsets.T).min(axis=-1)
            for joint, offsets, radius in self._patches[part]
        ]
        return np.atleast_1d(np.min(np.broadcast_arrays(*heights), axis=0) - self._ground)


_SURFACES: WeakKeyDictionary[TPose, Surface] = WeakKeyDictionary()


def surface_of(t_pose: TPose) -> Surface:
    if t_pose not in _SURFACES:
        _SURFACES[t_pose] = Surface(t_pose)
    return _SURFACES[t_pose]


def comparable_surfaces(source: TPose, target: TPose) -> tuple[Surface, Surface]:
    """Without a skin, the target's soles are only a guess. Then both are measured at their joints."""
    theirs, ours = surface_of(source), surface_of(target)
    return (theirs, ours) if ours.has_skin else (theirs.at_joints(ours), ours.at_joints(theirs))


def _foot_joints(t_pose: TPose, side: str) -> Iterator[_Patch]:
    """Balls around the end of the leg and around the toes, which touch the ground in the T-pose."""
    figure = t_pose.figure
    last = figure.segments.get(f"{side}_lower_leg", figure.segments[f"{side}_upper_leg"])
    points = [(last.joint, last.direction * last.length)]
    if f"{side}_foot" in figure.joints:
        roles = [role for part in ("foot", "toes") if (role := f"{side}_{part}") in figure.joints]
        points = [(figure.joints[role], np.zeros(3)) for role in roles]
    for joint, offset in points:
        at = t_pose.positions[joint] + rotate(t_pose.turns[joint], offset)
        yield _Patch(joint, offset[None], float(at @ figure.up) - t_pose.ground)


def _part(figure: Figure, role: str) -> str:
    side, _, name = role.partition("_")
    if role in (*TRUNK, "neck") or name == "shoulder":
        return "trunk"
    if name.endswith("leg"):
        is_last = figure.joints[role] == max(figure.joints.get(f"{side}_{p}", -1) for p in PARTS["leg"][:2])
        return f"{side}_foot" if is_last and f"{side}_foot" not in figure.joints else f"{side}_leg"
    return f"{side}_arm" if name.endswith("arm") else f"{side}_foot" if name == "toes" else role


def _skin_patches(t_pose: TPose) -> Iterator[tuple[str, _Patch]]:
    figure, leg = t_pose.figure, t_pose.figure.leg_length
    roles = {joint: role for role, joint in figure.joints.items()}
    digits = {joint for joint, _ in t_pose.any_digits.values()}
    owners = np.full(len(figure.rig), -1)
    parts = {}
    for joint in np.unique(figure.skin_joints).tolist():
        carriers = t_pose.kinematics.carriers(joint)
        below = list(itertools.takewhile(lambda above: above not in roles, carriers))
        if len(below) < len(carriers) and (digits.intersection(below) or not _dangles(figure, below)):
            owners[joint] = owner = next(above for above in carriers if above in roles or above in digits)
            parts[owner] = roles[carriers[len(below)]]
    heights = t_pose.skin_points(np.arange(len(figure.skin_joints))) @ figure.up - t_pose.ground
    for owner, role in parts.items():
        part = _part(figure, role)
        least = -np.inf if part.endswith("foot") else (_CUFF if role.endswith("lower_leg") else _HEM) * leg
        rows = (owners[figure.skin_joints] == owner) & ~figure.is_prop & (heights > least)
        if np.count_nonzero(rows) > 3:
            offsets = figure.skin_points[rows] - figure.rest[owner]
            yield part, _Patch(owner, offsets[np.unique(np.argmax(offsets @ _DIRECTIONS.T, axis=0))])


def _dangles(figure: Figure, way: list[int]) -> bool:
    """Whether the joints on the way up from some skin to the body are those of hair, a tail or cloth."""
    if not way:
        return False
    branch = figure.below(way[-1])
    if not set(branch).isdisjoint(figure.joints.values()):
        return False
    span = np.linalg.norm(np.ptp(figure.rest[branch], axis=0))
    is_chain = np.isin(branch, figure.rig.bones).sum() > 2 and span > 0.4 * figure.leg_length
    return bool(is_chain) or any(figure.labels[joint].part == "foreign" for joint in way)


def _bare_patches(figure: Figure) -> Iterator[tuple[str, _Patch]]:
    """Balls around the joints."""
    leg = figure.leg_length
    top = [figure.joints[role] for role in TRUNK if role in figure.joints] or [
        figure.joints["left_upper_leg"]
    ]
    for joint, part in ((top[0], "upper_leg"), (top[-1], "upper_arm")):
        yield "trunk", _Patch(joint, (figure.middle(part) - figure.rest[joint])[None], _TRUNK_RADIUS * leg)
    for role, joint in figure.joints.items():
        if role == "head" or role.endswith(("lower_arm", "hand", "lower_leg")):
            yield _part(figure, role), _Patch(joint, np.zeros((1, 3)), _LIMB_RADIUS * leg)
