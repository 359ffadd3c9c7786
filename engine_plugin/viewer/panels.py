"""The list of clips, the timeline, the status line, the help and messages."""

import textwrap
from collections.abc import Sequence
from typing import Any

from engine_plugin.assets.clip import Clip
from engine_plugin.viewer.lettering import ACCENT, ALARM, DIM, PANEL, TEXT, Box, Lettering, shortened
from engine_plugin.viewer.subject import Subject

_LONGEST_NAME = 36
_MOST_CLIPS = 16  # in view at once
_MOST_MESSAGE_LINES = 8
_TRACK = 120, 130, 146, 200
_FEET = (90, 235, 120, 255), (255, 100, 90, 255)  # Left and right, as on the skeleton.
_NOWHERE = 0, 0, -1, -1


class Panels:
    """Lays itself out as it draws, and then knows what lies under the pointer."""

    def __init__(self, window: Any, lettering: Lettering) -> None:
        self._window, self._lettering = window, lettering
        self._list: Box = _NOWHERE
        self._timeline: Box = _NOWHERE
        self._listed: list[Clip | None] = []
        self._first = 0  # of the clips in view
        self._followed: object = ()  # the clip that the list last scrolled to

    def over_clips(self, x: float, y: float) -> bool:
        return _within(self._list, x, y)

    def clip_at(self, y: float) -> Clip | None:
        row = int((self._list[1] + self._list[3] - y) // self._lettering.line)
        return self._listed[min(row, len(self._listed) - 1)]

    def scroll_clips(self, rows: int) -> None:
        self._first += rows

    def over_timeline(self, x: float, y: float) -> bool:
        return _within(self._timeline, x, y)

    def share_at(self, x: float) -> float:
        """Of the timeline, from 0 to 1."""
        return min(max((x - self._timeline[0]) / max(self._timeline[2], 1), 0), 1)

    def draw_footer(self, subject: Subject, playing: str, status: Sequence[str]) -> None:
        write, line, width = self._lettering, self._lettering.line, self._window.width
        rows: list[list[str]] = [[]]
        for item in status:
            if rows[-1] and write.letter * (sum(len(i) + 2 for i in rows[-1]) + len(item)) > width - line:
                rows.append([])
            rows[-1].append(item)
        y = (len(rows) + 0.3) * line
        contacts = subject.contacts()
        strip = min(0.3, 1.2 / max(len(contacts), 1)) * line
        write.box((0, 0, width, y + 2.1 * line + strip * len(contacts)))
        for number, row in enumerate(rows):
            x = line / 2
            for item in row:  # one by one, since few of them change
                write.text(item, x, y - (number + 1) * line)
                x += write.letter * (len(item) + 2)
        write.text(playing, line / 2, y + 0.9 * line + strip * len(contacts), ACCENT)
        self._timeline = left, _, length, _ = line / 2, y, width - line, line
        write.box((left, y + 0.35 * line, length, 0.2 * line), _TRACK)
        for foot, spans in enumerate(reversed(contacts)):
            for down, up in spans:
                box = left + down * length, y + 0.85 * line + foot * strip, (up - down) * length, strip - 1
                write.box(box, _FEET[(len(contacts) - 1 - foot) % 2])
        if subject.clip is not None and subject.clip.duration and not subject.idling:
            at = length * subject.time / subject.clip.duration
            write.box((left, y + 0.35 * line, at, 0.2 * line), ACCENT)
            write.box((left + at - 0.15 * line, y + 0.1 * line, 0.3 * line, 0.7 * line), ACCENT)

    def draw_clips(self, subject: Subject) -> None:
        write, line, choices = self._lettering, self._lettering.line, [None, *subject.model.clips]
        count = min(len(choices), _MOST_CLIPS, max(1, self._window.height // line - 10))
        if subject.clip is not self._followed:
            self._followed, at = subject.clip, choices.index(subject.clip)
            self._first = min(max(self._first, at + 2 - count), at - 1 + (count < 3))
        self._first = min(max(self._first, 0), len(choices) - count)
        self._listed = choices[self._first : self._first + count]
        title = f"Clips ({len(choices) - 1})"
        longest = min(max([len(title), 11, *map(len, subject.model.clips.names)]), _LONGEST_NAME)
        top, width = self._window.height - 1.7 * line, write.letter * longest + line
        self._list = line / 2, top - count * line, width, count * line
        write.box((line / 2, top - (count + 0.2) * line, width, (count + 1.4) * line))
        write.text(title, line, top, DIM)
        for row, clip in enumerate(self._listed, 1):
            name = "(rest pose)" if clip is None else shortened(clip.name, _LONGEST_NAME)
            chosen = clip is subject.clip and not subject.idling
            write.text(name, line, top - row * line, ACCENT if chosen else TEXT)
        if count < len(choices):
            each = count * line / len(choices)
            write.box((width + 0.2 * line, top - (self._first + count) * each, 0.2 * line, count * each), DIM)

    def draw_help(self, keys: Sequence[tuple[str, str]]) -> None:
        write, line = self._lettering, self._lettering.line
        first, second = (write.letter * max(map(len, column)) for column in zip(*keys, strict=True))
        width, top = first + second + 2 * line, self._window.height - 0.7 * line
        left = self._window.width - width - line / 2
        write.box((left, top - (len(keys) + 0.2) * line, width, (len(keys) + 0.4) * line))
        for row, (key, meaning) in enumerate(keys, 1):
            write.text(key, left + line / 2, top - row * line, ACCENT)
            write.text(meaning, left + first + 1.5 * line, top - row * line)

    def draw_message(self, message: str, is_error: bool) -> None:
        """Just above the footer."""
        write, line = self._lettering, self._lettering.line
        letters = max(10, (self._window.width - 2 * line) // write.letter)
        rows = [row for part in message.splitlines() for row in textwrap.wrap(part, letters)]
        rows, bottom = rows[:_MOST_MESSAGE_LINES], self._timeline[1] + 2.5 * line
        width = write.letter * max(map(len, rows), default=0) + line
        write.box((line / 2, bottom, width, (len(rows) + 0.4) * line), ALARM if is_error else PANEL)
        for number, row in enumerate(reversed(rows)):
            write.text(row, line, bottom + (number + 0.2) * line)


def _within(box: Box, x: float, y: float) -> bool:
    return box[0] <= x <= box[0] + box[2] and box[1] <= y <= box[1] + box[3]
