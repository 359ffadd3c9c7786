"""FBX files built here, against the format's formulas in plain float64."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from engine_plugin import ModelError, ModelWarning, load_model
from tests.support import fbx_files
from tests.support.fbx_files import (
    CONSTANT,
    CUBIC_AUTO,
    CUBIC_TCB,
    CUBIC_USER,
    SQUARE,
    Fbx,
    curve,
    layer,
    record,
)
from tests.support.gltf_files import image_file
from tests.support.sample_files import fbx_sample

ORDERS = ["XYZ", "XZY", "YZX", "YXZ", "ZXY", "ZYX"]


def moved(offset):
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix


def scaled(factors):
    return np.diag([*factors, 1.0])


def turned(degrees, order="XYZ"):
    matrix = np.eye(4)
    for axis in map("XYZ".index, order):
        i, j, angle, step = (axis + 1) % 3, (axis + 2) % 3, np.radians(degrees[axis]), np.eye(4)
        step[[i, i, j, j], [i, j, i, j]] = np.cos(angle), -np.sin(angle), np.sin(angle), np.cos(angle)
        matrix = step @ matrix
    return matrix


def at_rest(model):
    return model.vertices(model.rig.rest_pose)


def x_over_time(keys, times, start=0, stop=2, **options):
    file = Fbx()
    file.animate(
        file.take(start=start, stop=stop), file.node("a"), "Lcl Translation", X=curve(keys, **options)
    )
    clip = load_model(file.binary()).clips[0]
    return [clip.sample(time).joint_position("a")[0] for time in times]


def test_all_encodings_give_the_same_model():
    file = fbx_sample()
    first, *others = map(load_model, [file.ascii(), file.binary(), file.binary(7500), file.binary(order=">")])
    for model in others:
        assert model.rig == first.rig
        assert_allclose(
            model.vertices(model.clips[0].sample(0.7)), first.vertices(first.clips[0].sample(0.7))
        )
        assert model.meshes[0].material.texture.pixels[0, 0].tolist() == [255, 0, 0, 255]


@pytest.mark.parametrize("encode", [Fbx.ascii, Fbx.binary])
def test_version_5_says_how_to_export_again(encode):
    with pytest.raises(ModelError, match=r"version 5\.0 \(5000\).*export it again as FBX 2011"):
        load_model(encode(fbx_sample(), 5000))


@given(st.integers(0, 5), st.integers(0, 2**32 - 1))
def test_pivots_rotation_orders_and_geometric_transforms(order, seed):
    random = np.random.default_rng(seed)
    t, r_offset, r_pivot, s_offset, s_pivot, g_move = random.uniform(-2, 2, (6, 3))
    pre, r, post, g_turn = random.uniform(-180, 180, (4, 3))
    s, g_scale = random.uniform(0.5, 2, (2, 3))
    file = Fbx()
    node = file.node(
        "a",
        Lcl_Translation=t,
        Lcl_Rotation=r,
        Lcl_Scaling=s,
        PreRotation=pre,
        PostRotation=post,
        RotationOffset=r_offset,
        RotationPivot=r_pivot,
        ScalingOffset=s_offset,
        ScalingPivot=s_pivot,
        GeometricTranslation=g_move,
        GeometricRotation=g_turn,
        GeometricScaling=g_scale,
        RotationOrder=order,
    )
    file.mesh(node)
    file.node("child", node)
    model = load_model(file.binary())
    rotation = turned(pre) @ turned(r, ORDERS[order]) @ turned(post).T
    world = (
        moved(t + r_offset + r_pivot)
        @ rotation
        @ moved(s_offset + s_pivot - r_pivot)
        @ scaled(s)
        @ moved(-s_pivot)
    )
    assert_allclose(model.rig.rest_pose.joint_matrix("child"), world, atol=1e-9)
    mesh = world @ moved(g_move) @ turned(g_turn) @ scaled(g_scale)
    assert_allclose(at_rest(model), SQUARE @ mesh[:3, :3].T + mesh[:3, 3], atol=1e-5)


def test_pre_rotation_counts_only_while_rotation_is_active():
    file = Fbx()
    file.node("a", PreRotation=(90, 0, 0), Lcl_Rotation=(10, 20, 30), RotationOrder=5, RotationActive=0)
    assert_allclose(
        load_model(file.binary()).rig.rest_pose.joint_matrix("a"), turned((10, 20, 30)), atol=1e-9
    )


def stretching_arm(mode, stretch, at_rest=(1, 1, 1)):
    file = Fbx()
    arm = file.node("arm", Lcl_Rotation=(0, 30, 0), Lcl_Scaling=at_rest)
    hand = file.node(
        "hand",
        arm,
        Lcl_Translation=(1, 1, 0),
        Lcl_Rotation=(0, 0, 45),
        Lcl_Scaling=(1, 1, 2),
        InheritType=mode,
    )
    file.mesh(hand)
    if stretch:
        curves = {axis: curve({0: 1, 1: 2 * value - 1}) for axis, value in zip("XYZ", stretch, strict=True)}
        file.animate(file.take(), arm, "Lcl Scaling", **curves)
    return file


@pytest.mark.parametrize("stretch", [(3, 3, 3), (3, 1, 0.75)])
@pytest.mark.parametrize("mode", [0, 1, 2])
def test_scale_inheritance_at_rest_and_in_a_take(mode, stretch):
    parent, own = scaled(stretch), turned((0, 0, 45))
    linear = [own @ parent, parent @ own, own][mode] @ scaled((1, 1, 2))
    expected = turned((0, 30, 0)) @ moved(np.multiply(stretch, (1, 1, 0))) @ linear
    still = load_model(stretching_arm(mode, None, stretch).binary())
    assert_allclose(still.rig.rest_pose.joint_matrix("hand"), expected, atol=1e-9)
    assert len(still.rig) == (3 if mode != 1 and len(set(stretch)) > 1 else 2)
    # The character's own file has no helper, since only the clip stretches it.
    clip_file = load_model(stretching_arm(mode, stretch).binary())
    for model in (clip_file, load_model(stretching_arm(mode, None).binary()).with_clips_from(clip_file)):
        pose = model.clips[0].sample(0.5)
        assert_allclose(pose.joint_matrix("hand"), expected, atol=1e-3)
        assert_allclose(model.vertices(pose), SQUARE @ expected[:3, :3].T + expected[:3, 3], atol=1e-3)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"UnitScaleFactor": 1.0}, (0.01, 0.02, 0.03)),
        (
            {"UnitScaleFactor": 2.54, "UpAxis": 2, "FrontAxis": 1, "FrontAxisSign": -1},
            (0.0254, 0.0762, -0.0508),
        ),
        ({"FrontAxisSign": -1}, (1, 2, -3)),
    ],
)
def test_units_and_axes_become_metres_and_y_up(settings, expected):
    file = Fbx(**settings)
    joint = file.node("a", Lcl_Translation=(1, 0, 3))
    file.animate(file.take(), joint, "Lcl Translation", Y=curve({0: 0, 1: 2}))
    file.mesh(joint)
    file.skin(file.mesh(file.node("body"), np.add(SQUARE, (1, 0, 3))), (joint, [0], [1], (1, 0, 3)))
    model = load_model(file.binary())
    pose = model.clips[0].sample(1)
    assert_allclose([pose.joint_position("a"), *model.vertices(pose)[::4]], [expected] * 3, atol=1e-6)
    assert_allclose(np.abs(pose.scales), 1)


def test_blenders_root_scale_cancels_against_centimetres():
    file = Fbx(UnitScaleFactor=1.0)
    file.node(
        "bone", file.node("Armature", kind="Null", Lcl_Scaling=(100, 100, 100)), Lcl_Translation=(0, 2, 0)
    )
    assert_allclose(load_model(file.binary()).rig.rest_pose.joint_matrix("bone"), moved((0, 2, 0)))


def test_scale_multiplies_and_up_overrides():
    file = Fbx(UpAxis=2, FrontAxis=1, FrontAxisSign=-1)
    file.node("a", Lcl_Translation=(0, 0, 1))
    for options, expected in [({"scale": 2}, (0, 2, 0)), ({"up": "z"}, (0, 1, 0)), ({"up": "y"}, (0, 0, 1))]:
        assert_allclose(
            load_model(file.binary(), **options).rig.rest_pose.joint_position("a"), expected, atol=1e-9
        )


@pytest.mark.parametrize("degrees", [720, 1080])
def test_euler_keys_turn_as_often_as_they_say(degrees):
    file = Fbx()
    file.animate(file.take(), file.node("a"), "Lcl Rotation", Y=curve({0: 0, 1: degrees}))
    clip = load_model(file.binary()).clips[0]
    for time in np.linspace(0, 1, 14):
        assert_allclose(clip.sample(time).joint_matrix("a"), turned((0, degrees * time, 0)), atol=1e-3)


def test_only_y_and_z_keyed_at_different_times():
    file = Fbx()
    curves = {"Y": curve({0: 0, 0.6: 120}), "Z": curve({0.2: 10, 1: -150})}
    file.animate(file.take(), file.node("a"), "Lcl Rotation", {"X": 40}, **curves)
    clip = load_model(file.ascii()).clips[0]
    for time in np.linspace(0, 1, 24):
        angles = 40, np.interp(time, (0, 0.6), (0, 120)), np.interp(time, (0.2, 1), (10, -150))
        assert_allclose(clip.sample(time).joint_matrix("a"), turned(angles), atol=1e-3)


def test_sampled_angles_that_wrap_do_not_spin_between_frames():
    file = Fbx()
    file.animate(file.take(), file.node("a"), "Lcl Rotation", Z=curve({0: 170, 1 / 30: -170}))
    assert_allclose(
        load_model(file.binary()).clips[0].sample(1 / 60).joint_matrix("a"), turned((0, 0, 180)), atol=1e-3
    )


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"flags": CONSTANT}, [0, 0, 1, 1]),
        ({"flags": CONSTANT | 0x100}, [1, 1, 3, 3]),
        ({}, [0.5, 0.999, 1.002, 2]),
        # Hermite curves, whose middle is the mean plus an eighth of the difference of the slopes.
        ({"flags": CUBIC_USER, "data": (4, 0, 0, 0)}, [1, 1, 1.004, 2.5]),
        ({"flags": CUBIC_AUTO}, [0.4375, 0.9985, 1.0015, 1.9375]),
        ({"flags": CUBIC_AUTO | 0x6000}, [0.3125, 0.9985, 1.0015, 2.1875]),
        ({"flags": CUBIC_TCB, "data": (0.5, 0, 0, 0)}, [0.46875, 0.99925, 1.00075, 1.96875]),
    ],
)
def test_key_interpolation(options, expected):
    assert_allclose(x_over_time({0: 0, 1: 1, 2: 3}, [0.5, 0.999, 1.001, 1.5], **options), expected, atol=3e-4)


def test_a_key_that_holds_the_next_value_does_not_reach_back():
    assert x_over_time({1: 5, 2: 7}, [0.5, 1.5], flags=CONSTANT | 0x100) == [5, 7]


def test_weighted_tangents_bend_time():
    u = np.linspace(0, 1, 9)
    times = 3 * (1 - u) ** 2 * u * 0.8 + 3 * (1 - u) * u * u * 0.9 + u**3
    data = (0, 0, fbx_files.weights(0.8, 0.1), 0)
    assert_allclose(
        x_over_time({0: 0, 1: 1}, times, flags=CUBIC_USER | 0x3000000, data=data),
        u * u * (3 - 2 * u),
        atol=3e-4,
    )


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("C", [0, 1, 1]),
        ("R", [0.25, 0.25, 0.25]),
        ("M", [0.75, 0.75, 0.25]),
        ("A", [-0.75, 1.25, 2.25]),
        ("K", [-0.75, 1.25, 2.25]),
    ],
)
def test_curves_go_on_beyond_their_keys(mode, expected):
    assert_allclose(
        x_over_time({1: 0, 2: 1}, [0.25, 2.25, 3.25], stop=4, before=mode, after=mode), expected, atol=1e-6
    )


def test_takes_run_over_their_span_and_the_default_is_the_first_with_motion():
    file = Fbx(TimeMode=11)
    file.take("Take 001")
    file.animate(file.take("mixamo.com", 2, 3), file.node("a"), "Lcl Translation", X=curve({0: 0, 10: 10}))
    clips = load_model(file.binary()).clips
    assert [(clip.name, clip.duration, len(clip.channels)) for clip in clips] == [
        ("Take 001", 1, 0),
        ("mixamo.com", 1, 1),
    ]
    assert (clips.default, clips[1].frame_rate) == (clips[1], 24)
    assert [clips[1].sample(time).joint_position("a")[0] for time in (0, 0.5, 5)] == [2, 2.5, 3]


@pytest.mark.parametrize(
    ("mode", "x", "angles"), [(0, 4, [(40, 0, 0), (0, 30, 0)]), (1, 6, [(0, 60, 0)]), (2, 3.5, None)]
)
def test_animation_layers(mode, x, angles):
    file = Fbx()
    node, base = file.node("a"), file.take()
    upper = file.add("AnimationLayer", to=file.stack, BlendMode=mode, Weight=50.0)
    for target, position, axes in ((base, 1, {"X": curve({0: 40})}), (upper, 6, {"Y": curve({0: 60})})):
        file.animate(target, node, "Lcl Translation", X=curve({0: position}))
        if angles:
            file.animate(target, node, "Lcl Rotation", **axes)
    expected = np.linalg.multi_dot([moved((x, 0, 0)), np.eye(4), *map(turned, angles or ())])
    assert_allclose(load_model(file.binary()).clips[0].sample(0).joint_matrix("a"), expected, atol=1e-6)


@pytest.mark.parametrize("is_indexed", [False, True])
@pytest.mark.parametrize(
    ("mapping", "rows", "vertices"),
    [
        ("ByPolygonVertex", [0, 1, 2, 3, 4, 5], 6),
        ("ByVertice", [0, 1, 2, 0, 2, 3], 4),
        ("ByPolygon", [0, 0, 0, 1, 1, 1], 6),
        ("AllSame", [0] * 6, 4),
    ],
)
def test_every_mapping_mode_and_welding(mapping, rows, vertices, is_indexed):
    count = max(rows) + 1
    values = np.random.default_rng(1).uniform(0.1, 1, (count, 4))
    stored, indices = (values[::-1], range(count)[::-1]) if is_indexed else (values, None)
    kinds = ("Normal", "Normals", 3), ("UV", "UV", 2), ("Color", "Colors", 4)
    file = Fbx()
    layers = [layer(kind, name, stored[:, :width], mapping, indices) for kind, name, width in kinds]
    file.mesh(file.node("a"), SQUARE, [(0, 1, 2), (0, 2, 3)], *layers)
    (mesh,) = load_model(file.binary()).meshes
    corners, wanted = mesh.triangles.ravel(), values[rows]
    assert len(mesh.positions) == vertices
    assert_allclose(
        mesh.normals[corners], wanted[:, :3] / np.linalg.norm(wanted[:, :3], axis=1)[:, None], atol=1e-6
    )
    assert_allclose(mesh.uvs[corners], wanted[:, :2] * (1, -1) + (0, 1), atol=1e-6)
    assert_allclose(mesh.colors[corners, :3], ((wanted[:, :3] + 0.055) / 1.055) ** 2.4, atol=1e-6)


def signed_areas(points):
    file = Fbx()
    file.mesh(file.node("a"), points, [range(len(points))])
    (mesh,) = load_model(file.binary()).meshes
    a, b, c = mesh.positions[mesh.triangles.T].astype(float)
    return np.cross(b - a, c - a) / 2


@given(st.lists(st.integers(1, 40), min_size=4, max_size=30), st.integers(0, 2), st.sampled_from([1, -1]))
def test_concave_polygons_are_covered_exactly(radii, axis, side):
    outline = radii * np.exp(2j * np.pi * side * np.arange(len(radii)) / len(radii))
    areas = side * signed_areas(np.roll([(z.real, z.imag, 0) for z in outline], axis, axis=1))[:, axis - 1]
    assert areas.min() > -1e-3
    assert areas.sum() == pytest.approx(abs((outline.conj() * np.roll(outline, -1)).imag.sum()) / 2, rel=1e-5)


def test_a_polygon_with_a_bridged_hole():
    ring = [(0, 0), (3, 0), (3, 3), (0, 3), (0, 0), (1, 1), (1, 2), (2, 2), (2, 1), (1, 1)]
    assert np.abs(signed_areas([(x, y, 0) for x, y in ring])).sum() == 8


def test_a_mirroring_geometric_transform_keeps_faces_outward():
    file = Fbx()
    file.mesh(
        file.node("a", GeometricScaling=(1, 1, -1)),
        SQUARE,
        [range(4)],
        layer("Normal", "Normals", [0, 0, 1], "AllSame"),
    )
    (mesh,) = load_model(file.binary()).meshes
    a, b, c = mesh.positions[mesh.triangles.T]
    assert_allclose([*np.cross(b - a, c - a), mesh.normals[0]], [(0, 0, -1)] * 3)


@pytest.mark.parametrize("count", [5, 6, 10])
def test_the_strongest_eight_weights_are_kept_and_loose_points_stay_with_the_mesh(count):
    file = Fbx()
    joints = [file.node(f"j{n}", Lcl_Translation=(0, 0, n)) for n in range(1, count + 1)]
    geometry = file.mesh(file.node("body", kind="Mesh", Lcl_Translation=(7, 0, 0)))
    file.skin(geometry, *((joint, [0], [n], (0, 0, 0)) for n, joint in enumerate(joints, 1)))
    model, kept = load_model(file.binary()), np.arange(1, count + 1)[-8:]
    assert_allclose(at_rest(model)[:2], [(0, 0, (kept * kept).sum() / kept.sum()), (8, 0, 0)], rtol=1e-6)
    assert (model.weights_per_vertex, len(model.rig.bones)) == (len(kept), count)


def test_blend_shapes_pass_through_their_in_betweens():
    file = Fbx()
    shapes = {25: ([0], [(0, 0, 1)]), 100: ([0], [(0, 4, 0)])}
    slider = file.slider(file.mesh(file.node("face")), "blendShape1.smile", shapes, percent=12.5)
    file.animate(file.take(), slider, "DeformPercent", DeformPercent=curve({0: 0, 1: 100}))
    model = load_model(file.binary())
    assert [morph.name for morph in model.rig.morphs] == ["smile@25", "smile"]
    assert_allclose(at_rest(model)[0], (0, 0, 0.5))
    found = [model.vertices(model.clips[0].sample(time))[0] for time in (0, 0.25, 0.625, 1)]
    assert_allclose(found, [(0, 0, 0), (0, 0, 1), (0, 2, 0.5), (0, 4, 0)], atol=3e-3)


def test_materials_split_a_mesh_and_textures_are_found_by_name(tmp_path):
    file = Fbx()
    node = file.node("a")
    file.mesh(node, SQUARE, [(0, 1, 2), (0, 2, 3)], layer("Material", "Materials", [1, 0], "ByPolygon"))
    file.add("Material", "glass", to=node, DiffuseColor=(0, 0, 1), DiffuseFactor=0.5, Opacity=0.25)
    path = record("FileName", "C:\\Users\\artist\\Skin.TGA")
    file.add(
        "Texture",
        "",
        "",
        path,
        to=file.add("Material", "skin", to=node),
        on="DiffuseColor",
        Scaling=(2, 3, 1),
    )
    (tmp_path / "a.fbx").write_bytes(file.binary())
    with pytest.warns(ModelWarning, match=r"Skin\.TGA"):
        assert load_model(tmp_path / "a.fbx").meshes[1].material.texture is None
    (tmp_path / "a.fbm").mkdir()
    (tmp_path / "a.fbm" / "skin.tga").write_bytes(image_file("TGA"))
    glass, skin = load_model(tmp_path / "a.fbx").meshes
    assert (glass.material.color, glass.material.alpha_mode) == ((0, 0, 0.5, 0.25), "blend")
    assert skin.positions.tolist() == [[0, 0, 0], [1, 0, 0], [1, 1, 0]]
    assert (skin.material.color, skin.material.texture.offset) == ((1, 1, 1, 1), (0, -2))
