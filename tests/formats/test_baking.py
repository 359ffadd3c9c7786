"""`Model.save`: what a GLB keeps, and that nothing is lost when saving fails."""

import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from engine_plugin import (
    Channel,
    Clip,
    CollisionBox,
    Material,
    Mesh,
    Model,
    ModelError,
    Morph,
    MorphTarget,
    Rig,
    Skin,
    Texture,
    bundled_character,
    from_axis_angle,
    load_model,
)
from engine_plugin.assets.clip import sample_many
from engine_plugin.formats.writer.glb import glb_bytes
from tests.support import ROOT
from tests.support.gltf_files import TRIANGLE, json_of, with_json
from tests.support.sample_files import samples
from tests.support.validator import errors_in, needs_validator

VERSION_1 = ROOT / "tests" / "support" / "data" / "baked_version_1.glb"  # never written again
ONE_JOINT = Rig(["a"], [-1])


def resaved(model, tolerance=5e-5):
    return load_model(glb_bytes(model, tolerance))


def awkward_model():
    """All that a model may hold and plain glTF may not."""
    morphs = [Morph("smile", 1, 0.25), Morph("blink", 1), Morph("unused", 0)]
    rig = Rig(
        ["a", "b", "c"],
        [-1, -1, 1],
        [(1, 0, 0), (0, 2, 0), (0, 0, 3)],
        morphs=morphs,
        bones=[1],
        roles={"hips": "b", "head": None},
    )
    texture = Texture(
        np.arange(48, dtype=np.uint8).reshape(4, 4, 3), wrap=("clamp", "mirror"), offset=(0.5, 0)
    )
    material = Material(
        texture=texture,
        normal_texture=texture,
        specular=(0.1, 0.2, 0.3),
        shininess=40,
        emissive=(4, 2, 0),
        unlit=True,
    )
    twice = Skin([0, 2, 0], [np.eye(4), np.eye(4), np.diag([2.0, 2, 2, 1])])
    influences = {"joints": [(0, 0), (1, 2), (0, 0)], "weights": [(0.5, 0.5), (0.25, 0.75), (0, 0)]}
    targets = [MorphTarget(0, np.eye(3)), MorphTarget(1, -np.ones((3, 3)))]
    meshes = [
        Mesh(TRIANGLE, [(0, 1, 2)], name="one", node="c", material=material, normals=np.zeros((3, 3))),
        Mesh(TRIANGLE, [(0, 1, 2)], name="two", skin=twice, morph_targets=targets, **influences),
        Mesh(
            TRIANGLE,
            [(0, 1, 2)],
            name="three",
            node="c",
            colors=np.full((3, 3), 2),
            morph_targets=targets[1:],
        ),
        Mesh(TRIANGLE, [(0, 1, 2)], name="one", node="c"),
        Mesh(TRIANGLE, [(0, 1, 2)], name="static"),
        Mesh(TRIANGLE, [(0, 1, 2)], name="rest-bound", **influences),
    ]
    channels = [
        Channel("a", "translation", [0, 0.5, 0.5, 1], [(0, 0, 0), (1, 0, 0), (5, 0, 0), (6, 0, 0)]),
        Channel("b", "translation", [-1, 1], [(0, 0, 0), (0, 2, 0)], "step"),
        Channel("b", "rotation", [0, 1], [(0, 0, 0, 2), (0, 1, 0, 0)], "cubic"),
        Channel("c", "scale", [0, 1], [(1, 1, 1), (2, 2, 2)], "cubic", np.ones((2, 2, 3))),
        Channel("smile", "morph", [0, 0.3], [0, 1], "step"),
        Channel("unused", "morph", [0, 1], [0, 1]),
    ]
    clips = [
        Clip("", rig, duration=2),
        Clip("go", rig, channels, duration=3, markers={"hit": [0, 2.5]}, frame_rate=24),
    ]
    return Model(
        rig, meshes, clips, collision_boxes=[CollisionBox((1, 2, 3), (4, 5, 6), (0, 1, 0, 0), "UBX_a")]
    )


def test_what_gltf_cannot_say_survives():
    model = awkward_model()
    again = resaved(model)
    assert again.rig == model.rig
    assert again.collision_boxes == model.collision_boxes
    assert [(m.name, m.node is None) for m in again.meshes] == [
        (m.name, m.node is None) for m in model.meshes
    ]
    for clip, twin in zip(model.clips, again.clips, strict=True):
        assert (twin.name, twin.duration, twin.markers, twin.frame_rate) == (
            clip.name,
            clip.duration,
            clip.markers,
            clip.frame_rate,
        )
        assert {c[:2] for c in twin.channels} == {c[:2] for c in clip.channels}
        for time in (0, 0.29, 0.31, 0.499, 0.5, 0.8, 2):
            assert_allclose(again.vertices(twin.sample(time)), model.vertices(clip.sample(time)), atol=2e-3)
            assert_allclose(twin.sample(time).morph_weights, clip.sample(time).morph_weights, atol=1e-6)
    look, twin = model.meshes[0].material, again.meshes[0].material
    assert (twin.specular, twin.shininess, twin.emissive, twin.unlit) == (look.specular, 40, (4, 2, 0), True)
    assert (twin.texture.wrap, twin.texture.offset) == (("clamp", "mirror"), (0.5, 0))
    assert np.array_equal(twin.texture.pixels, look.texture.pixels)


