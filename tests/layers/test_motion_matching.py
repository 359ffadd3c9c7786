"""Motion matching, on the corpus's capture and on the bundled character's own loops."""

import copy
import functools
import io
import json
import math
import zipfile

import esper
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from engine_plugin import (
    Channel,
    CharacterMover,
    Clip,
    Locomotion,
    ModelError,
    ModelWarning,
    MotionLibrary,
    Rig,
    Transform,
    bundled_character,
    cli,
    from_axis_angle,
    install,
    install_gameplay,
    spawn,
)
from engine_plugin.assets.quaternions import multiply
from tests.components.test_locomotion import Walker, body
from tests.support import corpus, levels
from tests.support.planted import COURSE, walk_the_course

TAKES = (
    *("Acceleration1", "FreeRoaming2", "JogPivotTurn1", "MixedLocomotion1"),
    *("RunPivotTurn1", "TurnOnSpot1", "WalkPivotTurn1", "WalkStopTurn1"),
)


@pytest.fixture(autouse=True)
def plugin():
    return install()


def takes(*names):
    return [corpus.load(f"mocap/{name}.glb") for name in names or TAKES]


@functools.cache
def captured(name="bundled"):
    return MotionLibrary(takes(), body(name).rig, mirror=True)


@functools.cache
def looped():
    """It needs no corpus."""
    model = body("bundled")
    idle = Clip("Idle", model.rig, model.clips["Wave"].cut("", 0, 0).channels, duration=2)
    clips = idle, model.clips["Walk"], model.clips["Run"]
    return MotionLibrary(clips, model.rig, mirror=True, tags={"hurried": ["Run"]})


def steered(library, **options):
    install_gameplay()
    mover = CharacterMover()
    return Walker(Locomotion(library), mover, **options), mover


@pytest.mark.parametrize("name", ["bundled", "quaternius", "knight", "godette"])
def test_feet_are_planted_on_the_whole_course(name):
    model = body(name)
    figures = walk_the_course(model, spawn(model, Locomotion(captured(name)))).figures()
    assert figures.are_good(slide=0.03), figures


@pytest.mark.parametrize("rate", [20, 144])
def test_they_are_at_any_frame_rate(rate):
    model = body("bundled")
    figures = walk_the_course(model, spawn(model, Locomotion(captured())), rate).figures(rate)
    assert figures.are_good(slide=0.03), figures


@pytest.mark.parametrize("scale", [(-1, 1, 1), (0.5, 0.5, 0.5)])
def test_they_are_under_a_scale(scale):
    walker = Walker(Locomotion(captured()), scale=scale)
    walker.leg = walker.soles.leg = walker.leg * scale[1]
    walker.run(*COURSE)
    assert walker.soles.figures().are_good(slide=0.03), walker.soles.figures()


def test_a_library_of_another_rig_is_retargeted():
    model = body("rocketbox")
    figures = walk_the_course(model, spawn(model, Locomotion(captured()))).figures()
    assert figures.are_good(slide=0.03), figures


def test_loops_on_the_spot_make_a_library():
    walker = Walker(Locomotion(looped()))
    walker.run("stand")
    assert walker.locomotion.match.take == "Idle"
    walker.run("walk", "curve")
    assert walker.locomotion.match.take == "Walk" and walker.soles.figures().slide < 0.03


def assert_as_numpy(library, queries, tag=None):
    frames, (found, costs) = library.frames(tag), library.nearest(queries, tag)
    rows = library.features[frames].astype(np.float64)
    for query, frame, cost in zip(np.float32(queries), found, costs, strict=True):
        plain = ((rows - query) ** 2).sum(axis=1)
        assert cost == pytest.approx(plain.min(), rel=1e-4, abs=1e-4)
        assert frame in frames[plain <= plain.min() * (1 + 1e-4) + 1e-5]


