"""The bundled Walk, Run and Wave, measured on joints and on skinned vertices."""

from functools import cache

import numpy as np
import pytest

from engine_plugin import Pose
from engine_plugin.assets.quaternions import slerp
from tests.support.bundled_helpers import MODEL, REST, TUNIC, crossings, following, posed
from tests.support.rigs import Character

RIG = MODEL.rig
SPEEDS = {"Walk": 1.4, "Run": 4.0}
SAMPLES = 140  # most fall between keys
SIDES = ("left", "right")
SOLES = {"left": (REST[:, 1] < 1e-6) & (REST[:, 0] > 0), "right": (REST[:, 1] < 1e-6) & (REST[:, 0] < 0)}
TOUCHING = 0.001  # metres

every_clip = pytest.mark.parametrize("name", ["Walk", "Run", "Wave"])
every_gait = pytest.mark.parametrize("name", SPEEDS)


@cache
def poses(name):
    clip = MODEL.clips[name]
    return [clip.sample(clip.duration * step / SAMPLES) for step in range(SAMPLES)]


@cache
def vertices(name):
    return np.array([MODEL.vertices(pose) for pose in poses(name)])


def matrices(name, joint):
    return np.array([pose.joint_matrix(joint) for pose in poses(name)])


def path(name, joint):
    return matrices(name, joint)[:, :3, 3]


def heading(name, joint):
    ahead = matrices(name, joint)[:, :3, 2]
    return np.degrees(np.arctan2(ahead[:, 0], ahead[:, 2]))


def bend(name, *joints):
    """Degrees at the middle one of three joints, positive when it points forward."""
    top, middle, end = (path(name, joint) for joint in joints)
    upper, lower = middle - top, end - middle
    axis = np.cross(upper, lower)
    return np.degrees(np.arctan2(np.linalg.norm(axis, axis=1), (upper * lower).sum(axis=1))) * np.sign(
        axis[:, 0]
    )


def knee(name, side="left"):
    return bend(name, f"{side}_upper_leg", f"{side}_lower_leg", f"{side}_foot")


def planted(name, side):
    return vertices(name)[:, SOLES[side], 1].min(axis=1) < TOUCHING


def assert_nothing_pokes_through(points):
    x, y, z = REST.T
    trunk = (np.abs(x) < 0.21) & ~following("tail_1", "tail_2", "tail_3", "tail_4")
    cloth = TUNIC & (np.hypot(x, z) > 0.01)  # without the lining, which closes round the legs
    legs = ~TUNIC & (y < 0.91)
    assert crossings(points, np.abs(x) > 0.36, trunk) == 0, "arms and body"
    assert crossings(points, legs, cloth) == 0, "thighs and skirt"
    assert crossings(points, (y < 0.7) & (x > 0), (y < 0.7) & (x < 0)) == 0, "one leg and the other"
    assert crossings(points, following("tail_2", "tail_3", "tail_4"), trunk) == 0, "ponytail and body"


def test_the_clips_come_in_order():
    assert MODEL.clips.names == ("Walk", "Run", "Wave")


@every_clip
def test_a_clip_loops_without_a_jump_or_a_jolt(name):
    for channel in MODEL.clips[name].channels:
        np.testing.assert_allclose(channel.values[0], channel.values[-1], atol=1e-6)
    joints = np.array([pose.matrices[:, :3, 3] for pose in poses(name)])
    jolts = np.linalg.norm(np.roll(joints, 2, axis=0) - 2 * joints + np.roll(joints, -2, axis=0), axis=2)
    assert jolts[0].max() <= jolts[5:-5].max() * 1.25  # a landing is at the seam, and another half way


@every_clip
def test_a_clip_stays_in_place_and_above_the_ground(name):
    assert np.abs(path(name, "hips")[:, ::2]).max() < 0.03
    assert vertices(name)[..., 1].min() > -TOUCHING


@every_clip
def test_knees_bend_forward_and_never_lock(name):
    for side in SIDES:
        assert knee(name, side).min() > 5


