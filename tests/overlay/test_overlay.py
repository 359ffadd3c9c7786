import esper
import numpy as np
import pytest

import engine_plugin as rig
from engine_plugin import show_overlay
from engine_plugin.overlay.report import report_on
from tests.support import whole_game
from tests.support.rigs import BODY, Character
from tests.support.whole_game import play


class Counter(esper.Processor):
    count = 0

    def process(self, dt):
        self.count += 1


def turning(name, angle):
    keys = [
        rig.Channel(joint, "rotation", [0], [rig.from_axis_angle((0, 0, 1), angle)]) for joint in BODY.names
    ]
    return rig.Clip(name, BODY, keys, duration=1)


def test_shares_are_those_that_the_pose_shows():
    angles = {"a": 0.001, "b": 0.004, "c": 0.016, "d": 0.002}
    character = Character(*(turning(*one) for one in angles.items()))
    character.player.add_track("a", weight=0.3)
    character.player.add_track("b", weight=0.5)
    character.player.add_track("c", weight=1.5, priority=1, mask={"spine": 0.4})
    character.player.add_track("d", weight=0.5, additive=BODY.rest_pose)
    character.player.priority_blend = 0.7
    shares = show_overlay().shares, esper.process(0.1), show_overlay().shares
    shown = 2 * character.skeleton.pose.rotations[:, 2].mean()
    assert sum(
        angles.get(name[-1], 0) * share for name, share in shares[2].items() if name != "rest pose"
    ) == pytest.approx(shown, rel=1e-3)
    assert sum(share for name, share in shares[2].items() if name != "+d") == pytest.approx(1)


def test_pausing_holds_the_games_processors_and_stepping_runs_them():
    hero, _ = whole_game.populate()
    esper.add_processor(counter := Counter())
    overlay, before = show_overlay(hero), play(10)[hero]
    overlay.paused = True
    assert (play(5)[hero] == before).all() and counter.count == 10
    overlay.step(2)
    assert (play(5)[hero] != before).any() and counter.count == 12
    overlay.close()
    play(1)
    assert counter.count == 13 and "process" not in vars(counter)


def test_scrubbing_shows_the_past_and_leaves_the_game_as_it_was():
    whole_game.populate()
    wanted = play(100)
    esper.switch_world("watched")
    overlay = show_overlay(whole_game.populate()[0], seconds=0.5)
    oldest, past, _ = play(41), play(9), play(20)
    overlay.step(-20)
    assert all((numbers == past[entity]).all() for entity, numbers in play(3).items())
    overlay.step(-9)
    assert all((numbers == oldest[entity]).all() for entity, numbers in play(1).items())
    overlay.step(-1000)
    overlay.paused = False
    assert all((numbers == wanted[entity]).all() for entity, numbers in play(30).items())


def test_a_foot_that_is_told_as_down_stays_where_it_is():
    hero, (_, guard, *_) = whole_game.populate()
    play(60)  # It has turned, on the balls of its feet.
    feet = [(play(1), report_on(hero).feet[0])[1] for _ in range(120)]
    moves = np.linalg.norm(np.diff([foot.place for foot in feet], axis=0), axis=1)
    down = np.array([foot.is_planted for foot in feet])
    assert 0.3 < down.mean() < 0.8 and moves[down[1:] & down[:-1]].max() < 0.005 < moves.max()
    (name, point), *_ = report_on(guard).targets
    assert name == "LookAt" and (point == esper.component_for_entity(hero, rig.Transform).position).all()


def test_it_draws_over_the_game_takes_keys_and_outlives_its_character(window):
    from pyglet.window import key

    hero, (_, guard, *_) = whole_game.populate()
    plugin = rig.install(window)

    def picture():
        window.clear()
        plugin.draw()
        return np.asarray(rig.screenshot(window), int)

    play(5)
    plain, overlay = picture(), show_overlay(hero)
    assert np.abs(picture() - plain).mean() > 10
    overlay._keys._press(key.F2, 0)
    assert overlay.paused
    overlay._keys._press(key.F2, 0)
    overlay.entity = guard - 1
    overlay._keys._press(key.F1, 0)
    assert (overlay.paused, overlay.entity) == (False, guard)
    overlay.close()
    assert (picture() == plain).all()
    overlay = show_overlay(hero)
    esper.delete_entity(hero)
    play(2)
    assert overlay.shares == {} and picture().any()
    plugin.uninstall()
    assert not esper._processors


def test_saving_and_loading_while_the_past_shows_deal_in_the_present():
    hero, _ = whole_game.populate()
    overlay, transform = show_overlay(hero), esper.component_for_entity(hero, rig.Transform)
    play(5)
    early, place = rig.save_world(), transform.position.copy()
    play(40)
    late = rig.save_world()
    overlay.step(-20)
    assert rig.save_world() == late
    overlay.step(-20)
    rig.load_world(early)
    overlay.step(-5)
    overlay.paused = False
    np.testing.assert_array_equal(transform.position, place)


def test_a_processor_can_switch_it_on_and_off_and_can_leave_for_another_world():
    class Switch(Counter):
        def process(self, dt):
            super().process(dt)
            actions.pop()() if actions else None

    rig.install()
    rig.spawn(whole_game.prop("floor", 9, 0.1, 9))
    hero, actions = rig.spawn(rig.bundled_character()), [lambda: show_overlay().close(), show_overlay]
    esper.add_processor(switch := Switch(), 2)
    esper.add_processor(counter := Counter(), 1)
    play(2)
    assert (switch.count, counter.count) == (2, 2)
    overlay = show_overlay()
    play(1)
    overlay.paused = True
    play(1)
    assert (overlay.entity, counter.count) == (hero, 3)
    esper.switch_world("menu")
    esper.add_processor(counter)
    esper.process(0.1)
    assert counter.count == 4
