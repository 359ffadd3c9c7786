"""Thousands of characters, each with its own colour, size, gait and phase. They parade in rings.

The near ones have a `Locomotion`. The far ones only play a clip at the right rate, for a third of the cost.
"""

import copy
import math
from collections import deque
from collections.abc import Iterator
from statistics import median
from time import perf_counter

import esper
import numpy as np
from pyglet.window import key

from engine_plugin import (
    AnimationPlayer,
    Attachment,
    FollowCamera,
    Idle,
    LevelOfDetail,
    Locomotion,
    Plugin,
    ProceduralPose,
    StateMachine,
    Transform,
    from_axis_angle,
    spawn,
)
from engine_plugin.demos.support.controls import Controls
from engine_plugin.demos.support.demo import Demo, Row, wait
from engine_plugin.demos.support.gestures import hide_spare_gear, wave_for
from engine_plugin.demos.support.options import Options
from engine_plugin.demos.support.scenery import add_camera, add_daylight, add_ground, dyed

_RINGS = 0, 1, 0.8, 2.8, 0, 1.1, 2.2, 0.9  # The speed of each, as a share of a walk's.
_NEAR = 9.0  # In metres from the middle.


class Scene(Demo):
    title = "Crowd"
    help = (("L", "level of detail"),)

    def __init__(self, plugin: Plugin, controls: Controls, options: Options) -> None:
        super().__init__(plugin, controls, options)
        self.model, self.random = options.character(), np.random.default_rng(7)
        self.animation, self.wave = options.animation(self.model), wave_for(self.model)
        choice = Locomotion.choice(self.model)
        clips = [self.model.clips[name] for name in choice["walks"] + choice["runs"] if not options.clips]
        self.gaits = [(c.in_place(), c.gait.speed) for c in clips if abs(c.gait.direction) < 0.2]
        self.rings: list[tuple[Transform, float]] = []  # each with its radians a second
        self.characters: list[int] = []
        self.thrifty = False
        self.seconds: dict[str, deque[float]] = {}  # of the last few frames, by system
        count, radius, gap = options.crowd_size or 2000, 0.5, 1.4 if self.wave else 2.4
        while len(self.characters) < count:
            radius += 1.5
            self._add_ring(radius, min(int(math.tau * radius / gap), count - len(self.characters)))
        add_daylight(view=40 + 2 * radius, shadows=22)
        add_ground()
        self.camera = add_camera(
            FollowCamera(None, min(radius + 4, 17), yaw=3.5, pitch=0.27, max_distance=90)
        )

    def _add_ring(self, radius: float, count: int) -> None:
        """Its members are attached to it, so that turning one Transform moves them all."""
        speed = _RINGS[len(self.rings) % len(_RINGS)] * Locomotion.paces(self.model).walk
        sense, transform = (-1) ** len(self.rings), Transform()
        ring = esper.create_entity(transform)
        self.rings.append((transform, sense * speed / radius))
        for angle in (np.arange(count) + self.random.uniform(-0.15, 0.15, count)) * math.tau / count:
            heading = angle + (sense * math.pi / 2 if speed else self.random.normal(0, 0.5))
            place = radius * math.sin(angle), 0, radius * math.cos(angle)
            socket = Attachment(ring, position=place, rotation=from_axis_angle((0, 1, 0), heading))
            self.characters.append(self._add_character(socket, speed, radius > _NEAR))

    def _add_character(self, socket: Attachment, speed: float, is_far: bool) -> int:
        model, random = self.model, self.random
        look = hide_spare_gear(dyed(model, random.random(), random.uniform(0.3, 0.9)))
        player, size = AnimationPlayer(model.clips), random.uniform(0.85, 1.1)
        entity = spawn(model, look, player, socket, scale=size)
        if self.wave and not speed and random.random() < 0.4:
            player.add_track(self.wave.clip, mask=self.wave.mask, time=random.uniform(0, 2))
        if not (is_far and self.gaits):
            for component in copy.deepcopy(self.animation):
                esper.add_component(entity, component)
                if isinstance(component, StateMachine):
                    component["speed"] = speed
        elif speed:
            clip, pace = min(self.gaits, key=lambda gait: abs(math.log(gait[1] / speed)))
            player.add_track(clip, speed=speed / size / pace, time=random.uniform(0, clip.duration))
        else:
            esper.add_component(entity, ProceduralPose(Idle()))
        return entity

    def process(self, dt: float) -> None:
        self.controls.steer(self.camera, dt)
        for transform, rate in self.rings:
            transform.yaw += rate * dt
        if key.L in self.controls.pressed:
            self.thrifty = not self.thrifty
            for entity in self.characters:
                if self.thrifty:
                    esper.add_component(entity, LevelOfDetail(12))
                else:
                    esper.remove_component(entity, LevelOfDetail)
        self._note(self.plugin.timings)

    def draw(self) -> None:
        started = perf_counter()
        self.plugin.draw()
        self._note({"Draw": perf_counter() - started})

    def _note(self, timings: dict[str, float]) -> None:
        for name, seconds in timings.items():
            self.seconds.setdefault(name.removesuffix("System"), deque(maxlen=15)).append(seconds)

    def readout(self) -> list[Row]:
        stats, times = (
            self.plugin.stats,
            {name: 1000 * median(recent) for name, recent in self.seconds.items()},
        )
        drawing, total = times.pop("Draw", 0), sum(times.values())
        return [
            Row("Characters", f"{len(self.characters):,}"),
            Row("Level of detail", "on" if self.thrifty else "off"),
            *(Row(name, f"{ms:.2f} ms", ms / total) for name, ms in times.items() if total),
            Row("All systems", f"{total:.2f} ms"),
            Row("plugin.draw()", f"{drawing:.2f} ms"),
            Row("Draw calls", f"{stats.draw_calls} + {stats.shadow_draw_calls} shadow"),
        ]

    def tour(self) -> Iterator[None]:
        for _ in wait(2):
            self.controls.on_mouse_drag(0, 0, 0.5, 0, 1, 0)
            yield
