"""Clips of a skeleton with the same names. Whatever file they come from, the motion must be the original."""

import numpy as np
import pytest

from engine_plugin import Channel, Clip, Model, Rig, from_axis_angle
from tests.support import corpus
from tests.support.bodies import exported, farthest, positions, resting_in, skinned, striding
from tests.support.skeletons import MIXAMO, X, Y, Z, build, posed, rotation

MODEL = skinned()
WALK = striding(MODEL.rig)


def miss(clip, model=MODEL, original=WALK):
    """In metres. The root is left out, since travel may be keyed on it or on the hips."""
    return farthest(positions(model.with_clips(clip).clips["steps"])[:, 1:], positions(original)[:, 1:])


def test_the_same_build_under_another_prefix_keeps_its_very_keys():
    rig = MODEL.rig
    names = [name.replace("mixamorig:", "actor7:") for name in rig.names]
    nod = Channel(
        "head", "rotation", [0, 0.37], from_axis_angle(X, [0, 0.3]), "cubic", np.ones((2, 2, 4)) / 9
    )
    clip = Clip("steps", Rig(names, rig.parents, rig.rest_pose.translations), [*WALK.channels, nod])
    for ours, theirs in zip(MODEL.with_clips(clip).clips["steps"].channels, clip.channels, strict=True):
        assert (ours.target, ours.path, ours.interpolation) == (theirs.target, theirs.path, theirs[4])
        assert np.array_equal(ours.times, theirs.times) and np.array_equal(ours.values, theirs.values)


@pytest.mark.parametrize("size", [0.96, 0.99, 1.01, 1.03, 100])
def test_an_actor_of_another_size(size):
    assert miss(exported(WALK, size=size)) < 0.005


@pytest.mark.parametrize(("axis", "degrees"), [(Y, 180), (Y, -90), (X, 90)])
def test_a_file_that_faces_or_stands_another_way(axis, degrees):
    assert miss(exported(WALK, turn=rotation(axis, degrees))) < 0.005


def test_other_local_axes():
    assert miss(exported(WALK, axes=3)) < 0.005


def test_bones_that_are_rolled_about_their_own_length_do_not_twist_the_skin():
    """Every joint is where it should be under such keys, so positions alone would not tell."""
    rig, elbow = MODEL.rig, MODEL.rig.index("left_lower_arm")
    bone = rig.rest_pose.translations[rig.index("left_hand")]
    rotations = np.array(rig.rest_pose.rotations)
    rotations[[elbow, rig.index("left_hand")]] = from_axis_angle(bone, [1.2, -1.2])
    rolled = Rig(rig.names, rig.parents, rig.rest_pose.translations, rotations)
    still = Clip("still", rolled, [Channel(j, "rotation", [0, 1], [q, q]) for j, q in enumerate(rotations)])
    pose = MODEL.with_clips(still).clips["still"].sample(0.5)
    assert farthest(MODEL.vertices(pose), MODEL.vertices(rig.rest_pose)) < 0.005


def test_a_file_that_rests_in_an_a_pose():
    assert miss(exported(WALK, rest=posed(*build(MIXAMO), "A").rest_pose)) < 0.005


def test_joints_without_keys_stay_as_the_clips_own_file_rests():
    lowered = posed(*build(MIXAMO), "A")
    nod = Clip("steps", lowered, [Channel("head", "rotation", [0, 1], from_axis_angle(Z, [0, 0.3]))])
    assert miss(nod, original=nod) < 0.005


@pytest.mark.parametrize("time", [0.05, 0.45, 0.95])
@pytest.mark.parametrize("size", [1, 1.06])
def test_a_file_that_rests_in_a_frame_of_its_motion(time, size):
    assert miss(exported(WALK, size=size, rest=WALK.sample(time))) < 0.01


def test_a_character_that_rests_in_a_frame():
    frozen = Model(resting_in(MODEL.rig, WALK.sample(0.1)))
    assert miss(exported(WALK, size=1.05), frozen) < 0.03


@pytest.mark.parametrize("seed", range(8))
def test_any_mixture_of_size_facing_axes_and_names(seed):
    rng = np.random.default_rng(seed)
    turn = rotation(X, 90 * rng.integers(2)) @ rotation(Y, 90 * rng.integers(4))
    axes = seed if rng.random() < 0.5 else None
    clip = exported(WALK, size=np.exp(rng.normal(0, 0.1)), turn=turn, axes=axes, rename=rng.random() < 0.3)
    assert miss(clip) < 0.005


@pytest.mark.parametrize("name", ["walk", "jog", "run"])
def test_real_clip_files_that_rest_in_mid_stride_keep_their_keys(name):
    model, clip = corpus.load("fbx/pab/arnaud.fbx"), corpus.load(f"fbx/pab/{name}.fbx").clips[0]
    added = model.with_clips(clip).clips[clip.name]
    for theirs, ours in ((clip.sample(time), added.sample(time)) for time in (0.1, 0.5)):
        for joint in model.rig.humanoid.values():
            assert ours.joint_position(joint) == pytest.approx(theirs.joint_position(joint), abs=1e-3)
