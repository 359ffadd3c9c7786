"""What the surroundings add to a frame, from an Environment or from our default."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from engine_plugin.assets.panorama import Panorama
from engine_plugin.components.environment import TONE_MAPPINGS, Environment
from engine_plugin.kernels.runtime.types import Singles
from engine_plugin.render.prefilter import Prefiltered, prefiltered, sky_shares, studio
from engine_plugin.shaders.blocks import ENVIRONMENT


class Ambience(NamedTuple):
    """A frame works out no more of it than its materials ask for."""

    panorama: Panorama | Callable[[], Panorama]  # Our own are made on first use.
    colors: tuple[tuple[float, ...], ...]  # What the panorama's red, green and blue stand for.
    rotation: float = 0.0
    exposure: float = 1.0
    tone_mapping: int = 0

    def reflections(self) -> tuple[Panorama, Prefiltered]:
        if isinstance(self.panorama, Panorama):
            return self.panorama, prefiltered(self.panorama)
        return self.panorama(), prefiltered(self.panorama(), sharp_levels=2)


def _grey(level: float) -> tuple[tuple[float, ...], ...]:
    return (level, 0, 0), (0, level, 0), (0, 0, level)


def ambience_of(
    environment: Environment | None, sky: Sequence[Sequence[float]] | None, is_default: bool
) -> Ambience:
    """`sky` is the colours of the horizon and the zenith.

    `is_default` tells that the ambient light is ours.
    """
    if environment is None:
        # Only physical materials see this, so the others keep the look of their own lights.
        return Ambience(studio, _grey(float(is_default)), tone_mapping=int(is_default))
    level, finish = (
        environment.intensity,
        (environment.exposure, TONE_MAPPINGS.index(environment.tone_mapping)),
    )
    if environment.image is not None:
        return Ambience(environment.image, _grey(level), environment.rotation, *finish)
    if sky is None:
        return Ambience(studio, _grey(level * is_default), environment.rotation, *finish)
    colors = level * np.array([sky[1], sky[0], np.multiply(sky[0], environment.ground)])
    return Ambience(sky_shares, tuple(map(tuple, colors.tolist())), 0.0, *finish)


def ambience_uniforms(ambience: Ambience) -> Singles:
    is_lit = any(map(any, ambience.colors))
    harmonics = (ambience.reflections()[1].harmonics @ ambience.colors).tolist() if is_lit else []
    values = {
        "harmonics": harmonics,
        "panorama_colors": ambience.colors,
        "panorama_turn": (math.cos(ambience.rotation), math.sin(ambience.rotation)),
        "exposure": ambience.exposure,
        "tone_mapping": ambience.tone_mapping,
    }
    return np.array(ENVIRONMENT.floats(values), dtype=np.float32)
