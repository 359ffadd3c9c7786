"""Sets up a private environment in .venv, and runs the demo, the tests, the linters or the benchmark in it.

python run.py demo|test|lint|benchmark|wheels [arguments]
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

# For each task: the extra that it needs, and its commands. Arguments go to the last.
TASKS = {
    "demo": ("[physics]", [["engine_plugin", "demo"]]),
    "test": ("[test]", [["pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]]),
    "lint": ("[test,lint]", [["ruff", "check", "."], ["ruff", "format", "--check", "."], ["mypy"]]),
    "benchmark": ("[benchmark]", [["benchmarks"]]),
    "wheels": ("[wheels]", [["engine_plugin.kernels.runtime.compiler.wheels"]]),
}


def set_up(extra: str) -> None:
    """Installs the project and builds its kernels, unless that has been done since they last changed."""
    files = [ROOT / "pyproject.toml", *sorted((ROOT / "engine_plugin/kernels").rglob("*.py"))]
    wanted = hashlib.sha256(b"".join(file.read_bytes() for file in files) + os.fsencode(ROOT)).hexdigest()
    record = VENV / "installed"  # It has that digest, and then the extras that are installed.
    done = record.read_text(encoding="ascii").split() if record.exists() and PYTHON.exists() else []
    done = done if wanted in done else [wanted]
    if extra in done:
        return
    print(f"Installing esper-rig{extra} into {VENV} ...", flush=True)
    if subprocess.call([sys.executable, "-m", "venv", str(VENV)]):
        sys.exit("Could not create a virtual environment. On Debian and Ubuntu, install python3-venv.")
    if subprocess.call([str(PYTHON), "-m", "pip", "install", "--quiet", "--editable", f".{extra}"], cwd=ROOT):
        sys.exit("pip could not install the dependencies. Its messages are above.")
    record.write_text(" ".join([*done, extra]), encoding="ascii")


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("esper-rig needs Python 3.11 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    task, arguments = sys.argv[1], sys.argv[2:]
    extra, (*earlier, last) = TASKS[task]
    set_up(extra)
    folder = None if task == "demo" else ROOT  # the demo's paths are the caller's
    for command in (*earlier, last + arguments):
        if status := subprocess.call([str(PYTHON), "-m", *command], cwd=folder):
            return status
    return 0


if __name__ == "__main__":
    sys.exit(main())
