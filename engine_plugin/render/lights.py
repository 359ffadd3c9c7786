"""The lights that a frame uses, from a game's components or our default rig."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.quaternions import normalize
from engine_plugin.components.ambient_light import AmbientLight
from engine_plugin.components.directional_light import DirectionalLight

MOST_LIGHTS = 3


class Sun(NamedTuple):
    light: DirectionalLight
    toward: Floats  # the unit vector to the light

    @property
    def color(self) -> list[float]:
        return _scaled(self.light.color, self.light.intensity)


# A warm key from the upper front, a cool fill from the other side, and a rim from behind.
DEFAULT_SUNS = [
    Sun(DirectionalLight((1.0, 0.95, 0.86), 0.8), normalize((-0.5, 0.8, 0.6))),
    Sun(DirectionalLight((0.8, 0.88, 1.0), 0.16, shadows=False), normalize((0.9, 0.1, 0.45))),
    Sun(DirectionalLight((0.95, 0.95, 1.0), 0.3, shadows=False), normalize((0.3, 0.25, -0.9))),
]
DEFAULT_AMBIENT = [AmbientLight((0.8, 0.88, 1.0), 0.34, ground=(0.66, 0.58, 0.52))]


def choose_suns(suns: Iterable[Sun]) -> list[Sun]:
    """The brightest three. If one of them casts shadows, it comes first."""
    usable = [sun for sun in suns if any(sun.color) and math.isfinite(sum(sun.toward.tolist()))]
    brightest = sorted(usable, key=lambda sun: -sum(sun.color))[:MOST_LIGHTS]
    return sorted(brightest, key=lambda sun: not sun.light.shadows)


def total_ambient(lights: Iterable[AmbientLight]) -> list[list[float]]:
    """From above, and from below."""
    above, below = [[0.0] * 3], [[0.0] * 3]
    for light in lights:
        above.append(_scaled(light.color, light.intensity))
        below.append(_scaled(light.ground or light.color, light.intensity))
    return [[sum(channel) for channel in zip(*colors, strict=True)] for colors in (above, below)]


def _scaled(color: Any, intensity: float) -> list[float]:
    return [channel * intensity for channel in color]
