"""A tick does no Python work per character. This counts bytecode lines, and times nothing."""

import copy

import esper
import numpy as np
import pytest

import engine_plugin as rig
from tests.support.counting import lines_run_by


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


class Courtier:
    pass


class Ripple(esper.Processor):
    def process(self, dt):
        for batch in rig.skeleton_batches(Courtier):
            batch.turn_joint("spine", (1, 0, 0), 0.8 * np.sin(batch.positions[:, 0]))
            batch.pose = batch.pose
            batch.matrices = batch.matrices


class Bowing(rig.Layer):
    depth = 0.8

    @classmethod
    def apply(cls, batch, dt):
        batch.turn_joint("spine", (1, 0, 0), batch.values("depth") * np.sin(batch.times) ** 2)


def on_own_ground(model, hero):
    mover = rig.CharacterMover()
    mover.wish = 0, 0, 1
    machine = rig.StateMachine(
        {"idle": rig.Idle(), "walk": "Walk"}, [rig.Transition("idle", "walk", "speed > 1")]
    )
    return mover, machine, rig.ProceduralPose(rig.FootPlacement(mover.ground_height))


def on_the_levels_ground(model, hero):
    return [rig.ProceduralPose(rig.FootPlacement(rig.install_gameplay().ground_height))]


def with_tracks(model, hero):
    player = rig.AnimationPlayer(model.clips)
    player.add_track("Walk", weight=0.7, sync="legs")
    player.add_track("Run", weight=0.3, sync="legs")
    player.add_track("Wave", weight=0.2, additive=True)
    player.play("Wave", priority=1, mask={"spine": 0.5, "chest": 1}, loop=False, fade=2, fade_out=0.3)
    player.queue("Walk", priority=1)
    return [player]


def in_an_inertial_transition(model, hero):
    player = rig.AnimationPlayer(model.clips)
    player.play("Walk")
    player.play("Run", fade=5, inertial=True)
    return [player]


def posed(*layers):
    return [rig.ProceduralPose(*layers)]


# Each gives the components of one character, as the manual combines them.
RECIPES = {
    "tracks": with_tracks,
    "inertial": in_an_inertial_transition,
    "plane": lambda model, hero: [
        rig.BlendSpace2D({(0, 0): "Wave", (0, 1): "Walk", (1, 1): "Run"}, value=(0.2, 0.7))
    ],
    "looking at an entity": lambda model, hero: posed(rig.Idle(), rig.Breathing(), rig.LookAt(hero)),
    "reaching for a Transform": lambda model, hero: posed(
        rig.TwoBoneIK("left_hand", rig.Transform(), pole=hero)
    ),
    "following its Transform": lambda model, hero: posed(rig.ProceduralWalk(), rig.SpringChain("tail_1")),
    "locomotion": lambda model, hero: [rig.Locomotion(), on_own_ground(model, hero)[0]],
    "locked feet and an aim": lambda model, hero: [
        *with_tracks(model, hero),
        *posed(rig.FootLock(), rig.Aim(hero)),
    ],
    "keeping apart": lambda model, hero: [rig.CharacterMover(keep_apart=True), rig.RootMotion()],
    "own ground": on_own_ground,
    "copied with its own ground": lambda model, hero: copy.deepcopy(on_own_ground(model, hero)),
    "the level's ground": on_the_levels_ground,
    "rider": lambda model, hero: [rig.Attachment(hero, "chest", space="model"), *posed(rig.LookAt(hero))],
    "batched processor": lambda model, hero: [Courtier()],
    "own layer": lambda model, hero: posed(rig.Idle(), Bowing(), rig.LookAt((0, 1.6, 5))),
    "collider": lambda model, hero: [rig.BoxCollider(rig.CollisionBox((0, 9, 0), (1, 1, 1)))],
}


@pytest.mark.parametrize("recipe", RECIPES)
def test_no_recipe_of_the_manual_runs_python_for_each_character(recipe):
    model, counts = rig.bundled_character(), []
    for size in (2, 30):
        esper.switch_world(f"{size} characters")
        rig.install_gameplay()
        esper.add_processor(Ripple(), rig.Stage.PROCEDURAL)
        hero = rig.spawn(model, play="Walk")
        esper.create_entity(rig.Camera(), rig.Transform(), rig.FollowCamera(hero))
        for x in range(size):
            rig.spawn(model, *RECIPES[recipe](model, hero), position=(x, 0, 0))
        counts.append(min(lines_run_by(lambda: esper.process(1 / 60)) for _ in range(4)))
    assert 0 < counts[1] <= counts[0]


def spawning_on_the_ground(model, count):
    level = rig.install_gameplay()
    for x in range(count):
        rig.spawn(model, position=(x, level.ground_height(x, 0), 0))


def spawning_and_reading_a_joint(model, count):
    for _ in range(count):
        esper.component_for_entity(rig.spawn(model), rig.Skeleton).joint_position("head", "world")


def hanging_a_chain(model, count):
    parent, aim = rig.spawn(model), rig.Transform()
    for _ in range(count):
        parent = rig.spawn(model, rig.Attachment(parent), rig.ProceduralPose(rig.LookAt(aim)))
    esper.process(0)
    esper.process(0)


@pytest.mark.parametrize("job", [spawning_on_the_ground, spawning_and_reading_a_joint, hanging_a_chain])
def test_ten_times_the_characters_take_ten_times_the_work(job):
    model, counts = rig.bundled_character(), []
    for count in (2, 15, 150):  # The first fills the caches.
        esper.switch_world(f"{count} characters")
        rig.install_gameplay()
        counts.append(lines_run_by(lambda count=count: job(model, count)))
    assert 3 * counts[1] < counts[2] < 11 * counts[1]


def test_tagging_the_hero_leaves_alone_those_who_look_at_him():
    model, counts = rig.bundled_character(), []
    for size in (2, 30):
        esper.switch_world(f"{size} characters")
        rig.install()
        hero = rig.spawn(model)
        for _ in range(size):
            rig.spawn(model, rig.Attachment(hero), rig.ProceduralPose(rig.Idle(), rig.LookAt(hero)))
        esper.process(0)
        esper.add_component(hero, "stunned")
        counts.append(lines_run_by(lambda: esper.process(1 / 60)))
    assert 0 < counts[1] <= counts[0]
