"""Moves a clip from one humanoid to another."""

from collections.abc import Iterator

import numpy as np

from engine_plugin.assets import quaternions
from engine_plugin.assets.anatomy.figure import LIMB_ROOTS
from engine_plugin.assets.anatomy.lying import limb_lifts, trunk_clearance, trunk_length
from engine_plugin.assets.anatomy.performance import Performance, read_performance, trunk_heights
from engine_plugin.assets.anatomy.puppet import Puppet
from engine_plugin.assets.anatomy.stance import CARRIERS, Stance
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.clip import Clip
from engine_plugin.assets.curves import Channel
from engine_plugin.assets.quaternions import multiply, slerp
from engine_plugin.assets.rig import Rig
from engine_plugin.assets.timeline import bake

_LONGEST_GAP = 1 / 29  # seconds; between keys, two skeletons interpolate differently
_MOST_ADDED_KEYS = 10_000
_AIRBORNE = 0.15, 0.5  # leg lengths of clearance, over which the hips take over from the soles


def retarget(clip: Clip, rig: Rig) -> Clip:
    """The clip for another humanoid, whatever its joint names, axes, rest pose, proportions and units.

    Limbs point where they did, and travel is scaled by leg length. Fingers follow where both have them, and
    other joints stay at rest. Raises `ValueError` if either rig lacks hips, upper arms or upper legs.
    """
    if not isinstance(clip, Clip):
        raise TypeError(f'clip must be a Clip, such as model.clips["Walk"], not {clip!r}')
    if not isinstance(rig, Rig):
        raise TypeError(f"rig must be a Rig, such as model.rig, not {rig!r}")
    clip.rig.humanoid.require("hips", *LIMB_ROOTS, user=f"retarget, in the rig of clip {clip.name!r},")
    rig.humanoid.require("hips", *LIMB_ROOTS, user="retarget, in the target rig,")
    if clip.rig == rig:
        return clip.bind(rig)

    times = _key_times(clip)
    performance = read_performance(clip, times)
    stance = rig.humanoid._stance
    to_model = np.eye(4)
    to_model[:3, :3] = stance.figure.frame.T
    turns = {
        (joint := rig.humanoid._joints[role]): multiply(turn @ to_model, stance.turns[joint])
        for role, turn in _role_turns(performance, clip.rig.humanoid._stance, stance).items()
    }
    for (side, digit, knuckle), (joint, flat) in stance.digits.items():
        nearest = (side, digit, knuckle), (side, min(digit, 3), knuckle)  # from a hand of four digits
        if key := next((key for key in nearest if key in performance.digits), None):
            turns[joint] = multiply(performance.digits[key] @ to_model, flat)
    return clip._rekeyed(rig, _channels(performance, rig, turns, times))


def _key_times(clip: Clip) -> Floats:
    times = bake(clip._curves, 0, clip.duration).times
    gap = max(_LONGEST_GAP, clip.duration / _MOST_ADDED_KEYS)
    rows = np.concatenate([[0], np.cumsum(np.maximum(np.ceil(np.diff(times) / gap), 1))])
    return np.asarray(np.interp(np.arange(rows[-1] + 1), rows, times))


def _role_turns(performance: Performance, source: Stance, target: Stance) -> dict[str, Floats]:
    """A turn for each role of the target, from the roles that the source has."""
    given, roles = performance.turns, target.figure.joints
    turns = _trunk_turns(given, trunk_heights(source), trunk_heights(target))
    for role in roles:
        if role in turns:
            continue
        carrier = turns[next(above for above in reversed(CARRIERS[role]) if above in turns)]
        if role in LIMB_ROOTS and role.replace("upper", "lower") not in roles:
            turns[role] = performance.reaches[role]
        elif role == "neck" and "neck" not in given and "head" in given:
            turns[role] = slerp(carrier, given["head"], 0.5)
        elif role == "head":
            turns[role] = given.get("head", given.get("neck", carrier))
        else:
            turns[role] = given.get(role, carrier)
    return turns


def _trunk_turns(
    given: dict[str, Floats], source: dict[str, float], target: dict[str, float]
) -> dict[str, Floats]:
    """Spreads the bend of the back over however many joints the target has."""
    if source.keys() == target.keys():
        return {role: given[role] for role in target}
    roles, turns = list(source), {}
    for role, height in target.items():
        place = float(np.interp(height, list(source.values()), range(len(roles))))
        below = int(place)
        turns[role] = slerp(given[roles[below]], given[roles[min(below + 1, len(roles) - 1)]], place - below)
    return turns


def _channels(
    performance: Performance, rig: Rig, turns: dict[int, Floats], times: Floats
) -> Iterator[Channel]:
    humanoid = rig.humanoid
    stance, hips = humanoid._stance, humanoid._joints["hips"]
    puppet, up = stance.puppet, stance.figure.up
    keyed = sorted({*turns, *puppet.leaders})
    wanted = [*keyed, *(puppet.parents[joint] for joint in keyed)]

    shift = _shift(performance, rig, puppet.place(turns, wanted))
    shifts = {hips: shift}
    if performance.lying.any():
        lifts = limb_lifts(
            stance, puppet.place(turns, wanted, shifts), humanoid.leg_length, performance.lying
        )
        turns = {joint: _lifted(joint, turn, lifts, puppet) for joint, turn in turns.items()}
    # Travel goes on a joint above the loose ones too, so that `in_place` and root motion take them along.
    shared = set(puppet.lineage(hips)).intersection(*map(puppet.lineage, puppet.leaders))
    if shared and hips not in shared:
        rise = np.outer(shift @ up, up)
        shifts = {hips: rise, max(shared): shift - rise}
    placed = puppet.place(turns, wanted, shifts)

    for joint in keyed:
        rotations = puppet.local_rotation(joint, placed[joint][0], placed[puppet.parents[joint]][0])
        yield Channel(
            joint, "rotation", times, quaternions.align_signs(np.broadcast_to(rotations, (len(times), 4)))
        )
    for joint in sorted({*shifts, *puppet.leaders}):
        translations = puppet.local_translation(joint, placed[joint][1], placed[puppet.parents[joint]])
        yield Channel(joint, "translation", times, np.broadcast_to(translations, (len(times), 3)))


def _shift(performance: Performance, rig: Rig, placed: dict[int, tuple[Floats, Floats]]) -> Floats:
    """How far the turned body must move to be where the performance has it."""
    humanoid = rig.humanoid
    stance, leg = humanoid._stance, humanoid.leg_length
    figure, up = stance.figure, humanoid.up
    goal = stance.home + up * stance.ground + leg * performance.pelvis @ figure.frame.T
    shift = goal - stance.middle(placed, "upper_leg")
    # Thighs, shins and feet differ in proportion, so near the ground the soles set the height.
    miss = leg * performance.clearance - (stance.lowest_sole(placed) + shift @ up - stance.ground)
    rise = miss * np.interp(performance.clearance, _AIRBORNE, (1, 0))
    if performance.lying.any():
        seat = np.maximum(performance.seat, 0) * trunk_length(stance, leg)
        to_seat = leg * (seat - trunk_clearance(stance, placed, leg)) - shift @ up
        rise = rise + performance.lying * (to_seat - rise)
    return np.asarray(shift + np.outer(rise, up))


def _lifted(joint: int, turn: Floats, lifts: dict[int, Floats], puppet: Puppet) -> Floats:
    """The joint's turn, after the lift of the limb that it is in."""
    while joint >= 0 and joint not in lifts:
        joint = puppet.leaders.get(joint, puppet.parents[joint])
    return multiply(lifts[joint], turn) if joint >= 0 else turn
