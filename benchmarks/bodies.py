"""What rays among bodies and ragdolls cost, beside Rapier's own step."""

import statistics

from benchmarks.contestants.protocol import Contestant
from benchmarks.report import Row


def measure(rounds: int) -> list[Row]:
    bodies = Contestant.python("bodies")
    first, ray = map(statistics.median, zip(*(bodies.ask("rays", 1000) for _ in range(rounds)), strict=True))
    falls = [bodies.ask("falls", 50) for _ in range(rounds)]
    bodies.close()
    start, added, step = (statistics.median(column) for column in zip(*falls, strict=True))
    return [
        Row("A ray among 1,000 bodies", 1e6 * ray, "us", at_most=50),
        Row("The first after a tick, which has emptied the caches", 1e6 * first, "us"),
        Row(
            "50 falling ragdolls",
            statistics.median(added / step for _, added, step in falls),
            f"times Rapier's own step ({1e3 * added:.3g} ms against {1e3 * step:.3g})",
            at_most=1.5,
        ),
        Row("Starting a fall", 1e3 * start, "ms"),
    ]
