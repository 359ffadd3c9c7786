"""Measurements, hinges and the shared T-pose."""

import numpy as np
import pytest
import trimesh

from engine_plugin import Mesh, Model
from engine_plugin.anatomy.humanoid import figure_of, t_pose_of
from tests.support.skeletons import (
    HUMANOIDS,
    MIXAMO,
    POSES,
    SPACES,
    Y,
    Z,
    build,
    disguised,
    posed,
    rotation,
    transformed,
)

BLOCKS = """
root floor
 leg-{left} 0.1,0.4,0
 torso 0,0.4,0
  arm-{left} 0.25,0.8,0
  head 0,0.85,0
"""


def direction(pose, start, stop):
    line = pose.joint_position(stop) - pose.joint_position(start)
    return line / np.linalg.norm(line)


@pytest.mark.parametrize("pose", POSES)
@pytest.mark.parametrize("kind", ["mixamo", "biped", "daz", "rigify for games"])
def test_the_t_pose_is_the_same_from_any_rest_pose(kind, pose):
    plain, roles = build(HUMANOIDS[kind])
    expected = t_pose_of(plain).pose
    for space in ("y up", "z up, centimetres", "facing -z"):
        rig = disguised(transformed(posed(plain, roles, pose), SPACES[space]))
        stance = t_pose_of(rig)
        assert stance.pose.matrices[:, :3, 3] == pytest.approx(stance.positions, abs=1e-6)
        miss = stance.positions @ np.linalg.inv(SPACES[space]).T - expected.matrices[:, :3, 3]
        assert np.abs(miss[roles["hips"] :]).max() < (0.04 if pose == "stride" else 0.01)
    assert direction(expected, "left_upper_arm", "left_hand") == pytest.approx([1, 0, 0], abs=1e-9)
    assert direction(expected, "right_upper_leg", "right_foot") == pytest.approx([0, -1, 0], abs=1e-9)
    assert expected.joint_position("left_foot")[1] == pytest.approx(0.09, abs=0.005)


@pytest.mark.parametrize("pose", POSES)
def test_hinges_bend_elbows_forward_and_knees_back(pose):
    plain, roles = build(MIXAMO)
    rig = disguised(posed(plain, roles, pose))
    carried = posed(plain, roles, pose).rest_pose.matrices
    hinges = {
        "left_lower_arm": -Y,
        "right_lower_arm": Y,
        "left_lower_leg": (1, 0, 0),
        "right_lower_leg": (1, 0, 0),
    }
    for role, in_t_pose in hinges.items():
        segment = figure_of(rig).segments[role]
        assert segment.hinge @ carried[roles[role], :3, :3] @ in_t_pose > 0.995
        assert segment.hinge @ segment.direction == pytest.approx(0, abs=1e-9)


def test_size_and_leg_length_are_in_model_units_whatever_the_pose():
    plain, roles = build(MIXAMO)
    for pose in POSES:
        humanoid = transformed(posed(plain, roles, pose), SPACES["z up, centimetres"]).humanoid
        assert humanoid.size == pytest.approx(180, abs=3)
        assert humanoid.leg_length == pytest.approx(100 * (np.hypot(0.42, 0.01) + np.hypot(0.42, 0.04)))


def test_a_frame_far_from_the_axes_is_not_snapped():
    humanoid = transformed(build(MIXAMO)[0], rotation(Y, 40)).humanoid
    assert humanoid.forward == pytest.approx(rotation(Y, 40) @ Z)


@pytest.mark.parametrize("hang", [0, 50, 90])
def test_the_mesh_shows_where_an_arm_of_one_joint_points(hang):
    rig = disguised(build(BLOCKS)[0])
    along = rotation(Z, -hang)[:, 0]
    arm = trimesh.creation.box((0.4, 0.1, 0.1)).apply_translation((0.2, 0, 0))
    points = arm.vertices @ rotation(Z, -hang).T + (0.25, 0.8, 0)
    joints = np.full((8, 1), build(BLOCKS)[0].index("arm-left"))
    model = Model(rig, [Mesh(points, arm.faces, joints=joints, weights=np.ones((8, 1)))])
    for rig in (model.rig, model.with_roles(neck=None).rig):
        humanoid = rig.humanoid
        assert figure_of(rig).segments["left_upper_arm"].direction == pytest.approx(along, abs=1e-6)
        assert figure_of(rig).segments["left_upper_arm"].length == pytest.approx(0.4)
        assert humanoid.leg_length == pytest.approx(0.4)
    assert model.rig == disguised(build(BLOCKS)[0])
