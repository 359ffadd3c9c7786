"""What a blow does to a body."""

import numpy as np

from engine_plugin.anatomy.anatomy import is_creature
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.quaternions import inverse, multiply, rotate
from engine_plugin.kernels.layers.ragdoll import FLINCH_RATE, FLINCH_SPEED, MOST_FLINCH
from engine_plugin.kernels.records import TransformRecord
from engine_plugin.layers.doll import Blow, Doll, rigid_bodies
from engine_plugin.physics.linkage import rest_turns, shape_masses

# The metres a second that a blow gives one part over the rest, and the whole.
_MOST_KICK, _FASTEST = 4.0, 50.0
_GAIN, _PASSED_ON, _LAG = 4.5, 0.75, 0.35  # Muscles overreact, and a flinch is more than the momentum.


def shares_of(doll: Doll, blow: Blow, masses: list[float], transform: TransformRecord) -> Floats:
    """The impulse on each rigid body. What would tear a light one off passes on to those that carry it."""
    impulse, whole = np.array(blow.impulse), np.array(masses)
    strength, numbers = float(np.linalg.norm(impulse)), rigid_bodies(doll.body)
    if blow.joint is None and blow.point is None:  # It grows with height, so that the body topples that way.
        placed, (own, owners) = doll.shapes.placed(doll.link.latest, 0), shape_masses(doll, transform)
        heights = np.maximum(placed[:, 1] + placed[:, 4], 1e-9)
        levers = np.bincount(np.array(numbers)[owners], own * heights, len(masses)) + 1e-30
        return np.outer(min(1, _FASTEST * whole.sum() / (strength or 1)) * levers / levers.sum(), impulse)
    left, shares, index = (
        min(strength, _FASTEST * whole.sum()),
        np.zeros(len(masses)),
        doll.segment_of(blow.joint),
    )
    while index >= 0:
        taken = min(left, _MOST_KICK * whole[numbers[index]]) * (doll.body.segments[index].kind != "welded")
        shares[numbers[index]] += taken
        left, index = left - taken, doll.body.segments[index].parent
    return np.outer(shares + left * whole / whole.sum(), impulse / (strength or 1))


def flinch(doll: Doll, blow: Blow, transform: TransformRecord) -> None:
    """Sets spinning the joints between the struck part and the hips. What hangs from them lags behind."""
    segments, struck = doll.body.segments, doll.segment_of(blow.joint)
    (turns, places), own = doll.read(doll.link.latest, transform.address), doll.read(doll.link.latest, 0)[0]
    placed, (masses, owners) = (
        doll.shapes.placed(doll.link.latest, transform.address),
        shape_masses(doll, transform),
    )
    lineages: list[list[int]] = []
    for index, segment in enumerate(segments):
        lineages.append([index, *(lineages[segment.parent] if index else ())])
    ends = places + rotate(
        multiply(turns, rest_turns(doll)),
        np.array([s.end - doll.body.kinematics.rest[s.joint] for s in segments]),
    ) * abs(transform.sy)
    point, impulse = (
        (places[struck] + 2 * ends[struck]) / 3 if blow.point is None else np.array(blow.point),
        np.array(blow.impulse),
    )
    if struck == 0:  # The hips stay over the feet, so the body folds round the blow.
        struck, point, impulse = doll.body.chest, ends[doll.body.chest], -0.6 * impulse
    elif segments[struck].kind == "trunk" and not is_creature(doll.rig):  # The whole back gives.
        struck, point = doll.body.chest, point + ends[doll.body.chest] - (places[struck] + ends[struck]) / 2

    spins, share, size = np.zeros((len(segments), 3)), _GAIN, doll.body.size * abs(transform.sy)
    for index in (index for index in lineages[struck][:-1] if segments[index].kind != "welded"):
        carried = np.array([index in lineages[owner] for owner in owners], bool)
        arms = (placed[carried, :3] + placed[carried, 3:6]) / 2 - places[index]
        inertia = masses[carried] @ ((arms**2).sum(axis=1) + (0.08 * size) ** 2) + 1e-9
        spins[index], share = share * np.cross(point - places[index], impulse) / inertia, share * _PASSED_ON
        if segments[index].kind == "hinge":  # It only folds further.
            axis = rotate(
                multiply(multiply(turns[index], rest_turns(doll)[index]), segments[index].frames[1]),
                (0, 0, 1),
            )
            spins[index] = axis * max(spins[index] @ axis, 0.3 * np.linalg.norm(spins[index]))
        spins[index] /= max(np.linalg.norm(spins[index]) / (3 * MOST_FLINCH * FLINCH_RATE), 1)
    for index, segment in enumerate(segments):
        if (
            index not in lineages[struck]
            and segment.parent in lineages[struck]
            and segment.kind in ("head", "tail", "ball")
        ):
            spins[index] = -(1 if segment.kind == "ball" else 2 * _LAG) * spins[lineages[segment.parent]].sum(
                axis=0
            )
    doll.segments[:, FLINCH_SPEED:] += rotate(multiply(own[0], inverse(turns[0])), spins)
    doll.record.is_flinching = True
