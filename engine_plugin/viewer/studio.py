"""The camera, the floor and the backdrop, which suit themselves to a model of any size."""

import math

import esper
import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.material import Material, Texture
from engine_plugin.assets.mesh import Mesh
from engine_plugin.assets.model import Model
from engine_plugin.components.camera import Camera
from engine_plugin.components.directional_light import DirectionalLight
from engine_plugin.components.fog import Fog
from engine_plugin.components.skinned_mesh import SkinnedMesh
from engine_plugin.components.sky import Sky
from engine_plugin.components.transform import Transform
from engine_plugin.render.view import fitting_distance

_FOV = math.radians(35)
_STEEPEST = math.radians(89)
_MARGIN, _LIFT = 1.18, 0.045  # the second, a share of the view's height, clears the status line
_NEAREST, _FARTHEST = 0.01, 50  # sizes of the model
_FLOOR_SQUARES = 200  # from the middle to the edge
_BACKDROP = "#5b6675"


class Studio:
    """An orbiting camera over a grid. Its entities go into the current esper world."""

    def __init__(self) -> None:
        self.target = np.zeros(3)
        self.yaw, self.pitch, self.distance = 0.0, 0.0, 1.0
        self.size = 1.0  # of what was framed
        self.square = 1.0  # the side of the grid's squares
        self.moved = False  # by the user, since it was framed
        self._eye, self._floor_at, self._fog = Transform(), Transform(), Fog(_BACKDROP)
        self._camera = Camera(_FOV)
        self._lamps = [Transform() for _ in range(3)]
        self._key = DirectionalLight((1.0, 0.96, 0.9), 0.8)
        lights = self._key, *(DirectionalLight((0.85, 0.9, 1.0), i, shadows=False) for i in (0.2, 0.3))
        self.floor = SkinnedMesh(_floor(), cast_shadows=False)
        esper.create_entity(self._camera, self._eye, self._fog, Sky("#2c333f"))
        esper.create_entity(self.floor, self._floor_at)
        for light, lamp in zip(lights, self._lamps, strict=True):
            esper.create_entity(light, lamp)

    def arrange(self, corners: Floats, facing: Floats) -> None:
        """Puts the floor under a new model, and the camera and the lights in front of it."""
        front, size = math.atan2(facing[0], facing[2]), math.dist(*corners.tolist()) or 1.0
        self.yaw, self.pitch = front + 0.5, 0.2
        for lamp, (turn, rise) in zip(self._lamps, ((-0.5, 0.9), (1.4, 0.15), (2.9, 0.3)), strict=True):
            lamp.look_at(-_direction(front + turn, rise))
        self.square = 10.0 ** math.floor(math.log10(size / 1.8))
        x, _, z = np.round(corners.mean(axis=0) / self.square) * self.square
        low = corners[0, 1]
        self._floor_at.position = x, 0 if abs(low) < 0.08 * size else low - 1e-3 * size, z
        self._floor_at.scale = self.square

    def frame(self, corners: Floats, aspect: float) -> None:
        self.target, self.size = corners.mean(axis=0), math.dist(*corners.tolist()) or 1.0
        fit = fitting_distance((corners[1] - corners[0]) / 2, self._axes(), _FOV, aspect)
        self.distance, self.moved = _MARGIN * fit, False
        self.target = self.target - _LIFT * self._height() * self._axes()[1]

    def turn(self, across: float, up: float) -> None:
        self.yaw += across
        self.pitch = min(max(self.pitch + up, -_STEEPEST), _STEEPEST)

    def pan(self, right: float, up: float) -> None:
        """In heights of the view, so that the model stays under the pointer."""
        self.target, self.moved = self.target - self._height() * np.array([right, up, 0]) @ self._axes(), True

    def zoom(self, notches: float) -> None:
        wanted = self.distance * 0.87 ** min(max(notches, -10), 10)
        self.distance, self.moved = min(max(wanted, _NEAREST * self.size), _FARTHEST * self.size), True

    def update(self) -> None:
        self._eye.position = self.target + self.distance * _direction(self.yaw, self.pitch)
        self._eye.look_at(self.target)
        self._fog.start, self._fog.end = self.distance + self.size, self.distance + 5 * self.size
        self._camera.near = 0.01 * self.distance
        self._key.shadow_distance = 1.5 * (self.distance + self.size)

    def _height(self) -> float:
        """Of the view, at the target."""
        return 2 * self.distance * math.tan(_FOV / 2)

    def _axes(self) -> Floats:
        """Rows: right, up and back."""
        right, back = _direction(self.yaw + math.pi / 2, 0), _direction(self.yaw, self.pitch)
        return np.array([right, np.cross(back, right), back])


def _direction(yaw: float, pitch: float) -> Floats:
    return np.array([math.sin(yaw) * math.cos(pitch), math.sin(pitch), math.cos(yaw) * math.cos(pitch)])


def _floor() -> Model:
    """Squares of one unit, with a stronger line after every ten."""
    pixels = np.full((1024, 1024, 3), (104, 113, 126), dtype=np.uint8)
    lines = np.round(np.arange(10) * 102.4).astype(int)
    pixels[lines], pixels[:, lines] = (132, 141, 154), (132, 141, 154)
    pixels[[0, -1]], pixels[:, [0, -1]] = (150, 159, 172), (150, 159, 172)
    xz = _FLOOR_SQUARES * np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)])
    plane = Mesh(
        np.insert(xz, 1, 0, axis=1),
        [(0, 1, 2), (0, 2, 3)],
        normals=[(0, 1, 0)] * 4,
        uvs=xz / 10,
        material=Material(texture=Texture(pixels)),
    )
    return Model(meshes=[plane], name="floor")
