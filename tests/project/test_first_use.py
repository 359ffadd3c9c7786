"""What a game tries first, and the mistakes that it makes on the way."""

import json

import esper
import numpy as np
import pytest
import trimesh

import engine_plugin
from engine_plugin import (
    AnimationPlayer,
    Channel,
    CharacterMover,
    Clip,
    FollowCamera,
    Idle,
    LookAt,
    Mesh,
    Model,
    Rig,
    RootMotion,
    StateMachine,
    bundled_character,
    cli,
    from_axis_angle,
    install,
    install_gameplay,
    retarget,
    spawn,
)
from engine_plugin.commands import inspect
from tests.support import corpus
from tests.support.skeletons import HUMANOIDS, MIXAMO, build, limb_miss


def test_a_star_import_brings_no_modules():
    names = {}
    exec("from engine_plugin import *", names)
    assert "install" in names and not {"window", "plugin", "components", "systems"} & names.keys()
    assert all(callable(getattr(engine_plugin, name)) for name in engine_plugin.__all__)


@pytest.mark.parametrize("kind", HUMANOIDS)
def test_with_clips_retargets_the_clip_of_another_humanoid(kind):
    walk = retarget(bundled_character().clips["Walk"], build(MIXAMO)[0])
    model = Model(build(HUMANOIDS[kind])[0]).with_clips(walk)
    assert limb_miss(walk, model.clips["Walk"], np.linspace(0, 1, 5)) < 1


def test_with_clips_from_refuses_a_clip_and_an_unknown_option():
    model = bundled_character()
    with pytest.raises(TypeError, match="call with_clips"):
        model.with_clips_from(model.clips["Walk"])
    with pytest.raises(TypeError, match="clips"):
        model.with_clips_from(model, clips=["Walk"])


def test_an_extracted_part_has_its_own_origin_and_axes_at_its_size():
    turned = from_axis_angle((0, 0, 1), [0, 1])
    rig = Rig(["armature", "slot"], [-1, 0], [(0, 0, 0), (30, 90, 0)], turned, [(0.01,) * 3, (2,) * 3])
    blade = trimesh.creation.box(bounds=[(-1, 0, -1), (1, 50, 1)])
    model = Model(rig, [Mesh.from_trimesh(blade, name="sword", node="slot"), blade])
    np.testing.assert_allclose(model.extract("sword").bounds, [(-0.02, 0, -0.02), (0.02, 1, 0.02)], atol=1e-6)
    with pytest.raises(KeyError, match="Did you mean 'sword'"):
        model.extract("swort")
    with pytest.raises(ValueError, match="'tunic' is skinned"):
        bundled_character().extract("tunic")


def test_a_clip_tells_its_travel():
    rig = bundled_character().rig
    glide = Clip("glide", rig, [Channel("root", "translation", [0, 2], [(1, 0, 0), (1, 0, 3)])])
    assert glide.travel == pytest.approx([0, 0, 3])
    assert glide.in_place().travel == pytest.approx([0, 0, 0], abs=1e-6)


def test_inspect_gives_the_speed_of_a_clip_that_travels(tmp_path, capsys):
    model = bundled_character()
    glide = Clip("glide", model.rig, [Channel("root", "translation", [0, 2], [(0, 0, 0), (0, 0, 3)])])
    model.with_clips(glide).save(tmp_path / "hero.glb")
    cli.main(["inspect", str(tmp_path / "hero.glb")])
    (line,) = (line for line in capsys.readouterr().out.splitlines() if "travels" in line)
    assert "glide" in line and "travels 1.5 a second" in line


def test_inspect_gives_no_speed_for_a_jump_that_takes_no_time():
    model = bundled_character()
    jump = Clip("jump", model.rig, [Channel("root", "translation", [0, 0], [(0, 0, 0), (0, 0, 3)])])
    lines = inspect._lines({"file": "hero"} | inspect.describe(model.with_clips(jump)))
    (line,) = (line for line in lines if "jump" in line)
    assert "0.000 s" in line and "travels" not in line


def test_a_joint_name_in_another_style_suggests_the_role():
    with pytest.raises(KeyError, match="Did you mean 'right_hand'"):
        build(MIXAMO)[0].index("hand_r")


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [(Idle(), "ProceduralPose"), (RootMotion, "Call it"), (Model(), "Attachment"), ("Walk", "play='Walk'")],
)
def test_spawn_refuses_what_is_no_component(mistake, advice):
    with pytest.raises(TypeError, match=advice):
        spawn(bundled_character(), mistake)
    assert not esper.get_component(AnimationPlayer)


@pytest.mark.filterwarnings("error")
def test_a_mover_warns_until_gameplay_is_installed():
    install()
    spawn(bundled_character(), CharacterMover())
    with pytest.warns(RuntimeWarning, match="CharacterMover, which does nothing until install_gameplay"):
        esper.process(0)
    install_gameplay()
    spawn(bundled_character(), CharacterMover())
    esper.process(0)


@pytest.mark.filterwarnings("error")
def test_a_one_shot_that_would_replace_a_state_machine_warns():
    install()
    hero = spawn(bundled_character(), StateMachine({"run": "Run"}))
    esper.process(0)
    player = esper.component_for_entity(hero, AnimationPlayer)
    player.play("Wave", loop=False, fade_out=0.1, priority=1)
    with pytest.warns(RuntimeWarning, match="pass priority=1"):
        player.play("Wave", loop=False, fade_out=0.1)


def test_saved_states_leave_the_loaded_games_targets_alone():
    look, camera = LookAt(7), FollowCamera(7)
    look.set_state(json.loads(json.dumps(LookAt(3, max_yaw=0.5).get_state())))
    camera.set_state(json.loads(json.dumps(FollowCamera(3, 9, offset=(0, 2, 0), yaw=1).get_state())))
    assert (look.target, look.max_yaw) == (7, 0.5)
    assert (camera.target, camera.distance, camera.offset, camera.yaw) == (7, 9, (0, 2, 0), 1)
    look.set_state(LookAt((1, 2, 3)).get_state())
    assert look.target == (1, 2, 3)


@pytest.mark.filterwarnings("ignore::engine_plugin.ModelWarning")
@pytest.mark.parametrize("name", ["Death_A", "Death_B", "Lie_Idle", "Sit_Floor_Idle"])
def test_a_man_lies_on_the_ground_in_the_stout_knights_clips(name):
    man = corpus.load("fbx/pab/arnaud.fbx").with_clips(corpus.load("gltf/Knight.glb").clips[name])
    pose = man.clips[name].sample(man.clips[name].duration)
    assert pose.joint_position("hips")[1] < 0.3
    assert abs(man.vertices(pose)[:, 1].min()) < 0.08
