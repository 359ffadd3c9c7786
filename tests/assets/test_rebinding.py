"""`Model(rig, meshes)` with the meshes of another file."""

import pickle

import numpy as np
import pytest

from engine_plugin import Mesh, Model, ModelWarning, Pose, Rig, bundled_character, load_model, retarget
from tests.support import corpus
from tests.support.bodies import box, boxes, farthest, striding
from tests.support.skeletons import MIXAMO, OTHERS, build, disguised, from_matrices

PLAIN = build(MIXAMO)[0]
POSE = striding(PLAIN).sample(0.4)


@pytest.fixture(scope="module")
def filed(tmp_path_factory):
    """A body with a rigid hat, as it comes out of a file."""
    hat = Mesh(0.1 * np.eye(3), [[0, 1, 2]], node=PLAIN.index("head"), name="hat")
    path = tmp_path_factory.mktemp("rebinding") / "body.glb"
    Model(PLAIN, [*boxes(PLAIN), hat]).save(path)
    return load_model(path)


def shuffled(rig, seed):
    """The same skeleton with its joints in another order, parents first."""
    rng, order = np.random.default_rng(seed), []
    while len(order) < len(rig):
        free = [j for j in range(len(rig)) if j not in order and rig.parents[j] in (-1, *order)]
        order.append(int(rng.choice(free)))
    parents = [order.index(rig.parents[j]) if rig.parents[j] >= 0 else -1 for j in order]
    rest = rig.rest_pose
    names = [rig.names[j] for j in order]
    return Rig(names, parents, rest.translations[order], rest.rotations[order], rest.scales[order])


def moved_like(rig, size=1.0):
    """The pose in which each joint of `rig` has moved as its namesake has in `POSE`."""
    order, scale = [PLAIN.index(name) for name in rig.names], np.diag([size, size, size, 1])
    moves = scale @ (POSE.matrices @ np.linalg.inv(PLAIN.rest_pose.matrices))[order] @ np.linalg.inv(scale)
    local = from_matrices(rig, moves @ rig.rest_pose.matrices).rest_pose
    return Pose(rig, local.translations, local.rotations, local.scales, local.morph_weights)


def expected(filed):
    return filed.vertices(moved_like(filed.rig))


@pytest.mark.parametrize("seed", range(4))
def test_joints_are_found_by_name_in_any_order_and_with_any_axes(filed, seed):
    rig = shuffled(PLAIN, seed)
    rig = disguised(rig, seed, rename=False) if seed % 2 else rig
    model = Model(rig, filed.meshes)
    assert farthest(model.vertices(moved_like(rig)), expected(filed)) < 1e-4 and model.warnings == ()


def test_a_rig_in_other_units(filed):
    rig = shuffled(Rig(PLAIN.names, PLAIN.parents, PLAIN.rest_pose.translations * 100), 0)
    assert farthest(Model(rig, filed.meshes).vertices(moved_like(rig, 100)), 100 * expected(filed)) < 0.01


def test_meshes_remember_their_rig_through_a_pickle_a_second_move_and_a_file(filed, tmp_path):
    first = Model(shuffled(PLAIN, 1), pickle.loads(pickle.dumps(filed)).meshes)
    Model(shuffled(PLAIN, 2), first.meshes).save(tmp_path / "moved.glb")
    model = load_model(tmp_path / "moved.glb")
    ours = model.vertices(moved_like(model.rig))
    assert np.linalg.norm(ours[:, None] - expected(filed), axis=2).min(axis=1).max() < 1e-4


def test_a_missing_joint_is_named_and_its_skin_follows_the_one_above(filed):
    rig = build(MIXAMO.replace(" > mixamorig:Head head* > mixamorig:HeadTop_End crown", ""))[0]
    with pytest.warns(ModelWarning, match="lacks their joints 'mixamorig:Head'"):
        model = Model(rig, filed.meshes)
    assert farthest(model.vertices(moved_like(rig)), expected(filed)) < 1e-4 and len(model.warnings) == 1


def test_other_proportions_are_warned_of(filed):
    rig = Rig(PLAIN.names, PLAIN.parents, PLAIN.rest_pose.translations * (2, 0.6, 1))
    with pytest.warns(ModelWarning, match=r"differ from this rig's by \d+%"):
        Model(rig, filed.meshes)


def test_another_creature_is_warned_of(filed):
    with pytest.warns(ModelWarning, match="made for (another|a) skeleton"):
        Model(build(OTHERS["spider"])[0], filed.meshes)


def test_indices_hold_for_a_renamed_rig_and_for_meshes_made_in_code(filed):
    rest = filed.rig.rest_pose
    renamed = Rig([f"n{j}" for j in range(len(filed.rig))], filed.rig.parents, rest.translations)
    assert Model(renamed, filed.meshes).meshes == filed.meshes
    mesh = box(PLAIN, "head", (0, 0, 0), (1, 1, 1))
    assert Model(shuffled(PLAIN, 0), [mesh]).meshes == (mesh,)


def test_real_parts_move_on_another_characters_rig_as_on_their_own():
    worker, punk = corpus.load("modular/Worker.glb"), corpus.load("modular/Punk.glb")
    rig = shuffled(worker.rig, 0)
    clip = retarget(bundled_character().clips["Run"], punk.rig)
    ours = Model(rig, punk.meshes).vertices(clip.bind(rig).sample(0.3))
    assert farthest(ours, punk.vertices(clip.sample(0.3))) < 1e-3
