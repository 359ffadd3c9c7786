"""`esper-rig view`: its handlers without a display, and then a real window with real events."""

import re
import subprocess
import sys

import esper
import numpy as np
import pytest
from PIL import Image

from engine_plugin import (
    Channel,
    Clip,
    Mesh,
    Model,
    Rig,
    bundled_character,
    open_window,
    screenshot,
    skinned_vertices,
)
from engine_plugin.cli import main
from engine_plugin.demos.support import animals
from tests.support import ROOT, corpus
from tests.support.pictures import quad

WIDTH, HEIGHT = 400, 300
SCENE = np.s_[45:200, 150:330]  # clear of the panels


def tower(scale=1.0):
    """Of five vertices, one has no weight. Of three joints, one moves none. A flag of four is rigid."""
    rig = Rig(["base", "spine", "control"], [-1, 0, 0], scale * np.array([(0, 0, 0), (0, 1, 0), (1, 0, 0)]))
    points = scale * np.array([(-0.5, 0, 0), (0.5, 0, 0), (0.5, 2, 0), (-0.3, 1.9, 0), (0, 1, 0)])
    weights = [(1, 0), (1, 0), (0, 1), (0, 1), (0, 0)]
    wall = Mesh(points, [(0, 1, 2), (0, 2, 3)], joints=[(0, 1)] * 5, weights=weights)
    flag = quad(0.1 * scale, (0, 1.1 * scale, 0), node="spine")
    lean = Channel("spine", "translation", [0, 2], scale * np.array([(0, 1, 0), (1, 1, 0)]))
    return Model(rig, [wall, flag], [Clip("lean", rig, [lean]), Clip("wait", rig, duration=1)])


@pytest.fixture(scope="module")
def small_window(_shared_window):
    window = open_window(WIDTH, HEIGHT, headless=True, samples=0)
    yield window
    window.close()


class User:
    def __init__(self, window, model):
        from engine_plugin.viewer.app import Viewer
        from engine_plugin.viewer.controls import Controls

        window.switch_to()
        self.viewer = Viewer(window, model, "model", None, {})
        self.controls, self.studio = Controls(self.viewer), self.viewer.studio
        self.look()

    def look(self, dt=0):
        self.viewer.step(dt)
        self.viewer.draw()
        return np.asarray(screenshot(self.viewer.window)).astype(int)

    def press(self, *names):
        from pyglet.window import key

        for name in names:
            self.controls.on_key_press(getattr(key, name), 0)
            self.controls.on_key_release(getattr(key, name), 0)
        return self.look()

    def click(self, x, y):
        self.controls.on_mouse_press(x, y, 1, 0)
        self.controls.on_mouse_release(x, y, 1, 0)
        return self.look()

    def drop(self, *paths):
        self.controls.on_file_drop(0, 0, list(map(str, paths)))
        for _, future in self.viewer._loading:
            future.exception()
        return self.look()

    def on_screen(self, points):
        return self.viewer._plugin.to_screen(points)


@pytest.fixture
def open_viewer(small_window):
    return lambda model: User(small_window, model)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e4])
def test_it_frames_the_whole_clip_at_any_size(open_viewer, scale):
    user = open_viewer(tower(scale))
    user.press("G")
    for dt in (0, 1.99):
        picture = user.look(dt)
        x, y, depth = user.on_screen(skinned_vertices(user.viewer.subject.entity)).T
        assert x.min() > 0 and x.max() < WIDTH and y.min() > 0 and y.max() < HEIGHT and depth.min() > 0
        assert np.ptp(y) > HEIGHT / 2
        assert picture[HEIGHT - round(y[:4].mean()), round(x[:4].mean())].min() > 150


def test_the_status_line(open_viewer):
    user = open_viewer(tower())
    user.look(1)
    user.studio.distance, user.viewer.frame_time = 7, 0.0125
    assert user.viewer.status() == [
        "joints bound 2 of 3",
        "vertices weighted 4 of 9 (4 rigid)",
        "mode GPU",
        "spine vertex +0.200 +1.900 +0.000",
        "camera 7.00 m",
        "frame  12.5 ms",
    ]
    user.press("V", "Q")
    assert user.viewer.status()[2] == "mode CPU, dual quaternion"


