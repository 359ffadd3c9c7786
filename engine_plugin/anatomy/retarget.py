"""Moves a clip from one humanoid to another, or between creatures."""

from collections.abc import Iterator, Mapping

import numpy as np

from engine_plugin.anatomy.anatomy import is_creature
from engine_plugin.anatomy.carrying import carried_channels, lost_joints
from engine_plugin.anatomy.channels import differences, linear_part
from engine_plugin.anatomy.contacts import foot_contacts
from engine_plugin.anatomy.creature_retarget import are_alike, describe, retarget_creature
from engine_plugin.anatomy.face_clips import face_channels
from engine_plugin.anatomy.figure import LIMB_ROOTS
from engine_plugin.anatomy.floor import clear_floor
from engine_plugin.anatomy.motion import HumanoidMotion, read_motion, trunk_heights
from engine_plugin.anatomy.neutral import neutral_t_pose
from engine_plugin.anatomy.planting import FootGoals, grounded_heights, stand
from engine_plugin.anatomy.posture import Posture
from engine_plugin.anatomy.same_skeleton import bound_by_name, source_t_pose
from engine_plugin.anatomy.sampling import before_jumps, local_poses
from engine_plugin.anatomy.surface import comparable_surfaces
from engine_plugin.anatomy.t_pose import CARRIERS, TPose
from engine_plugin.anatomy.twist import drive_twist, roll_between, rolled, twist_bones
from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.binding import lost_morphs, morph_channels, shared_joints
from engine_plugin.assets.clip import Clip, curves_of, rekeyed
from engine_plugin.assets.curves import Channel
from engine_plugin.assets.immutable import replaced
from engine_plugin.assets.quaternions import multiply, rotate, slerp
from engine_plugin.assets.rig import Rig
from engine_plugin.assets.timeline import bake

_LONGEST_GAP = 1 / 29  # seconds; between keys, two skeletons interpolate differently
_MOST_ADDED_KEYS = 10_000


def retarget(clip: Clip, rig: Rig, *, contacts: bool = True) -> Clip:
    """The clip for another humanoid, whatever its joint names, axes, rest pose, proportions and units.

    Limbs point where they did, and travel is scaled by leg length. With `contacts` they then bend as far as
    it takes to keep planted feet planted and the body above the floor. Fingers and twist bones follow, and so
    do other joints and morphs of the same name. The result's `unmatched` lists what moved and has no
    counterpart. It also works between creatures of one build, and then always keeps contacts. Raises
    `ValueError` if the builds differ, or a humanoid lacks hips, upper arms or upper legs.
    """
    if not isinstance(clip, Clip):
        raise TypeError(f'clip must be a Clip, such as model.clips["Walk"], not {clip!r}')
    if not isinstance(rig, Rig):
        raise TypeError(f"rig must be a Rig, such as model.rig, not {rig!r}")
    if clip.rig.avatar.is_clip and not rig.avatar.is_clip and any(c.path == "morph" for c in clip.channels):
        return _with_face(clip, rig, contacts)
    if are_alike(clip.rig, rig):
        return clip.bind(rig) if clip.rig == rig else retarget_creature(clip, rig, _key_times(clip))
    if is_creature(clip.rig) or is_creature(rig):
        raise ValueError(
            f"retarget needs two bodies of one build, but the rig of clip {clip.name!r} "
            f"{describe(clip.rig)}, and the target rig {describe(rig)}. If that is wrong, name a humanoid's "
            "hips, arms and legs by with_roles, or a creature's legs by with_anatomy"
        )
    clip.rig.humanoid.require("hips", *LIMB_ROOTS, user=f"retarget, in the rig of clip {clip.name!r},")
    rig.humanoid.require("hips", *LIMB_ROOTS, user="retarget, in the target rig,")
    if clip.rig == rig:
        return clip.bind(rig)
    if (bound := bound_by_name(clip, rig)) is not None:
        return bound

    source, target, times = source_t_pose(clip, rig), neutral_t_pose(rig), _key_times(clip)
    theirs, ours = comparable_surfaces(source, target)
    motion = read_motion(clip, source, theirs, times)
    body = Posture(target, ours, _turns(motion, source, target), len(times))
    carried = carried_channels(clip, source, target, body.turns)
    # The joints that hold up the body take part in its posture. The others only need their keys.
    holders = {above for joint in body.turns for above in target.kinematics.lineage(joint)}
    shifts = _hold_up(body, motion, [channel for channel in carried if channel.target in holders])
    if contacts:
        _keep_contacts(body, motion, clip)
    else:
        stand(body, motion, motion.heights, bends=False)
    keyed = {channel.target for channel in carried if channel.path == "rotation"}
    drive_twist(body, [bone for bone in twist_bones(target.figure) if bone.joint not in keyed])

    channels = [
        *differences(target.figure.rig.rest_pose, rig.rest_pose),
        *carried,
        *morph_channels(clip.channels, clip.rig, rig),
        *_channels(body, shifts, times),
    ]
    return replaced(rekeyed(clip, rig, channels), unmatched=_unmatched(clip, source, rig))


