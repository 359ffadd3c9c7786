"""The walk scene, played with keys, a controller and its own tour."""

import importlib
import json
import math
import queue
import subprocess
import sys
import threading

import esper
import numpy as np
import pytest
import trimesh

from engine_plugin import (
    Channel,
    Clip,
    Model,
    Skeleton,
    SkinnedMesh,
    Transform,
    bundled_character,
    skinned_vertices,
)
from engine_plugin.demos.support.demo import TOUR_RATE
from engine_plugin.demos.support.options import Options
from engine_plugin.demos.support.runner import Game
from tests.support import ROOT, corpus
from tests.support.creatures import CREATURES
from tests.support.planted import Soles

W, D, SPACE, SHIFT = ord("w"), ord("d"), ord(" "), 0xFFE1
HOUSE = -8 + 2.1  # the z of its front wall
LEG = bundled_character().fitted(1.75).rig.humanoid.leg_length
FLOOR = Model(meshes=[trimesh.creation.box((40, 1, 40))])
WALK, RUN = 1.4 * math.sqrt(LEG / 0.85), 4 * math.sqrt(LEG / 0.85)


@pytest.fixture
def game(window):
    return Game(window, "walk", Options(bundled_character()))


def state(scene):
    """The motion that shows most."""
    mix = scene.animation[0].mix
    return max(mix, key=mix.get).lower()


def run(game, seconds, rate=60):
    for _ in range(round(seconds * rate)):
        game.step(1 / rate)


# The real command, which also prints what each frame holds.
WATCHED = """
import json, sys
from engine_plugin import cli
from engine_plugin.demos.support.runner import Game

def step(game, dt, step=Game.step):
    step(game, dt)
    scene, camera, mix = game.scene, game.scene.camera, game.scene.animation[0].mix
    print(json.dumps({
        "state": max(mix, key=mix.get).lower(), "speed": scene.mover.speed, "wish": scene.mover.wish[2],
        "z": scene.body.position[2], "yaw": camera.yaw, "distance": camera.distance,
    }), flush=True)

Game.step = step
sys.exit(cli.main(sys.argv[1:]))
"""


def test_real_keys_and_mouse_in_a_real_window(display, tmp_path):
    outputs = "--screenshot", str(tmp_path / "last.png"), "--record", str(tmp_path / "all.gif")
    command = [sys.executable, "-c", WATCHED, "demo", "--size", "96x64", *outputs]
    lines = queue.Queue()

    def xdotool(*arguments):
        return subprocess.run(
            ["xdotool", *arguments], env=display, check=True, capture_output=True, timeout=60
        )

    def until(wanted):
        for _ in range(5000):
            if wanted(frame := json.loads(lines.get(timeout=240))):
                return frame
        pytest.fail(f"the last frame was {frame}")

    root = ROOT
    with subprocess.Popen(command, env=display, cwd=root, stdout=subprocess.PIPE, text=True) as demo:
        threading.Thread(
            target=lambda: [*map(lines.put, demo.stdout), lines.put("ended")], daemon=True
        ).start()
        try:
            assert until(bool)["state"] == "idle"
            window = xdotool("search", "--sync", "--name", "esper-rig: walk").stdout.split()[0].decode()
            xdotool(
                "windowfocus", "--sync", window, "mousemove", "--window", window, "20", "30", "keydown", "w"
            )
            until(lambda frame: frame["state"] == "walk" and frame["speed"] == pytest.approx(WALK))
            xdotool("keydown", "Shift_L")
            until(lambda frame: frame["state"] == "run" and frame["speed"] > 2)
            stopped = until(lambda frame: frame["state"] == "idle")
            assert stopped["wish"] == pytest.approx(-RUN) and stopped["z"] == pytest.approx(
                HOUSE + 0.3, abs=0.02
            )
            xdotool("keyup", "Shift_L", "keyup", "w")
            assert until(lambda frame: frame["wish"] == 0)["state"] == "idle"

            xdotool(
                "mousedown", "1", "mousemove", "--window", window, "70", "30", "mouseup", "1", "click", "4"
            )
            moved = until(lambda frame: frame["distance"] < stopped["distance"])
            assert moved["yaw"] == pytest.approx(math.pi - 50 * 0.006)
            xdotool("key", "Escape")
            assert demo.wait(timeout=120) == 0
        finally:
            demo.kill()
            xdotool("keyup", "Shift_L", "keyup", "w", "keyup", "Escape")
    assert (tmp_path / "last.png").stat().st_size and (tmp_path / "all.gif").stat().st_size


