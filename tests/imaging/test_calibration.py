import numpy as np
import pytest

from mr2ct.core.errors import InputError
from mr2ct.imaging.calibration import read_curve


def curve_from(tmp_path, text):
    (tmp_path / "curve.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_curve(tmp_path / "curve.csv")


@pytest.mark.parametrize(
    "text",
    [
        "-1000,0.001\n0,1\n1500,1.85\n",
        "\ufeffScanner 2, 120 kV;\r\nHU;RED\r\n\r\n-1000;0,001\r\n0;1\r\n1500;1,85;;\r\n",
        "density\tHU\n1.85\t1500\n1\t0\n0.001\t−1000\n",
        "Insert,HU,RED\nAir,-1000,0.001\nWater,0,1\nCB2 50%,1500,1.85\n",
        "# exported\n-1000.000  0.001\n0.000  1.000\n1500.000  1.850\n",
        'HU,RED\n"-1000","0,001"\n0,1\n0,1\n1500,"1,85"\n',
    ],
)
def test_a_curve_as_people_save_it(tmp_path, text):
    np.testing.assert_allclose(curve_from(tmp_path, text)(np.array([-2000, 0, 750, 9000])), (0.001, 1, 1.425, 1.85))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "at least two rows"),
        ("-1000,0\n0,1\n1500,n/a\n", "Line 3"),
        ("-1000,0\n0,1\n1500,1,85\n", "Line 3"),
        ("-1000;0\n0;1\n1.500;1,85\n", "could be thousands"),
        ("0,0\n1000,1\n2500,1.85\n", "reach from air"),
        ("-1000,0\n0,3.34\n1500,6.2\n", "relative to water"),
        ("-1000,0\n0,1\n0,1.05\n1500,1.85\n", "two values at 0"),
        ("-1000,0\n0,1\n1500,0.185\n", "falls"),
        ("-1000,0\n0,1\n1500,1.85\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_doubtful_curve_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        curve_from(tmp_path, text)
