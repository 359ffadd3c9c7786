"""Puts the parts of one model on another."""

import warnings
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.anatomy import axes_of, is_humanoid
from engine_plugin.anatomy.extending import with_extras
from engine_plugin.anatomy.humanoid import figure_of, joint_index, role_joints, t_pose_of
from engine_plugin.anatomy.tailoring import Fit, fit_joints
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.binding import match_morph
from engine_plugin.assets.clip import on_rig
from engine_plugin.assets.errors import ModelError, ModelWarning, unknown_name
from engine_plugin.assets.immutable import derived, replaced
from engine_plugin.assets.mesh import Mesh, made_for, morphs_used
from engine_plugin.assets.model import Model, declared_boxes
from engine_plugin.assets.quaternions import to_matrix
from engine_plugin.assets.rebinding import MISFIT, Move, used_joints
from engine_plugin.assets.rig import Joint, Rig, identity_of, skin_of, with_skin
from engine_plugin.assets.skin_sample import NO_SKIN

_ROOM = 1.18  # A loose piece is so much wider than what it covers.


class Piece(NamedTuple):
    """One part, as a model on the rig that wears it."""

    model: Model
    notes: list[str]  # What the user should be warned of.


def with_parts(
    model: Model, other: Model, parts: Sequence[str], replace: Iterable[str], joint: Joint | None
) -> Model:
    chosen, dropped = chosen_parts(other, parts), set(part_names(replace, [m.name for m in model.meshes]))
    kept = [mesh for mesh in model.meshes if mesh.name not in dropped]
    meshes = [mesh for mesh in other.meshes if mesh.name in chosen]
    fit = _fit(model.rig, other, meshes, joint)
    rig, fit, morphs = with_extras(model.rig, other.rig, meshes, fit, adds_joints=joint is None)
    taken = {mesh.name for mesh in kept}
    worn = [
        replaced(mesh, name=f"{other.name}.{mesh.name}") if mesh.name in taken else mesh
        for mesh in _moved(rig, other, meshes, fit, morphs)
    ]
    notes = _notes(model.rig, other, meshes, fit)
    warn_of(model, notes)
    # The skin is sampled again, since boots or a hat move the soles and the crown.
    rig = with_skin(rig, NO_SKIN._replace(motions=skin_of(model.rig).motions))
    dressed = Model(
        rig,
        [made_for(mesh, rig) for mesh in (*kept, *worn)],
        [on_rig(clip, rig) for clip in model.clips],
        name=model.name,
        collision_boxes=declared_boxes(model),
        warnings=(*model.warnings, *notes),
        lights=model.lights,
    )
    roles = dict(model.rig.humanoid)
    return dressed if dict(dressed.rig.humanoid) == roles else dressed.with_roles(**roles)


def piece_for(rig: Rig, other: Model, part: str, name: str, joint: Joint | None) -> Piece:
    """It is made once for all who wear it, so that they are drawn together. It adds nothing to the rig."""

    def make() -> Piece:
        meshes = [replaced(mesh, name=name) for mesh in other.meshes if mesh.name == part]
        fit = _fit(rig, other, meshes, joint)
        found = {morph: match_morph(other.rig, rig, morph) for mesh in meshes for morph in morphs_used(mesh)}
        notes = _notes(rig, other, meshes, fit)
        if lost := sorted({other.rig.morphs[morph].name for morph, twins in found.items() if not twins}):
            notes.append(f"it lacks the morphs {', '.join(lost)} of {part!r}, which only with_parts can add")
        morphs = {morph: twins[0] for morph, twins in found.items() if twins}
        return Piece(Model(rig, _moved(rig, other, meshes, fit, morphs), name=name), notes)

    return derived(other, (Piece, identity_of(rig), part, name, joint), make)


def chosen_parts(other: Model, parts: Sequence[str]) -> list[str]:
    if not isinstance(other, Model):
        raise TypeError(f"parts come from a Model, such as load_model gives, not {other!r:.80}")
    names = list(dict.fromkeys(mesh.name for mesh in other.meshes))
    if not names:
        raise ModelError(f"model {other.name!r} has no parts")
    return part_names(parts, names) or names


def part_names(given: Iterable[str], known: Sequence[str]) -> list[str]:
    names = [given] if isinstance(given, str) else list(given)
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"a part is given by its name, not {name!r:.80}")
        if name not in known:
            raise unknown_name("part", name, known)
    return list(dict.fromkeys(names))


