"""What a mouth does while it says something."""

from collections.abc import Iterable, Mapping
from typing import IO, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import finite, float_array
from engine_plugin.assets.face_names import VISEMES
from engine_plugin.assets.immutable import Immutable
from engine_plugin.formats.source import FilePath
from engine_plugin.kernels.layers.face import SPEECH_RATE


class Speech(Immutable):
    """Mouth shapes over time, for `Face.say`. Any number of faces can share one.

    `weights` has 100 rows a second, and a column for each of `Speech.VISEMES`. Zeros are a shut mouth.
    """

    VISEMES: ClassVar[tuple[str, ...]] = VISEMES

    def __init__(self, weights: ArrayLike) -> None:
        self.weights = float_array(weights, (None, len(VISEMES)), "weights")
        if not 0 <= self.weights.min(initial=0) <= self.weights.max(initial=0) <= 1:
            raise ValueError("weights must be from 0 to 1")
        self.duration = max(len(self.weights) - 1, 0) / SPEECH_RATE

    def __repr__(self) -> str:
        return f"<Speech of {self.duration:.3g} s>"

    @classmethod
    def from_phonemes(
        cls, cues: FilePath | Mapping[str, Any] | Iterable[Any], *, alphabet: str | None = None
    ) -> "Speech":
        """From timed phonemes or visemes, whose neighbours it blends.

        A cue is a symbol with its start, and perhaps its end, in seconds: `("M", 0.37, 0.41)`, in either
        order. It also takes what Rhubarb, PocketSphinx or Amazon Polly wrote, as a file or as parsed JSON.
        `alphabet` is "arpabet", "ipa", "visemes", "rhubarb", "polly" or "azure". None goes by the symbols.
        """
        from engine_plugin.speech.phonemes import weights_from_cues

        return cls(weights_from_cues(cues, alphabet))

    @classmethod
    def from_audio(cls, sound: FilePath | IO[bytes] | ArrayLike, rate: float | None = None) -> "Speech":
        """From a WAV, FLAC, Ogg or MP3 file, or from samples with their `rate`, by loudness and vowel."""
        from engine_plugin.speech.audio import weights_from_sound

        return cls(weights_from_sound(sound, rate))

    def at(self, time: float) -> dict[str, float]:
        """The weight of each viseme, so many seconds in."""
        place, row = finite(time, "time") * SPEECH_RATE, np.zeros(len(VISEMES))
        if 0 < place < len(self.weights) - 1:
            early, late = self.weights[int(place) : int(place) + 2]
            row = early + (late - early) * (place % 1)
        return dict(zip(VISEMES, row.tolist(), strict=True))
