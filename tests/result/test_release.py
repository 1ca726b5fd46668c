"""The verdict and the approval in the headers, point structures, and the two DICOM documents."""

import contextlib
import itertools
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pydicom
import pytest
from pydicom.uid import EnhancedSRStorage, SecondaryCaptureImageStorage

import mr2ct
from mr2ct.evaluation.traceability import SyntheticOrigin
from mr2ct.imaging.grid import Grid
from mr2ct.io.dicom.write.mr import write_mr_series
from mr2ct.result.reading import read_qa
from mr2ct_service.cli import main
from tests.bundles import stub_bundle
from tests.io.dicom.validators import errors
from tests.qa.trusted import ANYTHING_GOES, commission

UNCORRECTED = {"ImageType": ["ORIGINAL", "PRIMARY", "M", "ND"]}
MARKER_MM = (55, 21, 22)
REASON = "Use anterior beams only"


@pytest.fixture(scope="module")
def convert(tmp_path_factory):
    """Converts a small block with a marker beside it. It passes, unless its tags or `commissioned` say otherwise."""
    bundle = stub_bundle(tmp_path_factory.mktemp("bundle") / "tiny", spacing_mm=(2, 2, 4), qa=ANYTHING_GOES)
    voxels = np.zeros((12, 24, 32), np.float32)
    voxels[1:-1, 2:-2, 2:22] = np.random.default_rng(0).uniform(900, 1100, (10, 20, 20))
    voxels[5:7, 10:12, 27:29] = 1000
    image = Grid((32, 24, 12), (2, 2, 4), (0, 0, 0)).image(voxels)

    def run(commissioned=True, **tags):
        folder = tmp_path_factory.mktemp("result")
        mr = write_mr_series(image, folder / "mr", **tags)
        record = commission(folder / "record.toml", bundle, mr) if commissioned else None
        settings = mr2ct.Settings(commissioning_record=record)
        report = tags in ({}, UNCORRECTED)
        mr2ct.convert(mr, folder / "out", mr2ct.Model(bundle), hold=True, settings=settings, report=report)
        return folder / "out"

    return run


@pytest.fixture(scope="module")
def withheld(convert):
    return convert(**UNCORRECTED)


@pytest.fixture
def output(withheld, tmp_path):
    return shutil.copytree(withheld, tmp_path / "out")


def objects(folder):
    return [pydicom.dcmread(path) for path in (*sorted(folder.glob("ct/*.dcm")), folder / "rtstruct.dcm")]


def comment(dataset):
    return dataset.get("ImageComments") or dataset.StructureSetDescription


def descriptions(folder):
    return {one.SeriesDescription.removeprefix("Outline of ") for one in objects(folder)}


def test_each_verdict_and_decision_has_a_description_of_its_own(convert, output):
    doubted = convert(commissioned=False)
    seen = [descriptions(convert()), descriptions(doubted), descriptions(output / "withheld")]
    assert main(["approve", str(doubted), "--by", "A. Physicist", "--reason", REASON]) == 0
    assert "must approve" not in (report := (doubted / "report.html").read_text("utf-8"))
    assert REASON in report
    mr2ct.release(output, ["distortion"])
    seen += [descriptions(doubted), descriptions(output)]
    mr2ct.release(output, by="A. Physicist", reason=REASON)
    standings = ["pass", "review needed", "fail, withheld", "review, approved", "fail, accepted", "fail, approved"]
    assert [*seen, descriptions(output)] == [{f"Synthetic CT (QA {standing}) tiny"} for standing in standings]


def test_an_approval_changes_the_description_and_the_comment_and_nothing_else(output):
    before = objects(output / "withheld")
    for options in ({"by": "Ann"}, {"by": "Ann", "reason": " "}, {"by": "Ann", "reason": "x" * 2001}):
        with pytest.raises(mr2ct.UsageError, match="needs a name"):
            mr2ct.release(output, ["distortion"], **options)
    with pytest.raises(mr2ct.WithheldError):
        mr2ct.release(output, by="Ann", reason=REASON)
    for by, reason in (("Ann", REASON), ("Ann", REASON), ("Bo", "QA verdict: pass |\r\n\x1b\\ as before")):
        qa = mr2ct.release(output, ["distortion"], by=by, reason=reason)
    assert [approval.by for approval in read_qa(output).approvals] == ["Ann", "Bo"]
    for old, new in zip(before, objects(output), strict=True):
        first, second = (str(approval).partition(" UTC")[0] for approval in qa.approvals)
        assert (
            comment(new)
            == f"{comment(old)} | {second} UTC: QA verdict: pass | \\ as before; earlier: {first} UTC: {REASON}"
        )
        changed = {element.keyword for element in new if element != old[element.tag]}
        assert changed - {"ImageComments", "StructureSetDescription"} == {"SeriesDescription"}
    origin = SyntheticOrigin.in_header(objects(output)[0])
    assert (origin.verdict, origin.failed_checks, origin.model_name) == ("fail", ["distortion"], "tiny")


