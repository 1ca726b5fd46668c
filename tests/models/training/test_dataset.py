import shutil

import pytest

from mr2ct.core.errors import InputError
from mr2ct.io.dicom.write.mr import write_mr_series
from mr2ct.io.series import read_series
from mr2ct_models.preparation.scan_tags import ScanTags, pseudonym, write_tags
from mr2ct_models.training.dataset import find_split, folds
from tests.models.cohorts import limb, write_patient
from tests.models.training.tiny import tiny


@pytest.fixture
def pairs(cohort, tmp_path):
    return shutil.copytree(cohort, tmp_path / "pairs")


def further_files(split):
    return {case.files[0].name for case in split.training if "more" in case.files[0].parts}


def test_no_scan_of_a_held_out_patient_is_trained_on_however_it_is_named(pairs):
    more = write_patient(pairs / "more", 30, ["ct"])
    shutil.copy(write_patient(pairs.parent / "later", 31, ["ct"]) / "ct.nii.gz", more / "Anna_2019.nii.gz")
    shutil.copy(pairs / "train/bert/ct.nii.gz", more / "copy-1.nii.gz")
    shutil.copy(pairs / "val/dora/ct.nii.gz", more / "copy-2.nii.gz")
    write_mr_series(limb(32)[0], more / "dicom")
    write_tags(pairs / "train/cleo", ScanTags(person=pseudonym(read_series(more / "dicom").header.PatientID)))
    write_tags(pairs / "train/anna", ScanTags(person=pseudonym("another")))

    split = find_split(tiny("fcn", pairs, 1, "data.ct=['more/*.nii.gz']", "data.mr=['more/dicom']"))
    everything = {"ct.nii.gz", "Anna_2019.nii.gz", "copy-1.nii.gz", "dicom"}
    assert further_files(split) == everything
    left_out = {fold.validation[0].patient: everything - further_files(fold) for fold in folds(split, None, 0)}
    assert left_out == {"anna": {"Anna_2019.nii.gz"}, "bert": {"copy-1.nii.gz"}, "cleo": {"dicom"}}


def test_folds_follow_the_patient_id(pairs):
    for patient, person in {"anna": "1", "bert": "1", "only-ct": "1", "cleo": "2"}.items():
        write_tags(pairs / "train" / patient, ScanTags(person=person))
    recipe = tiny("fcn", pairs, 1)
    trained = [{case.patient for case in fold.training} for fold in folds(find_split(recipe), None, 0)]
    assert sorted(trained, key=len) == [{"cleo", "only-mr"}, {"anna", "bert", "only-ct", "only-mr"}]
    write_tags(pairs / "val/dora", ScanTags(person="2"))
    with pytest.raises(InputError, match="validated on: dora"):
        find_split(recipe)


def test_one_id_for_everyone_is_an_anonymisers(pairs):
    for folder in pairs.glob("*/*"):
        write_tags(folder, ScanTags(person="1"))
    assert len(folds(find_split(tiny("fcn", pairs, 1)), None, 0)) == 3
