"""FootLock over a game's own blend space."""

import copy
import json

import esper
import numpy as np
import pytest

from engine_plugin import (
    BlendSpace1D,
    FootLock,
    FootPlacement,
    ProceduralPose,
    Skeleton,
    Transform,
    bundled_character,
    install,
    spawn,
)
from tests.support import corpus
from tests.support.corpus_humanoids import HUMANOIDS
from tests.support.planted import COURSE, Soles, follow

FORWARDS = dict(list(COURSE.items())[:8])


def blended(*layers, course, ground=None):
    install()
    model = corpus.load(HUMANOIDS["quaternius"])
    space = BlendSpace1D(
        {
            model.clips[name].gait.speed * (name != "Idle_Loop"): name
            for name in ("Idle_Loop", "Walk_Loop", "Jog_Fwd_Loop")
        }
    )
    transform, last = Transform(), np.zeros(3)
    soles = Soles(model, spawn(model, transform, space, ProceduralPose(*layers)))
    for _ in follow(transform, soles.leg, course=course):
        space.value, last = 60 * np.linalg.norm((transform.position - last)[::2]), transform.position.copy()
        transform.position[1] = ground(*last[::2]) if ground else 0
        esper.process(1 / 60)
        soles.read()
    return soles.figures(ground=ground and (lambda at: ground(at[..., 0], at[..., 2])))


def test_it_stops_the_slide_of_a_blend_space():
    assert blended(course=FORWARDS).slide > 0.15
    figures = blended(FootLock(), course=FORWARDS)
    assert figures.are_good(), figures


def test_it_takes_steps_of_its_own_where_the_clips_go_another_way():
    figures = blended(FootLock(), course=COURSE)
    assert figures.slide < 0.02 and figures.sink < 0.025 and figures.pop < 4 and figures.support > 0.8


def test_it_goes_with_foot_placement_on_a_slope():
    def slope(x, z):
        return 0.2 * z

    course = {name: COURSE[name] for name in ("stand", "stroll", "walk")}
    assert blended(FootPlacement(slope, smoothing=0), FootLock(), course=course, ground=slope).slide < 0.05


def test_it_reports_footsteps_and_goes_on_exactly_from_a_saved_state():
    install()
    model, steps = bundled_character(), []

    def on_step(entity, step):
        steps.append((entity, step.foot))

    esper.set_handler("footstep", on_step)
    entities = [spawn(model, ProceduralPose(FootLock()), play="Walk")]
    for tick in range(240):
        if tick == 130:
            components = copy.deepcopy(esper.components_for_entity(entities[0]))
            entities.append(esper.create_entity(*components))
            state = json.dumps(esper.component_for_entity(entities[0], ProceduralPose).get_state())
            esper.add_component(entities[1], pose := ProceduralPose(FootLock()))
            pose.set_state(json.loads(state))
        for entity in entities:
            esper.component_for_entity(entity, Transform).position[2] += 1.2 / 60
        esper.process(1 / 60)
        poses = [esper.component_for_entity(entity, Skeleton).pose.matrices for entity in entities]
        np.testing.assert_array_equal(poses[0], poses[-1])
    feet = [foot for entity, foot in steps if entity == entities[0]]
    assert len(feet) in (7, 8, 9) and len(set(feet[::2])) == len(set(feet[1::2])) == 1 and feet[0] != feet[1]


def test_at_no_weight_it_changes_nothing():
    install()
    entities = [
        spawn(bundled_character(), ProceduralPose(*layers), play="Run")
        for layers in ([], [FootLock(weight=0)])
    ]
    esper.process(0.3)
    assert np.array_equal(
        *(esper.component_for_entity(entity, Skeleton).pose.matrices for entity in entities)
    )
    with pytest.raises(ValueError, match="max_drift"):
        FootLock(max_drift=0)
