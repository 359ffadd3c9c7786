"""The skeleton, its names and the bounds, over the model."""

import numpy as np

from engine_plugin.assets.arrays import Floats
from engine_plugin.overlay import marks
from engine_plugin.overlay.panel import panel_of
from engine_plugin.overlay.report import report_on
from engine_plugin.plugin import Plugin
from engine_plugin.render.canvas import draw_picture, pixel_ratio
from engine_plugin.viewer.lettering import ACCENT, TEXT, Lettering, shortened
from engine_plugin.viewer.subject import Subject

_MOST_NAMES = 120
_LONGEST_NAME = 32
_NAME_PLATE = 18, 22, 30, 150
PART_COLORS = {
    "left legs": (90, 235, 120, 255),
    "right legs": (255, 100, 90, 255),
    "spine": (255, 225, 90, 255),
    "neck": (255, 160, 60, 255),
    "head": (255, 120, 190, 255),
    "tails": (185, 130, 255, 255),
    "wings": (90, 140, 255, 255),
}


class Overlays:
    def __init__(self, plugin: Plugin, lettering: Lettering) -> None:
        self.skeleton, self.names, self.bounds, self.motion = False, True, False, False
        self._plugin, self._lettering = plugin, lettering

    def draw(self, subject: Subject) -> None:
        if self.motion:
            self._draw_motion(subject)
        if self.bounds:
            low, high = subject.bounds()
            self._plugin.draw_boxes((low + high) / 2, (high - low) / 2, color="#7dffa8", on_top=True)
        if not (self.skeleton or subject.shows_weights):
            return
        positions, survey = subject.joint_positions(), subject.survey
        chosen = [] if subject.joint is None else [subject.joint]
        if self.skeleton:
            bones, idle = (positions[np.array(links, dtype=int)] for links in survey.links)
            self._plugin.draw_lines(idle, "#aab4c470", width=1, on_top=True)
            self._plugin.draw_lines(bones, "#10141c", width=4, on_top=True)
            self._plugin.draw_lines(bones, "#6fe3ff", width=2, on_top=True)
            self._draw_anatomy(survey.body_parts, positions)
            self._dots(positions[survey.joints], "#8b96a8", 4)
            self._dots(positions[survey.bound], "#ffffff", 5)
            if (sample := subject.sample_position()) is not None:
                self._dots(sample[None], "#ff5fd2", 6)
        self._dots(positions[chosen], "#ffd23f", 8)
        named = [*chosen, *survey.bound, *survey.joints] if self.skeleton and self.names else chosen
        self._name(subject, list(dict.fromkeys(named)), positions)

    def joint_at(self, subject: Subject, x: float, y: float) -> int | None:
        """The joint that a click here means, if the skeleton is shown."""
        joints = subject.survey.joints
        if not (self.skeleton and joints):
            return None
        across, up, depth = self._plugin.to_screen(subject.joint_positions()[joints]).T
        misses = np.where(depth > 0, np.hypot(across - x, up - y), np.inf)
        return joints[int(misses.argmin())] if misses.min() < self._lettering.line else None

    def _draw_motion(self, subject: Subject) -> None:
        """What a game's overlay shows."""
        if subject.shapes:
            marks.draw_shapes(self._plugin, subject.shapes, subject.skeleton, None)
        if report := report_on(subject.entity):
            marks.draw_report(self._plugin, report, subject.skeleton, subject.model.rig.humanoid.size)
            scale = pixel_ratio(self._plugin)
            panel = panel_of("Shares of the pose", report, (), 0, "", scale)
            draw_picture(self._plugin, np.asarray(panel), round(2.5 * self._lettering.line * scale))

    def _draw_anatomy(self, parts: dict[str, list[tuple[int, int]]], positions: Floats) -> None:
        """Each kind of part has its colour, which a key at the left edge explains."""
        lettering = self._lettering
        for row, (part, pairs) in enumerate(reversed(parts.items())):
            color, width = PART_COLORS[part], 13 if part == "head" else 4
            self._plugin.draw_lines(
                positions[np.array(pairs)], "#{:02x}{:02x}{:02x}".format(*color), width=width, on_top=True
            )
            lettering.text(part, lettering.line, (6 + row) * lettering.line, color)

    def _dots(self, points: Floats, color: str, width: float) -> None:
        segments = np.stack([points, points], axis=1)
        self._plugin.draw_lines(segments, "#10141c", width=width + 2, on_top=True)
        self._plugin.draw_lines(segments, color, width=width, on_top=True)

    def _name(self, subject: Subject, joints: list[int], positions: Floats) -> None:
        """Leaves out a name that would cover an earlier one. Zooming in shows more."""
        lettering = self._lettering
        taken: list[tuple[float, float, float]] = []
        places, height = self._plugin.to_screen(positions[joints]), lettering.line
        middle = np.median(places[:, 0]) if joints else 0
        for joint, (x, y, depth) in zip(joints, places.tolist(), strict=True):
            if depth <= 0 or not lettering.shows(x, y) or len(taken) == _MOST_NAMES:
                continue
            name = shortened(subject.model.rig.names[joint], _LONGEST_NAME)
            width = lettering.letter * (len(name) + 1)
            left = x + 0.4 * height if x >= middle else x - 0.4 * height - width
            if not any(
                abs(y - at) < height and left < end and start < left + width for start, end, at in taken
            ):
                taken.append((left, left + width, y))
                lettering.box((left, y - height / 2 + 1, width, height - 2), _NAME_PLATE)
                color = ACCENT if joint == subject.joint else TEXT
                lettering.text(name, left + lettering.letter / 2, y - height / 2, color)
