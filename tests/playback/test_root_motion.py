import math

import esper
import numpy as np
import pytest

from engine_plugin import Channel, Clip, Rig, RootMotion
from tests.support.rigs import BODY, Character, X, Y, holding, turn


def striding(name="walk", distance=2.0, duration=1.0):
    places = [(0, 1, 0), (0, 1.1, distance / 2), (0, 1, distance)]
    return Clip(name, BODY, [Channel("root", "translation", [0, duration / 2, duration], places)])


def cornering():
    """Two metres ahead, and a quarter turn to the left."""
    turning = Channel("root", "rotation", [0, 1], [turn(Y, 0), turn(Y, 90)])
    return Clip("corner", BODY, [*striding().channels, turning])


@pytest.mark.parametrize("dt", [0.07, 0.35, 3.5])
@pytest.mark.parametrize("speed", [1, -1])
def test_the_total_is_exact_whatever_the_tick(dt, speed):
    character = Character(striding(), extra=[RootMotion()])
    character.player.play("walk", speed=speed)
    character.run(*[dt] * round(3.5 / dt))
    np.testing.assert_allclose(character.transform.position, (0, 0, 7 * speed), atol=1e-6)
    np.testing.assert_allclose(character.skeleton.joint_position("root"), (0, 1.1, 0), atol=1e-6)


def test_a_ping_pong_comes_back_to_its_start():
    character = Character(cornering(), extra=[RootMotion()])
    character.player.play(0, loop="ping_pong")
    character.run(*[0.4] * 10)
    np.testing.assert_allclose([*character.transform.position, character.transform.yaw], 0, atol=1e-6)


def test_a_seek_does_not_move_the_entity():
    character = Character(striding(), extra=[RootMotion()])
    character.player.play("walk").time = 0.8
    esper.process(0.1)
    assert character.transform.position[2] == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("seconds", "place"), [(1, (0, 0, 2)), (2, (2, 0, 2)), (3, (2, 0, 0)), (4001, (0, 0, 2))]
)
def test_each_loop_turns_the_next(seconds, place):
    character = Character(cornering(), extra=[RootMotion()])
    character.player.play(0)
    esper.process(seconds)
    np.testing.assert_allclose(character.transform.position, place, atol=1e-3)
    heading = seconds * math.pi / 2
    np.testing.assert_allclose(
        character.transform.forward, (math.sin(heading), 0, math.cos(heading)), atol=1e-3
    )


def test_joints_are_where_the_clip_put_them_under_a_turned_and_scaled_armature():
    rig = Rig(
        ["armature", "hips", "hand"],
        [-1, 0, 1],
        [(0, 0, 0), (5, 0, 100), (30, 0, 0)],
        [turn(X, -90), turn(X, 0), turn(X, 0)],
        [(0.01,) * 3, (1,) * 3, (1,) * 3],
    )
    channels = [
        Channel("hips", "translation", [0, 1], [(5, 0, 100), (80, -200, 90)]),
        Channel("hips", "rotation", [0, 1], [turn(X, 0), turn((0.6, 0, 0.8), 100)]),
    ]
    clip = Clip("swerve", rig, channels)
    moved, plain = Character(clip, rig=rig, extra=[RootMotion()]), Character(clip, rig=rig)
    for character in (moved, plain):
        character.transform.yaw, character.transform.scale = 1.0, 2.0
        character.player.play(0, loop=False)
    for _ in range(9):
        esper.process(0.11)
        got, wanted = (c.skeleton.joint_position("hand", "world") for c in (moved, plain))
        np.testing.assert_allclose(got, wanted, atol=2e-4)
    assert np.linalg.norm(moved.transform.position) > 3


def test_travel_is_blended_by_weight_among_the_clips_that_key_it():
    clips = striding("walk", 2), striding("run", 6), holding("wave", arm=90), striding("lunge", 50)
    character = Character(*clips, extra=[RootMotion()])
    character.player.add_track("walk", weight=3)
    character.player.add_track("run", weight=1)
    character.player.add_track("wave", weight=5)
    character.player.add_track("lunge", priority=1, mask="spine")
    esper.process(1)
    assert character.transform.position[2] == pytest.approx(3)