def test_choosing_pausing_scrubbing_and_speed(open_viewer):
    user = open_viewer(tower())
    subject = user.viewer.subject
    user.controls.on_text("[")
    user.look(0.6)
    assert subject.time == pytest.approx(0.3)
    user.press("SPACE")
    user.controls.on_text(".")
    user.look(1)
    assert subject.time == pytest.approx(0.3 + 1 / 30)
    left, bottom, length, height = user.viewer.panels._timeline
    user.click(left + 0.75 * length, bottom + height / 2)
    assert subject.skeleton.joint_position("spine")[0] == pytest.approx(0.75)
    for key, name in (("PAGEDOWN", "wait"), ("TAB", "Rest pose"), ("PAGEUP", "wait")):
        user.press(key)
        assert user.viewer.playing().startswith(name)
    left, bottom, _, height = user.viewer.panels._list
    user.click(left + 5, bottom + height / 2)
    assert subject.clip.name == "lean"


def test_the_mouse_moves_the_model_as_if_held(open_viewer):
    user = open_viewer(tower())
    middle = user.studio.target.copy()
    front = middle + 0.1 * (user.studio._eye.position - middle)
    user.controls.on_mouse_drag(200, 150, 10, 5, 1, 0)
    user.look()
    assert (user.on_screen(front)[:2] > (WIDTH / 2 + 1, HEIGHT / 2 + 1)).all()
    user.controls.on_mouse_drag(200, 150, 30, -20, 4, 0)
    user.look()
    assert user.on_screen(middle)[:2] == pytest.approx((WIDTH / 2 + 30, HEIGHT / 2 - 20))
    distance = user.studio.distance
    user.controls.on_mouse_scroll(200, 150, 0, 2)
    assert user.studio.distance < 0.8 * distance
    user.press("F")
    assert user.on_screen(middle)[:2] == pytest.approx((WIDTH / 2, HEIGHT / 2), abs=5)


def test_a_drag_keeps_up_with_the_pointer_where_its_steps_are_in_points(open_viewer):
    user = open_viewer(tower())
    middle = user.studio.target.copy()
    user.controls.on_mouse_press(200, 150, 4, 0)
    user.controls.on_mouse_drag(230, 130, 15, -10, 4, 0)  # As pyglet gives it on a Retina display.
    user.look()
    assert user.on_screen(middle)[:2] == pytest.approx((WIDTH / 2 + 30, HEIGHT / 2 - 20))


@pytest.mark.parametrize(
    "file", ["gltf/Knight.glb", "gltf/Fox.glb", "gltf/AnimatedMorphCube/AnimatedMorphCube.gltf"]
)
def test_cpu_skinning_looks_the_same_as_the_gpus(open_viewer, file):
    user = open_viewer(corpus.load(file))
    start, on_gpu = user.press("V")[SCENE], (user.press("V"), user.look(0.7))[1][SCENE]
    on_cpu = user.press("V")[SCENE]
    assert np.abs(on_cpu - on_gpu).mean() < 0.05 < 0.5 < np.abs(start - on_gpu).mean()


def test_cpu_skinning_does_not_go_through_the_skinning_shader(open_viewer):
    user = open_viewer(tower())
    user.press("V")
    shown = [mesh for mesh in user.viewer._plugin._drawables.drawn().members if not mesh.look.invisible]
    assert [part.joints for mesh in shown for part in mesh.model.meshes] == [None] * 3


def test_the_heat_map_shows_the_chosen_joints_weights(open_viewer):
    user = open_viewer(tower())

    def hues(picture):
        places = user.on_screen([(0, 1.85, 0), (0, 0.15, 0)])
        return [int(picture[HEIGHT - round(y), round(x)].argmax()) for x, y, _ in places]

    user.studio.pan(0, 0.15)
    assert hues(user.press("W")) == [0, 2] and "weights of spine" in user.viewer.playing()
    assert hues(user.press("K")) == [2, 0] and "weights of base" in user.viewer.playing()
    user.press("S")
    user.click(*user.on_screen((0, 1, 0))[:2])
    assert "weights of spine" in user.viewer.playing()


