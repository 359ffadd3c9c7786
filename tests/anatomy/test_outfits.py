"""Parts of one model on another, for good or on a live entity."""

import copy
import functools
import itertools
import json

import esper
import numpy as np
import pytest
import trimesh

from engine_plugin import (
    AnimationPlayer,
    Face,
    Material,
    Mesh,
    Model,
    ModelError,
    ModelWarning,
    Rig,
    Skeleton,
    SkinnedMesh,
    Transform,
    bundled_character,
    install,
    load_model,
    skinned_vertices,
    spawn,
    world_bounds,
)
from tests.support import corpus
from tests.support.corpus_humanoids import HUMANOIDS
from tests.support.layer_helpers import run
from tests.support.pictures import RED, Stage, quad
from tests.support.skeletons import disguised, transformed

SLOTS = "Head", "Body", "Legs", "Feet"
GODETTE = "vrm/Godette_vrm_v4.vrm"


@functools.cache
def runner(name):
    return corpus.load(f"modular/{name}.glb").with_clips(
        corpus.load(HUMANOIDS["quaternius"]).clips["Sprint_Loop"]
    )


def poses(model):
    clip = model.clips["Sprint_Loop"]
    return [clip.sample(time) for time in np.linspace(0, clip.duration, 6)]


def points(model, pose, word):
    names = np.repeat(
        [word in mesh.name for mesh in model.meshes], [len(mesh.positions) for mesh in model.meshes]
    )
    return model.vertices(pose)[names]


def widest_gap(model):
    """From the skull to each ankle: the longest stretch of bone about which no skin lies all round."""
    starts = np.cumsum([0, *(len(mesh.positions) for mesh in model.meshes)])
    faces = np.concatenate([mesh.triangles + at for mesh, at in zip(model.meshes, starts, strict=False)])
    widest = 0
    for pose, side in itertools.product(poses(model), ("left", "right")):
        corners = model.vertices(pose)[faces]
        for upper, lower in (
            ("head", "neck"),
            ("neck", "chest"),
            ("chest", "spine"),
            ("spine", "hips"),
            (f"{side}_lower_leg", f"{side}_foot"),
        ):
            a, b = pose.joint_position(upper), pose.joint_position(lower)
            along = (b - a) / np.linalg.norm(b - a)
            heights = (corners - a) @ along
            is_near = np.linalg.norm(np.cross(corners - a, along), axis=-1).max(axis=1) < (
                0.12 if "leg" in upper else 0.25
            )
            low, high = heights[is_near].min(axis=1), heights[is_near].max(axis=1)
            cuts = np.arange(0, np.linalg.norm(b - a) - 0.03 * ("leg" in upper), 0.002)
            widest = max(
                widest,
                0.002 * np.count_nonzero(((low <= cuts[:, None]) & (cuts[:, None] <= high)).sum(axis=1) < 8),
            )
    return widest


@pytest.mark.parametrize("slot", SLOTS)
@pytest.mark.parametrize(("wearer", "owner"), [("Worker", "Punk"), ("Punk", "Worker")])
def test_a_swapped_piece_moves_as_on_its_owner_and_leaves_no_gap(wearer, owner, slot):
    dressed = runner(wearer).with_parts(runner(owner), f"{owner}_{slot}", replace=f"{wearer}_{slot}")
    assert {mesh.name for mesh in dressed.meshes} == {
        f"{owner if one == slot else wearer}_{one}" for one in SLOTS
    }
    assert dressed.rig == runner(wearer).rig and not dressed.warnings
    for pose in poses(dressed):
        theirs = type(pose)(runner(owner).rig, pose.translations, pose.rotations, pose.scales)
        np.testing.assert_allclose(
            points(dressed, pose, owner), points(runner(owner), theirs, slot), atol=1e-4
        )
    assert widest_gap(dressed) == 0


@pytest.mark.parametrize("wearer", ["Worker", "Punk"])
@pytest.mark.parametrize(("piece", "slots"), [("scifi_torso", ["Body"]), ("witch_legs", ["Legs", "Feet"])])
def test_a_loose_piece_of_other_proportions_leaves_no_gap(wearer, piece, slots):
    replaced = [f"{wearer}_{slot}" for slot in slots]
    dressed = runner(wearer).with_parts(corpus.load(f"modular/{piece}.glb"), replace=replaced)
    assert widest_gap(dressed) == 0 and not dressed.warnings and len(dressed.rig) == len(runner(wearer).rig)
    bare = Model(dressed.rig, [mesh for mesh in dressed.meshes if wearer in mesh.name], dressed.clips)
    assert widest_gap(bare) > 0.05


