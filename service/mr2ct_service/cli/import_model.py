"""`mr2ct import`."""

import argparse
from pathlib import Path
from typing import Any


def add_commands(commands: Any) -> None:
    """Adds `import` to the command line."""
    parser = commands.add_parser(
        "import",
        help="turn an ONNX graph that was made elsewhere into a model bundle",
        description="Tries the graph against its description, and writes a bundle. No code in the file is run.",
    )
    parser.add_argument("graph", metavar="GRAPH.onnx", type=Path)
    parser.add_argument("description", metavar="DESCRIPTION.toml", type=Path, help="the keys of model.toml")
    parser.add_argument("output", metavar="BUNDLE", type=Path, help="a new folder")
    parser.add_argument(
        "--data",
        metavar="PAIRS",
        type=Path,
        help="what `mr2ct prepare` wrote: to measure accuracy on val/, and take int8 and QA limits from train/",
    )
    parser.set_defaults(run=_import)


def _import(arguments: argparse.Namespace) -> None:
    from mr2ct_models.extras import require_extra

    require_extra("import")
    from mr2ct_models.importing.importer import import_model

    imported = import_model(arguments.graph, arguments.description, arguments.output, arguments.data)
    tile = imported.manifest.network.tile
    assert tile
    size = " × ".join(str(side or "all") for side in tile.size)
    print(f"Tile: {size}. Precisions: {', '.join(imported.manifest.graphs)}.")
    if not all(tile.size):
        print(
            "The graph takes any size, so each scan runs whole. If it was trained on patches, state network.tile.size."
        )
    print(imported.scores or "There were no validation pairs (--data), so this model will fail its `validation` check.")
    for doubt in imported.doubts:
        print(f"Warning: {doubt}")
    print(f"Next: mr2ct convert INPUT OUTPUT --model {arguments.output}")
