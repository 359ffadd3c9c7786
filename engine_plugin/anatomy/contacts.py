"""Finds when each foot of a humanoid is on the ground.

Height alone does not tell, because a swinging foot often scuffs the floor. A foot is down while it is low and
also keeps pace with the ground, which slides backwards under a clip that plays on the spot.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from engine_plugin.anatomy.humanoid import figure_of
from engine_plugin.anatomy.limbs import SIDES
from engine_plugin.anatomy.neutral import clip_t_pose
from engine_plugin.anatomy.sampling import joint_matrices
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.clip import Clip, curves_of
from engine_plugin.assets.immutable import derived

Contacts: TypeAlias = tuple[tuple[float, float], ...]
_Flags: TypeAlias = NDArray[np.bool_]

_RATE, _FEWEST_STEPS, _MOST_STEPS = 60, 48, 60_000  # The rate is in samples a second.
# Distances are in leg lengths, and speeds in leg lengths a second.
_LOW = 0.05, 0.09  # A foot lands below the first height, and has lifted above the second.
_FLAT = 0.005  # A foot this near to the floor has not left it.
_STILL = 0.35  # A slower foot counts as planted, however slow the body is.
_OUT_OF_REACH = 0.2  # Feet that stay this far above a known floor never touch it.
_SAME_PLACE = 0.12  # The feet of a clip that loops end this near to where they began.
_SHORTEST_STEP = 0.06  # A foot that moves less between two contacts has not stepped.
_SHORTEST_SWING = 0.3  # The same on the spot, as a share of the stride.
_SHORTEST_CONTACT = 0.03  # This one is in seconds.


class Feet(NamedTuple):
    """In the character's frame and in leg lengths. Heights count from the rig's ground."""

    times: Floats
    soles: Floats  # (times, 2 feet, 3 points, 3)
    pelvis: Floats  # (times, 3)
    knows_floor: bool


def foot_contacts(clip: Clip) -> tuple[Contacts, ...]:
    """For the left and then the right foot, the (down, up) times in seconds of each contact with the ground.

    In a clip that loops, a contact across the end is one contact whose `up` is beyond the duration. A foot
    that never lifts has the one contact (0, duration), and one that never lands has none. A rig that is no
    humanoid gives ().
    """
    return derived(clip, "foot contacts", lambda: _find(clip) if figure_of(clip.rig).whole else ())


def _find(clip: Clip) -> tuple[Contacts, ...]:
    feet = sample_feet(clip)
    times, heights = feet.times, feet.soles[..., 1].min(axis=2)
    floor = float(np.percentile(heights.min(axis=1), 15))
    is_airborne = feet.knows_floor and heights.min() > _OUT_OF_REACH
    if not clip.duration:
        return tuple(() if is_airborne or low > floor + _LOW[0] else ((0.0, 0.0),) for low in heights[0])

    centres = feet.soles.mean(axis=2)
    stance = centres - feet.pelvis[:, None]
    loops = bool(np.abs(stance[-1] - stance[0]).max() < _SAME_PLACE)
    velocities = _velocities(feet.soles, times, loops)
    body = np.linalg.norm(_velocities(feet.pelvis, times, loops)[:, ::2], axis=1)
    travels = np.linalg.norm(np.ptp(feet.pelvis[:, ::2], axis=0)) > 0.6
    ground = None if travels else _ground_velocity(velocities.mean(axis=2), heights, centres)
    if ground is not None:
        # The pace of a keyframed stance is uneven, so a fair part of the ground speed will do.
        along = velocities.mean(axis=2) @ ground / (ground @ ground)
        keeps_pace, lags = along > 0.35, along < 0
    else:
        slip = np.linalg.norm(velocities, axis=-1).min(axis=2) / (_STILL + 0.5 * body[:, None])
        # Where the travel was taken out of a lunge, the foot that bears the body slides along the floor.
        slides = (np.abs(heights - floor) < _FLAT) & (not travels)
        keeps_pace, lags = (slip < 1) | slides, (slip > 1.5) & ~slides
        if is_airborne and not travels:
            return (), ()

    if travels and np.abs(heights[-1] - heights[0]).min() > _OUT_OF_REACH and loops:
        above = np.zeros_like(heights)  # On stairs there is no one floor.
    else:
        # Each foot has a floor of its own, since the two of a keyframed gait seldom reach the same depth.
        own = np.where(keeps_pace, heights, np.inf).min(axis=0)
        floor = max(floor, 0.0) if feet.knows_floor and floor > -_OUT_OF_REACH else floor
        above = heights - np.where(own < floor + _LOW[1], np.maximum(own, floor), floor)
    if ground is None:
        strides = np.linalg.norm(np.diff(centres, axis=0), axis=-1) / _SHORTEST_STEP
    else:
        rises = _velocities(heights, times, loops) > 0
        keeps_pace &= ~rises | (along > above / _LOW[0] * 0.7)  # A foot that slows as it rises has left.
        # Only a swing ahead is a step, and a hop at the end of a stance is none.
        swings = np.maximum(-np.diff(centres @ ground, axis=0), 0)
        strides = swings / (_SHORTEST_SWING * np.ptp(centres @ ground, axis=0))
    return tuple(
        _contacts(
            times,
            keeps_pace[:, foot] & (above[:, foot] < _LOW[0]),
            lags[:, foot] | (above[:, foot] > _LOW[1]),
            strides[:, foot],
            loops,
        )
        for foot in range(2)
    )


def sample_feet(clip: Clip) -> Feet:
    t_pose = clip_t_pose(clip)
    figure, leg = t_pose.figure, t_pose.figure.leg_length
    steps = int(np.clip(round(clip.duration * _RATE), _FEWEST_STEPS, _MOST_STEPS))
    times = np.linspace(0, clip.duration, steps + 1)
    joints = [*(sole.joint for sole in t_pose.soles), *(figure.joints[f"{s}_upper_leg"] for s in SIDES)]
    matrices = joint_matrices(clip.rig, curves_of(clip), joints, times)
    points = np.einsum("tjab,jb->tja", matrices[:, :6, :3], t_pose.local_soles)
    soles, pelvis = (
        (at - t_pose.ground * figure.up) @ figure.frame / leg
        for at in (points, matrices[:, 6:, :3, 3].mean(axis=1))
    )
    return Feet(times, soles.reshape(-1, 2, 3, 3), pelvis, t_pose.grounded)


def _velocities(points: Floats, times: Floats, loops: bool) -> Floats:
    """Central differences, which in a loop reach across its end."""
    moves = np.diff(points, axis=0) / (times[1] - times[0])
    padded = np.concatenate([moves[-1:], moves, moves[:1]] if loops else [moves[:1], moves, moves[-1:]])
    return np.asarray((padded[1:] + padded[:-1]) / 2)


def _ground_velocity(velocities: Floats, heights: Floats, centres: Floats) -> Floats | None:
    """How the ground slides under a gait that plays on the spot. None, if the clip is no such gait."""
    apart = (centres[:, 0] - centres[:, 1]) * (1, 0, 1)
    apart = apart - apart.mean(axis=0)
    axis = np.linalg.eigh(apart.T @ apart)[1][:, -1]
    along = velocities @ axis
    slower, faster = np.sort(np.abs(along), axis=1).T
    opposed = (along[:, 0] * along[:, 1] < 0) & (slower > 0.1 * faster)
    strides = np.ptp(centres @ axis, axis=0)
    alike = strides.min() > max(0.15, 0.5 * strides.max())
    if not alike or opposed.mean() < 0.35 or np.median(slower) < 0.1 * strides.min():
        return None
    # A foot is higher and quicker on its way ahead than on its way back. In doubt, a gait goes forwards.
    ahead, back = np.maximum(along, 0), np.maximum(-along, 0)
    lift = (heights * ahead).sum() / ahead.sum() - (heights * back).sum() / back.sum()
    evidence = lift / max(float(np.ptp(heights)), 0.02) - 0.5 * np.sign(along).mean() + 0.1 * axis[2]
    direction = -np.sign(evidence) or 1.0
    return np.asarray(direction * axis * np.median(np.abs(along[along * direction > 0])))


def _contacts(times: Floats, down: _Flags, lifted: _Flags, strides: Floats, loops: bool) -> Contacts:
    """Joins the runs of `down` that no step divides. `strides` is the share of a step in each interval."""
    count, step, duration = len(times) - 1, float(times[1]), float(times[-1])
    if loops:  # Of three cycles, the middle one has whole contacts.
        down, lifted = (np.tile(flags[:-1], 3) for flags in (down, lifted))
        strides = np.tile(strides, 3)
    edges = np.flatnonzero(np.diff(down, prepend=False, append=False)).reshape(-1, 2).tolist()
    runs: list[list[int]] = []
    for first, end in edges:
        gap = slice(runs[-1][1] - 1 if runs else 0, first)
        if runs and (not lifted[gap].any() or strides[gap].sum() < 1):
            runs[-1][1] = end
        else:
            runs.append([first, end])
    if loops and any(end - first >= count for first, end in runs):
        return ((0.0, duration),)
    shortest = min(_SHORTEST_CONTACT, max((end - first for first, end in runs), default=0) * step)
    spans = [(first - 0.5, end - 0.5) for first, end in runs if (end - first) * step >= shortest]
    if loops:
        return tuple(((a - count) * step, (b - count) * step) for a, b in spans if count <= a < 2 * count)
    return tuple((max(a * step, 0.0), min(b * step, duration)) for a, b in spans)
