"""`mr2ct approve` and `mr2ct dicom-report`."""

import argparse
from pathlib import Path

_RESULT_HELP = "the output folder of convert"


def add_commands(commands: argparse._SubParsersAction) -> None:
    """Adds `approve` and `dicom-report`."""
    approve = commands.add_parser("approve", help="write who approved a CT, and why, into its headers")
    approve.add_argument("result", type=Path, help=_RESULT_HELP)
    approve.add_argument("--by", metavar="NAME", required=True)
    approve.add_argument("--reason", metavar="TEXT", required=True, help="the dosimetrist sees it in the CT's comments")
    approve.add_argument(
        "--accept", metavar="CHECK", action="append", default=[], help="a failed check that was not accepted before"
    )
    approve.set_defaults(run=_approve)

    report = commands.add_parser("dicom-report", help="write a CT's checks and report as DICOM objects")
    report.add_argument("result", type=Path, help=_RESULT_HELP)
    report.add_argument("output", type=Path, help="a new or empty folder")
    report.set_defaults(run=_write_documents)


def _approve(arguments: argparse.Namespace) -> None:
    from mr2ct.result.release import release

    qa = release(arguments.result, arguments.accept, by=arguments.by, reason=arguments.reason)
    print(f"The approval is in qa.json and the report{', and in the headers' if qa.provenance.ct_series_uid else ''}.")
    print("A copy that was made before does not have it.")


def _write_documents(arguments: argparse.Namespace) -> None:
    from mr2ct.result.documents import write_documents

    write_documents(arguments.result, arguments.output)
    print(f"checks.dcm and report.dcm are in {arguments.output}")
