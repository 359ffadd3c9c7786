"""VRM files are read whole, play as in three-vrm, and survive saving."""

import copy
import json
import math
import warnings

import esper
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine_plugin import (
    Avatar,
    Face,
    JointOffset,
    Model,
    ModelWarning,
    ProceduralPose,
    SecondaryMotion,
    Skeleton,
    Transform,
    bundled_character,
    from_axis_angle,
    install,
    load_model,
    spawn,
)
from engine_plugin.assets.rig import with_avatar
from tests.support import corpus, vrm_files
from tests.support.gltf_files import Gltf, image_file, json_of, with_json
from tests.support.layer_helpers import run, turn_between
from tests.support.pictures import Stage
from tests.support.validator import errors_in, needs_validator

GODETTE = "vrm/Godette_vrm_v4.vrm"
SCENES = [f"vrm/{kind}-collider.gltf" for kind in ("sphere", "plane", "inside")]


def shaken(count=240):
    """It stands for half a second, and then sways and turns."""
    times = np.maximum(np.arange(count) / 60 - 0.5, 0)
    return [
        {
            "position": [0.4 * math.sin(3 * t), 0.1 * math.sin(7 * t), 0.3 * math.sin(2 * t)],
            "yaw": math.sin(2.5 * t),
        }
        for t in times
    ]


def played(model, frames, dt=1 / 60):
    """Yields the skeleton after each frame."""
    install()
    place, face, offsets = Transform(), Face(easing=0, blink_rate=0, saccades=0), {}
    skeleton = Skeleton(model.rig)
    spawn(model, place, skeleton, face, pose := ProceduralPose())
    for frame in frames:
        place.position, place.yaw, face.target = frame["position"], frame["yaw"], frame.get("target")
        for name, rotation in frame.get("rotations", {}).items():
            offsets[name] = offsets.get(name) or pose.add(JointOffset(name, space="parent"))
            offsets[name].rotation = rotation
        for name, weight in frame.get("face", {}).items():
            face[name] = weight
        esper.process(dt)
        yield skeleton


def as_glb(relative, folder):
    """three.js cannot fetch a buffer that lies beside the file."""
    path = corpus.path(relative)
    if path.suffix != ".gltf":
        return path
    file = Gltf()
    file.json, starts = json.loads(path.read_bytes()), []
    for buffer in file.json["buffers"]:
        starts.append(len(file.blob))
        file.blob += (path.parent / buffer["uri"]).read_bytes()
    for view in file.json["bufferViews"]:
        view |= {"byteOffset": view.get("byteOffset", 0) + starts[view["buffer"]], "buffer": 0}
    (folder / "scene.glb").write_bytes(file.glb())
    return folder / "scene.glb"


def check_springs(path, frames):
    """Within 5 cm, and within 0.1 mm once three-vrm's bones keep their lengths."""
    model = load_model(path)
    ours = np.array(
        [[one.joint_position(n, "world") for n in model.rig.names] for one in played(model, frames)]
    )
    for steady, most in (False, 0.05), (True, 1e-4):
        played_there = vrm_files.played_by_three(path, frames, steady)
        theirs = np.array([[joints[name][:3, 3] for name in model.rig.names] for joints, _ in played_there])
        assert np.linalg.norm(ours - theirs, axis=2).max() < most
    esper.clear_database()
    rigid = Model(with_avatar(model.rig, Avatar()))
    stiff = [[one.joint_position(n, "world") for n in model.rig.names] for one in played(rigid, frames)]
    assert np.linalg.norm(ours - stiff, axis=2).max() > 0.02


@needs_validator
@pytest.mark.parametrize("relative", [*SCENES, GODETTE])
def test_springs_agree_with_three_vrm(relative, tmp_path):
    check_springs(as_glb(relative, tmp_path), shaken())


@needs_validator
@pytest.mark.parametrize("center", [None, 0])
def test_capsules_and_centres_agree_with_three_vrm(center, tmp_path):
    file = vrm_files.avatar()
    file.json["extensions"]["VRMC_springBone"]["springs"][0] |= {} if center is None else {"center": center}
    (tmp_path / "a.vrm").write_bytes(file.glb())
    frames = [
        one | {"rotations": {"spine": from_axis_angle((1, 0, 0), one["yaw"] / 2).tolist()}}
        for one in shaken()
    ]
    check_springs(tmp_path / "a.vrm", frames)


@needs_validator
def test_constraints_agree_with_three_vrm(tmp_path):
    (path := tmp_path / "a.vrm").write_bytes(vrm_files.avatar().glb())
    turns = np.random.default_rng(0).normal((0, 0, 0, 1.5), 0.6, (20, 2, 4))
    turns /= np.linalg.norm(turns, axis=-1, keepdims=True)
    frames = [
        {"position": [1, 0, 2], "yaw": 0.7, "rotations": {"left_hand": a, "left_upper_arm": b}}
        for a, b in turns.tolist()
    ]
    for ours, (joints, _) in zip(
        played(load_model(path), frames), vrm_files.played_by_three(path, frames), strict=True
    ):
        for name in "sleeve", "piston", "mimic":
            np.testing.assert_allclose(
                ours.joint_matrix(name, "world"), joints[name], atol=1e-4, err_msg=name
            )


