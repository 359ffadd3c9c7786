import os
import time
import warnings

import esper
import numpy as np
import pytest
from PIL import Image

import engine_plugin as rig
from engine_plugin import ModelWarning, watch_model
from engine_plugin.reloading import watching
from tests.support.whole_game import prop

PERSON = rig.bundled_character()


@pytest.fixture
def reloads(monkeypatch):
    """Lets no time pass until the watcher has dealt with what changed. It gives the models that came."""
    monkeypatch.setattr(watching, "INTERVAL", 0)
    rig.install_gameplay(floor=None)
    models = []
    esper.set_handler("model_reloaded", handler := lambda model: models.append(model))

    def settle(_=handler):
        for _ in range(3):
            esper.process(0)
            while any(one._loading for one in esper.get_processor(watching.ReloadSystem).watches):
                time.sleep(0.002)
                esper.process(0)
        return models

    return settle


def rewrite(path, content):
    later = path.stat().st_mtime + 2
    content.save(path) if hasattr(content, "save") else path.write_bytes(content)
    os.utime(path, (later, later))


def run(ticks):
    for _ in range(ticks):
        esper.process(1 / 60)


def test_a_changed_file_replaces_itself_and_entities_keep_their_state(tmp_path, reloads):
    PERSON.save(path := tmp_path / "hero.glb")
    old = watch_model(lambda: rig.load_model(path).fitted())
    rig.spawn(prop("floor", 40, 0.01, 40), rig.MeshCollider())
    machine = rig.StateMachine(
        {"idle": "Wave", "walk": "Walk"}, [rig.Transition("idle", "walk", "go", fade=2)]
    )
    walker = rig.spawn(old, mover := rig.CharacterMover(), rig.Locomotion(), rig.Ragdoll(), rig.Face())
    hero, sword = rig.spawn(old, machine), prop("sword", 0.03, 0.8, 0.03)
    held = rig.spawn(sword, rig.Grip(hero))
    player, mesh, skeleton = esper.try_components(hero, rig.AnimationPlayer, rig.SkinnedMesh, rig.Skeleton)
    mesh.wear(sword, joint="head")
    mesh.tint_part(mesh.parts[0], "#ff0000")
    machine["go"], mover.wish = 1, (1, 0, 0)
    run(30)
    before, head = (player.get_state(), mesh.get_state(), mesh.parts), skeleton.joint_position("head")

    rewrite(path, PERSON.fitted(2 * np.ptp(PERSON.bounds[:, 1])))
    (new,) = reloads()
    assert (mesh.model, skeleton.rig, player.clips) == (new, new.rig, new.clips)
    assert (player.get_state(), mesh.get_state(), mesh.parts) == before
    np.testing.assert_allclose(skeleton.joint_position("head"), 2 * head, atol=0.06)
    late = rig.spawn(old, play="Run")
    run(120)
    assert [track.name for track in player.tracks] == ["Walk"] and mover.speed == pytest.approx(1)
    assert {esper.component_for_entity(one, rig.SkinnedMesh).model for one in (walker, late)} == {new}
    place = esper.component_for_entity(held, rig.Transform).position
    assert np.linalg.norm(place - skeleton.joint_position("right_hand", "world")) < 0.3


