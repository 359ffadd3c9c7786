"""The hall of the dungeon scene, and its torches."""

import itertools
import math

import numpy as np

from engine_plugin import Material, Model, from_axis_angle
from engine_plugin.demos.support.shapes import Y, ball, box, joined, post

PILLARS = list(itertools.product((-2.2, 2.2), (4.5, 1.5, -1.5, -4.5)))
BRAZIERS = [(-2.4, 0.9, -9.6), (2.4, 0.9, -9.6)]
SCONCES = [(side * 4.72, 1.9, z) for side in (-1, 1) for z in (3.0, -3.0)]
FLAME_HEIGHT = 0.5  # Over a torch's grip.
_STONES = "#aaa49f", "#9b9792", "#b3aba1", "#95918d", "#a5a19d"
_STONE, _FIRE = Material(roughness=0.55), Material(unlit=True)
_IRON, _GOLD = Material(metallic=1, roughness=0.38), Material(metallic=1, roughness=0.25)


def hall() -> Model:
    """10 m by 18 m, with steps up to a dais at its -Z end."""
    random = np.random.default_rng(2)

    def block(size: tuple[float, ...], at: tuple[float, ...], askew: float = 0.012) -> object:
        return box(
            size, at, _STONES[random.integers(len(_STONES))], from_axis_angle(Y, random.normal(0, askew))
        )

    stones = [box((10.4, 0.2, 18.4), (0, -0.125, -2), "#2c2926")]
    stones += [block((0.96, 0.1, 0.96), (x - 4.5, -0.05, z - 10.5)) for x, z in np.ndindex(10, 18)]
    for row in range(8):
        y, shift = 0.25 + 0.5 * row, 0.5 * (row % 2)
        stones += [
            block((0.4, 0.48, 0.98), (x, y, z - 11 + shift), 0.03) for x in (-5.1, 5.1) for z in range(19)
        ]
        stones += [
            block((0.98, 0.48, 0.4), (x - 5 + shift, y, z), 0.03) for x in range(11) for z in (-11.1, 7.1)
        ]
    for x, z in PILLARS:
        stones += [block((0.85, 0.3, 0.85), (x, y, z)) for y in (0.15, 3.85)]
        stones += [
            post(0.3, 0.66, (x, 0.64 + 0.68 * n, z), _STONES[(n + int(z)) % 5], sides=8) for n in range(5)
        ]
    stones += [block((10, 0.18, 4.2 - 0.36 * n), (0, 0.09 + 0.18 * n, -8.9 - 0.18 * n), 0) for n in range(5)]
    stones.append(block((1.2, 0.7, 0.8), (0, 1.25, -9.8)))
    iron = [post(0.06, 0.9, (x, y + 0.45, z), "#77777c") for x, y, z in BRAZIERS]
    iron += [post(0.12, 0.22, (x, y + 1, z), "#77777c", top=2.6) for x, y, z in BRAZIERS]
    iron += [box((0.3, 0.05, 0.08), (1.02 * x, y, z), "#77777c") for x, y, z in SCONCES]
    gold = [post(0.16, 0.12, (0, 1.66, -9.8), "#ffd27a", top=0.4), ball(0.22, (0, 1.92, -9.8), "#ffd27a", 2)]
    parts = (stones, _STONE), (iron, _IRON), (gold, _GOLD)
    return Model(meshes=[joined(shapes, material=material) for shapes, material in parts], name="hall")


def torch() -> Model:
    """Its origin is its grip."""
    parts = [
        joined([post(0.016, 0.52, (0, 0.12, 0), "#6b4630", top=1.4)], material=Material(roughness=0.8)),
        joined([post(0.024, 0.07, (0, 0.39, 0), "#8a8a90", top=1.7)], material=_IRON),
    ]
    return Model(meshes=parts, name="torch")


def flame() -> Model:
    """About its middle."""
    tongues = [
        ball((0.04, 0.05, 0.04), (0, -0.04, 0), "#ffd45e"),
        post(0.037, 0.15, (0, 0.05, 0), "#ffb030", top=0),
    ]
    for turn in np.arange(3) * math.tau / 3:
        x, z = 0.025 * math.sin(turn), 0.025 * math.cos(turn)
        tongues.append(post(0.02, 0.1, (x, 0.02, z), "#ff7a1a", (4 * x, 1, 4 * z), top=0, sides=5))
    return Model(meshes=[joined(tongues, material=_FIRE)], name="flame")
