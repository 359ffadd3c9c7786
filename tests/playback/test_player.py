"""Time, fades, the queue and sync groups."""

import math

import esper
import numpy as np
import pytest

from engine_plugin import Channel, Clip, Rig
from tests.support.rigs import BODY, Character, holding, sliding


def total_weight(character):
    return sum(track.weight for track in character.player.tracks)


def test_a_looping_clip_of_zero_length_holds_its_pose():
    character = Character(holding("pose", duration=0, arm=40))
    character.player.play("pose")
    assert character.run(0.1, 5, 0) == []
    assert character.angle("arm") == pytest.approx(40, abs=1e-3)


def test_a_one_shot_advanced_past_its_end_holds_its_last_frame():
    character = Character(sliding("once"))
    track = character.player.play("once", loop=False)
    assert not track.finished
    esper.process(1.5)
    assert (track.time, track.finished, character.player.current) == (1, True, track)
    assert character.x() == pytest.approx(1)


@pytest.mark.parametrize(
    ("loop", "speed", "dt", "wanted"),
    [
        (True, 1, 2.25, 0.25),
        (True, -1, 0.25, 0.75),
        (False, -2, 0.25, 0.5),
        ("ping_pong", 1, 1.25, 0.75),
        ("ping_pong", 1, 2.25, 0.25),
        ("ping_pong", -1, 1.25, 0.25),
        (True, 0, 9, 0),
        (True, 1, 7 * 86400 + 0.125, 0.125),
    ],
)
def test_time_follows_loop_mode_and_speed(loop, speed, dt, wanted):
    character = Character(sliding("a"))
    track = character.player.play("a", loop=loop, speed=speed)
    esper.process(dt)
    assert (track.time, character.x()) == pytest.approx((wanted, wanted), abs=1e-6)


def test_a_seek_beyond_the_clip_wraps_or_clamps():
    character = Character(sliding("a"))
    times = [
        character.player.add_track("a", time=1.25, loop=loop).time for loop in (True, False, "ping_pong")
    ]
    assert times == [0.25, 1, 0.75]


def test_a_fade_interrupted_twice_neither_pops_nor_loses_weight():
    character = Character(holding("a", arm=0), holding("b", arm=90))
    first = character.player.play("a")
    angles = []
    for tick in range(60):
        if tick in (5, 12):
            returned = character.player.play("b" if tick == 5 else "a", fade=0.5)
        esper.process(1 / 60)
        angles.append(character.angle("arm"))
        assert total_weight(character) == pytest.approx(1)
    assert max(angles) > 15
    assert np.abs(np.diff(angles)).max() < 3.5
    assert returned is first
    assert character.player.tracks == (first,)
    assert first.weight == 1


def test_playing_the_running_clip_every_frame_lets_it_go_on():
    character = Character(sliding("a", 2))
    for _ in range(10):
        track = character.player.play("a", fade=0.5)
        esper.process(0.1)
    assert (track.time, track.weight, len(character.player.tracks)) == pytest.approx((1, 1, 1))
    assert character.player.play("a", restart=True).time == 0


def test_playing_again_takes_a_new_speed_but_leaves_one_set_by_hand():
    character = Character(sliding("a"))
    track = character.player.play("a")
    track.speed = 3
    assert character.player.play("a").speed == 3
    assert character.player.play("a", speed=2).speed == 2


def test_a_finished_one_shot_plays_again_from_its_start():
    character = Character(sliding("hit"))
    character.player.play("hit", loop=False)
    esper.process(2)
    assert character.player.play("hit", loop=False).time == 0


def test_a_fade_to_a_clip_without_the_legs_eases_them_to_rest():
    character = Character(holding("legs", leg=60, arm=10), holding("arms", arm=50))
    character.player.play("legs")
    character.player.play("arms", fade=1)
    esper.process(0.5)
    assert (character.angle("leg"), character.angle("arm")) == pytest.approx((30, 30), abs=1e-3)
    esper.process(0.5)
    assert character.angle("leg") == pytest.approx(0, abs=1e-3)


