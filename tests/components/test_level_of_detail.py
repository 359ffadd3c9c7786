import esper
import numpy as np
import pytest

from engine_plugin import (
    Breathing,
    Camera,
    Channel,
    Clip,
    LevelOfDetail,
    ProceduralPose,
    RootMotion,
    Skeleton,
    SkinnedMesh,
    Transform,
    bundled_character,
    install,
    spawn,
)
from tests.support.rigs import BODY, Character, sliding


def at_distance(distance, *extra, clip=None):
    character = Character(clip or sliding("a", 100), extra=[LevelOfDetail(10, slowest=4), *extra])
    character.transform.position = (0, 0, distance)
    character.player.play(0)
    return character


def posed_ticks(characters, ticks=24):
    """For each tick, which of them showed the time that their track had reached."""
    rows = []
    for _ in range(ticks):
        esper.process(0.125)
        rows.append([character.x() == pytest.approx(character.player.clock) for character in characters])
    return np.array(rows)


def test_far_characters_are_posed_less_often_but_always_on_their_first_tick():
    esper.create_entity(Camera(), Transform((0, 0, -5)))
    posed = posed_ticks([at_distance(distance) for distance in (0, 10, 20, 1e6)], 36)
    assert posed[0].all()
    assert posed[12:].sum(axis=0).tolist() == [24, 12, 8, 6]


def test_a_crowd_takes_turns():
    esper.create_entity(Camera())
    assert set(posed_ticks([at_distance(500) for _ in range(40)])[1:].sum(axis=1)) == {10}


def test_clocks_events_and_root_motion_stay_exact():
    esper.create_entity(Camera(), Transform((0, 0, -1000)))
    keys = Channel("root", "translation", [0, 0.7], [(0, 0, 0), (0, 0, 1)])
    clip = Clip("walk", BODY, [keys], markers={"step": 0.3})
    held, full = at_distance(0, RootMotion(), clip=clip), at_distance(0, RootMotion(), clip=clip)
    esper.remove_component(full.entity, LevelOfDetail)
    for _ in range(40):
        esper.process(0.1)
        assert [event.name for event in held.player.events] == [event.name for event in full.player.events]
        assert held.transform.position[2] == full.transform.position[2]
    assert held.transform.position[2] == pytest.approx(4 / 0.7)


def test_a_tick_of_zero_and_removing_the_component_both_bring_the_pose_up_to_date():
    esper.create_entity(Camera())
    characters = [at_distance(500) for _ in range(4)]
    assert not posed_ticks(characters, 3)[-1].all()
    esper.process(0)
    assert [character.x() for character in characters] == pytest.approx([0.375] * 4)
    posed_ticks(characters, 1)
    for character in characters:
        esper.remove_component(character.entity, LevelOfDetail)
    assert posed_ticks(characters, 3).all()


def test_layers_do_not_pile_up_on_a_held_pose():
    install()
    esper.create_entity(Camera(), Transform((0, 0, 500)))
    held, full = (
        esper.component_for_entity(
            spawn(bundled_character(), ProceduralPose(Breathing(phase=0)), *extra), Skeleton
        )
        for extra in ([LevelOfDetail()], [])
    )
    shown = []
    for _ in range(30):
        esper.process(0.05)
        shown.append(full.joint_position("head").tolist())
        assert held.joint_position("head").tolist() in shown[-8:]


def test_a_character_that_the_draw_culled_gets_the_slowest_rate(window):
    plugin = install(window)
    esper.create_entity(Camera(), Transform((0, 1, 0)))
    ahead, behind = LevelOfDetail(), LevelOfDetail()
    spawn(bundled_character(), ahead, position=(0, 0, 5))
    unseen = spawn(bundled_character(), behind, position=(0, 0, -5))
    esper.process(0.1)
    plugin.draw()
    esper.process(0.1)
    assert esper.component_for_entity(unseen, SkinnedMesh).culled
    assert (ahead.interval, behind.interval) == (1, 8)
