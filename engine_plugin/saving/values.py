"""The types that a saved world holds by value, each taken apart into plainer values and put together."""

import random
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np

from engine_plugin.assets.rig import Pose
from engine_plugin.tables.mask_table import ModelMask


class Form(NamedTuple):
    kind: Any
    parts: Callable[[Any], Any]  # It gives an iterable.
    whole: Callable[[list[Any]], Any]


def _flat(mapping: dict[Any, Any]) -> list[Any]:
    return [item for pair in mapping.items() for item in pair]


def _mapping(parts: list[Any]) -> dict[Any, Any]:
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _array_parts(array: Any) -> list[Any]:
    if array.dtype.kind not in "biufU":
        raise TypeError(f"an array of {array.dtype} is neither numbers nor text")
    return [array.dtype.str, array.ndim, *array.shape, *array.ravel().tolist()]


def _array(parts: list[Any]) -> Any:
    dtype, ndim, *rest = parts
    if np.dtype(dtype).kind not in "biufU":
        raise ValueError(f"it has an array of {dtype}")
    return np.array(rest[ndim:], dtype).reshape(rest[:ndim])


def _random(parts: list[Any]) -> random.Random:
    made = random.Random()
    made.setstate(tuple(parts))
    return made


def _generator(parts: list[Any]) -> np.random.Generator:
    bits = {kind.__name__: kind for kind in np.random.BitGenerator.__subclasses__()}[
        parts[0]["bit_generator"]
    ]
    made = np.random.Generator(bits())
    made.bit_generator.state = parts[0]
    return made


# By the name that a file knows it by. The type must be just that, but for paths and numpy's scalars.
FORMS: dict[str, Form] = {
    **{kind.__name__: Form(kind, iter, kind) for kind in (list, tuple, set, frozenset)},
    "dict": Form(dict, _flat, _mapping),
    "mask": Form(ModelMask, _flat, lambda parts: ModelMask(_mapping(parts))),
    "Counter": Form(Counter, _flat, lambda parts: Counter(_mapping(parts))),
    "OrderedDict": Form(OrderedDict, _flat, lambda parts: OrderedDict(_mapping(parts))),
    "defaultdict": Form(
        defaultdict,
        lambda value: [value.default_factory, *_flat(value)],
        lambda parts: defaultdict(parts[0], _mapping(parts[1:])),
    ),
    "deque": Form(deque, lambda value: [value.maxlen, *value], lambda parts: deque(parts[1:], parts[0])),
    "range": Form(range, lambda value: [value.start, value.stop, value.step], lambda parts: range(*parts)),
    "bytes": Form(bytes, lambda value: [value.hex()], lambda parts: bytes.fromhex(*parts)),
    "bytearray": Form(bytearray, lambda value: [value.hex()], lambda parts: bytearray.fromhex(*parts)),
    "array": Form(np.ndarray, _array_parts, _array),
    "scalar": Form(np.generic, _array_parts, lambda parts: _array(parts)[()]),
    "path": Form(PurePath, lambda value: [value.as_posix()], lambda parts: Path(*parts)),
    "Random": Form(random.Random, random.Random.getstate, _random),
    "Generator": Form(np.random.Generator, lambda value: [value.bit_generator.state], _generator),
    "pose": Form(
        Pose,
        lambda pose: [pose.rig, pose.translations, pose.rotations, pose.scales, pose.morph_weights],
        lambda parts: Pose(*parts),
    ),
}
_NAMES = {form.kind: name for name, form in FORMS.items()}


def form_name(value: Any) -> str | None:
    kind = np.generic if isinstance(value, np.generic) else PurePath if isinstance(value, PurePath) else None
    return _NAMES.get(kind or type(value))
