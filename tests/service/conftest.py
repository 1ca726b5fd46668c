import pytest

from mr2ct.io.dicom.write.mr import write_mr_series
from mr2ct.phantom import head_phantom
from tests.service.servers import (
    PATIENT_ID,
    PATIENT_NAME,
    Postgres,
    Redis,
    Service,
    running_postgres,
    running_redis,
    zipped,
)
from tests.workers.clinic import result_template


@pytest.fixture(scope="session")
def write_mr(tmp_path_factory):
    """Writes the head phantom as a new series, with these DICOM attributes."""
    image = head_phantom(spacing_mm=4)

    def write(**attributes):
        attributes = {"PatientID": PATIENT_ID, "PatientName": PATIENT_NAME, **attributes}
        return write_mr_series(image, tmp_path_factory.mktemp("export") / "mr", **attributes)

    return write


@pytest.fixture(scope="session")
def mr_folder(write_mr):
    return write_mr()


@pytest.fixture(scope="session")
def mr_zip(mr_folder):
    return zipped(mr_folder)


@pytest.fixture(scope="session")
def uncorrected_zip(write_mr):
    """QA always withholds its CT."""
    return zipped(write_mr(ImageType=["ORIGINAL", "PRIMARY", "M", "ND"]))


@pytest.fixture(scope="session")
def template(phantom, tiny_bundle, tmp_path_factory):
    """A small result for a `Clinic` to hand out."""
    return result_template(phantom, tiny_bundle, tmp_path_factory.mktemp("template") / "result")


@pytest.fixture(scope="session")
def new_service(tmp_path_factory, tiny_bundle):
    """Makes a `Service` that knows the model `tiny` and sweeps often. Enter it to start it."""

    def make(**options):
        defaults = {"models_dir": tiny_bundle.parent, "sweep_interval_s": 0.2}
        return Service(tmp_path_factory.mktemp("service"), **defaults | options)

    return make


@pytest.fixture(scope="session")
def service(new_service):
    """A gateway and its worker on the embedded defaults, shared by all tests that do it no harm."""
    with new_service(log_level="DEBUG", max_submissions_per_minute=100_000) as started:
        yield started


@pytest.fixture(scope="session")
def redis():
    if not Redis.program:
        pytest.skip("redis-server is not installed")
    with running_redis() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    if not Postgres.program:
        pytest.skip("PostgreSQL is not installed")
    with running_postgres() as server:
        yield server
