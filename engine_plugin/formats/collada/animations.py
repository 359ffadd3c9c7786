"""Collada's animations as clips."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from engine_plugin.assets import limits
from engine_plugin.assets.arrays import Floats, finite, float_array
from engine_plugin.assets.curves import Channel, Path
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.quaternions import align_signs, decompose
from engine_plugin.formats.bezier import bezier, parameter_at
from engine_plugin.formats.builder import Builder, Motion
from engine_plugin.formats.collada.document import Document, inputs_of, name_of
from engine_plugin.formats.collada.transforms import WIDTHS, at_rest, matrices_of, steps_of
from engine_plugin.formats.resample import resample
from engine_plugin.formats.visibility import switch_channel

_TARGET = re.compile(
    r"(?P<id>[^/(]*)(?:/(?P<sid>[^.(]*)(?:\.(?P<member>\w+))?)?(?:\((?P<i>\d+)\))?(?:\((?P<j>\d+)\))?"
)
_MEMBERS = {"X": 0, "Y": 1, "Z": 2, "ANGLE": 3}
_PATHS: tuple[Path, ...] = "translation", "rotation", "scale"
_TOLERANCE = 1.5e-4  # In quaternion components, scale, morph weight, or shares of a node's offset.


class Targets(NamedTuple):
    nodes: Mapping[Element, Sequence[int]]  # A node that is instanced stands for several of the builder's.
    morphs: Mapping[str, Sequence[Sequence[int]]]  # By the id of their weights, likewise.


class _Curve:
    def __init__(self, document: Document, sampler: Element) -> None:
        inputs = inputs_of(sampler)
        self.times = float_array(document.array(inputs["INPUT"]).ravel(), (None,), "key times", np.float64)
        values, count = document.array(inputs["OUTPUT"]), len(self.times)
        if values.size % max(count, 1) or (np.diff(self.times) < 0).any():
            raise ModelError(f"the {count} keys of {name_of(sampler)!r} do not ascend, or lack some values")
        document.source.claim(2048 + 64 * values.size, "its keys")
        self.values = float_array(
            values.reshape(count, values.size // max(count, 1)), (None, None), "keys", np.float64
        )
        kinds = document.array(inputs["INTERPOLATION"]).ravel() if "INTERPOLATION" in inputs else np.array([])
        kinds = np.resize(kinds if len(kinds) else ["LINEAR"], count)
        self.is_step, self._is_bent = kinds == "STEP", np.isin(kinds, ["BEZIER", "HERMITE"])
        self._handles: list[Floats] = []
        if self._is_bent.any() and inputs.keys() >= {"IN_TANGENT", "OUT_TANGENT"}:
            self._handles = [
                self._handle(document.array(inputs[f"{side}_TANGENT"]), side, kinds) for side in ("OUT", "IN")
            ]
        if unknown := set(kinds.tolist()) - {"LINEAR", "STEP", "BEZIER", "HERMITE"}:
            document.source.warn("{} curves became linear", *sorted(map(str, unknown)))

    def _handle(self, given: Floats, side: str, kinds: Floats) -> Floats:
        """(keys, width, 2): a time and a value. Hermite keys have slopes over their span instead."""
        way, own = 1 if side == "OUT" else -1, self.times
        third = (np.roll(own, -way) - own)[:, None] / 3 + 0 * self.values
        pairs = given.reshape(*self.values.shape, -1)
        times = pairs[..., 0] if pairs.shape[2] == 2 else own[:, None] + third
        is_slope = (np.roll(kinds, side == "IN") == "HERMITE")[:, None]
        slopes = np.stack([own[:, None] + third, self.values + way * pairs[..., -1] / 3], axis=2)
        return np.where(is_slope[..., None], slopes, np.stack([times, pairs[..., -1]], axis=2))

    def weights(self, times: Floats) -> list[Floats]:
        return [self.at(times)[..., None]]

    def at(self, times: Floats) -> Floats:
        """(times, width)"""
        early = np.maximum(self.times.searchsorted(times, "right") - 1, 0)
        late = np.minimum(early + 1, len(self.times) - 1)
        start, span = (
            self.times[early, None],
            np.maximum(self.times[late] - self.times[early], 1e-30)[:, None],
        )
        share = (
            np.clip((times[:, None] - start) / span, 0, 1)
            * ~self.is_step[early, None]
            * (late > early)[:, None]
        )
        a, d = self.values[early], self.values[late]
        if not self._handles:
            return np.asarray(a + (d - a) * share)
        b, c = self._handles[0][early], self._handles[1][late]
        u = parameter_at(share + 0 * a, *(np.clip((one[..., 0] - start) / span, 0, 1) for one in (b, c)))
        is_bent = self._is_bent[early, None] & (share > 0)
        return np.where(is_bent, bezier(u, a, b[..., 1], c[..., 1], d), a + (d - a) * share)


class _Keyed(NamedTuple):
    step: Element
    cells: slice
    curve: _Curve


def read_motions(document: Document, targets: Targets, builder: Builder) -> Iterator[Motion]:
    """The clips that the file declares, or else one of all its animations, which is named after it."""
    clips = document.root.findall("library_animation_clips/animation_clip")
    limits.check_limit(len(clips), limits.MAX_CLIPS, "clips")
    for clip in clips:
        own = (document.need(one.get("url"), "animation") for one in clip.iterfind("instance_animation"))
        channels = list(dict.fromkeys(channel for animation in own for channel in animation.iter("channel")))
        start, end = (
            finite(float(clip.get(key, 0)), f"the {key} of clip {name_of(clip)!r}")
            for key in ("start", "end")
        )
        yield _motion(document, name_of(clip), channels, (start, end), targets, builder)
    if not clips and (channels := document.root.findall("library_animations//channel")):
        yield _motion(document, document.source.name, channels, (0, 0), targets, builder)


def _motion(
    document: Document,
    name: str,
    listed: list[Element],
    span: tuple[float, float],
    targets: Targets,
    builder: Builder,
) -> Motion:
    """A span that does not end after it starts runs to the last key."""
    curves = [
        (one.get("target", ""), _Curve(document, document.need(one.get("source"), "sampler")))
        for one in listed
    ]
    curves, (start, end) = [(target, curve) for target, curve in curves if curve.values.size], span
    end = end if end > start else max([start, *(curve.times[-1] for _, curve in curves)])
    finite(end - start, f"the duration of clip {name!r}", 0, limits.MAX_DURATION)
    keyed, channels = dict[Element, list[_Keyed]](), list[Channel]()
    for target, curve in curves:
        found = _TARGET.fullmatch(target) or dict.fromkeys(_TARGET.groupindex, "")
        node, sid = document.find(found["id"], "node"), found["sid"]
        step = None if node is None else next((one for one in steps_of(node) if one.get("sid") == sid), None)
        if found["id"] in targets.morphs:
            first = int(found["i"] or 0)
            times, (values,) = _sampled([curve], curve.weights, (start, end), [1.0], document)
            for morphs in targets.morphs[found["id"]]:
                channels += (
                    Channel(m, "morph", times, own)
                    for m, own in zip(morphs[first:], values.swapaxes(0, 1), strict=False)
                )
        elif node is not None and sid == "visibility":
            times = np.unique(np.clip([start, *curve.times], start, end))
            if not (shown := curve.at(times)[:, 0]).all():
                channels += (
                    switch_channel(builder.switch(n), times - start, shown)
                    for n in targets.nodes.get(node, ())
                )
        elif node is not None and step is not None:
            # The first index of a matrix is its column.
            first = (
                _MEMBERS[found["member"]]
                if found["member"]
                else int(found["i"] or 0) + 4 * int(found["j"] or 0)
            )
            if first + curve.values.shape[1] > WIDTHS[step.tag]:
                raise ModelError(f"the keys of {target!r} have too many numbers")
            keyed.setdefault(node, []).append(
                _Keyed(step, slice(first, first + curve.values.shape[1]), curve)
            )
        elif np.ptp(curve.values, axis=0).any():
            document.source.warn("the animation of {} was left out", target)
    for node, own in keyed.items():
        times, tables = _node_keys(document, node, own, (start, end))
        for index in targets.nodes.get(node, ()):
            document.source.claim(2048 + 40 * len(times), "its keys")
            channels += (
                Channel(index, path, times, table[:, 0]) for path, table in zip(_PATHS, tables, strict=True)
            )
    return Motion(name, channels, end - start)


def _node_keys(
    document: Document, node: Element, keyed: list[_Keyed], span: tuple[float, float]
) -> tuple[Floats, list[Floats]]:
    steps = steps_of(node)

    def evaluate(times: Floats) -> list[Floats]:
        document.source.claim(len(times) * len(steps), "its keys")
        values = {one.step: np.tile(at_rest(one.step), (len(times), 1)) for one in keyed}
        for step, cells, curve in keyed:
            values[step][:, cells] = curve.at(times)
        return [part[:, None] for part in decompose(matrices_of(steps, values))]

    curves = [one.curve for one in keyed]
    if all(one.step.tag == "matrix" and not one.curve.is_step[:-1].all() for one in keyed):
        # Matrices are sampled poses, and blending their cells would shrink a turning joint.
        times = np.unique(np.concatenate([curve.times for curve in curves]))
        moves, turns, scales = evaluate(times)
        return times - span[0], [moves, align_signs(turns), scales]
    moves, _, scales = evaluate(np.concatenate([curve.times for curve in curves]))
    return _sampled(
        curves, evaluate, span, [np.abs(moves).max() or 1, 1, np.abs(scales).max() or 1], document
    )


def _sampled(
    curves: list[_Curve],
    evaluate: Callable[[Floats], list[Floats]],
    span: tuple[float, float],
    units: list[float],
    document: Document,
) -> tuple[Floats, list[Floats]]:
    keys = np.concatenate([curve.times for curve in curves])
    jumps = np.unique(np.concatenate([curve.times[1:][curve.is_step[:-1]] for curve in curves]))
    times, tables = resample(
        evaluate, span, keys, jumps, [_TOLERANCE * np.asarray(unit) for unit in units], document.source
    )
    return times - span[0], tables
