import esper
import pytest

from tests.support.rigs import Character, sliding


@pytest.mark.parametrize("ease", [False, True])
@pytest.mark.parametrize("ticks", [1, 7, 480])
def test_position_follows_the_integral_of_a_speed_change(ease, ticks):
    character = Character(sliding("long", 100))
    track = character.player.add_track("long", time=50)
    track.schedule(speed=-10, at=10, duration=5, ease=ease)
    character.run(*[16 / ticks] * ticks)
    assert (track.time, track.speed) == pytest.approx((50 + 10 + 5 * (1 - 10) / 2 - 10, -10), abs=1e-7)


@pytest.mark.parametrize(
    ("ease", "share", "area"), [(False, 0.25, 1 / 32), (True, 0.15625, 1 / 64 - 1 / 512)]
)
def test_a_quarter_of_the_way_through_a_change(ease, share, area):
    character = Character(sliding("long", 100))
    track = character.player.add_track("long", speed=0, weight=0)
    track.schedule(speed=1, weight=1, at=1, duration=4, ease=ease)
    character.player.schedule(priority_blend=0, at=1, duration=4, ease=ease)
    esper.process(2)
    assert (track.speed, track.weight, character.player.priority_blend) == pytest.approx(
        (share, share, 1 - share)
    )
    assert track.time == pytest.approx(4 * area)


def test_time_and_enabled_change_at_their_moment_within_a_tick():
    character = Character(sliding("long", 100))
    track = character.player.add_track("long")
    track.schedule(time=50, at=1)
    track.schedule(enabled=False, at=3)
    track.schedule(enabled=True, at=7)
    esper.process(10)
    assert track.time == pytest.approx(55)


def test_a_gradual_change_of_time_scrubs_there_and_plays_on():
    character = Character(sliding("long", 100, markers={"passed": 15}))
    track = character.player.add_track("long", time=20)
    track.schedule(time=10, duration=2)
    assert character.run(1.5) == ["passed"]
    assert track.time == pytest.approx(12.5)
    esper.process(1.5)
    assert track.time == pytest.approx(11)


def test_cancel_drops_a_waiting_change_and_halts_a_running_one():
    character = Character(sliding("a"))
    track = character.player.add_track("a")
    waiting, running = track.schedule(speed=5, at=2), track.schedule(weight=0, duration=4)
    esper.process(1)
    waiting.cancel()
    running.cancel()
    esper.process(9)
    assert (track.speed, track.weight) == (1, 0.75)


def test_a_later_change_takes_over_from_where_the_earlier_one_has_got():
    character = Character(sliding("a"))
    track = character.player.add_track("a", speed=0)
    earlier = track.schedule(speed=10, duration=10)
    track.schedule(speed=0, at=4, duration=2)
    esper.process(4.5)
    earlier.cancel()
    esper.process(0.5)
    assert track.speed == pytest.approx(2)


def test_a_planned_weight_does_not_bring_back_a_stopped_track():
    character = Character(sliding("a"))
    character.player.add_track("a").schedule(weight=1, at=0.5)
    character.player.stop(fade=1)
    esper.process(2)
    assert character.player.tracks == ()


def test_the_priority_blend_moves_the_pose_of_a_paused_character():
    character = Character(sliding("low", distance=1), sliding("high", distance=3))
    for priority in (0, 1):
        character.player.add_track(priority, time=1, speed=0, loop=False, priority=priority)
    character.player.schedule(priority_blend=0, duration=1)
    character.run(0.25, 0.25)
    assert character.x() == pytest.approx(2)


def test_a_queue_that_is_fed_on_every_frame_is_refused_at_its_limit():
    character = Character(sliding("a"))
    character.player.play("a")
    for _ in range(10_000):
        character.player.queue("a")
    with pytest.raises(ValueError, match="10,000"):
        character.player.queue("a")