@needs_validator
@pytest.mark.parametrize("look", ["bone", "expression"])
def test_expressions_overrides_and_the_gaze_agree_with_three_vrm(look, tmp_path):
    (path := tmp_path / "a.vrm").write_bytes(vrm_files.avatar(look).glb())
    random, frames = np.random.default_rng(1), []
    for weights in random.random((30, 4)).tolist():
        face = dict(zip(("happy", "sad", "aa", "blink"), weights, strict=True))
        face["sad"] *= look == "expression"  # three-vrm never holds back eye bones.
        frames.append(
            {"position": [0, 0, 0], "yaw": 0, "face": face, "target": random.normal((0, 1.6, 2)).tolist()}
        )
    theirs = vrm_files.played_by_three(path, frames)
    for ours, (joints, morphs) in zip(played(load_model(path), frames, dt=1), theirs, strict=True):
        assert {name: ours.morph_weight(name) for name in morphs} == pytest.approx(morphs, abs=1e-5)
        for name in "ball.0", "ball.1":
            np.testing.assert_allclose(ours.joint_matrix(name), joints[name], atol=1e-4)


def test_a_file_gives_its_bones_licence_and_material():
    model = load_model(vrm_files.avatar().glb())
    avatar = model.rig.avatar
    assert (model.rig.humanoid.details["jaw"], model.rig.index("right_eye")) == (
        "hinge",
        model.rig.index("ball.1"),
    )
    assert avatar.meta["authors"] == ["The tests"] and avatar.thumbnail == image_file()
    assert avatar.first_person == (("mask", "thirdPersonOnly"),) and not model.warnings
    assert model.meshes[0].material.toon.shade_color == pytest.approx((0.1, 0.2, 0.3))


def test_an_old_file_gives_what_its_json_says():
    model, vrm = corpus.load(GODETTE), json_of(corpus.path(GODETTE).read_bytes())
    old = vrm["extensions"]["VRM"]
    assert len(model.rig.avatar.expressions) == len(old["blendShapeMaster"]["blendShapeGroups"]) == 17
    assert model.rig.avatar.meta["licenseName"] == old["meta"]["licenseName"]
    named = {*model.rig.humanoid.values(), *model.rig.humanoid.details.values()}
    assert {vrm["nodes"][bone["node"]]["name"] for bone in old["humanoid"]["humanBones"]} <= named
    toons = {one["name"]: one["shader"] == "VRM/MToon" for one in old["materialProperties"]}
    assert {mesh.material.name: bool(mesh.material.toon) for mesh in model.meshes} == toons
    assert not model.warnings


@pytest.mark.parametrize("source", ["sample", GODETTE, SCENES[1]])
def test_all_of_it_survives_saving(source, tmp_path):
    model = load_model(vrm_files.avatar().glb()) if source == "sample" else corpus.load(source)
    model.fitted(2).save(tmp_path / "saved.glb")
    first, second = model.fitted(2), load_model(tmp_path / "saved.glb")
    assert second.rig.avatar[:1] + second.rig.avatar[5:] == first.rig.avatar[:1] + first.rig.avatar[5:]
    assert second.rig.humanoid.details == first.rig.humanoid.details
    toons = [[repr(mesh.material.toon) for mesh in one.meshes] for one in (first, second)]
    assert toons[0] == toons[1]
    frames = [one | {"target": [1, 2, 3], "face": {"happy": 0.5}} for one in shaken(60)]
    a, b = [[*played(one, frames)][-1].pose for one in (first, second)]
    np.testing.assert_allclose(a.matrices, b.matrices, atol=1e-4)
    np.testing.assert_allclose(a.morph_weights, b.morph_weights, atol=1e-6)


@needs_validator
def test_a_saved_avatar_is_valid_gltf(tmp_path):
    corpus.load(GODETTE).save(tmp_path / "a.glb")
    load_model(vrm_files.avatar().glb()).save(tmp_path / "b.glb")
    assert errors_in(tmp_path / "a.glb", tmp_path / "b.glb") == []


def test_an_expression_changes_a_colour_also_after_saving(window, tmp_path):
    load_model(vrm_files.avatar().glb()).save(tmp_path / "saved.glb")
    stage, face = Stage(window), Face(easing=0)
    spawn(load_model(tmp_path / "saved.glb"), face, position=(0, -15, 0), scale=10)
    stage.shoot().expect(0.2, 0.2, (0.5, 0.5, 0.5))
    face["flush"] = 0.5
    stage.shoot().expect(0.2, 0.2, (0.75, 0.25, 0.25))


def _places(value, path=()):
    yield path
    for key, inner in (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    ):
        yield from _places(inner, (*path, key))


def damaged(glb, choice, junk):
    document = json_of(glb)
    places = [path for path in _places(document) if any(str(key).startswith("VRM") for key in path)]
    *path, last = places[choice % len(places)]
    holder = document
    for key in path:
        holder = holder[key]
    holder[last] = junk
    return with_json(glb, document)


