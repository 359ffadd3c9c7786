"""What a whole character costs, against the tick of two clips."""

import sys

import numpy as np

from benchmarks.contestants.protocol import Contestant
from benchmarks.report import Row, print_table

# The arguments of each one's `set_up`, and its ticks in a round.
CASES = {
    "1,000": ((1000,), 30),
    "10,000": ((10_000,), 6),
    "10,000, two threads": ((10_000, 2), 6),
    "10,000 over 400 m": ((10_000, 1, 400), 6),
    "10,000 over 400 m, level of detail": ((10_000, 1, 400, True), 16),
}
BUDGET = 0.8  # As a share of the tick without one.
TICKS = 1000


def _started(*arguments: object, module: str = "whole") -> Contestant:
    contestant = Contestant.python(module)
    contestant.ask("set_up", *arguments)
    return contestant


def _costs(rounds: int) -> list[Row]:
    plain, crowds = _started("plain", 1000, 1, module="ours"), [_started(*case) for case, _ in CASES.values()]
    turns = [(plain, 100), *zip(crowds, (ticks for _, ticks in CASES.values()), strict=True)]
    seconds = np.array(
        [[np.median(one.ask("ticks", ticks)) for one, ticks in turns] for _ in range(rounds)]
    ).T
    if crowds[1].ask("digest") != crowds[2].ask("digest"):
        sys.exit("Two threads gave other poses than one")
    systems, model = crowds[0].ask("timings"), crowds[0].ask("model_bytes")
    collection = np.median([crowds[1].ask("collect") for _ in range(3)])
    for contestant, _ in turns:
        contestant.close()
    medians = ([label, f"{1e3 * np.median(s):.3g}"] for label, s in zip(CASES, seconds[1:], strict=True))
    print_table(["Whole characters", "Median tick, ms"], list(medians))
    print_table(["System, for 1,000", "us"], [[name, f"{1e6 * s:.0f}"] for name, s in systems.items()])
    two_clips, small, large, threaded, wide, detailed = seconds
    return [
        Row("1,000 whole", np.median(small / two_clips), "times the tick of two clips", at_most=8),
        Row("10,000 whole", np.median(large / small / 10), "times the cost per character", at_most=1.2),
        Row("10,000 whole, two threads", np.median(large / threaded), "times as fast as one", at_least=1.7),
        Row(
            "10,000 whole, level of detail", np.median(detailed / wide), "of the cost without", at_most=1 / 3
        ),
        Row("A full collection at 10,000", collection, "s"),
        Row("The knight and its 76 clips, ready to play", model / 1e6, "MB", at_most=4.1),
    ]


def _budget() -> Row:
    crowd = _started(2000, 1, None, True)
    budget = BUDGET * np.median(crowd.ask("ticks", 100))
    crowd.ask("set_budget", 1e3 * budget)
    held = np.mean([np.less_equal(crowd.ask("ticks", 100), budget) for _ in range(TICKS // 100)])
    crowd.close()
    return Row(f"A budget of {BUDGET} times the tick of 2,000", 100 * held, "% of ticks within", at_least=99)


def _worst_ticks(puts_off: bool) -> Row:
    """The median of three runs counts, since a shared machine stalls now and then."""
    crowd = _started(1000)
    if puts_off:
        crowd.ask("put_off_collections")
    runs = np.array([crowd.ask("busy_ticks", TICKS) for _ in range(3)])
    crowd.close()
    worst, case = np.median(runs.max(axis=1) / np.median(runs, axis=1)), f"The worst of {TICKS:,} busy ticks"
    return Row(case + ", with no full collection" * puts_off, worst, "times the median", at_most=3)


def measure(rounds: int) -> list[Row]:
    return [*_costs(rounds), _budget(), _worst_ticks(False), _worst_ticks(True)]