@pytest.mark.parametrize(
    ("character_set", "name", "reason", "in_header"),
    [
        ("ISO_IR 192", "王^小东", "只用前野 ≠ größer", "只用前野 ≠ größer"),
        ("ISO_IR 100", "Müller^Zoë", "größer – ≤ 2° ≠ 3", "größer - <= 2° [not equal to] 3"),
        ("ISO_IR 100", "Müller^Zoë", "передние für", "perednie für [spelt anew for this character set]"),
        ("ISO_IR 144", "Иванов", "передние", "передние"),
        (None, "Smith", "größer", "grosser [spelt anew for this character set]"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎", "前方 2°", "前方 2deg"),
        ("ISO_IR 192", "Smith", "前" * 2000, "前" * 200),
    ],
    ids=["utf-8", "latin", "beyond latin", "cyrillic", "ascii", "japanese", "long"],
)
def test_a_reason_is_written_in_the_mrs_character_set(convert, tmp_path, character_set, name, reason, in_header):
    result = convert(SpecificCharacterSet=character_set, PatientName=name)
    before = objects(result)
    mr2ct.release(result, by="Ann", reason=reason)
    for old, new in zip(before, objects(result), strict=True):
        assert new.get_item("PatientName").value == old.get_item("PatientName").value
        assert new.get("SpecificCharacterSet") == old.get("SpecificCharacterSet")
        assert in_header in comment(new)

    assert main(["dicom-report", str(result), str(tmp_path / "documents")]) == 0
    checks, picture = (pydicom.dcmread(tmp_path / "documents" / file) for file in ("checks.dcm", "report.dcm"))
    assert (checks.PatientName, picture.PatientName) == (name, name)
    assert any(reason in item.get("TextValue", "") for item in checks.ContentSequence)
    files = [result / "ct/CT0001.dcm", result / "rtstruct.dcm", checks.filename, picture.filename]
    assert [line for file in files for line in errors("dciodvfy", file)] == []


def test_a_crash_at_any_step_shows_no_mixed_series_and_a_repeat_completes_the_release(withheld, tmp_path, monkeypatch):
    count = len(list(withheld.glob("withheld/ct/*")))
    for last_step in itertools.count():
        folder, steps = shutil.copytree(withheld, tmp_path / str(last_step)), itertools.count()
        if last_step % 2:  # so that there is a series to replace
            mr2ct.release(folder, ["distortion"])

        def crashing(move, steps=steps, last_step=last_step):
            return lambda *paths: move(*paths) if next(steps) < last_step // 2 else 1 / 0

        with monkeypatch.context() as crash, contextlib.suppress(ZeroDivisionError):
            crash.setattr(Path, "rename", crashing(Path.rename))
            crash.setattr(Path, "replace", crashing(Path.replace))
            mr2ct.release(folder, ["distortion"], by="Ann", reason=REASON)
            break
        comments = [REASON in pydicom.dcmread(path).ImageComments for path in folder.glob("ct/*")]
        assert comments in ([], [False] * count, [True] * count)
        assert len(mr2ct.release(folder, ["distortion"], by="Ann", reason=REASON).approvals) == 1
        assert [comment(one).count(REASON) for one in objects(folder)] == [1] * (count + 1)
        assert REASON in (folder / "report.html").read_text("utf-8")
        assert not [*folder.glob(".*"), *folder.glob("withheld")]
    assert last_step > 10


def test_a_detached_marker_is_a_point_structure(withheld):
    structures = pydicom.dcmread(withheld / "withheld/rtstruct.dcm")
    assert structures.StructureSetROISequence[-1].ROIName == "MARKER_1"
    assert structures.RTROIObservationsSequence[-1].RTROIInterpretedType == "MARKER"
    [point] = structures.ROIContourSequence[-1].ContourSequence
    assert (point.ContourGeometricType, point.ContourData) == ("POINT", pytest.approx(MARKER_MM, abs=0.1))
    depths_mm = {one.SOPInstanceUID: one.ImagePositionPatient[2] for one in objects(withheld / "withheld")[:-1]}
    assert abs(depths_mm[point.ContourImageSequence[0].ReferencedSOPInstanceUID] - MARKER_MM[2]) <= 2


def test_the_documents_hold_every_check_and_change_their_uids_only_with_their_content(output, tmp_path):
    def documents(name):
        assert main(["dicom-report", str(output), str(tmp_path / name)]) == 0
        return [pydicom.dcmread(tmp_path / name / file) for file in ("checks.dcm", "report.dcm")]

    assert main(["dicom-report", str(output), str(tmp_path / "withheld")]) == 3
    qa = mr2ct.release(output, ["distortion"])
    (checks, picture), again = documents("first"), documents("again")
    assert [checks, picture] == again
    assert (checks.SOPClassUID, picture.SOPClassUID) == (EnhancedSRStorage, SecondaryCaptureImageStorage)
    assert errors("dcentvfy", checks.filename, picture.filename, output / "ct/CT0001.dcm") == []
    sections = {item.ConceptNameCodeSequence[0].CodeMeaning: item for item in checks.ContentSequence}
    assert qa.provenance.ct_series_uid == sections["Series Instance UID"].UID
    for check in qa.checks:
        level, finding, *measurements = sections[check.name].ContentSequence
        assert (level.ConceptCodeSequence[0].CodeValue, finding.TextValue) == (check.level, check.message)
        values = [one.ContentSequence[0].MeasuredValueSequence[0].NumericValue for one in measurements]
        assert values == pytest.approx([one.value for one in check.measurements])
    assert (picture.pixel_array == (0xB3, 0x26, 0x1E)).all(axis=2).sum() > 1000, "the verdict is drawn in red"

    mr2ct.release(output, by="Ann", reason=REASON)
    for old, new in zip(again, documents("approved"), strict=True):
        assert (new.SOPInstanceUID, new.SeriesInstanceUID) != (old.SOPInstanceUID, old.SeriesInstanceUID)
    assert not np.array_equal(new.pixel_array, old.pixel_array)


def test_convert_does_not_load_what_only_the_documents_need():
    program = "import sys, mr2ct.pipeline; sys.exit(bool({'highdicom', 'matplotlib', 'anyascii'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