def test_the_pruned_search_returns_what_a_plain_one_does():
    library, dice = captured(), np.random.default_rng(0)
    poses, paths = (library.features[dice.integers(len(library.features), size=300)] for _ in range(2))
    noise = dice.normal(size=poses.shape) * dice.choice([0, 0.1, 3], (300, 1))
    assert_as_numpy(library, np.hstack([poses[:, :15], paths[:, 15:]]) + noise)


@given(st.lists(st.floats(-50, 50, width=32), min_size=27, max_size=27), st.sampled_from([None, "hurried"]))
def test_it_does_for_any_query_and_tag(query, tag):
    assert_as_numpy(looped(), [query], tag)


@pytest.mark.parametrize("seconds", [0.4, 0.9, 1.0, 8.8, 9.0])
def test_it_does_where_the_frames_just_fill_a_leaf_or_a_node(seconds):
    library = MotionLibrary(
        takes("RunPivotTurn1"), body("bundled").rig, tags={"few": [("RunPivotTurn1", 5, 5 + seconds)]}
    )
    assert_as_numpy(library, library.features[::40], "few")


def test_features_have_the_weights_of_their_kinds():
    spreads = np.split(captured().features.std(axis=0), [3, 6, 9, 12, 15, 21])
    assert [spread.mean() for spread in spreads] == pytest.approx([0.75, 0.75, 1, 1, 1, 1, 1.5], rel=1e-3)


def test_a_mirrored_take_has_its_sides_exchanged():
    own, mirrored = np.split(
        MotionLibrary(takes("JogPivotTurn1"), body("bundled").rig, mirror=True).features, 2
    )
    np.testing.assert_allclose(mirrored[:, 0:3], own[:, 3:6] * (-1, 1, 1), atol=0.05)
    np.testing.assert_allclose(mirrored[:, 15:], own[:, 15:] * np.tile((-1, 1), 6), atol=0.05)


def with_root(take, lead):
    """The take under a root of its own, which leads the hips from side to side by up to `lead`."""
    clip, rig = take.clips[0], take.rig
    times = np.arange(0, 20, 1 / 30)
    hips = np.array([clip.sample(time).matrices[rig.index("Hips")] for time in times])
    root = hips[:, :3, 3] * (1, 0, 1) + np.outer(np.sin(times), (lead, 0, 0))
    turns = [clip.sample(time).rotations for time in times]
    kept = [c for c in clip.channels if c.target > 1]
    keys = [
        Channel("Root", "translation", times, root),
        Channel("Hips", "translation", times, hips[:, :3, 3] - root),
        Channel("Hips", "rotation", times, [multiply(*turn[:2]) for turn in turns]),
    ]
    return Clip("own", rig, [*kept, *keys], duration=times[-1])


def test_a_root_of_the_takes_own_is_kept_and_a_copy_of_the_hips_is_smoothed():
    def strays(lead):
        library = MotionLibrary(with_root(takes("WalkStopTurn1")[0], lead), body("bundled").rig)
        walker = Walker(Locomotion(library))
        return max(
            np.linalg.norm((walker.at("hips") - walker.transform.position)[::2])
            for _ in walker.go("walk", "walk")
        )

    assert strays(0) < 0.2 < 0.3 < strays(0.4)


def test_a_mover_is_answered_before_it_has_gathered_speed():
    walker, mover = steered(captured())
    walker.wait(1)
    before = walker.locomotion.match
    mover.wish = 3, 0, 0
    walker.wait(1 / 60)
    match = walker.locomotion.match
    assert (match.take, round(match.time)) != (before.take, round(before.time)) and match.cost > before.cost
    walker.wait(1)
    assert np.linalg.norm(match.wanted[-1] - walker.transform.position) < 0.15
    match = walker.locomotion.match
    assert np.linalg.norm(match.wanted - match.chosen, axis=1).max() < 0.8


