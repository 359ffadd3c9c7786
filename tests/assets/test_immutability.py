"""Assets stay as they were made, and survive pickling."""

import pickle

import esper
import numpy as np
import pytest

from engine_plugin import Model, Rig, Skeleton, bundled_character, install, skinned_vertices, spawn


def bare_rig():
    rig = bundled_character().rig
    rest = rig.rest_pose
    return Rig(rig.names, rig.parents, rest.translations, rest.rotations, rest.scales, morphs=rig.morphs)


def test_the_size_of_a_model_does_not_depend_on_which_was_built_first():
    meshes, sizes = bundled_character().meshes, []
    for order in (1, -1):
        rig = bare_rig()
        models = [Model(rig, parts) for parts in [meshes, ()][::order]][::order]
        sizes.append([rig.humanoid.size, *(model.rig.humanoid.size for model in models)])
    assert sizes[0] == sizes[1]
    assert sizes[0][0] == bare_rig().humanoid.size != sizes[0][1]


def test_a_pickled_model_plays_as_the_original_does():
    install()
    model = bundled_character()
    original = spawn(model, play="Walk")
    esper.process(0)  # The tables that this builds hold addresses, and must stay behind.
    restored = pickle.loads(pickle.dumps(model))
    twin = spawn(restored, play="Walk")
    esper.process(0.3)
    assert np.array_equal(skinned_vertices(twin), skinned_vertices(original))
    assert restored.clips["Walk"].markers == model.clips["Walk"].markers
    assert restored.rig.humanoid.size == model.rig.humanoid.size
    with pytest.raises(ValueError, match="read-only"):
        restored.meshes[0].positions[0] = 0


def test_a_rig_a_clip_and_a_pose_can_each_be_pickled():
    walk = bundled_character().clips["Walk"]
    rig, clip, pose = (pickle.loads(pickle.dumps(asset)) for asset in (walk.rig, walk, walk.sample(0.2)))
    skeleton = Skeleton(rig)
    skeleton.pose = pose
    assert np.allclose(skeleton.matrices, walk.sample(0.2).matrices, atol=1e-6)
    assert np.array_equal(clip.sample(0.2).matrices, walk.sample(0.2).matrices)
