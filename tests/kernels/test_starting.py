"""A start never runs the wrong machine code, and no fault of the cache stops a game."""

import errno
import json
import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import pytest

import engine_plugin
from engine_plugin.kernels.runtime import cache, prebuilt, targets
from engine_plugin.kernels.runtime.compiling import KERNELS

PACKAGE = Path(engine_plugin.__file__).parent
PLATFORM = targets.PLATFORMS[targets.this_platform()]
GAME = """
import sys, esper, engine_plugin as rig
model = rig.bundled_character().fitted(height=1.8)
rig.warm_up(model)
rig.install_gameplay()
hero = rig.spawn(model, mover := rig.CharacterMover(), rig.Locomotion(), rig.Face(), rig.BodyShapes())
mover.wish = (0, 0, 1.4)
for _ in range(60):
    esper.process(1 / 60)
print(*esper.component_for_entity(hero, rig.Skeleton).joint_position("left_hand"))
print(rig.kernels.runtime.prebuilt.load_build().remark, {"numba", "llvmlite"} & sys.modules.keys())
"""


def started(script, **environment):
    done = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def test_a_first_start_imports_no_compiler_and_writes_nothing(tmp_path):
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path))
    done = started(GAME, NUMBA_BOUNDSCHECK="", **homes)
    assert done.stdout.splitlines()[1] == f"{next(filter(targets.runs_here, PLATFORM.processors))} set()"
    assert not done.stderr
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("processor", list(filter(targets.runs_here, PLATFORM.processors))[1:])
def test_each_instruction_set_gives_the_same_pose(processor):
    only = f"import engine_plugin.kernels.runtime.prebuilt as p; p.runs_here = {processor!r}.__eq__"
    (best, _), (own, remark) = (
        started(script, NUMBA_BOUNDSCHECK="").stdout.splitlines() for script in (GAME, only + GAME)
    )
    assert remark == f"{processor} set()"
    assert list(map(float, own.split())) == pytest.approx(list(map(float, best.split())), abs=1e-4)


@pytest.fixture
def built(tmp_path, monkeypatch):
    """A copy of the build, which each `load_build` reads anew."""
    monkeypatch.setattr(prebuilt, "BUILT", shutil.copytree(prebuilt.BUILT, tmp_path / "built"))
    monkeypatch.setattr(prebuilt, "CHECKS_BOUNDS", False)
    monkeypatch.setattr(prebuilt, "load_build", prebuilt.load_build.__wrapped__)
    return prebuilt.BUILT


DAMAGE = {
    "empty": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "one bit": lambda data: data[:999] + bytes([data[999] ^ 1]) + data[1000:],
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
@pytest.mark.parametrize("files", [f"*{PLATFORM.suffix}", "*.json"])
def test_a_damaged_build_is_never_loaded(built, files, damage):
    for file in built.glob(files):
        file.write_bytes(damage(file.read_bytes()))
    assert prebuilt.load_build().library is None
    assert str(built) in prebuilt.load_build().remark
    assert prebuilt.find(KERNELS[0].__wrapped__) is None


def test_a_build_for_another_platform_or_processor_is_never_loaded(built, monkeypatch):
    monkeypatch.setattr(prebuilt, "runs_here", lambda processor: False)
    assert "other processors" in prebuilt.load_build().remark
    manifest = json.loads((built / prebuilt.MANIFEST).read_bytes())
    (built / prebuilt.MANIFEST).write_text(json.dumps(manifest | {"platform": "elsewhere"}), encoding="ascii")
    assert prebuilt.load_build() == (None, {}, "they were built for elsewhere")


@pytest.mark.parametrize(
    ("lacks", "best"), [("AVX512BW", "x86-64-v3"), ("FMA3", "x86-64-v2"), ("SSE42", None)]
)
def test_the_instruction_set_follows_the_processor(monkeypatch, lacks, best):
    monkeypatch.setattr(
        targets, "__cpu_features__", dict.fromkeys(targets._NEEDS["x86-64-v4"], True) | {lacks: False}
    )
    offered = targets.PLATFORMS["windows-x86_64"].processors
    assert next(filter(targets.runs_here, offered), None) == best


def test_a_signature_does_not_change_the_checksum_of_a_dll():
    """The offsets are those of the PE format's checksum and certificate table."""
    plain = bytearray(b"MZ".ljust(60, b"\0") + (128).to_bytes(4, "little")).ljust(1024, b"\0")
    signed = plain + b"a certificate"
    signed[128 + 88], signed[128 + 168 : 128 + 176] = 7, struct.pack("<II", 1024, 13)
    assert prebuilt.checksum(bytes(signed), {}) == prebuilt.checksum(bytes(plain), {})
    signed[700] = 1
    assert prebuilt.checksum(bytes(signed), {}) != prebuilt.checksum(bytes(plain), {})


def test_a_frozen_game_without_kernels_says_why(built, monkeypatch):
    shutil.rmtree(built)
    monkeypatch.setattr(cache, "has_sources", lambda: False)
    monkeypatch.setattr(cache, "load_build", prebuilt.load_build)
    with pytest.raises(RuntimeError, match="none were built with the package"):
        cache.find_or_compile(KERNELS[0].__wrapped__)


def test_an_edited_kernel_is_compiled_once_and_its_stale_build_is_not_run(tmp_path):
    package = shutil.copytree(
        PACKAGE, tmp_path / "engine_plugin", ignore=shutil.ignore_patterns("__pycache__")
    )
    with (package / "kernels/physics/tree.py").open("a", encoding="utf-8") as file:
        file.write("\n\n@kernel\ndef added(number: int) -> int:\n    return 6 * number\n")
    script = f"""
import sys; sys.path.insert(0, {str(tmp_path)!r})
from engine_plugin.kernels.physics import tree, casting
from engine_plugin.kernels import hierarchy
from engine_plugin.kernels.runtime.prebuilt import find
kernels = tree.build_tree, casting.cast_rays, hierarchy.build_palettes
print(tree.added(7), *(bool(find(one.__wrapped__)) for one in kernels))
"""
    runs = [started(script, NUMBA_CACHE_DIR=str(tmp_path), NUMBA_BOUNDSCHECK="") for _ in range(2)]
    assert [done.stdout.split() for done in runs] == [["42", "False", "False", "True"]] * 2
    assert [done.stderr.count("compiling") for done in runs] == [1, 0]


@pytest.fixture
def code(tmp_path, monkeypatch):
    """Asks the cache for a kernel's code, and tells whether that had to be made."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))

    def was_made(target="here"):
        made = []
        assert cache.cached(KERNELS[0].__wrapped__, target, lambda: made.append(1) or bytes(2000)) == bytes(
            2000
        )
        return bool(made)

    return was_made


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_cache_file_is_made_again(tmp_path, code, damage):
    assert (code(), code()) == (True, False)
    (file,) = tmp_path.glob("cache/*/*")
    assert len(str(file.relative_to(tmp_path / "cache"))) < 32  # The project's folder is no part of it.
    file.write_bytes(damage(file.read_bytes()))
    assert (code(), code(), code("another processor")) == (True, False, True)


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EACCES])
@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_a_cache_that_cannot_be_written_is_tried_once_and_keeps_nothing(
    tmp_path, code, monkeypatch, number, step
):
    tries = []

    def fail(*arguments):
        tries.append(arguments)
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(os, step, fail)
    assert (code(), code(), len(tries)) == (True, True, 2)
    assert not list(tmp_path.glob("cache/*/*"))


def test_a_cache_folder_that_cannot_be_made(tmp_path, code):
    (tmp_path / "cache").touch()
    assert (code(), code()) == (True, True)
