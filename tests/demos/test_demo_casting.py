"""How the demo prepares a stranger's model."""

import math

import esper
import numpy as np
import pytest

from engine_plugin import (
    Channel,
    Clip,
    Model,
    Transform,
    bundled_character,
    from_axis_angle,
    install_gameplay,
    skinned_vertices,
)
from engine_plugin.demos.support import fitting
from engine_plugin.demos.support.casting import cast, find_clip
from engine_plugin.demos.support.hero import Hero
from engine_plugin.demos.support.strides import delayed
from tests.support import corpus


def named(*names):
    ours = bundled_character()
    return Model(ours.rig, ours.meshes, [ours.clips["Walk"].renamed(name) for name in names])


def misplaced(model, rotation):
    """As another tool might have written it: turned, in centimetres, and away from the origin."""
    return fitting._rooted(model, Transform((30, -200, 50), rotation, 100))


@pytest.mark.parametrize(
    ("part", "names", "best"),
    [
        ("walk", ["Walk_Formal_Loop", "WalkBackwards", "Walk_Loop"], "Walk_Loop"),
        ("walk", ["Walking_B", "Walking_A"], "Walking_A"),
        ("walk", ["Sidewalk", "Armature|WALK01"], "Armature|WALK01"),
        ("run", ["Sprint", "Grunt", "RunLeft", "JogFwd"], "JogFwd"),
        ("idle", ["2H_Melee_Idle", "Lie_Idle", "Idle"], "Idle"),
        ("idle", ["Sit_Idle", "Stand_Up"], None),
    ],
)
def test_the_plainest_clip_of_a_name_is_found(part, names, best):
    assert getattr(find_clip(named(*names), part), "name", None) == best


def test_flags_choose_clips_by_name_or_index_and_ours_fill_the_gaps():
    found = cast(named("Walk", "Shuffle", "Hum"), {"walk": "Shuffle", "idle": "2"})
    assert found.clips == {"idle": "Hum", "walk": "Shuffle", "run": "Run (ours)", "wave": "Wave (ours)"}


def test_measured_speeds_and_footfalls_are_those_that_our_clips_were_made_for():
    ours = bundled_character()
    bare = [Clip(clip.name, ours.rig, clip.channels) for clip in ours.clips]
    found = cast(Model(ours.rig, ours.meshes, bare), {})
    assert found.paces == pytest.approx({"Walk": 1.4, "Run": 4}, rel=0.01)
    for name in found.paces:
        made, measured = (dict(model.clips[name].markers) for model in (ours, found.model))
        assert made.keys() == measured.keys()
        assert max(abs(math.remainder(made[n] - measured[n], ours.clips[name].duration)) for n in made) < 0.05


def test_a_walk_that_travels_and_a_run_on_the_other_foot_are_brought_into_line():
    ours = bundled_character()
    walk, run = ours.clips["Walk"], ours.clips["Run"]
    onward = Channel("root", "translation", [0, 1], [(0, 0, 0), (0, 0, 1.4)])
    found = cast(ours.with_clips(Clip("Walk", ours.rig, [*walk.channels, onward]), delayed(run, 0.35)), {})
    assert found.paces["Walk"] == pytest.approx(1.4, rel=0.02)
    for clip in walk, run:
        got, wanted = (
            c.sample(0.1).joint_position("left_foot") for c in (found.model.clips[clip.name], clip)
        )
        assert math.dist(got, wanted) < 0.1


@pytest.mark.parametrize(
    "rotation", [from_axis_angle((0, 1, 0), math.pi), from_axis_angle((1, 0, 0), math.pi / 2)]
)
def test_a_humanoid_is_stood_up_scaled_and_faced_forward(rotation):
    ours = bundled_character()
    found = cast(misplaced(ours, rotation), {}).model
    got, wanted = (model.vertices(model.clips["Run"].sample(0.2)) for model in (found, ours))
    assert np.abs(got - wanted).max() < 0.02


@pytest.mark.parametrize("quarters", [0, 1, 2])
def test_a_fox_is_faced_the_way_that_it_walks(quarters):
    found = cast(
        misplaced(corpus.load("gltf/Fox.glb"), from_axis_angle((0, 1, 0), quarters * math.pi / 2)), {}
    )
    assert found.clips == {"idle": "Survey", "walk": "Walk", "run": "Run"} and len(found.feet) == 4
    assert found.model.rig.rest_pose.joint_position("b_Head_05")[2] > 0.4
    assert abs(found.model.bounds[0, 1]) < 0.02 and 1.5 < np.ptp(found.model.bounds[:, 2]) < 2


def test_the_knight_keeps_one_thing_in_each_hand_and_waits_with_its_own_idle():
    found = cast(corpus.load("gltf/Knight.glb"), {})
    gear = {mesh.name for mesh in found.model.meshes if not mesh.name.startswith("Knight")}
    assert gear == {"1H_Sword", "Round_Shield"} and len(found.model.meshes) == 10
    assert [found.clips[part] for part in ("idle", "walk", "run")] == ["Idle", "Walking_A", "Running_A"]
    install_gameplay()
    hero = Hero(found)
    for _ in range(6):
        esper.process(0.5)
    assert hero.player.current.name == "Idle"


@pytest.mark.parametrize(
    "expected", [e for e in corpus.expectations("gltf", "fbx", "x", "bvh") if "6100" not in e.id]
)
def test_every_model_of_the_corpus_can_play_the_hero(expected):
    install_gameplay()
    hero = Hero(cast(corpus.load(expected["model"]), {}))
    hero.mover.wish = hero.cast.run_speed, 0, 0
    hero.wave()
    for _ in range(5):
        hero.animate(0.2)
        esper.process(0.2)
    offsets = skinned_vertices(hero.entity) - hero.transform.position
    assert hero.machine.state == "run" and 0.01 < np.abs(offsets).max() < 4
