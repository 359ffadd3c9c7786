"""Worlds in which everything comes and goes. Each character must pose as a twin does that lives alone."""

import copy
import functools
import gc
import itertools
import json
import random

import esper
import numpy as np
import pytest

import engine_plugin as rig
from tests.support import reference

WORLDS = ("game", "menu")
DTS = (0, 1e-9, 1 / 144, 1 / 60, 1 / 60, 1 / 30, 0.1, 0.35, 1, 7.3, 3600)
_alone = itertools.count()


@functools.cache
def models():
    """The bundled character, and two random rigs with a vertex on every joint."""
    rng, found = np.random.default_rng(0), [rig.bundled_character()]
    for size in (5, 40):
        bones = reference.random_rig(rng, size)
        clips = [reference.random_clip(rng, bones)[0].with_markers({"mark": 0.2}) for _ in range(3)]
        parts = [rig.Mesh(rng.normal(size=(3, 3)), [(0, 1, 2)], node=joint) for joint in range(size)]
        found.append(rig.Model(bones, parts, clips))
    return found


def hills(x, z):
    return 0.1 * np.sin(x + z)


def layers(model, dice):
    last = len(model.rig) - 1
    choices = [rig.JointOffset(last, angle=dice.random()), rig.SpringChain(1)]
    if model is models()[0]:
        choices += [
            rig.Breathing(phase=1),
            rig.Idle(phase=2),
            rig.ProceduralWalk(dice.choice([None, 1.2]), phase=3),
            rig.LookAt((1, 2, 3)),
            rig.TwoBoneIK("left_hand", (0.3, 1.2, 0.4)),
            rig.FootPlacement(hills),
        ]
    return dice.sample(choices, dice.randint(0, min(4, len(choices))))


def machine(model, dice):
    rest = rig.Idle(phase=0) if model is models()[0] else None
    states = {"rest": rest, "move": rig.BlendSpace1D({0: 0, 1: 1}, "speed"), "hit": rig.State(2, loop=False)}
    transitions = [
        rig.Transition("rest", "move", "speed > 0.2"),
        rig.Transition("move", "rest", "speed <= 0.2", inertial=True),
        rig.Transition("*", "hit", trigger="hit"),
        rig.Transition("hit", "move", exit_time=0.9),
    ]
    return rig.StateMachine(states, transitions, parameters={"speed": dice.random()})


MAKERS = {
    rig.Transform: lambda model, dice: rig.Transform((dice.random(), 0, 5), scale=dice.choice([1, 0.5, 3])),
    rig.Skeleton: lambda model, dice: rig.Skeleton(model.rig),
    rig.SkinnedMesh: lambda model, dice: rig.SkinnedMesh(model),
    rig.AnimationPlayer: lambda model, dice: rig.AnimationPlayer(model.clips),
    rig.ProceduralPose: lambda model, dice: rig.ProceduralPose(*layers(model, dice)),
    rig.RootMotion: lambda model, dice: rig.RootMotion(dice.choice([None, 0])),
    rig.BlendSpace1D: lambda model, dice: rig.BlendSpace1D({0: 0, 1: 2}, value=dice.random(), priority=2),
    rig.StateMachine: machine,
    str: lambda model, dice: "a component of the game's",
}
KINDS = list(MAKERS)


def create(model, dice):
    usual = [kind for kind in KINDS[:4] if dice.random() < 0.9]
    extra = [kind for kind in KINDS[4:] if dice.random() < 0.35]
    entity = esper.create_entity(*(MAKERS[kind](model, dice) for kind in usual + extra), 0.0)
    socket = rig.Attachment(entity, dice.choice([None, 1]), position=(0, 0.1, 0))
    return entity, esper.create_entity(rig.Transform(), *([socket] if dice.random() < 0.3 else []))


def add_or_replace(entity, model, dice):
    esper.add_component(entity, MAKERS[dice.choice(KINDS)](model, dice))


def remove(entity, model, dice):
    if esper.has_component(entity, kind := dice.choice(KINDS)):
        esper.remove_component(entity, kind)


def play(entity, model, dice):
    if player := esper.try_component(entity, rig.AnimationPlayer):
        clip, fade = dice.randrange(3), dice.choice([0, 0.05, 0.4, 3])
        options = {
            "loop": dice.choice([True, True, False, "ping_pong"]),
            "speed": dice.choice([1, 1, -1, 0, 2.5]),
            "priority": dice.choice([0, 0, 1]),
            "mask": dice.choice([None, None, 1]),
        }
        match dice.randrange(6):
            case 0:
                player.add_track(clip, weight=dice.random(), additive=dice.random() < 0.3, **options)
            case 1:
                player.queue(clip, fade=fade, **options)
            case 2:
                player.stop(fade)
            case _:
                player.play(
                    clip, fade=fade, inertial=dice.random() < 0.3, sync=dice.choice([None, "a"]), **options
                )


def steer(entity, model, dice):
    if (player := esper.try_component(entity, rig.AnimationPlayer)) and player.tracks:
        change = {dice.choice(["speed", "weight", "time"]): dice.random()}
        dice.choice(player.tracks).schedule(at=player.clock + dice.random(), duration=dice.random(), **change)
    if controller := esper.try_component(entity, rig.StateMachine):
        controller["speed"] = dice.random()
        if dice.random() < 0.3:
            controller.trigger("hit")
    if transform := esper.try_component(entity, rig.Transform):
        transform.position[2] += dice.choice([0.02, 0.02, 500])
    if (pose := esper.try_component(entity, rig.ProceduralPose)) and pose.layers:
        dice.choice(pose.layers).fade(dice.random(), dice.random())


