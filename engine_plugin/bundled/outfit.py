"""The bundled character's tunic, arms and legs. Limbs are modelled on the left and mirrored."""

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.bundled import palette as paint
from engine_plugin.bundled.joints import HEEL, PLACES, TOE_TIP
from engine_plugin.bundled.splines import ease
from engine_plugin.bundled.surfaces import (
    Surface,
    chain,
    join,
    level_rings,
    loft,
    mix,
    only,
    oval,
    oval_at,
    tube_rings,
)

_ARM_SIDES = 12
_, _ARM_Y, _ARM_Z = PLACES["left_upper_arm"]
_LEG_X = PLACES["left_upper_leg"][0]

# In each table, a row's colour runs from its ring to the next.
# y, half width, front z, back z
_TORSO = [
    (0.845, 0.0, 0.0, 0.0, paint.TUNIC_SHADE),
    (0.8, 0.19, 0.12, -0.128, paint.TRIM),
    (0.826, 0.186, 0.117, -0.127, paint.TUNIC),
    (0.88, 0.174, 0.11, -0.124, paint.TUNIC),
    (0.94, 0.154, 0.1, -0.112, paint.TUNIC),
    (1.005, 0.122, 0.085, -0.084, paint.LEATHER_DARK),
    (1.006, 0.13, 0.092, -0.091, paint.LEATHER),
    (1.056, 0.123, 0.091, -0.085, paint.LEATHER_DARK),
    (1.057, 0.113, 0.082, -0.076, paint.TUNIC),
    (1.09, 0.121, 0.094, -0.086, paint.TUNIC),
    (1.15, 0.126, 0.102, -0.09, paint.TUNIC),
    (1.21, 0.135, 0.117, -0.097, paint.TUNIC),
    (1.258, 0.14, 0.12, -0.102, paint.TUNIC),
    (1.295, 0.143, 0.111, -0.103, paint.TUNIC),
    (1.332, 0.143, 0.096, -0.099, paint.TUNIC),
    (1.366, 0.138, 0.077, -0.089, paint.TUNIC),
    (1.398, 0.115, 0.052, -0.072, paint.TUNIC),
    (1.43, 0.04, 0.025, -0.045, paint.TUNIC),
]
_TORSO_SIDES = 20
_TORSO_SQUARENESS = 2.4
_ARMPIT_RING = 12
# x, half height, half depth
_SLEEVE = [
    (0.172, 0.057, 0.058, paint.TUNIC),
    (0.205, 0.054, 0.057, paint.TUNIC),
    (0.245, 0.054, 0.056, paint.TUNIC),
    (0.3, 0.055, 0.057, paint.TRIM),
    (0.319, 0.056, 0.058, paint.TUNIC_SHADE),
    (0.313, 0.041, 0.042, paint.TUNIC_SHADE),
]
_ARM = [
    (0.313, 0.041, 0.042, paint.LINEN),
    (0.375, 0.042, 0.043, paint.LINEN),
    (0.418, 0.042, 0.044, paint.LINEN),
    (0.46, 0.043, 0.045, paint.LINEN),
    (0.505, 0.043, 0.044, paint.LINEN),
    (0.555, 0.034, 0.036, paint.LEATHER_DARK),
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
    (0.9, 0.06, 0.9, -0.07, 0.055, paint.TROUSERS),
    (0.815, 0.084, 0.815, -0.088, 0.077, paint.TROUSERS),
    (0.75, 0.086, 0.75, -0.084, 0.078, paint.TROUSERS),
    (0.66, 0.081, 0.66, -0.074, 0.073, paint.TROUSERS),
    (0.57, 0.073, 0.59, -0.063, 0.066, paint.TROUSERS),
    (0.52, 0.071, 0.525, -0.056, 0.063, paint.TROUSERS),
    (0.475, 0.069, 0.47, -0.056, 0.063, paint.TROUSERS),
    (0.425, 0.066, 0.41, -0.06, 0.062, paint.TROUSERS),
    (0.375, 0.054, 0.355, -0.05, 0.049, paint.LEATHER_DARK),
    (0.392, 0.072, 0.362, -0.066, 0.066, paint.LEATHER_LIGHT),
    (0.315, 0.072, 0.3, -0.069, 0.067, paint.LEATHER_DARK),
    (0.318, 0.058, 0.303, -0.059, 0.055, paint.LEATHER),
    (0.24, 0.052, 0.24, -0.055, 0.05, paint.LEATHER),
    (0.172, 0.048, 0.155, -0.047, 0.043, paint.LEATHER_DARK),
    (0.172, 0.053, 0.152, -0.052, 0.048, paint.LEATHER_LIGHT),
    (0.148, 0.056, 0.126, -0.053, 0.048, paint.LEATHER_DARK),
    (0.147, 0.051, 0.124, -0.048, 0.044, paint.LEATHER),
    (0.119, 0.06, 0.07, -0.06, 0.047, paint.LEATHER),
    (0.104, 0.073, 0.012, -0.066, 0.05, paint.LEATHER),
    (0.092, 0.093, 0.01, 0.04, 0.052, paint.LEATHER),
    (0.08, 0.125, 0.01, 0.125, 0.055, paint.LEATHER),
    (0.076, 0.166, 0.01, 0.166, 0.05, paint.LEATHER),
    (0.06, 0.191, 0.012, 0.194, 0.034, paint.LEATHER),
    (0.034, 0.202, 0.034, 0.202, 0.0, paint.LEATHER),
]
_SHADOW = 0.53  # multiplies the colour where little light gets in


