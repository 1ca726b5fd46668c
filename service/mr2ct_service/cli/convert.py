"""`mr2ct convert`, `inspect` and `models`."""

import argparse
import json
from pathlib import Path
from typing import Any

from mr2ct_service.cli._progress import progress_bar

INPUT_HELP = "a DICOM folder, ZIP or file, or a NIfTI file"


def add_commands(commands: Any) -> None:
    """Adds `convert`, `inspect` and `models`."""
    parser = commands.add_parser(
        "convert",
        help="make a synthetic CT from an MR series",
        epilog="Exit status: 0 CT written, 1 error, 2 usage, 3 input refused, 4 withheld by QA.",
    )
    parser.add_argument("input", type=Path, help=INPUT_HELP)
    parser.add_argument("output", type=Path, help="a new or empty folder")
    parser.add_argument("--model", required=True, help="a name from `mr2ct models`, or a bundle's folder")
    parser.add_argument("--series", metavar="ID", help="which series, as `mr2ct inspect` lists them")
    parser.add_argument(
        "--accept", metavar="CHECK", action="append", default=[], help="take the CT if this check fails"
    )
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], help="default: MR2CT_DEVICE, or auto")
    parser.add_argument("--tiling", choices=["fast", "full", "paper"], default="fast", help="default: fast")
    parser.add_argument("--reference", metavar="CT", type=Path, help="a real CT to measure against, in qa.json")
    parser.add_argument("--reference-series", metavar="ID", help="which CT series, if the reference holds several")
    parser.set_defaults(run=_convert)

    parser = commands.add_parser("inspect", help="list the series in an export")
    parser.add_argument("input", type=Path, help=INPUT_HELP)
    parser.add_argument("--json", action="store_true")
    parser.set_defaults(run=_inspect)

    parser = commands.add_parser("models", help="list the models")
    parser.set_defaults(run=_models)


def _convert(arguments: argparse.Namespace) -> None:
    import mr2ct
    import mr2ct_models

    model = mr2ct_models.load(arguments.model, arguments.device)
    model.open()
    with progress_bar() as show:
        try:
            qa = mr2ct.convert(
                arguments.input,
                arguments.output,
                model,
                series=arguments.series,
                accept=arguments.accept,
                tiling=arguments.tiling,
                reference=arguments.reference,
                reference_series=arguments.reference_series,
                progress=show,
            ).qa
        except mr2ct.WithheldError as error:
            hint = f"Read {arguments.output / 'report.html'}, then convert into a new folder with --accept CHECK."
            raise mr2ct.WithheldError(f"{error} {hint}") from None
    print(f"Verdict: {qa.verdict}")
    for check in qa.checks:
        if check.level != "pass":
            print(f"  {check.level}{' (accepted)' * (check.name in qa.accepted)}: {check.name}: {check.message}")
    if qa.not_validated:
        print(f"  not validated: {qa.not_validated.what}, in slices up to z {qa.not_validated.up_to_z_mm:g} mm")
    for note in [*qa.notes, *(qa.evaluation.notes if qa.evaluation else [])]:
        print(f"  note: {note}")
    print(f"The CT, qa.json and report.html are in {arguments.output}")


def _inspect(arguments: argparse.Namespace) -> None:
    import mr2ct

    parts = mr2ct.inspect(arguments.input)
    if arguments.json:
        fields = ("id", "series_uid", "modality", "size", "description", "problem")
        print(json.dumps([{name: getattr(part, name) for name in fields} for part in parts], indent=2))
        return
    rows = [("ID", "PATIENT", "MODALITY", "SIZE", "DESCRIPTION")]
    for part in parts:
        patient = " ".join(part.kind.patient) if part.kind else ""
        problem = f"  Cannot be used: {part.problem}" if part.problem else ""
        rows.append((part.id, patient, part.modality, "x".join(map(str, part.size)), part.description + problem))
    _print_table(rows)


def _models(arguments: argparse.Namespace) -> None:
    import mr2ct_models

    rows = [("NAME", "SITE", "SEQUENCE", "MAE", "LICENCE")]
    for name in mr2ct_models.names():
        manifest = mr2ct_models.load(name).manifest
        error = f"{manifest.accuracy.mae_hu:.1f} HU" if manifest.accuracy else "not measured"
        rows.append(
            (name, manifest.site, manifest.sequence, error + ", experimental" * manifest.experimental, manifest.licence)
        )
    _print_table(rows)


def _print_table(rows: list[tuple[str, str, str, str, str]]) -> None:
    cells = [["".join(filter(str.isprintable, cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
