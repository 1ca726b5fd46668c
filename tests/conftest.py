import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import mr2ct_models

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("MR2CT_TEST_DATA")
    if not folder:
        pytest.skip("MR2CT_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def phantom(tmp_path_factory):
    """A small generated MR head, as a DICOM folder. Tests must not change it."""
    from mr2ct.phantom import write_head_phantom

    return write_head_phantom(tmp_path_factory.mktemp("phantom") / "mr", spacing_mm=4)


@pytest.fixture(scope="session")
def tiny_bundle(tmp_path_factory):
    """A near-instant bundle named `tiny`, alone in its parent folder. It maps signal to HU in a straight line."""
    from tests.bundles import stub_bundle

    return stub_bundle(tmp_path_factory.mktemp("bundles") / "tiny", spacing_mm=(4, 4, 4))


@pytest.fixture(scope="session")
def brain():
    return mr2ct_models.load("brain-t1").manifest


@pytest.fixture(scope="session")
def limb():
    return mr2ct_models.load("limb-t1").manifest
