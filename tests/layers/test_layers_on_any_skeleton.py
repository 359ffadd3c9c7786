"""Idle, the walk, a look and foot placement on the hierarchies that tools make, in any rest pose."""

import esper
import numpy as np
import pytest

from engine_plugin import Breathing, FootPlacement, Idle, LookAt, Model, ProceduralWalk, Skeleton
from tests.support.layer_helpers import angle_between, bone, character, in_own_frame, transform_of
from tests.support.skeletons import HUMANOIDS, POSES, build, disguised, posed

FORWARD = 0, 0, 1


def bone_lengths(skeleton):
    body = skeleton.rig.humanoid
    chains = [("head", "neck")]
    for side in ("left", "right"):
        chains += [(f"{side}_upper_leg", "hips"), (f"{side}_upper_arm", "neck")]
        chains += [(f"{side}_upper_{limb}", f"{side}_lower_{limb}") for limb in ("arm", "leg")]
        chains += [(f"{side}_lower_arm", f"{side}_hand"), (f"{side}_lower_leg", f"{side}_foot")]
    pairs = [(body[a], body[b]) for a, b in chains if a in body and b in body]
    return [np.linalg.norm(skeleton.joint_position(a) - skeleton.joint_position(b)) for a, b in pairs]


@pytest.mark.parametrize(("kind", "pose"), [(k, list(POSES)[n % 3]) for n, k in enumerate(HUMANOIDS)])
def test_it_stands_walks_and_looks_in_one_piece(kind, pose):
    plain, roles = build(HUMANOIDS[kind])
    model = Model(disguised(posed(plain, roles, pose), rename=False))
    body = model.rig.humanoid
    _, idler = character(Idle(depth=0, sway=0), model=model)
    look = LookAt((1e4, 0, 1e4), smoothing=0)
    layers = ProceduralWalk(depth=0), Breathing(), look, FootPlacement(lambda x, z: 0.3 * x, smoothing=0)
    entity, walker = character(*layers, model=model)
    esper.process(0)
    for side in ("left", "right"):
        if f"{side}_lower_arm" in body:
            assert bone(idler, f"{side}_upper_arm", f"{side}_lower_arm")[1] == pytest.approx(
                -0.966, abs=0.002
            )
    face, feet = np.linalg.solve(idler.joint_matrix(body["head"])[:3, :3], FORWARD), []
    for _ in range(40):
        transform_of(entity).position[2] += 0.04
        esper.process(1 / 30)
        np.testing.assert_allclose(bone_lengths(walker), bone_lengths(Skeleton(model.rig)), atol=0.025)
        assert angle_between(walker.joint_matrix(body["head"])[:3, :3] @ face, look.target) < 0.01
        if "left_foot" in body:
            feet.append(in_own_frame(walker, walker.joint_position(body["left_foot"], "world")))
    if feet:
        assert np.mean(np.linalg.norm(np.diff(feet, axis=0), axis=1) < 1e-3) > 0.12
        assert np.ptp(feet, axis=0)[2] > 1