@every_clip
def test_nothing_pokes_through_in_motion(name):
    for points in vertices(name)[::7]:
        assert_nothing_pokes_through(points)


def test_the_poke_check_finds_an_arm_in_the_body():
    with pytest.raises(AssertionError, match="arms and body"):
        assert_nothing_pokes_through(posed(left_upper_arm=[((0, 0, 1), -100)]))


@every_gait
def test_footsteps_are_marked_as_each_foot_lands(name):
    clip = MODEL.clips[name]
    assert [marker.name for marker in clip.markers] == ["footstep_left", "footstep_right"]
    assert clip.markers[0].time == 0
    for side, marker in zip(SIDES, clip.markers, strict=True):
        down = planted(name, side)
        (landing,) = np.flatnonzero(down & ~np.roll(down, 1))
        assert landing == round(marker.time / clip.duration * SAMPLES)


@every_gait
@pytest.mark.parametrize("side", SIDES)
def test_what_touches_the_ground_moves_with_it(name, side):
    in_the_air = path(name, f"{side}_foot")[:, 1].argmax()
    sole = np.roll(vertices(name)[:, SOLES[side]], -in_the_air, axis=0)
    travelled = SPEEDS[name] * MODEL.clips[name].duration * np.arange(SAMPLES) / SAMPLES
    on_ground = sole[..., ::2] + np.outer(travelled, (0, 1))[:, None]
    for track, touching in zip(on_ground.transpose(1, 0, 2), sole[..., 1].T < TOUCHING, strict=True):
        assert touching.any()
        assert np.ptp(track[touching], axis=0).max() < 0.003


def test_the_walk_always_has_a_foot_down_and_the_run_flies():
    walk, run = (planted(name, "left").astype(int) + planted(name, "right") for name in SPEEDS)
    assert walk.min() == 1
    assert 0.15 < (walk == 2).mean() < 0.3
    assert run.max() == 1
    assert 0.3 < (run == 0).mean() < 0.5


def test_the_walk_rolls_from_heel_to_toe():
    sole = vertices("Walk")[: planted("Walk", "left").argmin(), SOLES["left"], 1]
    along = REST[SOLES["left"], 2]
    heel, toe = sole[:, along.argmin()], sole[:, along.argmax()]
    assert heel[0] < TOUCHING and toe[0] > 0.07
    assert (np.maximum(heel, toe) < TOUCHING).mean() > 0.2
    assert heel[-1] > 0.15 and toe[-1] < TOUCHING


@every_gait
def test_the_knee_does_not_pop(name):
    angles = knee(name)
    speed = (np.roll(angles, -1) - angles) * SAMPLES / MODEL.clips[name].duration
    fastest = {"Walk": 450, "Run": 750}[name]  # degrees a second, about what people's knees do
    assert np.abs(speed).max() < fastest
    assert np.abs(np.roll(speed, -1) - speed).max() < fastest / 3


