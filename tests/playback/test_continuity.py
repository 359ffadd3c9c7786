"""Blends whose poses pass 180° apart."""

import copy
import itertools
import json

import esper
import numpy as np
import pytest

from engine_plugin import AnimationPlayer, Channel, Clip, Rig
from tests.support.rigs import BODY, Character, X, Y, Z, degrees_between, holding, turn

DT = 1 / 60


def spinning(axis=X, duration=1.0, joints=("root",), rig=BODY):
    times = np.linspace(0, duration, 13)
    keys = [turn(axis, angle) for angle in np.linspace(0, 360, 13)]
    return Clip("spin", rig, [Channel(joint, "rotation", times, keys) for joint in joints])


def rotations(character, ticks, joint="root"):
    found = []
    for _ in range(ticks):
        esper.process(DT)
        found.append(character.skeleton.joint_rotation(joint, "parent"))
    return found


def fastest(found):
    return max(itertools.starmap(degrees_between, itertools.pairwise(found)))


@pytest.mark.parametrize("fade", [0.25, 0.6, 2.0])
@pytest.mark.parametrize("into", ["still", None])
def test_a_fade_out_of_a_spin_never_flips_and_ends_on_time(fade, into):
    random = np.random.default_rng(1)
    for start in np.linspace(0, 0.6, 12, endpoint=False):
        axis = random.normal(size=3)
        character = Character(spinning(axis / np.linalg.norm(axis), 0.6), holding("still", axis=Y, root=25))
        character.player.play("spin").time = start
        found = rotations(character, 2)
        character.player.play(into, fade=fade) if into else character.player.stop(fade)
        found += rotations(character, round(fade / DT) + 1)
        assert fastest(found) < 40
        assert degrees_between(found[-1], turn(Y, 25 if into else 0)) < 0.01
        esper.delete_entity(character.entity, immediate=True)


@pytest.mark.parametrize("weight", [0.2, 0.5, 0.8])
@pytest.mark.parametrize("options", [{}, {"priority": 1}, {"additive": True}], ids=str)
def test_a_lasting_blend_with_a_spin_is_continuous(weight, options):
    character = Character(spinning(), holding("still", root=10))
    character.player.add_track("still", weight=1 if options else 1 - weight)
    character.player.add_track("spin", weight=weight, **options)
    assert fastest(rotations(character, 200)) < 20  # The spin is 6° a tick, and a flip 56° or more.


def test_three_tracks_and_joints_beyond_the_first_sixteen():
    rig = Rig([f"j{n}" for n in range(40)], [-1] + [0] * 39)
    poses = [
        Clip(f"pose {a}", rig, [Channel(37, "rotation", [0], [turn(Z, a)])], duration=1) for a in (0, 20)
    ]
    character = Character(spinning(joints=range(1, 40), rig=rig), *poses, rig=rig)
    for clip, weight in zip(character.player.clips, (0.5, 0.3, 0.2), strict=True):
        character.player.add_track(clip, weight=weight)
    assert fastest(rotations(character, 130, "j37")) < 20


def test_a_blend_that_stays_short_of_180_degrees_is_the_plain_one():
    swing = Clip(
        "swing", BODY, [Channel("root", "rotation", [0, 1, 2], [turn(Z, a) for a in (100, 176, 100)])]
    )
    character = Character(swing, holding("still", root=0))
    character.player.add_track("still")
    character.player.add_track("swing")
    for tick in range(1, 120):
        esper.process(DT)
        assert character.angle("root") == pytest.approx((176 - 76 * abs(tick * DT - 1)) / 2, abs=0.01)


def test_a_paused_blend_settles_on_the_short_arc():
    character = Character(spinning(Z), holding("still", root=0))
    character.player.add_track("still")
    spin = character.player.add_track("spin")
    rotations(character, 32)
    spin.speed = 0
    assert abs(character.angle("root") + 84) > 90
    rotations(character, 20)
    assert character.angle("root") == pytest.approx(-84, abs=0.01)


@pytest.mark.parametrize("ticks", [29, 30, 34])
def test_a_saved_or_copied_player_goes_through_a_flip_the_same_way(ticks):
    clips = spinning(), holding("still", root=10)
    first, loaded, copied = (Character(*clips) for _ in range(3))
    first.player.add_track("still")
    first.player.add_track("spin")
    rotations(first, ticks)
    loaded.player.set_state(json.loads(json.dumps(first.player.get_state())))
    esper.add_component(copied.entity, copy.deepcopy(first.player), AnimationPlayer)
    for _ in range(25):
        esper.process(DT)
        for other in (loaded, copied):
            np.testing.assert_allclose(other.skeleton.pose.matrices, first.skeleton.pose.matrices, atol=1e-6)


def test_an_inertial_transition_leaves_from_the_pose_that_shows_during_a_flip():
    character = Character(spinning(), holding("still", root=10))
    character.player.add_track("still")
    character.player.add_track("spin")
    found = rotations(character, 33)
    character.player.play("still", fade=0.5, inertial=True)
    assert fastest(found + rotations(character, 40)) < 20
