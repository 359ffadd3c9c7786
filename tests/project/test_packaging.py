"""The wheel, the sdist and a git URL install the same files, and those run outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest
from PIL import Image

from tests.support import ROOT

MOVED = ("components", "demos", "shaders", "systems")
LITTER = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "built", "dist", "node_modules")


def run(*command, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, errors="replace", **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def install(source, target):
    offline = (
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        "--no-cache-dir",
        "--disable-pip-version-check",
    )
    run(sys.executable, "-m", "pip", "install", *offline, "--no-compile", "--target", target, source)
    check = "from engine_plugin.kernels.runtime.prebuilt import *; print(load_build().library._name)"
    assert (
        str(target)
        in run(sys.executable, "-c", check, cwd=target, env=os.environ | {"NUMBA_BOUNDSCHECK": ""}).stdout
    )
    return target


def contents(folder, prefix=""):
    files = (
        path
        for path in folder.rglob("*")
        if path.is_file() and {"__pycache__", "built"}.isdisjoint(path.parts)
    )
    return {prefix + path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A copy as git makes it on Windows, where each link is a small text file."""
    folder = tmp_path_factory.mktemp("clone") / "esper-rig"
    shutil.copytree(ROOT, folder, symlinks=True, ignore=LITTER)
    for name in MOVED:
        (folder / "engine_plugin" / name).unlink()
        (folder / "engine_plugin" / name).write_text(f"../{name}", encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def sources(clone):
    found = {name: data for name, data in contents(clone / "engine_plugin").items() if name not in MOVED}
    for name in MOVED:
        found |= contents(clone / name, f"{name}/")
    return found


@pytest.fixture(scope="module")
def built(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--sdist", "--wheel", "--outdir", folder, clone)
    return folder


@pytest.fixture(scope="module")
def from_wheel(built, tmp_path_factory):
    return install(next(built.glob("*.whl")), tmp_path_factory.mktemp("site"))


def test_the_wheel_holds_every_source_file_under_one_name(from_wheel, sources):
    assert contents(from_wheel / "engine_plugin") == sources
    assert {"py.typed", "shaders/skinning.glsl", "systems/sampling.py"} <= sources.keys()
    names = {path.name for path in from_wheel.iterdir() if path.suffix != ".dist-info"}
    assert names - {"bin", "Scripts"} == {"engine_plugin"}


def test_the_sdist_installs_the_same_files(built, sources, tmp_path):
    assert contents(install(next(built.glob("*.tar.gz")), tmp_path) / "engine_plugin") == sources


def test_a_git_url_installs_the_same_files(sources, tmp_path):
    if not shutil.which("git"):
        pytest.skip("needs git")
    repository = shutil.copytree(ROOT, tmp_path / "repository", symlinks=True, ignore=LITTER)
    git = "git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "All"]):
        run(*git, *command)
    assert (
        contents(install(f"git+{repository.as_uri()}", tmp_path / "site") / "engine_plugin").keys()
        == sources.keys()
    )


@pytest.mark.usefixtures("window")
def test_a_read_only_install_runs_the_demo_beside_a_games_own_modules(from_wheel, tmp_path):
    site = shutil.copytree(from_wheel, tmp_path / "site")
    (site / "engine_plugin" / "kernels" / "__pycache__").touch()  # unlike permissions, this stops root too
    game = tmp_path / "my gäme"
    game.mkdir()
    for name in MOVED:
        (game / f"{name}.py").write_text("raise SystemExit('ours was imported')", encoding="utf-8")
    settings = {
        "PYTHONPATH": os.pathsep.join([str(game), str(site)]),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    environment = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA_")} | settings
    command = next(path for path in site.glob("*/esper-rig*") if path.is_file())
    done = run(
        command, "demo", "--headless", "--frames", 30, "--screenshot", "out.png", cwd=game, env=environment
    )
    assert "compiling" not in done.stderr
    assert len(Image.open(game / "out.png").getcolors(1 << 24)) > 1000
    assert not (tmp_path / "cache" / "esper-rig").exists()


def test_a_build_for_no_known_platform_is_refused(clone):
    command = [sys.executable, "setup.py", "--quiet", "build_kernels"]
    environment = os.environ | {"ESPER_RIG_PLATFORM": "amiga"}
    done = subprocess.run(command, cwd=clone, env=environment, capture_output=True, text=True)
    assert done.returncode and "must be one of linux-x86_64" in done.stderr