def test_a_fade_in_travels_the_integral_of_its_weight():
    character = Character(striding(), extra=[RootMotion()])
    character.player.play("walk", fade=1)
    esper.process(2)
    assert character.transform.position[2] == pytest.approx(3, abs=1e-6)


def test_the_game_can_take_the_motion_for_its_own_physics():
    motion = RootMotion("root", apply=False, vertical=True)
    character = Character(cornering(), extra=[motion])
    character.player.play(0)
    esper.process(0.5)
    np.testing.assert_allclose([*motion.translation, motion.turn], (0, 0.1, 1, math.pi / 4), atol=1e-5)
    np.testing.assert_allclose(character.skeleton.joint_position("root", "world"), (0, 1, 0), atol=1e-6)
    esper.process(0)
    assert not motion.translation.any()


def test_a_clip_that_only_sways_keeps_its_sway():
    sway = Clip(
        "sway", BODY, [Channel("root", "translation", [0, 1, 2], [(0, 1, 0), (0.1, 1, 0), (0, 1, 0)])]
    )
    character = Character(sway, extra=[RootMotion()])
    character.player.play(0)
    esper.process(1)
    assert (character.x("root"), character.transform.position[0]) == pytest.approx((0.1, 0))


def test_removing_the_component_gives_the_travel_back_to_the_pose():
    character = Character(striding(), extra=[RootMotion()])
    character.player.play(0)
    esper.process(0.25)
    esper.remove_component(character.entity, RootMotion)
    esper.process(0.25)
    assert (character.skeleton.joint_position("root")[2], character.transform.position[2]) == pytest.approx(
        (1, 0.5)
    )


def test_a_clip_in_place_loses_its_travel_and_keeps_its_sway():
    places = [(4, 1, 3), (4.2, 1.1, 4), (4, 1, 5)]
    clip = Clip("walk", BODY, [Channel("root", "translation", [0, 0.5, 1], places)]).in_place()
    got = [clip.sample(time).joint_position("root") for time in (0, 0.5, 1)]
    np.testing.assert_allclose(got, [(-0.1, 1, 0), (0.1, 1.1, 0), (-0.1, 1, 0)], atol=1e-6)


def test_a_wrong_joint_is_reported_and_the_clip_still_plays():
    character = Character(striding(), extra=[RootMotion("rot")])
    character.player.play(0)
    with pytest.raises(KeyError, match=r"entity 1: No joint named 'rot'.*'root'"):
        esper.process(0.25)
    assert character.skeleton.joint_position("root")[2] == pytest.approx(0.5)


def gait(duration=0.8, cycles=1.0, curve=0.0, phase=0.7, joint="root", rig=BODY):
    """2 m/s along an arc of `curve` degrees, on a pelvis that sways by 15° and 4 cm."""
    times = np.linspace(0, duration, 49)
    sway, heading = (
        np.sin(2 * np.pi * cycles * times / duration + phase),
        np.radians(curve) * times / duration,
    )
    middles = (heading[1:] + heading[:-1]) / 2
    steps = 2 * np.diff(times)[:, None] * np.column_stack([np.sin(middles), 0 * middles, np.cos(middles)])
    aside = 0.04 * sway[:, None] * np.column_stack([np.cos(heading), 0 * heading, -np.sin(heading)])
    places = (
        rig.rest_pose.translations[rig.index(joint)] + np.vstack([[0, 0, 0], steps.cumsum(axis=0)]) + aside
    )
    channels = [
        Channel(joint, "translation", times, places),
        Channel(joint, "rotation", times, [turn(Y, angle) for angle in np.degrees(heading) + 15 * sway]),
        Channel("leg", "rotation", times, [turn(X, 30 * angle) for angle in sway]),
    ]
    return Clip(f"gait {duration}", rig, channels)


@pytest.mark.parametrize("cycles", [1, 3, 2.4])
def test_a_straight_clip_goes_straight_whenever_it_is_stopped_or_blended(cycles):
    random, clips = np.random.default_rng(0), (gait(0.8 * cycles, cycles), gait(0.5, phase=2))
    character = Character(*clips, holding("stand", root=0), extra=[RootMotion()])
    for _ in range(40):
        character.player.play(int(random.integers(3)), fade=random.choice([0, 0.3]), restart=True)
        character.run(random.uniform(0.1, 1))
    x, _, z = character.transform.position
    assert character.transform.yaw == 0 and z > 20
    assert abs(x) < (1e-4 if cycles != 2.4 else 0.02 * z)  # That cut itself ends to one side.


