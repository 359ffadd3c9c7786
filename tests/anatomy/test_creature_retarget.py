"""Clips move between creatures of one build."""

import itertools
import math

import esper
import numpy as np
import pytest

from engine_plugin import Locomotion, Model, ModelWarning, bundled_character, install, retarget, spawn
from tests.support.creatures import FORWARDS, as_filed, creature, disguised
from tests.support.planted import Soles, walk_the_course

WALKS = {"horse": "Walk", "deer": "AnimalArmature|Walk", "fox": "Walk"}


def places(clip, count=13):
    return np.array([clip.sample(time).matrices[:, :3, 3] for time in np.linspace(0, clip.duration, count)])


def treadmill(model, clip):
    """The figures of a clip on a body that moves at the clip's own speed."""
    install()
    entity = spawn(model := Model(model.rig, model.meshes, [clip]), play=clip.name)
    speed = clip.gait.speed / math.sqrt(Soles(model, entity).leg / 0.85)
    return walk_the_course(model, entity, course={"": (2, 0, speed, 0)}, acceleration=1e6).figures()


@pytest.mark.parametrize(
    ("source", "target"), [(a, b) for a, b in itertools.product(WALKS, [*WALKS, "dog", "our pony"]) if a != b]
)
def test_a_walk_keeps_its_steps_and_its_feet_on_the_ground(source, target):
    clip, model = creature(source).clips[WALKS[source]], creature(target)
    moved = retarget(clip, model.rig)
    assert moved.gait.kind == "gait" and abs(moved.gait.direction) < 0.1
    assert moved.gait.speed == pytest.approx(clip.gait.speed, rel=0.3)  # Their legs are as long.
    for foot, (own, *_) in clip.gait.contacts.items():
        gap = np.mean(moved.gait.contacts[foot][0]) - np.mean(own)
        assert abs(math.remainder(gap / clip.duration, 1)) < 0.1
    theirs, ours = treadmill(creature(source), clip), treadmill(model, moved)
    assert ours.sink < 0.03 and ours.support > 0.9 * theirs.support and ours.slide < theirs.slide + 0.15


@pytest.mark.parametrize(
    ("name", "clip", "share"),
    [
        ("horse", "Rear", 0.06),
        ("fox", "Run", 0.06),
        ("spider", "Walk", 0.08),
        ("shark", "Swim Horizontal", 0.02),
        ("snake", "Dance", 0.02),
        ("bird", "Flap", 0.04),
    ],
)
def test_on_its_own_shape_in_other_axes_and_units_the_motion_is_the_same(name, clip, share):
    model = creature(name)
    other, body = disguised(model, math.pi, 100), model.rig.anatomy
    wanted = places(model.clips[clip])
    got = places(retarget(model.clips[clip], other.rig)) * (-0.01, 0.01, -0.01)
    named = [*body.spine, body.head, *(chain[-1] for chain in (*body.legs, *body.wings, *body.tails))]
    assert np.abs(got - wanted)[:, list(map(model.rig.index, named))].max() < share * model.size


@pytest.mark.parametrize("target", ["fox", "dog", "deer"])
@pytest.mark.parametrize("clip", ["Eating", "Death"])
def test_a_head_or_a_fallen_body_stays_above_the_ground(target, clip):
    model = creature(target)
    moved = retarget(creature("horse").clips[clip], model.rig)
    assert -0.08 < model.vertices(moved.sample(0.999 * moved.duration))[:, 1].min() < 0.05
    assert places(moved)[-1, model.rig.index(model.rig.anatomy.head), 1] < 0.6 * model.bounds[1, 1]


def test_with_clips_and_locomotion_retarget_too():
    horse, hound = as_filed("horse"), creature("our hound")
    with pytest.warns(ModelWarning, match="ear_1_l"):
        assert hound.with_clips(horse.clips["Trot"]).clips["Trot"].gait.kind == "gait"
    install()
    entity = spawn(
        hound, locomotion := Locomotion(horse.clips["Idle"], horse.clips["Walk"], horse.clips["Run"])
    )
    assert walk_the_course(hound, entity, course=FORWARDS).figures().are_good(0.03)
    esper.process(0)
    assert locomotion.mix["Idle"] > 0.99


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("horse", "spider", "has 4 legs under its body, and the target rig has 8 legs that sprawl"),
        ("shark", "snake", "has no legs and swims, and the target rig has no legs and crawls"),
        ("bird", None, "has 2 legs under its body, and the target rig is a humanoid"),
        (None, "our pony", "is a humanoid, and the target rig has 4 legs"),
    ],
)
def test_unlike_builds_are_refused_with_the_reason(source, target, message):
    theirs, ours = (as_filed(name) if name else bundled_character() for name in (source, target))
    with pytest.raises(ValueError, match=message):
        retarget(theirs.clips[0], ours.rig)
