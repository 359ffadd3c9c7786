"""Where `FootPlacement` gets its heights from."""

import copy
import math

import esper
import numpy as np
import pytest

import engine_plugin as rig
from tests.support.layer_helpers import character, run


def foot_gap(skeleton):
    """How much higher the left foot is, for each unit that it lies further along X."""
    gap = skeleton.joint_position("left_foot", "world") - skeleton.joint_position("right_foot", "world")
    return gap[1] / gap[0]


@pytest.mark.parametrize(
    "ground",
    [
        lambda x, z: 0.25 * x,
        lambda x, z: math.copysign(0.25 * abs(x), x),
        lambda x, z: 0.25 * x if x > -9 else 0,
        lambda x, z: 0.25 * x + [0, 1][int(x)],
        lambda x, z: 0.25 * x + {0: 0}[round(z)],
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_function_may_take_arrays_or_only_numbers(ground):
    _, skeleton = character(rig.FootPlacement(ground))
    run(0.5)
    assert foot_gap(skeleton) == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize("error", [ValueError, TypeError, IndexError, KeyError])
@pytest.mark.parametrize("call", [1, 3])
def test_an_error_in_the_function_reaches_the_game_and_arrays_stay_in_use(error, call):
    sizes = []

    def ground(x, z):
        sizes.append(np.size(x))
        if len(sizes) == call:
            raise error("that part of the terrain is not loaded")
        return 0.25 * x

    character(rig.FootPlacement(ground))
    with pytest.raises(error, match="not loaded"):
        run(0.1)
    before = len(sizes)
    run(0.1)
    assert len(sizes) == before + 6 and min(sizes[before:]) > 1


@pytest.mark.parametrize("order", [1, -1])
def test_a_copy_stands_on_the_ground_under_its_own_mover(order):
    rig.install_gameplay()
    ramp = rig.CollisionBox((10, 1.5, 0), (2, 1.5, 2), rig.from_axis_angle((0, 0, 1), math.atan(0.25)))
    esper.create_entity(rig.BoxCollider(ramp), rig.Transform())
    mover = rig.CharacterMover()
    parts = [mover, rig.ProceduralPose(rig.FootPlacement(mover.ground_height))][::order]
    rig.spawn(rig.bundled_character(), *parts)
    twin = rig.spawn(rig.bundled_character(), *copy.deepcopy(parts), position=(10, 3.2, 0))
    run(1)
    assert foot_gap(esper.component_for_entity(twin, rig.Skeleton)) == pytest.approx(0.25, abs=0.01)
