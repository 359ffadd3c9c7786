"""Describes a fallen body as rigid parts and their joints, from the pose that it is in."""

from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.anatomy import axes_of, is_creature
from engine_plugin.assets.arrays import Flags, Floats
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.quaternions import from_axis_angle, inverse, multiply, normalize, rotate
from engine_plugin.assets.shapes import Capsule
from engine_plugin.kernels.layers.ragdoll import BEFORE, FLINCH, HINGE, LATEST
from engine_plugin.kernels.physics.bodies import ALL_LAYERS
from engine_plugin.kernels.physics.casting import HIT_SIZE, cast_rays
from engine_plugin.kernels.records import TransformRecord
from engine_plugin.kernels.runtime.types import Address
from engine_plugin.layers.doll import Doll, rigid_bodies
from engine_plugin.tables.rig_table import rig_table

_FASTEST, _FASTEST_SPIN = 60.0, 15.0  # In metres and radians a second. A faster move was a teleport.
_LIGHTEST = 0.4  # A part has at least this share of the mean mass, or the solver could not hold its joints.
# What is left of the muscles draws each joint to the middle of its range: a stiffness and a damping.
_TONES = {
    "trunk": (120, 25),
    "head": (120, 25),
    "tail": (10, 8),
    "ball": (40, 25),
    "hinge": (100, 12),
    "foot": (40, 12),
}
_BUCKLING = 2.0  # The radians a second at which a knee starts to give.
_SLACK_FOLD = 0.7  # A limp knee or elbow tends to these radians, so that no leg stays locked.


class Part(NamedTuple):
    place: list[float]
    velocity: list[float]  # That of its centre of mass.
    spin: list[float]
    capsules: list[list[float]]  # The ends from `place`, the radius and the mass.
    inertia: float  # It is added to that of the capsules.


class Link(NamedTuple):
    parent: int
    child: int
    anchor: list[float]  # From the parent's place to the child's.
    frames: list[list[float]]
    limits: list[list[float]]
    rest: list[float]
    tone: tuple[float, float]
    is_hinge: bool


class Linkage(NamedTuple):
    """All is in the world.

    `overlaps` are the pairs of parts that must not collide, besides the linked ones.
    """

    parts: list[Part]
    links: list[Link]
    overlaps: list[tuple[int, int]]


def rest_turns(doll: Doll) -> Floats:
    """The inverse of each segment's rotation at rest."""
    return derived(
        doll.rig, rest_turns, lambda: inverse(doll.read(rig_table(doll.rig).rest_skeleton.address, 0)[0])
    )


def shape_masses(doll: Doll, transform: TransformRecord) -> tuple[Floats, list[int]]:
    """The mass of each capsule, and its segment."""
    masses = np.array([shape.mass for shape in doll.shapes.shapes if isinstance(shape, Capsule)])
    owners = [max(doll.body.owners[joint], 0) if joint >= 0 else 0 for joint in doll.shapes.joints]
    return masses * abs(transform.sx * transform.sy * transform.sz), owners


def way_clear(doll: Doll, transform: TransformRecord, level: Address, entity: int) -> Floats:
    """The step that brings every limb to this side of the level.

    One that started beyond it would be stuck.
    """
    places, placed = (
        doll.read(doll.link.latest, transform.address)[1],
        doll.shapes.placed(doll.link.latest, transform.address),
    )
    above = [max(doll.body.segments[owner].parent, 0) for owner in shape_masses(doll, transform)[1]]
    starts, radii = np.repeat(places[above], 2, axis=0), np.repeat(placed[:, 6], 2)
    ways, shift = placed[:, :6].reshape(-1, 3) - starts, np.zeros(3)
    lengths, hits = np.linalg.norm(ways, axis=1), np.empty((len(ways), HIT_SIZE))
    for _ in range(4 * bool(len(ways))):
        rays = np.column_stack([starts + shift, normalize(ways + 1e-30), lengths])
        cast_rays(
            level,
            entity,
            doll.record.collides_with & ALL_LAYERS,
            rays.ravel(),
            0.0,
            False,
            hits.ravel(),
            np.empty(len(ways), np.int64),
        )
        depths = np.nan_to_num(
            ((hits[:, 1:4] - starts - shift - ways) * hits[:, 4:]).sum(axis=1) + 0.7 * radii
        )
        if depths.max() <= 0:
            break
        shift += depths.max() * hits[depths.argmax(), 4:]
    return (
        shift
        if np.linalg.norm(shift) < 0.5 * (doll.body.size * abs(transform.sy) + 2 * radii.max(initial=0))
        else 0 * shift
    )


