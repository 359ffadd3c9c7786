"""What movers, rays and a level's hierarchy cost, beside the two-clip tick and Embree."""

import statistics

import numpy as np

from benchmarks.contestants.protocol import Contestant
from benchmarks.report import Row

_TRIANGLES, _RAYS = 100_000, 100_000


def measure(rounds: int) -> list[Row]:
    knights, small, large = (
        Contestant.python("ours"),
        Contestant.python("movers"),
        Contestant.python("movers"),
    )
    knights.ask("set_up", "plain", 1000, 1)
    small.ask("set_up", _TRIANGLES, 1000)
    large.ask("set_up", 10 * _TRIANGLES, 1000)
    ticks = np.array(
        [[np.median(one.ask("ticks", 60)) for one in (knights, small, large)] for _ in range(rounds)]
    )
    build = statistics.median(small.ask("build") for _ in range(rounds))
    ours, embree = np.transpose([small.ask("rays", _RAYS) for _ in range(rounds)])
    for contestant in (knights, small, large):
        contestant.close()
    return [
        Row(
            "1,000 movers on 100,000 triangles",
            float(np.median(ticks[:, 1] / ticks[:, 0])),
            f"times the two-clip tick ({1e3 * np.median(ticks[:, 1]):.3g} ms)",
            at_most=4,
        ),
        Row("The same on 1,000,000", float(np.median(ticks[:, 2] / ticks[:, 1])), "times that", at_most=1.5),
        Row("Building the hierarchy of 100,000", build, "seconds", at_most=0.2),
        Row(
            "100,000 rays",
            float(np.median(ours / embree)),
            f"times as long as embreex ({1e6 * np.median(ours) / _RAYS:.2g} us each)",
        ),
    ]
