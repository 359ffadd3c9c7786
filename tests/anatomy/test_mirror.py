"""Clips with left and right exchanged."""

import numpy as np
import pytest

from engine_plugin import Channel, Clip, Rig, bundled_character, from_axis_angle
from engine_plugin.anatomy.contacts import foot_contacts
from tests.support import corpus
from tests.support.bodies import FRAMES, exported, farthest, positions, skinned, striding
from tests.support.corpus_humanoids import HUMANOIDS as FILES
from tests.support.skeletons import HUMANOIDS, MIXAMO, OTHERS, X, Y, build, other_side, rotation

FLIP = np.array([-1, 1, 1])


def partners(rig):
    """`build` makes the left side of a line and then the right, so twins are found by their places."""
    at = rig.rest_pose.matrices[:, :3, 3]
    found = list(range(len(rig)))
    for joint in np.flatnonzero(np.abs(at[:, 0]) > 1e-6):
        same, opposite = (
            np.flatnonzero(np.abs(at - p).max(axis=1) < 1e-5) for p in (at[joint], at[joint] * FLIP)
        )
        found[joint] = opposite[list(same).index(joint)] if len(opposite) == len(same) else -1
    return np.array(found)


def flailing(rig, seed):
    """Every joint below the root turns at random, and the hips travel."""
    rng, times = np.random.default_rng(seed), FRAMES[::20]
    turns = [from_axis_angle(rng.normal(size=3), rng.normal(0, 0.4, len(times))) for _ in range(len(rig))]
    start = rig.rest_pose.translations[rig.index("hips")]
    travel = Channel("hips", "translation", [0, 1], [start, start + rng.normal(size=3) * (1, 0, 1)])
    return Clip("flail", rig, [*(Channel(j, "rotation", times, q) for j, q in enumerate(turns)), travel])


@pytest.mark.parametrize(
    ("seed", "kind"),
    list(enumerate(["mixamo", "biped", "daz", "vroid", "cmu", "home-made, in German", "demon"])),
)
def test_each_joint_goes_where_its_partner_was_in_the_mirror(seed, kind):
    rig = build(HUMANOIDS[kind])[0]
    turn, twins = rotation(X, 90 * (seed % 2)) @ rotation(Y, 90 * seed), partners(rig)
    clip = exported(flailing(rig, seed), turn=turn, axes=seed, rename=seed % 3 == 0)
    ours, theirs = (positions(c) @ turn for c in (clip.mirrored(), clip))
    assert farthest(ours[:, twins >= 0], theirs[:, twins[twins >= 0]] * FLIP) < 1e-3
    assert farthest(positions(clip.mirrored().mirrored()), positions(clip)) < 1e-3


def test_the_skin_is_mirrored_too_between_cubic_and_stepped_keys():
    model = skinned()
    turns, tangents = from_axis_angle((1, 2, 3), [0, 1]), np.linspace(-1, 1, 16).reshape(2, 2, 4)
    channels = [
        Channel("left_hand", "rotation", [0, 1], turns, "cubic", tangents),
        Channel("head", "rotation", [0, 0.5], turns, "step"),
        Channel("right_foot", "scale", [0, 1], [(1, 1, 1), (1, 2, 3)]),
    ]
    clip = Clip("", model.rig, channels)
    for time in 0.3, 0.7:
        ours, theirs = (model.vertices(c.sample(time)) for c in (clip.mirrored(), clip))
        assert np.linalg.norm(ours[:, None] - theirs * FLIP, axis=2).min(axis=1).max() < 1e-4


def test_travel_and_contacts_change_sides():
    clip = striding(build(MIXAMO)[0], heading=(0.25, 0, 0.5))
    assert clip.mirrored().travel == pytest.approx([-0.2, 0, 0.4], abs=1e-4)
    assert np.array(foot_contacts(clip.mirrored())).ravel() == pytest.approx([0.7, 1.3, 0.2, 0.8], abs=0.05)


@pytest.mark.parametrize("time", [0.1, 0.6])
def test_a_file_that_rests_in_a_frame(time):
    rig = build(MIXAMO)[0]
    clip = striding(rig, heading=(0.2, 0, 0.8))
    mirrored = exported(clip, rest=clip.sample(time)).mirrored()
    assert farthest(positions(mirrored), positions(clip)[:, partners(rig)] * FLIP) < 0.005


def test_markers_keep_their_times_and_exchange_the_sides_in_their_names():
    swapped = {"step_left": "step_right", "RightFoot": "LeftFoot", "hit.L": "hit.R", "FOOT_R": "FOOT_L"}
    swapped |= {"leftstep": "rightstep"} | {name: name for name in ("land", "roll", "bright", "leftover")}
    clip = Clip("kick", build(MIXAMO)[0], duration=2, frame_rate=24)
    mirrored = clip.with_markers([(name, n / 10) for n, name in enumerate(swapped)]).mirrored()
    assert list(mirrored.markers) == [(name, n / 10) for n, name in enumerate(swapped.values())]
    assert (mirrored.name, mirrored.duration, mirrored.frame_rate) == ("kick", 2, 24)
    assert clip.mirrored("other kick").name == "other kick"


def test_a_wink_changes_eyes():
    plain = build(MIXAMO)[0]
    morphs = [(name, 0, 0) for name in ("eyeBlinkLeft", "eyeBlinkRight", "smirk_L")]
    rig = Rig(plain.names, plain.parents, plain.rest_pose.translations, morphs=morphs)
    wink = Clip("", rig, [Channel(name, "morph", [0], [1]) for name in ("eyeBlinkLeft", "smirk_L")])
    assert wink.mirrored().sample(0).morph_weights.tolist() == [0, 1, 1]


def test_joints_without_keys_get_none():
    rig = build(MIXAMO)[0]
    wave = Clip("wave", rig, [Channel("left_hand", "rotation", [0], [from_axis_angle(Y, 1)])])
    assert [(c.target, c.path) for c in wave.mirrored().channels] == [(rig.index("right_hand"), "rotation")]


def test_joints_below_one_that_is_hidden_at_rest():
    plain = build(HUMANOIDS["demon"])[0]
    scales = np.where([[name == "sword.L"] for name in plain.names], 0.0, np.ones(3))
    rig = Rig(plain.names, plain.parents, plain.rest_pose.translations, scales=scales)
    thrust = Clip("", rig, [Channel("blade.R", "translation", [0, 1], [(0, 0, 1), (0, 0, 2)])])
    assert np.abs(thrust.mirrored().sample(1).translations).max() < 3


def test_only_a_humanoids_clip_can_be_mirrored():
    with pytest.raises(ValueError, match=r"Mirroring clip 'trot' needs .*with_roles"):
        Clip("trot", build(OTHERS["giraffe"])[0]).mirrored()


@pytest.mark.parametrize(
    ("file", "name"),
    [
        (None, "Wave"),
        (FILES["knight"], "Running_Strafe_Left"),
        (FILES["quaternius"], "Punch_Cross"),
        (FILES["soldier"], "walk"),
        ("fbx/pab/run.fbx", 0),
        ("bvh/Boxing_Toes.bvh", 0),
    ],
)
def test_real_clips(file, name):
    clip = (corpus.load(file) if file else bundled_character()).clips[name]
    body, times = clip.rig.humanoid, FRAMES[::15] * clip.duration
    ours = positions(clip.mirrored(), times)[:, [clip.rig.index(body[role]) for role in body]]
    theirs = positions(clip, times)[:, [clip.rig.index(body[other_side(role)]) for role in body]]
    assert farthest(ours, theirs * FLIP) < 0.002 * body.leg_length