def test_the_skeleton_shows_the_anatomy_in_colours_with_a_key(open_viewer):
    from engine_plugin.viewer.overlays import PART_COLORS

    user = open_viewer(animals.pony())
    picture, texts = user.press("S", "N"), {key[0] for key in user.viewer._lettering._kept}
    assert texts & PART_COLORS.keys() == PART_COLORS.keys() - {"wings"}
    rig = user.viewer.subject.model.rig
    for part, ends in ("left legs", (11, 12)), ("right legs", (15, 16)):
        x, y, _ = user.on_screen(rig.rest_pose.matrices[ends, :3, 3].mean(axis=0))
        row, column = len(picture) - 1 - int(y), int(x)
        near = picture[row - 3 : row + 4, column - 3 : column + 4]
        assert np.abs(near - PART_COLORS[part][:3]).max(axis=2).min() < 3


def test_overlays_and_help_come_and_go(open_viewer):
    user = open_viewer(tower())
    plain = user.look()

    def texts():
        return {key[0] for key in user.viewer._lettering._kept}

    for key, color, text in (
        ("S", (111, 227, 255), "control"),
        ("B", (125, 255, 168), "lean"),
        ("H", None, "pan"),
    ):
        picture = user.press(key)
        assert text in texts() and (picture != plain).any()
        assert color is None or (np.abs(picture - color).max(axis=2) < 3).sum() > 20
        np.testing.assert_array_equal(user.press(key), plain)


def test_the_idle_replaces_the_clip_or_says_why_not(open_viewer, tmp_path):
    user = open_viewer(tower())
    user.press("I")
    assert (
        user.viewer.is_error
        and "humanoid" in user.viewer.message
        and user.viewer.playing().startswith("lean")
    )
    bundled_character().save(tmp_path / "hero.glb")
    user.drop(tmp_path / "hero.glb")
    user.viewer.subject.play(None)

    def drop_of_hand():
        skeleton = user.viewer.subject.skeleton
        return (skeleton.joint_position("left_upper_arm") - skeleton.joint_position("left_hand"))[1]

    user.press("I")
    assert drop_of_hand() > 0.3
    user.press("I")
    assert abs(drop_of_hand()) < 0.05


def test_a_dropped_file_opens_and_a_bad_one_shows_its_error(open_viewer, tmp_path):
    user = open_viewer(tower())
    entities = len(list(esper.get_entities()))
    (tmp_path / "broken.glb").write_bytes(b"glTF and then nothing")
    for bad in (tmp_path / "broken.glb", tmp_path / "absent.fbx", tmp_path):
        picture = user.drop(bad)
        assert user.viewer.is_error and bad.name in user.viewer.message
        assert (picture[..., 0] > picture[..., 1] + 80).sum() > 1000
        assert user.viewer.playing().startswith("lean")
    user.drop(corpus.path("fbx/pab/walk.fbx"), corpus.path("fbx/pab/arnaud.fbx"))
    assert user.viewer.playing().startswith("walk") and user.viewer.status()[0] == "joints bound 53 of 53"
    assert not user.viewer.is_error and len(list(esper.get_entities())) == entities


@pytest.mark.parametrize(
    "model",
    [Model(), Model(Rig([], [])), Model(meshes=[quad()]), Model(meshes=[quad(0)])],
    ids=["no mesh", "no node", "scenery", "a point"],
)
def test_every_key_is_safe_with_a_bare_model(open_viewer, model):
    user = open_viewer(model)
    for key in ("S", "B", "W", "J", "K", "V", "Q", "I", "N", "TAB", "F", "SPACE", "UP"):
        user.press(key)
    for text in ",.[]+-":
        user.controls.on_text(text)
    user.click(200, 150)
    assert user.viewer.playing().startswith("Rest pose") and np.isfinite(user.studio.distance)


