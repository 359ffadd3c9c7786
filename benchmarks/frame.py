"""A whole frame: animating and drawing 100 knights, beside Panda3D in both of its skinning modes."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.contestants.protocol import Contestant
from benchmarks.report import Row, print_table

OURS = "esper-rig"
# By label: the module, and the arguments of its `set_up`.
CONTESTANTS = {
    OURS: ("ours_frame", ()),
    "Panda3D, CPU skinning": ("panda_frame", (False,)),
    "Panda3D, hardware skinning": ("panda_frame", (True,)),
}
LIT = {
    "Blinn-Phong, with the sun's shadows": ("pixel", 0),
    "Physical, with the sun's shadows": ("auto", 0),
    "The same, and 32 point lights": ("auto", 32),
}
FRAMES = 5  # in each round
MOST_DIFFERING = 0.08  # of the pixels shown. Panda3D resamples clips, which moves edges and gives 0.046


def differing_share(a: Path, b: Path) -> float:
    """Of the pixels that are not black in both pictures, the share that plainly differ."""
    first, second = (np.asarray(Image.open(path).convert("RGB"), dtype=int) for path in (a, b))
    shown = np.count_nonzero((first + second).any(axis=2))
    return np.count_nonzero(np.abs(first - second).max(axis=2) > 48) / shown if shown else 1.0


def _start_all() -> dict[str, Contestant]:
    """Exits unless all draw the same picture with the same renderer."""
    contestants = {}
    with tempfile.TemporaryDirectory() as folder:
        for number, (label, (module, arguments)) in enumerate(CONTESTANTS.items()):
            contestant = contestants[label] = Contestant.python(module)
            contestant.ask("set_up", *arguments)
            if (name := contestant.ask("renderer")) != (wanted := contestants[OURS].ask("renderer")):
                sys.exit(f"{label} draws with {name}, not with {wanted}")
            picture = Path(folder, f"{number}.png")
            contestant.ask("picture", str(picture))
            if (share := differing_share(Path(folder, "0.png"), picture)) > MOST_DIFFERING:
                sys.exit(f"{label} does not draw the agreed picture: {share:.1%} of it differs")
    return contestants


def _lit_frames(unlit: Contestant, rounds: int) -> list[Row]:
    rows = []
    for label, lighting in LIT.items():
        lit = Contestant.python(CONTESTANTS[OURS][0])
        lit.ask("set_up")
        lit.ask("relight", *lighting)
        times = np.median([[one.ask("frames", 2) for one in (lit, unlit)] for _ in range(rounds)], axis=2)
        rows.append(Row(label, float(np.median(times[:, 0] / times[:, 1])), "times the unlit frame"))
        lit.close()
    return rows


def measure(rounds: int) -> list[Row]:
    """Prints the frame times, and returns the rows."""
    contestants = _start_all()
    print(f"Frames are drawn by {contestants[OURS].ask('renderer')}", end="\n\n")
    seconds: dict[str, list[list[float]]] = {label: [] for label in contestants}
    own = []
    for _ in range(rounds):
        for label, contestant in contestants.items():
            seconds[label].append(contestant.ask("frames", FRAMES))
        own += contestants[OURS].ask("own_times", FRAMES)
    lit = _lit_frames(contestants[OURS], max(rounds // 2, 2))
    contestants[OURS].ask("stop_rasterising")
    contestants[OURS].ask("frames", 20 * FRAMES)
    undisturbed = contestants[OURS].ask("own_times", 20 * FRAMES)
    for contestant in contestants.values():
        contestant.close()

    print_table(
        ["A frame of 100 knights", "Median, ms", "99th percentile, ms"],
        [
            [label, *(f"{1e3 * np.percentile(s, rank):.3g}" for rank in (50, 99))]
            for label, s in seconds.items()
        ],
    )
    medians = {label: np.median(frames, axis=1) for label, frames in seconds.items()}
    ours = medians.pop(OURS)
    ratio = min(float(np.median(peer / ours)) for peer in medians.values())  # round by round: drift cancels
    return [
        Row("A whole frame, 100 knights", ratio, "times as fast as Panda3D's better mode", at_least=1),
        Row("Of that frame, all but the driver's time", 1e3 * float(np.median(own)), "ms", at_most=1),
        Row("The same, with the draw call skipped", 1e3 * float(np.median(undisturbed)), "ms"),
        *lit,
    ]
