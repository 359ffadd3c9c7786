import collections
import gzip
import json
import random
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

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


@dataclass
class Box:
    value: object


@dataclass(frozen=True)
class Cell:
    x: int
    y: tuple


def again(value, assets=()):
    entity, saved = esper.create_entity(Box(value)), save_world()
    esper.clear_database()
    load_world(saved, assets)
    return esper.component_for_entity(entity, Box).value


@pytest.mark.parametrize(
    "value",
    [
        {Cell(1, (2,)): {Cell(3, (Cell(4, ()),))}},
        collections.defaultdict(list, a=[1]),
        collections.Counter("aab"),
        collections.OrderedDict(b=1, a=2),
        collections.deque([1, 2], 5),
        (range(1, 9, 2), bytearray(b"ab"), b"\xff", frozenset([1.5]), Cell, Path("a/b")),
        np.array([["a", "bc"]]),
        np.arange(6, dtype=np.uint8).reshape(3, 2),
        np.array(2.5),
        np.float32(0.1),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_games_data_comes_back(value):
    restored = again(value)
    assert restored is not value and type(restored) is type(value) and repr(restored) == repr(value)


@pytest.mark.parametrize("generator", [random.Random(5), np.random.default_rng(5)], ids=["Python", "numpy"])
def test_a_random_generator_goes_on_the_same(generator):
    one, same = again([generator, generator])
    assert one is same and [one.random() for _ in "abc"] == [generator.random() for _ in "abc"]


def test_what_is_shared_stays_shared_and_a_chain_may_be_long():
    squad, chain = [], None
    squad += [Box(squad), Box(squad)]
    for _ in range(3000):
        chain = Box(chain)
    squad, chain = again([squad, chain])
    assert squad[0].value is squad[1].value is squad and squad[0] is not squad[1]
    for _ in range(3000):
        chain = chain.value
    assert chain is None


def test_a_speech_is_an_asset_and_a_track_is_refused():
    rig.install()
    lines = [rig.Speech.from_phonemes([(symbol, 0, 0.3)]) for symbol in ("AA", "M")]
    assert again(lines, lines[::-1]) == lines
    player = esper.component_for_entity(rig.spawn(rig.bundled_character()), rig.AnimationPlayer)
    with pytest.raises(TypeError, match="its Box cannot be saved: in 'value', a Track"):
        again(player.play("Walk"))


def test_a_living_object_takes_one_saved_entry_and_layers_go_by_class():
    rig.install()
    first, second = esper.create_entity(box := Box(1)), esper.create_entity(Box(2))
    pose = rig.ProceduralPose(look := rig.LookAt(), breath := rig.Breathing())
    rig.spawn(rig.bundled_character(), pose)
    saved = save_world()
    esper.add_component(second, box)
    pose.remove(look)
    load_world(saved)
    assert [esper.component_for_entity(one, Box).value for one in (first, second)] == [1, 2]
    assert isinstance(pose[0], rig.LookAt) and pose[1] is breath


def test_assets_of_one_name_are_never_swapped():
    def flat(height):
        return lambda x, z: 0 * x + height

    def box(size, color):
        mesh = whole_game.prop("", size, 1, size).meshes[0]
        return rig.Model(
            meshes=[rig.Mesh(mesh.positions, mesh.triangles, material=rig.Material(color=color))]
        )

    def make():
        return [box(1, "#ff0000"), box(30, "#ff0000"), box(1, "#0000ff"), flat(0), flat(5)]

    others = make()
    assert again(make(), others[::-1]) == others
    esper.clear_database()
    with pytest.raises(ValueError, match=r"its Model .* is not in this world"):
        again(make(), others[1:])


def test_a_clip_that_is_not_the_players_own_is_an_asset():
    rig.install()
    model = rig.bundled_character()
    hero, mirrored = rig.spawn(model, play="Wave"), model.clips["Wave"].mirrored()
    esper.component_for_entity(hero, rig.AnimationPlayer).play(mirrored, fade=1)
    play(10)
    saved, wanted = save_world(), play(20)
    load_world(saved)
    assert_same(play(20), wanted)
    esper.clear_database()
    load_world(saved, [model, mirrored])
    assert_same(play(20), wanted)
