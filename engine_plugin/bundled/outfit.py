"""The bundled character from the neck down. Limbs are modelled on the left and mirrored."""

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.bundled import palette as paint
from engine_plugin.bundled.joints import HEEL, PLACES
from engine_plugin.bundled.splines import ease, resample
from engine_plugin.bundled.surfaces import (
    Surface,
    chain,
    join,
    level_rings,
    loft,
    mix,
    only,
    oval,
    pebble,
    tube_rings,
)

_ARM_SIDES = 12
_, _ARM_Y, _ARM_Z = PLACES["left_upper_arm"]
_LEG_X = PLACES["left_upper_leg"][0]

# In each table, a row's colour runs from its ring to the next.
# y, half width, front z, back z
_TORSO = [
    (0.86, 0.0, 0.0, 0.0, paint.TUNIC_SHADE),
    (0.795, 0.192, 0.119, -0.127, paint.TRIM),
    (0.818, 0.189, 0.117, -0.126, paint.TUNIC),
    (0.87, 0.18, 0.111, -0.124, paint.TUNIC),
    (0.93, 0.163, 0.102, -0.115, paint.TUNIC),
    (0.995, 0.134, 0.089, -0.09, paint.LEATHER_DARK),
    (0.996, 0.141, 0.096, -0.097, paint.LEATHER),
    (1.046, 0.134, 0.095, -0.091, paint.LEATHER_DARK),
    (1.047, 0.125, 0.086, -0.082, paint.TUNIC),
    (1.08, 0.131, 0.096, -0.089, paint.TUNIC),
    (1.15, 0.135, 0.102, -0.092, paint.TUNIC),
    (1.21, 0.142, 0.114, -0.098, paint.TUNIC),
    (1.262, 0.147, 0.117, -0.103, paint.TUNIC),
    (1.3, 0.15, 0.109, -0.104, paint.TUNIC),
    (1.338, 0.151, 0.095, -0.1, paint.TUNIC),
    (1.372, 0.15, 0.076, -0.09, paint.TUNIC),
    (1.402, 0.135, 0.052, -0.072, paint.TUNIC),
    (1.428, 0.045, 0.025, -0.05, paint.TUNIC),
]
_ARMPIT_RING = 12
# x, half height, half depth
_SLEEVE = [
    (0.18, 0.062, 0.061, paint.TUNIC),
    (0.21, 0.059, 0.06, paint.TUNIC),
    (0.25, 0.057, 0.058, paint.TUNIC),
    (0.31, 0.056, 0.057, paint.TRIM),
    (0.328, 0.056, 0.057, paint.TUNIC_SHADE),
    (0.32, 0.044, 0.045, paint.TUNIC_SHADE),
]
_ARM = [
    (0.32, 0.044, 0.045, paint.LINEN),
    (0.39, 0.044, 0.045, paint.LINEN),
    (0.44, 0.041, 0.043, paint.LINEN),
    (0.49, 0.042, 0.044, paint.LINEN),
    (0.555, 0.035, 0.037, paint.LEATHER_DARK),
    (0.545, 0.046, 0.049, paint.LEATHER_LIGHT),
    (0.572, 0.042, 0.045, paint.LEATHER),
    (0.64, 0.029, 0.033, paint.LEATHER),
    (0.675, 0.024, 0.03, paint.LEATHER),
    (0.71, 0.023, 0.043, paint.LEATHER),
    (0.765, 0.018, 0.049, paint.LEATHER),
    (0.783, 0.012, 0.046, paint.LEATHER),
    (0.784, 0.0, 0.0, paint.LEATHER),
]
# y and z of the ring's front, y and z of its back, half width. The rings fan round the ankle like a sock's.
_LEG = [
    (0.9, 0.07, 0.9, -0.08, 0.062, paint.TROUSERS),
    (0.81, 0.085, 0.81, -0.088, 0.08, paint.TROUSERS),
    (0.75, 0.086, 0.75, -0.082, 0.08, paint.TROUSERS),
    (0.66, 0.081, 0.66, -0.068, 0.072, paint.TROUSERS),
    (0.565, 0.073, 0.575, -0.053, 0.062, paint.TROUSERS),
    (0.505, 0.072, 0.505, -0.046, 0.057, paint.TROUSERS),
    (0.455, 0.064, 0.44, -0.052, 0.056, paint.TROUSERS),
    (0.4, 0.055, 0.385, -0.054, 0.051, paint.LEATHER_DARK),
    (0.415, 0.072, 0.392, -0.07, 0.068, paint.LEATHER_LIGHT),
    (0.345, 0.071, 0.33, -0.074, 0.069, paint.LEATHER_DARK),
    (0.348, 0.057, 0.333, -0.064, 0.057, paint.LEATHER),
    (0.26, 0.051, 0.26, -0.063, 0.053, paint.LEATHER),
    (0.165, 0.045, 0.15, -0.053, 0.044, paint.LEATHER),
    (0.125, 0.054, 0.075, -0.066, 0.047, paint.LEATHER),
    (0.108, 0.068, 0.012, -0.073, 0.05, paint.LEATHER),
    (0.094, 0.092, 0.01, 0.04, 0.053, paint.LEATHER),
    (0.08, 0.125, 0.01, 0.125, 0.056, paint.LEATHER),
    (0.076, 0.17, 0.01, 0.17, 0.051, paint.LEATHER),
    (0.058, 0.2, 0.012, 0.203, 0.034, paint.LEATHER),
    (0.03, 0.21, 0.03, 0.21, 0.0, paint.LEATHER),
]


