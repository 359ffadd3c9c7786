"""The `esper-rig` command."""

import argparse
import importlib
import io
import os
import pkgutil
import sys
import warnings
from collections.abc import Sequence

from engine_plugin import commands
from engine_plugin.assets.errors import ModelWarning

# Each of these modules has a docstring, whose first line is its help, and the functions
# `add_arguments(parser)` and `run(args) -> int`. All are imported at start, so heavy imports go in `run`.
_COMMANDS = [module.name for module in pkgutil.iter_modules(commands.__path__) if module.name != "options"]


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status. A `ValueError` or `OSError` becomes one line."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a joint's name may not fit the console's encoding
    parser = _parser()
    args = parser.parse_args(argv)
    if args.command is None:
        parser.print_help()
        return 2
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", ModelWarning)
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            return int(args.run(args))
    except BrokenPipeError:  # such as `esper-rig inspect hero.glb | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ValueError, OSError, ImportError) as error:
        _say(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="esper-rig", description="Skeletal animation for esper and pyglet.")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name in _COMMANDS:
        module = importlib.import_module(f"engine_plugin.commands.{name}")
        about = module.__doc__ or ""
        command = subparsers.add_parser(name, help=about.partition("\n")[0], description=about)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _say(message: str) -> None:
    print("esper-rig:", " ".join(message.splitlines()), file=sys.stderr)
