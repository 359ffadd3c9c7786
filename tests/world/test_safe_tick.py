"""A tick finishes on the world that began it, whatever the game does in the meantime."""

import warnings
from collections import Counter

import esper
import numpy as np
import pytest

import engine_plugin as rig
from engine_plugin import Stage
from tests.support.rigs import BODY, Character, sliding

DT = 0.25
TICKER = sliding("ticker", duration=DT, markers={"tick": DT / 2})  # It passes its marker once in every tick.


class Calls(esper.Processor):
    def __init__(self, action):
        self.action = action

    def process(self, dt):
        self.action()


class CallsEarly(Calls):
    pass


class Calling(rig.Layer):
    def __init__(self, action):
        self._action = action

    @classmethod
    def apply(cls, batch, dt):
        batch.layers[0]._action()


class Body:
    """A character with a prop, and what the test has seen of it."""

    def __init__(self, game):
        self.world, self.events = esper.current_world, 0
        self.player, self.skeleton = rig.AnimationPlayer([TICKER]), rig.Skeleton(BODY)
        self.player.play("ticker")
        pose = rig.ProceduralPose(Calling(game.meddle), rig.JointOffset("leg", position=(1, 0, 0)))
        self.entity = esper.create_entity(rig.Transform(), self.skeleton, self.player, pose, self)
        self.grip = rig.Attachment(self.entity, "leg", delete_with_parent=True)
        self.prop = esper.create_entity(rig.Transform(), self.grip)


class Game:
    """Two worlds whose entities have the same numbers, and callbacks that do anything to them."""

    def __init__(self, seed):
        self.dice, self.bodies, self.budget, self.wanted_world = np.random.default_rng(seed), [], 0, None
        self.worlds = [f"{esper.current_world} {name}" for name in "ab"]
        for world in self.worlds:
            esper.switch_world(world)
            rig.install()
            esper.add_processor(CallsEarly(self.meddle))
            esper.add_processor(Calls(self.meddle), int(self.dice.choice(list(Stage))))
            esper.set_handler("animation_marker", self.on_marker)
            self.bodies += [Body(self) for _ in range(3)]

    def on_marker(self, entity, event):
        body = next((body for body in self.bodies if event.track in body.player.tracks), None)
        if body is not None:
            assert (body.world, body.entity) == (esper.current_world, entity)
            assert esper.component_for_entity(entity, Body) is body
            body.events += 1
        else:  # The test has deleted it, so its number must not have gone to another.
            assert not esper.entity_exists(entity)
        self.meddle()

    def meddle(self):
        while self.budget and self.dice.random() < 0.4:
            self.budget -= 1
            here = [body for body in self.bodies if body.world == esper.current_world]
            body = here[self.dice.integers(len(here))] if here else None
            action = self.dice.choice(
                ["switch", "clear", "delete", "spawn", "tag"], p=[0.3, 0.1, 0.15, 0.3, 0.15]
            )
            if action == "switch":
                self.wanted_world = self.worlds[self.dice.integers(2)]
                esper.switch_world(self.wanted_world)
            elif action == "clear":
                esper.clear_database()
                self.bodies = [other for other in self.bodies if other not in here] + [Body(self), Body(self)]
            elif action == "spawn" or body is None:
                self.bodies.append(Body(self))
            elif action == "delete":
                esper.delete_entity(body.entity, immediate=self.dice.random() < 0.5)
                self.bodies.remove(body)
            else:
                esper.add_component(body.entity, [self.budget])


@pytest.mark.parametrize("seed", range(40))
def test_processors_handlers_and_layers_may_switch_clear_delete_and_spawn(seed):
    game = Game(seed)
    for _ in range(25):
        world, game.budget, game.wanted_world = esper.current_world, 4, None
        before = {body: (body.player.clock, body.events) for body in game.bodies}
        esper.process(DT)
        assert esper.current_world in game.worlds
        for body in set(before) & set(game.bodies):
            ticks = body.world == world
            assert (body.player.clock, body.events) == (before[body][0] + ticks * DT, before[body][1] + ticks)
            if ticks:
                assert body.skeleton.joint_position("leg", "parent")[0] == pytest.approx(1.1)
    game.budget = 0
    for world in game.worlds:
        esper.switch_world(world)
        for _ in range(3):
            esper.process(0)
        here = [body for body in game.bodies if body.world == world]
        assert Counter(body for _, body in esper.get_component(Body)) == Counter(here)
        assert {entity for entity, _ in esper.get_component(rig.Attachment)} == {body.prop for body in here}
        for body in here:
            assert body.grip.parent == body.entity
            assert esper.component_for_entity(body.prop, rig.Transform).position[0] == pytest.approx(1.1)


def open_menu(*event):
    esper.switch_world("menu")


@pytest.mark.parametrize("caller", ["early processor", "late processor", "handler", "layer"])
def test_a_switch_of_worlds_takes_effect_when_the_tick_has_finished(caller):
    layers = [Calling(open_menu)] if caller == "layer" else []
    pose = rig.ProceduralPose(*layers, rig.JointOffset("leg", position=(1, 0, 0)))
    character = Character(TICKER, extra=[pose])
    character.player.play("ticker")
    prop = rig.Transform()
    esper.create_entity(prop, rig.Attachment(character.entity, "leg"))
    if caller == "handler":
        esper.set_handler("animation_marker", open_menu)
    elif caller != "layer":
        esper.add_processor(Calls(open_menu), 0 if caller == "early processor" else Stage.HIERARCHY)
    esper.process(DT)
    assert esper.current_world == "menu"
    assert (character.player.clock, prop.position[0]) == (DT, pytest.approx(1.1))


def test_a_link_does_not_pass_to_the_entity_that_gets_its_number():
    rig.install_gameplay()
    hero = esper.create_entity(rig.Transform())
    grip, follow, look = rig.Attachment(hero), rig.FollowCamera(hero), rig.LookAt(hero, joints=["spine"])
    esper.clear_database()
    assert esper.create_entity(rig.Transform((5, 0, 0))) == hero
    esper.create_entity(rig.Transform(), grip)
    esper.create_entity(rig.Transform(), rig.Camera(), follow)
    Character(extra=[rig.ProceduralPose(look)])
    esper.process(DT)
    assert (grip.parent, follow.target, look.target) == (None, None, None)


def test_a_world_that_ticks_without_install_warns_once():
    esper.create_entity(rig.Skeleton(BODY))
    with pytest.warns(RuntimeWarning, match="call install") as caught:
        for _ in range(3):
            esper.process(DT)
    assert len(caught) == 1


@pytest.mark.parametrize("story", ["install later", "no entity", "uninstalled", "another world"])
def test_the_reminder_to_install_gives_no_false_alarm(story):
    if story == "uninstalled":
        rig.install().uninstall()
    skeleton = rig.Skeleton(BODY)
    if story == "another world":
        home = esper.current_world
        esper.switch_world("level")
        rig.install()
        esper.create_entity(skeleton)
        esper.switch_world(home)
    elif story != "no entity":
        esper.create_entity(skeleton)
    if story == "install later":
        rig.install()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        esper.process(DT)
    assert caught == []
