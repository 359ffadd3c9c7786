"""Writes and reads a motion library. docs/motion-matching.md describes the file."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from engine_plugin.assets import limits
from engine_plugin.assets.arrays import Floats, finite, float_array, index_array
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.rig import Morph, Rig
from engine_plugin.formats.source import FilePath
from engine_plugin.formats.writer.files import write_atomically
from engine_plugin.layers.matching.takes import Take
from engine_plugin.tables.rig_table import rig_table

VERSION = 1
Range = tuple[str, float, float]  # A take's name, and two times in it.


class Contents(NamedTuple):
    """All that a library is made from."""

    rig: Rig
    takes: Sequence[Take]
    tags: Mapping[str, Sequence[Range]]
    left_out: Sequence[Range]
    # These are those of the rig's `LegPlan`, which a rig without its skin may not give again.
    frame: Floats
    spot: Floats
    unit: float
    roots: Sequence[int]


def save_library(contents: Contents, path: FilePath) -> None:
    rig, rest = contents.rig, contents.rig.rest_pose
    header = {
        "version": VERSION,
        "rig": [
            rig.names,
            *(a.tolist() for a in (rig.parents, rest.translations, rest.rotations, rest.scales)),
        ],
        "morphs": [[name, int(joint), float(weight)] for name, joint, weight in rig.morphs],
        "roles": dict(rig.humanoid),
        "takes": [take[:4] for take in contents.takes],
        "tags": contents.tags,
        "left_out": contents.left_out,
        "plan": [contents.frame.tolist(), contents.spot.tolist(), contents.unit, contents.roots],
    }
    arrays: dict[str, Any] = {
        f"{field}{index}": getattr(take, field)
        for index, take in enumerate(contents.takes)
        for field in Take._fields[4:]
    }
    file = io.BytesIO()
    np.savez_compressed(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
    write_atomically(Path(path), file.getvalue())


def load_library(path: FilePath) -> Contents:
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                size = sum(member.file_size for member in archive.infolist())
            limits.check_limit(size, limits.MAX_UNPACKED_BYTES, "bytes")
            file.seek(0)
            return _checked(np.load(file))
        except ModelError as error:
            raise ModelError(f"{path}: {error}") from None
        except (
            *(zipfile.BadZipFile, zlib.error, EOFError, OSError, NotImplementedError, RuntimeError),
            *(AttributeError, LookupError, MemoryError, TypeError, ValueError),
        ) as error:
            raise ModelError(f"{path}: it is no motion library, or a damaged one: {error}") from None


def _checked(arrays: Mapping[str, Any]) -> Contents:
    header = json.loads(arrays["header"].tobytes())
    if header["version"] != VERSION:
        raise ModelError(
            f"it has format version {header['version']!r}, and this esper-rig reads {VERSION}: upgrade it"
        )
    rig = Rig(*header["rig"], morphs=[Morph(*morph) for morph in header["morphs"]], roles=header["roles"])
    takes = []
    for index, (name, start, period, is_mirrored) in enumerate(header["takes"]):
        cells = index_array(arrays[f"cells{index}"], (None,), "cells", rig_table(rig).pose_size)
        values = float_array(arrays[f"values{index}"], (None, len(cells)), "poses", np.float32)
        rest = (
            float_array(arrays[f"{field}{index}"], (len(values), *shape), field, np.float64)
            for field, shape in (("root", (3,)), ("pelvis", (3,)), ("feet", (2, 8)))
        )
        finite(len(values), "the number of frames", 2)
        times = finite(start, "start", 0), finite(period, "period", 1e-3)
        takes.append(Take(str(name), *times, bool(is_mirrored), cells, values, *rest))
    frame, spot, unit, roots = header["plan"]
    return Contents(
        rig,
        takes,
        {str(tag): _ranges(ranges) for tag, ranges in header["tags"].items()},
        _ranges(header["left_out"]),
        float_array(frame, (3, 3), "frame", np.float64),
        float_array(spot, (3,), "spot", np.float64),
        finite(unit, "unit", 1e-12),
        index_array(roots, (None,), "roots", len(rig)).tolist(),
    )


def _ranges(ranges: Sequence[Range]) -> list[Range]:
    return [(str(name), finite(start, "start"), finite(end, "end")) for name, start, end in ranges]
