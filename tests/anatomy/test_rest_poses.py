"""Retargeting between unlike names, where a rig rests with fists or in a frame of some motion."""

import numpy as np
import pytest

from engine_plugin import Channel, Clip, Model, from_axis_angle, retarget
from engine_plugin.assets.immutable import replaced
from engine_plugin.assets.mesh import Skin
from tests.support import corpus
from tests.support.bodies import FRAMES, exported, farthest, positions, resting_in, skinned, striding
from tests.support.corpus_humanoids import HUMANOIDS
from tests.support.skeletons import MIXAMO, X, Y, Z, build, disguised, limb_miss

PLAIN = build(MIXAMO)[0]
KNUCKLES = [name for name in PLAIN.names if name[-1].isdigit() and "Hand" in name and "Thumb" not in name]


def gripping(degrees):
    """The fingers curl from the first angle to the second."""
    turns = {side: from_axis_angle(Z * sign, np.radians(degrees)) for side, sign in (("L", -1), ("R", 1))}
    return Clip("grip", PLAIN, [Channel(name, "rotation", [0, 1], turns[name[10]]) for name in KNUCKLES])


@pytest.mark.parametrize("curl", [40, 75, 100])
def test_a_target_that_rests_with_fists_opens_and_closes_them(curl):
    fists, grip = disguised(resting_in(PLAIN, gripping([curl, curl]).sample(0))), gripping([0, 80])
    assert farthest(positions(retarget(grip, fists))[:, 1:], positions(grip)[:, 1:]) < 0.005


@pytest.mark.parametrize("curl", [40, 75, 100])
def test_a_source_that_rests_with_fists_opens_and_closes_the_targets(curl):
    grip = gripping([0, 80])
    clip = exported(grip, rest=gripping([curl, curl]).sample(0), rename=True)
    assert farthest(positions(retarget(clip, PLAIN))[:, 1:], positions(grip)[:, 1:]) < 0.005


def falling(rig):
    """It stands for a moment, and then turns aside and falls on its back."""
    share = np.clip((FRAMES - 0.3) / 0.6, 0, 1)
    hips = rig.rest_pose.translations[rig.index("hips")] + np.outer(share, (0.2, 0, -0.9))
    hips[:, 1] = 0.12 + 0.86 * np.cos(1.55 * share)
    return Clip(
        "fall",
        rig,
        [
            Channel("hips", "translation", FRAMES, hips),
            Channel("hips", "rotation", FRAMES, from_axis_angle(X - 0.2 * Y, -1.55 * share)),
            Channel("left_upper_leg", "rotation", FRAMES, from_axis_angle(X, -0.9 * share)),
            Channel("left_lower_leg", "rotation", FRAMES, from_axis_angle(X, 1.2 * share)),
        ],
    )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("motion", [striding, falling])
def test_a_clip_file_may_rest_in_any_frame(motion, seed):
    original = motion(PLAIN)
    rest = original.sample((seed + np.random.default_rng(seed).random()) / 6)
    moved = retarget(exported(original, rest=rest, axes=seed), disguised(PLAIN), contacts=False)
    body = [PLAIN.index(role) for role in PLAIN.humanoid]
    assert limb_miss(original, moved, FRAMES[::10]) < 1
    assert farthest(positions(moved)[:, body], positions(original)[:, body]) < 0.03


@pytest.mark.parametrize(("motion", "time"), [(striding, 0.45), (falling, 0.6), (falling, 1)])
def test_a_character_that_rests_in_a_frame_moves_as_its_skin_was_bound(motion, time):
    model = skinned()
    skin = Skin(range(len(PLAIN)), np.linalg.inv(PLAIN.rest_pose.matrices))
    frozen = Model(
        resting_in(PLAIN, motion(PLAIN).sample(time)), [replaced(mesh, skin=skin) for mesh in model.meshes]
    )
    walk = striding(model.rig)
    moved = retarget(exported(walk, axes=1, rename=True), frozen.rig)
    for time in FRAMES[::15]:
        assert farthest(frozen.vertices(moved.sample(time)), model.vertices(walk.sample(time))) < 0.01


@pytest.mark.parametrize(
    ("name", "share"),
    [("Jog_Fwd_Loop", 0.3), ("Death01", 1), ("Sitting_Enter", 1), ("Roll", 0.4), ("Swim_Fwd_Loop", 0.2)],
)
def test_a_real_clip_gives_the_same_from_a_file_that_rests_in_its_frame(name, share):
    clip, rig = corpus.load(HUMANOIDS["quaternius"]).clips[name], corpus.load(HUMANOIDS["rocketbox"]).rig
    frozen = Clip(name, resting_in(clip.rig, clip.sample(share * clip.duration)), clip.channels)
    body, times = [rig.index(role) for role in rig.humanoid], FRAMES[::10] * clip.duration
    ours, truth = (positions(retarget(c, rig), times)[:, body] for c in (frozen, clip))
    assert farthest(ours, truth) < 0.1


@pytest.mark.parametrize(("side", "name"), [("left", "L"), ("right", "R")])
def test_long_fingers_that_hang_from_the_forearm_close_too(side, name):
    rig, library = corpus.load(HUMANOIDS["robot"]).rig, corpus.load(HUMANOIDS["quaternius"])
    flat, closed = (
        np.linalg.norm(pose.joint_position(f"Middle2.{name}_end") - pose.joint_position(f"{side}_lower_arm"))
        for pose in (retarget(library.clips[clip], rig).sample(0.1) for clip in ("A_TPose", "Punch_Cross"))
    )
    assert closed < 0.85 * flat
