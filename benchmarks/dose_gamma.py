"""Times a 3D gamma of 128 × 128 × 96 voxels of 2 mm, for a dose that mostly passes and for one that often fails."""

import time

import numpy as np
import SimpleITK as sitk

from mr2ct.dose.analysis.gamma import CRITERIA, pass_percent


def dose(shift_mm: float, gain: float) -> sitk.Image:
    """A ball of 60 Gy with a soft edge, moved along x and scaled."""
    z, y, x = np.ogrid[-96:96:2, -128:128:2, -128:128:2]
    image = sitk.GetImageFromArray(gain * 60 / (1 + np.exp((np.sqrt((x - shift_mm) ** 2 + y**2 + z**2) - 50) / 5)))
    image.SetSpacing((2, 2, 2))
    return image


def main() -> None:
    """Prints the pass rate and CPU time of each criterion."""
    reference = dose(0, 1)
    pass_percent(reference[60:68, 60:68, 70:78], dose(1, 1)[60:68, 60:68, 70:78], CRITERIA[0])  # compiles the search
    for shift_mm, gain in ((0.8, 1.005), (1.5, 1.015)):
        for criterion in CRITERIA:
            evaluated, start = dose(shift_mm, gain), time.process_time()
            percent = pass_percent(reference, evaluated, criterion)
            print(f"{shift_mm} mm, × {gain}, {criterion}: {percent:.2f} % in {time.process_time() - start:.1f} CPU s")


if __name__ == "__main__":
    main()
