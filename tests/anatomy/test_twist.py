"""Twist bones, and other joints that have no role."""

import numpy as np
import pytest

from engine_plugin import Channel, Clip, Model, ModelWarning, Rig, from_axis_angle, retarget
from tests.support.bodies import exported, farthest, positions, striding
from tests.support.skeletons import HUMANOIDS, MIXAMO, X, Y, Z, build, disguised, rotation

PLAIN = build(MIXAMO)[0]


def roll(pose, joint, start, end):
    """In degrees, how far a joint has turned from rest about the line between two others."""
    rest = pose.rig.rest_pose
    axis = rest.joint_position(end) - rest.joint_position(start)
    axis /= np.linalg.norm(axis)
    across = np.cross(axis, Z) / np.linalg.norm(np.cross(axis, Z))
    turned = pose.joint_matrix(joint)[:3, :3] @ np.linalg.solve(rest.joint_matrix(joint)[:3, :3], across)
    return np.degrees(np.arctan2(np.cross(across, turned) @ axis, across @ turned))


def rolling(joint, start, end, degrees, rig=PLAIN):
    axis = rig.rest_pose.joint_position(end) - rig.rest_pose.joint_position(start)
    return Clip(
        "roll", rig, [Channel(joint, "rotation", [0, 1], from_axis_angle(axis, np.radians([0, degrees])))]
    )


@pytest.mark.parametrize("degrees", [-120, 70])
@pytest.mark.parametrize(
    ("kind", "bone"),
    [
        ("unreal 4", "lowerarm_twist_01_r"),
        ("biped", "Bip001 R ForeTwist1"),
        ("humanik", "Character1_RightForeArmRoll"),
        ("daz", "rForearmTwist"),
        ("rigify for games", "DEF-forearm.R.001"),
        ("advanced skeleton", "ElbowPart1_R"),
    ],
)
def test_a_bone_midway_along_the_forearm_takes_half_the_roll_of_the_hand(kind, bone, degrees):
    forearm = "right_lower_arm", "right_hand"
    rig = disguised(build(HUMANOIDS[kind])[0], rename=False)
    pose = retarget(rolling("right_hand", *forearm, degrees), rig).sample(1)
    found = [roll(pose, joint, *forearm) for joint in ("right_lower_arm", bone, "right_hand")]
    assert found == pytest.approx([0, degrees / 2, degrees], abs=2)


@pytest.mark.parametrize(
    ("bone", "limb", "share"),
    [("upperarm_twist_01_l", "arm", 0), ("thigh_twist_01_l", "leg", 0.5)],
)
def test_a_bone_near_the_socket_lags_behind_its_limb(bone, limb, share):
    segment = f"left_upper_{limb}", f"left_lower_{limb}"
    pose = retarget(rolling(segment[0], *segment, 60), build(HUMANOIDS["unreal 4"])[0]).sample(1)
    assert [roll(pose, joint, *segment) for joint in (segment[0], bone)] == pytest.approx(
        [60, 60 * share], abs=2
    )


def test_roll_that_the_source_keys_on_a_twist_bone_reaches_a_rig_without_one():
    segment = "left_upper_arm", "left_lower_arm"
    clip = rolling("lShldrTwist", *segment, 50, build(HUMANOIDS["daz"])[0])
    assert roll(retarget(clip, PLAIN).sample(1), segment[0], *segment) == pytest.approx(50, abs=2)


def test_keyed_twist_bones_keep_their_own_keys_under_other_axes():
    rig, shin = build(HUMANOIDS["unreal 4"])[0], ("left_lower_leg", "left_foot")
    clip = exported(rolling("calf_twist_01_l", *shin, -35, rig), size=0.8, axes=2)
    assert roll(retarget(clip, rig).sample(1), "calf_twist_01_l", *shin) == pytest.approx(-35, abs=1)


def test_twist_is_driven_where_only_the_character_has_the_bones():
    rig, forearm = build(HUMANOIDS["unreal 4"])[0], ("left_lower_arm", "left_hand")
    lines = [line for line in HUMANOIDS["unreal 4"].splitlines() if "twist" not in line]
    clip = rolling("left_hand", *forearm, 90, build("\n".join(lines))[0])
    pose = Model(rig).with_clips(clip).clips["roll"].sample(1)
    assert roll(pose, "lowerarm_twist_01_l", *forearm) == pytest.approx(45, abs=2)


def wagging(rig):
    sway = from_axis_angle(Y, [-0.5, 0.7])
    extras = [
        *(Channel(name, "rotation", [0, 1], sway) for name in ("tail1", "tail3", "wing2.L", "sword.R")),
        Channel("cape2", "rotation", [0, 1], from_axis_angle(X, [0, 0.8])),
        Channel("hilt", "translation", [0, 1], [(0.2, 0.5, 0), (0.3, 0.8, 0)]),
    ]
    return Clip("wag", rig, [*striding(rig).channels, *extras])


@pytest.mark.parametrize("seed", range(4))
def test_tails_wings_capes_and_props_move_alike_at_any_size_and_with_any_axes(seed):
    rig = build(HUMANOIDS["demon"])[0]
    clip = exported(wagging(rig), size=0.5 + seed, turn=rotation(Y, 90 * seed), axes=seed)
    moved = retarget(clip, rig)
    assert farthest(positions(moved), positions(wagging(rig))) < 0.005 and moved.unmatched == ()


def test_what_the_target_lacks_is_listed_and_warned_of():
    clip = wagging(build(HUMANOIDS["demon"])[0])
    assert set(retarget(clip, PLAIN).unmatched) == {"tail1", "tail3", "wing2.L", "sword.R", "cape2", "hilt"}
    with pytest.warns(ModelWarning, match="lacks these joints.*cape2, sword.R, tail1, tail3, wing2.L"):
        Model(PLAIN).with_clips(clip)


def test_morphs_are_carried_by_name():
    def with_morphs(rig, *names):
        return Rig(
            rig.names, rig.parents, rig.rest_pose.translations, morphs=[(name, 0, 0) for name in names]
        )

    source, target = (
        with_morphs(PLAIN, "smile", "frown"),
        with_morphs(build(HUMANOIDS["daz"])[0], "blink", "smile"),
    )
    moved = retarget(
        Clip("", source, [Channel(n, "morph", [0, 1], [0, 1]) for n in ("smile", "frown")]), target
    )
    assert moved.sample(0.25).morph_weights == pytest.approx([0, 0.25]) and moved.unmatched == ("frown",)
    with pytest.warns(ModelWarning, match="lacks these morphs, so their keys were left out: frown"):
        Model(target).with_clips(Clip("", source, [Channel("frown", "morph", [0], [1])]))
