import pytest

from mr2ct_workers.jobs.submission import JobRequest, staging, submit
from mr2ct_workers.settings import JobSettings
from mr2ct_workers.store.job_store import JobStore
from tests.service.conftest import models_dir, postgres, template  # noqa: F401
from tests.workers.clinic import Clinic


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None
    store = JobStore.open(JobSettings(data_dir=tmp_path / "data", database_url=url))
    yield store
    store.database.engine.dispose()


@pytest.fixture
def queue_job(store):
    def queue():
        with staging(store) as upload:
            (upload.input / "0").write_bytes(b"image")
            return submit(store, upload, JobRequest("brain-t1", "tester"))

    return queue


@pytest.fixture
def clinic(store, phantom, template, tmp_path):  # noqa: F811
    return Clinic(store, phantom, template, tmp_path)
