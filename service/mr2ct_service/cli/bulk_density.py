"""`mr2ct bulk-density`."""

import argparse
from pathlib import Path


def add_commands(commands: argparse._SubParsersAction) -> None:
    """Adds `bulk-density`."""
    parser = commands.add_parser("bulk-density", help="make a four-tissue CT, for a second dose calculation")
    parser.add_argument("ct", type=Path, help="the synthetic CT: its folder, ZIP or NIfTI file")
    parser.add_argument("output", type=Path, help="a new or empty folder")
    parser.set_defaults(run=_write)


def _write(arguments: argparse.Namespace) -> None:
    from mr2ct.result.bulk_density import write_bulk_density

    write_bulk_density(arguments.ct, arguments.output)
    print(f"The bulk-density CT is in {arguments.output}. It is for a second calculation, not for planning.")
