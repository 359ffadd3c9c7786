"""The camera, the light, the ground and the costumes that scenes share."""

import colorsys

import esper
import numpy as np
from PIL import Image, ImageDraw

from engine_plugin import (
    AmbientLight,
    Camera,
    DirectionalLight,
    Fog,
    FollowCamera,
    Material,
    Mesh,
    Model,
    SkinnedMesh,
    Sky,
    Texture,
    Transform,
    install_gameplay,
)


def add_camera(follow: FollowCamera, fov: float = Camera.fov) -> FollowCamera:
    install_gameplay()
    esper.create_entity(Transform(), Camera(fov), follow)
    return follow


def dyed(model: Model, hue: float, brightness: float = 0.75) -> SkinnedMesh:
    """A look in a colour from 0 to 1 round the rainbow: on the tunic alone, if the model has one."""
    look = SkinnedMesh(model)
    if "tunic" in look.parts:
        look.tint_part("tunic", colorsys.hsv_to_rgb(hue, 0.85, brightness), replace=True)
    else:
        look.tint = colorsys.hsv_to_rgb(hue, 0.55, 1)
    return look


def add_daylight(view: float = 60.0, shadows: float = 30.0) -> None:
    """A warm sun, a blue sky, and a haze that hides what is more than `view` metres away."""
    sun = Transform(position=(5.5, 6.5, 5))
    sun.look_at((0, 0, 0))
    esper.create_entity(sun, DirectionalLight("#fff1d8", 0.9, shadow_distance=shadows))
    esper.create_entity(AmbientLight("#dbe8ff", 0.56, ground="#c9bfa4"))
    esper.create_entity(Sky("#5fa0e6"), Fog("#d5e5ef", 0.25 * view, view))


def add_ground(
    color: str = "#86b358", patches: tuple[str, ...] = ("#7fad54", "#8db95c"), tile: float = 8
) -> None:
    """A plane at height 0, with a mottled texture that repeats every `tile` metres."""
    random, side = np.random.default_rng(1), 1024
    image = Image.new("RGB", (side, side), color)
    draw = ImageDraw.Draw(image)
    for number in range(160):
        x, y = random.uniform(0, side, 2)
        radius, corners, turn = 75 - 0.4 * number, int(random.integers(5, 8)), random.uniform(0, 360)
        for across, down in np.ndindex(3, 3):  # what leaves by one edge comes back by the other
            circle = x + (across - 1) * side, y + (down - 1) * side, radius
            draw.regular_polygon(circle, corners, turn, (*patches, color)[number % (len(patches) + 1)])
    corners_xz = 500.0 * np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)])
    plane = Mesh(
        np.insert(corners_xz, 1, 0, axis=1),
        [(0, 1, 2), (0, 2, 3)],
        uvs=corners_xz / tile,
        material=Material(texture=Texture(image)),
    )
    esper.create_entity(SkinnedMesh(Model(meshes=[plane], name="ground"), cast_shadows=False))
