"""The T-pose that all bodies share, whatever their rest pose."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.digits import find_any_digits, find_digits, flat_turns
from engine_plugin.anatomy.figure import LIMB_ROOTS, TRUNK, Figure
from engine_plugin.anatomy.ground import find_ground, standing_height
from engine_plugin.anatomy.limbs import PARTS, SIDES
from engine_plugin.anatomy.sampling import Takes
from engine_plugin.anatomy.skin import bind_pose
from engine_plugin.anatomy.straighten import foot_turn, hand_turn, trunk_turns
from engine_plugin.anatomy.vectors import flattened, length, turn_onto
from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats, Ints, frozen
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.quaternions import IDENTITY, multiply, rotate
from engine_plugin.assets.rig import Pose

# The roles that can carry each role, nearest last.
CARRIERS: dict[str, tuple[str, ...]] = {
    role: chain[:place]
    for chain in (
        (*TRUNK, "neck", "head"),
        *((*TRUNK, *(f"{side}_{part}" for part in ("shoulder", *PARTS["arm"]))) for side in SIDES),
        *(("hips", *(f"{side}_{part}" for part in (*PARTS["leg"], "toes"))) for side in SIDES),
    )
    for place, role in enumerate(chain)
}


class SolePoint(NamedTuple):
    joint: int
    offset: Floats  # from the joint, in model space in the T-pose


class TPose:
    """The rig standing straight and facing forward: arms out, palms down, feet flat and parallel.

    All is in model space. A spine keeps its natural curve, and collar bones their slope.

    turns: (joints, 4) the rotation that takes each joint from the rest pose to the T-pose. Turn a joint
        further by `q` with `multiply(q, turns[joint])`, and `kinematics` gives the local rotation for that.
    positions: (joints, 3) in the T-pose, with the soles on `ground`.
    pose: the T-pose as local transforms. `pose.matrices` are its model-space matrices.
    ground: the floor's height along `up`. It is 0 unless its own clips, `takes`, stand on another
        floor, or the rest pose is far from it. `grounded` says whether that is more than a guess.
    home: the spot that the figure stands over, at height 0.
    soles: three points under the left foot, and three under the right.
    set_turns: `turns` for just those joints whose local rotation changes.
    kinematics.leaders: joints that hang from the wrong parent, such as feet from the root or Biped's thighs
        from its spine, each with the joint that it should move with.
    """

    def __init__(self, figure: Figure, takes: Takes | None = None, home: Floats | None = None) -> None:
        self.figure, self.kinematics = figure, figure.kinematics
        self._find_leaders()
        self.set_turns = trunk_turns(figure) if figure.whole else {}
        for segment in figure.segments.values():
            self.set_turns[segment.joint] = turn_onto(
                segment.direction, segment.hinge, segment.t_direction, segment.t_hinge
            )
        for side in SIDES:
            self.set_turns |= hand_turn(figure, side, self.set_turns)
            self.set_turns |= foot_turn(figure, side, self.set_turns)
        if figure.posed:
            self.set_turns |= self._turns_from_bind_pose()
        joints = range(len(figure.rig))
        placed = self.kinematics.place(self.set_turns, joints)
        self.turns = frozen(np.array([placed[joint][0] for joint in joints]).reshape(-1, 4))
        self.positions = np.array([placed[joint][1] for joint in joints]).reshape(-1, 3)
        self.ground, self.grounded = 0.0, True
        self.home: Floats = np.zeros(3)
        self.soles: list[SolePoint] = []
        if figure.whole:
            self._stand_on_ground(takes)
        self.home = self.home if home is None else home
        frozen(self.positions)

    @cached_property
    def pose(self) -> Pose:
        rig, kinematics = self.figure.rig, self.kinematics
        translations, rotations = np.array(rig.rest_pose.translations), np.array(rig.rest_pose.rotations)
        for joint in {*self.set_turns, *kinematics.leaders}:
            parent = kinematics.parents[joint]
            above = (self.turns[parent], self.positions[parent]) if parent >= 0 else (IDENTITY, np.zeros(3))
            rotations[joint] = kinematics.local_rotation(joint, self.turns[joint], above[0])
            translations[joint] = kinematics.local_translation(joint, self.positions[joint], above)
        return Pose(rig, translations, rotations, rig.rest_pose.scales, rig.rest_pose.morph_weights)

    @cached_property
    def height(self) -> float:
        """From the soles to the crown."""
        figure = self.figure
        shoulders = float(self.positions[figure.joints["left_upper_arm"]] @ figure.up) - self.ground
        if "head" not in figure.joints:
            return shoulders
        head = figure.joints["head"]
        crown = float(self.positions[head] @ figure.up) - self.ground
        props = set(figure.skin_joints[figure.is_prop].tolist()) - {head}
        held = {joint for prop in props for joint in figure.below(prop)}
        markers = [
            joint
            for joint in figure.below(head)
            if joint not in held and length(self.positions[joint] - self.positions[head]) <= 1.5 * crown
        ]
        skull = self.skin_points(figure.body_rows(head))
        tops = [crown + self.ground, *(self.positions[markers] @ figure.up), *(skull @ figure.up)]
        top = float(max(tops)) - self.ground
        return top if top > 1.08 * crown else 1.12 * crown  # nothing marks the top of the head

    @cached_property
    def digits(self) -> dict[tuple[str, int, int], tuple[int, Floats]]:
        """By side, digit (0 is the thumb) and knuckle: the joint, and its turn in a flat hand."""
        return self._flat_hands(find_digits)

    @cached_property
    def any_digits(self) -> dict[tuple[str, int, int], tuple[int, Floats]]:
        """The same, also for mittens and for hands of few digits."""
        return self._flat_hands(find_any_digits)

    @cached_property
    def local_soles(self) -> Floats:
        """(6, 4): each of `soles` as a homogeneous point in the space of its joint."""
        return self._in_joint_spaces(self.soles)

    def middle(self, placed: Mapping[int, tuple[Floats, Floats]], part: str) -> Floats:
        """Midway between the left and the right `part`, as they are placed."""
        left, right = (placed[self.figure.joints[f"{side}_{part}"]][1] for side in SIDES)
        return (left + right) / 2

    def sole_points(self, placed: Mapping[int, tuple[Floats, Floats]]) -> list[Floats]:
        """Where `soles` are, given turns and positions such as `kinematics.place` returns."""
        points: list[Floats] = []
        for joint, offset in self.soles:
            turn, position = placed[joint]
            at_rest = rotate(quaternions.inverse(self.turns[joint]), offset)
            points.append(position + rotate(turn, at_rest))
        return points

    def _flat_hands(
        self, find: Callable[[Figure, str], list[list[int]]]
    ) -> dict[tuple[str, int, int], tuple[int, Floats]]:
        figure, found = self.figure, {}
        with_role = set(figure.joints.values())
        for side in SIDES:
            for digit, chain in enumerate(find(figure, side)):
                turns = flat_turns(figure, side, digit, chain, self.turns[chain[0]]) if chain else []
                # A thumb of two bones and an end marker lacks the bone that lies in the palm.
                first = int(not digit and len(chain) == 3 and figure.labels[chain[2]].part == "end")
                for knuckle, joint, turn in zip(range(first, 3), chain, turns, strict=False):
                    if joint not in with_role:
                        found[side, digit, knuckle] = joint, turn
        return found

    def _in_joint_spaces(self, points: list[SolePoint]) -> Floats:
        joints = [point.joint for point in points]
        offsets = rotate(quaternions.inverse(self.turns[joints]), [point.offset for point in points])
        to_joints = np.linalg.pinv(self.figure.rig.rest_pose.matrices[joints, :3, :3])
        return frozen(np.column_stack([np.einsum("jab,jb->ja", to_joints, offsets), np.ones(len(joints))]))

    def _carried_by_hips(self) -> list[int]:
        """The joints that move when the whole body does."""
        top = {self.figure.joints.get("hips")}
        moved: dict[int, bool] = {-1: False}
        for joint in range(len(self.figure.rig)):
            way = []
            while joint not in moved and joint not in top:
                way.append(joint)
                joint = self.kinematics.leaders.get(joint, self.kinematics.parents[joint])
            moved |= dict.fromkeys([*way, joint], moved.get(joint, True))
        return [joint for joint, moves in moved.items() if moves]

    def skin_points(self, rows: Ints) -> Floats:
        """These points of the mesh in the T-pose."""
        joints = self.figure.skin_joints[rows]
        offsets = rotate(self.turns[joints], self.figure.skin_points[rows] - self.figure.rest[joints])
        return np.asarray(self.positions[joints] + offsets)

    def _find_leaders(self) -> None:
        figure, kinematics = self.figure, self.kinematics
        with_role = set(figure.joints.values())
        for role, joint in figure.joints.items():
            carriers = [figure.joints[carrier] for carrier in CARRIERS[role] if carrier in figure.joints]
            actual = next((above for above in kinematics.lineage(joint)[1:] if above in with_role), None)
            if carriers and actual != carriers[-1]:
                kinematics.lead(joint, carriers[-1])
        if not any(figure.joints.get(f"{side}_upper_arm") in kinematics.leaders for side in SIDES):
            return
        # Where even the arms are loose, so are the face, the fingers and the ribs.
        settled = {above for joint in with_role for above in kinematics.lineage(joint)}
        members = sorted(with_role)
        for joint in np.unique(figure.skin_joints).tolist():
            if joint not in settled and with_role.isdisjoint(kinematics.lineage(joint)):
                centre = figure.skin_points[figure.skin_joints == joint].mean(axis=0)
                kinematics.lead(
                    joint, members[np.argmin(np.linalg.norm(figure.rest[members] - centre, axis=1))]
                )
                with_role.add(joint)

    def _turns_from_bind_pose(self) -> dict[int, Floats]:
        """Mid-stride, the head, back, hands and feet are guesswork. The pose of the skin shows them."""
        figure, rig = self.figure, self.figure.rig
        bound = bind_pose(rig, (figure.joints[role] for role in LIMB_ROOTS))
        if bound is None:
            return {}
        local = np.linalg.pinv(np.concatenate([bound, np.eye(4)[None]])[rig.parents]) @ bound
        try:
            standing = Figure(type(rig)(rig.names, rig.parents, *quaternions.decompose(local)), figure.joints)
        except ModelError:
            return {}
        if standing.posed:
            return {}
        joints = [joint for role, joint in figure.joints.items() if role not in figure.segments]
        to_bound = quaternions.decompose(bound[joints] @ np.linalg.pinv(rig.rest_pose.matrices[joints]))[1]
        reframe = quaternions.from_matrix(figure.frame @ standing.frame.T)
        turns = multiply(reframe, multiply(TPose(standing).turns[joints], to_bound))
        return dict(zip(joints, quaternions.unit_rotations(turns), strict=True))

    def _stand_on_ground(self, takes: Takes | None) -> None:
        figure, up, leg = self.figure, self.figure.up, self.figure.leg_length
        feet = [self._foot(side, leg) for side in SIDES]
        measured = [
            SolePoint(carrier, point - self.positions[carrier])
            for side, (joint, points) in zip(SIDES, feet, strict=True)
            for carrier, point in zip(
                (joint, joint, figure.joints.get(f"{side}_toes", joint)), points, strict=True
            )
        ]
        at_rest = min(float((figure.rest[joint] + offset) @ up) for joint, offset in measured[::3])
        self.ground, gap, self.grounded = find_ground(
            at_rest,
            self._height_in(takes, measured) if takes and takes.motions else None,
            leg,
            stands=not figure.posed and (takes is None or takes.rig is figure.rig),
            skinned=len(figure.body_rows(feet[0][0])) > 7,
        )
        self.home = flattened(figure.middle("upper_leg"), up)
        if figure.posed and length(self.home) < 0.3 * leg:  # only the sway of that stride
            self.home = np.zeros(3)
        self.soles = [SolePoint(joint, offset - up * gap) for joint, offset in measured]
        lowest = min(float((self.positions[joint] + offset) @ up) for joint, offset in self.soles)
        self.positions[self._carried_by_hips()] += up * (self.ground - lowest)

    def _height_in(self, takes: Takes, soles: list[SolePoint]) -> float | None:
        figure = self.figure
        matrices = takes.matrices([*(s.joint for s in soles), *(figure.joints[r] for r in LIMB_ROOTS)], 16)
        points = np.einsum("ctjab,jb->ctja", matrices[:, :, :6, :3], self._in_joint_spaces(soles))
        sockets = matrices[:, :, 6:, :3, 3]
        back = quaternions.normalize(sockets[:, :, :2].sum(axis=2) - sockets[:, :, 2:].sum(axis=2))
        return standing_height((points @ figure.up).min(axis=2), back @ figure.up, figure.leg_length)

    def _foot(self, side: str, leg: float) -> tuple[int, list[Floats]]:
        """The joint that carries a sole, and the heel, ball and tip of that sole in the T-pose."""
        figure, up, forward = self.figure, self.figure.up, self.figure.forward
        if f"{side}_foot" not in figure.joints:
            last = figure.segments.get(f"{side}_lower_leg", figure.segments[f"{side}_upper_leg"])
            end = self.positions[last.joint] - up * last.length
            along = (self.skin_points(figure.body_rows(last.joint)) - end) @ forward
            heel, tip = float(along.min(initial=0)), float(along.max(initial=0))
            return last.joint, [end + forward * reach for reach in (heel, 0, tip)]
        foot = figure.joints[f"{side}_foot"]
        ankle, members = self.positions[foot], figure.below(foot)
        points = (
            self.skin_points(np.flatnonzero(np.isin(figure.skin_joints, members) & ~figure.is_prop)) - ankle
        )
        if len(points) < 8:
            points = self.positions[members] - ankle
            if len(members) == 1:
                points = np.array([np.zeros(3), leg * (0.15 * forward - 0.08 * up)])
        heel, tip = float((points @ forward).min()), float((points @ forward).max())
        toes = figure.joints.get(f"{side}_toes")
        ball = tip if toes is None else float((self.positions[toes] - ankle) @ forward)
        floor = ankle + up * float((points @ up).min())
        return foot, [floor + forward * along for along in (0.7 * heel, ball, ball + 0.7 * (tip - ball))]
