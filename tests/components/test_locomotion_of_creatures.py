"""Locomotion on any number of legs."""

import copy
import json
import math

import esper
import numpy as np
import pytest

from engine_plugin import (
    CharacterMover,
    Locomotion,
    Skeleton,
    Transform,
    install,
    install_gameplay,
    skinned_vertices,
    spawn,
)
from tests.support.creatures import CREATURES, FORWARDS, LEGGED, creature, disguised
from tests.support.planted import COURSE, Soles, follow

CHOICES = {
    "fox": ("Survey", "Walk", "Run"),
    "horse": ("Idle", "Walk", "Trot", "Run"),
    "deer": ("Idle", "Walk", "Gallop"),
    "triceratops": ("Triceratops_Idle", "Triceratops_Walk", "Triceratops_Run"),
    "spider": ("Idle", "Walk"),
    "bird": ("Idle", "Walk"),
    "bison": ("Wuson_Walk", "Wuson_Run"),
    "snake": ("Idle",),
    "shark": ("Idle", "Swim Horizontal"),
    "phoenix": (),
}


@pytest.fixture(autouse=True)
def plugin():
    return install()


def hills(x, z):
    return 0.9 * np.sin(z / 3) + 0.6 * np.sin(x / 4)


def figures(model, ground=None, rate=60, course=FORWARDS):
    soles = Soles(model, spawn(model, transform := Transform(), Locomotion(ground=ground)))
    for _ in follow(transform, soles.leg, rate, course):
        transform.position[1] = ground(*transform.position[::2]) if ground else 0
        esper.process(1 / rate)
        soles.read()
    return soles.figures(rate, ground and (lambda points: ground(points[..., 0], points[..., 2])))


class Runner:
    def __init__(self, name, ground=None):
        self.model, self.transform, self.ground = creature(name, False), Transform(), ground
        self.locomotion, self.skeleton = Locomotion(ground=ground), Skeleton(self.model.rig)
        self.entity = spawn(self.model, self.transform, self.skeleton, self.locomotion)
        self.body, self.steps, self.time = self.model.rig.anatomy, [], 0.0
        esper.set_handler("footstep", self.on_footstep)

    def on_footstep(self, entity, step):
        self.steps.append((self.time, step.foot))

    def go(self, seconds, speed, turning=0.0):
        """Gives the joints in the model's space, tick by tick."""
        self.steps, poses = [], []
        for _ in range(round(60 * seconds)):
            self.time += 1 / 60
            self.transform.yaw += turning / 60
            self.transform.position += self.transform.forward * speed / 60
            self.transform.position[1] = self.ground(*self.transform.position[::2]) if self.ground else 0
            esper.process(1 / 60)
            poses.append(self.skeleton.pose.matrices[:, :3, 3])
        return dict(zip(self.model.rig.names, np.swapaxes(poses, 0, 1), strict=True))

    def phases(self, speed):
        """When each foot lands, in cycles after the first leg."""
        self.go(2, speed)
        self.go(3, speed)
        times = [np.array([time for time, foot in self.steps if foot == leg.name]) for leg in self.body.legs]
        cycle = np.diff(times[0]).mean()
        return np.array([(own[1] - times[0][1]) / cycle for own in times])


def apart(phases, wanted):
    return np.abs((phases - wanted + 0.5) % 1 - 0.5).max()


@pytest.mark.parametrize("name", CHOICES)
def test_it_chooses_a_creatures_plain_idle_and_gaits(name):
    chosen = [clip.split("|")[-1] for clips in Locomotion.choice(creature(name)).values() for clip in clips]
    assert tuple(chosen) == CHOICES[name]


@pytest.mark.parametrize("ground", [None, hills])
@pytest.mark.parametrize(
    ("name", "has_clips"),
    [*((name, False) for name in LEGGED), *((name, True) for name in LEGGED if CHOICES.get(name))],
)
def test_feet_are_planted_forwards_through_curves_and_over_hills(name, has_clips, ground):
    found = figures(creature(name, has_clips), ground)
    assert found.are_good(0.03), found


@pytest.mark.parametrize("name", ["our hound", "our spider", "our raptor", "horse"])
def test_also_turning_on_the_spot_sideways_and_backwards(name):
    found = figures(creature(name), course=COURSE)
    assert found.are_good(0.03), found


@pytest.mark.parametrize(
    ("name", "rate"), [("our pony", 30), ("our pony", 144), ("deer", 30), ("our spider", 144)]
)
def test_also_at_other_rates_and_with_other_joint_axes(name, rate):
    found = figures(disguised(creature(name), 1.0).fitted(), rate=rate)
    assert found.are_good(0.03), found


def test_four_legs_walk_trot_and_gallop_by_speed():
    pony = Runner("our pony")
    assert apart(pony.phases(1.1), (0, 0.5, 0.75, 0.25)) < 0.07 and pony.locomotion.mix["walk"] > 0.99
    assert apart(pony.phases(2.4), (0, 0.5, 0.5, 0)) < 0.09 and pony.locomotion.mix["trot"] > 0.9
    front, other, hind, last = pony.phases(5)
    assert apart(other - front, 0) < 0.2 and apart(last - hind, 0) < 0.2 and apart(hind - front, 0) > 0.4
    assert pony.locomotion.mix["gallop"] > 0.99


