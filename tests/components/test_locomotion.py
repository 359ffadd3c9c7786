"""Locomotion, judged by the skinned soles and the joints."""

import copy
import functools
import json
import math
import warnings

import esper
import numpy as np
import pytest

from engine_plugin import (
    AnimationPlayer,
    CharacterMover,
    Locomotion,
    MeshCollider,
    Model,
    ModelWarning,
    Skeleton,
    State,
    StateMachine,
    Transform,
    Transition,
    bundled_character,
    install,
    install_gameplay,
    spawn,
)
from tests.support import corpus, levels
from tests.support.corpus_humanoids import HUMANOIDS, MORE_HUMANOIDS
from tests.support.planted import COURSE, Soles, follow, walk_the_course

FILES = HUMANOIDS | MORE_HUMANOIDS
del (
    FILES["basic"],
    FILES["facial"],
    FILES["worker"],
)  # The first has its mesh off its bones. The others have twins.
WITH_GAITS = "bundled", "knight", "quaternius", "cesium", "robot", "soldier", "kenney", "lumberjack"


@pytest.fixture(autouse=True)
def plugin():
    return install()


@functools.cache
def body(name, clips="own"):
    model = (corpus.load(FILES[name]) if FILES[name] else bundled_character()).fitted(1.8)
    if clips == "own":
        return model
    lent = (
        [corpus.load(FILES["quaternius"]).clips[clip] for clip in ("Idle_Loop", "Walk_Loop", "Jog_Fwd_Loop")]
        * (clips == "borrowed")
        if clips != "none"
        else []
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ModelWarning)
        return Model(model.rig, model.meshes).with_clips(*lent)


def parts(*names):
    return {name: COURSE[name] for name in names}


class Walker:
    def __init__(self, *components, model=None, **options):
        self.model, self.transform = model or body("bundled"), Transform(**options)
        self.locomotion = next((one for one in components if isinstance(one, Locomotion)), None)
        self.entity = spawn(self.model, self.transform, *components)
        self.skeleton, self.player = (
            esper.component_for_entity(self.entity, kind) for kind in (Skeleton, AnimationPlayer)
        )
        self.leg, self.soles = self.model.rig.humanoid.leg_length, Soles(self.model, self.entity)

    def at(self, role, space="world"):
        return self.skeleton.joint_position(role, space)

    def go(self, *names, rate=60):
        """Yields after each tick."""
        for name in follow(self.transform, self.leg, rate, parts(*names)):
            esper.process(1 / rate)
            self.soles.read()
            yield name

    def run(self, *names, rate=60):
        list(self.go(*names, rate=rate))

    def wait(self, seconds):
        for _ in range(round(60 * seconds)):
            esper.process(1 / 60)
            self.soles.read()


@pytest.mark.parametrize(
    ("name", "clips"),
    [
        *((name, "own") for name in WITH_GAITS),
        *((name, clips) for name in FILES for clips in ("borrowed", "none")),
    ],
)
def test_feet_are_planted_on_the_whole_course(name, clips):
    model, locomotion = body(name, clips), Locomotion()
    figures = walk_the_course(model, spawn(model, locomotion)).figures()
    assert figures.are_good(), figures
    assert bool(locomotion.mix.keys() & set(model.clips.names)) == (clips != "none")


@pytest.mark.parametrize(("rate", "acceleration"), [(30, 7), (144, 7), (60, 1e3)])
@pytest.mark.parametrize("name", ["bundled", "knight"])
def test_that_holds_at_other_rates_and_with_abrupt_changes(name, rate, acceleration):
    model = body(name)
    figures = walk_the_course(model, spawn(model, Locomotion()), rate, acceleration=acceleration).figures(
        rate
    )
    assert figures.are_good(), figures


def test_its_choice_and_paces_can_be_asked_for():
    assert Locomotion.choice(body("bundled")) == {"idle": [], "walks": ["Walk"], "runs": ["Run"], "fall": []}
    leg = body("bundled").rig.humanoid.leg_length
    assert Locomotion.paces(body("bundled").fitted(1.8 * 4 * 0.85 / leg)) == pytest.approx((2.8, 8))


def test_the_measure_fails_a_clip_that_merely_plays():
    model = body("bundled")
    assert (
        walk_the_course(model, spawn(model, play="Walk"), course=parts("stroll", "jog")).figures().slide > 0.3
    )


