"""Every corpus model, saved and loaded again."""

import numpy as np
import pytest

from engine_plugin import load_model
from tests.support import corpus
from tests.support.validator import errors_in, needs_validator

MODELS = [
    path.relative_to(corpus.ROOT).as_posix()
    for pattern in ("dae/*", "ktx2/*.glb", "fbx/ufbx/*.fbx")
    for path in (sorted(corpus.ROOT.glob(pattern)) if corpus.ROOT else ())
]
MODELS += [
    p.values[0]["model"]
    for p in corpus.expectations("gltf/", "fbx/", "x/", "bvh/")
    if "ufbx" not in p.values[0]["model"]
]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("baked")

    def save(relative):
        path = folder / f"{relative.replace('/', '_')}.glb"
        if not path.exists():
            corpus.load(relative).save(path)
        return path

    return save


@pytest.mark.parametrize("file", MODELS)
def test_saved_model_poses_the_same(file, saved):
    model, again = corpus.load(file), load_model(saved(file))
    assert again.rig.matches(model.rig)
    assert again.rig.bones.tolist() == model.rig.bones.tolist()
    assert again.rig.declared_roles == model.rig.declared_roles
    for mesh, twin in zip(model.meshes, again.meshes, strict=True):
        assert (mesh.name, mesh.hidden, mesh.dual_quaternion) == (
            twin.name,
            twin.hidden,
            twin.dual_quaternion,
        )
        assert mesh.detail == pytest.approx(twin.detail)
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
    assert errors_in(*map(saved, MODELS)) == []
