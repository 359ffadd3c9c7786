"""A 64x64 view of the square from (-1, -1) to (1, 1), whose pixels can be worked out by hand."""

import esper
import numpy as np

from engine_plugin import (
    AmbientLight,
    Camera,
    DirectionalLight,
    Material,
    Mesh,
    Model,
    SkinnedMesh,
    Texture,
    Transform,
    install,
    screenshot,
)

SIDE, EYE = 64, 5
BLACK, WHITE, RED, GREEN, BLUE = (0, 0, 0), (1, 1, 1), (1, 0, 0), (0, 1, 0), (0, 0, 1)
CORNERS = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0.0)])
UVS = [(0, 1), (1, 1), (1, 0), (0, 0)]
FACES = [(0, 1, 2), (0, 2, 3)]


def srgb(linear):
    """The bytes of a linear colour, by the sRGB standard."""
    value = np.clip(linear, 0, 1)
    return 255 * np.where(value <= 0.0031308, 12.92 * value, 1.055 * value ** (1 / 2.4) - 0.055)


def unit(*vector):
    return np.array(vector) / np.linalg.norm(vector)


def quad(half=1.0, at=(0, 0, 0), **options):
    """A square that faces the camera. Options that `Mesh` lacks go to its `Material`."""
    material = {name: options.pop(name) for name in list(options) if name in Material.__dataclass_fields__}
    name = material.pop("name", "quad")
    given = {"normals": [(0, 0, 1)] * 4, "uvs": UVS, "material": Material(**material), "name": name}
    return Mesh(CORNERS * half + at, FACES, **given | options)


def texture(rows, **options):
    """Of bytes, top row first, and by default without filtering."""
    sharp = {"mag_filter": "nearest", "min_filter": "nearest", "mip_filter": None}
    return Texture(np.array(rows, dtype=np.uint8), **sharp | options)


class Picture:
    def __init__(self, image):
        self.pixels = np.asarray(image).astype(int)  # top row first

    def at(self, x, y):
        height, width, _ = self.pixels.shape
        return self.pixels[int((1 - y) / 2 * height), int((x + 1) / 2 * width)]

    def expect(self, x, y, linear=None, *, encoded=None):
        wanted = srgb(linear) if encoded is None else encoded
        np.testing.assert_allclose(
            self.at(x, y), np.broadcast_to(wanted, 3), atol=1.5, err_msg=f"at {x}, {y}"
        )

    def extent(self):
        """Left, right, bottom and top of what is not black."""
        rows, columns = np.nonzero(self.pixels.any(axis=2))
        height, width, _ = self.pixels.shape
        across = 2 * np.array([columns.min(), columns.max() + 1]) / width - 1
        return (*across.tolist(), *(1 - 2 * np.array([rows.max() + 1, rows.min()]) / height).tolist())


class Stage:
    """An orthographic camera on +Z. Ambient light of 1 shows plain colours, until `light` adds a sun."""

    def __init__(self, window):
        self.window, self.plugin = window, install(window)
        self.eye, self.camera = Transform((0, 0, EYE)), Camera(height=2)
        self.eye.look_at((0, 0, 0))
        self.ambient = AmbientLight(intensity=1)
        self.fixtures = esper.create_entity(self.eye, self.camera, self.ambient)
        esper.create_entity(DirectionalLight(intensity=0))

    def light(self, toward, color=WHITE, intensity=1.0, *, ambient=0.0, shadows=False, **options):
        place, light = Transform(toward), DirectionalLight(color, intensity, shadows=shadows, **options)
        place.look_at((0, 0, 0))
        esper.create_entity(place, light)
        self.ambient.intensity = ambient
        return light

    def add(self, *meshes, transform=None, **look):
        """Scenery. Returns its SkinnedMesh."""
        mesh = SkinnedMesh(meshes[0] if isinstance(meshes[0], Model) else Model(meshes=meshes), **look)
        esper.create_entity(mesh, transform or Transform())
        return mesh

    def shoot(self, dt=0, **options):
        esper.process(dt)
        self.window.clear()
        self.plugin.draw(**options)
        return Picture(screenshot(self.window))
