"""Keeps subnormal numbers out of the kernels."""

import numpy as np

from engine_plugin.assets.arrays import Floats

_NEGLIGIBLE = 1e-12  # A product of three larger numbers is still a normal float32.


def flushed(values: Floats) -> Floats:
    """With zeros for an exporter's rounding, such as 1e-34.

    Its products would be subnormal, which an Intel processor takes over a hundred cycles for.
    """
    return np.where(np.abs(values) < _NEGLIGIBLE, 0, values)
