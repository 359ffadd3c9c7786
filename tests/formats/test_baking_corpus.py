"""Every corpus model, saved and loaded again."""

import numpy as np
import pytest

from engine_plugin import load_model
from tests.support import corpus
from tests.support.validator import errors_in, needs_validator

MODELS = [p for p in corpus.expectations("gltf/", "fbx/", "x/", "bvh/") if "_6100_" not in p.id]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("baked")

    def save(relative):
        path = folder / f"{relative.replace('/', '_')}.glb"
        if not path.exists():
            corpus.load(relative).save(path)
        return path

    return save


@pytest.mark.parametrize("expected", MODELS)
def test_saved_model_poses_the_same(expected, saved):
    model, again = corpus.load(expected["model"]), load_model(saved(expected["model"]))
    assert again.rig.matches(model.rig)
    assert again.rig.bones.tolist() == model.rig.bones.tolist()
    assert again.rig.declared_roles == model.rig.declared_roles
    assert [mesh.name for mesh in again.meshes] == [mesh.name for mesh in model.meshes]
    assert [(c.name, c.duration) for c in again.clips] == [(c.name, c.duration) for c in model.clips]
    pairs = [(model.rig.rest_pose, again.rig.rest_pose)]
    for clip, twin in zip(model.clips, again.clips, strict=True):
        shares = (0.37,) if len(model.clips) > 9 else (0, 0.13, 0.37, 0.81, 1)
        pairs += [(clip.sample(s * clip.duration), twin.sample(s * clip.duration)) for s in shares]
    for pose, twin in pairs:
        assert np.abs(pose.matrices[:, :3, 3] - twin.matrices[:, :3, 3]).max() <= 1e-3 * model.size
        assert np.abs(model.vertices(pose) - again.vertices(twin)).max(initial=0) <= 1e-3 * model.size


@corpus.needs_corpus
@needs_validator
def test_saved_files_pass_the_khronos_validator(saved):
    assert errors_in(*(saved(param.values[0]["model"]) for param in MODELS)) == []
