import json

import esper
import numpy as np
import pytest

from engine_plugin import Channel, Clip, ModelMask, Rig, StateMachine
from tests.support import corpus
from tests.support.rigs import BODY, Character, Y, degrees_between, holding

CLIPS = (
    holding("left", axis=Y, root=60, spine=-20, arm=5),
    holding("right", axis=Y, root=-60, spine=20, arm=5),
    holding("aim", axis=Y, root=10, spine=15, arm=30),
    holding("aim far", axis=Y, root=30, spine=15, arm=30),
    holding("point", axis=Y, arm=30),
)


def yaw(character, joint):
    q = character.skeleton.joint_rotation(joint, "model")
    return np.degrees(2 * np.arctan(q[1] / q[3]))


def aiming(clip="aim", mask="spine", **options):
    character = Character(*CLIPS)
    character.player.play("left")
    track = character.player.add_track(clip, priority=1, mask=ModelMask(mask), **options)
    esper.process(0)
    return character, track


@pytest.mark.parametrize("inertial", [False, True])
def test_an_arm_keeps_its_aim_while_the_hips_swing_round(inertial):
    character, _ = aiming()
    character.player.play("right", fade=0.5, inertial=inertial)
    for _ in range(40):
        esper.process(1 / 60)
        assert yaw(character, "arm") == pytest.approx(55, abs=0.01)
    assert yaw(character, "leg") == pytest.approx(-60, abs=0.01)


def test_half_the_weight_goes_half_the_way_in_model_space():
    character, _ = aiming(weight=0.5)
    assert [yaw(character, joint) for joint in ("spine", "arm")] == pytest.approx([32.5, 50], abs=0.01)


def test_weights_by_joint_share_the_turn():
    character, _ = aiming(mask={"spine": 0.5, "arm": 1})
    assert [yaw(character, joint) for joint in ("spine", "arm")] == pytest.approx([32.5, 55], abs=0.01)


def test_it_holds_what_the_clip_keys():
    character, _ = aiming("point")
    assert [yaw(character, joint) for joint in ("spine", "arm")] == pytest.approx([40, 30], abs=0.01)


def test_two_aims_blend_in_model_space_and_a_plain_mask_above_them_takes_over():
    character, _ = aiming()
    character.player.add_track("aim far", priority=1, mask=ModelMask("spine"))
    esper.process(0)
    assert yaw(character, "arm") == pytest.approx(65, abs=0.01)
    character.player.add_track("aim", priority=2, mask="spine")
    esper.process(0)
    assert yaw(character, "arm") == pytest.approx(105, abs=0.01)


def test_a_track_changes_its_kind_of_mask_and_keeps_it_when_saved():
    character, track = aiming()
    assert isinstance(track.mask, ModelMask) and track.mask == {"spine": 1}
    state = json.loads(json.dumps(character.player.get_state()))
    track.mask = "spine"
    esper.process(0)
    assert yaw(character, "arm") == pytest.approx(105, abs=0.01)
    track.mask = ModelMask("spine")
    other = Character(*CLIPS)
    other.player.set_state(state)
    esper.process(0)
    assert [yaw(character, "arm"), yaw(other, "arm")] == pytest.approx([55, 55], abs=0.01)


def test_a_state_machine_takes_one():
    character = Character(*CLIPS, extra=[StateMachine({"aim": "aim"}, priority=1, mask=ModelMask("spine"))])
    character.player.play("right")
    esper.process(0)
    assert yaw(character, "arm") == pytest.approx(55, abs=0.01)


def test_an_additive_track_refuses_one():
    with pytest.raises(ValueError, match="additive track cannot have a ModelMask"):
        Character(*CLIPS).player.add_track("aim", additive=True, mask=ModelMask("spine"))


@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1, 1)])
def test_random_poses_show_the_clips_own_rotations(scale):
    random = np.random.default_rng(3)
    rig = Rig(BODY.names, BODY.parents, BODY.rest_pose.translations, None, [scale, *np.ones((3, 3))])
    for _ in range(10):
        legs, top = (
            Clip(name, rig, [Channel(j, "rotation", [0, 1], random.normal(size=(2, 4))) for j in rig.names])
            for name in ("legs", "top")
        )
        character = Character(legs, top, rig=rig)
        character.player.play("legs")
        character.player.play("top", priority=1, mask=ModelMask("spine"))
        esper.process(0.3)
        got, wanted = character.skeleton.pose.joint_matrix("arm"), top.sample(0.3).joint_matrix("arm")
        np.testing.assert_allclose(got[:3, :3], wanted[:3, :3], atol=1e-3)


def test_a_real_aim_holds_over_a_real_run():
    model = corpus.load("gltf/quaternius/AnimationLibrary_Godot_Standard.gltf")
    runner, stander = (Character(*model.clips, rig=model.rig) for _ in range(2))
    runner.player.play("Sprint_Loop")
    runner.player.play("Pistol_Idle_Loop", priority=1, mask=ModelMask("spine"))
    stander.player.play("Pistol_Idle_Loop")
    for _ in range(20):
        esper.process(1 / 30)
        assert (
            degrees_between(*(c.skeleton.joint_rotation("right_hand", "model") for c in (runner, stander)))
            < 0.05
        )
