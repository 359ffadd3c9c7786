"""What it costs to load FBX, beside Panda3D's time for the knight, and how that grows with the file."""

import statistics
import warnings
from collections.abc import Iterator
from functools import partial

from benchmarks.contestants.protocol import Contestant, knight_path, timed
from benchmarks.report import Row
from benchmarks.sized_files import SIZED_FILES
from engine_plugin import ModelWarning, load_model


def measure(rounds: int) -> list[Row]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ModelWarning)  # the corpus leaves out some textures
        return [*_against_panda(rounds), *_growth(rounds)]


def _against_panda(rounds: int) -> Iterator[Row]:
    folder = knight_path().parents[1] / "fbx" / "pab"
    loads = {name: partial(load_model, folder / name) for name in ("arnaud.fbx", "walk.fbx")}
    panda = Contestant.python("panda")
    turns = [(panda.ask("load"), *map(timed, loads.values())) for _ in range(1 + rounds)]
    panda.close()
    peer, *own = zip(*turns[1:], strict=True)  # the first turn pays for imports
    for name, seconds in zip(loads, own, strict=True):
        ratio = statistics.median(theirs / ours for theirs, ours in zip(peer, seconds, strict=True))
        unit = f"times as fast as Panda3D loads the knight ({1e3 * statistics.median(seconds):.3g} ms)"
        yield Row(f"Loading {name}", ratio, unit, at_least=3)


def _growth(rounds: int) -> Iterator[Row]:
    for name, make in SIZED_FILES.items():
        small, large = (partial(load_model, make(size)) for size in (1, 10))
        small()
        pairs = [(timed(small), timed(large)) for _ in range(rounds)]
        ratio = statistics.median(long / short for short, long in pairs)
        unit = f"times as long ({1e3 * statistics.median(long for _, long in pairs):.3g} ms)"
        yield Row(f"Loading ten times as much: {name}", ratio, unit, at_most=15)
