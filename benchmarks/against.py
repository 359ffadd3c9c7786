"""Measures this checkout beside another, such as the last release. Exits non-zero if a row is 5% slower.

python -m benchmarks.against FOLDER
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.contestants.protocol import ROOT, Contestant
from benchmarks.report import Row, print_table
from benchmarks.starting import start_to_first_pose
from benchmarks.ticks import CASES

_MOST = 1.05


def _jobs(other: Path) -> Iterator[tuple[str, tuple[Any, ...], tuple[Any, ...]]]:
    """The label of each row, the arguments of its `set_up`, and its request."""
    known = (other / "benchmarks" / "contestants" / "ours.py").read_text(encoding="utf-8")
    for case in CASES.values():
        if case.engine == "ours" and f"def _{case.scene}(" in known:
            yield case.label, (case.scene, case.count, case.threads), ("ticks", max(case.ticks // 4, 1))
    yield "Loading", ("plain", 1, 1), ("load",)
    yield "Spawning", ("plain", 1, 1), ("spawn", 200)
    yield "Memory", ("plain", 1, 1), ("memory", 1000)
    yield "An unlit frame", (), ("frames", 2)


def _starting(other: Path, rounds: int) -> float:
    """The median ratio of starts that find their kernels cached."""
    with tempfile.TemporaryDirectory() as cache:
        pairs = [[start_to_first_pose(cache, one) for one in (ROOT, other)] for _ in range(1 + rounds)]
    return float(np.median([ours / theirs for ours, theirs in pairs[1:]]))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.against", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=30, help="how many turns each checkout gets")
    parser.add_argument("--only", nargs="+", metavar="WORD", help="the rows whose labels hold one of these")
    args = parser.parse_args()
    if not (args.folder / "benchmarks" / "contestants" / "ours.py").is_file():
        parser.error(f"{args.folder} is not a checkout of esper-rig")
    rows = []
    for label, set_up, request in _jobs(args.folder):
        if args.only and not any(word in label for word in args.only):
            continue
        pair = [
            Contestant.python("ours" if set_up else "ours_frame", checkout)
            for checkout in (ROOT, args.folder)
        ]
        for contestant in pair:
            contestant.ask("set_up", *set_up)
        rounds = 1 if label == "Memory" else args.rounds
        ours, theirs = np.transpose([[np.median(one.ask(*request)) for one in pair] for _ in range(rounds)])
        rows.append(Row(label, float(np.median(ours / theirs)), "times the other's cost", at_most=_MOST))
        for contestant in pair:
            contestant.close()
    if not args.only or any(word in "Starting" for word in args.only):
        rows.append(
            Row("Starting", _starting(args.folder, args.rounds), "times the other's cost", at_most=_MOST)
        )
    print_table(["Case", "Result", "Target"], [row.cells() for row in rows])
    return int(not all(row.reached for row in rows))


if __name__ == "__main__":
    sys.exit(main())
