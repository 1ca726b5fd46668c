"""Draws the README's picture: the Visible Male's MR, synthetic CT and real CT, in three planes."""

import os
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from PIL import Image, ImageDraw

import mr2ct
import mr2ct_models
from mr2ct.imaging.grid import Grid
from mr2ct.imaging.hounsfield import AIR_HU

HEADING_PIXELS = 34


def main() -> None:
    """Writes `docs/images/visible-male.png`."""
    folder = Path(os.environ["MR2CT_TEST_DATA"], "head/visible-male")
    real = sitk.ReadImage(folder / "ct_on_mr.nii.gz")
    synthesis = mr2ct.synthesize(mr2ct.read_series(folder / "mr.nii.gz").image, mr2ct_models.load("brain-t1"))
    grid = Grid.of(real)
    columns = {
        "MR (5 mm slices)": (grid.resample(synthesis.mr), (0, 1.1)),
        "Synthetic CT": (grid.resample(synthesis.patient_ct, AIR_HU), (-600, 1400)),
        "Real CT": (real, (-600, 1400)),
    }
    panels = []
    for image, window in columns.values():
        grey = np.interp(sitk.GetArrayViewFromImage(image), window, (0, 255)).astype(np.uint8)
        axial, coronal, sagittal = grey[62], grey[::-1, 125], grey[::-1, :, 108]
        side = np.vstack([np.pad(coronal, [(0, 0), (20, 20)]), sagittal])
        panels.append(np.hstack([np.pad(axial, [(41, 41), (0, 0)]), side]))
    pixels = np.pad(np.hstack(panels), [(HEADING_PIXELS, 0), (0, 0)])
    picture = Image.fromarray(pixels)
    for index, title in enumerate(columns):
        ImageDraw.Draw(picture).text(((index + 0.5) * panels[0].shape[1], 18), title, 255, anchor="mm", font_size=20)
    picture.save(Path(__file__).parents[1] / "docs/images/visible-male.png", optimize=True)


if __name__ == "__main__":
    main()