@needs_validator
def test_awkward_models_pass_the_khronos_validator(tmp_path):
    models = [awkward_model(), Model(), bundled_character(), *map(load_model, samples().values())]
    for number, model in enumerate(models):
        model.save(tmp_path / f"{number}.glb")
    assert errors_in(*tmp_path.iterdir()) == []
    broken = json_of(VERSION_1.read_bytes()) | {"scene": 9}
    (tmp_path / "broken.glb").write_bytes(with_json(VERSION_1.read_bytes(), broken))
    assert errors_in(tmp_path / "broken.glb") != []


def test_a_file_of_format_version_1_has_its_joints_at_the_right_place():
    model = load_model(VERSION_1)
    for loaded in (model, resaved(model)):
        assert [(clip.name, clip.duration) for clip in loaded.clips] == [("wait", 2), ("kick", 1.5)]
        pose = loaded.clips["kick"].sample(1)
        assert_allclose(pose.matrices[:, :3, 3], [(0, 2, 0), (0, 1, 0), (0, 1, 1), (3, 0, 0)], atol=1e-6)
        assert_allclose(loaded.vertices(pose), [(1, 2, 0), (0, 1, 1), (1, 0, 0)], atol=1e-6)
        assert loaded.clips["kick"].markers == (("hit", 1),)
        assert loaded.rig.declared_roles == {"hips": "hip", "head": None}
        assert loaded.collision_boxes == (((0, 1, 0), (0.5, 1, 0.25), (0, 0, 0, 1), "UBX_leg"),)


def test_a_newer_format_version_says_to_upgrade():
    document = json_of(VERSION_1.read_bytes())
    document["extras"]["esper_rig"]["version"] = 2
    with pytest.raises(ModelError, match=r"newer esper-rig, in format version 2.*upgrade"):
        load_model(with_json(VERSION_1.read_bytes(), document))


def test_redundant_keys_are_dropped_but_a_constant_channel_stays():
    times = np.linspace(0, 2, 201)
    channels = [
        Channel(0, "translation", times, np.outer(np.abs(times - 0.5), (1, 2, 3))),
        Channel(0, "rotation", times, from_axis_angle((0, 1, 0), times)),
        Channel(0, "scale", times, np.ones((201, 3))),
    ]
    model = Model(ONE_JOINT, [Mesh(TRIANGLE, [(0, 1, 2)])], [Clip("go", ONE_JOINT, channels)])
    found = {c.path: c.times.tolist() for c in resaved(model).clips[0].channels}
    assert found == {"translation": [0, 0.5, 2], "rotation": [0, 2], "scale": [0]}


@given(st.integers(0, 2**32 - 1), st.sampled_from([1e-4, 1e-2]))
def test_dropped_keys_stay_within_the_tolerance(seed, tolerance):
    random = np.random.default_rng(seed)
    times = np.arange(400) / 128
    wander = np.cumsum(np.cumsum(random.normal(0, tolerance / 5, (400, 3)), axis=0), axis=0)
    turns = from_axis_angle(wander + np.array([0, 1, 0]), 4 * times)
    clip = Clip(
        "go", ONE_JOINT, [Channel(0, "translation", times, wander), Channel(0, "rotation", times, turns)]
    )
    model = Model(ONE_JOINT, [Mesh(TRIANGLE, [(0, 1, 2)])], [clip])
    twin = resaved(model, tolerance).clips[0]
    assert len(twin.channels[0].times) < 300
    before, after = sample_many(clip, times), sample_many(twin, times)
    assert (
        np.linalg.norm(before["translation"] - after["translation"], axis=2).max()
        <= tolerance * model.size + 1e-6
    )
    cosines = np.abs((before["rotation"] * after["rotation"]).sum(axis=2))
    assert 2 * np.arccos(min(1, cosines.min())) <= tolerance + 1e-6


def test_a_failed_save_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    path = tmp_path / "hero.glb"
    path.write_bytes(b"old")

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*hero\.glb"):
        Model().save(path)
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("hero.glb", b"old")]


def test_save_names_a_wrong_target(tmp_path):
    with pytest.raises(ValueError, match=r"must end in \.glb"):
        Model().save(tmp_path / "hero.fbx")
    with pytest.raises(FileNotFoundError, match="no folder"):
        Model().save(tmp_path / "absent" / "hero.glb")
    with pytest.raises(ValueError, match="tolerance"):
        Model().save(tmp_path / "hero.glb", tolerance=-1)
