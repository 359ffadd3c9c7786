"""Retargeted feet stay planted, and nothing sinks. All is measured on skinned vertices."""

import numpy as np
import pytest

from engine_plugin import Channel, Clip, Model, bundled_character, from_axis_angle, retarget
from tests.support import corpus
from tests.support.bodies import FRAMES, boxes, farthest, positions, skinned, soles, striding
from tests.support.corpus_humanoids import HUMANOIDS, MORE_HUMANOIDS
from tests.support.skeletons import HUMANOIDS as SKELETONS
from tests.support.skeletons import MIXAMO, X, Y, Z, build, from_matrices

SOURCE = skinned()
STANCES = (
    np.linspace(0.22, 0.78, 15),
    np.linspace(0.72, 1, 8),
)  # `stepping` has each foot down at these times.


def reshaped(*, knee=0.51, ankle=0.09, hip_width=0.09, arm=1.0, **sizes):
    rig = build(SKELETONS["daz"])[0]
    matrices = np.array(rig.rest_pose.matrices)
    x, y = matrices[:, 0, 3], matrices[:, 1, 3]
    is_leg = y < 0.94
    x[:] = np.where(
        is_leg, x * hip_width / 0.09, x + (arm - 1) * np.sign(x) * np.maximum(np.abs(x) - 0.18, 0)
    )
    y[:] = np.interp(y, (0, 0.09, 0.51, 0.93, 2), (0, ankle, knee, 0.93, 2))
    rig = from_matrices(rig, matrices)
    return Model(rig, boxes(rig, **sizes))


def random_body(seed):
    ranges = {"knee": (0.4, 0.62), "ankle": (0.05, 0.2), "hip_width": (0.06, 0.16), "foot": (0.12, 0.4)}
    rng = np.random.default_rng(seed)
    return reshaped(**{name: rng.uniform(*ends) for name, ends in ranges.items()})


def drift(model, clip):
    """How far a sole moves during a stance, and how far from the floor it is, both at worst."""
    feet = [soles(model, clip, times)[:, foot] for foot, times in enumerate(STANCES)]
    return max(farthest(f, f[0]) for f in feet), max(np.abs(f[..., 1].min(axis=1)).max() for f in feet)


def lowest(model, clip, count=13):
    return np.array(
        [model.vertices(clip.sample(t))[:, 1].min() for t in np.linspace(0, clip.duration, count)]
    )


@pytest.mark.parametrize("seed", range(9))
def test_a_planted_foot_stays_planted_on_legs_of_any_proportions(seed):
    model = random_body(seed)
    clip = retarget(striding(SOURCE.rig, heading=[(0, 0, 1), (0, 0, -0.7), (0.3, 0, 0)][seed % 3]), model.rig)
    slide, height = drift(model, clip)
    assert slide < 0.004 and height < 0.003
    assert lowest(model, clip).min() > -0.005


def test_without_contacts_the_same_feet_slide():
    model = reshaped(knee=0.35)
    assert drift(model, retarget(striding(SOURCE.rig), model.rig, contacts=False))[0] > 0.02


def test_a_rig_without_a_skin_is_planted_by_its_joints():
    rig = build(MIXAMO.replace("lower_leg*", "0.09,0.36,0.01*lower_leg"))[0]
    ankle = positions(retarget(striding(SOURCE.rig), rig), STANCES[0])[:, rig.index("left_foot")]
    assert farthest(ankle, ankle[0]) < 0.003 and ankle[0, 1] == pytest.approx(0.09, abs=0.003)


@pytest.mark.parametrize("seed", range(3))
def test_a_loop_stays_a_loop_and_no_knee_snaps(seed):
    model, walk = random_body(seed), striding(SOURCE.rig, travels=False)
    body = [model.rig.index(role) for role in model.rig.humanoid]
    ours, theirs = positions(retarget(walk, model.rig), FRAMES)[:, body], positions(walk, FRAMES)
    assert farthest(ours[0], ours[-1]) < 0.001
    assert farthest(ours[1:], ours[:-1]) < 1.5 * farthest(theirs[1:], theirs[:-1])


def test_a_long_boot_that_points_down_in_its_swing_does_not_lift_the_other_off_the_floor():
    rig, share = SOURCE.rig, np.sin(np.pi * FRAMES)
    angles = {"right_upper_leg": -0.6, "right_lower_leg": 1.2, "right_foot": -0.1}
    lift = Clip(
        "", rig, [Channel(r, "rotation", FRAMES, from_axis_angle(X, a * share)) for r, a in angles.items()]
    )
    model = reshaped(foot=0.7)
    heights = soles(model, retarget(lift, model.rig), FRAMES[::5])[..., 1].min(axis=2)
    assert np.abs(heights[:, 0]).max() < 0.003 and heights.min() > -0.005


