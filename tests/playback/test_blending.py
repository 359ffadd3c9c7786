import esper
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine_plugin import Channel, Clip, Mesh, Model, Rig, SkinnedMesh, skinned_vertices
from engine_plugin.tables.clip_table import clip_table
from tests.support import reference
from tests.support.rigs import BODY, Character, X, Y, Z, degrees_between, holding, sliding, turn


def rest_values(rig):
    rest = rig.rest_pose
    values = rest.translations, rest.rotations, rest.scales, rest.morph_weights[:, None]
    return dict(zip(reference.WIDTHS, values, strict=True))


def mask_weight(rig, mask, joint):
    while mask is not None and joint >= 0 and joint not in mask:
        joint = int(rig.parents[joint])
    return 1.0 if mask is None else mask.get(joint, 0.0)


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.sampled_from([1, 5, 16, 17, 40]), st.integers(1, 5))
def test_any_mix_matches_the_float64_reference(seed, joints, track_count):
    esper.clear_database()
    rng = np.random.default_rng(seed)
    rig = reference.random_rig(rng, joints, morphs=int(rng.choice([0, 3, 20])))
    character = Character(rig=rig)
    character.player.priority_blend = rng.random()
    rest, samples = rest_values(rig), {}
    for _ in range(track_count):
        clip, channels = reference.random_clip(rng, rig)
        time, weight, priority, additive = (
            rng.random(),
            rng.random(),
            int(rng.integers(3)),
            rng.random() < 0.3,
        )
        mask = {int(j): rng.random() for j in rng.integers(joints, size=3)} if rng.random() < 0.4 else None
        character.player.add_track(
            clip, weight=weight, time=time, priority=priority, mask=mask, additive=additive
        )
        for channel in channels:
            joint = rig.morphs[channel.target].joint if channel.path == "morph" else channel.target
            base = reference.sample(channel, 0) if additive else None
            entry = reference.sample(channel, time), weight * mask_weight(rig, mask, joint), priority, base
            samples.setdefault((channel.path, channel.target), []).append(entry)
    esper.process(0)

    pose = character.skeleton.pose
    got = dict(
        zip(rest, (pose.translations, pose.rotations, pose.scales, pose.morph_weights[:, None]), strict=True)
    )
    for path, values in rest.items():
        for target, value in enumerate(values):
            wanted = reference.blend(
                value, path, samples.get((path, target), []), character.player.priority_blend
            )
            sign = np.sign(wanted @ got[path][target]) if path == "rotation" else 1
            np.testing.assert_allclose(got[path][target] * sign, wanted, atol=1e-4)


@pytest.mark.parametrize("joints", [1, 17, 400])
def test_palettes_and_joint_reads_match_the_float64_reference(joints):
    rng = np.random.default_rng(joints)
    rig = reference.random_rig(rng, joints)
    clip, channels = reference.random_clip(rng, rig, kinds=["linear"])
    used = rng.integers(joints, size=9)
    points = rng.normal(size=(9, 3))
    parts = [Mesh(points[i : i + 1], [(0, 0, 0)], node=int(joint)) for i, joint in enumerate(used)]
    character = Character(clip, rig=rig, extra=[SkinnedMesh(Model(rig, parts))])
    character.player.play(0)
    esper.process(0.4)

    local = {path: np.array(values) for path, values in rest_values(rig).items()}
    for channel in channels:
        local[channel.path][channel.target] = reference.sample(channel, 0.4)
    matrices = []
    for joint, parent in enumerate(rig.parents):
        own = reference.matrix(*(local[path][joint] for path in ("translation", "rotation", "scale")))
        matrices.append(own if parent < 0 else matrices[parent] @ own)
    wanted = [(matrices[joint] @ [*point, 1])[:3] for joint, point in zip(used, points, strict=True)]
    np.testing.assert_allclose(skinned_vertices(character.entity), wanted, atol=5e-4)
    for joint in used:
        np.testing.assert_allclose(character.skeleton.joint_matrix(joint), matrices[joint], atol=5e-4)


@pytest.mark.parametrize(
    "channel",
    [
        Channel("arm", "rotation", [0, 1], [turn(Z, 0), turn(Z, 170)]),
        Channel("arm", "rotation", [0, 1], [turn(Z, 10), -turn(Z, 50)]),
        Channel("arm", "rotation", [0, 1], [turn(X, 0), turn(X, 120)], "cubic", np.full((2, 2, 4), 0.7)),
        Channel("arm", "rotation", [0.25, 0.5, 1], [turn(Y, 0), turn(Y, 90), turn(Y, 200)], "step"),
    ],
)
def test_far_apart_keys_follow_the_specified_curve(channel):
    character = Character(Clip("wide", BODY, [channel]))
    track = character.player.play("wide", loop=False)
    for time in np.linspace(0, 1, 41):
        track.time = time
        esper.process(0)
        got = character.skeleton.joint_rotation("arm", "parent")
        assert degrees_between(got, reference.sample(channel, time)) < 0.005


def test_rotations_blend_on_the_short_arc():
    character = Character(holding("a", arm=170), holding("b", arm=-150))
    for clip in "ab":
        character.player.add_track(clip, weight=0.5)
    esper.process(0)
    assert character.angle("arm") == pytest.approx(-170, abs=1e-3)


