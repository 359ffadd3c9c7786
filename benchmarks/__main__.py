"""Measures esper-rig beside Panda3D and three.js. Exits non-zero if a target is missed."""

import argparse
import os
import platform
import sys
from importlib import import_module, metadata
from pathlib import Path

from benchmarks import chart, ticks
from benchmarks.contestants.protocol import ROOT, knight_path
from benchmarks.report import Row, print_table

PARTS = ("ticks", "whole", "starting", "frame", "crowd", "loading", "level", "bodies", "matching")
PACKAGES = ("numba", "numpy", "esper", "pyglet", "panda3d")


def describe_machine() -> str:
    processor, listing = platform.processor(), Path("/proc/cpuinfo")
    if listing.exists():
        names = [line for line in listing.read_text().splitlines() if line.startswith("model name")]
        processor = names[0].partition(": ")[2] if names else processor
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in PACKAGES)
    python = f"Python {platform.python_version()}"
    return f"{processor}, {os.cpu_count()} cores, {platform.system()}, {python}, {versions}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rounds", type=int, default=15, help="how many turns each contestant gets")
    parser.add_argument("--chart", type=Path, default=ROOT / "build" / "benchmark.png")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not knight_path().is_file():
        parser.error(f"the corpus has no {knight_path()}")
    print(describe_machine(), end="\n\n", flush=True)

    rows: list[Row] = []
    for part in args.only:
        if part == "ticks":
            found, micros = ticks.measure(args.rounds)
            args.chart.parent.mkdir(parents=True, exist_ok=True)
            chart.draw(micros, args.chart)
            print(f"The chart is in {args.chart}", end="\n\n")
            rows += found
        else:
            rows += import_module(f"benchmarks.{part}").measure(max(args.rounds // 2, 1))
    print_table(["Case", "Result", "Target"], [row.cells() for row in rows])
    return int(not all(row.reached for row in rows))


if __name__ == "__main__":
    sys.exit(main())
