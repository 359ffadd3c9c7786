"""Entities, components and worlds coming and going."""

import gc
import subprocess
import sys
import weakref
from dataclasses import dataclass

import esper
import numpy as np
import pytest
import trimesh

from engine_plugin import (
    AnimationPlayer,
    BlendingSystem,
    Mesh,
    Model,
    Rig,
    SamplingSystem,
    Skeleton,
    SkinnedMesh,
    Stage,
    Transform,
    install,
    skinned_vertices,
    spawn,
)
from engine_plugin.ecs.component import core_of
from tests.support import reference
from tests.support.rigs import BODY, Character, Z, holding, sliding


def pointer():
    """A model whose one triangle sits on the arm joint, with a clip that slides it."""
    return Model(BODY, [Mesh(np.zeros((3, 3)), [(0, 1, 2)], node="arm")], [sliding("slide", 10)])


def tip(entity):
    return skinned_vertices(entity)[0, 0]


class Turner(esper.Processor):
    def __init__(self, skeleton):
        self.skeleton = skeleton

    def process(self, dt, *args, **kwargs):
        self.skeleton.turn_joint("spine", Z, np.pi / 2, "model")


def test_spawn_makes_a_character_that_plays():
    install()
    entity = spawn(pointer(), play="slide", position=(10, 0, 0), scale=2)
    esper.process(1.5)
    np.testing.assert_allclose(skinned_vertices(entity), [(13, 3, 0)] * 3)


def test_spawn_takes_components_in_place_of_its_own_and_leaves_nothing_on_an_error():
    transform = Transform()
    assert esper.component_for_entity(spawn(pointer(), transform), Transform) is transform
    with pytest.raises(KeyError, match="slide"):
        spawn(pointer(), play="slid")
    with pytest.raises(TypeError, match="play='slide'"):
        spawn(pointer(), "slide")
    assert len(esper.get_component(Skeleton)) == 1


def test_components_come_and_go():
    install()
    model = pointer()
    entity = spawn(model, play=0)
    esper.process(1)
    player = esper.remove_component(entity, AnimationPlayer)
    esper.process(1)
    assert tip(entity) == pytest.approx(0.3)
    esper.add_component(entity, player)
    esper.add_component(entity, Skeleton(model.rig))
    esper.add_component(entity, SkinnedMesh(model))
    esper.remove_component(entity, Transform)
    esper.process(1)
    assert tip(entity) == pytest.approx(2)


def test_a_component_can_move_to_another_entity_within_a_tick():
    install()
    first, second = spawn(pointer()), spawn(pointer(), play=0)
    esper.process(1)
    esper.add_component(first, esper.remove_component(second, AnimationPlayer))
    esper.process(1)
    assert (tip(first), tip(second)) == pytest.approx((2, 0.3))


def test_handles_and_views_of_a_deleted_character_never_show_another():
    old = Character(sliding("a", 10))
    track = old.player.play("a")
    esper.process(1)
    position, skeleton = old.transform.position, old.skeleton
    esper.delete_entity(old.entity)
    del old
    esper.process(1)
    gc.collect()
    crowd = [Character(sliding("a", 10)) for _ in range(50)]
    for character in crowd:
        character.player.play("a")
    position[:], track.weight = 99, 0
    esper.process(3)
    assert (skeleton.joint_position("arm", "parent")[0], track.time) == (1, 1)
    assert {(round(c.x(), 5), c.transform.position[0]) for c in crowd} == {(3, 0)}


def test_a_model_is_freed_with_its_last_entity():
    install()
    model = pointer()
    entity, watcher = spawn(model, play=0), weakref.ref(model)
    esper.process(1)
    esper.delete_entity(entity)
    esper.process(1)
    del model
    gc.collect()
    assert watcher() is None


def test_ids_that_start_again_after_clear_database_are_new_entities():
    install()
    old = spawn(pointer(), play=0)
    player = esper.component_for_entity(old, AnimationPlayer)
    esper.process(1)
    esper.clear_database()
    assert spawn(pointer(), play=0) == old
    esper.process(3)
    assert (tip(old), player.current.time) == pytest.approx((3, 1))


def test_worlds_are_independent_and_uninstall_keeps_to_its_own():
    entities, plugins = {}, {}
    for world in ("game", "menu"):
        esper.switch_world(world)
        plugins[world], entities[world] = install(), spawn(pointer(), play=0)
    esper.process(2)
    plugins["game"].uninstall()
    esper.process(2)
    assert tip(entities["menu"]) == pytest.approx(4)
    esper.switch_world("game")
    esper.process(1)
    assert esper.get_processor(SamplingSystem) is None
    install()
    esper.process(1)
    assert tip(entities["game"]) == pytest.approx(1)


def test_installing_twice_does_not_double_the_speed():
    assert install() is install()
    entity = spawn(pointer(), play=0)
    esper.process(1, "a game's own argument", level=3)
    assert tip(entity) == pytest.approx(1)


def test_install_without_a_window_imports_no_gl():
    program = "import sys, engine_plugin as e; e.install(); sys.exit(any('pyglet' in m for m in sys.modules))"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("stage", [Stage.PROCEDURAL, Stage.CONSTRAINTS])
