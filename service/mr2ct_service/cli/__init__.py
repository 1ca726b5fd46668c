"""The `mr2ct` command.

Each module here adds its commands with `add_commands` and imports anything heavy only when one runs,
so that `--help` answers at once.
"""

import argparse
import importlib
import pkgutil
import sys
from collections.abc import Sequence

from mr2ct.core.errors import Mr2ctError


def build_parser() -> argparse.ArgumentParser:
    """The parser of all commands."""
    parser = argparse.ArgumentParser(
        prog="mr2ct",
        description="Synthetic CT from MR for radiotherapy planning. Not a certified medical device.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            importlib.import_module(f"{__name__}.{module.name}").add_commands(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status. An expected error becomes one line on stderr."""
    arguments = build_parser().parse_args(argv)
    try:
        return arguments.run(arguments) or 0
    except (Mr2ctError, OSError) as error:
        print(f"mr2ct: {error}", file=sys.stderr)
        return error.exit_status if isinstance(error, Mr2ctError) else 1
    except KeyboardInterrupt:
        return 130
