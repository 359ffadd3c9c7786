"""Keeps a retargeted foot where the source has it on the ground, whatever the legs' proportions."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from engine_plugin.anatomy.contacts import Contacts
from engine_plugin.anatomy.limbs import SIDES
from engine_plugin.anatomy.lying import trunk_length
from engine_plugin.anatomy.motion import HumanoidMotion, sole_slips
from engine_plugin.anatomy.posture import Posture
from engine_plugin.anatomy.vectors import dots
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.quaternions import normalize

# Distances are in leg lengths.
_AIRBORNE = 0.15, 0.5  # Over this range of clearance, the hips take over from the soles.
_LIFTED = 0.05, 0.3  # Over this one, a single foot's height stops mattering.
_SHARED = 0.01, 0.1  # Over this difference in height, the higher foot stops bearing the body.
_HOVER = 0.06  # A planted foot that is no higher than this was meant to touch.
_FARTHEST = 0.3  # No foot is moved farther than this.
_DEEPEST_DROP = 0.12
_CLOSE = 5e-4
_SLACK = 0.6  # The share of its remaining reach that a leg may use, so that its knee does not snap straight.
_EASE = 0.25  # In seconds: a foot's correction fades over this time, where no other contact follows.


def stand(body: Posture, motion: HumanoidMotion, heights: Floats, *, bends: bool) -> None:
    """Moves the turned body to where the motion has it. `heights` are those wanted for the soles.

    If a knee `bends` afterwards, the foot that bears the body sets the height, and the other may be too low.
    """
    t_pose, surface = body.t_pose, body.surface
    figure, leg = t_pose.figure, t_pose.figure.leg_length
    goal = t_pose.home + figure.up * t_pose.ground + leg * motion.pelvis @ figure.frame.T
    sockets = body.place(figure.joints[f"{side}_upper_leg"] for side in SIDES)
    body.shift = body.shift + goal - t_pose.middle(sockets, "upper_leg")
    # Thighs, shins and feet differ in proportion, so near the ground the soles set the height.
    clearance, found = heights.min(axis=1), _sole_heights(body)
    rise = leg * clearance - found.min(axis=1)
    if bends:
        misses = leg * heights - found
        bearing = misses[np.arange(len(misses)), heights.argmin(axis=1)]
        rise = bearing + (misses.min(axis=1) - bearing) * np.interp(np.ptp(heights, axis=1), _SHARED, (1, 0))
    rise = rise * np.interp(clearance, _AIRBORNE, (1, 0))
    if motion.lying.any():
        wanted = leg * np.maximum(motion.trunk_clearance * trunk_length(t_pose), motion.trunk_floor)
        found = surface.lowest("trunk", body.place(surface.joints("trunk")))
        rise = rise + motion.lying * (wanted - found - rise)
    body.rise(rise)


def grounded_heights(motion: HumanoidMotion, contacts: Sequence[Contacts]) -> Floats:
    """The heights of the source's soles, without its own hovering and sinking."""
    heights = np.array(motion.heights)
    for foot, own in enumerate(heights.T):
        runs = _runs(_is_down(motion.times, contacts[foot]))
        levels = [float(np.percentile(own[run], 30)) for run in runs]
        hovers = [
            np.full((len(run), 1), level * (0 < level < _HOVER))
            for run, level in zip(runs, levels, strict=True)
        ]
        if motion.loops and runs and runs[0][0] == 0 and runs[-1][-1] == len(own) - 1:
            hovers[0][:] = hovers[-1][:] = min(hovers[0].min(), hovers[-1].min())
        if runs:
            times = motion.times[np.concatenate(runs)]
            period = motion.times[-1] if motion.loops else None
            own -= np.interp(motion.times, times, np.concatenate(hovers)[:, 0], period=period)
    return np.asarray(np.maximum(heights, motion.floor[:, None]))


