"""`mr2ct check-cbct`, from files to the printed report. The cone-beam CT is simulated."""

import json
import re
import shutil
from typing import get_args

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from pydicom.uid import CTImageStorage

import mr2ct
import mr2ct_models
from mr2ct.evaluation.cone_beam.record import ConeBeamRecord
from mr2ct.imaging.grid import Grid, array_of
from mr2ct.io.dicom.write.mr import write_mr_series
from mr2ct.qa.record import CheckName
from mr2ct_service.cli import main
from tests.evaluation.cone_beam.simulation import Machine, simulate
from tests.io.dicom.series import edit
from tests.tools import tool

NAME = "<b>O'Neil</b>^Zoë"
MACHINE = Machine(spacing_mm=(2, 2, 2), length_mm=110, noise=0.015)


def write_ct(image, folder, **tags):
    return write_mr_series(image, folder, Modality="CT", SOPClassUID=CTImageStorage, PatientName=NAME, **tags)


def check(*arguments):
    return main(["check-cbct", *map(str, arguments)])


@pytest.fixture(scope="module")
def scans(data, tmp_path_factory):
    """A real head CT and its cone-beam CT, as DICOM."""
    folder = tmp_path_factory.mktemp("scans")
    ct = mr2ct.read_series(data / "head/ct-only/synthrad/1BA012.nii.gz", modality="CT").image[::2, ::2, ::2]
    return write_ct(ct, folder / "ct"), write_ct(simulate(ct, MACHINE)[0], folder / "cbct", SeriesNumber=7)


def test_a_pass_is_written_and_prints_on_two_sheets_of_a4(scans, tmp_path, capsys):
    assert check(*scans, tmp_path / "out") == 0
    assert "Verdict: pass" in capsys.readouterr().out
    record = ConeBeamRecord.model_validate_json((tmp_path / "out/cbct.json").read_bytes())
    assert record.couch_shift.translation_lps_mm == pytest.approx(MACHINE.shift_mm, abs=0.5)
    assert record.couch_shift.same_frame_of_reference is False
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=tool("chromium")).new_page()
        page.goto((tmp_path / "out/report.html").as_uri())
        assert "<b>O'Neil</b>, Zoë" in page.inner_text("dl.facts")
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 10
        pdf = page.pdf(prefer_css_page_size=True)
    assert len(re.findall(rb"/MediaBox \[0 0 59[45][.\d]* 84[12]", pdf)) == 2
    assert check(*scans, tmp_path / "out") == 2


def test_another_patient_id_fails_and_a_series_can_be_chosen(scans, tmp_path, capsys):
    for scan in scans:
        shutil.copytree(scan, tmp_path / "export" / scan.name)
    edit((tmp_path / "export/cbct").iterdir(), PatientID="OTHER")
    assert check(scans[0], tmp_path / "export", tmp_path / "out") == 3
    assert re.search("The cone-beam CT is refused.* with --series", capsys.readouterr().err)
    assert not (tmp_path / "out").exists()
    assert check(scans[0], tmp_path / "export", tmp_path / "out", "--series", 7) == 5
    assert "different patient IDs" in capsys.readouterr().out


def test_a_result_folder_names_its_model_and_a_field_without_bone_asks_for_review(phantom, tiny_bundle, tmp_path):
    model = mr2ct_models.load(tiny_bundle)
    mr2ct.convert(phantom, tmp_path / "result", model, accept=get_args(CheckName), report=False)
    mr = mr2ct.read_series(phantom).image
    cbct = write_ct(Grid.of(mr).image(np.where(array_of(mr) > 100, 0.0, -1000.0)), tmp_path / "cbct")
    assert check(tmp_path / "result", cbct, tmp_path / "out") == 6
    record = json.loads((tmp_path / "out/cbct.json").read_text())
    assert (record["figures"], record["origin"]["model_sha256"]) == (None, model.sha256)
    assert (
        f"own verdict is <b>{record['origin']['synthetic_verdict']}</b>" in (tmp_path / "out/report.html").read_text()
    )
