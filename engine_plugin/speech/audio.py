"""Finds mouth shapes in sound: loudness opens the mouth, and the first two formants choose the vowel."""

import os
from typing import Any

import numpy as np
import soundfile

from engine_plugin.assets.arrays import Floats, finite, float_array
from engine_plugin.assets.face_names import VISEMES, VOWELS
from engine_plugin.assets.limits import MAX_SPEECH, check_limit
from engine_plugin.kernels.layers.face import SPEECH_RATE
from engine_plugin.speech.smoothing import smoothed

_WINDOW = 0.03  # Seconds.
_VOICE, _HISS = (350, 2500), (3500, 8000)  # Hz. Below the first, a hum with shut lips is as loud as a vowel.
_FORMANT_BAND, _POLES = 4000, 10
# The first two formants in Hz, between those of men and of women.
_FORMANTS = np.array([(760, 1300), (540, 1950), (330, 2350), (540, 930), (350, 950)])
_SPREADS = 0.2, 0.22  # Of their logarithms.
_RANGE = 24  # Decibels from a shut mouth to a wide one.
_QUIETEST = -80  # Decibels below full scale.
_CHUNK = 2000  # Rows.


def weights_from_sound(sound: Any, rate: float | None) -> Floats:
    samples, rate = _samples(sound, rate)
    size, count = round(_WINDOW * rate), int(len(samples) / rate * SPEECH_RATE) + 1
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(samples, (size // 2, size)), size)
    starts = (np.arange(count) * rate / SPEECH_RATE).astype(int)
    chunks = (windows[starts[first : first + _CHUNK]] for first in range(0, count, _CHUNK))
    voice, hiss, *formants = np.concatenate([_measure(chunk, rate) for chunk in chunks]).T

    # The loud parts of this recording open the mouth wide, and its background leaves it shut.
    heard = voice[voice > max(voice.max() - 45, _QUIETEST)]
    loud = np.percentile(heard, 93) if heard.size else 0.0
    background = np.percentile(voice, 3) + 6
    quiet = max(loud - _RANGE, min(background, loud - 10), _QUIETEST)
    opening = np.clip((voice - quiet) / max(loud - quiet, 10), 0, 1)
    hissing = np.clip((hiss - voice) / 10, 0, 1) * np.clip((hiss - quiet) / 10, 0, 1)

    misses = ((np.log(np.column_stack(formants)[:, None] / _FORMANTS) / _SPREADS) ** 2).sum(axis=2)
    vowels = smoothed(np.exp((misses.min(axis=1, keepdims=True) - misses) / 2) * opening[:, None], 0.025)
    vowels /= np.maximum(vowels.sum(axis=1, keepdims=True), 1e-9)
    weights = np.zeros((count, len(VISEMES)))
    weights[:, : len(VOWELS)] = vowels * smoothed(opening * (1 - hissing), 0.015)[:, None]
    weights[:, VISEMES.index("SS")] = smoothed(hissing, 0.015)
    return np.clip(weights, 0, 1)


def _samples(sound: Any, rate: float | None) -> tuple[Floats, float]:
    if isinstance(sound, str | os.PathLike) or hasattr(sound, "read"):
        label = os.fspath(sound) if isinstance(sound, str | os.PathLike) else getattr(sound, "name", "sound")
        if isinstance(sound, str | os.PathLike):
            os.stat(sound)  # The library's own error for a missing file does not say so.
        try:
            with soundfile.SoundFile(sound) as file:
                check_limit(file.frames / file.samplerate, MAX_SPEECH, "seconds of speech")
                blocks = [
                    block.mean(axis=1) for block in file.blocks(1 << 18, dtype="float32", always_2d=True)
                ]
                return _samples(np.concatenate([np.zeros(0, np.float32), *blocks]), file.samplerate)
        except soundfile.LibsndfileError as error:
            raise ValueError(f"{label}: it is no WAV, FLAC, Ogg or MP3 sound: {error.error_string}") from None
        except ValueError as error:
            raise ValueError(f"{label}: {error}") from None
    if rate is None:
        raise TypeError("samples need their rate, as in Speech.from_audio(samples, 44100)")
    rate, given = finite(rate, "rate", 2 * _FORMANT_BAND, 400_000), np.asarray(sound)
    samples = float_array(given, (None,) * min(max(given.ndim, 1), 2), "samples")
    if given.dtype.kind in "iu":
        samples = samples / 2.0 ** (8 * min(given.itemsize, 2) - 1)
    if not samples.size:
        raise ValueError("there are no samples")
    samples = samples.mean(axis=int(np.argmin(samples.shape))) if samples.ndim == 2 else samples
    check_limit(len(samples) / rate, MAX_SPEECH, "seconds of speech")
    return samples - samples.mean(), rate


def _measure(windows: Floats, rate: float) -> Floats:
    """For each window: the decibels of the voice and of the hiss, and the first two formants."""
    size = windows.shape[1]
    power = np.abs(np.fft.rfft(windows * np.hanning(size), 2 * size) / size) ** 2
    hertz = np.fft.rfftfreq(2 * size, 1 / rate)
    levels = [power[:, (hertz >= low) & (hertz < high)].sum(axis=1) for low, high in (_VOICE, _HISS)]
    # Linear prediction on the band of the formants, with the voice's fall of 6 dB an octave undone.
    band = hertz <= _FORMANT_BAND
    lags = np.fft.irfft(power[:, band] * (1 + (hertz[band] / 200) ** 2))[:, : _POLES + 1]
    lags[:, 0] = lags[:, 0] * (1 + 1e-6) + 1e-30
    steps = np.arange(_POLES)
    companions = np.tile(np.eye(_POLES, k=-1), (len(lags), 1, 1))
    companions[:, 0] = np.linalg.solve(lags[:, abs(steps[:, None] - steps)], lags[:, 1:, None])[..., 0]
    poles = np.linalg.eigvals(companions)
    found = np.angle(poles) / np.pi * _FORMANT_BAND
    found = np.sort(np.where((found > 200) & (np.abs(poles) > 0.8), found, 3000), axis=1)
    return np.column_stack([*(10 * np.log10(np.add(levels, 1e-20))), found[:, :2]])
