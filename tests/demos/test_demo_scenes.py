"""The scenes besides the walk do what they say."""

import math

import esper
import numpy as np
import pytest

from engine_plugin import (
    AnimationPlayer,
    Face,
    LevelOfDetail,
    Ragdoll,
    Skeleton,
    SkinnedMesh,
    Transform,
    bundled_character,
    install,
    screenshot,
)
from engine_plugin.demos.support import animals
from engine_plugin.demos.support.demo import TOUR_RATE
from engine_plugin.demos.support.options import Options
from engine_plugin.demos.support.runner import Game
from tests.support import corpus


def start(window, name, count=None):
    return Game(window, name, Options(bundled_character(), crowd_size=count))


def run(game, seconds):
    for _ in range(round(seconds * 20)):
        game.step(0.05)


def skeletons():
    return [skeleton for _, skeleton in sorted(esper.get_component(Skeleton))]


@pytest.mark.parametrize(
    "name", ["vehicle", "crowd", "procedural", "custom", "creatures", "avatar", "dungeon"]
)
def test_a_tour_runs_to_its_end(window, name):
    game = start(window, name, 5)
    for _ in game.scene.tour():
        game.step(1 / TOUR_RATE)
    game.draw()
    assert game.time >= 2 and game.scene.plugin.stats.drawn > 3


def test_the_wheels_roll_at_four_speeds_and_ease_to_ten_times_reverse(window):
    game = start(window, "vehicle")
    (tank,), wheels = skeletons(), game.scene.wheels
    first = np.array([track.speed for track in wheels.values()])
    assert len(set(first.round(3))) == 4
    for seconds, gear in (10, 1), (1.25, 1 - 11 * 5 / 32), (1.25, -4.5), (2.5, -10), (1, -10):
        run(game, seconds)
        assert [track.speed for track in wheels.values()] == pytest.approx(gear * first)
    for wheel in wheels:  # the point that touches the ground is at rest
        before = tank.joint_matrix(wheel, "world")
        contact = np.append(before[:3, 3] * (1, 0, 1), 1)
        game.step(1e-3)
        assert math.dist(tank.joint_matrix(wheel, "world") @ np.linalg.solve(before, contact), contact) < 2e-3
    game.controls.tap(ord("r"))
    run(game, 9)
    assert game.scene.gear == 1


def test_code_steers_the_turret_and_hull_on_top_of_their_clips(window):
    game = start(window, "vehicle")
    (tank,) = skeletons()
    game.controls.on_key_press(ord("a"))
    game.controls.on_key_press(ord("z"))
    run(game, 1.25)  # the scan is at its widest, 0.25
    hull, turret = (math.atan2(*tank.joint_matrix(joint)[[0, 2], 2]) for joint in ("hull", "turret"))
    assert (hull, turret) == pytest.approx((0.4, 0.4 + 1.5 * 1.25 + 0.25), abs=1e-3)


def test_a_crowd_is_varied_and_takes_no_more_draw_calls_than_a_few(window):
    game = start(window, "crowd", 240)
    members = game.scene.characters
    places = [esper.component_for_entity(entity, Transform) for entity in members]
    before = np.array([place.position for place in places])
    game.step(0.01)
    steps = np.array([place.position for place in places]) - before
    moving = np.linalg.norm(steps, axis=1) > 0
    ahead = np.einsum("ij,ij->i", steps, [place.forward for place in places])
    assert len(members) == 240 and moving.sum() > 110
    assert (ahead[moving] > 0.99 * np.linalg.norm(steps[moving], axis=1)).all()
    looks = {str(esper.component_for_entity(entity, SkinnedMesh).get_state()) for entity in members}
    feet = {tuple(skeleton.joint_position("right_hand").round(4)) for skeleton in skeletons()}
    rates = {track.speed for _, player in esper.get_component(AnimationPlayer) for track in player.tracks}
    assert len(looks) == 240 and len(feet) > 190 and len(rates) > 70

    game.controls.tap(ord("l"))
    game.step(0.1)
    game.draw()
    rows = {row.name: row.value for row in game.scene.readout()}
    assert {"Sampling", "Blending", "Hierarchy", "PaletteUpload", "Render"} <= rows.keys()
    assert int(rows["Draw calls"].split()[0]) <= 10  # Each level of a mesh that is in view takes one.
    install().mesh_error = 0
    game.draw()
    rows = {row.name: row.value for row in game.scene.readout()}
    assert rows["Draw calls"].startswith("4 ") and len(esper.get_component(LevelOfDetail)) == 240


