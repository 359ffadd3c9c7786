import copy
import itertools
import json

import esper
import numpy as np
import pytest

from engine_plugin import (
    Attachment,
    Idle,
    JointOffset,
    LookAt,
    ProceduralPose,
    Skeleton,
    Stage,
    Transform,
    TwoBoneIK,
    install,
    skinned_vertices,
)
from tests.support import corpus
from tests.support.layer_helpers import (
    angle_between,
    character,
    humanoid,
    run,
    transform_of,
    turn_between,
    turned,
)
from tests.support.rigs import X, Y, Z, turn


def attach(parent, joint=None, **options):
    return esper.create_entity(Transform(), Attachment(parent, joint, **options))


def attachment_of(entity):
    return esper.component_for_entity(entity, Attachment)


def test_a_sword_is_in_the_hand_in_the_same_tick():
    entity, skeleton = character(JointOffset("spine", X, 0.3), play="Run", rotation=turn(Y, 70))
    grip = Transform((0.1, 0.2, 0.3), turn(Z, 40))
    sword = attach(entity, "right_hand", position=grip.position, rotation=grip.rotation)
    for _ in range(10):
        transform_of(entity).position += 1, 0, 2
        esper.process(0.07)
        expected = skeleton.joint_matrix("right_hand", "world") @ grip.matrix
        np.testing.assert_allclose(transform_of(sword).matrix, expected, atol=1e-5)


def test_it_follows_a_late_edit_of_the_game():
    entity, skeleton = character()

    class Flinch(esper.Processor):
        def process(self, dt):
            skeleton.turn_joint("spine", X, 1.0)

    esper.add_processor(Flinch(), Stage.CONSTRAINTS)
    hat = attach(entity, "head")
    esper.process(0)
    assert transform_of(hat).position[2] > 0.2
    np.testing.assert_allclose(transform_of(hat).position, skeleton.joint_position("head"), atol=1e-6)


def test_a_rider_sits_on_a_galloping_mount_and_holds_a_sword_whatever_the_order_of_their_making():
    sword = attach(None)
    target, rein = np.array([2.0, 2.5, 6.0]), esper.create_entity(Transform())
    rider, body = character(Idle(), LookAt(target, smoothing=0), TwoBoneIK("left_hand", rein))
    fox, back = character(
        JointOffset("b_Hip_01", X, 0.1), model=corpus.load("gltf/Fox.glb"), play="Run", scale=0.03
    )
    esper.add_component(rider, Attachment(fox, "b_Spine01_02", position=(0, -0.5, 0), space="model"))
    esper.add_component(rein, Attachment(fox, "b_Spine01_02", position=(0.2, 0.6, 0.2), space="model"))
    attachment_of(sword).parent, attachment_of(sword).joint = rider, "right_hand"
    for _ in range(12):
        transform_of(fox).position[2] += 0.2
        esper.process(0.05)
        up = turned(back, "b_Spine01_02", Y, "world")
        saddle = back.joint_position("b_Spine01_02", "world")
        np.testing.assert_allclose(transform_of(rider).matrix[:3, 1], up, atol=1e-5)
        np.testing.assert_allclose(transform_of(rider).position, saddle - 0.5 * up, atol=1e-5)
        np.testing.assert_allclose(
            transform_of(sword).matrix, body.joint_matrix("right_hand", "world"), atol=1e-5
        )
        np.testing.assert_allclose(
            body.joint_position("left_hand", "world"), transform_of(rein).position, atol=1e-4
        )
        assert (
            angle_between(turned(body, "head", Z, "world"), target - body.joint_position("head", "world"))
            < 0.01
        )
    assert np.linalg.norm(skinned_vertices(rider).mean(axis=0) - saddle) < 1


def test_a_hand_reaches_what_another_character_holds_after_its_layers():
    torch = attach(None)
    _, reacher = character(TwoBoneIK("right_hand", torch), position=(0.6, 0, 0))
    holder, skeleton = character(Idle(), JointOffset("left_lower_arm", X, -1.5))
    esper.add_component(torch, Attachment(holder, "left_hand"))
    esper.process(0)
    np.testing.assert_allclose(
        reacher.joint_position("right_hand", "world"), skeleton.joint_position("left_hand"), atol=1e-4
    )


@pytest.mark.parametrize("name", ["quaternius", "kenney", "robot", "rocketbox"])
def test_a_joints_scale_at_rest_never_counts_and_the_parents_only_when_asked(name):
    entity, skeleton = character(model=humanoid(name), scale=3)
    own, following = (attach(entity, "head", position=Y, space="model", scale=scale) for scale in (None, 2))
    transform_of(own).scale = 5
    esper.process(0)
    for child, scale, height in ((own, 5, 1), (following, 6, 3)):
        expected = Transform(skeleton.joint_position("head", "world") + height * Y, scale=scale)
        np.testing.assert_allclose(transform_of(child).matrix, expected.matrix, atol=1e-4)


def test_under_a_mirror_a_scaled_attachment_is_mirrored_too():
    entity, skeleton = character(play="Run", scale=(-2, 2, 2), rotation=turn(Y, 30))
    sword = attach(entity, "right_hand", position=(0.1, 0.2, 0.3), scale=1)
    run(0.2)
    expected = skeleton.joint_matrix("right_hand", "world") @ Transform((0.1, 0.2, 0.3)).matrix
    np.testing.assert_allclose(transform_of(sword).matrix, expected, atol=1e-5)


