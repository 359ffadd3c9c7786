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

from engine_plugin import SkinnedMesh, Transform, bundled_character, skinned_vertices
from engine_plugin.demos.support.demo import TOUR_RATE
from engine_plugin.demos.support.options import Options
from engine_plugin.demos.support.runner import Game
from tests.support import ROOT, corpus

W, D, SPACE, SHIFT = ord("w"), ord("d"), ord(" "), 0xFFE1
HOUSE = -8 + 2.1  # the z of its front wall


@pytest.fixture
def game(window):
    return Game(window, "walk", Options(bundled_character()))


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
    hero, camera = game.scene.hero, game.scene.camera
    print(json.dumps({
        "state": hero.machine.state, "speed": hero.mover.speed, "wish": hero.mover.wish[2],
        "z": hero.transform.position[2], "yaw": camera.yaw, "distance": camera.distance,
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
            until(lambda frame: frame["state"] == "walk" and frame["speed"] == pytest.approx(1.4))
            xdotool("keydown", "Shift_L")
            until(lambda frame: frame["state"] == "run" and frame["speed"] > 2)
            stopped = until(lambda frame: frame["state"] == "idle")
            assert stopped["wish"] == pytest.approx(-4) and stopped["z"] == pytest.approx(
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
    pad, manager, hero = base.Controller(Pad(None, "pad"), mapping), Manager(), game.scene.hero
    game.controls.watch_controllers(manager)

    def after(seconds, **values):
        for name, value in values.items():
            axes[name].value = value
        run(game, seconds)
        return hero.machine.state, pytest.approx(hero.mover.speed, abs=1e-3)

    assert after(0.2, lefty=90) == ("idle", 0)  # not plugged in yet
    manager.dispatch_event("on_connect", pad)
    assert pad.device.is_open
    assert after(0.2, lefty=12, leftx=12) == ("idle", 0)
    assert after(0.6, leftx=0, lefty=60) == ("walk", 0.7)
    assert after(0.4, lefty=100) == ("walk", 1.4)
    assert after(0.5, righttrigger=60) == ("run", 2.7)
    assert after(0.3, righttrigger=100) == ("run", 4)
    assert hero.transform.position[2] > 2  # a stick pulled back comes to the camera
    button.value = True
    after(0.2, rightx=100)
    assert "Wave" in [track.name for track in hero.player.tracks] and game.scene.camera.yaw < 2.8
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
        ends.append(game.scene.hero.transform.position.copy())
    assert np.linalg.norm(ends[0]) > 6 and np.linalg.norm(ends[0] - ends[1]) < 0.01


def test_a_long_frame_stops_at_the_house(game):
    game.controls.on_key_press(W)
    game.controls.on_key_press(SHIFT)
    game.step(10)
    assert game.scene.hero.transform.position[2] == pytest.approx(HOUSE + 0.3, abs=0.02)


def test_the_tour_shows_everything_with_feet_on_the_ground(game):
    scene, hero = game.scene, game.scene.hero
    states, seen, ramp, steps, lifted = [], set(), [], [], []
    lantern = esper.component_for_entity(hero.carried, Transform)
    for _ in scene.tour():
        game.step(1 / TOUR_RATE)
        state, (x, y, z) = hero.machine.state, hero.transform.position
        states += [state] * (states[-1:] != [state])
        seen |= {(state, track.name) for track in hero.player.tracks if track.influence > 0.9}
        seen |= {"boxes"} if scene.shows_boxes else {"looks"} if hero.gaze.target else set()
        assert math.dist(lantern.position, hero.skeleton.joint_position("left_hand", "world")) < 0.1
        _, py, pz = skinned_vertices(hero.entity).T
        if 5 < x < 7 and -0.3 < z < 1.9:
            ramp.append((py - 0.25 * (2.6 - pz)).min())
        if 3.1 < x < 4.5 and -3.5 < z < -1.5 and y > 0.1:
            ankles = [hero.skeleton.joint_position(f"{side}_foot", "world") for side in ("left", "right")]
            steps.append(min(b - np.clip(0.18 * math.ceil((a - 2.9) / 0.4), 0, 0.9) for a, b, _ in ankles))
        if x > 8.6 and z < -7.5:
            lifted.append((y, py.min() - scene.lift.position[1]))
    assert np.ptp(lifted, axis=0)[0] > 2.6 and np.abs(lifted)[:, 1].max() < 0.04
    assert math.dist(hero.transform.position, (5.4, 0.9, -2.6)) < 0.5  # It has come down from the gallery.
    assert states[:3] == ["idle", "walk", "run"] and states[-1] == "idle"
    assert {("walk", "Wave"), ("walk", "Walk"), ("run", "Run"), "boxes", "looks"} <= seen
    assert len(ramp) > 20 and np.abs(ramp).max() < 0.04
    assert len(steps) > 15 and abs(np.median(steps) - 0.095) < 0.04  # the ankle's height when standing


def test_a_users_level_is_walked_from_near_its_origin_and_a_fall_leads_back(window):
    game = Game(window, "walk", Options(bundled_character(), level=corpus.load("level/testMap.glb")))
    run(game, 0.5)
    place = game.scene.hero.transform.position
    assert place == pytest.approx([0, 2, 0], abs=0.01)  # This is the top of its round stairs.
    game.controls.on_key_press(D)
    run(game, 9, 10)
    assert place[0] > 11 and place[1] == pytest.approx(1, abs=0.02)  # A disc lies over its floor.
    place[0] = 500
    run(game, 2.3, 10)
    assert np.linalg.norm(place) < 3


def test_each_footstep_leaves_a_mark_under_the_foot_until_it_fades(game):
    game.controls.on_key_press(ord("s"))
    hero, marks, steps = game.scene.hero, game.scene.footprints.marks, 0
    for _ in range(180):
        game.step(1 / 60)
        for event in (event for event in hero.player.events if event.kind == "marker"):
            steps += 1
            foot = hero.skeleton.joint_position(f"{event.name.removeprefix('footstep_')}_foot", "world")
            mark = esper.component_for_entity(marks[-1][0], Transform).position
            assert len(marks) == steps and math.dist(mark[::2], foot[::2]) < 0.12 and 0 < mark[1] < 0.02
    assert steps >= 5
    entities = [entity for entity, _ in marks]
    game.controls.on_deactivate()
    run(game, 8, 5)
    assert not any(map(esper.entity_exists, entities))


def test_the_panel_shows_the_state_and_the_weights(game):
    game.controls.on_key_press(D)
    run(game, 0.15)
    rows = {row.name: row for row in game.scene.readout()}
    assert rows["State"].value == "walk" and 0.2 < rows["Walk"].bar < 0.8
    assert rows["Walk"].bar + rows["Idle layer"].bar == pytest.approx(1, abs=0.1)


def sliding(game):
    """The usual ground speed of what touches it, as a share of the body's. Swinging feet are faster."""
    hero, places = game.scene.hero, []
    for _ in range(120):
        game.step(0.0125)
        places.append(skinned_vertices(hero.entity))
    places = np.array(places)
    speeds = np.diff(places[..., 2], axis=0) / 0.0125 / hero.mover.speed
    heights = np.where(speeds < 1, np.maximum(places[1:, :, 1], places[:-1, :, 1]), np.inf)
    lowest = speeds[np.arange(len(speeds)), heights.argmin(axis=1)]
    return abs(np.median(lowest[heights.min(axis=1) < 0.015]))


@pytest.mark.parametrize(
    ("source", "limit"),
    # The speed of the last two varies within a step, as they were authored.
    [(None, 0.05), ("fbx/pab/arnaud.fbx", 0.05), ("gltf/Knight.glb", 0.1), ("gltf/Fox.glb", 0.1)],
)
def test_feet_do_not_skate(window, source, limit):
    game = Game(window, "walk", Options(corpus.load(source) if source else bundled_character()))
    from pyglet.math import Vec2

    slides = []
    for tilt, trigger in (0.6, 0), (1, 0), (1, 0.6), (1, 1):
        game.scene.hero.transform.position = 100, 0, 0
        game.controls.on_stick_motion("pad", "leftstick", Vec2(0, -tilt))
        game.controls.on_trigger_motion("pad", "righttrigger", trigger)
        run(game, 0.8, 30)
        slides.append(sliding(game))
    assert max(slides) < limit
    game.controls.on_stick_motion("pad", "leftstick", Vec2())
    run(game, 1)
    assert game.scene.hero.machine.state == "idle"
    game.draw()
    assert not esper.component_for_entity(game.scene.hero.entity, SkinnedMesh).culled
