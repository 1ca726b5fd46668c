from mr2ct_workers.worker.warm_models import WarmModels
from tests.bundles import stub_bundle


def test_a_model_stays_warm_until_its_bundle_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setenv("MR2CT_MODELS_DIR", str(tmp_path))
    folder, models = stub_bundle(tmp_path / "site"), WarmModels("cpu")
    session = models.get("site").open()
    assert models.get("site").open() is session
    folder.rename(tmp_path / "old")
    stub_bundle(folder, ceiling=50.0)
    assert models.get("site").open() is not session