JUNK = st.sampled_from([None, -7, 10**9, 1e300, 0, "x", [], [1], {}, {"node": 1}, True, 0.5])


@pytest.mark.parametrize("source", ["sample", GODETTE])
@given(choice=st.integers(0, 10**6), junk=JUNK)
def test_any_damage_to_an_extension_still_loads_and_plays(source, choice, junk):
    glb = vrm_files.avatar().glb() if source == "sample" else corpus.path(source).read_bytes()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ModelWarning)
        model = load_model(damaged(glb, choice * 7919, junk))
    esper.clear_database()
    *_, skeleton = played(model, [one | {"target": [1, 2, 3]} for one in shaken(3)])
    assert model.meshes and np.isfinite(skeleton.matrices).all()


def test_damage_is_named_and_costs_only_that_part():
    file = vrm_files.avatar()
    file.json["extensions"]["VRMC_vrm"]["expressions"]["preset"]["happy"]["morphTargetBinds"][0]["index"] = 99
    with pytest.warns(ModelWarning, match="expression 'happy' is damaged.*no morph target 99"):
        avatar = load_model(file.glb()).rig.avatar
    assert len(avatar.expressions) == 8 and len(avatar.springs) == 3


def tip(dt, seconds=1.5, scale=1.0):
    """Where the ponytail is, in the model's space, during a sway."""
    esper.clear_database()
    install()
    entity = spawn(load_model(vrm_files.avatar().glb()), place := Transform(scale=scale))
    esper.process(0)
    for tick in range(1, round(seconds / dt) + 1):
        place.position = np.ravel(scale)[0] * 0.3 * math.sin(4 * tick * dt), 0, 0
        esper.process(dt)
    return esper.component_for_entity(entity, Skeleton).joint_position("tail_4")


def test_springs_swing_alike_at_any_rate_and_scale():
    usual, rest = tip(1 / 60), bundled_character().rig.rest_pose.joint_position("tail_4")
    assert np.linalg.norm(usual - rest) > 0.05
    for dt in 1 / 20, 1 / 30, 1 / 144, 1 / 500:
        assert np.linalg.norm(tip(dt) - usual) < 0.015
    np.testing.assert_allclose(tip(1 / 60, scale=7), usual, atol=1e-5)
    np.testing.assert_allclose(tip(1 / 60, scale=(-1, 1, 1)), usual, atol=1e-5)


def test_a_teleport_does_not_whip_the_hair_and_weight_0_stills_it():
    install()
    model = load_model(vrm_files.avatar().glb())
    skeleton, still = Skeleton(model.rig), Skeleton(model.rig)
    spawn(model, place := Transform(), skeleton)
    spawn(model, copy.copy(place), still, SecondaryMotion(weight=0))
    run(3)
    before = skeleton.joint_position("tail_4")
    place.position = 50, 3, -20
    run(0.1)
    np.testing.assert_allclose(skeleton.joint_position("tail_4"), before, atol=1e-4)
    np.testing.assert_allclose(still.matrices, model.rig.rest_pose.matrices, atol=1e-6)


@pytest.mark.parametrize("target", ["sample", "bundled", GODETTE, "face/Male_Adult_08_facial.fbx"])
def test_a_vrma_clip_moves_the_arm_the_face_and_the_eyes_of_any_humanoid(target):
    made = {
        "sample": lambda: load_model(vrm_files.avatar().glb()),
        "bundled": lambda: bundled_character(expressive=True),
    }
    model = made[target]() if target in made else corpus.load(target)
    source = corpus.load("vrm/test.vrma").clips[0]
    clip = model.with_clips_from(corpus.path("vrm/test.vrma")).clips["test"]
    (morph, weight), *_ = Face.expressions(model)["happy"].items()
    index, eyes_moved = [one.name for one in model.rig.morphs].index(morph), 0
    for time in np.linspace(0, source.duration, 25):
        theirs, ours = source.sample(time), clip.sample(time)
        assert ours.morph_weights[index] == pytest.approx(weight * theirs.morph_weights[0], abs=1e-3)
        ways = []
        for pose in theirs, ours:
            body, span = (
                pose.rig.humanoid,
                pose.joint_position("right_lower_arm") - pose.joint_position("right_upper_arm"),
            )
            ways.append(np.array([body.left, body.up, body.forward]) @ span / np.linalg.norm(span))
        np.testing.assert_allclose(*ways, atol=0.02)
        if theirs.morph_weights[1:3].max() > 0.5:
            if eye := model.rig.humanoid.details.get("left_eye"):
                joint = model.rig.index(eye)
                eyes_moved += turn_between(ours.rotations[joint], model.rig.rest_pose.rotations[joint]) > 0.1
            else:
                (look,) = Face.expressions(model)["lookLeft" if theirs.morph_weights[1] else "lookRight"]
                eyes_moved += ours.morph_weights[[one.name for one in model.rig.morphs].index(look)] > 0.5
    assert eyes_moved > 1 and not clip.unmatched
