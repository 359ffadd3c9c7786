"""One vocabulary on any model's morphs and joints."""

import copy
import json
import math
import types

import esper
import numpy as np
import pytest

from engine_plugin import (
    Face,
    LookAt,
    Mesh,
    Model,
    Morph,
    MorphTarget,
    ProceduralPose,
    Rig,
    Skeleton,
    Speech,
    Transform,
    bundled_character,
    install,
    load_model,
    skinned_vertices,
    spawn,
)
from tests.support import corpus, vrm_files
from tests.support.counting import lines_run_by
from tests.support.layer_helpers import angle_between, run, turned
from tests.support.skeletons import transformed

FACIAL, GODETTE = "face/Male_Adult_08_facial.fbx", "vrm/Godette_vrm_v4.vrm"
STILL = {"blink_rate": 0, "saccades": 0}


def talker(model=None, *more, **options):
    install()
    model = model or bundled_character(expressive=True)
    face, skeleton = Face(**options), Skeleton(model.rig)
    spawn(model, face, skeleton, *more)
    return face, skeleton


def shown(skeleton):
    weights = zip(skeleton.rig.morphs, skeleton.pose.morph_weights, strict=True)
    return {morph.name: round(weight, 4) for morph, weight in weights if weight}


def with_morphs(*names):
    return Model(Rig(["head"], [-1], morphs=[Morph(name, 0) for name in names]))


@pytest.mark.parametrize(
    ("name", "morph"),
    [
        ("happy", "Fcl_ALL_Joy"),
        ("sad", "Face.M_F00_000_00_Fcl_ALL_Sorrow"),
        ("blinkLeft", "Fcl_EYE_Close_L"),
        ("ou", "Fcl_MTH_U"),
        ("ih", "viseme_I"),
        ("I", "vrc.v_ih"),
        ("PP", "viseme_PP"),
        ("aa", "あ"),
        ("blinkRight", "blendShape1.eyeBlink_R"),
        ("eyeBlinkLeft", "Eye_Blink_L"),
        ("jawOpen", "JawOpen"),
        ("blink", "Blink"),
        ("joy", "HAPPY"),
        ("Scar", "Scar"),
    ],
)
def test_a_name_finds_its_morph_in_any_convention(name, morph):
    face, skeleton = talker(with_morphs("Other", morph, "Fcl_HA_Fung1"), **STILL)
    face[name] = 0.75
    run(0.2)
    assert shown(skeleton) == {morph: 0.75} and face[name] == 0.75


def test_the_corpus_face_has_every_arkit_shape_and_viseme_once():
    model = corpus.load(FACIAL)
    face, skeleton = talker(model, easing=0, **STILL)
    names = [morph.name for morph in model.rig.morphs]
    for name, morph in zip(Face.ARKIT, [name for name in names if name.startswith("AK_")], strict=True):
        face.arkit = {name: 0.5}
        esper.process(0)
        assert shown(skeleton) == {morph: 0.5} and morph.lower().endswith(name.lower())
    face.arkit = None
    for morph in names[1:15]:
        face.clear()
        face[morph.rpartition("_")[2].replace("KK", "kk")] = 1
        esper.process(0)
        assert shown(skeleton) == {morph: 1}


def test_what_a_face_lacks_is_mixed_from_what_it_has():
    arkit, old = Face.expressions(corpus.load(FACIAL)), Face.expressions(corpus.load(GODETTE))
    assert {"AK_44_MouthSmileLeft", "AK_45_MouthSmileRight"} <= arkit["happy"].keys()
    assert old["jawOpen"] == {"ah": 1} and old["eyeBlinkLeft"] == {"blink_left": 1}
    assert old["happy"] == {"oh": 0.5, "look_up": 0.25}  # As its file has it.
    face, skeleton = talker(with_morphs("Grin", "Squint"), expressions={"happy": {"Grin": 1, "Squint": 0.5}})
    face["happy"] = face["angry"] = 1
    run(0.2)
    assert shown(skeleton) == {"Grin": 1, "Squint": 0.5}


@pytest.mark.parametrize("relative", ["fbx/Male_Adult_04.fbx", "creatures/fox-dog.glb"])
def test_without_morphs_the_jaw_drops(relative):
    model = corpus.load(relative).fitted(1)
    face, skeleton = talker(model, **STILL)
    entity = next(iter(esper.get_component(Face)))[0]
    before = skinned_vertices(entity)
    face["aa"] = 1
    run(0.2)
    moves = skinned_vertices(entity) - before
    assert moves[:, 1].min() < -0.005 and moves[:, 1].max() < -0.5 * moves[:, 1].min()
    assert (
        np.abs(skeleton.matrices - model.rig.rest_pose.matrices).max(axis=(1, 2))[
            model.rig.index(model.rig.anatomy.head)
        ]
        < 1e-5
    )