def test_stop_on_every_frame_still_ends_on_time():
    character = Character(holding("a", arm=80))
    character.player.play("a")
    for tick in range(10):
        character.player.stop(fade=1)
        assert character.player.current is None
        esper.process(0.1)
        if tick == 4:
            assert character.angle("arm") == pytest.approx(40, abs=1e-3)
    assert (character.player.tracks, character.angle("arm")) == ((), 0)


def test_play_and_stop_keep_to_their_priority():
    character = Character(holding("a", arm=10), holding("b", arm=20), holding("c", arm=30))
    character.player.play("a")
    character.player.play("b", priority=1)
    character.player.play("c")
    assert [track.name for track in character.player.tracks] == ["c", "b"]
    character.player.stop(priority=1)
    assert character.player.current.name == "c"


def test_a_removed_track_cannot_touch_its_player():
    character = Character(holding("a", arm=10), holding("b", arm=20))
    old = character.player.play("a")
    character.player.play("b")
    old.weight, old.time, old.priority, old.mask = 1, 0.5, 3, "arm"
    old.stop()
    esper.process(0.1)
    assert character.angle("arm") == pytest.approx(20, abs=1e-3)
    with pytest.raises(ValueError, match="removed"):
        old.schedule(speed=2)


def test_queued_clips_start_at_the_very_moment_the_last_one_ends():
    character = Character(sliding("attack", 0.7), sliding("recover", 0.2), sliding("idle", 5))
    character.player.play("attack", loop=False)
    character.player.queue("recover", loop=False)
    character.player.queue("idle", fade=0.4)
    assert character.run(1.1) == ["finished attack", "finished recover"]
    current = character.player.current
    assert (current.name, current.time, current.weight) == ("idle", pytest.approx(0.2), pytest.approx(0.5))


def test_a_queue_waits_for_the_end_of_a_loop_and_play_empties_it():
    character = Character(sliding("a"), sliding("b"), sliding("c"))
    character.player.queue("a")
    esper.process(2.5)
    character.player.queue("b")
    esper.process(0.75)
    assert (character.player.current.name, character.x()) == ("b", pytest.approx(0.25))
    character.player.queue("a")
    character.player.play("c")
    esper.process(3)
    assert character.player.current.name == "c"


def test_a_queue_passes_through_a_clip_of_zero_length():
    character = Character(sliding("a"), holding("pose", 0, arm=5), sliding("b"))
    character.player.play("a", loop=False)
    character.player.queue("pose")
    character.player.queue("b")
    esper.process(1.5)
    assert character.x() == pytest.approx(0.5)


def test_fade_out_takes_a_one_shot_away_after_its_end():
    character = Character(holding("run", arm=10), holding("wave", arm=50))
    character.player.play("run")
    character.player.play("wave", priority=1, loop=False, fade_out=0.5)
    esper.process(1.25)
    assert character.angle("arm") == pytest.approx(30, abs=1e-3)
    esper.process(0.25)
    assert [track.name for track in character.player.tracks] == ["run"]


def test_a_synced_walk_and_run_share_one_phase():
    character = Character(sliding("walk", 1.0), sliding("run", 0.6))
    walk = character.player.add_track("walk", weight=0.5, time=0.25, sync="legs")
    run = character.player.add_track("run", weight=0.5, sync="legs")
    esper.process(1.0)  # a cycle of the mix lasts 0.8 s
    assert (walk.time, run.time / 0.6) == pytest.approx((0.5, 0.5))
    run.time = 0.06
    assert walk.time == pytest.approx(0.1)


def test_a_synced_crossfade_changes_pace_as_the_integral_says():
    character = Character(sliding("walk", 1.0), sliding("run", 0.6))
    character.player.play("walk", sync="legs")
    run = character.player.play("run", fade=0.5, sync="legs")
    esper.process(0.5)
    assert run.time / 0.6 == pytest.approx(0.5 * math.log(1 / 0.6) / 0.4, abs=1e-4)


