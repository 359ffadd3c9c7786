"""The bundled wave. The gesture is all above the hips, so it can be masked over any gait."""

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.clip import Clip
from engine_plugin.assets.curves import Channel
from engine_plugin.assets.rig import Rig
from engine_plugin.bundled import posing
from engine_plugin.bundled.joints import PLACES
from engine_plugin.bundled.posing import Turns, turn
from engine_plugin.bundled.splines import ease

_DURATION = 2.4
_KEYS = 72
_WAVE_PERIOD = 0.48  # seconds from side to side and back


def wave_clip(rig: Rig) -> Clip:
    times = np.linspace(0, _DURATION, _KEYS + 1)

    def raised(delay: float = 0.0) -> Floats:
        """0 at rest and 1 while waving. A part with a delay trails the others."""
        return ease(times, delay, 0.45 + delay) * ease(times, _DURATION - 0.1 + delay, 1.75 + delay)

    def waving(delay: float = 0.0) -> Floats:
        swing = np.sin(2 * np.pi * (times - 0.4 - delay) / _WAVE_PERIOD)
        return swing * ease(times, 0.3, 0.55) * ease(times, 2.0, 1.7)

    up, body = raised(0.03), raised(0.08)
    bent = ease(times, 0, 0.36) * ease(times, _DURATION, 1.9)  # first up and last down: the hand stays close
    waving_arm = posing.left_arm(
        lowered=77 - 47 * up + 3 * waving(-0.04),
        forward=2 + 36 * up,
        twist=38 * up - 4 * waving(),
        elbow=14 + 78 * bent + 17 * waving(),
        shrug=-3 + 11 * up,
        palm=-16 * up - 3 * waving(),
        wrist=16 * waving(0.07),
        grip=20 - 27 * up,
    )
    resting_arm = posing.left_arm(
        lowered=77 - 1.5 * body, forward=2 - 3 * body, elbow=14 + 5 * body, shrug=-3, grip=20
    )
    trunk = {
        "spine": turn(z=-3.5 * body, y=-2 * body),
        "chest": turn(z=-2 * body + 0.5 * waving(0.05), y=-4 * body, x=-2 * body),
        "neck": turn(z=3 * body, y=2 * body),
        "head": turn(z=5 * raised(0.1), y=3 * body, x=-1.5 * body),
    }

    # The weight moves onto the left leg, which frees the right side.
    hips_place = PLACES["hips"] + np.outer(body, (0.02, -0.004, 0)) - (0, 0.004, 0)
    hips_turn = turn(z=2 * body)
    left_leg = _standing_leg(hips_place, hips_turn, ahead=-0.015, toe_out=7)
    right_leg = _standing_leg(hips_place * (-1, 1, 1), turn(z=-2 * body), ahead=0.03, toe_out=15)

    turns = {"hips": hips_turn} | trunk | resting_arm | left_leg | posing.mirrored(waving_arm | right_leg)
    smile = Channel("smile", "morph", times, raised(0.05)[:, None])
    blink = Channel(
        "blink", "morph", (0, 1.9, 1.97, 2.0, 2.13, _DURATION), np.array([0, 0, 1, 1, 0, 0])[:, None]
    )
    return Clip("Wave", rig, [*posing.channels(times, hips_place, turns), smile, blink])


def _standing_leg(hips_place: Floats, hips_turn: Floats, ahead: float, toe_out: float) -> Turns:
    ankle = PLACES["left_foot"] + (0.022, 0, ahead)
    return posing.left_leg(hips_place, hips_turn, ankle, turn(y=toe_out), toe_out) | {"left_toes": turn()}
