import copy
import json
import pickle

import esper
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine_plugin import (
    AnimationPlayer,
    BlendSpace1D,
    RootMotion,
    Skeleton,
    State,
    StateMachine,
    Transform,
    Transition,
)
from tests.support import ROOT, reference, saved_game
from tests.support.rigs import BODY, Character, sliding

RNG = np.random.default_rng(1)
CLIPS = [reference.random_clip(RNG, BODY, name)[0].with_markers({f"{name}!": [0, 0.4]}) for name in "abcd"]


def new_machine():
    return StateMachine(
        {"rest": "a", "move": BlendSpace1D({0: "b", 1: "c"}, "speed"), "hit": State("d", loop=False)},
        [
            Transition("rest", "move", "speed > 0.3", fade=0.7),
            Transition("move", "rest", "speed < 0.3", exit_time=0.8, fade=0.5, inertial=True),
            Transition("*", "hit", trigger="hit"),
            Transition("hit", "rest", exit_time=1),
        ],
    )


def meddle(rng, player, machine):
    clip, fade = int(rng.integers(4)), rng.random()
    actions = [
        lambda: machine.__setitem__("speed", rng.random()),
        lambda: machine.__setitem__("speed", rng.random()),
        lambda: machine.trigger("hit"),
        lambda: player.play(
            clip, fade=fade, priority=1, mask={"spine": 0.7}, loop="ping_pong", inertial=fade < 0.5
        ),
        lambda: player.play(clip, fade=fade, priority=1, loop=False, fade_out=0.3),
        lambda: player.queue(clip, fade=fade, priority=1),
        lambda: player.add_track(clip, weight=0.3, additive=CLIPS[0].sample(0.5), priority=2, speed=-1),
        lambda: player.add_track(clip, priority=3, sync="s").schedule(
            speed=-2, at=player.clock + fade, duration=1
        ),
        lambda: player.schedule(priority_blend=rng.random(), at=player.clock + fade, duration=1, ease=True),
    ]
    actions[rng.integers(len(actions))]()


def through_json(component, blank):
    blank.set_state(json.loads(json.dumps(component.get_state(), allow_nan=False)))
    return blank


@given(st.integers(0, 2**32), st.booleans())
def test_a_restored_or_copied_character_carries_on_the_same(seed, by_copy):
    esper.clear_database()
    rng = np.random.default_rng(seed)
    machine = new_machine()
    original = Character(*CLIPS, extra=[machine, RootMotion("root")])
    for _ in range(10):
        esper.process(rng.random() * 0.3)
        meddle(rng, original.player, machine)

    parts = original.transform, original.player, machine
    blanks = Transform(), AnimationPlayer(CLIPS), new_machine()
    transform, player, twin = copy.deepcopy(parts) if by_copy else map(through_json, parts, blanks)
    skeleton = Skeleton(BODY)
    esper.create_entity(transform, skeleton, player, twin, RootMotion("root"))
    for _ in range(15):
        esper.process(rng.random() * 0.3)
        for joint in BODY.names:
            wanted = original.skeleton.joint_matrix(joint, "world")
            np.testing.assert_allclose(skeleton.joint_matrix(joint, "world"), wanted, atol=1e-6)
        assert [event[:2] for event in player.events] == [event[:2] for event in original.player.events]
        assert twin.state == machine.state