def test_eight_legs_step_in_two_groups():
    phases = Runner("our spider").phases(1).reshape(4, 2)
    assert apart(phases[:, 0] - phases[:, 1], 0.5) < 0.07 and apart(np.diff(phases[:, 0]), 0.5) < 0.12


def test_on_two_legs_the_tail_swings_once_a_stride():
    raptor = Runner("our raptor")
    raptor.go(1, 1.2)
    joints = raptor.go(3, 1.2)
    tip, foot = joints[raptor.body.tails[0][-1]][:, 0], joints[raptor.body.legs[0].foot][:, 2]
    assert np.ptp(tip) > 0.1
    assert np.abs(np.fft.rfft(tip - tip.mean())).argmax() == np.abs(np.fft.rfft(foot - foot.mean())).argmax()


@pytest.mark.parametrize("name", [name for name in CREATURES if name not in LEGGED])
def test_without_legs_a_wave_runs_from_the_head_to_the_tail(name):
    runner = Runner(name)
    runner.go(1, 1.2)
    joints, axis = runner.go(4, 1.2), (*runner.body.spine[::-1], *runner.body.tails[0])
    bones = np.diff([joints[joint] for joint in axis], axis=0)
    spectra = np.fft.rfft(bones[..., 0] - bones[..., 0].mean(axis=1, keepdims=True), axis=1)
    lags = np.diff(np.unwrap(np.angle(spectra[:, np.abs(spectra).sum(axis=0).argmax()])))
    assert lags.sum() < -2 and np.mean(lags < 0) > 0.8 and np.ptp(joints[axis[-1]][:, 0]) > 0.15


@pytest.mark.parametrize("name", ["our pony", "our spider", "our snake"])
def test_the_body_pitches_with_the_ground(name):
    pitches = []
    for slope in (0, 0.3):
        runner = Runner(name, lambda x, z, slope=slope: slope * z)
        joints = runner.go(3, 1)
        _, rise, run = (joints[runner.body.spine[-1]] - joints[runner.body.spine[0]])[60:].mean(axis=0)
        pitches.append(math.atan2(rise, run))
    assert pitches[1] - pitches[0] == pytest.approx(math.atan(0.3), abs=0.06)


def test_a_wide_body_rolls_with_it():
    spider = Runner("our spider", lambda x, z: 0.3 * x)
    joints = spider.go(2, 1)
    across, rise, _ = (joints[spider.body.legs[2][0]] - joints[spider.body.legs[3][0]])[60:].mean(axis=0)
    assert rise / across == pytest.approx(0.3, abs=0.07)


@pytest.mark.parametrize("turning", [1, -1])
def test_the_spine_bends_into_a_turn(turning):
    hound = Runner("our hound")
    joints = hound.go(3, 1.2, turning)
    head, middle, tail = (
        joints[j][60:, 0].mean() for j in (hound.body.head, hound.body.spine[1], hound.body.tails[0][-1])
    )
    assert turning * (head - middle) > 0.05 and turning * (tail - middle) > 0.05


@pytest.mark.parametrize("name", ["our pony", "our snake"])
def test_a_saved_state_and_a_copy_go_on_exactly(name):
    first, loaded, copied = Runner(name), Runner(name), Runner(name)
    first.go(1.3, 2, 0.5)
    loaded.locomotion.set_state(json.loads(json.dumps(first.locomotion.get_state())))
    esper.add_component(copied.entity, copy.deepcopy(first.locomotion))
    for other in loaded, copied:
        other.transform.set_state(first.transform.get_state())
    for _ in range(30):
        for runner in first, loaded, copied:
            runner.transform.position += 0.02, 0, 0.03
        esper.process(1 / 60)
    for other in loaded, copied:
        np.testing.assert_array_equal(other.skeleton.pose.matrices, first.skeleton.pose.matrices)


@pytest.mark.parametrize("name", CREATURES)
def test_jumps_teleports_and_long_ticks_leave_it_whole(name):
    install_gameplay()
    model, random = creature(name), np.random.default_rng(0)
    entity = spawn(model, transform := Transform(), mover := CharacterMover(), Locomotion())
    for tick in range(60):
        mover.wish = random.normal(0, 4, 3) * (1, 0, 1)
        if tick % 20 == 5:
            mover.jump(1)
        if tick % 20 == 15:
            transform.position += 50, 0, -20
        esper.process(random.choice([0, 0.005, 0.03, 0.1, 2], p=[0.1, 0.2, 0.4, 0.25, 0.05]))
        if tick % 3 == 0:
            assert (
                np.linalg.norm(skinned_vertices(entity) - transform.position, axis=1).max() < 1.2 * model.size
            )
