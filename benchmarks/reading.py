"""The CPU seconds of reading a zipped head, and a tilted, uneven planning CT of its usual size and ten times that.

python -m benchmarks.reading DATA
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from pydicom.uid import CTImageStorage

import mr2ct
from mr2ct.imaging.grid import Grid
from mr2ct.io.dicom.write.mr import write_mr_series
from mr2ct.qa.checks.intake import require_volume
from tests.io.dicom.series import edit


def cpu_seconds(work, runs):
    """The least CPU time of several runs, and the last one's result."""
    times = []
    for _ in range(runs):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def planning_ct(folder, slices):
    """Writes a CT of 512 × 512 pixels, with 12° of gantry tilt and steps twice as wide at its ends."""
    grid = Grid((512, 512, slices), (1, 1, 1), (0, 0, 0))
    write_mr_series(grid.image(np.zeros(grid.shape, np.float32)), folder, Modality="CT", SOPClassUID=CTImageStorage)
    steps_mm = np.full(slices, 2.5)
    steps_mm[: slices // 8] = steps_mm[-slices // 8 :] = 5
    for file, z_mm in zip(sorted(folder.iterdir()), steps_mm.cumsum(), strict=True):
        edit([file], ImagePositionPatient=[0, 0, z_mm], ImageOrientationPatient=[1, 0, 0, 0, 0.978148, 0.207912])
    return folder


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    head = parser.parse_args().data / "head/philips-mprage.zip"
    seconds, series = cpu_seconds(lambda: mr2ct.read_series(head), 7)
    print(f"A zipped head of 170 slices: {seconds:.2f} s")
    print(f"Looking for a lost slice in it: {cpu_seconds(lambda: require_volume(series.image), 7)[0]:.3f} s")
    for slices in (120, 1200):
        with tempfile.TemporaryDirectory() as folder:
            ct = planning_ct(Path(folder), slices)
            seconds, _ = cpu_seconds(lambda ct=ct: mr2ct.read_series(ct, modality="CT").image.GetSize(), 1)
            print(f"A tilted, uneven CT of {slices} slices: {seconds:.1f} s")
