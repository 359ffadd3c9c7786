"""Blend spaces and state machines."""

import esper
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine_plugin import (
    AnimationPlayer,
    BlendSpace1D,
    BlendSpace2D,
    Channel,
    Clip,
    Idle,
    Skeleton,
    State,
    StateMachine,
    Transition,
    bundled_character,
    install,
    spawn,
)
from tests.support.rigs import BODY, Character, holding, sliding


def standing_at(x, y=0.0):
    return Clip(f"{x} {y}", BODY, [Channel("arm", "translation", [0], [(x, y, 0)])], duration=1)


def arm(character):
    return character.skeleton.joint_position("arm", "parent")[:2]


@pytest.mark.parametrize(("value", "wanted"), [(-5, 10), (0, 10), (0.25, 12.5), (1, 20), (3, 60), (9, 80)])
def test_a_line_mixes_its_two_neighbours(value, wanted):
    space = BlendSpace1D({4: standing_at(80), 0: standing_at(10), 1: standing_at(20)})
    character = Character(extra=[space])
    space.value = value
    esper.process(0)
    assert character.x() == pytest.approx(wanted)


@given(st.integers(0, 2**32), st.booleans())
def test_a_plane_of_clips_that_stand_at_their_own_places_reproduces_any_value_inside(seed, grid):
    esper.clear_database()
    rng = np.random.default_rng(seed)
    places = np.mgrid[-1:2, -1:2].reshape(2, -1).T if grid else rng.normal(size=(rng.integers(1, 12), 2))
    space = BlendSpace2D({tuple(place): standing_at(*place) for place in places.tolist()})
    character = Character(extra=[space])
    for _ in range(5):
        space.value = rng.dirichlet(np.full(len(places), 0.3)) @ places
        esper.process(0.1)
        np.testing.assert_allclose(arm(character), space.value, atol=1e-5)
        assert sum(track.influence > 0 for track in character.player.tracks) <= 3


def test_beyond_a_plane_the_nearest_edge_counts():
    space = BlendSpace2D({place: standing_at(*place) for place in [(0, 0), (2, 0), (0, 2)]}, value=(3, 2))
    character = Character(extra=[space])
    esper.process(0)
    np.testing.assert_allclose(arm(character), (1.5, 0.5), atol=1e-6)


def test_a_blend_space_keeps_its_clips_in_phase_and_stops_when_removed():
    space = BlendSpace1D({0: "walk", 1: "run", -1: ("walk", -1)}, value=0.5)
    character = Character(sliding("walk", 1.0), sliding("run", 0.6), extra=[space])
    esper.process(0.2)
    assert [track.time for track in character.player.tracks] == pytest.approx([0.25, 0.15, 0.75])
    esper.remove_component(character.entity, BlendSpace1D)
    esper.process(0)
    assert (character.player.tracks, character.x()) == ((), pytest.approx(0.3))


def platformer():
    machine = StateMachine(
        {
            "idle": "idle",
            "move": BlendSpace1D({1: "walk", 3: "run"}, "speed"),
            "jump": State("jump", loop=False),
        },
        [
            Transition("idle", "move", "speed > 0.1 and not stunned"),
            Transition("move", "idle", "speed <= 0.1", fade=0),
            Transition("*", "jump", trigger="jump", fade=0.1),
            Transition("jump", "idle", exit_time=1),
        ],
    )
    clips = [
        holding(name, 0.5, arm=angle)
        for name, angle in [("idle", 0), ("walk", 20), ("run", 40), ("jump", 90)]
    ]
    return Character(*clips, extra=[machine]), machine


def test_conditions_move_a_machine_between_states_with_a_fade():
    character, machine = platformer()
    machine["speed"], machine["stunned"] = 2, True
    esper.process(1)
    assert machine.state == "idle"
    machine["stunned"] = False
    esper.process(0.1)
    assert (machine.state, character.angle("arm")) == ("move", pytest.approx(15, abs=0.1))
    machine["speed"] = 3
    esper.process(0.1)
    assert (character.angle("arm"), character.player.current.name) == (pytest.approx(40, abs=1e-3), "run")
    machine["speed"] = 0.1
    esper.process(0)
    assert (machine.state, character.angle("arm")) == ("idle", 0)


def test_a_trigger_fires_once_from_any_state_and_an_exit_time_leads_back():
    character, machine = platformer()
    machine.trigger("jump")
    states = []
    for _ in range(8):
        esper.process(0.1)
        states.append(machine.state)
    assert states == ["jump"] * 5 + ["idle"] * 3
    assert character.angle("arm") == 0


def test_a_trigger_restarts_the_state_that_it_leads_to():
    character, machine = platformer()
    for _ in range(2):
        machine.trigger("jump")
        esper.process(0.3)
    assert (machine.state, character.player.current.time) == ("jump", pytest.approx(0.3))


def test_a_trigger_that_opens_nothing_is_forgotten():
    machine = StateMachine({"a": None, "b": None}, [Transition("a", "b", "ready", trigger="go")])
    Character(extra=[machine])
    machine.trigger("go")
    esper.process(0.1)
    machine["ready"] = True
    esper.process(0.1)
    assert machine.state == "a"


