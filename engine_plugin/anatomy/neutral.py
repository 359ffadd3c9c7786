"""The T-pose of a rig whose rest pose is a frame of some motion: in mid-stride, turned, seated or fallen.

Such a rest pose says neither where the character stands nor which way it faces, so its clips tell that. The
body is measured in the pose of its skin, or else in the frame that is nearest to standing.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.channels import orientations
from engine_plugin.anatomy.figure import LIMB_ROOTS, Figure
from engine_plugin.anatomy.humanoid import figure_of, t_pose_of
from engine_plugin.anatomy.limbs import PARTS, SIDES
from engine_plugin.anatomy.sampling import Takes, joint_matrices
from engine_plugin.anatomy.skin import bind_pose
from engine_plugin.anatomy.t_pose import TPose
from engine_plugin.anatomy.vectors import cross, degrees_between, flattened, length, snapped, turn_onto, unit
from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.clip import Clip, curves_of
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Rig, skin_of, with_skin

_SAMPLES = 48  # Of each clip.
_ONE_MOVE = 2.5  # In leg lengths: a fall or a lunge goes no farther.
_EXACT = 0.02  # In leg lengths.
_NEAR = 0.3  # In leg lengths: a pelvis this near to a spot stands over it.
_UPRIGHT, _LYING = 5, 65  # In degrees from upright.
_, _Y, _Z = np.eye(3)


def neutral_t_pose(rig: Rig) -> TPose:
    """`t_pose_of(rig)`, unless its rest pose is a frame. Then `figure.rig` is a twin that rests standing."""
    return derived(rig, "neutral t-pose", lambda: _neutral(Takes(rig, skin_of(rig).motions)))


def clip_t_pose(clip: Clip) -> TPose:
    """The same for a clip's rig. If the rig knows no clips of its own, this one takes their place."""
    if skin_of(clip.rig).motions:
        return neutral_t_pose(clip.rig)
    takes = Takes(clip.rig, ((clip.duration, curves_of(clip)),))
    return derived(clip, "neutral t-pose", lambda: _neutral(takes))


def borrowed_t_pose(clip: Clip, model: TPose, twins: Mapping[int, int]) -> TPose:
    """The clip's rig with its own bones, at rest as `model` is. Their `twins` must have the same axes."""
    rig, own, other = clip.rig, clip_t_pose(clip), model.figure
    figure, rest = own.figure, own.figure.rig.rest_pose
    hips, parents = figure.joints["hips"], own.kinematics.parents
    rotations = np.array(rest.rotations)
    above = set(own.kinematics.lineage(hips))
    for joint, twin in twins.items():
        if joint not in above and twins.get(parents[joint]) == model.kinematics.parents[twin]:
            rotations[joint] = other.rig.rest_pose.rotations[twin]
    wanted = figure.frame @ other.frame.T @ orientations(other.rig.rest_pose.matrices[twins[hips]])
    turn = quaternions.from_matrix(wanted @ orientations(rest.matrices[hips]).T)
    rotations[hips] = own.kinematics.local_rotation(hips, turn, quaternions.IDENTITY)
    twin_rig = Rig(
        rig.names,
        rig.parents,
        rest.translations,
        rotations,
        rest.scales,
        morphs=rig.morphs,
        bones=rig.bones.tolist(),
    )
    takes = Takes(rig, skin_of(rig).motions or ((clip.duration, curves_of(clip)),))
    standing = Figure(with_skin(twin_rig, skin_of(rig)), figure.joints, figure.frame)
    return TPose(standing, takes, own.home)


class _Frames(NamedTuple):
    """Where the joints with roles are in some frames of the clips."""

    at: dict[str, Floats]  # By role, (frames, 3).

    def middle(self, part: str) -> Floats:
        return (self.at[f"left_{part}"] + self.at[f"right_{part}"]) / 2

    def left(self) -> Floats:
        lines = [self.at[f"left_{part}"] - self.at[f"right_{part}"] for part in ("upper_leg", "upper_arm")]
        return quaternions.normalize(quaternions.normalize(lines).sum(axis=0))