def test_a_state_can_be_put_back_on_the_living_entity():
    machine = new_machine()
    character = Character(*CLIPS, extra=[machine])
    machine["speed"] = 0.6
    esper.process(0.3)
    saved = character.player.get_state(), machine.get_state()

    def continued():
        machine["speed"] = 0.9
        esper.process(0.2)
        return character.skeleton.joint_matrix("arm")

    first = continued()
    machine.trigger("hit")
    esper.process(0.5)
    character.player.set_state(saved[0])
    machine.set_state(saved[1])
    np.testing.assert_array_equal(continued(), first)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_is_independent(duplicate):
    character = Character(sliding("a"))
    character.player.play("a")
    esper.process(0.25)
    player, transform, skeleton = map(duplicate, (character.player, character.transform, character.skeleton))
    transform.position[0] = 5
    esper.process(0.25)
    assert (player.current.time, skeleton.joint_position("arm", "parent")[0]) == (0.25, 0.25)
    assert (character.x(), character.transform.position[0]) == (0.5, 0)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda state: state.update(version=2), "version 2"),
        (lambda state: state.pop("tracks"), "'tracks' is missing"),
        (lambda state: state["tracks"][0].update(time=float("nan")), "time must be a finite"),
        (lambda state: state["tracks"][0]["cue"].update(clip=["gone", 0]), "No clip named 'gone'"),
        (lambda state: state["tracks"][0].update(ramps={"clip": [0, 1, 0, 1, False]}), "'clip' is missing"),
    ],
)
def test_a_spoilt_state_is_refused_and_changes_nothing(spoil, message):
    character = Character(sliding("a"))
    track = character.player.play("a")
    state = character.player.get_state()
    spoil(state)
    with pytest.raises(ValueError, match=message):
        character.player.set_state(state)
    esper.process(0.5)
    assert (character.player.tracks, character.x()) == ((track,), 0.5)


def test_saving_a_clip_that_the_player_could_not_find_again_is_refused():
    player = AnimationPlayer()
    player.play(sliding("stray"))
    with pytest.raises(ValueError, match="'stray'"):
        player.get_state()


def test_a_state_of_version_1_opens():
    cue = {
        "clip": ["a", 0],
        "loop": True,
        "speed": 1,
        "priority": 0,
        "mask": None,
        "additive": False,
        "sync": None,
        "slot": None,
    }
    track = {
        "cue": cue,
        "time": 0.25,
        "speed": 2,
        "weight": 0.5,
        "share": 1,
        "enabled": True,
        "fresh": False,
        "backwards": False,
        "passes": 0.25,
        "loop": True,
        "leaving": False,
        "lead": True,
        "queue": [],
        "ramps": {"weight": [2.9, 0.2, 0, 1, False]},
    }
    character = Character(sliding("a"))
    character.player.set_state(
        {
            "version": 1,
            "clock": 3,
            "started": {},
            "priority_blend": 1,
            "ramps": {},
            "tracks": [track],
            "changes": [],
            "offset": None,
        }
    )
    esper.process(0.25)
    assert character.x() == pytest.approx(0.75)


@pytest.mark.parametrize("component", [Transform(), AnimationPlayer(), RootMotion(), BlendSpace1D({0: 0})])
def test_pickling_is_refused_since_addresses_would_not_survive_it(component):
    with pytest.raises(TypeError, match="get_state"):
        pickle.dumps(component)


@pytest.mark.parametrize("controller", [new_machine, lambda: BlendSpace1D({0: "a", 1: "b"})])
def test_a_clip_played_over_a_controller_is_still_playing_after_a_restore(controller):
    old, new = controller(), controller()
    first, second = Character(*CLIPS, extra=[old]), Character(*CLIPS, extra=[new])
    esper.process(0.1)
    first.player.play("d", loop=False)
    esper.process(0.3)
    second.player.set_state(first.player.get_state())
    new.set_state(old.get_state())
    esper.process(0.2)
    assert [(track.name, track.time) for track in second.player.tracks] == [("d", pytest.approx(0.5))]


def test_a_game_saved_by_the_first_release_goes_on_as_it_did_there():
    saved = json.loads((ROOT / "tests" / "support" / "data" / "saved_game_version_1.json").read_bytes())
    skeletons, parts = saved_game.set_up()
    for name, state in saved["states"].items():
        parts[name].set_state(state)
    assert np.allclose(saved_game.play_on(skeletons), saved["later"], atol=1e-4)


def test_every_component_refuses_an_empty_state_and_that_of_another_kind():
    parts = saved_game.set_up()[1]
    esper.process(0.1)
    for part in parts.values():
        before = part.get_state()
        for state in [
            {},
            None,
            *(other.get_state() for other in parts.values() if type(other) is not type(part)),
        ]:
            with pytest.raises(ValueError, match="state"):
                part.set_state(state)
        assert part.get_state() == before
