"""A small modelling kit: lofted, coloured and weighted surfaces that join into a mesh."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import Floats, Ints
from engine_plugin.assets.material import Material
from engine_plugin.assets.mesh import Mesh, _linear, smooth_normals
from engine_plugin.assets.quaternions import from_axis_angle, normalize, rotate
from engine_plugin.bundled.joints import NAMES, twin
from engine_plugin.bundled.splines import ease

Weigh: TypeAlias = Callable[[Floats], Floats]  # (vertices, 3) positions to (vertices, joints) weights

_MOST_WEIGHTS = 4


@dataclass(frozen=True)
class Surface:
    """Triangles of one colour are shaded smoothly where they meet, and a change of colour is a crease."""

    positions: Floats
    triangles: Ints
    paints: Ints  # per triangle, 0xRRGGBB
    weights: Floats  # (vertices, joints)
    shades: Floats  # (vertices, 3): multiplies the paint

    def with_mirror_image(self) -> "Surface":
        """This and the same on the body's other side."""
        twins = [NAMES.index(twin(name)) for name in NAMES]
        mirrored = self.positions * (-1, 1, 1), self.triangles[:, ::-1], self.paints, self.weights[:, twins]
        return join(self, Surface(*mirrored, self.shades))

    def shaded(self, amounts: Floats, shade: ArrayLike) -> "Surface":
        """A copy with each vertex's colour multiplied by `shade`, to its amount from 0 to 1."""
        return replace(self, shades=self.shades * (1 + amounts[:, None] * np.subtract(shade, 1)))

    def split(self, *paints: int) -> tuple["Surface", "Surface"]:
        """The triangles in these colours, and the others."""
        chosen = np.isin(self.paints, paints)
        these, others = (
            replace(self, triangles=self.triangles[kept], paints=self.paints[kept])
            for kept in (chosen, ~chosen)
        )
        return these, others

    def to_mesh(self, name: str, material: Material) -> Mesh:
        """Its vertex colours give the paints once the material's colour has multiplied them."""
        places = np.unique(np.rint(self.positions * 1e5).astype(int), axis=0, return_inverse=True)[1].ravel()
        a, b, c = self.positions[self.triangles.T]
        visible = np.linalg.norm(np.cross(b - a, c - a), axis=1) > 1e-10  # a ring of no size leaves slivers
        corners, paints = self.triangles[visible].ravel(), np.repeat(self.paints[visible], 3)
        _, first, welded = np.unique(places[corners] << 24 | paints, return_index=True, return_inverse=True)
        kept, triangles = corners[first], welded.reshape(-1, 3)
        joints = np.argsort(-self.weights[kept], axis=1, kind="stable")[:, :_MOST_WEIGHTS]
        return Mesh(
            self.positions[kept],
            triangles,
            name=name,
            normals=smooth_normals(self.positions[kept], triangles),
            colors=np.minimum(linear_color(paints[first]) * self.shades[kept] / material.color[:3], 1),
            joints=joints,
            weights=np.take_along_axis(self.weights[kept], joints, axis=1),
            material=material,
        )


def linear_color(paints: ArrayLike) -> Floats:
    return _linear(np.asarray(paints)[..., None] >> np.array([16, 8, 0]) & 255)


def join(*surfaces: Surface) -> Surface:
    starts = np.cumsum([0, *(len(surface.positions) for surface in surfaces[:-1])])
    return Surface(
        np.concatenate([surface.positions for surface in surfaces]),
        np.concatenate([surface.triangles + start for surface, start in zip(surfaces, starts, strict=True)]),
        np.concatenate([surface.paints for surface in surfaces]),
        np.concatenate([surface.weights for surface in surfaces]),
        np.concatenate([surface.shades for surface in surfaces]),
    )


def only(joint: str) -> Floats:
    """The weights of a vertex that follows one joint."""
    return np.array([float(name == joint) for name in NAMES])


def mix(a: Floats, b: Floats, amounts: Floats) -> Floats:
    """Per vertex, the weights `a` at amount 0 and `b` at 1."""
    return a + (b - a) * amounts[:, None]


