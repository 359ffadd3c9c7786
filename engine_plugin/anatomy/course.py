"""Tells where a body is heading from how it sways on the way."""

import math
from typing import NamedTuple

import numpy as np

from engine_plugin.assets.arrays import Floats

CLEAR_TURN = math.radians(40)  # No sway leaves a pelvis further than this from how it began.
_CLEAR_ON_THE_SPOT = math.radians(10)
_SLOPPY = math.radians(2)  # A pelvis that ends this near to how it began is meant to end the same.
_STRAIGHT = 0.25  # A straight path keeps this near to its line, in hip heights.
_ROOT_SWAY = 0.4  # Exporters copy a pelvis's sway to a root. It stays within this share of that.
_STEADY = 0.3  # A gait never drops below this share of its mean speed.
_SPREAD, _RATE = 0.35, 30  # A heading is averaged with this deviation in seconds, from samples at this rate.
_ONE_CYCLE = 1.5  # A loop of up to this many seconds turns evenly.


class Carried(NamedTuple):
    """The joint that carries a body, through one clip."""

    times: Floats
    places: Floats  # They are in model space.
    yaw: Floats  # In radians since the start.
    height: float  # That of the hips at rest.
    is_pelvis: bool  # Otherwise it is a root, whose path was authored as it is.
    loops: bool


def find_course(joint: Carried) -> tuple[Floats, Floats]:
    """At each time, the heading in radians, and the step from the course to the joint."""
    times, yaw, none = joint.times, joint.yaw, np.zeros_like(joint.places)
    if not times[-1]:
        return yaw, none
    level = (joint.places - joint.places[0]) * (1, 0, 1)
    length, progress = float(np.linalg.norm(level[-1])), times / times[-1]
    aside = level - np.outer(level @ level[-1], level[-1]) / (length**2 or 1.0)
    slack = _STRAIGHT * (joint.height or 0.2 * length)
    sway = yaw - yaw[-1] * progress
    if np.linalg.norm(aside, axis=1).max() <= slack and not _turns(joint, sway, length > slack):
        centred = aside - np.trapezoid(aside, progress, axis=0)
        return np.zeros_like(yaw), centred if joint.is_pelvis or np.abs(
            aside
        ).max() < _ROOT_SWAY * slack else none
    even = np.linspace(0, times[-1], min(int(times[-1] * _RATE), 100_000) + 2)
    steps = np.hypot(*(np.diff(np.interp(even, times, level[:, axis])) for axis in (0, 2)))
    if not (joint.is_pelvis and steps.sum() > slack and steps.min() > _STEADY * steps.mean()):
        return yaw, none
    if joint.loops and times[-1] <= _ONE_CYCLE:
        return yaw - sway, none
    smooth = _averaged(np.interp(even, times, sway), _SPREAD / even[1], joint.loops)
    return yaw - sway + np.interp(times, even, smooth - smooth[0]), none


def _turns(joint: Carried, sway: Floats, travels: bool) -> bool:
    """Whether it ends turned by more than a cut through its sway explains."""
    net = abs(float(joint.yaw[-1]))
    if joint.is_pelvis and net < _SLOPPY:
        return False
    return (
        net
        > min(float(np.ptp(sway)) * (not joint.loops), CLEAR_TURN if travels else _CLEAR_ON_THE_SPOT) + 1e-4
    )


def _averaged(values: Floats, spread: float, loops: bool) -> Floats:
    """Under a bell curve of `spread` samples. Both ends of `values` are 0, and stay equal."""
    period = values[:-1] if loops else np.concatenate([values[:-1], -values[:0:-1]])
    gains = np.exp(-2 * (math.pi * spread * np.fft.rfftfreq(len(period))) ** 2)
    return np.resize(np.fft.irfft(np.fft.rfft(period) * gains, len(period)), len(values))
