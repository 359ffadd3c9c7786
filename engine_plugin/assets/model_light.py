"""A light that a file hangs on one of its nodes."""

import math
from typing import Literal, NamedTuple

from engine_plugin.assets.arrays import as_vector, finite
from engine_plugin.assets.errors import unknown_name

_KINDS = "point", "spot", "directional"


class ModelLight(NamedTuple):
    """It shines along the -Z of its joint. The other fields are those of our light of that kind."""

    joint: str
    kind: Literal["point", "spot", "directional"] = "point"
    color: tuple[float, ...] = (1.0, 1.0, 1.0)
    intensity: float = 1.0
    range: float | None = None
    angle: float = math.pi / 4
    inner_angle: float = 0.0


def checked_light(light: ModelLight) -> ModelLight:
    if light.kind not in _KINDS:
        raise unknown_name("kind of light", light.kind, _KINDS)
    return light._replace(
        color=tuple(
            finite(one, "a light's color", 0, 32) for one in as_vector(light.color, "a light's color")
        ),
        intensity=finite(light.intensity, "a light's intensity", 0, 1e12),
        range=finite(light.range, "a light's range", 0, 1e15) or None if light.range is not None else None,
        angle=min(finite(light.angle, "a light's angle", 1e-3), math.pi / 2),
        inner_angle=min(finite(light.inner_angle, "a light's inner angle", 0), math.pi / 2),
    )


def resized_light(light: ModelLight, unit: float) -> ModelLight:
    """For a model whose every length has been multiplied by `unit`. It is then lit as before."""
    if light.kind == "directional":
        return light
    return light._replace(intensity=light.intensity * unit**2, range=light.range and light.range * unit)
