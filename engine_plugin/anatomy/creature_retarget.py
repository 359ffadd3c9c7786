"""Moves a clip between creatures of one build."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from engine_plugin.anatomy.anatomy import is_creature, is_humanoid
from engine_plugin.anatomy.build import Build, build_of
from engine_plugin.anatomy.carriage import Carriage
from engine_plugin.anatomy.channels import orientations, transferred
from engine_plugin.anatomy.creature_leg import reach
from engine_plugin.anatomy.sampling import before_jumps, joint_matrices
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.binding import lost_morphs, morph_channels, shared_joints
from engine_plugin.assets.clip import Clip, curves_of, rekeyed
from engine_plugin.assets.curves import Channel
from engine_plugin.assets.immutable import replaced
from engine_plugin.assets.quaternions import (
    IDENTITY,
    align_signs,
    from_axis_angle,
    from_matrix,
    inverse,
    multiply,
    rotate,
    slerp,
)
from engine_plugin.assets.rig import Rig

_UP = np.array([0.0, 1.0, 0.0])
_LIFTED = 0.3  # A foot that is this many units high goes with the body.


def describe(rig: Rig) -> str:
    if is_creature(rig):
        return f"has {build_of(rig).kind}"
    return "is a humanoid" if is_humanoid(rig) else "is no creature"


def are_alike(one: Rig, other: Rig) -> bool:
    return is_creature(one) and describe(one) == describe(other)


def retarget_creature(clip: Clip, rig: Rig, times: Floats) -> Clip:
    """The trunk turns as the source's does, and the feet go where its feet go, in proportion."""
    transfer = _Transfer(clip, build_of(rig), times)
    source, target = transfer.source, transfer.target
    driven = {above for joint in transfer.turns for above in target.kinematics.lineage(joint)}
    driven |= {below for leg in target.parts.legs for below in target.below(leg[0])}
    driven |= {below for wing in target.parts.wings for below in wing}
    twins = {a: b for a, b in shared_joints(clip.rig, rig).items() if b not in driven}
    space = transfer.ratio * target.frame @ source.frame.T
    named = [
        transferred(channel, clip.rig.rest_pose, rig.rest_pose, twins[int(channel.target)], space)
        for channel in clip.channels
        if channel.path != "morph" and channel.target in twins
    ]
    parts = source.parts
    read = {above for joint in transfer.read for above in source.kinematics.lineage(joint)} | set(twins)
    read |= {below for leg in parts.legs for below in source.below(leg[0])}
    moving = {int(joint) for g in curves_of(clip) if g.path != "morph" for joint in g.targets[g.moving()]}
    lost = [clip.rig.names[joint] for joint in sorted(moving & set(source.skin_joints.tolist()) - read)]
    channels = [*named, *morph_channels(clip.channels, clip.rig, rig), *transfer.channels()]
    return replaced(
        rekeyed(clip, rig, channels), unmatched=(*lost, *lost_morphs(clip.channels, clip.rig, rig))
    )


