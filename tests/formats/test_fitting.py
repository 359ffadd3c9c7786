"""`model.fitted`."""

import numpy as np
import pytest
import trimesh

from engine_plugin import CollisionBox, Mesh, Model, Rig, bundled_character, load_model
from engine_plugin.cli import main
from tests.support import corpus
from tests.support.corpus_humanoids import HUMANOIDS, MORE_HUMANOIDS

FILES = {name: file for name, file in (HUMANOIDS | MORE_HUMANOIDS).items() if file}


def similarity_miss(before, after):
    """How far the best turn, move and scale leave the points apart."""
    return np.abs(trimesh.registration.procrustes(before, after, reflection=False)[1] - after).max()


@pytest.mark.parametrize("name", FILES)
def test_a_humanoid_stands_on_its_origin_facing_z(name):
    source = corpus.load(FILES[name])
    model = source.fitted(1.6)
    body, at = model.rig.humanoid, model.rig.rest_pose.joint_position
    assert body.forward == pytest.approx([0, 0, 1], abs=1e-6) and body.up == pytest.approx(
        [0, 1, 0], abs=1e-6
    )
    assert body.size == pytest.approx(1.6, rel=0.02) and at("left_upper_leg")[0] > 0
    assert np.abs(at("left_upper_leg") + at("right_upper_leg"))[::2].max() < 0.02
    assert name == "basic" or abs(model.bounds[0, 1]) < 0.01  # Its mesh is off its bones.
    assert model.rig.names == source.rig.names and model.clips.names == source.clips.names
    for old, new in [(old, new) for old, new in zip(source.clips, model.clips, strict=True) if old.channels][
        :4
    ]:
        before, after = (
            np.concatenate([one.vertices(clip.sample(share * clip.duration))[::40] for share in (0.1, 0.6)])
            for one, clip in ((source, old), (model, new))
        )
        assert similarity_miss(before, after) < 1e-4


@pytest.mark.parametrize("up", ["x", "-y", "z", "-z"])
def test_any_units_and_axes_give_the_same(up, tmp_path):
    ours = bundled_character()
    ours.save(tmp_path / "hero.glb")
    model, usual = load_model(tmp_path / "hero.glb", scale=100, up=up).fitted(1.75), ours.fitted(1.75)
    np.testing.assert_allclose(
        model.vertices(model.clips["Run"].sample(0.2)),
        usual.vertices(usual.clips["Run"].sample(0.2)),
        atol=2e-3,
    )
    assert model.clips["Walk"].markers == ours.clips["Walk"].markers


def test_it_keeps_the_size_and_survives_saving_and_fitting_again(tmp_path):
    source = corpus.load(FILES["godette"])
    model = source.fitted()
    assert model.rig.humanoid.size == pytest.approx(source.rig.humanoid.size, rel=1e-3)
    model.save(tmp_path / "fit.glb")
    for other in load_model(tmp_path / "fit.glb"), model.fitted():
        np.testing.assert_allclose(
            other.vertices(other.rig.rest_pose), model.vertices(model.rig.rest_pose), atol=1e-3
        )
        assert other.rig.humanoid.forward == pytest.approx([0, 0, 1], abs=1e-5)


def test_scenery_and_its_boxes_move_together():
    cube = trimesh.creation.box(bounds=[(3, 2, 1), (5, 6, 2)])
    skinned = Mesh(cube.vertices, cube.faces, joints=np.zeros((8, 1), int), weights=np.ones((8, 1)))
    rig = Rig(["root"], [-1], [(1, 2, 3)])
    model = Model(rig, [cube, skinned], collision_boxes=[CollisionBox((4, 4, 1.5), (1, 2, 0.5))]).fitted(2)
    np.testing.assert_allclose(model.bounds, [(-0.5, 0, -0.25), (0.5, 2, 0.25)], atol=1e-6)
    assert model.collision_boxes[0][:2] == (pytest.approx((0, 1, 0)), pytest.approx((0.5, 1, 0.25)))


@pytest.mark.parametrize("height", [0, -1, np.nan])
def test_a_bad_height_is_named(height):
    with pytest.raises(ValueError, match="height"):
        bundled_character().fitted(height)


def test_convert_fits_and_inspect_tells(tmp_path, capsys):
    file, output = str(corpus.path(FILES["godette"])), str(tmp_path / "fit.glb")
    assert main(["inspect", file]) == 0 and "does not face +Z: use model.fitted()" in capsys.readouterr().out
    assert main(["convert", file, "--fit", "1.5", "-o", output]) == 0
    assert load_model(output).rig.humanoid.size == pytest.approx(1.5, rel=0.01)
    bundled_character().save(output)
    assert main(["inspect", output]) == 0
    printed = capsys.readouterr().out
    assert "gait: 1.4 a second along +Z; left down" in printed and "walks: Walk; runs: Run" in printed
    assert "fitted()" not in printed
