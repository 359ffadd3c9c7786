"""Roles and retargeting on the corpus. The expected roles are model-labelled, from each file's hierarchy."""

import numpy as np
import pytest

from engine_plugin import Clip, Model, Rig, bundled_character, retarget
from engine_plugin.anatomy.humanoid import t_pose_of
from tests.support import corpus
from tests.support.skeletons import disguised, limb_miss

KNIGHT, ROCKETBOX, ARNAUD = "gltf/Knight.glb", "fbx/Male_Adult_04.fbx", "fbx/pab/arnaud.fbx"
QUATERNIUS = "gltf/quaternius/AnimationLibrary_Godot_Standard.gltf"
KENNEY = "fbx/ufbx/maya_kenney_character_7700_binary.fbx"
TRUNK = "hips", "spine", "chest", "upper_chest", "neck", "head"
LIMBS = "shoulder", "upper_arm", "lower_arm", "hand", "upper_leg", "lower_leg", "foot", "toes"
_PAB = (
    "Pelvis,Spine,Spine2,Spine3,Neck,Head",
    "LeftShoulder,LeftArm,LeftForeArm,Lefthand,LeftUpLeg,LeftLeg,LeftFoot,LeftFootThumb1",
)
# The trunk's joints, and those of the left side.
ROLES = {
    KNIGHT: ("hips,spine,chest,,,head", ",upperarm.l,lowerarm.l,hand.l,upperleg.l,lowerleg.l,foot.l,toes.l"),
    QUATERNIUS: (
        "DEF-hips,DEF-spine.001,DEF-spine.002,DEF-spine.003,DEF-neck,DEF-head",
        "DEF-shoulder.L,DEF-upper_arm.L,DEF-forearm.L,DEF-hand.L,DEF-thigh.L,DEF-shin.L,DEF-foot.L,DEF-toe.L",
    ),
    "gltf/m2m-sample-rig.glb": (
        "pelvis,spine_01,spine_02,spine_03,neck_01,head",
        "clavicle_l,upperarm_l,lowerarm_l,hand_l,thigh_l,calf_l,foot_l,ball_l",
    ),
    "gltf/CesiumMan.glb": (
        "Skeleton_torso_joint_1,Skeleton_torso_joint_2,torso_joint_3,,Skeleton_neck_joint_1,"
        "Skeleton_neck_joint_2",
        ",Skeleton_arm_joint_L__4_,Skeleton_arm_joint_L__3_,Skeleton_arm_joint_L__2_,"
        "leg_joint_L_1,leg_joint_L_2,leg_joint_L_3,leg_joint_L_5",
    ),
    "gltf/RobotExpressive.glb": (
        "Body,Abdomen,Torso,,Neck,Head",
        "Shoulder.L,UpperArm.L,LowerArm.L,,UpperLeg.L,LowerLeg.L,Foot.L,",
    ),
    "gltf/basic_human_male.glb": (
        "Hips,Spine,Spine1,Spine2,Neck,Head",
        "LeftShoulder,LeftArm,LeftForeArm,LeftHand,LeftUpLeg,LeftLeg,LeftFoot,LeftToeBase",
    ),
    "gltf/kenney/character-soldier.glb": ("root,torso,,,,head", ",arm-left,,,leg-left,,,"),
    ARNAUD: _PAB,
    "fbx/pab/walk.fbx": _PAB,
    "fbx/pab/run.fbx": _PAB,
    ROCKETBOX: (
        "Bip01 Pelvis,Bip01 Spine,Bip01 Spine1,Bip01 Spine2,Bip01 Neck,Bip01 Head",
        "Bip01 L Clavicle,Bip01 L UpperArm,Bip01 L Forearm,Bip01 L Hand,"
        "Bip01 L Thigh,Bip01 L Calf,Bip01 L Foot,Bip01 L Toe0",
    ),
    KENNEY: (
        "Hips,Spine,Chest,UpperChest,Neck,Head",
        "LeftShoulder,LeftArm,LeftForeArm,LeftHand,LeftUpLeg,LeftLeg,LeftFoot,LeftToes",
    ),
    "bvh/01_01.bvh": (
        "Hips,LowerBack,Spine,Spine1,Neck,Head",
        "LeftShoulder,LeftArm,LeftForeArm,LeftHand,LeftUpLeg,LeftLeg,LeftFoot,LeftToeBase",
    ),
    "bvh/Boxing_Toes.bvh": (
        "Hips,Ab,Chest,,Neck,Head",
        "LeftCollar,LeftShoulder,LeftElbow,LeftWrist,LeftHip,LeftKnee,LeftAnkle,LeftToes",
    ),
}
CLIPS = {QUATERNIUS: "Walk_Loop", "fbx/pab/walk.fbx": 0, "bvh/01_01.bvh": 0}


def initials_swapped(name):
    """A name without its digits, with right for left."""
    letters = "".join(letter for letter in name.lower() if letter.isalpha())
    return letters.replace("left", "right").replace("l", "r")


def variants(rig):
    """The rig as it is, then renamed with random axes, and then also without its list of bones."""
    rest = (hidden := disguised(rig)).rest_pose
    return rig, hidden, Rig(hidden.names, rig.parents, rest.translations, rest.rotations, rest.scales)


