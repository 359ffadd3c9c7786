"""`esper-rig demo` without a window."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

from engine_plugin import Model, bundled_character
from engine_plugin.cli import main
from engine_plugin.demos import SCENES
from engine_plugin.demos.support import props
from tests.support import ROOT


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def without_a_display(*arguments, prelude=""):
    environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    code = f"{prelude}\nimport sys, engine_plugin.cli\nsys.exit(engine_plugin.cli.main())"
    command = [sys.executable, "-c", code, "demo", *arguments]
    return subprocess.run(
        command, env=environment | {"PYTHONPATH": str(ROOT)}, capture_output=True, text=True
    )


@pytest.mark.parametrize("scene", SCENES)
def test_every_scene_saves_a_screenshot_and_a_recording(window, scene, capsys):
    arguments = "--headless --frames 3 --size 240x136 --screenshot out.png --record out.gif"
    assert main(["demo", "--scene", scene, *arguments.split(), *["--count", "9"] * (scene == "crowd")]) == 0
    with Image.open("out.png") as still, Image.open("out.gif") as film:
        assert still.size == film.size == (240, 136) and len(still.getcolors(10**6)) > 300
        frames = [
            (np.asarray(f.convert("RGB"), int), f.info["duration"]) for f in ImageSequence.Iterator(film)
        ]
        assert sum(duration for _, duration in frames) == 120
        assert np.abs(frames[-1][0] - np.asarray(still)).mean() < 6
    assert str(Path("out.gif").resolve()) in capsys.readouterr().out
    assert sorted(os.listdir()) == ["out.gif", "out.png"]


def test_a_model_takes_clips_from_other_files(window):
    ours = bundled_character()
    Model(ours.rig, ours.meshes).save("hero.glb")
    Model(ours.rig, clips=[ours.clips["Run"]]).save("dash.glb")
    assert (
        main(
            [
                "demo",
                "hero.glb",
                "--clip",
                "dash.glb",
                "--run",
                "dash",
                "--headless",
                "--frames",
                "1",
                "--size",
                "32x32",
            ]
        )
        == 0
    )


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can be without a display")
def test_without_a_display_it_records_a_new_gif_and_says_where(window):
    Path("esper-rig-walk.gif").write_text("earlier")
    done = without_a_display("--frames", "2", "--size", "64x48")
    assert done.returncode == 0 and str(Path("esper-rig-walk-2.gif").resolve()) in done.stdout
    with Image.open("esper-rig-walk-2.gif") as film:
        assert film.size == (64, 48) and Path("esper-rig-walk.gif").read_text() == "earlier"


def test_without_gl_it_says_what_to_install():
    done = without_a_display("--headless", prelude="import sys; sys.modules['pyglet.gl'] = None")
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "no usable OpenGL" in done.stderr
    assert sys.platform != "linux" or "apt install" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--scene tank", "--scene must be one of walk, vehicle"),
        ("--frames 0", "--frames must be a whole number"),
        ("--frames 2.5", "--frames must be a whole number"),
        ("--scene crowd --count -3", "--count must be a whole number"),
        ("--count 5", "--count does not apply to --scene walk"),
        ("crate.glb --scene vehicle", "MODEL does not apply"),
        ("--size 0x9", "--size must be like"),
        ("--screenshot out", "ends in .png"),
        ("--record out.mp4", "ends in .gif"),
        ("--record nowhere/out.gif", "there is no folder nowhere"),
        ("--record out.gif --frames 99999", "--record holds at most"),
        ("missing.glb", "missing.glb"),
        ("--level missing.glb", "missing.glb"),
        ("--level crate.glb --scene crowd", "--level does not apply"),
        ("--walk Wakl", "--walk: "),
        ("--run 7", "--run: clip index 7"),
        ("crate.glb --scene creatures", "needs a body"),
        ("crate.glb --scene procedural", "needs a humanoid"),
    ],
)
def test_a_bad_value_gets_one_line(window, arguments, message, capsys):
    props.crate().save("crate.glb")
    assert main(["demo", "--headless", *arguments.split()]) == 1
    (line,) = (line for line in capsys.readouterr().err.splitlines() if "compiling" not in line)
    assert line.startswith("esper-rig: error: ") and message in line and os.listdir() == ["crate.glb"]


def test_the_readme_pictures_are_small():
    pictures = [ROOT / "docs/images" / name for name in ("tour.webp", *(f"{s}.png" for s in SCENES[1:]))]
    assert sum(picture.stat().st_size for picture in pictures) < 4_000_000


def test_a_demo_that_has_ended_leaves_no_handler_to_complain(window):
    script = (
        "import gc, engine_plugin.cli as c; c.main(['demo', '--headless', '--frames', '2']); gc.collect()"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
