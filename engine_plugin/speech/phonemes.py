"""Turns timed phonemes into mouth shapes."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from engine_plugin.assets.arrays import Floats, finite
from engine_plugin.assets.face_names import VISEMES
from engine_plugin.assets.limits import MAX_SPEECH, MAX_SPEECH_BYTES, check_limit
from engine_plugin.formats.text import decode
from engine_plugin.kernels.layers.face import SPEECH_RATE
from engine_plugin.speech.alphabets import visemes_of
from engine_plugin.speech.smoothing import smoothed

_BLEND = 0.03  # Seconds: the standard deviation of the blur between neighbours.
_SHUTTING = 0.06  # The seconds that the lips take to meet or to part.
_LAST = 0.1  # The seconds of a last cue that has no end.
_SLIP = 0.03  # A gap between cues that is shorter than this is no silence.
# How firmly a viseme holds its own against its neighbours. The tongue's let the vowels through.
_DOMINANCE = {"FF": 4.0, "TH": 1.5, "CH": 1.5, "ou": 1.5, "DD": 0.5, "kk": 0.3, "nn": 0.5, "RR": 0.7}
_NAMES = (*VISEMES, "sil")


class _Cue(NamedTuple):
    start: float
    end: float | None
    symbol: str


def weights_from_cues(cues: Any, alphabet: str | None) -> Floats:
    label = os.fspath(cues) if isinstance(cues, str | os.PathLike) else "cues"
    try:
        listed = sorted(_cues(_parsed(Path(cues)) if label != "cues" else cues), key=lambda cue: cue.start)
        visemes = visemes_of([cue.symbol for cue in listed], alphabet)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{label}: {error}") from None
    if not listed:
        raise ValueError(f"{label}: there is no cue")
    spans = [(0.0, listed[0].start * SPEECH_RATE, len(VISEMES))]
    for (start, end, symbol), later in zip(listed, [*(cue.start for cue in listed[1:]), None], strict=True):
        if later is not None and (end is None or end > later - _SLIP):
            end = later
        edges = (
            np.linspace(start, start + _LAST if end is None else end, len(visemes[symbol]) + 1) * SPEECH_RATE
        )
        spans += zip(edges[:-1], edges[1:], map(_NAMES.index, visemes[symbol]), strict=True)
        if later is not None and end is not None and end < later:
            spans.append((edges[-1], later * SPEECH_RATE, len(VISEMES)))
    return _blended(spans)


def _blended(spans: list[tuple[float, float, int]]) -> Floats:
    """Each span has its start and end in rows, and its place in `_NAMES`."""
    count = int(np.ceil(max(end for _, end, _ in spans) - 1e-6)) + 1
    shown, is_pressed, is_silent = (
        np.zeros((count, len(_NAMES))),
        np.zeros(count, bool),
        np.zeros(count, bool),
    )
    is_silent[[0, -1]] = True
    for start, end, viseme in spans:  # The rows on both sides count too, so that no time within it is missed.
        first, last = int(start + 1e-6), int(np.ceil(end - 1e-6))
        shown[first : last + 1, viseme] = _DOMINANCE.get(_NAMES[viseme], 1.0)
        is_pressed[first : last + 1] |= _NAMES[viseme] == "PP"
        is_silent[first : last + 1] |= _NAMES[viseme] == "sil"
    shown[:, [_NAMES.index("PP"), -1]] = 0
    weights = smoothed(shown[:, :-1], _BLEND)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
    parted = _parted(is_pressed)
    weights *= parted[:, None]
    weights[:, VISEMES.index("PP")] = 1 - parted
    weights *= _parted(is_silent)[:, None]
    weights[is_pressed, VISEMES.index("PP")] = 1
    return np.clip(weights, 0, 1)


def _parted(is_shut: Any) -> Floats:
    """0 in these rows, and easing to 1 away from them."""
    rows, shut = np.arange(len(is_shut)), np.concatenate([[-1e9], np.flatnonzero(is_shut), [1e9]])
    after = shut.searchsorted(rows)
    u = np.minimum(np.minimum(shut[after] - rows, rows - shut[after - 1]) / (_SHUTTING * SPEECH_RATE), 1)
    return np.asarray(u * u * (3 - 2 * u))


def _parsed(path: Path) -> Any:
    """JSON, JSON by the line, or lines of times and a symbol."""
    check_limit(path.stat().st_size, MAX_SPEECH_BYTES, "bytes")
    text = decode(path.read_bytes()).strip()
    lines = [line for line in map(str.strip, text.splitlines()) if line]
    if not text.startswith(("{", "[")):
        return [[*map(float, words[:-1]), words[-1]] for words in map(str.split, lines)]
    by_line = len(lines) > 1 and lines[0].startswith("{") and lines[0].endswith("}")
    return [json.loads(line) for line in lines] if by_line else json.loads(text)


def _cues(given: Any) -> Iterator[_Cue]:
    if not isinstance(given, Iterable):
        raise TypeError(f"cues must be a list, parsed JSON or a path, not {given!r:.80}")
    for cue in [given] if isinstance(given, Mapping) else given:
        if isinstance(cue, Mapping) and (inner := cue.get("mouthCues", cue.get("w"))) is not None:
            yield from _cues(inner)
        elif not (isinstance(cue, Mapping) and cue.get("type") in ("word", "sentence", "ssml")):
            try:
                yield _cue(cue)
            except (TypeError, LookupError):
                raise ValueError(
                    f"a cue must be a symbol with its start, and perhaps its end, not {cue!r:.80}"
                ) from None


def _cue(cue: Any) -> _Cue:
    if not isinstance(cue, Mapping):
        symbol, *times = cue if isinstance(cue[0], str) else (cue[-1], *cue[:-1])
    elif "b" in cue:  # PocketSphinx gives a duration.
        symbol, times = cue["t"], [cue["b"], cue["b"] + cue["d"]]
    elif cue.get("type") == "viseme":  # Polly counts milliseconds.
        symbol, times = cue["value"], [cue["time"] / 1000]
    else:
        symbol = [cue[key] for key in ("value", "phoneme", "viseme") if key in cue][0]  # noqa: RUF015
        times = [cue[key] for key in ("start", "end") if key in cue]
    if len(times) not in (1, 2) or not isinstance(symbol, str | int | np.integer):
        raise TypeError
    start = finite(times[0], f"the start of {symbol!r}, in seconds,", 0, MAX_SPEECH)
    end = finite(times[1], f"the end of {symbol!r}, in seconds,", start, MAX_SPEECH) if times[1:] else None
    return _Cue(start, end, str(symbol))
