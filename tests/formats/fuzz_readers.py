"""Fuzzes one reader with atheris, starting from the tests' sample files.

    pip install atheris
    python tests/formats/fuzz_readers.py fbx -max_total_time=120

The first argument is a file suffix or several, such as `gltf,glb`. The rest go to libFuzzer. An input that
crashes, hangs or eats memory is written to the current folder: make it a case in test_bad_files.py.
"""

import importlib
import pkgutil
import random
import sys
import tempfile
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parents[2]))


def main():
    with atheris.instrument_imports(include=["engine_plugin.formats"]):
        formats = importlib.import_module("engine_plugin.formats")
        for module in pkgutil.walk_packages(formats.__path__, "engine_plugin.formats."):
            importlib.import_module(module.name)
    from tests.support.mutations import mutated
    from tests.support.sample_files import samples, works_or_is_refused

    def mutate(data, size, seed):
        # Half of the changes keep the file's syntax, so that they reach the code behind the parser.
        return mutated(data, random.Random(seed))[:size] if seed % 2 and data else atheris.Mutate(data, size)

    with tempfile.TemporaryDirectory() as seeds:
        for name, data in samples().items():
            if name.rpartition(".")[2] in sys.argv[1].split(","):
                (Path(seeds) / name).write_bytes(data)
        options = ["-max_len=16384", "-timeout=20", "-rss_limit_mb=2048", *sys.argv[2:]]
        atheris.Setup([sys.argv[0], seeds, *options], works_or_is_refused, custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
