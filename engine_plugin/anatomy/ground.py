"""Finds the floor that a character stands on, from its own clips and from its rest pose."""

from typing import NamedTuple

import numpy as np

from engine_plugin.assets.arrays import Floats

# All in leg lengths.
_STEADY = 0.04  # Soles that bear the body stay within this of one height.
_SAME_FLOOR = 0.12  # Clips let the soles sink in by less than this.
_SKIN_GAP, _BARE_GAP = 0.05, 0.15  # From the floor to the soles, with a mesh and without one.
_NEAR_ORIGIN = 0.3
_HIGHEST_HOVER = 1.0


class Ground(NamedTuple):
    height: float  # along the character's up
    gap: float  # How far above it the measured soles are when they stand on it.
    is_known: bool  # If not, a clip may well use another floor.


def standing_height(lowest: Floats, upright: Floats, leg: float) -> float | None:
    """The height at which most clips hold the lower sole. Both arrays are (clips, times)."""
    found = []
    for heights, cosines in zip(lowest, upright, strict=True):
        if len(standing := heights[cosines > 0.5]):
            level = float(np.percentile(standing, 20))
            if np.count_nonzero(np.abs(standing - level) < _STEADY * leg) >= len(heights) / 4:
                found.append(level)
    if not found:
        return None
    middle = sorted(found)[(len(found) - 1) // 2]
    agreeing = [level for level in found if abs(level - middle) < _SAME_FLOOR * leg]
    return float(np.median(agreeing)) if 2 * len(agreeing) > len(found) else None


def find_ground(at_rest: float, in_clips: float | None, leg: float, *, stands: bool, skinned: bool) -> Ground:
    """From the soles' height at rest and in the clips. Unless it `stands`, the rest pose says little."""
    gap = (_SKIN_GAP if skinned else _BARE_GAP) * leg
    agree = in_clips is not None and abs(in_clips - at_rest) < _SAME_FLOOR * leg
    if in_clips is not None and skinned and abs(in_clips) < gap <= abs(at_rest):
        return Ground(0.0, 0.0, True)  # The clips stand on the origin, so the rest pose is off.
    if in_clips is not None and not (agree and stands):
        if abs(in_clips) < max(gap, _SAME_FLOOR * leg):
            return Ground(0.0, 0.0 if skinned else max(in_clips, 0.0), True)
        if in_clips < (at_rest if stands else 0.0):  # Clips that are higher may all be in the air.
            return Ground(in_clips, 0.0, True)
    if not stands and at_rest > -_NEAR_ORIGIN * leg:
        return Ground(0.0, 0.0, True)
    # A model that stands on its origin knows best how thick its soles are.
    if abs(at_rest) < (gap if skinned else _NEAR_ORIGIN * leg):
        return Ground(0.0, at_rest, True)
    if not agree and -_NEAR_ORIGIN * leg < at_rest < _HIGHEST_HOVER * leg:
        return Ground(0.0, 0.0, False)
    return Ground(at_rest, 0.0, agree)
