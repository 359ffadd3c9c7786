"""Lining up the clips of a sync group."""

import itertools
import json

import esper
import numpy as np
import pytest

from engine_plugin import BlendSpace1D, Channel, Clip, RootMotion, State, StateMachine, bundled_character
from tests.support import corpus
from tests.support.rigs import Character, sliding

WALK = sliding("walk", 1.0, markers={"left": 0.1, "right": 0.6})
LIMP = sliding("limp", 2.0, markers={"left": 1.6, "right": 0.2})  # From left to right takes 0.6 s.
TWICE = sliding("twice", 1.6, markers={"right": [0.1, 0.9], "left": [0.5, 1.3]})


def group(*clips, weights=None, **options):
    character = Character(*clips, rig=clips[0].rig)
    weights = weights or [1] * len(clips)
    tracks = [
        character.player.add_track(c, weight=w, sync="a", **options)
        for c, w in zip(clips, weights, strict=True)
    ]
    return character, tracks


def shifted(clip, share):
    """The same loop without markers, starting `share` of the way through."""
    times = np.linspace(0, clip.duration, 61)
    poses = [clip.sample((time + share * clip.duration) % clip.duration) for time in times]
    channels = [Channel(j, "rotation", times, [p.rotations[j] for p in poses]) for j in range(len(clip.rig))]
    channels += [
        Channel(j, "translation", times, [p.translations[j] for p in poses]) for j in range(len(clip.rig))
    ]
    return Clip(f"{clip.name} {share}", clip.rig, channels)


@pytest.mark.parametrize("ticks", [1, 7, 100])
def test_shared_markers_are_reached_together_and_each_step_takes_the_mean_time(ticks):
    character, (walk, limp) = group(WALK, LIMP)
    walk.time = 0.1
    assert limp.time == pytest.approx(1.6)
    character.run(*[(0.5 + 0.6) / 2 / ticks] * ticks)
    assert (walk.time, limp.time) == pytest.approx((0.6, 0.2))
    character.run(*[((0.5 + 1.4) / 2 + 3 * 1.5) / ticks] * ticks)
    assert (walk.time, limp.time) == pytest.approx((0.1, 1.6))


def test_the_only_clip_with_weight_plays_as_it_was_made():
    character, (_, limp) = group(WALK, LIMP, weights=[0, 1])
    limp.time = 0
    for tick in range(1, 19):
        character.run(0.1)
        assert limp.time == pytest.approx(0.1 * tick)


def test_a_clip_of_two_cycles_loops_half_as_often():
    character, (walk, twice) = group(WALK, TWICE)
    walk.time = 0.1
    times = []
    for _ in range(4):
        character.run(0.45)
        times += [walk.time, twice.time]
    assert times == pytest.approx([0.6, 0.9, 0.1, 1.3, 0.6, 0.1, 0.1, 0.5])


@pytest.mark.parametrize("offset", [0, 0.1, -0.2])
@pytest.mark.parametrize("speed", [1, -1])
def test_markers_fire_once_each_however_the_lead_changes(offset, speed):
    random = np.random.default_rng(0)
    character, tracks = group(WALK, LIMP, TWICE, speed=speed)
    tracks[1].sync_offset = offset
    names, before, laps = [], tracks[0].time, 0
    for _ in range(1500):
        for track in tracks:
            track.weight = random.random()
        names += [name for name in character.run(random.uniform(0, 0.06)) if "looped" not in name]
        laps, before = laps + ((tracks[0].time - before) * speed < 0), tracks[0].time
    assert all(a != b for a, b in itertools.pairwise(names))
    assert laps > 20 and abs(len(names) - 2 * laps) <= 2


def test_an_offset_puts_a_track_ahead_and_a_new_one_is_eased_into():
    character = Character(sliding("a", 1), sliding("b", 2))
    a = character.player.add_track("a", sync="g")
    b = character.player.add_track("b", sync="g", sync_offset=0.25)
    character.run(0.3)
    assert (a.time, b.time) == pytest.approx((0.2, 0.9))
    b.sync_offset = 0.5
    assert b.time == pytest.approx(0.9)
    character.run(*[0.1] * 15)
    assert (a.time, b.time) == pytest.approx((0.2, 1.4))
    state = json.loads(json.dumps(character.player.get_state()))
    character.player.set_state(state)
    assert [track.sync_offset for track in character.player.tracks] == [0, 0.5]
    with pytest.raises(ValueError, match="pass sync too"):
        character.player.play("a", sync_offset=0.5)


