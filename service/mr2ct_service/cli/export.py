"""`mr2ct export`."""

import argparse
from pathlib import Path
from typing import Any


def add_commands(commands: Any) -> None:
    """Adds `export` to the command line."""
    parser = commands.add_parser(
        "export",
        help="turn a finished training run into a model bundle",
        description="Writes the ONNX graphs, known-answer test, QA limits, measured accuracy and card of a run.",
    )
    parser.add_argument("folder", metavar="RUN", type=Path, help="the folder that `mr2ct train` wrote")
    parser.add_argument("output", metavar="BUNDLE", type=Path, help="a new folder")
    parser.add_argument("--name", help="the model's name (default: that of the bundle's folder)")
    parser.add_argument("--data", type=Path, help="where the prepared data is now, if it has moved")
    parser.add_argument("--even-if-worse", action="store_true", help="export a model that fine-tuning made worse")
    parser.set_defaults(run=_export)


def _export(arguments: argparse.Namespace) -> None:
    from mr2ct_models.extras import require_extra

    require_extra("train")
    from mr2ct_models.training.export import export

    scores = export(arguments.folder, arguments.output, arguments.name, arguments.data, arguments.even_if_worse)
    print(scores or "There were no validation pairs, so this model will fail its `validation` check.")
    print(f"Next: mr2ct convert INPUT OUTPUT --model {arguments.output}")