def warn_of(model: Model, notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(f"model {model.name!r}: {note}", ModelWarning, stacklevel=4)


def _fit(rig: Rig, other: Model, meshes: Sequence[Mesh], joint: Joint | None) -> Fit:
    if joint is not None:
        return _around(rig, joint_index(rig, joint, "A loose part"), Model(other.rig, meshes))
    fit = derived(other, (Fit, identity_of(rig)), lambda: fit_joints(other.rig, rig))
    for mesh in meshes:
        used = used_joints(mesh, other.rig)
        if not used or any(fit.carriers[joint] < 0 for joint in used):
            raise ModelError(
                f"part {mesh.name!r} of {other.name!r} hangs from no joint that this rig has, by name or by "
                'role. Say what it goes round, as in joint="head", or spawn it with a Grip or an Attachment'
            )
        if mesh.joints is None and not fit.is_kin and fit.carriers[used[0]] == role_joints(rig).get("head"):
            fit = _resized(rig, other.rig, used[0], fit)
    return fit


def _moved(rig: Rig, other: Model, meshes: Sequence[Mesh], fit: Fit, morphs: dict[int, int]) -> list[Mesh]:
    changes = np.linalg.pinv(rig.rest_pose.matrices[fit.carriers]) @ fit.moves @ other.rig.rest_pose.matrices
    move = Move(other.rig, rig, [max(carrier, 0) for carrier in fit.carriers], changes, morphs)
    return [move.mesh(_carried(mesh)) for mesh in meshes]


def _carried(mesh: Mesh) -> Mesh:
    """A part in model space, as scenery has, hangs from nothing and would stay behind."""
    if mesh.joints is not None or mesh.node is not None:
        return mesh
    shape = len(mesh.positions), 1
    return replaced(mesh, joints=np.zeros(shape, np.int32), weights=np.ones(shape, np.float32))


def _notes(rig: Rig, other: Model, meshes: Sequence[Mesh], fit: Fit) -> list[str]:
    used = {joint for mesh in meshes for joint in used_joints(mesh, other.rig)}
    pairs = [
        (j, p) for j in used & fit.twins.keys() if (p := int(other.rig.parents[j])) in used & fit.twins.keys()
    ]
    ends = np.array(pairs, dtype=int).reshape(-1, 2)
    theirs, ours = (
        np.linalg.norm(np.diff(figure_of(one).rest[joints], axis=1), axis=2)
        for one, joints in ((other.rig, ends), (rig, np.array(fit.carriers)[ends]))
    )
    if (misfit := abs(fit.size * theirs - ours).sum() / (ours.sum() or 1)) <= 2 * MISFIT:
        return []
    return [f"the bones of {other.name!r} differ from its own by {misfit:.0%}, so the parts are distorted"]


def _box(rig: Rig, joint: int, ignored: Iterable[int] = ()) -> tuple[Floats, Floats, Floats] | None:
    """The joint's upright axes at rest, and in those the middle and the extents of its skin."""
    figure = figure_of(rig)
    axes = to_matrix(t_pose_of(rig).turns[joint]).T @ axes_of(rig) if is_humanoid(rig) else axes_of(rig)
    rows = figure.body_rows(joint)
    points = figure.skin_points[rows[~np.isin(figure.skin_joints[rows], [*ignored])]] @ axes
    return (
        (axes, (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0))
        if len(points) > 3
        else None
    )


def _covering(extents: Floats, own: Floats) -> float:
    """The scale at which a box covers another, as seen from above. A nose or a crest may stick out."""
    width, _, depth = extents / np.maximum(own, 1e-30)
    return float(max(width, min(depth, 1.25 * width)))


def _onto(axes: Floats, middle: Floats, size: float, from_axes: Floats, from_middle: Floats) -> Floats:
    move = np.eye(4)
    move[:3, :3], move[:3, 3] = size * axes @ from_axes.T, axes @ (middle - size * from_middle)
    return move


def _resized(rig: Rig, other: Rig, node: int, fit: Fit) -> Fit:
    """A helmet goes by the size of the head, which the bones of an unrelated skeleton do not tell."""
    joint = next((j for j in figure_of(other).kinematics.lineage(node) if j in fit.twins), node)
    ours, theirs = _box(rig, fit.carriers[node]), _box(other, joint, {node} - {joint})
    if not (ours and theirs and theirs[2][0] > 0):
        return fit
    moves = fit.moves.copy()
    moves[node] = _onto(*ours[:2], _covering(ours[2], theirs[2]), *theirs[:2])
    return fit._replace(moves=moves)


def _around(rig: Rig, joint: int, piece: Model) -> Fit:
    """A piece that stands upright and faces +Z, sized to go round the joint's skin."""
    if not (box := _box(rig, joint)):
        raise ModelError(
            f"joint {rig.names[joint]!r} has no skin for {piece.name!r} to go round: use an Attachment"
        )
    axes, middle, extents = box
    low, high = piece.bounds
    size = _ROOM * _covering(extents, high - low)
    # A piece that is lower than what it covers, such as a cap, lies on top.
    rise = max(_ROOM * extents[1] - size * (high - low)[1], 0) / 2
    move = _onto(axes, middle + np.array([0, rise, 0]), size, np.eye(3), (low + high) / 2)
    return Fit({}, [joint] * len(piece.rig), np.tile(move, (len(piece.rig), 1, 1)), size, False)
