"""Thousands of characters, each with its own colour, size, gait and phase. They parade in rings."""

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
    Plugin,
    ProceduralPose,
    Transform,
    from_axis_angle,
    spawn,
)
from engine_plugin.demos.support.casting import cast
from engine_plugin.demos.support.controls import Controls
from engine_plugin.demos.support.demo import Demo, Options, Row, wait
from engine_plugin.demos.support.scenery import add_camera, add_daylight, add_ground, dyed

# Ring by ring: a share of the walking speed, and how much of the run is in the gait.
_RINGS = (0, 0), (1, 0), (0.8, 0), (1, 1), (0, 0), (1.1, 0), (1, 0.6), (0.9, 0)


class Scene(Demo):
    title = "Crowd"
    help = (("L", "level of detail"),)

    def __init__(self, plugin: Plugin, controls: Controls, options: Options) -> None:
        super().__init__(plugin, controls, options)
        self.cast, self.random = cast(options.model, options.clips), np.random.default_rng(7)
        self.rings: list[tuple[Transform, float]] = []  # each with its radians a second
        self.characters: list[int] = []
        self.thrifty = False
        self.seconds: dict[str, deque[float]] = {}  # of the last few frames, by system
        count, radius, gap = options.crowd_size or 2000, 0.5, 1.4 if self.cast.humanoid else 2.1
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
        share, running = _RINGS[len(self.rings) % len(_RINGS)]
        speed = share * self.cast.walk_speed + running * (self.cast.run_speed - self.cast.walk_speed)
        sense, transform = (-1) ** len(self.rings), Transform()
        ring = esper.create_entity(transform)
        self.rings.append((transform, sense * speed / radius))
        for angle in (np.arange(count) + self.random.uniform(-0.15, 0.15, count)) * math.tau / count:
            heading = angle + (sense * math.pi / 2 if speed else self.random.normal(0, 0.5))
            place = radius * math.sin(angle), 0, radius * math.cos(angle)
            socket = Attachment(ring, position=place, rotation=from_axis_angle((0, 1, 0), heading))
            self.characters.append(self._add_character(socket, speed, running))

    def _add_character(self, socket: Attachment, speed: float, running: float) -> int:
        model, clips, random = self.cast.model, self.cast.clips, self.random
        size, look = random.uniform(0.85, 1.1), dyed(model, random.random(), random.uniform(0.3, 0.9))
        player = AnimationPlayer(model.clips)
        running = float(np.clip(running + random.uniform(-0.15, 0.15), 0, 1))
        weights = {"walk": 1 - running, "run": running} if speed else {"idle": 1.0}
        for part, weight in weights.items():
            if part in clips and weight:
                time = random.uniform(0, model.clips[clips[part]].duration)
                player.add_track(clips[part], weight=weight, time=time, sync="legs")
        if speed:
            self.cast.match_pace(player, speed / size)
        entity = spawn(model, look, player, socket, scale=size)
        if self.cast.humanoid and not speed:
            esper.add_component(entity, ProceduralPose(Idle()))
            if random.random() < 0.4:
                player.add_track(clips["wave"], time=random.uniform(0, 2), priority=1)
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
