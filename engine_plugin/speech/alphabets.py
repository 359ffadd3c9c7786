"""The viseme of each symbol. A diphthong has two, and "sil" is silence."""

# ruff: noqa: RUF001

import re
import unicodedata
from collections.abc import Sequence

from engine_plugin.assets.errors import unknown_name
from engine_plugin.assets.face_names import VISEMES

_PAUSES = {"", "sil", "sp", "spn", "pau", "silence", "rest", "<sil>", "<s>", "</s>", *"_-.,;:!?^$|‖"}


def _table(**symbols: str) -> dict[str, list[str]]:
    return {symbol: visemes.split("_") for visemes, listed in symbols.items() for symbol in listed.split()}


ALPHABETS = {
    "rhubarb": _table(PP="A", SS="B", ee="C", aa="D", oh="E", ou="F", FF="G", nn="H", sil="X"),
    "arpabet": _table(
        aa="AA AE AH AX",
        ee="EH",
        ih="IH IY IX Y",
        oh="AO",
        ou="UH UW UX W",
        aa_ih="AY",
        aa_ou="AW",
        ee_ih="EY",
        oh_ou="OW",
        oh_ih="OY",
        RR="R ER AXR",
        PP="P B M EM",
        FF="F V",
        TH="TH DH",
        DD="T D DX",
        kk="K G NG HH Q",
        CH="CH JH SH ZH",
        SS="S Z",
        nn="N L EL EN",
    ),
    "visemes": {name.upper(): [name] for name in VISEMES} | _table(aa="A", ee="E", ih="I", oh="O", ou="U"),
    "polly": _table(
        aa="a",
        ee="e E @",
        ih="i",
        oh="o O",
        ou="u",
        PP="p",
        FF="f",
        TH="T",
        DD="t",
        kk="k",
        CH="S J",
        SS="s",
        nn="l",
        RR="r",
    ),
    "ipa": _table(
        aa="a ɑ æ ɐ ʌ ɶ",
        ee="e ɛ ə ɘ ɜ ɞ",
        ih="i ɪ ɨ ᵻ j",
        oh="o ɔ ɒ ø œ ɵ ɤ",
        ou="u ʊ ʉ ɯ y ʏ w ʍ ɥ",
        PP="p b m ɓ ʙ",
        FF="f v ʋ ɱ ɸ β",
        TH="θ ð",
        DD="t d ɾ ʈ ɖ ɗ",
        kk="k g ɡ ŋ h ɦ x ɣ χ q ɢ ʔ c ɟ ħ ʕ ɰ ɴ",
        CH="ʃ ʒ ʧ ʤ ɕ ʑ ʂ ʐ ʝ",
        SS="s z ʦ ʣ",
        nn="n l ɫ ɲ ɳ ɭ ʎ ɬ",
        RR="r ɹ ɻ ʁ ʀ ɽ ɚ ɝ",
    ),
    "azure": _table(
        sil="0",
        aa="1 2",
        oh="3",
        ee="4",
        RR="5 13",
        ih="6",
        ou="7",
        oh_ou="8",
        aa_ou="9",
        oh_ih="10",
        aa_ih="11",
        kk="12 20",
        nn="14",
        SS="15",
        CH="16",
        TH="17",
        FF="18",
        DD="19",
        PP="21",
    ),
}


def visemes_of(symbols: Sequence[str], alphabet: str | None) -> dict[str, list[str]]:
    """By symbol. Without an alphabet, it takes the first that has them all."""
    if alphabet is not None and alphabet not in ALPHABETS:
        raise unknown_name("alphabet", alphabet, ALPHABETS)
    distinct, misses = list(dict.fromkeys(symbols)), dict[str, list[str]]()
    names = [alphabet] if alphabet else list(ALPHABETS)
    if not alphabet and set("CHX").isdisjoint(
        distinct
    ):  # Rhubarb's other letters are phonemes or vowels too.
        names.append(names.pop(0))
    for name in names:
        found = {symbol: _read(symbol, name) for symbol in distinct}
        misses[name] = [symbol for symbol, visemes in found.items() if not visemes]
        if not misses[name]:
            return found
    nearest = min(misses, key=lambda name: len(misses[name]))
    fits = "" if alphabet else ", which fits the other symbols best"
    raise ValueError(f"{misses[nearest][0]!r:.40} is no symbol of the alphabet {nearest!r}{fits}")


def _read(symbol: str, alphabet: str) -> list[str]:
    table, symbol = ALPHABETS[alphabet], symbol.strip()
    if symbol.lower().removeprefix("viseme_") in _PAUSES or re.fullmatch(
        r"\+.*\+|\[.*\]", symbol
    ):  # The last two are noises.
        return ["sil"]
    if alphabet == "ipa":  # Marks of stress and length are no letters.
        letters = (
            one
            for one in unicodedata.normalize("NFD", symbol)
            if unicodedata.category(one) in ("Ll", "Lo", "Lu")
        )
        read = [table.get(letter, [""])[0] for letter in letters] or ["sil"]
        return [] if "" in read or symbol.isdigit() else read
    if alphabet in ("arpabet", "visemes"):  # Stress is a digit, and Kaldi adds the place in the word.
        symbol = re.sub(r"^VISEME_|\d?(_[BIES])?$", "", symbol.upper())
    return table.get(symbol, [])