def _with_face(clip: Clip, rig: Rig, contacts: bool) -> Clip:
    """The morphs of a .vrma clip stand for expressions, which each model shows in its own way."""
    joints = [channel for channel in clip.channels if channel.path != "morph"]
    body = retarget(rekeyed(clip, clip.rig, joints), rig, contacts=contacts) if joints else Clip("", rig)
    face, lost = face_channels(clip, rig)
    taken = {(channel.target, channel.path) for channel in face}
    kept = [channel for channel in body.channels if (channel.target, channel.path) not in taken]
    return replaced(rekeyed(clip, rig, [*kept, *face]), unmatched=(*body.unmatched, *lost))


def _unmatched(clip: Clip, source: TPose, rig: Rig) -> tuple[str, ...]:
    joints = lost_joints(clip, source, shared_joints(clip.rig, rig))
    return (*joints, *lost_morphs(clip.channels, clip.rig, rig))


def _turns(motion: HumanoidMotion, source: TPose, target: TPose) -> dict[int, Floats]:
    """The turn from the rest pose of each of the target's joints that has a role or is in a finger."""
    to_model = np.eye(4)
    to_model[:3, :3] = target.figure.frame.T
    turns = {
        (joint := target.figure.joints[role]): multiply(turn @ to_model, target.turns[joint])
        for role, turn in _role_turns(motion, source, target).items()
    }
    for (side, digit, knuckle), (joint, flat) in target.any_digits.items():
        # A hand with fewer fingers or knuckles lends its last one to the rest.
        lenders = [k for k in motion.digits if k[0] == side and bool(k[1]) == bool(digit) and k[1] <= digit]
        if key := max((key for key in lenders if key[2] <= knuckle), default=None):
            turns[joint] = multiply(motion.digits[key] @ to_model, flat)
    return turns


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


def _hold_up(body: Posture, motion: HumanoidMotion, carried: list[Channel]) -> dict[int, Floats]:
    """Turns the joints above and between the roles. Gives the shifts of those above, in model space."""
    t_pose, figure, kinematics = body.t_pose, body.t_pose.figure, body.t_pose.kinematics
    rig, joints = figure.rig, sorted({int(channel.target) for channel in carried})
    translations, rotations, _ = local_poses(
        rig, curves_of(Clip("", rig, carried)), joints, before_jumps(motion.times)
    )
    roles, moved = (
        {joint: role for role, joint in figure.joints.items()},
        {c.target for c in carried if c.path == "translation"},
    )
    shifts, rolls = {}, dict(motion.rolls)
    for column, joint in enumerate(joints):
        parent = kinematics.parents[joint]
        above = body.place([parent])[parent][0]
        body.turns[joint] = kinematics.turn(joint, rotations[:, column], above)
        if joint in moved:
            offsets = translations[:, column] - rig.rest_pose.translations[joint]
            shifts[joint] = rotate(above, offsets @ linear_part(rig.rest_pose, parent).T)
        role = next((roles[member] for member in kinematics.lineage(joint) if member in roles), "")
        if role in figure.segments and not roles.keys().isdisjoint(figure.below(joint)):
            # The segment is aimed as a whole, so a joint inside it may only roll.
            own = figure.joints[role]
            body.turns[joint] = rolled(
                figure, role, body.turns[own], roll_between(t_pose, role, body.turns, own, joint)
            )
            rolls.pop(role, None)
    for role, angles in rolls.items():
        if role.replace("upper", "lower") in figure.joints:
            body.turns[figure.joints[role]] = rolled(figure, role, body.turns[figure.joints[role]], angles)
    return shifts


def _keep_contacts(body: Posture, motion: HumanoidMotion, clip: Clip) -> None:
    down = foot_contacts(clip)
    if body.surface.has_skin:
        heights, floor = grounded_heights(motion, down), motion.floor
    else:  # Its soles are only a guess, so they are no reason to overrule the source.
        heights, floor = motion.heights, np.minimum(motion.floor, motion.heights.min(axis=1))
    stand(body, motion, heights, bends="left_lower_leg" in body.t_pose.figure.joints)
    feet = FootGoals(body, motion, down, heights)
    feet.lower_hips()
    feet.reach()
    clear_floor(body, feet, floor, motion.trunk_floor, motion.lying)


def _channels(body: Posture, root_shifts: Mapping[int, Floats], times: Floats) -> Iterator[Channel]:
    kinematics, figure, turns = body.t_pose.kinematics, body.t_pose.figure, body.turns
    hips, up = figure.joints["hips"], figure.up
    keyed = sorted({*turns, *kinematics.leaders})
    wanted = [*keyed, *(kinematics.parents[joint] for joint in keyed)]

    shifts = {**root_shifts, hips: body.shift - sum(root_shifts.values())}
    # Travel goes on a joint above the loose ones too, so that `in_place` and root motion take them along.
    shared = set(kinematics.lineage(hips)).intersection(*map(kinematics.lineage, kinematics.leaders))
    if shared and hips not in shared and not root_shifts:
        rise = np.outer(body.shift @ up, up)
        shifts = {hips: rise, max(shared): body.shift - rise}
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
