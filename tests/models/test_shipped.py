import pytest
import SimpleITK as sitk

import mr2ct
import mr2ct_models
from benchmarks.accuracy import read_pairs
from mr2ct_models.bundle import CARD_FILE, mean_mae_hu

VALIDATION = {"brain-t1": "brain-planes/val/*/*", "limb-t1": "limb-pairs/val/*"}


@pytest.mark.parametrize("name", mr2ct_models.names())
def test_every_form_passes_its_known_answer_and_the_cpu_picks_int8(name):
    model = mr2ct_models.load(name, "cpu")
    assert model.open().precision == "int8"
    assert [mr2ct_models.load(name, "cpu", form).open().precision for form in ("fp32", "fp16")] == ["fp32", "fp16"]
    assert model.manifest.licence.split(",")[0] in (model.folder / CARD_FILE).read_text()


@pytest.mark.parametrize("name", VALIDATION)
def test_the_default_path_is_within_1_hu_of_the_stated_accuracy(data, name):
    model = mr2ct_models.load(name)
    assert mean_mae_hu(model, read_pairs(data, VALIDATION[name])) == pytest.approx(
        model.manifest.accuracy.mae_hu, abs=1
    )


def test_a_whole_head_keeps_its_accuracy(data):
    error = mean_mae_hu(mr2ct_models.load("brain-t1"), read_pairs(data, "head/visible-male", "ct_on_mr"))
    assert error == pytest.approx(111.3, abs=1)


def test_leaving_out_air_loses_no_tissue_where_the_signal_fades(data):
    """In many of these planes the neck goes on below the last signal."""
    model = mr2ct_models.load("brain-t1", "cpu")
    coronal = model.manifest.network.model_copy(update={"views": ("coronal",), "plane_step": 1})
    model.manifest = model.manifest.model_copy(update={"network": coronal})
    for pair in read_pairs(data, "brain-planes/train/1BA[01]*/coronal"):
        cropped = mr2ct.synthesize(sitk.Tile([pair.mr] * 2, [1, 2, 1]), model).ct[:, :1, :]
        tissue = sitk.GetArrayFromImage(mr2ct.synthesize(pair.mr, model).ct) > -300
        assert (sitk.GetArrayFromImage(cropped)[tissue] > -600).mean() > 0.985


def test_a_sites_own_bundle_is_found_by_name(tiny_bundle, monkeypatch):
    monkeypatch.setenv("MR2CT_MODELS_DIR", str(tiny_bundle.parent))
    assert {"brain-t1", "tiny"} <= set(mr2ct_models.names())
    assert mr2ct_models.load("tiny").folder == tiny_bundle
