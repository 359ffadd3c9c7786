"""Ctrl-C, other threads and forks."""

import multiprocessing
import sys
import threading

import esper
import numpy as np
import pytest

import engine_plugin as rig
from tests.support.rigs import BODY, Character, sliding

SLIDE, OTHER = sliding("slide", duration=100), sliding("other", duration=100, distance=-100)


def interrupted(action, after):
    """Raises KeyboardInterrupt at the start of that many Python calls. False if the action ended first."""

    def count(frame, event, argument):
        nonlocal after
        after -= event == "call" and frame.f_code.co_name != "__del__"
        if after == 0:
            sys.setprofile(None)
            raise KeyboardInterrupt

    try:
        sys.setprofile(count)
        action()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    return after <= 0  # Python swallows an exception in a callback or in a generator that it frees.


def busy_character():
    machine = rig.StateMachine({"a": "other", "b": "slide"}, [rig.Transition("a", "b", "go", fade=0.05)])
    machine["go"] = 1
    pose = rig.ProceduralPose(rig.JointOffset("leg", position=(1, 0, 0)))
    character = Character(SLIDE, OTHER, extra=[machine, pose, rig.CharacterMover()])
    character.prop = rig.Transform()
    esper.create_entity(character.prop, rig.Attachment(character.entity, "leg"))
    return character


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_the_tick_after_ctrl_c_is_whole_wherever_it_struck():
    rig.install_gameplay()
    struck = 0
    for after in range(1, 10_000, 3):
        esper.clear_database()
        old, doomed = busy_character(), busy_character()
        esper.process(0.01)
        esper.delete_entity(doomed.entity)
        new = busy_character()
        if not interrupted(lambda: esper.process(0.1), after):
            break
        struck += 1
        esper.process(0.1)
        for character in (old, new):
            before = character.x()
            esper.process(0.5)
            assert character.x() - before == pytest.approx(0.5, abs=1e-4), after
            assert [track.name for track in character.player.tracks] == ["slide"], after
            assert character.prop.position[0] == pytest.approx(1.1), after
    assert 100 < struck < 3000


def test_other_threads_may_play_and_edit_while_the_game_ticks():
    crowd = [busy_character() for _ in range(10)]
    rig.install_gameplay()
    errors, rounds = [], 400

    def meddle(seed):
        dice = np.random.default_rng(seed)
        try:
            for _ in range(rounds):
                one = crowd[dice.integers(len(crowd))]
                one.player.play(
                    int(dice.integers(2)), fade=dice.choice([0, 0.1]), inertial=dice.random() < 0.3
                )
                one.player.add_track("other", priority=1, mask="arm").stop(fade=0.01)
                one.skeleton.turn_joint("spine", (1, 0, 0), 0.1)
                one.player.set_state(one.player.get_state())
                pose = esper.component_for_entity(one.entity, rig.ProceduralPose)
                pose.remove(pose.add(rig.JointOffset("arm", angle=0.1)))
        except Exception as error:
            errors.append(error)

    threads, interval = (
        [threading.Thread(target=meddle, args=[seed]) for seed in range(2)],
        sys.getswitchinterval(),
    )
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        while any(thread.is_alive() for thread in threads):
            esper.process(0.001)
    finally:
        sys.setswitchinterval(interval)
    assert errors == []
    for one in crowd:
        one.player.stop()
        one.player.play("slide")
    esper.process(0.5)
    assert [one.x() for one in crowd] == pytest.approx([0.5] * len(crowd))


def test_a_handler_may_wait_for_a_thread_that_plays_a_clip():
    character = Character(sliding("short", duration=0.1), SLIDE)
    character.player.play("short", loop=False)

    def on_finished(entity, event):
        thread = threading.Thread(target=character.player.play, args=["slide"], daemon=True)
        thread.start()
        thread.join(30)

    esper.set_handler("animation_finished", on_finished)
    esper.process(0.2)
    assert character.player.current.name == "slide"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_ticks_and_loads_after_its_parent_has_used_threads():
    rig.install(threads=2)
    players = [rig.AnimationPlayer([SLIDE]) for _ in range(1100)]
    for player in players:
        player.play("slide")
        esper.create_entity(rig.Skeleton(BODY), player)

    def work(clock):
        esper.process(1)
        assert {player.clock for player in players} == {clock}
        assert len(rig.load_model_async(b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n").result().meshes) == 1

    work(1)
    child = multiprocessing.get_context("fork").Process(target=work, args=[2], daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
