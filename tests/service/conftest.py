import shutil

import pytest

from mr2ct.io.dicom.write.mr import write_mr_series
from mr2ct.phantom import head_phantom
from tests.bundles import identity_bundle
from tests.io.two_channels import import_two_channels
from tests.service.pages import browser, page  # noqa: F401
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
def models_dir(tmp_path_factory, tiny_bundle):
    """`tiny`, `dixon` of water and fat, and `minus-1000`, whose CT is its MR less 1000."""
    folder = tmp_path_factory.mktemp("models")
    shutil.copytree(tiny_bundle, folder / "tiny")
    import_two_channels(folder / "dixon")
    identity_bundle(folder / "minus-1000", offset=-1000.0, spacing_mm=(3, 3, 3))
    return folder


@pytest.fixture(scope="session")
def new_service(tmp_path_factory, models_dir):
    """Makes a `Service` that knows those models. Enter it to start it."""
    return lambda **options: Service(tmp_path_factory.mktemp("service"), **{"models_dir": models_dir} | options)


@pytest.fixture(scope="session")
def service(new_service, tmp_path_factory):
    """A gateway and its worker on the embedded defaults, shared by all tests that do it no harm."""
    routes = tmp_path_factory.mktemp("routes") / "routes.toml"
    routes.write_text('[[route]]\nae_title = "SCT"\nmodel = "tiny"\nkeys = ["pacs"]\ndescription = "T1*"')
    with new_service(log_level="DEBUG", max_submissions_per_minute=100_000, quiet_s=2, routes=routes) as started:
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
