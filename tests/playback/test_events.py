import esper
import pytest

from engine_plugin import Clip
from tests.support.rigs import BODY, Character, sliding

MARKERS = {"first": 0, "middle": 0.5, "last": 1}
PASS = ["first", "middle", "last", "looped a"]


def marked(**options):
    character = Character(sliding("a", markers=MARKERS), sliding("b", markers={"other": 0.25}))
    return character, character.player.play("a", **options)


@pytest.mark.parametrize("ticks", [1, 3, 7, 180])
def test_each_marker_comes_once_per_pass(ticks):
    character, _ = marked()
    assert character.run(*[3 / ticks] * ticks) == PASS * 3


@pytest.mark.parametrize("ticks", [1, 120])
def test_reverse_play_meets_the_markers_in_reverse(ticks):
    character, _ = marked(speed=-1)
    assert character.run(*[2 / ticks] * ticks) == ["last", "middle", "first", "looped a"] * 2


@pytest.mark.parametrize("ticks", [1, 9])
def test_a_ping_pong_meets_a_marker_at_its_turn_once(ticks):
    character, _ = marked(loop="ping_pong")
    assert character.run(*[2.25 / ticks] * ticks) == [*PASS, "middle", "first", "looped a"]


def test_a_one_shot_finishes_once():
    character, _ = marked(loop=False)
    assert character.run(*[1 / 60] * 60) == ["first", "middle", "last", "finished a"]
    assert character.run(1, 0, 5) == []


def test_a_one_shot_of_zero_length_raises_its_marker_and_finishes():
    character = Character(Clip("snap", BODY, markers={"now": 0}))
    character.player.play("snap", loop=False)
    assert character.run(0.1, 0.1) == ["now", "finished snap"]


def test_a_pause_on_a_marker_does_not_repeat_it():
    character, track = marked()
    assert character.run(0.5) == ["first", "middle"]
    track.speed = 0
    assert character.run(0.1, 0, 0.1) == []
    track.speed = 1
    assert character.run(0, 0.1) == []


def test_a_seek_raises_nothing_on_the_way():
    character, track = marked()
    track.time = 0.75
    assert character.run(0.1) == []


def test_a_speed_that_changes_sign_within_a_tick_passes_a_marker_both_ways():
    character, track = marked()
    track.time = 0.25
    track.schedule(speed=-1, duration=2)  # out to 0.75, and back
    assert character.run(2) == ["middle", "middle"]


def test_events_of_several_tracks_come_in_order_and_weightless_tracks_are_silent():
    character, _ = marked()
    other = character.player.add_track("b")
    assert character.run(0.75) == ["first", "other", "middle"]
    other.weight = 0
    assert "other" not in character.run(1)


def test_a_marker_on_the_first_frame_of_a_fade_in_comes():
    character, _ = marked(fade=0.5)
    assert character.run(0.01) == ["first"]


def test_a_sync_group_raises_the_markers_of_its_heaviest_track():
    character = Character(
        sliding("walk", 1, markers={"soft": 0.5}), sliding("run", 0.6, markers={"hard": 0.3})
    )
    character.player.add_track("walk", weight=0.3, sync="legs")
    character.player.add_track("run", weight=0.7, sync="legs")
    assert character.run(0.6) == ["hard"]


def test_handlers_get_the_entity_and_see_this_ticks_pose():
    character, track = marked(loop=False)
    seen = []

    def on_event(entity, event):
        seen.append((entity, event.kind, event.name, event.track, round(character.x(), 3)))

    for name in ("animation_marker", "animation_looped", "animation_finished"):
        esper.set_handler(name, on_event)
    character.run(0.25, 1)
    names = [("marker", "first", 0.25), ("marker", "middle", 1), ("marker", "last", 1), ("finished", "a", 1)]
    assert seen == [(character.entity, kind, name, track, x) for kind, name, x in names]


def test_a_handler_can_play_another_clip():
    character, _ = marked(loop=False)
    calls = []

    def on_finished(entity, event):
        calls.append(event.name)
        character.player.play("b")

    esper.set_handler("animation_finished", on_finished)
    assert character.run(1.5)[-1] == "finished a"
    character.run(0.5)
    assert (calls, character.player.current.name, character.x()) == (["a"], "b", pytest.approx(0.5))


def test_a_handler_that_deletes_its_entity_gets_no_more_of_its_events():
    marked()
    calls = []

    def on_marker(entity, event):
        calls.append(event.name)
        esper.delete_entity(entity)

    esper.set_handler("animation_marker", on_marker)
    esper.process(3)
    esper.process(3)
    assert calls == ["first"]


def test_a_handler_that_raises_does_not_cost_the_others_their_events():
    broken, other = marked()[0], marked()[0]
    calls = []

    def on_looped(entity, event):
        calls.append(entity)
        if entity == broken.entity:
            raise ZeroDivisionError

    esper.set_handler("animation_looped", on_looped)
    with pytest.raises(ZeroDivisionError) as raised:
        esper.process(1.25)
    assert f"entity {broken.entity}" in raised.value.__notes__[0]
    assert calls == [broken.entity, other.entity]
    esper.process(0.25)
    assert broken.x() == other.x() == pytest.approx(0.5)


def test_an_hour_on_a_tiny_clip_raises_a_bounded_number_of_events():
    character = Character(sliding("tiny", 1e-4))
    character.player.play("tiny")
    assert len(character.run(3600)) == 10_000


@pytest.mark.parametrize("ticks", [1, 3, 7, 240])
def test_a_crossfade_in_a_sync_group_raises_each_footstep_once(ticks):
    character = Character(
        sliding("walk", markers={"step": [0.2, 0.7]}), sliding("run", markers={"step": [0.2, 0.7]})
    )
    character.player.play("walk", sync="legs")
    character.player.play("run", sync="legs", fade=3)
    assert character.run(*[4 / ticks] * ticks).count("step") == 8
