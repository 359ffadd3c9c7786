import math

import esper
import numpy as np
import pytest
from pyglet.math import Quaternion, Vec3

from engine_plugin import Rig, Skeleton, Transform
from tests.support.rigs import BODY, Character, X, Y, Z, degrees_between, turn


def test_in_place_edits_of_a_transform_take_effect_through_old_views_too():
    character = Character()
    position = character.transform.position
    others = [Transform() for _ in range(500)]
    position[0] = 4
    character.transform.position += (0, 1, 0)
    character.transform.scale[1] = 2
    character.transform.rotation[:] = 3 * turn(Y, 90)
    np.testing.assert_allclose(character.skeleton.joint_position("arm", "world"), (4, 4.4, -0.3), atol=1e-6)
    assert not any(other.position.any() for other in others)


def test_pyglet_vectors_and_its_w_first_quaternions_are_understood():
    x, y, z, w = turn(Y, 90)
    transform = Transform(Vec3(1, 2, 3), Quaternion(w, x, y, z), Vec3(2, 2, 2))
    np.testing.assert_allclose(transform.matrix @ (0, 0, 1, 1), (3, 2, 3, 1), atol=1e-12)
    assert transform.yaw == pytest.approx(math.pi / 2)


@pytest.mark.parametrize("target", [(5, 2, 3), (1, 9, 3), (1, -9, 3), (0, 0, 0), (1, 2, -3)])
def test_look_at_faces_the_target_without_roll(target):
    transform = Transform((1, 2, 3))
    transform.look_at(target)
    offset = np.subtract(target, (1, 2, 3))
    np.testing.assert_allclose(transform.forward, offset / np.linalg.norm(offset), atol=1e-12)
    assert transform.matrix[1, 0] == pytest.approx(0, abs=1e-12)
    assert transform.matrix[1, 1] >= -1e-12


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"position": (1, 2)}, "position must be 3 finite"),
        ({"position": (0, math.nan, 0)}, "position must be 3 finite"),
        ({"rotation": (0, 0, 0, 0)}, "rotation must not be all zeros"),
        ({"scale": math.inf}, "scale must be a finite"),
    ],
)
def test_a_bad_transform_is_refused_by_name(options, message):
    with pytest.raises(ValueError, match=message):
        Transform(**options)


def test_a_skeleton_holds_the_rest_pose_with_no_world_at_all():
    skeleton = Skeleton(BODY)
    np.testing.assert_allclose(skeleton.joint_position("arm"), (0.3, 1.7, 0), atol=1e-6)
    np.testing.assert_allclose(skeleton.joint_position(2, "world"), (0.3, 1.7, 0), atol=1e-6)
    with pytest.raises(IndexError, match="4 joints"):
        skeleton.joint_position(4)
    with pytest.raises(KeyError, match=r"No space named 'wrld'.*'world'"):
        skeleton.joint_position("arm", "wrld")


@pytest.mark.parametrize("signs", [(1, 1, 1), (-1, 1, 1), (1, -1, -1), (-1, -1, -1)])
@pytest.mark.parametrize("space", ["model", "world"])
def test_a_turn_is_about_the_axis_of_its_space_even_under_mirrors(signs, space):
    even = np.multiply(signs, 2.0)
    rig = Rig(
        "abc",
        [-1, 0, 1],
        [(0, 1, 0), (1, 0, 0), (0.3, 0.5, 0.2)],
        [turn(X, 40), turn(Z, 70), turn(Y, 0)],
        [even, (1, 1, 1), (1, 1, 1)],
    )
    character = Character(rig=rig)
    character.transform.yaw, character.transform.scale = 1.0, even[::-1]

    def bone():
        return character.skeleton.joint_position("c", space) - character.skeleton.joint_position("b", space)

    x, y, z = bone()
    character.skeleton.turn_joint("b", Y, math.pi / 2, space)
    np.testing.assert_allclose(bone(), (z, y, -x), atol=1e-5)


def test_a_turn_in_joint_space_follows_the_joints_own_axes():
    skeleton = Skeleton(BODY)
    skeleton.set_joint("spine", rotation=turn(Y, 90), position=(0, 2, 0), scale=(2, 2, 2))
    skeleton.turn_joint("spine", Z, math.pi / 2, "joint")
    np.testing.assert_allclose(skeleton.joint_position("arm"), (0, 3.6, 0.4), atol=1e-6)
    assert degrees_between(skeleton.joint_rotation("arm"), (0.5, 0.5, 0.5, 0.5)) < 1e-4


def test_writes_to_a_very_large_rig_leave_its_other_joints_at_rest():
    count = 600
    rig = Rig([f"j{i}" for i in range(count)], np.arange(count) - 1, np.tile((0, 1, 0), (count, 1)))
    character = Character(rig=rig)
    character.skeleton.set_joint(500, position=(1, 1, 0))
    np.testing.assert_allclose(character.skeleton.joint_position(count - 1), (1, count, 0))
    np.testing.assert_allclose(character.skeleton.pose.joint_position(count - 1), (1, count, 0))
    esper.process(0)
    np.testing.assert_allclose(character.skeleton.joint_position(count - 1), (0, count, 0))
