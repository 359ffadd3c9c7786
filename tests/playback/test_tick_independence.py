"""However a span of time is cut into ticks, the outcome is the same. The manual gives the tolerances."""

import esper
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from engine_plugin import Channel, Clip, RootMotion
from tests.support.rigs import BODY, Character, Y, Z, turn

SPAN = 4.0


def travelling(rng, name):
    duration = rng.uniform(0.4, 1.5)
    times = np.linspace(0, duration, 4)
    channels = [
        Channel("root", "translation", times, np.cumsum(rng.uniform(0, 0.5, (4, 3)), axis=0)),
        Channel("root", "rotation", times, [turn(Y, angle) for angle in np.cumsum(rng.uniform(0, 15, 4))]),
        Channel("arm", "rotation", times, [turn(Z, angle) for angle in rng.uniform(-60, 60, 4)]),
    ]
    return Clip(name, BODY, channels, markers={f"{name} start": 0, f"{name} step": rng.uniform(0, duration)})


def outcome(seed, cuts, sync):
    esper.clear_database()
    rng = np.random.default_rng(seed)
    character = Character(*(travelling(rng, name) for name in "abcd"), extra=[RootMotion()])
    player = character.player
    loops = [True, False, "ping_pong"]
    tracks = [player.play("a", fade=rng.random(), speed=rng.uniform(-2, 2), sync=sync)]
    if sync:
        tracks.append(player.add_track("b", weight=rng.random(), sync=sync))
    else:
        player.queue("b", fade=rng.random(), loop=loops[rng.integers(3)])
    tracks.append(player.add_track("c", weight=rng.random(), loop=loops[rng.integers(3)], priority=1))
    player.add_track("d", weight=rng.random(), additive=True)
    for _ in range(4):
        options = {
            "at": rng.uniform(0, SPAN),
            "duration": rng.choice([0, rng.random()]),
            "ease": rng.random() < 0.5,
        }
        changes = {
            "speed": rng.uniform(-3, 3),
            "weight": rng.random(),
            "time": rng.random(),
            "enabled": rng.random() < 0.7,
        }
        field = str(rng.choice(list(changes)))
        tracks[rng.integers(len(tracks))].schedule(**{field: changes[field]}, **options)
    player.schedule(priority_blend=rng.random(), at=rng.random(), duration=rng.random())
    events = character.run(*np.diff([0, *sorted(cuts), SPAN]))
    pose = [character.skeleton.joint_matrix(joint) for joint in BODY.names]
    return np.array(pose), sorted(events), character.transform.matrix


CUTS = st.one_of(st.lists(st.floats(0, SPAN), max_size=20), st.just(np.arange(0, SPAN, 1 / 144).tolist()))


@given(st.integers(0, 2**32), CUTS)
def test_pose_events_and_root_motion(seed, cuts):
    whole, cut = outcome(seed, [], None), outcome(seed, cuts, None)
    np.testing.assert_allclose(cut[0], whole[0], atol=1e-5)
    assert cut[1] == whole[1]
    np.testing.assert_allclose(cut[2], whole[2], atol=5e-3)


@given(st.integers(0, 2**32), CUTS)
def test_pose_and_root_motion_of_a_sync_group(seed, cuts):
    whole, cut = outcome(seed, [], "legs"), outcome(seed, cuts, "legs")
    np.testing.assert_allclose(cut[0], whole[0], atol=5e-3)
    np.testing.assert_allclose(cut[2], whole[2], atol=5e-3)
