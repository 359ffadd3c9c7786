"""Names the assets that a saved world uses, and finds them again among those that a game has loaded."""

import contextlib
import operator
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from types import FunctionType
from typing import Any

import numpy as np

from engine_plugin.assets.clip import Clip, Clips
from engine_plugin.assets.immutable import Immutable, derived
from engine_plugin.assets.material import Material, Texture, Toon, all_textures
from engine_plugin.assets.mesh import Mesh
from engine_plugin.assets.model import Model
from engine_plugin.assets.panorama import Panorama
from engine_plugin.assets.rig import Rig
from engine_plugin.assets.shader import Shader
from engine_plugin.layers.matching.library import MotionLibrary
from engine_plugin.speech.speech import Speech

ASSETS = Model, Rig, Clips, Clip, Mesh, Texture, Panorama, Shader, Speech, MotionLibrary, FunctionType
_OWNED = "rig of", "clips of", "clip of"


def description(asset: Any) -> list[Any]:
    """Its kind and its name, and then what tells it from its namesakes.

    Some of that is rough, since another machine may round a fitted model differently.
    """
    match asset:
        case Model():
            parts, looks = zip(
                ("", None), *((mesh.name, mesh.material) for mesh in asset.meshes), strict=True
            )
            marks = *map(_digest, (parts, looks, asset.meshes, asset.clips.names)), f"{asset.size:.3g}"
            marks = *marks, *description(asset.rig)[1:], _digest(tuple(asset.clips))
        case Rig():
            marks = (f"{np.abs(asset.rest_pose.matrices[:, :3, 3]).sum():.3g}",)
        case Clips():
            marks = *(description(asset[0].rig) if asset else ()), _digest(tuple(asset))
        case Clip():
            marks = *description(asset.rig), f"{asset.duration:.4g}", _digest(asset)
        case MotionLibrary():
            marks = (*description(asset.rig),)
        case FunctionType():
            marks = asset.__code__.co_firstlineno, _digest((asset.__defaults__, *_enclosed(asset)))
        case _:
            marks = (_digest(asset),)
    return [*_title(asset), *marks]


def descriptions(assets: list[Any]) -> list[list[Any]]:
    """A model's own rig and clips go by that model's place, and so follow it through an edit."""
    owned: dict[int, list[Any]] = {}
    for place, model in enumerate(assets):
        if isinstance(model, Model):
            owned |= {id(model.rig): ["rig of", place], id(model.clips): ["clips of", place]}
            owned |= {id(model.clips[name]): ["clip of", place, name] for name in model.clips.names}
    return [owned.get(id(asset)) or description(asset) for asset in assets]


class Catalogue:
    def __init__(self) -> None:
        self._by_title: dict[tuple[str, str], dict[int, Any]] = {}

    def add(self, assets: Any) -> None:
        """Takes an asset, or collections of them."""
        if isinstance(assets, ASSETS):
            for asset in [assets, *_within(assets)]:
                self._by_title.setdefault(_title(asset), {})[id(asset)] = asset
        elif isinstance(assets, Iterable) and not isinstance(assets, str):
            for asset in assets.values() if isinstance(assets, Mapping) else assets:
                self.add(asset)
        else:
            raise TypeError(f"assets are models, clips, textures, shaders and the like, not {assets!r:.80}")

    def find_all(self, saved: list[Any]) -> list[Any]:
        places: dict[tuple[str, str], list[int]] = {}
        for place, (kind, name, *_) in enumerate(saved):
            if kind not in _OWNED:
                places.setdefault((kind, name), []).append(place)
        found: dict[int, Any] = {}
        for title, own in places.items():
            found |= zip(own, self._find(title, [tuple(saved[place]) for place in own]), strict=True)
        for place, one in enumerate(saved):
            match one:
                case "rig of", model:
                    found[place] = found[model].rig
                case "clips of", model:
                    found[place] = found[model].clips
                case "clip of", model, name:
                    found[place] = found[model].clips[name]
        return [found[place] for place in range(len(saved))]

    def _find(self, title: tuple[str, str], wanted: list[tuple[Any, ...]]) -> list[Any]:
        """Namesakes. One that was edited gives way to the most alike of those that serve no other."""
        offered: dict[tuple[Any, ...], list[Any]] = {}
        for asset in self._by_title.get(title, {}).values():
            offered.setdefault(tuple(description(asset)), []).append(asset)
        for lost in dict.fromkeys(one for one in wanted if one not in offered):
            scores = {one: sum(map(operator.eq, one, lost)) for one in offered if one not in wanted}
            best = [one for one, score in scores.items() if score == max(scores.values())]
            if len(best) != 1:
                raise _missing(title, "differs from all of that name" if best else "is not in this world")
            offered[lost] = offered.pop(best[0])
        # Equal assets go in turn. Functions that look equal may not be.
        if title[0] == "function" and any(
            count > len(offered[one]) for one, count in Counter(wanted).items()
        ):
            raise _missing(title, "is not in this world")
        return [offered[one].pop(0) if offered[one][1:] else offered[one][0] for one in wanted]


def _missing(title: tuple[str, str], cause: str) -> ValueError:
    return ValueError(f"its {title[0]} {title[1]!r} {cause}: pass it to load_world among the assets")


def _title(asset: Any) -> tuple[str, str]:
    kind = next(kind.__name__ for kind in ASSETS if isinstance(asset, kind))
    if isinstance(asset, Rig | Clips):
        return kind, f"{_digest(tuple(asset.names)):08x}"
    return kind, asset.__qualname__ if kind == "function" else getattr(asset, "name", kind.lower())


def _within(asset: Any) -> Iterator[Any]:
    if isinstance(asset, Model):
        yield from (asset.rig, asset.clips, *asset.clips, *asset.meshes)
        yield from (texture for mesh in asset.meshes for texture in all_textures(mesh.material))


def _enclosed(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # The variable has no value.
            yield cell.cell_contents


def _digest(value: Any) -> int:
    """A checksum of numbers, text and assets. Anything else counts as nothing."""
    match value:
        case np.ndarray() if value.dtype.kind in "biuf":
            return zlib.crc32(value.tobytes())
        case tuple():
            return zlib.crc32(np.array(list(map(_digest, value)), "<u4").tobytes())
        case Material() | Toon():
            return _digest(tuple(vars(value).values()))
        case Immutable() if not isinstance(
            value, Model | Rig
        ):  # Twins that share a cache differ only in name.
            fields = (one for name, one in value.__getstate__().items() if name != "name")
            return derived(value, _digest, lambda: _digest(tuple(fields)))
    return zlib.crc32(ascii(value).encode()) if isinstance(value, str | int | float) else 0
