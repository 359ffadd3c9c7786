"""Blurs a panorama as surfaces of each roughness see it."""

import functools
from typing import NamedTuple

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.panorama import Panorama
from engine_plugin.assets.quaternions import normalize

_HEIGHT, _LEVELS, _LEAST_HEIGHT = 256, 6, 32
# For each harmonic of shaders/environment.glsl: its squared norm's inverse, times what a cosine keeps of it.
_HARMONIC_GAINS = np.array([1, 2, 2, 2, 15 / 4, 15 / 4, 15 / 4, 5 / 16, 15 / 16])


class Prefiltered(NamedTuple):
    levels: list[Floats]  # For roughness 0, 0.2 and so on, each half the size of the one before.
    harmonics: Floats  # (9, 3)


def directions(height: int) -> Floats:
    """(height, 2 * height, 3): through the middle of each pixel."""
    down, around = ((np.arange(count) + 0.5) * np.pi / height for count in (height, 2 * height))
    across = np.sin(down)[:, None]
    return np.stack(
        np.broadcast_arrays(-across * np.cos(around), np.cos(down)[:, None], -across * np.sin(around)), -1
    )


def resized(pixels: Floats, height: int) -> Floats:
    """It keeps the total light, however small and bright a sun is."""
    from PIL import Image

    way = Image.Resampling.BOX if len(pixels) >= height else Image.Resampling.BILINEAR
    planes = (Image.fromarray(np.ascontiguousarray(pixels[..., n], np.float32)) for n in range(3))
    return np.stack([np.asarray(plane.resize((2 * height, height), way)) for plane in planes], axis=-1)


def prefiltered(panorama: Panorama, sharp_levels: int = 1) -> Prefiltered:
    """A panorama that is smooth anyway saves time with more `sharp_levels`."""

    def make() -> Prefiltered:
        levels, full = [], resized(panorama.pixels, _HEIGHT)
        for level in range(_LEVELS):
            pixels = resized(full, max(_HEIGHT >> level, _LEAST_HEIGHT))
            blurred = pixels if level < sharp_levels else _blurred(pixels, level / (_LEVELS - 1))
            levels.append(resized(blurred, _HEIGHT >> level))
        return Prefiltered(levels, _harmonics(resized(full, 2 * _LEAST_HEIGHT)))

    return derived(panorama, Prefiltered, make)


def _blurred(pixels: Floats, roughness: float) -> Floats:
    """With GGX's lobe, seen head on.

    It is the same all along a row, so each pair of rows is a convolution.
    """
    ways = directions(len(pixels)).astype(np.float32)
    cosines = np.einsum("ak,bjk->abj", ways[:, 0], ways)
    weights = np.maximum(cosines, 0) / ((1 + cosines) / 2 * (roughness**4 - 1) + 1) ** 2
    weights *= np.hypot(ways[:, :1, 0], ways[:, :1, 2])
    weights /= weights.sum(axis=(1, 2), keepdims=True)
    spectrum = np.einsum("abf,bfc->afc", np.fft.rfft(weights).real, np.fft.rfft(pixels, axis=1))
    return np.maximum(np.fft.irfft(spectrum, axis=1), 0)


def _harmonics(pixels: Floats) -> Floats:
    x, y, z = np.moveaxis(directions(len(pixels)), -1, 0)
    areas = np.hypot(x, z) / np.hypot(x, z).sum()
    basis = np.array([x * 0 + 1, x, y, z, x * y, y * z, z * x, 3 * y * y - 1, x * x - z * z])
    return np.asarray(np.einsum("hij,ij,ijc->hc", basis, areas, pixels) * _HARMONIC_GAINS[:, None])


@functools.cache
def sky_shares() -> Panorama:
    """Its red, green and blue are the shares of a Sky's zenith, its horizon and the ground."""
    up = directions(128)[..., 1]
    height, below = 1 - (1 - np.maximum(up, 0)) ** 3, np.clip(-up / 0.06, 0, 1)
    zenith = height * height * (3 - 2 * height)
    return Panorama(np.stack([zenith, 1 - zenith - below, below], axis=-1))


@functools.cache
def studio() -> Panorama:
    """What surrounds physical materials by default: a few soft panels, and a bright band over the horizon."""
    ways = directions(128)
    light = 0.35 * np.clip(ways[..., 1] / 0.05, 0, 1) * np.exp(-3 * np.maximum(ways[..., 1], 0))
    panels = (
        ((-0.5, 0.8, 0.6), 0.45, 2.6),
        ((0.9, 0.25, 0.45), 0.35, 1.6),
        ((0.3, 0.35, -0.9), 0.4, 1.8),
        ((-0.8, 0.15, 0.5), 0.2, 1.2),
    )
    for toward, size, brightness in panels:
        ahead = normalize(toward)
        right = normalize(np.cross((0, 1, 0), ahead))
        across = np.maximum(abs(ways @ right), abs(ways @ np.cross(ahead, right))) / np.maximum(
            ways @ ahead, 1e-6
        )
        light += brightness * np.clip((size - across) / 0.15 + 0.5, 0, 1)
    return Panorama(np.repeat(light[..., None], 3, axis=-1))
