"""What a ragdoll does in a game."""

import copy
import json
import math
import subprocess
import sys

import esper
import numpy as np
import pytest

from engine_plugin import (
    BodyShapes,
    BoxCollider,
    Camera,
    Channel,
    Clip,
    CollisionBox,
    LevelOfDetail,
    LookAt,
    Model,
    ProceduralPose,
    Ragdoll,
    RagdollSystem,
    RootMotion,
    Skeleton,
    Transform,
    install_gameplay,
    retarget,
    spawn,
)
from engine_plugin.assets.quaternions import from_axis_angle
from engine_plugin.demos.support import props
from tests.support import ROOT, levels
from tests.support.victims import Victim, body, centre_of


@pytest.fixture(autouse=True)
def level():
    return install_gameplay()


def run(seconds, rate=60):
    for _ in range(round(seconds * rate)):
        esper.process(1 / rate)


def fallen(push=(0, 0, -120), seconds=0.4, **options):
    victim = Victim(**options)
    run(0.1)
    victim.ragdoll.fall(push)
    run(seconds)
    return victim


def slab(half, position):
    transform = Transform(position)
    return esper.create_entity(transform, BoxCollider(CollisionBox((0, 0, 0), half))), transform


def test_it_starts_from_its_pose_and_its_velocity_and_the_mover_stands_aside():
    victim = Victim()
    victim.mover.wish = 0, 0, 4
    run(1)
    before = victim.joints()
    esper.process(1 / 60)
    last = victim.joints()
    victim.ragdoll.fall()
    assert victim.ragdoll.state == "falling"
    esper.process(1 / 60)
    assert np.abs(victim.joints() - 2 * last + before).max() < 0.06
    assert (victim.joints() - last)[victim.model.rig.index("hips"), 2] == pytest.approx(4 / 60, abs=0.015)
    victim.until("lying")
    assert (
        victim.mover.speed == 0 and math.dist(victim.transform.position[::2], victim.at("hips")[::2]) < 0.05
    )
    victim.ragdoll.get_up()
    victim.until("standing")
    run(1)
    assert victim.mover.speed == pytest.approx(4)


@pytest.mark.parametrize("joint", [None, "left_hand", "head"])
@pytest.mark.parametrize("scale", [1, 2, (-1, 1, 1)])
def test_an_impulse_is_in_newton_seconds_wherever_it_strikes(level, joint, scale):
    level.floor = None
    victim = Victim(scale=scale)
    victim.ragdoll.fall((300, 0, 0), joint)
    run(0.1)
    start = centre_of(level, victim)
    run(0.25)
    speed = (centre_of(level, victim) - start)[0] / 0.25
    assert speed == pytest.approx(300 / victim.mass / abs(np.prod(np.broadcast_to(scale, 3))), rel=0.15)


def test_a_hit_makes_that_part_flinch_and_recover_while_it_walks_on():
    victim, twin = Victim(), Victim(position=(10, 0, 0))
    victim.mover.wish = twin.mover.wish = 0, 0, 1.4
    run(1.5)
    victim.ragdoll.hit((15, 0, 0), "head")
    gaps = np.array(
        [esper.process(1 / 60) or victim.joints() - twin.joints() + (10, 0, 0) for _ in range(90)]
    )
    head, foot = (gaps[:, victim.model.rig.index(role)] for role in ("head", "left_foot"))
    assert head[:, 0].max() > 0.06 and np.abs(head[-1]).max() < 0.005 and np.abs(foot).max() < 0.005
    assert np.abs(np.diff(head, axis=0)).max() < 0.06 and victim.ragdoll.state == "standing"


@pytest.mark.parametrize("joint", ["hips", "chest", "left_lower_arm", "right_lower_leg"])
def test_a_huge_hit_anywhere_keeps_within_bounds(joint):
    victim = Victim()
    run(0.2)
    still = victim.joints()
    victim.ragdoll.hit((0, 0, 1e6), joint)
    gaps = [np.abs(esper.process(1 / 60) or victim.joints() - still).max() for _ in range(100)]
    assert 0.05 < max(gaps) < 1.1 and gaps[-1] < 0.06


@pytest.mark.parametrize("rate", [20, 144])
def test_it_lands_on_boxes_meshes_and_other_ragdolls(level, rate):
    slab((2, 0.5, 2), (10, 0.5, 0))
    levels.level(levels.ground(2, 1), transform=Transform((20, 0, 0)))
    boxed, meshed, under = (Victim(position=place) for place in ((10, 3, 0), (20, 30, 0), (0, 0, 0)))
    for victim in boxed, meshed, under:
        victim.ragdoll.fall()
    run(7, rate)
    assert [round(victim.transform.position[1], 2) for victim in (boxed, meshed, under)] == [1, 1, 0]
    over, before = Victim(position=under.at("chest") + np.array([0, 1, 0])), under.joints()
    over.ragdoll.fall()
    run(7, rate)
    assert np.abs(under.joints() - before).max() > 0.01 and {under.ragdoll.state, over.ragdoll.state} == {
        "lying"
    }


