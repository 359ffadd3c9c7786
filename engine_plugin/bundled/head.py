"""The bundled character's head, and the face that is laid on it."""

import numpy as np

from engine_plugin.assets.arrays import Floats, Ints
from engine_plugin.assets.material import Material
from engine_plugin.assets.mesh import Mesh, MorphTarget
from engine_plugin.assets.quaternions import normalize
from engine_plugin.bundled import palette as paint
from engine_plugin.bundled.joints import MORPHS, NAMES
from engine_plugin.bundled.splines import ease, spline
from engine_plugin.bundled.surfaces import Surface, chain, join, level_rings, linear_color, loft, oval, pebble

# y, half width, front z, back z
_SKULL = np.array(
    [
        (1.453, 0.0, 0.066, 0.066),
        (1.458, 0.024, 0.09, 0.03),
        (1.473, 0.052, 0.102, -0.008),
        (1.495, 0.078, 0.11, -0.045),
        (1.521, 0.098, 0.115, -0.078),
        (1.55, 0.109, 0.116, -0.1),
        (1.58, 0.112, 0.115, -0.112),
        (1.615, 0.113, 0.115, -0.117),
        (1.655, 0.106, 0.108, -0.112),
        (1.695, 0.075, 0.075, -0.085),
        (1.715, 0.0, 0.0, 0.0),
    ]
)
_SQUARENESS = 2.2
_EYE = np.array([0.047, 1.571])
_SHADOW = (0.8, 0.66, 0.6)
_LAYER = 0.0005  # metres between features that overlap


def head() -> Surface:
    skull = loft(level_rings(_SKULL, 24, _SQUARENESS), paint.SKIN, "head")
    x, y, z = skull.positions.T
    blush = linear_color(paint.BLUSH) / linear_color(paint.SKIN)
    skull = skull.shaded(
        0.9 * ease(np.hypot(np.abs(x) - 0.068, 1.4 * (y - 1.532)), 0.045, 0) * (z > 0), blush
    )
    skull = skull.shaded(ease(y, 1.595, 1.66), _SHADOW)  # under the fringe
    nose = pebble((0, 1.537, 0.113), (0.0115, 0.0115, 0.016), paint.SKIN, "head")
    nose = nose.shaded(0.6 * ease(nose.positions[:, 2], 0.112, 0.13), blush)
    ear = pebble((0.116, 1.558, -0.002), (0.009, 0.026, 0.02), paint.SKIN, "head", yaw=-38)
    ear = ear.shaded(
        ease(np.linalg.norm(ear.positions - (0.123, 1.557, 0.004), axis=1), 0.02, 0.0), blush * _SHADOW
    )
    column = [(1.4, 0.05, 0.038, -0.057), (1.46, 0.044, 0.038, -0.052), (1.52, 0.048, 0.045, -0.06)]
    neck = loft(level_rings(column, 10), paint.SKIN, _neck_weights)
    neck = neck.shaded(ease(neck.positions[:, 1], 1.4, 1.47), _SHADOW)
    return join(skull, nose, ear.with_mirror_image(), neck)


def face_mesh(material: Material) -> Mesh:
    """Eyes, brows and mouth. They are a part of their own, so that few vertices carry morphs."""
    strips = _features()
    positions = _laid_on_skull(strips)
    sizes = [strip.shape[1] for strip, _, _ in strips]
    starts = np.cumsum([0, *sizes[:-1]]) * 2
    targets = [
        MorphTarget(index, _laid_on_skull(_features(**{name: 1.0})) - positions)
        for index, name in enumerate(MORPHS)
    ]
    x, y, z = positions.T
    slopes = [(_depth(x + dx, y + dy) - _depth(x - dx, y - dy)) / 0.004 for dx, dy in np.eye(2) * 0.002]
    return Mesh(
        positions,
        np.concatenate([start + _strip_triangles(size) for start, size in zip(starts, sizes, strict=True)]),
        name="face",
        normals=normalize(np.stack([-slopes[0], -slopes[1], np.ones_like(z)], axis=1)),
        colors=np.repeat(linear_color([color for _, color, _ in strips]), np.multiply(sizes, 2), axis=0),
        joints=np.full((len(positions), 1), NAMES.index("head")),
        weights=np.ones((len(positions), 1)),
        material=material,
        morph_targets=targets,
    )


def _neck_weights(points: Floats) -> Floats:
    return chain(points[:, 1], "chest", ("neck", 1.39, 1.45), ("head", 1.45, 1.52))


