"""Reproduces the dose results: the shipped models on the Visible Male and the limb validation patients.

    python -m benchmarks.dose_results DATA OUTPUT

Each model and beam is one `mr2ct cohort` run under OUTPUT, so an interrupted run resumes.
"""

import argparse
from pathlib import Path

import numpy as np
import SimpleITK as sitk

import mr2ct_models
from mr2ct import read_series, synthesize
from mr2ct.commissioning.summary import Cohort, find, read_cohort
from mr2ct.core.csv_tables import write_rows
from mr2ct.imaging.grid import Grid, array_of
from mr2ct.imaging.hounsfield import AIR_BELOW_HU, AIR_HU
from mr2ct.result.reading import read_ct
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


def write_cases(data: Path, model_name: str, output: Path) -> Path:
    """Writes a model's synthetic CTs and their table of cases.

    The real CTs are air where they have no data, outside the mask, so the synthetic CTs are set to air there too.
    """
    model, rows = mr2ct_models.load(model_name), []
    brain = model_name == "brain-t1"
    for case in [data / "head/visible-male"] if brain else sorted((data / "limb-pairs/val").iterdir()):
        real, mask = case / ("ct_on_mr.nii.gz" if brain else "ct.nii.gz"), case / "mask.nii.gz"
        synthetic = output / f"{case.name}-{model.sha256[:12]}.nii.gz"
        if not synthetic.exists():
            ct = synthesize(read_series(case / "mr.nii.gz").image, model).patient_ct
            grid = Grid.of(ct)
            unscanned = (grid.values(read_ct(real).image, AIR_HU) < AIR_BELOW_HU) & ~grid.inside(
                read_series(mask).image
            )
            sitk.WriteImage(grid.image(np.where(unscanned, AIR_HU, array_of(ct))), synthetic)
        rows.append((case.name, real, synthetic.name, mask))
    print(f"# {model_name}, {model.open().precision}, {model.sha256}")
    write_rows(output / f"{model_name}.csv", [("case", "real", "synthetic", "mask"), *rows])
    return output / f"{model_name}.csv"


def cell(cohort: Cohort, group: str, name: str) -> str:
    """One figure of a cohort as mean ± SD, or nothing if it has none."""
    found = find(cohort.statistics, group, name)
    return "" if not found else f"{found.mean:.2f}" + (f" ± {found.sd:.2f}" if found.sd is not None else "")


def print_tables(cohort: Cohort) -> None:
    """Prints the model beside its controls, then each figure's mean, worst case and p-value."""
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
    """Runs a cohort for each model and beam. Unknown options go on to `mr2ct cohort`."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--models", nargs="+", default=["brain-t1", "limb-t1"])
    parser.add_argument("--beams", nargs="+", default=["photon", "proton"])
    arguments, cohort_options = parser.parse_known_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    for model in arguments.models:
        table = write_cases(arguments.data.resolve(), model, arguments.output)
        for beam in arguments.beams:
            folder = arguments.output / f"{model}-{beam}"
            print(f"\n## {model}, {beam}s\n", flush=True)
            mr2ct(["cohort", str(table), str(folder), "--beam", beam, "--bulk-density", *cohort_options])
            print_tables(read_cohort(folder))


if __name__ == "__main__":
    main()
