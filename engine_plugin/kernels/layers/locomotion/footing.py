"""Where each foot asks for the ground, and how it fits what it finds."""

import math

from engine_plugin.kernels.algebra import ORIGIN, Vector, direction, dot, minus, norm, plus, scaled
from engine_plugin.kernels.layers.common import closing, ease, heading, left_of, within
from engine_plugin.kernels.layers.locomotion.legs import LegRecord
from engine_plugin.kernels.layers.locomotion.records import (
    AHEAD,
    HEEL,
    MIDDLE,
    NEAR,
    SIDE,
    TIP,
    FootRecord,
)
from engine_plugin.kernels.layers.locomotion.steps import EDGE, spot_of
from engine_plugin.kernels.runtime.compiling import inlined
from engine_plugin.kernels.runtime.types import Doubles

_STEEPEST = 1.1  # The rise over the run of what a foot lies flat on.
_STAIR = 0.04  # A lower edge than this many leg lengths does not move a footprint.
_MOST_NUDGE = 0.3  # In leg lengths. If that is not enough, the foot stands on the edge.
_NUDGE_SPEED = 7.0  # In foot lengths a second.
_MARGIN = 0.03  # A footprint keeps this many leg lengths from a riser. Slopes are read over as much.
_LOOK_AHEAD = 0.22  # In leg lengths, beyond the tip of a swinging foot.


@inlined
def sample_spot(foot: FootRecord, leg: LegRecord, size: float, sample: int) -> Vector:
    """On the map. It is NaN if the foot has no need of this one."""
    goal = foot.goal_x, 0.0, foot.goal_z
    if sample == MIDDLE or (sample < AHEAD and (foot.is_up or foot.closed)):
        ahead = heading(foot.goal_yaw)
        along = (
            leg.heel - _MARGIN
            if sample == HEEL
            else leg.tip + _MARGIN
            if sample == TIP
            else (leg.heel + leg.tip) / 2
        )
        along += _MARGIN * (sample == NEAR)
        return plus(plus(goal, ahead, along * size), left_of(ahead), (sample == SIDE) * _MARGIN * size)
    if not foot.is_up:
        return math.nan, 0.0, math.nan
    way, ahead = minus(goal, spot_of(foot)), heading(foot.yaw)
    is_forward = dot(way, ahead) >= 0
    end = plus(spot_of(foot), ahead, size * (leg.tip if is_forward == (sample == AHEAD) else leg.heel))
    return plus(end, direction(way, ORIGIN), min(_LOOK_AHEAD * size, norm(way)) * (sample == AHEAD))


@inlined
def _gentler(a: float, b: float) -> float:
    """The slope that two readings agree on. At the edge of a stair that is none."""
    return within(a if abs(a) < abs(b) else b, _STEEPEST) if a * b > 0 else 0.0


@inlined
def _read_footprint(foot: FootRecord, leg: LegRecord, size: float, heights: Doubles, dt: float) -> Vector:
    """Its slopes along x and z, around the height under its ankle. It also moves off the edge of a stair."""
    middle, half = (leg.heel + leg.tip) / 2 * size, ((leg.tip - leg.heel) / 2 + _MARGIN) * size
    front, back = heights[TIP] - heights[MIDDLE], heights[MIDDLE] - heights[HEEL]
    near = (heights[NEAR] - heights[MIDDLE]) / (_MARGIN * size)
    along = _gentler(
        near, front / half if abs(near - front / half) < abs(near - back / half) else back / half
    )
    across = (heights[SIDE] - heights[MIDDLE]) / (_MARGIN * size)
    across *= abs(across) < _STEEPEST
    front, back = front - along * half, along * half - back
    if foot.is_up and foot.progress < 0.85:
        way = (back > _STAIR * size) - (front > _STAIR * size)
        foot.nudge = within(
            foot.nudge + way * _NUDGE_SPEED * dt * 2 * half / size, min(1.2 * half / size, _MOST_NUDGE)
        )
    ahead = heading(foot.goal_yaw)
    x, _, z = plus(scaled(ahead, along), left_of(ahead), across)
    return x, heights[MIDDLE] + max(front, back, 0.0) - along * middle, z


@inlined
def fit_foot(
    foot: FootRecord, leg: LegRecord, size: float, heights: Doubles, floor: float, dt: float
) -> None:
    """`heights` are the foot's own samples. Without any, the ground is level at `floor`."""
    middle = heights[MIDDLE] if len(heights) else floor
    if not (foot.is_up or foot.closed):
        foot.y, foot.goal_y, foot.hop = foot.y + middle - foot.goal_y, middle, 0.0
        foot.level = foot.y
        return
    slope_x, height, slope_z = (
        _read_footprint(foot, leg, size, heights, dt) if len(heights) else (0.0, floor, 0.0)
    )
    # A slope is followed evenly. A stair up is taken early, and one down late.
    left = slope_x * (foot.goal_x - foot.x) + slope_z * (foot.goal_z - foot.z)
    come = left * foot.closed / (1 - foot.closed) if foot.closed < 0.999 else 0.0
    stair = height - left - foot.y - come
    share = foot.closed_up if stair > 0 else foot.closed_down
    foot.y += come + stair * (1.0 if foot.closed >= 0.999 else share)
    foot.level += (height - foot.level) * foot.closed
    foot.slope_x += (slope_x - foot.slope_x) * foot.closed
    foot.slope_z += (slope_z - foot.slope_z) * foot.closed
    foot.goal_y, foot.closed, foot.closed_up, foot.closed_down = middle, 0.0, 0.0, 0.0
    needed = least = 0.0
    for sample in range(AHEAD, len(heights) * (foot.is_up > 0)):
        x, _, z = minus(sample_spot(foot, leg, size, sample), spot_of(foot))
        above = (heights[sample] - foot.y - foot.slope_x * x - foot.slope_z * z) / size
        needed = max(needed, above + min(above, 0.04) - foot.lift)
        least = above + min(above, 0.015) - foot.lift
    foot.hop = max(foot.hop + (needed - foot.hop) * closing(dt, 0.02 if needed > foot.hop else 0.05), least)


@inlined
def clearance_of(foot: FootRecord) -> float:
    """From the ground to the lowest point of the sole, in leg lengths."""
    return foot.lift + foot.hop * ease((1 - EDGE - foot.progress) / 0.1) * foot.is_up