def test_it_passes_through_layers_that_it_does_not_meet():
    esper.component_for_entity(slab((3, 0.1, 3), (0, 2, 0))[0], BoxCollider).layers = 2
    victim = Victim(ragdoll=Ragdoll(collides_with=1), position=(0, 2.1, 0))
    victim.ragdoll.fall()
    assert victim.until("lying")[-1, :, 1].max() < 1


@pytest.mark.parametrize("rate", [30, 60])
def test_a_platform_carries_it_and_drops_it_when_it_goes(rate):
    platform, place = slab((4, 0.1, 4), (0, 1, 0))
    victim = fallen(position=(0, 1.1, 0))
    start = victim.until("lying")[-1]
    for tick in range(2 * rate):
        place.position += np.array([1, 0.5, 0]) * min(tick / rate, 1) / rate
        esper.process(1 / rate)
    assert np.median(victim.joints() - start, axis=0) == pytest.approx(place.position - (0, 1, 0), abs=0.1)
    victim.until("lying")
    esper.delete_entity(platform)
    run(3)
    assert victim.joints()[:, 1].max() < 1


def test_standing_and_sleeping_ones_run_no_python_of_their_own():
    def calls():
        count = [0]

        def tally(frame, event, argument):
            count[0] += 1

        sys.setprofile(tally)
        esper.process(1 / 60)
        sys.setprofile(None)
        return count[0]

    found = []
    for first, last in (0, 2), (2, 12):
        victims = [Victim(position=(5 * place, 0, 0)) for place in range(first, last)]
        for victim in victims[::2]:
            victim.ragdoll.fall((0, 0, 100))
        run(6)
        found.append(calls())
    assert found[0] == found[1]


def from_the_back(rig):
    """The whole body swings up about its heels."""
    return Clip(
        "up", rig, [Channel("root", "rotation", [0, 2], from_axis_angle((1, 0, 0), [-math.pi / 2, 0]))]
    )


@pytest.mark.parametrize(
    ("name", "way", "takes_clip"),
    [
        ("knight", -1, True),
        ("arnaud", -1, True),
        ("arnaud", 1, True),
        ("bundled", -1, True),
        ("bundled", 1, False),
    ],
)
def test_it_takes_a_clip_unless_that_starts_the_other_way_up(name, way, takes_clip):
    """The knight's clip starts on its side."""
    clip = from_the_back(body(name).rig) if name == "bundled" else body("knight").clips["Lie_StandUp"]
    victim = fallen((0, 0, 160 * way), name=name, ragdoll=Ragdoll() if name == "knight" else Ragdoll(clip))
    victim.ragdoll.get_up()
    victim.until("rising")
    run(1)
    poses = victim.skeleton, retarget(clip, victim.model.rig).sample(1 + 1 / 60)
    hands = [pose.joint_position("right_hand") - pose.joint_position("hips") for pose in poses]
    assert (math.dist(*hands) < 0.02) == takes_clip
    assert len(victim.until("standing")) / 60 + 1 == pytest.approx(clip.duration, abs=0.06) or not takes_clip


def test_it_tells_when_it_lies_and_stands_and_takes_no_steps_meanwhile():
    told = []

    def listen(entity, what):
        told.append(what)

    victim = Victim()
    victim.mover.wish = 0, 0, 3
    run(1)
    victim.ragdoll.fall()
    for event in "ragdoll", "footstep":
        esper.set_handler(event, listen)
    victim.ragdoll.get_up()
    victim.until("standing", 9)
    assert told == ["lying", "standing"]


def test_nothing_that_plays_shows_while_it_is_down_and_all_of_it_afterwards():
    victim = fallen()
    esper.add_component(victim.entity, ProceduralPose(LookAt((5, 5, 5))))
    esper.add_component(victim.entity, RootMotion())
    lying = victim.until("lying")[-1]
    victim.player.play("Wave")
    run(0.5)
    np.testing.assert_allclose(victim.joints(), lying, atol=1e-5)
    victim.ragdoll.get_up()
    victim.until("standing")
    assert np.array([run(0.1) or victim.at("right_hand")[1] for _ in range(20)]).max() > 1.5  # It waves.


@pytest.mark.parametrize("seconds", [0, 0.3, 4.5])
@pytest.mark.parametrize("rises", [False, True])
def test_a_saved_state_goes_on_in_another_world(seconds, rises):
    victim = fallen(seconds=seconds)
    if rises:
        victim.ragdoll.get_up()
        victim.until("rising")
        run(0.5)
    states = json.loads(
        json.dumps([victim.ragdoll.get_state(), victim.transform.get_state()], allow_nan=False)
    )
    run(0.1)
    soon, end = victim.joints(), victim.until("standing" if rises else "lying")[-1]
    esper.switch_world("loaded")
    install_gameplay()
    other = Victim()
    other.ragdoll.set_state(states[0])
    other.transform.set_state(states[1])
    run(0.1 + 1 / 60)
    assert np.abs(other.joints() - soon).max() < 0.08
    assert np.median(np.abs(other.until("standing" if rises else "lying")[-1] - end)) < 0.15


