import json

from benchmarks.training_abdomen import HELD_OUT_MR, measure
from mr2ct_service.cli import main


def test_a_real_liver_mr_gets_its_usual_values(data):
    measured = measure(data / "abdomen", "abdomen-t1")
    assert abs(measured["liver, mean HU"] - 55) < 40
    assert abs(measured["visceral fat, mean HU"] + 100) < 40
    assert abs(measured["fat under the skin, mean HU"] + 100) < 40
    assert measured["lung, mean HU"] < -600
    assert measured["share of slices with bone at the spine"] > 0.9
    assert measured["Dice with the MR's outline"] > 0.97


def test_its_ct_is_withheld_for_want_of_validation(data, tmp_path):
    assert main(["convert", str(data / "abdomen" / HELD_OUT_MR), str(tmp_path), "--model", "abdomen-t1"]) == 4
    checks = json.loads((tmp_path / "qa.json").read_text())["checks"]
    assert {check["name"]: check["level"] for check in checks}["validation"] == "fail"
    assert not (tmp_path / "ct").exists()
