"""A face that blinks, looks, shows expressions and talks."""

import math
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.anatomy.face import face_of
from engine_plugin.assets.arrays import Floats, finite, float_array
from engine_plugin.assets.errors import unknown_name
from engine_plugin.assets.face_names import ARKIT, STANDARD, SYNONYMS
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.model import Model
from engine_plugin.assets.rig import Rig
from engine_plugin.ecs.component import core_of
from engine_plugin.ecs.lock import locked, unlocked
from engine_plugin.ecs.saved import VERSION, reading
from engine_plugin.ecs.settings import Setting
from engine_plugin.kernels.layers.common import LayerRow
from engine_plugin.kernels.layers.face import (
    CHANNEL_SIZE,
    NOW,
    RATE,
    WANTED,
    FaceLink,
    FaceRecord,
    animate_faces,
)
from engine_plugin.kernels.runtime.memory import Buffer, Owner
from engine_plugin.kernels.runtime.types import Rows
from engine_plugin.layers.callback import Callback
from engine_plugin.layers.face_plan import Given, expressions_of, face_plan
from engine_plugin.layers.layer import targets_of
from engine_plugin.layers.look_at import LookAt
from engine_plugin.layers.step import Followed, LayerContext, Step
from engine_plugin.layers.targets import SHARED, Aiming, Target
from engine_plugin.speech.speech import Speech

_PLACES = {name: place for place, name in enumerate(STANDARD)}
_PLACES |= {name: _PLACES[standard] for name, standard in SYNONYMS.items()}
_CAPTURED = slice(len(STANDARD) - len(ARKIT), len(STANDARD))
_MOST_NAMES = 1024  # Of the model's own.
_HUSH = 0.1  # The seconds in which a speech that is cut off leaves the mouth.