@pytest.mark.parametrize("error", ["OSError", "AttributeError", "KeyError"])
def test_the_demo_runs_when_controllers_cannot_be_opened(display, error):
    script = f"""
import sys, pyglet
from engine_plugin.cli import main
def fail(): raise {error}("no XInput")
pyglet.input.ControllerManager = fail
sys.exit(main(["demo", "--size", "64x48", "--frames", "2"]))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], env=display, cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "controllers cannot be opened" in done.stderr


def test_a_controller_through_pyglets_events(game):
    if sys.platform == "linux":
        importlib.import_module("pyglet.window.xlib")  # pyglet.input needs it, also without a display
    from pyglet.input import base
    from pyglet.input.controller import Relation

    axes = {name: base.AbsoluteAxis(name, -100, 100) for name in ("leftx", "lefty", "rightx", "righty")}
    axes["righttrigger"], button = base.AbsoluteAxis("righttrigger", 0, 100), base.Button("a")

    class Pad(base.Device):
        def get_controls(self):
            return [*axes.values(), button]

    class Manager(base.ControllerManager):
        def get_controllers(self):
            return []

    mapping = {name: Relation("axis", index) for index, name in enumerate(axes)} | {
        "a": Relation("button", 0)
    }
    pad, manager, scene = base.Controller(Pad(None, "pad"), mapping), Manager(), game.scene
    game.controls.watch_controllers(manager)

    def after(seconds, **values):
        for name, value in values.items():
            axes[name].value = value
        run(game, seconds)
        return state(scene), pytest.approx(scene.mover.speed, abs=1e-3)

    assert after(0.2, lefty=90) == ("idle", 0)  # not plugged in yet
    manager.dispatch_event("on_connect", pad)
    assert pad.device.is_open
    assert after(0.2, lefty=12, leftx=12) == ("idle", 0)
    assert after(0.6, leftx=0, lefty=60) == ("walk", WALK / 2)
    assert after(0.4, lefty=100) == ("walk", WALK)
    assert after(0.5, righttrigger=60) == ("run", (WALK + RUN) / 2)
    assert after(0.3, righttrigger=100) == ("run", RUN)
    assert scene.body.position[2] > 2  # a stick pulled back comes to the camera
    button.value = True
    after(0.2, rightx=100)
    assert "Wave" in [track.name for track in scene.player.tracks] and game.scene.camera.yaw < 2.8
    manager.dispatch_event("on_disconnect", pad)
    assert after(1) == ("idle", 0)


def test_the_same_input_goes_as_far_at_30_and_144_frames_a_second(window):
    ends = []
    for rate in (30, 144):
        esper.switch_world(f"at {rate}")
        game = Game(window, "walk", Options(bundled_character()))
        for symbol, seconds in (ord("s"), 1), (SHIFT, 1), (D, 0.5):
            game.controls.on_key_press(symbol)
            run(game, seconds, rate)
        game.controls.on_deactivate()
        run(game, 1, rate)
        ends.append(game.scene.body.position.copy())
    assert np.linalg.norm(ends[0]) > 6 and np.linalg.norm(ends[0] - ends[1]) < 0.01


def test_a_long_frame_stops_at_the_house(game):
    game.controls.on_key_press(W)
    game.controls.on_key_press(SHIFT)
    game.step(10)
    assert game.scene.body.position[2] == pytest.approx(HOUSE + 0.3, abs=0.02)


def test_the_tour_shows_everything_with_feet_on_the_ground(game):
    scene = game.scene
    skeleton = esper.component_for_entity(scene.hero, Skeleton)
    states, seen, ramp, steps, lifted = [], set(), [], [], []
    lantern = esper.component_for_entity(scene.lantern, Transform)
    for _ in scene.tour():
        game.step(1 / TOUR_RATE)
        now, (x, y, z) = state(scene), scene.body.position
        states += [now] * (states[-1:] != [now])
        seen |= {(now, track.name) for track in scene.player.tracks if track.influence > 0.9}
        seen |= {"boxes"} if scene.shows_boxes else {"looks"} if scene.gaze.target else set()
        assert math.dist(lantern.position, skeleton.joint_position("left_hand", "world")) < 0.1
        _, py, pz = skinned_vertices(scene.hero).T
        if 5 < x < 7 and -0.3 < z < 1.9:
            ramp.append((py - 0.25 * (2.6 - pz)).min())
        if 3.1 < x < 4.5 and -3.5 < z < -1.5 and y > 0.1:
            ankles = [skeleton.joint_position(f"{side}_foot", "world") for side in ("left", "right")]
            steps.append(min(b - np.clip(0.18 * math.ceil((a - 2.9) / 0.4), 0, 0.9) for a, b, _ in ankles))
        if x > 8.6 and z < -7.5:
            lifted.append((y, py.min() - scene.lift.position[1]))
    assert np.ptp(lifted, axis=0)[0] > 2.6 and np.abs(lifted)[:, 1].max() < 0.04
    assert math.dist(scene.body.position, (5.4, 0.9, -2.6)) < 0.5  # It has come down from the gallery.
    assert states[:4] == ["idle", "walk", "run", "fall"] and states[-1] == "idle"
    assert {("walk", "Wave"), "boxes", "looks"} <= seen
    assert len(ramp) > 20 and np.abs(ramp).max() < 0.04
    assert len(steps) > 15 and abs(np.median(steps) - 0.095) < 0.04  # the ankle's height when standing


def test_a_users_level_is_walked_from_near_its_origin_and_a_fall_leads_back(window):
    game = Game(window, "walk", Options(bundled_character(), level=corpus.load("level/testMap.glb")))
    run(game, 0.5)
    place = game.scene.body.position
    assert place == pytest.approx([0, 2, 0], abs=0.01)  # This is the top of its round stairs.
    game.controls.on_key_press(D)
    run(game, 9, 10)
    assert place[0] > 11 and place[1] == pytest.approx(1, abs=0.02)  # A disc lies over its floor.
    place[0] = 500
    run(game, 2.3, 10)
    assert np.linalg.norm(place) < 3


def test_each_footstep_leaves_a_mark_under_the_foot_until_it_fades(game):
    game.controls.on_key_press(ord("s"))
    skeleton, marks, steps = (
        esper.component_for_entity(game.scene.hero, Skeleton),
        game.scene.footprints.marks,
        [],
    )

    def on_footstep(entity, step):
        steps.append(step.foot)

    esper.set_handler("footstep", on_footstep)
    for _ in range(180):
        before = len(steps)
        game.step(1 / 60)
        if len(steps) > before:
            foot = skeleton.joint_position(f"{steps[-1]}_foot", "world")
            mark = esper.component_for_entity(marks[-1][0], Transform).position
            assert len(marks) == len(steps) and math.dist(mark[::2], foot[::2]) < 0.12 and 0 < mark[1] < 0.02
    assert len(steps) >= 5
    entities = [entity for entity, _ in marks]
    game.controls.on_deactivate()
    run(game, 8, 5)
    assert not any(map(esper.entity_exists, entities))


def test_the_panel_shows_the_speed_and_the_weights(game):
    game.controls.on_key_press(D)
    run(game, 0.1)
    rows = {row.name: row for row in game.scene.readout()}
    assert rows["Speed"].value == "0.9 m/s" and 0.2 < rows["Walk"].bar < 0.8
    assert rows["Walk"].bar + rows["idle"].bar == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("source", [None, "fbx/pab/arnaud.fbx", "gltf/Knight.glb", "gltf/Fox.glb"])
def test_feet_do_not_skate(window, source):
    game = Game(window, "walk", Options(corpus.load(source) if source else bundled_character()))
    from pyglet.math import Vec2

    look = esper.component_for_entity(game.scene.hero, SkinnedMesh)
    soles, game.scene.body.position = Soles(look.model, game.scene.hero), (100, 0, 0)
    for tilt, trigger in (0.6, 0), (1, 0), (1, 0.6), (1, 1), (0, 0):
        game.controls.on_stick_motion("pad", "leftstick", Vec2(0, -tilt))
        game.controls.on_trigger_motion("pad", "righttrigger", trigger)
        for _ in range(100):
            game.step(1 / 60)
            soles.read()
    assert soles.figures().slide < 0.02 and state(game.scene) in ("idle", "survey")
    game.draw()
    assert not look.culled


def test_flags_choose_clips_by_name_or_index_and_leave_the_rest_of_the_choice(window):
    ours = bundled_character()
    model = ours.with_clips(ours.clips["Walk"].renamed("Shuffle"))
    game = Game(window, "walk", Options(model, {"walk": "Shuffle", "idle": "2"}))
    assert game.scene.animation[0].motions == ("Wave", "Shuffle", "Run")


def test_a_flagged_clip_that_takes_no_steps_plays_as_it_is(window):
    ours = bundled_character()
    glide = Clip("Glide", ours.rig, [Channel("spine", "rotation", [0, 1], [(0, 0, 0, 1), (0.2, 0, 0, 1)])])
    game = Game(window, "walk", Options(ours.with_clips(glide), {"run": "Glide"}))
    for symbol, playing in (ord("s"), []), (SHIFT, ["Glide"]):
        game.controls.on_key_press(symbol)
        run(game, 1)
        assert [track.name for track in game.scene.player.tracks] == playing


def test_the_knight_keeps_one_thing_in_each_hand(window):
    game = Game(window, "walk", Options(corpus.load("gltf/Knight.glb")))
    look = esper.component_for_entity(game.scene.hero, SkinnedMesh)
    gear = {part for part in look.parts if not part.startswith("Knight")} - look.hidden
    assert gear == {"1H_Sword", "Round_Shield"} and game.scene.lantern is None
    with pytest.raises(ValueError, match="left_hand"):
        look.model.held_by("left")


@pytest.mark.parametrize(
    "file",
    sorted(
        {
            e.values[0]["model"]
            for e in corpus.expectations("gltf", "fbx", "x", "bvh")
            if e.values and "6100" not in e.id
        }
        | {labels.file for labels in CREATURES.values() if labels.file}
    ),
)
def test_every_model_of_the_corpus_plays_the_hero_at_a_sensible_size(window, file):
    game = Game(window, "walk", Options(corpus.load(file), level=FLOOR))
    for symbol in ord("s"), SHIFT, SPACE:
        game.controls.on_key_press(symbol)
    run(game, 1, 5)
    offsets = skinned_vertices(game.scene.hero) - game.scene.body.position
    assert (
        game.scene.body.position[2] > 1 and np.ptp(offsets, axis=0).max() > 0.5 and np.abs(offsets).max() < 4
    )