class FootGoals:
    """Where each sole should be: as high as `heights`, and moving over the ground as the source's does."""

    def __init__(
        self, body: Posture, motion: HumanoidMotion, contacts: Sequence[Contacts], heights: Floats
    ) -> None:
        self._body, self._lying = body, motion.lying
        figure, leg = body.t_pose.figure, body.t_pose.figure.leg_length
        self._weights = np.interp(heights, _LIFTED, (1, 0))
        self._places, self._heights = [], []
        for foot, side in enumerate(SIDES):
            sole = self._sole(side)
            misses = motion.slips[:, foot] - sole_slips(sole @ figure.frame / leg)
            down = _is_down(motion.times, contacts[foot])
            move = _corrections(motion.times, down, misses, motion.loops)
            move *= _FARTHEST / np.maximum(np.linalg.norm(move, axis=1, keepdims=True), _FARTHEST)
            self._places.append(sole.mean(axis=1) + leg * move @ figure.frame.T)
            height = (sole @ figure.up).min(axis=1) - body.t_pose.ground
            wanted = height + self._weights[:, foot] * (leg * heights[:, foot] - height)
            self._heights.append(np.maximum(wanted, leg * np.minimum(heights[:, foot], 0)))

    def lower_hips(self) -> None:
        """Lowers the body until both legs reach."""
        body, figure = self._body, self._body.t_pose.figure
        drops = []
        for foot, side in enumerate(SIDES):
            points = body.limb(side, "leg")
            full = np.linalg.norm(np.diff(points, axis=0), axis=-1).sum(axis=0)
            now = np.linalg.norm(points[-1] - points[0], axis=1)
            goal = points[-1] + self._miss(foot) - points[0]
            excess = np.linalg.norm(goal, axis=1) - now - _SLACK * (full - now)
            steep = np.maximum(-normalize(goal) @ figure.up, 0)
            drops.append(self._weights[:, foot] * excess * steep / np.maximum(steep**2, 0.5))
        body.rise(-np.clip(np.max(drops, axis=0), 0, _DEEPEST_DROP * figure.leg_length) * (1 - self._lying))

    def reach(self) -> None:
        """Bends the legs to the goals. A sole that is fixed to its shin takes several rounds."""
        body, figure = self._body, self._body.t_pose.figure
        for foot, side in enumerate(SIDES):
            for _ in range(3):
                miss = self._miss(foot)
                if dots(miss, miss).max() < (_CLOSE * figure.leg_length) ** 2:
                    break
                body.reach(side, "leg", miss)
        if "left_lower_leg" not in figure.joints:  # Without knees, only the hips can set the height.
            miss = np.min(self._heights, axis=0) - _sole_heights(body).min(axis=1)
            body.rise(miss * self._weights.max(axis=1) * (1 - self._lying))

    def _sole(self, side: str) -> Floats:
        surface = self._body.surface
        return surface.points(f"{side}_foot", self._body.place(surface.joints(f"{side}_foot")))

    def _miss(self, foot: int) -> Floats:
        t_pose, sole = self._body.t_pose, self._sole(SIDES[foot])
        up, miss = t_pose.figure.up, self._places[foot] - sole.mean(axis=1)
        rise = self._heights[foot] + t_pose.ground - (sole @ up).min(axis=1)
        return np.asarray(miss + np.outer(rise - miss @ up, up))


def _sole_heights(body: Posture) -> Floats:
    """(times, 2) above the ground."""
    surface, feet = body.surface, [f"{side}_foot" for side in SIDES]
    placed = body.place(surface.joints(*feet))
    return np.column_stack([surface.lowest(foot, placed) for foot in feet])


def _is_down(times: Floats, contacts: Contacts) -> NDArray[np.bool_]:
    """For each time, whether it is in a contact or begins or ends a span that reaches into one."""
    down = np.zeros(len(times), dtype=bool)
    for lands, lifts in contacts:
        for lap in (0.0, times[-1]) if lifts > times[-1] else (0.0,):
            down[
                max(times.searchsorted(lands - lap, "right") - 1, 0) : times.searchsorted(lifts - lap) + 1
            ] = True
    return down


def _runs(flags: NDArray[np.bool_]) -> list[NDArray[np.intp]]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    return [np.arange(first, end) for first, end in edges]


def _corrections(times: Floats, down: NDArray[np.bool_], misses: Floats, loops: bool) -> Floats:
    """(times, 3): the least moves that add `misses` to each step from row to row while the foot is down."""
    count = len(times) - 1
    if loops and down.all():  # What is left over after a whole lap has to slide, or the loop would jump.
        misses = misses - np.outer(np.diff(times) / times[-1], misses.sum(axis=0))
    elif loops:  # Of three laps, the middle one has whole contacts.
        laps = np.concatenate([times[:-1] - times[-1], times[:-1], times + times[-1]])
        flags = np.append(np.tile(down[:-1], 3), down[0])
        return _corrections(laps, flags, np.tile(misses, (3, 1)), False)[count : 2 * count + 1]
    total = np.concatenate([np.zeros((1, 3)), np.cumsum(misses, axis=0)])
    moves, rows = np.zeros_like(total), np.arange(count + 1)
    for run in _runs(down):
        moves[run] = total[run] - (total[run].min(axis=0) + total[run].max(axis=0)) / 2
    # In the air, the move of the last contact fades out while that of the next fades in.
    last = np.maximum.accumulate(np.where(down, rows, 0))
    coming = np.minimum.accumulate(np.where(down, rows, count)[::-1])[::-1]
    span = np.where(down[last] & down[coming], np.clip(times[coming] - times[last], 1e-9, 2 * _EASE), _EASE)
    shares = np.clip(1 - np.abs(times - times[np.array([last, coming])]) / span, 0, 1)[..., None]
    eased = (shares**2 * (3 - 2 * shares) * moves[np.array([last, coming])]).sum(axis=0)
    return np.where(down[:, None], moves, eased)
