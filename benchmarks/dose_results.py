"""Reproduces docs/results.md: the shipped models on the Visible Male and the limb validation patients.

    python benchmarks/dose_results.py DATA OUTPUT

Each model and beam is one `mr2ct cohort` run under OUTPUT, so an interrupted run resumes.
"""

import argparse
from pathlib import Path

from mr2ct.dose.cohort.constancy import read_cohort
from mr2ct.dose.cohort.summary import Cohort, find
from mr2ct.tables import write_rows
from mr2ct_service.cli import main as mr2ct

ROWS = (
    "largest target difference",
    "largest organ difference",
    "gamma 1%/1mm",
    "gamma 2%/2mm",
    "gamma 3%/3mm",
    "coronal gamma 1%/1mm",
    "range shift",
    "absolute range shift",
)
BASELINES = ("Baseline: bulk-density", "Baseline: water")


def cases(data: Path, model: str) -> list[tuple[object, ...]]:
    if model == "brain-t1":
        found = [(data / "head/visible-male", "ct_on_mr")]
    else:
        found = [(folder, "ct") for folder in sorted((data / "limb-pairs/val").iterdir())]
    return [(each.name, *(each / f"{name}.nii.gz" for name in (ct, "mr", "mask"))) for each, ct in found]


def cell(cohort: Cohort, group: str, name: str) -> str:
    found = find(cohort.statistics, group, name)
    return "" if not found else f"{found.mean:.2f}" + (f" ± {found.sd:.2f}" if found.sd is not None else "")


def print_tables(cohort: Cohort) -> None:
    print("| | Model | Bulk density | All water |\n| --- | --- | --- | --- |")
    for group, name in [("Image", "MAE"), *(("Dose", name) for name in ROWS)]:
        if cell(cohort, group, name):
            print("|", " | ".join([name, *(cell(cohort, each, name) for each in (group, *BASELINES))]), "|")
    print("\n| | Mean | Worst | p |\n| --- | --- | --- | --- |")
    for each in cohort.statistics:
        if not each.group.startswith("Baseline"):
            p = "" if each.p_t_test is None else f"{each.p_t_test:.3f}"
            worst = f"{each.worst_value:.2f} ({each.worst_case})"
            print(f"| {each.group}: {each.name}, {each.unit} | {cell(cohort, each.group, each.name)} | {worst} | {p} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--models", nargs="+", default=["brain-t1", "limb-t1"])
    parser.add_argument("--beams", nargs="+", default=["photon", "proton"])
    arguments, cohort_options = parser.parse_known_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    for model in arguments.models:
        table = arguments.output / f"{model}.csv"
        write_rows(table, [("case", "real", "mr", "mask"), *cases(arguments.data.resolve(), model)])
        for beam in arguments.beams:
            folder = arguments.output / f"{model}-{beam}"
            print(f"\n## {model}, {beam}s\n", flush=True)
            mr2ct(
                ["cohort", str(table), str(folder), "--model", model, "--beam", beam, "--bulk-density", *cohort_options]
            )
            print_tables(read_cohort(folder))


if __name__ == "__main__":
    main()