@pytest.mark.parametrize(("weights", "wanted"), [((3, 1), 2.5), ((0.25, 0.25), 0.15 + 1.5), ((0, 0), 0.3)])
def test_weights_above_one_are_normalised_and_rest_fills_the_remainder(weights, wanted):
    character = Character(sliding("a", distance=2), sliding("b", distance=4))
    for clip, weight in zip("ab", weights, strict=True):
        character.player.add_track(clip, weight=weight, time=1, loop=False)
    esper.process(0)
    assert character.x() == pytest.approx(wanted, abs=1e-6)


def test_four_clips_that_each_key_one_wheel_turn_them_fully_at_four_speeds():
    car = Rig(["hull", "w0", "w1", "w2", "w3"], [-1, 0, 0, 0, 0])
    keys = [turn(X, angle) for angle in (0, 120, 240, 360)]
    clips = [Clip(f"w{i}", car, [Channel(f"w{i}", "rotation", [0, 1, 2, 3], keys)]) for i in range(4)]
    character = Character(*clips, rig=car)
    for index, speed in enumerate((1, 2, -1, 0.5)):
        character.player.add_track(index, speed=speed)
    esper.process(0.5)
    assert [character.angle(f"w{i}", X) for i in range(4)] == pytest.approx([60, 120, -60, 30], abs=0.005)


def test_an_upper_body_attack_leaves_the_legs_to_the_run():
    character = Character(
        holding("run", spine=10, arm=20, leg=30), holding("attack", spine=50, arm=60, leg=70)
    )
    character.player.play("run")
    attack = character.player.play("attack", priority=1, mask="spine")
    esper.process(0.1)
    assert [character.angle(j) for j in ("spine", "arm", "leg")] == pytest.approx([50, 60, 30], abs=1e-3)
    attack.mask = {"spine": 0.5, "arm": 0}
    esper.process(0)
    assert [character.angle(j) for j in ("spine", "arm", "leg")] == pytest.approx([30, 20, 30], abs=1e-3)


def test_a_mask_takes_humanoid_roles():
    rig = BODY.with_roles(left_upper_arm="arm")
    character = Character(holding("all", spine=50, arm=60).bind(rig), rig=rig)
    character.player.play("all", mask="left_upper_arm")
    esper.process(0)
    assert [character.angle("spine"), character.angle("arm")] == pytest.approx([0, 60], abs=1e-3)


def test_priorities_blend_within_themselves_and_then_by_the_priority_blend():
    character = Character(*(sliding(str(x), distance=x) for x in (1, 3, 10, 30)))
    for clip, priority in (("1", 0), ("10", 1), ("3", 0), ("30", 1)):
        character.player.add_track(clip, time=1, loop=False, priority=priority)
    character.player.priority_blend = 0.25
    esper.process(0)
    assert character.x() == pytest.approx(0.75 * 2 + 0.25 * 20)


@pytest.mark.parametrize(("weight", "degrees"), [(0, 0), (0.5, 45), (1, 90)])
def test_an_additive_turn_applies_in_the_joints_own_space(weight, degrees):
    character = Character(holding("base", axis=Y, arm=70), holding("delta", axis=X, arm=90))
    character.player.play("base")
    character.player.add_track("delta", weight=weight, additive=BODY.rest_pose)
    esper.process(0)
    wanted = reference.product(turn(Y, 70), turn(X, degrees))
    assert degrees_between(character.skeleton.joint_rotation("arm", "parent"), wanted) < 1e-3


def test_morph_weights_blend_like_any_channel():
    character = Character(Clip("grin", BODY, [Channel("smile", "morph", [0, 1], [0, 1])]))
    character.player.add_track("grin", weight=0.5, time=0.6)
    esper.process(0)
    assert character.skeleton.morph_weight("smile") == pytest.approx(0.3)


def test_a_disabled_track_stands_still_and_weighs_nothing():
    character = Character(sliding("a"))
    track = character.player.add_track("a", time=0.5)
    track.enabled = False
    esper.process(0.25)
    assert (track.time, character.x()) == pytest.approx((0.5, 0.3))
    track.enabled = True
    esper.process(0.25)
    assert character.x() == pytest.approx(0.75)


@pytest.mark.parametrize("additive", [False, True])
def test_joints_keyed_at_unrelated_times_play_exactly_from_a_table_that_grows_with_the_keys(additive):
    random, count = np.random.default_rng(0), 200
    rig = Rig([f"j{n}" for n in range(count)], [-1] + [0] * (count - 1))
    channels = [
        Channel(joint, path, np.sort(random.random(20)), values, kind)
        for joint in range(count)
        for path, values, kind in (
            ("rotation", (0, 0, 0, 1) + 0.05 * random.normal(size=(20, 4)), "linear"),
            ("translation", random.normal(size=(20, 3)), "step" if joint % 2 else "linear"),
        )
    ]
    clip = Clip("noise", rig, channels, duration=1)
    character = Character(clip, rig=rig)
    character.player.play(0, additive=additive and rig.rest_pose)
    for tick in range(1, 14):
        esper.process(0.07)
        got, wanted = character.skeleton.pose, clip.sample(0.07 * tick)
        np.testing.assert_allclose(got.matrices, wanted.matrices, atol=5e-4)
    assert (
        clip_table(clip, rig)._record.size < 30 * count * 20 * 7
    )  # One timeline would take 400 times the keys.
    part = clip.cut("part", 0.2, 0.7)
    assert sum(len(channel.times) for channel in part.channels) < 20 * count * 20 * 2
    np.testing.assert_allclose(part.sample(0.3).matrices, clip.sample(0.5).matrices, atol=5e-4)
