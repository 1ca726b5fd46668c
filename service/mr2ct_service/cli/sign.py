"""`mr2ct sign`."""

import argparse
from pathlib import Path
from typing import Any


def add_commands(commands: Any) -> None:
    """Adds the command."""
    parser = commands.add_parser("sign", help="commission a model: add a signed entry to the site's record")
    parser.add_argument(
        "folders",
        type=Path,
        nargs="+",
        metavar="FOLDER",
        help="cohorts that passed, or results of `convert` that the site validated with its own tools",
    )
    parser.add_argument("--by", required=True, metavar="NAME", help="the physicist who signs")
    parser.add_argument("--record", type=Path, metavar="FILE", help="default: MR2CT_COMMISSIONING_RECORD")
    parser.add_argument(
        "--beam",
        choices=["photon", "proton"],
        action="append",
        default=[],
        help="once for each kind that the site's own tools validated; default: photon",
    )
    parser.add_argument("--note", metavar="TEXT", help="such as where the validation is filed")
    parser.set_defaults(run=_sign)


def _sign(arguments: argparse.Namespace) -> None:
    from mr2ct.commissioning.signing import sign
    from mr2ct.core.settings import Settings

    entries, record = sign(arguments.folders, arguments.by, arguments.record, arguments.beam, arguments.note)
    for entry in entries:
        print(f"Commissioned for {' and '.join(entry.beam_types)} plans: {entry.scanner}, protocol {entry.protocol}.")
        print(f"  model {entry.model_sha256[:12]}, {entry.precision}, {entry.tiling} tiling. {entry.note}")
        for name, span in entry.acquisition.described().items() if entry.acquisition else ():
            print(f"  {name}: {span}")
    print(f"Signed by {arguments.by} in {record}")
    in_use = Settings().commissioning_record
    if not (in_use and in_use.resolve() in (record.resolve(), record.resolve().parent)):
        print("Set MR2CT_COMMISSIONING_RECORD to that file for the daily check to read it.")
