"""Idling, breathing, looking, walking and standing on a slope, without roles."""

import math

import esper
import numpy as np
import pytest

from engine_plugin import (
    Breathing,
    FootLock,
    FootPlacement,
    Idle,
    LookAt,
    ProceduralWalk,
    Transform,
    skinned_vertices,
)
from tests.support.creatures import CREATURES, LEGGED, creature, disguised
from tests.support.layer_helpers import angle_between, character, positions, run, transform_of, turned
from tests.support.planted import Soles, walk_the_course


def watch(skeleton, seconds):
    """(ticks, joints, 3)"""
    return np.array([run(0.1, 0.1) or positions(skeleton) for _ in range(round(10 * seconds))])


def feet_of(model):
    return [model.rig.index(leg.foot) for leg in model.rig.anatomy.legs]


@pytest.mark.parametrize("name", CREATURES)
def test_an_idle_sways_the_tail_over_feet_that_stay_on_the_ground(name):
    model = creature(name, False)
    entity, skeleton = character(Idle(), model=model)
    places = watch(skeleton, 12)
    assert np.ptp(places[:, model.rig.index(model.rig.anatomy.tails[0][-1]), 0]) > 0.01
    assert np.ptp(places[:, feet_of(model)], axis=0).max(initial=0) < 0.004
    assert -0.03 < skinned_vertices(entity)[:, 1].min() < 0.03


@pytest.mark.parametrize(("name", "share"), [("bird", 0.4), ("phoenix", 0.8)])
def test_an_idle_folds_spread_wings(name, share):
    model = creature(name, False)
    _, skeleton = character(Idle(), model=model)
    run(0.1)
    for wing in model.rig.anatomy.wings:
        spread, folded = model.rig.rest_pose.joint_position(wing[-1]), skeleton.joint_position(wing[-1])
        assert abs(folded[0]) < share * abs(spread[0]) and folded[2] < spread[2] - 0.3


@pytest.mark.parametrize("name", CREATURES)
def test_breathing_moves_the_trunk_and_not_the_feet(name):
    model = creature(name, False)
    entity, skeleton = character(Breathing(), model=model)
    assert np.ptp(watch(skeleton, 4)[:, feet_of(model)], axis=0).max(initial=0) < 0.002
    skins = [run(0.5, 0.5) or skinned_vertices(entity) for _ in range(7)]
    assert 0.002 < np.ptp(skins, axis=0).max() < 0.15


@pytest.mark.parametrize("name", CREATURES)
def test_a_look_turns_the_head_and_leaves_the_body(name):
    model, target = disguised(creature(name)), np.array([15, 6, 20])
    body, rest = model.rig.anatomy, model.rig.rest_pose
    _, skeleton = character(LookAt(target, smoothing=0), model=model)
    run(0.1)
    assert (
        angle_between(turned(skeleton, body.head, (0, 0, 1)), target - skeleton.joint_position(body.head))
        < 0.03
    )
    for joint in (*body.spine, *body.tails[0], *(joint for leg in body.legs for joint in leg)):
        assert math.dist(skeleton.joint_position(joint), rest.joint_position(joint)) < 1e-3
    for joint in body.neck:
        assert 0.03 < angle_between(turned(skeleton, joint, (0, 0, 1)), (0, 0, 1)) < 0.6


@pytest.mark.parametrize("name", LEGGED)
def test_foot_placement_stands_each_foot_on_a_slope(name):
    def slope(x, z):
        return 0.25 * z + 0.1 * x

    model = creature(name, False)
    entity, _ = character(Idle(), FootPlacement(slope, smoothing=0), model=model)
    level, _ = character(Idle(), model=model)
    run(0.1)
    soles, flat = Soles(model, entity), Soles(model, level)
    soles.read(), flat.read()
    for foot, other in zip(soles.places[0], flat.places[0], strict=True):
        assert (foot[:, 1] - slope(foot[:, 0], foot[:, 2])).min() == pytest.approx(
            other[:, 1].min(), abs=0.035
        )


@pytest.mark.parametrize("name", ["our hound", "our spider", "fox"])
def test_a_procedural_walk_follows_the_transform_or_its_own_speed(name):
    model = creature(name)
    entity, _ = character(ProceduralWalk(), model=model)
    course = {"stand": (0.3, 0, 0, 0), "walk": (3, 0, 1.2, 0.3)}
    assert walk_the_course(model, entity, course=course).figures().slide < 0.03
    other, skeleton = character(ProceduralWalk(1.0), model=model)
    run(1)
    assert np.ptp(watch(skeleton, 2)[:, feet_of(model), 2], axis=0).min() > 0.25
    assert not transform_of(other).position.any()


def test_a_foot_lock_takes_most_of_the_slide_out_of_a_clip():
    model, slides = creature("horse"), []
    for layers in (), (FootLock(),):
        entity, _ = character(*layers, model=model, play="Walk")
        soles = Soles(model, entity)
        for _ in range(180):
            esper.component_for_entity(entity, Transform).position[2] += (
                0.8 * model.clips["Walk"].gait.speed / 60
            )
            esper.process(1 / 60)
            soles.read()
        slides.append(soles.figures().slide)
    assert slides[0] > 0.2 and slides[1] < 0.25 * slides[0]