@pytest.mark.parametrize(
    ("sign", "passes"), [("<", [0]), ("<=", [0, 1]), ("==", [1]), ("!=", [0, 2]), (">=", [1, 2]), (">", [2])]
)
def test_each_comparison(sign, passes):
    declared = {"a": None, "b": None}, [Transition("a", "b", f"n {sign} 1")]
    machines = [StateMachine(*declared, parameters={"n": n}) for n in range(3)]
    for machine in machines:
        Character(extra=[machine])
    esper.process(0)
    assert [n for n, machine in enumerate(machines) if machine.state == "b"] == passes


def test_a_state_without_a_clip_counts_its_exit_time_in_seconds():
    machine = StateMachine({"a": None, "b": None}, [Transition(["a"], "b", exit_time=2)])
    character = Character(extra=[machine])
    character.run(1, 1)
    assert machine.state == "a"
    character.run(0)
    assert machine.state == "b"


def test_a_procedural_state_fades_to_a_clip_and_back_without_lifting_the_arms():
    install()
    states = {"idle": Idle(), "walk": "Walk"}
    transitions = [
        Transition("idle", "walk", "moving", fade=0.5),
        Transition("walk", "idle", "not moving", fade=0.5),
    ]
    machine = StateMachine(states, transitions)
    entity = spawn(bundled_character(), machine)
    other = StateMachine(states, transitions)
    spawn(bundled_character(), other)
    skeleton = esper.component_for_entity(entity, Skeleton)
    for tick in range(120):
        machine["moving"] = 10 < tick < 70
        esper.process(1 / 60)
        upper_arm = skeleton.joint_position("left_lower_arm") - skeleton.joint_position("left_upper_arm")
        assert upper_arm[1] < -0.8 * np.linalg.norm(upper_arm)
        if tick == 60:
            assert (machine.layer("idle").weight, other.layer("idle").weight) == (0, 1)
    assert esper.component_for_entity(entity, AnimationPlayer).tracks == ()


def test_an_inertial_transition_into_a_blend_space_does_not_pop():
    space = BlendSpace1D({0: standing_at(4), 1: standing_at(8)}, "mix")
    transition = Transition("a", "b", "mix > 0", fade=0.5, inertial=True)
    machine = StateMachine({"a": standing_at(1), "b": space}, [transition])
    character = Character(extra=[machine])
    esper.process(0.1)
    machine["mix"] = 0.5
    esper.process(0)
    assert (machine.state, character.x()) == ("b", pytest.approx(1))
    esper.process(0.5)
    assert character.x() == pytest.approx(6)


def test_a_machine_leaves_other_priorities_alone():
    character, machine = platformer()
    character.player.play("jump", priority=1, mask="leg")
    machine["speed"] = 1
    character.run(0.5, 0.5)
    assert [track.name for track in character.player.tracks] == ["walk", "run", "jump"]


def test_mistakes_in_a_declaration_raise_at_once():
    _, machine = platformer()
    with pytest.raises(KeyError, match=r"parameter named 'sped'.*'speed'"):
        machine["sped"] = 1
    with pytest.raises(ValueError, match="speed must be a finite"):
        machine["speed"] = float("nan")
    with pytest.raises(KeyError, match=r"trigger named 'jmp'.*'jump'"):
        machine.trigger("jmp")
    with pytest.raises(KeyError, match=r"state named 'wak'.*'walk'"):
        StateMachine({"walk": 0}, [Transition("*", "wak")])
    with pytest.raises(ValueError, match="cannot read 'a or b'"):
        Transition("x", "y", "a or b")


def test_a_wrong_clip_in_any_state_is_reported_on_the_first_tick_and_once():
    Character(sliding("walk"), extra=[StateMachine({"a": "walk", "b": "wlak"})])
    healthy, machine = platformer()
    machine["speed"] = 3
    with pytest.raises(KeyError, match=r"entity 1: No clip named 'wlak'"):
        esper.process(1)
    assert healthy.angle("arm") == pytest.approx(40, abs=1e-3)
    esper.process(1)


def test_a_true_condition_from_any_state_keeps_its_state_against_all_that_come_later():
    transitions = [
        Transition("*", "stunned", "stunned"),
        Transition("*", "dead", "killed"),
        Transition("*", "fall", "airborne"),
        Transition("*", "hurt", trigger="hit"),
        Transition("dead", "stand", "grounded"),
    ]
    machine = StateMachine(dict.fromkeys(["stand", "stunned", "dead", "fall", "hurt"], "a"), transitions)
    character = Character(sliding("a"), extra=[machine])
    machine["killed"] = machine["airborne"] = machine["grounded"] = 1
    for _ in range(5):
        machine.trigger("hit")
        character.run(0.1)
        assert machine.state == "dead"
    machine["stunned"] = 1
    character.run(0.1)
    assert machine.state == "stunned"
    machine["stunned"] = machine["killed"] = 0
    character.run(0.1)
    assert machine.state == "fall"


def test_a_held_button_repeats_a_one_shot_that_ends_by_its_exit_time():
    transitions = [
        Transition("*", "swing", "held", fade=0),
        Transition("swing", "stand", exit_time=1, fade=0),
    ]
    machine = StateMachine(
        {"stand": "a", "swing": State("b", loop=False)}, transitions, parameters={"held": 1}
    )
    character = Character(sliding("a"), sliding("b", 0.4), extra=[machine])
    assert character.run(*[0.1] * 15).count("finished b") == 3
