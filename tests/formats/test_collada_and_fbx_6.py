"""The two older formats that Mixamo offers."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine_plugin import load_model
from engine_plugin.formats.writer.glb import glb_bytes
from tests.support import corpus, validator
from tests.support.text_samples import DAE, FBX_6, animation


def farthest(points, others):
    """How far the worst of either set is from the nearest of the other."""
    apart = np.linalg.norm(np.array(points)[:, None] - others, axis=2)
    return max(apart.min(axis=0).max(), apart.min(axis=1).max())


@pytest.mark.parametrize("baked", [False, True])
@pytest.mark.parametrize("text", [DAE, FBX_6], ids=["Collada", "FBX 6"])
def test_a_skin_a_morph_and_two_clips(text, baked):
    model = load_model(text.encode())
    model = load_model(glb_bytes(model, 1e-5)) if baked else model
    assert not model.warnings
    assert [(clip.name, clip.duration) for clip in model.clips] == [("Bend", 1), ("Grin", 1)]
    assert [model.rig.names[bone] for bone in model.rig.bones] == ["Hüfte", "elbow"]
    assert model.meshes[0].material.name == "Cloth"
    x, z = 1 + np.cos(np.pi / 6), -np.sin(np.pi / 6)
    bent = [(0, 1, 0), (x, 1, z), (x, 1.1, z), (0, 1.1, 0)]
    assert farthest(bent, model.vertices(model.clips["Bend"].sample(1 / 3))) < 1e-3
    eased = 3 * 0.25**2 - 2 * 0.25**3
    smiling = [(0, 1, 0.5 * eased), (2, 1, 0), (2, 1.1, 0), (0, 1.1, 0)]
    assert farthest(smiling, model.vertices(model.clips["Grin"].sample(0.25))) < 1e-3


def test_collada_counts_v_from_the_bottom_and_may_embed_its_image():
    (mesh,) = load_model(DAE.encode()).meshes
    assert {tuple(uv) for uv in mesh.uvs.tolist()} == {(0, 1), (1, 0.75)}
    assert mesh.material.texture.pixels[0, 0].tolist() == [255, 0, 0, 255]


def with_keys(*keys, **options):
    start, end = DAE.index("<library_animations>"), DAE.index("<library_visual_scenes>")
    own = f"<library_animations>{animation('only', *keys, **options)}</library_animations>"
    return load_model((DAE[:start] + own + DAE[end:]).encode())


def test_collada_keys_turn_twice_and_steps_hold():
    for kind, angle in ("LINEAR", 0.6 * 720), ("STEP", 0):
        model = with_keys("elbow/turn.ANGLE", "0 1", "0 720", kind=kind)
        edge = (1 + np.cos(np.radians(angle)), 1, -np.sin(np.radians(angle)))
        assert np.linalg.norm(model.vertices(model.clips[0].sample(0.6)) - edge, axis=1).min() < 1e-3


@pytest.mark.parametrize(
    ("kind", "corners"),
    [("tristrips", "0 0 1 1 3 0 2 1"), ("trifans", "0 0 1 1 2 1 3 0"), ("polygons", "0 0 1 1 2 1 3 0")],
)
def test_each_kind_of_collada_face_covers_the_same_side(kind, corners):
    text = DAE.replace("polylist", kind).replace("<vcount>4</vcount><p>0 0 1 1 2 1 3 0", f"<p>{corners}")
    model = load_model(text.encode())
    a, b, c = model.vertices(model.rig.rest_pose)[model.meshes[0].triangles.T]
    assert_allclose(np.cross(b - a, c - a), [(0, 0, 0.2)] * 2, atol=1e-6)


@validator.needs_validator
@pytest.mark.parametrize("name", ["skeleton", "box_nested_animation", "skin"])
def test_collada_poses_as_in_three_js(name):
    model = corpus.load(f"dae/{name}.dae")
    # One file has keys for a node and a skin for a mesh that it lacks, at which three.js gives up.
    text = corpus.path(f"dae/{name}.dae").read_text(encoding="utf-8")
    text = re.sub(r'<channel [^>]*Footsteps/matrix"/>', "", text)
    text = (
        text if model.meshes else re.sub(r"(?s)<(library_controllers|instance_controller).*?</\1>", "", text)
    )
    times = [share * clip.duration for clip in list(model.clips)[:1] for share in (0.13, 0.5, 0.81)]
    script = (Path(validator.__file__).with_name("three_collada.mjs")).read_text(encoding="utf-8")
    asked = json.dumps({"text": text, "times": times}).encode()
    done = subprocess.run(
        ["node", "--input-type=module", "-e", script],
        cwd=validator.FOLDER,
        input=asked,
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr.decode()[-2000:]
    poses = [model.rig.rest_pose, *(model.clips[0].sample(time) for time in times)]
    for pose, theirs in zip(poses, json.loads(done.stdout), strict=True):
        assert len(theirs["joints"]) >= len(model.rig.bones) > 0
        for joint, place in theirs["joints"].items():
            assert_allclose(pose.joint_position(joint), place, atol=2e-4 * model.size)
        if model.meshes:
            assert farthest(theirs["points"], model.vertices(pose)) < 2e-4 * model.size


def test_a_collada_skin_may_have_joints_outside_its_skeleton():
    model = corpus.load("dae/skin-multiple-sets.dae")
    assert len(model.rig.bones) == 12
    assert model.meshes[0].weights.shape == (10, 8)
    # Six of the eight joints that are kept rest a metre below where they were bound.
    heights = np.unique(model.vertices(model.rig.rest_pose)[:10, 1].round(5))
    assert_allclose(heights, np.arange(5) / 2 - 6 / 8, atol=1e-5)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("maya_game_sausage_6100_binary_combined", "maya_game_sausage_7500_binary_combined"),
        ("maya_game_sausage_6100_ascii_combined", "maya_game_sausage_7500_ascii_combined"),
        ("blender_279_sausage_6100_ascii", "blender_279_sausage_7400_binary"),
    ],
)
def test_fbx_6_poses_as_its_twin_of_version_7(old, new):
    model, twin = (corpus.load(f"fbx/ufbx/{name}.fbx") for name in (old, new))
    pairs = []  # Their rest poses are those of different frames.
    for clip in twin.clips:
        own = model.clips[clip.name.rpartition("|")[2]]
        assert own.duration == pytest.approx(clip.duration, abs=1e-4)
        pairs += [(own.sample(t), clip.sample(t)) for t in np.arange(0, clip.duration, 2 / 24)]
    assert len(pairs) > 6
    for pose, other in pairs:
        assert farthest(model.vertices(pose), twin.vertices(other)) < 1e-3 * twin.size
