"""The ground and the size of a character that rests above its floor, or holds something large."""

import esper
import numpy as np
import pytest

import engine_plugin
from engine_plugin import Channel, Clip, Idle, Mesh, Model, ProceduralPose, Rig, retarget
from tests.support.bodies import FRAMES, box, boxes, exported, skinned, soles, striding
from tests.support.skeletons import MIXAMO, Y, build

PLAIN = build(MIXAMO)[0]
WALK = exported(striding(PLAIN), axes=0, rename=True)


def hovering(height, floor=0.0, *, has_clips=True):
    """It rests `height` above the floor that its own clips stand on."""
    translations = np.array(PLAIN.rest_pose.translations)
    translations[PLAIN.index("hips")] += (floor + height) * Y
    rig = Rig(PLAIN.names, PLAIN.parents, translations)
    keys = [
        c._replace(values=c.values + floor * Y) if c.path == "translation" else c
        for c in striding(PLAIN).channels
    ]
    return Model(rig, boxes(rig, floor=floor + height), [Clip("own", rig, keys)] * has_clips)


def lower_sole(model, clip):
    return soles(model, clip, FRAMES[::6])[..., 1].min(axis=(1, 2))


@pytest.mark.parametrize(
    ("height", "floor"),
    [(0.07, 0), (0.15, 0), (0.4, 0), (1.5, 0), (-0.2, 0), (-0.98, 0), (0, -0.98), (0.3, -0.98)],
)
def test_retargeted_clips_stand_on_the_floor_of_the_characters_own(height, floor):
    model = hovering(height, floor)
    assert lower_sole(model, retarget(WALK, model.rig)) == pytest.approx(floor, abs=0.005)
    assert model.rig.humanoid.size == pytest.approx(1.8, abs=0.02)


@pytest.mark.parametrize("height", [0.1, 0.35, -0.5])
def test_the_clips_of_such_a_character_stand_on_the_floor_of_another(height):
    model = skinned()
    assert lower_sole(model, model.with_clips(hovering(height).clips[0]).clips["own"]) == pytest.approx(
        0, abs=0.005
    )


def test_without_clips_a_character_a_little_above_the_origin_stands_on_it():
    model = hovering(0.22, has_clips=False)
    assert lower_sole(model, retarget(WALK, model.rig)) == pytest.approx(0, abs=0.005)


def test_a_character_whose_only_clip_flies_keeps_the_floor_of_its_rest_pose():
    flying = Clip("fly", PLAIN, [Channel("hips", "translation", [0, 1], [(0, 1.6, 0), (0, 1.62, 0)])])
    model = Model(PLAIN, boxes(PLAIN), [flying])
    assert lower_sole(model, retarget(WALK, model.rig)) == pytest.approx(0, abs=0.005)


@pytest.mark.parametrize("height", [0.18, 0.45])
def test_idle_stands_on_that_floor_too(height):
    engine_plugin.install()
    entity = engine_plugin.spawn(hovering(height), ProceduralPose(Idle()))
    esper.process(0.3)
    assert engine_plugin.skinned_vertices(entity)[:, 1].min() == pytest.approx(0, abs=0.01)


PROPS = {
    "an axe, raised": ("right_hand", (-0.8, 1.2, -0.3), (-0.76, 7, 0.3)),
    "a pike through the floor": ("left_hand", (0.74, -2, -0.02), (0.78, 5, 0.02)),
    "a banner on the back": ("chest", (-0.4, 1, -0.2), (0.4, 5, -0.18)),
    "a pole on the head": ("head", (-0.02, 1.7, -0.02), (0.02, 4, 0.02)),
    "a hammer on the root": ("Armature", (1, -1, -1), (3, 6, 1)),
}


@pytest.mark.parametrize("is_rigid", [False, True])
@pytest.mark.parametrize("prop", PROPS)
def test_a_large_prop_changes_neither_size_nor_ground(prop, is_rigid):
    joint, low, high = PROPS[prop]
    mesh = box(PLAIN, joint, low, high)
    if is_rigid:
        mesh = Mesh(
            mesh.positions - PLAIN.rest_pose.joint_position(joint), mesh.triangles, node=PLAIN.index(joint)
        )
    model = Model(PLAIN, [*boxes(PLAIN), mesh])
    assert model.rig.humanoid.size == pytest.approx(1.8, abs=0.02)
    assert lower_sole(model, retarget(WALK, model.rig)) == pytest.approx(0, abs=0.005)


def test_an_axe_in_the_bodys_own_mesh_on_a_hand_that_rests_low():
    parts = [*boxes(PLAIN), box(PLAIN, "right_hand", (-0.8, -3, -0.5), (-0.74, 6, 0.5))]
    starts = np.cumsum([0, *(len(part.positions) for part in parts)])
    points, joints = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("positions", "joints")
    )
    faces = np.concatenate([part.triangles + start for part, start in zip(parts, starts, strict=False)])
    model = Model(PLAIN, [Mesh(points, faces, joints=joints, weights=np.ones(joints.shape))])
    clip = retarget(WALK, model.rig)
    assert model.rig.humanoid.size == pytest.approx(1.8, abs=0.02)
    assert model.vertices(clip.sample(0.3))[: starts[2], 1].min() == pytest.approx(0, abs=0.005)
