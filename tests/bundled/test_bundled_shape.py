"""The bundled character's skeleton, surface and weights."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine_plugin import bundled_character
from engine_plugin.assets.names import ROLES
from tests.support.bundled_helpers import (
    MODEL,
    REST,
    SHELLS,
    TRIANGLES,
    TUNIC,
    WEIGHTS,
    WELDED,
    crossings,
    following,
    part,
    posed,
)

RIG = MODEL.rig
EDGES = TRIANGLES[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)


def place(joint):
    return RIG.rest_pose.joint_position(joint)


def volume(points, triangles):
    return np.linalg.det(points[triangles] - points[triangles].mean(axis=(0, 1))).sum() / 6


def test_it_is_built_once():
    assert bundled_character() is bundled_character()


def test_trimesh_is_not_imported_until_it_is_built():
    code = "import sys, engine_plugin.bundled; sys.exit('trimesh' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_it_is_light_enough_for_crowds():
    assert 4000 <= len(TRIANGLES) <= 6000
    assert [mesh.name for mesh in MODEL.meshes] == ["body", "tunic", "face"]
    assert len({mesh.material for mesh in MODEL.meshes}) == 2
    assert MODEL.weights_per_vertex <= 4


def test_the_tunic_is_grey_under_its_material_so_that_it_takes_any_dye():
    tunic = MODEL.meshes[1]
    assert np.ptp(tunic.colors[:, :3], axis=1).max() < 0.02
    assert np.median(tunic.colors[:, :3]) > 0.9
    assert np.ptp(tunic.material.color[:3]) > 0.2


def test_joints_are_named_after_their_roles():
    assert dict(RIG.declared_roles) == {role: role for role in ROLES if role != "upper_chest"}
    assert RIG.names[RIG.parents[RIG.index("hips")]] == "root"


def test_it_stands_on_the_ground_in_a_t_pose_facing_z():
    low, high = MODEL.bounds
    assert low[1] == pytest.approx(0, abs=1e-6)
    assert high[1] == pytest.approx(1.75, abs=0.02)
    assert place("left_hand")[0] > 0.5
    assert place("left_hand")[1] == pytest.approx(place("left_upper_arm")[1])
    assert place("left_toes")[2] > place("left_foot")[2] + 0.1
    assert REST[part("face"), 2].min() > 0.05


def test_proportions_are_human():
    low, high = MODEL.bounds
    height = high[1]
    assert (high[0] - low[0]) / height == pytest.approx(1, abs=0.05)  # arm span
    assert place("left_upper_leg")[1] / height == pytest.approx(0.52, abs=0.03)
    assert place("left_lower_leg")[1] / height == pytest.approx(0.285, abs=0.02)
    assert 5.5 < height / np.ptp(REST[WEIGHTS[:, RIG.index("head")] > 0.999, 1]) < 7.5


def test_left_and_right_mirror_each_other():
    others = {"left": "right", "right": "left"}
    twins = [RIG.index("_".join(others.get(word, word) for word in name.split("_"))) for name in RIG.names]
    joints = RIG.rest_pose.matrices[:, :3, 3]
    np.testing.assert_allclose(joints[twins] * (-1, 1, 1), joints, atol=1e-9)

    chosen = TUNIC | (np.abs(REST[:, 0]) > 0.2) | (REST[:, 1] < 0.9)
    points, weights = REST[chosen], WEIGHTS[chosen]
    nearest = [np.abs(points - point * (-1, 1, 1)).sum(axis=1).argmin() for point in points]
    np.testing.assert_allclose(points[nearest] * (-1, 1, 1), points, atol=1e-5)
    np.testing.assert_allclose(weights[nearest][:, twins], weights, atol=1e-4)


@pytest.mark.parametrize(
    ("parent", "child"),
    [
        ("hips", "spine"),
        ("spine", "chest"),
        ("left_shoulder", "left_upper_arm"),
        ("left_upper_arm", "left_lower_arm"),
        ("hips", "left_upper_leg"),
        ("left_upper_leg", "left_lower_leg"),
    ],
)
def test_weights_pass_gradually_across_a_joint(parent, child):
    above, below = WEIGHTS[:, RIG.index(parent)], WEIGHTS[:, RIG.index(child)]
    assert ((above > 0.1) & (below > 0.1)).sum() >= 16
    crossing = EDGES[(above[EDGES].max(axis=1) > 0) & (below[EDGES].max(axis=1) > 0)]
    assert np.abs(np.diff(below[crossing])).max() < 0.65


def test_seams_between_colours_cannot_open():
    np.testing.assert_allclose(WEIGHTS, WEIGHTS[WELDED], atol=1e-5)


def test_every_shell_is_wound_outward():
    solid = WELDED[TRIANGLES[~part("face")[TRIANGLES[:, 0]]]]
    edges = solid[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    assert len(np.unique(edges, axis=0)) == len(edges)  # neighbours run along their edge in opposite ways
    labels = SHELLS[solid[:, 0]]
    assert all(volume(REST, solid[labels == label]) > 0 for label in np.unique(labels))


def test_normals_are_unit_and_agree_with_the_winding():
    for mesh in MODEL.meshes:
        a, b, c = mesh.positions[mesh.triangles.T]
        np.testing.assert_allclose(np.linalg.norm(mesh.normals, axis=1), 1, atol=1e-5)
        assert ((np.cross(b - a, c - a) * mesh.normals[mesh.triangles].sum(axis=1)).sum(axis=1) > -1e-9).all()


@given(lowered=st.floats(-45, 80), forward=st.floats(-40, 40))
def test_the_shoulder_keeps_its_girth(lowered, forward):
    points = posed(left_upper_arm=[((1, 0, 0), -forward), ((0, 0, 1), -lowered)])
    pivot = place("left_upper_arm")
    shoulder = TUNIC & (WEIGHTS[:, RIG.index("left_upper_arm")] > 0.1)
    kept = np.linalg.norm(points[shoulder] - pivot, axis=1) / np.linalg.norm(REST[shoulder] - pivot, axis=1)
    assert kept.min() > 0.7


def test_hanging_arms_clear_the_body():
    points = posed(left_upper_arm=[((0, 0, 1), -75)], right_upper_arm=[((0, 0, 1), 75)])
    assert crossings(points, np.abs(REST[:, 0]) > 0.3, np.abs(REST[:, 0]) < 0.21) == 0


def test_the_ponytail_is_a_chain_that_no_clip_keys():
    tail = [RIG.index(f"tail_{number}") for number in (1, 2, 3, 4)]
    assert RIG.parents[tail].tolist() == [RIG.index("head"), *tail[:-1]]
    assert (WEIGHTS[:, tail].max(axis=0) > 0.5).all()
    keyed = {channel.target for clip in MODEL.clips for channel in clip.channels if channel.path != "morph"}
    assert keyed.isdisjoint(tail)


@pytest.mark.parametrize("morphs", [(0, 0), (1, 0), (0, 1), (1, 1), (0.5, 0.5)])
def test_the_face_lies_above_the_skin(morphs):
    assert crossings(posed(morphs), part("face"), following("head") & ~part("face")) == 0


def test_blink_hides_the_eyes_and_smile_opens_the_mouth():
    assert [morph.name for morph in RIG.morphs] == ["blink", "smile"]
    face = MODEL.meshes[2]
    white = face.triangles[face.colors[face.triangles[:, 0], :3].min(axis=1) > 0.8]
    in_eyes = face.positions[white[:, 0], 1] > 1.54

    def area(morphs, triangles):
        a, b, c = posed(morphs)[part("face")][triangles.T]
        return np.cross(b - a, c - a)[:, 2].sum() / 2

    assert area((0, 0), white[in_eyes]) > 1e-3
    assert abs(area((1, 0), white[in_eyes])) < 1e-6
    assert abs(area((0, 0), white[~in_eyes])) < 1e-6
    assert area((0, 1), white[~in_eyes]) > 1e-4
