"""`mr2ct evaluate`, `validate`, `compare-doses`, `cohort` and `constancy`."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mr2ct.core.errors import UsageError, describe
from mr2ct_service.cli._progress import progress_bar

if TYPE_CHECKING:
    from mr2ct.commissioning.summary import CaseOutcome
    from mr2ct.dose.options import Options
    from mr2ct.dose.patient import PatientFiles
    from mr2ct.dose.result import Validation

OUT_OF_TOLERANCE = 5
REAL_HELP = "the real CT: a DICOM folder or ZIP, or a NIfTI file"
SYNTHETIC_HELP = "the synthetic CT, or the output folder of `convert`"
STATUS = f"Exit status: 0 passed, 2 usage, 3 input refused, {OUT_OF_TOLERANCE} out of tolerance."
PATIENT_STATUS = "It exits with 0 whatever the verdict, which is `passed` in validation.json."


def add_commands(commands: Any) -> None:
    parser = commands.add_parser("evaluate", help="measure a synthetic CT's image against a real CT")
    _add_scans(parser)
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    parser.add_argument("--output", type=Path, help="a new folder for the report, difference map and line profiles")
    _add_curve(parser)
    parser.set_defaults(run=_evaluate)

    parser = commands.add_parser("validate", help="compare one plan's dose on both CTs", epilog=PATIENT_STATUS)
    _add_scans(parser)
    parser.add_argument("output", type=Path, help="a new or empty folder")
    parser.add_argument("--beam", choices=["photon", "proton"], required=True)
    parser.add_argument("--plan", type=Path, help="recalculate this RTPLAN instead of planning")
    parser.add_argument("--fill", action="store_true", help="use the real CT's slices beyond a short synthetic CT")
    _add_structures(parser)
    _add_dose_options(parser)
    parser.set_defaults(run=_validate)

    parser = commands.add_parser("compare-doses", help="compare two RTDOSE files", epilog=PATIENT_STATUS)
    parser.add_argument("real_dose", type=Path, help="the RTDOSE on the real CT")
    parser.add_argument("synthetic_dose", type=Path, help="the RTDOSE of the same plan on the synthetic CT")
    parser.add_argument("output", type=Path, help="a new or empty folder")
    _add_structures(parser)
    parser.add_argument("--registration", type=Path, metavar="REG", help="the rigid registration between the CTs")
    parser.add_argument("--cts", type=Path, nargs=2, metavar=("REAL", "SYNTHETIC"), help="register and measure these")
    parser.add_argument(
        "--no-register", dest="register_scans", action="store_const", const=False, help="take the doses as aligned"
    )
    parser.add_argument("--beam", choices=["photon", "proton"], help="protons take the CTV as target, photons the PTV")
    _add_tolerances(parser)
    parser.set_defaults(run=_compare_doses)

    parser = commands.add_parser("cohort", help="commission a model on a table of patients", epilog=STATUS)
    parser.add_argument("cases", type=Path, help="a CSV with the columns case, real and mr, and others as needed")
    parser.add_argument("output", type=Path, help="a new folder, or that of a run to resume")
    parser.add_argument("--model", help="converts the cases that have no synthetic CT")
    parser.add_argument("--beam", choices=["photon", "proton"], help="default: compare the images only")
    parser.add_argument("--record", type=Path, help="the commissioning record to add to; default: the site's")
    _add_dose_options(parser)
    parser.set_defaults(run=_cohort)

    parser = commands.add_parser("constancy", help="rerun a cohort's cases after an upgrade", epilog=STATUS)
    parser.add_argument("cohort", type=Path, help="the output folder of `cohort`")
    parser.add_argument("output", type=Path, help="a new folder, or that of a run to resume")
    parser.add_argument("--model", help="default: the commissioned model's name")
    parser.set_defaults(run=_constancy)


def _add_scans(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("real", type=Path, help=REAL_HELP)
    parser.add_argument("synthetic", type=Path, help=SYNTHETIC_HELP)
    parser.add_argument("--mask", type=Path, help="a NIfTI mask for the image figures; default: the real CT's body")
    parser.add_argument(
        "--register",
        dest="register_scans",
        action=argparse.BooleanOptionalAction,
        help="register rigidly; default: only DICOM series whose frames of reference differ",
    )


def _add_structures(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--structures", type=Path, help="an RTSTRUCT, a NIfTI mask or a folder of NIfTI masks")
    parser.add_argument("--target", metavar="NAME", help="default: the only PTV or CTV")
    parser.add_argument("--prescription", dest="prescription_gy", metavar="GY", type=float)


def _add_curve(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--calibration", type=Path, metavar="CSV", help="HU to electron density (photons) or stopping power (protons)"
    )


def _add_tolerances(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tolerances", type=Path, metavar="TOML", help="the clinic's own limits")


def _add_dose_options(parser: argparse.ArgumentParser) -> None:
    _add_curve(parser)
    _add_tolerances(parser)
    parser.add_argument(
        "--gantry", type=float, action="append", default=[], metavar="DEGREES", help="once for each field"
    )
    parser.add_argument("--grid", type=float, default=2.0, metavar="MM", help="of the dose; default: 2")
    parser.add_argument("--bulk-density", action="store_true", help="add a bulk-density CT to the all-water control")
    parser.add_argument("--robustness", action="store_true", help="add sampled setup and range errors")
    parser.add_argument("--scenarios", type=int, default=100, metavar="N", help="for --robustness; default: 100")
    parser.add_argument("--monte-carlo", action="store_true", help="add MCsquare, which MR2CT_MCSQUARE names")
    parser.add_argument(
        "--protons", type=int, default=5_000_000, metavar="N", help="for --monte-carlo; default: 5 million"
    )
    parser.add_argument("--mass-density", type=Path, metavar="CSV", help="HU to g/cm³, for --monte-carlo")


def _checked(model: Any, **values: Any) -> Any:
    from pydantic import ValidationError

    try:
        return model(**values)
    except ValidationError as error:
        raise UsageError(f"An option is out of range. {describe(error)}.") from None


def _patient(arguments: argparse.Namespace, **more: Any) -> "PatientFiles":
    from mr2ct.dose.patient import PatientFiles

    return _checked(
        PatientFiles,
        **{name: value for name, value in vars(arguments).items() if name in PatientFiles.model_fields},
        **more,
    )


def _options(arguments: argparse.Namespace) -> "Options":
    from mr2ct.dose.analysis.tolerances import read_tolerances
    from mr2ct.dose.options import Options
    from mr2ct.imaging.calibration import read_curve

    if min(arguments.scenarios, arguments.protons) < 1:
        raise UsageError("--scenarios and --protons must be 1 or more.")
    curves = {"curve": arguments.calibration, "mass_density": arguments.mass_density}
    return _checked(
        Options,
        radiation=arguments.beam or "photon",
        gantry_deg=arguments.gantry,
        grid_mm=arguments.grid,
        baselines=["water", *["bulk-density"] * arguments.bulk_density],
        monte_carlo_protons=arguments.protons * arguments.monte_carlo,
        scenarios=arguments.scenarios * arguments.robustness,
        tolerances=read_tolerances(arguments.tolerances),
        **{name: read_curve(path) for name, path in curves.items() if path},
    )


def _evaluate(arguments: argparse.Namespace) -> None:
    from mr2ct.evaluation.figures import measure
    from mr2ct.evaluation.pair import align, read_mask
    from mr2ct.evaluation.report import as_text, evaluate_to_folder
    from mr2ct.imaging.calibration import GENERIC_CURVE, read_curve
    from mr2ct.result.reading import read_ct

    curve = read_curve(arguments.calibration) if arguments.calibration else GENERIC_CURVE
    mask = read_mask(arguments.mask) if arguments.mask else None
    pair = align(read_ct(arguments.real), read_ct(arguments.synthetic), register=arguments.register_scans)
    figures = (
        evaluate_to_folder(pair, mask, curve, arguments.output) if arguments.output else measure(pair, mask, curve)
    )
    print(figures.model_dump_json(indent=2) if arguments.json else as_text(figures))


def _validate(arguments: argparse.Namespace) -> None:
    from mr2ct.dose.patient import validate_patient

    patient, options = _patient(arguments), _options(arguments)
    with progress_bar() as progress:
        validation = validate_patient(patient, options, arguments.output, progress)
    _print_validation(validation, arguments.output)


def _compare_doses(arguments: argparse.Namespace) -> None:
    from mr2ct.dose.analysis.tolerances import read_tolerances
    from mr2ct.dose.patient import compare_patient_doses

    patient = _patient(arguments, **dict(zip(("real", "synthetic"), arguments.cts or (), strict=False)))
    validation = compare_patient_doses(patient, arguments.beam, read_tolerances(arguments.tolerances), arguments.output)
    _print_validation(validation, arguments.output)


def _cohort(arguments: argparse.Namespace) -> int:
    import mr2ct_models
    from mr2ct.commissioning.cases import read_cases
    from mr2ct.commissioning.run import run_cohort

    cases, options = read_cases(arguments.cases), _options(arguments)
    model = mr2ct_models.load(arguments.model) if arguments.model else None
    with progress_bar() as progress:
        cohort = run_cohort(
            cases,
            arguments.output,
            options,
            model,
            with_dose=bool(arguments.beam),
            record=arguments.record,
            progress=progress,
        )
    _print_cases(cohort.cases)
    return _conclude(cohort.passed, [*cohort.judgements, cohort.commissioning], arguments.output)


def _constancy(arguments: argparse.Namespace) -> int:
    import mr2ct_models
    from mr2ct.commissioning.constancy import check_constancy, read_cohort

    names = {each.provenance.model_name for each in read_cohort(arguments.cohort).cases if each.provenance}
    if not arguments.model and len(names) != 1:
        raise UsageError("The cohort does not say which one model it used. Name it with --model.")
    with progress_bar() as progress:
        model = mr2ct_models.load(arguments.model or names.pop())
        constancy = check_constancy(arguments.cohort, arguments.output, model, progress)
    _print_cases(constancy.cases)
    changed = "The model or its precision is not the commissioned one: run `mr2ct cohort` to commission it."
    return _conclude(constancy.passed, [] if constancy.same_model else [changed], arguments.output)


def _print_validation(validation: "Validation", output: Path) -> None:
    lines = [*validation.method, *(validation.image.notes if validation.image else []), *validation.judgements]
    lines.append(
        "Gamma: " + ", ".join(f"{rate:.2f} % at {name}" for name, rate in validation.gamma_pass_percent.items())
    )
    for name, baseline in validation.baselines.items():
        verdict = "passes too, so these tolerances say little here" if baseline.passed else "fails, as it should"
        lines.append(f"The {name} CT {verdict}: gamma {baseline.doses.gamma_pass_percent['1%/1mm']:.2f} % at 1%/1mm")
    _conclude(validation.passed, lines, output)


def _print_cases(cases: Iterable["CaseOutcome"]) -> None:
    for each in cases:
        for problem in [each.error] if each.error else [one for one in each.judgements if not one.passed]:
            print(f"{each.case.name!r}: {problem}")


def _conclude(passed: bool, lines: Iterable[object], output: Path) -> int:
    print(*lines, f"{'Passed' if passed else 'FAILED'}. See {output / 'report.html'}", sep="\n")
    return 0 if passed else OUT_OF_TOLERANCE