@pytest.mark.parametrize("file", ROLES)
def test_roles(file):
    rig = corpus.load(file).rig
    listed = zip((*TRUNK, *(f"left_{p}" for p in LIMBS)), ",".join(ROLES[file]).split(","), strict=True)
    expected = {role: rig.index(name) for role, name in listed if name}
    for variant in variants(rig):
        found = {role: variant.index(name) for role, name in variant.humanoid.items()}
        right = {role.replace("right", "left"): found.pop(role) for role in list(found) if "right" in role}
        assert found == expected
        assert right.keys() == {role for role in expected if "left" in role}
        for role, joint in right.items():
            assert joint != expected[role]
            assert initials_swapped(rig.names[joint]) == initials_swapped(rig.names[expected[role]])
        assert [*variant.humanoid.up, *variant.humanoid.forward] == [0, 1, 0, 0, 0, 1]


@pytest.mark.parametrize("file", ROLES)
def test_named_roles_hold_when_the_rest_pose_is_a_frame_of_a_jog(file):
    rig = corpus.load(file).rig
    jog = retarget(corpus.load(QUATERNIUS).clips["Jog_Fwd_Loop"], rig)
    for pose in map(jog.sample, (0.1, 0.35, 0.6)):
        frozen = Rig(rig.names, rig.parents, pose.translations, pose.rotations, pose.scales, bones=rig.bones)
        assert dict(frozen.humanoid) == dict(rig.humanoid)


def test_a_vrm_map_is_followed():
    humanoid = corpus.load("gltf/sphere.vrm").rig.humanoid
    assert (humanoid["left_upper_arm"], humanoid["head"]) == ("UpperArm.L", "Head")
    assert humanoid.forward.tolist() == [0, 0, -1]


@pytest.mark.parametrize("name", ["Fox", "phoenix_bird", "CesiumMilkTruck", "RecursiveSkeletons"])
def test_others_are_no_humanoids(name):
    assert [dict(rig.humanoid) for rig in variants(corpus.load(f"gltf/{name}.glb").rig)] == [{}] * 3


@pytest.mark.parametrize("target", [*(file for file in ROLES if "soldier" not in file), "bundled"])
@pytest.mark.parametrize("source", CLIPS)
def test_limbs_point_as_in_the_source(source, target):
    clip = corpus.load(source).clips[CLIPS[source]]
    model = bundled_character() if target == "bundled" else corpus.load(target)
    if clip.duration > 4 and target not in (KNIGHT, ROCKETBOX, "bundled"):
        clip = clip.cut("jump", 1, 3)
    times = np.linspace(0, clip.duration, 24)
    assert limb_miss(clip, retarget(clip, model.rig, contacts=False), times) < 1
    # Legs of other proportions bend to keep their contacts, which test_planting.py measures.
    if "Robot" not in target:  # Its arms are so long that they bend to clear the floor.
        assert limb_miss(clip, retarget(clip, model.rig), times, "arm") < 1


@pytest.mark.parametrize("source", [QUATERNIUS, "fbx/pab/walk.fbx"])
def test_a_walk_keeps_every_mesh_on_the_ground(source):
    clip = corpus.load(source).clips[CLIPS[source]]
    for file in ROLES:
        model = corpus.load(file)
        if model.meshes and "basic_human" not in file:  # whose mesh does not line up with its joints
            moved = retarget(clip, model.rig)
            model = Model(
                model.rig, [m for m in model.meshes if not m.name.endswith(("Shield", "Sword", "Offhand"))]
            )
            lowest = [model.vertices(moved.sample(t))[:, 1].min() for t in np.linspace(0, clip.duration, 6)]
            assert np.abs(lowest).max() < 0.03 * model.rig.humanoid.size, file


def test_a_source_that_rests_in_mid_stride_gives_what_its_own_skeleton_would():
    rig, walk = corpus.load(ARNAUD).rig, corpus.load("fbx/pab/walk.fbx").clips[0]
    # Under other names, the two are not known for one skeleton.
    rest = walk.rig.rest_pose
    nameless = Rig(
        [f"n{j}" for j in range(len(rest.scales))],
        walk.rig.parents,
        rest.translations,
        rest.rotations,
        rest.scales,
        roles={role: walk.rig.index(role) for role in walk.rig.humanoid},
    )
    truth, moved = (c.sample(0.3) for c in (walk.bind(rig), retarget(Clip("", nameless, walk.channels), rig)))
    for name in rig.humanoid.values():
        turn = truth.joint_matrix(name) @ np.linalg.inv(moved.joint_matrix(name))
        assert np.degrees(np.arccos(min(1, (np.trace(turn[:3, :3]) - 1) / 2))) < 10, name


def test_a_target_that_rests_in_mid_stride_stands_as_its_skin_was_bound():
    model = corpus.load(KENNEY)
    skin, pose = model.meshes[0].skin, t_pose_of(model.rig).pose
    bound = dict(zip(skin.joints.tolist(), pose.matrices[skin.joints] @ skin.inverse_binds, strict=True))
    head, foot, chest = (bound[model.rig.index(role)][:3, :3] for role in ("head", "left_foot", "chest"))
    for part in (head, foot):
        assert (part @ np.linalg.inv(chest))[1, 1] > 0.999


def test_a_punch_closes_the_fist():
    rig = corpus.load(ROCKETBOX).rig
    pose = retarget(corpus.load(QUATERNIUS).clips["Punch_Cross"], rig).sample(0.35)
    at_rest, closed = (
        np.linalg.norm(p.joint_position("Bip01 R Finger22") - p.joint_position("right_hand"))
        for p in (rig.rest_pose, pose)
    )
    assert closed < 0.75 * at_rest
