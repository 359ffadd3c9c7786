"""Whole poses and all matrices go in and out of a Skeleton and of a batch."""

import esper
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine_plugin import Pose, Rig, Skeleton, Transform, install, skeleton_batches
from tests.support.rigs import BODY, Character, degrees_between, turn

LONG = Rig([f"joint {n}" for n in range(37)], [-1, *(n // 2 for n in range(36))], morphs=[("smile", 1, 0.0)])


def random_pose(dice, rig=LONG):
    rotations = dice.normal(size=(len(rig), 4))
    rotations /= np.linalg.norm(rotations, axis=1, keepdims=True)
    scales = np.repeat(dice.uniform(0.7, 1.3, (len(rig), 1)), 3, axis=1)
    return Pose(rig, dice.normal(size=(len(rig), 3)), rotations, scales, dice.random(len(rig.morphs)))


def plain_matrices(pose):
    """In float64, by Rodrigues' formula."""
    found = []
    for parent, move, (*axis, w), scale in zip(
        pose.rig.parents, pose.translations, pose.rotations, pose.scales, strict=True
    ):
        cross, local = np.cross(np.eye(3), axis), np.eye(4)
        local[:3, :3], local[:3, 3] = (np.eye(3) + 2 * w * cross + 2 * cross @ cross) * scale, move
        found.append(local if parent < 0 else found[parent] @ local)
    return np.array(found)


@given(st.integers(0, 2**32))
def test_a_pose_and_its_matrices_each_give_the_other(seed):
    pose, by_pose, by_matrices = random_pose(np.random.default_rng(seed)), Skeleton(LONG), Skeleton(LONG)
    by_pose.pose, by_matrices.matrices = pose, plain_matrices(pose)
    assert np.allclose(by_pose.matrices, plain_matrices(pose), atol=1e-4)
    assert by_pose.morph_weight("smile") == pytest.approx(pose.morph_weights[0])
    assert np.allclose(by_matrices.pose.translations, pose.translations, atol=1e-4)
    assert np.allclose(by_matrices.pose.scales, pose.scales, atol=1e-4)
    assert max(map(degrees_between, by_matrices.pose.rotations, pose.rotations)) < 0.01


def test_a_batch_takes_a_pose_for_each_character_or_one_for_all():
    install()
    dice = np.random.default_rng(0)
    skeletons, poses = [Skeleton(LONG) for _ in range(3)], [random_pose(dice) for _ in range(3)]
    for skeleton in skeletons:
        esper.create_entity(skeleton)
    (batch,) = skeleton_batches()
    expected = np.array([plain_matrices(pose) for pose in poses])
    batch.matrices = expected
    assert np.allclose([skeleton.matrices for skeleton in skeletons], expected, atol=1e-4)
    arrays = batch.pose
    batch.pose = poses[0]
    assert np.allclose(batch.matrices, expected[0], atol=1e-4)
    batch.pose = arrays
    assert np.allclose(batch.matrices, expected, atol=1e-4)


@pytest.mark.parametrize("space", ["model", "world"])
def test_set_joint_puts_a_joint_where_it_is_asked_to(space):
    character = Character()
    character.transform.position, character.transform.rotation = (3, 1, -2), turn((0, 1, 0), 70)
    character.transform.scale = 2
    skeleton = character.skeleton
    skeleton.pose = random_pose(np.random.default_rng(2), BODY)
    skeleton.set_joint("arm", position=(1, 2, 3), rotation=turn((1, 0, 0), 40), space=space)
    matrix = plain_matrices(skeleton.pose)[2]
    if space == "world":
        matrix = Transform((3, 1, -2), turn((0, 1, 0), 70), 2).matrix @ matrix
    assert matrix[:3, 3] == pytest.approx((1, 2, 3), abs=1e-5)
    up = matrix[:3, 1] / np.linalg.norm(matrix[:3, 1])
    assert up == pytest.approx((0, np.cos(np.radians(40)), np.sin(np.radians(40))), abs=1e-5)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("pose", LONG.rest_pose, "another rig"),
        ("pose", np.zeros(4), "must be a Pose"),
        ("matrices", np.zeros((3, 4, 4)), "shape"),
        ("matrices", np.full((4, 4, 4), np.nan), "finite"),
        ("matrices", BODY.rest_pose.matrices.swapaxes(1, 2), "column vectors"),
    ],
)
def test_a_bad_pose_is_refused_and_changes_nothing(name, value, message):
    skeleton = Skeleton(BODY)
    skeleton.turn_joint("arm", (0, 0, 1), 1)
    before = skeleton.matrices
    with pytest.raises((ValueError, TypeError), match=message):
        setattr(skeleton, name, value)
    assert np.array_equal(skeleton.matrices, before)
