import esper
import numpy as np
import pytest
import trimesh
from PIL import Image, ImageFilter

import engine_plugin as rig
from engine_plugin.assets.mesh import LEVEL_ERRORS, levels_of
from engine_plugin.cli import main
from engine_plugin.tables.simplified import simplified
from tests.support import corpus, validator


def limb():
    """A straight tube that bends in its middle, where only its weights differ."""
    heights, angles = np.meshgrid(np.linspace(0, 2, 41), np.linspace(0, 2 * np.pi, 17)[:-1], indexing="ij")
    points = np.column_stack([0.1 * np.cos(angles.ravel()), heights.ravel(), 0.1 * np.sin(angles.ravel())])
    a = np.arange(640)
    b = a // 16 * 16 + (a + 1) % 16
    faces = np.concatenate([np.column_stack([a, a + 16, b]), np.column_stack([b, a + 16, b + 16])])
    lower = (points[:, 1] > 1.01) * 1.0
    mesh = rig.Mesh(
        points, faces, joints=np.tile([0, 1], (656, 1)), weights=np.column_stack([1 - lower, lower])
    )
    return rig.Model(rig.Rig(["upper", "lower"], [-1, 0], [(0, 0, 0), (0, 1, 0)]), [mesh])


def test_a_level_keeps_its_shape_in_a_bend():
    model, turn = limb(), rig.from_axis_angle((0, 0, 1), [0, 1.0])
    rest = model.rig.rest_pose
    points = model.vertices(rig.Pose(model.rig, rest.translations, turn, rest.scales))
    (levels,) = simplified(model)
    for error, triangles in list(zip(LEVEL_ERRORS, levels.triangles, strict=True))[:9]:
        nearest = trimesh.proximity.closest_point_naive(
            trimesh.Trimesh(points, triangles, process=False), points[::5]
        )
        assert nearest[1].max() < 4 * error * model.size
    assert len(levels.triangles[4]) < 1280 / 5


@pytest.mark.parametrize("file", [None, "gltf/Knight.glb", "vrm/Godette_vrm_v4.vrm"])
def test_a_small_character_has_far_fewer_triangles_and_looks_the_same(window, file):
    model = rig.load_model(corpus.path(file)).fitted(1.8) if file else rig.bundled_character()
    plugin, counts, pictures = rig.install(window), [], []
    rig.spawn(model, rig.Locomotion())
    esper.create_entity(rig.Camera(0.2), rig.Transform((0, 0.9, 15), (0, 1, 0, 0)))
    esper.process(0.1)
    for plugin.mesh_error in (0, 1):
        window.clear()
        plugin.draw()
        counts.append(plugin.stats.triangles)
        pictures.append(np.asarray(rig.screenshot(window), int).any(axis=2))
    assert counts[1] < 0.6 * counts[0]
    for one, other in (pictures, pictures[::-1]):  # No pixel of either is more than two from the other.
        assert not (one & ~np.asarray(Image.fromarray(other).filter(ImageFilter.MaxFilter(5)))).any()


@validator.needs_validator
def test_convert_bakes_levels_that_fitting_keeps_and_an_edit_drops(tmp_path):
    rig.bundled_character().save(tmp_path / "plain.glb")
    assert main(["convert", str(tmp_path / "plain.glb"), "-o", str(tmp_path / "baked.glb")]) == 0
    plain, baked = (rig.load_model(tmp_path / name) for name in ("plain.glb", "baked.glb"))
    assert not any(map(levels_of, plain.meshes))
    for made, kept in zip(simplified(plain), map(levels_of, baked.fitted(3).meshes), strict=True):
        assert all(map(np.array_equal, made.triangles, kept.triangles))
    fewer = rig.Model(baked.rig, baked.meshes[:1])
    assert simplified(fewer)[0].whole == len(fewer.meshes[0].triangles)
    data = (tmp_path / "baked.glb").read_bytes()
    assert not any(map(levels_of, rig.load_model(data.replace(b'"crc32"', b'"crc33"')).meshes))
    assert not any(validator.errors_in(tmp_path / "baked.glb"))


def test_a_sheet_with_a_back_keeps_its_outline():
    x, y = np.meshgrid(np.linspace(-0.3, 0.3, 15), np.linspace(0.5, 1.5, 15))
    points, first = (
        np.column_stack([x.ravel(), y.ravel(), 0 * x.ravel()]),
        np.arange(225).reshape(15, 15)[:-1, :-1],
    )
    front = (first.reshape(-1, 1, 1) + np.array([(0, 1, 15), (1, 16, 15)])).reshape(-1, 3)
    skin = {"joints": np.zeros((225, 1), int), "weights": np.ones((225, 1))}
    cape = rig.Model(rig.Rig(["root"], [-1]), [rig.Mesh(points, np.vstack([front, front[:, ::-1]]), **skin)])
    for triangles in simplified(cape)[0].triangles[:6]:
        assert len(triangles) < len(front)
        assert trimesh.Trimesh(points, triangles, process=False).area == pytest.approx(2 * 0.6, rel=1e-3)