def test_without_a_mover_the_path_follows_the_transform():
    walker = Walker(Locomotion(captured()))
    walker.run("walk")
    wanted = walker.locomotion.match.wanted
    ahead = 1.4 * math.sqrt(walker.leg / 0.85) * math.sqrt(walker.leg / 0.85)
    assert wanted[0] == pytest.approx(walker.transform.position, abs=1e-3)
    assert wanted[-1] - wanted[0] == pytest.approx((0, 0, ahead), abs=0.02)


def test_the_transform_stays_the_authority_and_no_joint_jumps():
    walker, mover = steered(captured())
    twin, dice, places = CharacterMover(), np.random.default_rng(2), []
    esper.create_entity(alone := Transform(), twin)
    for _ in range(25):
        mover.wish = twin.wish = dice.normal(size=3) * dice.choice([0, 1, 2.5])
        for _ in range(dice.integers(10, 60)):
            esper.process(1 / 60)
            places.append(
                [walker.at(role) - walker.transform.position for role in ("hips", "head", "left_hand")]
            )
    assert np.array_equal(walker.transform.position, alone.position)
    assert np.linalg.norm(np.array(places)[:, 0, ::2], axis=1).max() < 0.4 * walker.leg
    assert np.linalg.norm(np.diff(places, 2, axis=0), axis=2)[:, :2].max() < 0.04


def test_it_comes_to_rest_facing_its_way():
    walker, mover = steered(captured())
    for mover.wish in (0, 0, 3), (-3, 0, 0), (0, 0, 0), (0, 0, 0), (0, 0, 0):
        walker.wait(1.2)
    steps = []
    esper.set_handler("footstep", handler := lambda entity, step: steps.append(step))
    walker.wait(10)
    across = walker.at("left_upper_leg") - walker.at("right_upper_leg")
    assert math.atan2(-across[2], across[0]) == pytest.approx(-math.pi / 2, abs=0.3)
    assert np.linalg.norm((walker.at("hips") - walker.transform.position)[::2]) < 0.1
    assert len(steps) <= 1 and handler


@pytest.mark.parametrize("velocity", [(0, 0, 9), (0, 0, -6), (5, 0, 0)])
def test_asked_for_what_it_lacks_it_never_freezes(velocity):
    walker, steps = Walker(Locomotion(MotionLibrary(takes("WalkPivotTurn1"), body("bundled").rig))), []
    esper.set_handler("footstep", handler := lambda entity, step: steps.append(step.foot))
    hands = []
    for _ in range(360):
        walker.transform.position += np.divide(velocity, 60)
        esper.process(1 / 60)
        hands.append(walker.at("left_hand", "model"))
    assert np.ptp(np.reshape(hands, (6, 60, 3)), axis=1).max(axis=1).min() > 0.05
    assert min(steps.count("left"), steps.count("right")) >= 5 and handler


def test_a_tag_chooses_its_spans_and_nothing_plays_what_is_left_out():
    name, model = "MixedLocomotion1", body("bundled")
    library = MotionLibrary(
        takes(name), model.rig, tags={"late": [(name, 60, 80)]}, leave_out=[(name, 0, 30)]
    )
    walker = Walker(Locomotion(library))

    def times():
        return np.array([walker.locomotion.match.time for _ in walker.go("walk", "jog", "stop", "pivot")])

    plain = times()
    walker.locomotion.tag = "late"
    late = times()
    assert plain.min() > 30 and not ((plain > 60) & (plain < 80)).any()
    assert late.min() >= 60 and late.max() <= 80
    with pytest.raises(KeyError, match="Did you mean 'late'"):
        walker.locomotion.tag = "lat"


def test_it_climbs_stairs_on_planted_feet():
    level = install_gameplay(floor=0)
    levels.level(levels.stairs(0.15, 0.4, 10))
    mover = CharacterMover()
    walker = Walker(Locomotion(captured()), mover)
    mover.wish = 0, 0, 1.3
    walker.wait(3.4)

    def ground(places):
        return level.ground_height(places[..., 0], places[..., 2], below=places[..., 1] + 0.45)

    slide, lowest = walker.soles.slides(ground)
    assert walker.transform.position[1] > 0.8
    assert slide.sum() / walker.transform.position[2] < 0.03 and np.mean(lowest < 0.02) > 0.9
    assert np.mean(lowest < -0.025) < 0.05


