"""Clips from other files, background loading, and the two commands."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose

from engine_plugin import (
    ModelError,
    ModelWarning,
    bundled_character,
    install,
    load_model,
    load_model_async,
    retarget,
    skinned_vertices,
    spawn,
)
from engine_plugin.cli import main
from engine_plugin.commands import convert
from tests.support import corpus
from tests.support.fbx_files import Fbx, curve
from tests.support.sample_files import samples


def mixamo_file(*takes, joint="mixamorig:Hips"):
    file = Fbx()
    hips = file.node(joint)
    file.mesh(hips)
    file.take("Take 001")
    for name, distance in takes:
        file.animate(file.take(name), hips, "Lcl Translation", Z=curve({0: 0, 1: distance}))
    return file.binary()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hero.fbx").write_bytes(mixamo_file())
    (tmp_path / "walk.fbx").write_bytes(mixamo_file(("mixamo.com", 1)))
    (tmp_path / "run.fbx").write_bytes(mixamo_file(("mixamo.com", 3), joint="mixamorig1:Hips"))
    (tmp_path / "pack.fbx").write_bytes(mixamo_file(("walk", 5), ("jump", 6)))
    return tmp_path


def test_a_one_motion_file_names_its_clip_and_a_pack_keeps_its_names(folder):
    model = load_model("hero.fbx").with_clips_from("walk.fbx", "run.fbx", "pack.fbx")
    distances = {clip.name: clip.sample(1).joint_position("Hips")[2] for clip in model.clips}
    assert distances == {"Take 001": 0, "walk": 1, "run": 3, "pack.walk": 5, "jump": 6}
    with pytest.warns(ModelWarning, match="'walk' replaces"):
        assert model.with_clips_from("walk.fbx").clips.names == model.clips.names


def test_clips_that_cannot_be_added_name_their_file(folder):
    with pytest.raises(ModelError, match=r"hero\.fbx: it has no clip"):
        load_model("walk.fbx").with_clips_from("hero.fbx")
    with pytest.raises(ModelError, match=r"walk\.fbx: .*keys nothing"):
        load_model(samples()["text.bvh"]).with_clips_from("walk.fbx")


@pytest.mark.parametrize("expected", corpus.expectations("fbx/pab/walk", "fbx/pab/jog", "fbx/pab/run"))
def test_arnaud_plays_his_clips_exactly(expected, tmp_path):
    source, output = corpus.path(expected["model"]), tmp_path / "hero.glb"
    assert (
        main(["convert", str(corpus.path("fbx/pab/arnaud.fbx")), "--clip", str(source), "-o", str(output)])
        == 0
    )
    model = load_model(output)
    for sample in expected["samples"]:
        pose = model.clips[source.stem].sample(sample["time"])
        shared = {name: at for name, at in sample["joints"].items() if name in model.rig.names}
        assert len(shared) > 25
        assert_allclose(
            [pose.joint_position(name) for name in shared],
            list(shared.values()),
            atol=1e-3 * expected["size"],
        )


def test_another_skeletons_clip_is_retargeted():
    hero, walk = bundled_character(), corpus.load("fbx/pab/walk.fbx")
    added = hero.with_clips_from(walk).clips["walk"]
    assert_allclose(
        added.sample(0.4).matrices, retarget(walk.clips[0], hero.rig).sample(0.4).matrices, atol=1e-6
    )


def test_the_same_names_at_another_size_are_retargeted(tmp_path):
    hero = bundled_character()
    hero.save(tmp_path / "hero.glb")
    giant = load_model(tmp_path / "hero.glb", scale=2).with_clips_from(hero)
    wanted = 2 * hero.clips["Walk"].sample(0.3).joint_position("head")
    assert_allclose(giant.clips[f"{hero.name}.Walk"].sample(0.3).joint_position("head"), wanted, atol=0.03)


def test_convert_with_clips_scale_and_up_axis(folder, capsys):
    assert (
        main(["convert", "hero.fbx", "--clip", "walk.fbx", "--clip", "run.fbx", "--scale", "2", "--up", "z"])
        == 0
    )
    assert "hero.glb: 1 joints, 1 parts, 3 clips" in capsys.readouterr().out
    model = load_model("hero.glb")
    assert_allclose(model.bounds, [(0, 0, -2), (2, 0, 0)], atol=1e-6)
    assert_allclose(model.clips["run"].sample(1).joint_position("Hips"), (0, 6, 0), atol=1e-6)


@pytest.mark.parametrize(
    "arguments",
    [
        ["a.glb"],
        ["a.glb", "-o", "./a.glb"],
        ["hero.fbx", "--clip", "a.glb", "-o", "a.glb"],
        ["walk.fbx", "--clip", "hero.fbx", "-o", "a.glb"],
    ],
)
def test_convert_never_overwrites_an_input_nor_writes_after_a_failure(folder, arguments, capsys):
    (folder / "a.glb").write_bytes(samples()["binary.glb"])
    assert main(["convert", *arguments]) == 1
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert (folder / "a.glb").read_bytes() == samples()["binary.glb"]


def test_convert_shows_progress_on_long_work(folder, capsys, monkeypatch):
    def slow(*args, **options):
        while "reading hero.fbx" not in capsys.readouterr().err:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return load_model(*args, **options)

    deadline = time.monotonic() + 30
    monkeypatch.setattr(convert, "_PATIENCE", 0.01)
    monkeypatch.setattr(convert, "load_model", slow)
    assert main(["convert", "hero.fbx"]) == 0


def test_inspect_shows_the_face_and_the_licence_of_a_vrm(capsys):
    assert main(["inspect", str(corpus.path("vrm/Godette_vrm_v4.vrm"))]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {"Face", "aa ah 1", "blink blink_left 1, blink_right 1", "VRM", "licenseName CC_BY"} <= set(lines)


def test_inspect_as_text_and_as_json(folder, capsys):
    bundled_character().save("hero.glb")
    assert main(["inspect", "hero.glb"]) == 0
    text = capsys.readouterr().out
    assert all(
        part in text for part in ("faces +Z, up is +Y", "[left_upper_arm]", "Walk", "Weights per vertex")
    )
    (folder / "a.x").write_bytes(samples()["text.x"].replace(b"{ Red }", b"{ Blue }"))
    assert main(["inspect", "a.x", "--json"]) == 0
    output = capsys.readouterr()
    report = json.loads(output.out)
    assert {joint["name"]: joint["parent"] for joint in report["joints"]} == {
        "Hüfte": None,
        "Knie": "Hüfte",
        "Body": None,
    }
    assert [(clip["name"], clip["duration"]) for clip in report["clips"]] == [
        ("Turn", 0.5),
        ("Matrices", 0.5),
    ]
    assert (report["size"], report["weights_per_vertex"], report["humanoid"]) == (
        pytest.approx(5**0.5),
        1,
        None,
    )
    assert ("Blue" in report["warnings"][0], output.err) == (True, "")


@pytest.mark.parametrize("command", ["inspect", "convert"])
def test_a_bad_file_is_one_line_and_no_traceback(tmp_path, command):
    (tmp_path / "bad.fbx").write_bytes(samples()["binary.fbx"][:999])
    done = subprocess.run(
        [sys.executable, "-m", "engine_plugin", command, tmp_path / "bad.fbx"], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)
    assert "bad.fbx: the file is truncated" in done.stderr


def test_loading_needs_neither_numba_nor_gl(folder):
    script = f"""
import sys
sys.path[:0] = {sys.path!r}
from engine_plugin import load_model
before = set(sys.modules)
load_model("walk.fbx")
assert not {{"numba", "pyglet.gl", "trimesh", "pygltflib"}} & (set(sys.modules) - before)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_models_load_in_the_background_while_the_game_runs():
    install()
    futures = [load_model_async(data, scale=2) for data in samples().values()]
    failed = load_model_async(b"nothing")
    with ThreadPoolExecutor(4) as pool:
        expected = pool.map(load_model, samples().values())
        while not failed.done():
            esper.process(0.01)
            time.sleep(0.001)
    assert isinstance(failed.exception(), ModelError)
    for future, model in zip(futures, expected, strict=True):
        entity = spawn(future.result())
        esper.process(0)
        assert np.allclose(skinned_vertices(entity), 2 * model.vertices(model.rig.rest_pose), atol=1e-4)
