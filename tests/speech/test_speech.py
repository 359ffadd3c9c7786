"""Mouth shapes from phonemes and from sound."""

import io
import json
import wave

import esper
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from engine_plugin import Face, Speech, install, skinned_vertices, spawn
from tests.support import corpus

VOWELS = "aa", "ee", "ih", "oh", "ou"


def phones():
    words = json.loads(corpus.path("face/speech.phone.json").read_bytes())["w"]
    return [(one["t"], one["b"], one["b"] + one["d"]) for word in words for one in word["w"]]


def strongest(speech, time):
    weights = speech.at(time)
    return max(weights, key=weights.get) if any(weights.values()) else "sil"


def lip_gaps(model, speech, times):
    """How far the vertex that "aa" lowers most has dropped, as a share of that."""
    install()
    entity = spawn(model, face := Face(easing=0, blink_rate=0, saccades=0))
    rest, face["aa"] = skinned_vertices(entity)[:, 1], 1
    esper.process(0)
    drops = rest - skinned_vertices(entity)[:, 1]
    face["aa"], now, gaps = 0, [0.0], []
    face.say(speech, clock=lambda: now[0])
    for now[0] in times:
        esper.process(0)
        gaps.append((rest - skinned_vertices(entity)[:, 1])[drops.argmax()] / drops.max())
    return np.array(gaps)


@pytest.mark.parametrize("relative", ["face/Male_Adult_08_facial.fbx", "vrm/Godette_vrm_v4.vrm"])
def test_the_mouth_is_shut_in_silences_and_on_m_b_and_p_and_open_on_long_vowels(relative):
    speech, model = Speech.from_phonemes(corpus.path("face/speech.phone.json")), corpus.load(relative)
    shut = [np.linspace(start, end, 5) for symbol, start, end in phones() if symbol in ("SIL", "M", "B", "P")]
    wide = [
        (start + end) / 2 for symbol, start, end in phones() if symbol in ("AA", "AE") and end - start > 0.1
    ]
    assert len(shut) > 7 and len(wide) > 2
    assert lip_gaps(model, speech, np.ravel(shut)).max() < 0.02
    assert lip_gaps(model, speech, wide).min() > 0.5


def test_from_sound_alone_the_opening_follows_the_timed_vowels():
    speech = Speech.from_audio(corpus.path("face/speech.wav"))
    times = np.arange(0.005, speech.duration, 0.01)
    symbols = np.array([next((s for s, start, end in phones() if start <= t < end), "SIL") for t in times])
    is_vowel = np.array([symbol[0] in "AEIOU" for symbol in symbols])
    opening = np.array([sum(speech.at(time)[vowel] for vowel in VOWELS) for time in times])
    ranked = np.mean(opening[is_vowel, None] > opening[~is_vowel])
    means = [opening[rows].mean() for rows in (is_vowel, np.isin(symbols, [*"MBP"]), symbols == "SIL")]
    assert np.corrcoef(opening, is_vowel)[0, 1] > 0.6 and ranked > 0.85
    assert means[0] > 0.6 and means[1] < 0.25 and means[2] < 0.05


def sung(formants, pitch, rate=16_000, seconds=0.4):
    """Harmonics that fall by 6 dB an octave, through a resonance for each formant."""
    harmonics, times = np.arange(pitch, rate / 2 - 500, pitch), np.arange(int(rate * seconds)) / rate
    gains = 1 / harmonics
    for hertz in formants:
        gains = gains / np.abs(1 - (harmonics / hertz) ** 2 + 1j * harmonics * 90 / hertz**2)
    samples = gains @ np.sin(2 * np.pi * harmonics[:, None] * times)
    return 0.5 * samples / np.abs(samples).max()


