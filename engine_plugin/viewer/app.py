"""The viewer's state, and a frame of it."""

from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import esper
import numpy as np

from engine_plugin.assets.clip import Clip
from engine_plugin.assets.model import Model
from engine_plugin.formats.loading import load_model_async
from engine_plugin.plugin import install
from engine_plugin.viewer.lettering import Lettering
from engine_plugin.viewer.overlays import Overlays
from engine_plugin.viewer.panels import Panels
from engine_plugin.viewer.studio import Studio
from engine_plugin.viewer.subject import Subject

SPEEDS = 0.05, 0.1, 0.25, 0.5, 1.0, 1.5, 2.0, 4.0

_MESSAGE_SECONDS = 12
_STATUS_SECONDS = 0.1  # numbers that change faster cannot be read


class Viewer:
    """It takes over the current esper world. `options` are those of `load_model`, for dropped files."""

    def __init__(
        self, window: Any, model: Model, title: str, clip: Clip | None, options: dict[str, Any]
    ) -> None:
        self.window, self._options = window, options
        self._plugin, self.studio = install(window), Studio()
        self._plugin.mesh_error = 0  # It shows what the file holds.
        self._lettering = Lettering(window)
        self.panels, self.overlays = Panels(window, self._lettering), Overlays(self._plugin, self._lettering)
        self.paused, self.speed = False, 1.0
        self.frame_time = 0.0  # seconds
        self.help: Sequence[tuple[str, str]] = ()
        self.message, self.is_error = "", False
        self._loading: list[tuple[Path, Future[Model]]] = []
        self._clock = self._message_until = self._status_until = 0.0
        self._status: list[str] = []
        self._show(Subject(model), title, clip)

    def open(self, paths: Sequence[str]) -> None:
        """Starts to load files. The first with a mesh becomes the model, and the others give it clips."""
        self._loading = [(Path(path), load_model_async(Path(path), **self._options)) for path in paths]
        self.say(f"Loading {', '.join(path.name for path, _ in self._loading)}")

    def say(self, message: str, *, error: bool = False) -> None:
        self.message, self.is_error, self._message_until = message, error, self._clock + _MESSAGE_SECONDS

    def frame(self, *, only_if_lost: bool = False) -> None:
        """Fits the whole clip into the view. A camera that the user has placed is never lost."""
        studio, corners = self.studio, self.subject.sweep()
        misfit = np.linalg.norm(corners.mean(axis=0) - studio.target)
        misfit += abs(np.linalg.norm(corners[1] - corners[0]) - studio.size) / 2
        if not only_if_lost or (not studio.moved and misfit > 0.25 * studio.size):
            studio.frame(corners, max(self.window.width, 1) / max(self.window.height, 1))

    def step(self, dt: float) -> None:
        self._clock += dt
        if self._loading and all(future.done() for _, future in self._loading):
            self._finish_loading()
        esper.process(0 if self.paused else dt * self.speed)
        if self._clock > self._message_until and not self._loading:
            self.message = ""

    def draw(self) -> None:
        self.subject.dress()
        self.studio.update()
        self.window.clear()
        self._plugin.draw()
        self._lettering.measure()
        self.overlays.draw(self.subject)
        if self._clock >= self._status_until:
            self._status, self._status_until = self.status(), self._clock + _STATUS_SECONDS
        self.panels.draw_footer(self.subject, self.playing(), self._status)
        self.panels.draw_clips(self.subject)
        self.panels.draw_help(self.help or [("H", "keys")])
        if self.message:
            self.panels.draw_message(self.message, self.is_error)
        self._lettering.draw()

    def playing(self) -> str:
        subject, clip = self.subject, self.subject.clip
        what = "Rest pose" if clip is None else f"{clip.name}   {subject.time:.2f} / {clip.duration:.2f} s"
        items = ["Procedural idle" if subject.idling else what, f"speed {self.speed:g}"]
        if self.paused:
            items.append("paused")
        if subject.shows_weights and subject.joint is not None:
            items.append(f"weights of {subject.model.rig.names[subject.joint]}: blue 0, red 1")
        return "   ".join([*items, f"grid {self.studio.square:g} m"])

    def status(self) -> list[str]:
        subject, survey = self.subject, self.subject.survey
        blend = "" if subject.skinning == "linear" else ", dual quaternion"
        rigid = f" ({survey.rigid:,} rigid)" if survey.rigid else ""
        sample, digits = subject.sample_position(), max(0, 3 - int(np.floor(np.log10(self.studio.size))))
        place = "none" if sample is None else " ".join(f"{value:+z.{digits}f}" for value in sample)
        return [
            f"joints bound {len(survey.bound)} of {len(survey.joints)}",
            f"vertices weighted {survey.weighted:,} of {survey.vertices:,}{rigid}",
            f"mode {'CPU' if subject.on_cpu else 'GPU'}{blend}",
            f"spine vertex {place}",
            f"camera {self.studio.distance:.{max(0, digits - 1)}f} m",
            f"frame {1000 * self.frame_time:5.1f} ms",
        ]

    def _show(self, subject: Subject, title: str, clip: Clip | None) -> None:
        self.subject, self.paused, model = subject, False, subject.model
        self.overlays.skeleton |= not subject.survey.vertices
        subject.play(model.clips.default if clip is None else clip)
        self.studio.arrange(subject.sweep(), model.rig.anatomy.forward)
        self.frame()
        self.window.set_caption(f"{title} - esper-rig")
        self.say("\n".join(model.warnings))
        self._status_until = 0

    def _finish_loading(self) -> None:
        loading, self._loading = self._loading, []
        try:
            loaded = sorted(
                ((path, future.result()) for path, future in loading), key=lambda x: not x[1].meshes
            )
            (path, model), *others = loaded
            model = model.with_clips_from(*(other for _, other in others))
            subject = Subject(model)
        except (ValueError, OSError) as error:
            self.say(str(error), error=True)
            return
        self.subject.remove()
        self._show(subject, path.name, model.clips[-1] if others else None)
