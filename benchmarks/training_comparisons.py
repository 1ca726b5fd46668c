"""Repeats the comparisons of Liu et al. and Kazemifar et al. on one CPU core, and prints tables of the results.

    python -m benchmarks.training_comparisons limb DATA/limb-pairs runs/comparisons
    python -m benchmarks.training_comparisons brain DATA/brain-planes runs/comparisons

Finished runs are not repeated. With --full, the recipes run at their own size, which needs a GPU.
"""

import argparse
import shutil
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
import SimpleITK as sitk
from scipy.stats import ttest_rel

from mr2ct.core.atomic_files import published_folder
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.hounsfield import AIR_HU
from mr2ct_models.preparation.cases import find_cases, patients_of
from mr2ct_models.scores import Scores
from mr2ct_models.training import loop, processes
from mr2ct_models.training.dataset import find_split
from mr2ct_models.training.recipe_files import read_recipe

DISPLACEMENT_MM = 4.0
SHORT_SCHEDULE = ["training.schedule=linear", "training.warmup_steps=30", "training.batch=4"]


@dataclass(frozen=True)
class Study:
    """The recipes that one paper compares, and the changes that make them small enough for a CPU."""

    recipes: list[str]
    small: list[str]


STUDIES = {
    "limb": Study(
        ["fcn", "gan", "dense-cycle-gan"],
        ["training.steps=500", "training.learning_rate=1e-3", "generator.widths=[16]", "training.patch=[5,32,32]"],
    ),
    "brain": Study(
        ["unet-mae", "unet-mi"],
        [
            "training.steps=700",
            "training.learning_rate=3e-3",
            "generator.widths=[8,16,32,64]",
            "training.patch=[96,96]",
        ],
    ),
}


def displace_training_cts(data: Path, output: Path) -> Path:
    """A copy in which each training CT is moved in its own plane, in a random direction. `val/` stays aligned."""
    if output.exists():
        return output
    random = np.random.default_rng(0)
    with published_folder(output) as folder:
        for split in ("train", "val"):
            for path in (path for case in find_cases(data / split) for path in case.files):
                copy = folder / path.relative_to(data)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
        for case in find_cases(folder / "train"):
            ct = sitk.ReadImage(case.ct, sitk.sitkFloat32)
            grid, direction = Grid.of(ct), random.normal(size=3) * (np.array(ct.GetSize()) > 1)
            ct.SetOrigin(grid.origin + DISPLACEMENT_MM * direction / np.linalg.norm(direction))
            # The nearest voxel, so that the displaced CTs are no smoother than the aligned ones.
            sitk.WriteImage(grid.resample(ct, AIR_HU, sitk.sitkNearestNeighbor), case.ct)
    return output


def print_table(results: dict[str, list[Scores]]) -> None:
    """Prints a row for each recipe. Its p-value is of a paired t-test over patients against the first row.

    Each patient's error is averaged over the seeds.
    """
    print("| Recipe | MAE (HU) | Each seed | Bone MAE | Bone bias | PSNR (dB) | NCC | p |")
    print("| --- " * 8 + "|")
    errors = {name: np.mean([[p.mae_hu for p in run.patients] for run in runs], 0) for name, runs in results.items()}
    first = next(iter(errors))
    for name, runs in results.items():
        patients = [patient for run in runs for patient in run.patients]
        cells = [
            f"`{name}`",
            f"{errors[name].mean():.1f} ± {errors[name].std(ddof=1):.1f}",
            ", ".join(f"{run.mae_hu:.1f}" for run in runs),
            f"{fmean(run.tissues['bone'].mae_hu for run in runs):.0f}",
            f"{fmean(run.tissues['bone'].bias_hu for run in runs):+.0f}",
            f"{fmean(patient.psnr_db for patient in patients if patient.psnr_db):.1f}",
            f"{fmean(patient.ncc for patient in patients if patient.ncc):.3f}",
            "" if name == first else f"{ttest_rel(errors[name], errors[first]).pvalue:.2g}",
        ]
        print(f"| {' | '.join(cells)} |")


def main() -> None:
    """Trains each recipe of a study, and prints the tables."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--full", action="store_true")
    arguments = parser.parse_args()
    study, conditions = STUDIES[arguments.study], {"aligned": arguments.data}
    if arguments.study == "brain":
        conditions["displaced"] = displace_training_cts(arguments.data, arguments.output / "displaced-data")
    # The limb MRs were bias-corrected by their publisher.
    changes = ["model.preprocessing.n4=false", *([] if arguments.full else [*SHORT_SCHEDULE, *study.small])]
    with processes.joined("auto") as device:
        for condition, data in conditions.items():
            results: dict[str, list[Scores]] = {name: [] for name in study.recipes}
            for seed in range(arguments.seeds):
                for name in study.recipes:
                    recipe = read_recipe(name, [*changes, f"seed={seed}"]).using(data)
                    folder = arguments.output / f"{name}-{condition}-{seed}"
                    if scores := loop.train(recipe, find_split(recipe), folder, device):
                        results[name].append(scores)
            print(f"\n{condition}, {len(patients_of(find_cases(data / 'val')))} validation patients\n")
            print_table(results)


if __name__ == "__main__":
    main()
