"""`mr2ct evaluate`, `validate`, `compare-doses`, `cohort` and `constancy`."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mr2ct.core.errors import Mr2ctError, UsageError, describe
from mr2ct_service.cli._progress import progress_bar

if TYPE_CHECKING:
    from mr2ct.commissioning.summary import CaseOutcome
    from mr2ct.dose.analysis.comparison import DoseComparison
    from mr2ct.dose.inputs import Inputs
    from mr2ct.dose.options import DoseOptions
    from mr2ct.dose.result import Validation
    from mr2ct.imaging.calibration import Curve
    from mr2ct.synthesis.model import Model

OUT_OF_TOLERANCE = 5
REAL_HELP = "the real CT: a DICOM folder or ZIP, or a NIfTI file"
SYNTHETIC_HELP = "the synthetic CT, or the output folder of `convert`"
STATUS = f"Exit status: 0 passed, 2 usage, 3 input refused, {OUT_OF_TOLERANCE} out of tolerance."
PATIENT_STATUS = "It exits with 0 whatever the verdict, which is `passed` in validation.json."


def add_commands(commands: Any) -> None:
    """Adds the five commands."""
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
    parser.add_argument("real_dose", type=Path, help="the RTDOSE on the real CT, or a folder with one for each beam")
    parser.add_argument("synthetic_dose", type=Path, help="the RTDOSE of the same plan on the synthetic CT")
    parser.add_argument("output", type=Path, help="a new or empty folder")
    _add_structures(parser)
    _add_alignment(parser)
    parser.add_argument("--cts", type=Path, nargs=2, metavar=("REAL", "SYNTHETIC"), help="show and measure these too")
    parser.add_argument(
        "--no-register", dest="register_scans", action="store_const", const=False, help="take the doses as aligned"
    )
    parser.add_argument("--beam", choices=["photon", "proton"], help="protons take the CTV as target, photons the PTV")
    _add_curve(parser)
    _add_curve_name(parser)
    _add_tolerances(parser)
    parser.set_defaults(run=_compare_doses)

    parser = commands.add_parser("cohort", help="compare a table of patients, for `sign` to commission", epilog=STATUS)
    parser.add_argument("cases", type=Path, help="a CSV with the columns case, real and mr, and others as needed")
    parser.add_argument("output", type=Path, help="a new folder, or that of a run to resume")
    parser.add_argument("--model", help="converts the cases that have no synthetic CT")
    parser.add_argument("--beam", choices=["photon", "proton"], help="default: compare the images only")
    parser.add_argument("--record", type=Path, help=argparse.SUPPRESS)
    _add_curve_name(parser)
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
    _add_alignment(parser)


def _add_alignment(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--real-series", metavar="ID", help="which real CT, if the export holds several series")
    parser.add_argument("--synthetic-series", metavar="ID", help="which synthetic CT, likewise")
    parser.add_argument("--registration", type=Path, metavar="REG", help="your rigid registration between the CTs")
    parser.add_argument("--deformable", action="store_true", help="add the figures after a deformable registration")


def _add_curve_name(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--curve-name", metavar="TEXT", help="the planning system's HU curve, for the report")


def _add_structures(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--structures", type=Path, help="an RTSTRUCT, a SEG, a NIfTI mask or a folder of masks")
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


def _inputs(arguments: argparse.Namespace, **more: Any) -> "Inputs":
    from mr2ct.dose.inputs import Inputs, PatientFiles

    given = {name: value for name, value in vars(arguments).items() if name in PatientFiles.model_fields}
    return Inputs(_checked(PatientFiles, **given, **more))


def _options(arguments: argparse.Namespace, **more: Any) -> "DoseOptions":
    from mr2ct.dose.analysis.tolerances import read_tolerances
    from mr2ct.dose.options import DoseOptions

    tolerances = read_tolerances(arguments.tolerances)
    return _checked(DoseOptions, radiation=arguments.beam, curve=_curve(arguments), tolerances=tolerances, **more)


def _engine_options(arguments: argparse.Namespace) -> dict[str, Any]:
    from mr2ct.imaging.calibration import SCHNEIDER_DENSITY, read_curve

    if min(arguments.scenarios, arguments.protons) < 1:
        raise UsageError("--scenarios and --protons must be 1 or more.")
    return {
        "gantry_deg": arguments.gantry,
        "grid_mm": arguments.grid,
        "baselines": ["water", "bulk-density"] if arguments.bulk_density else ["water"],
        "monte_carlo_protons": arguments.protons if arguments.monte_carlo else 0,
        "scenarios": arguments.scenarios if arguments.robustness else 0,
        "mass_density": read_curve(arguments.mass_density) if arguments.mass_density else SCHNEIDER_DENSITY,
    }


def _curve(arguments: argparse.Namespace) -> "Curve":
    from mr2ct.imaging.calibration import GENERIC_CURVE, read_curve

    return read_curve(arguments.calibration) if arguments.calibration else GENERIC_CURVE


def _evaluate(arguments: argparse.Namespace) -> None:
    from mr2ct.dose.patient import evaluate_patient
    from mr2ct.evaluation.report import as_text

    figures = evaluate_patient(_inputs(arguments), _curve(arguments), arguments.output)
    print(figures.model_dump_json(indent=2) if arguments.json else as_text(figures))


def _validate(arguments: argparse.Namespace) -> None:
    from mr2ct.dose.patient import validate_patient

    inputs, options = _inputs(arguments), _options(arguments, **_engine_options(arguments))
    with progress_bar() as progress:
        validation = validate_patient(inputs, options, arguments.output, progress)
    _print_validation(validation, arguments.output)


def _compare_doses(arguments: argparse.Namespace) -> None:
    from mr2ct.dose.patient import compare_patient_doses

    real, synthetic = arguments.cts or (None, None)
    inputs = _inputs(arguments, real=real, synthetic=synthetic)
    validation = compare_patient_doses(inputs, _options(arguments, curve_name=arguments.curve_name), arguments.output)
    _print_validation(validation, arguments.output)


def _cohort(arguments: argparse.Namespace) -> int:
    import mr2ct_models
    from mr2ct.commissioning.cases import read_cases
    from mr2ct.commissioning.run import CaseRunner, run_cohort

    cases = read_cases(arguments.cases)
    options = _options(arguments, curve_name=arguments.curve_name, **_engine_options(arguments))
    model = mr2ct_models.load(arguments.model) if arguments.model else None
    with progress_bar() as progress:
        cohort = run_cohort(cases, options, CaseRunner(arguments.output, model, _installed_model), progress)
    _print_cases(cohort.cases)
    lines = [*cohort.judgements, *_noted(cohort.caveats), cohort.commissioning]
    if arguments.record:
        lines.append("The record was not changed: --record now belongs to `mr2ct sign`.")
    return _conclude(cohort.passed, cohort.headline, lines, arguments.output)


def _installed_model(name: str) -> "Model | None":
    import mr2ct_models

    try:
        return mr2ct_models.load(name)
    except Mr2ctError:
        return None


def _constancy(arguments: argparse.Namespace) -> int:
    import mr2ct_models
    from mr2ct.commissioning.constancy import check_constancy
    from mr2ct.commissioning.summary import read_cohort

    names = {each.provenance.model_name for each in read_cohort(arguments.cohort).cases if each.provenance}
    if not arguments.model and len(names) != 1:
        raise UsageError("The cohort does not say which one model it used. Name it with --model.")
    with progress_bar() as progress:
        model = mr2ct_models.load(arguments.model or names.pop())
        constancy = check_constancy(arguments.cohort, arguments.output, model, progress)
    _print_cases(constancy.cases)
    changed = "The model, its precision or its tiling is not the commissioned one: run `mr2ct cohort` and `mr2ct sign`."
    lines = [] if constancy.same_model else [changed]
    return _conclude(constancy.passed, "Pass" if constancy.passed else "Fail", lines, arguments.output)


def _print_validation(validation: "Validation", output: Path) -> None:
    lines = [*validation.method, *validation.judgements, f"Gamma: {_gamma_rates(validation)}"]
    if validation.deformed:
        lines.append(f"Gamma after a deformable registration: {_gamma_rates(validation.deformed)}")
    for name, baseline in validation.baselines.items():
        lines.append(f"The {name} CT {'passes too' if baseline.passed else 'fails'}: {_gamma_rates(baseline.doses)}")
    _conclude(validation.passed, validation.headline, [*lines, *_noted(validation.caveats)], output)


def _gamma_rates(doses: "DoseComparison") -> str:
    return ", ".join(f"{rate:.2f} % at {name}" for name, rate in doses.gamma_pass_percent.items())


def _noted(caveats: Iterable[str]) -> list[str]:
    return [f"note  {caveat}" for caveat in caveats]


def _print_cases(cases: Iterable["CaseOutcome"]) -> None:
    for each in cases:
        failed = [one for one in each.judgements if not one.passed]
        for problem in [each.error] if each.error else [*each.objections, *failed]:
            print(f"{each.case.name!r}: {problem}")


def _conclude(passed: bool, headline: str, lines: Iterable[object], output: Path) -> int:
    print(*lines, f"{headline}. See {output / 'report.html'}", sep="\n")
    return 0 if passed else OUT_OF_TOLERANCE
