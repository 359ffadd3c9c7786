"""A game frozen by PyInstaller, with no flags."""

import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from tests.support.sample_files import samples

GAME = """
import sys
from engine_plugin import load_model
from engine_plugin.cli import main
print([len(load_model(file).rig) for file in sys.argv[1:]])
sys.exit(main(["demo", "--headless", "--frames", "30", "--screenshot", "frozen.png"]))
"""


@pytest.mark.usefixtures("window")
def test_the_frozen_walk_demo_draws_its_picture_and_reads_every_format(tmp_path):
    def run(*command):
        environment = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "NUMBA_BOUNDSCHECK")}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
        return done.stdout

    for name, data in {"game.py": GAME.encode(), **samples()}.items():
        (tmp_path / name).write_bytes(data)
    run(sys.executable, "-m", "PyInstaller", "game.py")
    folder = tmp_path / "dist" / "game"
    said = run(folder / "game", *samples())
    frozen = np.asarray(Image.open(tmp_path / "frozen.png"), int)
    assert said == run(sys.executable, "game.py", *samples())
    assert len(np.unique(frozen.reshape(-1, frozen.shape[2]), axis=0)) > 1000
    assert np.abs(frozen - np.asarray(Image.open(tmp_path / "frozen.png"))).mean() < 0.5
    assert not [
        path for path in folder.rglob("*") if path.name.startswith(("numba", "llvmlite", "libllvmlite"))
    ]
