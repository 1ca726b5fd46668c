import csv

import numpy as np
import pytest

from mr2ct.dose.analysis.dvh import Dvh
from mr2ct.dose.structures.files import read_structures
from mr2ct.dose.structures.roi import Roi
from mr2ct.io.dicom.rt.dose import read_dose
from tests.dose.phantoms import drawn


def table(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_the_analytical_answers_of_nelms(data, unzip):
    """The dose falls 1 Gy in 1 mm, so an error in Gy is one of position in mm."""
    structures, doses = unzip("nelms-dvh/rtstruct.zip"), unzip("nelms-dvh/rtdose.zip")
    answers, curves = table(data / "rt/nelms-dvh/answers.csv"), table(data / "rt/nelms-dvh/curves.csv")
    assert len(answers) == 25
    for row in answers:
        (structure,) = read_structures(structures / row["rtstruct"]).structures
        dvh, fine = Dvh.of(read_dose(doses / row["rtdose"]).image, structure), row["slice_mm"] == "1"
        assert dvh.volume_cc == pytest.approx(float(row["volume_cc"]), rel=0.01 if fine else 0.05), row
        assert 100 * dvh.points().dmean_gy == pytest.approx(float(row["dmean_cgy"]), rel=0.003), row
        for percent in (99, 95, 5, 1):
            allowed_gy = 0.25 if fine else 0.5 if percent in (95, 5) else 1.1
            assert dvh.dose_gy(percent) == pytest.approx(float(row[f"d{percent}_cgy"]) / 100, abs=allowed_gy), row
        column = f"{row['rtstruct'].split('_')[0]}_{row['gradient']}_{row['slice_mm']}mm"
        cgy, cc = np.array([(each["dose_cgy"], each[column]) for each in curves if each[column]], float).T
        np.testing.assert_allclose(dvh.percent_receiving(cgy / 100), 100 * cc / cc[0], atol=1.5 if fine else 3)


def test_volumes_at_a_dose_are_the_caps_of_a_sphere():
    points = Dvh.of(drawn(lambda x, y, z: 15 + 1.25 * x), Roi.shell("ball", "organ", np.zeros(3), 0, 10)).points()
    assert points.v15_cc == pytest.approx(2 / 3 * np.pi, rel=0.01)
    assert points.v20_cc == pytest.approx(np.pi * 0.6**2 * (3 - 0.6) / 3, rel=0.01)
    assert (points.dmin_gy, points.d50_gy, points.dmax_gy) == pytest.approx((2.5, 15, 27.5), abs=0.3)
