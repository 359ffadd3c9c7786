import itertools
import math

import esper
import numpy as np
import pytest

from engine_plugin import AnimationPlayer, Idle, ProceduralWalk, skinned_vertices
from tests.support.layer_helpers import (
    ALL_FORMS,
    HUMANOIDS,
    angle_between,
    bone,
    character,
    humanoid,
    positions,
    run,
    transform_of,
)

DT = 1 / 60
WITH_FEET = [name for name in ALL_FORMS if "soldier" not in name]


class Walker:
    """Moves as a game would, and records points of its legs. Distances are in leg lengths."""

    def __init__(self, name="bundled", *, scale=1.0, driven=False):
        self.layer = ProceduralWalk(phase=0)
        self.entity, self.skeleton = character(self.layer, model=humanoid(name), scale=scale)
        self.body, self.transform, self.driven = self.skeleton.rig.humanoid, transform_of(self.entity), driven
        self.leg = self.body.leg_length * scale
        self.roles = [
            role for role in ("left_foot", "right_foot", "left_toes", "right_toes") if role in self.body
        ]
        esper.process(0)
        self.standing, self.paths = self.where(), []

    def where(self):
        return np.array([self.skeleton.joint_position(role, "world") for role in self.roles]) / self.leg

    def walk(self, paces, dt=DT, turning=0.0, sideways=0.0):
        for pace in paces:
            if turning:
                self.transform.yaw += turning * dt
            step = self.transform.matrix[:3, :3] @ (pace * self.body.forward + sideways * self.body.left)
            self.transform.position += step * self.body.leg_length * dt
            if self.driven:
                self.layer.speed = pace * self.leg
            esper.process(dt)
            self.paths.append(self.where())

    def contacts(self, point, within=0.002):
        """Each unbroken run of places at which a point is as low as when standing."""
        path = np.array(self.paths)[:, point]
        down = (path - self.standing[point]) @ self.body.up < within
        runs = itertools.groupby(range(len(path)), down.__getitem__)
        return [path[list(ticks)] for is_down, ticks in runs if is_down]

    def stride(self):
        places = [contact.mean(axis=0) for contact in self.contacts(0)[1:-1]]
        return np.median(np.linalg.norm(np.diff(places, axis=0), axis=1))

    def slide(self):
        contacts = [contact for point in range(len(self.roles)) for contact in self.contacts(point)]
        return max(np.linalg.norm(np.ptp(contact, axis=0)) for contact in contacts)

    def share_on_ground(self):
        """Of the time, for the last point, which is the right toes if there are any."""
        return sum(map(len, self.contacts(-1))) / len(self.paths)


@pytest.mark.parametrize("name", WITH_FEET)
def test_the_stance_foot_does_not_slide(name):
    walker = Walker(name)
    for pace in (0.4, 1.5, 2.6):
        walker.walk([pace] * 12, dt=0.1)
        walker.paths.clear()
        walker.walk([pace] * 130, dt=0.045 / math.sqrt(pace))
        assert 0.25 < walker.share_on_ground() < 0.7, pace
        assert walker.slide() < 0.02 * walker.stride(), pace


def test_legs_of_one_joint_do_not_slide_either():
    walker, soles = Walker("soldier"), []
    under_hip = np.linalg.solve(
        matrix := walker.skeleton.joint_matrix("leg-left"), matrix[:, 3] * (1, 0, 1, 1)
    )
    walker.walk([1.5] * 60)
    for _ in range(240):
        walker.walk([1.5])
        soles.append((walker.skeleton.joint_matrix("leg-left", "world") @ under_hip)[::2] / walker.leg)
    moves = np.linalg.norm(np.diff(soles, axis=0), axis=1)
    assert np.median(moves) < 0.02 * 1.5 * DT  # so it keeps still for more than half of the time
    assert moves.sum() == pytest.approx(1.5 * 4, rel=0.1)


@pytest.mark.parametrize("driven", [False, True])
@pytest.mark.parametrize(
    ("name", "scale"), [("bundled", 1), ("bundled", 0.3), ("rocketbox", 4), ("knight", 1)]
)
def test_feet_stay_planted_while_the_speed_changes(name, scale, driven):
    walker = Walker(name, scale=scale, driven=driven)
    walker.walk(
        [*np.linspace(0, 2.2, 90), *(1.4 + 0.8 * np.cos(np.arange(150) / 20)), *np.linspace(1.7, 0, 60)]
    )
    assert walker.slide() < 0.02 * walker.stride()


@pytest.mark.parametrize(
    ("paces", "options"),
    [
        pytest.param([1.5] * 100 + [0] * 60 + [1.5] * 100, {}, id="sudden starts and stops"),
        pytest.param([-1.0] * 260, {}, id="backwards"),
        pytest.param([1.3] * 260, {"turning": 1.0}, id="in a circle"),
        pytest.param([1.0] * 260, {"sideways": 0.3}, id="crabwise"),
    ],
)
def test_feet_stay_planted(paces, options):
    walker = Walker()
    walker.walk(paces, **options)
    assert walker.slide() < 0.02 * walker.stride()


@pytest.mark.parametrize("sideways", [0.3, -0.8])
def test_it_sidesteps_without_sliding_or_crossing_its_feet(sideways):
    walker = Walker()
    walker.walk([0] * 200, sideways=sideways)
    assert walker.slide() < 0.02
    left, right = np.array(walker.paths)[30:, :2, 0].T
    assert np.min(left - right) > 0.1


