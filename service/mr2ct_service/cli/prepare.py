"""`mr2ct prepare`."""

import argparse
from collections import Counter
from pathlib import Path
from typing import Any


def add_commands(commands: Any) -> None:
    """Adds `prepare` to the command line."""
    parser = commands.add_parser(
        "prepare",
        help="turn MR and CT exports into training pairs",
        description="Corrects, registers and masks each patient's MR and CT, and splits the patients for training.",
    )
    parser.add_argument("source", metavar="SOURCE", type=Path, help="a folder with a folder for each patient")
    parser.add_argument("output", metavar="OUTPUT", type=Path, help="a new folder")
    parser.add_argument(
        "--registration", choices=["none", "rigid", "deformable"], default="deformable", help="(default: %(default)s)"
    )
    parser.add_argument(
        "--for", dest="model", metavar="RECIPE", help="a recipe or import description, for its sequence and channels"
    )
    parser.add_argument("--sequence", metavar="TEXT", help="such as T2: refuse an MR whose tags say otherwise")
    parser.add_argument("--mr-series", metavar="TEXT", help="among several MR series, the one so described")
    parser.add_argument("--ct-series", metavar="TEXT", help="among several CT series, the one so described")
    parser.add_argument("--validation-share", type=float, default=0.2, metavar="SHARE", help="(default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="of the split")
    parser.set_defaults(run=_prepare)


def _prepare(arguments: argparse.Namespace) -> None:
    from mr2ct_models.preparation.cohort import prepare
    from mr2ct_models.preparation.contact_sheet import SHEET_FILE
    from mr2ct_models.preparation.pairs import Options
    from mr2ct_models.training.recipe_files import StatedInput, read_stated_input

    stated = read_stated_input(arguments.model) if arguments.model else StatedInput()
    options = Options(
        registration=arguments.registration,
        mr_series=arguments.mr_series,
        ct_series=arguments.ct_series,
        validation_share=arguments.validation_share,
        seed=arguments.seed,
        sequence=arguments.sequence or stated.sequence,
        channels=stated.channels,
    )
    outcomes = prepare(arguments.source, arguments.output, options)
    for one in outcomes:
        if one.note:
            print(f"{one.patient}: {one.placed}. {one.note}")
    counts = Counter(one.placed for one in outcomes)
    print("Patients: " + ", ".join(f"{counts[placed]} {placed}" for placed in ("train", "val", "flagged", "refused")))
    print(f"Look at {arguments.output / SHEET_FILE}. Next: mr2ct train RECIPE --data {arguments.output}")
