import gc
import weakref

import esper
import numpy as np
import pytest

import engine_plugin as rig
from engine_plugin.tables.clip_table import clip_table
from engine_plugin.world.budget import Budget
from tests.support.rigs import BODY, Character

PERSON = rig.bundled_character()


def whole(position, *more):
    layers = rig.ProceduralPose(rig.Breathing(phase=0), rig.LookAt((50, 50, 50)))
    entity = rig.spawn(
        PERSON, mover := rig.CharacterMover(), rig.Locomotion(phase=0), layers, *more, position=position
    )
    mover.wish = np.sin(position[0]), 0, 1.2
    return entity


def run(ticks):
    for _ in range(ticks):
        esper.process(1 / 60)


def test_threads_give_identical_poses_on_a_level():
    found = []
    for threads in (1, 3):
        esper.switch_world(f"{threads} threads")
        rig.install(threads=threads)
        rig.install_gameplay()
        ramp = rig.Mesh([(-90, -3, -90), (0, 3, 90), (90, -3, -90)], [(0, 1, 2)])
        esper.create_entity(rig.MeshCollider(rig.Model(meshes=[ramp])))
        crowd = [whole((number % 40, 1.5, number // 40)) for number in range(1500)]
        run(45)
        found.append([rig.world_bounds(one).tobytes() for one in crowd[::7]])
    assert found[0] == found[1]


def test_one_that_is_far_walks_on_without_its_finer_layers_and_gets_them_back():
    rig.install_gameplay()
    esper.create_entity(rig.Camera(), eye := rig.Transform((0, 0, -500)))
    near, far = (whole((0, 0, 0), *more) for more in ([], [rig.LevelOfDetail()]))
    steps = []
    esper.set_handler("footstep", handler := lambda entity, step: steps.append(entity))
    run(300)
    assert abs(steps.count(far) - steps.count(near)) <= 1 < steps.count(far)
    one, other = (esper.component_for_entity(entity, rig.Skeleton) for entity in (near, far))
    places = [esper.component_for_entity(entity, rig.Transform).position for entity in (near, far)]
    assert (places[0] == places[1]).all()
    assert abs(one.joint_rotation("head") @ other.joint_rotation("head")) < 0.95
    eye.position = places[0]
    run(60)
    assert abs(one.joint_rotation("head") @ other.joint_rotation("head")) > 0.99 and handler


def test_a_budget_settles_below_itself_and_gives_detail_back():
    budget, spent = Budget(), []
    budget.seconds = 0.004
    for load in [0.01] * 100 + [0.001] * 300:
        spent.append(0.001 + load / budget.thrift)
        budget.follow(spent[-1])
    assert max(spent[5:]) <= 0.004 and spent[99] > 0.002 and budget.thrift == 1


def test_a_budget_that_cannot_be_kept_slows_only_those_with_a_level_of_detail():
    plugin = rig.install()
    esper.create_entity(rig.Camera())
    rig.spawn(PERSON, detail := rig.LevelOfDetail(), position=(0, 0, 5), play="Walk")
    plugin.budget = 0.001
    run(30)
    assert detail.interval == 32
    plugin.budget = None
    run(1)
    assert detail.interval == 1
    with pytest.raises(ValueError, match="budget"):
        plugin.budget = -1


def test_a_deleted_character_goes_without_the_collector():
    rig.install_gameplay()
    gc.disable()
    try:
        entity = whole((0, 0, 0), rig.Face(), rig.BodyShapes(), rig.LevelOfDetail())
        run(2)
        parts = [weakref.ref(one) for one in esper.components_for_entity(entity)]
        esper.delete_entity(entity)
        run(2)
        assert [part() for part in parts] == [None] * len(parts)
    finally:
        gc.enable()


@pytest.mark.parametrize("seed", range(5))
def test_rows_that_were_let_go_come_back_true_to_the_keys(seed):
    random = np.random.default_rng(seed)

    def channel(joint, path, width):
        times = np.sort(random.random(6))
        return rig.Channel(joint, path, times, random.normal(size=(6, width)))

    paths = [(joint, *one) for joint in BODY.names for one in (("rotation", 4), ("translation", 3))]
    clips = [rig.Clip(str(number), BODY, [channel(*one) for one in paths], duration=1) for number in range(4)]
    first, *_ = [weakref.ref(clip_table(clip, BODY)) for clip in clips]
    assert first() is None
    character = Character(*clips)
    character.player.play(0)
    for tick in range(1, 14):
        esper.process(0.07)
        np.testing.assert_allclose(
            character.skeleton.matrices, clips[0].sample(0.07 * tick).matrices, atol=5e-4
        )
