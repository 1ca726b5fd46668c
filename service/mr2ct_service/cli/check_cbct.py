"""`mr2ct check-cbct`."""

import argparse
from pathlib import Path
from typing import Any

EXIT_STATUS = {"pass": 0, "fail": 5, "review": 6}


def add_commands(commands: Any) -> None:
    """Adds the command to the parser."""
    parser = commands.add_parser(
        "check-cbct",
        help="compare a synthetic CT with the patient's cone-beam CT",
        epilog="Exit status: 0 pass, 1 error, 2 usage, 3 input refused, 5 fail, 6 review.",
    )
    parser.add_argument("synthetic", type=Path, help="the output folder of convert, or the CT as DICOM or NIfTI")
    parser.add_argument("cbct", type=Path, help="the cone-beam CT: a DICOM folder or ZIP, or a NIfTI file")
    parser.add_argument("output", type=Path, help="a new or empty folder")
    parser.add_argument("--series", metavar="ID", help="which cone-beam series, as `mr2ct inspect` lists them")
    parser.add_argument("--synthetic-series", metavar="ID", help="which series of the synthetic input")
    parser.set_defaults(run=_check)


def _check(arguments: argparse.Namespace) -> int:
    from mr2ct.result.cone_beam import check_cbct

    record = check_cbct(
        arguments.synthetic,
        arguments.cbct,
        arguments.output,
        series=arguments.series,
        synthetic_series=arguments.synthetic_series,
    )
    print(f"Verdict: {record.verdict}")
    for check in record.checks:
        if check.level != "pass":
            print(f"  {check.level}: {check.name}: {check.message}")
    if shift := record.couch_shift:
        move = "x {:+.1f}, y {:+.1f}, z {:+.1f} mm".format(*shift.translation_lps_mm)
        frames = ", with the offset between the frames of reference" if shift.same_frame_of_reference is False else ""
        print(f"Couch shift: {move}{frames}")
    print(f"cbct.json and report.html are in {arguments.output}")
    return EXIT_STATUS[record.verdict]