def holding(rig, hips, **turns):
    """A pose with the hips at this height. The angles are about X, on both sides alike."""
    channels = [Channel("hips", "translation", [0, 1], [(0, hips, 0)] * 2)]
    for part, angle in turns.items():
        roles = [part] if part in rig.humanoid else [f"left_{part}", f"right_{part}"]
        channels += [Channel(role, "rotation", [0], [from_axis_angle(X, angle)]) for role in roles]
    hanging = {"left_upper_arm": -1.5, "right_upper_arm": 1.5}
    return Clip(
        "", rig, channels + [Channel(r, "rotation", [0], [from_axis_angle(Z, a)]) for r, a in hanging.items()]
    )


def on_the_floor(**turns):
    height = 1 - SOURCE.vertices(holding(SOURCE.rig, 1, **turns).sample(0))[:, 1].min()
    return holding(SOURCE.rig, height, **turns)


POSES = {
    "squat": {"upper_leg": -2.0, "lower_leg": 2.4, "foot": -0.4, "spine": 0.6},
    "kneel": {"lower_leg": 1.6, "foot": 1.2},
    "sit": {"upper_leg": -1.5},
}


@pytest.mark.parametrize("sizes", [{"arm": 1.7}, {"belly": 0.35, "head": 0.3}, {"knee": 0.65, "foot": 0.4}])
@pytest.mark.parametrize("pose", [*POSES, "back", "front"])
def test_a_longer_or_bulkier_body_touches_the_floor_and_stays_above_it(pose, sizes):
    clip = on_the_floor(**POSES.get(pose, {}))
    if pose not in POSES:
        turn = Channel("hips", "rotation", [0], [from_axis_angle(X, 1.57 if pose == "front" else -1.57)])
        clip = Clip("", SOURCE.rig, [*holding(SOURCE.rig, 0.14).channels, turn])
    model = reshaped(**sizes)
    assert lowest(model, retarget(clip, model.rig), 1) == pytest.approx(0, abs=0.025)


def test_legs_that_hang_over_an_edge_stay_below_the_floor_while_the_trunk_sits_on_it():
    model = reshaped(knee=0.45)
    pose = retarget(holding(SOURCE.rig, 0.1, upper_leg=-1.57, lower_leg=1.3), model.rig).sample(0)
    hips = Model(model.rig, [mesh for mesh in model.meshes if mesh.name == "hips"])
    assert pose.joint_position("left_foot")[1] < -0.25
    assert hips.vertices(pose)[:, 1].min() == pytest.approx(0, abs=0.02)


def test_a_jump_leaves_the_floor():
    rise = 0.98 * Y + np.outer(np.maximum(0, 0.6 - 6 * (FRAMES - 0.5) ** 2), Y)
    model = reshaped(knee=0.4)
    heights = lowest(
        model, retarget(Clip("", SOURCE.rig, [Channel("hips", "translation", FRAMES, rise)]), model.rig)
    )
    assert heights[[0, 6, 12]] == pytest.approx([0, 0.6, 0], abs=0.01)


@pytest.mark.parametrize("name", ["bundled", "knight", "cesium", "rocketbox", "kenney", "punk", "godette"])
def test_real_characters_keep_a_foot_on_the_floor_and_slide_no_more_than_the_capture(name):
    file = (HUMANOIDS | MORE_HUMANOIDS)[name]
    whole = corpus.load(file) if file else bundled_character()
    model = Model(whole.rig, [m for m in whole.meshes if not m.name.endswith(("Shield", "Sword", "Offhand"))])
    leg = model.rig.humanoid.leg_length
    clip = retarget(corpus.load("mocap/WalkPivotTurn1.glb").clips[0].cut("walk", 6, 7), model.rig)
    poses = [clip.sample(time) for time in FRAMES[::2]]
    points = np.array([model.vertices(pose) for pose in poses]) / leg
    assert np.abs(points[..., 1].min(axis=1)).max() < 0.025

    touching = (points[1:, :, 1] < 0.008) & (points[:-1, :, 1] < 0.008)
    moves = np.where(touching, np.linalg.norm(np.diff(points[..., ::2], axis=0), axis=2), np.inf).min(axis=1)
    path = np.diff([pose.joint_position("hips")[::2] / leg for pose in poses], axis=0)
    # The capture's own planted toes move at 2 to 24 cm/s.
    assert touching.any(axis=1).mean() > 0.5
    assert moves[np.isfinite(moves)].sum() < 0.06 * np.linalg.norm(path, axis=1).sum()
