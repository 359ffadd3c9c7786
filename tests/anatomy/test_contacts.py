"""When each foot is on the ground."""

import numpy as np
import pytest

from engine_plugin import Channel, Clip, bundled_character
from engine_plugin.anatomy.contacts import foot_contacts
from tests.support import corpus
from tests.support.corpus_humanoids import HUMANOIDS
from tests.support.skeletons import MIXAMO, OTHERS, SPACES, build, stepping

GAITS = {
    HUMANOIDS["knight"]: "Walking_A Walking_B Walking_C Walking_Backwards Running_A Running_B "
    "Running_Strafe_Left Running_Strafe_Right",
    HUMANOIDS["quaternius"]: "Walk_Loop Walk_Formal_Loop Jog_Fwd_Loop Sprint_Loop Crouch_Fwd_Loop",
    HUMANOIDS["robot"]: "Walking Running",
    HUMANOIDS["soldier"]: "walk sprint",
    HUMANOIDS["cesium"]: "clip_0",
    "pbr/lumberjack.glb": "Walk",
    **{f"fbx/pab/{name}.fbx": name for name in ("walk", "jog", "run")},
}


@pytest.mark.parametrize("travels", [True, False])
@pytest.mark.parametrize("heading", [(0, 0, 1), (0, 0, -1), (0.3, 0, 0)])
@pytest.mark.parametrize(("duty", "space"), [(0.6, "y up"), (0.35, "z up, centimetres"), (0.5, "facing -z")])
def test_contacts_are_those_that_the_gait_was_built_with(travels, heading, duty, space):
    clip = stepping(build(MIXAMO)[0], heading, duty, travels=travels, space=SPACES[space])
    left, right = foot_contacts(clip)
    assert np.array([*left, *right]) == pytest.approx(
        np.array([(0.2, 0.2 + duty), (0.7, 0.7 + duty)]), abs=0.05
    )


@pytest.mark.parametrize(
    ("file", "name"), [(f, name) for f, names in GAITS.items() for name in names.split()]
)
def test_each_foot_of_a_real_gait_lands_once_and_half_a_cycle_after_the_other(file, name):
    clip = corpus.load(file).clips[name]
    for version in clip, clip.in_place():
        (left,), (right,) = np.array(foot_contacts(version)) / clip.duration
        assert (right[0] - left[0]) % 1 == pytest.approx(0.5, abs=0.08)
        assert all(0 <= down < 1 and 0.08 < up - down < 0.7 for down, up in (left, right))


@pytest.mark.parametrize("name", ["Walk", "Run"])
def test_the_bundled_gaits_land_at_their_markers(name):
    clip = bundled_character().clips[name]
    for marker, ((down, _),) in zip(clip.markers, foot_contacts(clip), strict=True):
        assert ((down - marker.time) / clip.duration + 0.5) % 1 == pytest.approx(0.5, abs=0.06)


def test_the_feet_of_a_long_capture_take_turns():
    left, right = foot_contacts(corpus.load("mocap/WalkPivotTurn1.glb").clips[0].cut("part", 4, 20))
    sides = [side for _, side in sorted([(c[0], 0) for c in left[1:]] + [(c[0], 1) for c in right[1:]])]
    assert len(sides) > 18 and np.mean(np.diff(sides) != 0) > 0.9


def test_standing_hovering_and_other_creatures():
    wave, rig = bundled_character().clips["Wave"], build(MIXAMO)[0]
    assert foot_contacts(wave) == (((0, wave.duration),),) * 2
    assert foot_contacts(Clip("pose", rig)) == (((0, 0),),) * 2
    hover = Channel("hips", "translation", [0, 1], [(0, 1.5, 0), (0, 1.52, 0)])
    assert foot_contacts(Clip("hover", rig, [hover])) == ((), ())
    assert foot_contacts(Clip("trot", build(OTHERS["giraffe"])[0], duration=1)) == ()


def test_a_foot_that_slides_but_never_lifts_stays_down():
    kick = corpus.load(HUMANOIDS["knight"]).clips["Unarmed_Melee_Attack_Kick"]
    assert foot_contacts(kick)[0] == ((0, kick.duration),)