def tunic() -> Surface:
    """The torso and its sleeves as one skin, with the belt."""
    rings = level_rings(_TORSO, _TORSO_SIDES, _TORSO_SQUARENESS)
    _, aside = oval(_TORSO_SIDES)
    rings[1:3, :, 1] += 0.02 * aside**2 - 0.012  # the hem dips in front and behind
    for ring, depth in ((1, 0.025), (2, 0.025), (3, 0.02), (4, 0.015), (9, 0.015)):  # folds
        rings[ring, :, ::2] *= 1 + depth * (-1) ** np.arange(_TORSO_SIDES)[:, None]
    # The rim of the left armhole, from its top by way of the front, as (ring, vertex).
    rows = _ARMPIT_RING + np.array([4, 4, 3, 2, 1, 0, 0, 0, 1, 2, 3, 4])
    columns = np.array([5, 4, 4, 4, 4, 4, 5, 6, 6, 6, 6, 6])
    up, ahead = oval(_ARM_SIDES)
    rim = np.stack([0.139 - 0.002 * up, 1.329 + 0.069 * up, _ARM_Z + 0.004 + 0.063 * ahead], axis=1)
    rings[rows, columns], rings[rows, -columns] = rim, rim * (-1, 1, 1)
    holes = np.zeros((len(rings) - 1, _TORSO_SIDES), dtype=bool)
    holes[_ARMPIT_RING : _ARMPIT_RING + 4, [4, 5, 14, 15]] = True
    torso = loft(rings, [row[-1] for row in _TORSO[:-1]], body_weights, holes)
    from_belt = np.abs(torso.positions[:, 1] - 1.031)
    creases = np.arange(len(from_belt)) % 2
    torso = torso.shaded(ease(from_belt, 0.07 + 0.17 * creases, 0.0) * 0.6, _SHADOW)
    sleeve_paints = [paint.TUNIC, *(row[-1] for row in _SLEEVE[:-1])]
    sleeve = loft(np.concatenate([rim[None], _arm_rings(_SLEEVE)]), sleeve_paints, body_weights)
    return join(torso, sleeve.with_mirror_image())


def on_tunic(around: Floats, y: Floats) -> Floats:
    """Points on the tunic above the belt, `around` radians from its front to its left."""
    heights, *columns, _ = np.array(_TORSO[8:]).T
    width, front, back = (np.interp(y, heights, column) for column in columns)
    ahead, aside = oval_at(around, _TORSO_SQUARENESS)
    return np.stack([width * aside, y, (front + back) / 2 + (front - back) / 2 * ahead], axis=-1)