def _neutral(takes: Takes) -> TPose:
    rig = takes.rig
    figure = figure_of(rig)
    if not figure.whole or "hips" not in figure.joints:
        return t_pose_of(rig)
    leans = _leans(figure)
    if not figure.posed and not leans and _is_at_home(figure):
        return t_pose_of(rig)
    joints = list(figure.joints.values())
    if takes.motions:
        positions = takes.matrices(joints, _SAMPLES)[..., :3, 3].reshape(-1, len(joints), 3)
    else:
        positions = figure.rest[joints][None]
    if not figure.posed:
        nearest = np.abs(positions - figure.rest[joints]).max(axis=(1, 2))
        if not takes.motions or nearest.min() > 0.5 * _NEAR * figure.leg_length:
            return t_pose_of(rig)  # It is no frame of the clips.
        if leans:
            figure = Figure(rig, figure.joints, np.eye(3), posed=True)
        elif nearest[0] < _NEAR * figure.leg_length:
            return t_pose_of(rig)  # The clips start from it.

    frames = _Frames(dict(zip(figure.joints, positions.swapaxes(0, 1), strict=True)))
    axes, home = _axes(figure, frames), _home(figure, frames)
    try:
        if (bound := _bound(figure)) is not None:
            standing = _figure(figure, bound, axes, home, is_level=False)
            if not standing.posed:
                return TPose(standing, takes)
        matrices = rig.rest_pose.matrices
        if takes.motions:
            take, sample = divmod(int(np.argmin(_unlike_standing(figure, frames))), _SAMPLES)
            duration, curves = takes.motions[take]
            time = np.array([duration * sample / (_SAMPLES - 1)])
            matrices = joint_matrices(rig, curves, range(len(rig)), time)[0]
        return TPose(_figure(figure, matrices, axes, home, is_level=True), takes)
    except ModelError:  # A pose with scales of zero cannot be rested in.
        return t_pose_of(rig)


def _leans(figure: Figure) -> bool:
    """Whether a body may be falling or swimming, with its two sides too alike to show the motion."""
    ends = "foot" if {"left_foot", "right_foot"} <= figure.joints.keys() else "upper_leg"
    if degrees_between(figure.middle("upper_arm") - figure.middle(ends), _Y) < _UPRIGHT:
        return False
    body, leg = list(figure.joints.values()), figure.leg_length
    bound = _bound(figure)
    if bound is not None and np.abs(bound[body, :3, 3] - figure.rest[body]).max() < _EXACT * leg:
        return False  # It rests as its skin was bound.
    if abs(figure.up[1]) > 0.9 or np.abs(figure.up).max() < 1:
        return True
    # A figure that stands along another axis has its feet on that floor, or its hips at the origin.
    floor = float((figure.rest[body] @ figure.up).min())
    return abs(floor) > _NEAR * leg and length(figure.at("hips")) > _EXACT * leg


def _is_at_home(figure: Figure) -> bool:
    """Whether it rests over the origin and faces the way that glTF has it."""
    aside = length(flattened(figure.middle("upper_leg"), figure.up))
    return aside < _NEAR * figure.leg_length and figure.forward[2] == 1


def _axes(figure: Figure, frames: _Frames) -> Floats:
    """Left, up and forward as columns. A character faces the axis that its clips start nearest to."""
    heading = cross(frames.left()[::_SAMPLES].sum(axis=0), figure.up)
    if length(heading) < 0.3:  # It starts on its side.
        heading = _Z if figure.up[1] == 1 else figure.forward
    # A fighter's stance turns the body well away from where it faces.
    forward = _Z if figure.up[1] == 1 and degrees_between(heading, _Z) < 70 else snapped(heading, 46)
    forward = unit(flattened(forward, figure.up))
    return np.column_stack([cross(figure.up, forward), figure.up, forward])


def _home(figure: Figure, frames: _Frames) -> Floats:
    """The origin, unless the clips keep away from it. Then it is where they start."""
    pelvis = frames.middle("upper_leg")
    level = pelvis - np.outer(pelvis @ figure.up, figure.up)
    # One pose alone may be the end of a fall or a lunge.
    reach = (2 * _NEAR if len(level) > 1 else _ONE_MOVE) * figure.leg_length
    return np.zeros(3) if np.linalg.norm(level, axis=1).min() < reach else level[0]


