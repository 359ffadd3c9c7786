import esper
import numpy as np
import pytest

from engine_plugin import (
    Breathing,
    Idle,
    JointOffset,
    Layer,
    Skeleton,
    SkinnedMesh,
    Stage,
    install,
    skeleton_batches,
    skinned_vertices,
)
from tests.support.layer_helpers import character, humanoid, positions, run, turned
from tests.support.rigs import X, Y, Z, turn


class Dizzy:
    def __init__(self, angle):
        self.angle = angle


class Nod(Layer):
    def __init__(self, angle):
        self.angle = angle

    def bind(self, rig):
        rig.humanoid.require("head", user="Nod")

    @classmethod
    def apply(cls, batch, dt):
        batch.turn_joint("head", X, batch.values("angle"))


def at_stage(step):
    class Custom(esper.Processor):
        def process(self, dt):
            step()

    install()
    esper.add_processor(Custom(), Stage.PROCEDURAL)


def nod_of(skeleton):
    body = skeleton.rig.humanoid
    crown = turned(skeleton, "head", body.up)
    return np.arctan2(crown @ body.forward, crown @ body.up)


def test_a_processor_turns_joints_after_our_layers_and_the_mesh_shows_it():
    entity, skeleton = character(JointOffset("head", Y, 0.4), play="Walk")
    twin, _ = character(JointOffset("head", Y, 0.4), JointOffset("head", X, 0.5), play="Walk")
    at_stage(lambda: skeleton.turn_joint("head", X, 0.5))
    run(0.3)
    np.testing.assert_allclose(skinned_vertices(entity), skinned_vertices(twin), atol=1e-5)


def test_a_batch_for_each_rig_turns_each_character_by_its_own_angle():
    names = ["bundled", "cesium", "bundled", "disguised rocketbox", "cesium"]
    crowd = [character(model=humanoid(name)) for name in names]
    for place, (entity, _) in enumerate(crowd[1:], 1):
        esper.add_component(entity, Dizzy(0.1 * place))

    def sway():
        for batch in skeleton_batches(Dizzy):
            batch.turn_joint("head", X, [dizzy.angle for dizzy in batch.components(Dizzy)])

    at_stage(sway)
    run(0.1)
    assert [nod_of(skeleton) for _, skeleton in crowd] == pytest.approx([0, 0.1, 0.2, 0.3, 0.4], abs=1e-5)
    assert [batch.entities.tolist() for batch in skeleton_batches()] == [[1, 3], [2, 5], [4]]


@pytest.mark.parametrize("space", ["parent", "model", "world"])
def test_a_batch_reads_what_each_skeleton_does(space):
    crowd = [character(play=n, position=(n, 0, 1), rotation=turn(Y, 50 * n), scale=n + 1) for n in range(3)]
    run(0.3)
    (batch,) = skeleton_batches()
    for read in ("joint_position", "joint_rotation", "joint_matrix"):
        expected = [getattr(skeleton, read)("left_hand", space) for _, skeleton in crowd]
        np.testing.assert_allclose(getattr(batch, read)("left_hand", space), expected, atol=1e-9)
    np.testing.assert_allclose(batch.positions, [(n, 0, 1) for n in range(3)])
    np.testing.assert_allclose(batch.rotations, [turn(Y, 50 * n) for n in range(3)])


@pytest.mark.parametrize("space", ["joint", "parent", "character", "model", "world"])
def test_a_batch_writes_what_each_skeleton_would(space):
    place = {"model": humanoid("z-up in centimetres"), "rotation": turn(Y, 40)}
    batched, single = ([character(**place) for _ in range(2)] for _ in range(2))
    for entity, _ in batched:
        esper.add_component(entity, Dizzy(0))
    (batch,) = skeleton_batches(Dizzy)
    axes, angles, rotations = [(1, 2, 3), (0, 1, 0)], [0.5, -1], [turn(X, 20), turn(Z, 170)]
    batch.set_joint("spine", position=(0, 0.1, 0), rotation=rotations, scale=2)
    batch.turn_joint("left_upper_arm", axes, angles, space)
    for row, (_, skeleton) in enumerate(single):
        skeleton.set_joint("spine", position=(0, 0.1, 0), rotation=rotations[row], scale=2)
        skeleton.turn_joint("left_upper_arm", axes[row], angles[row], space)
        np.testing.assert_allclose(positions(batched[row][1]), positions(skeleton), atol=1e-3)