def tunic() -> Surface:
    """The torso and its sleeves as one skin, with the belt."""
    rings = level_rings(_TORSO, 20, squareness=2.5)
    # The rim of the left armhole, from its top by way of the front, as (ring, vertex).
    rows = _ARMPIT_RING + np.array([4, 4, 3, 2, 1, 0, 0, 0, 1, 2, 3, 4])
    columns = np.array([5, 4, 4, 4, 4, 4, 5, 6, 6, 6, 6, 6])
    up, ahead = oval(_ARM_SIDES)
    rim = np.stack([0.147 + 0.002 * up, 1.337 + 0.071 * up, _ARM_Z + 0.004 + 0.064 * ahead], axis=1)
    rings[rows, columns], rings[rows, -columns] = rim, rim * (-1, 1, 1)
    holes = np.zeros((len(rings) - 1, 20), dtype=bool)
    holes[_ARMPIT_RING : _ARMPIT_RING + 4, [4, 5, 14, 15]] = True
    torso = loft(rings, [row[-1] for row in _TORSO[:-1]], _body_weights, holes)
    sleeve_paints = [paint.TUNIC, *(row[-1] for row in _SLEEVE[:-1])]
    sleeve = loft(np.concatenate([rim[None], _arm_rings(_SLEEVE)]), sleeve_paints, _body_weights)
    return join(torso, sleeve.with_mirror_image())


def limbs() -> Surface:
    arm = loft(_arm_rings(_ARM), [row[-1] for row in _ARM[:-1]], _arm_weights)
    return join(arm, _fingers(), _leg(), _sole()).with_mirror_image()


def accessories() -> Surface:
    return join(_scarf(), _buckle())


def _trunk_weights(points: Floats) -> Floats:
    return chain(points[:, 1], "hips", ("spine", 1.0, 1.13), ("chest", 1.1, 1.26))


def _hip_weights(points: Floats) -> Floats:
    """The skirt and the thighs under it share these, so they bend together and never cross."""
    x, y, _ = points.T
    thighs = chain(x, "right_upper_leg", ("left_upper_leg", -0.075, 0.075))
    return mix(_trunk_weights(points), thighs, ease(y, 0.995, 0.79))


def _body_weights(points: Floats) -> Floats:
    x, y, _ = points.T
    weights = _hip_weights(points)
    over_arm = ease(y, 1.27, 1.4)
    for side, out in (("left", x), ("right", -x)):
        weights = mix(weights, only(f"{side}_shoulder"), ease(out, 0.04, 0.17) * ease(y, 1.2, 1.33))
        arm = ease(out, 0.115 - 0.005 * over_arm, 0.23 + 0.01 * over_arm) * ease(y, 1.2, 1.28)
        weights = mix(weights, only(f"{side}_upper_arm"), arm)
    return weights


def _arm_weights(points: Floats) -> Floats:
    return chain(points[:, 0], "left_upper_arm", ("left_lower_arm", 0.38, 0.5), ("left_hand", 0.63, 0.715))


def _finger_weights(points: Floats) -> Floats:
    return chain(points[:, 0], "left_hand", ("left_fingers_1", 0.75, 0.79), ("left_fingers_2", 0.79, 0.826))


def _foot_weights(points: Floats) -> Floats:
    return chain(points[:, 2], "left_foot", ("left_toes", 0.085, 0.165))


def _leg_weights(points: Floats) -> Floats:
    y = points[:, 1]
    leg = chain(y, "left_upper_leg", ("left_lower_leg", 0.59, 0.41))
    return mix(mix(_hip_weights(points), leg, ease(y, 0.81, 0.7)), _foot_weights(points), ease(y, 0.18, 0.07))


def _arm_rings(rows: list[tuple[float, float, float, int]]) -> Floats:
    x, height, depth, _ = np.array(rows).T[:, :, None]
    up, ahead = oval(_ARM_SIDES)
    return np.stack(np.broadcast_arrays(x, _ARM_Y + height * up, _ARM_Z + depth * ahead), axis=-1)