def test_a_damaged_state_is_refused_and_one_of_another_body_stands():
    victim = fallen()
    state = victim.ragdoll.get_state()
    for damage in {"phase": 9}, {"memory": [math.nan]}, {"poses": [[1]]}, {"blows": [3]}, {"version": 99}:
        with pytest.raises(ValueError, match="get_state"):
            victim.ragdoll.set_state(state | damage)
    assert victim.ragdoll.get_state() == state
    victim.ragdoll.set_state(state | {"phase": 3, "rise": 77})
    pony = Victim("our pony", position=(9, 0, 0))
    pony.ragdoll.set_state(state)
    run(0.1)
    assert pony.ragdoll.state == victim.ragdoll.state == "standing"


UPSETS = {
    "deleting it": lambda v: esper.delete_entity(v.entity),
    "clearing the world": lambda v: esper.clear_database(),
    "removing its skeleton": lambda v: esper.remove_component(v.entity, Skeleton),
    "removing its transform": lambda v: esper.remove_component(v.entity, Transform),
    "a new skeleton": lambda v: esper.add_component(v.entity, Skeleton(v.model.rig)),
    "a copy in its place": lambda v: esper.add_component(v.entity, copy.deepcopy(v.ragdoll)),
    "other shapes": lambda v: setattr(esper.component_for_entity(v.entity, BodyShapes), "capsules", []),
    "a broken transform": lambda v: v.transform.position.fill(np.nan),
    "no size": lambda v: v.transform.scale.fill(0),
    "a new level": lambda v: levels.level(levels.stairs(0.2, 0.3, 5)),
    "a moved floor": lambda v: install_gameplay(floor=-1),
    "a long tick": lambda v: esper.process(1e6),
    "a reinstall": lambda v: (esper.remove_processor(RagdollSystem), install_gameplay()),
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("upset", UPSETS.values(), ids=UPSETS)
def test_in_mid_fall_it_bears(upset):
    upset(fallen())
    bystander = fallen(position=(20, 0, 0))
    assert np.abs(bystander.until("lying")[-1] - (20, 0, 0)).max() < 4


def test_a_world_that_is_left_waits():
    victim, home = fallen(), esper.current_world
    before = victim.joints()
    esper.switch_world("elsewhere")
    install_gameplay()
    fallen().until("lying")
    esper.switch_world(home)
    np.testing.assert_array_equal(victim.joints(), before)
    victim.until("lying")


def test_it_comes_along_when_the_game_moves_it_and_stands_on_a_reset_or_a_removal():
    victim, other = fallen(), fallen(position=(9, 0, 0))
    lying = victim.until("lying")[-1]
    victim.transform.position += 30, 0, 0
    run(1)
    assert np.median(victim.joints() - lying, axis=0) == pytest.approx([30, 0, 0], abs=0.03)
    victim.ragdoll.reset()
    esper.remove_component(other.entity, Ragdoll)
    other.mover.wish = 0, 0, 1
    run(0.5)
    assert victim.at("head")[1] > 1.4 and other.at("head")[1] > 1.4 and other.mover.speed == pytest.approx(1)


def test_under_level_of_detail_it_ends_the_same():
    esper.create_entity(Camera(), Transform((0, 0, 1e4)))
    near, far = fallen(seconds=0), fallen(seconds=0, position=(9, 0, 0))
    esper.add_component(far.entity, LevelOfDetail())
    run(6)
    assert far.ragdoll.state == near.ragdoll.state == "lying" and far.joints()[:, 1].max() < 0.6


def test_mistakes_are_named():
    victim = fallen()
    with pytest.raises((ValueError, LookupError), match="haed"):
        victim.ragdoll.hit((1, 0, 0), "haed")
    with pytest.raises(ValueError, match="impulse"):
        victim.ragdoll.fall((1, math.nan, 0))
    for model, ragdoll, message in (
        (props.crate(), Ragdoll(), "humanoids and creatures"),
        (Model(victim.model.rig), Ragdoll("Up"), "Up"),
    ):
        spawn(model, ragdoll)
        ragdoll.fall()
        with pytest.raises((ValueError, LookupError), match=message):
            esper.process(0.1)
        run(0.1)


def test_without_the_extra_it_says_what_to_install_and_the_rest_works():
    code = """
import sys
sys.modules["rapier3d"] = None
import esper, engine_plugin as rig
level = rig.install_gameplay()
rig.spawn(rig.bundled_character(), rig.BodyShapes())
esper.process(0.1)
print(level.raycast((0, 9, 0), (0, -1, 0)).joint)
rig.Ragdoll()
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert done.stdout == "head\n" and 'pip install "esper-rig[physics]"' in done.stderr