def linkage_of(doll: Doll, transform: TransformRecord, topples: float, shift: Floats) -> Linkage:
    """Unless `topples` is 0 its knees give, and a creature rolls at those radians a second.

    It also notes the hinges in the doll's memory.
    """
    segments, numbers = doll.body.segments, np.array(rigid_bodies(doll.body))
    turns, places = doll.read(doll.link.latest, transform.address)
    turns, (velocities, spins) = multiply(turns, rest_turns(doll)), _motion(doll)
    placed, (masses, owners) = (
        doll.shapes.placed(doll.link.latest, transform.address),
        shape_masses(doll, transform),
    )
    size, mean = doll.body.size * abs(transform.sy), (float(masses.sum()) or 70.0) / (numbers.max() + 1)
    if is_creature(doll.rig):
        roll = topples * rotate(turns[0], axes_of(doll.rig)[:, 2])
        velocities, spins = (
            velocities + np.cross(roll, places - (*places[0, :1], places[:, 1].min(), places[0, 2])),
            spins + roll,
        )

    for index, segment in enumerate(segments if topples else ()):
        if segment.kind == "hinge" and any(
            doll.rig.names[segment.joint] in leg for leg in doll.rig.anatomy.legs
        ):
            fold = _BUCKLING * rotate(multiply(turns[index], segment.frames[1]), (0, 0, 1))
            spins[[segment.parent, index]] += -fold, fold
            velocities[index] += np.cross(-fold, places[index] - places[segment.parent])

    firsts, parts = [index for index, segment in enumerate(segments) if segment.kind != "welded"], []
    for index in firsts:
        own = numbers[owners] == numbers[index]
        rows = np.column_stack([placed[own] - (*places[index], *places[index], 0), masses[own]])
        rows = rows if len(rows) else np.array([[0, 0, 0, 0, 0, 0, 0.01 * size, _LIGHTEST * mean]])
        rows[:, 7] *= max(_LIGHTEST * mean / rows[:, 7].sum(), 1)
        centre = rows[:, 7] @ (rows[:, :3] + rows[:, 3:6]) / (2 * rows[:, 7].sum())
        velocity = velocities[index] + np.cross(spins[index], centre)
        parts.append(
            Part(
                (places[index] + shift).tolist(),
                velocity.tolist(),
                spins[index].tolist(),
                rows.tolist(),
                rows[:, 7].sum() * (0.06 * size) ** 2,
            )
        )

    parents = [segments[index].parent for index in firsts[1:]]
    frames = np.array([segments[index].frames for index in firsts[1:]]).reshape(-1, 2, 4)
    outer, inner = multiply(turns[parents], frames[:, 0]), multiply(turns[firsts[1:]], frames[:, 1])
    relative = multiply(inverse(outer), inner)
    relative *= np.where(relative[:, 3:] < 0, -1, 1)
    links = []
    for index, parent, first, second, turn in zip(firsts[1:], parents, outer, inner, relative, strict=True):
        kind, (low, high), angles = (
            segments[index].kind,
            segments[index].limits.T,
            2 * np.arctan2(turn[:3], turn[3]),
        )
        rest = (low + high) / 2
        if kind == "hinge":  # What the pose has turned it about other axes stays.
            second, rest[2] = multiply(first, from_axis_angle((0, 0, 1), angles[2])), _SLACK_FOLD
            doll.segments[index, HINGE:FLINCH] = (
                *rotate(first, (0, 0, 1)),
                min(low[2] - angles[2], 0),
                max(high[2] - angles[2], 0),
            )
            # Rapier's limits fail near a half turn, so the range is centred.
            middle = np.array([0, 0, (low[2] + high[2]) / 2])
            first, low, high, angles, rest = (
                multiply(first, from_axis_angle((0, 0, 1), middle[2])),
                low - middle,
                high - middle,
                angles - middle,
                rest - middle,
            )
        limits = np.column_stack([np.minimum(low, angles), np.maximum(high, angles)])
        anchor = places[index] + shift - parts[numbers[parent]].place
        links.append(
            Link(
                int(numbers[parent]),
                int(numbers[index]),
                anchor.tolist(),
                [first.tolist(), second.tolist()],
                limits.tolist(),
                rest.tolist(),
                _TONES[kind],
                kind == "hinge",
            )
        )
    touching = _overlaps(placed) | derived(
        doll.rig, (_overlaps, doll.shapes), lambda: _overlaps(doll.shapes.rest)
    )
    pairs = {(int(a), int(b)) for a, b in np.sort(numbers[owners][np.argwhere(touching)], axis=1) if a != b}
    return Linkage(parts, links, sorted(pairs - {(link.parent, link.child) for link in links}))


def _motion(doll: Doll) -> tuple[Floats, Floats]:
    """The velocity and the spin of each segment, from the last two poses."""
    memory, record = doll.memory.address, doll.record
    (old, start), (new, end) = (
        doll.read(doll.link.before, memory + 8 * BEFORE),
        doll.read(doll.link.latest, memory + 8 * LATEST),
    )
    rate = 1 / record.gap if record.known > 1 and record.gap > 1e-6 else 0.0
    turn = multiply(new, inverse(old))
    velocities, spins = (end - start) * rate, 2 * turn[:, :3] * np.sign(turn[:, 3:]) * rate
    if not np.linalg.norm(velocities, axis=1).max() < _FASTEST:
        return np.zeros((2, *start.shape))  # type: ignore[return-value]
    return velocities, spins / np.maximum(np.linalg.norm(spins, axis=1, keepdims=True) / _FASTEST_SPIN, 1)


def _overlaps(placed: Floats) -> Flags:
    """For each two capsules, whether they touch or nearly do."""
    points = placed[:, None, :3] + np.linspace(0, 1, 5)[:, None] * (placed[:, 3:6] - placed[:, :3])[:, None]
    lines, ways = placed[:, 3:6] - placed[:, :3], points[:, None] - placed[None, :, None, :3]
    shares = np.clip(np.einsum("abpi,bi->abp", ways, lines) / ((lines**2).sum(axis=1)[:, None] + 1e-30), 0, 1)
    gaps = np.linalg.norm(ways - shares[..., None] * lines[:, None], axis=-1).min(axis=2, initial=np.inf)
    return np.asarray(gaps < 1.05 * (placed[:, None, 6] + placed[:, 6]))
