"""Coloured solids to build props from."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import trimesh
from numpy.typing import ArrayLike

from engine_plugin import Mesh, Transform, from_axis_angle

X, Y, Z = (1, 0, 0), (0, 1, 0), (0, 0, 1)
_UNTURNED = (0, 0, 0, 1)


def box(size: ArrayLike, at: ArrayLike, color: str, turn: ArrayLike = _UNTURNED, top: ArrayLike = 1) -> Any:
    """`top` scales the upper face along x and z: (1, 0) makes a gable."""
    shape = trimesh.creation.box(np.asarray(size))
    upper = shape.vertices[:, 1] > 0
    shape.vertices[np.ix_(upper, [0, 2])] *= top
    return _placed(shape, at, color, turn)


def post(
    radius: float,
    length: float,
    at: ArrayLike,
    color: str,
    axis: ArrayLike = Y,
    top: float = 1,
    sides: int = 10,
) -> Any:
    """A cylinder about its middle. `top` scales the end that `axis` points to: 0 makes a cone."""
    shape = trimesh.creation.cylinder(radius, length, sides)
    shape.vertices[shape.vertices[:, 2] > 0, :2] *= top
    return _placed(shape, at, color, swing(Z, axis))


def ball(radii: ArrayLike, at: ArrayLike, color: str, detail: int = 1) -> Any:
    shape = trimesh.creation.icosphere(detail)
    shape.vertices *= radii
    return _placed(shape, at, color, _UNTURNED)


def joined(shapes: Iterable[Any], **options: Any) -> Mesh:
    """One flat-shaded mesh. `options` are those of `Mesh`."""
    return Mesh.from_trimesh(trimesh.util.concatenate(list(shapes)), normals=None, **options)


def swing(start: ArrayLike, end: ArrayLike) -> Any:
    """The shortest rotation from one direction to another."""
    axis = np.cross(np.asarray(start, float), np.asarray(end, float))
    return from_axis_angle(axis if axis.any() else X, np.arctan2(np.linalg.norm(axis), np.dot(start, end)))


def _placed(shape: Any, at: ArrayLike, color: str, turn: ArrayLike) -> Any:
    matrix = Transform(at, turn).matrix
    shape.vertices = shape.vertices @ matrix[:3, :3].T + matrix[:3, 3]
    shape.visual.vertex_colors = [*bytes.fromhex(color[1:]), 255]
    return shape
