"""The steps, such as `<translate>` and `<rotate>`, that place a Collada node."""

from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element

import numpy as np

from engine_plugin.assets.arrays import Floats, float_array
from engine_plugin.assets.quaternions import IDENTITY, compose, from_axis_angle, normalize
from engine_plugin.formats.collada.document import numbers

WIDTHS = {"matrix": 16, "translate": 3, "rotate": 4, "scale": 3, "lookat": 9}


def steps_of(node: Element) -> list[Element]:
    return [child for child in node if child.tag in WIDTHS]


def at_rest(step: Element) -> Floats:
    return float_array(numbers(step), (WIDTHS[step.tag],), f"a <{step.tag}>", np.float64)


def matrices_of(steps: Sequence[Element], values: Mapping[Element, Floats]) -> Floats:
    """(times, 4, 4). `values` has a row for each time, for the steps that are not at rest."""
    result = np.eye(4)[None]
    for step in steps:
        result = result @ _matrices(step.tag, values[step] if step in values else at_rest(step)[None])
    return result


def _matrices(kind: str, rows: Floats) -> Floats:
    if kind == "matrix":
        return rows.reshape(-1, 4, 4)
    if kind == "lookat":
        back = normalize(rows[:, :3] - rows[:, 3:6])
        right, matrices = normalize(np.cross(rows[:, 6:], back)), compose(rows[:, :3], IDENTITY, np.ones(3))
        matrices[:, :3, :3] = np.stack([right, np.cross(back, right), back], axis=2)
        return matrices
    turns = (
        from_axis_angle(rows[:, :3], np.radians(rows[:, 3]) * rows[:, :3].any(axis=1))
        if kind == "rotate"
        else IDENTITY
    )
    return compose(rows[:, :3] * (kind == "translate"), turns, rows if kind == "scale" else np.ones(3))