@pytest.mark.parametrize("clips", ["own", "none"])
def test_hips_stay_up_knees_bend_smoothly_and_legs_do_not_cross(clips):
    walker, rows = Walker(Locomotion(), model=body("bundled", clips)), []
    for name in walker.go(*COURSE):
        (hip, knee, ankle), (other_hip, _, other) = (
            [walker.at(f"{side}_{part}", "model") for part in ("upper_leg", "lower_leg", "foot")]
            for side in ("left", "right")
        )
        across, bend = (hip - other_hip) / math.dist(hip, other_hip), np.cross(knee - hip, ankle - knee)
        angle = math.atan2(np.linalg.norm(bend), (knee - hip) @ (ankle - knee))
        rows.append(
            (
                name == "walk",
                (hip + other_hip)[1] / 2 / walker.leg,
                angle,
                (ankle - other) @ across,
                math.dist(ankle, other),
                bend @ across,
            )
        )
    walks, height, angle, apart, distance, forwards = np.transpose(rows)
    assert (height[0] - height).max() < 0.18 and (height[0] - height[walks > 0]).mean() < 0.05
    assert np.degrees(np.abs(np.diff(angle)).max()) < 25 and forwards.min() > 0
    assert distance.min() > 0.08 and apart[distance < 0.25].min() > 0


@pytest.mark.parametrize("name", [name for name in FILES if name != "soldier"])
def test_feet_are_planted_on_stairs_and_ramps(name):
    level, model = install_gameplay(floor=None), body(name, "own" if name in WITH_GAITS else "none")
    spawn(levels.real_level(), MeshCollider())
    routes = {(-10.5, 1): 1, (-5.2, 1): -1, (19.5, -75): 1, (19.5, -95): 1, (25, -95): -1, (19.5, -105): 1}
    walkers, speed = [], 1.4 * math.sqrt(model.rig.humanoid.leg_length / 0.85)
    for (x, z), way in routes.items():
        mover = CharacterMover(max_slope=0.82)
        walkers.append(
            Walker(Locomotion(), mover, model=model, position=(x, level.ground_height(x, z, below=6), z))
        )
        mover.wish, walkers[-1].transform.yaw = (way * speed, 0, 0), way * math.pi / 2
    for _ in range(round(60 * 4.5 / speed)):
        esper.process(1 / 60)
        for walker in walkers:
            walker.soles.read()
    for route, walker in zip(routes, walkers, strict=True):
        figures = walker.soles.figures(
            ground=lambda at: level.ground_height(at[..., 0], at[..., 2], below=at[..., 1] + 0.45)
        )
        assert figures.slide < 0.03 and figures.support > 0.6, (route, figures)
        assert np.ptp(walker.soles.bodies, axis=0)[1] > 0.6


def test_the_ground_can_be_a_function():
    def hills(x, z):
        return 0.5 * np.sin(0.7 * z) + 0.2 * x

    walker = Walker(Locomotion(ground=hills))
    for _ in follow(walker.transform, walker.leg, course=parts("stand", "walk", "curve", "jog", "end")):
        walker.transform.position[1] = hills(*walker.transform.position[::2])
        walker.wait(1 / 60)
    figures = walker.soles.figures(ground=lambda at: hills(at[..., 0], at[..., 2]))
    assert figures.are_good(), figures


@pytest.mark.parametrize("ground", ["plane", "function", "level"])
def test_a_place_in_a_crowd_makes_no_difference(ground):
    """The kernel takes a crowd in blocks, and the last one here is not full."""

    def slope(x, z):
        return 0.2 * z

    def walk(numbers):
        esper.clear_database()
        if ground == "level":
            install_gameplay(floor=None)
            levels.level(levels.profile((-50, -10), (50, 10)))
        options = {"phase": 0, "ground": slope if ground == "function" else None}
        walkers = {number: Walker(Locomotion(**options)) for number in numbers}
        for tick in range(40):
            for number, walker in walkers.items():
                z = number + tick * (1 + number / 20) / 60
                walker.transform.position = 0, slope(0, z), z
            esper.process(1 / 60)
        return {number: walker.at("left_foot").tolist() for number, walker in walkers.items()}

    crowd = walk(range(37))
    for number in (0, 15, 16, 31, 32, 36):
        assert walk([number])[number] == crowd[number]


