"""Tells from a clip's motion whether it is an idle or a gait, and how fast and which way it goes."""

import math
from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple

import numpy as np

from engine_plugin.anatomy.anatomy import is_creature, leg_names
from engine_plugin.anatomy.build import build_of
from engine_plugin.anatomy.contacts import Contacts, Feet, foot_contacts, sample_feet
from engine_plugin.anatomy.creature_gait import study_creature
from engine_plugin.anatomy.limbs import SIDES
from engine_plugin.anatomy.neutral import clip_t_pose
from engine_plugin.anatomy.sampling import joint_matrices
from engine_plugin.anatomy.steps import stances
from engine_plugin.assets.arrays import Flags, Floats, frozen
from engine_plugin.assets.clip import Clip, curves_of
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.quaternions import inverse, normalize, rotate

# Distances are in leg lengths, and angles in radians.
_SAME_POSE = 0.2  # The limbs of a cycle end this near to where they began.
_FLIGHT = 0.035
_SLOWEST = 0.2  # A gait covers at least this much in a cycle.
_CALM = 0.25  # The feet and hips of an idle stay within this, and its hands within twice that.
_MOST_LEAN, _MOST_TURN, _MOST_ASKEW = 1.15, 0.35, 1.0
_LONGEST_CYCLE, _LONGEST_RUN, _SHORTEST_IDLE = 4.0, 1.6, 0.7  # These are in seconds.


class Gait(NamedTuple):
    """What a clip's motion shows. `kind` is "idle", "gait" or "other".

    `velocity` is in model space, also for a clip that plays on the spot. `contacts` has the (down, up) times
    of each foot. In a loop, an `up` beyond the duration falls in the next round. `cycle` is the start and
    end of one stride of each foot, if it has one.
    """

    kind: Literal["idle", "gait", "other"]
    velocity: Floats
    contacts: Mapping[str, Contacts]
    cycle: tuple[float, float] | None

    @property
    def speed(self) -> float:
        return float(np.linalg.norm(self.velocity))

    @property
    def direction(self) -> float:
        """The yaw of `velocity`: 0 along +Z, and a quarter turn along +X."""
        return math.atan2(self.velocity[0], self.velocity[2])


class Study(NamedTuple):
    gait: Gait
    loops: bool = False
    flies: bool = False  # Both feet are off the ground at times, as in a run.
    crouch: float = 0.0  # How far the hips keep below their standing height, in leg lengths.
    oddness: float = 0.0  # How unlike a plain stance or stride the trunk and arms are.


class _Body(NamedTuple):
    """At the times of `Feet`, and in its frame and unit."""

    limbs: Floats  # (times, limbs, 3): the ends of the arms and then of the legs, from the pelvis.
    back: Floats  # (times, 3): from the pelvis to the shoulders.
    facing: Floats  # (times,): the yaw of the head, or of the shoulders.
    arm: float  # The length of one.


def study(clip: Clip) -> Study:
    return derived(clip, Study, lambda: _study(clip))


