"""What it costs to build and to search a motion library."""

import statistics
from functools import partial

import numpy as np

import engine_plugin as rig
from benchmarks.contestants.protocol import knight_path, timed
from benchmarks.report import Row


def corpus_takes() -> list[rig.Clip]:
    return [rig.load_model(path).clips[0] for path in sorted(knight_path().parents[1].glob("mocap/*.glb"))]


def _paced(clip: rig.Clip, factor: float) -> rig.Clip:
    return rig.Clip(
        clip.name, clip.rig, [c._replace(times=np.multiply(c.times, factor)) for c in clip.channels]
    )


def measure(rounds: int) -> list[Row]:
    """Ten times the capture is the corpus at five paces, mirrored. A query is a pose with a later path."""
    body = rig.bundled_character().rig
    rig.MotionLibrary(corpus_takes()[:1], body)
    builds = [timed(partial(rig.MotionLibrary, corpus_takes(), body)) for _ in range(min(rounds, 3))]
    paced = [_paced(clip, factor) for clip in corpus_takes() for factor in (0.8, 0.9, 1, 1.1, 1.2)]
    small = rig.MotionLibrary(corpus_takes(), body)
    large = rig.MotionLibrary(paced, body, mirror=True, progress=lambda done, count: None)

    def queries(library: rig.MotionLibrary) -> np.ndarray:
        frames = np.random.default_rng(0).integers(len(library.features) - 30, size=2000)
        return np.hstack([library.features[frames, :15], library.features[frames + 30, 15:]])

    def plain(rows: np.ndarray) -> None:
        features = np.ascontiguousarray(small.features)
        squares = (features**2).sum(axis=1)
        for row in rows:
            (squares - 2 * (features @ row)).argmin()

    searches = [
        [
            timed(partial(one, queries(of))) / 2000
            for one, of in ((plain, small), (small.nearest, small), (large.nearest, large))
        ]
        for _ in range(rounds)
    ]
    micros = 1e6 * statistics.median(own for _, own, _ in searches)
    return [
        Row("Building the corpus's library", statistics.median(builds), "s", at_most=5),
        Row(
            "A search",
            statistics.median(a / b for a, b, _ in searches),
            f"times as fast as numpy's ({micros:.3g} us)",
        ),
        Row(
            "A search of ten times the capture",
            statistics.median(c / b for _, b, c in searches),
            "times as long",
            at_most=3,
        ),
    ]
