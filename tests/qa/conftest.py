import pytest

import mr2ct
import mr2ct_models
from tests.qa.cases import HEADS
from tests.qa.variations import Subject


@pytest.fixture(scope="session")
def brain():
    return mr2ct_models.load("brain-t1").manifest


@pytest.fixture(scope="session")
def limb():
    return mr2ct_models.load("limb-t1").manifest


@pytest.fixture(scope="module", params=["Philips", "Siemens"])
def head(request, data):
    return Subject(mr2ct.read_series(data / HEADS[request.param]).image)