def _depth(x: Floats, y: Floats) -> Floats:
    """The z of the front of the skull."""
    width, front, back = np.moveaxis(spline(_SKULL[2:-1, 0], _SKULL[2:-1, 1:], y), -1, 0)
    ahead = (1 - np.abs(x / width) ** _SQUARENESS) ** (1 / _SQUARENESS)
    return np.asarray((front + back) / 2 + (front - back) / 2 * ahead)


_Strip = tuple[Floats, int, int]  # (lower and upper edge, points from -X to +X, 2), colour, layer


def _strip(x: Floats, lower: Floats, upper: Floats) -> Floats:
    return np.stack([np.stack([x, lower], axis=1), np.stack([x, upper], axis=1)])


def _strip_triangles(size: int) -> Ints:
    a = np.arange(size - 1)
    return np.stack([a, a + 1, a + size + 1, a, a + size + 1, a + size], axis=1).reshape(-1, 3)


def _laid_on_skull(strips: list[_Strip]) -> Floats:
    x, y = np.concatenate([strip.reshape(-1, 2) for strip, _, _ in strips]).T
    layers = np.concatenate([np.full(strip.size // 2, layer) for strip, _, layer in strips])
    return np.stack([x, y, _depth(x, y) + _LAYER * (layers + 1)], axis=1)


def _half_circle(points: int) -> tuple[Floats, Floats]:
    cosines, sines = oval(2 * points - 2)
    return -cosines[:points], np.abs(sines[:points])


def _features(blink: float = 0.0, smile: float = 0.0) -> list[_Strip]:
    """The face as seen from the front."""
    strips = []
    for side in (1, -1):
        for strip, color, layer in _left_eye(blink, smile, side):
            strips.append((((strip + _EYE) * (side, 1))[:, ::side], color, layer))
    across, arch = _half_circle(9)
    x = across * (0.025 + 0.005 * smile)
    top = 1.502 + 0.004 * smile + (0.0075 + 0.001 * smile) * across**2
    strips.append((_strip(x, top - (0.0038 + 0.016 * smile) * arch, top), paint.MOUTH, 0))
    strips.append((_strip(x * 0.85, top - 0.002 - 0.0055 * smile * arch, top - 0.002), paint.EYE_WHITE, 1))
    return strips


def _left_eye(blink: float, smile: float, side: int) -> list[_Strip]:
    """An eye and its brow, about the eye's centre."""
    half_width = 0.024

    def lids(x: Floats) -> tuple[Floats, Floats]:
        arch = np.sqrt(np.maximum(1 - (x / half_width) ** 2, 0))
        corner = -0.003 + 0.08 * x
        lower = corner - (0.015 - 0.004 * smile - 0.008 * blink) * arch
        return lower, lower + (0.037 - 0.004 * smile) * arch * (1 - blink)

    def disc(x: float, y: float, width: float, height: float, points: int) -> Floats:
        across, arch = _half_circle(points)
        xs = x + width * across
        return _strip(xs, np.clip(y - height * arch, *lids(xs)), np.clip(y + height * arch, *lids(xs)))

    across, arch = _half_circle(9)
    x = half_width * across
    lower, upper = lids(x)
    lash = _strip(x, upper - 0.001, upper + 0.004 * arch + 0.001 * (1 + across))
    lash[1, :, 0] += 0.002 * across + 0.003 * np.maximum(across, 0) ** 3
    along = np.linspace(-1, 1, 6)
    brow = 0.037 + 0.005 * smile - 0.002 * blink - 0.006 * (along - 0.1) ** 2
    thickness = np.array([0.002, 0.0036, 0.0036, 0.003, 0.0022, 0.0004])
    return [
        (_strip(x, lower, upper), paint.EYE_WHITE, 0),
        (disc(-0.002, 0.002, 0.0165, 0.02, 9), paint.IRIS_DARK, 1),
        (disc(-0.002, -0.004, 0.013, 0.0115, 7), paint.IRIS, 2),
        (disc(-0.002, 0.003, 0.009, 0.0115, 7), paint.LASH, 3),
        (disc(-0.002 + 0.006 * side, 0.009, 0.0042, 0.0042, 7), paint.EYE_WHITE, 4),
        (lash, paint.LASH, 5),
        (_strip(0.003 + 0.025 * along, brow - thickness, brow + thickness), paint.HAIR_DARK, 1),
    ]
