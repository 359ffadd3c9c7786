"""Every body of the corpus falls, lies and gets up."""

import esper
import numpy as np
import pytest

from engine_plugin import BodyShapes, Locomotion, MeshCollider, Ragdoll, install_gameplay, spawn
from tests.support import levels
from tests.support.creatures import CREATURES
from tests.support.victims import BODIES, PEOPLE, Victim, body, centre_of

SIDES = np.array([(1, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 0, -1)])
FALLERS = [*PEOPLE, *(name for name, labels in CREATURES.items() if len(labels.shins) == 2)]


def limbs(rig):
    """The legs, and a humanoid's arms."""
    arms = [[f"{side}_{part}" for part in ("upper_arm", "lower_arm", "hand")] for side in ("left", "right")]
    return [
        [rig.index(j) for j in chain if j in rig.names or j in rig.humanoid]
        for chain in (*rig.anatomy.legs, *arms)
    ]


def bone_lengths(rig, joints):
    chains = [*limbs(rig), list(map(rig.index, rig.anatomy.spine))]
    return np.concatenate([np.linalg.norm(np.diff(joints[chain], axis=0), axis=1) for chain in chains])


def folds(victim, axes=None):
    """Each hinge's bend, about the axis that it first had in the space of the bone above."""
    rig, matrices, found = victim.model.rig, victim.skeleton.pose.matrices, []
    knees = [leg[at : at + 3] for leg in limbs(rig)[: len(rig.anatomy.legs)] for at in range(len(leg) - 2)]
    for place, knee in enumerate(knees):
        above, below = np.diff(matrices[knee, :3, 3], axis=0) @ np.linalg.inv(matrices[knee[0], :3, :3]).T
        normal = np.cross(above, below) / np.linalg.norm(above) / np.linalg.norm(below)
        found.append(normal if axes is None else normal @ axes[place] / np.linalg.norm(axes[place]))
    return np.array(found)


def watch_falls(victims, level, pushes, seconds=5):
    """Asserts what holds for any fall."""
    for _ in range(20):
        esper.process(1 / 60)
    rig = victims[0].model.rig
    lengths, axes = [bone_lengths(rig, v.joints()) for v in victims], [folds(v) for v in victims]
    for victim, push in zip(victims, pushes, strict=True):
        victim.ragdoll.fall(push * victim.mass)
    for _ in range(10 * seconds):
        for _ in range(6):
            esper.process(1 / 60)
        for victim, before, own in zip(victims, lengths, axes, strict=True):
            assert bone_lengths(rig, victim.joints()) == pytest.approx(before, rel=0.03, abs=1e-4)
            is_bent = np.linalg.norm(own.reshape(-1, 3), axis=1) > (
                0.02 if rig.humanoid else 0.15
            )  # A straight one shows no axis.
            assert folds(victim, own)[is_bent].min(initial=0) > -0.1
        if all(victim.ragdoll.state == "lying" for victim in victims):
            break
    assert [victim.ragdoll.state for victim in victims] == ["lying"] * len(victims)
    for victim in victims:
        starts, ends, radii = level.capsules(victim.entity)
        x, y, z = np.vstack([starts, ends]).T
        assert (y - level.ground_height(x, z, below=y + 0.3) - np.tile(radii, 2)).min() > -0.03


@pytest.mark.parametrize("name", BODIES)
def test_pushed_from_four_sides_or_not_at_all_it_comes_to_lie(name):
    level = install_gameplay()
    victims = [Victim(name, position=(12 * place, 0, 0)) for place in range(5)]
    watch_falls(victims, level, [*2 * SIDES, np.zeros(3)])
    ways = np.array([victim.transform.position - (12 * place, 0, 0) for place, victim in enumerate(victims)])
    assert np.abs(ways[:, 1]).max() < 0.01
    ways = np.array([centre_of(level, victim) - (12 * place, 0, 0) for place, victim in enumerate(victims)])
    assert ways[0, 0] - ways[1, 0] > 0.3 and ways[2, 2] - ways[3, 2] > 0.3
    is_trunk = [capsule.joint in body(name).rig.anatomy.spine for capsule in BodyShapes.fit(body(name))]
    for victim in victims if name in FALLERS else ():  # A huge head may prop the trunk up.
        starts, ends, radii = level.capsules(victim.entity)
        assert (np.minimum(starts[:, 1], ends[:, 1]) - radii)[is_trunk].min() < max(0.25, radii.max())


@pytest.mark.parametrize("name", FALLERS)
def test_also_down_the_stairs_of_a_real_level(name):
    level = install_gameplay(floor=None)
    spawn(levels.real_level(), MeshCollider())
    spots = -4.5 * SIDES[:, ::2]  # They are round, and steep at the top.
    victims = [Victim(name, position=(x, level.ground_height(x, z, below=6), z)) for x, z in spots]
    heights = [victim.transform.position[1] for victim in victims]
    watch_falls(victims, level, -2.5 * SIDES)
    assert all(
        victim.transform.position[1] < height - 0.15 for victim, height in zip(victims, heights, strict=True)
    )


@pytest.mark.parametrize("name", ["bundled", "knight", "robot", "soldier", "horse"])
def test_on_steep_ramps_a_limb_that_starts_inside_comes_out(name):
    level = install_gameplay(floor=None)
    spawn(levels.real_level(), MeshCollider())
    victims = [Victim(name, position=(22, level.ground_height(22, z, below=6), z)) for z in (-95, -105)]
    watch_falls(victims, level, [-2 * SIDES[0]] * 2, seconds=8)


@pytest.mark.parametrize("side", [2, 3, 0])
@pytest.mark.parametrize("name", BODIES)
def test_it_gets_up_without_a_pop_and_stands_as_before(name, side):
    install_gameplay()
    model = body(name)
    victim, twin = Victim(name, ragdoll=Ragdoll(search=False)), Victim(name, position=(20, 0, 0))
    for one in victim, twin:
        esper.component_for_entity(one.entity, Locomotion).phase = 1
    esper.process(1 / 60)
    victim.ragdoll.fall(2 * victim.mass * SIDES[side])
    victim.until("lying")
    victim.ragdoll.get_up()
    used = sorted({model.rig.index(capsule.joint) for capsule in BodyShapes.fit(model)})
    poses = np.concatenate(
        [
            victim.until("rising")[:-1],
            victim.until("standing"),
            [esper.process(1 / 60) or victim.joints() for _ in range(10)],
        ]
    )[:, used]
    size = np.ptp(model.bounds, axis=0).max()
    assert np.linalg.norm(np.diff(poses, axis=0), axis=-1).max() < 0.05 * size
    assert np.linalg.norm(np.diff(poses, 2, axis=0), axis=-1).max() < 0.012 * size
    assert poses[..., 1].min() > -0.04 * size and victim.mover.grounded
    own, other = (one.skeleton.pose.matrices[used, :3, 3] for one in (victim, twin))
    assert np.abs(own - other).max() < 0.03 * size