def test_a_long_chain_of_plain_entities_is_placed_in_one_tick():
    install()
    links = [attach(None, position=X) for _ in range(1200)]
    for child, parent in itertools.pairwise(links):
        attachment_of(child).parent = parent
    esper.process(0)
    assert transform_of(links[0]).position[0] == 1199


@pytest.mark.parametrize("length", [1, 2, 5])
def test_a_cycle_is_refused_once_and_works_when_it_is_opened(length):
    install()
    ring = [attach(None, position=X)]
    for _ in range(length - 1):
        ring.append(attach(ring[-1], position=X))
    esper.process(0)
    attachment_of(ring[0]).parent = ring[-1]
    with pytest.raises(ValueError, match=f"entity {ring[0]}: its Attachment would close a cycle"):
        esper.process(0)
    run(0.1)
    assert [transform_of(entity).position[0] for entity in ring] == list(range(length))
    attachment_of(ring[-1]).parent = None
    esper.process(0)
    assert transform_of(ring[0]).position[0] == length * (length > 1)


@pytest.mark.parametrize("immediate", [False, True])
def test_when_the_parent_is_deleted_a_child_stays_or_goes_with_it(immediate):
    entity, _ = character(play="Run")
    dropped, bound = attach(entity, "head"), attach(entity, "head", delete_with_parent=True)
    gem = attach(bound, delete_with_parent=True)
    run(0.2)
    place = transform_of(dropped).matrix
    esper.delete_entity(entity, immediate)
    character(position=(9, 9, 9))  # which may get the memory of the deleted one
    esper.process(0.1)
    assert not esper.entity_exists(bound) and not esper.entity_exists(gem)
    run(0.1)
    assert attachment_of(dropped).parent is None
    np.testing.assert_array_equal(transform_of(dropped).matrix, place)


def test_deleting_a_parent_and_its_bound_child_together_is_no_error():
    entity, _ = character()
    hat = attach(entity, "head", delete_with_parent=True)
    esper.process(0)
    esper.delete_entity(entity)
    esper.delete_entity(hat)
    run(0.1)
    assert not esper.entity_exists(hat)


def test_the_end_of_a_parent_without_our_components_is_noticed():
    install()
    child = attach(parent := esper.create_entity("an anchor"), delete_with_parent=True)
    esper.process(0)
    esper.delete_entity(parent)
    esper.process(0)
    assert not esper.entity_exists(child)


def test_after_the_database_is_cleared_nothing_follows_the_stranger_with_the_old_number():
    entity, _ = character()
    attachment, pose = Attachment(entity, "head"), ProceduralPose(LookAt(entity))
    esper.create_entity(Transform(), attachment, Skeleton(humanoid().rig), pose)
    esper.process(0)
    esper.clear_database()
    stranger, _ = character(position=(5, 0, 0))
    kept = esper.create_entity(Transform(), attachment, Skeleton(humanoid().rig), pose)
    fresh = attach(stranger)
    esper.process(0)
    assert stranger == entity and attachment.parent is None and pose[LookAt].target is None
    assert [transform_of(child).position[0] for child in (kept, fresh)] == [0, 5]


def test_it_waits_for_a_skeleton_and_follows_one_that_is_replaced():
    install()
    parent = esper.create_entity(Transform())
    hat = attach(parent, "head")
    with pytest.warns(RuntimeWarning, match=f"entity {parent} has no Skeleton"):
        esper.process(0)
    for name in ("bundled", "knight"):
        esper.add_component(parent, skeleton := Skeleton(humanoid(name).rig))
        esper.process(0)
        np.testing.assert_allclose(transform_of(hat).position, skeleton.joint_position("head"), atol=1e-6)


def test_an_unknown_joint_is_named_and_can_be_put_right():
    entity, skeleton = character()
    hat = attach(entity, "haed")
    with pytest.raises(KeyError, match=f"entity {hat}.*haed"):
        esper.process(0)
    attachment_of(hat).joint = "head"
    esper.process(0)
    np.testing.assert_allclose(transform_of(hat).position, skeleton.joint_position("head"), atol=1e-6)


def test_removing_the_component_lets_go():
    entity, _ = character(play="Run")
    sword = attach(entity, "right_hand")
    run(0.1)
    esper.remove_component(sword, Attachment)
    place = transform_of(sword).matrix
    run(0.1)
    np.testing.assert_array_equal(transform_of(sword).matrix, place)


def test_a_copy_and_a_saved_state_follow_alike():
    entity, _ = character(play="Run")
    first = attach(entity, "head", position=X, rotation=turn(Z, 20), scale=2, space="model")
    loaded = attach(entity)
    attachment_of(loaded).set_state(json.loads(json.dumps(attachment_of(first).get_state())))
    twin = esper.create_entity(Transform(), copy.deepcopy(attachment_of(first)))
    run(0.2)
    assert turn_between(transform_of(first).rotation, turn(Z, 0)) > 0.1
    for other in (loaded, twin):
        np.testing.assert_allclose(transform_of(other).matrix, transform_of(first).matrix, atol=1e-12)


def test_a_saved_state_keeps_the_parent_that_the_loaded_game_gave():
    (old, _), (new, _) = character(), character()
    held, dropped = Attachment(old, "head").get_state(), Attachment(None, "head").get_state()
    socket = Attachment(new)
    socket.set_state(held)
    assert (socket.parent, socket.joint) == (new, "head")
    socket.set_state(dropped)
    assert socket.parent is None
