import pytest

from mr2ct.commissioning.cases import read_cases
from mr2ct.core.errors import InputError
from tests.dose.phantoms import saved, skull


@pytest.fixture
def table(tmp_path):
    (tmp_path / "scans").mkdir()
    for name in ("a b.nii", "c.nii"):
        saved(skull(size=(4, 4, 4)), tmp_path / "scans" / name)

    def read(text):
        (tmp_path / "cases.csv").write_bytes(text.encode())
        return read_cases(tmp_path / "cases.csv")

    return read


def test_a_table_as_a_spreadsheet_saves_it(table):
    clean = table("case,real,synthetic,prescription_gy,register\n#007,scans/a b.nii,scans/c.nii,50.4,yes\n")
    assert (clean[0].name, clean[0].prescription_gy, clean[0].register_scans) == ("#007", 50.4, True)
    typed = "\ufeffBrain cohort;;\r\n\r\nCase;Real ;Synthetic;Prescription Gy;Register;Notes;\r\n"
    typed += "#007; scans\\a b.nii;scans/c.nii;50,4;TRUE;a, b;\r\n;;;\r\n"
    assert table(typed) == clean


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("case,real,synthetic\n", "a row for each patient"),
        ("case,real,sinthetic\na,scans/c.nii,scans/c.nii", "'sinthetic' is unknown"),
        ("case,real,synthetic\na,scans/c.nii,gone.nii", "Line 2: the path in column `synthetic`"),
        ("case,real,synthetic\na,scans/c.nii", "Line 2: give `real` with"),
        ("case,real,synthetic\na,scans/c.nii,scans/c.nii,9", "under no column"),
        ("case,real,synthetic\na,scans/c.nii,scans/c.nii\nb,scans/c.nii,scans/c.nii", "Line 3 repeats the files"),
    ],
)
def test_a_wrong_table_is_refused_before_any_work(table, text, cause):
    with pytest.raises(InputError, match=cause):
        table(text)


def test_a_renamed_mask_makes_another_case(table, tmp_path):
    def fingerprint():
        return table("case,real,synthetic,structures\na,scans/c.nii,scans/c.nii,scans")[0].fingerprint()

    before = fingerprint()
    assert fingerprint() == before
    (tmp_path / "scans/a b.nii").rename(tmp_path / "scans/PTV.nii")
    assert fingerprint() != before
