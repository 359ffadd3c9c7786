import gzip
import json
import subprocess
import sys
import threading
from dataclasses import dataclass

import esper
import numpy as np
import pytest

import engine_plugin as rig
from engine_plugin import load_world, save_world
from engine_plugin.ecs.component import Component
from engine_plugin.ecs.settings import Settings
from tests.support import ROOT, whole_game
from tests.support.whole_game import Fighter, Side, play


@pytest.fixture
def hero():
    hero, _ = whole_game.populate()
    play(25)
    return hero


def assert_same(got, wanted, atol=0):
    assert got.keys() == wanted.keys()
    for entity in got:
        np.testing.assert_allclose(got[entity], wanted[entity], rtol=0, atol=atol, err_msg=f"entity {entity}")


def everything():
    return {entity: dict(components) for entity, components in esper._entities.items()}


def test_the_game_holds_every_kind_of_component_and_layer(hero):
    kinds = (getattr(rig, name) for name in rig.__all__)
    ours = {k.__name__ for k in kinds if isinstance(k, type) and issubclass(k, Component | Settings)}
    saved = {entry["class"] for entry in json.loads(gzip.decompress(save_world()))["objects"]}
    assert ours - saved == {"Layer"}


def test_rolling_back_is_exact_and_keeps_the_objects_that_a_game_holds(hero):
    saved, held, layers = (
        save_world(),
        everything(),
        esper.component_for_entity(hero, rig.ProceduralPose).layers,
    )
    wanted, number = play(40), esper.create_entity()
    esper.component_for_entity(hero, Fighter).wounds["leg"] = 1
    esper.component_for_entity(hero, rig.SkinnedMesh).take_off("hat")
    esper.add_component(hero, rig.LevelOfDetail())
    load_world(saved, whole_game.assets())
    assert everything() == held
    assert all(one is held[entity][kind] for entity in held for kind, one in everything()[entity].items())
    assert esper.component_for_entity(hero, rig.ProceduralPose).layers == layers
    assert esper.component_for_entity(hero, Fighter).wounds == {}
    assert "hat" in esper.component_for_entity(hero, rig.SkinnedMesh).parts
    assert_same(play(40), wanted)
    assert esper.create_entity() == number


def test_an_empty_world_gets_every_entity_with_its_links(hero):
    saved, wanted = save_world(), play(40)
    esper.clear_database()
    load_world(saved, whole_game.assets())
    assert_same(play(40), wanted)
    (_, own), (guard, other) = sorted(esper.get_component(Fighter))
    assert own.mover is esper.component_for_entity(hero, rig.CharacterMover)
    assert (other.side, other.enemy, other.wounds) == (Side.FOE, hero, {(1, 2): {"arm"}})
    assert esper.get_component(rig.FollowCamera)[0][1].target == hero
    assert esper.get_component(rig.Attachment)[0][1].parent == guard


def test_another_process_goes_on_the_same(hero, tmp_path):
    save_world(tmp_path / "säve")
    command = [sys.executable, "-m", "tests.support.whole_game", tmp_path / "säve"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [numbers.tolist() for numbers in play(30).values()]


def test_a_world_of_version_1_opens():
    rig.install_gameplay()
    load_world(ROOT / "tests/support/data/world_version_1.gz", whole_game.assets())
    got = play(10)
    esper.switch_world("as it was made")
    whole_game.populate()
    assert_same(got, play(35), atol=2e-3)


def test_a_fallen_body_lies_where_it_lay_and_gets_up(hero):
    esper.component_for_entity(hero, rig.Ragdoll).fall((0, 0, 40))
    lain, saved = play(240)[hero], save_world()
    esper.clear_database()
    load_world(saved, whole_game.assets())
    hips = 16 * whole_game.assets()["person"].rig.index("hips")
    np.testing.assert_allclose(
        play(20)[hero][hips + 3 : hips + 12 : 4], lain[hips + 3 : hips + 12 : 4], atol=0.05
    )
    (ragdoll := esper.component_for_entity(hero, rig.Ragdoll)).get_up()
    play(400)
    assert ragdoll.state == "standing"


def edited(data, edit):
    saved = json.loads(gzip.decompress(data))
    edit(saved)
    return gzip.compress(json.dumps(saved).encode())


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data[:99] + bytes([data[99] ^ 1]) + data[100:], "damaged"),
        (lambda data: b"", "damaged"),
        (lambda data: gzip.compress(b"[]"), "not made by save_world"),
        (lambda data: edited(data, lambda saved: saved.update(version=2)), "version 2"),
        (
            lambda data: edited(data, lambda saved: saved["assets"][1].__setitem__(1, "fort")),
            "'fort' is not in",
        ),
        (
            lambda data: edited(data, lambda saved: saved["objects"][-1].update({"class": "os:PathLike"})),
            "no class",
        ),
        (lambda data: edited(data, lambda saved: saved["objects"][0]["state"].pop("scale")), "lacks 'scale'"),
    ],
)
def test_a_bad_file_is_named_and_changes_nothing(hero, tmp_path, spoil, cause):
    (path := tmp_path / "slot").write_bytes(spoil(save_world()))
    play(5)
    before = save_world()
    with pytest.raises(ValueError, match=f"slot: .*{cause}"):
        load_world(path)
    assert save_world() == before


@dataclass
class Voice:
    lock: object


def test_what_cannot_be_saved_is_named_and_can_be_skipped(hero, tmp_path):
    esper.add_component(hero, voice := Voice(threading.Lock()))
    with pytest.raises(TypeError, match=rf"entity {hero}: its Voice .*lock.* skip=\[Voice\]"):
        save_world(tmp_path / "slot")
    assert not list(tmp_path.iterdir())
    load_world(save_world(skip=[Voice]))
    assert esper.component_for_entity(hero, Voice) is voice


def test_namesakes_are_told_apart_and_an_edited_model_still_serves():
    rig.install()
    short, tall = (rig.bundled_character().fitted(height) for height in (1, 2))
    entities, saved = [rig.spawn(short), rig.spawn(tall, play="Walk")], save_world()
    esper.clear_database()
    load_world(saved, [tall, short])
    assert [esper.component_for_entity(one, rig.SkinnedMesh).model for one in entities] == [short, tall]
    esper.delete_entity(entities[0], immediate=True)
    saved, newer = save_world(), tall.with_clips(tall.clips["Walk"].renamed("Stroll"))
    esper.clear_database()
    load_world(saved, [newer])
    assert esper.component_for_entity(entities[1], rig.AnimationPlayer).current.clip is newer.clips["Walk"]
