"""What the bundled character wears over the tunic."""

import numpy as np

from engine_plugin.assets.quaternions import normalize
from engine_plugin.bundled import palette as paint
from engine_plugin.bundled.outfit import body_weights, on_tunic
from engine_plugin.bundled.splines import resample
from engine_plugin.bundled.surfaces import Surface, join, level_rings, loft, pebble, tube_rings


def accessories() -> Surface:
    return join(_scarf(), _knot(), _buckle(), _strap(), _pouch())


def _scarf() -> Surface:
    # y, half width, front z, back z
    folds = [
        (1.372, 0.07, 0.06, -0.07),
        (1.378, 0.104, 0.1, -0.1),
        (1.4, 0.112, 0.108, -0.106),
        (1.42, 0.096, 0.094, -0.098),
        (1.424, 0.08, 0.078, -0.086),
        (1.44, 0.084, 0.08, -0.09),
        (1.46, 0.07, 0.062, -0.078),
        (1.452, 0.034, 0.024, -0.044),
    ]
    rings = level_rings(folds, 16)
    x, _, z = np.moveaxis(rings, -1, 0)
    rings[..., 1] += (
        1.6 * x**2 - 0.12 * z - 1.6 * np.maximum(z, 0) ** 2
    )  # over the shoulders, and sagging in front
    scarf = loft(rings, paint.SCARF, "chest")
    return scarf.shaded(np.repeat([1, 0.4, 0, 0, 1, 0.1, 0, 1], 16), 0.5)


def _knot() -> Surface:
    knot = (0.042, 1.366, 0.104)
    pieces = [pebble(knot, (0.024, 0.022, 0.018), paint.SCARF, "chest")]
    radii = [(0.005, 0.009), (0.006, 0.02), (0.006, 0.029), (0.005, 0.024), (0, 0)]
    for course in ([(0.036, 1.305, 0.122), (0.04, 1.23, 0.129)], [(0.08, 1.33, 0.1), (0.108, 1.275, 0.102)]):
        end = loft(tube_rings(resample([knot, *course], 5), radii, (0, 0, 1), 4), paint.SCARF, "chest")
        pieces.append(end.shaded(np.repeat([1, 0.5, 0.1, 0, 0], 4), 0.55))
    return join(*pieces)


def _buckle() -> Surface:
    across = np.array([1, 0.75, -0.75, -1, -1, -0.75, 0.75, 1])
    up = np.roll(across, 2)
    size, z = np.array([(0.032, 0.085), (0.03, 0.099), (0.02, 0.099), (0.017, 0.09)]).T[:, :, None]
    rings = np.stack(np.broadcast_arrays(size * across, 1.031 + size * up, z), axis=-1)
    return loft(rings, paint.BRASS, body_weights)


def _strap() -> Surface:
    """From the belt on the left, over the right shoulder and down the back."""
    heights = np.array([1.057, 1.09, 1.15, 1.21, 1.258, 1.295, 1.332, 1.366, 1.398])
    around = np.radians([46, 35, 16, -3, -16, -25, -32, -38, -52])
    path = on_tunic(np.concatenate([around, np.pi - around[::-1]]), np.concatenate([heights, heights[::-1]]))
    path[[0, -1], 1] -= 0.02  # tucked under the belt
    path = np.insert(path, len(heights), (-0.092, 1.413, -0.01), axis=0)
    outward = normalize((path - np.clip(path, (0, 0, 0), (0, 1.3, 0))) * (0.55, 1, 1))
    rings = tube_rings(path, np.tile((0.01, 0.02), (len(path), 1)), outward, 6, squareness=8)
    return loft(rings, paint.LEATHER, body_weights)


def _pouch() -> Surface:
    """At the back of the belt, where no hand swings."""
    # y, half width, front z, back z
    rows = [
        (0.945, 0.0, -0.125, -0.125),
        (0.948, 0.04, -0.1, -0.142),
        (0.97, 0.05, -0.09, -0.152),
        (1.005, 0.048, -0.075, -0.147),
        (1.0, 0.053, -0.075, -0.154),
        (1.045, 0.05, -0.07, -0.144),
        (1.058, 0.036, -0.075, -0.125),
        (1.058, 0.0, -0.1, -0.1),
    ]
    rings = level_rings(rows, 10, squareness=3.5) + np.array([0.045, 0, 0])
    paints = [paint.LEATHER] * 3 + [paint.LEATHER_DARK] + [paint.LEATHER_LIGHT] * 3
    stud = tube_rings(
        [(0.045, 1.012, z) for z in (-0.145, -0.157, -0.159)], [[0.009] * 2] * 2 + [[0, 0]], (0, 1, 0), 6
    )
    return join(loft(rings, paints, "hips"), loft(stud, paint.BRASS, "hips"))
