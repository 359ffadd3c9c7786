"""Fits capsules and masses to a body's skin."""

from collections.abc import Iterator

import numpy as np

from engine_plugin.anatomy.anatomy import axes_of, is_creature
from engine_plugin.anatomy.humanoid import figure_of
from engine_plugin.anatomy.segments import Body, body_of
from engine_plugin.anatomy.vectors import basis, length
from engine_plugin.assets.arrays import Flags, Floats
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Rig, skin_of
from engine_plugin.assets.shapes import Capsule, checked_capsule

_DENSITY = 700.0  # In kilograms a cubic metre. Flesh is denser, but capsules overlap.
_HEAVIEST = 85 / 1.8**3  # A cartoon weighs no more than a stout person of its height.
_AXIAL = {"trunk", "head", "tail"}
_FLAT = 1.7  # What is this much wider than it is thick gets two capsules side by side.


def fitted_capsules(rig: Rig) -> tuple[Capsule, ...]:
    body = body_of(rig, "BodyShapes")
    return derived(rig, Capsule, lambda: _fit(rig, body))


def _fit(rig: Rig, body: Body) -> tuple[Capsule, ...]:
    figure, size, found = figure_of(rig), body.size, []
    owners = np.where(_is_own(rig, body), np.array(body.owners)[figure.skin_joints], -1)
    for place, segment in enumerate(body.segments):
        start, points = figure.rest[segment.joint], figure.skin_points[owners == place]
        if len(points) >= 6:
            joined = [
                at
                for at, other in enumerate(body.segments)
                if (other.parent == place or at == segment.parent) and {segment.kind, other.kind} <= _AXIAL
            ]
            points = np.vstack(
                [points, *(_halfway(points, figure.skin_points[owners == at]) for at in joined)]
            )
            shapes = list(_around(points, start, segment.end, segment.kind, axes_of(rig)))
        elif segment.kind in ("welded", "foot") and not length(segment.end - start):
            shapes = []
        else:
            shapes = [(start, segment.end, size * (0.06 if segment.kind in ("trunk", "head") else 0.025))]
        found += [
            Capsule(rig.names[segment.joint], a, b, max(radius, 0.012 * size)) for a, b, radius in shapes
        ]
    radii = np.array([capsule.radius for capsule in found])
    lengths = np.linalg.norm([np.subtract(capsule.end, capsule.start) for capsule in found], axis=1)
    volumes = np.pi * radii**2 * (lengths + 4 * radii / 3)
    total = _DENSITY * volumes.sum()
    total = total if is_creature(rig) else min(total, _HEAVIEST * rig.humanoid.size**3)
    shares = np.minimum(volumes / volumes.sum(), max(0.22, 2 / len(found)))
    masses = np.clip(total * shares / shares.sum(), 1e-9, 1e12)
    return tuple(checked_capsule(c._replace(mass=mass)) for c, mass in zip(found, masses, strict=True))


def _is_own(rig: Rig, body: Body) -> Flags:
    """Which points of the skin are the body's. What a humanoid holds is not, nor what dangles from it."""
    figure = figure_of(rig)
    if is_creature(rig) or not len(figure.skin_joints):
        return np.ones(len(figure.skin_joints), bool)
    lineage, bones = body.kinematics.lineage, set(rig.bones.tolist())
    frame = {above for joint in figure.joints.values() for above in lineage(joint)}
    is_foreign = np.zeros(len(rig), bool)
    for joint, parent in enumerate(body.kinematics.parents):
        is_inner = body.segments[body.owners[joint]].kind in ("trunk", "head")
        is_chain = (
            joint in bones and not bones.isdisjoint(figure.children[joint]) and len(figure.below(joint)) > 2
        )
        # Hair, a skirt or a tail is a chain. A face is a bush, which keeps near its root.
        reach = np.linalg.norm(figure.rest[figure.below(joint)] - figure.rest[joint], axis=1).max()
        dangles = is_inner and is_chain and reach > 0.1 * rig.humanoid.size
        is_foreign[joint] = joint not in frame and (dangles or (parent >= 0 and is_foreign[parent]))
    is_own = ~is_foreign[figure.skin_joints] & ~figure.is_prop
    parts, hands = skin_of(rig).parts, [figure.joints.get(f"{side}_hand") for side in ("left", "right")]
    for hand in filter(None, hands):
        rows = np.isin(figure.skin_joints, figure.below(hand))
        for joint, part in {*zip(figure.skin_joints[rows].tolist(), parts[rows].tolist(), strict=True)}:
            piece = rows & (figure.skin_joints == joint) & (parts == part)
            is_gear = (
                joint not in bones
                and joint != hand
                and np.ptp(figure.skin_points[piece], axis=0).max() > 0.17 * rig.humanoid.size
            )
            is_own &= ~(piece & is_gear)
    return np.asarray(is_own)


def _halfway(points: Floats, others: Floats) -> Floats:
    """Points on the way to a neighbour's skin. A coarse mesh has long faces there, and no vertices."""
    points, others = points[:: 1 + len(points) // 100], others[:: 1 + len(others) // 200]
    if not len(others):
        return others
    nearest = others[np.linalg.norm(points[:, None] - others, axis=-1).argmin(axis=1)]
    return np.asarray(points + 0.65 * (nearest - points))


def _around(
    points: Floats, start: Floats, end: Floats, kind: str, frame: Floats
) -> Iterator[tuple[Floats, Floats, float]]:
    """The ends and the radius of one or two capsules, from the smallest box around the points."""
    is_limb = kind in ("ball", "hinge") and length(end - start) > 0
    # A coarse mesh may have its vertices at one end of a bone alone.
    points = np.vstack([points, *[[start, end]] * (len(points) // 20 + 1) * is_limb])
    centred = points - points.mean(axis=0)
    options = [basis(end - start, frame[:, 0])]
    if not is_limb:
        options += [frame, frame, np.linalg.eigh(centred.T @ centred)[1]]
    boxes = [(axes, *np.percentile(points @ axes, (1.5, 98.5), axis=0)) for axes in options]
    axes, low, high = min(
        boxes,
        key=lambda box: np.prod(box[2] - box[1] + 1e-3 * np.ptp(points)) * (0.85 if box[0] is frame else 1),
    )
    half, middle = (high - low) / 2, axes @ (low + high) / 2
    thin, wide, long = np.argsort(half).tolist()
    if half[wide] > _FLAT * half[thin] and not is_limb:
        radius = max(float(half[thin]), 0.42 * float(half[wide]))
        sides = [sign * (half[wide] - radius) * axes[:, wide] for sign in (1, -1)]
    else:
        radius, sides = float(half[thin] + half[wide]) / 2, [np.zeros(3)]
    # Round ends would leave a notch at each joint.
    reach = axes[:, long] * max(half[long] - radius * (0.5 if is_limb else 0.85), 0)
    return ((middle + side - reach, middle + side + reach, radius) for side in sides)
