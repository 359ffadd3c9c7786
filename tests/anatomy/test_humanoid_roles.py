"""Roles, from names and from shape alone."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine_plugin import Clip, Mesh, Model, Rig, bundled_character, retarget
from engine_plugin.anatomy.humanoid import figure_of, t_pose_of
from engine_plugin.assets.names import ROLES
from tests.support.skeletons import (
    HUMANOIDS,
    MIXAMO,
    OTHERS,
    POSES,
    SPACES,
    build,
    disguised,
    other_side,
    posed,
    transformed,
)

# Without a mesh, shape cannot choose among Rigify's copies of a limb. Without toes, it shows no front.
NEEDS_NAMES = {"rigify"}
TOELESS = {"home-made, in German", "home-made, without hands and feet"}


def found(rig):
    return {role: rig.index(name) for role, name in rig.humanoid.items()}


def names(rig, *roles):
    return tuple(rig.humanoid.get(role, "").removeprefix("mixamorig:") for role in roles)


@pytest.mark.parametrize(
    ("kind", "rename"), [(k, r) for k in HUMANOIDS for r in (False, True) if not (r and k in NEEDS_NAMES)]
)
def test_roles_in_any_rest_pose_and_space(kind, rename):
    plain, roles = build(HUMANOIDS[kind])
    for pose in POSES:
        for space in list(SPACES)[: 2 if kind in TOELESS else None]:
            rig = disguised(transformed(posed(plain, roles, pose), SPACES[space]), rename=rename)
            mirrored = space == "mirrored"
            assert found(rig) == {other_side(r) if mirrored else r: j for r, j in roles.items()}, (
                pose,
                space,
            )
            axes = SPACES[space] / np.linalg.norm(SPACES[space][0])
            assert rig.humanoid.up == pytest.approx(axes[:, 1], abs=1e-9)
            assert rig.humanoid.forward == pytest.approx(axes[:, 2], abs=1e-9)
            assert rig.humanoid.left == pytest.approx(np.cross(axes[:, 1], axes[:, 2]), abs=1e-9)


def test_the_skin_shows_which_copies_count_in_a_renamed_control_rig():
    plain, roles = build(HUMANOIDS["rigify"])
    rig, deforming = disguised(plain), [joint for joint, name in enumerate(plain.names) if "DEF-" in name]
    joints = np.repeat(deforming, 3)
    points = rig.rest_pose.matrices[joints, :3, 3] + np.tile(0.02 * np.eye(3), (len(deforming), 1))
    triangles = np.arange(len(joints)).reshape(-1, 3)
    model = Model(rig, [Mesh(points, triangles, joints=joints[:, None], weights=np.ones((len(joints), 1)))])
    assert found(model.rig) == roles


@given(
    st.sampled_from(["mixamo", "unreal 4", "unreal 5", "humanik", "daz", "vroid", "smpl", "cmu", "demon"]),
    st.floats(0.5, 1.3),
    st.floats(0.8, 1.4),
    st.floats(0.8, 1.3),
)
def test_limbs_by_shape_in_other_proportions(kind, legs, width, arms):
    plain, roles = build(HUMANOIDS[kind])
    at = np.array(plain.rest_pose.matrices[:, :3, 3])
    at[:, 1] = np.interp(at[:, 1], [0, 0.09, 0.93, 3], [0, 0.09, 0.93 * legs, 2.07 + 0.93 * legs])
    at[:, 0] = np.sign(at[:, 0]) * np.interp(
        abs(at[:, 0]), [0, 0.18, 2.18], [0, 0.18 * width, 0.18 * width + 2 * arms]
    )
    rig = disguised(Rig(plain.names, plain.parents, at - np.vstack([at, [0, 0, 0]])[plain.parents]))
    limbs = [role for role in roles if role.startswith(("left", "right"))]
    assert {role: found(rig).get(role) for role in limbs} == {role: roles[role] for role in limbs}


@pytest.mark.parametrize("kind", OTHERS)
def test_animals_and_vehicles_are_no_humanoids(kind):
    for linear in SPACES.values():
        for rename in (False, True):
            humanoid = disguised(transformed(build(OTHERS[kind])[0], linear), rename=rename).humanoid
            assert dict(humanoid) == {}
            assert [*humanoid.left, *humanoid.up, *humanoid.forward] == np.eye(3).ravel().tolist()
            assert 0 < humanoid.leg_length < humanoid.size


def test_a_declared_role_wins_and_the_rest_follow():
    rig, _ = build(MIXAMO)
    trunk = "spine", "chest", "upper_chest", "neck", "head"
    assert names(rig.with_roles(spine="Spine1"), *trunk) == ("Spine1", "Spine2", "", "Neck", "Head")
    assert names(rig.with_roles(chest="Spine2"), *trunk) == ("Spine", "Spine2", "", "Neck", "Head")
    assert names(rig.with_roles(head="Neck"), *trunk) == ("Spine", "Spine1", "Spine2", "", "Neck")
    assert names(rig.with_roles(neck="Spine2"), *trunk) == ("Spine", "Spine1", "", "Spine2", "Head")
    assert names(rig.with_roles(hips="Spine"), "hips", "spine", "chest") == ("Spine", "Spine1", "Spine2")
    leg = "left_lower_leg", "left_foot", "left_toes"
    assert names(rig.with_roles(left_foot="LeftToeBase"), *leg) == ("LeftLeg", "LeftToeBase", "")


def test_a_joint_that_is_given_a_role_gives_up_its_declared_one():
    rig = build(MIXAMO)[0].with_roles(neck="Neck").with_roles(head="Neck")
    assert names(rig, "neck", "head") == ("", "Neck")


def test_shape_alone_finds_the_roles_that_the_bundled_character_declares():
    rig = bundled_character().rig
    assert found(disguised(rig)) == found(rig)


def test_none_removes_one_role_only():
    rig, roles = build(MIXAMO)
    for role in roles:
        assert found(rig.with_roles(**{role: None})) == {r: j for r, j in roles.items() if r != role}


@pytest.mark.parametrize("rename", [False, True])
def test_naming_one_arm_settles_the_facing(rename):
    plain, roles = build(HUMANOIDS["home-made, without hands and feet"])
    rig = disguised(plain, rename=rename).with_roles(left_upper_arm=roles["right_upper_arm"])
    assert found(rig) == {other_side(role): joint for role, joint in roles.items()}
    assert rig.humanoid.forward.tolist() == [0, 0, -1]


def test_an_animal_gets_the_roles_that_are_named():
    dog, _ = build(OTHERS["dog with human names"])
    assert dict(dog.with_roles(head="Head").humanoid) == {"head": "Head"}
    limbs = {"upper_arm": "Arm", "upper_leg": "UpLeg"}
    dog = dog.with_roles(**{f"{s}_{r}": s.title() + n for s in ("left", "right") for r, n in limbs.items()})
    assert names(dog, "hips", "left_hand", "right_foot", "head") == ("Hips", "LeftHand", "RightFoot", "Head")


def test_require_says_what_is_missing_and_how_to_name_it():
    rig, _ = build(HUMANOIDS["home-made, without hands and feet"])
    rig.humanoid.require("hips", "head", user="Idle")
    with pytest.raises(
        ValueError, match=r'^Idle needs .* neck, left_foot, .*with_roles\(neck="...", left_foot='
    ):
        rig.humanoid.require("hips", "neck", "left_foot", user="Idle")
    with pytest.raises(ValueError, match="does not look like a humanoid"):
        build(OTHERS["car"])[0].humanoid.require("hips")
    with pytest.raises(KeyError, match="Did you mean 'left_hand'"):
        rig.humanoid.require("left_hnad")
    with pytest.raises(KeyError, match="with_roles"):
        rig.humanoid["neck"]


def test_of_two_characters_in_one_rig_the_first_is_taken():
    one, roles = build(MIXAMO)
    count, rest = len(one), one.rest_pose.translations
    parents = [*one.parents, *np.where(one.parents < 0, -1, one.parents + count)]
    both = Rig([*one.names, *(f"{n}.001" for n in one.names)], parents, [*rest, (2, 0, 0), *rest[1:]])
    assert found(both) == roles


@pytest.mark.parametrize("shape", ["none", "one", "chain", "star", "comb", "heap", "overflowing"])
def test_odd_and_large_rigs_are_no_humanoids(shape):
    count = {"none": 0, "one": 1}.get(shape, 10_000)
    order = np.arange(count)
    parents = {"star": np.minimum(order, 1) - 1, "comb": (order - 1) // 2 * 2, "heap": (order - 1) // 2}
    labels = [f"{('Left', 'Right')[n % 2]}{('Arm', 'Leg', 'Hand')[n % 3]}{n}" for n in order]
    scales = np.full((count, 3), 1e10 if shape == "overflowing" else 1)
    parents = np.maximum(parents.get(shape, order - 1), -1)
    rig = Rig(labels, parents, np.tile([0, 0, 1], (count, 1)), scales=scales)
    assert dict(rig.humanoid) == {}
    assert shape == "overflowing" or rig.humanoid.size > 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", HUMANOIDS)
def test_damaged_rigs_and_senseless_roles_raise_nothing(kind):
    plain, _ = build(HUMANOIDS[kind])
    walk = Clip("still", build(MIXAMO)[0], duration=0.1)
    count = len(plain)
    for seed in range(8):
        rng = np.random.default_rng(seed)
        harmed = rng.random((4, count, 1)) < rng.choice([0, 0.05, 0.5], (4, 1, 1))
        parents = np.where(harmed[0, :, 0], rng.integers(-1, np.arange(count)), plain.parents)
        offsets = plain.rest_pose.translations * ~harmed[1] + rng.normal(0, 0.1, (count, 3)) * harmed[2]
        scales = np.where(harmed[3], rng.choice([0, -1, 1, 2], (count, 3)), 1)
        declared = {
            str(role): int(rng.integers(count)) for role in rng.choice(ROLES, rng.choice([0, 1, 4, 40]))
        }
        rig = Rig(plain.names, parents, offsets, scales=scales, roles=declared)
        humanoid = rig.humanoid
        assert declared.items() <= found(rig).items()
        frame = np.array([humanoid.left, humanoid.up, humanoid.forward])
        assert frame @ frame.T == pytest.approx(np.eye(3), abs=1e-6)
        assert humanoid.size > 0 and humanoid.leg_length > 0
        assert np.isfinite(t_pose_of(rig).pose.matrices).all()
        if "hips" in humanoid and figure_of(rig).whole:
            assert retarget(walk, rig).duration == 0.1
            assert retarget(Clip("still", rig), walk.rig).rig is walk.rig