@pytest.mark.parametrize("walks", [False, True])
def test_feet_ride_a_platform(walks):
    install_gameplay(floor=None)
    deck, mover, steps = Transform(), CharacterMover(), []
    levels.level(levels.ground(9), transform=deck)
    walker = Walker(Locomotion(), mover, position=(1, 0, 1))

    def on_step(entity, step):
        steps.append(step)

    esper.set_handler("footstep", on_step)
    walker.wait(0.2)
    walker.soles.places.clear(), walker.soles.bodies.clear()
    for tick in range(1, 180):
        deck.position, deck.yaw = (tick / 20, math.sin(tick / 40), 0), tick / 100
        mover.wish = 1.4 * walks * deck.forward
        walker.wait(1 / 60)
        inward = np.linalg.inv(deck.matrix)
        walker.soles.places[-1] = [
            points @ inward[:3, :3].T + inward[:3, 3] for points in walker.soles.places[-1]
        ]
    slide, lowest = walker.soles.slides()
    assert slide.sum() < 0.02 and np.abs(lowest).max() < 0.02 and (len(steps) > 4 if walks else not steps)


def test_footsteps_alternate_and_lie_under_the_foot():
    walker, steps = Walker(Locomotion()), []

    def on_step(entity, step):
        sole = walker.at(f"{step.foot}_foot")
        steps.append((entity, step.foot, math.dist(step.position[::2], sole[::2]), step.position[1]))

    esper.set_handler("footstep", on_step)
    walker.run("stand")
    assert not steps
    walker.run("walk", "jog")
    entities, feet, misses, heights = zip(*steps, strict=True)
    assert (
        set(entities) == {walker.entity} and 8 <= len(steps) <= 12 and max(misses) < 0.15 and not any(heights)
    )
    assert (
        set(feet[::2]) | set(feet[1::2]) == {"left", "right"}
        and len(set(feet[::2])) == len(set(feet[1::2])) == 1
    )


def test_it_turns_on_the_spot_with_steps_and_ends_at_rest():
    walker = Walker(Locomotion())
    walker.run("stand")
    before = [walker.at(f"{side}_toes", "model") for side in ("left", "right")]
    walker.run("pivot", "end")
    assert walker.soles.slides()[0].sum() < 0.01
    np.testing.assert_allclose(
        [walker.at(f"{side}_toes", "model") for side in ("left", "right")], before, atol=0.09
    )
    assert walker.locomotion.mix["idle"] == pytest.approx(1, abs=1e-3)


def test_it_chooses_gaits_by_velocity():
    walker = Walker(Locomotion(), model=body("knight"))
    for part, clip in {
        "stand": "Idle",
        "walk": "Walking_A",
        "run": "Running_A",
        "back": "Walking_Backwards",
    }.items():
        walker.run(part)
        assert walker.locomotion.mix[clip] > 0.95


def test_it_leans_into_a_curve_and_a_start():
    def lean(name, ticks, amount):
        walker = Walker(Locomotion(lean=amount))
        for _ in zip(range(ticks), walker.go("stand", name), strict=False):
            pass
        return walker.at("head", "model") - walker.at("hips", "model")

    assert (lean("bend", 110, 1) - lean("bend", 110, 0))[0] < -0.07  # It turns to the right.
    assert (lean("run", 55, 1) - lean("run", 55, 0))[2] > 0.07


@pytest.mark.parametrize("mover", [True, False], ids=["mover", "thrown"])
def test_it_jumps_falls_and_lands_in_the_knees(mover):
    if mover:
        install_gameplay()
    walker, rows = Walker(Locomotion(), *[body_mover := CharacterMover()] * mover), []
    walker.wait(0.3)
    standing = walker.at("hips", "model")[1]
    body_mover.jump(1)
    for tick in range(150):
        if not mover:
            walker.transform.position[1] = max(4.43 * tick / 60 - 9.81 * (tick / 60) ** 2 / 2, 0)
        walker.wait(1 / 60)
        rows.append((walker.locomotion.mix["fall"], standing - walker.at("hips", "model")[1]))
    falling, dip = np.transpose(rows)
    assert falling[25:50].min() > 0.95 and falling[90:].max() < 0.02
    assert 0.08 < dip[55:].max() < 0.25 and abs(dip[-1]) < 0.01 and walker.soles.slides()[1].min() > -0.025


