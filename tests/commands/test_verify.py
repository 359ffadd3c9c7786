"""`esper-rig verify`."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

from engine_plugin import Channel, Clip, Mesh, Model, Rig, bundled_character
from engine_plugin.cli import main
from engine_plugin.render.draw_list import Palettes
from tests.support import ROOT, corpus

# anim_test.x has a mesh but no expected values. FBX 6.1 is not read.
WITH_MESH = [
    case
    for case in corpus.expectations("gltf", "fbx", "x/")
    if ("bounds" in case.values[0].get("rest", {}) or "anim_test" in case.id) and "_6100_" not in case.id
]


@pytest.fixture(scope="module")
def hero(tmp_path_factory):
    path = tmp_path_factory.mktemp("verify") / "hero.glb"
    bundled_character().save(path)
    return str(path)


@pytest.fixture
def verify(window, capsys):
    def run(*arguments):
        status, (out, err) = main(["verify", *map(str, arguments)]), capsys.readouterr()
        error = re.search(r"Largest error: (\S+) of the size", out)
        return status, error and float(error[1]), out + err

    return run


@corpus.needs_corpus
@pytest.mark.parametrize("expected", WITH_MESH)
def test_it_passes_on_every_model_with_a_mesh(verify, expected):
    status, error, text = verify(corpus.path(expected["model"]), "--samples", 1)
    assert status == 0 and error < 1e-4 and "OK" in text


@pytest.mark.parametrize("fault", ["shifted", "stale", "not a number"])
def test_it_fails_when_the_palette_is_wrong(verify, hero, monkeypatch, fault):
    pack, first = Palettes.pack, []

    def spoil(palettes, table):
        pack(palettes, table)
        if fault == "stale":
            first.append(palettes.texels.copy())
            palettes.texels[:] = first[0]
        else:
            palettes.texels[12 * 5 + 3] += 0.001 if fault == "shifted" else np.nan  # the x of one joint

    monkeypatch.setattr(Palettes, "pack", spoil)
    status, error, text = verify(hero, "--samples", 1)
    assert status == 1 and error > 1e-4 and "cause is the graphics driver" in text


def test_it_blames_an_asset_that_single_precision_cannot_hold(verify, tmp_path):
    rig = Rig(["root"], [-1])
    far = Clip("far", rig, [Channel(0, "translation", [0], [(1e5, 0, 0)])])
    Model(rig, [Mesh(np.eye(3) * 0.0123, [(0, 1, 2)], node=0)], [far]).save(tmp_path / "far.glb")
    status, _, text = verify(tmp_path / "far.glb")
    assert status == 1 and "cause is the asset" in text and "clip 'far'" in text


def test_it_takes_the_clips_of_other_files(verify):
    files = corpus.path("fbx/pab/arnaud.fbx"), "--clip", corpus.path("fbx/pab/walk.fbx")
    status, _, text = verify(*files, "--skinning", "dual_quaternion")
    assert status == 0 and "2 clips" in text


def test_files_that_cannot_be_verified(verify, tmp_path):
    Model(Rig(["root"], [-1])).save(tmp_path / "bones.glb")
    for name, cause in (("bones.glb", "has no mesh"), ("absent.glb", "absent.glb")):
        status, error, text = verify(tmp_path / name)
        assert (status, error) == (1, None) and cause in text


@pytest.mark.usefixtures("window")
def test_it_needs_no_display(hero):
    bare = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    command = [sys.executable, "-m", "engine_plugin", "verify", hero]
    done = subprocess.run(command, cwd=ROOT, env=bare, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Driver: " in done.stdout and "OK: " in done.stdout