# Peterson and Barney's means of 1952, for men and for women.
@pytest.mark.parametrize(
    ("vowel", "man", "woman"),
    [
        ("aa", (730, 1090, 2440), (850, 1220, 2810)),
        ("ee", (530, 1840, 2480), (610, 2330, 2990)),
        ("ih", (270, 2290, 3010), (310, 2790, 3310)),
        ("oh", (570, 840, 2410), (590, 920, 2710)),
        ("ou", (300, 870, 2240), (370, 950, 2670)),
    ],
)
def test_a_sung_vowel_gets_its_shape(vowel, man, woman):
    for formants, pitch, rate in ((*man, 3500), 125, 16_000), ((*woman, 4200), 210, 44_100):
        samples = np.pad(sung(formants, pitch, rate), rate // 4)
        speech = Speech.from_audio(samples, rate)
        assert [strongest(speech, time) for time in (0.1, 0.45, 0.85)] == ["sil", vowel, "sil"]
        assert speech.duration == pytest.approx(0.9, abs=0.011)


def test_the_form_and_the_volume_of_a_sound_do_not_matter(tmp_path):
    samples, rate = soundfile.read(corpus.path("face/speech.wav"))
    usual = Speech.from_audio(samples, rate).weights
    soundfile.write(tmp_path / "a.flac", np.column_stack([samples, samples]), rate)
    soundfile.write(tmp_path / "b.wav", samples / 4, rate, "FLOAT")
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes((samples * 32768).astype("<i2").tobytes())
    buffer.seek(0)
    forms = [
        (tmp_path / "a.flac",),
        (str(tmp_path / "b.wav"),),
        (buffer,),
        ((samples * 32768).astype(np.int16), rate),
    ]
    for form in [*forms, (np.array([samples, samples]), rate)]:
        np.testing.assert_allclose(Speech.from_audio(*form).weights, usual, atol=0.02)


def test_silence_and_a_steady_faint_noise_leave_the_mouth_shut():
    noise = np.random.default_rng(0).normal(0, 1e-4, 16_000)
    assert not Speech.from_audio(np.zeros(16_000), 16_000).weights.any()
    assert Speech.from_audio(noise, 16_000).weights.max() < 0.05


TIMES = [0.0, 0.2, 0.4, 0.6, 0.8]


@pytest.mark.parametrize(
    ("symbols", "alphabet"),
    [
        ("M AA1 F UW0 SIL", None),
        ("m_B aa_I f_I uw_E sp", None),
        ("m ˈɑː f uː _", None),  # noqa: RUF001
        ("PP aa FF U sil", None),
        ("viseme_PP viseme_aa viseme_FF viseme_U viseme_sil", None),
        ("A D G F X", None),
        ("p a f u sil", None),
        ("21 2 18 7 0", None),
        ("A D G F .", "rhubarb"),
    ],
)
def test_every_alphabet_says_the_same(symbols, alphabet):
    speech = Speech.from_phonemes(zip(symbols.split(), TIMES, strict=True), alphabet=alphabet)
    assert [strongest(speech, time + 0.1) for time in TIMES] == ["PP", "aa", "FF", "ou", "sil"]


def test_the_files_of_other_programs_are_read_as_they_are(tmp_path):
    usual = Speech.from_phonemes(zip(TIMES, "ADGFX", strict=True)).weights
    cues = [
        {"start": t, "end": t + 0.2 - 0.1 * (s == "X"), "value": s}
        for t, s in zip(TIMES, "ADGFX", strict=True)
    ]
    marks = [
        {"time": 1000 * t, "type": "viseme", "value": s} for t, s in zip(TIMES, [*"pafu", "sil"], strict=True)
    ]
    texts = [
        json.dumps({"metadata": {}, "mouthCues": cues}, indent=1),
        "".join(f"{time:.2f}\t{symbol}\r\n" for time, symbol in zip(TIMES, "ADGFX", strict=True)),
        "\n".join(map(json.dumps, [{"time": 0, "type": "word", "value": "hi"}, *marks])),
    ]
    for text in texts:
        for encoding in "utf-8", "utf-8-sig", "utf-16":
            (tmp_path / "cues").write_bytes(text.encode(encoding))
            np.testing.assert_allclose(Speech.from_phonemes(tmp_path / "cues").weights, usual, atol=1e-6)


@given(
    st.lists(
        st.tuples(st.sampled_from(["M", "AA", "S", "OY", "SIL", "P"]), st.floats(0.013, 0.3)), min_size=1
    )
)
def test_any_line_is_smooth_and_shut_where_it_must_be(line):
    edges = np.cumsum([0.123, *(length for _, length in line)])
    cues = [(symbol, start, end) for (symbol, _), start, end in zip(line, edges, edges[1:], strict=False)]
    speech = Speech.from_phonemes(cues)
    assert speech.weights.sum(axis=1).max() < 1.001
    assert np.abs(np.diff(np.delete(speech.weights, Speech.VISEMES.index("PP"), 1), axis=0)).max() < 0.35
    for symbol, start, end in cues:
        for time in np.linspace(start, end, 7) if symbol in ("M", "P", "SIL") else ():
            assert sum(weight for name, weight in speech.at(time).items() if name != "PP") < 1e-4


def test_neighbours_blend():
    between = Speech.from_phonemes([("AA", 0, 0.3), ("UW", 0.3, 0.6)]).at(0.29)
    assert min(between["aa"], between["ou"]) > 0.3


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Speech.from_phonemes([]), "no cue"),
        (lambda: Speech.from_phonemes([("AA", 0), ("Q7Z", 1), ("NG", 2)]), "'Q7Z' is no symbol .* 'arpabet'"),
        (lambda: Speech.from_phonemes([("AA", 1, 0.5)]), "end of 'AA'"),
        (lambda: Speech.from_phonemes([("AA", 0, 7100)]), "in seconds"),
        (lambda: Speech.from_phonemes(["AA", "B"]), "a cue must be|start of"),
        (lambda: Speech.from_phonemes([("AA", 0)], alphabet="sampa"), "alphabet"),
        (lambda: Speech.from_phonemes(__file__), "test_speech.py"),
        (lambda: Speech.from_audio(__file__), r"test_speech\.py: it is no WAV"),
        (lambda: Speech.from_audio("absent.wav"), "absent.wav"),
        (lambda: Speech.from_audio([0.0] * 99), "rate"),
        (lambda: Speech.from_audio([np.nan] * 99, 8000), "samples"),
        (lambda: Speech.from_audio([], 8000), "no samples"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises((ValueError, TypeError, FileNotFoundError), match=message):
        make()
