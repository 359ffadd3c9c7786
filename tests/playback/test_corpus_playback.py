"""The corpus through the ECS: tables, kernels and palettes against poses from other software."""

import esper
import numpy as np
import pytest

from engine_plugin import AnimationPlayer, Skeleton, install, skinned_vertices, spawn
from tests.support import corpus

UNNORMALISED_KEYS = ("SimpleSkin.gltf", "Animation_SamplerType_01.gltf")
OTHER_FORMATS = corpus.expectations("fbx/", "x/", "bvh/")


def has_poses(expected):
    """FBX 6 is refused, and anim_test.x has no defined deformation."""
    return "rest" in expected and "_6100_" not in expected["model"]


def check_poses(expected, tolerance):
    model = corpus.load(expected["model"])
    install()
    entity = spawn(model)
    player, skeleton = (esper.component_for_entity(entity, kind) for kind in (AnimationPlayer, Skeleton))
    for pose in [expected["rest"], *expected["samples"]]:
        if "clip" in pose:
            player.play(pose["clip"], loop=False).time = pose["time"]
        esper.process(0)
        miss = corpus.largest_miss(pose, model, skeleton.joint_position, skinned_vertices(entity))
        assert miss <= tolerance * expected["size"]


@pytest.mark.parametrize("expected", corpus.expectations("gltf"))
def test_gltf_plays_as_expected(expected):
    check_poses(expected, 2e-3 if expected["model"].endswith(UNNORMALISED_KEYS) else 2e-4)


@pytest.mark.parametrize("expected", [case for case in OTHER_FORMATS if has_poses(*case.values)])
def test_fbx_x_and_bvh_play_as_expected(expected):
    check_poses(expected, 1e-3)


def test_the_knight_blends_a_walk_and_a_run_as_other_engines_do():
    install()
    entity = spawn(corpus.load("gltf/Knight.glb"))
    for clip in ("Walking_A", "Running_A"):
        esper.component_for_entity(entity, AnimationPlayer).add_track(clip, weight=0.5, time=0.3)
    esper.process(0)
    hand = esper.component_for_entity(entity, Skeleton).joint_position("hand.r")
    np.testing.assert_allclose(hand, (-0.5725, 0.8290, 0.1087), atol=2e-4)