def test_a_track_plays_on_top_and_a_jump_plays_the_fall():
    walker, mover = steered(captured())
    mover.wish = 0, 0, 1.4
    walker.player.play("Wave", mask="spine")
    walker.wait(1)
    assert max(walker.at("left_hand")[1], walker.at("right_hand")[1]) > walker.at("neck")[1]
    assert walker.soles.figures().slide < 0.03
    mover.jump(0.8)
    walker.wait(0.4)
    assert walker.locomotion.mix["fall"] > 0.9
    walker.wait(1.5)
    assert walker.locomotion.mix[captured().name] > 0.99


def test_gaits_and_libraries_fade_into_each_other():
    walker, mover = steered(captured())
    mover.wish, heads = (0, 0, 1.4), []
    for motions, shown in ((), "Walk"), (looped(), looped().name), (captured(), captured().name):
        walker.wait(1)
        walker.locomotion.motions = motions
        for _ in range(40):
            walker.wait(1 / 60)
            heads.append(walker.at("head", "model"))
        assert walker.locomotion.mix[shown] > 0.95 and (walker.locomotion.match is None) == (shown == "Walk")
    assert np.linalg.norm(np.diff(np.reshape(heads, (3, 40, 3)), axis=1), axis=2).max() < 0.04
    # The whole course allows a foot four times 4.2 m/s.
    assert walker.soles.figures().slide < 0.03 and walker.soles.figures().pop * 1.4 < 10


def test_a_state_or_a_copy_goes_on_exactly():
    walker = Walker(Locomotion(looped()))
    walker.locomotion.tag = "hurried"
    walker.run("jog")
    twins = [Walker(Locomotion(looped())), Walker(copy.deepcopy(walker.locomotion))]
    twins[0].locomotion.set_state(json.loads(json.dumps(walker.locomotion.get_state())))
    for tick in range(60):
        for one in (*twins, walker):
            one.transform.position = np.add(walker.transform.position, (0.001 * tick, 0, 0.04))
        esper.process(1 / 60)
    for twin in twins:
        assert np.array_equal(twin.skeleton.pose.matrices, walker.skeleton.pose.matrices)


@given(st.lists(st.floats(-1e9, 1e9), min_size=29, max_size=29))
def test_no_saved_numbers_crash_it(numbers):
    esper.clear_database()
    walker = Walker(Locomotion(looped()))
    walker.wait(0.05)
    state = walker.locomotion.get_state()
    state["match"]["memory"] = numbers
    walker.locomotion.set_state(state)
    walker.wait(0.3)
    assert walker.locomotion.match.take in ("Idle", "Walk")


def test_a_crowd_that_turns_at_once_spreads_its_searches():
    install_gameplay()
    crowd = [(CharacterMover(), Locomotion(looped())) for _ in range(120)]
    for components in crowd:
        spawn(body("bundled"), *components)
    for _ in range(10):
        esper.process(1 / 60)
    for mover, _ in crowd:
        mover.wish = 1.4, 0, 0
    answered = []
    for _ in range(3):
        esper.process(1 / 60)
        answered.append(sum(one.match.cost > 1 for _, one in crowd))
    assert np.diff(answered, prepend=0).max() <= 50 and answered[-1] == 120


def test_a_saved_library_is_the_same_one(tmp_path):
    looped().save(tmp_path / "moves.npz")
    loaded = MotionLibrary.load(tmp_path / "moves.npz")
    assert (loaded.takes, loaded.tags) == (("Idle", "Walk", "Run"), ("hurried",))
    pair = Walker(Locomotion(looped(), phase=0)), Walker(Locomotion(loaded, phase=0))
    for _ in range(90):
        for one in pair:
            one.transform.position += 0.005, 0, 0.02
        esper.process(1 / 60)
    np.testing.assert_allclose(*(one.skeleton.pose.matrices for one in pair), atol=1e-5)


