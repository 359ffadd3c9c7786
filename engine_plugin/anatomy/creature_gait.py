"""Tells a creature's idles and gaits by how its feet, or its whole body, swing."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine_plugin.anatomy.build import Build, build_of
from engine_plugin.anatomy.clip_words import GAIT, IDLE, words_of
from engine_plugin.anatomy.contacts import Contacts
from engine_plugin.anatomy.sampling import joint_matrices
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.clip import Clip, curves_of
from engine_plugin.assets.quaternions import normalize

_SAMPLES, _MOST_CYCLES = 96, 6
_FRAME, _SHORTEST_IDLE, _LONGEST_HOP = 1 / 24, 0.7, 1.2  # These are in seconds.
_PLAIN_WAVE = 0.15  # A wave that is odder than this may be a bite or a dance, and then the name tells.
# Distances are in the build's units.
_SAME_POSE, _SHORTEST_STRIDE, _CALM = 0.25, 0.12, 0.12


class Findings(NamedTuple):
    kind: Literal["idle", "gait", "other"] = "other"
    velocity: Floats = np.zeros(3)  # In its own frame, in units a second.
    contacts: tuple[Contacts, ...] = ()
    period: float = 0.0
    loops: bool = False
    flies: bool = False
    crouch: float = 0.0
    oddness: float = 0.0


def study_creature(clip: Clip) -> Findings:
    build, times = build_of(clip.rig), np.linspace(0, clip.duration, _SAMPLES + 1)
    ends = [leg[-1] for leg in build.parts.legs]
    matrices = joint_matrices(clip.rig, curves_of(clip), [*ends, *build.axis], times)
    points = [
        *(ankle * (1, 0, 1) + (0, sole, 0) for ankle, sole in zip(build.ankles, build.soles, strict=True)),
        *build.rest[build.axis],
    ]
    own = np.einsum(
        "jab,jb->ja",
        np.linalg.pinv(clip.rig.rest_pose.matrices[[*ends, *build.axis]]),
        np.insert(points, 3, 1, axis=1),
    )
    places = (np.einsum("tjab,jb->tja", matrices[:, :, :3], own) - build.spot) @ build.frame / build.unit
    at_rest = (np.array(points) - build.spot) @ build.frame / build.unit
    travel = np.median(places[-1] - places[0], axis=0) * (1, 0, 1)
    places -= np.multiply.outer(times / clip.duration, travel)[:, None]
    # Some exporters leave out the last frame of a loop, since it repeats the first.
    pace = np.abs(places[[1, -1]] - places[[0, -2]]).max() / times[1]
    loops = bool(np.abs(places[-1] - places[0]).max() < _SAME_POSE + pace * _FRAME)
    feet, body = places[:-1, : len(ends)], places[:-1, len(ends) :]
    away = body.mean(axis=0) - at_rest[len(ends) :]
    trunk = [build.axis.index(joint) for joint in build.parts.spine] or [0]
    # What a plain clip does, it does on both sides alike, with its head where it rests.
    oddness = float(
        np.abs(away[:, 0] - away[trunk, 0].mean()).max() + np.abs(away[-1, 1] - away[trunk, 1].mean())
    )
    found = Findings(loops=loops, crouch=-0.6 * float(away[trunk, 1].mean()) * bool(ends), oddness=oddness)
    if not loops:
        return found
    found = _steps(found, feet, clip.duration) if ends else _wave(found, build, body, clip.duration)
    if found.kind == "gait" and not ends and found.oddness > _PLAIN_WAVE and not words_of(clip) & GAIT:
        return Findings("idle" if words_of(clip) & IDLE else "other", loops=True, oddness=oddness)
    if found.kind == "gait" and np.linalg.norm(travel) > _SHORTEST_STRIDE:
        return found._replace(velocity=travel / clip.duration)
    stir = float(np.ptp(body, axis=0).max())
    moves = sorted(np.ptp(feet, axis=0).max(axis=1, initial=0).tolist())
    if len(moves) > 2:
        moves[-1] /= 3  # One foot may paw the ground.
    is_still = max([*moves, np.linalg.norm(travel)]) < _CALM and clip.duration > _SHORTEST_IDLE
    if (
        found.kind == "other"
        and is_still
        and stir > 1e-4
        and np.ptp(body[:, trunk], axis=0).max() < 3 * _CALM
    ):
        contacts = (((0.0, clip.duration),),) * len(ends)
        return found._replace(kind="idle", contacts=contacts, oddness=oddness + stir / 2)
    return found


def _cycles(signals: Floats) -> tuple[int, NDArray[np.complex128], Floats]:
    """How often the columns repeat, each one's swing at that rate, and that swing's share of its motion."""
    spectra = np.fft.rfft(signals, axis=0) / (len(signals) / 2)
    power = np.abs(spectra[1:]) ** 2
    count = 1 + int(power[:_MOST_CYCLES].sum(axis=1).argmax())
    return count, spectra[count], power[count - 1] / (power.sum(axis=0) + 1e-30)


def _steps(found: Findings, feet: Floats, duration: float) -> Findings:
    """In a gait every foot swings to and fro at one rate, and is higher on its way ahead."""
    level = (feet - feet.mean(axis=0))[..., ::2].reshape(-1, 2)
    way = np.insert(np.linalg.eigh(level.T @ level)[1][:, -1], 1, 0)
    along, heights = feet @ way, feet[..., 1]
    count, swings, purity = _cycles(along)
    speeds = (np.roll(along, -1, axis=0) - np.roll(along, 1, axis=0)) * len(feet) / (2 * duration)
    lifts = (speeds * (heights - heights.mean(axis=0))).sum(axis=0)
    sign = 1.0 if np.median(lifts) >= 0 else -1.0
    sizes = np.abs(swings)
    is_alike = sizes.min() > max(0.15 * sizes.max(), _SHORTEST_STRIDE / 2) and purity.min() > 0.6
    hops = len(sizes) == 2 and sign * way[2] > 0.7 and duration / count < _LONGEST_HOP
    together = abs((swings / np.maximum(sizes, 1e-30)).mean()) > 0.95 and not hops
    if not is_alike or together or np.mean(sign * lifts > 0) < 0.75 or np.median(heights.min(axis=0)) > 0.4:
        return found
    low = heights < heights.min(axis=0) + np.clip(0.3 * np.ptp(heights, axis=0), 0.02, 0.08)
    down, period = low & (sign * speeds < 0), duration / count
    if not down.any(axis=0).all():
        return found
    turns = np.exp(2j * np.pi * count * np.arange(len(feet)) / len(feet))
    starts = (np.angle(turns @ down) / math.tau - down.mean(axis=0) / 2) % 1
    contacts = tuple(
        tuple(((start + cycle) * period, (start + cycle + duty) * period) for cycle in range(count))
        for start, duty in zip(starts.tolist(), down.mean(axis=0).tolist(), strict=True)
    )
    velocity = -way * np.median(speeds[down])
    flies = bool(np.mean(sign * speeds < 0) < 0.52 and down.mean() < 0.42)
    return found._replace(kind="gait", velocity=velocity, contacts=contacts, period=period, flies=flies)


def _wave(found: Findings, build: Build, body: Floats, duration: float) -> Findings:
    """A body without legs gets along by a wave that runs down it, sideways or up and down."""
    bones = normalize(np.diff(body, axis=1))
    bends = max(bones[..., 0], bones[..., 1], key=lambda values: float(values.var(axis=0).sum()))
    count, swings, purity = _cycles(bends)
    strong = np.abs(swings) > 0.25 * np.abs(swings).max()
    if np.count_nonzero(strong) < 3 or np.abs(swings).max() < 0.15 or np.median(purity[strong]) < 0.6:
        return found
    along = (build.along[1:] / build.unit)[strong]
    lead = np.polyfit(along, np.unwrap(np.angle(swings[strong])), 1)[0]
    if lead * np.ptp(along) < 0.5:
        return found
    stride = min(math.tau / lead, 5.0) * (0.65 if build.is_fish else 0.8)
    sways = 0.5 * float(bones[..., 1].std(axis=0).max())
    return found._replace(
        kind="gait",
        velocity=np.array([0, 0, stride * count / duration]),
        period=duration / count,
        oddness=found.oddness + sways,
    )
