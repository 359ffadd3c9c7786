"""The eye and its lens, from a Camera, from a game's matrices, or fitted around the scene."""

import math
from typing import Any

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.components.camera import Camera
from engine_plugin.components.transform import Transform
from engine_plugin.ecs.component import core_of
from engine_plugin.render.draw_list import DrawList, Seen

_SIDES = np.array([[1, 0, 0, 1], [-1, 0, 0, 1], [0, 1, 0, 1], [0, -1, 0, 1], [0, 0, 1, 1], [0, 0, -1, 1.0]])
_FRAMED_FROM = np.array([0.35, 0.25, 1.0]) / math.hypot(0.35, 0.25, 1.0)


class View:
    """Its small sums are in plain Python: a frame leaves numpy's code out of the processor's caches."""

    def __init__(self, eye: Floats, turn: Floats, projection: Floats) -> None:
        self.eye = eye
        self.turn = turn  # 4x4: the view matrix for positions that are relative to the eye
        self.projection = projection
        self.to_clip: Floats = projection.dot(turn)  # for those positions too
        x, y, z, _ = turn[2].tolist()
        length = math.hypot(x, y, z)
        self.forward: Floats = np.array([-x / length, -y / length, -z / length])

    @property
    def is_perspective(self) -> bool:
        return bool(self.projection[3, 2])

    @property
    def is_mirrored(self) -> bool:
        """Whether it reverses winding. An ordinary `to_clip` has a negative determinant."""
        (a, b, c, d), (e, f, g, h), (i, j, k, m), (n, p, q, r) = self.to_clip.tolist()
        determinant: float = (
            (a * f - b * e) * (k * r - m * q)
            - (a * g - c * e) * (j * r - m * p)
            + (a * h - d * e) * (j * q - k * p)
            + (b * g - c * f) * (i * r - m * n)
            - (b * h - d * f) * (i * q - k * n)
            + (c * h - d * g) * (i * p - j * n)
        )
        return determinant > 0

    @property
    def matrix(self) -> Floats:
        matrix = self.turn.copy()
        matrix[:3, 3] = -matrix[:3, :3] @ self.eye
        return matrix

    def planes(self, depths: tuple[float, float] | None = None) -> Floats:
        """In the world: depth, then left, right, bottom, top, near and far, all positive inside.

        `depths` replace the near and far of the projection.
        """
        (x, y, z), (i, j, k) = self.eye.tolist(), self.forward.tolist()
        planes = [[i, j, k, 0.0], *_SIDES.dot(self.to_clip).tolist()]
        if depths:
            planes[5:] = [i, j, k, -depths[0]], [-i, -j, -k, depths[1]]
        return np.array([[a, b, c, d - a * x - b * y - c * z] for a, b, c, d in planes])


def as_matrix(value: Any, what: str) -> Floats:
    """A 4x4 array for column vectors, or 16 numbers column by column as `pyglet.math.Mat4` has them."""
    try:
        matrix = np.array(value, dtype=np.float64)
    except (TypeError, ValueError):
        raise TypeError(f"{what} must be a 4x4 matrix, not {value!r}") from None
    matrix = matrix.reshape(4, 4).T if matrix.shape == (16,) else matrix
    if matrix.shape != (4, 4) or not np.isfinite(matrix).all() or not np.linalg.det(matrix):
        raise ValueError(f"{what} must be a finite 4x4 matrix that can be inverted, not {value!r}")
    return matrix


def from_view_matrix(matrix: Floats) -> tuple[Floats, Floats]:
    """The eye and the turn."""
    if np.abs(matrix[3] - (0, 0, 0, 1)).max() > 1e-6:
        raise ValueError("view must end in the row 0, 0, 0, 1. Is it transposed, or the projection?")
    turn = matrix.copy()
    turn[:3, 3] = 0
    return np.linalg.solve(matrix[:3, :3], -matrix[:3, 3]), turn


