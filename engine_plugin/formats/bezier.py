"""Cubic curves whose handles bend time as well as value."""

from typing import Any

import numpy as np

from engine_plugin.assets.arrays import Floats


def bezier(u: Floats, a: Any, b: Any, c: Any, d: Any) -> Floats:
    v = 1 - u
    values: Floats = v * v * (v * a + 3 * u * b) + u * u * (3 * v * c + u * d)
    return values


def parameter_at(fraction: Floats, first_handle: Floats, second_handle: Floats) -> Floats:
    """The parameter at which so much of a segment's time is over. It is found by bisection."""
    low = np.zeros_like(fraction)
    for halving in range(1, 27):
        middle = low + 0.5**halving
        low = np.where(bezier(middle, 0, first_handle, second_handle, 1) <= fraction, middle, low)
    return low
