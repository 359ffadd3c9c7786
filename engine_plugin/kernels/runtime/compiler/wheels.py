"""Builds the release's sdist and wheels into dist/, from any system. `python run.py wheels` runs it."""

import argparse
import os
import subprocess
import sys

from engine_plugin.kernels.runtime.targets import PLATFORMS


def main() -> None:
    parser = argparse.ArgumentParser(prog="run.py wheels", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PLATFORMS, default=PLATFORMS)
    for platform in parser.parse_args().only:
        # Each wheel comes from the sdist, so that nothing left in the checkout gets into it.
        if status := subprocess.call(
            [sys.executable, "-m", "build"], env=os.environ | {"ESPER_RIG_PLATFORM": platform}
        ):
            sys.exit(status)


if __name__ == "__main__":
    main()