def _study(clip: Clip) -> Study:
    if is_creature(clip.rig) and clip.duration and curves_of(clip):
        return _of_creature(clip)
    found = foot_contacts(clip)
    contacts = MappingProxyType(dict(zip(SIDES, found, strict=False)))
    velocity = frozen(clip.travel * (1, 0, 1) / (clip.duration or 1))
    if not (found and clip.duration and curves_of(clip)):
        return Study(Gait("other", velocity, contacts, None))
    t_pose, feet = clip_t_pose(clip), sample_feet(clip)
    figure, body = t_pose.figure, _sample_body(clip, feet)
    loops = _mismatch(body, 0, -1) < _SAME_POSE
    cycle = _find_cycle(clip, feet, body, loops)
    rows = (feet.times >= cycle[0]) & (feet.times <= cycle[1]) if cycle and not loops else slice(None)
    lean = float(np.arccos(np.clip(body.back[rows, 1], -1, 1)).mean())
    facing = body.facing[rows]
    is_steady = (
        lean < _MOST_LEAN and abs(facing[-1] - facing[0]) < _MOST_TURN and abs(facing.mean()) < _MOST_ASKEW
    )
    standing = (
        t_pose.positions[figure.joints["left_upper_leg"]] @ figure.up - t_pose.ground
    ) / figure.leg_length

    kind: Literal["idle", "gait", "other"] = "other"
    if cycle:
        own = _velocity(feet, found, (0, clip.duration) if loops else cycle)
        velocity = frozen(figure.frame @ own * figure.leg_length)
        kind = "gait" if is_steady and np.linalg.norm(own) * (cycle[1] - cycle[0]) > _SLOWEST else kind
    elif loops and is_steady and all(spans == ((0, clip.duration),) for spans in found):
        legs = max(np.ptp(feet.pelvis, axis=0).max(), np.ptp(feet.soles, axis=0).max())
        arms = np.ptp(body.limbs[:, :2], axis=0).max() / max(body.arm, 1)
        kind = "idle" if max(legs, arms / 2) < _CALM and _stirs(clip) else kind
    hands = body.limbs[rows, :2].mean(axis=0) / max(body.arm, 0.5)
    lopsided = float(np.linalg.norm(hands[0] - hands[1] * (-1, 1, 1)))
    oddness = lopsided + abs(float(facing.mean())) + float(np.maximum(hands[:, 1:], 0).mean())
    if kind == "idle":
        oddness += float(np.ptp(body.limbs, axis=0).max() + np.ptp(facing))
    crouch = float(standing - feet.pelvis[rows, 1].mean())
    flies = cycle is not None and _flies(feet, rows, found, cycle[0] % clip.duration, cycle[1] - cycle[0])
    return Study(Gait(kind, velocity, contacts, cycle), loops, flies, crouch, oddness)


def _of_creature(clip: Clip) -> Study:
    found, build = study_creature(clip), build_of(clip.rig)
    contacts = MappingProxyType(dict(zip(leg_names(len(build.parts.legs)), found.contacts, strict=False)))
    velocity = (
        build.frame @ found.velocity * build.unit if found.period else clip.travel * (1, 0, 1) / clip.duration
    )
    gait = Gait(found.kind, frozen(velocity), contacts, (0.0, found.period) if found.period else None)
    return Study(gait, found.loops, found.flies, found.crouch, found.oddness)


def _flies(
    feet: Feet, rows: Flags | slice, contacts: tuple[Contacts, ...], stance: float, cycle: float
) -> bool:
    """A runner leaves the ground, and is low in the middle of a stance, where a walker is high."""
    lowest, hips = feet.soles[rows, ..., 1].min(axis=(1, 2)), feet.pelvis[:, 1]
    down = sum(up - down for spans in contacts for down, up in spans) / (2 * feet.times[-1])
    has_flight = np.percentile(lowest, 85) - np.percentile(lowest, 15) > _FLIGHT
    is_low = np.interp(stance, feet.times, hips) < hips[rows].mean()
    return bool(down < 0.5 and has_flight + is_low * 1 + (down < 0.3) >= 2 and cycle < _LONGEST_RUN)


def _sample_body(clip: Clip, feet: Feet) -> _Body:
    t_pose = clip_t_pose(clip)
    figure, joints = t_pose.figure, t_pose.figure.joints
    arms = [figure.segments.get(f"{s}_lower_arm", figure.segments[f"{s}_upper_arm"]) for s in SIDES]
    chosen = [*(arm.joint for arm in arms), *(joints[f"{s}_upper_arm"] for s in SIDES)]
    chosen.append(joints.get("head", joints.get("hips", chosen[-1])))
    matrices = joint_matrices(clip.rig, curves_of(clip), chosen, feet.times)
    turns = matrices[..., :3, :3] @ np.linalg.pinv(figure.rig.rest_pose.matrices[chosen, :3, :3])
    places = matrices[:, :4, :3, 3] - t_pose.ground * figure.up
    places[:, :2] += np.einsum("tjab,jb->tja", turns[:, :2], [arm.direction * arm.length for arm in arms])
    places = places @ figure.frame / figure.leg_length - feet.pelvis[:, None]
    left = turns[:, 4] @ rotate(inverse(t_pose.turns[chosen[4]]), figure.left) @ figure.frame
    reach = sum(s.length for role, s in figure.segments.items() if role.endswith("arm")) / 2
    return _Body(
        np.concatenate([places[:, :2], feet.soles.mean(axis=2) - feet.pelvis[:, None]], axis=1),
        normalize(places[:, 2:].mean(axis=1)),
        np.unwrap(np.arctan2(-left[:, 2], left[:, 0])),
        reach / figure.leg_length,
    )