@every_gait
def test_the_right_side_repeats_the_left_half_a_cycle_later(name):
    for limb in ("hand", "lower_arm", "lower_leg", "toes"):
        later = np.roll(path(name, f"right_{limb}"), SAMPLES // 2, axis=0)
        np.testing.assert_allclose(later * (-1, 1, 1), path(name, f"left_{limb}"), atol=1e-5)


@every_gait
def test_arms_oppose_legs_and_the_chest_opposes_the_hips(name):
    hand, leg = path(name, "left_hand")[:, 2], path(name, "left_lower_leg")[:, 2]
    assert np.ptp(hand) > 0.35
    assert np.corrcoef(hand, leg)[0, 1] < -0.7
    assert np.corrcoef(heading(name, "chest"), heading(name, "hips"))[0, 1] < -0.9
    assert np.ptp(heading(name, "chest")) > 10 > 2.5 * np.ptp(heading(name, "head"))


def test_the_walk_sways_over_the_planted_foot_and_rises_over_it():
    x, y, _ = path("Walk", "hips").T
    left_alone = ~planted("Walk", "right")
    assert x[left_alone].mean() > 0.01
    assert 0.02 < np.ptp(y) < 0.05
    assert y[left_alone].mean() > y[planted("Walk", "left") & ~left_alone].mean() + 0.01
    assert 55 < knee("Walk").max() < 75


def test_the_run_leans_forward_with_high_heels_and_bent_arms():
    trunk = path("Run", "neck") - path("Run", "hips")
    assert np.degrees(np.arctan2(trunk[:, 2], trunk[:, 1])).min() > 7
    assert path("Run", "left_foot")[:, 1].max() > 0.4
    assert bend("Run", "left_upper_arm", "left_lower_arm", "left_hand").max() < -70


@pytest.mark.parametrize("run", [0.25, 0.5, 0.75])
def test_nothing_pokes_through_in_a_blend_of_walk_and_run(run):
    for slow, fast in zip(poses("Walk")[::10], poses("Run")[::10], strict=True):
        translations = slow.translations + run * (fast.translations - slow.translations)
        pose = Pose(RIG, translations, slerp(slow.rotations, fast.rotations, run), slow.scales, (0, 0))
        assert_nothing_pokes_through(MODEL.vertices(pose))


@pytest.mark.parametrize("run", np.linspace(0, 1, 11).round(1))
def test_a_blend_of_walk_and_run_keeps_the_soles_at_the_floor(run):
    character = Character(*MODEL.clips, rig=RIG)
    character.player.add_track("Walk", weight=1 - run, sync="legs")
    character.player.add_track("Run", weight=run, sync="legs")
    cycle, heights = (1 - run) * MODEL.clips["Walk"].duration + run * MODEL.clips["Run"].duration, []
    for _ in range(SAMPLES):
        character.run(cycle / SAMPLES)
        heights.append(MODEL.vertices(character.skeleton.pose)[SOLES["left"] | SOLES["right"], 1].min())
    both_bear = np.roll(planted("Walk", "left") & planted("Run", "left"), -1)
    assert min(heights) > -0.02
    assert both_bear.any() and np.array(heights)[both_bear].max() < 0.02


def test_the_wave_lifts_the_right_hand_and_swings_it_with_the_palm_forward():
    hand = path("Wave", "right_hand")
    up = hand[:, 1] > RIG.rest_pose.joint_position("neck")[1]
    assert hand[0, 1] < 0.9 and up.mean() > 0.55
    across = hand[up, 0]
    assert np.ptp(across) > 0.1
    assert np.count_nonzero(np.diff(across > across.mean())) >= 5
    assert (-matrices("Wave", "right_hand")[up, 2, 1]).min() > 0.85  # the palm is -Y at rest
    assert path("Wave", "left_hand")[:, 1].max() < 0.9


def test_the_feet_stay_put_during_the_wave():
    soles = vertices("Wave")[:, SOLES["left"] | SOLES["right"]]
    assert np.ptp(soles, axis=0).max() < TOUCHING
    assert np.abs(soles[..., 1]).max() < TOUCHING


def wave_over_walk(wave, walk):
    upper = np.zeros(len(RIG), dtype=bool)
    for joint, parent in enumerate(RIG.parents):
        upper[joint] = joint == RIG.index("spine") or (parent >= 0 and upper[parent])
    rotations = np.where(upper[:, None], wave.rotations, walk.rotations)
    return Pose(RIG, walk.translations, rotations, walk.scales, wave.morph_weights)


@pytest.mark.parametrize("moment", [0, 20, 70])
def test_the_wave_can_be_masked_over_the_walk(moment):
    wave = poses("Wave")[moment]
    for walk in poses("Walk")[::14]:
        pose = wave_over_walk(wave, walk)
        assert np.linalg.norm(pose.joint_position("right_hand") - wave.joint_position("right_hand")) < 0.12
        assert_nothing_pokes_through(MODEL.vertices(pose))
