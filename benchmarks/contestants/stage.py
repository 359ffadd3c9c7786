"""The scene that every engine draws for the whole-frame row, in glTF's axes."""

import math
import random

COUNT = 100
SIZE = 640, 360
FOV = math.radians(45)  # vertical
EYE, TARGET = (0.0, 13.0, 21.0), (0.0, 0.0, 1.5)
NEAR, FAR = 1.0, 100.0

_ACROSS, _SPACING = 10, 2.0


def places() -> list[tuple[float, float, float]]:
    """A square, all of which is in view."""
    offsets = [_SPACING * (step - (_ACROSS - 1) / 2) for step in range(_ACROSS)]
    return [(offsets[number % _ACROSS], 0.0, offsets[number // _ACROSS]) for number in range(COUNT)]


def start_times() -> list[tuple[float, float]]:
    """Seconds into each knight's two clips."""
    chance = random.Random(0)
    return [(0.7 * chance.random(), 0.7 * chance.random()) for _ in range(COUNT)]
