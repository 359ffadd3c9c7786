"""Measures a prop whose origin is its grip, and whose +Y runs to its tip."""

from typing import NamedTuple

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.model import Model


class Handle(NamedTuple):
    """In the prop's own space."""

    radius: float = 0.0
    length: float = 1.0  # Of the whole prop, along its longest axis.
    edge: tuple[float, ...] = (
        0.0,
        0.0,
        1.0,
    )  # The blade's edge or the barrel, which lies along the knuckles.
    is_flat: bool = False  # The edge is as long on both sides, so either can lead.
    barrel: float = 0.0  # How far it reaches along `edge`, if it is aimed that way like a gun. Otherwise 0.
    underside: tuple[float, ...] = ()  # The barrel's lowest y, at even steps from the grip to the muzzle.
    butt: float = 0.0  # How far it reaches below the grip.


def handle_of(prop: Model | None) -> Handle:
    return derived(prop, Handle, lambda: _measure(prop)) if prop and prop.meshes else Handle()


def _measure(prop: Model) -> Handle:
    low, high = prop.bounds
    extents = high - low
    # A bow is as wide as a crossbow is long, but only a barrel lies to one side of the grip.
    axis = max((2, 0), key=lambda axis: max(high[axis], -low[axis]))
    reach = max(high[axis], -low[axis])
    is_flat = bool(abs(high[axis] + low[axis]) < 0.2 * extents[axis])
    edge = np.eye(3)[axis] * (1 if is_flat or high[axis] > -low[axis] else -1)
    barrel = reach if not is_flat and reach > 1.2 * max(high[1], -low[1]) else 0.0
    points = prop.vertices(prop.rig.rest_pose)
    starts = np.cumsum([0, *(len(mesh.positions) for mesh in prop.meshes)])
    corners = points[
        np.concatenate([one.triangles + at for one, at in zip(prop.meshes, starts, strict=False)])
    ]
    cuts = [_cut(corners, edge, along) for along in np.linspace(0, barrel, 17)] if barrel else []
    grip = _cut(corners, np.eye(3)[1], 0)[:, [0, 2]]
    return Handle(
        float(np.ptp(grip, axis=0).min()) / 2 if len(grip) else 0.0,
        float(extents.max()) or 1.0,
        tuple(edge.tolist()),
        is_flat,
        float(barrel),
        tuple(float(cut[:, 1].min()) if len(cut) else 0.0 for cut in cuts),
        max(-float(low[1]), 0.0),
    )


def _cut(corners: Floats, normal: Floats, distance: float) -> Floats:
    """The points where the edges of triangles cross a plane."""
    a, b = corners.reshape(-1, 3), np.roll(corners, 1, axis=1).reshape(-1, 3)
    over_a, over_b = a @ normal - distance, b @ normal - distance
    crossing = (over_a > 0) != (over_b > 0)
    return np.asarray(
        a[crossing] + (b - a)[crossing] * (over_a[crossing] / (over_a - over_b)[crossing])[:, None]
    )