@pytest.mark.parametrize("playing", ["nothing", "paused", "without a player"])
def test_a_games_edits_reach_the_vertices_and_never_pile_up(stage, playing):
    character = Character(holding("a", leg=10), extra=[SkinnedMesh(pointer())])
    if playing == "paused":
        character.player.play("a", speed=0)
    elif playing == "without a player":
        esper.remove_component(character.entity, AnimationPlayer)
    esper.add_processor(Turner(character.skeleton), stage)
    character.run(0.1, 0.1, 0)
    np.testing.assert_allclose(skinned_vertices(character.entity)[0], (-0.2, 1.8, 0), atol=1e-6)
    esper.remove_processor(Turner)
    esper.process(0)
    np.testing.assert_allclose(skinned_vertices(character.entity)[0], (0.3, 1.7, 0), atol=1e-6)


def test_a_game_can_change_tracks_and_entities_between_two_stages():
    character = Character(sliding("a", 10), holding("b", arm=30))
    doomed = spawn(pointer(), play=0)
    character.player.play("a")

    class Meddler(esper.Processor):
        def process(self, dt):
            character.player.play("b")
            esper.delete_entity(doomed, immediate=True)
            gc.collect()

    esper.add_processor(Meddler(), Stage.SAMPLING)
    esper.process(1)
    assert (character.angle("arm"), character.x()) == pytest.approx((30, 0.3), abs=1e-4)


def test_a_system_can_be_replaced():
    character = Character(sliding("a", 10))
    character.player.play("a")

    class HalfSpeed(SamplingSystem):
        def process(self, dt):
            super().process(dt / 2)

    esper.remove_processor(SamplingSystem)
    esper.add_processor(HalfSpeed(), Stage.SAMPLING)
    esper.process(2)
    assert character.x() == pytest.approx(1)
    assert esper.get_processor(BlendingSystem).priority == Stage.BLENDING < 0
    assert {"HalfSpeed", "BlendingSystem", "HierarchySystem"} <= install().timings.keys()


def test_replacing_a_component_that_cannot_be_compared_is_harmless():
    @dataclass
    class Velocity:
        value: np.ndarray

    install()
    entity = spawn(pointer(), play=0)
    for _ in range(3):
        esper.add_component(entity, Velocity(np.zeros(3)))
        esper.process(1)
    assert tip(entity) == pytest.approx(3)


def foreign_mesh():
    return SkinnedMesh(Model(Rig(["a"], [-1]), [trimesh.creation.box()]))


def foreign_player():
    rng = np.random.default_rng(0)
    player = AnimationPlayer()
    player.play(reference.random_clip(rng, reference.random_rig(rng, 40))[0])
    return player


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda _: foreign_mesh(), r"entity 2: its SkinnedMesh .* another rig"),
        (lambda _: foreign_player(), r"entity 2: clip 'random' was made for another rig"),
        (
            lambda other: esper.component_for_entity(other, AnimationPlayer),
            "AnimationPlayer already belongs to entity 1",
        ),
        (lambda other: esper.component_for_entity(other, Skeleton), "Skeleton already belongs to entity 1"),
    ],
)
def test_misuse_is_raised_once_and_the_others_carry_on(make, message):
    install()
    healthy = spawn(pointer(), play=0)
    broken = spawn(pointer(), make(healthy))
    with pytest.raises(ValueError, match=message):
        esper.process(1)
    esper.add_component(broken, "a tag")
    esper.process(1)
    assert tip(healthy) == pytest.approx(2)


def test_a_shared_component_goes_to_the_second_entity_when_the_first_lets_go():
    install()
    first = spawn(pointer(), play=0)
    second = spawn(pointer(), esper.component_for_entity(first, AnimationPlayer))
    with pytest.raises(ValueError, match="already belongs"):
        esper.process(1)
    esper.delete_entity(first)
    esper.process(1)
    assert tip(second) == pytest.approx(2)


def test_a_player_without_a_skeleton_warns_and_waits():
    install()
    player = AnimationPlayer([sliding("a", 10)])
    player.play("a")
    entity = esper.create_entity(player)
    with pytest.warns(RuntimeWarning, match="entity 1 has no Skeleton"):
        esper.process(1)
    esper.add_component(entity, Skeleton(BODY))
    esper.process(1)
    assert player.current.time == 1


def test_threads_give_identical_results():
    results = []
    for threads in (1, 3):
        esper.switch_world(f"{threads} threads")
        plugin, rng, model = install(threads=threads), np.random.default_rng(0), pointer()
        entities = [spawn(model) for _ in range(1600)]
        for entity in entities:
            esper.component_for_entity(entity, AnimationPlayer).play(0, speed=rng.random(), fade=rng.random())
        for _ in range(3):
            esper.process(0.3)
        results.append(
            [
                core_of(esper.component_for_entity(e, SkinnedMesh))._matrices.array[:12].tolist()
                for e in entities
            ]
        )
        plugin.uninstall()
    assert results[0] == results[1]
    assert len({tuple(matrix) for matrix in results[0]}) > 1500
