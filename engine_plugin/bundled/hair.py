"""The bundled character's hair: combed back into a ponytail, with a loose fringe."""

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.quaternions import normalize
from engine_plugin.bundled import palette as paint
from engine_plugin.bundled.joints import PLACES
from engine_plugin.bundled.splines import ease, resample
from engine_plugin.bundled.surfaces import Surface, chain, join, loft, tube_rings

_CENTER = np.array([0.0, 1.612, -0.004])
_RADII = np.array([0.13, 0.133, 0.134])

# Places on the scalp are degrees round from the front to the left, and degrees up.
_HAIRLINE = [(0, 32), (20, 31), (38, 26), (54, 16), (68, 2), (82, -14), (97, -12), (110, -24), (124, -40)]
_HAIRLINE += [(142, -49), (161, -54)]
_NAPE = (180, -55)
_TIE = (180, 32)
# Root, middle and tip of each lock; its half width and half thickness, and how far it stands out, in metres.
_LOCKS = [
    ([(32, 62), (-34, 50), (-62, -2)], 0.04, 0.013, 0.006),
    ([(36, 58), (-12, 40), (-36, 5)], 0.038, 0.013, 0.012),
    ([(36, 56), (12, 32), (-8, 5)], 0.029, 0.012, 0.006),
    ([(24, 58), (46, 36), (51, 3)], 0.033, 0.013, 0.011),
    ([(30, 66), (70, 22), (66, -44)], 0.031, 0.017, 0.003),
    ([(0, 72), (-72, 24), (-66, -44)], 0.031, 0.017, 0.002),
]


def hair() -> Surface:
    return join(_cap(), *(_lock(*lock) for lock in _LOCKS), _ponytail())


def _directions(places: ArrayLike) -> Floats:
    around, up = np.radians(np.asarray(places, dtype=np.float64)).T
    return np.stack([np.sin(around) * np.cos(up), np.sin(up), np.cos(around) * np.cos(up)], axis=-1)


def _cap() -> Surface:
    edge = _directions([*_HAIRLINE, _NAPE, *((-around, up) for around, up in _HAIRLINE[:0:-1])])
    along = np.array([0.0, 0.02, 0.17, 0.3, 0.42, 0.54, 0.68, 0.85, 1.0])[:, None, None]
    lift = np.array([0.74, 0.97, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0])[:, None, None]
    ridges = 1 + 0.012 * (along < 1) * (-1) ** np.arange(len(edge))[:, None]
    rings = _CENTER + _RADII * lift * ridges * normalize(edge + (_directions(_TIE) - edge) * along)
    cap = loft(rings, paint.HAIR, "head")
    cap = cap.shaded(np.arange(len(cap.positions)) % 2 * 1.0, 0.78)  # strands
    return cap.shaded(ease(cap.positions[:, 1], 1.66, 1.5), 0.6)


def _lock(places: list[tuple[int, int]], half_width: float, half_thickness: float, lift: float) -> Surface:
    outward = normalize(resample(_directions(places), 9))
    height = lift * np.array([0, 0.3, 0.8, 1, 1, 0.9, 0.6, 0.2, -0.2]) - (0.012, 0.005, *[0] * 7)
    girth = np.array([0.0, 0.6, 0.86, 1.0, 1.0, 0.95, 0.8, 0.52, 0.0])[:, None]
    hanging = 0.045 * np.minimum(outward[:, 1], 0) ** 2  # below the temples, a lock leaves the skull
    path = _CENTER + (_RADII + (height + hanging)[:, None]) * outward
    lock = loft(tube_rings(path, girth * (half_thickness, half_width), outward, 4), paint.HAIR_LIGHT, "head")
    return lock.shaded(1.0 * (np.arange(len(lock.positions)) % 4 != 0), 0.72)


def _ponytail() -> Surface:
    joints = [PLACES[f"tail_{number}"] for number in (1, 2, 3, 4)]
    root = _CENTER + _RADII * _directions(_TIE)
    course = [
        joints[0] + (0, 0.004, -0.008),
        (0, 1.7, -0.18),
        *joints[1:],
        (0, 1.455, -0.228),
        (0, 1.41, -0.25),
    ]
    path = np.concatenate([[0.92 * root + 0.08 * _CENTER], resample(np.array(course), 10)])
    girth = np.array([0.022, 0.02, 0.033, 0.042, 0.047, 0.049, 0.044, 0.035, 0.026, 0.015, 0.0])[:, None]
    ridges = np.array([1.03, 0.8] * 5)[:, None]
    rings = tube_rings(path, girth * (1.1, 1.0), (1, 0, 0), 10)
    rings = path[:, None] + (rings - path[:, None]) * ridges
    along = np.repeat(np.arange(len(path), dtype=np.float64), 10)
    links = ("tail_1", 0.5, 2), ("tail_2", 2.5, 5.5), ("tail_3", 4, 7), ("tail_4", 6, 9)
    tail = loft(rings, paint.HAIR_LIGHT, lambda _: chain(along, "head", *links))
    tail = tail.shaded(np.arange(len(along)) % 2 * 1.0, 0.6)
    axis = normalize(path[1] - path[0])
    band = root + np.array([-0.004, 0.008, 0.022, 0.032])[:, None] * axis
    tie = tube_rings(band, np.array([0.02, 0.029, 0.029, 0.018])[:, None] * (1, 1), (1, 0, 0), 8)
    return join(tail, loft(tie, paint.SCARF, "head"))