def test_batches_keep_up_with_the_world_and_an_old_one_touches_no_stranger():
    (first, _), (second, _) = character(), character()
    bare = esper.create_entity(Skeleton(humanoid().rig))
    (old,) = skeleton_batches()
    assert old.positions.tolist() == [[0, 0, 0]] * 3 and old.rotations[2].tolist() == [0, 0, 0, 1]
    esper.delete_entity(first)
    esper.remove_component(second, SkinnedMesh)
    esper.process(0)
    third, stranger = character()
    old.turn_joint("head", X, 1)
    assert nod_of(stranger) == 0
    assert skeleton_batches()[0].entities.tolist() == [second, bare, third]
    assert skeleton_batches(SkinnedMesh)[0].entities.tolist() == [third]
    esper.clear_database()
    assert skeleton_batches() == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda batch: batch.turn_joint("head", X, [1, 2, 3]), r"angle must have shape \(\) or \(2,\)"),
        (lambda batch: batch.turn_joint("head", X, [1, np.nan]), "angle must be finite"),
        (lambda batch: batch.turn_joint("head", (0, 0, 0), 1), "axis must not be all zeros"),
        (lambda batch: batch.turn_joint("head", X, 1, "local"), "space"),
        (lambda batch: batch.joint_position(999), "out of range"),
        (lambda batch: batch.set_joint("head", position=X, rotation=(0, 0, 0, 0)), "rotation must not be"),
        (lambda batch: skeleton_batches(batch), "component classes"),
    ],
)
def test_bad_input_to_a_batch_is_named_and_changes_nothing(call, message):
    (_, skeleton), _ = character(), character()
    before = positions(skeleton)
    with pytest.raises((ValueError, LookupError, TypeError), match=message):
        call(skeleton_batches()[0])
    np.testing.assert_array_equal(positions(skeleton), before)


def test_a_layer_of_the_games_runs_in_its_place_among_ours():
    first, last = JointOffset("head", Y, 1), JointOffset("head", Z, 1)
    _, mixed = character(first, Nod(0.5), last)
    _, ours = character(JointOffset("head", Y, 1), JointOffset("head", X, 0.5), JointOffset("head", Z, 1))
    run(0.1)
    np.testing.assert_allclose(mixed.joint_matrix("head"), ours.joint_matrix("head"), atol=1e-6)


def test_one_call_serves_a_rig_with_weights_and_clocks():
    seen = []

    class Spy(Nod):
        @classmethod
        def apply(cls, batch, dt):
            seen.append((batch.entities.tolist(), batch.weights.tolist(), batch.times.tolist(), dt))
            super().apply(batch, dt)
            batch.set_joint("head", scale=3)

    _, steady = character(Idle(depth=0), Breathing(depth=0), Spy(0.4))
    esper.process(0.5)
    _, fading = character(layer := Spy(0.8))
    layer.fade(0, 1)
    esper.process(0.25)
    assert seen[1:] == [([1, 2], [1, 0.75], [0.75, 0.25], 0.25)]
    assert [nod_of(steady), nod_of(fading)] == pytest.approx([0.4, 0.6], abs=1e-5)
    assert np.linalg.norm(fading.joint_matrix("head")[:3, 0]) == pytest.approx(2.5)


def test_a_layer_that_raises_stops_neither_other_characters_nor_its_own_later_layers():
    class Broken(Layer):
        @classmethod
        def apply(cls, batch, dt):
            raise RuntimeError("my mistake")

    (_, own), (entity, other) = character(Broken(), JointOffset("head", X, 0.2)), character(Nod(0.3))
    for _ in range(2):
        with pytest.raises(RuntimeError, match="my mistake") as caught:
            esper.process(0.1)
        assert caught.value.__notes__ == ["While applying the layer Broken"]
        assert [nod_of(own), nod_of(other)] == pytest.approx([0.2, 0.3], abs=1e-5)
    assert np.abs(skinned_vertices(entity) - humanoid().vertices(other.rig.rest_pose)).max() > 0.03


def test_a_layer_may_delete_and_spawn_characters():
    class Doom(Layer):
        @classmethod
        def apply(cls, batch, dt):
            for entity in batch.entities.tolist():
                esper.delete_entity(entity, immediate=True)
            character(Nod(0.1))
            skeleton_batches()
            batch.turn_joint("head", X, 1)

    character(Doom(), Nod(1), Breathing())
    character(Nod(0), Nod(0.3), Idle(depth=0))
    run(0.1)
    assert [nod_of(skeleton) for _, skeleton in sorted(esper.get_component(Skeleton))] == pytest.approx(
        [0.3, 0.1], abs=1e-5
    )


def test_mistakes_in_a_layer_class_are_explained():
    with pytest.raises(TypeError, match="must be a @classmethod"):
        type("Plain", (Layer,), {"apply": lambda self, batch, dt: None})
    with pytest.raises(TypeError, match="subclass Layer"):
        type("Mixed", (Breathing,), {"apply": classmethod(lambda cls, batch, dt: None)})
    character(type("Empty", (Layer,), {})())
    with pytest.raises(TypeError, match=r"Empty needs the classmethod apply\(cls, batch, dt\)"):
        esper.process(0)
