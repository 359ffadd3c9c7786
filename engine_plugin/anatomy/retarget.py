"""Moves a clip from one humanoid to another."""

from collections.abc import Iterator

import numpy as np

from engine_plugin.anatomy.figure import LIMB_ROOTS
from engine_plugin.anatomy.humanoid import role_joints, t_pose_of
from engine_plugin.anatomy.kinematics import Kinematics
from engine_plugin.anatomy.lying import limb_lifts, trunk_clearance, trunk_length
from engine_plugin.anatomy.motion import HumanoidMotion, read_motion, trunk_heights
from engine_plugin.anatomy.t_pose import CARRIERS, TPose
from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.clip import Clip, curves_of, rekeyed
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
    motion = read_motion(clip, times)
    t_pose = t_pose_of(rig)
    to_model = np.eye(4)
    to_model[:3, :3] = t_pose.figure.frame.T
    turns = {
        (joint := role_joints(rig)[role]): multiply(turn @ to_model, t_pose.turns[joint])
        for role, turn in _role_turns(motion, t_pose_of(clip.rig), t_pose).items()
    }
    for (side, digit, knuckle), (joint, flat) in t_pose.digits.items():
        nearest = (side, digit, knuckle), (side, min(digit, 3), knuckle)  # from a hand of four digits
        if key := next((key for key in nearest if key in motion.digits), None):
            turns[joint] = multiply(motion.digits[key] @ to_model, flat)
    return rekeyed(clip, rig, _channels(motion, rig, turns, times))


def _key_times(clip: Clip) -> Floats:
    times = bake(curves_of(clip), 0, clip.duration).times
    gap = max(_LONGEST_GAP, clip.duration / _MOST_ADDED_KEYS)
    rows = np.concatenate([[0], np.cumsum(np.maximum(np.ceil(np.diff(times) / gap), 1))])
    return np.asarray(np.interp(np.arange(rows[-1] + 1), rows, times))


def _role_turns(motion: HumanoidMotion, source: TPose, target: TPose) -> dict[str, Floats]:
    """A turn for each role of the target, from the roles that the source has."""
    given, roles = motion.turns, target.figure.joints
    turns = _trunk_turns(given, trunk_heights(source), trunk_heights(target))
    for role in roles:
        if role in turns:
            continue
        carrier = turns[next(above for above in reversed(CARRIERS[role]) if above in turns)]
        if role in LIMB_ROOTS and role.replace("upper", "lower") not in roles:
            turns[role] = motion.reaches[role]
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


def _channels(motion: HumanoidMotion, rig: Rig, turns: dict[int, Floats], times: Floats) -> Iterator[Channel]:
    humanoid = rig.humanoid
    t_pose, hips = t_pose_of(rig), role_joints(rig)["hips"]
    kinematics, up = t_pose.kinematics, t_pose.figure.up
    keyed = sorted({*turns, *kinematics.leaders})
    wanted = [*keyed, *(kinematics.parents[joint] for joint in keyed)]

    shift = _shift(motion, rig, kinematics.place(turns, wanted))
    shifts = {hips: shift}
    if motion.lying.any():
        lifts = limb_lifts(t_pose, kinematics.place(turns, wanted, shifts), humanoid.leg_length, motion.lying)
        turns = {joint: _lifted(joint, turn, lifts, kinematics) for joint, turn in turns.items()}
    # Travel goes on a joint above the loose ones too, so that `in_place` and root motion take them along.
    shared = set(kinematics.lineage(hips)).intersection(*map(kinematics.lineage, kinematics.leaders))
    if shared and hips not in shared:
        rise = np.outer(shift @ up, up)
        shifts = {hips: rise, max(shared): shift - rise}
    placed = kinematics.place(turns, wanted, shifts)

    for joint in keyed:
        rotations = kinematics.local_rotation(joint, placed[joint][0], placed[kinematics.parents[joint]][0])
        yield Channel(
            joint, "rotation", times, quaternions.align_signs(np.broadcast_to(rotations, (len(times), 4)))
        )
    for joint in sorted({*shifts, *kinematics.leaders}):
        translations = kinematics.local_translation(
            joint, placed[joint][1], placed[kinematics.parents[joint]]
        )
        yield Channel(joint, "translation", times, np.broadcast_to(translations, (len(times), 3)))


def _shift(motion: HumanoidMotion, rig: Rig, placed: dict[int, tuple[Floats, Floats]]) -> Floats:
    """How far the turned body must move to be where the motion has it."""
    humanoid = rig.humanoid
    t_pose, leg = t_pose_of(rig), humanoid.leg_length
    figure, up = t_pose.figure, humanoid.up
    goal = t_pose.home + up * t_pose.ground + leg * motion.pelvis @ figure.frame.T
    shift = goal - t_pose.middle(placed, "upper_leg")
    # Thighs, shins and feet differ in proportion, so near the ground the soles set the height.
    miss = leg * motion.clearance - (t_pose.lowest_sole(placed) + shift @ up - t_pose.ground)
    rise = miss * np.interp(motion.clearance, _AIRBORNE, (1, 0))
    if motion.lying.any():
        seat = np.maximum(motion.seat, 0) * trunk_length(t_pose, leg)
        to_seat = leg * (seat - trunk_clearance(t_pose, placed, leg)) - shift @ up
        rise = rise + motion.lying * (to_seat - rise)
    return np.asarray(shift + np.outer(rise, up))


def _lifted(joint: int, turn: Floats, lifts: dict[int, Floats], kinematics: Kinematics) -> Floats:
    """The joint's turn, after the lift of the limb that it is in."""
    while joint >= 0 and joint not in lifts:
        joint = kinematics.leaders.get(joint, kinematics.parents[joint])
    return multiply(lifts[joint], turn) if joint >= 0 else turn
