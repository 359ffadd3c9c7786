"""Lays a clip's linear keys out as the rows of its table."""

import math

import numpy as np

from engine_plugin.kernels.algebra import IDENTITY, Quaternion, unit_rotation
from engine_plugin.kernels.runtime.compiling import inlined, kernel
from engine_plugin.kernels.runtime.types import LANES, Doubles, Longs, Singles

NEGLIGIBLE = 1e-12  # A product of three larger numbers is still a normal float32.


@inlined
def _key(values: Singles, key: int, width: int) -> Quaternion:
    at = width * key
    if width == 1:
        return np.float64(values[at]), 0.0, 0.0, 0.0
    x, y, z = np.float64(values[at]), np.float64(values[at + 1]), np.float64(values[at + 2])
    return unit_rotation((x, y, z, np.float64(values[at + 3]))) if width == 4 else (x, y, z, 0.0)


@inlined
def _dot(a: Quaternion, b: Quaternion) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@inlined
def _between(a: Quaternion, b: Quaternion, share: float, width: int) -> Quaternion:
    i, j = 1 - share, share
    if width == 4:
        angle = max(math.acos(min(abs(_dot(a, b)), 1.0)), 1e-9)
        i, j = math.sin(i * angle), math.copysign(math.sin(j * angle), _dot(a, b))
    mixed = a[0] * i + b[0] * j, a[1] * i + b[1] * j, a[2] * i + b[2] * j, a[3] * i + b[3] * j
    return unit_rotation(mixed) if width == 4 else mixed


@kernel
def fill_rows(times: Doubles, values: Singles, channels: Longs, row_times: Doubles, rows: Singles) -> None:
    """`channels` are triples: the first key, the last key, and the column of the first component."""
    width, stride = len(values) // len(times), len(rows) // len(row_times)
    for channel in range(0, len(channels), 3):
        key, last, before = channels[channel], channels[channel + 1], IDENTITY
        for row in range(len(row_times)):
            while key < last and times[key + 1] <= row_times[row]:
                key += 1
            value = _key(values, key, width)
            if key < last and times[key] < row_times[row]:
                share = (row_times[row] - times[key]) / (times[key + 1] - times[key])
                value = _between(value, _key(values, key + 1, width), share, width)
            if width == 4 and row and _dot(value, before) < 0:
                value = -value[0], -value[1], -value[2], -value[3]
            before = value
            for cell in range(width):
                is_kept = abs(value[cell]) >= NEGLIGIBLE
                rows[stride * row + channels[channel + 2] + LANES * cell] = value[cell] if is_kept else 0.0