def test_a_half_written_or_missing_file_changes_nothing_until_it_is_whole(tmp_path, reloads):
    PERSON.save(path := tmp_path / "hero.glb")
    whole, model = path.read_bytes(), watch_model(path)
    mesh = esper.component_for_entity(rig.spawn(model, play="Walk"), rig.SkinnedMesh)
    for spoil in (lambda: rewrite(path, whole[: len(whole) // 2]), lambda: rewrite(path, b""), path.unlink):
        spoil()
        with pytest.warns(ModelWarning, match="stays as it was: .*hero.glb") as caught:
            assert reloads() == reloads() == []
        assert mesh.model is model and len(caught) == 1
    path.write_bytes(whole)
    assert reloads() == [mesh.model] != [model]


def test_what_the_new_file_lacks_is_named(tmp_path, reloads):
    PERSON.save(path := tmp_path / "hero.glb")
    player = esper.component_for_entity(rig.spawn(watch_model(path), play="Walk"), rig.AnimationPlayer)
    player.play("Wave", priority=1)
    rewrite(path, rig.Model(PERSON.rig, PERSON.meshes, [PERSON.clips["Walk"]]))
    with pytest.warns(ModelWarning, match="no longer has the clip 'Wave'"):
        reloads()
    assert [track.name for track in player.tracks] == ["Walk"]


def test_a_level_and_its_texture_are_watched_too(tmp_path, reloads):
    def floor(height):
        corners = "".join(f"v {x} {height} {z}\nvt 0 0\n" for x, z in [(-9, -9), (0, 9), (9, -9)])
        return f"mtllib floor.mtl\nusemtl a\n{corners}f 1/1 2/2 3/3\n".encode()

    (path := tmp_path / "floor.obj").write_bytes(floor(1))
    (tmp_path / "floor.mtl").write_text("newmtl a\nmap_Kd a.png\n")
    Image.new("RGB", (4, 4), "red").save(picture := tmp_path / "a.png")
    mesh = esper.component_for_entity(rig.spawn(watch_model(path), rig.MeshCollider()), rig.SkinnedMesh)
    level = rig.install_gameplay(floor=None)
    assert level.ground_height(0, 0) == pytest.approx(1)
    rewrite(path, floor(3))
    reloads()
    assert level.ground_height(0, 0) == pytest.approx(3)
    rewrite(picture, picture.read_bytes()[:30])
    with warnings.catch_warnings(action="ignore"):
        assert len(reloads()) == 1
    rewrite(picture, Image.new("RGB", (4, 4), "blue"))
    reloads()
    assert mesh.model.meshes[0].material.texture.pixels[0, 0].tolist() == [0, 0, 255, 255]


def test_a_source_without_files_is_refused(reloads):
    with pytest.raises(ValueError, match="read no file"):
        watch_model(lambda: PERSON)


def test_what_needs_a_lost_clip_or_joint_is_a_warning_and_comes_back_with_it(tmp_path, reloads):
    PERSON.save(path := tmp_path / "hero.glb")
    model = watch_model(path)
    machines = [rig.StateMachine({"only": name}) for name in ("Walk", "Wave")]
    walker, waver = (
        esper.component_for_entity(rig.spawn(model, one), rig.AnimationPlayer) for one in machines
    )
    waver.play("Run", priority=1, mask="spine")
    run(30)
    rewrite(path, rig.Model(PERSON.rig, PERSON.meshes, [PERSON.clips["Wave"]]))
    with pytest.warns(ModelWarning) as caught:
        reloads()
    assert any("left out of entity 1: No clip named 'Walk'" in str(one.message) for one in caught)
    assert [(track.name, round(track.time, 3)) for track in waver.tracks] == [("Wave", 0.5)]
    rewrite(path, PERSON)
    reloads()
    assert [track.name for track in walker.tracks] == ["Walk"]

    rig.spawn(
        model, rig.ProceduralPose(rig.JointOffset("tail_4", angle=0.2)), rig.PoseOverride(model.rig.rest_pose)
    )
    run(1)
    rewrite(path, prop("crate", 1, 1, 1))
    with pytest.warns(ModelWarning) as caught:
        reloads()
    assert sum("left out of entity 3" in str(one.message) for one in caught) == 2
    late = esper.component_for_entity(rig.spawn(model), rig.SkinnedMesh)
    late.wear(prop("hat", 0.2, 0.1, 0.2), joint="head")
    with pytest.warns(ModelWarning, match="stays in use: entity 4") as caught:
        run(3)
    assert len(caught) == 1 and late.model is model
