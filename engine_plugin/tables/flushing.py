"""Keeps subnormal numbers out of the kernels."""

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.kernels.playback.rows import NEGLIGIBLE


def flushed(values: Floats) -> Floats:
    """With zeros for an exporter's rounding, such as 1e-34.

    Its products would be subnormal, which an Intel processor takes over a hundred cycles for.
    """
    return np.where(np.abs(values) < NEGLIGIBLE, 0, values)
