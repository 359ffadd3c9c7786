"""The vertex shader's own output, read back, against `skinned_vertices` and closed forms."""

import esper
import numpy as np
import pytest

from engine_plugin import (
    Channel,
    Clip,
    Mesh,
    Model,
    Morph,
    MorphTarget,
    Rig,
    Skeleton,
    SkinnedMesh,
    Transform,
    install,
    skinned_vertices,
    spawn,
    world_bounds,
)
from engine_plugin.render.canvas import gpu_vertices
from tests.support import corpus
from tests.support.rigs import X, turn

MODES = [(weights, skinning) for weights in (1, 2, 4, 8) for skinning in ("linear", "dual_quaternion")]


def assert_agrees(plugin, entity, size):
    miss = np.linalg.norm(gpu_vertices(plugin, entity)[0] - skinned_vertices(entity), axis=1).max()
    assert miss < 1e-4 * size


def random_model(seed, morphs=0, scaled=True):
    """Ten joints, eight weights on each vertex, a rigid part, and a clip that moves everything."""
    random, joints, count = np.random.default_rng(seed), 10, 90
    rig = Rig(
        [f"j{j}" for j in range(joints)],
        [random.integers(-1, j) for j in range(joints)],
        random.normal(0, 0.3, (joints, 3)),
        morphs=[Morph(f"m{m}", 0) for m in range(morphs)],
    )
    moves = [random.normal(0, 0.05, (count, 3)) * (random.random((count, 1)) < 0.6) for _ in range(morphs)]
    skinned = Mesh(
        random.normal(size=(count, 3)),
        np.arange(count).reshape(-1, 3),
        joints=[random.permutation(joints)[:8] for _ in range(count)],
        weights=random.random((count, 8)),
        morph_targets=[MorphTarget(morph, move) for morph, move in enumerate(moves)],
    )
    channels = [Channel(j, "rotation", [0], [(*random.normal(0, 0.4, 3), 1)]) for j in range(joints)]
    if scaled:
        channels += [Channel(j, "scale", [0], [random.uniform(0.7, 1.4, 3)]) for j in range(joints)]
    rigid = Mesh(np.eye(3), [(0, 1, 2)], node=joints - 1)
    return Model(rig, [skinned, rigid], [Clip("pose", rig, channels)])


@pytest.mark.parametrize(
    ("file", "clip"),
    [
        ("gltf/Knight.glb", "Running_A"),
        ("gltf/RecursiveSkeletons.glb", 0),
        ("gltf/phoenix_bird.glb", 0),
        ("gltf/RobotExpressive.glb", "Dance"),
        ("gltf/AnimatedMorphCube/AnimatedMorphCube.gltf", 0),
        ("fbx/animation_with_skeleton.fbx", 0),
    ],
)
def test_real_models_agree_in_every_mode(window, file, clip):
    plugin, model = install(window), corpus.load(file)
    spawn(model, play=clip)  # so that the palette under test is not the first
    entity = spawn(model, play=clip, position=np.array([1, 2, 3]) * model.size, rotation=turn(X, 30))
    mesh, rest = esper.component_for_entity(entity, SkinnedMesh), skinned_vertices(entity)
    esper.process(0.37 * model.clips[clip].duration)
    assert np.abs(skinned_vertices(entity) - rest).max() > 0.01 * model.size
    for mesh.weights_per_vertex, mesh.skinning in MODES:
        assert_agrees(plugin, entity, model.size)


@pytest.mark.parametrize(("weights", "skinning"), MODES)
def test_random_models_agree_and_stay_within_their_bounds(window, weights, skinning):
    plugin = install(window)
    for seed in range(6):
        model, random = random_model(seed, morphs=3), np.random.default_rng(seed)
        mesh = SkinnedMesh(model, weights_per_vertex=weights, skinning=skinning)
        placed = Transform(random.normal(size=3), random.normal(size=4), random.uniform(-2, 2, 3))
        entity = spawn(model, mesh, placed, play="pose")
        mesh.set_morph(seed % 3, random.uniform(-3, 3))
        esper.process(0)
        assert_agrees(plugin, entity, model.size)
        (low, high), points = world_bounds(entity), skinned_vertices(entity)
        assert (points >= low - 1e-5).all() and (points <= high + 1e-5).all()


@pytest.mark.parametrize("count", [1, 2, 4, 8])
def test_the_strongest_weights_are_kept_and_renormalised(window, count):
    """Joint j moves by j along X, and has weight j + 1."""
    plugin, rig = install(window), Rig([f"j{j}" for j in range(8)], [-1] * 8)
    part = Mesh(np.zeros((3, 3)), [(0, 1, 2)], joints=[range(8)] * 3, weights=[range(1, 9)] * 3)
    clip = Clip("apart", rig, [Channel(j, "translation", [0], [(j, 0, 0)]) for j in range(8)])
    model = Model(rig, [part], [clip])
    assert SkinnedMesh(model).weights_per_vertex == 8
    entity = spawn(model, SkinnedMesh(model, weights_per_vertex=count), play="apart")
    esper.process(0)
    kept = np.arange(8)[-count:]
    wanted = [(np.average(kept, weights=kept + 1), 0, 0)] * 3
    np.testing.assert_allclose(gpu_vertices(plugin, entity)[0], wanted, atol=1e-5)
    np.testing.assert_allclose(skinned_vertices(entity), wanted, atol=1e-5)


