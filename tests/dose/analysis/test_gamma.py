import re
import shutil
import subprocess

import numpy as np
import pytest

from mr2ct.dose.analysis.gamma import Criterion, pass_percent
from mr2ct.io.dicom.rt.dose import read_dose
from tests.dose.phantoms import drawn, saved


def blob(shift_mm=0.0, gain=1.0, size=(27, 25, 25), spacing_mm=2.0):
    def dose_gy(x, y, z):
        return gain * 60 / (1 + np.exp((np.sqrt((x - shift_mm) ** 2 + y**2 + z**2) - 10) / 2))

    return drawn(dose_gy, size, spacing_mm)


def test_the_published_pass_rate_of_agnew_and_mcgarry(unzip):
    folder = unzip("agnew-mcgarry-gamma.zip")
    reference, evaluated = (
        read_dose(folder / f"H&N_VMAT_{name}_1mmPx.dcm").image for name in ("Reference", "Evaluated")
    )
    assert pass_percent(reference, evaluated, Criterion(1, 1), local=True, cutoff_percent=20) == pytest.approx(
        93.6, abs=0.4
    )


@pytest.mark.skipif(not shutil.which("plastimatch"), reason="needs plastimatch")
@pytest.mark.parametrize(("shift_mm", "criterion"), [(1.5, Criterion(1, 1)), (2.8, Criterion(2, 2))])
def test_plastimatch_agrees_in_three_dimensions(tmp_path, shift_mm, criterion):
    reference, evaluated = blob(), blob(shift_mm, 1.015)
    command = ["plastimatch", "gamma", "--interp-search", "--analysis-threshold", "0.1", "--ref-only-threshold"]
    command += ["--dose-tolerance", str(criterion.dose_percent / 100), "--dta-tolerance", str(criterion.distance_mm)]
    command += ["--gamma-max", "2", saved(reference, tmp_path / "a.mha"), saved(evaluated, tmp_path / "b.mha")]
    theirs = float(re.search(r"Pass rate = +([\d.]+)", subprocess.check_output(command, text=True))[1])
    assert theirs < 90
    assert pass_percent(reference, evaluated, criterion) == pytest.approx(theirs, abs=2)


@pytest.mark.parametrize(("shift_mm", "percent"), [(0.995, 100), (1.01, 0)])
def test_a_steep_ramp_passes_up_to_its_exact_shift(shift_mm, percent):
    """At 12 % in a millimetre, the limit is the square root of 1 + 1/144 mm. The two grids differ."""
    reference = drawn(lambda x, y, z: 100 + 12 * (0.6 * x + 0.8 * z), (3, 3, 3), 1)
    evaluated = drawn(lambda x, y, z: 100 + 12 * (0.6 * x + 0.8 * z - shift_mm), (6, 6, 6), 1.7)
    assert pass_percent(reference, evaluated, Criterion(1, 1), normalisation_gy=100) == percent


@pytest.mark.parametrize(("gain", "percent"), [(1.019, 100), (1.021, 0)])
def test_a_flat_dose_passes_up_to_the_tolerance(gain, percent):
    flat = drawn(lambda x, y, z: 2.0, (5, 5, 5))
    assert pass_percent(flat, flat * gain, Criterion(2, 2)) == percent