def _fingers() -> Surface:
    digits = []
    girth = np.array([1.0, 1.0, 0.95, 0.8, 0.0])[:, None] * (1, 1)
    for offset, length in ((0.033, 0.078), (0.011, 0.086), (-0.011, 0.08), (-0.033, 0.066)):
        reach = np.array([-0.005, 0.022, 0.042, length - 0.006, length])
        path = np.stack([reach, -2.6 * reach**2, offset * (1 + 2.5 * reach)], axis=1)
        rings = tube_rings(PLACES["left_fingers_1"] + path, 0.012 * girth, (0, 1, 0), 5)
        digits.append(loft(rings, paint.SKIN, _finger_weights))
    thumb = [(0.015, -0.003, 0.012), (0.045, -0.012, 0.048), (0.066, -0.019, 0.063), (0.09, -0.025, 0.07)]
    path = PLACES["left_hand"] + np.array([*thumb, (0.097, -0.027, 0.071)])
    rings = tube_rings(path, np.array([0.019, 0.017, 0.014, 0.011, 0.0])[:, None] * (1, 1), (0, 1, 0), 6)
    return join(*digits, loft(rings, [paint.LEATHER] * 2 + [paint.SKIN] * 2, "left_hand"))


def _leg() -> Surface:
    front_y, front_z, back_y, back_z, width, _ = np.array(_LEG).T[:, :, None]
    ahead, aside = oval(12)
    flat_ahead, flat_aside = oval(12, squareness=5.0)
    underfoot = (back_y < 0.05) & (back_z > 0) & (ahead < 0)
    along = (1 + np.where(underfoot, flat_ahead, ahead)) / 2
    x = _LEG_X - width * np.where(underfoot, flat_aside, aside)
    rings = np.stack([x, back_y + (front_y - back_y) * along, back_z + (front_z - back_z) * along], axis=-1)
    return loft(rings, [int(row[-1]) for row in _LEG[:-1]], _leg_weights)


def _sole() -> Surface:
    # z, half width
    outline = [(HEEL[2], 0), (HEEL[2], 0.024), (-0.05, 0.044), (0.04, 0.054), (0.125, 0.06), (0.172, 0.055)]
    z, width = np.array([*outline, (0.205, 0.038), (0.216, 0.016), (0.216, 0)]).T[:, :, None]
    corners = _LEG_X + width * (1, -1, -1, 1), np.array([0.022, 0.022, 0.0, 0.0]), z
    rings = np.stack(np.broadcast_arrays(*corners), axis=-1)
    return loft(rings, [[paint.LEATHER_DARK, paint.SOLE, paint.TREAD, paint.SOLE]], _foot_weights)


def _scarf() -> Surface:
    folds = [
        (1.385, 0.085, 0.07, -0.08),
        (1.398, 0.108, 0.1, -0.104),
        (1.42, 0.102, 0.097, -0.104),
        (1.428, 0.082, 0.078, -0.088),
        (1.444, 0.085, 0.079, -0.093),
        (1.462, 0.07, 0.06, -0.08),
        (1.452, 0.036, 0.026, -0.046),
    ]
    rings = level_rings(folds, 14)
    rings[..., 1] -= 0.2 * (rings[..., 2] + 0.02) + 1.2 * np.maximum(rings[..., 2], 0) ** 2  # sags in front
    wrap = loft(rings, [paint.SCARF_SHADE, *[paint.SCARF] * 4, paint.SCARF_SHADE], "chest")
    pieces = [wrap, pebble((0.04, 1.368, 0.1), (0.025, 0.023, 0.02), paint.SCARF, "chest")]
    for middle, tip in (
        ((0.03, 1.3, 0.119), (0.026, 1.225, 0.124)),
        ((0.075, 1.32, 0.106), (0.098, 1.265, 0.108)),
    ):
        radii = [(0.006, 0.01), (0.008, 0.021), (0.008, 0.027), (0.006, 0.02), (0, 0)]
        rings = tube_rings(resample([(0.04, 1.365, 0.1), middle, tip], 5), radii, (0, 0, 1), 4)
        pieces.append(loft(rings, paint.SCARF, _body_weights))
    return join(*pieces)


def _buckle() -> Surface:
    across, up = (
        np.array(corner)
        for corner in ((1, 0.8, -0.8, -1, -1, -0.8, 0.8, 1), (0.8, 1, 1, 0.8, -0.8, -1, -1, -0.8))
    )
    size, z = np.array([(0.032, 0.09), (0.03, 0.104), (0.019, 0.104), (0.017, 0.094)]).T[:, :, None]
    rings = np.stack(np.broadcast_arrays(1.1 * size * across, 1.021 + size * up, z), axis=-1)
    return loft(rings, paint.BRASS, _trunk_weights)
