import numpy as np
import pytest
import SimpleITK as sitk

import mr2ct
from mr2ct.bundle.training_scans import TRAINING_SCANS_FILE, fingerprint_of, matching, write_training_scans
from mr2ct.synthesis.preprocess import correct_bias, to_model_grid
from tests.bundles import stub_bundle
from tests.models.cohorts import limb


def read(path):
    return sitk.ReadImage(path, sitk.sitkFloat32)


def test_a_training_scan_is_known_in_any_form_and_no_other_patient_is(data, tmp_path):
    folders = sorted(data.glob("limb-pairs/train/*"))[:8]
    model = mr2ct.Model(stub_bundle(tmp_path / "ours"))
    mr = read(data / "limb-pairs/train/STS_008/mr.nii.gz")
    assert model.was_trained_on(mr) is None
    write_training_scans(model.folder, [fingerprint_of(read(folder / "mr.nii.gz"), "MR") for folder in folders])

    moved = mr * 3
    moved.SetOrigin((0, 0, 0))
    as_published = mr2ct.read_series(data / "limb-pairs/dicom/STS_008-mr.zip").image
    forms = [as_published, moved, mr[10:, :-10, 3:], sitk.DICOMOrient(mr, "RIA"), correct_bias(mr)]
    assert all(model.was_trained_on(form) for form in [*forms, to_model_grid(mr, (2, 2, 2))])
    assert not any(model.was_trained_on(read(path)) for path in data.glob("limb-pairs/val/*/mr.nii.gz"))


def test_a_whole_head_is_known_from_one_of_its_planes(data):
    patients = ["1BA012", "1BA058", "1BC039"]
    planes = [fingerprint_of(read(data / f"brain-planes/train/{name}/axial/ct.nii.gz"), "CT") for name in patients]
    head = read(data / "head/ct-only/synthrad/1BC039.nii.gz")
    assert matching(head, "CT", np.concatenate(planes)).tolist() == [False, False, True]


def test_a_damaged_file_is_not_taken_for_an_empty_one(tmp_path):
    model, mr = mr2ct.Model(stub_bundle(tmp_path / "ours")), limb(0)[0]
    write_training_scans(model.folder, [fingerprint_of(mr, "MR")])
    assert model.was_trained_on(mr) and not model.was_trained_on(limb(1)[0])
    (model.folder / TRAINING_SCANS_FILE).write_bytes((model.folder / TRAINING_SCANS_FILE).read_bytes()[:200])
    with pytest.raises(mr2ct.ModelError, match="damaged"):
        model.was_trained_on(mr)