def _mismatch(body: _Body, first: int, last: int) -> float:
    apart = np.linalg.norm(body.limbs[last] - body.limbs[first], axis=1)
    return float(max(apart[2:].max(), apart[:2].max() / max(2 * body.arm, 1)))


def _stirs(clip: Clip) -> bool:
    """Whether it is more than one pose, or a twitch."""
    return clip.duration > _SHORTEST_IDLE and any(group.moving().size for group in curves_of(clip))


def _is_alike(feet: Floats, delay: int) -> bool:
    """Whether the right foot does much what the left did, `delay` rows later. In a lunge it does not."""
    left, right = (
        path - path.mean(axis=0) for path in (feet[:, 0, ::2], np.roll(feet[:, 1, ::2], -delay, axis=0))
    )
    return bool(np.square(left - right).sum() < 0.25 * (np.square(left).sum() + np.square(right).sum()))


def _find_cycle(clip: Clip, feet: Feet, body: _Body, loops: bool) -> tuple[float, float] | None:
    """From one stance of the left foot to its next, with one of the right about midway. The best to loop."""
    steps: list[tuple[str, float]] = list(stances(clip))
    if loops:
        steps += [(name, time + clip.duration) for name, time in steps]
    else:  # A contact that an end cuts off has no true middle.
        whole = [
            (down + up) / 2
            for spans in foot_contacts(clip)
            for down, up in spans
            if down > 0 and up < clip.duration
        ]
        steps = [(name, time) for name, time in steps if time in whole]
    found = []
    for (one, start), (other, middle), (last, end) in zip(steps, steps[1:], steps[2:], strict=False):
        is_even = 0.25 < (middle - start) / (end - start) < 0.75 and end - start < _LONGEST_CYCLE
        if (one, other, last) == ("left", "right", "left") and is_even and start < clip.duration:
            first, count = round(start / feet.times[1]), round((end - start) / feet.times[1])
            rows = np.arange(first, first + count + 1) % (len(feet.times) - 1)
            if _is_alike(body.limbs[rows[:-1], 2:], round((middle - start) / feet.times[1])):
                found.append((_mismatch(body, rows[0], rows[-1]), start, end))
    # A stride or two between other things, as in a lunge or a dance, make no gait.
    lengths = [end - start for _, start, end in found]
    covered = (
        sum(lengths) + (0 if loops else max(lengths, default=0))
    ) / clip.duration  # The ends cut one off.
    if covered < (0.8 if loops else 0.55) or min(found)[0] > _SAME_POSE:
        return None
    return min(found)[1:]


def _velocity(feet: Feet, contacts: tuple[Contacts, ...], span: tuple[float, float]) -> Floats:
    """That of the hips, or for a clip on the spot the reverse of that of a planted sole."""
    first, last = (round(time / feet.times[1]) for time in span)
    travel = (feet.pelvis[last] - feet.pelvis[first]) * (1, 0, 1)
    if np.linalg.norm(travel) > _SLOWEST:
        return np.asarray(travel / (feet.times[last] - feet.times[first]))
    moves, middles = np.diff(feet.soles, axis=0) / feet.times[1], (feet.times[1:] + feet.times[:-1]) / 2
    planted = []
    for foot, spans in enumerate(contacts):
        lowest = (feet.soles[1:, foot, :, 1] + feet.soles[:-1, foot, :, 1]).argmin(axis=1)
        for down, up in spans:
            rows = np.flatnonzero(
                np.abs((middles - down) % feet.times[-1] - (up - down) / 2)
                <= 0.35 * (up - down) + feet.times[1] / 2
            )
            planted += moves[rows, foot, lowest[rows]].tolist()
    return np.asarray(-np.mean(planted, axis=0) * (1, 0, 1))
