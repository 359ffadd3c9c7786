"""A face that looks at the mouse and talks."""

import math
from collections.abc import Iterator

import esper
import numpy as np
import pyglet
from pyglet.window import key

from engine_plugin import (
    Face,
    FollowCamera,
    Idle,
    LookAt,
    Plugin,
    ProceduralPose,
    Skeleton,
    SkinnedMesh,
    Speech,
    bundled_character,
    spawn,
)
from engine_plugin.demos.support.controls import Controls
from engine_plugin.demos.support.demo import TOUR_RATE, Demo, Row
from engine_plugin.demos.support.gestures import hide_spare_gear
from engine_plugin.demos.support.options import Options
from engine_plugin.demos.support.scenery import add_camera, add_daylight, add_ground
from engine_plugin.demos.support.village import plant_trees

_MOODS = dict(zip(b"12345", ("happy", "angry", "sad", "relaxed", "surprised"), strict=True))  # By their keys.
# "Hello! Move the mouse, and my eyes will follow."
_LINE = "sil sil HH EH1 L OW1 sil sil sil M UW1 V DH AH M AW1 S sil sil AE N D M AY AY1 Z W IH L F AA1 L OW1"


class Scene(Demo):
    title = "Avatar"
    help = (("Mouse", "be looked at"), ("Space", "talk"), ("1 to 5", "moods"), ("Drag", "orbit"))

    def __init__(self, plugin: Plugin, controls: Controls, options: Options) -> None:
        super().__init__(plugin, controls, options)
        add_daylight(shadows=8)
        add_ground()
        plant_trees(nearest=9)
        is_ours = options.model is bundled_character()
        model = bundled_character(expressive=True) if is_ours else options.character()
        if model.rig.anatomy.head is None:
            raise ValueError(f"--scene avatar needs a head, and {model.name} has none")
        self.face, self.look = Face(), LookAt(max_yaw=0.6, max_pitch=0.35, smoothing=0.25)
        hero = spawn(model, self.face, ProceduralPose(Idle(), self.look), hide_spare_gear(SkinnedMesh(model)))
        esper.process(0)
        neck = esper.component_for_entity(hero, Skeleton).joint_position(model.rig.anatomy.head)
        size = max(model.bounds[1][1] - neck[1], 0.2)
        self.head = neck + np.array([0, 0.3 * size, 0])
        self.camera = add_camera(
            FollowCamera(None, 5 * size, offset=self.head, yaw=math.pi, pitch=0.03), math.radians(24)
        )

        self.sound, self.has_view = options.speech, False
        self.player: pyglet.media.Player | None = None
        if self.sound:
            self.speech = Speech.from_audio(self.sound)
        else:
            lengths = [0.2 if symbol.endswith("1") else 0.085 for symbol in _LINE.split()]
            self.speech = Speech.from_phonemes(zip(_LINE.split(), np.cumsum([0, *lengths]), strict=False))
        self.talk()

    def talk(self) -> None:
        if self.player:
            self.player.delete()
        self.player = _play(self.sound) if self.sound and not pyglet.options["headless"] else None
        self.face.say(self.speech, clock=self.player)

    def process(self, dt: float) -> None:
        self.controls.steer(self.camera, dt)
        self._follow_mouse()
        if key.SPACE in self.controls.pressed:
            self.talk()
        for mood in (_MOODS[symbol] for symbol in self.controls.pressed & _MOODS.keys()):
            was_on = self.face[mood]
            self.face.clear()
            self.face[mood] = 1 - was_on

    def draw(self) -> None:
        self.plugin.draw()
        self.has_view = True

    def _follow_mouse(self) -> None:
        if self.controls.mouse and self.has_view:
            eye, way = self.plugin.screen_ray(*self.controls.mouse)
            self.look.target = eye + way * 0.6 * np.linalg.norm(self.head - eye)

    def readout(self) -> list[Row]:
        mood = next((mood for mood in _MOODS.values() if self.face[mood]), "neutral")
        return [Row("Mood", mood), Row("Talking", "yes" if self.face.speaking else "no")]

    def tour(self) -> Iterator[None]:
        self.sound = None  # A tour does not run in real time, so it cannot keep pace with a sound.
        self.talk()
        for frame in range(round(max(self.speech.duration + 0.5, 7) * TOUR_RATE)):
            if frame % TOUR_RATE == 1 and self.has_view:
                turn = frame / TOUR_RATE * 2.4
                x, y, _ = self.plugin.to_screen(
                    self.head
                    + 0.07 * self.camera.distance * np.array([2 * math.sin(turn), math.cos(turn), 0])
                )
                self.controls.on_mouse_motion(x, y, 0, 0)
            if frame % (2 * TOUR_RATE) == TOUR_RATE and frame > 2 * TOUR_RATE:
                self.controls.tap(b"152"[frame // (2 * TOUR_RATE) % 3 - 1])
            yield None


def _play(path: str) -> "pyglet.media.Player | None":
    """None where pyglet has no way to play the file. The face then keeps its own time."""
    try:
        return pyglet.media.load(path).play()
    except (pyglet.media.exceptions.MediaException, pyglet.util.DecodeException):
        return None
