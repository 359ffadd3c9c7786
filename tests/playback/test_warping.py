"""Root motion that is bent to arrive somewhere."""

import json
import math

import esper
import numpy as np
import pytest

from engine_plugin import (
    BoxCollider,
    Channel,
    CharacterMover,
    Clip,
    CollisionBox,
    RootMotion,
    install_gameplay,
)
from tests.support.levels import run
from tests.support.rigs import BODY, Character

# It winds up for a quarter of a second, leaps 2 m by 0.75 s, and recovers.
LUNGE = Clip(
    "lunge",
    BODY,
    [Channel("root", "translation", [0, 0.25, 0.75, 1], [(0, 1, 0), (0, 1, 0), (0, 1, 2), (0, 1, 2)])],
    markers={"leap": 0.25, "hit": 0.75},
)


def lunging(*more, fade=0.0, **options):
    character = Character(LUNGE, extra=[RootMotion(**options), *more])
    return character, character.player.play("lunge", loop=False, fade=fade)


@pytest.mark.parametrize("rate", [3, 30, 144])
@pytest.mark.parametrize("seed", range(4))
def test_it_arrives_at_the_place_and_heading(rate, seed):
    random = np.random.default_rng(seed)
    (character, track), (x, z), yaw = (
        lunging(fade=0.1 * seed),
        random.uniform(-4, 4, 2),
        random.uniform(-2, 2),
    )
    character.transform.yaw, character.transform.scale = random.uniform(-1, 1), random.uniform(0.5, 2)
    track.warp_to((x, 5, z), yaw)
    run(1.4, rate)
    assert character.transform.position == pytest.approx(
        [x, 0, z], abs=1e-6
    ) and character.transform.yaw == pytest.approx(yaw)


def test_it_bends_while_the_clip_travels_and_evenly():
    (character, track), places = lunging(vertical=True), []
    track.warp_to((1, 0.5, 3), start="leap", end="hit")
    for _ in range(60):
        run(1 / 60)
        places.append(character.transform.position.copy())
    shares = np.clip((np.arange(1, 61) / 60 - 0.25) / 0.5, 0, 1)
    np.testing.assert_allclose(places, np.outer(shares, (1, 0.5, 3)), atol=1e-5)


def test_a_moving_target_is_followed_and_none_stops_it():
    (one, followed), (other, stopped) = lunging(), lunging()
    stopped.warp_to((2, 0, 2))
    for tick in range(60):
        followed.warp_to((min(tick, 40) / 40, 0, 2), end="hit")
        if tick == 30:
            stopped.warp_to(None)
        run(1 / 60)
    assert one.transform.position == pytest.approx([1, 0, 2], abs=1e-6)
    assert other.transform.position == pytest.approx([1, 0, 2], abs=0.02)


def test_a_wall_still_stops_a_mover():
    install_gameplay()
    esper.create_entity(BoxCollider(CollisionBox((0, 1, 3), (9, 1, 0.1))))
    character, track = lunging(CharacterMover())
    track.warp_to((0, 0, 5))
    run(1.2)
    assert character.transform.position == pytest.approx([0, 0, 2.6], abs=0.01)


def test_it_is_saved_with_the_player():
    (first, track), (second, _) = lunging(), lunging()
    track.warp_to((2, 0, 1), math.pi / 2)
    run(0.5)
    second.player.set_state(json.loads(json.dumps(first.player.get_state())))
    second.transform.set_state(first.transform.get_state())
    run(0.6)
    assert (
        second.transform.get_state() == first.transform.get_state()
        and first.transform.position == pytest.approx([2, 0, 1])
    )


def test_mistakes_are_named():
    _, track = lunging()
    with pytest.raises(KeyError, match="hit"):
        track.warp_to((0, 0, 0), end="hti")
    with pytest.raises(ValueError, match="start must come before end"):
        track.warp_to((0, 0, 0), start="hit", end="leap")
