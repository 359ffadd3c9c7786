"""Animals with a skeleton and a skin, and no clips. Nothing tells the library which joint is which."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import trimesh
from numpy.typing import ArrayLike

from engine_plugin import Model, Rig
from engine_plugin.demos.support.shapes import ball, joined, post

_SIDES, _DARK = 8, "#2e2623"
_Ring = tuple[float, float, float, float]  # A joint's x, y and z, and the radius there.


class _Sculpture:
    """Joints are numbered as they come. Joint 0 is on the ground."""

    def __init__(self) -> None:
        self._parents, self._places = [-1], [np.zeros(3)]
        self._shapes: list[Any] = []
        self._joints: list[ArrayLike] = []  # For each vertex, the two joints that share it.

    def limb(self, parent: int, rings: Sequence[_Ring], colors: str, tall: float = 1) -> list[int]:
        """A chain of joints in a tube, whose last ring is its tip. Its bones take the colours in turn."""
        first, table = len(self._parents), np.array(rings, float)
        chain = list(range(first, first + len(rings) - 1))
        self._parents += [parent, *chain[:-1]]
        self._places += list(table[:-1, :3])
        bones = np.diff(table[:, :3], axis=0)
        bones /= np.linalg.norm(bones, axis=1, keepdims=True)
        along = np.vstack([bones[:1], bones[1:] + bones[:-1], bones[-1:]])
        along /= np.linalg.norm(along, axis=1, keepdims=True)
        across = np.cross((0, 1, 0), bones[0]) if np.abs(bones[:, 0]).max() > 0.5 else np.array([1.0, 0, 0])
        across = across - along * (along @ across)[:, None]
        across /= np.linalg.norm(across, axis=1, keepdims=True)
        angles = (np.arange(_SIDES) + 0.5) * 2 * np.pi / _SIDES
        circles = np.cos(angles)[:, None, None] * across + tall * np.sin(angles)[:, None, None] * np.cross(
            along, across
        )
        points = (table[:, :3] + table[:, 3:] * circles).swapaxes(0, 1)
        caps = table[[0, -1], :3] + 0.6 * table[[0, -1], 3:] * along[[0, -1]] * ((-1,), (1,))
        for place, joint in enumerate(chain):
            faces = [
                face
                for a in range(_SIDES)
                for b in [(a + 1) % _SIDES]
                for face in _faces(a, b, place == 0, joint == chain[-1])
            ]
            ends = (
                caps[0] if place == 0 else points[place, 0],
                caps[1] if joint == chain[-1] else points[place, 0],
            )
            shape = trimesh.Trimesh([*points[place], *points[place + 1], *ends], faces, process=False)
            shape.visual.vertex_colors = [*bytes.fromhex((colors.split() * len(chain))[place][1:]), 255]  # type: ignore[union-attr]
            near, far = (max(joint - 1, first), joint), (joint, min(joint + 1, chain[-1]))
            self._shapes.append(shape)
            self._joints += [*[near] * _SIDES, *[far] * _SIDES, near, far]
        return chain

    def pair(self, parent: int, rings: Sequence[_Ring], colors: str) -> None:
        for side in (1, -1):
            self.limb(parent, [(side * x, y, z, radius) for x, y, z, radius in rings], colors)

    def stick(self, joint: int, *shapes: Any) -> None:
        self._shapes += shapes
        self._joints += [(joint, joint)] * sum(len(shape.vertices) for shape in shapes)

    def eyes(self, head: int, x: float, y: float, z: float, radius: float) -> None:
        self.stick(head, *(ball(radius, (side * x, y, z), _DARK) for side in (1, -1)))

    def model(self, name: str) -> Model:
        places, joints = np.array(self._places), np.array(self._joints)
        offsets = places - places[np.maximum(self._parents, 0)]
        rig = Rig([f"joint_{index}" for index in range(len(places))], self._parents, offsets)
        return Model(
            rig, [joined(self._shapes, joints=joints, weights=np.full(joints.shape, 0.5))], name=name
        )


def _faces(a: int, b: int, is_first: bool, is_last: bool) -> list[tuple[int, int, int]]:
    wall = [(a, b, b + _SIDES), (a, b + _SIDES, a + _SIDES)]
    return wall + [(b, a, 2 * _SIDES)] * is_first + [(a + _SIDES, b + _SIDES, 2 * _SIDES + 1)] * is_last


def pony() -> Model:
    body, coat = _Sculpture(), "#b9793f"
    spine = body.limb(
        0,
        [(0, 0.98, -0.48, 0.21), (0, 0.94, -0.16, 0.235), (0, 0.94, 0.16, 0.24), (0, 0.98, 0.42, 0.2)],
        coat,
        1.1,
    )
    neck = body.limb(
        spine[-1], [(0, 1.02, 0.38, 0.17), (0, 1.24, 0.56, 0.125), (0, 1.47, 0.68, 0.09)], coat, 1.2
    )
    (head,) = body.limb(neck[-1], [(0, 1.48, 0.69, 0.105), (0, 1.3, 0.98, 0.06)], coat, 1.2)
    body.stick(head, ball((0.068, 0.075, 0.07), (0, 1.29, 0.99), "#f3e6d0", 2))
    body.stick(head, *(post(0.035, 0.14, (x, 1.64, 0.68), coat, (x, 0.3, 0), top=0.1) for x in (0.06, -0.06)))
    body.eyes(head, 0.088, 1.48, 0.79, 0.02)
    for joint, (y, z) in zip(neck, ((1.24, 0.35), (1.43, 0.52)), strict=True):
        body.stick(joint, post(0.05, 0.28, (0, y, z), _DARK, (0, 1, 0.7), sides=4))
    body.limb(
        spine[0],
        [(0, 1.1, -0.56, 0.04), (0, 1.04, -0.72, 0.065), (0, 0.84, -0.82, 0.08), (0, 0.5, -0.84, 0.02)],
        _DARK,
    )
    colors = f"{coat} {coat} #f3e6d0 {_DARK}"
    body.pair(
        spine[-1],
        [
            (0.14, 0.92, 0.38, 0.1),
            (0.14, 0.68, 0.3, 0.07),
            (0.13, 0.37, 0.34, 0.042),
            (0.13, 0.08, 0.33, 0.038),
            (0.13, 0.03, 0.36, 0.05),
        ],
        colors,
    )
    body.pair(
        spine[0],
        [
            (0.13, 0.96, -0.43, 0.13),
            (0.15, 0.67, -0.33, 0.085),
            (0.14, 0.4, -0.5, 0.045),
            (0.14, 0.08, -0.46, 0.038),
            (0.14, 0.03, -0.43, 0.05),
        ],
        colors,
    )
    return body.model("pony")


def hound() -> Model:
    body, coat, pale = _Sculpture(), "#7d8794", "#eef0ee"
    spine = body.limb(
        0,
        [(0, 0.55, -0.32, 0.1), (0, 0.55, -0.12, 0.1), (0, 0.52, 0.1, 0.135), (0, 0.54, 0.27, 0.12)],
        coat,
        1.2,
    )
    (neck,) = body.limb(spine[-1], [(0, 0.56, 0.26, 0.115), (0, 0.7, 0.42, 0.08)], pale)
    (head,) = body.limb(neck, [(0, 0.72, 0.44, 0.07), (0, 0.69, 0.65, 0.03)], pale)
    body.stick(head, ball((0.095, 0.09, 0.1), (0, 0.74, 0.46), coat, 2), ball(0.022, (0, 0.705, 0.67), _DARK))
    body.stick(
        head, *(post(0.04, 0.12, (x, 0.86, 0.43), coat, (x, 0.2, 0), top=0, sides=4) for x in (0.055, -0.055))
    )
    body.eyes(head, 0.048, 0.77, 0.535, 0.014)
    body.limb(
        spine[0],
        [(0, 0.6, -0.37, 0.03), (0, 0.62, -0.5, 0.05), (0, 0.68, -0.62, 0.055), (0, 0.79, -0.72, 0.012)],
        f"{coat} {coat} {pale}",
    )
    colors = f"{coat} {coat} {pale} {pale}"
    body.pair(
        spine[-1],
        [
            (0.085, 0.52, 0.25, 0.06),
            (0.09, 0.33, 0.19, 0.04),
            (0.08, 0.13, 0.22, 0.027),
            (0.08, 0.035, 0.23, 0.028),
            (0.08, 0.025, 0.28, 0.027),
        ],
        colors,
    )
    body.pair(
        spine[0],
        [
            (0.07, 0.54, -0.3, 0.075),
            (0.09, 0.34, -0.21, 0.05),
            (0.085, 0.18, -0.35, 0.027),
            (0.085, 0.035, -0.32, 0.028),
            (0.085, 0.025, -0.27, 0.027),
        ],
        colors,
    )
    return body.model("hound")


def raptor() -> Model:
    body, hide, stripes = _Sculpture(), "#4f9d8b", "#4f9d8b #367466"
    spine = body.limb(0, [(0, 0.8, -0.1, 0.16), (0, 0.8, 0.12, 0.18), (0, 0.87, 0.34, 0.12)], stripes, 1.15)
    neck = body.limb(spine[-1], [(0, 0.87, 0.34, 0.115), (0, 1.02, 0.47, 0.075), (0, 1.2, 0.51, 0.065)], hide)
    (head,) = body.limb(neck[-1], [(0, 1.23, 0.52, 0.09), (0, 1.19, 0.8, 0.045)], hide, 1.1)
    body.stick(
        head,
        ball((0.012, 0.07, 0.12), (0, 1.33, 0.53), "#e5593c", 2),
        post(0.05, 0.24, (0, 1.15, 0.66), "#f1e3b8", (0, 0, 1), top=0.6),
    )
    body.stick(
        spine[-1], *(post(0.028, 0.22, (x, 0.72, 0.37), hide, (0, -1, 0.9), top=0.4) for x in (0.12, -0.12))
    )
    body.eyes(head, 0.073, 1.26, 0.6, 0.018)
    body.limb(
        spine[0],
        [(0, 0.81 + 0.01 * at, -0.14 - 0.2 * at, 0.16 * (1 - at / 5.3)) for at in range(6)],
        stripes,
        1.1,
    )
    body.pair(
        spine[0],
        [
            (0.13, 0.78, -0.02, 0.11),
            (0.15, 0.5, 0.11, 0.06),
            (0.13, 0.26, -0.08, 0.035),
            (0.12, 0.04, 0, 0.035),
            (0.12, 0.02, 0.15, 0.02),
        ],
        f"{hide} {hide} #e0b457 #e0b457",
    )
    return body.model("raptor")


def spider() -> Model:
    body = _Sculpture()
    chest = body.limb(0, [(0, 0.27, -0.1, 0.1), (0, 0.27, 0.03, 0.125), (0, 0.28, 0.15, 0.09)], "#4a3b5c")
    (head,) = body.limb(chest[-1], [(0, 0.29, 0.17, 0.08), (0, 0.27, 0.26, 0.055)], "#4a3b5c")
    body.stick(head, *(ball(0.022, (x, 0.325, 0.255), "#ffd23f") for x in (0.035, -0.035)))
    body.limb(
        chest[0],
        [(0, 0.3, -0.16, 0.08), (0, 0.35, -0.27, 0.18), (0, 0.36, -0.42, 0.17), (0, 0.32, -0.55, 0.06)],
        "#4a3b5c #e8793a",
    )
    for z, fan in (0.12, 0.85), (0.05, 0.28), (-0.02, -0.28), (-0.09, -0.85):
        reach = (
            (0, 0.27, 0.03),
            (0.22, 0.5, 0.028),
            (0.46, 0.32, 0.022),
            (0.58, 0.02, 0.01),
            (0.582, 0.005, 0.006),
        )
        rings = [(0.09 + out * np.cos(fan), y, z + out * np.sin(fan), radius) for out, y, radius in reach]
        body.pair(chest[z > 0], rings, "#4a3b5c #e8793a #4a3b5c #4a3b5c")
    return body.model("spider")


def snake() -> Model:
    body = _Sculpture()
    (head,) = body.limb(0, [(0, 0.06, 0.9, 0.06), (0, 0.05, 1.04, 0.035)], "#d8452e")
    body.stick(head, ball((0.075, 0.055, 0.09), (0, 0.065, 0.95), "#d8452e", 2))
    body.eyes(head, 0.045, 0.1, 0.99, 0.015)
    radii = 0.06 * np.minimum(np.linspace(3, 0.15, 21), np.linspace(0.8, 2, 21)).clip(0, 1)
    body.limb(
        head,
        [(0, radius, 0.88 - 0.095 * at, radius) for at, radius in enumerate(radii)],
        f"#d8452e #d8452e {_DARK} #f6d55c",
    )
    return body.model("snake")
