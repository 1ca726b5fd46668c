"""The shipped models' error on patients that they were not trained on, by precision and tiling."""

import os
from pathlib import Path

import SimpleITK as sitk

import mr2ct_models
from mr2ct_models.bundle import Pair, mean_mae_hu


def read_pairs(data: Path, pattern: str, ct: str = "ct") -> list[Pair]:
    """The pair in each folder that matches the pattern. `ct` is the stem of its CT's file."""
    return [
        Pair(*(sitk.ReadImage(folder / f"{name}.nii.gz", sitk.sitkFloat32) for name in ("mr", ct, "mask")))
        for folder in sorted(data.glob(pattern))
    ]


def main() -> None:
    """Prints the table."""
    data = Path(os.environ["MR2CT_TEST_DATA"])
    cases = [
        ("brain-t1", "24 validation patients, three planes each", read_pairs(data, "brain-planes/val/*/*")),
        ("brain-t1", "Visible Male, whole", read_pairs(data, "head/visible-male", "ct_on_mr")),
        ("limb-t1", "9 validation patients", read_pairs(data, "limb-pairs/val/*")),
    ]
    print("| Model | Pairs | fp32 | fp16 weights | int8 | int8, `--tiling full` |\n" + "| --- " * 6 + "|")
    for name, title, pairs in cases:
        errors = [
            mean_mae_hu(mr2ct_models.load(name, "cpu", precision), pairs) for precision in ("fp32", "fp16", "int8")
        ]
        errors.append(mean_mae_hu(mr2ct_models.load(name, "cpu", "int8"), pairs, "full"))
        print(f"| `{name}` | {title} | {' | '.join(f'{error:.1f}' for error in errors)} |", flush=True)


if __name__ == "__main__":
    main()