def test_the_command_saves_a_screenshot(window, tmp_path, capsys):
    tower().save(tmp_path / "tower.glb")
    options = "--clip", "wait", "--headless", "--frames", "3", "--screenshot", str(tmp_path / "out.png")
    assert main(["view", str(tmp_path / "tower.glb"), *options]) == 0
    assert capsys.readouterr().out.startswith("wait   0.05 / 1.00 s")
    assert np.asarray(Image.open(tmp_path / "out.png"))[360, 640].min() > 150


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.glb"], "absent.glb"),
        (["--clip", "Wlak"], "Did you mean 'Walk'"),
        (["--clip", "absent.fbx"], "absent.fbx"),
        (["--frames", "0"], "--frames"),
        (["--screenshot", "absent/out.png"], "--screenshot"),
        ([], "no display"),
    ],
)
def test_the_command_refuses_clearly(capsys, monkeypatch, arguments, message):
    monkeypatch.setattr("engine_plugin.commands.view.has_display", lambda: False)
    assert main(["view", *arguments]) == 1
    assert message in capsys.readouterr().err


def test_a_real_window_with_real_keys_and_mouse(display, tmp_path):
    tower().save(tmp_path / "tower.glb")
    command = [
        sys.executable,
        "-m",
        "engine_plugin",
        "view",
        tmp_path / "tower.glb",
        "--screenshot",
        tmp_path / "last.png",
    ]

    def xdotool(words):
        return subprocess.run(
            ["xdotool", *words.split()], env=display, capture_output=True, text=True, timeout=120, check=True
        ).stdout

    def session(*actions):
        with subprocess.Popen(command, cwd=ROOT, env=display, stdout=subprocess.PIPE, text=True) as viewer:
            try:
                window = xdotool("search --sync --name ^tower.glb").split()[0]
                xdotool(
                    f"windowmove {window} 0 0 windowsize --sync {window} 640 480 windowfocus --sync {window}"
                )
                for action in actions:
                    xdotool(action)
                xdotool("key Escape")
                printed = viewer.communicate(timeout=120)[0]
            finally:
                viewer.kill()
        assert viewer.returncode == 0
        return printed, np.asarray(Image.open(tmp_path / "last.png")).astype(int)

    rest, aside = "key Prior", "mousemove 400 200"
    plain, front = session(rest)
    printed, back = session(
        rest,
        "key v bracketright space w Left",
        f"{aside} click 4 click 4",
        f"{aside} mousedown 1 mousemove 430 200 mouseup 1",
        f"{aside} mousedown 3 mousemove 550 200 mouseup 3",
    )
    assert front.shape == back.shape == (480, 640, 3)
    assert "mode GPU" in plain and "speed 1 " in plain
    assert re.match(r"Rest pose +speed 1.5 +paused +weights of spine", printed) and "mode CPU" in printed
    near, far = (float(re.search(r"camera (\S+)", text)[1]) for text in (printed, plain))
    assert near / far == pytest.approx(0.87**2, abs=0.01)
    hot = np.nonzero((back[..., 0] > 150) & (back[..., 1] < 90))[1]
    assert hot.mean() == pytest.approx(320 + 150, abs=45)


def test_the_timeline_has_foot_contacts_and_o_shows_the_overlays_marks(open_viewer):
    from engine_plugin.viewer import panels

    user = open_viewer(model := bundled_character())
    user.viewer.subject.play(walk := model.clips["Walk"])
    plain = user.look()
    left, right = (np.abs(plain - color[:3]).max(axis=2) < 3 for color in panels._FEET)
    length = np.ptp(np.flatnonzero((left | right).any(axis=0)))
    shares = [sum(up - down for down, up in spans) / walk.duration for spans in walk.gait.contacts.values()]
    assert [down.any(axis=0).sum() / length for down in (left, right)] == pytest.approx(shares, abs=0.02)
    assert (np.abs(user.press("O") - plain).max(axis=2) > 30).sum() > 2000
    np.testing.assert_array_equal(user.press("O"), plain)
