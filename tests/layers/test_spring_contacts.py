"""Spring chains among shapes, and linked to each other."""

import copy
import json
import math

import esper
import numpy as np
import pytest

from engine_plugin import (
    BodyShapes,
    Capsule,
    CharacterMover,
    JointOffset,
    Locomotion,
    Model,
    Plane,
    ProceduralPose,
    Rig,
    Skeleton,
    Sphere,
    SpringChain,
    install_gameplay,
    spawn,
)
from tests.support.layer_helpers import SPACES, TAIL, character, positions, run, transform_of
from tests.support.skeletons import disguised, transformed
from tests.support.victims import body, depth_inside

HEAVY = {"gravity": (0, -60, 0), "frequency": 1}


def skirt(count=8):
    """Chains of two bones that hang from a ring."""
    names, parents, places = ["waist"], [-1], [(0, 1, 0)]
    for chain, angle in enumerate(np.arange(count) * math.tau / count):
        out = np.array([math.sin(angle), 0, math.cos(angle)])
        names += [f"{chain}_{bone}" for bone in range(3)]
        parents += [0, len(parents), len(parents) + 1]
        places += [0.2 * out, *[0.04 * out - (0, 0.3, 0)] * 2]
    return Model(Rig(names, parents, places)), [f"{chain}_0" for chain in range(count)]


def test_a_tail_lies_on_a_plane_and_over_a_sphere():
    _, free = character(SpringChain("a", **HEAVY), model=TAIL)
    _, flat = character(
        SpringChain("a", **HEAVY, radius=0.05, colliders=[Plane(None, (0, 0.8, 0))]), model=TAIL
    )
    _, draped = character(
        SpringChain("a", **HEAVY, colliders=[Sphere("base", (0, 0.7, -0.4), 0.25)]), model=TAIL
    )
    run(4)
    assert (
        positions(free)[-1, 1] < 0.5 and np.linalg.norm(positions(free) - (0, 0.7, -0.4), axis=1).min() < 0.2
    )
    assert positions(flat)[:, 1].min() == pytest.approx(0.85, abs=0.005)
    assert np.linalg.norm(positions(draped) - (0, 0.7, -0.4), axis=1).min() == pytest.approx(0.27, abs=0.02)
    assert positions(draped)[-1, 1] < 0.8


@pytest.mark.parametrize("space", SPACES.values(), ids=SPACES)
def test_in_any_axes_and_units(space):
    model, size = Model(transformed(disguised(TAIL.rig), space)), np.abs(space).max()
    up = np.dot(space, (0, 1, 0)) / size
    chain = SpringChain(
        len(model.rig) - 5,
        gravity=-60 * size * up,
        frequency=1,
        radius=0,
        colliders=[Plane(None, 0.8 * size * up, up)],
    )
    _, skeleton = character(chain, model=model)
    run(4)
    assert (positions(skeleton)[-5:] @ up).min() == pytest.approx(0.8 * size, rel=0.01)


@pytest.mark.parametrize("dt", [1 / 15, 1 / 144])
def test_a_jolt_does_not_throw_it_through_a_thin_bar(dt):
    bar = Capsule("base", (0.15, 0, -0.2), (0.15, 2, -0.2), 0.04)
    entity, skeleton = character(SpringChain("a", frequency=0.5, colliders=[bar]), model=TAIL)
    bare, free = character(SpringChain("a", frequency=0.5), model=TAIL)
    sides = []
    for _ in range(round(1 / dt)):
        for one in entity, bare:
            transform_of(one).position[0] -= 6 * dt
        esper.process(dt)
        sides.append([np.arctan2(*(positions(each)[2, ::2] * (1, -1))) for each in (skeleton, free)])
    held, loose = np.max(sides, axis=0)
    assert 0.3 < held < math.atan2(0.15, 0.2) - 0.15 < loose


@pytest.mark.parametrize(("collides", "is_clear"), [(True, True), (False, False)])
def test_the_knights_cape_stays_outside_in_a_sudden_stop(collides, is_clear):
    level, knight = install_gameplay(), body("knight")
    cape = next(mesh for mesh in knight.meshes if mesh.name == "Knight_Cape")
    pose = ProceduralPose(SpringChain("Knight_Cape", collides=collides))
    entity = spawn(knight, mover := CharacterMover(acceleration=60), Locomotion(), BodyShapes(), pose)
    skeleton, depths = esper.component_for_entity(entity, Skeleton), []
    for speed in 0, 3.5, 0, -3.5:
        mover.wish, mover.face = (0, 0, speed), 0
        for _ in range(50):
            esper.process(1 / 60)
            matrix = skeleton.joint_matrix("Knight_Cape", "world")
            points = cape.positions @ matrix[:3, :3].T + matrix[:3, 3]
            is_low = np.linalg.norm(points - matrix[:3, 3], axis=1) > 0.3
            depths.append(depth_inside(points[is_low], *level.capsules(entity)).max())
    assert (max(depths) < max(depths[:50]) + 0.025) == is_clear


@pytest.mark.parametrize("linked", [True, False])
def test_links_keep_a_knee_from_parting_a_skirt(linked):
    (model, roots), angle = skirt(), math.tau / 16
    way = np.array([math.sin(angle), 0, math.cos(angle)])
    knee = Sphere("knee", (0, 0.4, 0), 0.07)
    rig = Rig(
        [*model.rig.names, "knee"], [*model.rig.parents, -1], [*model.rig.rest_pose.translations, (0, 0, 0)]
    )
    offset = JointOffset("knee")
    _, skeleton = character(offset, SpringChain(roots, colliders=[knee], linked=linked), model=Model(rig))
    for reach in np.linspace(0, 0.34, 60):
        offset.position = reach * way
        esper.process(1 / 60)
    hem = np.array([skeleton.joint_position(f"{chain}_2") for chain in range(8)])
    assert ((hem[0] + hem[1]) @ way / 2 > 0.34) == linked
    assert np.linalg.norm(hem - np.roll(hem, 1, axis=0), axis=1).max() < 1.4 * 0.28 * 2 * math.sin(angle)


def test_a_copy_and_a_saved_state_go_on_exactly_and_no_time_changes_nothing():
    def make():
        return SpringChain("a", **HEAVY, colliders=[Sphere("base", (0.05, 0.7, -0.4), 0.25)])

    _, skeleton = character(layer := make(), model=TAIL)
    run(0.3)
    before = positions(skeleton)
    esper.process(0)
    np.testing.assert_allclose(positions(skeleton), before, atol=1e-6)
    (loaded := make()).set_state(json.loads(json.dumps(layer.get_state())))
    others = [character(twin, model=TAIL)[1] for twin in (loaded, copy.deepcopy(layer))]
    run(0.3)
    for other in others:
        np.testing.assert_array_equal(positions(other), positions(skeleton))


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="normal"):
        SpringChain("a", colliders=[Plane(normal=(0, 0, 0))])
    with pytest.raises(TypeError, match="Capsule"):
        SpringChain("a", colliders=["floor"])
