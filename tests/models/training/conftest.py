import pytest
import torch

from tests.models.cohorts import write_cohort


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    return write_cohort(tmp_path_factory.mktemp("cohort"))


@pytest.fixture(autouse=True)
def one_thread():
    """Tiny networks run faster so, and sums keep their order."""
    torch.set_num_threads(1)