def chain(along: Floats, first: str, *links: tuple[str, ArrayLike, ArrayLike]) -> Floats:
    """Weights that pass from `first` to each (joint, start, end) as `along` goes from start to end."""
    weights = only(first)
    for joint, start, end in links:
        weights = mix(weights, only(joint), ease(along, start, end))
    return weights


def _surface(positions: Floats, triangles: Ints, paints: ArrayLike, weigh: Weigh | str) -> Surface:
    weights = np.tile(only(weigh), (len(positions), 1)) if isinstance(weigh, str) else weigh(positions)
    return Surface(positions, triangles, np.full(len(triangles), paints), weights, np.ones_like(positions))


def oval(count: int, squareness: float = 2.0) -> tuple[Floats, Floats]:
    """The cosines and sines round a unit circle, which becomes boxier as `squareness` goes above 2."""
    return oval_at(np.arange(count) * 2 * np.pi / count, squareness)


def oval_at(angles: Floats, squareness: float) -> tuple[Floats, Floats]:
    cosines, sines = np.cos(angles), np.sin(angles)
    reach = (np.abs(cosines) ** squareness + np.abs(sines) ** squareness) ** (-1 / squareness)
    return cosines * reach, sines * reach


def level_rings(rows: ArrayLike, count: int, squareness: float = 2.0) -> Floats:
    """Level rings round the Y axis, from the front to the left. A row is y, half width, front z, back z."""
    y, width, front, back = np.asarray(rows, dtype=np.float64).T[:4, :, None]
    ahead, aside = oval(count, squareness)
    z = (front + back) / 2 + (front - back) / 2 * ahead
    return np.stack(np.broadcast_arrays(width * aside, y, z), axis=-1)


def tube_rings(path: ArrayLike, radii: ArrayLike, up: ArrayLike, count: int, squareness: float = 2) -> Floats:
    """Rings square to a path. `radii` are (points, 2): towards `up`, and across."""
    centers, sizes = np.asarray(path, dtype=np.float64), np.asarray(radii)
    heading = normalize(np.gradient(centers, axis=0))
    across = normalize(np.cross(heading, np.asarray(up)))
    axes = np.stack([np.cross(across, heading), across], axis=1) * sizes[:, :, None]
    return np.asarray(centers[:, None] + np.stack(oval(count, squareness), axis=1) @ axes)


def loft(rings: Floats, paints: ArrayLike, weigh: Weigh | str, holes: ArrayLike = False) -> Surface:
    """The skin over (rings, count, 3) points, which run counter-clockwise as seen from the rings ahead.

    `paints` is one colour, one per band between two rings, or (bands, count). `holes` marks open quads.
    """
    bands, count = len(rings) - 1, rings.shape[1]
    a = np.arange(bands * count).reshape(bands, count)
    b = np.roll(a, -1, axis=1)
    c, d = b + count, a + count
    # The diagonals of one half mirror those of the other, so that a symmetric shape shades symmetrically.
    first_half = (np.arange(count) < count / 2)[:, None]
    quads = np.where(first_half, np.stack([a, b, c, a, c, d], -1), np.stack([a, b, d, b, c, d], -1))
    kept = ~np.broadcast_to(np.asarray(holes), a.shape)
    colors = np.broadcast_to(np.reshape(paints, (-1, 1)) if np.ndim(paints) < 2 else paints, a.shape)
    return _surface(rings.reshape(-1, 3), quads[kept].reshape(-1, 3), np.repeat(colors[kept], 2), weigh)


def solid(shape: Any, paint: int, weigh: Weigh | str) -> Surface:
    """A `trimesh.Trimesh` in one colour."""
    return _surface(np.array(shape.vertices), np.array(shape.faces), paint, weigh)


def pebble(center: ArrayLike, radii: ArrayLike, paint: int, weigh: Weigh | str, yaw: float = 0.0) -> Surface:
    """An ellipsoid, turned by `yaw` degrees about Y."""
    from trimesh.creation import icosphere

    ball = icosphere(subdivisions=1)
    turned = rotate(from_axis_angle((0, 1, 0), np.radians(yaw)), ball.vertices * radii)
    ball.vertices = turned + np.asarray(center)
    return solid(ball, paint, weigh)