@pytest.mark.parametrize(
    ("digit", "joint"), [(1, "head"), (2, "left_foot"), (3, "head"), (4, "right_hand"), (5, "tail_7")]
)
def test_each_toggle_changes_its_own_character_alone(window, digit, joint):
    poses = []
    for toggled in (False, True):
        esper.switch_world(f"toggled {toggled}")
        game = start(window, "procedural")
        if toggled:
            game.controls.tap(ord(str(digit)))
        run(game, 1.5)
        poses.append([skeleton.pose for skeleton in skeletons()])
    assert [not np.allclose(a.matrices, b.matrices) for a, b in zip(*poses, strict=True)] == [
        number == digit for number in range(1, 6)
    ]
    assert math.dist(*(side[digit - 1].joint_position(joint) for side in poses)) > 0.005
    assert [text.endswith("off") for text, _ in game.scene.captions()].index(True) == digit - 1


def test_the_custom_processors_and_layer_move_their_characters(window):
    game = start(window, "custom")
    bower, dancer, *fans = skeletons()
    run(game, 1.55)
    assert bower.joint_position("head")[2] > 0.25
    hands = [fan.joint_position("left_hand")[1] for fan in fans]
    assert max(hands) > 1.6 and min(hands) < 0.9
    assert dancer.joint_position("left_hand")[1] > 1.5
    game.controls.tap(ord(" "))
    run(game, 1.25)
    assert dancer.joint_position("left_hand")[1] < 0.9


def test_the_creatures_keep_to_their_rounds_at_each_pace(window):
    game = Game(window, "creatures", Options(animals.hound()))
    assert [animal.name for animal in game.scene.animals][-2:] == ["pony", "hound"]
    for digit, gait in ("2", "walk"), ("3", "trot"), ("4", "gallop"), ("1", "idle"):
        game.controls.tap(ord(digit))
        run(game, 2)
        assert {row.name: row.value for row in game.scene.readout()}["pony"] == gait
        for animal in game.scene.animals:
            assert math.hypot(*animal.body.position[::2]) == pytest.approx(animal.radius, abs=0.8)


def test_a_click_hits_a_character_where_it_lands_and_a_drag_does_not(window):
    game = start(window, "ragdoll")
    run(game, 0.5)
    game.draw()
    entity = next(iter(game.scene.masses))
    skeleton, ragdoll = (esper.component_for_entity(entity, kind) for kind in (Skeleton, Ragdoll))
    x, y, _ = game.scene.plugin.to_screen(skeleton.joint_position("head", "world") + np.array([0, 0.1, 0]))
    for button, start_x, last, state in (
        (4, x - 50, "none", "standing"),
        (1, x, "head", "standing"),
        (4, x, "head", "falling"),
    ):
        game.controls.on_mouse_press(start_x, y, button, 0)
        game.controls.on_mouse_release(x, y, button, 0)
        game.step(0.01)
        assert (game.scene.readout()[0].value, ragdoll.state) == (last, state)
    plain = np.asarray(window.clear() or game.scene.draw() or screenshot(window))
    game.controls.tap(ord("b"))
    game.step(0)
    outlined = np.asarray(window.clear() or game.scene.draw() or screenshot(window))
    assert (outlined[..., 2].astype(int) - plain[..., 2] > 80).sum() > 100
    run(game, 9)
    assert ragdoll.state == "standing"


def test_the_ragdoll_tour_fells_some_and_they_get_up(window):
    game, down = start(window, "ragdoll"), []
    for frame, _ in enumerate(game.scene.tour()):
        game.step(1 / TOUR_RATE)
        if frame == 0:
            game.draw()
        down.append(int(game.scene.readout()[1].value))
    assert max(down) == 3 > down[-1]


@pytest.mark.parametrize("relative", [None, "vrm/Godette_vrm_v4.vrm", "face/Male_Adult_08_facial.fbx"])
def test_the_avatar_looks_at_the_mouse_and_says_a_sound(window, relative, monkeypatch):
    monkeypatch.setattr(
        "engine_plugin.demos.scenes.avatar._play", lambda path: None
    )  # These ticks are no real time.
    model = corpus.load(relative) if relative else bundled_character()
    game = Game(window, "avatar", Options(model, speech=str(corpus.path("face/speech.wav"))))
    ((entity, face),), (skeleton,) = esper.get_component(Face), skeletons()
    (mouth,) = Face.expressions(esper.component_for_entity(entity, SkinnedMesh).model)["aa"]
    at_rest, openings = skeleton.rig.rest_pose.joint_matrix("head")[:3, :3], []
    game.draw()
    for x, sign in (0, -1), (64, 1):
        game.controls.on_mouse_motion(x, 32, 0, 0)
        for _ in range(40):
            game.step(0.05)
            openings.append(skeleton.morph_weight(mouth))
        assert sign * (skeleton.joint_matrix("head")[:3, :3] @ np.linalg.solve(at_rest, (0, 0, 1)))[0] > 0.1
    assert max(openings) > 0.6 and min(openings) == 0 and face.speaking
    run(game, 3.5)
    assert not face.speaking
    game.controls.tap(ord(" "))
    game.controls.tap(ord("1"))
    run(game, 0.1)
    assert face.speaking and face["happy"] == 1