def _unlike_standing(figure: Figure, frames: _Frames) -> Floats:
    """For each frame, how far it is from an upright back over straight legs and a flat foot."""
    up, at = figure.up, frames.at
    back = quaternions.normalize(frames.middle("upper_arm") - frames.middle("upper_leg"))
    across = [quaternions.normalize(at[f"left_{p}"] - at[f"right_{p}"]) for p in ("upper_leg", "upper_arm")]
    flaw = 2 * np.linalg.norm(back - up, axis=1) + np.linalg.norm(across[0] - across[1], axis=1)
    ankles = []
    for side in SIDES:
        leg = [at[role] for part in PARTS["leg"] if (role := f"{side}_{part}") in at]
        for bone in np.diff(leg, axis=0):
            flaw += 0.25 * np.linalg.norm(quaternions.normalize(bone) + up, axis=1)
        ankles.append(leg[-1] @ up / figure.leg_length)
    lower = np.min(ankles, axis=0)
    return np.asarray(flaw + 4 * np.minimum(np.abs(lower - np.percentile(lower, 20)), 0.15))


def _bound(figure: Figure) -> Floats | None:
    """The pose of the skin, moved and scaled so that its hips are those of the rest pose."""
    bound = bind_pose(figure.rig, (figure.joints[role] for role in LIMB_ROOTS))
    if bound is None:
        return None
    hips = figure.joints["hips"]
    return np.asarray(figure.rig.rest_pose.matrices[hips] @ np.linalg.pinv(bound[hips]) @ bound)


def _figure(figure: Figure, matrices: Floats, axes: Floats, home: Floats, *, is_level: bool) -> Figure:
    """The body in this pose, turned to `axes` and moved over `home`. A pose that `is_level` stays so."""
    rig, (left, up, _) = figure.rig, axes.T
    body = list(figure.joints.values())
    pose = _Frames({role: matrices[joint, :3, 3] for role, joint in figure.joints.items()})
    back = pose.middle("upper_arm") - pose.middle("upper_leg")
    if not is_level:  # A skin was bound upright along some axis of its own.
        bound = bind_pose(rig, ())
        assert bound is not None
        hips = figure.joints["hips"]
        linear = (matrices[hips] @ np.linalg.pinv(bound[hips]))[:3, :3]
        back = linear @ snapped(np.linalg.pinv(linear) @ back, 30)
    elif degrees_between(back, up) < _LYING:
        back = up
    move = quaternions.compose(np.zeros(3), turn_onto(back, pose.left(), up, left), np.ones(3))
    turned = matrices[body, :3, 3] @ move[:3, :3].T
    lowest = (figure.rest[body] @ up).min() - (turned @ up).min()
    move[:3, 3] = home - flattened(move[:3, :3] @ pose.middle("upper_leg"), up) + lowest * up

    # What is above the hips or beside the body stays at rest, so that clips need not key it.
    above = set(figure.kinematics.lineage(figure.joints["hips"])[1:])
    moved = {*body, *skin_of(rig).joints.tolist()} & {*body, *rig.bones.tolist()}
    placed = np.concatenate([move @ matrices, np.eye(4)[None]])
    for joint, parent in enumerate(rig.parents.tolist()):
        if parent in moved - above:
            moved.add(joint)
        elif joint not in moved or joint in above:
            placed[joint] = rig.rest_pose.matrices[joint]
    like = figure if is_level else None
    return Figure(_twin(rig, placed[:-1]), figure.joints, axes, posed=is_level, like=like)


def _twin(rig: Rig, matrices: Floats) -> Rig:
    """The rig at rest in these model-space matrices. Its scales keep their signs, so that keys hold."""
    signs = np.where(rig.rest_pose.scales < 0, -1.0, 1.0)
    local = np.linalg.pinv(np.concatenate([matrices, np.eye(4)[None]])[rig.parents]) @ matrices
    local[:, :3, :3] *= signs[:, None]
    translations, rotations, scales = quaternions.decompose(local)
    bones = rig.bones.tolist()
    twin = Rig(
        rig.names, rig.parents, translations, rotations, scales * signs, morphs=rig.morphs, bones=bones
    )
    return with_skin(twin, skin_of(rig))