@pytest.mark.parametrize(
    "change", [np.eye(3), np.diag([-1, 1, -1]), [[100, 0, 0], [0, 0, -100], [0, 100, 0]]]
)
def test_roles_match_a_skeleton_of_other_names_axes_and_units(change):
    model = bundled_character()
    rig = transformed(disguised(model.rig), change)
    order = [
        np.linalg.norm(rig.rest_pose.matrices[:, :3, 3] - np.dot(change, at), axis=1)
        for at in model.rig.rest_pose.matrices[:, :3, 3]
    ]
    slots = np.array([np.flatnonzero(gaps < 1e-4)[-1] for gaps in order])
    tunic = model.meshes[1]
    coat = Mesh(
        tunic.positions @ np.transpose(change),
        tunic.triangles,
        name="coat",
        joints=slots[tunic.joints],
        weights=tunic.weights,
    )
    dressed, pose = model.with_parts(Model(rig, [coat])), model.clips["Run"].sample(0.2)
    np.testing.assert_allclose(points(dressed, pose, "coat"), points(dressed, pose, "tunic"), atol=2e-3)


def test_a_part_that_was_bound_in_another_pose_lies_the_same():
    model = bundled_character()
    bound, tunic = model.clips["Wave"].sample(0), model.meshes[1]
    rigid = np.flatnonzero(tunic.weights[:, 0] > 0.999)
    rig = Rig(model.rig.names, model.rig.parents, bound.translations, bound.rotations)
    coat = Mesh(
        points(model, bound, "tunic"),
        tunic.triangles,
        name="coat",
        joints=tunic.joints,
        weights=tunic.weights,
    )
    dressed, pose = model.with_parts(Model(rig, [coat])), model.clips["Run"].sample(0.2)
    np.testing.assert_allclose(
        points(dressed, pose, "coat")[rigid], points(dressed, pose, "tunic")[rigid], atol=1e-4
    )


def test_joints_springs_morphs_and_expressions_come_along_and_survive_saving(tmp_path):
    godette = corpus.load(GODETTE)
    dressed = bundled_character().with_parts(godette, replace=["body", "face", "tunic"])
    dressed.save(tmp_path / "dressed.glb")
    model = load_model(tmp_path / "dressed.glb")
    assert len(model.rig.avatar.springs) == len(godette.rig.avatar.springs)
    assert dict(model.rig.humanoid) == dict(bundled_character().rig.humanoid)
    install()
    skeleton = Skeleton(model.rig)
    spawn(model, skeleton, face := Face(), play="Run")
    face["angry"] = 1
    run(0.5)
    hair = model.rig.index("HairBall_L")
    assert np.abs(skeleton.pose.rotations[hair] - model.rig.rest_pose.rotations[hair]).max() > 0.002
    assert skeleton.morph_weight("angled_eyebrows") == 1


@pytest.mark.parametrize("source", ["loose", "scenery", "knight"])
def test_a_helmet_goes_round_the_head_and_turns_with_it(source):
    worker = runner("Worker")
    if source == "loose":
        dressed = worker.with_parts(corpus.load("modular/Helmet1.glb"), joint="head")
    elif source == "scenery":
        helmet = corpus.load("modular/Helmet1.glb")
        places, parts = helmet.vertices(helmet.rig.rest_pose), []
        for mesh in helmet.meshes:
            own, places = np.split(places, [len(mesh.positions)])
            parts.append(Mesh(own, mesh.triangles, name="Helmet"))
        dressed = worker.with_parts(Model(meshes=parts), joint="head")
    else:
        dressed = worker.with_parts(corpus.load(HUMANOIDS["knight"]), "Knight_Helmet")
    helmet, head = (points(dressed, dressed.rig.rest_pose, word) for word in ("Helmet", "Worker_Head"))
    assert 1 < np.ptp(helmet[:, 0]) / np.ptp(head[:, 0]) < 1.7
    assert np.linalg.norm(helmet.mean(axis=0) - head.mean(axis=0)) < 0.1
    in_head = [
        np.linalg.solve(pose.joint_matrix("head"), [*points(dressed, pose, "Helmet")[0], 1])
        for pose in poses(dressed)
    ]
    assert np.ptp(in_head, axis=0).max() < 1e-6


def test_a_body_of_quite_other_proportions_is_warned_of():
    with pytest.warns(ModelWarning, match="'Worker' differ from its own by 3.%"):
        corpus.load(GODETTE).with_parts(runner("Worker"), "Worker_Body", "Worker_Feet")


