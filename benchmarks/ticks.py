"""The cost of a tick: each case in a process of its own, all taking turns."""

import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.contestants.protocol import ROOT, Contestant, knight_path
from benchmarks.report import Row, print_table

# Where the knight's right hand is with both clips at 0.3 s. Panda3D resamples clips, so it is a little off.
HAND, HAND_TIME, HAND_TOLERANCE = (-0.5725, 0.8290, 0.1087), 0.3, 0.015


class Case(NamedTuple):
    label: str
    engine: str
    count: int
    ticks: int  # in each round
    scene: str = "plain"
    threads: int = 1


CASES = {
    "panda": Case("Panda3D, 1,000", "panda", 1000, 6),
    "three": Case("three.js, 1,000", "three", 1000, 6),
    "crowd": Case("1,000", "ours", 1000, 100),
    "bullets": Case("1,000, an unrelated entity made and deleted", "ours", 1000, 100, "bullets"),
    "churn": Case("1,000, ten spawned and ten deleted", "ours", 1000, 100, "churn"),
    "rigs": Case("1,000 over 20 rigs", "ours", 1000, 100, "rigs"),
    "controllers": Case(
        "1,000, state machine, blend space, masked layer, events", "ours", 1000, 100, "controllers"
    ),
    "procedural": Case("1,000, breathing and look-at", "ours", 1000, 100, "procedural"),
    "locomotion": Case("1,000, Locomotion", "ours", 1000, 60, "locomotion"),
    "matching": Case("1,000, motion matching", "ours", 1000, 60, "matching"),
    "quadrupeds": Case("1,000, Locomotion on four legs, procedural", "ours", 1000, 60, "quadrupeds"),
    "faces": Case("1,000 faces that blink, look and talk, in place of knights", "ours", 1000, 100, "faces"),
    "detail": Case("1,000, level of detail", "ours", 1000, 100, "detail"),
    "large": Case("10,000", "ours", 10_000, 20),
    "threads": Case("10,000, two threads", "ours", 10_000, 20, threads=2),
    "panda one": Case("Panda3D, one", "panda", 1, 300),
    "one": Case("One", "ours", 1, 300),
}


def _start(case: Case) -> Contestant | None:
    if case.engine != "three":
        contestant = Contestant.python(case.engine)
    else:
        node = shutil.which("node")
        package = Path(os.environ.get("ESPER_RIG_NODE", ROOT), "node_modules", "three").resolve()
        if node is None or not package.is_dir():
            print("three.js is left out: it needs node, and `npm install --no-save three`.", file=sys.stderr)
            return None
        script = Path(__file__).parent / "contestants" / "three.mjs"
        contestant = Contestant([node, str(script), str(package), str(knight_path())])
    contestant.ask(
        "set_up", *((case.scene, case.count, case.threads) if case.engine == "ours" else [case.count])
    )
    return contestant


def worst_tick(rounds: list[list[float]]) -> float:
    """Against its round's median. The median round counts, since a shared machine stalls now and then."""
    return float(np.median(np.max(rounds, axis=1) / np.median(rounds, axis=1)))


def measure(rounds: int) -> tuple[list[Row], dict[str, float]]:
    """Prints the ticks. Returns the ratios, and the microseconds per character of each case by its label."""
    contestants = {name: contestant for name, case in CASES.items() if (contestant := _start(case))}
    for name in contestants.keys() & {"crowd", "panda", "three"}:
        hand = contestants[name].ask("hand", HAND_TIME)
        if not np.linalg.norm(np.subtract(hand, HAND)) <= HAND_TOLERANCE:
            sys.exit(f"{CASES[name].label} does not reach the agreed pose: its hand is at {hand}, not {HAND}")

    seconds: dict[str, list[list[float]]] = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, contestant in contestants.items():
            seconds[name].append(contestant.ask("ticks", CASES[name].ticks))
    if contestants["large"].ask("digest") != contestants["threads"].ask("digest"):
        sys.exit("Two threads gave other poses than one")
    systems = contestants["crowd"].ask("timings")
    for contestant in contestants.values():
        contestant.close()

    each = {name: np.median(ticks, axis=1) / CASES[name].count for name, ticks in seconds.items()}
    micros = {CASES[name].label: 1e6 * float(np.median(cost)) for name, cost in each.items()}
    table = [
        [label, *(f"{1e3 * np.percentile(ticks, rank):.3g}" for rank in (50, 99)), f"{cost:.3g}"]
        for (label, cost), ticks in zip(micros.items(), seconds.values(), strict=True)
    ]
    print_table(["Knights", "Median tick, ms", "99th percentile, ms", "Per character, us"], table)
    print_table(
        ["System, in one tick of 1,000", "us"], [[name, f"{1e6 * s:.1f}"] for name, s in systems.items()]
    )

    def ratio(a: str, b: str) -> float:
        return float(np.median(each[a] / each[b]))  # round by round, so that drift cancels

    def against_crowd(name: str, at_most: float | None) -> Row:
        return Row(
            CASES[name].label, ratio(name, "crowd"), "times the cost per character of 1,000", at_most=at_most
        )

    limits = {
        "large": 1.3,
        "bullets": 2,
        "churn": 3,
        "rigs": 2,
        "controllers": 2.5,
        "procedural": 2,
        "locomotion": 4,
        "matching": 12,
        "quadrupeds": 6,
        "faces": None,
        "detail": None,
    }
    rows = [
        Row("1,000", ratio("panda", "crowd"), "times as fast as Panda3D", at_least=50),
        *([Row("1,000", ratio("three", "crowd"), "times as fast as three.js")] if "three" in each else []),
        Row("One", ratio("panda one", "one"), "times as fast as Panda3D", at_least=1),
        Row("10,000, two threads", ratio("large", "threads"), "times as fast as one thread", at_least=1.5),
        Row(
            CASES["matching"].label, worst_tick(seconds["matching"]), "times the median, at worst", at_most=2
        ),
        *(against_crowd(name, limit) for name, limit in limits.items()),
    ]
    return rows, micros
