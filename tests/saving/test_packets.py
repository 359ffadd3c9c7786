import json
import zlib

import esper
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import engine_plugin as rig
from engine_plugin import pack_character, pack_pose, unpack_character, unpack_pose
from tests.support import ROOT, corpus
from tests.support.whole_game import prop

PERSON = rig.bundled_character()


def run(ticks):
    for _ in range(ticks):
        esper.process(1 / 60)


def gap(a, b):
    one, other = (
        (
            esper.component_for_entity(e, rig.Transform).matrix
            @ esper.component_for_entity(e, rig.Skeleton).matrices
        )
        for e in (a, b)
    )
    return np.abs(one - other)[:, :3, 3].max()


def walker(model=PERSON, *more, **place):
    layers = rig.ProceduralPose(rig.Breathing(phase=0), rig.LookAt(smoothing=0))
    return rig.spawn(model, rig.CharacterMover(), rig.Locomotion(phase=0), layers, *more, **place)


def machine():
    states = {"idle": "Wave", "move": rig.BlendSpace1D({1: "Walk", 4: "Run"}, "speed")}
    return rig.StateMachine(states, [rig.Transition("idle", "move", "speed > 0.1", fade=0.5)])


@pytest.mark.parametrize("file", [None, "gltf/Knight.glb"])
def test_a_walking_character_takes_under_200_bytes_and_looks_the_same(file):
    rig.install_gameplay()
    model = rig.load_model(corpus.path(file)).fitted(1.8) if file else PERSON
    sender, receiver, sizes = walker(model, position=(300, 0, -200)), walker(model), []
    esper.component_for_entity(sender, rig.ProceduralPose)[rig.LookAt].target = 305, 1, -195
    for tick in range(240):
        if tick % 3 == 0:
            speed = min(tick / 40, 4.0)
            esper.component_for_entity(sender, rig.CharacterMover).wish = speed * np.sin(tick / 50), 0, speed
        if tick >= 60 and tick % 3 == 0:
            sizes.append(len(packet := pack_character(sender)))
            unpack_character(receiver, packet)
        run(1)
        assert tick < 63 or gap(sender, receiver) < 0.03
    assert max(sizes) < 200


def test_so_does_a_state_machine_in_a_fade_under_a_masked_clip():
    rig.install()
    sender, receiver = rig.spawn(PERSON, own := machine()), rig.spawn(PERSON, other := machine())
    run(30)
    own["speed"], player = 2.5, esper.component_for_entity(sender, rig.AnimationPlayer)
    player.play("Wave", priority=1, mask={"spine": 0.5}, fade=0.4, loop=False, fade_out=0.2)
    run(10)
    unpack_character(receiver, packet := pack_character(sender))
    assert len(packet) < 200 and (other.state, other["speed"]) == ("move", 2.5)
    for _ in range(30):
        run(6)
        assert gap(sender, receiver) < 0.01


def test_a_ragdoll_shows_on_a_receiver_that_has_none_and_hands_back():
    rig.install_gameplay()
    sender, receiver = walker(PERSON, ragdoll := rig.Ragdoll()), walker()
    run(5)
    ragdoll.fall((30, 0, 0))

    def follow(packets):
        for _ in range(packets):
            unpack_character(receiver, packet := pack_character(sender))
            assert len(packet) < 400
            run(3)

    follow(80)
    assert ragdoll.state == "lying" and gap(sender, receiver) < 0.01
    ragdoll.get_up()
    follow(120)
    assert ragdoll.state == "standing" and gap(sender, receiver) < 0.03
    assert esper.component_for_entity(receiver, rig.PoseOverride).weight == 0


def test_expressions_arrive():
    rig.install()
    faces = rig.Face(), rig.Face()
    sender, receiver = (rig.spawn(PERSON, face) for face in faces)
    faces[0]["happy"], faces[1]["angry"] = 1, 1
    unpack_character(receiver, pack_character(sender))
    assert (faces[1]["happy"], faces[1]["angry"]) == (1, 0)


@given(st.integers(0, 2**32))
def test_any_pose_comes_back_within_the_stated_error(seed):
    random, rest = np.random.default_rng(seed), PERSON.rig.rest_pose
    moves = random.normal(size=rest.translations.shape) * (random.random((len(PERSON.rig), 1)) < 0.3)
    rotations = random.normal(size=rest.rotations.shape)
    pose = rig.Pose(
        PERSON.rig, rest.translations + moves, rotations, rest.scales + moves, rest.morph_weights + 0.3
    )
    got = unpack_pose(PERSON.rig, pack_pose(pose))
    angles = 2 * np.arccos(np.minimum(np.abs((got.rotations * pose.rotations).sum(axis=1)), 1))
    assert np.degrees(angles).max() < 0.05
    assert np.abs(got.translations - pose.translations).max() < 1.8 / 2000
    assert np.abs(got.scales - pose.scales).max() < 1 / 2000
    assert np.abs(got.morph_weights - 0.3).max() < 1 / 200


