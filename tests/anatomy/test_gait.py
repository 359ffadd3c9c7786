"""What a clip's motion shows, and which clips a character gets about with."""

import numpy as np
import pytest

from engine_plugin import Channel, Clip, bundled_character
from engine_plugin.anatomy.gait_choice import choose_clips
from tests.support import corpus
from tests.support.corpus_humanoids import HUMANOIDS


def nameless(clips):
    return [clip.renamed(str(number)) for number, clip in enumerate(clips)]


@pytest.mark.parametrize(("name", "speed"), [("Walk", 1.4), ("Run", 4.0)])
def test_a_gait_on_the_spot_has_the_speed_that_it_was_made_for(name, speed):
    clip = bundled_character().clips[name]
    gait = clip.renamed("x").gait
    assert gait.kind == "gait" and gait.velocity == pytest.approx([0, 0, speed], abs=0.03 * speed)
    assert gait.speed == pytest.approx(speed, rel=0.03) and abs(gait.direction) < 0.02
    assert gait.cycle[1] - gait.cycle[0] == pytest.approx(clip.duration)
    for marker in clip.markers:
        ((down, _),) = gait.contacts[marker.name.removeprefix("footstep_")]
        assert abs((down - marker.time + 0.2) % clip.duration - 0.2) < 0.06


def test_a_gait_that_travels_has_the_velocity_of_its_travel():
    clip = corpus.load("fbx/pab/jog.fbx").clips[0]
    assert clip.gait.kind == "gait" and clip.gait.velocity == pytest.approx(
        clip.travel / clip.duration, abs=0.02
    )
    assert clip.in_place().gait.velocity == pytest.approx(clip.gait.velocity, abs=0.08 * clip.gait.speed)


def test_a_cycle_is_found_within_a_take_that_does_not_loop():
    walk = bundled_character().clips["Walk"]
    times = np.linspace(0, 3.4, 205)
    poses = [walk.sample(time % walk.duration) for time in times]
    channels = [
        Channel(joint, path, times, [getattr(pose, f"{path}s")[joint] for pose in poses])
        for joint, path, *_ in walk.channels
    ]
    gait = Clip("take", walk.rig, channels).gait
    assert (
        gait.kind == "gait"
        and gait.speed == pytest.approx(1.4, rel=0.05)
        and np.ptp(gait.cycle) == pytest.approx(1, abs=0.03)
    )


@pytest.mark.parametrize(
    ("name", "gaits", "idles", "others"),
    [
        (
            "knight",
            "Walking_ Running_",
            "Idle 2H_Melee_Idle",
            "Death_A Dodge_Left Jump_Full_Long Cheer T-Pose",
        ),
        (
            "quaternius",
            "Walk_ Jog_ Sprint_ Crouch_Fwd Push_",
            "Idle_Loop Crouch_Idle_Loop",
            "Roll_RM Punch_Cross Hit_Chest",
        ),
        ("robot", "Walking Running", "Idle", "Jump Death Wave"),
    ],
)
def test_kinds_in_real_libraries(name, gaits, idles, others):
    clips = corpus.load(HUMANOIDS[name]).clips
    found = {clip.name for clip in clips if clip.gait.kind == "gait"}
    assert found == {name for name in clips.names if name.startswith(tuple(gaits.split()))}
    assert {clips[name].gait.kind for name in idles.split()} == {"idle"}
    assert {clips[name].gait.kind for name in others.split()} == {"other"}


def test_directions_of_the_knights_gaits():
    clips = corpus.load(HUMANOIDS["knight"]).clips
    assert abs(clips["Walking_Backwards"].gait.direction) == pytest.approx(np.pi, abs=0.05)
    assert clips["Running_Strafe_Left"].gait.direction == pytest.approx(
        -clips["Running_Strafe_Right"].gait.direction, abs=0.1
    )
    assert clips["Running_Strafe_Left"].gait.direction > 0.7


def test_the_plain_clips_are_chosen_and_without_names_still_upright_ones():
    clips = corpus.load(HUMANOIDS["quaternius"]).clips
    idle, fall, walks, runs = choose_clips(clips)
    assert [clip.name for clip in (idle, fall, *walks, *runs)] == [
        "Idle_Loop",
        "Jump_Loop",
        "Walk_Loop",
        "Jog_Fwd_Loop",
    ]
    idle, _, (walk,), (run,) = choose_clips(nameless(clips))
    names = [clips[int(clip.name)].name for clip in (idle, walk, run)]
    assert names[0] == "Idle_Loop" and names[1].startswith("Walk") and names[2].startswith(("Jog", "Sprint"))


def test_a_wave_is_no_idle_and_a_truck_has_no_gait():
    assert bundled_character().clips["Wave"].gait.kind == "other"
    gait = corpus.load("gltf/CesiumMilkTruck.glb").clips[0].gait
    assert gait.kind == "other" and not gait.contacts
