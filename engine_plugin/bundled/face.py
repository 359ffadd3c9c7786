"""The face that is laid on the bundled character's head."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from engine_plugin.assets.arrays import Floats, Ints
from engine_plugin.assets.material import Material
from engine_plugin.assets.mesh import Mesh, MorphTarget
from engine_plugin.assets.quaternions import normalize
from engine_plugin.bundled import palette as paint
from engine_plugin.bundled.head import skull_depth
from engine_plugin.bundled.joints import NAMES
from engine_plugin.bundled.surfaces import linear_color, oval

_EYE = np.array([0.047, 1.571])
_LAYER = 0.0005  # Metres between features that overlap.
# What each morph adds to the mouth, in mm: half its width, the middle's height, the corners' rise, how far
# the lower lip drops and the upper one arches, and the teeth.
_MOUTHS = {
    "smile": (5, 4, 1, 16, 0, 5.5),
    "aa": (-3, 0, -6, 19, 4, 3),
    "ee": (3, 0, -3, 11, 2, 4.5),
    "ih": (4, 0, -3, 7, 1.5, 4),
    "oh": (-11, -1, -7.5, 14, 8, 0),
    "ou": (-16, -1, -7.5, 6, 5.5, 0),
    "angry": (-4, 1, -11, 0, 0, 0),
    "sad": (-5, 2, -14, -1, 0, 0),
    "surprised": (-14, -2, -7.5, 10, 7, 0),
}


def face_mesh(material: Material, morphs: Sequence[str]) -> Mesh:
    """Eyes, brows and mouth. They are a part of their own, so that few vertices carry morphs."""
    strips = _features(Counter())
    positions = _laid_on_skull(strips)
    sizes = [strip.shape[1] for strip, _, _ in strips]
    starts = np.cumsum([0, *sizes[:-1]]) * 2
    targets = [
        MorphTarget(index, _laid_on_skull(_features(Counter({name: 1}))) - positions)
        for index, name in enumerate(morphs)
    ]
    x, y, z = positions.T
    slopes = [
        (skull_depth(x + dx, y + dy) - skull_depth(x - dx, y - dy)) / 0.004 for dx, dy in np.eye(2) * 0.002
    ]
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


_Strip = tuple[Floats, int, float]  # (lower and upper edge, points from -X to +X, 2), colour, layer


def _strip(x: Floats, lower: Floats, upper: Floats) -> Floats:
    return np.stack([np.stack([x, lower], axis=1), np.stack([x, upper], axis=1)])


def _strip_triangles(size: int) -> Ints:
    a = np.arange(size - 1)
    return np.stack([a, a + 1, a + size + 1, a, a + size + 1, a + size], axis=1).reshape(-1, 3)


def _laid_on_skull(strips: list[_Strip]) -> Floats:
    x, y = np.concatenate([strip.reshape(-1, 2) for strip, _, _ in strips]).T
    layers = np.concatenate([np.full(strip.size // 2, layer) for strip, _, layer in strips])
    return np.stack([x, y, skull_depth(x, y) + _LAYER * (layers + 1)], axis=1)


def _half_circle(points: int) -> tuple[Floats, Floats]:
    cosines, sines = oval(2 * points - 2)
    return -cosines[:points], np.abs(sines[:points])


def _features(shown: Counter[str]) -> list[_Strip]:
    """The face as seen from the front, with the weight of each morph."""
    strips = []
    for side in (1, -1):
        for strip, color, layer in _left_eye(shown, side):
            strips.append((((strip + _EYE) * (side, 1))[:, ::side], color, layer))
    added = sum((shown[name] * np.array(mouth) for name, mouth in _MOUTHS.items()), np.zeros(6))
    width, height, corners, drop, lift, teeth = added / 1000
    across, arch = _half_circle(9)
    x, line = across * (0.025 + width), 1.502 + height + (0.0075 + corners) * across**2
    top, raised = line + lift * arch, 300 * lift  # A tall mouth is flat, and the skull would bulge through.
    strips.append((_strip(x, line - (0.0038 + drop) * arch, top), paint.MOUTH, raised))
    strips.append(
        (_strip(x * 0.85, top - 0.002 - teeth * arch, top - 0.002), paint.EYE_WHITE, 1 + 1.5 * raised)
    )
    return strips


def _left_eye(shown: Counter[str], side: int) -> list[_Strip]:
    """An eye and its brow, about the eye's centre."""
    half_width, smile, angry, sad, wide = (
        0.024,
        *(shown[name] for name in ("smile", "angry", "sad", "surprised")),
    )
    blink = shown["blink"] + shown["blinkLeft" if side > 0 else "blinkRight"]
    aside = 0.0095 * side * (shown["lookLeft"] - shown["lookRight"])
    rise = 0.007 * (shown["lookUp"] - shown["lookDown"])

    def lids(x: Floats) -> tuple[Floats, Floats]:
        arch = np.sqrt(np.maximum(1 - (x / half_width) ** 2, 0))
        corner = -0.003 + 0.08 * x
        lower = corner - (0.015 - 0.004 * smile - 0.008 * blink) * arch
        height = 0.037 - 0.004 * smile + 0.004 * wide - 0.007 * (angry + sad) + 0.22 * x * (angry - sad)
        return lower, lower + (height - 0.004 * shown["lookDown"]) * arch * (1 - blink)

    def disc(x: float, y: float, width: float, height: float, points: int, moves: float = 1) -> Floats:
        across, arch = _half_circle(points)
        xs, y = np.clip(x + moves * aside + width * across, -half_width, half_width), y + moves * rise
        return _strip(xs, np.clip(y - height * arch, *lids(xs)), np.clip(y + height * arch, *lids(xs)))

    across, arch = _half_circle(9)
    x = half_width * across
    lower, upper = lids(x)
    lash = _strip(x, upper - 0.001, upper + 0.004 * arch + 0.001 * (1 + across))
    lash[1, :, 0] += 0.002 * across + 0.003 * np.maximum(across, 0) ** 3
    along = np.linspace(-1, 1, 6)
    brow = 0.037 + 0.005 * smile - 0.002 * blink - 0.006 * (along - 0.1) ** 2
    brow += 0.007 * wide + angry * (0.008 * along - 0.007) - sad * (0.007 * along + 0.002)
    thickness = np.array([0.002, 0.0036, 0.0036, 0.003, 0.0022, 0.0004])
    return [
        (_strip(x, lower, upper), paint.EYE_WHITE, 0),
        (disc(-0.002, 0.002, 0.0165, 0.02, 9), paint.IRIS_DARK, 1),
        (disc(-0.002, -0.004, 0.013, 0.0115, 7), paint.IRIS, 2),
        (disc(-0.002, 0.003, 0.009, 0.0115, 7), paint.LASH, 3),
        (
            disc(-0.002 + 0.006 * side, 0.009 - 0.005 * (angry + sad), 0.0042, 0.0042, 7, 0.7),
            paint.EYE_WHITE,
            4,
        ),
        (lash, paint.LASH, 5),
        (_strip(0.003 + 0.025 * along, brow - thickness, brow + thickness), paint.HAIR_DARK, 1),
    ]