class _Transfer:
    """`turns` and `shifts` pose the target, as `Kinematics.place` takes them, with a row for each time."""

    def __init__(self, clip: Clip, target: Build, times: Floats) -> None:
        source = self.source = build_of(clip.rig)
        self.target, self.times, parts = target, times, source.parts
        chains = source.axis, *parts.legs, *parts.wings, *parts.tails
        self.read = sorted({joint for chain in chains for joint in chain})
        matrices = joint_matrices(clip.rig, curves_of(clip), self.read, before_jumps(times))
        moves = matrices @ np.linalg.pinv(clip.rig.rest_pose.matrices[self.read])
        self._moves = dict(zip(self.read, moves.swapaxes(0, 1), strict=True))
        self._onto = target.frame @ source.frame.T
        self.ratio = _height(target) / _height(source)
        self.turns: dict[int, Floats] = {}
        self.shifts: dict[int, Floats] = {}

        self._turn_axis()
        for theirs, ours in zip(parts.wings, target.parts.wings, strict=False):
            self._copy(theirs, ours, [self._turn(joint) for joint in theirs])
        for tail in target.parts.tails[1:]:
            main = target.parts.tails[0]
            self.turns |= {
                joint: self.turns[main[at * len(main) // len(tail)]] for at, joint in enumerate(tail)
            }
        if parts.legs:
            self._stand()
        else:
            placed = target.kinematics.place(self.turns, target.axis)
            goal = np.mean([self._moved(joint, source.rest[joint]) for joint in source.axis], axis=0)
            goal += target.rest[target.axis].mean(axis=0) - self._mapped(
                source.rest[source.axis].mean(axis=0)
            )
            self._carry(goal - self._mean([placed[joint][1] for joint in target.axis]))

    def channels(self) -> Iterator[Channel]:
        kinematics, count = self.target.kinematics, len(self.times)
        keyed = sorted({*self.turns, *self.shifts, *kinematics.leaders})
        placed = kinematics.place(self.turns, [*keyed, *(kinematics.parents[j] for j in keyed)], self.shifts)
        for joint in keyed:
            (turn, position), parent = placed[joint], placed[kinematics.parents[joint]]
            rotations = np.broadcast_to(kinematics.local_rotation(joint, turn, parent[0]), (count, 4))
            yield Channel(joint, "rotation", self.times, align_signs(rotations))
            if joint in self.shifts or joint in kinematics.leaders:
                translations = kinematics.local_translation(joint, position, parent)
                yield Channel(joint, "translation", self.times, np.broadcast_to(translations, (count, 3)))

    def _turn(self, joint: int) -> Floats:
        """That of a source's joint, in the target's model space."""
        return from_matrix(self._onto @ orientations(self._moves[joint][:, :3, :3]) @ self._onto.T)

    def _mapped(self, points: Floats) -> Floats:
        return np.asarray(self.target.spot + self.ratio * (points - self.source.spot) @ self._onto.T)

    def _moved(self, joint: int, point: Floats) -> Floats:
        """Where the source's joint takes a point of the rest pose, in the target's model space."""
        return self._mapped(self._moves[joint][:, :3] @ np.append(point, 1))

    def _mean(self, places: Sequence[Floats]) -> Floats:
        return np.asarray(np.mean([np.broadcast_to(at, (len(self.times), 3)) for at in places], axis=0))

    def _carry(self, step: Floats) -> None:
        for root in set(self.target.roots) - self.target.kinematics.leaders.keys():
            self.shifts[root] = self.shifts.get(root, 0) + step

    def _copy(self, theirs: Sequence[int], ours: Sequence[int], turns: list[Floats]) -> None:
        """Spreads the turns of one chain over another, whatever their numbers of joints."""
        places = np.interp(_shares(self.target, ours), _shares(self.source, theirs), range(len(theirs)))
        for joint, place in zip(ours, places.tolist(), strict=True):
            self.turns[joint] = slerp(turns[int(place)], turns[math.ceil(place)], place % 1)

    def _turn_axis(self) -> None:
        """Each keeps its own way of carrying its tail and neck."""
        source, target, left = self.source, self.target, self.target.frame[:, 0]
        theirs, ours = (
            dict(zip(b.axis, from_axis_angle(left, Carriage(b).pitch), strict=True)) for b in (source, target)
        )
        for given, wanted in zip(_sections(source), _sections(target), strict=True):
            if wanted[0]:
                chain = given[0] or given[1]
                self._copy(chain, wanted[0], [multiply(self._turn(j), inverse(theirs[j])) for j in chain])
        for joint in target.axis:
            self.turns[joint] = multiply(self.turns[joint], ours[joint])

    def _stand(self) -> None:
        source, target = self.source, self.target
        legs = range(len(target.parts.legs))
        tops = [leg[0] for leg in target.parts.legs]
        trunk = target.kinematics.place(self.turns, tops)
        feet, misses, weights = [], [], []
        for index, top in zip(legs, tops, strict=True):
            carried = np.broadcast_to(trunk[top][0], (len(self.times), 4))
            ankle, turn, lift, follow = self._foot(index, carried)
            hip = source.parts.legs[index][0]
            offset = rotate(follow, target.rest[top] - self._mapped(source.rest[hip]))
            feet.append((ankle, turn, carried))
            misses.append(self._moved(hip, source.rest[hip]) + offset - trunk[top][1])
            weights.append(np.broadcast_to(1.02 - lift[:, None], misses[-1].shape))
        self._carry(np.average(misses, axis=0, weights=np.array(weights)))
        self._carry(np.outer(self._sunk(target.parts.spine)[0], _UP))
        head = [] if target.parts.head is None else [target.parts.head]
        for chain in ([*target.parts.neck, *head], *target.parts.tails):
            for _ in range(3 * bool(chain)):
                self._lift(chain)
        placed = target.kinematics.place(self.turns, tops, self.shifts)
        for index, top in zip(legs, tops, strict=True):
            ankle, turn, carried = feet[index]
            turns, glide = reach(target, index, ankle - placed[top][1], carried)
            self.turns |= turns if target.pegs[index] else turns | {target.parts.legs[index][-1]: turn}
            self.shifts[top] = self.shifts.get(top, 0) + glide

    def _foot(self, index: int, carried: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The ankle and the foot's turn, how far it is lifted from 0 to 1, and the turn of its home."""
        source, target = self.source, self.target
        has_foot = not (source.pegs[index] or target.pegs[index])
        joint = source.hinges[index][-1] if source.pegs[index] else source.parts.legs[index][-1]
        turn = self._turn(joint) if has_foot else np.tile(IDENTITY, (len(self.times), 1))
        theirs, ours = _sole(source, index) @ self._onto.T * self.ratio, _sole(target, index)
        ankle = self._moved(joint, source.ankles[index])
        height = np.maximum(ankle[:, 1] + _lowest(turn, theirs) - target.spot[1], 0)
        lift = np.clip(height / (_LIFTED * target.unit), 0, 1)
        # A planted foot stays where it is, however the trunk sways over it.
        left = rotate(carried, target.frame[:, 0])
        yaw = np.unwrap(np.arctan2(-left @ target.frame[:, 2], left @ target.frame[:, 0]))
        lying = np.clip(3 * np.abs(left[:, 1]) - 1, 0, 1)
        follow = slerp(
            from_axis_angle(_UP, np.sign(yaw) * np.maximum(np.abs(yaw) - 0.3, 0)),
            carried,
            np.maximum(lift**2, lying),
        )
        home = rotate(follow, target.homes[index] - self._mapped(source.homes[index]))
        toes = [sole[np.argmax(sole @ (target.frame[:, 2] - 3 * _UP))] for sole in (theirs, ours)]
        ankle = ankle + home + rotate(turn, toes[0] - toes[1]) - rotate(follow, toes[0] - toes[1])
        standing = target.spot[1] + height - _lowest(turn, ours)
        ankle[:, 1] = np.maximum(standing + (ankle[:, 1] - standing) * lift**2, standing - height)
        return ankle, turn, lift, follow

    def _sunk(self, chain: Sequence[int]) -> tuple[Floats, Floats]:
        """How far the skin of these joints is below the ground, and its lowest point."""
        target, count = self.target, len(self.times)
        others = {
            *target.axis,
            *(leg[0] for leg in target.parts.legs),
            *(wing[0] for wing in target.parts.wings),
        }
        owners = np.array(
            [
                next((j for j in target.kinematics.carriers(joint) if j in others or j in chain), -1)
                for joint in range(len(target.rig))
            ]
        )
        placed, points = (
            target.kinematics.place(self.turns, chain, self.shifts),
            [np.tile((0, np.inf, 0), (count, 1, 1))],
        )
        for joint in chain:
            own = target.skin_points[owners[target.skin_joints] == joint] - target.rest[joint]
            turn, position = (np.broadcast_to(at, (count, at.shape[-1]))[:, None] for at in placed[joint])
            points.append(position + rotate(turn, own[:: len(own) // 64 + 1]))
        skin = np.concatenate(points, axis=1)
        lowest = skin[np.arange(count), skin[..., 1].argmin(axis=1)]
        return np.maximum(target.spot[1] - lowest[:, 1], 0), np.nan_to_num(lowest, posinf=0)

    def _lift(self, chain: Sequence[int]) -> None:
        """Swings a neck or a tail up out of the ground."""
        depth, point = self._sunk(chain)
        arm = point - self.target.kinematics.place(self.turns, chain[:1], self.shifts)[chain[0]][1]
        lever = np.linalg.norm(arm, axis=1) + 1e-30
        angle = np.arcsin(np.clip((arm[:, 1] + depth) / lever, -1, 1)) - np.arcsin(arm[:, 1] / lever)
        # It turns no further than its lever warrants, since the side of a point straight below is a toss-up.
        turn = from_axis_angle(
            np.cross(arm, _UP) + 1e-9 * lever[:, None],
            np.minimum(angle, 2 * np.hypot(arm[:, 0], arm[:, 2]) / lever),
        )
        self.turns |= {joint: multiply(turn, self.turns[joint]) for joint in chain}


def _height(build: Build) -> float:
    """That of the hips. Without legs, or on sprawling ones, it is the build's unit."""
    if not build.parts.legs or any(build.sprawls):
        return build.unit
    return max(
        float(np.mean([build.rest[leg[0], 1] for leg in build.parts.legs]) - build.spot[1]), 0.5 * build.unit
    )


def _sections(build: Build) -> list[tuple[Sequence[int], Sequence[int]]]:
    """The stretches of the axis, each with what stands in for it if it is empty."""
    parts = build.parts
    if not parts.legs:
        return [(build.axis, ())]
    spine, head = parts.spine or build.axis, build.axis[-1:] * (parts.head is not None)
    tail = parts.tails[0] if parts.tails else ()
    return [(spine, ()), (tail, spine[:1]), (parts.neck, build.axis[-1:]), (head, build.axis[-1:])]


def _shares(build: Build, chain: Sequence[int]) -> Floats:
    along = np.cumsum([0, *np.linalg.norm(np.diff(build.rest[list(chain)], axis=0), axis=1)])
    return np.asarray(along / along[-1] if along[-1] else along + 0.5)


def _sole(build: Build, index: int) -> Floats:
    """The skin of a foot, from its ankle."""
    return (
        np.zeros((1, 3))
        if build.pegs[index]
        else build.skin(build.parts.legs[index][-1]) - build.ankles[index]
    )


def _lowest(turns: Floats, points: Floats) -> Floats:
    return np.asarray((rotate(inverse(turns), _UP) @ points.T).min(axis=1))