def test_an_inertial_transition_keeps_pose_and_velocity_with_only_the_new_track():
    character = Character(sliding("a", 4, distance=8), sliding("b", 4, distance=-4))
    character.player.play("a")
    esper.process(1)
    track = character.player.play("b", fade=0.5, inertial=True)
    assert character.player.tracks == (track,)
    esper.process(0)
    assert character.x() == pytest.approx(2, abs=1e-5)
    esper.process(1 / 64)
    assert (character.x() - 2) * 64 == pytest.approx(2, abs=0.6)  # the cubic has only begun to bend
    esper.process(0.25 - 1 / 64)
    assert character.x() == pytest.approx(-0.25 + 2 * 0.5 + 3 * 0.5 * 0.125, abs=1e-4)
    esper.process(0.3)
    assert character.x() == pytest.approx(-0.55, abs=1e-6)


def test_an_inertial_transition_can_be_interrupted():
    character = Character(holding("a", arm=0), holding("b", arm=170), holding("c", arm=-60))
    character.player.play("a")
    angles = []
    for tick in range(70):
        if tick in (1, 20):
            character.player.play("b" if tick == 1 else "c", fade=0.6, inertial=True)
        esper.process(1 / 60)
        angles.append(character.angle("arm"))
    assert np.abs(np.diff(angles, 2)).max() < 3
    assert (max(angles) > 80, angles[-1]) == (True, pytest.approx(-60, abs=1e-3))


def test_wrong_names_raise_at_the_call_with_the_nearest():
    player = Character(sliding("Walking_A"), sliding("Running")).player
    with pytest.raises(KeyError, match=r"No clip named 'walk'.*'Walking_A'"):
        player.play("walk")
    with pytest.raises(KeyError, match=r"No joint named 'spin'.*'spine'"):
        player.play("Running", mask="spin")
    with pytest.raises(IndexError, match="2 clips"):
        player.play(2)
    assert player.tracks == ()


def test_a_clip_of_another_rig_is_refused_at_the_call():
    character = Character(sliding("a"))
    esper.process(0)
    foreign = Clip("alien", Rig(["x"], [-1]), [Channel("x", "scale", [0], [(2, 2, 2)])])
    with pytest.raises(ValueError, match=r"'alien' was made for another rig.*retarget"):
        character.player.play(foreign)


def test_a_clip_plays_on_a_matching_rig_with_other_proportions():
    tall = Rig(BODY.names, BODY.parents, BODY.rest_pose.translations * 2, morphs=BODY.morphs)
    character = Character(Clip("a", BODY, [Channel("leg", "translation", [0], [(0.1, -0.1, 0)])]), rig=tall)
    character.player.play("a")
    esper.process(0)
    assert (character.x("leg"), character.x("arm")) == pytest.approx((0.1, 0.6))


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_numbers_that_are_not_finite_never_reach_any_state(bad):
    character = Character(sliding("a"), sliding("b"))
    player = character.player
    track = player.play("a")
    esper.process(0.25)
    before = player.get_state()
    attempts = {
        "dt": [lambda: esper.process(bad)],
        "fade": [
            lambda: player.play("b", fade=bad),
            lambda: player.stop(bad),
            lambda: player.queue("b", fade=bad),
        ],
        "speed": [lambda: player.play("b", speed=bad), lambda: setattr(track, "speed", bad)],
        "weight": [lambda: player.add_track("b", weight=bad), lambda: track.schedule(weight=bad)],
        "time": [lambda: player.add_track("b", time=bad), lambda: setattr(track, "time", bad)],
        "at": [lambda: track.schedule(speed=2, at=bad)],
        "duration": [lambda: track.schedule(speed=2, duration=bad)],
        "priority_blend": [lambda: setattr(player, "priority_blend", bad)],
    }
    for name, calls in attempts.items():
        for call in calls:
            with pytest.raises(ValueError, match=f"^{name} must be a finite number"):
                call()
    assert player.get_state() == before
