"""Reads HU in a synthetic CT of the liver MR that `abdomen-t1` was not trained on.

python -m benchmarks.training_abdomen DATA/abdomen [MODEL]
"""

import argparse
from pathlib import Path

import numpy as np
import SimpleITK as sitk

import mr2ct
import mr2ct_models
from mr2ct.evaluation.metrics import dice
from mr2ct.imaging.grid import Grid
from mr2ct.synthesis.mr_body import mr_body

HELD_OUT_MR = "mr/tcga-dd-a4nj.zip"
# Model-labelled on the MR alone: each sphere's centre in LPS mm, and its radius.
SPHERES = {
    "liver": [(-80, -25, -25, 20), (-50, -45, 11, 20)],
    "fat under the skin": [(-130, -100, -61, 10), (165, -75, -25, 10), (-155, -90, 41, 12)],
    "visceral fat": [(-50, -95, -97, 12), (100, -50, -25, 10)],
    "lung": [(100, -10, 62, 15), (-70, -20, 68, 10)],
    "thoracic vertebral body": [(15, 10, -25, 10), (17, 17, 11, 10), (13, 20, 41, 10)],
    "lumbar vertebral body": [(15, -10, -97, 10), (15, 0, -61, 10)],
}


def measure(data: Path, model: str) -> dict[str, float]:
    """The mean HU in each tissue's spheres, and how well spine and outline are drawn."""
    result = mr2ct.synthesize(mr2ct.read_series(data / HELD_OUT_MR).image, mr2ct_models.load(model))
    hu = sitk.GetArrayFromImage(result.ct)
    points = Grid.of(result.ct).points(np.moveaxis(np.indices(hu.shape)[::-1], 0, -1))
    measured = {}
    for name, spheres in SPHERES.items():
        inside = np.any([np.linalg.norm(points - centre, axis=-1) < radius for *centre, radius in spheres], axis=0)
        measured[f"{name}, mean HU"] = float(hu[inside].mean())
    column = (np.abs(points[..., 0] - 15) < 30) & (np.abs(points[..., 1] - 25) < 50)
    measured["share of slices with bone at the spine"] = float((((hu > 150) & column).sum(axis=(1, 2)) >= 10).mean())
    measured["Dice with the MR's outline"] = dice(sitk.GetArrayFromImage(result.body) > 0, mr_body(result.mr)) or 0
    return measured


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", nargs="?", default="abdomen-t1")
    for what, value in measure(**vars(parser.parse_args())).items():
        print(f"{what}: {value:.3f}")