def test_a_damaged_file_gets_an_error_that_names_it(tmp_path):
    looped().save(path := tmp_path / "moves.npz")
    whole, dice = path.read_bytes(), np.random.default_rng(0)
    damaged = [b"", whole[: len(whole) // 2], b"glTF" + bytes(99)]
    damaged += [whole[:at] + bytes(64) + whole[at + 64 :] for at in dice.integers(200, len(whole) // 2, 8)]
    with zipfile.ZipFile(path) as archive:
        arrays = dict(np.load(path))
        assert "header.npy" in archive.namelist()
    newer = np.frombuffer(arrays["header"].tobytes().replace(b'"version": 1', b'"version": 2'), np.uint8)
    changes = (
        {"cells0": arrays["cells0"] + 10**6},
        {"feet1": arrays["feet1"][:5]},
        {"root0": arrays["root0"] * np.nan},
    )
    for change in (*changes, {"header": newer}):
        np.savez(file := io.BytesIO(), **arrays | change)
        damaged.append(file.getvalue())
    for data in damaged:
        path.write_bytes(data)
        with pytest.raises(ModelError, match=r"moves\.npz: ") as error:
            MotionLibrary.load(path)
    assert "version 2" in str(error.value)


def test_progress_counts_the_takes():
    told, model = [], body("bundled")
    MotionLibrary(
        [model.clips["Walk"], model.clips["Run"]], model.rig, progress=lambda *step: told.append(step)
    )
    assert told == [(1, 2), (2, 2)]


def test_bad_takes_and_spans_get_clear_errors():
    model = bundled_character()
    rig, walk = model.rig, model.clips["Walk"]
    door = Clip(
        "swing", Rig(["door"], [-1]), [Channel(0, "rotation", [0, 3], from_axis_angle((0, 1, 0), [0, 1]))]
    )
    cases = [
        ("needs a take", lambda: MotionLibrary([], rig)),
        ("in the take 'swing'", lambda: MotionLibrary([walk, door], rig)),
        ("MotionLibrary needs", lambda: MotionLibrary([walk], door.rig)),
        ("takes clips", lambda: MotionLibrary(["walk.bvh"], rig)),
        ("rig must be a Rig", lambda: MotionLibrary([walk], model)),
        ("Did you mean 'Walk'", lambda: MotionLibrary([walk], rig, leave_out=["Wakl"])),
        ("the start in 'Walk'", lambda: MotionLibrary([walk], rig, tags={"a": [("Walk", 30, 40)]})),
        ("nothing to play without a tag", lambda: MotionLibrary([walk], rig, leave_out=[walk])),
        ("alone", lambda: Locomotion(looped(), "Walk")),
    ]
    for message, case in cases:
        with pytest.raises((TypeError, ValueError), match=message):
            case()
    with pytest.warns(ModelWarning, match="leaves out takes .*: half"):
        assert MotionLibrary([walk, walk.cut("half", 0, 0.45)], rig).takes == ("Walk",)


@pytest.mark.usefixtures("window")
def test_the_demo_plays_a_users_takes_and_draws_both_paths(tmp_path):
    files = [str(corpus.path(name)) for name in ("gltf/CesiumMan.glb", "mocap/WalkStopTurn1.glb")]
    options = "--headless", "--frames", "45", "--size", "640x360", "--screenshot", str(tmp_path / "a.png")
    assert cli.main(["demo", files[0], "--motion", files[1], *options]) == 0
    pixels = np.asarray(Image.open(tmp_path / "a.png").convert("RGB")).astype(int)
    for color in (255, 210, 63), (63, 180, 255):
        assert (np.abs(pixels - color).max(axis=2) < 4).sum() > 10
