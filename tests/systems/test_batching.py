"""A tick does no Python work per character. This counts bytecode lines, and times nothing."""

import sys

import esper
import pytest

import engine_plugin as rig


def level_ground(x, z):
    return 0 * x


def busy_character(model):
    machine = rig.StateMachine(
        {"idle": rig.Idle(), "move": rig.BlendSpace1D({1.4: "Walk", 4: "Run"}, "speed")},
        [rig.Transition("idle", "move", "speed > 0.1", fade=5)],
        parameters={"speed": 2},
    )
    pose = rig.ProceduralPose(
        rig.ProceduralWalk(1),
        rig.Breathing(),
        rig.LookAt((0, 1, 5)),
        rig.TwoBoneIK("left_hand", (0, 1, 1)),
        rig.FootPlacement(level_ground),
        rig.SpringChain("neck"),
        rig.JointOffset("head", angle=0.1),
    )
    player = rig.AnimationPlayer(model.clips)
    player.play("Wave", priority=1, mask="spine", fade=5).schedule(speed=2, duration=9)
    entity = rig.spawn(model, machine, pose, player, rig.RootMotion(), rig.LevelOfDetail())
    rig.spawn(model, rig.Attachment(entity, "right_hand"))


def lines_run_by(action):
    count, previous = 0, sys.gettrace()

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    sys.settrace(trace)
    try:
        action()
    finally:
        sys.settrace(previous)
    return count


@pytest.mark.parametrize("drawn", [False, True])
def test_a_crowd_runs_as_much_python_as_a_few(drawn, request):
    window, model, counts = request.getfixturevalue("window") if drawn else None, rig.bundled_character(), []
    for size in (2, 40):
        esper.switch_world(f"{size} characters")
        plugin = rig.install(window)
        for _ in range(size):
            busy_character(model)

        def frame(plugin=plugin):
            esper.delete_entity(esper.create_entity("a bullet"))
            esper.process(1 / 60)
            if drawn:
                plugin.draw()

        counts.append(min(lines_run_by(frame) for _ in range(4)))
    assert 0 < counts[1] <= counts[0]