def test_expressions_fade_mix_and_stop_at_one():
    face, skeleton = talker(**STILL)
    face.set("angry", 0.8, fade=1)
    for tick in range(1, 31):
        face.set("angry", 0.8, fade=1)  # Asking again does not start it again.
        esper.process(1 / 60)
        assert skeleton.morph_weight("angry") == pytest.approx(0.8 * tick / 60, abs=1e-6)
    face["happy"] = face["relaxed"] = 1
    run(1)
    assert shown(skeleton) == {"angry": 0.8, "smile": 1}
    face.clear()
    run(0.2)
    assert shown(skeleton) == {}


def blinks(skeleton, seconds, dt=1 / 60):
    lids = []
    for _ in range(round(seconds / dt)):
        esper.process(dt)
        lids.append(skeleton.morph_weight("blink"))
    return np.array(lids)


@pytest.mark.parametrize("dt", [1 / 30, 1 / 100])
def test_it_blinks_fully_at_its_rate_and_not_in_step_with_others(dt):
    (_, skeleton), (_, other) = talker(bundled_character(), blink_rate=30), talker(blink_rate=30)
    lids = blinks(skeleton, 60, dt)
    starts = np.flatnonzero(np.diff(1 * (lids > 0)) > 0)
    assert 20 <= len(starts) <= 36 and np.ptp(np.diff(starts)) * dt > 1
    assert np.count_nonzero(np.diff(1 * (lids > 0.999)) > 0) >= len(starts) - 1
    assert 0.05 < np.mean(lids > 0) < 0.2
    together = 0
    for _ in range(round(10 / dt)):
        esper.process(dt)
        together += skeleton.morph_weight("blink") != other.morph_weight("blink")
    assert together


def test_a_blink_does_not_push_lids_past_shut_that_an_expression_has_closed():
    rig = Rig(["head"], [-1], morphs=[Morph("blink", 0), Morph("joy", 0)])
    down = np.array([(0, -1, 0), (0, 0, 0), (0, 0, 0.0)])
    lids = Mesh(
        np.eye(3), [(0, 1, 2)], node=0, morph_targets=[MorphTarget(0, down), MorphTarget(1, 0.75 * down)]
    )
    face, skeleton = talker(Model(rig, [lids]), blink_rate=60)
    face["happy"] = 1
    run(0.2)
    assert blinks(skeleton, 5).max() == pytest.approx(0.25)


@pytest.mark.parametrize("space", [np.eye(3), np.diag([-1, 1, -1]), [[100, 0, 0], [0, 0, -100], [0, 100, 0]]])
def test_eye_bones_lead_the_head_and_meet_at_the_target(space):
    rig = corpus.load(FACIAL).rig
    rest = rig.rest_pose
    bare = Rig(rig.names, rig.parents, rest.translations, rest.rotations, rest.scales)
    model = Model(transformed(bare, space))
    eyes = [model.rig.rest_pose.joint_position(f"{side}_eye") for side in ("left", "right")]
    body = model.rig.humanoid
    target = np.mean(eyes, axis=0) + body.size * (0.5 * body.forward + 0.25 * body.left + 0.05 * body.up)
    _, skeleton = talker(model, ProceduralPose(look := LookAt(smoothing=0.3)), **STILL)
    run(0.1)
    look.target = esper.create_entity(Transform(target))

    def miss(joint):
        return math.degrees(
            angle_between(turned(skeleton, joint, body.forward), target - skeleton.joint_position(joint))
        )

    run(0.12)
    assert miss("head") > 12 and max(miss("left_eye"), miss("right_eye")) < 3
    run(3)
    assert max(miss("left_eye"), miss("right_eye")) < 0.3


def test_eye_morphs_go_the_way_of_the_target_on_a_model_that_faces_back():
    face, skeleton = talker(corpus.load(GODETTE), **STILL)
    for target, morph in ((-3, 1.2, -1), "look_left"), ((3, 1.2, -1), "look_right"), ((0, 5, -1), "look_up"):
        face.target = target
        run(0.3)
        assert max(shown(skeleton), key=shown(skeleton).get) == morph and shown(skeleton)[morph] > 0.9