def from_transform(transform: Transform | None) -> tuple[Floats, Floats]:
    """The eye and the turn. A camera looks along its +Z, and GL's eye along -Z."""
    t = core_of(transform or Transform())
    px, py, pz, x, y, z, w = t.x, t.y, t.z, t.qx, t.qy, t.qz, t.qw
    squared = x * x + y * y + z * z + w * w
    if not math.isfinite(px + py + pz + squared):
        raise ValueError(f"the Camera's {transform!r} is not finite")
    s = 2 / squared if squared else 0.0
    turn = [
        [s * (y * y + z * z) - 1, -s * (x * y + z * w), s * (y * w - x * z), 0],
        [s * (x * y - z * w), 1 - s * (x * x + z * z), s * (y * z + x * w), 0],
        [-s * (x * z + y * w), s * (x * w - y * z), s * (x * x + y * y) - 1, 0],
        [0, 0, 0, 1.0],
    ]
    return np.array([px, py, pz], dtype=np.float64), np.array(turn)


def projection_of(camera: Camera, aspect: float, near: float, far: float) -> Floats:
    y = 1 / math.tan(camera.fov / 2) if camera.height is None else 2 / camera.height
    if camera.height is None:
        depth = [[0, 0, (far + near) / (near - far), 2 * far * near / (near - far)], [0, 0, -1, 0]]
    else:
        depth = [[0, 0, 2 / (near - far), (far + near) / (near - far)], [0, 0, 0, 1]]
    return np.array([[y / aspect, 0, 0, 0], [0, y, 0, 0], *depth], dtype=np.float64)


def look_through(
    camera: Camera, eye: Floats, turn: Floats, aspect: float, draw_list: DrawList
) -> tuple[View, Seen]:
    """Culls the draw_list, and fits the planes that the camera leaves open around what remains."""
    near, far = camera.near, camera.far
    if near is not None and far is not None and near >= far:
        raise ValueError(f"Camera.near, {near:g}, must be less than Camera.far, {far:g}")
    seen = draw_list.cull(
        View(eye, turn, projection_of(camera, aspect, 1, 2)).planes((near or 0, far or math.inf))
    )
    nearest, farthest = (seen.nearest, seen.farthest) if len(seen.rows) else (0, 100 * draw_list.typical_size)
    if far is None:
        far = max(1.5 * farthest, 2 * (near or 0), 1e-18)
    if near is None:
        # As far out as can be, for the sake of depth precision.
        closest = max(min(0.02 * draw_list.typical_size, 2e-4 * far), 1e-5 * far)
        near = min(max(0.5 * nearest, closest if camera.height is None else 0), far / 2)
    return View(eye, turn, projection_of(camera, aspect, near, far)), seen


class Framing:
    """The view when there is no Camera. It holds still while the scene moves within it."""

    def __init__(self) -> None:
        self.camera = Camera(math.radians(35))
        self._corners: Floats | None = None

    def follow(self, corners: Floats | None) -> None:
        held = self._corners
        if corners is None:
            return
        size = math.dist(*corners.tolist())
        if held is not None:
            held = np.array([np.minimum(held[0], corners[0]), np.maximum(held[1], corners[1])])
        if held is None or math.dist(*held.tolist()) > 2 * size:
            held = corners + np.array([[-0.02], [0.02]]) * size
        self._corners = held

    def forget(self) -> None:
        self._corners = None

    def place(self, aspect: float) -> tuple[Floats, Floats]:
        """The eye and the turn."""
        low, high = np.array([[-1, 0, -1], [1, 2, 1.0]]) if self._corners is None else self._corners
        right = np.array([_FRAMED_FROM[2], 0, -_FRAMED_FROM[0]]) / math.hypot(*_FRAMED_FROM[::2])
        turn = np.eye(4)
        turn[:3, :3] = right, np.cross(_FRAMED_FROM, right), _FRAMED_FROM
        distance = fitting_distance((high - low) / 2, turn[:3, :3], self.camera.fov, aspect)
        return (low + high) / 2 + distance * _FRAMED_FROM, turn


def fitting_distance(half_extents: Floats, axes: Floats, fov: float, aspect: float) -> float:
    """How far from its centre a box fills the view. The rows of `axes` are right, up and back."""
    slopes = math.tan(fov / 2) * np.array([[aspect], [1]])
    sides = np.concatenate([axes[2] + axes[:2] / slopes, axes[2] - axes[:2] / slopes])
    return float((np.abs(sides) @ half_extents).max()) or 1.0
