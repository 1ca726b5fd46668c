"""`qa.json`, the uncertainty map, the structures, the report and the bulk-density CT."""

import json
import shutil
from pathlib import Path
from typing import get_args

import jsonschema
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from playwright.sync_api import expect, sync_playwright

import mr2ct
from mr2ct.imaging.grid import Grid
from mr2ct.io.dicom.write.mr import write_mr_series
from mr2ct.phantom import head_phantom
from mr2ct.qa.record import CheckName, failures
from mr2ct.qa.schema import schema_text
from mr2ct_service.cli import main
from tests.bundles import stub_bundle
from tests.qa import variations as vary
from tests.tools import tool

SCHEMA = Path(__file__).parents[2] / "openapi/qa.schema.json"
MARKUP = "<!--/verdict--><img src=x onerror=alert(1)>{{7*7}}"


@pytest.fixture(scope="module")
def held(tmp_path_factory, brain):
    """A withheld conversion of a head with a void, whose report is not drawn yet."""
    folder = tmp_path_factory.mktemp("held")
    mr = write_mr_series(
        sitk.BinShrink(vary.void(vary.Subject(head_phantom(2))), (2, 2, 2)),
        folder / "mr",
        PatientName="山田^太郎=<b>Иванов</b>",
        SeriesDescription=MARKUP,
        ImageType=["ORIGINAL", "PRIMARY", "M", "ND"],
    )
    model = mr2ct.Model(stub_bundle(folder / "bundle", spacing_mm=(2, 2, 2), qa=brain.qa))
    return mr2ct.convert(mr, folder / "out", model, hold=True, report=False), folder / "out"


@pytest.fixture
def output(held, tmp_path):
    return shutil.copytree(held[1], tmp_path / "out")


def test_the_published_schema_has_not_drifted():
    assert json.loads(SCHEMA.read_text()) == json.loads(schema_text()), "python -m mr2ct.qa.schema prints the new one"


def test_qa_json_follows_the_schema_and_holds_every_check(output):
    qa, schema = json.loads((output / "qa.json").read_text("utf-8")), json.loads(SCHEMA.read_text())
    jsonschema.validate(qa, schema)
    assert [check["name"] for check in qa["checks"]] == list(get_args(CheckName))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(qa | {"verdict": "fine"}, schema)


def test_a_withheld_result_shows_no_dicom_but_gives_the_uncertainty_map(output, held):
    assert {entry.name for entry in output.iterdir()} == {"qa.json", "uncertainty.nii.gz", "withheld"}
    spread, ct = sitk.ReadImage(output / "uncertainty.nii.gz"), held[0].synthesis.ct
    assert spread.GetMetaData("descrip").startswith("NOT A CT")
    np.testing.assert_allclose(Grid.of(spread).corners(), Grid.of(ct).corners(), atol=2.01)


def test_a_void_is_a_structure_where_qa_json_puts_it(output, held):
    structures = pydicom.dcmread(output / "withheld/rtstruct.dcm")
    names = [roi.ROIName for roi in structures.StructureSetROISequence]
    assert names == ["BODY", "SIGNAL_VOID", "DOUBT", "NOT_VALIDATED"]
    contours = structures.ROIContourSequence[1].ContourSequence
    points = np.concatenate([np.reshape(contour.ContourData, (-1, 3)) for contour in contours])
    assert np.linalg.norm(points.mean(axis=0) - held[0].qa.signal_voids[0].centre_lps_mm) < 8


@pytest.mark.parametrize("drawn_first", [True, False])
def test_after_a_release_the_report_does_not_say_withheld(output, held, drawn_first):
    conversion = held[0]
    if drawn_first:
        conversion.write_report(output)
        assert "the CT is withheld" in (output / "report.html").read_text("utf-8")
    mr2ct.release(output, failures(conversion.qa.checks))
    if not drawn_first:
        conversion.write_report(output)
    page = (output / "report.html").read_text("utf-8")
    assert "withheld" not in page
    assert "These failed checks were accepted: distortion" in page
    assert "Reviewed by" in page


def test_the_report_in_a_browser(output, held):
    held[0].write_report(output)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=tool("chromium")).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((output / "report.html").as_uri())
        expect(page.locator("dl.facts")).to_contain_text("山田, 太郎 = <b>Иванов</b>")
        expect(page.locator("dl.facts")).to_contain_text(MARKUP)
        expect(page.locator(".verdict")).to_contain_text("not corrected for gradient distortion")
        expect(page.locator("body")).to_contain_text("the couch are not in this CT")
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 14
        assert [url for url in requests if not url.startswith("data:")] == [(output / "report.html").as_uri()]
        assert page.pdf(format="A4").count(b"/Type /Page\n") in (3, 4)


def test_the_bulk_density_ct_is_a_series_of_its_own_on_the_same_grid(output, tmp_path):
    assert main(["bulk-density", str(output / "withheld/ct"), str(tmp_path / "bulk")]) == 0
    ct, bulk = (mr2ct.read_series(path, modality="CT") for path in (output / "withheld/ct", tmp_path / "bulk"))
    assert Grid.of(bulk.image) == Grid.of(ct.image)
    assert bulk.frame_of_reference_uid == ct.frame_of_reference_uid
    assert bulk.header.SeriesInstanceUID != ct.header.SeriesInstanceUID
    assert "NOT FOR PLANNING" in bulk.header.SeriesDescription
    hu, classes = sitk.GetArrayFromImage(ct.image), sitk.GetArrayFromImage(bulk.image)
    assert set(classes[hu == 40]) == {30}
    assert set(np.unique(classes)) == {-1000, -100, 30}


def test_a_model_without_limits_asks_for_review(tmp_path, phantom, tiny_bundle):
    qa = mr2ct.convert(phantom, tmp_path / "out", mr2ct.Model(tiny_bundle)).qa
    assert qa.verdict == "review"
    assert [check.name for check in qa.checks if check.level == "pass"] == ["distortion", "population", "validation"]
