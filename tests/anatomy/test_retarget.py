"""Clips moved between skeletons."""

import numpy as np
import pytest
import trimesh

from engine_plugin import Channel, Clip, Mesh, Model, Rig, from_axis_angle, retarget
from tests.support.skeletons import (
    HUMANOIDS,
    MIXAMO,
    OTHERS,
    POSES,
    SPACES,
    X,
    Y,
    Z,
    build,
    disguised,
    limb_miss,
    posed,
    transformed,
)

TIMES = np.linspace(0, 1, 9)
BETWEEN_KEYS = np.linspace(0, 1, 12)
ROBOT = """
root floor
 Foot.{L} foot* > Foot.{L}_end toes
 Body hips*
  Torso spine*
   Head head*
   UpperArm.{L} upper_arm* > LowerArm.{L} lower_arm* > Hand.{L} hand*
  UpperLeg.{L} upper_leg* > LowerLeg.{L} lower_leg* > LowerLeg.{L}_end foot
"""


def dance(rig, *extra):
    """Every role sways about an axis of its own. For rigs whose local axes are the model's."""
    rng = np.random.default_rng(1)
    channels = [
        Channel(role, "rotation", TIMES, from_axis_angle(rng.normal(size=3), 0.6 * np.sin(6 * TIMES + n)))
        for n, role in enumerate(rig.humanoid)
    ]
    return Clip("dance", rig, [*channels, *extra], markers={"step": [0.2, 0.7]}, frame_rate=8, duration=1.25)


def travelling(rig, joint, offset):
    start = rig.rest_pose.translations[rig.index(joint)]
    return Channel(joint, "translation", [0, 1], [start, start + offset])


@pytest.mark.parametrize("kind", HUMANOIDS)
def test_limbs_point_as_in_the_source(kind):
    plain, roles = build(HUMANOIDS[kind])
    clip = dance(build(MIXAMO)[0])
    for pose, space in zip([*POSES, *POSES], SPACES, strict=False):
        if space != "mirrored" or "left_toes" in roles:
            rig = disguised(transformed(posed(plain, roles, pose), SPACES[space]), rename=False)
            moved = retarget(clip, rig)
            assert limb_miss(clip, moved, BETWEEN_KEYS) < 1
            # A source that rests in mid-stride has estimated soles, and planting those bends the legs.
            back = retarget(moved, clip.rig, contacts=pose != "stride")
            assert limb_miss(clip, back, BETWEEN_KEYS) < 1


@pytest.mark.parametrize("space", SPACES)
def test_the_same_body_in_another_rest_pose_and_space_moves_alike_to_its_fingertips(space):
    plain, roles = build(MIXAMO)
    clip = dance(plain, travelling(plain, "hips", (1, 0.2, 3)))
    rig = disguised(transformed(posed(plain, roles, "A"), SPACES[space]))
    moved = retarget(clip, rig)
    twins = [
        plain.index(n.replace("Left", "?").replace("Right", "Left").replace("?", "Right"))
        for n in plain.names
    ]
    order, axes = (twins, np.eye(3)) if space == "mirrored" else (slice(None), np.linalg.inv(SPACES[space]))
    for time in BETWEEN_KEYS:
        miss = moved.sample(time).matrices[order, :3, 3] @ axes.T - clip.sample(time).matrices[:, :3, 3]
        assert np.abs(miss[1:]).max() < 0.015


def test_one_mirrored_side_turns_the_right_way():
    plain, roles = build(MIXAMO)
    translations, scales = np.array(plain.rest_pose.translations), np.ones((len(plain), 3))
    for role in ("right_shoulder", "right_upper_leg"):
        scales[roles[role]] = -1
    below = ["Right" in name and not name.endswith(("Shoulder", "UpLeg")) for name in plain.names]
    translations[below] *= -1
    clip = dance(plain)
    moved = retarget(clip, Rig(plain.names, plain.parents, translations, scales=scales))
    for twin in (moved, retarget(moved, plain)):
        assert twin.sample(0.5).matrices[:, :3, 3] == pytest.approx(
            clip.sample(0.5).matrices[:, :3, 3], abs=1e-3
        )


