"""How well the model's spread ranks its true error on the validation pairs, by voxel and by patient.

python -m benchmarks.qa_uncertainty DATA [--only brain-planes|limb-pairs|visible-male]
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import stats

import mr2ct
import mr2ct_models
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.hounsfield import AIR_HU
from mr2ct.qa.checks.uncertainty import worst_cluster
from mr2ct.qa.scan import Scan

WRONG_HU = 200
PAIRS = {
    "brain-planes": ("brain-t1", "brain-planes/val", "ct.nii.gz"),
    "limb-pairs": ("limb-t1", "limb-pairs/val", "ct.nii.gz"),
    "visible-male": ("brain-t1", "head", "ct_on_mr.nii.gz"),
}


def measure(model, mr, ct_name):
    """In the pair's mask: the absolute error, the spread and the CT's own gradient; and the worst cluster."""
    made = mr2ct.synthesize(sitk.ReadImage(mr), model)
    real = sitk.ReadImage(mr.with_name(ct_name), sitk.sitkFloat32)
    inside = sitk.GetArrayFromImage(sitk.ReadImage(mr.with_name("mask.nii.gz"))) > 0
    hu, spread, body = (
        sitk.GetArrayFromImage(Grid.of(real).resample(image, outside))
        for image, outside in ((made.ct, AIR_HU), (made.uncertainty, 0), (made.body, 0))
    )
    inside &= body > 0  # air around the head has neither spread nor error, which would flatter the ranking
    steps = [np.gradient(hu, axis=axis) for axis in range(3) if hu.shape[axis] > 1]
    voxels = np.array([np.abs(hu - sitk.GetArrayFromImage(real)), spread, np.linalg.norm(steps, axis=0)])[:, inside]
    return voxels, worst_cluster(Scan.of(made.mr, made.ct, made.body, made.uncertainty), None)[0]


def by_voxel(error, score):
    """Spearman's correlation, and the area under the ROC curve for an error over `WRONG_HU`."""
    wrong = error > WRONG_HU
    area = stats.mannwhitneyu(score[wrong], score[~wrong]).statistic / wrong.sum() / (~wrong).sum()
    return stats.spearmanr(error, score).statistic, area


def by_patient(errors, scores):
    if len(errors) < 3:
        return "–"
    found = stats.spearmanr(errors, scores)
    return f"{found.statistic:.2f} (p = {found.pvalue:.2g})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=PAIRS, action="append")
    arguments = parser.parse_args()
    print("| Pairs | Patients | Voxel: rank correlation, AUC | The same for the CT's gradient ", end="")
    print("| Patient: mean spread | Patient: worst cluster |\n" + "| --- " * 6 + "|")
    for name in arguments.only or PAIRS:
        model_name, folder, ct_name = PAIRS[name]
        model, patients = mr2ct_models.load(model_name), defaultdict(list)
        for mr in sorted((arguments.data / folder).rglob("mr.nii.gz")):
            patients[mr.relative_to(arguments.data / folder).parts[0]].append(measure(model, mr, ct_name))
        voxels = [np.hstack([one for one, _ in images]) for images in patients.values()]
        clusters = [max(cluster for _, cluster in images) for images in patients.values()]
        samples = [one[:, :: max(1, one.shape[1] // 50_000)] for one in voxels]
        ranks = [
            "{:.2f}, {:.2f}".format(*np.median([by_voxel(one[0], one[row]) for one in samples], 0)) for row in (1, 2)
        ]
        errors, spreads, _ = np.transpose([one.mean(axis=1) for one in voxels])
        row = (name, str(len(voxels)), *ranks, by_patient(errors, spreads), by_patient(errors, clusters))
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