@pytest.mark.parametrize(("skinning", "radius"), [("linear", 0.5), ("dual_quaternion", 1.0)])
def test_a_twisted_limb_keeps_its_volume_with_dual_quaternions(window, skinning, radius):
    """A ring of radius 1 hangs evenly between two joints, and one twists 120 degrees. cos 60 is 0.5."""
    plugin, rig = install(window), Rig(["elbow", "wrist"], [-1, 0], [(0, 0, 0), (2, 0, 0)])
    angles = np.radians([0, 120, 240])

    def ring(turned, size):
        return np.column_stack([np.ones(3), size * np.cos(angles + turned), size * np.sin(angles + turned)])

    outward = ring(0, 1) - X
    part = Mesh(ring(0, 1), [(0, 1, 2)], normals=outward, joints=[(0, 1)] * 3, weights=[(1, 1)] * 3)
    model = Model(rig, [part], [Clip("twist", rig, [Channel("wrist", "rotation", [0], [turn(X, 120)])])])
    entity = spawn(model, SkinnedMesh(model, skinning=skinning), play="twist")
    esper.process(0)
    positions, normals = gpu_vertices(plugin, entity)
    np.testing.assert_allclose(positions, ring(np.pi / 3, radius), atol=1e-5)
    np.testing.assert_allclose(skinned_vertices(entity), ring(np.pi / 3, radius), atol=1e-5)
    np.testing.assert_allclose(normals, ring(np.pi / 3, 1) - X, atol=1e-5)


@pytest.mark.parametrize("morphs", [52, 300])
def test_many_morphs_follow_clips_and_names(window, morphs):
    plugin, model, random = install(window), random_model(1, morphs), np.random.default_rng(2)
    weights = random.uniform(-1, 1, morphs)
    keys = [Channel(f"m{m}", "morph", [0, 1], [0, 2 * weight]) for m, weight in enumerate(weights)]
    mesh = SkinnedMesh(model)
    entity = spawn(model, mesh, play=Clip("face", model.rig, keys))
    esper.process(0.5)
    part = model.meshes[0]

    def check(weights):
        wanted = part.positions + np.tensordot(weights, [t.positions for t in part.morph_targets], 1)
        np.testing.assert_allclose(gpu_vertices(plugin, entity)[0][:90], wanted, atol=1e-4)
        assert_agrees(plugin, entity, model.size)

    check(weights)
    mesh.set_morph("m51", 3)
    check(np.where(np.arange(morphs) == 51, 3, weights))
    mesh.set_morph("m51", None)
    check(weights)


def test_morph_offsets_that_fill_more_than_one_texture_layer(window):
    """A layer holds 2**19 offsets."""
    plugin, count, morphs = install(window), 9000, 60
    rig, random = (
        Rig(["root"], [-1], morphs=[Morph(f"m{m}", 0, 0.5) for m in range(morphs)]),
        np.random.default_rng(0),
    )
    moves = random.normal(0, 0.1, (morphs, count, 3))
    targets = [MorphTarget(morph, move) for morph, move in enumerate(moves)]
    entity = spawn(Model(rig, [Mesh(np.zeros((count, 3)), [(0, 1, 2)], morph_targets=targets)]))
    np.testing.assert_allclose(gpu_vertices(plugin, entity)[0], 0.5 * moves.sum(axis=0), atol=1e-5)


def test_morphs_turn_normals(window):
    plugin, rig = install(window), Rig(["root"], [-1], morphs=[Morph("lean", 0, 0.75)])
    target = MorphTarget(0, np.zeros((3, 3)), [(1, 0, 0)] * 3)
    entity = spawn(
        Model(rig, [Mesh(np.eye(3), [(0, 1, 2)], normals=[(0, 0, 1)] * 3, morph_targets=[target])])
    )
    np.testing.assert_allclose(gpu_vertices(plugin, entity)[1], [(0.6, 0, 0.8)] * 3, atol=1e-5)


@pytest.mark.parametrize("skinning", ["linear", "dual_quaternion"])
@pytest.mark.parametrize("on_joint", [False, True])
@pytest.mark.parametrize("scale", [(3, 1, 0.5), (-1, 1, 1), (-2, -1, -4), (1e-4, 2e-4, 1e-4), (1e4, 1, 1)])
def test_normals_stay_perpendicular_under_any_scale(window, scale, on_joint, skinning):
    plugin, rig = install(window), Rig(["a", "b"], [-1, 0])
    part = Mesh(
        np.eye(3), [(0, 1, 2)], normals=[np.ones(3) / 3**0.5] * 3, joints=[(0, 1)] * 3, weights=[(1, 1)] * 3
    )
    model, skeleton = Model(rig, [part]), Skeleton(rig)
    entity = spawn(model, skeleton, SkinnedMesh(model, skinning=skinning), scale=1 if on_joint else scale)
    esper.process(0)
    if on_joint:
        skeleton.set_joint("a", scale=scale)
    wanted = 1 / np.array(scale)  # the inverse transpose of a diagonal matrix
    np.testing.assert_allclose(
        gpu_vertices(plugin, entity)[1], [wanted / np.linalg.norm(wanted)] * 3, atol=1e-5
    )