def test_mistakes_are_named():
    model, box = bundled_character(), Model(meshes=[trimesh.creation.box()], name="crate")
    for mistake, message in (
        (lambda: model.with_parts(model, "tunik"), "Did you mean 'tunic'"),
        (lambda: model.with_parts(model, replace=["hat"]), "No part named 'hat'"),
        (lambda: model.with_parts("hat.glb"), "load_model"),
        (lambda: model.with_parts(box), "'crate' hangs from no joint.*joint=\"head\""),
        (lambda: model.with_parts(box, joint="horn"), "No joint named 'horn'"),
        (lambda: SkinnedMesh(model).take_off("hat"), "No part named 'hat'"),
    ):
        with pytest.raises((ModelError, KeyError, TypeError), match=message):
            mistake()
    assert [mesh.name for mesh in model.with_parts(model, "tunic").meshes][1::2] == [
        "tunic",
        "adventurer.tunic",
    ]


def test_a_live_entity_changes_clothes_while_its_clip_goes_on():
    install()
    worker, punk = runner("Worker"), runner("Punk")
    dressed = worker.with_parts(punk, "Punk_Legs", replace="Worker_Legs")
    entity, twin, plain = (spawn(model, play="Sprint_Loop") for model in (worker, dressed, worker))
    mesh = esper.component_for_entity(entity, SkinnedMesh)
    run(0.2)
    mesh.wear(corpus.load("modular/witch_legs.glb"), "Witch_Legs.001", replace="Worker_Legs")
    mesh.wear(punk, "Punk_Legs", replace="Witch_Legs.001")
    run(0.2)
    assert mesh.parts == ("Worker_Body", "Worker_Feet", "Worker_Head", "Punk_Legs")
    assert esper.component_for_entity(entity, AnimationPlayer).current.time == pytest.approx(0.4)
    np.testing.assert_allclose(skinned_vertices(entity), skinned_vertices(twin), atol=1e-5)
    np.testing.assert_allclose(world_bounds(entity), world_bounds(twin), atol=1e-5)
    mesh.hide("Punk_Legs")
    other = copy.deepcopy(mesh)
    other.show("Punk_Legs")
    other.set_state(json.loads(json.dumps(mesh.get_state())))
    assert (other.parts, other.hidden) == (mesh.parts, {"Punk_Legs"})
    mesh.take_off("Punk_Legs")
    np.testing.assert_array_equal(skinned_vertices(entity), skinned_vertices(plain))
    assert not mesh.hidden


def test_all_who_wear_a_part_draw_it_in_one_batch(window):
    stage, worker, punk = Stage(window), runner("Worker"), runner("Punk")
    calls = []
    for count in 1, 4:
        for worn in list(itertools.product((0, 1), repeat=4)) * count:
            spawn(worker, mesh := SkinnedMesh(worker), position=(0, -1, 0))
            for slot in itertools.compress(SLOTS, worn):
                mesh.wear(punk, f"Punk_{slot}", replace=f"Worker_{slot}")
        stage.shoot()
        calls.append(stage.plugin.stats.draw_calls)
    assert calls[0] == calls[1] <= len(worker.meshes) + len(punk.meshes)
    assert stage.plugin.stats[:2] == (80, 0)


def test_a_worn_part_is_drawn_at_once_with_the_look_of_its_wearer(window):
    stage, rig = Stage(window), Rig(["root", "arm"], [-1, 0], [(0, 0, 0), (0.5, 0, 0)])
    body = Model(rig, [quad(0.2, (-50, 0, 0), name="body", node=0)])
    mesh, skeleton = SkinnedMesh(body), Skeleton(rig)
    entity = esper.create_entity(Transform(), mesh, skeleton)
    stage.shoot()
    assert mesh.culled
    mesh.wear(Model(rig, [quad(0.2, name="glove", node=1)]))
    stage.plugin.draw()
    assert not mesh.culled
    for change, color in (
        (lambda: None, 1),
        (lambda: setattr(mesh, "tint", (1, 0.5, 0.5)), (1, 0.5, 0.5)),
        (lambda: mesh.set_material("glove", Material(color=RED)), RED),
        (lambda: mesh.hide("glove"), 0),
        (lambda: mesh.show("glove"), RED),
        (lambda: setattr(mesh, "visible", False), 0),
        (lambda: setattr(mesh, "visible", True), RED),
        (lambda: esper.delete_entity(entity), 0),
    ):
        change()
        stage.shoot().expect(0.5, 0, color)