def test_the_sway_stays_in_the_pose():
    moved, plain = Character(gait(), extra=[RootMotion()]), Character(gait())
    for character in (moved, plain):
        character.player.play(0)
    gaps = []
    for _ in range(15):
        esper.process(0.05)
        gaps.append(np.subtract(*(c.skeleton.joint_position("arm", "world") for c in (moved, plain))))
    assert np.ptp(gaps, axis=0).max() < 1e-4


@pytest.mark.parametrize(("cycles", "curve"), [(1, 6), (1, -45), (5, 120)])
def test_a_curve_turns_evenly_under_its_sway(cycles, curve):
    character = Character(gait(0.8 * cycles, cycles, curve), extra=[RootMotion()])
    character.player.play(0)
    for tick in range(1, 21):
        esper.process(0.04 * cycles)
        assert math.degrees(character.transform.yaw) == pytest.approx(curve * tick / 20, abs=1)
    assert math.degrees(character.transform.yaw) == pytest.approx(curve, abs=1e-3)


def test_a_slalom_turns_although_it_ends_as_it_began():
    times = np.linspace(0, 8, 161)
    heading = np.radians(50) * np.sin(2 * np.pi * times / 8)
    places = (0, 1, 0) + 0.1 * np.column_stack([np.sin(heading), 0 * times, np.cos(heading)]).cumsum(axis=0)
    turns = [turn(Y, angle) for angle in np.degrees(heading)]
    clip = Clip(
        "slalom",
        BODY,
        [Channel("root", "translation", times, places), Channel("root", "rotation", times, turns)],
    )
    character = Character(clip, extra=[RootMotion()])
    character.player.play(0)
    esper.process(2)
    assert math.degrees(character.transform.yaw) == pytest.approx(50, abs=3)


def test_a_turn_on_the_spot_keeps_its_timing():
    keys = [turn(Y, angle) for angle in (0, -5, 100, 90, 90)]
    character = Character(
        Clip("turn", BODY, [Channel("root", "rotation", [0, 0.1, 0.3, 0.4, 3], keys)]), extra=[RootMotion()]
    )
    character.player.play(0, loop=False)
    esper.process(0.4)
    assert math.degrees(character.transform.yaw) == pytest.approx(90, abs=0.01)


ROOTED = Rig(
    ["floor", "root", "spine", "leg"], [-1, 0, 1, 1], [(0, 0, 0), (0, 1, 0), (0, 0.5, 0), (0.1, -0.1, 0)]
)


@pytest.mark.parametrize(
    ("floor", "hips", "travel"),
    [
        ([(0, 0, 0), (0.01, 0.03, 0), (0, 0, 0)], (3, 0, 0), (3, 0, 0)),
        ([(0, 0, 0), (0, 0, 0.5), (0, 0, 1)], (0, 0, 1), (0, 0, 2)),
        ([(0, 0, 0), (0, 0, 1), (0, 0, 2)], (0.1, 0, 0.2), (0, 0, 2)),
    ],
    ids=["beneath a bob", "shared", "a lean on a travelling root"],
)
def test_travel_is_found_wherever_it_is_keyed(floor, hips, travel):
    channels = [
        Channel("floor", "translation", [0, 0.5, 1], floor),
        Channel("root", "translation", [0, 1], [(0, 1, 0), np.add((0, 1, 0), hips)]),
    ]
    clip = Clip("go", ROOTED, channels)
    character = Character(clip, rig=ROOTED, extra=[RootMotion()])
    character.player.play(0)
    esper.process(2)
    np.testing.assert_allclose([clip.travel, character.transform.position / 2], [travel] * 2, atol=1e-5)


def test_a_turn_is_found_beneath_a_root_that_bobs():
    channels = [
        Channel("floor", "translation", [0, 0.5, 1], [(0, 0, 0), (0, 0.02, 0), (0, 0, 0)]),
        Channel("root", "rotation", [0, 1], [turn(Y, 0), turn(Y, 90)]),
    ]
    character = Character(Clip("turn", ROOTED, channels), rig=ROOTED, extra=[RootMotion()])
    character.player.play(0)
    esper.process(1.5)
    assert math.degrees(character.transform.yaw) == pytest.approx(135, abs=0.01)