def states(entity):
    return json.dumps(
        [one.get_state() for one in esper.components_for_entity(entity) if hasattr(one, "get_state")]
    )


def sealed(body):
    return body + zlib.crc32(body).to_bytes(4, "little")


def test_damaged_bytes_are_refused_and_change_nothing():
    rig.install_gameplay()
    sender, receiver, other = walker(), walker(), rig.spawn(PERSON)
    run(3)
    packet, before = pack_character(sender), states(receiver)
    flipped = [packet[:at] + bytes([packet[at] ^ 4]) + packet[at + 1 :] for at in range(len(packet))]
    faults = dict.fromkeys([*flipped, *(packet[:end] for end in range(len(packet)))], "damaged or cut short")
    faults[sealed(bytes([packet[0] + 1]) + packet[1:-4])] = "version 2"
    faults[pack_pose(PERSON.rig.rest_pose)], faults[pack_character(other)] = (
        "another kind",
        "other components",
    )
    for data, cause in faults.items():
        with pytest.raises(ValueError, match=f"entity {receiver}: .*{cause}"):
            unpack_character(receiver, data)
    assert states(receiver) == before
    with pytest.raises(ValueError, match="another rig"):
        unpack_pose(rig.Rig(["root"], [-1]), pack_pose(PERSON.rig.rest_pose))


def test_wrong_numbers_under_a_right_checksum_break_no_world():
    rig.install_gameplay()
    sender, receiver, random, refused = (
        walker(PERSON, machine()),
        walker(PERSON, machine()),
        np.random.default_rng(0),
        0,
    )
    run(3)
    packet = pack_character(sender)
    for _ in range(300):
        numbers, before = bytearray(zlib.decompress(packet[1:-4], -15)), states(receiver)
        at = random.integers(2, len(numbers))
        numbers[at : at + 1] = random.bytes(random.integers(1, 5))
        try:
            unpack_character(receiver, sealed(packet[:1] + zlib.compress(numbers, wbits=-15)))
        except ValueError:
            refused += 1
            assert states(receiver) == before
        run(1)
    unpack_character(receiver, pack_character(sender))
    run(30)
    assert 0 < refused < 300 and gap(sender, receiver) < 0.1


def test_packets_of_version_1_open():
    saved = json.loads((ROOT / "tests/support/data/packets_version_1.json").read_bytes())
    rig.install_gameplay()
    receiver = walker()
    unpack_character(receiver, bytes.fromhex(saved["character"]))
    run(1)
    hand = esper.component_for_entity(receiver, rig.Skeleton).joint_position("left_hand", "world")
    np.testing.assert_allclose(hand, saved["hand"], atol=0.03)
    pose = unpack_pose(PERSON.rig, bytes.fromhex(saved["pose"]))
    np.testing.assert_allclose(pose.matrices, PERSON.clips["Run"].sample(0.2).matrices, atol=5e-3)


@pytest.mark.parametrize(
    "animation",
    [
        lambda: rig.ProceduralPose(rig.Locomotion(phase=0)),
        lambda: rig.StateMachine({"move": rig.Locomotion(phase=0)}),
        lambda: rig.ProceduralPose(rig.ProceduralWalk(phase=0)),
    ],
    ids=["layer", "state", "ProceduralWalk"],
)
def test_a_stride_is_sent_wherever_its_layer_is(animation):
    rig.install_gameplay()
    sender = rig.spawn(PERSON, mover := rig.CharacterMover(), animation())
    mover.wish = 0, 0, 1.4
    run(47)
    receiver = rig.spawn(PERSON, rig.CharacterMover(), animation())
    for _ in range(20):
        unpack_character(receiver, pack_character(sender))
        run(3)
    assert gap(sender, receiver) < 0.03


def test_one_that_rides_a_platform_stands_still_on_the_receivers():
    rig.install_gameplay()
    slab = rig.spawn(prop("slab", 6, 0.2, 6), rig.MeshCollider(), position=(0, 1, 0))
    sender, receiver = (walker(position=(1, 1.1, 0)) for _ in "ab")
    for tick in range(120):
        esper.component_for_entity(slab, rig.Transform).position[0] += 3 / 60
        run(1)
        assert tick < 60 or gap(sender, receiver) < 0.01
        if tick % 6 == 0:
            unpack_character(receiver, pack_character(sender))


def test_a_games_own_override_is_left_alone():
    rig.install()
    sender, receiver = rig.spawn(PERSON), rig.spawn(PERSON, own := rig.PoseOverride(PERSON.rig.rest_pose))
    unpack_character(receiver, pack_character(sender))
    run(20)
    assert own.weight == 1