def test_it_steps_round_when_it_turns_on_the_spot():
    walker = Walker()
    walker.walk([0] * 120, turning=math.pi / 2)
    assert len(walker.contacts(0)) > 1 and walker.slide() < 0.02
    walker.walk([0] * 150)
    np.testing.assert_allclose(walker.where(), walker.standing * (-1, 1, -1), atol=0.003)


def test_the_stride_follows_leg_length_and_speed():
    strides = {}
    for name, scale, pace in (
        ("bundled", 1, 1.5),
        ("bundled", 3, 1.5),
        ("knight", 1, 1.5),
        ("bundled", 1, 0.7),
    ):
        walker = Walker(name, scale=scale)
        walker.walk([pace] * 300)
        strides[name, scale, pace] = walker.stride()  # in leg lengths
    *alike, slow = strides.values()
    assert alike == pytest.approx([alike[0]] * 3, rel=0.02)
    assert 1.3 < alike[0] < 1.8  # as in people at an ordinary pace
    assert 0.5 * alike[0] < slow < 0.8 * alike[0]


@pytest.mark.parametrize("name", [name for name in WITH_FEET if "robot" not in name])
def test_it_walks_upright_with_opposing_arms(name):
    body = humanoid(name).rig.humanoid
    _, skeleton = character(ProceduralWalk(1.5 * body.leg_length), model=humanoid(name))
    thighs, arms, knees = [], [], []
    for _ in range(40):
        esper.process(0.026)
        thigh, shin = (
            bone(skeleton, "left_upper_leg", "left_lower_leg"),
            bone(skeleton, "left_lower_leg", "left_foot"),
        )
        thighs.append(thigh[2])
        arms.append(bone(skeleton, "left_upper_arm", "left_lower_arm")[2])
        knees.append(math.degrees(angle_between(thigh, shin)) * np.sign(np.cross(thigh, shin)[0]))
    assert np.corrcoef(thighs, arms)[0, 1] < -0.6
    assert min(arms) < -0.15 and max(arms) > 0.15
    assert 2 < min(knees) < 15 and 45 < max(knees) < 80
    assert np.median(knees) < 28  # no crouch


@pytest.mark.parametrize("name", [name for name in HUMANOIDS if name != "basic"])
def test_the_mesh_neither_floats_nor_sinks(name):
    model = humanoid(name)
    worn = [not m.name.endswith(("Shield", "Sword", "Offhand")) for m in model.meshes]
    worn = np.repeat(worn, [len(m.positions) for m in model.meshes])
    entity, _ = character(ProceduralWalk(1.5 * model.rig.humanoid.leg_length), model=model)
    for _ in range(10):
        esper.process(0.053)
        assert abs(skinned_vertices(entity)[worn, 1].min()) < 0.02 * model.rig.humanoid.size


def test_at_no_speed_it_stands_as_idle_does_and_gets_there_without_a_jump():
    walker = Walker(driven=True)
    _, idler = character(Idle(phase=0))
    poses = []
    for pace in [1.5] * 70 + [0] * 200:
        walker.walk([pace])
        poses.append(positions(walker.skeleton))
    moves = np.linalg.norm(np.diff(poses, axis=0), axis=-1).max(axis=1)
    assert moves.max() < 0.1 * walker.leg
    np.testing.assert_allclose(poses[-1], positions(idler), atol=1e-3)


def test_a_clip_hides_the_walk():
    entity, skeleton = character(ProceduralWalk(1.2), play="Run")
    (_, runner), (_, walker) = character(play="Run"), character(ProceduralWalk(1.2, phase=0))
    run(0.5)
    np.testing.assert_allclose(positions(skeleton), positions(runner), atol=1e-5)
    esper.component_for_entity(entity, AnimationPlayer).stop(fade=0.2)
    run(0.3)
    np.testing.assert_allclose(positions(skeleton), positions(walker), atol=1e-4)


@pytest.mark.parametrize("order", [1, -1])
def test_it_walks_before_or_after_an_idle(order):
    _, both = character(*[Idle(phase=0), ProceduralWalk(1.2, phase=0)][::order])
    _, alone = character(ProceduralWalk(1.2, phase=0))
    run(0.5)
    np.testing.assert_allclose(positions(both), positions(alone), atol=1e-5)


def test_a_teleport_does_not_show():
    entity, jumper = character(ProceduralWalk(phase=0))
    other, steady = character(ProceduralWalk(phase=0))
    for tick in range(90):
        transform_of(entity).position[2] += 1.2 * DT + 500 * (tick == 60)
        transform_of(other).position[2] += 1.2 * DT
        esper.process(DT)
        np.testing.assert_allclose(positions(jumper), positions(steady), atol=2e-3)


def test_it_stays_whole_under_any_input():
    random = np.random.default_rng(0)
    layers = ProceduralWalk(), ProceduralWalk(0)
    crowd = [character(layer) for layer in layers]
    for _ in range(300):
        layers[1].speed = random.choice([0, 1, -3, 1e-9, 1e9])
        for entity, _ in crowd:
            transform = transform_of(entity)
            transform.position += random.normal(size=3) * random.choice([0, 0.02, 1, 1e6])
            transform.yaw, transform.scale = random.normal(), random.choice([1, 1, 1, 0, -2])
        esper.process(random.choice([0, 1e-12, 1e-4, DT, 0.5, 3600]))
        for _, skeleton in crowd:
            assert np.abs(positions(skeleton)).max() < 2