@pytest.mark.parametrize("jump", [(500, 0, 0), (0, 40, 3), (0, 0, 0)])
def test_a_teleport_or_a_snap_of_the_heading_changes_nothing(jump):
    one, other = Walker(Locomotion(phase=0)), Walker(Locomotion(phase=0))
    for tick in range(150):
        for walker in one, other:
            if tick == 80 and walker is other:
                other.transform.position += jump
                other.transform.yaw += 2.5 * (not any(jump))
            walker.transform.position += walker.transform.forward * 1.4 / 60 * (any(jump) or tick < 20)
        esper.process(1 / 60)
        assert math.dist(one.at("left_foot", "model"), other.at("left_foot", "model")) < 0.06


def test_a_transform_that_moves_in_steps_walks_as_a_smooth_one():
    walker = Walker(Locomotion())
    for tick in range(240):
        walker.transform.position[2] = 1.4 * (tick // 4) / 15
        walker.wait(1 / 60)
        assert tick < 90 or walker.locomotion.mix["Walk"] > 0.95
    assert walker.soles.figures().slide < 0.02


@pytest.mark.parametrize("seed", range(4))
def test_any_motion_and_tick_give_a_sound_pose(seed):
    random, walker = np.random.default_rng(seed), Walker(Locomotion(), scale=(-2, 2, 2) if seed == 3 else 1)
    install_gameplay()
    for _ in range(300):
        dt = random.choice([0, 1e-7, 1 / 144, 1 / 60, 1 / 60, 0.1, 0.4, 30])
        walker.transform.position += (
            random.normal(size=3) * random.choice([0, 0.02, 0.3, 50]) * (1, seed % 2, 1)
        )
        walker.transform.yaw += random.normal() * random.choice([0, 0.05, 2])
        esper.process(dt)
        assert np.abs(walker.skeleton.pose.matrices[:, :3, 3]).max() < 3.5
    json.dumps(walker.locomotion.get_state(), allow_nan=False)


@pytest.mark.parametrize("scale", [0.3, 3, (-1, 1, 1)], ids=str)
def test_a_scaled_or_mirrored_transform_keeps_its_feet_planted(scale):
    walker = Walker(Locomotion(), scale=scale)
    walker.leg = walker.soles.leg = walker.leg * np.abs(scale).max()
    walker.run("stand", "walk", "curve", "jog", "sidestep", "end")
    assert walker.soles.figures().are_good()


def test_a_track_on_the_upper_body_plays_over_planted_feet():
    walker = Walker(Locomotion())
    walker.run("stand", "stroll")
    walker.player.play("Wave", mask="chest", priority=1, fade=0.2)
    assert max(walker.at("right_hand")[1] for _ in walker.go("walk")) > 1.5
    assert walker.soles.figures().are_good()


def test_a_track_on_the_whole_body_takes_over_and_hands_back_smoothly():
    walker, plain, places = Walker(Locomotion()), Walker(), []
    walker.run("stand", "walk")
    for one in walker, plain:
        one.player.play("Wave", loop=False, fade=0.3, fade_out=0.3)
    for tick in range(200):
        walker.wait(1 / 60)
        places.append(
            [walker.at(role, "model") for role in ("left_foot", "right_foot", "right_hand", "head")]
        )
        if tick == 70:
            np.testing.assert_allclose(walker.skeleton.pose.matrices, plain.skeleton.pose.matrices, atol=1e-4)
    assert np.linalg.norm(np.diff(places, axis=0), axis=-1).max() < 0.13
    assert not walker.player.tracks and walker.at("left_hand", "model")[1] < 1.1


def test_it_can_be_a_state():
    transitions = [Transition("move", "wave", trigger="wave"), Transition("wave", "move", exit_time=1)]
    machine = StateMachine({"move": Locomotion(), "wave": State("Wave", loop=False)}, transitions)
    walker = Walker(machine)
    walker.run("stand", "walk", "stop")
    assert walker.soles.figures().are_good()
    machine.trigger("wave")
    walker.wait(1.2)
    assert walker.at("right_hand")[1] > 1.5
    walker.wait(2)
    walker.soles.places.clear(), walker.soles.bodies.clear()
    walker.run("jog")
    assert (
        machine.state == "move"
        and machine.layer("move").mix["Run"] > 0.9
        and walker.soles.figures().slide < 0.02
    )


def test_the_game_can_swap_the_clips():
    walker, heights = Walker(Locomotion(), model=body("quaternius")), []
    walker.run("stand", "stroll")
    for motions in ("Crouch_Idle_Loop", "Crouch_Fwd_Loop"), ():
        walker.locomotion.motions = motions
        for _ in range(90):
            walker.transform.position[2] += 0.6 / 60
            walker.wait(1 / 60)
            heights.append(walker.at("hips")[1])
        assert walker.locomotion.mix["Crouch_Fwd_Loop" if motions else "Walk_Loop"] > 0.95
    assert heights[89] < heights[-1] - 0.3 and np.abs(np.diff(heights)).max() < 0.08
    walker.run("walk")
    assert walker.soles.figures().are_good()


def test_one_walk_of_another_rig_is_enough_to_go_any_way():
    model, locomotion = body("rocketbox", "none"), Locomotion(bundled_character().clips["Walk"])
    assert walk_the_course(model, spawn(model, locomotion)).figures().are_good()
    assert set(locomotion.mix) == {"idle", "fall", "Walk", "Walk reversed"}


@pytest.mark.parametrize("ticks", [0, 50, 95, 170])
def test_a_restored_or_copied_one_goes_on_exactly(ticks):
    install_gameplay(floor=None)
    levels.level(levels.stairs(0.15, 0.4, 10))
    first = Walker(Locomotion(), mover := CharacterMover())
    mover.wish = 0.2, 0, 2.2
    for tick in range(ticks):
        if tick == 90:
            first.locomotion.motions = ["Walk"]
        if tick == 150:
            mover.jump(0.5)
        esper.process(1 / 60)
    kinds = Locomotion, CharacterMover, Transform
    originals, loaded = (
        [esper.component_for_entity(first.entity, kind) for kind in kinds],
        [kind() for kind in kinds],
    )
    first.locomotion.phase = first.locomotion.phase or 0.0
    for original, twin in zip(originals, loaded, strict=True):
        twin.set_state(json.loads(json.dumps(original.get_state())))
    twins = [Walker(*loaded), Walker(*copy.deepcopy(originals))]
    for _ in range(70):
        esper.process(1 / 60)
        for twin in twins:
            np.testing.assert_array_equal(twin.skeleton.pose.matrices, first.skeleton.pose.matrices)


@pytest.mark.parametrize(
    "change",
    [{"memory": "no"}, {"memory": [math.nan]}, {"requests": [None] * 3}, {"requests": 3}, {"air": -1}],
)
def test_a_bad_state_changes_nothing(change):
    walker = Walker(Locomotion())
    walker.run("stand")
    state = walker.locomotion.get_state()
    with pytest.raises(ValueError):
        walker.locomotion.set_state(state | {"lean": 2} | change)
    assert walker.locomotion.get_state() == state


def test_mistakes_are_named():
    with pytest.raises(TypeError, match="clips or their names"):
        Locomotion(["Walk"])
    with pytest.raises(TypeError, match="ground must be a function"):
        Locomotion(ground=0)
    for motions, error in (
        (("Wakl",), "Walk"),
        (("Wave", bundled_character().clips["Wave"].renamed("Hail")), "neither 'Wave' nor 'Hail'"),
    ):
        spawn(body("bundled"), Locomotion(*motions))
        with pytest.raises((KeyError, ValueError), match=error):
            esper.process(0.1)


@pytest.mark.parametrize("kind", [Locomotion, CharacterMover])
def test_a_model_that_faces_backwards_gets_one_warning_that_names_the_cure(kind):
    install_gameplay()
    model = corpus.load(FILES["godette"])
    spawn(model, kind()), spawn(model, kind()), spawn(model.fitted(), kind())
    with pytest.warns(RuntimeWarning, match=r"does not face \+Z.*model\.fitted\(\)") as caught:
        levels.run(0.1)
    assert len(caught) == 1
