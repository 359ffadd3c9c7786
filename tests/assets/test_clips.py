"""Building, cutting, binding and sampling clips, with no entity."""

import numpy as np
import pytest
from pyglet.math import Quaternion

from engine_plugin import Channel, Clip, Mesh, Model, ModelError, Rig
from tests.support import reference
from tests.support.rigs import BODY, Z, degrees_between, sliding, turn


def chain(*names):
    return Rig(names, np.arange(len(names)) - 1)


def keying(rig, *joints):
    channels = [Channel(joint, "translation", [0], [(place + 1, 0, 0)]) for place, joint in enumerate(joints)]
    return Clip("keys", rig, channels)


def test_a_clip_built_in_code_samples_to_a_pose_a_palette_and_vertices():
    x, y, z, w = turn(Z, 180)
    clip = Clip("raise", BODY, [Channel("spine", "rotation", [0, 2], [Quaternion(), Quaternion(w, x, y, z)])])
    model = Model(BODY, [Mesh([(1, 0, 0)] * 3, [(0, 1, 2)], node="spine")])
    pose = clip.sample(1)
    assert clip.duration == 2
    np.testing.assert_allclose(pose.joint_position("arm"), (-0.2, 1.8, 0), atol=1e-6)
    np.testing.assert_allclose(
        model.palette(pose), [[(0, -1, 0, 0), (1, 0, 0, 1.5), (0, 0, 1, 0)]], atol=1e-6
    )
    np.testing.assert_allclose(model.vertices(pose)[0], (0, 2.5, 0), atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_a_cut_moves_as_that_part_of_the_take_did(seed):
    rng = np.random.default_rng(seed)
    take, channels = reference.random_clip(rng, reference.random_rig(rng, 6))
    part = take.cut("part", 0.3, 0.8)
    assert (part.name, part.duration) == ("part", 0.5)
    for time in rng.uniform(0, 0.5, 10):
        pose = part.sample(time)
        for channel in channels:
            wanted = reference.sample(channel, 0.3 + time)
            if channel.path == "rotation":
                assert degrees_between(pose.rotations[channel.target], wanted) < 0.01
            else:
                np.testing.assert_allclose(
                    getattr(pose, channel.path + "s")[channel.target], wanted, atol=1e-4
                )


def test_a_cut_by_frames_finds_the_rate_and_keeps_its_markers():
    frames = np.arange(101)
    channel = Channel("arm", "translation", frames / 25, np.outer(frames, (1, 0, 0)))
    take = Clip("take", BODY, [channel], markers={"in": 1.2, "out": 3})
    part = take.cut_frames("part", 25, 50)
    assert (part.duration, part.sample(0.4).translations[2, 0]) == pytest.approx((1, 35))
    assert part.markers == (("in", pytest.approx(0.2)),)
    with pytest.raises(ValueError, match="pass frame_rate"):
        sliding("two keys").cut_frames("part", 0, 1)
    with pytest.raises(ValueError, match="end must be at most 4"):
        take.cut("part", 1, 9)


@pytest.mark.parametrize(
    "style", ["mixamorig:{}", "mixamorig1:{}", "Armature_{}", "Armature|{}", "{}_01", "{}"]
)
def test_binding_sees_through_exporter_decorations_and_lists_what_is_left(style):
    source = chain(*(style.format(name) for name in ("HIPS", "Spine", "Tail")))
    bound = keying(source, 0, 1, 2).bind(chain("root", "mixamorig:Hips", "spine"))
    assert bound.sample(0).translations[:, 0].tolist() == [0, 1, 2]
    assert bound.unmatched == (style.format("Tail"),)


def test_binding_prefers_the_exact_name_and_does_not_mix_up_numbered_joints():
    bound = keying(chain("spine_01", "spine_02", "spine_03", "Arm"), 0, 1, 2, 3).bind(
        chain("spine_01", "spine_02", "arm", "Arm")
    )
    assert (bound.sample(0).translations[:, 0].tolist(), bound.unmatched) == ([1, 2, 0, 4], ("spine_03",))


def test_an_ambiguous_name_lists_the_candidates():
    with pytest.raises(KeyError, match=r"'Hips' is ambiguous.*'a:Hips', 'b:Hips'"):
        keying(chain("Hips"), 0).bind(chain("a:Hips", "b:Hips"))


def test_binding_with_no_match_at_all_points_to_retarget():
    with pytest.raises(ModelError, match="retarget"):
        keying(chain("pelvis"), 0).bind(BODY)


@pytest.mark.parametrize(
    ("channel", "message"),
    [
        (Channel("arm", "scale", [1, 0], np.ones((2, 3))), "must ascend"),
        (Channel("arm", "scale", [0, 1], np.ones((3, 3))), "one value for each time"),
        (Channel("arm", "rotation", [0], np.ones((1, 3))), r"shape \(n, 4\)"),
        (Channel("arm", "scale", [0], [(1, np.nan, 1)]), "finite"),
        (Channel(9, "scale", [0], [(1, 1, 1)]), "out of range"),
    ],
)
def test_bad_keys_are_refused_with_the_clips_name(channel, message):
    with pytest.raises(ModelError, match=f"clip 'bad'.*{message}"):
        Clip("bad", BODY, [channel])


def test_edits_return_copies_and_assets_are_read_only():
    clip = sliding("a")
    assert (len(clip.with_markers({"m": [0.1, 0.2]}).markers), clip.renamed("b").name) == (2, "b")
    assert (clip.markers, clip.name) == ((), "a")
    with pytest.raises(AttributeError, match="read-only"):
        clip.duration = 5
    with pytest.raises(ValueError, match="read-only"):
        BODY.parents[1] = 3
