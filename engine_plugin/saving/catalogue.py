"""Names the assets that a saved world uses, and finds them again among those that a game has loaded."""

import zlib
from collections.abc import Iterable, Iterator, Mapping
from types import FunctionType
from typing import Any

import numpy as np

from engine_plugin.assets.clip import Clip, Clips
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.material import Texture, all_textures
from engine_plugin.assets.model import Model
from engine_plugin.assets.panorama import Panorama
from engine_plugin.assets.rig import Rig
from engine_plugin.assets.shader import Shader
from engine_plugin.layers.matching.library import MotionLibrary

ASSETS = Model, Rig, Clips, Clip, Texture, Panorama, Shader, MotionLibrary, FunctionType


def description(asset: Any) -> list[Any]:
    """Its kind and its name, and then what tells it from its namesakes."""
    match asset:
        case Model():
            parts = _digest(mesh.name for mesh in asset.meshes)
            return ["Model", asset.name, parts, _digest(asset.clips.names), *description(asset.rig)[1:]]
        case Rig():
            extent = derived(
                asset, description, lambda: float(np.abs(asset.rest_pose.matrices[:, :3, 3]).sum())
            )
            return ["Rig", _digest(asset.names), f"{extent:.3g}"]
        case Clips():
            return ["Clips", _digest(asset.names), *(description(asset[0].rig) if asset else ())]
        case Clip():
            return ["Clip", asset.name, *description(asset.rig), f"{asset.duration:.4g}", len(asset.markers)]
        case Texture() | Panorama():
            pixels = derived(asset, description, lambda: zlib.crc32(asset.pixels.tobytes()))
            return [type(asset).__name__, asset.name, pixels]
        case Shader():
            return ["Shader", "shader", _digest([asset.fragment])]
        case MotionLibrary():
            return ["MotionLibrary", asset.name, *description(asset.rig)]
    return ["function", asset.__qualname__, asset.__code__.co_firstlineno]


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
        self._by_name: dict[tuple[str, str], dict[int, Any]] = {}

    def add(self, assets: Any) -> None:
        """Takes an asset, or collections of them."""
        if isinstance(assets, ASSETS):
            for asset in [assets, *_within(assets)]:
                self._by_name.setdefault(tuple(description(asset)[:2]), {})[id(asset)] = asset
        elif isinstance(assets, Iterable) and not isinstance(assets, str):
            for asset in assets.values() if isinstance(assets, Mapping) else assets:
                self.add(asset)
        else:
            raise TypeError(f"assets are models, clips, textures, shaders and the like, not {assets!r:.80}")

    def find_all(self, saved: list[Any]) -> list[Any]:
        def find(one: list[Any]) -> Any:
            match one:
                case "rig of", place:
                    return self._find(saved[place]).rig
                case "clips of", place:
                    return self._find(saved[place]).clips
                case "clip of", place, name:
                    return self._find(saved[place]).clips[name]
            return self._find(one)

        return list(map(find, saved))

    def _find(self, saved: list[Any]) -> Any:
        """One that has been edited since still serves, if nothing else has its name."""
        kind, name, *_ = saved
        namesakes = list(self._by_name.get((kind, name), {}).values())
        if same := [asset for asset in namesakes if description(asset) == saved]:
            return same[0]
        if len({str(description(asset)) for asset in namesakes}) == 1:
            return namesakes[0]
        cause = "differs from all of that name" if namesakes else "is not in this world"
        raise ValueError(f"its {kind} {name!r} {cause}: pass it to load_world among the assets")


def _within(asset: Any) -> Iterator[Any]:
    if isinstance(asset, Model):
        yield from (asset.rig, asset.clips, *asset.clips)
        yield from (texture for mesh in asset.meshes for texture in all_textures(mesh.material))


def _digest(names: Iterable[str]) -> str:
    return f"{zlib.crc32(ascii(list(names)).encode()):08x}"
