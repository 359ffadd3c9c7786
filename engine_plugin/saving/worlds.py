"""Saves and restores a whole esper world."""

import contextlib
import gzip
import io
import json
import os
import zlib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from engine_plugin.assets import limits
from engine_plugin.ecs.database import Components, Database, next_number, renumber, replace_entities
from engine_plugin.ecs.lock import locked
from engine_plugin.formats.source import FilePath
from engine_plugin.formats.writer.files import write_atomically
from engine_plugin.saving.catalogue import Catalogue, descriptions
from engine_plugin.saving.classes import class_named
from engine_plugin.saving.decoding import Decoder
from engine_plugin.saving.encoding import Encoder
from engine_plugin.world.tick import return_to_present

FORMAT, VERSION = "esper-rig world", 1


@locked
def save_world(path: FilePath | None = None, *, skip: Collection[type] = ()) -> bytes:
    """Saves every entity of the current world, with the game's own components, and returns the bytes.

    With a `path` it also writes them, whole or not at all. Components of the classes in `skip` are left out.
    Assets are saved by name.
    """
    return_to_present()
    encoder, database = Encoder(), Database()
    entities = [
        [entity, encoder.entity(entity, {kind: one for kind, one in components.items() if kind not in skip})]
        for entity, components in database.entities.items()
        if database.is_alive(entity)
    ]
    saved = {
        "format": FORMAT,
        "version": VERSION,
        "next": next_number(),
        "skipped": [f"{kind.__module__}:{kind.__qualname__}" for kind in skip],
        "entities": entities,
        "objects": encoder.objects,
        "assets": descriptions(encoder.assets),
    }
    data = gzip.compress(json.dumps(saved, separators=(",", ":")).encode(), compresslevel=1, mtime=0)
    if path is not None:
        write_atomically(Path(path), data)
    return data


@locked
def load_world(source: FilePath | bytes, assets: Iterable[Any] = ()) -> None:
    """Makes the current world what `save_world` saved, from a path or bytes. On an error, nothing changes.

    Entities keep their numbers, and components that are still there stay the same objects. Models and other
    assets are found among those that the world uses now, and in `assets`.
    """
    if not isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
        raise TypeError(f"source must be a path, or the bytes that save_world gave, not {source!r:.80}")
    database, catalogue = Database(), Catalogue()
    catalogue.add(_assets_in_use(database))
    catalogue.add(assets)
    data = Path(source).read_bytes() if isinstance(source, str | os.PathLike) else bytes(source)
    try:
        saved = _parsed(data)
        found = catalogue.find_all(saved["assets"])
        _restored(saved, found, {})  # This trial meets every fault, before anything is touched.
        number = max([int(saved["next"]), *(entity + 1 for entity, _ in saved["entities"])])
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, StopIteration) as error:
        cause = f"{error} is missing" if type(error) is KeyError else error
        label = source if isinstance(source, str | os.PathLike) else "the saved world"
        raise ValueError(f"{label}: {cause}") from None
    return_to_present(forget=True)
    renumber(number)
    replace_entities(_restored(saved, found, database.entities))


def _assets_in_use(database: Database) -> list[Any]:
    encoder = Encoder(is_thorough=False)
    for components in database.entities.values():
        for component in components.values():
            with contextlib.suppress(TypeError, ValueError, RecursionError):  # It was skipped in saving too.
                encoder.component(component)
    return encoder.assets


def _parsed(data: bytes) -> Any:
    try:
        text = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.MAX_FILE_BYTES + 1)
        limits.check_limit(len(text), limits.MAX_FILE_BYTES, "bytes in a saved world")
        saved = json.loads(text)
    except (OSError, EOFError, zlib.error, json.JSONDecodeError):
        raise ValueError("it is damaged, or was not made by save_world") from None
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise ValueError("it was not made by save_world")
    if saved["version"] > VERSION:
        raise ValueError(f"it has version {saved['version']}, and this esper-rig reads up to {VERSION}")
    return saved


def _restored(saved: Any, assets: list[Any], present: dict[int, Components]) -> dict[int, Components]:
    """It fills in those of the `present` components that fit, and keeps those that saving skipped."""
    pairs = {
        int(entity): [(class_named(name), value) for name, value in own] for entity, own in saved["entities"]
    }
    living = {
        value["object"]: present[entity][kind]
        for entity, own in pairs.items()
        for kind, value in own
        if kind in present.get(entity, ()) and isinstance(value, dict) and "object" in value
    }
    decoder, entities = Decoder(saved["objects"], assets, living), {}
    for entity, own in pairs.items():
        kept = present.get(entity, {}).items()
        entities[entity] = {
            k: one for k, one in kept if f"{k.__module__}:{k.__qualname__}" in saved["skipped"]
        }
        entities[entity] |= {kind: decoder.decode(value) for kind, value in own}
    decoder.fill_in()
    return entities
