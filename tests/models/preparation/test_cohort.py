import csv
import shutil
import zipfile

import numpy as np
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from mr2ct_models.preparation.cohort import split_by_patient
from mr2ct_models.preparation.outcome import Outcome, PairAgreement
from mr2ct_models.preparation.pairs import Options
from mr2ct_service.cli import main
from tests.models.cohorts import limb, write_patient


def prepare(source, output, *options):
    assert main(["prepare", str(source), str(output), *options]) == 0
    with (output / "patients.csv").open() as file:
        return {row["patient"]: row for row in csv.DictReader(file)}


def voxels(path):
    return sitk.GetArrayFromImage(sitk.ReadImage(path))


def test_a_synthrad_cohort_with_every_kind_of_trouble(tmp_path):
    source = tmp_path / "brain"
    write_patient(source / "1BA001", 0)
    write_patient(source / "1BA002", 1, suffix=".mha")
    write_patient(source / "lone <b>", 2, ["ct"])
    for name in ("moved", "cut", "offset"):
        write_patient(source / name, 3, ["mr", "ct"])
    sitk.WriteImage(sitk.CyclicShift(limb(3)[1], [3, 2, 0]), source / "moved/ct.nii.gz")
    sitk.WriteImage(limb(3)[1] + 1024, source / "offset/ct.nii.gz")
    (source / "cut/mr.nii.gz").write_bytes((source / "cut/mr.nii.gz").read_bytes()[:3000])
    (source / "overview").mkdir()

    rows = prepare(source, tmp_path / "out", "--registration", "none")
    assert {rows[name]["placed"] for name in ("1BA001", "1BA002")} == {"train", "val"}
    assert [rows[name]["placed"] for name in ("lone <b>", "moved", "overview")] == ["train", "flagged", "refused"]
    assert "not HU" in rows["offset"]["note"] and "truncated" in rows["cut"]["note"]
    written = {(folder.parent.name, folder.name) for folder in (tmp_path / "out").glob("*/*")}
    assert written == {(row["placed"], name) for name, row in rows.items() if row["placed"] != "refused"}
    sheet = (tmp_path / "out/contact-sheet.html").read_text()
    assert sheet.count("<img") == 3 and "<b>" not in sheet and sheet.index("moved") < sheet.index("1BA00")
    assert main(["prepare", str(source), str(tmp_path / "out")]) == 2


def test_a_distant_ct_is_brought_onto_a_shaded_mr(tmp_path):
    mr, ct, mask = limb(0)
    truth, body = sitk.GetArrayFromImage(ct), sitk.GetArrayFromImage(mask) > 0
    shaded = sitk.GetImageFromArray(sitk.GetArrayFromImage(mr) * np.linspace(0.8, 1.2, 32))
    shaded.CopyInformation(mr)
    ct.SetOrigin((300, -200, 1000))
    (tmp_path / "P").mkdir()
    sitk.WriteImage(shaded, tmp_path / "P/mr.nii")
    sitk.WriteImage(ct, tmp_path / "P/ct.nii")
    prepare(tmp_path / "P", tmp_path / "out", "--registration", "rigid")
    pair = tmp_path / "out/train/P"
    assert np.abs(voxels(pair / "ct.nii.gz") - truth)[body].mean() < 30
    assert (voxels(pair / "mask.nii.gz") != body).sum() < 0.1 * body.sum()
    assert (
        voxels(pair / "mr.nii.gz")[truth == -100].std() < 0.8 * voxels(pair / "mr-acquired.nii.gz")[truth == -100].std()
    )


def test_real_dicom_in_one_folder_comes_near_the_published_registration(data, tmp_path):
    for modality in ("mr", "ct"):
        zipfile.ZipFile(data / f"limb-pairs/dicom/STS_008-{modality}.zip").extractall(
            tmp_path / f"in/A/series{modality}"
        )
    shutil.copy(data / "limb-pairs/dicom/STS_008-mr.zip", tmp_path / "in/mixed-mr.zip")
    shutil.copy(data / "limb-pairs/dicom/STS_015-ct.zip", tmp_path / "in/mixed-ct.zip")
    rows = prepare(tmp_path / "in", tmp_path / "out")
    assert "different Patient IDs" in rows["mixed"]["note"]
    published = sitk.ReadImage(data / "limb-pairs/train/STS_008/ct.nii.gz")
    ours = sitk.Resample(
        sitk.ReadImage(tmp_path / "out/train/A/ct.nii.gz"), published, useNearestNeighborExtrapolator=True
    )
    difference = np.abs(sitk.GetArrayFromImage(ours) - sitk.GetArrayFromImage(published))
    assert difference[voxels(data / "limb-pairs/train/STS_008/mask.nii.gz") > 0].mean() < 45


@given(
    st.lists(st.sampled_from("abcdef"), min_size=2, max_size=20).filter(lambda ids: len(set(ids)) > 1), st.integers()
)
def test_no_person_is_on_both_sides_and_neither_side_is_empty(people, seed):
    outcomes = [
        Outcome(f"P{n}", "train", person=person, agreement=PairAgreement(1, 1, 1)) for n, person in enumerate(people)
    ]
    placed = split_by_patient(outcomes, Options(seed=seed))
    train, val = ({one.person for one in placed if one.placed == side} for side in ("train", "val"))
    assert train and val and not train & val