def snapshot(entity, follower):
    """All that a game can read of a character."""
    values = [esper.component_for_entity(follower, rig.Transform).matrix]
    if skeleton := esper.try_component(entity, rig.Skeleton):
        values += [skeleton.pose.matrices, skeleton.pose.morph_weights]
    if esper.has_component(entity, rig.SkinnedMesh):
        values.append(rig.skinned_vertices(entity))
    if player := esper.try_component(entity, rig.AnimationPlayer):
        values.append([(track.time, track.weight) for track in player.tracks])
    return np.concatenate([np.ravel(value) for value in values])


class Pair:
    """A character in a busy world, and its twin in a world of its own."""

    def __init__(self, world, model, seed):
        self.model, self.worlds = model, (world, f"alone {next(_alone)}")
        self.entities = [create(model, random.Random(seed)) for _ in self.each_world()]
        rig.install()

    def each_world(self):
        for side, world in enumerate(self.worlds):
            esper.switch_world(world)
            yield side

    def do(self, action, seed):
        for side in self.each_world():
            action(self.entities[side][0], self.model, random.Random(seed))

    def check(self):
        ours, twins = (snapshot(*self.entities[side]) for side in self.each_world())
        assert np.isfinite(ours).all()
        np.testing.assert_array_equal(ours, twins)

    def forget(self):
        esper.switch_world("default")
        esper.delete_world(self.worlds[1])


class Game:
    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.pairs = {world: [] for world in WORLDS}
        self.world, self.checked = WORLDS[0], 0
        for world in WORLDS:
            esper.switch_world(world)
            rig.install()

    def step(self):
        actions = {
            self.tick: 30,
            self.edit: 40,
            self.spawn: 8,
            self.delete: 4,
            self.bullet: 5,
            self.switch: 2,
            self.reinstall: 2,
            self.restore: 3,
            self.collect: 0.2,
            self.clear: 0.3,
        }
        esper.switch_world(self.world)
        self.dice.choices(list(actions), list(actions.values()))[0](self.pairs[self.world])

    def tick(self, pairs, dt=None):
        dt = self.dice.choice(DTS) if dt is None else dt
        esper.process(dt)
        for pair in pairs:
            esper.switch_world(pair.worlds[1])
            esper.process(dt)
        for pair in (*pairs, *(others[0] for others in self.pairs.values() if others)):
            pair.check()
            self.checked += 1

    def edit(self, pairs):
        if pairs:
            action = self.dice.choice(
                [add_or_replace, add_or_replace, remove, play, play, play, steer, steer]
            )
            self.dice.choice(pairs).do(action, self.dice.random())

    def spawn(self, pairs):
        if len(pairs) < 6:
            pairs.append(Pair(self.world, self.dice.choice(models()), self.dice.random()))

    def delete(self, pairs):
        if pairs:
            pair = pairs.pop(self.dice.randrange(len(pairs)))
            for entity in pair.entities[0][: self.dice.randint(1, 2)]:
                esper.delete_entity(entity, immediate=self.dice.random() < 0.5)
            pair.forget()

    def bullet(self, pairs):
        esper.delete_entity(esper.create_entity(rig.Transform(), "a bullet"))

    def switch(self, pairs):
        self.world = self.dice.choice(WORLDS)

    def reinstall(self, pairs):
        rig.install().uninstall()
        esper.process(1)
        rig.install()

    def restore(self, pairs):
        """Replaces the components of one character, but not its twin's, by way of a saved game."""
        self.tick(pairs, 0)
        esper.switch_world(self.world)
        for pair in pairs[:1]:
            for component in esper.components_for_entity(entity := pair.entities[0][0]):
                esper.add_component(entity, fresh := copy.deepcopy(component))
                if hasattr(fresh, "set_state"):
                    fresh.set_state(json.loads(json.dumps(component.get_state())))

    def collect(self, pairs):
        gc.collect(1)

    def clear(self, pairs):
        esper.clear_database()
        while pairs:
            pairs.pop().forget()


@pytest.mark.filterwarnings("ignore:entity \\d+ has no:RuntimeWarning")
@pytest.mark.parametrize("seed", range(6))
def test_each_character_poses_as_if_it_were_alone(seed):
    game = Game(seed)
    for _ in range(500):
        game.step()
    assert game.checked > 200


def test_a_clock_that_has_run_for_a_week_moves_as_a_new_one_does():
    model, week = models()[0], 7 * 24 * 3600
    paths = []
    for age in (0, week):
        esper.switch_world(f"aged {age} s")
        rig.install()
        breathing = rig.Breathing(phase=-2 * age % (2 * np.pi))  # b = (sin(2t + phase) + 1) / 2
        entity = rig.spawn(model, rig.ProceduralPose(breathing), play="Walk")  # which lasts one second
        for _ in range(age // 3600):
            esper.process(3600)
        esper.component_for_entity(entity, rig.AnimationPlayer).play("Run", fade=0.3).schedule(
            speed=2, duration=0.5
        )
        skeleton, path = esper.component_for_entity(entity, rig.Skeleton), []
        for _ in range(144):
            esper.process(1 / 144)
            path.append(skeleton.joint_position("left_hand"))
        paths.append(path)
    assert np.ptp(paths[0], axis=0).max() > 0.2
    np.testing.assert_allclose(paths[1], paths[0], atol=1e-5)