class Face(Aiming):
    """Blinks, moves the eyes, shows expressions and talks, on whatever morphs or joints the model has.

    `face["happy"] = 1` takes VRM's presets, Oculus's visemes, ARKit's shapes and the model's own names, and
    arrives in `easing` seconds. A standard name that the model cannot show does nothing. `expressions` adds
    or corrects some, as in `{"happy": {"Grin": 1, "Squint": 0.5}}`.

    The eyes follow `target`, or else that of the entity's `LookAt`. `blink_rate` counts blinks a minute, and
    `saccades` multiplies the eyes' small darts. It is a component, and can also be a layer.
    """

    ARKIT: ClassVar[tuple[str, ...]] = ARKIT

    _RECORD = FaceRecord
    _TRAILS = True
    _SHARED = (*SHARED, "_clock", "_looked_at")
    _NEVER_NEGATIVE = ("draws",)

    easing = Setting(0, 1e6)
    blink_rate = Setting(0, 600)
    saccades = Setting(0, 10)

    def __init__(
        self,
        target: Target = None,
        *,
        expressions: Mapping[str, Mapping[str, float]] | None = None,
        easing: float = 0.15,
        blink_rate: float = 17.0,
        saccades: float = 1.0,
        weight: float = 1.0,
    ) -> None:
        self.target, self.weight = target, weight
        self.easing, self.blink_rate, self.saccades = easing, blink_rate, saccades
        try:
            self._given: Given = tuple(
                (
                    SYNONYMS.get(name, name),
                    tuple((part, finite(share, part, -100, 100)) for part, share in parts.items()),
                )
                for name, parts in (expressions or {}).items()
            )
        except AttributeError:
            raise TypeError(
                f"expressions must map names to {{morph: weight}}, not {expressions!r:.80}"
            ) from None
        self._own: tuple[str, ...] = ()  # The channels after the standard ones.
        self._channels = Buffer(CHANNEL_SIZE * len(STANDARD), np.float64)
        self._rig: Rig | None = None
        self._speech: Speech | None = None
        self._clock: _Clock | None = None
        self._looked_at: Followed = None

    def _arguments(self) -> dict[str, Any]:
        return {"expressions": {name: dict(parts) for name, parts in self._given}}

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"speech": self._speech and self._speech.weights}

    def _apply_settings(self, settings: dict[str, Any]) -> None:
        """A speech goes on by the ticks, since its clock belongs to a sound that no longer plays."""
        super()._apply_settings(settings)
        self.say(None if settings["speech"] is None else Speech(settings["speech"]))

    @staticmethod
    def expressions(model: Model) -> dict[str, dict[str, float]]:
        """Every name that a model can show, with its morphs' weights or the radians of "jaw" and "eyes"."""
        names = [*(morph.name for morph in model.rig.morphs), "jaw", "eyes", "eyes"]
        known = face_of(model.rig).expressions
        return {name: {names[morph]: weight for morph, weight in one.morphs} for name, one in known.items()}

    def __getitem__(self, name: str) -> float:
        """The weight that was set, which it may still be fading to."""
        place = self._find(name)
        return 0.0 if place is None else float(self._table[place, WANTED])

    def __setitem__(self, name: str, weight: float) -> None:
        self.set(name, weight)

    @locked
    def set(self, name: str, weight: float, *, fade: float | None = None) -> None:
        """Takes an expression to a weight from 0 to 1, in `fade` seconds, or else in `easing`."""
        weight, place = finite(weight, f"the weight of {name!r}", 0, 1), self._find(name)
        seconds = self.easing if fade is None else finite(fade, "fade", 0)
        if place is None:
            if len(self._own) >= _MOST_NAMES:
                raise ValueError(f"a Face takes at most {_MOST_NAMES} names of a model's own")
            place = len(self._table)
            self._keep((*self._own, name), np.pad(self._table, [(0, 1), (0, 0)]))
        channel = self._table[place]
        if seconds < 1e-9:
            channel[NOW] = channel[WANTED] = weight
        elif channel[WANTED] != weight:
            channel[WANTED], channel[RATE], self._core.fading = (
                weight,
                abs(weight - channel[NOW]) / seconds,
                True,
            )

    @locked
    def clear(self, *, fade: float | None = None) -> None:
        """Takes every expression back to 0."""
        for place in np.flatnonzero(self._table[:, :RATE].any(axis=1)):
            self.set((*STANDARD, *self._own)[place], 0, fade=fade)

    @property
    def arkit(self) -> Floats | None:
        """The 52 weights of live capture, in the order of `Face.ARKIT` or as a mapping. They show at once.

        Its own blinks and saccades rest until this is None again.
        """
        return self._table[_CAPTURED, WANTED].copy() if self._core.capturing else None

    @arkit.setter
    @locked
    def arkit(self, weights: ArrayLike | Mapping[str, float] | None) -> None:
        if isinstance(weights, Mapping):
            for name in weights.keys() - {*ARKIT, "_neutral"}:  # MediaPipe adds this one.
                raise unknown_name("ARKit shape", name, ARKIT)
            weights = [weights.get(name, 0.0) for name in ARKIT]
        if weights is not None:
            self._table[_CAPTURED, :RATE] = float_array(weights, (len(ARKIT),), "arkit").clip(0, 1)[:, None]
        elif self._core.capturing:
            for name in ARKIT:
                self.set(name, 0)
        self._core.capturing = weights is not None

    @locked
    def say(self, speech: Speech | None, clock: Callable[[], float] | Any = None) -> None:
        """Moves the mouth to a `Speech`, from now. None falls silent. It plays no sound.

        `clock` gives the seconds into the speech in place of the ticks: it is a function, or anything with a
        `time`, such as a pyglet player.
        """
        if not isinstance(speech, Speech | None):
            raise TypeError(f"speech must be a Speech, such as Speech.from_audio(path), not {speech!r:.80}")
        if not (clock is None or callable(clock) or hasattr(clock, "time")):
            raise TypeError(f"clock must be a function or have a time, as a player has, not {clock!r:.80}")
        if self._speech is not None:
            mouth = self._table[: len(Speech.VISEMES)]
            mouth[:, NOW] += [*self._speech.at(self._core.speech_time).values()]
            mouth[:, RATE], self._core.fading = abs(mouth[:, NOW] - mouth[:, WANTED]) / _HUSH, True
        self._speech, self._clock = speech, None if clock is None or speech is None else _Clock(clock)
        self._core.speech_time, self._core.has_spoken = 0.0, False
        self._watcher.notify()

    @property
    def speaking(self) -> bool:
        """From `say` until its clock has passed the end, or has gone back to 0."""
        time = self._core.speech_time
        return (
            self._speech is not None
            and time < self._speech.duration
            and (time > 0 or not self._core.has_spoken)
        )

    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game. It lacks the speech itself: `say` that again before `set_state`."""
        channels = zip((*STANDARD, *self._own), self._table.tolist(), strict=True)
        return super().get_state() | {"channels": {name: row for name, row in channels if any(row[:RATE])}}

    @locked
    def set_state(self, state: Mapping[str, Any]) -> None:
        """Takes what `get_state` gave, from a character of the same model. On an error, nothing changes."""
        self._load_record(state)
        with reading({"version": VERSION}, "Face"):
            saved = state["channels"]
            own = tuple(dict.fromkeys((*self._own, *(name for name in saved if self._find(name) is None))))
            rows = [saved.get(name, (0, 0, 0)) for name in (*STANDARD, *own[:_MOST_NAMES])]
            table = np.abs(float_array(rows, (None, CHANNEL_SIZE), "channels", np.float64))
        super().set_state(state)
        self._keep(own[:_MOST_NAMES], table)

    @property
    def _table(self) -> Floats:
        return self._channels.array.reshape(-1, CHANNEL_SIZE)

    def _keep(self, own: tuple[str, ...], table: Floats) -> None:
        self._own, self._channels = own, Buffer.of(table, np.float64)
        self._watcher.notify()

    def _find(self, name: str) -> int | None:
        """Its channel, or None if it has none yet."""
        if not isinstance(name, str):
            raise TypeError(f'an expression is given by its name, such as "happy", not {name!r}')
        if name in _PLACES:
            return _PLACES[name]
        if name in self._own:
            return len(STANDARD) + self._own.index(name)
        if self._rig is not None and name not in (known := expressions_of(self._rig, self._given)):
            raise unknown_name("expression", name, {**_PLACES, **known})
        return None

    def _prepare(self, context: LayerContext) -> Step:
        rig, model = context.rig, context.model
        known = expressions_of(rig, self._given) if self._given else face_of(rig).expressions
        self._rig = rig
        if unknown := [
            name for name in self._own if name not in known
        ]:  # The next tick goes on without them.
            kept = [name not in unknown for name in (*STANDARD, *self._own)]
            self._keep(tuple(name for name in self._own if name in known), self._table[kept])
            raise unknown_name("expression", unknown[0], {**_PLACES, **known})
        holder = model if model is not None and model.rig is rig else None
        key = Face, self._own, self._given
        plan = derived(
            holder or rig, key, lambda: face_plan(rig, holder, (*STANDARD, *self._own), self._given)
        )
        look = next((layer for layer in reversed(context.earlier) if isinstance(layer, LookAt)), None)
        self._looked_at = next(iter(targets_of(look)), None) if look else None
        self._core.seed = self._core.seed or 1 + context.serial
        link = FaceLink.of(
            channel_count=len(STANDARD) + len(self._own),
            channels=self._channels,
            speech_rows=len(self._speech.weights) if self._speech else 0,
            speech=self._speech and _rows_of(self._speech),
            look=look and core_of(look),
        )
        return Step(self._clock or _animate, plan, link, calls_game=self._clock is not None)

    def _targets(self) -> list[Followed]:
        own = self._followed.get("target")
        return [own, self._looked_at] if own or self._looked_at else []


class _Clock(Callback):
    """The faces that follow one clock read it once a tick."""

    def __call__(self, rows: Rows[LayerRow], dt: float) -> None:
        source: Any = self.function
        time = unlocked(source if callable(source) else lambda: source.time)
        animate_faces(rows, dt, finite(time, "the time of a Face's clock"))


def _animate(rows: Rows[LayerRow], dt: float) -> None:
    animate_faces(rows, dt, math.nan)


def _rows_of(speech: Speech) -> Owner:
    return derived(speech, Buffer, lambda: Buffer.of(speech.weights, np.float32))