def test_blend_spaces_and_states_take_offsets():
    space = BlendSpace1D({0: "a", 1: ("b", 1, 0.5)}, value=0.5)
    machine = StateMachine({"b": State("b", sync="g", sync_offset=0.25)}, priority=1)
    character = Character(sliding("a", 1), sliding("b", 2), extra=[space])
    other = Character(sliding("a", 1), sliding("b", 2), extra=[machine])
    other.player.play("a", sync="g")
    character.run(0.3)
    assert [track.time for track in character.player.tracks] == pytest.approx([0.2, 1.4])
    assert [track.time for track in other.player.tracks] == pytest.approx([0.2, 0.9])


def test_one_shots_start_and_end_together_and_meet_at_their_marker():
    quick, slow = sliding("quick", 1, markers={"hit": 0.2}), sliding("slow", 2, markers={"hit": 1.4})
    character, tracks = group(quick, slow, loop=False)
    assert character.run(0.5, 0.3001) == ["hit"]
    assert [track.time for track in tracks] == pytest.approx([0.2, 1.4], abs=1e-3)
    character.run(0.7)
    assert all(track.finished for track in tracks)


@pytest.mark.parametrize("share", [0.2, 0.5, 0.85])
def test_gaits_that_start_on_different_feet_are_lined_up_by_their_contacts(share):
    walk = bundled_character().clips["Walk"]
    character, (plain, late) = group(shifted(walk, 0), shifted(walk, share))
    for _ in range(12):
        character.run(0.13)
        assert abs((late.time + share - plain.time + 0.5) % 1 - 0.5) < 0.02


def test_a_real_walk_and_run_do_not_fight():
    model = corpus.load("gltf/quaternius/AnimationLibrary_Godot_Standard.gltf")
    walk, jog = model.clips["Walk_Loop"], shifted(model.clips["Jog_Fwd_Loop"], 0.5)

    def stride(*clips):
        character, ahead = group(*clips)[0], []
        for _ in range(60):
            character.run(1 / 40)
            ahead.append(character.skeleton.joint_position("left_foot")[2])
        return np.ptp(ahead)

    assert stride(walk, jog) > 0.9 * min(stride(walk), stride(jog))


@pytest.mark.parametrize(
    ("file", "idle", "gait"),
    [
        ("gltf/quaternius/AnimationLibrary_Godot_Standard.gltf", "Idle_Loop", "Walk_Loop"),
        ("gltf/Fox.glb", "Survey", "Walk"),
    ],
)
def test_an_idle_and_a_gait_each_keep_their_own_pace(file, idle, gait):
    clips = corpus.load(file).clips
    character, tracks = group(clips[idle], clips[gait], weights=[0.7, 0.3])
    character.run(*[0.1] * 5)
    assert [track.time for track in tracks] == pytest.approx([0.5, 0.5])


def test_gaits_stay_in_step_beside_an_idle_and_the_speed_is_the_value():
    idle, slow, fast = (
        sliding("idle", 5, "root", 0),
        sliding("slow", 1, "root", 1),
        sliding("fast", 0.5, "root", 2),
    )
    space = BlendSpace1D({0: "idle", 1: "slow", 4: "fast"}, value=0.4)
    character = Character(idle, slow, fast, extra=[space, RootMotion()])
    character.run(*[0.1] * 23)
    assert character.transform.position[0] == pytest.approx(0.4 * 2.3)
    assert [track.time for track in character.player.tracks] == pytest.approx([2.3, 0.3, 0.15])


def test_a_third_clip_that_comes_and_goes_leaves_the_others_in_step():
    odd = sliding("odd", 1, markers={"left": 0.5})
    character, (walk, limp, _) = group(WALK, LIMP, odd)
    character.run(0.37)
    character.player.tracks[2].stop()
    character.run(*[0.1] * 30)
    esper.process(0)
    share = (walk.time - 0.1) % 1
    assert limp.time == pytest.approx((1.6 + np.interp(share, [0, 0.5, 1], [0, 0.6, 2])) % 2)
