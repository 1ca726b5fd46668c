"""Holds an imported bundle against its own library's CTs of the validation patients, in HU and in processor time."""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import SimpleITK as sitk

import mr2ct
import mr2ct_models


def main() -> None:
    """Prints the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("predictions", type=Path, help="the folder that nnunet_3d.py or monai_25d.py wrote")
    parser.add_argument("bundle", type=Path)
    arguments = parser.parse_args()
    patients = sorted(arguments.pairs.glob("val/*"))
    their_seconds = json.loads((arguments.predictions / "seconds.json").read_text())
    print("| Run | Mean difference in the mask (HU) | 99.9th percentile | Processor time (s) |\n" + "| --- " * 4 + "|")
    print(f"| Its own library | | | {sum(their_seconds[patient.name] for patient in patients):.1f} |")
    for precision in ("fp32", "int8"):
        model = mr2ct_models.load(arguments.bundle, "cpu", precision)
        model.open()
        differences, seconds = [], 0.0
        for patient in patients:
            start = time.process_time()
            ours = mr2ct.synthesize(sitk.ReadImage(patient / "mr.nii.gz"), model).ct
            seconds += time.process_time() - start
            theirs = sitk.Resample(sitk.ReadImage(arguments.predictions / f"{patient.name}.nii"), ours)
            their_hu = sitk.GetArrayFromImage(theirs).clip(*model.manifest.network.hu_range)
            inside = sitk.GetArrayFromImage(sitk.ReadImage(patient / "mask.nii.gz")) > 0
            differences.append(np.abs(sitk.GetArrayFromImage(ours) - their_hu)[inside])
        pooled = np.concatenate(differences)
        print(f"| mr2ct, {precision} | {pooled.mean():.3f} | {np.percentile(pooled, 99.9):.2f} | {seconds:.1f} |")


if __name__ == "__main__":
    main()
