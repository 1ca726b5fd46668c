"""Times `mr2ct compare-doses`, report included, on a trunk-sized dose with 10 and with 100 contoured structures."""

import contextlib
import io
import tempfile
import time
from pathlib import Path

import numpy as np

from mr2ct_service.cli import main as mr2ct
from tests.io.dicom.rt.objects import rtdose, rtstruct


def ball(centre_mm: np.ndarray, radius_mm: float) -> list[np.ndarray]:
    """A sphere as contours of 100 points, every 2 mm."""
    turn = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    circle = np.c_[np.cos(turn), np.sin(turn), np.zeros(100)]
    heights_mm = np.arange(1 - radius_mm, radius_mm, 2)
    return [centre_mm + np.sqrt(radius_mm**2 - z**2) * circle + (0, 0, z) for z in heights_mm]


def main() -> None:
    """Prints the CPU time for each number of structures."""
    z, y, x = np.mgrid[-96:96:2, -128:128:2, -160:160:2]
    dose_gy = 60 / (1 + np.exp((np.sqrt(x**2 + y**2 + z**2) - 50) / 8))
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        doses = [rtdose(folder / f"{n}", dose_gy * (1 + n * x / 5000), (-160, -128, -96)) for n in (0, 1)]
        for run, count in enumerate((10, 10, 100)):  # the first run loads the libraries
            organs = {
                (f"Organ {n}", "ORGAN"): ball(random.uniform(-50, 50, 3), random.uniform(5, 40))
                for n in range(count - 1)
            }
            structures = rtstruct(folder / "structures", {("PTV", "PTV"): ball(np.zeros(3), 30)} | organs)
            start = time.process_time()
            with contextlib.redirect_stdout(io.StringIO()):
                status = mr2ct(["compare-doses", *map(str, doses), f"{name}/out{run}", "--structures", str(structures)])
            if run:
                print(f"{count} structures: status {status}, {time.process_time() - start:.1f} CPU s")


if __name__ == "__main__":
    main()
