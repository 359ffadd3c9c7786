"""Blurs a speech's rows over time."""

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.kernels.layers.face import SPEECH_RATE


def smoothed(rows: Floats, seconds: float) -> Floats:
    """`seconds` is the standard deviation. Beyond the ends there are zeros."""
    reach = round(3 * seconds * SPEECH_RATE)
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / (seconds * SPEECH_RATE)) ** 2)
    return np.apply_along_axis(np.convolve, 0, rows, bell / bell.sum())[reach : reach + len(rows)]
