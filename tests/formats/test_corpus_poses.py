"""Every model of the corpus against the poses that other software computed for it."""

from pathlib import Path

import pytest

from tests.support import corpus

# Their rotation keys are not quite of unit length, and the expected values keep them so.
LOOSE = ("SimpleSkin.gltf", "Animation_SamplerType_01.gltf")


def assert_poses_match(expected, tolerance):
    model = corpus.load(expected["model"])
    assert len(model.clips) == len(expected["clips"])
    for clip, listed in zip(model.clips, expected["clips"], strict=True):
        assert clip.name == (listed["name"] or clip.name)
        assert clip.duration == pytest.approx(listed["duration"], abs=1e-4)
    if "joint_count" in expected:
        assert len(model.rig.bones) == expected["joint_count"]
        return
    poses = [(expected["rest"], model.rig.rest_pose)]
    poses += [(sample, model.clips[sample["clip"]].sample(sample["time"])) for sample in expected["samples"]]
    for wanted, pose in poses:
        miss = corpus.largest_miss(wanted, model, pose.joint_position, model.vertices(pose))
        assert miss <= tolerance * expected["size"], (wanted.get("clip"), wanted.get("time"))


@pytest.mark.parametrize("expected", corpus.expectations("gltf/"))
def test_gltf_poses(expected):
    assert_poses_match(expected, 2e-3 if Path(expected["model"]).name in LOOSE else 2e-4)


@pytest.mark.parametrize("expected", corpus.expectations("fbx/", "x/", "bvh/", "dae/"))
def test_poses_in_the_other_formats(expected):
    assert_poses_match(expected, 1e-3)