def test_joints_between_the_roles_count_in_the_source():
    rig, _ = build(HUMANOIDS["humanik"])
    bends = [
        Channel(f"Character1_Left{n}Roll", "rotation", [0], [from_axis_angle(Z, 0.5)]) for n in ("Arm", "Leg")
    ]
    clip = dance(rig, *bends)
    assert limb_miss(clip, retarget(clip, build(MIXAMO)[0]), BETWEEN_KEYS, "arm") < 1
    # The bent shins are shorter than the target's, so its knees bend where contacts are kept.
    assert limb_miss(clip, retarget(clip, build(MIXAMO)[0], contacts=False), BETWEEN_KEYS) < 1


@pytest.mark.parametrize(
    ("source", "target"), [("unreal 5", "demon"), ("home-made, without hands and feet", "daz")]
)
def test_a_bow_reaches_the_head_over_any_number_of_spine_joints(source, target):
    (one, _), (other, _) = build(HUMANOIDS[source]), build(HUMANOIDS[target])
    trunk = [n for n in one.names if n == "torso" or n[:-1] == "spine_0"]
    bow = Clip("bow", one, [Channel(n, "rotation", [0], [from_axis_angle(X, 1 / len(trunk))]) for n in trunk])
    assert retarget(bow, other).sample(0).joint_matrix("head")[:3, 1] == pytest.approx(
        [0, np.cos(1), np.sin(1)], abs=1e-5
    )


@pytest.mark.parametrize("carrier", ["hips", "Armature"])
def test_travel_is_scaled_by_leg_length(carrier):
    plain, _ = build(MIXAMO)
    clip = Clip("leap", plain, [travelling(plain, carrier, (1, 0.6, 4))])
    moved = retarget(clip, transformed(build(HUMANOIDS["biped"])[0], SPACES["z up, centimetres"]))
    travel = moved.sample(1).joint_position("hips") - moved.sample(0).joint_position("hips")
    assert travel == pytest.approx([100, -400, 60], abs=0.1)


def test_a_turn_of_the_root_turns_the_body():
    plain, _ = build(MIXAMO)
    clip = Clip("turn", plain, [Channel("Armature", "rotation", [0], [from_axis_angle(Y, np.pi / 2)])])
    pose = retarget(clip, build(HUMANOIDS["daz"])[0]).sample(0)
    assert pose.joint_position("left_hand") == pytest.approx([-0.04, 1.43, -0.72], abs=0.01)


def test_feet_stay_on_the_ground_with_other_proportions():
    plain, _ = build(MIXAMO)
    angles = {"upper_leg": -1.4, "lower_leg": 1.8, "foot": -0.4}
    bends = [
        Channel(f"{side}_{part}", "rotation", [0], [from_axis_angle(X, angle)])
        for side in ("left", "right")
        for part, angle in angles.items()
    ]
    lift = Clip("", plain, bends).sample(0).joint_position("left_foot")[1] - 0.09
    squat = Clip("squat", plain, [*bends, Channel("hips", "translation", [0], [(0, 0.98 - lift, 0)])])
    long_thighs, _ = build(MIXAMO.replace("lower_leg*", "0.09,0.3,0.01*lower_leg"))
    assert retarget(squat, long_thighs).sample(0).joint_position("left_foot")[1] == pytest.approx(
        0.09, abs=2e-3
    )


def test_a_source_that_rests_with_its_hips_at_the_origin_stands_on_the_ground():
    plain, _ = build(HUMANOIDS["cmu"])
    sunk = Rig(plain.names, plain.parents, [(0, 0, 0), *plain.rest_pose.translations[1:]])
    for height in (0, 0.98, 1.3):
        clip = Clip("stand", sunk, [Channel("hips", "translation", [0], [(0, height, 0)])])
        foot = retarget(clip, build(MIXAMO)[0]).sample(0).joint_position("left_foot")
        assert foot[1] == pytest.approx(0.09, abs=0.025)


