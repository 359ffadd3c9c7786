"""The clips of animals, which are fitted by joint name."""

import numpy as np
import pytest

from engine_plugin import Channel, Clip, Model, ModelError, ModelWarning, from_axis_angle
from tests.support import corpus
from tests.support.bodies import FRAMES, exported, farthest, positions
from tests.support.skeletons import OTHERS, X, Y, build, rotation

DOG = build(OTHERS["dog with human names"])[0]


def trot(rig, seed=0):
    rng, start = np.random.default_rng(seed), rig.rest_pose.translations[0]
    turns = [
        from_axis_angle(X + 0.3 * rng.normal(size=3), 0.4 * np.sin(6 * FRAMES + j)) for j in range(len(rig))
    ]
    travel = Channel(0, "translation", [0, 1], [start, np.add(start, (0, 0.05, 1.5))])
    return Clip("trot", rig, [*(Channel(j, "rotation", FRAMES, q) for j, q in enumerate(turns)), travel])


def bone_lengths(pose):
    rig, at = pose.rig, pose.matrices[:, :3, 3]
    bones = [joint for joint in rig.bones if rig.parents[joint] in rig.bones]
    return np.linalg.norm(at[bones] - at[rig.parents[bones]], axis=1)


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"size": 1.04},
        {"size": 100},
        {"axes": 1},
        {"turn": rotation(Y, 180)},
        {"turn": rotation(X, 90), "size": 5},
        {"size": 0.3, "axes": 2, "turn": rotation(Y, 90)},
    ],
)
def test_the_same_animal_at_another_size_or_with_other_axes_moves_alike_without_a_warning(change):
    added = Model(DOG).with_clips(exported(trot(DOG), **change)).clips["trot"]
    assert farthest(positions(added), positions(trot(DOG))) < 0.002


def test_the_same_animal_in_a_file_that_rests_in_a_frame():
    clip = exported(trot(DOG), size=2, rest=trot(DOG).sample(0.4))
    assert farthest(positions(Model(DOG).with_clips(clip).clips["trot"]), positions(trot(DOG))) < 0.002


def test_an_animal_of_other_proportions_keeps_its_bones_and_is_warned_of():
    tall = build(OTHERS["dog with human names"].replace("Head 0,0.82,0.45", "Head 0,1.6,0.9"))[0]
    with pytest.warns(ModelWarning, match=r"clip 'trot'.*another skeleton.*\d+% in proportions"):
        added = Model(DOG).with_clips(exported(trot(tall))).clips["trot"]
    assert bone_lengths(added.sample(0.3)) == pytest.approx(bone_lengths(DOG.rest_pose), abs=1e-4)


def test_a_creature_that_shares_a_few_names_is_refused():
    with pytest.raises(ModelError, match=r"clip 'trot' does not fit .* lacks \d+ of its joints"):
        Model(DOG).with_clips(trot(build(OTHERS["spider"].replace("head", "Head"))[0]))


@pytest.mark.parametrize("name", ["Walk", "Run", "Death"])
def test_a_horses_clips_do_not_deform_a_fox(name):
    fox, clip = (
        corpus.load("creatures/fox-dog.glb").with_anatomy(legs=[], spine=[]),  # Or it would be retargeted.
        corpus.load("creatures/horse-animations.glb").clips[name],
    )
    with pytest.warns(ModelWarning) as caught:
        added = fox.with_clips(clip).clips[name]
    assert "another skeleton" in str(caught[0].message) and "lacks these joints" in str(caught[1].message)
    at_rest = bone_lengths(fox.rig.rest_pose)
    for time in FRAMES[::20] * clip.duration:
        # The first bone runs from the root on the floor to the hips, which do move.
        assert bone_lengths(added.sample(time))[1:] == pytest.approx(at_rest[1:], rel=0.05, abs=1e-3)