def limbs() -> Surface:
    arm = loft(_arm_rings(_ARM), [row[-1] for row in _ARM[:-1]], _arm_weights)
    arm = arm.shaded(0.7 * ease(arm.positions[:, 0], 0.38, 0.31), _SHADOW)
    leg = _leg()
    y = leg.positions[:, 1]
    leg = leg.shaded(ease(y, 0.68, 0.82) + 0.5 * ease(y, 0.13, 0.0), _SHADOW)
    return join(arm, _fingers(), leg, _sole()).with_mirror_image()


def _trunk_weights(points: Floats) -> Floats:
    return chain(points[:, 1], "hips", ("spine", 1.0, 1.16), ("chest", 1.11, 1.27))


def _hip_weights(points: Floats) -> Floats:
    """The skirt and the thighs under it share these, so they bend together and never cross."""
    x, y, _ = points.T
    thighs = chain(x, "right_upper_leg", ("left_upper_leg", -0.11, 0.11))
    return mix(_trunk_weights(points), thighs, ease(y, 1.005, 0.78))


def body_weights(points: Floats) -> Floats:
    x, y, _ = points.T
    weights = _hip_weights(points)
    for side, out in (("left", x), ("right", -x)):
        weights = mix(weights, only(f"{side}_shoulder"), ease(out, 0.04, 0.17) * ease(y, 1.2, 1.33))
        arm = ease(out, 0.1, 0.225) * ease(y, 1.2, 1.27)
        weights = mix(weights, only(f"{side}_upper_arm"), arm)
    return weights


def _arm_weights(points: Floats) -> Floats:
    return chain(points[:, 0], "left_upper_arm", ("left_lower_arm", 0.38, 0.5), ("left_hand", 0.63, 0.715))


def _finger_weights(points: Floats) -> Floats:
    return chain(points[:, 0], "left_hand", ("left_fingers_1", 0.75, 0.79), ("left_fingers_2", 0.79, 0.826))


def _foot_weights(points: Floats) -> Floats:
    _, y, z = points.T
    early = 0.037 * ease(y, 0.06, 0.025)  # under the ball, the sole stays on the ground with the toes
    return chain(z + early, "left_foot", ("left_toes", 0.088, 0.162))


def _leg_weights(points: Floats) -> Floats:
    y = points[:, 1]
    leg = chain(y, "left_upper_leg", ("left_lower_leg", 0.57, 0.435))
    return mix(
        mix(_hip_weights(points), leg, ease(y, 0.83, 0.68)), _foot_weights(points), ease(y, 0.17, 0.06)
    )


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
        rings = tube_rings(PLACES["left_fingers_1"] + path, 0.0125 * girth, (0, 1, 0), 5)
        digits.append(loft(rings, paint.SKIN, _finger_weights))
    thumb = [(0.015, -0.003, 0.012), (0.045, -0.011, 0.047), (0.067, -0.018, 0.063), (0.091, -0.025, 0.069)]
    path = PLACES["left_hand"] + np.array([*thumb, (0.098, -0.027, 0.07)])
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
    heel, toe = HEEL[2], TOE_TIP[2]
    z = np.array([heel, heel, -0.05, -0.01, 0.05, 0.125, 0.166, 0.195, toe, toe])[:, None]
    width = np.array([0.0, 0.016, 0.038, 0.051, 0.054, 0.058, 0.053, 0.037, 0.016, 0.0])[:, None]
    corners = _LEG_X + width * (1, -1, -1, 1), np.array([0.022, 0.022, 0.0, 0.0]), z
    rings = np.stack(np.broadcast_arrays(*corners), axis=-1)
    return loft(rings, [[paint.LEATHER_DARK, paint.SOLE, paint.TREAD, paint.SOLE]], _foot_weights)