def test_feet_that_hang_from_the_root_follow_their_legs_also_in_place():
    plain, _ = build(MIXAMO)
    robot, roles = build(ROBOT)
    assert robot.index("left_foot") == roles["left_foot"]
    moved = retarget(dance(plain, travelling(plain, "hips", (0, 0, 3))), robot)
    for clip in (moved, moved.in_place()):
        for pose in map(clip.sample, BETWEEN_KEYS):
            assert pose.joint_position("Foot.L") == pytest.approx(
                pose.joint_position("LowerLeg.L_end"), abs=3e-3
            )


def test_skin_on_loose_rigify_bones_goes_with_the_body():
    rig, _ = build(HUMANOIDS["rigify"])
    breast = rig.index("DEF-breast.L")
    points = rig.rest_pose.joint_position(breast) + 0.01 * np.eye(3)
    rig = Model(rig, [Mesh(points, [[0, 1, 2]], joints=[[breast]] * 3, weights=[[1]] * 3)]).rig
    plain, _ = build(MIXAMO)
    pose = retarget(dance(plain, travelling(plain, "hips", (0, 0, 3))), rig).sample(1)
    now, at_rest = (
        np.linalg.solve(p.joint_matrix("DEF-spine.003"), p.joint_matrix(breast))
        for p in (pose, rig.rest_pose)
    )
    assert now == pytest.approx(at_rest, abs=1e-4)


def test_name_duration_markers_and_jumps_are_kept():
    plain, _ = build(MIXAMO)
    snap = Channel("left_upper_arm", "rotation", [0, 0.5], from_axis_angle(Z, [0, -1.5]), "step")
    clip = dance(plain, snap)
    moved = retarget(clip, build(HUMANOIDS["daz"])[0])
    assert (moved.name, moved.duration, moved.markers, moved.frame_rate) == ("dance", 1.25, clip.markers, 8)
    assert limb_miss(clip, moved, [0.499, 0.5, 0.501]) < 1


def test_a_clip_for_an_equal_rig_keeps_all_its_keys():
    clip = dance(build(MIXAMO)[0], Channel("LeftHandIndex1", "rotation", [0], [from_axis_angle(Z, 1)]))
    assert retarget(clip, build(MIXAMO)[0]).sample(0.3).matrices == pytest.approx(clip.sample(0.3).matrices)


def test_errors_name_the_rig_at_fault():
    human, dog = build(MIXAMO)[0], build(OTHERS["dog with human names"])[0]
    with pytest.raises(ValueError, match=r"target rig.* hips, .*with_roles"):
        retarget(dance(human), dog)
    with pytest.raises(ValueError, match=r"clip 'trot'.* hips, .*with_roles"):
        retarget(Clip("trot", dog), human)
    with pytest.raises(TypeError, match="clip must be a Clip"):
        retarget("Walk", human)
    with pytest.raises(TypeError, match="rig must be a Rig"):
        retarget(dance(human), dance(human))


def lying_on_its_back(rig, height):
    """With its legs sloping down to the ground."""
    down = [
        Channel(f"{side}_upper_leg", "rotation", [0], [from_axis_angle(X, 0.3)]) for side in ("left", "right")
    ]
    back = Channel("hips", "rotation", [0], [from_axis_angle(X, -np.pi / 2)])
    return Clip("lie", rig, [back, *down, Channel("hips", "translation", [0], [(0, height, 0)])])


def test_a_body_that_lies_rests_on_its_trunk_with_its_legs_above_the_ground():
    plain, _ = build(MIXAMO)
    barrel = trimesh.creation.box((0.6, 0.6, 0.6)).subdivide().apply_translation((0, 0.98, 0))
    hips = np.full((len(barrel.vertices), 1), plain.index("hips"))
    stout = Model(plain, [Mesh(barrel.vertices, barrel.faces, joints=hips, weights=np.ones(hips.shape))])
    thin, _ = build(HUMANOIDS["daz"])
    pose = retarget(lying_on_its_back(stout.rig, 0.3), thin).sample(0)
    assert 0.08 < pose.joint_position("hips")[1] < 0.16
    for foot in "left_foot", "right_foot":
        assert 0 < pose.joint_position(foot)[1] < 0.1

    back_again = retarget(lying_on_its_back(thin, 0.11), stout.rig).sample(0)
    assert stout.vertices(back_again)[:, 1].min() == pytest.approx(0, abs=0.01)
