"""Fits three shadow maps to the view.

Each covers the ball around a slice of the view. A ball's size does not change as the camera turns, and its
map moves by whole texels, so the edges of shadows hold still.
"""

import math
from typing import NamedTuple

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.render.draw_list import Seen
from engine_plugin.render.lights import Sun
from engine_plugin.render.view import View

CASCADES = 3

_REACH = 28  # sizes of a character
_ENDS = (0.13, 0.36, 1.0)  # shares of the reach
_OVERLAP = 0.2  # the share of a slice in which it fades into the next
_MARGIN = 6  # texels, for the filter and the snapping
_CORNERS = np.array([[x, y, z, 1.0] for z in (-1, 0) for y in (-1, 1) for x in (-1, 1)])


class Cascade(NamedTuple):
    placement: list[float]  # offset and scale, from along the light's axes into the map's 0 to 1
    fade: tuple[float, float]  # depths
    texel: float  # in world units
    matrix: Floats  # to clip space
    planes: Floats | None  # for `DrawList.cull`; None if nothing in view lies in this slice


def light_axes(sun: Sun) -> Floats:
    """Rows: across the map, up the map, and along the light."""
    x, y, z = (-sun.toward).tolist()
    level = math.hypot(x, z)
    a, c = (z / level, -x / level) if level > 1e-6 else (1.0, 0.0)
    return np.array([[a, 0, c], [y * c, z * a - x * c, -y * a], [x, y, z]])


def fit_cascades(view: View, sun: Sun, seen: Seen, typical_size: float, resolution: int) -> list[Cascade]:
    """Positions are relative to the eye, except in `planes`."""
    axes = light_axes(sun)
    starts, slopes = _edges(view)
    first, reach = _range(view, sun, seen, typical_size, starts)
    starts, slopes, eye = starts @ axes.T, slopes @ axes.T, axes @ view.eye
    near, cascades = first, []
    for share in _ENDS:
        far = first + share * reach
        corners = np.concatenate([starts + near * slopes, starts + far * slopes])
        center, radius = _ball(corners)
        radius = 2 ** (math.ceil(16 * math.log2(radius / (1 - 2 * _MARGIN / resolution)) + 0.37) / 16)
        texel = 2 * radius / resolution
        center = np.round((center + eye) / texel) * texel - eye
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = axes / radius, -center / radius
        needed = seen.nearest <= far and seen.farthest >= near
        planes = _caster_planes(axes, corners + eye, _MARGIN * texel) if needed else None
        near = far - _OVERLAP * (far - near)
        placement = [*(0.5 - center / (2 * radius)).tolist(), 0.5 / radius]
        cascades.append(Cascade(placement, (near, far), texel, matrix, planes))
    return cascades


def _edges(view: View) -> tuple[Floats, Floats]:
    """The four edges of the view: where each is at depth 0, and how it moves per unit of depth."""
    points = _CORNERS @ np.linalg.inv(view.to_clip).T
    points = points[:, :3] / points[:, 3:]
    depths = (points @ view.forward)[:, None]
    slopes = (points[4:] - points[:4]) / (depths[4:] - depths[:4])
    return points[:4] - depths[:4] * slopes, slopes


def _range(view: View, sun: Sun, seen: Seen, typical_size: float, starts: Floats) -> tuple[float, float]:
    """The depth at which shadows start, and how far they go. Both move in rare, large steps."""
    if sun.light.shadow_distance is not None:
        return 0.0, sun.light.shadow_distance
    subject = seen.nearest_character
    if subject == math.inf:
        subject = seen.nearest if view.is_perspective else (seen.nearest + seen.farthest) / 2
    if not view.is_perspective:  # distance does not shrink things, so the camera may be anywhere
        width = math.dist(starts[0], starts[3])
        return subject - 1.5 * width, 8 * width
    reach = _REACH * 2.0 ** round(math.log2(typical_size))
    return 0.0, reach * 2.0 ** math.ceil(math.log2(max(1, subject / (_ENDS[1] * reach))))


def _ball(corners: Floats) -> tuple[Floats, float]:
    """The smallest ball around a slice, among those centred on its axis."""
    near, far = (corners[0] + corners[3]) / 2, (corners[4] + corners[7]) / 2
    length, near_half, far_half = (
        math.dist(near, far),
        math.dist(near, corners[0]),
        math.dist(far, corners[4]),
    )
    center = near + (far - near) * min(0.5 + (far_half**2 - near_half**2) / (2 * length**2), 1)
    return center, math.sqrt(((corners - center) ** 2).sum(axis=1).max())


def _caster_planes(axes: Floats, corners: Floats, margin: float) -> Floats:
    """Around whatever can shade these corners. There is no end towards the light."""
    (x0, y0, _), (x1, y1, z1) = (
        (corners.min(axis=0) - margin).tolist(),
        (corners.max(axis=0) + margin).tolist(),
    )
    planes = np.array(
        [[0, 0, 1, 0], [1, 0, 0, -x0], [-1, 0, 0, x1], [0, 1, 0, -y0], [0, -1, 0, y1], [0, 0, -1, z1]]
    )
    planes[:, :3] = planes[:, :3] @ axes
    return planes