def test_the_eyes_dart_a_little_and_rest_between_but_not_during_capture():
    model = corpus.load(FACIAL)
    face, skeleton = talker(model)
    ways = []
    for _ in range(1200):
        esper.process(1 / 60)
        ways.append(turned(skeleton, "left_eye", model.rig.humanoid.forward))
    steps = np.degrees(np.linalg.norm(np.diff(ways, axis=0), axis=1))
    assert 1 < np.degrees(np.ptp(ways, axis=0).max()) < 7 and np.mean(steps < 0.01) > 0.7
    face.arkit = weights = np.linspace(0, 1, 52)
    run(0.5)
    before = skeleton.pose
    for _ in range(400):
        esper.process(1 / 60)
        np.testing.assert_array_equal(skeleton.pose.morph_weights, before.morph_weights)
    np.testing.assert_allclose(skeleton.matrices, before.matrices, atol=1e-6)
    np.testing.assert_allclose(face.arkit, weights, atol=1e-6)


SAID = Speech.from_phonemes([("AA", 0, 0.4), ("M", 0.4, 0.6), ("UW", 0.6, 1)])


def test_a_speech_follows_the_ticks_and_one_that_is_cut_off_fades():
    face, skeleton = talker(**STILL)
    face.say(SAID)
    run(0.2)
    assert shown(skeleton) == {"aa": 1} and face.speaking
    face.say(None)
    run(0.05)
    assert shown(skeleton) == {"aa": 0.5} and not face.speaking
    face.say(SAID)
    run(0.8)
    assert shown(skeleton) == {"ou": 1}
    run(0.25)
    assert shown(skeleton) == {} and not face.speaking


@pytest.mark.parametrize("is_player", [True, False])
def test_a_speech_follows_a_clock_through_pauses_and_seeks(is_player):
    (face, skeleton), player = talker(**STILL), types.SimpleNamespace(time=0.0)
    face.say(SAID, clock=player if is_player else lambda: player.time)
    for player.time, mouth, speaking in (
        (0, {}, True),
        (0.8, {"ou": 1}, True),
        (0.2, {"aa": 1}, True),
        (0, {}, False),
    ):
        run(0.5)
        assert (shown(skeleton), face.speaking) == (mouth, speaking)
    player.time = None
    with pytest.raises((TypeError, ValueError), match="clock"):
        esper.process(0)


def test_the_plain_bundled_character_talks_too():
    face, skeleton = talker(bundled_character(), **STILL)
    face.say(SAID)
    run(0.2)
    assert skeleton.morph_weight("smile") > 0.8


def test_mistakes_are_named_and_the_face_goes_on():
    face, skeleton = talker(load_model(vrm_files.avatar().glb()), **STILL)
    face["flsuh"] = face["aa"] = 1
    with pytest.raises(KeyError, match=r"No expression named 'flsuh'.*'flush'"):
        esper.process(1)
    esper.process(1)
    assert shown(skeleton) == {"m_open": 0.9}
    for mistake, message in (
        (lambda: face.set("hapy", 1), "Did you mean 'happy'"),
        (lambda: face.set("happy", math.nan), "weight of 'happy'"),
        (lambda: setattr(face, "arkit", np.zeros(51)), "arkit"),
        (lambda: setattr(face, "arkit", {"jawopen": 1}), "'jawOpen'"),
        (lambda: face.say("line.wav"), "Speech.from_audio"),
        (lambda: face.say(SAID, 3), "clock"),
        (lambda: Face(expressions={"happy": "Grin"}), "expressions must map"),
    ):
        with pytest.raises((ValueError, TypeError), match=message):
            mistake()


def test_a_saved_face_and_a_copy_go_on_in_mid_speech():
    model = load_model(vrm_files.avatar().glb())
    face, skeleton = talker(model)
    face.set("flush", 1, fade=2)
    face.say(SAID)
    run(0.15)
    twin, restored = talker(model)
    twin.say(SAID)
    twin.set_state(json.loads(json.dumps(face.get_state())))
    spawn(model, copy.deepcopy(face), copied := Skeleton(model.rig))
    for _ in range(12):
        run(0.3)
        assert shown(skeleton) == shown(restored) == shown(copied) != {}


def test_a_crowd_of_faces_adds_no_python():
    def lines(count):
        esper.clear_database()
        for _ in range(count):
            talker(target=(1, 2, 3))[0].say(SAID)
        run(0.1)
        return lines_run_by(lambda: run(0.1))

    lines(1)
    assert lines(1000) == lines(2)
