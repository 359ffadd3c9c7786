"""How a creature carries its tail, neck and wings, which its rest pose may hold straight out."""

import math

import numpy as np

from engine_plugin.anatomy.build import Build
from engine_plugin.anatomy.vectors import length, turn_onto, unit
from engine_plugin.assets.arrays import Floats

_SPREAD = 0.6  # A wing is spread if it reaches this share of its length to the side.
# Shares of a wing's length, and how far back from straight out each part points when folded, in radians.
_FOLD = (0.1, 0.25, 0.45, 0.7), (1.45, 1.0, 1.8, 1.9)


class Carriage:
    """Each array has an entry for each joint of the build's axis.

    `tail` and `neck` tell how far along that part it is, from 0 to 1. `trunk` runs from -1 at the hips to 1
    at the shoulders, and `head` is 1 for the head alone. `pitch` is its turn from rest when the creature
    stands, of which `droop` is the tail's hanging. `trains` has the pitch of each other branch that would
    drag, such as a plume.
    """

    def __init__(self, build: Build) -> None:
        self.build, parts, along = build, build.parts, build.along
        spine = [along[build.axis.index(joint)] for joint in parts.spine] or [0.0]
        rear, front = min(spine), max(spine)
        self.tail = np.clip((rear - along) / (rear or 1), 0, 1)
        self.trunk = np.clip(2 * (along - rear) / ((front - rear) or 1) - 1, -1, 1) * (front > rear)
        self.neck = np.clip((along - front) / ((along[-1:].sum() - front) or 1), 0, 1)
        self.head = np.array([float(joint == parts.head) for joint in build.axis])
        lift = self._lift(parts.tails[0][0]) if parts.tails else 0.0
        self.trains = self._trains()
        self.droop = 0 * self.tail if lift else self._droop() * np.sqrt(self.tail)
        self.pitch = lift * (self.tail > 0) + self.droop + self._upright()

    def _droop(self) -> float:
        """The pitch that lets a thin tail hang, if it rests straight out. A thick one is carried."""
        build = self.build
        if not build.parts.tails or len(build.parts.legs) != 4 or any(build.sprawls):
            return 0.0
        tail = list(build.parts.tails[0])
        span = build.rest[tail[-1]] - build.rest[tail[0]]
        whole = np.linalg.norm(np.diff(build.rest[tail], axis=0), axis=1).sum()
        skin = build.skin(tail[0]) @ build.frame[:, 0]
        is_thin = len(skin) > 0 and np.ptp(skin) < 0.4 * build.extents[0]
        return -1.1 * bool(is_thin and -span @ build.frame[:, 2] > 0.93 * whole > 0)

    def _upright(self) -> Floats:
        """The pitches that stand a bird up, if it rests as it flies."""
        build = self.build
        if not (build.parts.wings and len(build.parts.legs) == 2 and build.parts.spine):
            return np.zeros(len(build.axis))
        rise = unit(build.rest[build.axis[-1]] - build.rest[build.parts.spine[0]])[1]
        lack = float(np.clip(0.75 - math.asin(rise), 0, 0.6))
        return np.asarray(-lack * (1 - self.head) * (0.3 * (1 - self.tail) + 1.45 * np.sqrt(self.neck)))

    def _trains(self) -> dict[int, float]:
        build, parts = self.build, self.build.parts
        members = (*build.axis, *(chain[0] for chain in (*parts.legs, *parts.wings, *parts.tails)))
        taken = {above for joint in members for above in build.kinematics.lineage(joint)}
        roots = [
            j for j, parent in enumerate(build.kinematics.parents) if parent in parts.spine and j not in taken
        ]
        return {root: lift for root in roots if (lift := self._lift(root))}

    def _lift(self, root: int) -> float:
        """The pitch that takes what trails from this joint off the ground."""
        build = self.build
        _, up, back = ((build.skin(root) - build.rest[root]) @ build.frame * (1, 1, -1)).T
        room = build.rest[root, 1] - build.spot[1]
        angles = np.linspace(0, 0.8, 17).tolist() if build.parts.legs else []
        return next((a for a in angles if (up * math.cos(a) + back * math.sin(a) > -room).all()), 0.0)

    def folded(self, wing: tuple[int, ...], side: int) -> dict[int, Floats]:
        """Turns that lay a spread wing back along the flank, with its trailing edge down."""
        build, (left, up, forward) = self.build, self.build.frame.T
        bones = np.diff(build.rest[list(wing)], axis=0)
        lengths = np.linalg.norm(bones, axis=1)
        span = build.rest[wing[-1]] - build.rest[wing[0]]
        if not len(bones) or -span @ forward > (1 - _SPREAD / 3) * np.linalg.norm(span) or lengths.sum() == 0:
            return {}
        # It folds in its own plane, which drapes over the flank. The trailing edge ends towards the spine.
        out, turns = unit(0.75 * side * left - 0.66 * up), {}
        middles = (np.cumsum(lengths) - lengths / 2) / lengths.sum()
        for joint, bone, angle in zip(wing, bones, np.interp(middles, *_FOLD).tolist(), strict=False):
            way = math.cos(angle) * out - math.sin(angle) * forward
            trailing = -forward if abs(unit(bone) @ forward) < 0.9 else -side * left
            chord = -math.cos(angle) * forward - math.sin(angle) * out
            turns[joint] = turn_onto(bone if length(bone) else span, trailing, way, chord)
        return turns
