"""Puts the bundled character together."""

from functools import cache

from engine_plugin.assets.material import Material
from engine_plugin.assets.model import Model
from engine_plugin.bundled import head, outfit, palette
from engine_plugin.bundled.accessories import accessories
from engine_plugin.bundled.face import face_mesh
from engine_plugin.bundled.gaits import RUN, WALK, gait_clip
from engine_plugin.bundled.hair import hair
from engine_plugin.bundled.joints import build_rig
from engine_plugin.bundled.surfaces import join, linear_color
from engine_plugin.bundled.wave import wave_clip


def bundled_character(*, expressive: bool = False) -> Model:
    """An adventurer, 1.75 m tall, who faces +Z and is bound in a T-pose. Every call gives the same model.

    The clips loop in place. "Walk" is made for a ground speed of 1.4 m/s and "Run" for 4 m/s: both start as
    the left foot lands, and have the markers "footstep_left" and "footstep_right". "Wave" raises the right
    hand from a relaxed stand, waves and lowers it again, with a smile and a blink.

    The parts are "body", "tunic" and "face". The tunic has its hue from its material alone, so another
    material dyes it and leaves the skin as it is. The morphs are "blink" and "smile", which is
    enough for a `Face` to blink and talk. With `expressive` it also has vowels, a gaze, winks and more moods.

    Joints are named after their humanoid roles. Besides those, "left_fingers_1", "left_fingers_2" and their
    right twins close the hands, and "tail_1" to "tail_4", which no clip keys, carry the ponytail.
    """
    return _build(bool(expressive))


@cache
def _build(expressive: bool) -> Model:
    rig = build_rig(expressive)
    painted = Material(name="painted", specular=(0.03, 0.03, 0.03), shininess=24.0)
    dyed = Material(name="tunic", color=tuple(linear_color(palette.TUNIC)))
    cloth, belt_and_trim = outfit.tunic().split(palette.TUNIC, palette.TUNIC_SHADE)
    body = join(head.head(), hair(), outfit.limbs(), belt_and_trim, accessories())
    face = face_mesh(painted, [morph.name for morph in rig.morphs])
    meshes = [body.to_mesh("body", painted), cloth.to_mesh("tunic", dyed), face]
    return Model(rig, meshes, [gait_clip(rig, WALK), gait_clip(rig, RUN), wave_clip(rig)], name="adventurer")
